"""Lets the marked functions run as Python, with the 64-bit integers that machine code has.

Each gets new bytecode in which sums, products and left shifts wrap around. Its file, lines and
variables stay, and no frame is added, so a debugger or coverage sees the source as it is written.
"""

import ast
import functools
import inspect
from pathlib import Path
from types import CodeType

from cuda_pitfalls.simulator.native import marks

_SIGN, _ALL_BITS = 1 << 63, (1 << 64) - 1
_MAY_OVERFLOW = (ast.Add, ast.Sub, ast.Mult, ast.LShift, ast.USub)


class _WrapAround(ast.NodeTransformer):
    def visit_BinOp(self, node: ast.BinOp | ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        if not isinstance(node.op, _MAY_OVERFLOW):
            return node
        raised = ast.BinOp(node, ast.Add(), ast.Constant(_SIGN))
        cut = ast.BinOp(raised, ast.BitAnd(), ast.Constant(_ALL_BITS))
        return ast.copy_location(ast.BinOp(cut, ast.Sub(), ast.Constant(_SIGN)), node)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        return self.visit_BinOp(node)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        """Memory wraps what is stored in it, so only a variable needs help."""
        if not isinstance(node.target, ast.Name):
            return self.generic_visit(node)
        result = ast.BinOp(ast.Name(node.target.id, ast.Load()), node.op, node.value)
        value = self.visit_BinOp(ast.copy_location(result, node))
        return ast.copy_location(ast.Assign([node.target], value), node)


@functools.cache
def _wrapping_code(file: str) -> dict[str, CodeType]:
    """Of each function in the file, by name."""
    tree = _WrapAround().visit(ast.parse(Path(file).read_text(encoding="utf-8")))
    module = compile(ast.fix_missing_locations(tree), file, "exec")
    return {each.co_name: each for each in module.co_consts if isinstance(each, CodeType)}


def wrap_marked() -> None:
    for function in marks.marked:
        function.__code__ = _wrapping_code(inspect.getfile(function))[function.__name__]
