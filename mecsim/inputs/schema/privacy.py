"""The `privacy` section of a scenario."""

from typing import Annotated, Literal

from pydantic import (
    BeforeValidator,
    GetPydanticSchema,
)

from mecsim.inputs.schema import units
from mecsim.inputs.schema.keys import key
from mecsim.inputs.schema.unions import one_of
from mecsim.inputs.schema.validation import Section


def _no_other_word(life: object) -> object:
    if isinstance(life, str) and life != "upload" and not units.split(life):
        raise ValueError(
            f"{life!r} is neither a time, such as 1 min, nor 'upload'. Leave it out for no changes"
        )
    return life


_Life = one_of(lambda value: value == "upload", Literal["upload"], units.PositiveSeconds)
PseudonymLife = Annotated[
    float | Literal["upload"] | None,
    GetPydanticSchema(lambda _, handler: handler.generate_schema(_Life | None)),
    BeforeValidator(_no_other_word),
]


class Privacy(Section):
    k: units.Count = key(5, "The k of k-anonymity. Each group has between k and 2k − 1 devices.")
    tolerance: units.Share = key(
        0.01, "θ: how far a type's share of a device's uploads may exceed the group's mean share."
    )
    protect_above: units.Share = key(
        0.05, "θ_p: PCOSA protects a type that is at least this share of some member's uploads."
    )
    pseudonym_life: PseudonymLife = key(
        None,
        "How often all pseudonyms change: a time, or `upload` for a new one with each upload. By "
        "default they never do.",
    )
