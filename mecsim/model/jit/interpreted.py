"""Runs a loop that was written for Numba as Python, for `NUMBA_DISABLE_JIT=1`.

The same text means other things to Python: a record has no attributes, a byte's sum overflows, and
dividing by zero raises. So each such operation is rewritten as a call of `numba_rules`. Lines and
names stay as they are, for debuggers and tracebacks.
"""

import ast
import inspect
from collections.abc import Callable
from functools import wraps
from types import CodeType
from typing import Any

import numpy as np

from mecsim.model.jit import numba_rules

_RULES = "_numba_rules"


def interpreted(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return what Python calls. Like Numba's own, it has the function as `py_func`."""
    function.__globals__[_RULES] = numba_rules
    function.__code__ = _rewritten(function.__code__)

    @wraps(function)
    def entry(*arguments: Any, **named: Any) -> Any:
        with np.errstate(all="ignore"):
            return numba_rules.boxed(function(*arguments, **named))

    vars(entry)["py_func"] = function
    return entry


def _rewritten(code: CodeType) -> CodeType:
    lines, first = inspect.getsourcelines(code)
    # Inside a function of its free names, so that a closure stays one.
    head = f"def enclosing({', '.join(code.co_freevars)}):\n"
    tree: Any = ast.parse(head + "".join(f" {line}" for line in lines))
    definition = tree.body[0].body[0]
    definition.body = [_Rewriter().visit(statement) for statement in definition.body]
    for node in ast.walk(ast.fix_missing_locations(definition)):
        if hasattr(node, "col_offset"):
            placed: Any = node
            placed.col_offset, placed.end_col_offset = (
                node.col_offset - 1,
                placed.end_col_offset - 1,
            )
    module = compile(ast.increment_lineno(tree, first - 2), code.co_filename, "exec")
    return _defined_in(_defined_in(module)).replace(co_qualname=code.co_qualname)


def _defined_in(code: CodeType) -> CodeType:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)][-1]


def _rule(name: str, *arguments: ast.expr) -> ast.Call:
    rule = ast.Attribute(ast.Name(_RULES, ast.Load()), name, ast.Load())
    return ast.Call(rule, list(arguments), [])


def _name_of(operator: ast.AST) -> ast.Constant:
    return ast.Constant(type(operator).__name__)


class _Rewriter(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> Any:
        return ast.copy_location(super().visit(node), node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        return _rule("binary", _name_of(node.op), self.visit(node.left), self.visit(node.right))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if isinstance(node.op, ast.Not) or isinstance(node.operand, ast.Constant):
            return self.generic_visit(node)
        return _rule("unary", _name_of(node.op), self.visit(node.operand))

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        node.func = _rule("callee", node.func)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        owner, name = self.visit(node.value), ast.Constant(node.attr)
        if isinstance(node.ctx, ast.Store):
            return ast.Subscript(_rule("Cells", owner), name, ast.Store())
        return _rule("member", owner, name)

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Store):
            node.value = _rule("Cells", node.value)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        operator, target, value = _name_of(node.op), self.visit(node.target), self.visit(node.value)
        if isinstance(target, ast.Name):
            old = ast.Name(target.id, ast.Load())
            return ast.Assign([target], _rule("augmented", operator, old, value))
        # Reading a cell gives a function that updates it, so that its place is worked out once.
        update = ast.Subscript(target.value, target.slice, ast.Load())
        return ast.Expr(ast.Call(update, [operator, value], []))
