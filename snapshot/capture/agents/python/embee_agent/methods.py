"""Says which methods `Class.*` stands for. Capture and the test hook both go by this."""

import functools
import types
from collections.abc import Iterable
from typing import Any, NamedTuple

from . import classes, natives

_OPERATORS = "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor"

# The special methods by which a program changes an object. Others, such as `__hash__` or
# `__setattr__`, also run on objects that are half built.
_PUBLIC_SPECIALS = frozenset(
    f"__{name}__"
    for name in (
        *("init", "copy", "call", "next", "anext", "enter", "exit", "aenter", "aexit"),
        *("getitem", "setitem", "delitem", "lshift", "rshift"),
        *(f"i{operator}" for operator in _OPERATORS.split()),
    )
)

# `copy` and `pickle` call these while a whole graph of objects is still being put together.
BUILDERS = frozenset({"__deepcopy__", "__setstate__"})

_MOST_WRAPPERS = 64


class Method(NamedTuple):
    """A function behind a member of a class."""

    label: str
    """How the account names the member: `Cache.put`, after the class that defines it."""
    name: str
    function: types.FunctionType | None
    """None where only the code is known."""
    is_wrapper: bool
    """Whether it is a decorator's function around the method that the program wrote."""


def is_public(method: str) -> bool:
    """Whether `Class.*` covers a method of this name. A `main` would enclose every other call."""
    return (not method.startswith(("_", "<")) and method != "main") or method in _PUBLIC_SPECIALS


def label(owner: type, name: str) -> str:
    """The name of a method in the account."""
    return f"{classes.qualified_name(owner).rpartition('<locals>.')[2]}.{name}"


def functions_behind(member: object, name: str) -> list[types.FunctionType]:
    """The functions that run for a method or a property's setter, seen through decorators."""
    if issubclass(type(member), classmethod | staticmethod | type | functools.cached_property):
        return []
    found: list[types.FunctionType] = []
    # A function that is found in a closure may be a mere helper, unless it has the method's name.
    pending: list[tuple[Any, bool]] = [(member, True)]
    for inner, is_certain in pending:
        if len(pending) > _MOST_WRAPPERS:
            break
        if issubclass(type(inner), property):
            pending += [(classes.stored(inner, part), True) for part in ("fset", "fdel")]
            continue
        if type(inner) is types.FunctionType:
            if any(inner is known for known in found):
                continue
            if is_certain or inner.__code__.co_name == name:
                found.append(inner)
            pending += [(value, False) for value in closure(inner).values() if _is_function(value)]
        elif issubclass(type(inner), functools.partialmethod | functools.singledispatchmethod):
            pending.append((classes.stored(inner, "func"), is_certain))
            registry = classes.attributes(classes.stored(inner, "dispatcher")).get("registry", {})
            pending += [(variant, is_certain) for variant in registry.values()]
        if (wrapped := dict.get(classes.attributes(inner), "__wrapped__")) is not None:
            pending.append((wrapped, is_certain))
    return found


def _is_function(value: object) -> bool:
    return type(value) is types.FunctionType


def closure(function: Any) -> dict[str, object]:
    """The variables that a function has from the functions around it."""
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            found[name] = cell.cell_contents
        except ValueError:
            continue
    return found


def by_code(cls: type) -> dict[int, list[Method]]:
    """The methods of a class and its bases, by the `id` of their code.

    One code may serve several: `__ior__ = update` does, and so does a decorator's wrapper.
    """
    table: dict[int, list[Method]] = {}
    for base in classes.mro(cls)[:-1]:
        for name, member in list(classes.members(base).items()):
            functions = functions_behind(member, name) if type(name) is str else []
            is_decorated = any(function.__code__.co_name == name for function in functions)
            for function in functions:
                code = function.__code__
                is_wrapper = is_decorated and code.co_name != name and bool(code.co_freevars)
                method = Method(
                    label(natives.definer(base, member), name), name, function, is_wrapper
                )
                table.setdefault(id(code), []).append(method)
    return table


def survey(watched: Iterable[type]) -> tuple[list[list[str]], dict[str, str]]:
    """The public methods of some classes and their subclasses.

    The first part has the labels of those that can be watched, in groups that share a function.
    The second has the others, each with the reason.
    """
    groups: dict[int | str, dict[str, None]] = {}
    unwatchable = {}
    for cls in (member for root in watched for member in classes.family(root)):
        for name, (owner, member) in classes.visible_members(cls).items():
            is_native = natives.is_mutator(owner, name, member)
            if is_native and not natives.can_forward(cls):
                unwatchable[label(owner, name)] = "written in C"
            elif is_native or natives.is_forwarder(member):
                shown = label(natives.definer(owner, member), name)
                groups[shown] = {shown: None}
            elif is_public(name) and (functions := functions_behind(member, name)):
                groups.setdefault(id(functions[0]), {})[label(owner, name)] = None
    return [list(group) for group in groups.values()], unwatchable
