"""Lists as they are typed in an option."""

import csv
from collections.abc import Iterable


def split_list(typed: Iterable[str]) -> list[str]:
    """Split each text at its commas. Double quotes keep a comma in a name."""
    rows = csv.reader(typed, skipinitialspace=True)
    return [word.strip() for row in rows for word in row if word.strip()]
