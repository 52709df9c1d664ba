"""What the walker needs to know about a class, worked out once."""

import dis
import enum
import functools
import gc
import types
from collections.abc import Callable, Mapping
from typing import Any

from . import classes, containers, frameworks, values
from .containers import Content
from .hints import Hints
from .scalars import quote

# Past these the walk would take in the whole runtime. They are dumped with no fields.
_OPAQUE = frameworks.OPAQUE | {
    "type",
    "module",
    "function",
    "method",
    "builtin_function_or_method",
    "method-wrapper",
    "wrapper_descriptor",
    "method_descriptor",
    "code",
    "frame",
    "traceback",
    "generator",
    "coroutine",
    "async_generator",
    "logging.Logger",
    "asyncio.events.AbstractEventLoop",
    "unittest.case.TestCase",
    "_pytest.nodes.Node",
    "_pytest.config.Config",
    "_pytest.fixtures.FixtureRequest",
}

# A program's own subclass of these holds its own state, and so is walked.
_THREADS = ("threading.Thread", "threading._MainThread", "threading.Timer")

# State of built-in types that is neither a slot nor in `__dict__`.
_NATIVE_FIELDS = {"BaseException": "args", "collections.deque": "maxlen"}

_MOST_LAYOUTS = 64

_PLAIN = (type(None), bool, int, float, str, enum.Enum)
_METHODS = (
    types.FunctionType,
    types.MethodDescriptorType,
    types.WrapperDescriptorType,
    types.ClassMethodDescriptorType,
    classmethod,
    staticmethod,
)
_DEFINITIONS = (*_METHODS, type, types.BuiltinFunctionType, types.MemberDescriptorType)
# What `abc` and `typing` put into every class that uses them.
_BOOKKEEPING = frozenset({"_abc_impl", "_is_protocol", "_is_runtime_protocol"})
_TUPLE_BOOKKEEPING = frozenset({"_fields", "_field_defaults"})

# The method by which each of these gives a subclass's instance as one of its own.
_PLAIN_COPIES = {"str": "__str__", "int": "__int__", "float": "__float__"}
# What `enum` keeps in each member, beside its name and its value.
_MEMBER_BOOKKEEPING = ["__objclass__", "_sort_order_", "_inverted_"]


class Shape:
    """The layout of a class's instances."""

    def __init__(self, cls: type, hints: Hints) -> None:
        bases = classes.bases_by_name(cls)
        names = [classes.full_name(base) for base in classes.mro(cls)]
        opaque = not _OPAQUE.isdisjoint(names) or names[0] in _THREADS
        # Held so that the class's `id`, which keys the walker's tables, stays its own.
        self.cls = cls
        self.name = quote(names[0])
        self.is_opaque = opaque
        self.weak = classes.weak_offset(cls) != 0
        self.holds_weakly = not containers.WEAK.isdisjoint(names)
        self.read_dict = None if opaque else classes.dict_reader(cls)
        self.filters = [] if opaque else frameworks.attribute_filters(cls)
        self.calls = [] if opaque else hints.calls(cls)
        self.statics = [] if opaque else _statics(cls, hints)
        is_generated = not opaque and _is_equal_by_fields(cls)
        self.is_value = is_generated or (not (opaque or self.filters) and _has_own_equality(cls))

        readers = {} if opaque else _readers(cls, bases)
        self.content = frameworks.content_reader(cls) or containers.reader_of(cls)
        self.has_store = not frameworks.content_reader(cls) and bool(containers.store_of(cls)[0])
        self.has_foreign_content = self.content is not None and not self.has_store
        """Whether its items lie elsewhere than in a built-in collection."""
        if self.content is None and _is_collection(cls):
            self.content = _unknown_content
            if not opaque and _is_native_container(cls):
                readers["(held)"] = _held_objects
                self.has_foreign_content = True

        members = {} if opaque else _data_members(cls)
        is_enum = classes.extends(cls, enum.Enum)
        self.is_inline = is_enum or (
            values.is_text(cls) and not self.statics and hints.may_name(cls)
        )
        """Whether its instances are written in place, and its entry under `types` must say so."""
        if is_enum:
            self._become_enum(hints)
            readers["$constant"] = values.Constant
            members = _without_enum_members(cls, members)
        self.defaults = _defaults(members, hints)
        computed = members.keys() - readers.keys() - {name for name, _ in self.defaults}
        if not is_enum and (scalar := _extended_scalar(cls, bases)):
            # It is equal by its text or number, as its base is, and so that is one of its fields.
            self.is_value, readers["$value"] = True, scalar
        self.computes_any = not opaque and _computes_any_name(cls)
        if self.is_value:
            # One of two equal values may have cached something that the other has not.
            cached = [name for name in computed if _is_cache(members[name][1])]
            cached += _operands(classes.inherited(cls, "__hash__"), "STORE_ATTR")
            cached = [name for name in cached if is_generated or not hints.mentions(name)]
            self.filters += [functools.partial(_drop, cached)] if cached else []
            for name in ("_attrs_cached_hash", *cached):
                readers.pop(name, None)
        computed |= set() if opaque else _predicates(cls, hints)
        self.readers = [(quote(name), read) for name, read in readers.items()]

        self.layouts: dict[tuple[int, str], str] = {}
        """The results of `layout`, by the number of the attributes and their joined names."""

        is_library_container = names[0] in containers.READERS and self.read_dict is None
        is_bare = is_library_container or names[0] == "collections.OrderedDict"
        self.has_fields = not opaque and bool(not is_bare or self.readers or self.calls)
        self.description = self._describe(names[1:-1], set() if is_bare else computed)

    def _become_enum(self, hints: Hints) -> None:
        """A signature that is named after an enum has all its members, held by a field or not."""
        self.content = None
        self.is_value = self.has_store = self.has_foreign_content = False
        self.filters.append(functools.partial(_drop, _MEMBER_BOOKKEEPING))
        if hints.may_name(self.cls):
            self.statics.append("_member_map_")

    def layout(self, attributes: list[str]) -> str:
        """The text of an instance's fields, with `%s` for each value."""
        names = [*map(quote, attributes), *(name for name, _ in self.readers)]
        text = ",".join([f"{name.replace('%', '%%')}:%s" for name in names])
        if len(self.layouts) < _MOST_LAYOUTS and "\0" not in "".join(attributes):
            self.layouts[len(attributes), "\0".join(attributes)] = text
        return text

    def _describe(self, supers: list[str], computed: set[str]) -> list[str]:
        """The members of the class's entry under `types`, apart from its static fields."""
        members = [f'"supers":[{",".join(map(quote, supers))}]'] if supers else []
        if self.is_value:
            members.append('"equality":"value"')
        if self.is_inline:
            # A type that has no object would otherwise leave the dump that a change stands for.
            always = "" if classes.extends(self.cls, enum.Enum) else ',"always":true'
            members.append(f'"inline":true{always}')
        if self.computes_any:
            members.append('"computed":true')
        elif names := sorted(computed.difference(self.statics)):
            members.append(f'"computed":[{",".join(map(quote, names))}]')
        return members


def _readers(cls: type, bases: dict[str, type]) -> dict[str, Callable[[Any], object]]:
    readers = classes.slots(cls)
    for base, name in _NATIVE_FIELDS.items():
        if base in bases:
            readers[name] = classes.members(bases[base])[name].__get__
    if issubclass(cls, tuple) and type(names := classes.inherited(cls, "_fields")) is tuple:
        for index, name in enumerate(names):
            readers[name] = _item_reader(index)
    return readers


def _item_reader(index: int) -> Callable[[Any], object]:
    return lambda value: tuple.__getitem__(value, index)


def _definer(cls: type, name: str) -> type | None:
    return next((base for base in classes.mro(cls) if name in classes.members(base)), None)


def _is_collection(cls: type) -> bool:
    """Whether instances have items. A string does not count, nor a model that yields its fields."""
    if issubclass(cls, str | bytes | type) or not containers.is_iterable(cls):
        return False
    owner = _definer(cls, "__iter__")
    return owner is None or not frameworks.is_plumbing(owner, "__iter__")


def _unknown_content(_value: object) -> Content | None:
    return None


def _is_native_container(cls: type) -> bool:
    return type(classes.inherited(cls, "__len__")) is types.WrapperDescriptorType


def _held_objects(container: object) -> object:
    """What the garbage collector knows a container written in C to hold, in no useful order."""
    own = classes.attributes(container)
    held = gc.get_referents(container)
    return tuple(item for item in held if item is not type(container) and item is not own)


def _is_descriptor(member: object) -> bool:
    return classes.inherited(type(member), "__get__") is not None


def _statics(cls: type, hints: Hints) -> list[str]:
    """Of the wanted class attributes, those that hold objects. Plain ones are defaults."""
    members = {name: classes.inherited(cls, name) for name in hints.statics(cls)}
    return sorted(
        name
        for name, member in members.items()
        if not _is_descriptor(member) and not issubclass(type(member), _PLAIN)
    )


def _data_members(cls: type) -> dict[str, tuple[type, Any]]:
    """The class attributes that the program reads as fields: values, and properties."""
    ignored = _BOOKKEEPING | _TUPLE_BOOKKEEPING if issubclass(cls, tuple) else _BOOKKEEPING
    return {
        name: (owner, member)
        for name, (owner, member) in classes.visible_members(cls).items()
        if not (classes.is_special(name) or name in ignored or frameworks.is_plumbing(owner, name))
        and not issubclass(type(member), _DEFINITIONS)
    }


def _predicates(cls: type, hints: Hints) -> set[str]:
    """The methods such as `is_open` that a subset signature of the specification is named after."""
    return {
        name
        for name, (_, member) in classes.visible_members(cls).items()
        if name.startswith("is") and type(member) is types.FunctionType and hints.mentions(name[2:])
    }


def _extended_scalar(cls: type, bases: dict[str, type]) -> Callable[[Any], object] | None:
    """For a subclass of `str`, `int` or their kin that keeps their equality: its plain value.

    One whose methods set attributes, as the text nodes of a document do, is no value.
    """
    for name, method in _PLAIN_COPIES.items():
        if name in bases and _definer(cls, "__eq__") is bases[name] and not _sets_attributes(cls):
            reader: Callable[[Any], object] = classes.members(bases[name])[method]
            return reader
    return None


def _sets_attributes(cls: type) -> bool:
    """Whether some method other than a constructor assigns to an attribute."""
    return any(
        dis.opmap["STORE_ATTR"] in member.__code__.co_code[::2]
        for name, (_, member) in classes.visible_members(cls).items()
        if type(member) is types.FunctionType and name != "__init__"
    )


def _without_enum_members(
    cls: type, members: Mapping[str, tuple[type, Any]]
) -> dict[str, tuple[type, Any]]:
    """Of an enum's class attributes, those that are neither its members nor what `enum` adds."""
    constants = classes.inherited(cls, "_member_map_") or {}
    return {
        name: (owner, member)
        for name, (owner, member) in members.items()
        if classes.module_name(owner) != "enum"
        and name not in constants
        and not (name.startswith("_") and name.endswith("_"))
    }


def _defaults(
    members: Mapping[str, tuple[type, Any]], hints: Hints
) -> list[tuple[str, Mapping[str, Any]]]:
    """Class attributes that are the value of a field until it is assigned, as `next = None` is.

    One that holds an object may be a registry or a large table, which would bring objects into
    the state that have nothing to do with this one. It counts only if the specification names it.
    """
    return [
        (name, classes.members(owner))
        for name, (owner, member) in members.items()
        if issubclass(type(member), _PLAIN)
        or (
            not _is_descriptor(member)
            and (hints.mentions(name) or (_is_constant(member) and not name.isupper()))
        )
    ]


def _is_constant(value: Any) -> bool:
    if type(value) is tuple or type(value) is frozenset:
        return all(map(_is_constant, value))
    name = classes.full_name(type(value))
    return issubclass(type(value), _PLAIN) or name in values.TEXTS or name == "fractions.Fraction"


def _computes_any_name(cls: type) -> bool:
    """Whether `__getattr__` or the like can supply attributes that no class lists."""
    owner = _definer(cls, "__getattr__")
    if owner is not None and not frameworks.is_plumbing(owner, "__getattr__"):
        return True
    return type(classes.inherited(cls, "__getattribute__")) is types.FunctionType


def _is_cache(member: object) -> bool:
    return _is_descriptor(member) and classes.inherited(type(member), "__set__") is None


def _drop(names: list[str], _value: object, attributes: dict[Any, Any]) -> None:
    for name in names:
        attributes.pop(name, None)


def _has_own_equality(cls: type) -> bool:
    """Whether a class defines both `__eq__` and `__hash__`, as one that is meant as a value does.

    Whatever they compare, two instances with equal fields are equal, unless they go by identity.
    """
    pair = [classes.inherited(cls, name) for name in ("__eq__", "__hash__")]
    return (
        all(type(method) is types.FunctionType for method in pair)
        and {"id", "object"}.isdisjoint(_operands(pair[1], "LOAD_GLOBAL"))
        and values.KNOWN.isdisjoint(classes.bases_by_name(cls))
    )


def _operands(function: object, instruction: str) -> list[str]:
    """The names that a function uses in one kind of instruction."""
    steps = dis.get_instructions(function) if type(function) is types.FunctionType else ()
    return [step.argval for step in steps if step.opname == instruction]


def _is_equal_by_fields(cls: type) -> bool:
    """Whether a class is frozen, and a library wrote its `__eq__` to compare the fields."""
    if classes.full_name(cls) == "fractions.Fraction":
        return True
    equals = classes.inherited(cls, "__eq__")
    if type(equals) is not types.FunctionType:
        return False
    if equals.__module__ in ("pydantic.main", "pydantic.v1.main"):
        config = classes.inherited(cls, "model_config")
        return type(config) is dict and config.get("frozen") is True
    if not equals.__code__.co_filename.startswith("<"):
        return False
    if classes.stored(classes.inherited(cls, "__dataclass_params__"), "frozen") is True:
        return bool(classes.stored(classes.inherited(cls, "__dataclass_params__"), "eq"))
    setter = classes.inherited(cls, "__setattr__")
    return type(setter) is types.FunctionType and setter.__name__ == "_frozen_setattrs"
