"""Each node's uploads, load and queue over time, integrated exactly. Times are in slots."""

import math
from typing import Any

import numpy as np

from mecsim.engine.accounting.series import MAX_POINTS
from mecsim.model.jit.arrays import Floats, Records, in_place, inlined, ratio, subroutine
from mecsim.model.pricing.prices import NONE

MAX_ROWS = 10_000  # nodes × bins, unless there are more nodes than that

_WAITING, _SERVED = 0, 1
# One node in one bin. `spent` is the time that jobs spent there, waiting and in service. A job that
# fills whole bins only raises `spanning` in the first, and lowers it after the last.
_LOAD = np.dtype([("heard", "i8"), ("offered", "f8"), ("spent", "f8", 2), ("spanning", "f8", 2)])
_TIMES = [(name, "f8") for name in ("asked", "start", "work")]
# The arguments of `note_stay`, with the job's type.
TURN = np.dtype([("node", "i4"), ("type", "i4"), *_TIMES, ("served", "?")], align=True)
BINNING = [
    *((name, "f8") for name in ("first", "end", "bin_width")),  # of the measured slots
    *(("recent", "u4"), ("recent_start", "f8"), ("recent_end", "f8")),  # the bin of the last job
]


def bin_width(nodes: int, measured: range) -> int:
    return max(math.ceil(len(measured) / min(max(MAX_ROWS // nodes, 1), MAX_POINTS)), 1)


def no_loads(nodes: int, measured: range) -> Records:
    return np.zeros((nodes, len(measured[:: bin_width(nodes, measured)])), _LOAD)


class Capacities:
    """The core-slots that each node has in each bin."""

    def __init__(self, nodes: int, measured: range) -> None:
        self.edges = np.array([*measured[:: bin_width(nodes, measured)], measured.stop])
        self.by_bin = np.zeros((nodes, len(self.edges) - 1))
        self._cores = np.zeros(nodes)

    def set_from(self, slot: int, cores: Floats) -> None:
        if cores is not self._cores:
            self.by_bin += np.outer(cores - self._cores, np.diff(self.edges.clip(slot)))
            self._cores = cores


def table(loads: Records, capacities: Capacities, slot: float) -> dict[str, Any]:
    edges, widths = capacities.edges, np.diff(capacities.edges)
    jobs = loads["spent"] / widths[:, None] + loads["spanning"].cumsum(axis=1)
    columns = {
        "uploads_per_slot": loads["heard"] / widths,
        "offered_cores": loads["offered"] / widths,
        "busy_cores": jobs[..., _SERVED],
        "utilisation": ratio(jobs[..., _SERVED] * widths, capacities.by_bin),
        "queue_length": jobs[..., _WAITING],
    }
    return {
        "node": np.arange(len(loads)).repeat(len(widths)),
        "time_s": np.tile((edges[:-1] + edges[1:]) / 2 * slot, len(loads)),
        **{name: values.ravel() for name, values in columns.items()},
    }


@inlined
def bin_of_slot(loads: Records, binning: Any, slot: int) -> int:
    """Or NONE, if the slot is not measured."""
    return _bin_of(binning, slot, loads.shape[1]) if binning.first <= slot < binning.end else NONE


@inlined
def note_stay(
    loads: Records, binning: Any, node: int, arrival: float, turn: float, work: float, served: bool
) -> None:
    """A job waits until its turn, and is then served or discarded."""
    busy = work if served else 0.0
    if (binning.recent_start <= arrival) & (turn + busy < binning.recent_end):  # as nearly all are
        load = loads[np.uint32(node), binning.recent]
        load.offered += work
        load.spent[_WAITING] += turn - arrival
        load.spent[_SERVED] += busy
    else:
        _note_in_any_bins(loads[node], binning, arrival, turn, work, busy)


@in_place
def note_turns(loads: Records, binning: Records, turns: Records) -> None:
    for turn in turns:
        note_stay(loads, binning[0], turn.node, turn.asked, turn.start, turn.work, turn.served)


@subroutine
def _note_in_any_bins(
    bins: Records, binning: Any, arrival: float, turn: float, work: float, busy: float
) -> None:
    if binning.first <= arrival < binning.end:
        binning.recent = point = _bin_of(binning, arrival, len(bins))
        binning.recent_start = _start_of(binning, point)
        binning.recent_end = min(_start_of(binning, point + 1), binning.end)
        bins[point].offered += work
    _spread(bins, binning, _WAITING, arrival, turn)
    _spread(bins, binning, _SERVED, turn, turn + busy)


@inlined
def _spread(bins: Records, binning: Any, state: int, start: float, stop: float) -> None:
    start, stop = max(start, binning.first), min(stop, binning.end)
    if start >= stop:
        return
    first, last = _bin_of(binning, start, len(bins)), _bin_of(binning, stop, len(bins))
    if first == last:
        bins[first].spent[state] += stop - start
        return
    bins[first].spent[state] += _start_of(binning, first + 1) - start
    bins[first + 1].spanning[state] += 1
    bins[last].spanning[state] -= 1
    bins[last].spent[state] += stop - _start_of(binning, last)


@inlined
def _bin_of(binning: Any, time: float, count: int) -> int:
    return min(int((time - binning.first) / binning.bin_width), count - 1)


@inlined
def _start_of(binning: Any, point: int) -> float:
    return float(binning.first + point * binning.bin_width)
