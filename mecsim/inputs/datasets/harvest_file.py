"""A record of harvested power over time."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from mecsim.errors import InputError
from mecsim.inputs.datasets.frames import TableSource
from mecsim.inputs.datasets.sunlight import (
    SUNLIGHT_NAMES,
    is_sunlight,
    read_sunlight,
    sunlight_column,
    unit_of_sunlight,
)
from mecsim.inputs.schema import units
from mecsim.inputs.schema.keys import TimeColumns, column_key, key, time_format_key, time_key
from mecsim.inputs.schema.table_section import TableSection
from mecsim.inputs.schema.validation import Problem, Section
from mecsim.inputs.tables import MISSING, Table
from mecsim.inputs.tables.gaps import complete_rows
from mecsim.inputs.tables.quantities import find_quantity, read_quantity, split_header
from mecsim.inputs.tables.time_columns import expected_time
from mecsim.inputs.tables.times import read_times

_POWER_NAMES = ("power", "harvest", "harvested power", "watts", "p")
_NEARLY_A_YEAR = 300 * 86_400 * 10**9


class HarvestColumns(Section):
    time: TimeColumns | None = time_key()
    power: str | None = column_key("power or sunlight", "power")


class HarvestFile(TableSection):
    columns: HarvestColumns = key({}, "The file's own column names.")
    time_format: str | None = time_format_key()
    area: Annotated[float, Field(gt=0), units.SURFACE] | None = key(
        None, "The panel's area, such as `25 cm^2`, if the record is of sunlight."
    )
    efficiency: Annotated[units.Share, Field(gt=0)] | None = key(
        None, "The share of that sunlight which the panel turns into power."
    )

    @model_validator(mode="after")
    def _whole_panel(self) -> Self:
        if self.area and not self.efficiency:
            raise Problem("a panel needs this beside its area, such as 20%", "efficiency")
        if self.efficiency and not self.area:
            raise Problem("a panel needs this beside its efficiency, such as 25 cm^2", "area")
        return self

    @property
    def is_rescaled(self) -> bool:
        """Whether only the record's shape matters."""
        return False


@dataclass(frozen=True, eq=False)
class PowerRecord:
    seconds: NDArray[np.float64]  # from the earliest, strictly rising
    watts: NDArray[np.float64]


def read_harvest(source: TableSource, settings: HarvestFile) -> PowerRecord:
    """Read power against time, in any order. Readings at one time are averaged."""
    columns = settings.columns
    expect = [expected_time(columns.time), columns.power or (*_POWER_NAMES, *SUNLIGHT_NAMES)]
    table = settings.read(source, expect)
    power = table.column_for("power", columns.power or _usual_column(table, settings), ())
    table, left_out = complete_rows(table, {power: MISSING})
    if left_out:
        table.warn(left_out)
    watts = _watts(table, power, settings)
    if (huge := np.abs(watts) > units.LARGEST).any():
        raise table.error(huge, power, f"the power is past the limit of {units.LARGEST:g} W.")
    if (negative := watts < 0).any():
        if not (watts > 0).any():
            problem = "the power is negative. If it is in dBm, call the column 'power (dBm)'."
            raise table.error(negative, power, problem)
        # A sensor's offset shows so at night.
        table.warn(f"negative power (first on {table.place(negative)}) was read as 0 W.")
        watts[negative] = 0
    nanoseconds = read_times(table, columns.time, settings.time_format).nanoseconds
    _warn_of_mixed_years(table, nanoseconds)
    times, moment = np.unique(nanoseconds, return_inverse=True)
    mean = np.bincount(moment, watts) / np.bincount(moment)
    if (differs := ~np.isclose(mean[moment], watts, atol=0)).any():
        table.warn(f"readings at one time were averaged (first on {table.place(differs)}).")
    return PowerRecord(times / 1e9, mean)


def _watts(table: Table, column: str, settings: HarvestFile) -> NDArray[np.float64]:
    if settings.area and settings.efficiency:
        if not is_sunlight(table, column) and _has_unit_of_power(column):
            raise _not_sunlight(table, column)
        return read_sunlight(table, column) * (settings.area * settings.efficiency)
    if not is_sunlight(table, column):
        return read_quantity(table, column, units.POWER)
    if settings.is_rescaled:
        return read_sunlight(table, column)
    raise InputError(
        f"{table.path}: column '{column}' holds sunlight, and "
        f"'{unit_of_sunlight(table, column) or 'W/m2'}' is not a unit of a power. Give the panel's "
        "area and efficiency beside file, as in {area: 25 cm^2, efficiency: 20%}."
    )


def _warn_of_mixed_years(table: Table, nanoseconds: NDArray[np.int64]) -> None:
    steps = np.abs(np.diff(nanoseconds, prepend=nanoseconds[0]))
    if (jumps := steps > max(_NEARLY_A_YEAR, 100 * float(np.median(steps)))).any():
        table.warn(
            f"the time jumps by a year or so on {table.place(jumps)}, and each reading holds until "
            "the next. If this is a typical year, whose months come from different years, give "
            "every row the same year, or ignore the column of years."
        )


def _usual_column(table: Table, settings: HarvestFile) -> str | None:
    power, sunlight = _power_column(table), sunlight_column(table)
    if settings.area and power and not sunlight:
        raise _not_sunlight(table, power)
    return sunlight if settings.area else power or sunlight


def _not_sunlight(table: Table, column: str) -> InputError:
    return InputError(
        f"{table.path}: area and efficiency are for sunlight, but column '{column}' holds power. "
        "Remove them, or if it is sunlight, put (W/m^2) in its header."
    )


def _has_unit_of_power(column: str) -> bool:
    return split_header(column, units.POWER)[1] in {*units.POWER.factors, *units.POWER.decibels}


def _power_column(table: Table) -> str | None:
    """The column with a usual name, or else the only one whose header has a unit of power."""
    in_watts = list(filter(_has_unit_of_power, table.columns))
    usual = find_quantity(table, _POWER_NAMES, units.POWER)
    return usual or (in_watts[0] if len(in_watts) == 1 else None)
