"""Decides which calls a breakpoint watches.

A function's code is judged once. What is left for each call is the class of its receiver: that
is how `Sub.method` finds a method that `Sub` inherits, and `Class.*` those of subclasses.
"""

import sys
import types
from collections.abc import Mapping
from typing import Any

from . import classes, names
from .channel import Breakpoint

_CO_NEWLOCALS = 2


class Target:
    """A breakpoint together with one function that it may watch."""

    def __init__(self, place: Breakpoint, code: types.CodeType, always: bool) -> None:
        self.place = place
        self._code = code
        self._always = always
        # The class is held so that its `id` stays its own.
        self._verdicts: dict[int, tuple[type, bool]] = {}

    def covers(self, first_argument: object) -> bool:
        """Whether a call with this first argument is watched."""
        if self._always:
            return True
        cls = type(first_argument)
        if id(cls) not in self._verdicts:
            self._verdicts[id(cls)] = (cls, self._covers_class(cls))
        return self._verdicts[id(cls)][1]

    def _covers_class(self, cls: type) -> bool:
        typed, name = self.place.name.split("."), self._code.co_name
        bases = classes.mro(cls)
        if self.place.kind == "function":
            return any(
                self._is_behind(classes.inherited(base, name))
                for base in bases
                if names.class_fits(typed[:-1], base)
            )
        if not any(names.class_fits(typed, base) for base in bases):
            return False
        found = [classes.members(base)[name] for base in bases if name in classes.members(base)]
        # A decorator may hide the function that it wraps, but seldom its `self`.
        plainly_a_method = bool(found) and self._code.co_varnames[0] == "self"
        is_getter = any(
            self._is_behind(member.fget) for member in found if type(member) is property
        )
        return not is_getter and (plainly_a_method or any(map(self._is_behind, found)))

    def _is_behind(self, member: object) -> bool:
        return any(code is self._code for code in names.codes_of(member))


def call_target(
    place: Breakpoint, code: types.CodeType, namespace: Mapping[str, Any]
) -> Target | None:
    """How a breakpoint applies to calls of some code, whose globals are `namespace`."""
    if place.kind == "line" or not code.co_flags & _CO_NEWLOCALS:
        return None
    if place.kind == "class":
        possible = code.co_argcount > 0 and names.is_public(code.co_name)
        return Target(place, code, always=False) if possible else None
    typed = place.name.split(".")
    if typed[-1] != code.co_name:
        return None
    qualified, modules = names.code_name(code), names.module_names(namespace)
    if len(typed) == 1:
        # A bare `insert` or `main` means the user's function, not every one in the library.
        is_function = qualified == code.co_name or qualified.endswith(f"<locals>.{code.co_name}")
        standard = any(module.partition(".")[0] in sys.stdlib_module_names for module in modules)
        is_own = not standard or not code.co_filename.startswith((sys.base_prefix, "<frozen"))
        return Target(place, code, always=True) if is_function and is_own else None
    if names.fits(typed, modules, qualified):
        return Target(place, code, always=True)
    return Target(place, code, always=False) if code.co_argcount > 0 else None


def has_line(place: Breakpoint, code: types.CodeType) -> bool:
    """Whether a line breakpoint lies in some code."""
    return (
        place.kind == "line"
        and names.file_fits(place.file, code.co_filename)
        # A comprehension repeats the line of the statement that holds it.
        and (code.co_name == "<module>" or not code.co_name.endswith(("comp>", "genexpr>")))
        and any(line == place.line for _, _, line in code.co_lines())
    )
