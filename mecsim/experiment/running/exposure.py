"""Files how long each naming observer had to watch, and whom it named."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mecsim.engine.watching.watch import Watch
from mecsim.engine.world import World
from mecsim.experiment.analysis.watch_times import WATCH, WATCHED, watch_column
from mecsim.experiment.running.metric_results import Tables


def add_exposure(tables: Tables, watches: Sequence[tuple[str, Watch]], world: World) -> None:
    """Each watch comes with its metric's label. The metrics' results are in `tables` already."""
    if not watches:
        return
    runs: dict[str, float] = {}
    devices: dict[str, Any] = {}
    for label, watch in watches:
        score = watch.observer.score_column()
        prefix, name = f"{label}." * (watch_column(score) in runs), score.removeprefix("reid_")
        runs[prefix + watch_column(score)] = watch.slots_needed() * world.scenario.slot
        devices[f"{prefix}named_{name}"], devices[f"{prefix}rank_{name}"] = watch.by_device()
    runs[WATCH] = float(np.fmin.reduce([math.nan, *runs.values()]))
    runs[WATCHED] = len(world.measured_slots) * world.scenario.slot
    for name, seconds in runs.items():  # a user's metric keeps a name that it has taken
        tables["runs"]["mecsim." * (name in tables["runs"]) + name] = [seconds]
    tables["devices"] |= devices
