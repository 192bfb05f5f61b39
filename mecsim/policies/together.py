"""The frame of a defence whose members all make the same uploads."""

import math
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from mecsim.grouping import Method
from mecsim.inputs.units import Whole
from mecsim.model.arrays import Floats
from mecsim.model.context import Context
from mecsim.model.outline import Outline
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins import Policy
from mecsim.model.prices import NONE
from mecsim.model.records import DROP, Decision
from mecsim.model.window import Window
from mecsim.policies.blind_spots import warn_of_blind_spots
from mecsim.policies.good_slots import GoodSlots
from mecsim.policies.groups import group_in_cells, radios_and_profiles, warn_of_gaps
from mecsim.policies.timetable import BOOKING, NewTasks, Sheet, Timetable
from mecsim.policies.weakest import Members, constants_of, law_of


@dataclass(kw_only=True)
class Together(Policy):
    """Keeps each group's timetable and drives the radios by it. A subclass makes the bookings."""

    grouping: Method = "anneal"
    steps: Whole | None = None
    good_slots: bool = (
        True  # send more where the gain is high in its own law, as opportunistic does
    )

    windowed = groups_in_step = steers_drain = True

    @abstractmethod
    def _book(self, table: Timetable, tasks: NewTasks, sheet: Sheet) -> None:
        """For each slot and group in turn: book uploads, seat the tasks, and `depart`."""

    def check_scenario(self, outline: Outline) -> None:
        outline.require_groups()
        warn_of_gaps(outline, name := type(self).__name__.lower())
        warn_of_blind_spots(outline, name, "latency")
        if self.good_slots and outline.tasks_wait and outline.scenario.channel.fading != "none":
            warn_of_blind_spots(outline, name, "shared band")

    def setup(self, context: Context) -> None:
        points = radios_and_profiles(context, self._profiles_to_group_by(context))
        self.groups = group_in_cells(context, points, self.grouping, self.steps)
        self._members, self._waits = Members(self.groups), context.tasks_wait
        self._longest = max(float(deadlines[-1]) for deadlines in context.deadlines)
        ring = math.ceil(self._longest / (context.slot * ROUNDING))
        self._bookings = np.zeros((len(self._members.sizes), ring), BOOKING)
        self._bookings["type"] = NONE
        self._seated = np.zeros((context.device_count, ring), bool)
        self._steering = GoodSlots(context.device_count, context.slot)
        self.changed(context)

    def changed(self, context: Context) -> None:
        self._context = context
        fades = np.ptp(context.relative_gain(np.array([0.01, 0.99]))) > 0
        self._steers = bool(self.good_slots and self._waits and fades)
        self._law = law_of(context, good_slots=self._steers)
        self._place(context.mean_gain, context.bandwidth)

    def decide(self, window: Window) -> Decision:
        context, shape = self._context, window.shape
        link = window.mean_gain[0], window.bandwidth[0]
        if not all(map(np.array_equal, link, self._link)):  # the devices have moved
            self._place(*link)
        # From the quantile, since the gain over its mean would be rounded by the distance.
        gain = context.relative_gain(window.gain_quantile)
        if context.node_count > 1:
            gain *= window.gain > 0  # a handover interrupts it
        sheet = Sheet(
            gain,
            window.local_energy,
            np.full(shape, DROP),
            np.empty(shape, np.int16),
            np.zeros(shape),
            np.zeros((3, *shape)),
            np.empty((3, *shape)),
            np.empty(shape if self._waits else (0, 0)),
        )
        tasks = NewTasks(window.start, window.type, window.deadline, window.size, window.cycles)
        self._book(self._table, tasks, sheet)
        return self._decision(sheet)

    def _profiles_to_group_by(self, context: Context) -> Floats:
        return context.profiles

    def _signal(self) -> tuple[float, float]:
        """The energy and the delay of an announcement."""
        return 0.0, 0.0

    def _place(self, mean_gain: Floats, bandwidth: Floats) -> None:
        context, members, self._link = self._context, self._members, (mean_gain, bandwidth)
        groups, needs = constants_of(context, members, mean_gain, bandwidth, in_step=True)
        rings, order = (self._bookings, self._seated), (members.order, members.firsts)
        times = context.slot, context.slots
        self._table = Timetable(*rings, *order, groups, needs, self._law, *times, *self._signal())
        if self._steers:
            self._steering.plan(context, members.groups, groups, needs, self._longest)

    def _decision(self, sheet: Sheet) -> Decision:
        decision = Decision(action=sheet.action, fake=sheet.fake)
        decision.airtime, decision.padded_size = sheet.upload[1:]
        decision.fake_duration, decision.fake_size = sheet.start[1:]
        # What says nothing is left out, since the engine checks every field that it is given.
        if self._table.needs["preparing"].any() or any(self._signal()):
            decision.lead, decision.fake_lead = sheet.upload[0], sheet.start[0]
            decision.signal_energy = self._table.signal_energy or None
        if self._waits:
            decision.delay, decision.max_rate = sheet.delay, sheet.max_rate
        if self._steers:
            paced = self._steering.lower(sheet.max_rate, sheet.start, sheet.gain)
            decision.power = np.where(paced, np.nan, self._context.max_power)
        return decision
