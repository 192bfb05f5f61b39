"""Which projection to fit, and with what options."""

from dataclasses import dataclass, fields
from typing import Annotated, Literal, get_args

from pydantic import Field, TypeAdapter, ValidationError

from mecsim.errors import InputError, suggestion
from mecsim.inputs.schema.units import NUMBER, Count, Positive, Whole
from mecsim.projection.quantiser import MAX_BITS

MethodName = Literal["sp", "kp", "conditional", "raw", "pca", "lda", "random", "label"]
METHODS: tuple[MethodName, ...] = get_args(MethodName)

_OPTIONS_USED = {
    "sp": {"dimensions", "bits", "rho"},
    "kp": {"dimensions", "bits", "rho", "gamma", "landmarks"},
    "conditional": {"dimensions", "bits", "rho", "gamma", "landmarks", "penalty"},
    "raw": {"bits"},
    "pca": {"dimensions", "bits"},
    "lda": {"dimensions", "bits"},
    "random": {"dimensions", "bits"},
    "label": set(),
}


@dataclass(kw_only=True)
class Setting:
    """A method and its options. A method ignores those it has no use for."""

    method: MethodName = "conditional"
    dimensions: Count | None = None  # d; by default one less than the intended classes
    bits: Annotated[Count, Field(le=MAX_BITS)] | None = None  # per dimension; None is float32
    rho: Positive | None = None  # the ridge ρ; its default depends on the method
    gamma: Positive | None = None  # the RBF kernel's γ; by default 1 / features
    landmarks: Count | None = None  # Nyström features for kp and conditional
    penalty: Annotated[float, Field(ge=0), NUMBER] = 10.0  # conditional's weight on S_c
    rescale: bool = True  # first map each feature's range onto [−1, 1]
    seed: Annotated[Whole, Field(lt=2**32)] = 0


_VALIDATOR = TypeAdapter(Setting)


def effective(setting: Setting) -> Setting:
    """Validate a setting and reset the options that its method ignores."""
    if setting.method not in METHODS:
        hint = suggestion(str(setting.method), METHODS)
        raise InputError(f"There is no method '{setting.method}'. {hint}")
    given = {field.name: getattr(setting, field.name) for field in fields(Setting)}
    try:
        valid = _VALIDATOR.validate_python(given)
    except ValidationError as error:
        first = error.errors()[0]
        problem = first["msg"].removeprefix("Value error, ").removeprefix("Input ")
        raise InputError(f"{first['loc'][0]} is {first['input']}: {problem}.") from None
    used = _OPTIONS_USED[valid.method] | {"method", "rescale", "seed"}
    if valid.method == "conditional" and not valid.landmarks:
        used -= {"gamma"}
    return Setting(**{name: getattr(valid, name) for name in used})
