"""Finds the value that was likely mistyped, by trying other readings of each unusual one."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pydantic import BaseModel

from mecsim.errors import InputError
from mecsim.experiment.analysis.glossary import scale_of
from mecsim.inputs.documents import Key
from mecsim.inputs.loading import changed
from mecsim.inputs.schema import units
from mecsim.inputs.schema.scenario import Scenario
from mecsim.inputs.schema.spans import Span
from mecsim.model.plugins.column import Column

PHYSICAL = ("devices", "channel", "tasks", "edge", "area")

_DIMENSIONS = {dimension.symbol: dimension for dimension in units.DIMENSIONS if dimension.symbol}
_MAX_SUSPECTS = 12


class Suspect(NamedTuple):
    key: Key
    value: float
    unit: str
    usual: float
    meant: float = math.nan  # the other reading that is being tried

    @property
    def advice(self) -> str:
        given, meant = (_written(value, self.unit) for value in (self.value, self.meant))
        if self.meant == self.usual:
            return f"{_dotted(self.key)} is {given}, where {meant} is usual."
        return f"{_dotted(self.key)} is {given}: is {meant} meant?"


def amplifying_gains(scenario: Scenario) -> Iterator[str]:
    """No channel gives out more than it takes in. A margin, 0 dB by default, is no gain."""
    for key, value, unit, usual, _ in _settings(scenario):
        if unit == "dB" and value > 1 > usual:
            doubt = f"{_written(value, unit)} is above 0 dB. Is its minus sign missing?"
            yield str(scenario.origin.error(key, doubt))


def likely_mistakes(scenario: Scenario, is_cured: Callable[[Scenario], bool]) -> list[Suspect]:
    """The fewest other readings that cure a scenario, trying the oddest values first."""

    def cure(mistakes: Sequence[Suspect]) -> bool:
        try:
            return is_cured(changed(scenario, [(_dotted(s.key), s.meant, None) for s in mistakes]))
        except InputError:
            return False

    unusual = [setting for setting in _settings(scenario) if setting.value != setting.usual]
    unusual.sort(key=lambda setting: -_apart(setting.value, setting.usual))
    suspects = [
        [s._replace(meant=meant) for meant in _readings(s)] for s in unusual[:_MAX_SUSPECTS]
    ]
    for mistake in (mistake for readings in suspects for mistake in readings):
        if cure([mistake]):
            return [mistake]
    together = [readings[0] for readings in suspects]
    if not cure(together):
        return []
    for mistake in together[::-1]:
        if cure(others := [other for other in together if other is not mistake]):
            together = others
    return together


def _readings(setting: Suspect) -> list[float]:
    """The value with a minus sign or another prefix, the nearest to the usual first."""
    _, value, unit, usual, _ = setting
    if not (unit and value):
        return [usual]
    if decibels := _DIMENSIONS[unit].decibels:
        zero = next(iter(decibels.values()))
        others = [zero**2 / value] if value > zero and usual < zero else []
    else:
        others = [value * (10.0 if unit == "m" else 1000.0) ** n for n in range(-4, 5) if n]
    nearer = [other for other in others if _apart(other, usual) < _apart(value, usual)]
    return [*sorted(nearer, key=lambda other: _apart(other, usual))[:2], usual]


def _settings(scenario: Scenario) -> Iterator[Suspect]:
    for section in PHYSICAL:
        yield from _inside(getattr(scenario, section), (section,))


def _inside(node: Any, at: Key) -> Iterator[Suspect]:
    if isinstance(node, Mapping):
        for name, part in node.items():
            yield from _inside(part, (*at, name))
    elif isinstance(node, tuple) and at[-1] == "variants":
        yield from _inside(dict(enumerate(node)), at)
    elif isinstance(node, BaseModel):
        for name, info in type(node).model_fields.items():
            value = getattr(node, name)
            value = value.max if isinstance(value, Span) else value
            if not isinstance(value, float):
                yield from _inside(value, (*at, name))
            else:
                unit = units.symbol_of([info.annotation, *info.metadata])
                if usual := _usual(info.default, unit):
                    yield Suspect((*at, name), value, unit, usual)


def _usual(default: object, unit: str) -> float | None:
    """The key's default, or else the example of its unit."""
    dimension = _DIMENSIONS.get(unit, units.NUMBER)
    if default and isinstance(default, str | int | float):
        return dimension.to_si(default)
    return dimension.to_si(dimension.example.partition(" or ")[0]) if unit else None


def _apart(one: float, other: float) -> float:
    return abs(math.log(one / other)) if one else 0


def _dotted(key: Key) -> str:
    return ".".join(map(str, key))


def _written(value: float, unit: str) -> str:
    if unit == "W/Hz":
        return f"{10 * math.log10(value / 1e-3):.6g} dBm/Hz"
    return scale_of(Column("", unit), value).text(value)
