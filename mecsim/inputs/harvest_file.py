"""A record of harvested power over time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mecsim.inputs import units
from mecsim.inputs.frames import TableSource
from mecsim.inputs.keys import column_key, key, time_format_key
from mecsim.inputs.table_section import TableSection
from mecsim.inputs.tables import MISSING, Table
from mecsim.inputs.tables.gaps import complete_rows
from mecsim.inputs.tables.quantities import find_quantity, read_quantity, split_header
from mecsim.inputs.tables.times import TIME_NAMES, read_times
from mecsim.inputs.validation import Section

_POWER_NAMES = ("power", "harvest", "harvested power", "watts", "p")


class HarvestColumns(Section):
    time: str | None = column_key("times", "time")
    power: str | None = column_key("power", "power")


class HarvestFile(TableSection):
    columns: HarvestColumns = key({}, "The file's own column names.")
    time_format: str | None = time_format_key()


@dataclass(frozen=True, eq=False)
class PowerRecord:
    seconds: NDArray[np.float64]  # from the earliest, strictly rising
    watts: NDArray[np.float64]


def read_harvest(source: TableSource, settings: HarvestFile) -> PowerRecord:
    """Read power against time, in any order. Readings at one time are averaged."""
    columns = settings.columns
    table = settings.read(source, [columns.time or TIME_NAMES, columns.power or _POWER_NAMES])
    power = table.column_for("power", columns.power or _power_column(table), ())
    table, left_out = complete_rows(table, {power: MISSING})
    if left_out:
        table.warn(left_out)
    watts = read_quantity(table, power, units.POWER)
    if (huge := np.abs(watts) > units.LARGEST).any():
        raise table.error(huge, power, f"the power is past the limit of {units.LARGEST:g} W.")
    if (negative := watts < 0).any():
        if not (watts > 0).any():
            problem = "the power is negative. If it is in dBm, call the column 'power (dBm)'."
            raise table.error(negative, power, problem)
        # A sensor's offset shows so at night.
        table.warn(f"negative power (first on {table.place(negative)}) was read as 0 W.")
        watts[negative] = 0
    times, moment = np.unique(
        read_times(table, columns.time, settings.time_format), return_inverse=True
    )
    mean = np.bincount(moment, watts) / np.bincount(moment)
    if (differs := ~np.isclose(mean[moment], watts, atol=0)).any():
        table.warn(f"readings at one time were averaged (first on {table.place(differs)}).")
    return PowerRecord(times / 1e9, mean)


def _power_column(table: Table) -> str | None:
    """The column with a usual name, or else the only one whose header has a unit of power."""
    known = {*units.POWER.factors, *units.POWER.decibels}
    in_watts = [name for name in table.columns if split_header(name, units.POWER)[1] in known]
    usual = find_quantity(table, _POWER_NAMES, units.POWER)
    return usual or (in_watts[0] if len(in_watts) == 1 else None)
