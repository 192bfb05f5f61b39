"""Two things that a compiled loop can tell the processor, and that Numba has no word for."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core.cgutils import get_item_pointer
from numba.extending import intrinsic

from mecsim.model.jit.arrays import Integers, Records, inlined

_CACHED_DEVICES = 1000  # a table of so few stays in the cache by itself
_AHEAD = 96  # entries; enough to outlast a wait for memory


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
def entry_ahead(table: Records, rows: Integers, entry: Any) -> Any:
    """In a pass over `table[rows[entry]]`, the entry whose cell to `prefetch` now, or 0 if none."""
    later = np.uint64(entry) + np.uint64(_AHEAD)
    return later if len(table) > _CACHED_DEVICES and later < np.uint64(len(rows)) else np.uint64(0)


@_hint(lambda table, row, column: None)
def prefetch(typing: Any, table: Any, row: Any, column: Any) -> Any:
    """Send for a cell that will soon be needed. An index that is out of range does no harm."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        held, word = context.make_array(table)(context, builder, arguments[0]), ir.IntType(32)
        cell = get_item_pointer(context, builder, table, held, arguments[1:])
        address = builder.bitcast(cell, ir.IntType(8).as_pointer())
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, [address, word(0), word(0), word(1)])  # to read, once, as data

    return types.none(table, types.intp, types.intp), emit
