"""When a defence forms new groups, each with one node and new pseudonyms for all its members."""

import math
from typing import NamedTuple

import numpy as np

from mecsim.errors import InputError
from mecsim.grouping import Method
from mecsim.model.jit.arrays import Flags, Integers
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.outline import Outline
from mecsim.model.plugins.window import Window
from mecsim.model.pricing.prices import NONE
from mecsim.policies.privacy.controls import Part
from mecsim.policies.privacy.nearby_groups import group_by_place, nodes_for_weakest
from mecsim.policies.privacy.timetable import NEVER
from mecsim.policies.privacy.weakest import Members


class Period(NamedTuple):
    """The life of some groups. Uploads start from `opens` on, and have ended by `closes`."""

    groups: Integers  # by device, and NONE for one that was absent as they formed
    opens: int = 0
    closes: int = NEVER


def check_regroup(outline: Outline, seconds: float) -> None:
    scenario = outline.scenario
    if not scenario.has_places:
        raise InputError("regroup forms groups by place, and nothing has one. Set nodes")
    step = scenario.first_slot(scenario.handover.step) * scenario.slot
    if round(seconds / step) < 1 or not math.isclose(seconds / step, round(seconds / step)):
        nearest = max(round(seconds / step), 1) * step
        raise InputError(
            f"regroup ({seconds:g} s) must be a multiple of handover.step, which is {step:g} s in "
            f"whole slots, since devices change nodes only then. Try {nearest:g} s"
        )
    if seconds <= scenario.handover.interruption:
        raise InputError("regroup must be longer than handover.interruption, which all wait out")


class Regrouping:
    """Groups form one handover step ahead, since an attachment holds from the next step on."""

    def __init__(self, context: Context, seconds: float, method: Method, steps: int | None) -> None:
        self._length, self._effort = min(round(seconds / context.slot), NEVER), (method, steps)
        self._coming = np.full(context.device_count, NONE)
        self._smallest, self._undersized, self._grouped = math.inf, 0, 0
        self._tasks = self._cut_off = 0

    def advance(self, window: Window, context: Context) -> tuple[Period | None, list[Part]]:
        """Any period that begins with a window, and the attachments and pseudonyms to order."""
        now, period, parts = window.start, None, []
        if not now:
            parts.append(self._form(window, context))
        if now % self._length == 0 and now < context.slots:
            period = self._begin(now, context)
            if now:
                parts.append(Part(now, np.arange(context.device_count), {"rename": 1}))
        following = now + context.step
        if following % self._length == 0 and following < context.slots:
            parts.append(self._form(window, context))
        return period, parts

    def count(
        self, window: Window, context: Context, opens: Integers, ends: int, lost: Flags
    ) -> None:
        """`opens` is by device, and `lost` says which of the window's entries are in no upload."""
        slot, tasks = window.slot.ravel(), window.type.ravel() != NONE
        is_cut = window.deadline.ravel() > (ends - slot) * context.slot * ROUNDING
        is_cut |= slot < opens[window.device.ravel()]
        if window.start >= context.warmup:
            self._tasks += int(tasks.sum())
            self._cut_off += int((tasks & lost & is_cut).sum())

    def columns(self) -> dict[str, float]:
        return {
            "smallest_group": self._smallest if self._grouped else math.nan,
            "undersized_share": self._undersized / self._grouped if self._grouped else math.nan,
            "cut_off_rate": self._cut_off / self._tasks if self._tasks else math.nan,
        }

    def _form(self, window: Window, context: Context) -> Part:
        coverage, links = window.coverage, window.links
        self._coming, nodes = np.full((2, context.device_count), NONE)
        if coverage and len(devices := np.flatnonzero(links.node != NONE)):
            places = links.position[devices]
            members = Members(group_by_place(context, places, devices, *self._effort))
            best = nodes_for_weakest(coverage, places, devices, context.max_power[devices], members)
            self._coming[devices], nodes[devices] = members.groups, best[members.groups]
        return Part(window.start, np.arange(context.device_count), {"attach": nodes})

    def _begin(self, now: int, context: Context) -> Period:
        """All wait out an interruption, so that it does not show who changed nodes."""
        sizes, k = np.bincount(self._coming[self._coming != NONE]), context.privacy.k
        closes = now + self._length if now + self._length < context.slots else NEVER
        if closes > context.warmup and len(sizes):
            self._smallest = min(self._smallest, float(sizes.min()))
            self._undersized += sizes[sizes < k].sum()
            self._grouped += sizes.sum()
            if sizes.min() < k:
                context.warn(
                    f"at times fewer than k = {k} devices were present, and hid only among each "
                    "other. undersized_share says how often."
                )
        interruption = math.ceil(context.handover.interruption / (context.slot * ROUNDING))
        return Period(self._coming, min((now or context.step) + interruption, NEVER), closes)
