"""What the steps and edges of a graph cost on one device."""

import math
from typing import NamedTuple, Self

import numpy as np

from mecsim.model import physics
from mecsim.model.jit.arrays import Floats, Records, in_place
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
        hardware: Records,
        mean_gain: float,
        luck: Floats,
        node: tuple[float, float],
        frequency: float | None = None,
        power: float | None = None,
    ) -> Self:
        """From one row of hardware, equally likely relative gains, and the cores and margin."""
        device, (cores, margin) = hardware[0], node
        band, noise, wanted = (
            device["bandwidth"],
            device["noise"],
            frequency or device["max_frequency"],
        )
        frequency, cycle_energy, download_rate = _as_in_the_engine(hardware, wanted, mean_gain)
        power, snr_per_watt = power or device["max_power"], luck * (mean_gain / noise)
        least, most = device["min_snr"] / ROUNDING, device["max_snr"]
        rates = link_rate.rate_within(power * snr_per_watt, band, least, most)
        signals = np.minimum(power, most / snr_per_watt[rates > 0]) + device["circuit_power"]
        rate = float(rates.mean())
        seconds_per_cycle = float(device["seconds_per_edge_cycle"])
        return cls(
            slot=float(device["slot"]),
            frequency=frequency,
            cycle_energy=cycle_energy,
            power=float(power),
            upload_rate=rate,
            upload_power=float(signals.sum() / len(luck) + device["bit_energy"] * rate),
            download_rate=download_rate,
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


@in_place
def _as_in_the_engine(
    hardware: Records, wanted: float, mean_gain: float
) -> tuple[float, float, float]:
    """The frequency that the CPU gives, a cycle's energy at it, and the rate of a download."""
    device, frequency = hardware[0], wanted
    if device.level_count:
        frequency = physics.frequency_for(device, min(wanted, device.max_frequency))
    rate = 1 / physics.download_time(device, 1.0, mean_gain)
    return frequency, physics.compute_energy(device, 1.0, frequency), rate


def _time(bits: float, rate: float) -> float:
    """A link that carries nothing takes for ever, but sums with it must stay numbers."""
    return bits / max(rate, 1e-100)
