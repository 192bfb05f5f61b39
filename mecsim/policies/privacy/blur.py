"""Blur: greedy, through the node that is best for a false position."""

from dataclasses import dataclass

import numpy as np

from mecsim.errors import InputError
from mecsim.inputs.schema.units import Metres
from mecsim.model.jit.arrays import Floats
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.decision import Controls, Decision
from mecsim.model.plugins.outline import Outline
from mecsim.model.plugins.window import Window
from mecsim.model.radio.coverage import Coverage
from mecsim.policies.offloading.simple import lower_of
from mecsim.policies.privacy.one_variant import Defence


def planar_laplace(count: int, shift: float, rng: np.random.Generator) -> Floats:
    """Offsets of a density that falls as exp(−ε·distance), where ε = 2/shift (Andrés et al.)."""
    angle, length = rng.uniform(0, 2 * np.pi, count), rng.gamma(2, shift / 2, count)
    return np.column_stack([length * np.cos(angle), length * np.sin(angle)])


@dataclass(kw_only=True)
class Blur(Defence):
    """Decides like greedy, but sends through the best node for a false position.

    A device keeps its false position while it stays in one place, since noise averages out.
    """

    shift: Metres = 200  # the mean distance from the true position
    fresh: bool = False  # draw again in every handover step, even so

    windowed = takes_lists = attaches = True

    def check_scenario(self, outline: Outline) -> None:
        super().check_scenario(outline)
        if not outline.scenario.nodes:
            raise InputError("blur chooses among several nodes, and there is one. Set nodes")

    def setup(self, context: Context) -> None:
        self._rng, self._step = context.rng, context.step
        self._drawn_at, self._false = np.full((2, context.device_count, 2), np.nan)
        self._coverage: Coverage | None = None
        # Until its first choice takes effect, a device is at its true node and uploads nothing.
        self._hidden_from = np.full(context.device_count, np.inf)

    def decide(self, window: Window) -> Decision:
        controls = None if window.start % self._step else self._choose_nodes(window)
        is_hidden = window.slot >= self._hidden_from[window.device]
        offload = np.where(is_hidden, window.offload_energy, np.inf)
        return Decision(action=lower_of(window.local_energy, offload), controls=controls)

    def _choose_nodes(self, window: Window) -> Controls | None:
        assert window.coverage
        places = window.links.position
        present = ~np.isnan(places[:, 0])
        drawing = np.flatnonzero(present & (self.fresh | (places != self._drawn_at).any(axis=1)))
        self._drawn_at[drawing] = places[drawing]
        self._false[drawing] = places[drawing] + planar_laplace(len(drawing), self.shift, self._rng)
        self._hidden_from[drawing] = self._hidden_from[drawing].clip(max=window.start + self._step)
        choosing = drawing
        if window.coverage is not self._coverage:  # a node may have moved
            self._coverage, choosing = window.coverage, np.flatnonzero(self._hidden_from < np.inf)
        if not len(choosing):
            return None
        nodes = window.coverage.best(self._false[choosing], choosing)
        return Controls(slot=window.start, device=choosing, attach=nodes)
