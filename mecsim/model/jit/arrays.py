"""Array types, and the decorators that compile loops over them."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.signedinteger[Any]]
Flags = NDArray[np.bool_]
Records = NDArray[Any]

Function = TypeVar("Function", bound=Callable[..., Any])
Array = TypeVar("Array", bound=NDArray[Any])


def compiled(function: Function) -> Function:
    """Compile with Numba on first use. Dividing by zero gives infinity, as in NumPy."""
    return _cached(function)


def in_place(function: Function) -> Function:
    """Compile a function that makes and returns no array, and so needs no reference counts."""
    return _cached(function, _nrt=False)


def inlined(function: Function) -> Function:
    """Compile a small function, which makes no array, into each of its compiled callers."""
    return _internal(function, forceinline=True)


def spliced(function: Function) -> Function:
    """The same for one that returns records, which a call could only return as copies."""
    return _internal(function, inline="always")


def subroutine(function: Function) -> Function:
    """Compile a function that makes no array, and that only compiled functions call."""
    return _internal(function)


def anywhere(function: Function) -> Function:
    """Leave a formula to Python and its arrays, and inline it into any compiled caller."""
    from numba.extending import register_jitable

    from mecsim.model.jit.linked_only import LinkedOnly

    options = {"error_model": "numpy", "_nrt": False, "forceinline": True}
    register_jitable(pipeline_class=LinkedOnly, **options)(function)
    vars(function).update(py_func=function, targetoptions={})  # so that the cache follows its code
    return function


def _internal(function: Function, **options: Any) -> Function:
    from numba.extending import is_jitted

    from mecsim.model.jit.linked_only import LinkedOnly, compile_for_wide_types

    options |= {"_nrt": False, "no_cpython_wrapper": True, "pipeline_class": LinkedOnly}
    if is_jitted(dispatcher := _jit(function, **options)):
        compile_for_wide_types(dispatcher)
    return cast(Function, dispatcher)


def _cached(function: Function, **options: bool) -> Function:
    from numba.extending import is_jitted

    from mecsim.model.jit.kernel_cache import KernelCache

    dispatcher = _jit(function, nogil=True, **options)
    if is_jitted(dispatcher):
        # With no folder to write to, Numba refuses to cache; compiling each time still works.
        with suppress(RuntimeError):
            dispatcher._cache = cache = KernelCache(dispatcher)
            dispatcher.compile = cache.compile
    return cast(Function, dispatcher)


def _jit(function: Callable[..., Any], **options: Any) -> Any:
    from numba import config, njit

    if config.DISABLE_JIT:
        from mecsim.model.jit.interpreted import interpreted

        return interpreted(function)
    return njit(error_model="numpy", no_cfunc_wrapper=True, **options)(function)


def read_only(array: Array) -> Array:
    """Return a view that a plug-in cannot change by accident."""
    view = array.view()
    view.setflags(write=False)
    return view


def as_grid(value: ArrayLike, shape: tuple[int, ...], dtype: type[np.generic]) -> Records:
    """Broadcast into a contiguous, read-only array, copying only if that is needed."""
    array = np.asarray(value)
    if array.shape == shape:
        return read_only(np.ascontiguousarray(array, dtype))
    grid = np.empty(shape, dtype)
    grid[...] = array
    return read_only(grid)


def as_list(value: ArrayLike, shape: tuple[int, ...], dtype: type[np.generic]) -> Records:
    """The same, read row by row."""
    array = np.asarray(value)
    if array.shape == shape and array.dtype == dtype and not array.flags.writeable:
        return array.ravel() if array.flags.c_contiguous else read_only(array.ravel())
    return as_grid(array, shape, dtype).ravel()


def aligned_zeros(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Records:
    """Zeros that start on a line of the processor's cache, so that no record straddles two."""
    size = math.prod(shape) * dtype.itemsize
    memory = np.zeros(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def ratio(part: Floats | float, whole: Floats | float) -> Floats:
    """Divide, giving NaN where there is nothing to divide by."""
    part, whole = np.broadcast_arrays(part, whole)
    quotient: Floats = np.divide(part, whole, out=np.full(part.shape, np.nan), where=whole > 0)
    return quotient
