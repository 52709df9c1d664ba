"""Writes what is reachable from some roots as the members of a dump.

The walk uses a queue and runs none of the program's code: containers are read with the methods
of their built-in base, and are copied in one step, since other threads keep running.
"""

import enum
import gc
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from . import classes
from .identity import Identities
from .scalars import CONVERSIONS, decimal_text, enum_text, float_text, int_text, quote
from .shapes import Shape

Encoder = Callable[[Any], str]

_CUT = '{"cut":true}'
_IMMUTABLE = (tuple, frozenset)

# Tuples nested past either bound are objects, which keeps the walk flat and linear.
_VALUE_DEPTH = 16
_VALUE_PARTS = 256


class Walker:
    """Dumps states, one at a time. An object has the same id in all of them."""

    def __init__(
        self, max_objects: int | None = None, first_id: int = 1, statics: Sequence[str] = ()
    ) -> None:
        self._max_objects = sys.maxsize if max_objects is None else max_objects
        self._identities = Identities(first_id)
        self._statics = statics
        # Both by the `id` of a class: hashing the class itself could run its metaclass.
        self._shapes: dict[int, Shape] = {}
        self._encoders: dict[int, Encoder] = {
            id(type(None)): lambda _: "null",
            id(bool): lambda value: "true" if value else "false",
            id(int): int_text,
            id(float): float_text,
            id(str): quote,
        }
        self._queue: list[tuple[Any, int, Shape]] = []
        # The text of a reference to each queued object, by `id` or, for a value, by content.
        self._seen: dict[int | str, str] = {}
        self._truncated = False

    def walk(self, roots: Mapping[str, object]) -> str:
        """The `roots`, `objects`, `types` and `truncated` members, without the outer braces."""
        collecting = gc.isenabled()
        # A collection would run the program's finalisers in the middle of the walk.
        gc.disable()
        try:
            return self._members(roots)
        finally:
            walked = len(self._queue)
            self._queue, self._seen, self._truncated = [], {}, False
            self._identities.sweep(walked)
            if collecting:
                gc.enable()

    def _members(self, roots: Mapping[str, object]) -> str:
        named = ",".join([f"{quote(name)}:{self._encode(root)}" for name, root in roots.items()])
        objects = []
        described: dict[str, str] = {}
        for value, number, shape in self._queue:
            if shape.name not in described:
                described[shape.name] = self._describe(shape)
            text = f'{{"id":{number},"type":{shape.name}'
            if shape.has_fields:
                text += f',"fields":{{{self._fields(value, shape)}}}'
            if shape.content:
                text += f',"value":{self._content(value, shape)}'
            objects.append(text + "}")
        types = ",".join([f"{name}:{{{text}}}" for name, text in described.items() if text])
        truncated = '"truncated":true,' if self._truncated else ""
        listed = ",".join(objects)
        return f'{truncated}"types":{{{types}}},"roots":{{{named}}},"objects":[{listed}]'

    def _describe(self, shape: Shape) -> str:
        """The members of a class's entry under `types`."""
        members = [f'"supers":[{shape.supers}]'] if shape.supers else []
        statics = [
            f"{quote(name)}:{self._encode(classes.inherited(shape.cls, name))}"
            for name in shape.statics
        ]
        return ",".join([*members, f'"statics":{{{",".join(statics)}}}'] if statics else members)

    def _encode(self, value: object) -> str:
        return (self._encoders.get(id(type(value))) or self._learn(type(value)))(value)

    def _fields(self, value: object, shape: Shape) -> str:
        encoders, learn = self._encoders, self._learn
        attributes = dict.copy(shape.read_dict(value)) if shape.read_dict else {}
        for name, owner in shape.defaults:
            if name not in attributes:
                attributes[name] = owner.get(name)
        parts = [
            f"{quote(name)}:{(encoders.get(id(type(item))) or learn(type(item)))(item)}"
            for name, item in attributes.items()
            if type(name) is str
        ]
        for name, read in shape.readers:
            try:
                item = read(value)
            except (AttributeError, IndexError):
                item = None
            parts.append(f"{name}:{(encoders.get(id(type(item))) or learn(type(item)))(item)}")
        return ",".join(parts)

    def _content(self, value: Any, shape: Shape) -> str:
        encode = self._encode
        if shape.content == "map":
            pairs = list(dict.items(value))
            entries = ",".join([f"[{encode(key)},{encode(item)}]" for key, item in pairs])
            return f'{{"map":[{entries}]}}'
        if shape.content == "grid":
            array = sys.modules["numpy"].asarray(value)
            return self._grid(array.tolist(), array.ndim) if array.ndim else "[]"
        texts = list(map(encode, list(shape.container.__iter__(value))))
        if shape.content == "set":
            return f'{{"set":[{",".join(sorted(texts))}]}}'
        return f"[{','.join(texts)}]"

    def _grid(self, rows: Any, dimensions: int) -> str:
        if dimensions == 0:
            return self._encode(rows)
        return f"[{','.join([self._grid(row, dimensions - 1) for row in rows])}]"

    def _learn(self, cls: type) -> Encoder:
        shape = self._shapes[id(cls)] = Shape(cls, self._statics)
        encoder = self._encoders[id(cls)] = self._scalar_encoder(cls) or self._object_encoder(shape)
        return encoder

    def _scalar_encoder(self, cls: type) -> Encoder | None:
        if issubclass(cls, enum.Enum):
            return enum_text
        for base in classes.mro(cls):
            name = classes.full_name(base)
            if name == "decimal.Decimal":
                return decimal_text
            if convert := CONVERSIONS.get(name):
                return lambda value: self._encode(convert(base, value))
        return None

    def _object_encoder(self, shape: Shape) -> Encoder:
        number_of = self._identities.of_weak if shape.weak else self._identities.of_held

        def by_identity(value: object) -> str:
            return self._seen.get(id(value)) or self._add(value, id(value), number_of(value), shape)

        def by_content(value: object) -> str:
            if not _is_shallow(value):
                return by_identity(value)
            content = self._content(value, shape)
            if shape.cls is tuple:
                return f'{{"tuple":{content}}}'
            key = shape.name + content
            return self._seen.get(key) or self._add(
                value, key, self._identities.of_content(key), shape
            )

        is_value = issubclass(shape.cls, _IMMUTABLE) and shape.read_dict is None
        return by_content if is_value else by_identity

    def _add(self, value: object, key: int | str, number: int, shape: Shape) -> str:
        if len(self._queue) >= self._max_objects:
            self._truncated = True
            return _CUT
        self._queue.append((value, number, shape))
        reference = self._seen[key] = f'{{"ref":{number}}}'
        return reference


def _is_shallow(value: Any) -> bool:
    """Whether a tuple or frozen set nests few enough others to be written out in place."""
    level, parts = [value], 0
    for _ in range(_VALUE_DEPTH):
        level = [
            item
            for outer in level
            for item in (tuple if issubclass(type(outer), tuple) else frozenset).__iter__(outer)
            if issubclass(type(item), _IMMUTABLE)
        ]
        parts += len(level)
        if not level or parts > _VALUE_PARTS:
            return not level
    return False
