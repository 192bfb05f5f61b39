"""What an informer tells an observer."""

from typing import NamedTuple

from mecsim.model.jit.arrays import Integers


class Moments(NamedTuple):
    """Some tasks that really arrived, in order of slot."""

    slot: Integers
    target: Integers  # whose task it was, as a position in the observer's `targets`
    type: Integers
    patience: Integers  # the slots that its type's longest deadline spans
