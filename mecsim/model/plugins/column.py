"""The declaration of a result column, and the one table that an observer may fill."""

from typing import NamedTuple

from mecsim.model.jit.arrays import Flags, Floats, Integers


class Column(NamedTuple):
    """How tables, figures and the manual show a column."""

    title: str
    unit: str = ""  # SI, or "%" for a share
    meaning: str = ""
    short: str = ""  # its heading where room is tight


class TrackTable(NamedTuple):
    """A result for `tracks.csv`: where an observer took some devices to be, and from when."""

    device: Integers
    time_s: Floats
    node: Integers
    is_right: Flags  # whether the pseudonym that it was following was truly that device's
