"""The roots of a dump: a frame's variables, and the globals that `--root` names."""

import sys
import types
from collections.abc import Mapping, Sequence
from typing import Any

from . import classes, methods, names

_CO_VARARGS = 4
_CO_VARKEYWORDS = 8
_DEFINITIONS = (type, types.ModuleType, types.FunctionType, types.BuiltinFunctionType)

ABSENT = object()


def parameters(code: types.CodeType) -> Sequence[str]:
    """A function's parameters in the order of its signature."""
    if not code.co_flags & _CO_VARARGS:
        count = code.co_argcount + code.co_kwonlyargcount + bool(code.co_flags & _CO_VARKEYWORDS)
        return code.co_varnames[:count]
    positional, keywords = code.co_argcount, code.co_argcount + code.co_kwonlyargcount
    options = 1 if code.co_flags & _CO_VARKEYWORDS else 0
    variables = code.co_varnames
    return [
        *variables[:positional],
        *variables[keywords : keywords + 1],
        *variables[positional:keywords],
        *variables[keywords + 1 : keywords + 1 + options],
    ]


def first_argument(frame: types.FrameType) -> object:
    """What a frame's function would be a method of, also if it takes only `*args`."""
    code = frame.f_code
    if code.co_argcount:
        return frame.f_locals.get(code.co_varnames[0])
    rest = frame.f_locals.get(parameters(code)[0]) if code.co_flags & _CO_VARARGS else None
    return rest[0] if type(rest) is tuple and rest else None


def arguments(frame: types.FrameType, is_method: bool = False) -> dict[str, object]:
    """The receiver, as `this`, and the arguments. A known method must take only `*args`."""
    code, variables = frame.f_code, frame.f_locals
    given = {name: variables[name] for name in parameters(code) if name in variables}
    if is_method:
        rest = parameters(code)[0]
        given[rest] = given[rest][1:]
        named = {names.root_name(name): value for name, value in given.items()}
        return {"this": first_argument(frame), **named}
    receiver = _receiver_name(code, given)
    return {"this" if name == receiver else names.root_name(name): given[name] for name in given}


def _receiver_name(code: types.CodeType, given: Mapping[str, object]) -> str | None:
    first = code.co_varnames[0] if code.co_argcount else None
    if first is None or first == "self" or first not in given:
        return first
    member = classes.inherited(type(given[first]), code.co_name)
    behind = [] if member is None else methods.functions_behind(member, code.co_name)
    return first if any(function.__code__ is code for function in behind) else None


def variables(frame: types.FrameType) -> dict[str, object]:
    """The arguments and the locals. At a module's top level, those that are not definitions."""
    found = arguments(frame)
    taken = parameters(frame.f_code)
    for name, value in list(frame.f_locals.items()):
        if name in taken or not name.isidentifier() or classes.is_special(name):
            continue
        if not issubclass(type(value), _DEFINITIONS):
            found[names.root_name(name)] = value
    return found


def global_named(name: str, namespace: Mapping[str, Any]) -> object:
    """The value of `x`, `module.x` or `Class.x`, seen from a module; else `ABSENT`."""
    parts = name.split(".")
    main = vars(sys.modules["__main__"])
    starts = [(namespace.get(parts[0], ABSENT), 1), (main.get(parts[0], ABSENT), 1)]
    for length in range(len(parts) - 1, 0, -1):
        module = ".".join(parts[:length])
        known_as = "__main__" if module in names.module_names(main) else module
        starts.append((sys.modules.get(known_as, ABSENT), length))
    for value, length in starts:
        for part in parts[length:]:
            value = _attribute(value, part)
        if value is not ABSENT:
            return value
    return ABSENT


def _attribute(owner: Any, name: str) -> object:
    if issubclass(type(owner), type):
        owners = [classes.members(base) for base in classes.mro(owner)]
    else:
        read = classes.dict_reader(type(owner))
        owners = [read(owner)] if read else []
    return next((members[name] for members in owners if name in members), ABSENT)
