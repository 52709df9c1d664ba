"""Decides which calls a breakpoint watches.

A function's code is judged once. What is left for each call is the class of its receiver: that
is how `Sub.method` finds a method that `Sub` inherits, and `Class.*` those of subclasses.
"""

import sys
import types
from collections.abc import Mapping

from . import classes, methods, names, roots
from .calls import Point, Role, Site
from .channel import Breakpoint
from .methods import Method

_CO_NEWLOCALS = 2
_CO_VARARGS = 4

# By the `id` of a class: the class, the sizes of its bases' namespaces, and `methods.by_code`.
_tables: dict[int, tuple[type, list[int], dict[int, list[Method]]]] = {}
_MOST_TABLES = 256
# By a breakpoint's name and the `id` of a class: the class, and whether the name covers it.
_coverage: dict[tuple[str, int], tuple[type, bool]] = {}


class Target:
    """A breakpoint together with one function that it may watch."""

    def __init__(self, place: Breakpoint, code: types.CodeType, always: bool) -> None:
        self.place = place
        self._code = code
        self._always = always
        self._owner = _owner_of(place)
        # By the `id` of a receiver's class, which is held so that the `id` stays its own: the
        # methods that this code is, or None if its calls never matter there.
        self._verdicts: dict[int, tuple[type, list[Method] | None]] = {}
        # The sites that depend on nothing but the breakpoint's point and the `id` of that class.
        self._sites: dict[tuple[Point, int], Site | None] = {}

    def is_stranger(self, cls: type) -> bool:
        """Whether `site` has found that calls on a class's instances never matter."""
        return id(cls) in self._verdicts and self._verdicts[id(cls)][1] is None

    def site(self, point: Point, frame: types.FrameType, receiver: object) -> Site | None:
        """What a call of this code means to the breakpoint, if anything."""
        if self._always:
            return Site(point, self.place.name, Role.HIT, is_method=False)
        cls = type(receiver)
        if (point, id(cls)) in self._sites:
            return self._sites[point, id(cls)]
        if id(cls) not in self._verdicts:
            is_covered = _is_covered(self._owner, cls)
            self._verdicts[id(cls)] = (cls, self._methods_in(cls) if is_covered else None)
        found = self._verdicts[id(cls)][1]
        if found is None:
            return None
        running = [method for method in found if _is_running(method, frame)]
        own = running or _own(receiver, self._code)
        sites = [self._site(point, method, cls) for method in own]
        site = min(filter(None, sites), key=lambda site: site.role.value, default=None)
        if found and not self._code.co_freevars:
            self._sites[point, id(cls)] = site
        return site

    def _methods_in(self, cls: type) -> list[Method] | None:
        """The methods of a covered class that this code is, or None if it is a getter there."""
        code = self._code
        member = classes.inherited(cls, code.co_name)
        getter = classes.stored(member, "fget") if issubclass(type(member), property) else None
        is_only_getter = type(getter) is types.FunctionType and getter.__code__ is code
        if found := _methods_of(cls, code, may_be_new=not is_only_getter):
            return found
        if is_only_getter:
            return None
        # A decorator may hide the function that it wraps, but seldom its `self`.
        is_hidden = member is not None and not methods.functions_behind(member, code.co_name)
        is_getter = classes.inherited(type(member), "__set__") is not None or (
            classes.full_name(type(member)).endswith("cached_property")
        )
        if is_hidden and not is_getter and code.co_varnames[:1] == ("self",):
            owner, _ = classes.visible_members(cls)[code.co_name]
            return [Method(methods.label(owner, code.co_name), code.co_name, None, False)]
        return []

    def _site(self, point: Point, method: Method, cls: type) -> Site | None:
        is_public = methods.is_public(method.name)
        if self.place.kind == "function":
            is_named = method.name == self.place.name.rpartition(".")[2] and not method.is_wrapper
            if is_named and self._is_implementation(method, cls):
                return Site(point, self.place.name, Role.HIT)
            return Site(point, method.label, Role.NEIGHBOUR) if is_public else None
        if method.name in methods.BUILDERS:
            return Site(point, method.label, Role.BUILDER)
        if is_public and method.is_wrapper:
            # A wrapper's entry has `*args`, where a contract needs the method's own parameters.
            return Site(point, method.label, Role.WRAPPER) if point.when == "exit" else None
        return Site(point, method.label, Role.HIT) if is_public else None

    def _is_implementation(self, method: Method, cls: type) -> bool:
        """Whether it is the named class's method or an override, and not one that those override.

        A subclass's constructor is no override: it has parameters of its own.
        """
        bases = classes.mro(cls)
        if method.name == "__init__":
            named = [base for base in bases if names.class_fits(self._owner, base)]
        else:
            named = [base for base in bases if _is_covered(self._owner, base)]
        return method.function is None or any(
            method.function in methods.functions_behind(member, method.name)
            for member in (classes.inherited(base, method.name) for base in named)
        )


def _owner_of(place: Breakpoint) -> list[str]:
    """The parts of a breakpoint's name that would name a class."""
    typed = place.name.split(".")
    return typed if place.kind == "class" else typed[:-1]


def _is_covered(owner: list[str], cls: type) -> bool:
    key = (".".join(owner), id(cls))
    if key not in _coverage:
        is_covered = bool(owner) and any(names.class_fits(owner, base) for base in classes.mro(cls))
        _coverage[key] = (cls, is_covered)
    return _coverage[key][1]


def _is_running(method: Method, frame: types.FrameType) -> bool:
    """Tells apart the functions that one decorator or factory made, by their closures."""
    if method.function is None or method.function.__closure__ is None:
        return True
    variables = frame.f_locals
    closure = methods.closure(method.function)
    return all(variables.get(name, value) is value for name, value in closure.items())


def _own(receiver: object, code: types.CodeType) -> list[Method]:
    """The methods with this code that were bound to one instance, and stored in it."""
    return [
        Method(methods.label(type(receiver), name), name, None, False)
        for name, value in list(dict.items(classes.attributes(receiver)))
        if type(value) is types.MethodType
        and type(name) is str
        and value.__self__ is receiver
        and type(value.__func__) is types.FunctionType
        and value.__func__.__code__ is code
    ]


def _methods_of(cls: type, code: types.CodeType, may_be_new: bool = True) -> list[Method]:
    """The methods of a class that have some code."""
    sizes = [len(classes.members(base)) for base in classes.mro(cls)]
    table = _tables.get(id(cls))
    # Replacing a method leaves the sizes as they were, so one that may be new renews the table.
    if table is None or table[1] != sizes or (may_be_new and id(code) not in table[2]):
        if len(_tables) >= _MOST_TABLES:
            _tables.clear()
        table = _tables[id(cls)] = (cls, sizes, methods.by_code(cls))
    return table[2].get(id(code), [])


def _member_names(receiver: object, code: types.CodeType) -> list[str]:
    """The names under which some code is a method of an object."""
    found = _methods_of(type(receiver), code, may_be_new=code.co_varnames[:1] == ("self",))
    return [method.name for method in found or _own(receiver, code)]


def call_target(place: Breakpoint, frame: types.FrameType) -> Target | None:
    """How a breakpoint applies to calls of some code, judged at its first call."""
    code = frame.f_code
    if place.kind == "line" or not code.co_flags & _CO_NEWLOCALS:
        return None
    if place.kind == "function" and _names_function(place, code, frame.f_globals):
        return Target(place, code, always=True)
    owner = _owner_of(place)
    if not owner or not (code.co_argcount or code.co_flags & _CO_VARARGS):
        return None
    receiver = roots.first_argument(frame)
    if place.kind == "function":
        has_name = code.co_name == place.name.rpartition(".")[2]
        is_possible = has_name or _is_covered(owner, type(receiver))
    elif code.co_argcount and (methods.is_public(code.co_name) or code.co_name in methods.BUILDERS):
        is_possible = True
    else:
        # A lambda, a wrapper or a private function may be a method under a public name.
        is_ours = not _is_standard(frame.f_globals) or _is_covered(owner, type(receiver))
        is_possible = is_ours and any(map(methods.is_public, _member_names(receiver, code)))
    return Target(place, code, always=False) if is_possible else None


def _is_standard(namespace: Mapping[str, object]) -> bool:
    """Whether a module has the name of one in the standard library."""
    modules = names.module_names(namespace)
    return any(module.partition(".")[0] in sys.stdlib_module_names for module in modules)


def _names_function(
    place: Breakpoint, code: types.CodeType, namespace: Mapping[str, object]
) -> bool:
    """Whether a breakpoint is the qualified name of some code, whose globals are `namespace`."""
    typed = place.name.split(".")
    if typed[-1] != code.co_name:
        return False
    qualified, modules = names.code_name(code), names.module_names(namespace)
    if len(typed) == 1:
        # A bare `insert` or `main` means the user's function, not every one in the library.
        is_function = qualified == code.co_name or qualified.endswith(f"<locals>.{code.co_name}")
        is_installed = code.co_filename.startswith((sys.base_prefix, "<frozen"))
        is_own = not (is_installed and _is_standard(namespace))
        return is_function and is_own
    exported = names.exported_class(typed[:-1])
    if exported is not None and classes.module_name(exported) not in modules:
        return False
    return names.fits(typed, modules, qualified)


def has_line(place: Breakpoint, code: types.CodeType) -> bool:
    """Whether a line breakpoint lies in some code."""
    return (
        place.kind == "line"
        and names.file_fits(place.file, code.co_filename)
        # A comprehension repeats the line of the statement that holds it.
        and (code.co_name == "<module>" or not code.co_name.endswith(("comp>", "genexpr>")))
        and any(line == place.line for _, _, line in code.co_lines())
    )
