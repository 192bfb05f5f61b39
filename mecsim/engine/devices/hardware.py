"""The rows of hardware that prices are worked out for: one for each class and kind of cell."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mecsim.inputs.schema.modem import ModemValues
from mecsim.inputs.schema.scenario import Scenario
from mecsim.model.jit.arrays import Floats, Integers, Records, read_only
from mecsim.model.physics import HARDWARE
from mecsim.model.radio.fading import Fading

MAX_ROWS = 2**15 - 1
_POOR_QUANTILE = 0.01
_OF_MODEMS = ("promotion", "promotion_power", "tail", "tail_power", "bit_energy", "waking_energy")


class Hardware:
    """Cells differ in the frequency that their devices count on, and in how many share the band."""

    def __init__(
        self,
        scenario: Scenario,
        values_of: Callable[[str], list[Any]],
        device_class: Integers,
        frequencies: Floats,
        forwarding: float,
        fading: Fading,
    ) -> None:
        self._scenario, self._device_class = scenario, device_class
        self._frequencies, self._frequency_of = np.unique(frequencies, return_inverse=True)
        self.is_shared = scenario.channel.sharing == "equal"
        levels_by_class, channel = values_of("frequency_levels"), scenario.channel
        self.by_class = hardware = np.zeros(len(levels_by_class), HARDWARE)
        for key in ("max_frequency", "capacitance", "max_power", "receive_power"):
            hardware[key] = values_of(key)
        classes = scenario.devices.classes.values() or [None]
        hardware["circuit_power"] = [scenario.devices.circuit_power_of(own) for own in classes]
        modems = [modem.values if modem else ModemValues() for modem in values_of("modem")]
        hardware["has_modem"] = [modem is not None for modem in values_of("modem")]
        for key in _OF_MODEMS:
            hardware[key] = [getattr(modem, key) for modem in modems]
        hardware["min_snr"], hardware["max_snr"] = channel.min_snr or 0, channel.max_snr or np.inf
        for device, levels in zip(hardware, levels_by_class, strict=True):
            if usable := sorted(f for f in levels or () if f <= device["max_frequency"]):
                device["levels"][: len(usable)] = usable
                device["level_count"], device["max_frequency"] = len(usable), usable[-1]
        hardware["margin"] = channel.interference_margin if channel.interference else 1
        hardware["band_noise"] = channel.noise_density * channel.bandwidth
        # Only uploads meet interference, so an answer keeps its ratio.
        hardware["downlink_power"] = channel.downlink_power * hardware["margin"]
        hardware["slot"] = scenario.slot
        hardware["poor_gain"] = fading.at_quantile(np.array([_POOR_QUANTILE]))
        hardware["queue_margin"] = (scenario.edge.queue_margin if scenario.edge else 0) + forwarding

    def rows(self, attached: Integers, sharing: Integers) -> tuple[Records, Integers]:
        """The rows, and each device's. Unless the band is shared, the rows are always the same.

        Both arrays have each device's node, but in `sharing` an absent device has none.
        """
        channel, classes, count = self._scenario.channel, len(self.by_class), len(self._frequencies)
        kinds, kind_of = np.arange(count) + count, self._frequency_of
        if self.is_shared:
            sharers = np.bincount(sharing[sharing >= 0], minlength=len(kind_of)).clip(1)
            kinds, kind_of = np.unique(sharers * count + kind_of, return_inverse=True)
        if len(kinds) * classes > MAX_ROWS:
            problem = f"classes × unlike cells is above the limit of {MAX_ROWS:,}"
            raise self._scenario.origin.error(("devices", "classes"), problem)
        rows = np.tile(self.by_class, len(kinds))
        sharers, frequency = np.divmod(kinds.repeat(classes), count)
        rows["bandwidth"] = channel.bandwidth / sharers
        rows["noise"] = channel.noise_density * rows["bandwidth"] * rows["margin"]
        rows["bandwidth"] *= channel.efficiency  # so every formula for the rate obeys it
        rows["seconds_per_edge_cycle"] = 1 / self._frequencies[frequency]
        return rows, read_only((kind_of[attached] * classes + self._device_class).astype(np.int16))
