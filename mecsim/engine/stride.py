"""How long a block may be, for its lists to fit the processor's cache."""

from mecsim.engine.stages import CELLS_AT_ONCE, TASKS_AT_ONCE, slots_in_grid
from mecsim.engine.world import World


class Stride:
    """A grid's length is fixed. A list's follows how busy the last block was."""

    def __init__(self, world: World) -> None:
        self._of_grid = self._of_list = slots_in_grid(world)

    def limits(self, world: World, takes_lists: bool) -> tuple[int, int]:
        """The most slots and the most tasks."""
        if takes_lists and self._of_list > self._of_grid:  # any task may be long on the air
            return self._of_list, min(TASKS_AT_ONCE, CELLS_AT_ONCE // world.longest_deadline_slots)
        return self._of_grid, TASKS_AT_ONCE

    def learn(self, slots: int, tasks: int, busy_cells: int) -> None:
        """Take as many slots next as would have made this block's lists fill the cache."""
        filled = max(tasks / TASKS_AT_ONCE, busy_cells / CELLS_AT_ONCE)
        self._of_list = max(int(slots / max(filled, 1 / 4)), self._of_grid)

    def forget(self) -> None:
        self._of_list = self._of_grid
