"""The law of the gain to the best access point, relative to its mean to one of them."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from mecsim.inputs.schema.channel import Channel
from mecsim.model.jit.arrays import Floats, in_place, inlined, read_only

# Cells of the quantile, finest in the tails: an upload's expected power comes from the deep fades.
_EDGES = np.concatenate([[0], 1 / (1 + np.exp(-np.linspace(-21, 9, 254))), [1]])
_LOGITS = np.linspace(-37, 37, 8193)


@dataclass(frozen=True)
class Fading(ABC):
    """The largest of `access_points` gains of mean 1, rounded to a multiple of 1/`steps`."""

    access_points: int
    steps: int | None
    direct: float = 0  # the share of the power that is not scattered

    def at_quantile(self, quantile: Floats) -> Floats:
        """The inverse of the law. It turns one uniform draw into a gain."""
        gain = self._unrounded_at(np.ascontiguousarray(quantile, float))
        _round(gain.reshape(-1), float(self.steps or 0))
        return gain

    def chance_below(self, gain: Floats) -> Floats:
        """The chance that the relative gain is less than `gain`."""
        if self.steps:
            multiple = np.ceil(gain * self.steps)
            gain = np.where(multiple > 1, (multiple - 0.5) / self.steps, 0)
        return self.quantile_of(gain)

    def quantile_of(self, gain: Floats) -> Floats:
        """Where a gain lies in the law before rounding."""
        return self._one_below(gain) ** self.access_points

    @cached_property
    def table(self) -> Floats:
        """Rows of a rising gain g, the chance of less, and the mean of 1/h counted from g up."""
        gains = self.at_quantile((_EDGES[:-1] + _EDGES[1:]) / 2)
        from_here_up = np.cumsum((np.diff(_EDGES) / gains)[::-1])[::-1]
        columns = np.append(gains, np.inf), _EDGES, np.append(from_here_up, 0)
        return read_only(np.column_stack(columns))

    @cached_property
    def constants(self) -> tuple[float, float, Floats]:
        """What `relative_gain` needs, to draw one gain within a compiled loop."""
        return float(self.access_points), float(self.steps or 0), self._log_gains

    @cached_property
    def _log_gains(self) -> Floats:
        """At each of `_LOGITS` of the quantile, unless the law has a closed form."""
        return np.empty(0)

    @abstractmethod
    def _unrounded_at(self, quantile: Floats) -> Floats:
        """A new array of gains, whose signs are ignored."""

    @abstractmethod
    def _one_below(self, gain: Floats) -> Floats: ...


@inlined
def relative_gain(constants: Any, quantile: float) -> float:
    """`Fading.at_quantile` for one value. NumPy is several times quicker for many."""
    points, steps, log_gains = constants
    if len(log_gains) == 1:  # no fading
        return 1.0
    if len(log_gains):
        logarithm = np.log(quantile) / points
        logit = min(max(logarithm - math.log(-math.expm1(logarithm)), _LOGITS[0]), _LOGITS[-1])
        place = (logit - _LOGITS[0]) * ((len(_LOGITS) - 1) / (_LOGITS[-1] - _LOGITS[0]))
        below = min(int(place), len(_LOGITS) - 2)
        rise = log_gains[below + 1] - log_gains[below]
        return _rounded(math.exp(log_gains[below] + (place - below) * rise), steps)
    tail = 1 - quantile if points == 1 else -math.expm1(np.log(quantile) / points)
    return _rounded(-math.log(tail), steps)


@inlined
def _rounded(gain: float, steps: float) -> float:
    return float(max(np.rint(gain * steps), 1.0) * (1 / steps)) if steps else gain


@in_place
def _round(gains: Floats, steps: float) -> None:
    for position in range(len(gains)):
        gains[position] = _rounded(abs(gains[position]), steps)


class Rayleigh(Fading):
    def _unrounded_at(self, quantile: Floats) -> Floats:
        if self.access_points == 1:
            tail = 1 - quantile
        else:
            with np.errstate(divide="ignore"):
                tail = -np.expm1(np.log(quantile) / self.access_points)
        gain: Floats = np.log(tail, out=tail)
        return gain

    def _one_below(self, gain: Floats) -> Floats:
        return -np.expm1(-gain)


class Rician(Fading):
    """Interpolates a table, since SciPy's inverse takes microseconds for each value."""

    def _unrounded_at(self, quantile: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            logarithm = np.log(quantile) / self.access_points
            logit = logarithm - np.log(-np.expm1(logarithm))
        return np.asarray(np.exp(np.interp(logit, _LOGITS, self._log_gains)))

    def _one_below(self, gain: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            logit = np.interp(np.log(gain), self._log_gains, _LOGITS, left=-np.inf, right=np.inf)
        return np.asarray(1 / (1 + np.exp(-logit)))

    @cached_property
    def _log_gains(self) -> Floats:
        from scipy.stats import ncx2

        scattered = (1 - self.direct) / 2
        law, tail = (
            ncx2(2, self.direct / scattered, scale=scattered),
            1 / (1 + np.exp(abs(_LOGITS))),
        )
        return np.asarray(np.log(np.where(_LOGITS < 0, law.ppf(tail), law.isf(tail))))


class NoFading(Fading):
    def _unrounded_at(self, quantile: Floats) -> Floats:
        return np.ones(quantile.shape)

    def _one_below(self, gain: Floats) -> Floats:
        return np.where(gain > 1, 1.0, 0.0)

    @cached_property
    def _log_gains(self) -> Floats:
        return np.zeros(1)


@dataclass(frozen=True, eq=False)
class Measured(Fading):
    """The law of a trace's own gains, of which 0 is an outage. A compiled loop reads the trace
    itself, and so has no use for `constants`."""

    levels: Floats = field(kw_only=True)  # the gains that occur, rising
    below: Floats = field(kw_only=True)  # the chance of less than each, and then 1

    __eq__, __hash__ = object.__eq__, object.__hash__

    @classmethod
    def of(cls, gains: Floats, weights: Floats) -> Self:
        levels, level = np.unique(gains[weights > 0], return_inverse=True)
        up_to = np.bincount(level, weights[weights > 0]).cumsum()
        return cls(1, None, levels=levels, below=np.append(0, up_to / up_to[-1]))

    def quantile_among_ties(self, gain: Floats, uniform: Floats) -> Floats:
        """Where gains that occur lie in the law. A uniform number spreads out the equal ones."""
        level = self.levels.searchsorted(gain)
        low, high = self.below[level], self.below[level + 1]
        return np.minimum(low + uniform * (high - low), np.nextafter(high, 0))

    @cached_property
    def table(self) -> Floats:
        """Given that there is no outage, in which a radio spends nothing and its bits wait."""
        gains, chances = self.levels[self.levels > 0], np.diff(self.below)[self.levels > 0]
        chances = chances / chances.sum()
        from_here_up = np.cumsum((chances / gains)[::-1])[::-1]
        below = np.append(0, chances.cumsum())
        columns = np.append(gains, np.inf), below, np.append(from_here_up, 0)
        return read_only(np.column_stack(columns))

    def _unrounded_at(self, quantile: Floats) -> Floats:
        return self.levels[self.below[1:-1].searchsorted(quantile, "right")]

    def _one_below(self, gain: Floats) -> Floats:
        return self.below[self.levels.searchsorted(gain)]


@lru_cache(32)
def fading_of(channel: Channel) -> Fading:
    points, steps, k = channel.access_points, channel.gain_steps, channel.rician_k
    if channel.fading == "none":
        return NoFading(points, None)
    return (
        Rician(points, steps, k / (k + 1))
        if channel.fading == "rician" and k
        else Rayleigh(points, steps)
    )
