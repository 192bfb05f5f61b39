"""The frame of a defence whose members all make the same uploads."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from mecsim.grouping import Method
from mecsim.inputs.schema.units import PositiveSeconds, Seconds, Whole
from mecsim.model.jit.arrays import Floats, Integers, Records
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.decision import Decision
from mecsim.model.plugins.device_links import Links
from mecsim.model.plugins.outline import Outline
from mecsim.model.plugins.window import Window
from mecsim.model.pricing.prices import NONE
from mecsim.policies.blind_spots import warn_of_blind_spots, warn_of_longer_deadlines
from mecsim.policies.privacy.controls import Part, give_controls
from mecsim.policies.privacy.departures import (
    carried_out,
    cells_on_air,
    efficient_rates,
    weakest_rates,
    worst_in_group,
)
from mecsim.policies.privacy.good_slots import GoodSlots
from mecsim.policies.privacy.groups import (
    group_in_cells,
    radios_and_profiles,
    warn_of_gaps,
    without_spare_members,
)
from mecsim.policies.privacy.one_variant import Defence
from mecsim.policies.privacy.regrouping import Period, Regrouping, check_regroup
from mecsim.policies.privacy.timetable import (
    BOOKING,
    NEVER,
    PROGRESS,
    SEAT,
    START,
    NewTasks,
    Sheet,
    Timetable,
)
from mecsim.policies.privacy.weakest import Members, constants_of, law_of


class _Default(str):
    """Tells a default from the same word when it is given."""


_ANNEAL = cast(Method, _Default("anneal"))
_STARTS_AT_ONCE = 32_768


def _hurries(lasting_luck: tuple[str, ...]) -> bool:
    """A modem that waits for a good slot spends more than it saves, and interference hides which
    slots are good."""
    return "devices.modem" in lasting_luck or "channel.interference" in lasting_luck


@dataclass(kw_only=True)
class Together(Defence):
    """Keeps each group's timetable and drives the radios by it. A subclass makes the bookings."""

    grouping: Method = _ANNEAL  # or, with `regroup`, `mdav`
    steps: Whole | None = None
    good_slots: bool = True  # send more where the gain is high in its own law
    deadline_margin: Seconds | None = None  # with a modem: as under `bundle`
    regroup: PositiveSeconds | None = None  # form new groups by place this often

    windowed = takes_lists = follows_moves = groups_in_step = steers_drain = True

    def __post_init__(self) -> None:
        if isinstance(self.grouping, _Default):
            self.grouping = "mdav" if self.regroup else "anneal"

    @abstractmethod
    def _book(self, table: Timetable, tasks: NewTasks, sheet: Sheet) -> None:
        """In each `next_slot`, for each group that wakes: book, seat the tasks, and `depart`."""

    def check_scenario(self, outline: Outline) -> None:
        super().check_scenario(outline)
        outline.require_groups()
        if self.regroup:
            check_regroup(outline, self.regroup)
        name, scenario = type(self).__name__.lower(), outline.scenario
        self._warn_of_gaps(outline, name)
        warn_of_blind_spots(outline, name, "latency")
        waits = self.good_slots and outline.tasks_wait and not _hurries(scenario.lasting_luck)
        if waits and scenario.channel.fading != "none":
            warn_of_blind_spots(outline, name, "shared band", "limits")

    def setup(self, context: Context) -> None:
        self._waits, method = context.tasks_wait, self.grouping
        self._longest = max(float(deadlines[-1]) for deadlines in context.deadlines)
        self._context, self._regrouping = context, None
        if self.regroup:
            self._regrouping = Regrouping(context, self.regroup, method, self.steps)
            self.attaches = self.renames = True
            groups = np.full(context.device_count, NONE)  # until it is known where they are
        else:
            points = radios_and_profiles(context, self._profiles_to_group_by(context))
            groups = group_in_cells(context, points, method, self.steps)
            if context.has_modem.any():
                groups = without_spare_members(context, groups)
        self._begin(Period(groups))
        self.changed(context)

    def changed(self, context: Context) -> None:
        self._context = self._planning = context
        self._wakes[:], self._has_modem = 0, bool(context.has_modem.any())
        if self.groups_in_lockstep:
            size = context.privacy.k if self.regroup else np.median(self._members.sizes)
            self._planning = context.worst_of(int(size))
        fades = np.ptp(context.relative_gain(np.array([0.01, 0.99]))) > 0
        can_wait = self._waits and not _hurries(context.lasting_luck)
        self._steers = bool(self.good_slots and can_wait and fades)
        self._law = law_of(self._planning, good_slots=self._steers)
        self._place(context.mean_gain, context.bandwidth)

    def decide(self, window: Window) -> Decision:
        warn_of_longer_deadlines(window, self._context)
        controls = self._follow(window, window.links)
        of_tasks, sheet = (window.slot.ravel(), window.device.ravel()), self._booked(window)
        if self._regrouping:
            times = self._opens[self._members.groups], self._ends
            self._regrouping.count(window, self._context, *times, sheet.seats["bits"] == 0)
        of_starts = sheet.starts["slot"], sheet.starts["device"]
        window = window.including(*of_starts)
        entries = window.entry_at(*of_tasks), window.entry_at(*of_starts)
        luck, local_energy = self._luck(window, *of_starts), window.local_energy.ravel()
        action, fake, timing = carried_out(self._table, sheet, entries, luck, local_energy)
        decision = Decision(action=action.reshape(window.shape), fake=fake.reshape(window.shape))
        delay, lead, airtime, bits, fake_lead, *of_fakes = timing.reshape(7, *window.shape)
        decision.airtime, decision.padded_size = airtime, bits
        decision.fake_duration, decision.fake_size = of_fakes
        # What says nothing is left out, since the engine checks every field that it is given.
        if self._table.needs["preparing"].any() or any(self._signal()):
            decision.lead, decision.fake_lead = lead, fake_lead
            decision.signal_energy = self._table.signal_energy or None
        if self._waits:
            decision.delay = delay
        if self._waits or self._has_modem:
            controls.append(self._limits(window, sheet.starts))
        give_controls(decision, window, controls)
        return decision

    def extra_columns(self) -> Mapping[str, float]:
        return self._regrouping.columns() if self._regrouping else {}

    def _warn_of_gaps(self, outline: Outline, name: str) -> None:
        warn_of_gaps(outline, name, regroups=bool(self.regroup))

    def _margin(self) -> float:
        return math.nan if self.deadline_margin is None else float(self.deadline_margin)

    def _profiles_to_group_by(self, context: Context) -> Floats:
        return context.profiles

    def _signal(self) -> tuple[float, float]:
        """The energy and the delay of an announcement."""
        return 0.0, 0.0

    def _begin(self, period: Period) -> None:
        """Start from nothing with some groups. Devices that are in none make a last, silent one."""
        context, groups = self._context, period.groups
        self.groups, self._period = groups, period
        self._ends = period.closes  # a task that is due after this slot may have less time
        self._members = Members(np.where(groups == NONE, groups.max() + 1, groups))
        count, devices = len(self._members.sizes), context.device_count
        ring = math.ceil(self._longest / (context.slot * ROUNDING))
        self._bookings = np.zeros((count, ring), BOOKING)
        self._bookings["type"] = NONE
        self._seated = np.zeros((devices, ring), bool)
        self._wakes, self._last_start = np.zeros(count, np.int64), np.full(count, -NEVER // 4)
        self._opens = np.full(count, period.opens)
        self._opens[groups.max() + 1 :] = NEVER
        self._task_of, self._on_air_until = np.full(devices, NONE), np.zeros(devices, np.int64)
        self._steering = GoodSlots(devices, ring, context.slot)

    def _regrouped(self) -> None:
        """Plan for the groups of a new period, now that they are in their places."""

    def _follow(self, window: Window, links: Links) -> list[Part]:
        """Keep up with where the devices are. Return any attachments and pseudonyms to order."""
        switches: list[Part] = []
        period, link = None, (links.mean_gain, links.bandwidth)
        if self._regrouping:
            period, switches = self._regrouping.advance(window, self._context)
            if period:
                self._begin(period)
                self._planning = self._planning.at(links)
            # A group that loses a member falls silent, since the rest would be too few.
            broken = self._members.groups[links.node == NONE]
            self._opens[broken], self._bookings["chance"][broken] = NEVER, 0
        if period or not all(map(np.array_equal, link, self._link)):
            self._place(*link)
        if period:
            self._regrouped()
        return switches

    def _place(self, mean_gain: Floats, bandwidth: Floats) -> None:
        context, members, self._link = self._planning, self._members, (mean_gain, bandwidth)
        groups, needs = constants_of(context, members, mean_gain, bandwidth, in_step=True)
        rings = self._bookings, self._seated, self._wakes, self._last_start, self._opens
        order = self._task_of, members.groups, members.order, members.firsts
        times = context.slot, context.slots, self._period.closes
        self._table = Timetable(*rings, *order, groups, needs, self._law, *times, *self._signal())
        strength = context.max_power * mean_gain
        self._over_weakest = strength / members.least(strength)[members.groups]
        if self._steers:
            self._steering.plan(context, members.groups, groups, needs, self._longest)

    def _booked(self, window: Window) -> Sheet:
        # A submitted task may have a longer deadline than the timetable reaches.
        deadline = np.minimum(window.deadline, self._longest)
        lists: Any = window.slot, window.device, window.type, deadline, window.size, window.cycles
        tasks = NewTasks(window.stop, *(values.ravel() for values in lists))
        seats, progress, parts = np.zeros(len(tasks.slot), SEAT), np.zeros(1, PROGRESS), []
        progress["now"] = window.start
        while progress["now"] < window.stop:
            starts, progress["starts"] = np.empty(_STARTS_AT_ONCE + len(self._task_of), START), 0
            self._book(self._table, tasks, Sheet(seats, starts, progress))
            parts.append(starts[: progress["starts"][0]])
        return Sheet(seats, parts[0] if len(parts) == 1 else np.concatenate(parts), progress)

    def _luck(self, window: Window, slot: Integers, device: Integers) -> Floats:
        """From the quantile, since the gain over its mean would be rounded by the distance."""
        gain = self._context.relative_gain(window.gain_quantile_at(slot, device))
        if self._context.node_count > 1:
            gain[window.interrupted_at(slot, device)] = 0
        if self.regroup:
            gain[self._opens[self._members.groups[device]] == NEVER] = 0
        if self.groups_in_lockstep:
            own = gain * self._over_weakest[device]
            return worst_in_group(slot.copy(), self._members.groups[device], own, len(self._wakes))
        return gain

    def _limits(self, window: Window, starts: Records) -> Part:
        span = window.start, window.stop, self._context.slot
        slot, device = cells_on_air(starts, *span, self._on_air_until)
        on_air = slot, device, self._luck(window, slot, device)
        limits = {"max_rate": weakest_rates(self._table, starts, on_air)}
        if self._has_modem:
            groups = self._table.groups, self._table.group_of
            limits["min_rate"] = efficient_rates(*groups, device, on_air[2])
        if self._steers:
            limits["power"] = self._steering.lower(starts, on_air, limits["max_rate"])
        return Part(slot, device, limits)
