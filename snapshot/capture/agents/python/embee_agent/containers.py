"""Reads what a collection holds, with the methods of its built-in base.

Each reader copies the items in one step, since other threads keep running. A collection that has
no reader here has unknown content: it is never taken for a single item, or for an empty one.
"""

import collections
import gc
import math
import struct
import sys
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

from . import classes


class Content(NamedTuple):
    """The items of a collection. A map's are pairs, and a grid's are rows `depth` levels deep."""

    kind: str
    items: list[Any]
    depth: int = 1


# It gets the named base class and the collection, and gives None for unknown content.
Reader = Callable[[Any, Any], Content | None]

_BYTE_CODES = "bBcuw"
_BUILT_IN = (list, tuple, collections.deque, set, frozenset, dict)
# The classes that keep their items in a built-in collection, and its attribute.
_INNER = {
    "queue.Queue": "queue",
    "asyncio.queues.Queue": "_queue",
    "collections.UserDict": "data",
    "collections.UserList": "data",
}


def _sequence(base: Any, value: object) -> Content:
    return Content("sequence", list(base.__iter__(value)))


def _set(base: Any, value: object) -> Content:
    return Content("set", list(base.__iter__(value)))


def _map(base: Any, value: object) -> Content:
    return Content("map", list(base.items(value)))


def _ordered_view(base: type, view: object) -> Content:
    """A view of an `OrderedDict`. Finding its order would hash the keys, so it is a set."""
    return _set(classes.mro(base)[1], view)


def _array(base: Any, value: object) -> Content:
    items = base.tolist(value)
    is_single = base.typecode.__get__(value) == "f"
    return Content("sequence", list(map(_shortest_single, items)) if is_single else items)


def _shortest_single(number: float) -> float:
    """The shortest decimal that a 32-bit float rounds to: 0.1, and not 0.10000000149."""
    if math.isfinite(number):
        for digits in range(1, 10):
            short = float(f"{number:.{digits}g}")
            if abs(short) < 3.4e38 and struct.unpack("f", struct.pack("f", short))[0] == number:
                return short
    return number


def _memory(_base: type, view: memoryview) -> Content | None:
    try:
        return Content("grid", view.tolist(), view.ndim) if view.ndim else None
    except (ValueError, NotImplementedError):
        return None


def _numpy_array(_base: type, value: object) -> Content | None:
    array = sys.modules["numpy"].asarray(value)
    is_masked = any(name.endswith(".MaskedArray") for name in classes.bases_by_name(type(value)))
    if is_masked or not array.ndim:
        return None
    # `tolist` would widen short floats, and turn fine times into bare counts.
    needs_scalars = array.dtype.kind in "Mm" or array.dtype.char in "efg"
    return Content("grid", list(array) if needs_scalars else array.tolist(), array.ndim)


def _simple_queue(base: Any, queue: object) -> Content:
    held = [item for item in gc.get_referents(queue) if item is not type(queue)]
    if sys.version_info < (3, 13):
        # The items are the end of a list, whose start has been taken already.
        stored = next(item for item in reversed(held) if type(item) is list)
        held = stored[:]
    return Content("sequence", held[len(held) - base.qsize(queue) :])


def _inner(attribute: str) -> Reader:
    """The reader of a class that keeps its items in a built-in collection."""
    return lambda _base, value: content_of(classes.stored(value, attribute))


def _weak(_base: type, value: object) -> Content | None:
    """A weak set or dictionary, without the entries whose removal is still pending."""
    content = content_of(classes.stored(value, "data"))
    if content is None:
        return None
    is_map = content.kind == "map"
    alive = [item for item in content.items if not any(map(_is_dead, item if is_map else [item]))]
    return Content(content.kind, alive)


def _is_dead(item: Any) -> bool:
    return issubclass(type(item), weakref.ref) and weakref.ref.__call__(item) is None


def _view(pick: Callable[[tuple[object, object]], object]) -> Reader:
    """The reader of a view from `collections.abc`, which any mapping may have behind it."""

    def read(_base: type, view: object) -> Content | None:
        content = content_of(classes.stored(view, "_mapping"))
        if content is None or content.kind != "map":
            return None
        return Content("set", list(map(pick, content.items)))

    return read


WEAK = frozenset(
    {"_weakrefset.WeakSet", "weakref.WeakKeyDictionary", "weakref.WeakValueDictionary"}
)

READERS: dict[str, Reader] = {
    **dict.fromkeys(("list", "tuple", "bytearray", "collections.deque"), _sequence),
    **dict.fromkeys(("dict_keys", "dict_values", "dict_items"), _sequence),
    **dict.fromkeys(("odict_keys", "odict_values", "odict_items"), _ordered_view),
    **dict.fromkeys(("set", "frozenset"), _set),
    **dict.fromkeys(("dict", "frozendict", "frozendict.frozendict"), _map),
    "array.array": _array,
    "memoryview": _memory,
    "numpy.ndarray": _numpy_array,
    "_queue.SimpleQueue": _simple_queue,
    **{name: _inner(attribute) for name, attribute in _INNER.items()},
    **dict.fromkeys(WEAK, _weak),
    "collections.abc.KeysView": _view(lambda pair: pair[0]),
    "collections.abc.ValuesView": _view(lambda pair: pair[1]),
    "collections.abc.ItemsView": _view(lambda pair: pair),
    "multiprocessing.queues.Queue": lambda _base, _value: None,
    "multiprocessing.queues.SimpleQueue": lambda _base, _value: None,
}


def _known_base(cls: type) -> tuple[str, type] | None:
    bases = classes.bases_by_name(cls)
    # Where a package builds its type on `dict`, the methods of `dict` are the ones to trust.
    name = "dict" if "dict" in bases else next((name for name in bases if name in READERS), None)
    return None if name is None else (name, bases[name])


def reader_of(cls: type) -> Callable[[Any], Content | None] | None:
    """What reads the content of a class's instances, if it is a collection that is known here."""
    if (known := _known_base(cls)) is None:
        return None
    read, base = READERS[known[0]], known[1]
    return lambda value: read(base, value)


def store_of(cls: type) -> tuple[tuple[type, ...], str | None]:
    """Where the items of a class's instances lie, if that is in a built-in collection.

    It is either the base that the class extends, or the classes and the name of an attribute.
    """
    name, base = _known_base(cls) or ("", object)
    if any(base is known for known in _BUILT_IN):
        return (base,), None
    is_in_dict = name in _INNER and classes.inherited(cls, _INNER[name]) is None
    return (_BUILT_IN, _INNER[name]) if is_in_dict else ((), None)


def content_of(value: object) -> Content | None:
    """The content of any value, or None if it is no collection that can be read."""
    read = reader_of(type(value))
    return read(value) if read else None


def is_iterable(cls: type) -> bool:
    """Whether the program can loop over a class's instances, which makes them collections."""
    has = [classes.inherited(cls, f"__{name}__") is not None for name in ("iter", "len", "getitem")]
    return has[0] or (has[1] and has[2])


def holds_bytes(value: Any) -> bool:
    """Whether a collection is a buffer of bytes or characters, which redaction must hide."""
    bases = classes.bases_by_name(type(value))
    if "array.array" in bases:
        return classes.members(bases["array.array"])["typecode"].__get__(value) in _BYTE_CODES
    if "numpy.ndarray" in bases:
        return sys.modules["numpy"].asarray(value).dtype.char in "bBV"
    return "bytearray" in bases or "memoryview" in bases
