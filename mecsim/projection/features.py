"""A table's columns as features: numbers as they are, and categories as columns of 0 and 1."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from mecsim.errors import InputError
from mecsim.inputs.tables import MISSING, NO_CATEGORY, Table
from mecsim.model.jit.arrays import Floats, Records

MAX_CATEGORIES = 100

_QUANTITY = re.compile(r"[^\w\s]{0,2} ?\d[\d.,]* ?([^\W\d_]{1,4}|[%°].?)?")  # 5 kg, $3 or 40%


def markers_of_features(table: Table, columns: Sequence[str]) -> dict[str, frozenset[str]]:
    """Return the columns that can be features, each with what marks a gap in it."""
    markers = {}
    for name in columns:
        if table.is_numeric(name):
            markers[name] = MISSING
        elif _holds_categories(table, name):
            markers[name] = NO_CATEGORY
    return markers


def feature_names(table: Table, columns: Sequence[str]) -> tuple[str, ...]:
    """A column of categories, such as `hand`, gives `hand=left` and `hand=right`."""
    words = [name for name in columns if not table.is_numeric(name)]
    if words:
        table.warn(
            f"each category of {', '.join(words)} became a feature of 0 or 1. "
            "Name any column that is no feature in the option ignore."
        )
    names: list[str] = []
    for name in columns:
        categories = sorted(set(classes_in(table, name))) if name in words else []
        names += [f"{name}={category}" for category in categories] or [name]
    return tuple(names)


def column_of(table: Table, feature: str) -> str | None:
    """Return the column that a feature comes from, if the table has it."""
    return table.find(feature, *(feature[: sign.start()] for sign in re.finditer("=", feature)))


def features_in(table: Table, names: Sequence[str]) -> Floats:
    """Return these features in this order. The table must have the column of each."""
    features = np.empty((len(table), len(names)))
    known: dict[str, set[str]] = {}
    for position, name in enumerate(names):
        column = str(column_of(table, name))
        if table.find(name):
            features[:, position] = table.numbers(name)
            continue
        key = _spelling_key(name.split("=", column.count("=") + 1)[-1])
        values, codes = table.distinct(column)
        features[:, position] = np.array([_spelling_key(value) == key for value in values])[codes]
        known.setdefault(column, set()).add(key)
    for column, keys in known.items():
        if new := [
            value for value in table.distinct(column)[0] if _spelling_key(value) not in keys
        ]:
            table.warn(f"in '{column}', '{new[0]}' is new to the model, and counts as no category.")
    return features


def classes_in(table: Table, name: str) -> Records:
    """Return a column of words, with each word's spellings made one."""
    values, codes = table.distinct(name)
    first_spelling: dict[str, str] = {}
    classes = [first_spelling.setdefault(_spelling_key(value), value) for value in values]
    for value, taken in zip(values, classes, strict=True):
        if taken != value:
            table.warn(f"in '{name}', '{value}' is taken to be '{taken}'.")
    return np.array(classes, dtype=object).take(codes)


def _spelling_key(value: str) -> str:
    return unicodedata.normalize("NFKC", value).casefold().removesuffix(".0").removesuffix(".")


def _holds_categories(table: Table, name: str) -> bool:
    """Remarks are left out. Dates or '5 kg' may be meant as numbers, so ask."""
    values = [value for value in table.distinct(name)[0] if value.casefold() not in NO_CATEGORY]
    are_few = 1 < len(values) <= min(MAX_CATEGORIES, len(table) // 2)
    is_filled = table.gaps(name, NO_CATEGORY).mean() < 0.5
    if are_few and is_filled and not all(map(_QUANTITY.fullmatch, values)):
        return True
    if re.search(r"\d", "".join(values)):
        try:
            table.numbers(name, allow_missing=True)
        except InputError as error:
            error.add_note("If the column is not a feature, name it in the option ignore.")
            raise
    table.warn(f"the column '{name}' holds no numbers or categories, so it is left out.")
    return False
