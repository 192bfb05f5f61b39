"""The sections of a device's battery, and of what charges it."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from mecsim.inputs.datasets.frames import TableFile
from mecsim.inputs.datasets.harvest_file import HarvestFile
from mecsim.inputs.schema import units
from mecsim.inputs.schema.keys import key
from mecsim.inputs.schema.validation import Problem, Section

PositiveJoules = Annotated[units.Joules, Field(gt=0)]


class Battery(Section):
    capacity: PositiveJoules = key(..., "The most energy that the battery holds.")
    initial: units.Joules | None = key(None, "Its level at the start. By default, full.")
    max_draw: PositiveJoules | None = key(None, "The most energy that it gives in one slot.")

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if (self.initial or 0) > self.capacity:
            raise Problem("this is above the capacity", "initial")
        return self


class Harvest(HarvestFile):
    power: units.Watts | None = key(
        None, "The mean power. With a file, the record is rescaled to this mean."
    )
    law: Literal["uniform", "constant"] = key(
        "uniform",
        "`uniform` draws each slot's harvest between 0 and twice the mean, and `constant` gives "
        "the mean in every slot.",
    )
    file: TableFile | None = key(None, "A record of power over time, in place of `law`.")  # type: ignore[assignment]

    @model_validator(mode="before")
    @classmethod
    def _file_as_law(cls, values: object) -> object:
        if isinstance(values, Mapping) and isinstance(law := values.get("law"), Mapping):
            return {**{name: v for name, v in values.items() if name != "law"}, **law}
        return values

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if self.power is None and self.file is None:
            raise Problem("give power or file")
        if self.area and self.file is None:
            raise Problem("this is for a record of sunlight. Give its file, or remove this", "area")
        return self

    @property
    def is_rescaled(self) -> bool:
        return self.power is not None
