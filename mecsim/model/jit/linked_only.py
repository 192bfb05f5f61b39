"""Spares Numba needless work on the functions that only compiled functions call."""

from typing import Any

from numba import types
from numba.core import event
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


def compile_for_wide_types(dispatcher: Any) -> None:
    """Numba would compile anew for each constant that is passed, and each width of integer.

    Its arithmetic takes them all to 64 bits anyway, and LLVM folds the constants as it inlines.
    """
    compile_for = dispatcher.compile
    dispatcher.compile = lambda arguments: compile_for(tuple(map(_widened, arguments)))


def _widened(kind: Any) -> Any:
    if isinstance(kind, types.Boolean):
        return types.boolean
    return types.int64 if isinstance(kind, types.Integer) and kind.signed else kind


class LinkedOnly(Compiler):  # type: ignore[misc]
    """Stops short of machine code.

    Numba optimises each function and makes machine code of it, then links it into its caller and
    does both again. A formula that lies four calls deep is compiled five times, and run in one.
    """

    def define_pipelines(self) -> Any:
        state = self.state
        state.library = _Unfinished(state.targetctx.codegen(), state.func_id.func_qualname)
        return super().define_pipelines()


class LibraryLinkedOnly(event.Listener):  # type: ignore[misc]
    """Does the same for Numba's own inner functions, such as its `np.empty` for each dtype."""

    def on_start(self, compiling: Any) -> None:
        dispatcher = compiling.data["dispatcher"]
        is_numbas = str(dispatcher.py_func.__module__).startswith("numba.")
        if is_numbas and dispatcher.targetoptions.get("no_cpython_wrapper"):
            dispatcher.targetoptions["no_cfunc_wrapper"] = True
            dispatcher._compiler.pipeline_class = LinkedOnly  # noqa: SLF001 (no public way)

    def on_end(self, compiling: Any) -> None:
        pass


class _Unfinished(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        """If Numba renames this step, it takes it again, which only costs time."""
        self._shared_module = self._final_module.clone()  # what callers get
        for function in self._shared_module.functions:
            if not function.is_declaration and function.linkage.name == "external":
                function.linkage = "linkonce_odr"  # a caller may get it by several ways
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"  # of which LLVM makes no code
