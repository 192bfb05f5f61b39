"""What cover makes alike within a group. Each task has a symbol, and each upload shows one."""

from abc import ABC, abstractmethod

import numpy as np

from mecsim.model.jit.arrays import Floats, Integers
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.window import Window


class Symbols(ABC):
    first_alike: list[int]  # for each symbol, the first one with the same prices
    deadline_counts: Integers  # how many equally likely deadlines its tasks have

    @abstractmethod
    def rates(self, by_type: Floats) -> Floats:
        """Each device's chance of a task of each symbol in a slot."""

    @abstractmethod
    def floors(self, mean_gain: Floats, bandwidth: Floats) -> Floats:
        """Each device's chance that it cannot show each symbol, where it is now."""

    @abstractmethod
    def prices(self, symbol: int, device: int, gains: Floats) -> tuple[Floats, Floats]:
        """What showing a task saves, as gains × deadlines, and what a fake costs, as gains × 1."""

    @abstractmethod
    def of_tasks(self, window: Window) -> tuple[Integers, Integers]:
        """Each task's symbol or NONE, and its position among that symbol's deadlines."""


class Types(Symbols):
    """Symbols that are the types alone."""

    def __init__(self, context: Context) -> None:
        self._context, self.first_alike = context, context.first_alike_type()
        self.deadline_counts = np.array([len(deadlines) for deadlines in context.deadlines])

    def rates(self, by_type: Floats) -> Floats:
        return by_type

    def floors(self, mean_gain: Floats, bandwidth: Floats) -> Floats:
        context = self._context
        weaker_by = context.mean_gain / mean_gain
        return context.chance_below(context.least_fake_gain * weaker_by[:, None])

    def prices(self, symbol: int, device: int, gains: Floats) -> tuple[Floats, Floats]:
        context, deadlines = self._context, self._context.deadlines[symbol]
        local = context.price_local(device, symbol, deadlines)
        staying = np.where(np.isfinite(local), local, context.drop_cost[device, symbol])
        offload = context.price_offload(device, symbol, deadlines, gains).T
        fake = context.price_offload(device, symbol, np.array([context.slot]), gains).T
        return np.where(offload < local + fake, staying - offload, -fake), fake

    def of_tasks(self, window: Window) -> tuple[Integers, Integers]:
        return window.type, window.deadline_index
