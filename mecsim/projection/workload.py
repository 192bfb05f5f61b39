"""A task that uploads a projection of its sensor data in place of the data."""

from dataclasses import dataclass

import numpy as np

from mecsim.inputs.schema.units import Bits, Cycles
from mecsim.model.plugins.workload import CostRecord, Measurement, Workload
from mecsim.projection.evaluation import LINKED_UPLOADS, evaluate
from mecsim.projection.reading import DataOptions
from mecsim.projection.setting import Setting
from mecsim.projection.splits import SplitName
from mecsim.projection.synthetic import SYNTHETIC_NOTE


@dataclass(kw_only=True)
class Projection(DataOptions, Setting, Workload):
    """Fits and attacks a projection. The device projects a row, and the edge classifies it."""

    split: SplitName = "blocks"
    header_bits: Bits = 0
    cycles_per_multiply_add: Cycles = 1
    cycles_per_exponential: Cycles = 20

    def measure(self, rng: np.random.Generator) -> Measurement:
        """Draws follow `seed`, not `rng`, so that every setting of a sweep meets the same rows."""
        data = self.load(self.seed)
        result = evaluate(data, self, split=self.split)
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
        return Measurement(cost, figures, [SYNTHETIC_NOTE] if data.synthetic else [])

    def _cycles(self, multiply_adds: int, exponentials: int) -> float:
        return (
            multiply_adds * self.cycles_per_multiply_add
            + exponentials * self.cycles_per_exponential
        )
