"""What the nodes have done under a server, kept where the compiled nodes keep it."""

import math
from typing import Any

import numpy as np

from mecsim.engine.nodes import load_series
from mecsim.engine.nodes.core_queues import Stations
from mecsim.engine.nodes.dispatch import DESTINATION
from mecsim.engine.servers.stay import Stay
from mecsim.engine.world import World

_HELD = 4096  # rows, which are then added up at once
_END = np.dtype(
    [
        *((name, "i4") for name in ("node", "attached", "type")),
        ("waited", "f8"),  # seconds
        *((name, "?") for name in ("served", "in_time", "is_upload")),
    ]
)


class Tallies:
    def __init__(self, world: World, stations: Stations) -> None:
        self.routed = np.zeros(world.node_count, DESTINATION)
        self.forwarded = np.zeros(world.device_count), np.zeros(len(world.types))
        self._stations, self._slot = stations, world.scenario.slot
        self._measured = world.measured_slots
        self._turns: list[tuple[Any, ...]] = []
        self._ends: list[tuple[Any, ...]] = []

    def note_turn(self, *turn: Any) -> None:
        """The fields of `load_series.TURN`."""
        self._turns.append(turn)
        if len(self._turns) >= _HELD:
            self.add_up()

    def note_end(self, stay: Stay, end: float, is_in_time: bool) -> None:
        """Of a real job. All its time that is not service or the backhaul is waiting."""
        if stay.is_counted:
            is_served, job = end < math.inf and not stay.is_lost, stay.job
            waited = max(end - stay.start - stay.there - stay.computing, 0) if is_served else 0
            row = stay.node, job.attached, job.type, waited * self._slot, is_served, is_in_time
            self._ends.append((*row, stay.is_upload))
            if len(self._ends) >= _HELD:
                self.add_up()

    def note_forwarded(self, device: int, task_type: int) -> None:
        self.forwarded[0][device] += 1
        self.forwarded[1][task_type] += 1

    def add_up(self) -> None:
        turns, ends = np.array(self._turns, load_series.TURN), np.array(self._ends, _END)
        self._turns, self._ends, stations = [], [], self._stations
        load_series.note_turns(stations.loads, stations.common, turns)
        turns = turns[turns["served"] & ~stations.nodes["endless"][turns["node"]]]
        span = np.array([turns["start"], turns["start"] + turns["work"]])
        busy = np.diff(span.clip(self._measured.start, self._measured.stop), axis=0)[0]
        for table, by in ((stations.nodes, "node"), (stations.by_type, "type")):
            np.add.at(table["busy"], turns[by], busy)
            for name in ("served", "waited"):
                np.add.at(table[name], ends[by], ends[name])
        np.add.at(stations.nodes["in_time"], ends["node"], ends["in_time"])
        np.add.at(self.routed["heard"], ends["attached"], ends["is_upload"])
        np.add.at(self.routed["jobs"], ends["node"], 1)
        np.add.at(self.routed["forwarded"], ends["node"], ends["node"] != ends["attached"])
