"""What computing and transmitting cost, for one task. Energy is infinite where it is impossible."""

import math
from typing import Any

import numpy as np

from mecsim.inputs.schema.devices import MAX_LEVELS
from mecsim.model.jit.arrays import Floats, inlined, subroutine
from mecsim.model.radio import link_rate

# One class of device, with what it knows of the slot, the radio and the node.
HARDWARE = np.dtype(
    [
        ("max_frequency", "f8"),
        ("capacitance", "f8"),
        ("max_power", "f8"),
        ("circuit_power", "f8"),
        ("receive_power", "f8"),
        ("slot", "f8"),
        ("bandwidth", "f8"),  # W times the efficiency
        ("noise", "f8"),  # N₀·W, times the margin
        ("margin", "f8"),  # for interference
        ("band_noise", "f8"),  # over the node's whole band, with no margin
        ("min_snr", "f8"),
        ("max_snr", "f8"),
        ("has_modem", "i8"),
        *((name, "f8") for name in ("promotion", "promotion_power", "tail", "tail_power")),
        ("bit_energy", "f8"),
        ("waking_energy", "f8"),  # of a promotion and a whole tail
        ("downlink_power", "f8"),
        ("poor_gain", "f8"),  # over the mean: what an upload in a later slot can count on
        ("seconds_per_edge_cycle", "f8"),
        ("queue_margin", "f8"),
        ("level_count", "i8"),  # 0 for continuous DVFS
        ("levels", "f8", MAX_LEVELS),
    ]
)
_COSTS = ("local_cycles", "prepare_cycles", "upload_bits", "edge_cycles", "download_bits")
COST = np.dtype([(name, "f8") for name in _COSTS])

# A setting exactly at its limit is possible, whichever way the arithmetic rounds.
ROUNDING = 1 + 1e-9


@inlined
def frequency_for(device: Any, needed: float) -> float:
    """The lowest frequency from `needed` up that the CPU has, or infinity."""
    for level in range(device.level_count):
        if needed <= device.levels[level] * ROUNDING:
            return float(device.levels[level])
    return needed if needed <= device.max_frequency * ROUNDING else math.inf


@inlined
def compute_energy(device: Any, cycles: float, frequency: float) -> float:
    return float(device.capacitance * cycles * frequency**2)


@inlined
def local_energy(device: Any, cycles: float, seconds: float) -> float:
    """κ·C·f² at the lowest frequency that finishes in time."""
    return compute_energy(device, cycles, frequency_for(device, cycles / seconds))


@inlined
def rate_at(device: Any, power: float, gain: float, band: float) -> float:
    """An upload's rate on a share of the band, with the noise of that share."""
    snr, least = power * gain / (band * device.noise), device.min_snr / ROUNDING
    return float(link_rate.rate_within(snr, band * device.bandwidth, least, device.max_snr))


@inlined
def power_for(device: Any, rate: float, gain: float, band: float) -> float:
    """The power for a rate, whether or not the radio has that much. Past `max_snr` none will do."""
    snr = link_rate.snr_for(rate, band * device.bandwidth)
    return math.inf if snr > device.max_snr * ROUNDING else float(snr * band * device.noise / gain)


@inlined
def slowest_rate(device: Any, band: float) -> float:
    """The rate at `min_snr`, below which nothing gets through."""
    rate = link_rate.rate_at(device.min_snr, band * device.bandwidth) if device.min_snr else 0.0
    return float(rate)


@subroutine
def efficient_rate(device: Any, gain: float, band: float) -> float:
    """The rate of least energy for each bit that the radio can reach."""
    nats = link_rate.efficient_nats(device.circuit_power * gain / (band * device.noise))
    fastest = rate_at(device, device.max_power, gain, band)
    return min(float(link_rate.rate_of(nats, band * device.bandwidth)), fastest)


@inlined
def sending_time(device: Any, bits: float, seconds: float, gain: float, band: float) -> float:
    """Of the time that an upload has on a sleeping radio, the part in which it sends."""
    if not (device.has_modem or device.min_snr):
        return seconds
    least = efficient_rate(device, gain, band) if device.has_modem else 0.0
    return float(min(seconds - device.promotion, bits / max(least, slowest_rate(device, band))))


@inlined
def download_time(device: Any, bits: float, gain: float) -> float:
    snr = device.downlink_power * gain / device.noise
    return float(bits / link_rate.rate_at(snr, device.bandwidth)) if bits else 0.0


@inlined
def time_at_edge(device: Any, cycles: float) -> float:
    """The time set aside for waiting and for service."""
    return float(device.queue_margin + cycles * device.seconds_per_edge_cycle)


@inlined
def outlives_slot(device: Any, seconds: float) -> bool:
    return bool(seconds > device.slot * ROUNDING)


@inlined
def _transmit_energy(device: Any, bits: float, seconds: float, gain: float, band: float) -> float:
    """At the steady power that just finishes, or the least that the radio uses."""
    seconds = sending_time(device, bits, seconds, gain, band)
    power = power_for(device, bits / seconds, gain, band)
    possible = (seconds > 0) & (power <= device.max_power * ROUNDING)
    return float((power + device.circuit_power) * seconds) if possible else math.inf


@subroutine
def _time_to_prepare(
    device: Any, cycles: float, bits: float, seconds: float, gain: float, band: float
) -> float:
    """Split some time between preparing and uploading for the least energy, or give infinity."""
    if device.level_count:
        least = best = math.inf
        for position in range(device.level_count):
            level = device.levels[position]
            uploading = _transmit_energy(device, bits, seconds - cycles / level, gain, band)
            energy = compute_energy(device, cycles, level) + uploading
            if energy < least:
                least, best = energy, cycles / level
        return best

    seconds -= device.promotion
    quickest_upload = bits / rate_at(device, device.max_power, gain, band)
    shortest = cycles / device.max_frequency
    if shortest + quickest_upload > seconds * ROUNDING:
        return math.inf
    # The log of the ratio of the two marginal energies rises in log(preparing), and is nearly
    # straight, so Newton's method needs few steps.
    preparing = longest = max(seconds - quickest_upload, shortest)
    for _ in range(50):
        uploading = max(seconds - preparing, quickest_upload)
        nats = link_rate.nats_of(bits, band * device.bandwidth * uploading)
        steepness, growth = link_rate.saved_by_stretching(nats)
        saved = 2 * compute_energy(device, cycles, cycles / preparing) / preparing
        both_saved = saved + device.circuit_power
        imbalance = math.log(steepness * band * device.noise / gain / both_saved)
        if not abs(imbalance) > 1e-7 or preparing == (shortest if imbalance > 0 else longest):
            break
        slope = 3 * saved / both_saved + growth / steepness * preparing / uploading
        preparing = min(max(preparing * math.exp(-imbalance / slope), shortest), longest)
    return float(preparing)


@inlined
def plan_offload(
    device: Any, cost: Any, share: float, seconds: float, gain: float, mean: float, band: float
) -> tuple[float, float, float]:
    """The seconds of preparing, uploading and downloading in an offload of a share of a task.

    One that outlives the slot downloads at the mean gain, and prepares early enough for a poor one.
    Uploading starts with any promotion.
    """
    waits = outlives_slot(device, seconds)
    downloading = download_time(device, share * cost.download_bits, mean if waits else gain)
    left = seconds - downloading - time_at_edge(device, share * cost.edge_cycles)
    if not cost.prepare_cycles or left <= 0:
        return 0.0, left, downloading
    cycles, bits = share * cost.prepare_cycles, share * cost.upload_bits
    waits = outlives_slot(device, left)
    counted_on = device.poor_gain * mean if waits else gain
    preparing = _time_to_prepare(device, cycles, bits, left, counted_on, band)
    if preparing == math.inf:
        preparing = cycles / device.max_frequency
    return preparing, left - preparing, downloading


@inlined
def _row_from(law: Floats, gain: float) -> int:
    """The first row of `Fading.table` from a gain up."""
    low, high = 0, len(law) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if law[middle, 0] < gain else (low, middle)
    return low


@subroutine
def _energy_over_slots(
    device: Any, power: float, now: float, later: float, gain: float, law: Floats
) -> float:
    """Send for `now` at this gain and for `later` under the law. `power` and `gain` are relative
    to the mean gain, and the law is `Fading.table`."""
    low = _row_from(law, power / device.max_power)
    expected = device.max_power * law[low, 1] + power * law[low, 2]
    at_once = min(power / gain, device.max_power) if gain else 0.0
    return float(now * at_once + later * expected + (now + later) * device.circuit_power)


@inlined
def offload_energy(
    device: Any,
    cost: Any,
    share: float,
    seconds: float,
    gain: float,
    mean: float,
    band: float,
    law: Floats,
) -> float:
    """Preparing, uploading and downloading on an idle device. Past this slot it is an estimate."""
    preparing, uploading, downloading = plan_offload(device, cost, share, seconds, gain, mean, band)
    if not uploading > device.promotion:
        return math.inf
    bits, energy = share * cost.upload_bits, device.receive_power * downloading
    energy += device.waking_energy + device.bit_energy * bits
    if preparing:
        energy += local_energy(device, share * cost.prepare_cycles, preparing)
    if not outlives_slot(device, preparing + uploading):
        return float(energy + _transmit_energy(device, bits, uploading, gain, band))
    available, uploading = uploading, sending_time(device, bits, uploading, mean, band)
    power = power_for(device, bits / uploading, mean, band)
    if not power <= device.max_power * ROUNDING * max(gain / mean, 1.0):
        # Under `min_snr` at its mean gain, a device may still have enough good slots.
        good = 1 - law[_row_from(law, power / device.max_power), 1] if device.min_snr else 0.0
        if not uploading < good * (available - device.promotion):
            return math.inf
    now = min(max(device.slot - preparing - device.promotion, 0.0), uploading)
    return float(energy + _energy_over_slots(device, power, now, uploading - now, gain / mean, law))


@inlined
def split_energy(
    device: Any,
    cost: Any,
    share: float,
    seconds: float,
    gain: float,
    mean: float,
    band: float,
    law: Floats,
) -> float:
    """Offloading a share of a task, while the CPU prepares it and then computes the rest."""
    if share == 0:
        return local_energy(device, cost.local_cycles, seconds)
    energy = offload_energy(device, cost, share, seconds, gain, mean, band, law)
    if share < 1 and energy < math.inf:
        seconds -= plan_offload(device, cost, share, seconds, gain, mean, band)[0]
        energy += local_energy(device, (1 - share) * cost.local_cycles, seconds)
    return energy
