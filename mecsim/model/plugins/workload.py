"""The cost record, and the plug-in that produces one."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import InitVar, dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from mecsim.inputs.schema.variants import MAX_VARIANTS, names_of
from mecsim.model.jit.arrays import Records
from mecsim.model.physics import COST
from mecsim.model.plugins.outline import Checked

if TYPE_CHECKING:
    _Quality = float
    _Name = str
else:  # attributes that are not fields, since programs rely on what `astuple` gives of a record
    _Quality, _Name = InitVar[float], InitVar[str]


@dataclass(frozen=True, kw_only=True)
class CostRecord:
    """All that the engine knows about a task type, or about one of its variants."""

    local_cycles: float | None  # None if the task cannot run on the device
    upload_bits: float
    prepare_cycles: float = 0
    edge_cycles: float = 0
    download_bits: float = 0
    deadline: float | None = None  # in seconds; None leaves it to the scenario
    quality: _Quality = 1  # of the answer to an upload, from 0 to 1
    name: _Name = ""  # of a variant; by default, its number

    def __post_init__(self, *of_variant: Any) -> None:
        quality, name = of_variant
        if not 0 <= quality <= 1:
            raise ValueError(f"quality must be from 0 to 1, not {quality}")
        if not isinstance(name, str):
            raise TypeError(f"name must be text, not {name!r}")
        for key, value in vars(self).items():
            if value is None and key in ("local_cycles", "deadline"):
                continue
            if not 0 <= value < math.inf:
                raise ValueError(f"{key} must be finite and not negative, not {value}")
            if value == 0 and key in ("upload_bits", "deadline"):
                raise ValueError(f"{key} must be greater than 0")
        if (quality, name) != (1, ""):
            vars(self).update(quality=quality, name=name)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        values = ", ".join(f"{key}={value!r}" for key, value in vars(self).items())
        return f"{type(self).__name__}({values})"


Costs = CostRecord | Sequence[CostRecord]


def table_of(costs: Sequence[CostRecord]) -> Records:
    rows = [[getattr(cost, name) for name in COST.names or ()] for cost in costs]
    return np.array([tuple(np.inf if v is None else v for v in row) for row in rows], COST)


@dataclass(frozen=True)
class Measurement:
    """What a workload found by running its algorithm."""

    cost: Costs  # or a list, with one for each variant
    figures: Mapping[str, float] = field(default_factory=dict)  # type.<name>.<figure> in runs.csv
    notes: Sequence[str] = ()  # shown beside the results, such as that the data is synthetic

    def __post_init__(self) -> None:
        costs = self.cost
        if isinstance(costs, list | tuple) and all(isinstance(c, CostRecord) for c in costs):
            if not 0 < len(costs) <= MAX_VARIANTS:
                raise ValueError(f"a type has 1 to {MAX_VARIANTS} variants, not {len(costs)}")
            if len({(cost.local_cycles, cost.deadline) for cost in costs}) > 1:
                raise ValueError("a type's variants must have the same local_cycles and deadline")
            names_of([cost.name for cost in costs])
            object.__setattr__(self, "cost", tuple(costs))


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
