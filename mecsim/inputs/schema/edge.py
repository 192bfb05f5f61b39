"""The `edge` section of a scenario."""

from typing import Annotated, Literal

from pydantic import (
    Field,
)

from mecsim.inputs.schema import units
from mecsim.inputs.schema.keys import key
from mecsim.inputs.schema.validation import Section


class Edge(Section):
    cores: Annotated[units.Whole, Field(le=1_000_000)] = key(
        8, "The number of jobs that a node serves at once."
    )
    frequency: units.Hertz = key("10 GHz", "The cycles that one core serves in a second.")
    queue_margin: units.Seconds = key(
        0, "The part of its deadline that a device leaves for waiting in the node's queue."
    )
    discipline: Literal["fifo", "edf"] = key(
        "fifo",
        "Which job of the same priority is served next: the first to come (`fifo`), or the one "
        "with the earliest deadline (`edf`).",
    )
    late_jobs: Literal["discard", "finish"] = key(
        "discard", "Whether to `discard` or `finish` a real job that can no longer be in time."
    )
    idle_power: units.Watts | None = key(None, "The power that each edge node always draws.")
    core_power: units.Watts | None = key(
        None, "The further power that each core draws while it is busy."
    )
