"""Unison: a member announces an upload, and every member of its group makes it, real or fake."""

from dataclasses import dataclass

import numpy as np

from mecsim.inputs.schema.units import Joules, Seconds
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.outline import Outline
from mecsim.policies.offloading import holding
from mecsim.policies.privacy.announcements import ASKING, COMPANY, OFFER, Desk, announce
from mecsim.policies.privacy.groups import warn_of_gaps
from mecsim.policies.privacy.timetable import NewTasks, Sheet, Timetable
from mecsim.policies.privacy.together import Together

_PERCENTILES, _MOST_SILENCE = (np.arange(100) + 0.5) / 100, 0.5


@dataclass(kw_only=True)
class Unison(Together):
    """What is announced depends only on the group's tasks, earlier announcements and constants."""

    signal_energy: Joules = 0  # for each member and announcement
    signal_delay: Seconds = 0  # before an announced upload can start
    gather: bool = True  # book a later start where that is expected to pay in riders
    lockstep: bool | None = None  # send what the worst-off member can; on with a modem or trace

    def setup(self, context: Context) -> None:
        usually = bool(context.has_modem.any() or context.has_trace)
        self.groups_in_lockstep = usually if self.lockstep is None else self.lockstep
        super().setup(context)
        sizes, types = self._members.sizes, context.type_count * (self.gather and self._waits)
        company = np.zeros((len(sizes), types), COMPANY)
        company["latest"] = never = -(2**40)
        latest = np.full((context.device_count, types), never)
        self._lists = np.empty(sizes.max(), ASKING), np.empty(2, OFFER), company, latest

    def changed(self, context: Context) -> None:
        super().changed(context)
        rates = np.empty((0, 0))
        if self.gather and self._has_modem:
            rates = self._members.total(holding.company_rates(context))
        table = self._table
        silent = np.mean(self._planning.relative_gain(_PERCENTILES) == 0)
        if self.groups_in_lockstep and silent > _MOST_SILENCE:
            context.warn(
                f"a group can send nothing for about {silent:.0%} of the time, since in lockstep "
                "one member's outage silences all. Lower k, or lengthen the deadlines."
            )
        if (table.groups["waking_energy"][:, None] > table.needs["drop_cost"]).any():
            context.warn(
                "waking a whole group costs more than dropping a task, so tasks that find little "
                "company are dropped. Raise tasks.drop_cost or lower k."
            )
        self._holding = rates, holding.spare_share(context), self._margin()

    def _warn_of_gaps(self, outline: Outline, name: str) -> None:
        scenario = outline.scenario
        usually = bool(scenario.devices.have_modems or scenario.channel.trace)
        lockstep = usually if self.lockstep is None else self.lockstep
        warn_of_gaps(outline, name, lockstep=lockstep, advice="Set lockstep: true")

    def _signal(self) -> tuple[float, float]:
        return float(self.signal_energy), float(self.signal_delay)

    def _book(self, table: Timetable, tasks: NewTasks, sheet: Sheet) -> None:
        announce(table, tasks, sheet, Desk(*self._lists, *self._holding))
