"""Arithmetic for the `calculate` tool, with Python's results but no `eval` and no unbounded work."""

import ast
import operator
from collections.abc import Callable
from typing import Any

from domains.syntax import parse_expression
from domains.toolkit import ToolError

ALLOWED = "0123456789+-*/(). "
MAX_LENGTH = 2000
MAX_BITS = 4096
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: operator.pow,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}


def calculate(expression: str, refuse: Callable[[str], Exception] = ToolError) -> str:
    if not all(character in ALLOWED for character in expression):
        raise refuse("Invalid characters in expression")
    if len(expression) > MAX_LENGTH:
        raise ValueError(f"the expression is longer than {MAX_LENGTH} characters")
    return str(round(float(_evaluate(parse_expression(expression.strip()))), 2))


def _evaluate(node: ast.expr) -> Any:
    match node:
        case ast.Constant(value=int() | float() as number):
            return number
        case ast.UnaryOp():
            return OPERATORS[type(node.op)](_evaluate(node.operand))
        case ast.BinOp():
            left, right = _evaluate(node.left), _evaluate(node.right)
            whole_power = isinstance(node.op, ast.Pow) and isinstance(left, int) and isinstance(right, int)
            if whole_power and abs(left) > 1 and left.bit_length() * right > MAX_BITS:
                raise OverflowError("the result is too large")
            return OPERATORS[type(node.op)](left, right)
    raise ValueError("not an arithmetic expression")
