"""Tells whether an instance that is older than a watch has changed, without a dump of it.

Such an instance may be a large fixture that the test never uses, or one that an earlier test left
broken. So it counts as changed only in what the specification can read. Its *parts* are its
attributes and items. The parts of any other object are its items, and only those attributes that
the specification or the mapping names. With `sig Cart { lines: set Line } sig Line { qty: Int }`:

    cart.total = 5            a change
    cart.lines[0].qty = 5     a change
    cart.clock.now = 5        none

Invariant: an object is read once for all the instances that share it, unless it leads to a change.
"""

import array
import collections
import contextlib
import gc
import itertools
import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from ._agent import classes, untraced
from ._agent.hints import Hints
from ._agent.walks import Digest

_Items = Callable[[Any], Iterable[object]]

_SCALARS = frozenset(map(id, (str, int, float, bool, bytes, type(None))))
_DEFINITIONS = (type, types.ModuleType, types.FunctionType, types.MethodType)
# A subclass comes before its base. Iterating over an `OrderedDict` would hash its keys.
_ITEMS: dict[type, _Items] = {
    collections.OrderedDict: gc.get_referents,
    dict: lambda it: [*dict.keys(it), *dict.values(it)],
    list: list.__iter__,
    tuple: tuple.__iter__,
    set: set.__iter__,
    frozenset: frozenset.__iter__,
    collections.deque: collections.deque.__iter__,
}
_BUFFERS = (bytearray, array.array)


class _Layout(NamedTuple):
    """Where the instances of one class have their parts."""

    items: _Items | None
    read_dict: Callable[[object], dict[Any, Any]] | None
    slots: list[Callable[[object], object]]
    is_whole: bool
    """Whether every attribute is a part."""
    is_buffer: bool
    is_plain: bool
    """Whether it is a value such as a date, which can be held without the program noticing."""
    cls: type
    """Held, so that its `id` stays its own."""


class OlderInstances(Digest):
    """The parts that some instances had when a watch began. It serves as the digest of each."""

    def __init__(self, instances: list[object], family: list[type], hints: Hints) -> None:
        super().__init__(lambda: None)
        self._family, self._hints = set(map(id, family)), hints
        self._layouts: dict[int, _Layout] = {}
        self._is_named: dict[object, bool] = {}
        # By the `id` of an object, a hash of the `id`s of its parts.
        self._found: dict[int, int] = {}
        # The plain values among the parts, so that no later one gets the `id` of one of them.
        self._held: list[object] = []
        self._unchanged: set[int] | None = None
        untraced.run(lambda: self._found.update(self._hashes(instances, set(), self._held)))

    @contextlib.contextmanager
    def at_rest(self) -> Iterator[None]:
        """Around the last look, in which what was found unchanged is taken to stay so."""
        self._unchanged = set()
        try:
            yield
        finally:
            self._unchanged = None

    def still_holds(self, value: object) -> bool:
        """Whether nothing has changed among an instance's parts, their parts, and so on."""
        known, seen, are_same = self._unchanged or set(), set[int](), list[bool]()
        now = self._hashes([value], seen, [], known)
        untraced.run(lambda: are_same.append(all(map(self._found.items().__contains__, now))))
        if are_same[0] and self._unchanged is not None:
            self._unchanged |= seen
        return are_same[0]

    def _hashes(
        self,
        roots: list[object],
        seen: set[int],
        held: list[object],
        skipped: set[int] | frozenset[int] = frozenset(),
    ) -> Iterator[tuple[int, int]]:
        """The `id` and the hash of each object that the roots lead to and that has parts."""
        pending = list(roots)
        while pending:
            value = pending.pop()
            if (key := id(value)) in seen or key in skipped:
                continue
            seen.add(key)
            layout = self._layouts.get(id(type(value))) or self._learn(type(value))
            if layout.is_plain:
                held.append(value)
            elif layout.is_buffer:
                yield key, hash(bytes(memoryview(value)))  # type: ignore[arg-type]
            elif (parts := self._parts(value, layout)) or layout.items or layout.is_whole:
                yield key, hash(tuple(map(id, parts)))
                for part in parts:
                    (held if id(type(part)) in _SCALARS else pending).append(part)
            elif key in self._found:
                # It has lost its last part.
                yield key, 0

    def _parts(self, value: object, layout: _Layout) -> list[object]:
        parts = list(layout.items(value)) if layout.items else []
        if layout.read_dict:
            attributes, is_named = dict.copy(layout.read_dict(value)), self._is_named
            if layout.is_whole:
                parts += itertools.chain(attributes, attributes.values())
            else:
                for name in attributes:
                    if is_named[name] if name in is_named else self._learn_name(name):
                        parts += name, attributes[name]
        for read in layout.slots:
            try:
                parts.append(read(value))
            except AttributeError:
                parts.append(...)
        return parts

    def _learn_name(self, name: object) -> bool:
        """A private name, such as `_Stack__items`, goes by its end too."""
        forms = (name, name.rpartition("__")[2]) if type(name) is str else ()
        return self._is_named.setdefault(name, any(map(self._hints.mentions, forms)))

    def _learn(self, cls: type) -> _Layout:
        is_data = not any(classes.extends(cls, base) for base in _DEFINITIONS)
        items = next((read for base, read in _ITEMS.items() if classes.extends(cls, base)), None)
        is_whole, slots = id(cls) in self._family, classes.slots(cls) if is_data else {}
        is_buffer = any(classes.extends(cls, base) for base in _BUFFERS)
        has_state = items or slots or is_buffer or classes.dict_offset(cls)
        layout = self._layouts[id(cls)] = _Layout(
            items=items,
            read_dict=classes.dict_reader(cls) if is_data else None,
            slots=[read for name, read in slots.items() if is_whole or self._learn_name(name)],
            is_whole=is_whole,
            is_buffer=is_buffer,
            is_plain=not (is_whole or has_state or classes.weak_offset(cls)),
            cls=cls,
        )
        return layout
