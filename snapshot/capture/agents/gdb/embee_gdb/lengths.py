"""The mapping's `[length]` lines, which say how much of an array may be read.

A length is a member, a path of members, a number, or `plus`, `minus` and `mul` of those. All of
these happen to be Python syntax too, so Python's parser serves.
"""

import ast
import operator
from collections.abc import Callable, Mapping, Sequence

import gdb

from . import layout
from .memory import value_at

_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "plus": operator.add,
    "add": operator.add,
    "minus": operator.sub,
    "sub": operator.sub,
    "mul": operator.mul,
}


class LengthError(Exception):
    """A `[length]` line that cannot be followed."""


def counter(
    lines: Sequence[Mapping[str, str]], owners: Sequence[str], record: gdb.Type, field: str
) -> Callable[[int], int] | None:
    """What gives, for the address of a record, the length of one of its fields."""
    for line in lines:
        typed = layout.name_parts(line["owner"])
        fits = any(layout.name_parts(owner)[-len(typed) :] == typed for owner in owners)
        if fits and line["field"] == field:
            return _compile(line, record)
    return None


def _compile(line: Mapping[str, str], record: gdb.Type) -> Callable[[int], int]:
    problem = f'[length] {line["owner"]}.{line["field"]} = "{line["length"]}"'
    try:
        tree = ast.parse(line["length"].strip(), mode="eval").body
    except SyntaxError:
        # A member may be named like a Python keyword.
        tree = ast.Name(line["length"])

    def count(address: int) -> int:
        try:
            return int(_evaluate(tree, value_at(address, record)))
        except gdb.MemoryError:
            return -1
        except (gdb.error, ValueError) as error:
            raise LengthError(f"{problem}: {error}") from None

    return count


def _evaluate(tree: ast.expr, this: gdb.Value) -> gdb.Value:
    match tree:
        case ast.Constant(value=int(number)):
            return gdb.Value(number)
        case ast.Name(id=name):
            return this if name == "this" else this[name]
        case ast.Attribute(value=owner, attr=name):
            return _evaluate(owner, this)[name]
        case ast.Subscript(value=ast.Name(id=name), slice=ast.Tuple(elts=[left, right])) | (
            ast.Subscript(value=ast.Attribute(value=left, attr=name), slice=right)
        ) if name in _ARITHMETIC:
            operands = int(_evaluate(left, this)), int(_evaluate(right, this))
            return gdb.Value(_ARITHMETIC[name](*operands))
    raise ValueError("capture follows only members, numbers, plus, minus and mul")
