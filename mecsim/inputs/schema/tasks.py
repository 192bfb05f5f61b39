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
    weight: units.Positive = key(1, "How common the type is in random profiles, relatively.")


class PlainType(TaskType):
    size: Size | None = key(None, _OF_TYPE)
    cycles_per_bit: CyclesPerBit | None = key(None, _OF_TYPE)
    local: bool = key(True, "Whether it can run on the device.")
    divisible: bool = key(True, "Whether a policy may upload a share of it and compute the rest.")
    prepare_cycles: units.Cycles = key(0, "The device's work before it can upload.")
    edge_cycles: units.Cycles | None = key(None, "The node's work. By default, the device's.")
    download_size: units.Bits = key(0, "The size of the answer.")
    variants: Variants | None = key(
        None, "Several ways to upload it, of which each task takes one."
    )


class WorkloadType(TaskType):
    model_config = ConfigDict(extra="allow")

    workload: Any = key(
        ..., "`diagnosis`, `projection` or your own. The type's other keys are its options."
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
    ] = key(10, "How many alike types (`t1`, `t2`, …), or each name with what differs.")
    size: Size = key("1 kbit", "What a task uploads, b: one value, or a law.")
    cycles_per_bit: CyclesPerBit = key(1000, "Its work for each bit, β: one value, or a law.")
    deadline: Deadline = key(
        {"min": "0.01 ms", "max": "1 ms", "step": "0.01 ms"},
        "ξ: one value, or equally likely values on a grid.",
    )
    arrival_probability: units.Share = key(1, "The chance that a device gets a task in a slot.")
    arrival_rate: Rate | None = key(None, "The same, as tasks a second for each device.")
    repeat_probability: units.Share = key(0, "The chance that a task repeats the previous type.")
    drop_cost: units.Joules | None = key(
        None, "E₀, charged for a dropped or late task. By default, ten times its dearest run."
    )
    latency_weight: Annotated[float, Field(ge=0), units.POWER] = key(
        0, "The cost of a second of latency, in joules."
    )
    quality_weight: units.Joules = key(0, "With variants: the cost of a whole loss of quality.")
    profiles: Profiles = key({}, "How often each device gets each type.")
    replay: Replay | None = key(None, "A log to play. It sets the devices, types and arrivals.")

    @model_validator(mode="after")
    def _one_source_of_arrivals(self) -> Self:
        if self.arrival_rate is not None and self.arrival_probability != 1:
            raise Problem(ONE_ARRIVAL_KEY, "arrival_rate")
        if self.replay and self.profiles.file:
            raise Problem("the replayed log gives the profiles. Remove this", "profiles", "file")
        return self
