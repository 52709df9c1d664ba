"""Finds the functions and methods that a name such as `shop.Cart.*` stands for."""

import contextlib
import importlib
import inspect
import sys
import types
from typing import Any, NamedTuple

from ._agent import classes, names
from ._server import EmbeeError


class Place(NamedTuple):
    """An attribute of a class or a module that holds a function."""

    owner: Any
    name: str


def public_methods(cls: type) -> list[Place]:
    """What `Class.*` covers, inherited methods and property setters included."""
    return [
        Place(cls, name)
        for name in dir(cls)
        if names.is_public(name) and _takes_receiver(classes.inherited(cls, name))
    ]


def _takes_receiver(member: object) -> bool:
    is_setter = isinstance(member, property) and member.fset is not None
    return is_setter or inspect.isfunction(member)


def names_method(text: str, cls: type) -> str | None:
    """The last part of a name, if the rest of it names this class."""
    *owner, method = _parts(text)
    return method if owner and names.class_fits(owner, cls) else None


def resolve(text: str) -> list[Place]:
    """The places of `function`, `Class.method` or `Class.*`, with or without a module."""
    *owner, last = parts = _parts(text)
    for length in range(1, len(parts)):
        with contextlib.suppress(ModuleNotFoundError):
            importlib.import_module(".".join(parts[:length]))
    found: dict[tuple[int, str], Place] = {}
    for module in list(sys.modules.values()):
        for name, value in list(vars(module).items()) if inspect.ismodule(module) else ():
            places = []
            if issubclass(type(value), type) and owner and names.class_fits(owner, value):
                places = places_in(value, last)
            elif type(value) is types.FunctionType and _function_fits(parts, value):
                # Each module that imported the function has a reference of its own.
                places = [Place(module, name)]
            found.update({(id(place.owner), place.name): place for place in places})
    if not found:
        raise EmbeeError(f"cannot watch `{text}`: no loaded module defines it")
    return list(found.values())


def places_in(cls: type, method: str) -> list[Place]:
    """A class's method of some name, or all its public ones for `*`."""
    if method == "*":
        return public_methods(cls)
    member = classes.inherited(cls, method)
    is_watchable = _takes_receiver(member) or isinstance(member, staticmethod | classmethod)
    return [Place(cls, method)] if is_watchable else []


def _parts(text: str) -> list[str]:
    return text.partition("(")[0].split(".")


def _function_fits(typed: list[str], function: types.FunctionType) -> bool:
    module = function.__module__ or ""
    is_standard = module.partition(".")[0] in sys.stdlib_module_names
    if "." in function.__qualname__ or (is_standard and len(typed) == 1):
        return False
    return names.fits(typed, [module], function.__qualname__)
