"""Explains, as the process ends, why a breakpoint was never hit."""

import sys
import types
from collections.abc import Iterator, Mapping
from typing import Any

from . import classes, names
from .channel import Breakpoint, Channel


def explain(channel: Channel, place: Breakpoint) -> None:
    """Tells the launcher that the place exists, or else what does."""
    modules = [
        read(module)
        for module in list(sys.modules.values())
        if issubclass(type(module), types.ModuleType)
        and (read := classes.dict_reader(type(module)))
    ]
    if place.kind == "line":
        _explain_line(channel, place, modules)
        return
    typed, known = place.name.split("."), set()
    for namespace in modules:
        own = names.module_names(namespace)
        for kind, name in _definitions(namespace):
            if kind != place.kind:
                continue
            if names.fits(typed, own, name) and (len(typed) > 1 or "." not in name):
                channel.send(found=place.number)
                return
            if own[0].partition(".")[0] not in (*sys.stdlib_module_names, __package__):
                known.add(name)
    channel.send_missing(place, f"the program loaded no Python {place.kind} of that name", known)


def _explain_line(channel: Channel, place: Breakpoint, modules: list[dict[str, Any]]) -> None:
    files = [file for module in modules if type(file := module.get("__file__")) is str]
    files += sys.argv[:1]
    if any(names.file_fits(place.file, file) for file in files):
        channel.send_missing(place, f"line {place.line} has no code, or was not reached")
    else:
        known = {file.rpartition("/")[2] for file in files}
        channel.send_missing(place, "the program loaded no file of that name", known)


def _definitions(namespace: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """The kind and name of each class, function and method that a module defines."""
    module = namespace.get("__name__")
    if type(module) is not str:
        return
    for value in list(namespace.values()):
        if type(value) is types.FunctionType and value.__module__ == module:
            yield "function", value.__qualname__
        elif issubclass(type(value), type) and classes.module_name(value) == module:
            owner = classes.qualified_name(value)
            yield "class", owner
            for base in classes.mro(value):
                for name, member in list(classes.members(base).items()):
                    if type(member) in (types.FunctionType, property, classmethod, staticmethod):
                        yield "function", f"{owner}.{name}"
