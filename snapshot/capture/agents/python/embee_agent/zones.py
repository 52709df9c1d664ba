"""Finds a time zone's offset, which only its `utcoffset` method can tell.

That method is asked if it is written in C or belongs to a known library. One that the program
wrote is asked only if reading its bytecode shows that it can have no effect, as here:

    def utcoffset(self, when):
        return timedelta(hours=self.hours) + self.dst(when)

The proof is that the method stores nothing, has no loop, and names only immutable values and
other such functions. Whatever it computes from those is immutable or its own.
"""

import dis
import functools
import sys
import types
from typing import Any

from . import classes

_LIBRARIES = frozenset({"zoneinfo", "pytz", "dateutil", "pendulum", "babel", "psycopg2", "bson"})
_IMMUTABLE = frozenset(
    {"NoneType", "bool", "int", "float", "str"}
    | {f"datetime.{name}" for name in ("timedelta", "date", "datetime", "time", "timezone")}
)
_PURE_BUILTINS = frozenset({"abs", "bool", "divmod", "float", "int", "len", "max", "min", "round"})
_LOCAL_STORES = ("STORE_FAST", "DELETE_FAST")
_EFFECTS = ("STORE_", "DELETE_", "IMPORT_", "MAKE_FUNCTION", "YIELD", "FOR_ITER", "JUMP_BACKWARD")
_ABSENT = object()


def can_ask(zone: object) -> bool:
    """Whether `zone.utcoffset` can be called without the program noticing."""
    if type(classes.inherited(type(zone), "__getattribute__")) is types.FunctionType:
        return False
    method = classes.inherited(type(zone), "utcoffset")
    if type(method) is not types.FunctionType:
        return type(method) is types.MethodDescriptorType
    return _is_from_library(method) or _is_pure(method, zone, set())


def is_fixed(zone: object) -> bool:
    """Whether a time's offset is the same whenever it is asked for. No zone counts as fixed."""
    method = classes.inherited(type(zone), "utcoffset")
    return type(method) is not types.FunctionType or _is_from_library(method)


def _is_from_library(method: types.FunctionType) -> bool:
    return str(method.__globals__.get("__name__")).partition(".")[0] in _LIBRARIES


def _is_pure(function: types.FunctionType, zone: object, assumed: set[int]) -> bool:
    if id(function) in assumed:
        return True
    assumed.add(id(function))
    reads = _reads(function.__code__)
    if reads is None or classes.inherited(type(zone), "__getattr__") is not None:
        return False
    global_names, attribute_names = reads
    named = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    named += [cell.cell_contents for cell in function.__closure__ or ()]
    for name in global_names:
        if name in function.__globals__ or name not in _PURE_BUILTINS:
            named.append(function.__globals__.get(name, _ABSENT))
    for name in attribute_names:
        member = classes.inherited(type(zone), name)
        named.append(classes.stored(zone, name))
        named.append(None if type(member) is types.MemberDescriptorType else member)
    return all(_is_harmless(value, zone, assumed) for value in named)


def _is_harmless(value: Any, zone: object, assumed: set[int]) -> bool:
    if type(value) is types.FunctionType:
        return _is_pure(value, zone, assumed)
    if type(value) is property:
        return _is_harmless(value.fget, zone, assumed)
    if type(value) is tuple:
        return all(_is_harmless(item, zone, assumed) for item in value)
    if type(value) is types.ModuleType:
        return value is sys.modules.get("datetime")
    return classes.full_name(value if type(value) is type else type(value)) in _IMMUTABLE


@functools.cache
def _reads(code: types.CodeType) -> tuple[set[str], set[str]] | None:
    """The globals and the attributes that some code names, or None if it may have an effect."""
    global_names = set()
    for step in dis.get_instructions(code):
        is_effect = step.opname.startswith(_EFFECTS) and not step.opname.startswith(_LOCAL_STORES)
        if is_effect or ("JUMP" in step.opname and step.argval <= step.offset):
            return None
        if step.opname == "LOAD_GLOBAL":
            global_names.add(step.argval)
    # A special name, such as `__dict__` or `__globals__`, leads anywhere.
    if any(map(classes.is_special, code.co_names)):
        return None
    return global_names, set(code.co_names)
