"""The `tasks` section of a scenario."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    model_validator,
)

from mecsim.inputs.datasets.replay_log import Replay
from mecsim.inputs.schema import units
from mecsim.inputs.schema.graph import Graph
from mecsim.inputs.schema.keys import INHERITED, MAX_TYPES, ONE_ARRIVAL_KEY, Name, Rate, key
from mecsim.inputs.schema.laws import CyclesPerBit, Size
from mecsim.inputs.schema.profiles import Profiles
from mecsim.inputs.schema.spans import Deadline
from mecsim.inputs.schema.unions import one_of
from mecsim.inputs.schema.validation import Problem, Section
from mecsim.inputs.schema.variants import Variants

_OF_TYPE = INHERITED.format("type")


class TaskType(Section):
    deadline: Deadline | None = key(None, _OF_TYPE)
    drop_cost: units.Joules | None = key(None, _OF_TYPE)
    weight: units.Positive = key(
        1, "How common the type is in random profiles, relative to the others."
    )


class PlainType(TaskType):
    size: Size | None = key(None, _OF_TYPE)
    cycles_per_bit: CyclesPerBit | None = key(None, _OF_TYPE)
    local: bool = key(True, "Whether it can run on the device.")
    divisible: bool = key(True, "Whether a policy may upload a share of it and compute the rest.")
    prepare_cycles: units.Cycles = key(
        0, "The CPU cycles that the device needs before it can upload."
    )
    edge_cycles: units.Cycles | None = key(
        None, "The CPU cycles at the node. By default, as many as on the device."
    )
    download_size: units.Bits = key(0, "The size of the answer.")
    variants: Variants | None = key(
        None, "Several ways to upload it, of which each task takes one."
    )


class WorkloadType(TaskType):
    model_config = ConfigDict(extra="allow")

    workload: Any = key(
        ...,
        "The algorithm from which the type's costs are derived: `diagnosis`, `projection` or your "
        "own. The type's other keys are its options.",
    )


class GraphType(TaskType):
    graph: Graph = key(..., "Its steps by name, `{file: steps.csv}`, or a `networkx.DiGraph`.")


def _has_key(name: str) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, TaskType | Mapping) and name in dict(value)


_Plain = Annotated[PlainType, BeforeValidator(lambda value: {} if value is None else value)]
_AnyType = one_of(_has_key("workload"), WorkloadType, one_of(_has_key("graph"), GraphType, _Plain))
_Types = one_of(
    lambda value: isinstance(value, Mapping | list),
    Annotated[dict[Name, _AnyType], Field(min_length=1, max_length=MAX_TYPES)],  # type: ignore[valid-type]
    Annotated[units.Count, Field(le=MAX_TYPES)],
)


class Tasks(Section):
    types: Annotated[
        int | dict[str, PlainType | WorkloadType | GraphType],
        GetPydanticSchema(lambda _, handler: handler.generate_schema(_Types)),
    ] = key(
        10,
        "A number of types with equal costs, called `t1`, `t2` and so on, or a mapping from each "
        "type's name to its own values.",
    )
    size: Size = key("1 kbit", "The bits that a task uploads, b: one value, or a distribution.")
    cycles_per_bit: CyclesPerBit = key(
        1000, "A task's CPU cycles for each bit, β: one value, or a distribution."
    )
    deadline: Deadline = key(
        {"min": "0.01 ms", "max": "1 ms", "step": "0.01 ms"},
        "The time that a task is allowed, ξ: one value, or a range of equally likely ones.",
    )
    arrival_probability: units.Share = key(1, "The chance that a device gets a task in a slot.")
    arrival_rate: Rate | None = key(
        None, "Tasks a second for each device, in place of `arrival_probability`."
    )
    repeat_probability: units.Share = key(0, "The chance that a task repeats the previous type.")
    drop_cost: units.Joules | None = key(
        None,
        "The penalty E₀ for a dropped or late task. By default, ten times the energy of computing "
        "it at full speed or, if it cannot run locally, of its costliest upload.",
    )
    latency_weight: Annotated[float, Field(ge=0), units.POWER] = key(
        0, "The cost of a second of latency, in joules."
    )
    quality_weight: units.Joules = key(
        0, "With variants: the cost, in joules, of an answer's quality falling from 1 to 0."
    )
    profiles: Profiles = key({}, "How often each device gets each type.")
    replay: Replay | None = key(
        None, "A log of tasks to replay. It sets the devices, types and arrivals."
    )

    @model_validator(mode="after")
    def _one_source_of_arrivals(self) -> Self:
        if self.arrival_rate is not None and self.arrival_probability != 1:
            raise Problem(ONE_ARRIVAL_KEY, "arrival_rate")
        if self.replay and self.profiles.file:
            raise Problem("the replayed log gives the profiles. Remove this", "profiles", "file")
        return self
