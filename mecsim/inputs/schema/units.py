"""Quantities as engineers type them, into SI. A bare number is SI already."""

import math
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from numbers import Real
from typing import Annotated, Any, get_args

from pydantic import BeforeValidator, Field, GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic_core import CoreSchema, core_schema

_PREFIXES = {
    "f": -15,
    "p": -12,
    "n": -9,
    "u": -6,
    "μ": -6,
    "m": -3,
    "k": 3,
    "M": 6,
    "G": 9,
    "T": 12,
}
_QUANTITY = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?)\s*([^\d\s.,].*)?")
# Outside this span, products of valid values could leave the range of a float.
SMALLEST, LARGEST = 1e-60, 1e30


def split(text: str) -> tuple[Decimal, str] | None:
    """Separate '500 us' into its number and its unit."""
    match = _QUANTITY.fullmatch(unicodedata.normalize("NFKC", text).replace("−", "-").strip())
    return (Decimal(match[1]), (match[2] or "").replace(" ", "")) if match else None


def _prefixed(symbol: str, prefixes: str, scale: int = 1) -> dict[str, Decimal]:
    multiples = {p + symbol: scale * Decimal(10) ** _PREFIXES[p] for p in prefixes}
    return {symbol: Decimal(scale), **multiples}


@dataclass(frozen=True, eq=False)
class Dimension:
    """The units of one kind of quantity. As an annotation, it makes pydantic accept them."""

    name: str
    symbol: str
    example: str
    factors: Mapping[str, Decimal]
    decibels: Mapping[str, float] = field(default_factory=dict)  # unit -> SI value of 0 dB
    ambiguous: str = ""  # a pattern of spellings that people use for different amounts
    advice: str = ""

    def to_si(self, value: object) -> float:
        """Convert a number or a text such as '2 GHz'."""
        if isinstance(value, Real) and not isinstance(value, bool):
            if value < 0 and self.decibels:
                raise ValueError(f"{value} is negative. Add the unit, as in {self.example}")
            return _in_range(value)
        parts = split(value) if isinstance(value, str) else None
        if parts is None:
            raise ValueError(f"{value!r} is not {self.name}. Write it like {self.example}")
        number, unit = parts
        if not unit:
            return self.to_si(float(number))
        unit = self._spelling(unit)
        if unit in self.decibels:
            return _in_range(self.decibels[unit] * 10 ** max(-99, min(99, float(number) / 10)))
        return _in_range(float(number * self.factors[unit]))

    def _spelling(self, unit: str) -> str:
        known = [*self.factors, *self.decibels]
        if unit in known:
            return unit
        if self.ambiguous and re.fullmatch(self.ambiguous, unit):
            raise ValueError(f"'{unit}' is ambiguous. {self.advice}")
        for spelling in known:
            if spelling.casefold() == unit.casefold():
                if spelling[0] + unit[0] in ("mM", "Mm", "pP"):
                    raise ValueError(f"'{unit}' is ambiguous: case matters. Is it '{spelling}'?")
                return spelling
        raise ValueError(f"'{unit}' is not a unit of {self.name}. Write it like {self.example}")

    def __get_pydantic_core_schema__(
        self, source: Any, handler: GetCoreSchemaHandler
    ) -> CoreSchema:
        return core_schema.no_info_before_validator_function(self.to_si, handler(source))

    def __get_pydantic_json_schema__(
        self, schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> dict[str, Any]:
        return {"type": ["number", "string"], "examples": [self.example]}


def _in_range(value: Any) -> float:
    if value != value or abs(value) == math.inf:
        raise ValueError(f"must be a finite number, not {value}")
    if value and not SMALLEST <= abs(value) <= LARGEST:
        raise ValueError(f"must lie between {SMALLEST:g} and {LARGEST:g} in SI units")
    return float(value)


def _whole(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"must be a whole number, not {str(value).lower()}")
    return value


TIME = Dimension(
    "a time",
    "s",
    "1 ms",
    _prefixed("s", "nuμm") | _prefixed("sec", "uμm") | {"min": Decimal(60), "h": Decimal(3600)},
)
FREQUENCY = Dimension("a frequency", "Hz", "2 GHz", _prefixed("Hz", "kMGT"))
POWER = Dimension("a power", "W", "1 W or 30 dBm", _prefixed("W", "nuμmk"), {"dBm": 1e-3, "dBW": 1})
ENERGY = Dimension("an energy", "J", "4 mJ", _prefixed("J", "pnuμmk"))
DISTANCE = Dimension("a distance", "m", "30 m", _prefixed("m", "k"))
SURFACE = Dimension(
    "an area",
    "m²",
    "25 cm^2",
    {
        f"{prefix}m{square}": Decimal(10) ** power
        for prefix, power in (("", 0), ("c", -4), ("m", -6))
        for square in ("2", "^2")
    },
)
GAIN = Dimension("a gain", "dB", "-90 dB", {}, {"dB": 1})
NOISE = Dimension(
    "a noise density",
    "W/Hz",
    "1e-19 W/Hz or -174 dBm/Hz",
    _prefixed("W/Hz", "fpnuμm"),
    {"dBm/Hz": 1e-3, "dBW/Hz": 1},
)
SIZE = Dimension(
    "a size",
    "bit",
    "1 kbit or 1 kB",
    {
        **_prefixed("bit", "kMG"),
        **_prefixed("bits", "kMG"),
        **_prefixed("B", "kMG", 8),
        **_prefixed("byte", "kMG", 8),
        **_prefixed("bytes", "kMG", 8),
        **{f"{p}iB": Decimal(8 * 1024**n) for n, p in enumerate("KMG", start=1)},
    },
    ambiguous=r"([kKmMgG]i?)?b|KB",
    advice="Write kbit for 1000 bits, kB for 1000 bytes or KiB for 1024 bytes",
)
CYCLES = Dimension("a number of cycles", "cycles", "2e6 or 2 Mcycles", _prefixed("cycles", "kMG"))
SHARE = Dimension("a share", "", "0.05 or 5%", {"%": Decimal("0.01")})
NUMBER = Dimension("a plain number", "", "1000 or 1e-28", {})
DIMENSIONS = (TIME, FREQUENCY, POWER, ENERGY, DISTANCE, GAIN, NOISE, SIZE, CYCLES, SHARE, SURFACE)

Seconds = Annotated[float, Field(ge=0), TIME]
"""Annotates an option that is a time, so that it accepts `5 ms` as well as a number."""
Hertz = Annotated[float, Field(gt=0), FREQUENCY]
"""Annotates an option that is a frequency, such as `2 GHz`."""
Watts = Annotated[float, Field(ge=0), POWER]
"""Annotates an option that is a power, such as `200 mW` or `23 dBm`."""
Joules = Annotated[float, Field(ge=0), ENERGY]
"""Annotates an option that is an energy, such as `4 mJ`."""
Metres = Annotated[float, Field(gt=0), DISTANCE]
Gain = Annotated[float, Field(gt=0), GAIN]
NoiseDensity = Annotated[float, Field(gt=0), NOISE]
Bits = Annotated[float, Field(ge=0), SIZE]
"""Annotates an option that is a size, such as `1 kbit` or `1 kB`."""
Cycles = Annotated[float, Field(ge=0), CYCLES]
"""Annotates an option that is a processor's work, such as `2 Mcycles`."""
Share = Annotated[float, Field(ge=0, le=1), SHARE]
"""Annotates an option that is between 0 and 1, such as `0.05` or `5%`."""
Positive = Annotated[float, Field(gt=0), NUMBER]
Whole = Annotated[int, Field(ge=0), BeforeValidator(_whole)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_whole)]
PositiveSeconds = Annotated[float, Field(gt=0), TIME]
PositiveWatts = Annotated[float, Field(gt=0), POWER]
PositiveBits = Annotated[float, Field(gt=0), SIZE]


def symbol_of(annotation: object) -> str:
    """Return the unit that an annotated type is shown in, or '' for a plain value."""
    if isinstance(annotation, Dimension):
        return annotation.symbol
    if isinstance(annotation, BeforeValidator):
        return symbol_of(annotation.json_schema_input_type)
    inner = annotation if isinstance(annotation, list) else get_args(annotation)
    return next(filter(None, map(symbol_of, inner)), "")
