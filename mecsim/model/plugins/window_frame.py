"""The cells that a window covers, and its way into the run that it shows."""

from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from mecsim.model.block import Block
from mecsim.model.cells import Cells
from mecsim.model.jit.arrays import Flags, Floats, Integers, Records
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.device_links import Links
from mecsim.model.plugins.outcomes import Outcomes
from mecsim.model.pricing.prices import Prices
from mecsim.model.radio.coverage import Coverage

CPU, RADIO = 0, 1


class Waiting(NamedTuple):
    """A queue's released jobs, as devices × places in the order of service, padded with no work."""

    work: Floats  # the cycles or bits left
    time_left: Floats  # seconds until it is due, and infinity for padding
    time_given: Floats  # the same when it was queued


class Present(Protocol):
    """The state of a run, which a window reaches into only when it is asked to."""

    @property
    def context(self) -> Context: ...
    def node_backlogs(self) -> Floats: ...
    def device_backlogs(self) -> Floats: ...
    def waiting(self, queue: int) -> Waiting: ...
    def battery(self) -> tuple[Floats, Floats]: ...
    def tails_left(self) -> Floats: ...
    def upload_counts(self) -> Integers: ...
    def outcomes_of(self, slot: int) -> Outcomes | None: ...
    def record(self, name: str, slots: range, values: Floats) -> None: ...
    def widen(self, numbers: Integers) -> Any: ...


class WindowFrame:
    __slots__ = ("_block", "_entries", "_one_slot", "_own_prices", "_run", "shape", "start", "stop")

    def __init__(
        self, run: Present, block: Block, start: int, one_slot: bool, as_list: bool
    ) -> None:
        cells = block.tasks.cells
        self._run, self._block, self._one_slot = run, block, one_slot
        self._own_prices: Prices | None = None
        self.start = start
        self.stop = stop = start + 1 if one_slot else cells.slots.stop
        self.shape: tuple[int, ...] = (len(cells),) if as_list else (stop - start, cells.devices)
        # A list is a whole block, and only a grid is shown in parts.
        first = (start - cells.slots.start) * cells.devices
        self._entries = slice(first, first + cells.devices if one_slot else None)

    @property
    def slot(self) -> Integers:
        """The slot of each entry."""
        return self._own(self._block.cells.slot)

    @property
    def device(self) -> Integers:
        """The device of each entry."""
        return self._own(self._block.cells.device)

    @property
    def position(self) -> Floats:
        """In metres, with a last axis of x and y. It is NaN for a device that has no place."""
        return self._block.channels.positions(self._cells).reshape(*self.shape, 2)

    @property
    def velocity(self) -> Floats:
        """In metres a second over the last handover step, with a last axis of x and y."""
        return self._block.channels.velocities(self._cells).reshape(*self.shape, 2)

    @property
    def links(self) -> Links:
        """Where every device is as the window starts, whether it has a task or not."""
        return Links(self._block.channels, self.start)

    @property
    def coverage(self) -> Coverage | None:
        """In a city: the mean gain from any place to any node."""
        return self._block.channels.coverage

    def including(self, slot: ArrayLike, device: ArrayLike) -> Self:
        """This window with an entry in some further cells, in which to send fakes.

        The decision must then be on the window that is returned.
        """
        numbers = self._cells_at(slot, device).numbers
        return self if self._block.cells.is_grid else self._run.widen(numbers)

    def entry_at(self, slot: ArrayLike, device: ArrayLike) -> Integers:
        """The positions of some of the window's cells in its arrays, read row by row."""
        cells, numbers = self._block.cells, self._cells_at(slot, device).numbers
        found = cells.find(numbers)
        if not cells.is_grid and (np.append(cells.numbers, -1)[found] != numbers).any():
            raise ValueError("the window has no entry in one of these cells. Call including first")
        return found - int(self._entries.start)

    def gain_quantile_at(self, slot: ArrayLike, device: ArrayLike) -> Floats:
        """`gain_quantile` in any cells of the window's slots."""
        return self._block.channels.quantiles(self._cells_at(slot, device))

    def interrupted_at(self, slot: ArrayLike, device: ArrayLike) -> Flags:
        """Whether a handover stops a device from sending, in any cells of the window's slots."""
        cells = self._cells_at(slot, device)
        stopped = self._block.channels.interrupted(cells)
        return np.zeros(len(cells), bool) if stopped is None else stopped

    @property
    def _cells(self) -> Cells:
        return self._block.cells.part(range(self.start, self.stop), self._entries)

    def _cells_at(self, slot: ArrayLike, device: ArrayLike) -> Cells:
        return Cells.asked(range(self.start, self.stop), self._block.cells.devices, slot, device)

    def _own(self, values: Records) -> Records:
        if self._one_slot:  # which is quicker, and is asked in every slot
            return values[None, self._entries]
        return values[self._entries].reshape(self.shape)
