"""The windows of a run in which tasks have variants.

Each price is of the variant that the engine would choose for it, so a policy that knows nothing of
variants is billed what it was quoted.
"""

import math
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from mecsim.model.jit.arrays import Floats, Integers, as_grid, read_only
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins.battery_window import BatteryWindow
from mecsim.model.plugins.decision import Decision
from mecsim.model.plugins.window import BestDuration, BestShare, Window
from mecsim.model.pricing.prices import NONE, Work
from mecsim.model.pricing.variants import Options


class OneVariant(Window):
    """Shows every task as one given variant."""

    _variant: Integers

    @property
    def variant(self) -> Integers:
        return self._variant

    @property
    def size(self) -> Floats:
        return self._work.of("upload_bits")

    @property
    def cycles(self) -> Floats:
        return self._work.cycles()

    @property
    def quality(self) -> Floats:
        return np.where(self.type == NONE, 1.0, self._options.of("quality", self.variant))

    @property
    def offload_energy(self) -> Floats:
        return self._prices.offload(self._work, self.deadline, self.gain)

    def as_variant(self, variant: ArrayLike) -> Window:
        numbers = self._variant_numbers(variant, self._options.menu.shape[1])
        kind = _OneVariantOnBattery if isinstance(self, BatteryWindow) else OneVariant
        other = kind(self._run, self._block, self.start, self._one_slot, len(self.shape) == 1)
        vars(other).update(_variant=numbers, _options=self._options)
        return other

    @cached_property
    def _options(self) -> Options:
        assert self._block.tasks.chosen
        menu, _, (costs, position) = self._block.tasks.chosen.options
        return Options(menu, self.type, Work(costs, self._own(position)))

    @cached_property
    def _work(self) -> Work:
        return self._options.work(self.variant)


class VariantWindow(OneVariant):
    """Shows each task as its variant of least cost."""

    @property
    def variant(self) -> Integers:
        return self._usual[0]

    @property
    def offload_energy(self) -> Floats:
        return self._usual[1]

    @property
    def shortest_offload(self) -> Floats:
        return np.asarray(np.min([one.shortest_offload for one in self._each], axis=0))

    def best_variant(
        self, duration: ArrayLike | None = None, share: ArrayLike | None = None
    ) -> Integers:
        seconds = as_grid(math.nan if duration is None else duration, self.shape, np.float64)
        seconds = np.where(seconds < math.inf, seconds, self.deadline)
        terms = seconds, self.gain, share, self._most_energy(seconds)
        best = self._options.least_costly(self._prices, *terms)[0]
        if (hurried := self._waits & (seconds < self.deadline)).any():
            # For a task that waits, the duration is only a target, and the quote is the deadline's.
            quote = self._prices.offload(self._options.work(best), self.deadline, self.gain, share)
            best = np.where(hurried & np.isinf(quote), self.best_variant(None, share), best)
        return best

    def price_offload(
        self, duration: ArrayLike, *, band: ArrayLike | None = None, share: ArrayLike | None = None
    ) -> Floats:
        one = self.as_variant(self.best_variant(duration, share))
        return one.price_offload(duration, band=band, share=share)

    def best_offload(
        self,
        energy_weight: ArrayLike,
        time_weight: ArrayLike,
        *,
        min_energy: ArrayLike = 0,
        max_energy: ArrayLike = math.inf,
    ) -> BestDuration:
        least, most = np.asarray(min_energy), np.asarray(max_energy)
        on_energy, on_time = np.maximum(energy_weight, 0), np.asarray(time_weight)
        on_energy = np.where((on_energy == 0) & (on_time == 0), 1, on_energy)
        candidates = []
        for one in self._each:
            seconds = one.best_offload(on_energy, on_time, min_energy=least, max_energy=most)[0]
            energy, loss = self._billed(seconds, None)
            allowed = (energy * ROUNDING >= least) & (energy / ROUNDING <= most)
            with np.errstate(invalid="ignore"):
                score = on_energy * (energy + loss) + on_time * seconds
            candidates.append(
                np.where(allowed & (score < math.inf), (score, seconds, energy), np.inf)
            )
        return BestDuration(*_lowest(candidates))

    def best_split(self) -> BestShare:
        candidates = []
        for one in self._each:
            share = one.best_split().share
            energy, loss = self._billed(self.deadline, share)
            candidates.append(np.array([energy + share * loss, share, energy]))
        return BestShare(*_lowest(candidates))

    @cached_property
    def _usual(self) -> tuple[Integers, Floats]:
        """The variants and their energies, at the deadline."""
        assert self._block.tasks.chosen
        variant = self._own(self._block.tasks.chosen.variant).copy()
        energy = self._own(self._block.offload_energy)
        most = self._most_energy(self.deadline)
        if most is not None and ((most < energy) & (energy < math.inf)).any():
            terms = self.deadline, self.gain, None, most
            variant, energy = self._options.least_costly(self._prices, *terms)
        return read_only(variant), read_only(energy)

    @cached_property
    def _each(self) -> list[Window]:
        on_offer = (self._options.menu["loss"] < math.inf).any(axis=0)
        return [self.as_variant(number) for number in np.flatnonzero(on_offer)]

    def _billed(self, duration: Floats, share: Floats | None) -> tuple[Floats, Floats]:
        """The energy of a decision, and what a whole upload's loss of quality would cost."""
        variant = self.best_variant(duration, share)
        energy = self.as_variant(variant).price_offload(duration, share=share)
        return energy, np.where(energy < math.inf, self._options.of("loss", variant), 0)


class _OneVariantOnBattery(BatteryWindow, OneVariant):
    pass


class VariantBatteryWindow(BatteryWindow, VariantWindow):
    """The variant is the least costly of those that the battery can pay for."""


def usual_variants(decision: Decision, window: Window) -> Floats | None:
    """A decision's variants with the defaults filled in, if these can differ from the quoted."""
    if not isinstance(window, VariantWindow):
        return None
    if decision.duration is not None or decision.share is not None:
        # An upload that is timed or padded was planned for the bits that the window showed.
        is_free = np.isnan(_floats(decision.airtime)) & np.isnan(_floats(decision.padded_size))
        best = window.best_variant(decision.duration, decision.share)
        usual = np.where(is_free, best, window.variant)
    elif isinstance(window, BatteryWindow):
        usual = window.variant
    else:
        return None
    named = _floats(decision.variant)
    return np.where(np.isnan(named) | (named == NONE), usual, named)


def _floats(value: ArrayLike | None) -> Floats:
    return np.asarray(math.nan if value is None else value, float)


def _lowest(candidates: list[Floats]) -> Floats:
    """Each candidate stacks its scores on some values. Give the values of the lowest."""
    stacked = np.array(candidates)
    best = stacked[:, :1].argmin(axis=0, keepdims=True)
    return np.asarray(np.take_along_axis(stacked, best, axis=0)[0, 1:])
