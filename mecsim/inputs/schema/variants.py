"""The `variants` of a task type: the ways in which it can be uploaded."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from mecsim.inputs.schema import units
from mecsim.inputs.schema.keys import Name, key
from mecsim.inputs.schema.validation import Problem, Section

MAX_VARIANTS = 100  # of one type


def _not_a_law(size: Any) -> Any:
    if isinstance(size, Mapping):
        raise ValueError("must be one value. Give the law to the type's size, and set size_ratio")
    return size


class Variant(Section):
    name: Name | None = key(None, "What the results call it. By default, its number from 0.")
    size: Annotated[units.PositiveBits, BeforeValidator(_not_a_law)] | None = key(
        None, "The bits that it uploads. By default, the task's own."
    )
    size_ratio: units.Positive | None = key(
        None, "In place of `size`: a multiple of the task's own size."
    )
    prepare_cycles: units.Cycles | None = key(
        None, "The device's cycles before the upload. By default, the type's."
    )
    edge_cycles: units.Cycles | None = key(None, "The node's cycles. By default, the type's.")
    download_size: units.Bits | None = key(None, "The size of the answer. By default, the type's.")
    quality: units.Share = key(1, "How good its answer is, from 0 to 1.")

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        if self.size and self.size_ratio:
            raise Problem("this and size say the same thing. Keep one of the two", "size_ratio")
        return self


def names_of(given: Sequence[str | None]) -> list[str]:
    """One without a name goes by its number."""
    names = [name or str(number) for number, name in enumerate(given)]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"two variants are called '{twice[0]}'. Rename one")
    return names


def _named_apart(variants: tuple[Variant, ...]) -> tuple[Variant, ...]:
    names_of([variant.name for variant in variants])
    return variants


Variants = Annotated[
    tuple[Variant, ...], Field(min_length=1, max_length=MAX_VARIANTS), AfterValidator(_named_apart)
]
