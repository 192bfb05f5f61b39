"""Columns that hold a part of the time and were not read, which would fold days together."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mecsim.errors import InputError
from mecsim.inputs.tables.table import Table
from mecsim.inputs.tables.time_columns import CALENDAR, are_numbers, kind_of, words_of
from mecsim.inputs.tables.time_values import Nanoseconds

_CLOCK_WITHIN = r"(?i)[ T,:]*(\b|T)\d+:\d\d.*"
_OF_A_PERSON = re.compile(r"birth|born|\bdob\b|joined|sign ?up|regist|expir|install")
_A_LENGTH = re.compile(r"duration|elapsed|length|\w (mm|days|months|years)\b|^(days|months|years) ")
_RANGES = {"year": (0, 2250), "month": (1, 12), "day": (0, 366)}
_SINCE_1970 = re.compile(r"\d{9}")
_DAY = 86_400 * 10**9
_LONGEST_CLOCK = 240_000 * 10**9  # 24:00:00 with no colons, taken for seconds


def check_unused(
    table: Table, used: list[str], time_format: str | None, times: Nanoseconds
) -> bool:
    """Refuse or warn if another column holds a part of the time. Tell whether anything was said."""
    kinds = _kinds_read(table, used, time_format)
    others = {name: _kind_unused(table, name) for name in table.columns if name not in used}

    def varying(wanted: set[str]) -> list[str]:
        return [n for n, kind in others.items() if kind in wanted and _varies(table, n, kind)]

    if longer := varying(_longer_parts(kinds, int(times.max()))):
        whole = [name for name in longer if _is_a_whole_time(table, name)]
        doubt = (
            f"times were read from {_shown(used)}, not {_shown(longer)}, which can fold different "
            f"days or hours into one. {_advice(whole[:1] or [*longer, *used], longer)}"
        )
        # Plain numbers may count from any start, and a birthday is not when a task came.
        of_a_person = all(_OF_A_PERSON.search(words_of(name)) for name in longer)
        if kinds & {"clock", "h", "month"} and not of_a_person:
            raise InputError(f"{table.path}: {doubt}")
        table.warn(doubt)
    elif shorter := varying(_shorter_parts(kinds, times)):
        advice = _advice([*used, *shorter], shorter)
        table.warn(f"times were read from {_shown(used)}, not {_shown(shorter)}. {advice}")
    return bool(longer or shorter)


def _kinds_read(table: Table, used: list[str], time_format: str | None) -> set[str | None]:
    """Whatever its name, a column of times since 1970 has dates, and one of seconds has none."""
    kinds = {kind_of(table, name, time_format if len(used) == 1 else None) for name in used}
    if "%" in (time_format or "") and len(used) > 1:
        kinds |= {"date"} if re.search("%[Yy]", str(time_format)) else set()
    first = table.cell(0, used[0])
    if _SINCE_1970.match(first):
        return {"date"}
    is_a_count = re.fullmatch(r"\d{1,7}([.,]\d+)?", first) and time_format != "days"
    if kinds == {"date"} and is_a_count and "date" not in words_of(used[0]):
        return {None}
    return kinds


def _kind_unused(table: Table, column: str) -> str | None:
    """Rain in mm is no month, an age in years no year, and a call's length no clock."""
    kind = kind_of(table, column)
    if kind == "clock" and _A_LENGTH.search(words_of(column)):
        return None
    if kind not in _RANGES:
        return kind
    cells = table.cells(column)[:1000].filter(~table.gaps(column)[:1000])
    if not are_numbers(cells):
        return kind if kind == "month" else None
    values, (least, most) = np.array(cells.cast(pa.float64())), _RANGES[kind]
    fits = ((values >= least) & (values <= most) & (values % 1 == 0)).all()
    return kind if fits and not _A_LENGTH.search(words_of(column)) else None


def _longer_parts(kinds: set[str | None], span: int) -> set[str]:
    """What would tell one day, month or year of these times from the next."""
    if kinds & {"date", "year"}:
        return set()
    if "month" in kinds:
        return {"year"}
    if "day" in kinds:
        return {"year", "month"} if span <= 31 * _DAY else set()
    if kinds & {"clock", "h"}:
        return {"date", *CALENDAR} if span <= _DAY else set()
    hours = ["h"] if "min" in kinds else []
    return {"date", *CALENDAR, *hours} if span <= _LONGEST_CLOCK else set()


def _shorter_parts(kinds: set[str | None], times: Nanoseconds) -> set[str]:
    """What would tell these times apart within their day or their hour."""
    wanted = {"am/pm", "zone"} if kinds & {"clock", "date", "h"} else set()
    if kinds & {"date", "day"} and not kinds & {"clock", "h"} and not (times % _DAY).any():
        wanted |= {"clock", "h"}
    if "h" in kinds and not (times % (_DAY // 24)).any():
        wanted.add("min")
    return wanted


def _is_a_whole_time(table: Table, column: str) -> bool:
    first = table.cell(0, column)
    return bool(_SINCE_1970.match(first) or re.search(r"\d:\d\d", first.removesuffix("00:00:00")))


def _varies(table: Table, column: str, kind: str | None) -> bool:
    cells = table.cells(column).filter(~table.gaps(column)).unique()
    if kind == "date" and are_numbers(cells):
        values = np.array(cells.cast(pa.float64()))
        since_1970 = 86_400 * 1000 ** np.floor(np.log10(np.maximum(values, 1e8) / 1e8) / 3)
        return bool(np.ptp(values // np.where(values < 1e8, 1, since_1970)))
    if kind == "date":
        cells = pc.replace_substring_regex(cells, _CLOCK_WITHIN, "").unique()
    return len(cells) > 1


def _shown(columns: Sequence[str]) -> str:
    return " and ".join(f"'{name or 'index'}'" for name in columns)


def _advice(together: Sequence[str], unused: Sequence[str]) -> str:
    joined, left = ([name or "index" for name in names] for names in (together, unused))
    return (
        f"Name all that make up the time, as in columns: {{time: {joined}}}, or set ignore: {left}."
    )
