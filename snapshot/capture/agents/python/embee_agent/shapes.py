"""What the walker needs to know about a class, worked out once."""

import enum
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from . import classes
from .scalars import quote

# Past these the walk would take in the whole runtime. They are dumped with no fields.
_OPAQUE = frozenset(
    {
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
)

# A program's own subclass of these holds its own state, and so is walked.
_THREADS = ("threading.Thread", "threading._MainThread", "threading.Timer")

# The containers, and how the dump writes the content of each.
_CONTENT = {
    "list": "sequence",
    "tuple": "sequence",
    "bytearray": "sequence",
    "collections.deque": "sequence",
    "array.array": "sequence",
    "set": "set",
    "frozenset": "set",
    "dict": "map",
    "numpy.ndarray": "grid",
}

# State of built-in types that is neither a slot nor in `__dict__`.
_NATIVE_FIELDS = {"BaseException": "args", "collections.deque": "maxlen"}

_PLAIN = (type(None), bool, int, float, str, enum.Enum)


class Shape:
    """The layout of a class's instances."""

    def __init__(self, cls: type, statics: Sequence[str]) -> None:
        bases = {classes.full_name(base): base for base in reversed(classes.mro(cls))}
        names = [classes.full_name(base) for base in classes.mro(cls)]
        opaque = not _OPAQUE.isdisjoint(names) or names[0] in _THREADS
        # Held so that the class's `id`, which keys the walker's tables, stays its own.
        self.cls = cls
        self.name = quote(names[0])
        self.supers = ",".join(map(quote, names[1:-1]))
        self.weak = classes.weak_offset(cls) != 0
        container = next((name for name in names if name in _CONTENT), "")
        self.content = _CONTENT.get(container)
        self.container: Any = bases.get(container)
        self.read_dict = None if opaque else classes.dict_reader(cls)
        readers = {} if opaque else _readers(cls, bases)
        self.readers = [(quote(name), read) for name, read in readers.items()]
        self.defaults = [] if opaque else _defaults(cls)
        self.statics = [] if opaque else _statics(cls, statics)
        library_container = bool(container) and names[0] in (*_CONTENT, "collections.OrderedDict")
        self.has_fields = not opaque and (not library_container or bool(self.readers))


def _readers(cls: type, bases: dict[str, type]) -> dict[str, Callable[[Any], object]]:
    readers = classes.slots(cls)
    for base, name in _NATIVE_FIELDS.items():
        if base in bases:
            readers[name] = classes.members(bases[base])[name].__get__
    if issubclass(cls, tuple) and type(names := classes.inherited(cls, "_fields")) is tuple:
        for index, name in enumerate(names):
            readers[name] = _item_reader(index)
    return readers


def _statics(cls: type, wanted: Sequence[str]) -> list[str]:
    """Of the names `field` and `Type.field`, the class attributes that hold objects."""
    owners = {"", *(classes.qualified_name(base).rpartition(".")[2] for base in classes.mro(cls))}
    found = set()
    for text in wanted:
        *path, name = ["", *text.replace("/", ".").split(".")]
        kind = type(classes.inherited(cls, name))
        is_data = classes.inherited(kind, "__get__") is None and not issubclass(kind, _PLAIN)
        if path[-1] in owners and is_data:
            found.add(name)
    return sorted(found)


def _item_reader(index: int) -> Callable[[Any], object]:
    return lambda value: tuple.__getitem__(value, index)


def _defaults(cls: type) -> list[tuple[str, Mapping[str, Any]]]:
    """Plain class attributes, as in `next = None`: the value of a field until it is assigned."""
    owners: dict[str, Mapping[str, Any]] = {}
    for base in classes.mro(cls):
        for name in classes.members(base):
            if type(name) is str and not classes.is_special(name):
                owners.setdefault(name, classes.members(base))
    return [
        (name, owner)
        for name, owner in owners.items()
        if issubclass(type(owner[name]), _PLAIN) and name != "_is_protocol"
    ]
