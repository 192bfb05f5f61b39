"""What an observer is told: what it knows in advance, and what the nodes hear."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from mecsim.model.cells import Cells
from mecsim.model.jit.arrays import Flags, Floats, Integers, Records, read_only
from mecsim.model.plugins.lives import Lives
from mecsim.model.plugins.truth import Truth
from mecsim.model.pricing.prices import NONE
from mecsim.model.segments import SEGMENT, STARTS_IN_A_SLOT


@dataclass(frozen=True, eq=False)
class Air:
    """What was sent in some cells, which is nothing in the others. Lengths and bits are measured
    only if they are asked for."""

    cells: Cells
    type: Integers  # of the first upload that the cell carries, or NONE
    first: Flags  # whether an upload starts in it
    measure: Callable[[], Sequence[Floats]]  # the lengths and the bits
    itemised: Records | None = None  # the segments, from devices whose uploads can share a slot

    @cached_property
    def segments(self) -> Records:
        if self.itemised is not None:
            return self.itemised
        sent = np.flatnonzero(self.type != NONE)
        whole = np.ones(len(sent), SEGMENT)
        whole["slot"], whole["device"] = self.cells.slot[sent], self.cells.device[sent]
        whole["began"], whole["type"] = whole["slot"] * STARTS_IN_A_SLOT, self.type[sent]
        whole["length"], whole["bits"] = (values[sent] for values in self.lengths_and_bits)
        return whole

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
        any_itemised = any(part.itemised is not None for part in parts)
        itemised = np.concatenate([part.segments for part in parts]) if any_itemised else None
        return Air(cells, np.concatenate(types), np.concatenate(first), measure, itemised)

    def part(self, slots: range) -> "Air":
        if slots == self.cells.slots:
            return self
        own = self.cells.entries_in(slots)
        lists = self.cells.part(slots, own), self.type[own], self.first[own]
        if (itemised := self.itemised) is not None:
            first, stop = (bisect_left(itemised["slot"], end) for end in (slots.start, slots.stop))
            itemised = itemised[first:stop]
        return Air(*lists, lambda: [values[own] for values in self.lengths_and_bits], itemised)


@dataclass(frozen=True, eq=False)
class Uploads:
    """All that the edge nodes see.

    Arrays are slots × pseudonyms or, for an observer that takes lists, have an entry for each slot
    and pseudonym in which something was sent. Where pseudonyms change, a grid's row has its slot's
    entries from the left, in the order of their pseudonyms, and then silence.
    """

    _air: Air  # with pseudonyms in place of devices
    _nodes: Callable[[], Integers]
    _as_list: bool = False
    _with_silence: bool = False
    _pseudonyms: Integers | None = None  # by entry of the air, if they are not its columns

    def as_list(self, *, with_silence: bool = False) -> "Uploads":
        """Where devices are busy, it is quicker to allow entries of silence, whose type is -1."""
        if self._as_list and with_silence == self._with_silence:
            return self
        return self._padded if with_silence else replace(self, _as_list=True, _with_silence=False)

    @property
    def start(self) -> int:
        """The first slot's number, counted from the end of the warm-up."""
        return self._air.cells.slots.start

    @property
    def stop(self) -> int:
        """The number of the slot after the last."""
        return self._air.cells.slots.stop

    @property
    def slot(self) -> Integers:
        """The slot of each entry."""
        return self._cells.slot if self._as_list else self._cells.slot.reshape(self._cells.shape)

    @property
    def pseudonym(self) -> Integers:
        """The number under which the sender is heard."""
        if self._pseudonyms is not None:
            return self._shown(self._pseudonyms, NONE)
        cells = self._cells
        return cells.device if self._as_list else cells.device.reshape(cells.shape)

    @cached_property
    def type(self) -> Integers:
        """The type of the first upload that the slot carries, or -1 for silence."""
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
        return replace(self, _as_list=True, _with_silence=True)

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
    slot: float = 1e-3  # in seconds
    sites: Floats = field(default_factory=lambda: np.empty((0, 2)))  # by node, as the run starts
    lives: Lives = field(default_factory=Lives)  # of the pseudonyms that it is shown
    _truth: Truth | None = None

    @property
    def truth(self) -> Truth:
        """For scoring only."""
        assert self._truth
        return self._truth
