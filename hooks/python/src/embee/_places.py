"""Finds out whether a name such as `shop.Cart.*` stands for anything, before it is watched."""

import contextlib
import importlib
import sys
import types

from ._agent import classes, methods, names
from ._agent.places import Place
from ._server import EmbeeError


def of_class(cls: type) -> Place:
    """All the public methods of this very class."""
    return Place("class", classes.full_name(cls), "exit", cls=cls)


def of_contract(text: str, cls: type) -> Place | None:
    """The place of a contract in a class, if all but the last part of its name names that class."""
    *owner, method = parts = _parts(text)
    if not owner or not names.class_fits(owner, cls):
        return None
    if not _has_method(cls, method):
        raise EmbeeError(f"the contract at `{text}` names no method of that class")
    return Place("function", ".".join(parts), "call", cls=cls)


def resolve(text: str, when: str) -> tuple[Place, list[type]]:
    """The place of `function`, `Class.method` or `Class.*`, and the classes of a `Class.*`."""
    *owner, last = parts = _parts(text)
    for length in range(1, len(parts)):
        with contextlib.suppress(ModuleNotFoundError):
            importlib.import_module(".".join(parts[:length]))
    named = [cls for cls in classes.family(object) if owner and names.class_fits(owner, cls)]
    if last == "*" and named:
        return Place("class", ".".join(owner), when), named
    if any(_has_method(cls, last) for cls in named) or _is_function(parts):
        return Place("function", ".".join(parts), when), []
    raise EmbeeError(f"cannot watch `{text}`: no loaded module defines it")


def _parts(text: str) -> list[str]:
    return text.partition("(")[0].split(".")


def _has_method(cls: type, name: str) -> bool:
    member = classes.inherited(cls, name)
    is_unbound = isinstance(member, staticmethod | classmethod)
    return is_unbound or bool(methods.functions_behind(member, name))


def _is_function(typed: list[str]) -> bool:
    return any(
        type(value) is types.FunctionType and _function_fits(typed, value)
        for module in list(sys.modules.values())
        for value in list(classes.attributes(module).values())
    )


def _function_fits(typed: list[str], function: types.FunctionType) -> bool:
    module = function.__module__ or ""
    is_standard = module.partition(".")[0] in sys.stdlib_module_names
    if "." in function.__qualname__ or (is_standard and len(typed) == 1):
        return False
    return names.fits(typed, [module], function.__qualname__)
