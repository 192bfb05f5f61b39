"""What an observer is told: what it knows in advance, and what the nodes hear."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mecsim.model.cells import Cells
from mecsim.model.jit.arrays import Flags, Floats, Integers, Records, read_only
from mecsim.model.pricing.prices import NONE


@dataclass(frozen=True, eq=False)
class Air:
    """What was sent in some cells, which is nothing in the others. Lengths and bits are measured
    only if they are asked for."""

    cells: Cells
    type: Integers  # of the first upload that the cell carries, or NONE
    first: Flags  # whether an upload starts in it
    measure: Callable[[], Sequence[Floats]]  # the lengths and the bits

    @cached_property
    def lengths_and_bits(self) -> Sequence[Floats]:
        return self.measure()

    @staticmethod
    def joined(parts: Sequence["Air"]) -> "Air":
        def measure() -> list[Floats]:
            lists = zip(*(part.lengths_and_bits for part in parts), strict=True)
            return [np.concatenate(values) for values in lists]

        if len(parts) == 1:
            return parts[0]
        types, first = ([getattr(part, name) for part in parts] for name in ("type", "first"))
        cells = Cells.joined([part.cells for part in parts])
        return Air(cells, np.concatenate(types), np.concatenate(first), measure)

    def part(self, slots: range) -> "Air":
        if slots == self.cells.slots:
            return self
        own = self.cells.entries_in(slots)
        lists = self.cells.part(slots, own), self.type[own], self.first[own]
        return Air(*lists, lambda: [values[own] for values in self.lengths_and_bits])


@dataclass(frozen=True, eq=False)
class Uploads:
    """All that the edge nodes see.

    Arrays are slots × pseudonyms or, for an observer that takes lists, have an entry for each slot
    and pseudonym in which something was sent.
    """

    _air: Air  # with pseudonyms in place of devices
    _nodes: Callable[[], Integers]
    _as_list: bool = False
    _with_silence: bool = False

    def as_list(self, *, with_silence: bool = False) -> "Uploads":
        """Where devices are busy, it is quicker to allow entries of silence, whose type is -1."""
        if self._as_list and with_silence == self._with_silence:
            return self
        return self._padded if with_silence else Uploads(self._air, self._nodes, True)

    @property
    def start(self) -> int:
        """The first slot's number, counted from the end of the warm-up."""
        return self._air.cells.slots.start

    @property
    def stop(self) -> int:
        return self._air.cells.slots.stop

    @property
    def slot(self) -> Integers:
        return self._cells.slot if self._as_list else self._cells.slot.reshape(self._cells.shape)

    @property
    def pseudonym(self) -> Integers:
        cells = self._cells
        return cells.device if self._as_list else cells.device.reshape(cells.shape)

    @cached_property
    def type(self) -> Integers:
        """Of the first upload that the slot carries, or -1 for silence."""
        return self._shown(self._air.type, NONE)

    @cached_property
    def length(self) -> Floats:
        """The seconds on the air."""
        return self._shown(self._air.lengths_and_bits[0], 0)

    @cached_property
    def bits(self) -> Floats:
        """The bits received."""
        return self._shown(self._air.lengths_and_bits[1], 0)

    @cached_property
    def first(self) -> Flags:
        """Whether an upload starts here."""
        return self._shown(self._air.first, False)

    @property
    def node(self) -> Integers:
        """The node that hears it, or -1 for silence."""
        return self._shown(np.where(self._air.type == NONE, NONE, self._nodes()), NONE).copy()

    @cached_property
    def _padded(self) -> "Uploads":
        return Uploads(self._air, self._nodes, True, True)

    @cached_property
    def _listed(self) -> Any:
        """Silence stays only where every cell has an entry. Any other would give a task away."""
        heard = None if self._with_silence and self._air.cells.is_grid else self._air.type != NONE
        return slice(None) if heard is None or heard.all() else np.flatnonzero(heard)

    @cached_property
    def _cells(self) -> Cells:
        cells = self._air.cells
        if self._as_list:
            return cells.part(cells.slots, self._listed)
        return Cells.every(cells.slots, cells.devices)

    def _shown(self, values: Records, blank: Any) -> Records:
        if self._as_list:
            return read_only(np.asarray(values[self._listed]))
        return self._air.cells.grid(values, blank)


@dataclass(frozen=True, eq=False, kw_only=True)
class Knowledge:
    """All that an observer is told in advance."""

    device_count: int
    type_count: int
    slots: int
    upload_shares: Floats  # U, devices × types
    rng: np.random.Generator
    lengths: tuple[int, ...] = ()  # in slots: where a naming observer may be asked to guess early
    longest_deadline: int = 1  # in slots: no upload lasts longer
