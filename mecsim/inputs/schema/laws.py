"""A task's size or work as one value, or as a law that each task draws from."""

import math
from collections.abc import Mapping
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Discriminator, Field, Tag, model_validator

from mecsim.inputs.schema import units
from mecsim.inputs.schema.keys import key
from mecsim.inputs.schema.validation import BRANCH, Problem, Section

_FORMS = (["min", "max"], ["exponential"], ["median", "sigma"])


class Law(Section):
    min: units.Positive | None = key(None, "The lower end of a uniform distribution.")
    max: units.Positive | None = key(None, "Its upper end.")
    exponential: units.Positive | None = key(None, "The mean of an exponential distribution.")
    median: units.Positive | None = key(None, "The median of a log-normal distribution.")
    sigma: Annotated[float, Field(ge=0, le=5)] | None = key(
        None, "With `median`: the standard deviation of the natural logarithm."
    )

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if [name for name, value in self if value is not None] not in _FORMS:
            raise Problem("must be {min, max}, {exponential: MEAN} or {median, sigma}")
        if self.min and self.max and self.min > self.max:
            raise Problem(f"min ({self.min:g}) is above max ({self.max:g})")
        return self

    @property
    def mean(self) -> float:
        if self.median:
            return self.median * math.exp((self.sigma or 0) ** 2 / 2)
        return self.exponential or ((self.min or 0) + (self.max or 0)) / 2

    def at_quantile(self, quantile: NDArray[np.float64]) -> NDArray[np.float64]:
        """The inverse of the law, which turns uniform draws into values."""
        if self.min and self.max:
            return self.min + (self.max - self.min) * quantile
        if self.exponential:
            values = -self.exponential * np.log1p(-quantile)
        else:
            from scipy.special import ndtri

            values = (self.median or 0) * np.exp((self.sigma or 0) * ndtri(quantile.clip(1e-300)))
        return np.asarray(values.clip(units.SMALLEST))


class SizeLaw(Law):
    min: units.PositiveBits | None = key(None, "The lower end of a uniform distribution.")
    max: units.PositiveBits | None = key(None, "Its upper end.")
    exponential: units.PositiveBits | None = key(None, "The mean of an exponential distribution.")
    median: units.PositiveBits | None = key(None, "The median of a log-normal distribution.")


def mean_of(value: float | Law) -> float:
    return value.mean if isinstance(value, Law) else value


_FIXED, _DRAWN = Tag(f"{BRANCH}fixed"), Tag(f"{BRANCH}drawn")
_BY_FORM = Discriminator(lambda v: (_DRAWN if isinstance(v, Mapping | Law) else _FIXED).tag)

Size = Annotated[Annotated[units.PositiveBits, _FIXED] | Annotated[SizeLaw, _DRAWN], _BY_FORM]
CyclesPerBit = Annotated[Annotated[units.Positive, _FIXED] | Annotated[Law, _DRAWN], _BY_FORM]
