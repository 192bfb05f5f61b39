"""How much evidence the air gives of who is sending. It grows smoothly, where a guess jumps."""

import math
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from mecsim.metrics.observers import count_starts
from mecsim.model.jit.arrays import Floats, Integers, compiled, read_only
from mecsim.model.plugins.bases import Observer
from mecsim.model.plugins.column import Column
from mecsim.model.plugins.uploads import Knowledge, Uploads


class Leak(Observer):
    """What a learning agent pays for under a privacy weight, for any policy."""

    columns: ClassVar = {
        "leak_bits": Column(
            "Leak for each device (bits)",
            "",
            "With `leak`: how well a device's counts of each type and of silent slots tell it from "
            "the crowd, as a log-likelihood ratio in bits, averaged over the devices.",
            "Leak (bits)",
        )
    }
    takes_lists = True

    def setup(self, knowledge: Knowledge) -> None:
        self._slots = knowledge.slots
        self._starts = np.zeros((knowledge.device_count, knowledge.type_count + 1), np.int32)

    def observe(self, uploads: Uploads) -> None:
        count_starts(uploads.pseudonym, uploads.type, uploads.first, self._starts)

    def result(self) -> Mapping[str, float]:
        uploads = read_only(self._starts[:, 1:].copy())
        return {"leak_bits": float(leaked_bits(uploads, self._slots).mean())}


@compiled
def leaked_bits(uploads: Integers, slots: int) -> Floats:
    """By device, from devices × types of the uploads that started in some slots.

    It is the log-likelihood ratio of the device's counts of types and silence, under its own
    frequencies against those of all devices: slots × KL(own ‖ crowd's).
    """
    devices, types = uploads.shape
    counts, bits = np.zeros((types + 1, devices)), np.zeros(devices)
    for device in range(devices):
        counts[0, device] = slots
        for task_type in range(types):
            counts[task_type + 1, device] = uploads[device, task_type]
            counts[0, device] -= uploads[device, task_type]
    for of_symbol in counts:
        usual = of_symbol.sum() / devices
        for device, count in enumerate(of_symbol):
            bits[device] += count * math.log2(count / usual) if count else 0.0
    return bits
