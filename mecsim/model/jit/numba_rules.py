"""What Numba's operations do, where Python's differ. `interpreted` has loops call these."""

import math
import operator
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

_ARITHMETIC = {"Add": "add", "Sub": "sub", "Mult": "mul", "Div": "truediv", "Pow": "pow"}
_ARITHMETIC |= {"FloorDiv": "floordiv", "Mod": "mod", "MatMult": "matmul"}
_SHIFTS = {"LShift": "lshift", "RShift": "rshift"}
_BITWISE = {"BitAnd": "and", "BitOr": "or", "BitXor": "xor"}
_NAMES = _ARITHMETIC | _SHIFTS | _BITWISE
_BINARY = {name: getattr(operator, f"__{method}__") for name, method in _NAMES.items()}
_IN_PLACE = {name: getattr(operator, f"__i{method}__") for name, method in _NAMES.items()}
_UNARY: dict[str, Any] = {"USub": operator.neg, "UAdd": operator.pos, "Invert": operator.invert}

_TYPED: dict[type, Any] = {bool: np.bool_, int: np.int64, float: np.float64, complex: np.complex128}


def typed(value: Any) -> Any:
    """A Python number as NumPy's, which overflows and divides by zero as the processor does."""
    kind = _TYPED.get(type(value))
    if kind is np.int64 and value >= 2**63:
        kind = np.uint64
    return value if kind is None else kind(value)


def boxed(value: Any) -> Any:
    """A result as Numba hands it to Python."""
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(boxed, value))
    return value.item() if isinstance(value, np.number | np.bool_) else value


@cache
def _common_type(name: str, left: type, right: type) -> Any:
    """Whole numbers are worked in 64 bits, and are unsigned only if nothing is signed."""
    kinds = [_TYPED.get(kind, kind) for kind in (left, right)]
    if name == "Div" or not all(issubclass(kind, np.integer | np.bool_) for kind in kinds):
        return None
    if name in _BITWISE and kinds == [np.bool_, np.bool_]:
        return np.bool_
    deciding = kinds[:1] if name in _SHIFTS else kinds
    return np.uint64 if all(issubclass(kind, np.unsignedinteger) for kind in deciding) else np.int64


def _operands(name: str, left: Any, right: Any) -> tuple[Any, Any]:
    kinds: Any = type(left), type(right)
    if kind := _common_type(name, *kinds):
        return kind(typed(left)), kind(typed(right))
    if isinstance(left, list | tuple) or isinstance(right, list | tuple):
        return left, right
    return typed(left), typed(right)


def binary(name: str, left: Any, right: Any) -> Any:
    if type(left) is np.float64 is type(right):  # the usual case
        return _BINARY[name](left, right)
    return _BINARY[name](*_operands(name, left, right))


def augmented(name: str, left: Any, right: Any) -> Any:
    return _IN_PLACE[name](*_operands(name, left, right))


def unary(name: str, value: Any) -> Any:
    value = typed(value)
    is_counted = name != "Invert" and isinstance(value, np.bool_)
    return _UNARY[name](np.int64(value) if is_counted else value)


def member(owner: Any, name: str) -> Any:
    """A record's field, even if it is called `size` or `real`."""
    if type(owner) is np.void or (type(owner) is np.ndarray and not hasattr(owner, name)):
        return owner[name]
    return getattr(owner, name)


class Cells:
    """An array or a record that is being written to. A number that does not fit wraps round."""

    def __init__(self, owner: Any) -> None:
        self._owner = owner

    def __setitem__(self, key: Any, value: Any) -> None:
        try:
            self._owner[key] = value
        except (OverflowError, ValueError):
            self._owner[key] = np.asarray(value).astype(self._owner[key].dtype)

    def __getitem__(self, key: Any) -> Callable[[str, Any], None]:
        old = self._owner[key]
        return lambda name, value: self.__setitem__(key, augmented(name, old, value))


def callee(function: Any) -> Any:
    return _FUNCTIONS.get(function) or getattr(function, "py_func", function)


def _lenient(function: Any, fallback: Any) -> Any:
    """NumPy's gives infinity or NaN where Python's raises, but may round otherwise than C's."""

    def call(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except (ValueError, OverflowError):
            return fallback(*map(typed, arguments))

    return call


def _cast(kind: Any) -> Any:
    return lambda value: typed(value).astype(kind)


def _extreme(choose: Any) -> Any:
    def call(*values: Any) -> Any:
        if len(values) == 2 and type(values[0]) is type(values[1]):  # the usual case
            return choose(values)
        numbers = list(map(typed, values))
        if len(numbers) > 1 and all(isinstance(number, np.generic) for number in numbers):
            return np.result_type(*numbers).type(choose(numbers))
        return choose(*values)

    return call


_MATH = (
    "sqrt",
    "exp",
    "exp2",
    "expm1",
    "log",
    "log1p",
    "log2",
    "log10",
    "pow",
    "sin",
    "cos",
    "tan",
)
_FUNCTIONS: dict[Any, Any] = {
    **{getattr(math, name): _lenient(getattr(math, name), vars(np)[name]) for name in _MATH},
    **{kind: _cast(kind) for kind in {np.dtype(code).type for code in np.typecodes["AllInteger"]}},
    int: _lenient(int, _cast(np.int64)),
    round: _lenient(round, _cast(np.int64)),
    math.floor: _lenient(math.floor, _cast(np.int64)),
    math.ceil: _lenient(math.ceil, _cast(np.int64)),
    divmod: lambda left, right: (binary("FloorDiv", left, right), binary("Mod", left, right)),
    min: _extreme(min),
    max: _extreme(max),
}
