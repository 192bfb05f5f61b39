"""Projections that keep one label predictable and hide another, and an honest test of them.

Beside the algorithm are its commands (`cli`, `commands`, `report`) and its `workload`. Names are
imported when first used, so that `mecsim --help` stays quick.
"""

from typing import TYPE_CHECKING

from mecsim.exports import on_first_use

if TYPE_CHECKING:
    from mecsim.projection.data import Dataset
    from mecsim.projection.evaluation import evaluate, privacy_index
    from mecsim.projection.methods import fit_model
    from mecsim.projection.model import load_model
    from mecsim.projection.quantiser import Quantiser
    from mecsim.projection.reading import read_data
    from mecsim.projection.setting import Setting
    from mecsim.projection.synthetic import synthetic_data
    from mecsim.projection.transformers import (
        ConditionalProjection,
        KernelProjection,
        SubspaceProjection,
    )

__all__ = [
    "ConditionalProjection",
    "Dataset",
    "KernelProjection",
    "Quantiser",
    "Setting",
    "SubspaceProjection",
    "evaluate",
    "fit_model",
    "load_model",
    "privacy_index",
    "read_data",
    "synthetic_data",
]

__getattr__ = on_first_use(
    __name__,
    {
        "data": "Dataset",
        "evaluation": "evaluate privacy_index",
        "methods": "fit_model",
        "model": "load_model",
        "quantiser": "Quantiser",
        "reading": "read_data",
        "setting": "Setting",
        "synthetic": "synthetic_data",
        "transformers": "ConditionalProjection KernelProjection SubspaceProjection",
    },
)


def __dir__() -> list[str]:
    return __all__
