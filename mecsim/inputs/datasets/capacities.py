"""The cores, and their speed, that a file of sites may give each node."""

import re

import numpy as np
from numpy.typing import NDArray

from mecsim.errors import InputError
from mecsim.inputs.schema import units
from mecsim.inputs.tables import Table, folded
from mecsim.inputs.tables.quantities import find_quantity, read_quantity, require_positive

MAX_CORES = 1_000_000

_OF_A_MAST = re.compile(
    r"\b(band(width)?|azimuth|tilt|antenna|[en]*r?arfcn|mcc|mnc|radio|carrier|eirp|erp)\b"
)
# Common bands above 1 GHz, in MHz. Some are a CPU's speed too, so a column of cores clears them.
_BANDS = (1800, 1900, 2100, 2300, 2400, 2600, 3500, 3600, 3700, 5800, 26_000, 28_000, 39_000)


def read_cores(table: Table, chosen: str | None) -> NDArray[np.float64]:
    if (column := chosen or table.find("cores")) is None:
        return np.full(len(table), np.nan)
    cores = table.numbers(column, allow_missing=True)
    if (wrong := (cores % 1 > 0) | (cores < 0) | (cores > MAX_CORES)).any():
        raise table.error(wrong, column, f"cores are a whole number from 0 to {MAX_CORES:,}.")
    return cores


def read_frequency(table: Table, chosen: str | None, *, has_cores: bool) -> NDArray[np.float64]:
    """In a list of masts, a column that is only called frequency is the radio's."""
    of_the_cpu = chosen or find_quantity(table, ["cpu frequency"], units.FREQUENCY)
    if (column := of_the_cpu or find_quantity(table, ["frequency"], units.FREQUENCY)) is None:
        return np.full(len(table), np.nan)
    if of_the_cpu:
        return _hertz(table, column)
    advice = f"If it is the radio's carrier, set ignore: ['{column}']."
    try:
        hertz = _hertz(table, column)
    except InputError as error:
        raise InputError(f"{error} {advice}") from None
    given = ~np.isnan(hertz)
    if given.any() and _like_a_carrier(table, column, hertz[given], has_cores):
        table.warn(
            f"column '{column}' was read as the speed of each node's cores, in place of "
            f"edge.frequency, but '{table.cell(given, column)}' looks like a carrier. {advice} "
            "If it is the cores' speed, name it in columns.frequency."
        )
    return hertz


def _hertz(table: Table, column: str) -> NDArray[np.float64]:
    hertz = read_quantity(table, column, units.FREQUENCY, allow_missing=True)
    require_positive(table, column, hertz)
    if (slow := hertz < 1e5).any():
        problem = f"a core of {hertz[slow][0]:g} Hz? Add the unit, here or as in 'frequency (GHz)'."
        raise table.error(slow, column, problem)
    return hertz


def _like_a_carrier(table: Table, column: str, hertz: NDArray[np.float64], has_cores: bool) -> bool:
    in_megahertz = any("mhz" in text.lower() for text in (column, *table.distinct(column)[0]))
    beside_radio = any(_OF_A_MAST.search(folded(name)) for name in table.columns)
    in_a_band = bool(np.isin(np.rint(hertz / 1e6), _BANDS).any() or hertz.min() < 1e9)
    return in_megahertz or beside_radio or (in_a_band and not has_cores)
