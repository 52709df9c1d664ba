"""Reads classes and instances through the interpreter's own descriptors.

Plain attribute access could reach a metaclass, a property or `__getattr__`, all of which are
the program's code.
"""

import types
from collections.abc import Callable, Mapping
from typing import Any

mro: Callable[[type], tuple[type, ...]] = vars(type)["__mro__"].__get__
members: Callable[[type], Mapping[str, Any]] = vars(type)["__dict__"].__get__
qualified_name: Callable[[type], str] = vars(type)["__qualname__"].__get__
weak_offset: Callable[[type], int] = vars(type)["__weakrefoffset__"].__get__
dict_offset: Callable[[type], int] = vars(type)["__dictoffset__"].__get__

_NATIVE_DESCRIPTORS = (types.GetSetDescriptorType, types.MemberDescriptorType)


def module_name(cls: type) -> str:
    """The module that defines a class, or nothing if the class hides it."""
    try:
        module = vars(type)["__module__"].__get__(cls)
    except AttributeError:
        return ""
    return module if type(module) is str else ""


def full_name(cls: type) -> str:
    """The name of a class in a dump: `list`, `shop.Order`."""
    module = module_name(cls)
    name = qualified_name(cls)
    return name if module in ("builtins", "") else f"{module}.{name}"


def inherited(cls: type, name: str) -> Any:
    """The class attribute that instances of `cls` see, unbound; None if there is none."""
    for base in mro(cls):
        if name in members(base):
            return members(base)[name]
    return None


def dict_reader(cls: type) -> Callable[[object], dict[Any, Any]] | None:
    """What gives the `__dict__` of an instance, even if the class overrides that name."""
    for base in mro(cls):
        descriptor = members(base).get("__dict__")
        if issubclass(type(descriptor), _NATIVE_DESCRIPTORS):
            reader: Callable[[object], dict[Any, Any]] = members(base)["__dict__"].__get__
            return reader
    return _hidden_dict if dict_offset(cls) else None


def _hidden_dict(value: object) -> dict[Any, Any]:
    import ctypes

    prototype = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.c_void_p)
    read = prototype(("PyObject_GenericGetDict", ctypes.pythonapi))
    found: dict[Any, Any] = read(ctypes.py_object(value), None)
    return found


def slots(cls: type) -> dict[str, Callable[[object], object]]:
    """The readers of an instance's slots, by name. A hidden slot is `Base.name`."""
    readers: dict[str, Callable[[object], object]] = {}
    for base in mro(cls):
        for name, member in members(base).items():
            if type(member) is types.MemberDescriptorType and not is_special(name):
                shown = f"{qualified_name(base)}.{name}" if name in readers else name
                readers[shown] = member.__get__
    return readers


def is_special(name: str) -> bool:
    """Whether a name belongs to the language: `__init__`."""
    return name.startswith("__") and name.endswith("__")
