"""Two things that a compiled loop can tell the processor, and that Numba has no word for."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core.cgutils import get_item_pointer, unpack_tuple
from numba.extending import intrinsic

from mecsim.model.jit.arrays import Integers, Records, inlined

_CACHED_DEVICES = 1000  # a table of so few stays in the cache by itself
_AHEAD = 24  # entries


def _hint(plain: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Declare an intrinsic, and what stands in for it when nothing is compiled."""
    return lambda definition: plain if config.DISABLE_JIT else intrinsic(definition)


@_hint(lambda condition, chosen, other: chosen if condition else other)
def either(typing: Any, condition: Any, chosen: Any, other: Any) -> Any:
    """`chosen if condition else other`, with no branch to mispredict. Both are worked out."""
    kind = typing.unify_types(chosen, other)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        choice = builder.select(*arguments)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    return kind(types.boolean, kind, kind), emit


@inlined
def look_ahead(table: Records, rows: Integers, columns: Integers, entry: Any) -> None:
    """In a pass over `table[rows[entry], columns[entry]]`, send for a later entry's cell."""
    later = np.uint64(entry) + np.uint64(_AHEAD)
    if len(table) > _CACHED_DEVICES and later < np.uint64(len(rows)):
        _prefetch(table, (np.intp(rows[later]), np.intp(columns[later])))


@_hint(lambda array, index: None)
def _prefetch(typing: Any, array: Any, index: Any) -> Any:
    """An index that is out of range does no harm."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        held, word = context.make_array(array)(context, builder, arguments[0]), ir.IntType(32)
        cell = get_item_pointer(context, builder, array, held, unpack_tuple(builder, arguments[1]))
        address = builder.bitcast(cell, ir.IntType(8).as_pointer())
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, [address, word(0), word(3), word(1)])  # to read, soon, as data

    return types.none(array, index), emit
