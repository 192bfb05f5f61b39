"""A metric for scenarios/lodco.yaml: the objective of Mao, Zhang and Letaief."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mecsim import Column, Metric, Seconds


@dataclass
class ExecutionCost(Metric):
    """The tasks' latency, and a penalty for each that is missed, for each slot and device."""

    drop_penalty: Seconds = 2e-3

    columns: ClassVar = {"execution_cost_s": Column("Execution cost", "s")}

    def setup(self, context):
        self.seconds, self.cells = 0.0, 0

    def observe(self, outcomes):
        latencies = outcomes.latency[outcomes.type >= 0]
        self.seconds += np.nan_to_num(latencies, nan=self.drop_penalty).sum()
        self.cells += outcomes.type.size

    def result(self):
        return {"execution_cost_s": self.seconds / self.cells}
