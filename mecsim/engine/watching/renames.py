"""The slots in which a policy gave devices new pseudonyms."""

import numpy as np

from mecsim.model.cells import Cells
from mecsim.model.jit.arrays import Integers

_SLOTS = 2**40  # more than any run has


class Renames:
    """Keeps only those that an upload under way may need, and each device's last one before."""

    def __init__(self, devices: int) -> None:
        self._known = np.arange(devices) * _SLOTS  # rising, as device × _SLOTS + slot
        self._new: list[Integers] = []
        self._kept = devices

    def add(self, cells: Cells) -> None:
        self._new.append(cells.device.astype(np.int64) * _SLOTS + cells.slot)

    def latest(self, slots: Integers, devices: Integers) -> Integers:
        """Each device's last rename up to a slot, or slot 0."""
        known = self._merged()
        asked = devices.astype(np.int64) * _SLOTS + slots
        return np.asarray(known[known.searchsorted(asked, "right") - 1] % _SLOTS)

    def forget_before(self, slot: int) -> None:
        if len(known := self._merged()) > 2 * self._kept:
            replaced = (known[1:] // _SLOTS == known[:-1] // _SLOTS) & (known[1:] % _SLOTS <= slot)
            self._known = known[np.append(~replaced, True)]
            self._kept = len(self._known)

    def _merged(self) -> Integers:
        if self._new:
            self._known = np.sort(np.concatenate([self._known, *self._new]), kind="stable")
            self._new = []
        return self._known
