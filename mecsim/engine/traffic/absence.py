"""A device that is absent has no tasks, and sends no fakes."""

from collections.abc import Callable

import numpy as np

from mecsim.model.block import Block, Channels, Tasks
from mecsim.model.jit.arrays import Integers, read_only
from mecsim.model.pricing.prices import NONE
from mecsim.model.radio.coverage import NOWHERE


class Absence:
    """Tasks are drawn for everybody and then left out, so that nobody's luck depends on this."""

    def __init__(self) -> None:
        self._left_out = 0

    def of_those_present(self, tasks: Tasks, channels: Channels) -> Tasks:
        kept = tasks.only(channels.nodes(tasks.cells) != NOWHERE)
        self._left_out += len(tasks.cells) - len(kept.cells)
        return kept

    def warn_of_log(self, warn: Callable[[str], None]) -> None:
        if self._left_out:
            warn(
                f"{self._left_out:,} of the log's tasks came while their device was absent, and "
                "are in no result. Check that the log and the movement start at the same time, and "
                "that slot is so short that no task slips past its device's last fix."
            )


def fakes_of_those_present(fakes: Integers, part: Block) -> Integers:
    is_absent = part.channels.nodes(part.cells) == NOWHERE
    return read_only(np.where(is_absent, np.int16(NONE), fakes))
