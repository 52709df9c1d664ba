"""Decides which calls a breakpoint watches.

A function's code is judged once. What is left for each call is the class of its receiver: that
is how `Sub.method` finds a method that `Sub` inherits, and `Class.*` those of subclasses.
"""

import itertools
import sys
import types
from collections.abc import Mapping
from typing import NamedTuple

from . import classes, methods, names, roots
from .calls import Point, Role, Site
from .methods import Method
from .places import Place

_CO_NEWLOCALS = 2
_CO_VARARGS = 4


class _Table(NamedTuple):
    """A class's `methods.by_code`, and what its bases' namespaces held then."""

    cls: type
    sizes: list[int]
    members: list[int]
    methods: dict[int, list[Method]]


# By the `id` of a class.
_tables: dict[int, _Table] = {}
_MOST_TABLES = 256


class Target:
    """A breakpoint together with one function that it may watch."""

    def __init__(self, place: Place, code: types.CodeType, always: bool) -> None:
        self.place = place
        self.always = always
        """Whether the function is watched whatever its first argument is."""
        self._code = code
        self._has_closure = bool(set(code.co_freevars) - {"__class__"})
        # By the `id` of a covered class, which is held so that the `id` stays its own: the methods
        # that this code is, or None if its calls never matter there.
        self._verdicts: dict[int, tuple[type, list[Method] | None]] = {}

    def is_settled(self, cls: type) -> bool:
        """Whether `site` will always give for a class's instances what it has just given."""
        found = self._verdicts[id(cls)][1] if id(cls) in self._verdicts else None
        return found is None or (bool(found) and not self._has_closure)

    def is_no_method(self, cls: type) -> bool:
        """Whether the code has been called on an instance of a covered class, of which it is none."""
        is_known = self._verdicts.get(id(cls), (cls, None))[1] == []
        return is_known and not _methods_of(cls, self._code)

    def site(self, point: Point, frame: types.FrameType, receiver: object) -> Site | None:
        """What a call of this code means to the breakpoint, if anything."""
        if self.always:
            return Site(point, self.place.name, Role.HIT, is_method=False)
        cls = type(receiver)
        if not self.place.covers(cls):
            return None
        if id(cls) not in self._verdicts:
            self._verdicts[id(cls)] = (cls, self._methods_in(cls))
        found = self._verdicts[id(cls)][1]
        if found is None:
            return None
        # The function may have been made a method since its first call.
        found = found or _methods_of(cls, self._code)
        running = [one for one in found if not self._has_closure or _is_running(one, frame)]
        own = running or _own(receiver, self._code)
        sites = [self._site(point, method, cls) for method in own]
        return min(filter(None, sites), key=lambda site: site.role.value, default=None)

    def _methods_in(self, cls: type) -> list[Method] | None:
        """The methods of a covered class that this code is, or None if it is a getter there."""
        code = self._code
        member = classes.inherited(cls, code.co_name)
        getter = classes.stored(member, "fget") if issubclass(type(member), property) else None
        is_only_getter = type(getter) is types.FunctionType and getter.__code__ is code
        if found := _methods_of(cls, code, may_be_new=not is_only_getter):
            return found
        # A static method of another class only takes the instance as an argument.
        scope = getattr(code, "co_qualname", "").rpartition(".")[0]
        is_static = scope and not scope.endswith(">") and code.co_varnames[:1] != ("self",)
        if is_only_getter or (is_static and code.co_argcount and member is None):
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
        # A wrapper's entry has `*args`, where a contract needs the method's own parameters.
        if not is_public or (method.is_wrapper and point.when != "exit"):
            return None
        role = Role.WRAPPER if method.is_wrapper else Role.HIT
        return Site(point, method.label, role, is_constructor=method.name == "__init__")

    def _is_implementation(self, method: Method, cls: type) -> bool:
        """Whether it is the named class's method or an override, and not one that those override.

        A subclass's constructor is no override: it has parameters of its own.
        """
        is_meant = self.place.names if method.name == "__init__" else self.place.covers
        named = filter(is_meant, classes.mro(cls))
        return method.function is None or any(
            method.function in methods.functions_behind(member, method.name)
            for member in (classes.inherited(base, method.name) for base in named)
        )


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
    namespaces = list(map(classes.members, classes.mro(cls)))
    sizes, table = list(map(len, namespaces)), _tables.get(id(cls))
    is_same = table is not None and table.sizes == sizes
    # Replacing a method leaves the sizes as they were.
    if table is not None and is_same and may_be_new and id(code) not in table.methods:
        is_same = _members(namespaces) == table.members
    if table is None or not is_same:
        if len(_tables) >= _MOST_TABLES:
            _tables.clear()
        table = _tables[id(cls)] = _Table(cls, sizes, _members(namespaces), methods.by_code(cls))
    return table.methods.get(id(code), [])


def _members(namespaces: list[Mapping[str, object]]) -> list[int]:
    """The table holds the functions among these, so no new function can have the `id` of one."""
    return list(map(id, itertools.chain.from_iterable([one.values() for one in namespaces])))


def _member_names(receiver: object, code: types.CodeType) -> list[str]:
    """The names under which some code is a method of an object."""
    found = _methods_of(type(receiver), code, may_be_new=code.co_varnames[:1] == ("self",))
    return [method.name for method in found or _own(receiver, code)]


def call_target(place: Place, frame: types.FrameType) -> Target | None:
    """How a breakpoint applies to calls of some code, judged at its first call."""
    code = frame.f_code
    if place.kind == "line" or not code.co_flags & _CO_NEWLOCALS:
        return None
    if place.kind == "function" and _names_function(place, code, frame.f_globals):
        return Target(place, code, always=True)
    if not place.owner or not (code.co_argcount or code.co_flags & _CO_VARARGS):
        return None
    if place.kind == "function":
        has_name = code.co_name == place.name.rpartition(".")[2]
        is_possible = has_name or place.covers(type(roots.first_argument(frame)))
    elif code.co_argcount and (methods.is_public(code.co_name) or code.co_name in methods.BUILDERS):
        # The standard library's methods are inherited, but its plain functions never are.
        is_method = code.co_varnames[0] == "self" or not _is_installed(code, frame.f_globals)
        is_possible = is_method or place.covers(type(roots.first_argument(frame)))
    else:
        # A lambda, a wrapper or a private function may be a method under a public name.
        receiver = roots.first_argument(frame)
        is_ours = not _is_standard(frame.f_globals) or place.covers(type(receiver))
        is_possible = is_ours and any(map(methods.is_public, _member_names(receiver, code)))
    return Target(place, code, always=False) if is_possible else None


def _is_standard(namespace: Mapping[str, object]) -> bool:
    """Whether a module has the name of one in the standard library."""
    modules = names.module_names(namespace)
    return any(module.partition(".")[0] in sys.stdlib_module_names for module in modules)


def _is_installed(code: types.CodeType, namespace: Mapping[str, object]) -> bool:
    """Whether some code really is the standard library's."""
    return code.co_filename.startswith((sys.base_prefix, "<frozen")) and _is_standard(namespace)


def _names_function(place: Place, code: types.CodeType, namespace: Mapping[str, object]) -> bool:
    """Whether a breakpoint is the qualified name of some code, whose globals are `namespace`."""
    typed = place.name.split(".")
    if typed[-1] != code.co_name:
        return False
    if place.cls is not None:
        # Any other method is found through its receiver.
        member = classes.inherited(place.cls, code.co_name)
        is_unbound = issubclass(type(member), staticmethod | classmethod)
        behind = methods.functions_behind(member.__func__, code.co_name) if is_unbound else []
        return any(function.__code__ is code for function in behind)
    qualified, modules = names.code_name(code), names.module_names(namespace)
    if len(typed) == 1:
        # A bare `insert` or `main` means the user's function, not every one in the library.
        is_function = qualified == code.co_name or qualified.endswith(f"<locals>.{code.co_name}")
        return is_function and not _is_installed(code, namespace)
    exported = names.exported_class(typed[:-1])
    if exported is not None and classes.module_name(exported) not in modules:
        return False
    return names.fits(typed, modules, qualified)


def has_line(place: Place, code: types.CodeType) -> bool:
    """Whether a line breakpoint lies in some code."""
    return (
        place.kind == "line"
        and names.file_fits(place.file, code.co_filename)
        # A comprehension repeats the line of the statement that holds it.
        and (code.co_name == "<module>" or not code.co_name.endswith(("comp>", "genexpr>")))
        and any(line == place.line for _, _, line in code.co_lines())
    )
