"""The declaration of a result column."""

from typing import NamedTuple


class Column(NamedTuple):
    """How tables, figures and the manual show a column."""

    title: str
    unit: str = ""  # SI, or "%" for a share
    meaning: str = ""
    short: str = ""  # its heading where room is tight
