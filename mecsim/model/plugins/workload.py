"""The cost record, and the plug-in that produces one."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from mecsim.model.plugins.outline import Checked


@dataclass(frozen=True, kw_only=True)
class CostRecord:
    """All that the engine knows about a task type."""

    local_cycles: float | None  # None if the task cannot run on the device
    upload_bits: float
    prepare_cycles: float = 0
    edge_cycles: float = 0
    download_bits: float = 0
    deadline: float | None = None  # in seconds; None leaves it to the scenario

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is None and name in ("local_cycles", "deadline"):
                continue
            if not 0 <= value < math.inf:
                raise ValueError(f"{name} must be finite and not negative, not {value}")
            if value == 0 and name in ("upload_bits", "deadline"):
                raise ValueError(f"{name} must be greater than 0")


@dataclass(frozen=True)
class Measurement:
    """What a workload found by running its algorithm."""

    cost: CostRecord
    figures: Mapping[str, float] = field(default_factory=dict)  # type.<name>.<figure> in runs.csv
    notes: Sequence[str] = ()  # shown beside the results, such as that the data is synthetic


class Workload(Checked, ABC):
    """Turns its options into a cost record.

    The options are the constructor's parameters, validated from their annotations. One annotated
    `Path` is an input file: it is found relative to the scenario, hashed and kept with the results.
    """

    random: ClassVar[bool] = False
    """Whether to measure again in each replication, rather than once for each setting."""

    @abstractmethod
    def measure(self, rng: np.random.Generator) -> Measurement:
        """Run the algorithm. Raise `InputError` for options or data that cannot work."""
