"""Some consecutive slots as the engine draws them. Arrays are read-only, of slots × devices."""

from dataclasses import dataclass

from mecsim.model.arrays import Flags, Floats, Integers
from mecsim.model.prices import Prices, Work


@dataclass(slots=True, eq=False)
class Arrivals:
    type: Integers
    deadline: Floats
    deadline_index: Integers
    work: Work
    slipped: Flags | None = None  # the replayed tasks that found their own slot taken

    def rows(self, rows: slice) -> "Arrivals":
        work = Work(self.work.costs, self.work.position[rows])
        return Arrivals(self.type[rows], self.deadline[rows], self.deadline_index[rows], work)


@dataclass(slots=True, eq=False)
class Channels:
    gain: Floats  # 0 while a device cannot send
    quantile: Floats
    node: Integers  # by device: the one that it is attached to
    prices: Prices  # which know each device's mean gain and band


@dataclass(slots=True, eq=False)
class Block:
    """The tasks, the channels that they meet, and each option's energy at the deadline."""

    start: int
    tasks: Arrivals
    channels: Channels
    local_energy: Floats
    offload_energy: Floats

    def __len__(self) -> int:
        return len(self.local_energy)

    def rows(self, first: int, stop: int) -> "Block":
        if stop - first == len(self):
            return self
        rows, old = slice(first, stop), self.channels
        channels = Channels(old.gain[rows], old.quantile[rows], old.node, old.prices)
        energies = self.local_energy[rows], self.offload_energy[rows]
        return Block(self.start + first, self.tasks.rows(rows), channels, *energies)
