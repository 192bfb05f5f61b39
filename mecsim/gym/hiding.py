"""The interface of an agent that can hide: it may also send a fake, or hold an upload back."""

from collections.abc import Iterable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from mecsim.errors import InputError
from mecsim.gym.interface import Interface, action_masks, one_for_each_device, out_of_range
from mecsim.model.jit.arrays import Flags, Floats
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.decision import DROP, LOCAL, OFFLOAD, Decision
from mecsim.model.plugins.window import Window
from mecsim.model.pricing.prices import NONE
from mecsim.model.radio.coverage import NOWHERE

_FIRST_FAKE = 3  # after the usual actions


class _Options(NamedTuple):
    window: Window
    possible: Flags  # devices × actions
    airtimes: Floats  # devices × types: of a fake, or NaN for the usual one, which has the slot
    delays: Floats  # devices × holds, in slots


class Hiding(Interface):
    """An interface whose agent can also send fakes and delay its uploads.

    Its actions are the three usual ones, then a fake of each type, and then one for each of
    `holds`. A hold delays the upload by that share of the time that its deadline leaves for it.
    Beside a fake, a task is computed if it can be, or else held back as by the first hold, or else
    dropped.
    """

    def __init__(self, extra_features: Iterable[str] = (), holds: Iterable[float] = (0.5,)) -> None:
        super().__init__(extra_features)
        self._holds = tuple(holds) if isinstance(holds, Iterable) else (holds,)
        if not all(isinstance(share, Real) and 0 < share < 1 for share in self._holds):
            raise InputError(f"each of holds is a share above 0 and below 1, not {holds!r}.")

    def setup(self, context: Context) -> None:
        super().setup(context)
        self.action_space = spaces.Discrete(len(self.action_names()))
        self._alike = np.unique(context.first_alike_type(), return_inverse=True)
        self._last_options: _Options | None = None

    def action_names(self) -> list[str]:
        """By number. The fakes are by type, so it needs a scenario's environment."""
        if not hasattr(self, "context"):
            raise InputError("the actions depend on the scenario, so make an environment first.")
        fakes = (f"fake.{name}" for name in self.context.type_names)
        return ["local", "offload", "drop", *fakes, *(f"hold.{share:g}" for share in self._holds)]

    def possible_actions(self, window: Window) -> Flags:
        return self._options(window).possible.copy()

    def decision(self, window: Window, action: Any) -> Decision:
        """An impossible fake is not sent. Any other impossible action drops the task."""
        action = one_for_each_device(action, window)
        _, possible, airtimes, delays = self._options(window)
        if len(wrong := np.flatnonzero((action < 0) | (action >= possible.shape[1]))):
            raise out_of_range(wrong[0], action, f"from 0 to {possible.shape[1] - 1}")
        devices, first_hold = np.arange(len(action)), _FIRST_FAKE + self.context.type_count
        fakes = (action >= _FIRST_FAKE) & (action < first_hold)
        fake = np.where(fakes & possible[devices, action], action.astype(int) - _FIRST_FAKE, NONE)
        beside_fake = np.where(possible[:, LOCAL], int(LOCAL), first_hold if self._holds else DROP)
        for_task = np.where(fakes, beside_fake, action.astype(int))
        for_task[~possible[devices, for_task]] = DROP
        held = for_task >= first_hold
        decision = Decision(action=np.where(held, OFFLOAD, for_task), fake=fake)
        if self.context.tasks_wait:
            decision.fake_duration = np.where(fake == NONE, np.nan, airtimes[devices, fake])
        if held.any():
            decision.delay = np.where(held, delays[devices, (for_task - first_hold) * held], np.nan)
            decision.piggyback = np.where(held & self.context.has_modem, 1, np.nan)
        return decision

    def _options(self, window: Window) -> _Options:
        """The masks and the decision both need them."""
        if not self._last_options or self._last_options.window is not window:
            firsts, kinds = self._alike
            airtimes = np.column_stack([self._airtime(window, first) for first in firsts])[:, kinds]
            can_fake = (airtimes != np.inf) & (window.node.T != NOWHERE)
            delays = self._delays(window)
            possible = np.hstack([action_masks(window), can_fake, delays >= 1])
            self._last_options = _Options(window, possible, airtimes, delays)
        return self._last_options

    def _airtime(self, window: Window, task_type: int) -> Floats:
        """A fake of a type that can wait takes as long as its tasks may, so as to look like one."""
        if (longest := self.context.deadlines[task_type][-1]) > self.context.slot * ROUNDING:
            return np.asarray(window.fake_airtime(task_type, longest)[0])
        return np.where(window.price_fake(task_type)[0] < np.inf, np.nan, np.inf)

    def _delays(self, window: Window) -> Floats:
        context, deadline = self.context, window.deadline[0]
        if not (deadline > context.slot * ROUNDING).any():
            return np.zeros((len(deadline), len(self._holds)))
        spare = (deadline - window.set_aside[0] - context.promotion) / context.slot
        is_one_piece = np.isin(window.type[0], [NONE, *context.graph_types], invert=True)
        spare = np.where(is_one_piece & (spare > 0), spare, 0)
        # A share that is meant to give whole slots does, but no hold takes all of the time.
        wanted = np.floor(np.outer(spare, self._holds) * ROUNDING)
        return np.asarray(np.minimum(wanted, np.ceil(spare[:, None] / ROUNDING) - 1))

    def _assigned_by_setup(self) -> set[str]:
        return super()._assigned_by_setup() | {"action_space", "_alike", "_last_options"}
