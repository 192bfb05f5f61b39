"""Some consecutive slots as the engine draws them: read-only lists with an entry for each task.

A list may also have blank entries, of type NONE, for cells in which a policy wants to act.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from mecsim.model.cells import Cells, scattered
from mecsim.model.jit.arrays import Flags, Floats, Integers, read_only
from mecsim.model.pricing.prices import NONE, Prices, Work
from mecsim.model.pricing.variants import Options
from mecsim.model.radio.coverage import Coverage


class Chosen(NamedTuple):
    """Each task's variant. It changes, with the task's row of costs, if a policy picks another."""

    options: Options
    variant: Integers

    def part(self, entries: Any) -> "Chosen":
        return Chosen(self.options.part(entries), self.variant[entries])


@dataclass(slots=True, eq=False)
class Tasks:
    cells: Cells
    type: Integers
    deadline: Floats
    deadline_index: Integers
    work: Work
    slipped: Flags | None = None  # the tasks that found their own slot taken
    any_submitted: bool = False
    chosen: Chosen | None = None  # once they are quoted, if any type has variants

    @property
    def as_drawn(self) -> Work:
        """Their work before it was any variant's."""
        return self.chosen.options.own if self.chosen else self.work

    def part(self, slots: range, entries: Any) -> "Tasks":
        work = Work(self.work.costs, self.work.position[entries])
        own = self.type[entries], self.deadline[entries], self.deadline_index[entries]
        chosen = self.chosen.part(entries) if self.chosen else None
        return Tasks(self.cells.part(slots, entries), *own, work, chosen=chosen)

    def only(self, kept: Flags) -> "Tasks":
        if kept.all():
            return self
        work = Work(self.work.costs, read_only(self.work.position[kept]))
        own = read_only(self.type[kept]), read_only(self.deadline[kept])
        index = read_only(self.deadline_index[kept])
        slipped = None if self.slipped is None else self.slipped[kept]
        return Tasks(self.cells.part(self.cells.slots, kept), *own, index, work, slipped)

    def widened(self, cells: Cells, slot: float) -> "Tasks":
        """With a blank entry in each further cell. Its deadline is the slot's length."""
        if len(cells) == len(self.cells):
            return self
        at = cells.find(self.cells.numbers), len(cells)
        return Tasks(
            cells,
            scattered(self.type, *at, NONE),
            scattered(self.deadline, *at, slot),
            scattered(self.deadline_index, *at, 0),
            Work(self.as_drawn.costs, scattered(self.as_drawn.position, *at, NONE)),
            None if self.slipped is None else scattered(self.slipped, *at, False),
            self.any_submitted,
        )


class Gains(NamedTuple):
    """The channel in some cells."""

    gain: Floats  # 0 while a device cannot send
    quantile: Floats
    prices: Prices  # which know each entry's hardware and mean gain


class Channels(Protocol):
    """Every device's channel in a block's slots. Only what is asked for is drawn."""

    coverage: Coverage | None

    def gains(self, cells: Cells) -> Gains: ...
    def quantiles(self, cells: Cells) -> Floats: ...
    def interrupted(self, cells: Cells) -> Flags | None: ...
    def nodes(self, cells: Cells) -> Integers: ...
    def positions(self, cells: Cells) -> Floats: ...
    def velocities(self, cells: Cells) -> Floats: ...
    def prices_in(self, slot: int) -> Prices: ...
    def nodes_in(self, slot: int) -> Integers: ...
    def places_in(self, slot: int) -> Floats: ...


@dataclass(eq=False)
class Block:
    """The tasks, the gains that they meet, and each option's energy at the deadline."""

    tasks: Tasks
    channels: Channels
    gain: Floats
    quantile: Floats
    prices: Prices
    local_energy: Floats
    offload_energy: Floats

    @staticmethod
    def quoted(tasks: Tasks, channels: Channels) -> "Block":
        gain, _, prices = gains = channels.gains(tasks.cells)
        quotes = prices.at_deadlines(tasks.work, tasks.deadline_index, tasks.deadline, gain)
        return Block(tasks, channels, *gains, *map(read_only, quotes))

    @property
    def cells(self) -> Cells:
        return self.tasks.cells

    # These are listed once, since a policy may ask for them in every slot.
    @cached_property
    def size(self) -> Floats:
        return self.tasks.work.of("upload_bits")

    @cached_property
    def cycles(self) -> Floats:
        return self.tasks.work.cycles()

    @cached_property
    def node(self) -> Integers:
        return self.channels.nodes(self.cells)

    def part(self, slots: range) -> "Block":
        if slots == self.cells.slots:
            return self
        own = self.cells.entries_in(slots)
        gains = self.gain[own], self.quantile[own], self.prices.part(own)
        energies = self.local_energy[own], self.offload_energy[own]
        return Block(self.tasks.part(slots, own), self.channels, *gains, *energies)
