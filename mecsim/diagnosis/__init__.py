"""Private diagnosis: a differentially private tree, queried by oblivious transfer.

Beside the algorithm are its commands (`cli`, `commands`, `report`) and its `workload`. Names are
imported when first used, so that `mecsim --help` stays quick.
"""

from typing import TYPE_CHECKING

from mecsim.exports import on_first_use

if TYPE_CHECKING:
    from mecsim.diagnosis.cases import read_cases, sample_cases
    from mecsim.diagnosis.evaluation import evaluate
    from mecsim.diagnosis.model import Model
    from mecsim.diagnosis.protocol import query
    from mecsim.diagnosis.transfer import Receiver, Sender
    from mecsim.diagnosis.tree import train

__all__ = [
    "Model",
    "Receiver",
    "Sender",
    "evaluate",
    "query",
    "read_cases",
    "sample_cases",
    "train",
]

__getattr__ = on_first_use(
    __name__,
    {
        "cases": "read_cases sample_cases",
        "evaluation": "evaluate",
        "model": "Model",
        "protocol": "query",
        "transfer": "Receiver Sender",
        "tree": "train",
    },
)


def __dir__() -> list[str]:
    return __all__
