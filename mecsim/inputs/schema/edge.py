"""The `edge` section of a scenario."""

from typing import Annotated, Literal

from pydantic import (
    Field,
)

from mecsim.inputs.schema import units
from mecsim.inputs.schema.keys import key
from mecsim.inputs.schema.validation import Section


class Edge(Section):
    cores: Annotated[units.Whole, Field(le=1_000_000)] = key(8, "Jobs served at once.")
    frequency: units.Hertz = key("10 GHz", "The cycles that one core serves in a second.")
    queue_margin: units.Seconds = key(0, "The time that a device sets aside for waiting.")
    discipline: Literal["fifo", "edf"] = key(
        "fifo", "Among jobs of one priority: the first to come, or the earliest deadline."
    )
    late_jobs: Literal["discard", "finish"] = key(
        "discard", "What the node does with a real job that can no longer be in time."
    )
    idle_power: units.Watts | None = key(None, "What each edge node always draws.")
    core_power: units.Watts | None = key(None, "What each core draws besides, while it is busy.")
