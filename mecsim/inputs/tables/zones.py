"""Time zones as people write them, into the one spelling that pandas reads rightly."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mecsim.inputs.tables.table import Table

# What follows the clock is the zone, but for the year that `date` prints last.
_PARTS = (
    r"^(?P<time>.*?(?:\d:\d\d(?::\d\d)?(?:\.\d+)?(?: ?[AaPp]\.?[Mm]\b\.?)?|\dT\d{4,6}(?:\.\d+)?"
    r"|\b\d\d?h\d\d|\b\d\d? ?[AaPp][Mm]\b))(?P<zone>.*?)(?P<year> \d{4})?$"
)
_NAME = r"[A-Za-z][A-Za-z_/]*"
_OFFSET = re.compile(
    rf"[(\[]?(?P<name>{_NAME})? ?(?P<sign>[+-]) ?(?P<hours>\d\d??)(?::?(?P<minutes>[0-5]\d))?[)\]]?"
    rf"(?: ?\(.*\)| ?\[.*\]| {_NAME})?"
)
_UNIVERSAL = ("Z", "UT", "UTC", "GMT")
_ONLY_A_NAME = re.compile(r"[(\[]?([A-Z]{2,5}|[A-Z][a-z]+(/[A-Za-z_-]+)+)[)\]]?")
_MONTH = re.compile(r"(?i)\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*")
_ANY_ZONE = r"\d:\d\d.*[^\d:. ]|(?i:gmt|utc)|\dT\d{4}"
_OFFSETS_INSTEAD = "Write each zone as its offset from UTC, such as +02:00."


def with_plain_zones(table: Table, column: str, cells: pa.Array) -> pa.Array:
    """Write each zone as +02:00. pandas takes GMT+2 for two hours west, as POSIX does."""
    if not pc.any(pc.match_substring_regex(cells, _ANY_ZONE)).as_py():
        return cells
    parts = pc.extract_regex(cells, _PARTS)
    time, typed, year = (pc.struct_field(parts, name) for name in ("time", "zone", "year"))
    zones = pc.utf8_trim(typed.fill_null(""), " ,").dictionary_encode()
    spellings, codes = zones.dictionary.to_pylist(), zones.indices.to_numpy()
    offsets = [_offset(zone) for zone in spellings]
    for code, zone in enumerate(spellings):
        if offsets[code]:
            continue
        undated = _MONTH.sub("", zone)  # where the clock comes first, the date follows it
        if re.search(r"[A-Za-z] ?[+−-] ?\d", undated):
            raise table.error(codes == code, column, f"'{zone}' is unclear. {_OFFSETS_INSTEAD}")
        if undated and _ONLY_A_NAME.fullmatch(zone):
            if len(spellings) > 1:
                problem = (
                    f"the time zones differ, and a name such as '{zone}' does not say by how much."
                )
                raise table.error(codes == code, column, f"{problem} {_OFFSETS_INSTEAD}")
            return pc.binary_join_element_wise(time, year, "")  # only differences matter
    adrift = pc.and_(pc.is_null(time), pc.match_substring_regex(cells, r"(?i)(gmt|utc) ?[+-]"))
    if (rows := np.array(adrift)).any():
        raise table.error(rows, column, f"this zone follows no clock. {_OFFSETS_INSTEAD}")
    if not any(offsets):
        return cells
    plain = pa.array(offsets, pa.string()).take(zones.indices)
    zoned, timed = (
        np.array(plain.is_valid()),
        np.array(pc.match_substring_regex(cells, r"\d{4}|\d:")),
    )
    if (timed & ~zoned).any():
        problem = "some times have a time zone and some have none. Write them all alike."
        raise table.error(timed & (zoned != zoned[timed][0]), column, problem)
    return pc.coalesce(pc.binary_join_element_wise(time, " ", plain, year, ""), cells)


def is_zone(text: str) -> bool:
    return _offset(text) is not None


def _offset(zone: str) -> str | None:
    if zone.strip("()[]").upper() in _UNIVERSAL:
        return "+00:00"
    if not (match := _OFFSET.fullmatch(zone.replace("−", "-"))) or int(match["hours"]) > 14:
        return None
    # CET-1 and Etc/GMT+2 are POSIX's own, whose sign is the other way. CEST+0200 is not.
    if (match["name"] or "Z").upper() not in _UNIVERSAL and not match["minutes"]:
        return None
    return f"{match['sign']}{int(match['hours']):02}:{match['minutes'] or '00'}"
