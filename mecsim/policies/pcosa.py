"""The paper's policies: PCOSA-I's groups, PCOSA-II's quotas, and the baseline."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mecsim.grouping import Method
from mecsim.inputs.units import Whole
from mecsim.model.arrays import Flags, Floats, Integers, compiled
from mecsim.model.context import Context
from mecsim.model.hints import either
from mecsim.model.outline import Outline
from mecsim.model.plugins import Policy
from mecsim.model.prices import NONE
from mecsim.model.records import DROP, LOCAL, OFFLOAD, Decision
from mecsim.model.window import Window
from mecsim.policies.groups import group_in_cells
from mecsim.policies.pcosa_fakes import Fakes
from mecsim.policies.simple import have_batteries


@dataclass(kw_only=True)
class GroupedPolicy(Policy):
    """PCOSA-I's groups, for a per-slot rule to build on.

    After `setup`, `target` (Q) and `protected` are arrays of devices × types.
    """

    grouping: Method = "anneal"
    steps: Whole | None = None

    def check_scenario(self, outline: Outline) -> None:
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

    windowed = True
    _sends_fakes: ClassVar[bool] = True

    def setup(self, context: Context) -> None:
        super().setup(context)
        self._ceiling = np.where(self.protected, self.target + context.privacy.tolerance, np.inf)
        self._uploads = np.zeros(context.device_count)
        self._uploads_by_type = np.zeros(self.target.shape)
        self._fakes = Fakes(context)
        self._on_batteries = have_batteries(context)
        self.windowed &= not self._on_batteries

    def changed(self, context: Context) -> None:
        self._fakes = Fakes(context)

    def decide(self, window: Window) -> Decision:
        self._fakes.follow(window)
        action, fake = _apply_quotas(
            window.type,
            window.gain,
            window.local_energy,
            window.offload_energy,
            self.target,
            self._ceiling,
            self._fakes.least_gain,
            self.strict,
            self._sends_fakes,
            self._uploads,
            self._uploads_by_type,
        )
        if not self._sends_fakes:
            return Decision(action=action)
        if self._on_batteries:
            # A fake that is never sent must not count towards the quotas.
            unsent = np.flatnonzero(self._fakes.unaffordable(window, action, fake))
            self._uploads[unsent] -= 1
            self._uploads_by_type[unsent, fake[0, unsent]] -= 1
            fake[0, unsent] = NONE
        return Decision(action=action, fake=fake, fake_duration=self._fakes.airtime(fake))


@dataclass(kw_only=True)
class Baseline(Pcosa):
    """The same quotas, with random groups and no fakes."""

    grouping: Method = "random"

    _sends_fakes = False


@compiled
def _apply_quotas(
    types: Integers,
    gain: Floats,
    local_energy: Floats,
    offload_energy: Floats,
    target: Floats,
    ceiling: Floats,
    least_fake_gain: Floats,
    strict: bool,
    sends_fakes: bool,
    uploads: Floats,
    uploads_by_type: Floats,
) -> tuple[Integers, Integers]:
    action = np.empty(types.shape, np.int8)
    fake = np.full(types.shape, NONE, np.int16)
    held = np.empty(types.shape[1], np.uint32)  # the devices whose task is over its quota
    for row in range(types.shape[0]):
        count = 0
        for device in range(types.shape[1]):
            own = np.uint16(max(types[row, device], 0))
            can_stay = local_energy[row, device] < np.inf
            can_leave = offload_energy[row, device] < np.inf
            quota = np.ceil(ceiling[device, own] * (uploads[device] + 1) - 1e-9)
            stays = (uploads_by_type[device, own] + 1 > quota) & (can_stay | strict)
            sent = can_leave & (not stays)
            action[row, device] = either(sent, OFFLOAD, either(can_stay, LOCAL, DROP))
            uploads[device] += sent
            uploads_by_type[device, own] += sent
            held[count] = device
            count += can_leave & stays
        for position in range(count if sends_fakes else 0):
            device, largest, neediest = held[position], -np.inf, np.uint16(0)
            for candidate in range(target.shape[1]):
                due = target[device, candidate] * (uploads[device] + 1)
                deficit = due - uploads_by_type[device, candidate]
                neediest = either(deficit > largest, np.uint16(candidate), neediest)
                largest = either(deficit > largest, deficit, largest)
            sent = gain[row, device] >= least_fake_gain[device, neediest]
            fake[row, device] = either(sent, neediest, NONE)
            uploads[device] += sent
            uploads_by_type[device, neediest] += sent
    return action, fake
