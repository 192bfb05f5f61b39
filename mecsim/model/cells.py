"""A cell is one device in one slot. Everything in a run is a list that has an entry for some cells.

Where every cell has an entry, the list is a grid of slots × devices, read row by row.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mecsim.model.jit.arrays import Integers, Records, as_list, compiled, read_only


class Cells:
    """Some cells of consecutive slots, each once, in order of slot and then of device."""

    __slots__ = ("device", "devices", "is_grid", "slot", "slots")

    def __init__(
        self, slots: range, devices: int, slot: Integers, device: Integers, *, ordered: bool = True
    ) -> None:
        self.slots, self.devices, self.slot, self.device = slots, devices, slot, device
        self.is_grid = ordered and len(slot) == len(slots) * devices

    @staticmethod
    def every(slots: range, devices: int) -> "Cells":
        slot = read_only(_slot_of_each(slots.start, len(slots), devices))
        return Cells(slots, devices, slot, _device_of_each(len(slots), devices))

    @staticmethod
    def numbered(slots: range, devices: int, numbers: Integers) -> "Cells":
        """From their rising `numbers`."""
        slot, device = _unravelled(numbers, devices)
        return Cells(slots, devices, read_only(slot), read_only(device))

    @staticmethod
    def asked(slots: range, devices: int, slot: ArrayLike, device: ArrayLike) -> "Cells":
        """Those that a plug-in names, checked, and in its own order."""
        slot, device = np.atleast_1d(slot), np.atleast_1d(device)
        shape = np.broadcast_shapes(slot.shape, device.shape)
        for name, values, allowed in (("slot", slot, slots), ("device", device, range(devices))):
            whole = values.ndim == 1 and values.dtype.kind in "iu"
            if values.size and not (
                whole and allowed[0] <= values.min() <= values.max() <= allowed[-1]
            ):
                raise ValueError(f"{name} must list whole numbers, {allowed[0]} to {allowed[-1]}")
        lists = as_list(slot, shape, np.int64), as_list(device, shape, np.int32)
        return Cells(slots, devices, *lists, ordered=False)

    @staticmethod
    def joined(parts: Sequence["Cells"]) -> "Cells":
        """Of parts that follow one another."""
        slots = range(parts[0].slots.start, parts[-1].slots.stop)
        slot, device = np.concatenate([p.slot for p in parts]), [p.device for p in parts]
        return Cells(slots, parts[0].devices, read_only(slot), read_only(np.concatenate(device)))

    def __len__(self) -> int:
        return len(self.slot)

    @property
    def shape(self) -> tuple[int, int]:
        """Of the grid."""
        return len(self.slots), self.devices

    @property
    def numbers(self) -> Integers:
        """Each cell's place in the grid of the whole run."""
        return self.slot * self.devices + self.device

    def entries_in(self, slots: range) -> slice:
        if self.is_grid:
            first = self.slots.start
            return slice((slots.start - first) * self.devices, (slots.stop - first) * self.devices)
        return slice(*self.slot.searchsorted((slots.start, slots.stop)))

    def part(self, slots: range, entries: Any) -> "Cells":
        slot, device = self.slot[entries], self.device[entries]
        if not isinstance(entries, slice):
            slot, device = read_only(slot), read_only(device)
        return Cells(slots, self.devices, slot, device)

    def including(self, numbers: Integers) -> "Cells":
        """These cells and some more, which may come in any order."""
        both = np.sort(np.concatenate([self.numbers, numbers]))
        return Cells.numbered(self.slots, self.devices, both[np.diff(both, prepend=-1) > 0])

    def find(self, numbers: Integers) -> Integers:
        """The entries of some of these cells."""
        if self.is_grid:
            return numbers - self.slots.start * self.devices
        return self.numbers.searchsorted(numbers)

    def spread(self, by_device: Records) -> Records:
        """Give each entry its device's value."""
        if not self.is_grid:
            return read_only(by_device.take(self.device))
        return read_only(np.tile(by_device, len(self.slots)) if len(self.slots) > 1 else by_device)

    def grid(self, values: Records, blank: Any) -> Records:
        """The entries' values as slots × devices."""
        if not self.is_grid:
            places = self.numbers - self.slots.start * self.devices
            values = scattered(values, places, len(self.slots) * self.devices, blank)
        return read_only(values.reshape(self.shape))


def scattered(values: Records, places: Integers, length: int, blank: Any) -> Records:
    wider = np.full(length, blank, values.dtype)
    wider[places] = values
    return read_only(wider)


@lru_cache(4)
def _device_of_each(slots: int, devices: int) -> Integers:
    return read_only(np.tile(np.arange(devices, dtype=np.int32), slots))


@compiled
def _slot_of_each(start: int, slots: int, devices: int) -> Integers:
    slot = np.empty((slots, devices), np.int64)
    for row in range(slots):
        for device in range(devices):
            slot[row, device] = start + row
    return slot.ravel()


@compiled
def _unravelled(numbers: Integers, devices: int) -> tuple[Integers, Integers]:
    """`divmod`, which only divides where the slot changes."""
    slots, device = np.empty(len(numbers), np.int64), np.empty(len(numbers), np.int32)
    slot = 0
    for entry, number in enumerate(numbers):
        if number >= (slot + 1) * devices:
            slot = number // devices
        slots[entry], device[entry] = slot, number - slot * devices
    return slots, device
