"""Asks a propagation about links, checks its answers, and adds the shadowing."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mecsim.errors import PluginError
from mecsim.inputs.schema.units import SMALLEST
from mecsim.model.jit.arrays import Flags, Floats, Integers, read_only
from mecsim.model.plugins.propagation import Propagation, RadioLinks, Scene
from mecsim.model.radio.doubts import Doubts
from mecsim.model.radio.fields import Fields

LINKS_AT_ONCE = 32_768  # so that a propagation's arrays stay in the processor's cache

_NEPERS_IN_A_DB = math.log(10) / 10


class LinkGains:
    def __init__(
        self,
        law: Propagation,
        scene: Scene,
        stream: Callable[[int], np.random.Generator],
        doubts: Doubts,
    ) -> None:
        law.setup(scene)
        self._law, self._scene, self._doubts = law, scene, doubts
        self._fields = Fields(self._masts(), stream)
        if not isinstance(law.candidates, int | np.integer) or law.candidates < 1:
            raise self._fault(f"candidates must be a whole number above 0, not {law.candidates!r}")
        if np.shape(law.valid_distances) != (2,):
            raise self._fault("valid_distances must be a pair, the least and the most in metres")
        self.candidates: int = min(int(law.candidates), len(scene.sites))

    def between(self, places: Floats, devices: Integers, nodes: Integers, sites: Floats) -> Floats:
        """The mean gain from each place to each in its row of nodes."""
        node, each = nodes.astype(np.intp).ravel(), nodes.shape[1]
        x, y = places[:, 0].repeat(each), places[:, 1].repeat(each)
        arrays: dict[str, Any] = {
            "device": devices.repeat(each),
            "node": node,
            "x": x,
            "y": y,
            "east": x - sites[:, 0][node],
            "north": y - sites[:, 1][node],
            "height": self._scene.height[devices].repeat(each),
            "node_height": self._scene.node_height[node],
        }
        links = RadioLinks(**{n: read_only(v) for n, v in arrays.items()}, _fields=self._fields)
        gains = self._mean_gain(links) * self._shadow(links)
        return gains.clip(SMALLEST, 1, out=gains).reshape(nodes.shape)

    def note_use(self, offsets: Floats) -> None:
        """Take in how far east and north of their nodes some devices are."""
        distances = np.sqrt(offsets[..., 0] ** 2 + offsets[..., 1] ** 2)
        self._doubts.count(distances, *self._law.valid_distances)

    def _mean_gain(self, links: RadioLinks) -> Floats:
        gains = self._numbers(self._law.mean_gain(links), "mean_gain", links)
        if not (gains.min() >= 0 and gains.max() <= 1):
            advice = "It must be a ratio from 0 to 1, such as 10 ** (-loss / 10) for a loss in dB"
            raise self._wrong("mean_gain", gains, (gains >= 0) & (gains <= 1), links, advice)
        return gains

    def _shadow(self, links: RadioLinks) -> Floats | float:
        given = self._scene.channel.shadowing
        spread = (given.sigma, given.distance) if given else self._own_shadowing(links)
        if spread is None or not np.any(spread[0]):
            return 1.0
        return np.exp(_NEPERS_IN_A_DB * spread[0] * links.normal("shadowing", spread[1]))

    def _own_shadowing(self, links: RadioLinks) -> tuple[Floats, Floats] | None:
        if (own := self._law.shadowing(links)) is None:
            return None
        if not (isinstance(own, tuple) and len(own) == 2):
            raise self._fault("shadowing must return None, or a pair of a spread and a distance")
        sigma, distance = (self._numbers(v, "shadowing", links, may_be_one=True) for v in own)
        if not (sound := (sigma >= 0) & (sigma <= 100)).all():
            raise self._wrong("shadowing", sigma, sound, links, "A spread is from 0 to 100 dB")
        if not (sound := distance > 0).all():
            raise self._wrong("shadowing", distance, sound, links, "A distance is above 0 m")
        return sigma, distance

    def _numbers(
        self, given: Any, method: str, links: RadioLinks, *, may_be_one: bool = False
    ) -> Floats:
        values = np.asarray(given)
        if values.dtype.kind not in "biuf":
            raise self._fault(f"{method} must return real numbers, not {given!r:.60}")
        if values.shape != (len(links),) and (values.ndim or not may_be_one):
            shapes = f"the shape {(len(links),)}, not {values.shape}"
            raise self._fault(f"{method} must return a number for each link, in {shapes}")
        return np.broadcast_to(values.astype(float, copy=False), len(links))

    def _masts(self) -> Integers:
        nodes = np.arange(len(self._scene.sites))
        masts = nodes if self._law.masts is None else np.asarray(self._law.masts)
        if masts.shape != nodes.shape or not np.isin(masts, nodes).all():
            raise self._fault(f"masts must hold a node's number for each of the {len(nodes)} nodes")
        return masts.astype(np.intp)

    def _wrong(
        self, method: str, values: Floats, sound: Flags, links: RadioLinks, advice: str
    ) -> PluginError:
        n = sound.argmin()
        where = f"device {links.device[n]} at ({links.x[n]:g}, {links.y[n]:g}) m"
        value = "NaN" if np.isnan(values[n]) else f"{values[n]:g}"
        return self._fault(f"{method} gave {value} for {where} and node {links.node[n]}. {advice}")

    def _fault(self, problem: str) -> PluginError:
        return PluginError(f"channel.propagation '{type(self._law).__name__}': {problem}.")
