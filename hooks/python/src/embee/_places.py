"""Finds the classes and functions that a name such as `shop.Cart.*` stands for."""

import contextlib
import importlib
import sys
import types
from typing import Any, NamedTuple

from ._agent import classes, methods, names


class Place(NamedTuple):
    """An attribute of a class or a module that holds a function. `*` is all of a class's."""

    owner: Any
    name: str


def within(text: str, cls: type) -> Place | None:
    """The place that a name has in a class, if all but its last part names that class."""
    *owner, method = _parts(text)
    return Place(cls, method) if owner and names.class_fits(owner, cls) else None


def exists(place: Place) -> bool:
    """Whether a class has such a method."""
    member = classes.inherited(*place)
    is_unbound = isinstance(member, staticmethod | classmethod)
    return place.name == "*" or is_unbound or bool(methods.functions_behind(member, place.name))


def resolve(text: str) -> list[Place]:
    """The places of `function`, `Class.method` or `Class.*`, with or without a module."""
    *owner, last = parts = _parts(text)
    for length in range(1, len(parts)):
        with contextlib.suppress(ModuleNotFoundError):
            importlib.import_module(".".join(parts[:length]))
    found = [cls for cls in classes.family(object) if owner and names.class_fits(owner, cls)]
    places = [Place(cls, last) for cls in found if exists(Place(cls, last))]
    # Each module that imported a function has a reference of its own.
    for module in [] if last == "*" else list(sys.modules.values()):
        places += [
            Place(module, name)
            for name, value in list(classes.attributes(module).items())
            if type(value) is types.FunctionType and _function_fits(parts, value)
        ]
    return places


def _parts(text: str) -> list[str]:
    return text.partition("(")[0].split(".")


def _function_fits(typed: list[str], function: types.FunctionType) -> bool:
    module = function.__module__ or ""
    is_standard = module.partition(".")[0] in sys.stdlib_module_names
    if "." in function.__qualname__ or (is_standard and len(typed) == 1):
        return False
    return names.fits(typed, [module], function.__qualname__)
