"""The paper's policies: PCOSA-I's groups, PCOSA-II's quotas, and the baseline."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mecsim.grouping import Method
from mecsim.inputs.schema.units import Whole
from mecsim.model.jit.arrays import Flags, Floats, Integers, compiled, inlined
from mecsim.model.jit.hints import either
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.decision import DROP, LOCAL, OFFLOAD, Decision
from mecsim.model.plugins.outline import Outline
from mecsim.model.plugins.window import Window
from mecsim.model.pricing.prices import NONE
from mecsim.policies.offloading.simple import have_batteries
from mecsim.policies.privacy.groups import group_in_cells
from mecsim.policies.privacy.one_variant import Defence
from mecsim.policies.privacy.pcosa_fakes import Fakes


@dataclass(kw_only=True)
class GroupedPolicy(Defence):
    """PCOSA-I's groups, for a per-slot rule to build on.

    After `setup`, `target` (Q) and `protected` are arrays of devices × types.
    """

    grouping: Method = "anneal"
    steps: Whole | None = None

    def check_scenario(self, outline: Outline) -> None:
        super().check_scenario(outline)
        outline.require_groups()

    def setup(self, context: Context) -> None:
        shares, privacy = context.upload_shares, context.privacy
        self.groups = groups = group_in_cells(
            context,
            shares,
            self.grouping,
            self.steps,
            "pcosa",
            tolerance=privacy.tolerance,
            protect_above=privacy.protect_above,
        )
        totals, peaks = np.zeros((2, groups.max() + 1, context.type_count))
        np.add.at(totals, groups, shares)
        np.maximum.at(peaks, groups, shares)
        self.target: Floats = (totals / np.bincount(groups)[:, None])[groups]
        self.protected: Flags = (peaks >= privacy.protect_above)[groups]


@dataclass(kw_only=True)
class Pcosa(GroupedPolicy):
    """PCOSA-II: keeps each protected type within a quota of the uploads, and pads with fakes.

    An upload counts once it is queued, or else those that wait would overshoot the quota.
    """

    strict: bool = False  # drop an urgent task that is over quota, rather than offload it

    windowed = takes_lists = True
    _sends_fakes: ClassVar[bool] = True

    def setup(self, context: Context) -> None:
        super().setup(context)
        self._ceiling = np.where(self.protected, self.target + context.privacy.tolerance, np.inf)
        self._uploads = np.zeros(context.device_count)
        self._uploads_by_type = np.zeros(self.target.shape)
        self._fakes = Fakes(context)
        self._on_batteries = have_batteries(context)
        self.windowed &= not self._on_batteries
        self.follows_moves = self._fakes.are_long

    def changed(self, context: Context) -> None:
        self._fakes = Fakes(context)

    def decide(self, window: Window) -> Decision:
        self._fakes.follow(window)
        tasks = window.device, window.type, window.gain, window.local_energy, window.offload_energy
        quotas = self.target, self._ceiling, self._fakes.least_gain, self.strict, self._sends_fakes
        counts = self._uploads, self._uploads_by_type
        lists = _apply_quotas(tuple(values.reshape(-1) for values in tasks), quotas, counts)
        action, fake = (values.reshape(window.shape) for values in lists)
        if not self._sends_fakes:
            return Decision(action=action)
        if self._on_batteries:
            # A fake that is never sent must not count towards the quotas.
            unsent = np.flatnonzero(self._fakes.unaffordable(window, action, fake))
            self._uploads[unsent] -= 1
            self._uploads_by_type[unsent, fake[0, unsent]] -= 1
            fake[0, unsent] = NONE
        self._fakes.withhold_impossible(window, fake)
        return Decision(action=action, fake=fake, fake_duration=self._fakes.airtime(window, fake))


@dataclass(kw_only=True)
class Baseline(Pcosa):
    """PCOSA's quotas on each type's share of the uploads, with random groups and no fakes."""

    grouping: Method = "random"

    _sends_fakes = False


@compiled
def _apply_quotas(tasks: Any, quotas: Any, counts: Any) -> tuple[Integers, Integers]:
    devices, types, gain, local_energy, offload_energy = tasks
    target, ceiling, least_fake_gain, strict, sends_fakes = quotas
    uploads, uploads_by_type = counts
    action, fake = np.empty(len(types), np.int8), np.full(len(types), NONE, np.int16)
    held, entry = np.empty(len(uploads), np.uint64), 0  # the tasks that are over their quota
    while entry < len(types):
        # Listing them avoids a mispredicted branch. A stretch of entries has each device once.
        count, before = 0, -1
        for at in range(np.uint64(entry), np.uint64(len(types))):
            if devices[at] <= before:
                break
            device, own, before = np.uint32(devices[at]), np.uint16(max(types[at], 0)), devices[at]
            can_stay, can_leave = local_energy[at] < np.inf, offload_energy[at] < np.inf
            quota = np.ceil(ceiling[device, own] * (uploads[device] + 1) - 1e-9)
            stays = (uploads_by_type[device, own] + 1 > quota) & (can_stay | strict)
            sent = can_leave & (not stays)
            action[at] = either(sent, OFFLOAD, either(can_stay, LOCAL, DROP))
            uploads[device] += sent
            uploads_by_type[device, own] += sent
            held[np.uint64(count)] = at
            count += can_leave & stays
            entry += 1
        for position in range(count if sends_fakes else 0):
            at = held[position]
            device = np.uint32(devices[at])
            neediest = _neediest(target[device], uploads[device], uploads_by_type[device])
            sent = gain[at] >= least_fake_gain[device, neediest]
            fake[at] = either(sent, neediest, NONE)
            uploads[device] += sent
            uploads_by_type[device, neediest] += sent
    return action, fake


@inlined
def _neediest(target: Floats, uploads: float, by_type: Floats) -> Any:
    largest, neediest = -np.inf, np.uint16(0)
    for candidate in range(len(target)):
        deficit = target[candidate] * (uploads + 1) - by_type[candidate]
        neediest = either(deficit > largest, np.uint16(candidate), neediest)
        largest = either(deficit > largest, deficit, largest)
    return neediest
