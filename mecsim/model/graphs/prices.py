"""What the steps and edges of a graph cost on one device."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from mecsim.model.jit.arrays import Floats
from mecsim.model.physics import ROUNDING
from mecsim.model.radio import link_rate


class GraphPrices(NamedTuple):
    """Rates are in bits a second, and uploads are averaged over the fading."""

    slot: float
    frequency: float  # of the device
    cycle_energy: float
    power: float  # of its signal
    upload_rate: float
    upload_power: float  # all that the device draws meanwhile
    download_rate: float
    download_power: float
    node_frequency: float
    node_cores: float
    queue_margin: float  # the seconds set aside for each step's wait at the node
    hop: float  # and for each way over the backhaul
    promotion: float
    waking_energy: float
    tail_power: float

    @classmethod
    def of(
        cls,
        device: Any,
        mean_gain: float,
        luck: Floats,
        node: tuple[float, float],
        frequency: float | None = None,
        power: float | None = None,
    ) -> Self:
        """From a row of hardware, equally likely relative gains, and the cores and their margin."""
        band, noise, (cores, margin) = device["bandwidth"], device["noise"], node
        frequency = frequency_from(device, frequency)
        power, snr_per_watt = power or device["max_power"], luck * (mean_gain / noise)
        least, most = device["min_snr"] / ROUNDING, device["max_snr"]
        rates = link_rate.rate_within(power * snr_per_watt, band, least, most)
        signals = np.minimum(power, most / snr_per_watt[rates > 0]) + device["circuit_power"]
        rate = float(rates.mean())
        seconds_per_cycle = float(device["seconds_per_edge_cycle"])
        return cls(
            slot=float(device["slot"]),
            frequency=frequency,
            cycle_energy=float(device["capacitance"]) * frequency**2,
            power=float(power),
            upload_rate=rate,
            upload_power=float(signals.sum() / len(luck) + device["bit_energy"] * rate),
            download_rate=download_rate(device, mean_gain),
            download_power=float(device["receive_power"]),
            node_frequency=1 / seconds_per_cycle if seconds_per_cycle else math.inf,
            node_cores=cores,
            queue_margin=margin,
            hop=max(float(device["queue_margin"]) - margin, 0) / 2,
            promotion=float(device["promotion"]),
            waking_energy=float(device["waking_energy"]),
            tail_power=float(device["tail_power"]),
        )

    def upload_time(self, bits: float) -> float:
        return _time(bits, self.upload_rate)

    def download_time(self, bits: float) -> float:
        return _time(bits, self.download_rate)


def frequency_from(device: Any, wanted: float | None) -> float:
    """The lowest that the CPU has from a frequency up, and by default its highest."""
    levels = device["levels"][: device["level_count"]].tolist() or [wanted]
    enough = (level for level in levels if wanted and level * ROUNDING >= wanted)
    return float(next(enough, device["max_frequency"]))


def download_rate(device: Any, mean_gain: float) -> float:
    snr = device["downlink_power"] * mean_gain / device["noise"]
    return float(link_rate.rate_at(snr, device["bandwidth"]))


def _time(bits: float, rate: float) -> float:
    """A link that carries nothing takes for ever, but sums with it must stay numbers."""
    return bits / max(rate, 1e-100)
