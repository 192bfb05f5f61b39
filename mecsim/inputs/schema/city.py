"""The sections of a city: its area, its nodes, the wires between them, and who moves how."""

import math
from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from mecsim.errors import suggestion
from mecsim.inputs.datasets.capacities import MAX_CORES
from mecsim.inputs.datasets.coordinates import MAX_REACH
from mecsim.inputs.datasets.frames import TableFile
from mecsim.inputs.datasets.places import PointFile
from mecsim.inputs.schema import units
from mecsim.inputs.schema.keys import key
from mecsim.inputs.schema.unions import one_of
from mecsim.inputs.schema.validation import Problem, Section

MAX_NODES = 100_000
LAYOUTS = ("grid", "random", "file")

SPEED = units.Dimension(
    "a speed", "m/s", "5 m/s or 30 km/h", {"m/s": Decimal(1), "km/h": 1 / Decimal("3.6")}
)
_BIT_RATE = units.Dimension(
    "a bit rate",
    "bit/s",
    "1 Gbit/s",
    {
        prefix + unit: Decimal(1000**power)
        for power, prefix in enumerate(["", "k", "M", "G", "T"])
        for unit in ("bit/s", "bps")
    },
    ambiguous=r"[kKMGT]?Bps",
    advice="Write it in bits, such as 8 Mbit/s",
)

Cores = Annotated[units.Whole, Field(le=MAX_CORES)]
Side = Annotated[units.Metres, Field(le=2 * MAX_REACH)]
Coordinate = Annotated[float, Field(ge=-1e8, le=1e8), units.DISTANCE]
Height = Annotated[float, Field(ge=0, le=1e8), units.DISTANCE]


class Area(Section):
    width: Side = key("1 km", "The city's extent, from x = 0 eastwards.")
    height: Side = key("1 km", "The city's extent, from y = 0 northwards.")


class Capacity(Section):
    cores: Cores | None = key(None, "Replaces `edge.cores` for this node.")
    frequency: units.Hertz | None = key(None, "Replaces `edge.frequency` for this node.")
    height: Height | None = key(None, "Replaces `channel.node_height` for this node.")


class Site(Capacity):
    x: Coordinate = key(..., "Metres east.")
    y: Coordinate = key(..., "Metres north.")


class Sites(PointFile):
    """A node's number, as a further key, gives that node a capacity or a height of its own."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Capacity]

    grid: tuple[units.Count, units.Count] | None = key(
        None, "`[columns, rows]` of equal cells, with a node at the centre of each."
    )
    random: Annotated[units.Count, Field(le=MAX_NODES)] | None = key(
        None, "A number of nodes to place uniformly at random, anew in each replication."
    )
    file: TableFile | None = key(None, "A table of sites. In Python it can be a DataFrame.")  # type: ignore[assignment]

    @model_validator(mode="before")
    @classmethod
    def _numbers_or_known_keys(cls, values: object) -> object:
        if not isinstance(values, Mapping):
            return values
        for name in map(str, values):
            if name not in cls.model_fields and not (name.isascii() and name.isdigit()):
                raise Problem(f"unknown key. {suggestion(name, cls.model_fields)}", name)
        if isinstance(grid := values.get("grid"), list) and len(grid) != 2:
            raise Problem("must be [columns, rows], such as [4, 4]", "grid")
        return {str(name): value for name, value in values.items()}

    @model_validator(mode="after")
    def _one_layout(self) -> Self:
        if sum(getattr(self, name) is not None for name in LAYOUTS) != 1:
            raise Problem("give one of grid, random and file, or a list of {x, y}")
        if self.within and self.file is None:
            raise Problem("this crops a file of sites. For a layout, set area", "within")
        if self.grid and math.prod(self.grid) > MAX_NODES:
            raise Problem(f"gives more nodes than the limit of {MAX_NODES:,}", "grid")
        return self


_Nodes = one_of(
    lambda value: isinstance(value, list | tuple),
    Annotated[tuple[Site, ...], Field(min_length=1, max_length=MAX_NODES)],
    Sites,
)
Nodes = Annotated[
    tuple[Site, ...] | Sites, GetPydanticSchema(lambda _, handler: handler.generate_schema(_Nodes))
]


class Handover(Section):
    step: units.PositiveSeconds = key(
        "100 ms", "How often devices move and choose their node. It is rounded up to whole slots."
    )
    hysteresis: Annotated[
        float, Field(ge=1), units.GAIN, BeforeValidator(lambda value: 1 if value == 0 else value)
    ] = key(
        "0 dB", "How much better another node's mean gain must be for a device to change to it."
    )
    interruption: units.Seconds = key(0, "How long a device cannot send after a handover.")


class Backhaul(Section):
    latency: units.Seconds = key(0, "The one-way delay between any two nodes.")
    rate: Annotated[float, Field(gt=0), _BIT_RATE] | None = key(
        None, "The bit rate at which each job and answer crosses it. By default there is no limit."
    )


class CloudNode(Section):
    latency: units.Seconds = key(
        "40 ms", "The one-way delay to the cloud, in place of `backhaul.latency`."
    )
    frequency: units.Hertz = key("10 GHz", "The cycles a second that each job gets in the cloud.")


class Choice(Section):
    model_config = ConfigDict(extra="allow")

    use: Any = key(
        ...,
        "A built-in name, `file.py:Name`, `module:Name` or, in Python, the object. Any other key "
        "is one of its options.",
    )

    @model_serializer(mode="wrap")
    def _without_absent_keys(self, dump: SerializerFunctionWrapHandler) -> Any:
        return self.use if isinstance(self.use, str) and not self.model_extra else dump(self)


Chosen = Annotated[
    Choice,
    BeforeValidator(
        lambda value: value if isinstance(value, Mapping | Choice) else {"use": value},
        json_schema_input_type=str | Choice,
    ),
]
