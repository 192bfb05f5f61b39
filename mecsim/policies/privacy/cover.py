"""Cover: makes the uploads of a group's members identically distributed."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from mecsim.grouping import Method
from mecsim.inputs.schema.units import Count, Whole
from mecsim.model.jit.arrays import Floats, Integers, compiled
from mecsim.model.jit.hints import either
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.decision import DROP, LOCAL, OFFLOAD, Decision
from mecsim.model.plugins.outline import Outline
from mecsim.model.plugins.window import Window
from mecsim.model.pricing.prices import NONE
from mecsim.policies.blind_spots import warn_of_blind_spots
from mecsim.policies.offloading.simple import lower_of
from mecsim.policies.privacy.cover_padding import PaddedSymbols
from mecsim.policies.privacy.cover_plan import (
    ABOVE_FLOOR,
    make_plan,
    require_small_plan,
    shown_part,
)
from mecsim.policies.privacy.cover_symbols import Types
from mecsim.policies.privacy.groups import group_in_cells, warn_of_gaps
from mecsim.policies.privacy.one_variant import Defence
from mecsim.policies.privacy.weakest import Members

_TOLERABLE_EXTRA_DROPS = 0.02  # of all tasks
_TOLERABLE_FAKES = 1.0  # for each task


@dataclass(kw_only=True)
class Cover(Defence):
    """Gives all the members of a group the same chance of uploading each type in a slot.

    That chance is q_m·(1 − α_m), where q_m is the group's share of type m and α_m its chance of
    staying silent. With `hide_length`, m stands for a type with a length and a size.
    """

    grouping: Method = "anneal"
    steps: Whole | None = None
    # Plan from a sample of this many tasks for each device, not from its true profile.
    estimate_from: Annotated[Count, Field(le=10**12)] | None = None
    hide_length: bool = False  # a symbol is a type with a length and a size, and not a type alone

    windowed = True

    def check_scenario(self, outline: Outline) -> None:
        super().check_scenario(outline)
        require_small_plan(outline)
        outline.require_groups()
        warn_of_gaps(outline, "cover")
        warn_of_blind_spots(outline, "cover", "latency")
        if outline.privacy.k > 1 and outline.scenario.tasks.replay:
            outline.warn(
                "cover: a replayed log is not a series of independent draws, so the order of "
                "uploads can give devices away. Use unison or metronome."
            )
        if outline.privacy.k > 1 and outline.tasks_wait and not self.hide_length:
            outline.warn(
                "cover: a task that waits stays on the air for longer than any fake, which gives "
                "devices away. Set hide_length: true, or use unison or metronome."
            )

    def setup(self, context: Context) -> None:
        self.takes_lists = False  # it draws for every cell, even for a subclass
        self.groups_in_step |= self.hide_length and bool(context.has_modem.any())
        if context.privacy.k > 1 and context.promotion.max() >= context.slot:
            context.warn(
                "each of its uploads fits in a slot, and a modem's promotion does not, so groups "
                "with one send nothing. Lengthen slot, or use unison or metronome."
            )
        self._profiles = context.profiles
        if self.estimate_from:
            sample = context.rng.multinomial(self.estimate_from, context.profiles)
            self._profiles = sample / self.estimate_from
            context.warn("profiles are estimated, so a long enough watch tells members apart.")
        unable = context.chance_below(context.least_fake_gain).mean(axis=1)
        points = np.column_stack([self._rates(context), unable])
        self.groups = group_in_cells(context, points, self.grouping, self.steps)
        self._members = Members(self.groups)
        self._tally = np.zeros(3, np.int64)  # tasks, fakes, and drops that greedy would avoid
        self.changed(context)

    def changed(self, context: Context) -> None:
        """Keep the groups and plan again, since a stale plan lets members drift apart."""
        assert self.groups is not None
        self._context = context
        if context.privacy.k == 1:
            return
        if context.repeat_probability:
            context.warn(
                "tasks repeat, but anonymity needs independent draws. The order of uploads can "
                "give devices away."
            )
        symbols = PaddedSymbols(context, self._members) if self.hide_length else Types(context)
        self._symbols, rates = symbols, symbols.rates(self._rates(context))
        self._plan = plan = make_plan(context, self.groups, rates, symbols)
        self._link, self._silence = (context.mean_gain, context.bandwidth), plan.silence
        self._shown_ranks = symbols.deadline_counts * shown_part(plan.shares, rates)
        spare = 1 - np.minimum(plan.shares, rates).sum(axis=1, keepdims=True)
        self._filler_law = np.maximum(plan.shares - rates, 0).cumsum(axis=1) / spare.clip(1e-12)

    def decide(self, window: Window) -> Decision:
        local, offload = window.local_energy, window.offload_energy
        if self._context.privacy.k == 1:
            return Decision(action=lower_of(local, offload))
        if window.any_submitted:
            self._context.warn(
                "tasks that processes submit are not in its plan, and can give devices away. "
                "Use unison or metronome."
            )
        plan, symbols = self._plan, self._symbols
        self._follow(window)
        own, deadline_index = symbols.of_tasks(window)
        shown = _choose_shown(
            own,
            deadline_index,
            window.gain_quantile,
            plan.ranks,
            plan.ranking,
            self._shown_ranks,
            self._filler_law,
            self._silence,
            self._context.rng,
        )
        if isinstance(symbols, PaddedSymbols):
            return symbols.carry(window, own, shown, self._tally)
        fake_energy = window.price_fake(shown)
        if self._context.node_count > 1:  # a handover may stop a device, or narrow its band
            shown[np.isinf(fake_energy)] = NONE
        action, fake = _carry(window.type, shown, local, offload, fake_energy, self._tally)
        return Decision(action=action, fake=fake)

    def finish(self) -> None:
        tasks, fakes, extra_drops = self._tally
        if extra_drops > _TOLERABLE_EXTRA_DROPS * tasks:
            self._context.warn(
                f"there is too little slack to hide in: over {_TOLERABLE_EXTRA_DROPS:.0%} of tasks "
                "were dropped for anonymity alone."
            )
        if fakes > _TOLERABLE_FAKES * tasks:
            self._context.warn("members differ so much that there were more fakes than tasks.")

    def _follow(self, window: Window) -> None:
        """As devices move, the plan stays, but α must keep above each group's floor."""
        link = (links := window.links).mean_gain, links.bandwidth
        if not all(map(np.array_equal, link, self._link)):
            floors = self._members.most(self._symbols.floors(*link))[self._members.groups]
            self._link, self._silence = link, np.maximum(self._plan.silence, floors * ABOVE_FLOOR)

    def _rates(self, context: Context) -> Floats:
        return context.arrival_probability[:, None] * self._profiles


@compiled
def _choose_shown(
    types: Integers,
    deadline_index: Integers,
    gain_quantile: Floats,
    ranks: Integers,
    ranking: Integers,
    shown_ranks: Floats,
    filler_law: Floats,
    silence: Floats,
    rng: np.random.Generator,
) -> Integers:
    """The symbol that each device uploads. The gain is not looked at until that is chosen."""
    shown = types.copy()
    devices, type_count = silence.shape
    doubtful, chances = np.empty(devices, np.uint32), np.empty(devices)
    for row in range(len(types)):
        # Listing the devices that may not show their own type avoids a mispredicted branch.
        count = 0
        for device in range(devices):
            own = np.uint16(max(types[row, device], 0))
            rank = ranks[np.uint64(ranking[device, own] + deadline_index[row, device])]
            chance = (shown_ranks[device, own] - rank) * (types[row, device] != NONE)
            doubtful[count], chances[count] = device, chance
            count += chance < 1
        for position in range(count):
            if chances[position] <= 0 or rng.random() >= chances[position]:
                filler, draw = 0, rng.random()
                for candidate in range(type_count):
                    filler += filler_law[doubtful[position], candidate] <= draw
                shown[row, doubtful[position]] = either(filler == type_count, NONE, filler)
        for device in range(devices):
            choice = shown[row, device]
            silent = gain_quantile[row, device] < silence[device, np.uint16(max(choice, 0))]
            shown[row, device] = either(silent, NONE, choice)
    return shown


@compiled
def _carry(
    types: Integers,
    shown: Integers,
    local_energy: Floats,
    offload_energy: Floats,
    fake_energy: Floats,
    tally: Integers,
) -> tuple[Integers, Integers]:
    """Put the real task in the upload where that beats staying local and sending a fake."""
    action, fake = np.empty(types.shape, np.int8), np.empty(types.shape, np.int16)
    tasks = fakes = extra_drops = 0
    for row in range(types.shape[0]):
        for device in range(types.shape[1]):
            local, offload = local_energy[row, device], offload_energy[row, device]
            own = shown[row, device] == types[row, device]
            carried = own & (offload < local + fake_energy[row, device])
            stay = LOCAL if local < np.inf else DROP
            action[row, device] = OFFLOAD if carried else stay
            fake[row, device] = NONE if carried else shown[row, device]
            tasks += types[row, device] != NONE
            fakes += fake[row, device] != NONE
            extra_drops += (action[row, device] == DROP) & (offload < np.inf)
    tally += np.array([tasks, fakes, extra_drops])
    return action, fake
