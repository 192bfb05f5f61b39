"""Attributes whose values are numbered from 0, and the ways to generalise them.

An attribute starts at its finest: a public grid, or one group for each category. Every more
general value is then a run of neighbouring numbers, and a partition is the edges between runs.
"""

import math
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from mecsim.errors import InputError, suggestion
from mecsim.inputs.tables import parse_number
from mecsim.model.jit.arrays import Floats, Integers

Edges = tuple[int, ...]


def _spelling_key(value: str) -> str:
    """Reduce a category to what 'Yes', 'yes' and 'yes.' share, or '1' and '1.0'."""
    key = " ".join(unicodedata.normalize("NFKC", value).casefold().split())
    return re.sub(r"(?<=\d)[.,]0{1,2}$|(?<=\w)\.$", "", key)


def by_spelling(values: Iterable[str]) -> dict[str, list[str]]:
    """Gather the values that are likely to be one category, typed in different ways."""
    spellings: dict[str, list[str]] = {}
    for value in values:
        spellings.setdefault(_spelling_key(value), []).append(value)
    return spellings


@dataclass(frozen=True)
class Numeric:
    """Intervals from `low` to `high`. A value equal to a cut belongs to the interval below it."""

    name: str
    low: float
    high: float
    cuts: tuple[float, ...]

    def __post_init__(self) -> None:
        points = (-math.inf, self.low, *self.cuts, self.high, math.inf)
        if not all(lower < upper for lower, upper in pairwise(points)):
            raise InputError(f"'{self.name}' needs finite bounds and cuts in rising order.")

    def __len__(self) -> int:
        return len(self.cuts) + 1

    def encode(self, value: object) -> float:
        """Check a value against the bounds, and return it as a number."""
        try:
            number = parse_number(value)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None
        if not self.low <= number <= self.high:
            raise InputError(f"{self.name}: {value} is out of bounds. It takes {self.domain}.")
        return number

    def numbers(self, encoded: Floats) -> Integers:
        """Return the interval that each value falls in."""
        return np.searchsorted(self.cuts, encoded)

    def refinements(self, start: int, stop: int) -> list[Edges]:
        """List the ways to split a run of intervals: in two, at any point inside it."""
        return [(start, point, stop) for point in range(start + 1, stop)]

    def generalised(self, edges: Sequence[int]) -> "Numeric":
        """Merge the intervals between each two edges."""
        return replace(self, cuts=tuple(self.cuts[edge - 1] for edge in edges[1:-1]))

    @property
    def domain(self) -> str:
        """The values that it takes, in words."""
        return f"{self.low:.12g} to {self.high:.12g}"

    def describe(self, numbers: Sequence[int]) -> str:
        """Put neighbouring intervals into words."""
        above = f"{self.cuts[numbers[0] - 1]:.12g}" if numbers[0] else ""
        up_to = f" ≤ {self.cuts[numbers[-1]]:.12g}" if numbers[-1] < len(self.cuts) else ""
        if above and up_to:
            return f"{above} < {self.name}{up_to}"
        return f"{self.name}{up_to or f' > {above}'}"


@dataclass(frozen=True)
class Group:
    """Categories that go by one name."""

    name: str
    values: tuple[str, ...]


@dataclass(frozen=True)
class Categorical:
    """Groups of categories. `taxonomy` holds the wider groups that they can merge into."""

    name: str
    groups: tuple[Group, ...]
    taxonomy: tuple[Group, ...] = ()

    def __post_init__(self) -> None:
        if not self.groups or not all(group.values for group in (*self.groups, *self.taxonomy)):
            raise InputError(f"'{self.name}' has an empty list of values.")
        for position, value in enumerate(self.values):
            if self._positions[value] != position:
                raise InputError(f"'{self.name}' lists the value '{value}' twice.")

    @classmethod
    def of(cls, name: str, values: Sequence[str], taxonomy: Sequence[Group] = ()) -> "Categorical":
        """Give each value a group of its own."""
        return cls(name, tuple(Group(value, (value,)) for value in values), tuple(taxonomy))

    def __len__(self) -> int:
        return len(self.groups)

    @cached_property
    def values(self) -> tuple[str, ...]:
        """Every category, group by group."""
        return tuple(value for group in self.groups for value in group.values)

    def encode(self, value: object) -> float:
        """Return a category's position in `values`. Its exact spelling wins over a near one."""
        text = unicodedata.normalize("NFC", str(value).strip())
        if text in self._positions:
            return self._positions[text]
        near = self._spellings.get(_spelling_key(text), [])
        if len(near) == 1:
            return self._positions[near[0]]
        hint = f"It may be {' or '.join(near)}." if near else suggestion(text, self.values)
        raise InputError(f"{self.name}: '{text}' is not one of its values. {hint}")

    def numbers(self, encoded: Floats) -> Integers:
        """Return the group that each position falls in."""
        ends = np.cumsum([len(group.values) for group in self.groups])
        return np.searchsorted(ends, encoded, side="right")

    def refinements(self, start: int, stop: int) -> list[Edges]:
        """List the one way to split a node of the taxonomy, into its children. A leaf has none."""
        if stop - start == 1:
            return []
        inner = [
            (a, b) for a, b in self._names if start <= a and b <= stop and b - a < stop - start
        ]
        hidden = {edge for a, b in inner for edge in range(a + 1, b)}
        return [tuple(edge for edge in range(start, stop + 1) if edge not in hidden)]

    def generalised(self, edges: Sequence[int]) -> "Categorical":
        """Merge the groups between each two edges, which must be a node of the taxonomy."""
        merged = (
            Group(
                self._names.get((start, stop), "any"),
                tuple(value for group in self.groups[start:stop] for value in group.values),
            )
            for start, stop in pairwise(edges)
        )
        return Categorical(self.name, tuple(merged))

    @property
    def domain(self) -> str:
        """The values that it takes, in words."""
        return ", ".join(self.values)

    def describe(self, numbers: Sequence[int]) -> str:
        """Put some of the groups into words."""
        return f"{self.name} = {' | '.join(self.groups[number].name for number in numbers)}"

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {value: position for position, value in enumerate(self.values)}

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        return by_spelling(self.values)

    @cached_property
    def _names(self) -> dict[tuple[int, int], str]:
        """The name of each run of groups that is a node of the taxonomy."""
        firsts = [self._positions[group.values[0]] for group in self.groups]
        names = {}
        for node in (*self.taxonomy, *self.groups):
            first = self._positions[node.values[0]]
            run = bisect_left(firsts, first), bisect_left(firsts, first + len(node.values))
            names[run] = node.name
        return names


Attribute = Numeric | Categorical
