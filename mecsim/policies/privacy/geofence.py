"""Geofence: greedy, with a radio that is silent near home."""

from dataclasses import dataclass

import numpy as np

from mecsim.errors import InputError
from mecsim.inputs.schema.units import Metres
from mecsim.model.jit.arrays import Flags, Floats, Integers
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.decision import OFFLOAD, Controls, Decision
from mecsim.model.plugins.outline import Outline
from mecsim.model.plugins.window import Window
from mecsim.policies.blind_spots import warn_of_longer_deadlines
from mecsim.policies.offloading.simple import lower_of
from mecsim.policies.privacy.one_variant import Defence


@dataclass(kw_only=True)
class Geofence(Defence):
    """Decides like greedy, but uploads nothing within `radius` of the device's home.

    Within the fence a task is computed or dropped, and an unfinished upload pauses.
    """

    radius: Metres = 200

    windowed = takes_lists = True

    def check_scenario(self, outline: Outline) -> None:
        super().check_scenario(outline)
        if not outline.has_homes:
            raise InputError(
                "geofence keeps silent near each device's home, and no device has one here. Homes "
                "come from devices.mobility: commute, from a trace with between: stay, or from "
                "devices.positions"
            )
        if not outline.scenario.devices.move:
            outline.warn(
                "geofence uploads nothing here, since no device ever leaves its home. Set "
                "devices.mobility"
            )

    def setup(self, context: Context) -> None:
        assert context.homes is not None
        self._context, self._homes = context, context.homes
        self.follows_moves = self.steers_drain = context.tasks_wait
        self._sends_until = np.zeros(context.device_count, np.int64)  # a slot, at the latest
        if homeless := np.isnan(self._homes[:, 0]).sum():
            context.warn(f"{homeless:,} devices have no home, and so upload anywhere.")

    def decide(self, window: Window) -> Decision:
        warn_of_longer_deadlines(window, self._context)
        inside = self._inside(window.position, window.device)
        action = lower_of(window.local_energy, np.where(inside, np.inf, window.offload_energy))
        if not self._context.tasks_wait:
            return Decision(action=action)
        sent = action == OFFLOAD
        due = window.slot[sent] + np.ceil(window.deadline[sent] / self._context.slot)
        np.maximum.at(self._sends_until, window.device[sent], due.astype(np.int64))
        return Decision(action=action, controls=self._pauses(window))

    def _inside(self, places: Floats, devices: Integers) -> Flags:
        return np.asarray(np.linalg.norm(places - self._homes[devices], axis=-1) <= self.radius)

    def _pauses(self, window: Window) -> Controls | None:
        """For those who came inside with an upload under way. Nobody moves within a window."""
        busy = np.flatnonzero(self._sends_until > window.start)
        if not len(held := busy[self._inside(window.links.position[busy], busy)]):
            return None
        slots = np.arange(window.start, min(window.stop, self._sends_until[held].max()))
        return Controls(slot=slots.repeat(len(held)), device=np.tile(held, len(slots)), max_rate=0)
