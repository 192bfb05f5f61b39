"""A task that uploads a projection of its sensor data in place of the data."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field, GetPydanticSchema

from mecsim.inputs.schema.unions import one_of
from mecsim.inputs.schema.units import Bits, Count, Cycles
from mecsim.inputs.schema.variants import MAX_VARIANTS
from mecsim.model.plugins.workload import CostRecord, Measurement, Workload
from mecsim.projection.data import Dataset
from mecsim.projection.evaluation import LINKED_UPLOADS, evaluate
from mecsim.projection.reading import DataOptions
from mecsim.projection.setting import Setting, effective
from mecsim.projection.splits import SplitName
from mecsim.projection.synthetic import SYNTHETIC_NOTE

_OneOrSeveral = one_of(
    lambda value: isinstance(value, list | tuple),
    Annotated[tuple[Count, ...], Field(min_length=1, max_length=MAX_VARIANTS)],
    Count | None,
)
_Dimensions = Annotated[
    int | tuple[int, ...] | None,
    GetPydanticSchema(lambda _, handler: handler.generate_schema(_OneOrSeveral)),
]


@dataclass(kw_only=True)
class Projection(DataOptions, Setting, Workload):
    """Fits and attacks a projection. The device projects a row, and the edge classifies it."""

    dimensions: _Dimensions = None  # type: ignore[assignment]  # a list makes each a variant
    split: SplitName = "blocks"
    header_bits: Bits = 0
    cycles_per_multiply_add: Cycles = 1
    cycles_per_exponential: Cycles = 20

    def measure(self, rng: np.random.Generator) -> Measurement:
        """Draws follow `seed`, not `rng`, so that every setting of a sweep meets the same rows."""
        data = self.load(self.seed)
        notes = [SYNTHETIC_NOTE] if data.synthetic else []
        if not isinstance(self.dimensions, list | tuple):
            return Measurement(*self._measured(data, self), notes)
        costs, figures = [], dict[str, float]()
        # A method that has no use for dimensions has one variant.
        for count in dict.fromkeys(
            effective(replace(self, dimensions=count)).dimensions for count in self.dimensions
        ):
            cost, own = self._measured(data, replace(self, dimensions=count))
            name = f"d{count}" if count else self.method
            costs.append(replace(cost, name=name, quality=own["accuracy"]))
            figures |= {f"{name}.{figure}": value for figure, value in own.items()}
        return Measurement(costs, figures, notes)

    def _measured(self, data: Dataset, setting: Setting) -> tuple[CostRecord, dict[str, float]]:
        result = evaluate(data, setting, split=self.split)
        model = result.model
        # Each support vector costs a distance, a kernel, and a term for each rival class.
        per_vector = model.dimensions + len(np.unique(data.intended)) - 1
        cost = CostRecord(
            local_cycles=None,  # the point of the task is to deliver the data
            prepare_cycles=self._cycles(model.multiply_adds, model.exponentials),
            upload_bits=result.upload_bits + self.header_bits,
            edge_cycles=result.support_vectors * self._cycles(per_vector, 1),
        )
        figures = {
            "accuracy": result.accuracy,
            "sensitive_accuracy": result.sensitive_accuracy,
            "privacy_index": result.privacy_index,
            "sensitive_chance": result.sensitive_chance,
            "sensitive_advantage": result.sensitive_advantage,
            "linked_accuracy": result.linked[LINKED_UPLOADS[-1]],
        }
        return cost, figures

    def _cycles(self, multiply_adds: int, exponentials: int) -> float:
        return (
            multiply_adds * self.cycles_per_multiply_add
            + exponentials * self.cycles_per_exponential
        )
