"""The urban path losses of 3GPP TR 38.901, from its tables 7.4.1-1, 7.4.2-1 and 7.5-6."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple, cast

import numpy as np

from mecsim.inputs.schema.units import Hertz
from mecsim.model.jit.arrays import Flags, Floats
from mecsim.model.plugins.propagation import Propagation, RadioLinks, Scene

_CARRIERS = 0.5, 100  # GHz
_HEIGHTS = 1.5, 22.5  # of devices
_ALWAYS_IN_SIGHT = 18  # metres on the ground
_SIGHT_DISTANCE = 50  # over which sight is correlated, from table 7.6.3.1-2
_CLUTTER_HEIGHT = 1  # h_E
_LIGHT = 3e8  # metres a second, as the standard rounds it


class Spread(NamedTuple):
    sigma: float  # in dB
    distance: float


@dataclass
class Urban(Propagation):
    """What the two models share. Losses are in dB."""

    carrier: Hertz = 3.5e9
    sight: Literal["random", "los", "nlos"] = "random"

    default_height = 1.5
    valid_distances = 10, 5000
    shadowing_in_sight: ClassVar[Spread]
    shadowing_out_of_sight: ClassVar[Spread]
    _last_sight = cast(tuple[RadioLinks | None, Flags], (None, None))

    @abstractmethod
    def loss_in_sight(self, links: RadioLinks) -> Floats: ...

    @abstractmethod
    def loss_out_of_sight(self, links: RadioLinks) -> Floats:
        """PL′, which holds where it is above the loss in sight."""

    @abstractmethod
    def chance_of_sight(self, links: RadioLinks) -> Floats: ...

    def setup(self, scene: Scene) -> None:
        mast = self.default_node_height
        for what, values, (low, high), unit in (
            ("a carrier", np.array([self.carrier / 1e9]), _CARRIERS, "GHz"),
            ("a device's height", scene.height, _HEIGHTS, "m"),
            ("a node's height", scene.node_height, (mast, mast), "m"),
        ):
            if len(outside := values[(values < low) | (values > high)]):
                span = f"{low:g} to {high:g} {unit}" if low < high else f"{low:g} {unit} only"
                scene.warn(
                    f"{what} of {outside[0]:g} {unit} is outside the model's range, which is "
                    f"{span}. Its formulas are used all the same"
                )

    def mean_gain(self, links: RadioLinks) -> Floats:
        loss = self.loss_in_sight(links)
        hidden = np.maximum(loss, self.loss_out_of_sight(links))
        loss = np.where(self.in_sight(links), loss, hidden)
        return np.exp(np.maximum(loss, 0) * (-math.log(10) / 10))

    def shadowing(self, links: RadioLinks) -> tuple[Floats, Floats]:
        sigma, distance = np.array([self.shadowing_out_of_sight, self.shadowing_in_sight], float).T
        state = self.in_sight(links).astype(np.intp)
        return sigma[state], distance[state]

    def in_sight(self, links: RadioLinks) -> Flags:
        if self.sight != "random":
            return np.full(len(links), self.sight == "los")
        last, sight = self._last_sight
        if links is not last:  # the shadowing asks about the same links as the gain
            sight = links.uniform("sight", _SIGHT_DISTANCE) < self.chance_of_sight(links)
            self._last_sight = links, sight
        return sight

    @property
    def _lg_carrier(self) -> float:
        return math.log10(self.carrier / 1e9)

    def _past_breakpoint(self, links: RadioLinks) -> Floats:
        """lg D² − lg(b² + (H − h)²) beyond the breakpoint b, and 0 before it."""
        above = (links.node_height - _CLUTTER_HEIGHT) * (links.height - _CLUTTER_HEIGHT)
        breakpoint = np.maximum(4 * self.carrier / _LIGHT * above, 1)
        past, far = np.zeros(len(links)), np.flatnonzero(links.ground_distance > breakpoint)
        at_breakpoint = breakpoint[far] ** 2 + (links.node_height[far] - links.height[far]) ** 2
        past[far] = 2 * links.log10_distance[far] - np.log10(at_breakpoint)
        return past


class Uma(Urban):
    """Urban macro: nodes above the roofs."""

    default_node_height = 25
    shadowing_in_sight, shadowing_out_of_sight = Spread(4, 37), Spread(6, 50)

    def loss_in_sight(self, links: RadioLinks) -> Floats:
        near: Floats = 28 + 20 * self._lg_carrier + 22 * links.log10_distance
        return near + 9 * self._past_breakpoint(links)

    def loss_out_of_sight(self, links: RadioLinks) -> Floats:
        at_ground = 13.54 + 20 * self._lg_carrier + 39.08 * links.log10_distance
        return at_ground - 0.6 * (links.height - 1.5)

    def chance_of_sight(self, links: RadioLinks) -> Floats:
        chance = _chance_at_ground(links, 63)
        if (high := np.flatnonzero(links.height > 13)).size:
            height, ground = links.height[high], links.ground_distance[high]
            lift = ((height - 13) / 10) ** 1.5 * 1.25 * (ground / 100) ** 3 * np.exp(-ground / 150)
            chance[high] = np.minimum(chance[high] * (1 + lift), 1)
        return chance


class Umi(Urban):
    """Urban micro: nodes below the roofs, in street canyons."""

    default_node_height = 10
    shadowing_in_sight, shadowing_out_of_sight = Spread(4, 10), Spread(7.82, 13)

    def loss_in_sight(self, links: RadioLinks) -> Floats:
        near: Floats = 32.4 + 20 * self._lg_carrier + 21 * links.log10_distance
        return near + 9.5 * self._past_breakpoint(links)

    def loss_out_of_sight(self, links: RadioLinks) -> Floats:
        at_ground = 22.4 + 21.3 * self._lg_carrier + 35.3 * links.log10_distance
        return at_ground - 0.3 * (links.height - 1.5)

    def chance_of_sight(self, links: RadioLinks) -> Floats:
        return _chance_at_ground(links, 36)


def _chance_at_ground(links: RadioLinks, decay: float) -> Floats:
    near = _ALWAYS_IN_SIGHT / np.maximum(links.ground_distance, _ALWAYS_IN_SIGHT)
    return near + np.exp(links.ground_distance / -decay) * (1 - near)
