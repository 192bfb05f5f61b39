"""Cover's symbols under `hide_length`: a type with one of a few lengths and sizes.

A task's symbol has the longest length that its deadline allows and the least size that holds it.
Real uploads and fakes are timed and padded to their symbol, within one slot.
"""

import math
from typing import Any

import numpy as np

from mecsim.errors import InputError
from mecsim.model.jit.arrays import Floats, Integers, Records, in_place, read_only
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.decision import DROP, LOCAL, OFFLOAD, Decision
from mecsim.model.plugins.window import Window
from mecsim.model.pricing.prices import NONE
from mecsim.model.radio import link_rate
from mecsim.policies.privacy.cover_symbols import Symbols
from mecsim.policies.privacy.departures import efficient_rates
from mecsim.policies.privacy.weakest import Members, constants_of, upload_due

MAX_CELLS = 20_000_000  # devices × symbols
_LENGTHS = 10  # for each type and size
_SIZE_QUANTILES = np.array([0.4, 0.7, 0.9, 0.97, 1])
_DEADLINES_TRIED, _GROUPS_TRIED = 100, 8
_UPLOADS_FOR_A_TASK = 2  # roughly, with the fakes that hide it
_EDGES = np.concatenate([[0], 1 / (1 + np.exp(-np.linspace(-12, 7, 127))), [1]])

_SYMBOL = np.dtype(
    [
        ("type", "i8"),
        ("bits", "f8"),
        ("cycles", "f8"),
        ("deadline", "f8"),  # the shortest of its tasks'
        ("first", "i8"),  # their positions among the type's deadlines
        ("stop", "i8"),
        ("share", "f8"),  # of the type's tasks
    ]
)


class PaddedSymbols(Symbols):
    def __init__(self, context: Context, members: Members) -> None:
        self._context, self._members = context, members
        self._has_modem = bool(context.has_modem.any())
        self._groups, self._needs = constants_of(
            context, members, context.mean_gain, context.bandwidth, in_step=self._has_modem
        )
        longest = max(map(len, context.deadlines))
        self._bounds = np.full((context.type_count, len(_SIZE_QUANTILES)), np.inf)
        self._lookup = np.full((*self._bounds.shape, longest), NONE, np.int16)
        parts: list[Records] = []
        starts, firsts, self.first_alike = [0], dict[Any, int](), []
        for m, alike in enumerate(context.first_alike_type()):
            first = firsts.setdefault((alike, context.sizes[m].tobytes()), m)
            parts.append(self._symbols_of(m) if first == m else parts[first].copy())
            parts[m]["type"] = m
            starts.append(starts[m] + len(parts[m]))
            if starts[-1] * context.device_count > MAX_CELLS or starts[-1] >= 2**15:
                raise InputError(
                    "hide_length needs too many symbols for so many types and devices. Use unison"
                )
            self.first_alike += range(starts[first], starts[first + 1])
            self._list(parts[m], starts[m])
        self._symbols = np.concatenate(parts)
        self.deadline_counts = self._symbols["stop"] - self._symbols["first"]
        self._airtimes = self._airtimes_of(self._symbols, slice(None))

    def rates(self, by_type: Floats) -> Floats:
        return np.ascontiguousarray(by_type[:, self._symbols["type"]] * self._symbols["share"])

    def floors(self, mean_gain: Floats, bandwidth: Floats) -> Floats:
        """Those of each group's weakest radio. The lengths follow the devices too."""
        context, members = self._context, self._members
        self._groups, self._needs = constants_of(
            context, members, mean_gain, bandwidth, in_step=self._has_modem
        )
        self._airtimes = self._airtimes_of(self._symbols, slice(None))
        snr = _snr_for(self._groups[:, None], self._symbols["bits"], self._airtimes)
        least = snr / self._groups["peak_snr"][:, None]
        return context.chance_below(least[members.groups] * context.mean_gain[:, None])

    def prices(self, symbol: int, device: int, gains: Floats) -> tuple[Floats, Floats]:
        context, own, group = self._context, self._symbols[symbol], self._members.groups[device]
        m, airtime = own["type"], self._airtimes[group, symbol]
        power = _snr_for(self._groups[group], own["bits"], airtime) * context.noise_power[device]
        with np.errstate(divide="ignore"):  # in a trace's outage
            power = power / gains[:, None]
        fake = (np.minimum(power, 1e300) + context.circuit_power[device]) * airtime
        fake += context.waking_energy[device] + own["bits"] * context.bit_energy[device]
        fake[power > context.max_power[device]] = np.inf
        staying = self._staying(device, m, context.deadlines[m][own["first"] : own["stop"]])
        return np.maximum(staying - self._needs["preparing_energy"][group, m], 0) - fake, fake

    def of_tasks(self, window: Window) -> tuple[Integers, Integers]:
        size = 0
        if np.isfinite(self._bounds).any():
            size = (window.size[..., None] > self._bounds[window.type]).sum(axis=2)
        own = np.where(
            window.type == NONE, NONE, self._lookup[window.type, size, window.deadline_index]
        )
        position = (window.deadline_index - self._symbols["first"].take(own)) * (own != NONE)
        return read_only(own), read_only(position.astype(np.int16))

    def carry(self, window: Window, own: Integers, shown: Integers, tally: Integers) -> Decision:
        """Each upload carries the device's task if that fits it, and is otherwise a fake."""
        if self._context.node_count > 1:
            shown[window.gain == 0] = NONE  # during a handover
        action, fake = np.empty(window.shape, np.int8), np.empty(window.shape, np.int16)
        lead, airtime, bits = upload = np.empty((3, *window.shape))
        tasks = window.type, window.deadline, window.size, window.cycles
        constants = self._symbols, self._members.groups, self._groups, self._needs, self._airtimes
        seen = own, shown, *tasks, window.local_energy, window.offload_energy
        _carry(*seen, *constants, action, fake, upload, tally)
        decision = Decision(action=action, fake=fake, airtime=airtime, fake_duration=airtime)
        decision.padded_size = decision.fake_size = bits
        decision.lead = decision.fake_lead = lead if self._needs["preparing"].any() else None
        if self._has_modem:
            luck = self._context.relative_gain(window.gain_quantile).ravel()
            floors = efficient_rates(self._groups, constants[1], window.device.ravel(), luck)
            decision.min_rate = floors.reshape(window.shape)
        return decision

    def _symbols_of(self, m: int) -> Records:
        sizes, cost = self._context.sizes[m], self._context.costs[m]
        padded = np.unique(sizes[np.ceil(_SIZE_QUANTILES * len(sizes)).astype(int) - 1])
        shares = np.diff(np.searchsorted(sizes, padded, side="right"), prepend=0) / len(sizes)
        deadlines, parts = self._context.deadlines[m], []
        tried = np.unique(np.linspace(0, len(deadlines) - 1, _DEADLINES_TRIED).astype(int))
        for bits, share in zip(padded, shares, strict=True):
            options = np.zeros(len(tried), _SYMBOL)
            options["type"], options["bits"], options["first"] = m, bits, tried
            options["cycles"] = cost.edge_cycles * bits / cost.upload_bits
            options["deadline"] = deadlines[tried]
            chosen = options[_best_cuts(*self._expected_costs(options))]
            chosen["stop"] = np.append(chosen["first"][1:], len(deadlines))
            chosen["share"] = share * (chosen["stop"] - chosen["first"]) / len(deadlines)
            parts.append(chosen)
        return np.concatenate(parts)

    def _list(self, symbols: Records, first_number: int) -> None:
        m, (padded, size) = symbols["type"][0], np.unique(symbols["bits"], return_inverse=True)
        self._bounds[m, : len(padded) - 1] = padded[:-1]
        for number, symbol in enumerate(symbols):
            self._lookup[m, size[number], symbol["first"] : symbol["stop"]] = first_number + number

    def _expected_costs(self, options: Records) -> tuple[Floats, Floats]:
        """Of a task with each deadline: sent at each length, as lengths × deadlines, and not sent.

        They are summed over some groups from the weakest to the strongest.
        """
        by_strength, members = np.argsort(self._groups["peak_snr"]), self._members
        ranks = ((np.arange(_GROUPS_TRIED) + 0.5) / _GROUPS_TRIED * len(by_strength)).astype(int)
        gains = self._context.relative_gain((_EDGES[:-1] + _EDGES[1:]) / 2)
        sent, unsent = np.zeros((len(options), len(options))), np.zeros(len(options))
        for index in by_strength[np.unique(ranks)]:
            group, airtime = self._groups[index], self._airtimes_of(options, [index])[0]
            with np.errstate(divide="ignore"):
                snr = _snr_for(group, options["bits"], airtime)[:, None] / gains
            chances = np.diff(_EDGES) * (snr <= group["peak_snr"])
            power = np.minimum(snr, group["peak_snr"]) * group["power_for_snr"]
            energy = airtime * (chances * (power + group["circuit_power"])).sum(1) / group["size"]
            device = members.order[members.firsts[index]]
            staying = self._staying(device, options["type"][0], options["deadline"])
            failing = np.outer(1 - chances.sum(axis=1), staying)
            sent += np.minimum(_UPLOADS_FOR_A_TASK * energy[:, None] + failing, staying)
            unsent += staying
        return sent, unsent

    def _staying(self, device: int, m: int, deadlines: Floats) -> Floats:
        local = self._context.price_local(device, m, deadlines)
        return np.where(np.isfinite(local), local, self._context.drop_cost[device, m])

    def _airtimes_of(self, symbols: Records, groups: Any) -> Floats:
        """Groups × symbols, and 0 where there is no time."""
        needs = self._needs[groups][:, symbols["type"]]
        at_edge = np.where(np.isnan(needs["edge_cycles"]), symbols["cycles"], needs["edge_cycles"])
        service = at_edge * self._groups["seconds_per_edge_cycle"][groups, None]
        ends = np.minimum(symbols["deadline"] - needs["set_aside"] - service, self._context.slot)
        return np.ascontiguousarray(np.maximum(ends - needs["preparing"], 0))


def _snr_for(groups: Any, bits: Any, airtime: Any) -> Floats:
    sending = np.maximum(airtime - groups["promotion"], 0)
    with np.errstate(divide="ignore", over="ignore"):
        snr = link_rate.snr_in_base_two(bits, groups["bandwidth"] * sending)
    return np.where(snr > groups["max_snr"], np.inf, snr).clip(groups["min_snr"], 2.0**500)


def _best_cuts(sent: Floats, unsent: Floats) -> list[int]:
    """Choose the lengths by dynamic programming. Each serves the deadlines up to the next one."""
    count = len(unsent)
    # From cut i up to, but not including, cut j. The last column is the end.
    span = np.full((count, count + 1), np.inf)
    span[:, 1:] = np.where(np.tri(count, k=-1), np.inf, np.triu(sent).cumsum(axis=1))
    before, previous = np.cumsum(unsent) - unsent, []
    for _ in range(min(_LENGTHS, count) - 1):
        totals = before[:, None] + span[:, :-1]
        before = totals.min(axis=0)
        previous.append(totals.argmin(axis=0))
    cuts = [int(np.argmin(before + span[:, -1]))]
    for choices in reversed(previous):
        cuts.append(int(choices[cuts[-1]]))
    return cuts[::-1]


@in_place
def _carry(
    own: Integers,
    shown: Integers,
    types: Integers,
    deadline: Floats,
    size: Floats,
    cycles: Floats,
    local_energy: Floats,
    offload_energy: Floats,
    symbols: Records,
    group_of: Integers,
    groups: Records,
    needs: Records,
    airtimes: Floats,
    action: Integers,
    fake: Integers,
    upload: Floats,
    tally: Integers,
) -> None:
    for row in range(shown.shape[0]):
        for device in range(shown.shape[1]):
            number, group = shown[row, device], group_of[device]
            symbol, airtime = symbols[number], airtimes[group, number]
            its, local = needs[group, symbol.type], local_energy[row, device]
            due = upload_due(groups[group], its, cycles[row, device], deadline[row, device])
            carried = (number != NONE) & (number == own[row, device])
            carried &= (size[row, device] <= symbol.bits) & (its.preparing_energy < local)
            carried &= its.preparing + airtime <= due * (1 + 1e-12)
            action[row, device] = OFFLOAD if carried else LOCAL if local < math.inf else DROP
            fake[row, device] = NONE if carried | (number == NONE) else symbol.type
            upload[0, row, device], upload[1, row, device] = its.preparing, airtime
            upload[2, row, device] = symbol.bits
            tally[0] += types[row, device] != NONE
            tally[1] += fake[row, device] != NONE
            tally[2] += (action[row, device] == DROP) & (offload_energy[row, device] < math.inf)
