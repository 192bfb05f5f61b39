"""Unison: a member announces an upload, and every member of its group makes it, real or fake."""

from dataclasses import dataclass

import numpy as np

from mecsim.inputs.schema.units import Joules, Seconds
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.outline import Outline
from mecsim.policies.offloading import holding
from mecsim.policies.privacy.announcements import ASKING, COMPANY, OFFER, Desk, Holding, announce
from mecsim.policies.privacy.groups import warn_of_gaps
from mecsim.policies.privacy.regrouping import Period
from mecsim.policies.privacy.timetable import NEVER, NewTasks, Sheet, Timetable
from mecsim.policies.privacy.together import Together

_PERCENTILES, _MOST_SILENCE = (np.arange(100) + 0.5) / 100, 0.5


@dataclass(kw_only=True)
class Unison(Together):
    """Whenever one member of a group uploads, all make the same upload, real or fake.

    What is announced depends only on the group's tasks, earlier announcements and constants.
    """

    signal_energy: Joules = 0  # for each member and announcement
    signal_delay: Seconds = 0  # before an announced upload can start
    gather: bool = True  # book a later start where that is expected to pay in riders
    lockstep: bool | None = None  # send what the worst-off member can; see `_in_lockstep`

    def setup(self, context: Context) -> None:
        self.groups_in_lockstep = self._in_lockstep(context.lasting_luck)
        super().setup(context)

    def changed(self, context: Context) -> None:
        super().changed(context)
        self._company_rates = None
        if self.gather and self._has_modem:
            self._company_rates = holding.company_rates(context)
        self._regrouped()
        silent = np.mean(self._planning.relative_gain(_PERCENTILES) == 0)
        if self.groups_in_lockstep and silent > _MOST_SILENCE:
            context.warn(
                f"a group can send nothing for about {silent:.0%} of the time, since in lockstep "
                "one member's outage silences all. Lower k, or lengthen the deadlines."
            )

    def _begin(self, period: Period) -> None:
        super()._begin(period)
        context, sizes = self._context, self._members.sizes
        types = context.type_count * (self.gather and self._waits)
        company = np.zeros((len(sizes), types), COMPANY)
        company["latest"] = never = -(2**40)
        latest = np.full((context.device_count, types), never)
        self._lists = np.empty(sizes.max(), ASKING), np.empty(2, OFFER), company, latest

    def _regrouped(self) -> None:
        context, table, own = self._context, self._table, self._company_rates
        rates = np.empty((0, 0)) if own is None else self._members.total(own)
        held = Holding(rates, holding.spare_share(context), self._margin())
        self._holding = held if table.groups["has_modem"].any() else None
        is_dear = table.groups["waking_energy"][:, None] > table.needs["drop_cost"]
        if is_dear[table.opens < NEVER].any():
            context.warn(
                "waking a whole group costs more than dropping a task, so tasks that find little "
                "company are dropped. Raise tasks.drop_cost or lower k."
            )

    def _in_lockstep(self, lasting_luck: tuple[str, ...]) -> bool:
        """By default wherever luck lasts, but for correlation alone, whose numbers are released."""
        usually = bool(self.regroup or set(lasting_luck) - {"channel.correlation"})
        return usually if self.lockstep is None else self.lockstep

    def _warn_of_gaps(self, outline: Outline, name: str) -> None:
        lockstep, regroups = self._in_lockstep(outline.scenario.lasting_luck), bool(self.regroup)
        warn_of_gaps(
            outline, name, lockstep=lockstep, regroups=regroups, advice="Set lockstep: true"
        )

    def _signal(self) -> tuple[float, float]:
        return float(self.signal_energy), float(self.signal_delay)

    def _book(self, table: Timetable, tasks: NewTasks, sheet: Sheet) -> None:
        announce(table, tasks, sheet, Desk(*self._lists), self._holding)
