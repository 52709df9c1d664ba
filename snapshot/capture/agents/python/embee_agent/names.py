"""Matches the names that a user types against the program's own."""

import gc
import os
import sys
import types
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from . import classes

_RESERVED_ROOTS = ("this", "result", "exception")


def root_name(variable: str) -> str:
    """A variable's name as a root, kept apart from the names that a dump reserves."""
    return f"{variable}_" if variable in _RESERVED_ROOTS else variable


def fits(typed: Sequence[str], modules: Iterable[str], qualified: str) -> bool:
    """Whether `typed` ends a qualified name, or is all of it after some of its module's parts.

    Parts of the module may be left out, because packages re-export what they define deeper down.
    """
    own = [part for part in qualified.split(".") if part != "<locals>"]
    if len(typed) <= len(own):
        return list(typed) == own[-len(typed) :]
    if list(typed[-len(own) :]) != own:
        return False
    return any(_is_within(typed[: -len(own)], module.split(".")) for module in modules)


def _is_within(wanted: Sequence[str], parts: Sequence[str]) -> bool:
    remaining = iter(parts)
    return all(part in remaining for part in wanted)


def module_names(namespace: Mapping[str, Any]) -> list[str]:
    """What a module may be called: the main one also goes by the name that would import it."""
    name = namespace.get("__name__")
    if name != "__main__":
        return [name] if type(name) is str else []
    spec, file = namespace.get("__spec__"), namespace.get("__file__", "")
    return [name, spec.name if spec else os.path.splitext(os.path.basename(file))[0]]


def exported_class(typed: Sequence[str]) -> type | None:
    """The class that `module.Class` is in the program, if that module is loaded."""
    found: Any = classes.attributes(sys.modules.get(".".join(typed[:-1]))).get(typed[-1])
    return found if issubclass(type(found), type) else None


def class_fits(typed: Sequence[str], cls: type) -> bool:
    """Whether `typed` names this very class.

    If `shop.Cart` is a class that the module `shop` has, it means that one, and not also
    `shop.legacy.Cart`.
    """
    if (exported := exported_class(typed)) is not None:
        return classes.full_name(exported) == classes.full_name(cls)
    module = classes.module_name(cls)
    modules = module_names(vars(sys.modules[module])) if module == "__main__" else [module]
    return fits(typed, modules, classes.qualified_name(cls))


def file_fits(typed: str, path: str) -> bool:
    """Whether `typed` is a path to the file, or the end of one."""
    path = os.path.abspath(path)
    return path == os.path.abspath(typed) or path.endswith(os.sep + os.path.normpath(typed))


def code_name(code: types.CodeType) -> str:
    """The qualified name of a function, which Python 3.10 keeps only on the function object."""
    if sys.version_info >= (3, 11):
        return code.co_qualname
    for owner in gc.get_referrers(code):
        if type(owner) is types.FunctionType and owner.__code__ is code:
            return owner.__qualname__
    return code.co_name
