"""The distribution of latency, in bins that are equally fine at every scale."""

import copy
from typing import Any

import numpy as np

from mecsim.model.jit.arrays import Floats, Records, inlined

# Latencies are binned by their leading bits: 128 bins an octave, so under 0.8% wide.
_DISCARDED_BITS = 52 - 7
_BINS = 128 * 48
_BIN = np.dtype([("count", "f8"), ("largest", "f8")])
_CURVE_SHARES = np.concatenate([np.arange(0, 0.99, 0.005), 1 - np.geomspace(1e-2, 1e-4, 9), [1]])


class Latencies:
    def __init__(self, types: int, longest: float) -> None:
        self.bins = np.zeros((_BINS, types), _BIN)  # from the longest down
        self.top = _top_for(longest)

    def reach_to(self, longest: float) -> None:
        if (rise := min(_top_for(longest) - self.top, _BINS - 1)) > 0:
            shortest, self.top = self.bins[-rise - 1 :].copy(), self.top + rise
            self.bins[rise:], self.bins[:rise] = self.bins[:-rise].copy(), 0
            self.bins[-1]["count"] = shortest["count"].sum(axis=0)
            self.bins[-1]["largest"] = shortest["largest"].max(axis=0)

    def forget(self, unfinished: Floats) -> "Latencies":
        """Return the distribution without each type's tasks that did not finish."""
        finished = copy.deepcopy(self)
        finished.bins["count"][-1] -= unfinished
        return finished

    def percentiles(self, percent: int, *, pooled: bool) -> Floats:
        """For each type, or for all together: the largest latency in the percentile's bin."""
        curves = [_curve(self.bins)] if pooled else [_curve(own[:, None]) for own in self.bins.T]
        return np.array(
            [
                largest[np.searchsorted(100 * counts, percent * counts[-1])]
                if len(counts)
                else np.nan
                for largest, counts in curves
            ]
        )

    def table(self) -> dict[str, Floats]:
        """Some exact points of the cumulative distribution."""
        largest, counts = _curve(self.bins)
        if not len(counts):
            return {}
        chosen = np.unique(np.searchsorted(counts, _CURVE_SHARES * counts[-1]))
        return {"latency_s": largest[chosen], "share": counts[chosen] / counts[-1]}


def _top_for(longest: float) -> int:
    return int(np.float64(2 * longest).view(np.int64) >> _DISCARDED_BITS)


def _curve(bins: Records) -> tuple[Floats, Floats]:
    counts, largest = bins["count"][::-1].sum(axis=1), bins["largest"][::-1].max(axis=1)
    return largest[counts > 0], counts[counts > 0].cumsum()


@inlined
def count_latency(bins: Records, top: int, task_type: Any, latency: float) -> None:
    """A task that did not finish comes with 0, and so joins the last bin until `forget`."""
    leading: Any = np.float64(latency).view(np.int64) >> _DISCARDED_BITS
    counted = bins[np.uint64(min(max(top - leading, 0), _BINS - 1)), task_type]
    counted.count += 1
    if latency > counted.largest:
        counted.largest = latency
