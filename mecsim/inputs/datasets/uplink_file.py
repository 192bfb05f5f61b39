"""A measured uplink: the rate that it carried over time, or the times of its packets."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple, Self

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray
from pydantic import Field, field_validator, model_validator

from mecsim.errors import InputError
from mecsim.inputs.datasets.frames import TableSource, is_frame
from mecsim.inputs.schema import units
from mecsim.inputs.schema.keys import TimeColumns, column_key, key, time_format_key, time_key
from mecsim.inputs.schema.table_section import TableSection
from mecsim.inputs.schema.validation import Problem, Section
from mecsim.inputs.tables import MISSING, Table
from mecsim.inputs.tables.bit_rates import find_bit_rate, parse_rate_unit, read_bit_rate
from mecsim.inputs.tables.gaps import complete_rows
from mecsim.inputs.tables.labels import USER_NAMES, one_label, read_users
from mecsim.inputs.tables.quantities import read_quantity
from mecsim.inputs.tables.time_columns import expected_time
from mecsim.inputs.tables.times import read_times

_RATE_NAMES = (
    "rate", "uplink rate", "ul rate", "ul bitrate", "ul throughput", "uplink", "upload", "bitrate",
    "bit rate", "data rate", "throughput", "capacity", "bandwidth",
)  # fmt: skip
_LEAST_MEAN_RATE = 1.0  # bit/s
_LONGEST_LEAD_IN = 3600.0  # seconds
_PACKETS = "If the file has a line for each packet, give their size, as in packet: 1500 B."
_MS = "milliseconds"


class UplinkColumns(Section):
    time: TimeColumns | None = time_key()
    rate: str | None = column_key("rates", "rate")
    user: str | None = column_key("users, which is optional", "user")


class UplinkTrace(TableSection):
    step: units.PositiveSeconds | None = key(
        None, "The rate is averaged over this long, in whole slots. By default, 100 ms."
    )
    packet: Annotated[units.Bits, Field(gt=0)] | None = key(
        None, "A packet's size, if the file has a line for each, with its time in milliseconds."
    )
    start: units.Seconds | None = key(
        None, "Where in the trace all devices start. By default, each at a random place."
    )
    unit: str | None = key(None, "The unit of rates that have none, such as `kbit/s`.")
    columns: UplinkColumns = key({}, "The file's own column names.")
    time_format: str | None = time_format_key()

    @model_validator(mode="before")
    @classmethod
    def _from_a_file_alone(cls, values: object) -> object:
        return {"file": values} if isinstance(values, str | Path) or is_frame(values) else values

    @field_validator("unit")
    @classmethod
    def _of_a_rate(cls, unit: str | None) -> str | None:
        if unit is not None:
            parse_rate_unit(unit)
        return unit

    @model_validator(mode="after")
    def _one_kind_of_file(self) -> Self:
        for name in ("unit", "time_format", "names") if self.packet else ():
            if getattr(self, name):
                raise Problem("a file of packets is one column of milliseconds. Remove this", name)
        if self.packet and self.columns.model_dump():
            raise Problem("a file of packets has no header. Remove this", "columns")
        return self


class Rates(NamedTuple):
    """Each rate holds from its time to the next."""

    seconds: NDArray[np.float64]  # from 0, with the end as one more
    rates: NDArray[np.float64]

    @property
    def duration(self) -> float:
        return float(self.seconds[-1])

    def bits_between(self, edges: NDArray[np.float64]) -> NDArray[np.float64]:
        # Piece by piece: a difference of running totals would not be exactly 0 in an outage.
        edges = edges.round(9)
        cuts = np.union1d(self.seconds.round(9), edges)
        rows = self.seconds.round(9).searchsorted(cuts[:-1], "right") - 1
        pieces = np.diff(cuts) * self.rates[rows]
        return np.asarray(np.add.reduceat(pieces, cuts.searchsorted(edges[:-1])))


class Packets(NamedTuple):
    """The trace ends with its last packet."""

    seconds: NDArray[np.float64]
    size: float  # bits

    @property
    def duration(self) -> float:
        return float(self.seconds[-1])

    def bits_between(self, edges: NDArray[np.float64]) -> NDArray[np.float64]:
        before = self.seconds.round(9).searchsorted(edges[:-1].round(9))
        return np.diff(before, append=len(self.seconds)) * self.size


@dataclass(frozen=True, eq=False)
class UplinkRecord:
    users: tuple[str, ...]
    tracks: tuple[Rates | Packets, ...]  # by user


def read_uplink(source: TableSource, settings: UplinkTrace) -> UplinkRecord:
    if settings.packet:
        return UplinkRecord(("1",), (_read_packets(source, settings, settings.packet),))
    columns = settings.columns
    table = _table_of_rates(source, settings)
    rate = table.column_for("rate", columns.rate or find_bit_rate(table, _RATE_NAMES), ())
    table, left_out = complete_rows(table, {rate: MISSING})
    if left_out:
        table.warn(f"{left_out} The rate before it holds on, so write 0 for an outage.")
    rates = read_bit_rate(table, rate, settings.unit)
    seconds = read_times(table, columns.time, settings.time_format)
    user = table.require(columns.user) if columns.user else table.find(*USER_NAMES)
    if user and not columns.user and 1 < len(table) == len(table.distinct(user)[0]):
        table.warn(f"each row has its own '{user}', so that column was not read as the users.")
        user = None
    users = read_users(table, user).sorted() if user else one_label(table, "1")
    order = np.argsort(users.codes, kind="stable")
    times, codes, column = seconds.nanoseconds[order], users.codes[order], seconds.columns[-1]
    gaps, same_user = np.diff(times), np.diff(codes) == 0
    if len(back := order[1:][same_user & (gaps < 0)]):
        advice = "" if user else " If it holds several users, name their column in columns.user."
        raise _backwards(table, int(back.min()), column, advice)
    if len(twice := order[1:][same_user & (gaps == 0)]):
        table.warn(f"rates at one time were averaged (first on {table.place(int(twice.min()))}).")
    tracks = []
    for rows in np.split(order, np.flatnonzero(~same_user) + 1):
        tracks.append(track := _held(seconds.nanoseconds[rows], rates[rows]))
        if np.diff(track.seconds) @ track.rates < _LEAST_MEAN_RATE * track.duration:
            whose = f"the trace of '{table.cell(int(rows[0]), user)}'" if user else "the trace"
            problem = f"{whose} carries under {_LEAST_MEAN_RATE:g} bit/s, so nothing could be sent."
            raise table.error(int(rows[0]), rate, problem)
    return UplinkRecord(tuple(users.names), tuple(tracks))


def _table_of_rates(source: TableSource, settings: UplinkTrace) -> Table:
    expect = [expected_time(settings.columns.time), settings.columns.rate or _RATE_NAMES]
    try:
        table = settings.read(source, expect)
    except InputError as error:
        if "expected column names" in str(error):
            raise InputError(f"{error} {_PACKETS}") from None
        raise
    if len(table.columns) == 1:
        raise table.lacks(f"a trace needs two columns, time and rate. {_PACKETS}")
    return table


def _held(nanoseconds: NDArray[np.int64], rates: NDArray[np.float64]) -> Rates:
    """The last rate lasts for the usual time between two rows."""
    times, moment = np.unique(nanoseconds - nanoseconds[0], return_inverse=True)
    last = np.median(np.diff(times)) if len(times) > 1 else 1e9
    mean = np.bincount(moment, rates) / np.bincount(moment)
    return Rates(np.append(times, times[-1] + last) / 1e9, mean)


def _read_packets(source: TableSource, settings: UplinkTrace, size: float) -> Packets:
    table = settings.model_copy(update={"names": (_MS,)}).read(source, ())
    if len(table) > 1 and re.fullmatch(r"(?i)(time(stamp)?)?[ _(]*(ms)?\)?", table.cell(0, _MS)):
        table = table.take(np.arange(len(table)) > 0)  # a header, after all
    if (words := np.array(pc.match_substring_regex(table.cells(_MS), r"^\pL"))).any():
        problem = f"with packet, each line is a time, not '{table.cell(words, _MS)}'."
        raise table.error(words, _MS, problem)
    seconds = read_quantity(table, _MS, units.TIME, usual="ms")
    if (negative := seconds < 0).any():
        raise table.error(negative, _MS, "a packet's time cannot be negative.")
    if (back := np.diff(seconds, prepend=0) < 0).any():
        raise _backwards(table, int(back.argmax()), _MS)
    if seconds[0] > max(_LONGEST_LEAD_IN, seconds[-1] - seconds[0]):  # as times since 1970 are
        table.warn("the first packet comes so late that the trace was taken to start with it.")
        seconds = (seconds - seconds[0]).round(6)
    if seconds[-1] < 1e-6:
        raise table.error(len(table) - 1, _MS, "the trace ends as it starts, so it has no rate.")
    return Packets(seconds, size)


def _backwards(table: Table, row: int, column: str, advice: str = "") -> InputError:
    problem = f"the time runs backwards, to '{table.cell(row, column)}'. Sort the trace by time."
    return table.error(row, column, problem + advice)
