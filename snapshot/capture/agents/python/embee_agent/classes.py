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
basic_size: Callable[[type], int] = vars(type)["__basicsize__"].__get__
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


def bases_by_name(cls: type) -> dict[str, type]:
    """A class and its bases, nearest first. Going by name spares importing a library's modules."""
    found: dict[str, type] = {}
    for base in mro(cls):
        found.setdefault(full_name(base), base)
    return found


def visible_members(cls: type) -> dict[str, tuple[type, Any]]:
    """Each class attribute that instances see, with the class that defines it."""
    found: dict[str, tuple[type, Any]] = {}
    for base in mro(cls):
        for name, member in list(members(base).items()):
            if type(name) is str:
                found.setdefault(name, (base, member))
    return found


def family(cls: type) -> list[type]:
    """A class and all its subclasses, each once."""
    found, seen = [cls], {id(cls)}
    for known in found:
        subclasses: list[type] = type.__subclasses__(known)
        fresh = [sub for sub in subclasses if id(sub) not in seen]
        seen.update(map(id, fresh))
        found += fresh
    return found


def extends(cls: type, base: type) -> bool:
    """Like `issubclass`, but a metaclass has no say."""
    return type.__subclasscheck__(base, cls)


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


def attributes(value: object) -> dict[Any, Any]:
    """The `__dict__` of an instance itself, or an empty one if it has none."""
    read = dict_reader(type(value))
    found = read(value) if read else None
    # A class has a read-only view instead.
    return found if found is not None and issubclass(type(found), dict) else {}


def stored(value: object, name: str, default: object = None) -> Any:
    """An attribute that an instance stores in a slot, a field written in C or its `__dict__`."""
    member = inherited(type(value), name)
    if not issubclass(type(member), _NATIVE_DESCRIPTORS):
        return dict.get(attributes(value), name, default)
    try:
        return member.__get__(value)
    except AttributeError:
        return default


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
                # A subclass's plain attribute of that name sends assignments to the `__dict__`.
                is_hidden = (
                    name in readers or inherited(type(inherited(cls, name)), "__set__") is None
                )
                shown = f"{qualified_name(base)}.{name}" if is_hidden else name
                readers[shown] = member.__get__
    return readers


def is_special(name: str) -> bool:
    """Whether a name belongs to the language: `__init__`."""
    return name.startswith("__") and name.endswith("__")
