"""Turns values into JSON text, and queues the objects that they refer to.

How to read a class is worked out at its first instance, and kept as an encoder. None of the
program's code runs, apart from the getters that a mapping asks for and a test's adapters.
"""

import enum
import functools
import itertools
import sys
import types
from collections.abc import Callable, Container, Hashable, Iterable, Mapping
from typing import Any

from . import classes, containers, frameworks, values
from .containers import Content
from .hints import Hints
from .identity import Identities
from .scalars import UNKNOWN, float_text, int_text, quote
from .shapes import Shape

Encoder = Callable[[Any], str]
Adapters = Mapping[type, Callable[[Any], object]]
# An object of a dump: itself, its number, its shape, and its key in `Writer.seen`.
Queued = tuple[Any, int, Shape, int | str]

_flatten = itertools.chain.from_iterable

_CUT = '{"cut":true}'
_IMMUTABLE = (tuple, frozenset)

# Tuples nested past either bound are objects, which keeps the walk flat and linear.
_VALUE_DEPTH = 16
_VALUE_PARTS = 256
# A getter that returns a new object with the same getter, or an endless iterator, stops here.
_MOST_COMPUTED = 1_000_000


class Writer:
    """The encoders of the classes met so far, and the objects of the walk in progress."""

    def __init__(self, hints: Hints, identities: Identities, max_objects: int | None) -> None:
        self._hints, self._identities = hints, identities
        self._max_objects = sys.maxsize if max_objects is None else max_objects
        self.use_adapters({})
        self.reset()

    def use_adapters(self, adapters: Adapters) -> None:
        """From now on, reads the instances of these classes as what their functions return."""
        self._adapters = list(adapters.items())
        self.runs_program = bool(adapters) or self._hints.has_calls
        # Both by the `id` of a class: hashing the class itself could run its metaclass.
        self._shapes: dict[int, Shape] = {}
        self._referred_to: set[int] = set()
        self._encoders: dict[int, Encoder] = {
            id(type(None)): {None: "null"}.__getitem__,
            id(bool): ("false", "true").__getitem__,
            id(int): int_text,
            id(float): float_text,
            id(str): quote,
        }

    def reset(self) -> None:
        """Forgets the walk that has ended."""
        self.queue: list[Queued] = []
        # The text of a reference to each queued object, by `id` or, for a value, by content.
        self.seen: dict[int | str, str] = {}
        self.types: dict[str, str] = {}
        # By `id`, what an adapter returned for an object.
        self._adapted: dict[int, Content] = {}
        # The first copy of each Django row, and what only later copies of a row refer to.
        self._rows: dict[Hashable, tuple[str, dict[Any, Any]]] = {}
        self._strays: list[object] = []
        self.in_use: Container[int] = ()
        self._computed = 0
        self.truncated = self.has_dead_reference = False
        self.changeable: list[object] | None = None
        """For a shadow: the values that were written in place and whose text could change."""
        self.is_local = True
        """False once a text has depended on an adapter, on other objects or on their being alive."""

    def start_part(self) -> None:
        """Starts one text for a shadow, for which each object that it refers to is queued."""
        self.queue, self.seen, self.types, self.changeable, self.is_local = [], {}, {}, [], True

    def shape(self, cls: type) -> Shape:
        """That of any class but a scalar's."""
        if id(cls) not in self._shapes:
            self._learn(cls)
        return self._shapes[id(cls)]

    def refers_to(self, cls: type) -> bool:
        """Whether the text of each instance of a class that has a shape is a plain reference."""
        return id(cls) in self._referred_to

    def adapts(self, cls: type) -> bool:
        """Whether a class has an adapter."""
        return any(classes.extends(cls, adapted) for adapted, _ in self._adapters)

    def encode_strays(self) -> None:
        """Queues what only the later copies of a row refer to."""
        while self._strays:
            self.encode(self._strays.pop())

    def drain(self, texts: list[str], with_statics: bool = True) -> None:
        """Writes the queued objects that `texts` lacks, and those that they lead to."""
        while self._strays or len(texts) < len(self.queue):
            self.encode_strays()
            for value, number, shape, _ in itertools.islice(self.queue, len(texts), None):
                if shape.name not in self.types:
                    self.describe(shape, with_statics)
                texts.append(self.record(value, number, shape))

    def record(self, value: object, number: int, shape: Shape) -> str:
        """The text of an object."""
        if self._adapted and id(value) in self._adapted:
            members = self._adapted_members(self._adapted[id(value)])
            return f'{{"id":{number},"type":{shape.name}{members}}}'
        if (shape.cls is dict or shape.cls is list) and not shape.calls:
            return self._plain_record(value, number, shape)
        head = self._head(value, number, shape)
        return f'{head},"value":{self._content(value, shape)}}}' if shape.content else head + "}"

    def _plain_record(self, value: Any, number: int, shape: Shape) -> str:
        """The same text as for any collection, by a short way for the commonest two."""
        if shape.cls is list:
            items = ",".join(self._texts(value[:])) if value else ""
            return f'{{"id":{number},"type":"list","value":[{items}]}}'
        parts = self._texts(list(_flatten(value.items()))) if value else []
        entries = ("[%s,%s]," * (len(parts) // 2))[:-1] % tuple(parts)
        return f'{{"id":{number},"type":"dict","value":{{"map":[{entries}]}}}}'

    def _texts(self, items: Iterable[Any]) -> list[str]:
        texts, encoders = [], self._encoders
        for item in items:
            cls = type(item)
            if cls is str:
                texts.append(quote(item))
            elif item is None:
                texts.append("null")
            else:
                texts.append((encoders.get(id(cls)) or self._learn(cls))(item))
        return texts

    def _head(self, value: object, number: int, shape: Shape) -> str:
        """The text of an object up to its content."""
        if not shape.has_fields:
            return f'{{"id":{number},"type":{shape.name}'
        return f'{{"id":{number},"type":{shape.name},"fields":{{{self._fields(value, shape)}}}'

    def describe(self, shape: Shape, with_statics: bool = True) -> None:
        """Makes a class's entry under `types`."""
        statics = [
            f"{quote(name)}:{self.encode(classes.inherited(shape.cls, name))}"
            for name in (shape.statics if with_statics else ())
        ]
        listed = [f'"statics":{{{",".join(statics)}}}'] if statics else []
        self.types[shape.name] = ",".join([*shape.description, *listed])

    def encode(self, value: object) -> str:
        """The JSON text of a value. An object is queued, and its text is a reference."""
        return (self._encoders.get(id(type(value))) or self._learn(type(value)))(value)

    def _fields(self, value: object, shape: Shape) -> str:
        # Getters go first, because they may load attributes.
        results = shape.calls and {f"{name}()": self._call(value, name) for name in shape.calls}
        attributes = dict.copy(shape.read_dict(value)) if shape.read_dict else {}
        for change in shape.filters:
            change(value, attributes)
        for name, owner in shape.defaults:
            if name not in attributes:
                attributes[name] = owner.get(name)
        if results:
            attributes.update(results)
        try:
            layout = shape.layouts[len(attributes), "\0".join(attributes)]
        except (KeyError, TypeError):
            attributes = {name: item for name, item in attributes.items() if type(name) is str}
            layout = shape.layout(list(attributes))
        if not shape.readers:
            return layout % tuple(self._texts(attributes.values()))
        items = list(attributes.values())
        for _, read in shape.readers:
            try:
                items.append(read(value))
            except (AttributeError, IndexError):
                items.append(values.UNREAD if shape.computes_any else None)
        return layout % tuple(self._texts(items))

    def _call(self, value: object, name: str) -> object:
        """The result of a getter, or of a method that takes no argument."""
        self._computed += 1
        if self._computed > _MOST_COMPUTED or id(value) in self.in_use:
            return values.UNREAD
        try:
            result = getattr(value, name)
            if type(result) in (types.MethodType, types.BuiltinMethodType, types.MethodWrapperType):
                result = result()
            if type(result) is types.CoroutineType:
                result.close()
                return values.UNREAD
            if type(result) is types.GeneratorType:
                items = list(itertools.islice(result, _MOST_COMPUTED + 1))
                return items if len(items) <= _MOST_COMPUTED else values.UNREAD
            return frameworks.fetched(result)
        except Exception:
            return values.UNREAD

    def _content(self, value: object, shape: Shape) -> str:
        if shape.content is None or (self._hints.redact and containers.holds_bytes(value)):
            return UNKNOWN
        return self._content_text(shape.content(value))

    def _content_text(self, content: Content | None) -> str:
        encode = self.encode
        if content is None:
            return UNKNOWN
        kind, items, depth = content
        if kind == "map":
            entries = ",".join([f"[{encode(key)},{encode(item)}]" for key, item in items])
            return f'{{"map":[{entries}]}}'
        if kind == "set":
            return f'{{"set":[{",".join(sorted(self._texts(items)))}]}}'
        if depth > 1:
            rows = [self._content_text(Content(kind, list(row), depth - 1)) for row in items]
            return f"[{','.join(rows)}]"
        return f"[{','.join(self._texts(items))}]"

    def _adapted_members(self, content: Content) -> str:
        """An object as what its adapter returned. The string keys of a dict are fields too."""
        pairs = content.items if content.kind == "map" else []
        fields = [f"{quote(key)}:{self.encode(item)}" for key, item in pairs if type(key) is str]
        return f',"fields":{{{",".join(fields)}}},"value":{self._content_text(content)}'

    def _learn(self, cls: type) -> Encoder:
        shape = self._shapes[id(cls)] = Shape(cls, self._hints)
        encoder = self._encoders[id(cls)] = self._encoder_for(shape)
        return encoder

    def _encoder_for(self, shape: Shape) -> Encoder:
        cls = shape.cls
        for base in classes.mro(cls):
            for adapted, adapter in self._adapters:
                if adapted is base:
                    return self._adapter_encoder(shape, adapter)
        if classes.extends(cls, enum.Enum):
            member_text = functools.partial(values.enum_text, self._object_encoder(shape))
            return self._noting(member_text, lambda _: True)
        for name, base in classes.bases_by_name(cls).items():
            if name in values.KNOWN:
                encoder = self._listing(self._value_encoder(shape, name, base), shape)
                return self._noting(encoder, values.change_test(cls, name, base))
        if frameworks.is_django_model(cls):
            return self._row_encoder(shape)
        if issubclass(cls, _IMMUTABLE):
            # Whether it has attributes decides whether it is equal by value.
            test = (lambda _: True) if shape.read_dict else None
            return self._noting(self._immutable_encoder(shape), test)
        self._referred_to.add(id(cls))
        return self._object_encoder(shape)

    def _listing(self, encoder: Encoder, shape: Shape) -> Encoder:
        """Adds to the encoder of a value that it lists its type, if a signature may mean that."""

        def encode(value: object) -> str:
            if shape.name not in self.types:
                self.describe(shape)
            return encoder(value)

        return encode if shape.is_inline else encoder

    def _noting(self, encoder: Encoder, may_change: Callable[[Any], bool] | None) -> Encoder:
        """Adds to an encoder that it lists values under `changeable`."""
        if may_change is None:
            return encoder

        def encode(value: object) -> str:
            text = encoder(value)
            if self.changeable is not None and may_change(value):
                self.changeable.append(value)
            return text

        return encode

    def _object_encoder(self, shape: Shape) -> Encoder:
        number_of = self._identities.of_weak if shape.weak else self._identities.of_held
        most = self._max_objects

        # This is `_add` written out, since it runs for every reference.
        def encode(value: object) -> str:
            key = id(value)
            reference = self.seen.get(key)
            if reference is None:
                if len(self.queue) >= most:
                    return self._add(value, key, 0, shape)
                number = number_of(value)
                self.queue.append((value, number, shape, key))
                reference = self.seen[key] = f'{{"ref":{number}}}'
            return reference

        return encode

    def _by_content(self, value: object, content: str, shape: Shape) -> str:
        """A reference to the one object that stands for all of this type and content."""
        key = shape.name + content
        return self.seen.get(key) or self._add(value, key, self._identities.of_content(key), shape)

    def _immutable_encoder(self, shape: Shape) -> Encoder:
        by_identity = self._object_encoder(shape)

        def encode(value: Any) -> str:
            if shape.cls is tuple and _is_flat(value):
                return f'{{"tuple":[{",".join(self._texts(value))}]}}'
            if (shape.read_dict and shape.read_dict(value)) or not _is_shallow(value):
                return by_identity(value)
            content = self._content(value, shape)
            if shape.cls is tuple:
                return f'{{"tuple":{content}}}'
            return self._by_content(value, content, shape)

        return encode

    def _value_encoder(self, shape: Shape, name: str, base: type) -> Encoder:
        if name in values.SUBSTITUTES:
            return lambda value: self.encode(values.SUBSTITUTES[name](base, value))
        if name in values.WEAK_TARGETS:
            return lambda value: self._encode_target(values.WEAK_TARGETS[name](base, value))
        if name in values.READINGS:
            return self._reading_encoder(shape, name, base)
        text_of = values.TEXTS[name]
        if name not in values.EXTENSIBLE or classes.module_name(shape.cls) in ("builtins", "numpy"):
            return lambda value: text_of(base, value)
        by_identity = self._object_encoder(shape)
        always = bool(classes.slots(shape.cls) or shape.defaults or shape.calls)

        def encode(value: object) -> str:
            text = text_of(base, value)
            if not always and not (shape.read_dict and shape.read_dict(value)):
                return text
            if text.startswith('{"float"'):
                return text
            return f'{{"{values.EXTENSIBLE[name]}":{text},"plain":{by_identity(value)}}}'

        return encode

    def _encode_target(self, target: object) -> str:
        self.has_dead_reference |= target is None
        self.is_local &= target is None
        return self.encode(target)

    def _reading_encoder(self, shape: Shape, name: str, base: type) -> Encoder:
        """For a path, an address or a fraction: an object that is equal by its text or number."""
        tag, text_of = values.READINGS[name]
        by_identity = self._object_encoder(shape)

        def encode(value: object) -> str:
            try:
                text = text_of(base, value)
            except Exception:
                # Its constructor has not finished.
                return UNKNOWN
            if self._hints.redact and name in values.ADDRESSES:
                plain = UNKNOWN
            elif shape.cls is not base and shape.read_dict and shape.read_dict(value):
                plain = by_identity(value)
            else:
                content = self._fields(value, shape) if text == UNKNOWN else text
                plain = self._by_content(value, content, shape)
            return f'{{"{tag}":{text},"plain":{plain}}}'

        return encode

    def _row_encoder(self, shape: Shape) -> Encoder:
        """For a Django model: the copies of a row are one object, as long as they agree."""
        by_identity = self._object_encoder(shape)

        def encode(value: object) -> str:
            self.is_local = False
            row = None if id(value) in self.seen else frameworks.django_row(value)
            if row is None:
                return by_identity(value)
            key, attributes = row
            if key not in self._rows:
                self._rows[key] = (by_identity(value), attributes)
            elif self._agree(self._rows[key][1], attributes):
                self.seen[id(value)] = self._rows[key][0]
                self._strays += frameworks.loaded_relations(value).values()
            return by_identity(value)

        return encode

    def _agree(self, first: dict[Any, Any], copy: dict[Any, Any]) -> bool:
        return all(name in first and self._is_same(first[name], copy[name]) for name in copy)

    def _is_same(self, one: Any, other: Any) -> bool:
        """Whether two columns hold the same value, or the same JSON."""
        if one is other or type(one) is not type(other):
            return one is other
        if type(one) is dict:
            return len(one) == len(other) and self._agree(one, other)
        if type(one) is list:
            return len(one) == len(other) and all(map(self._is_same, one, other))
        is_scalar = not values.TEXTS.keys().isdisjoint(classes.bases_by_name(type(one)))
        return is_scalar and self.encode(one) == self.encode(other)

    def _adapter_encoder(self, shape: Shape, adapter: Callable[[Any], object]) -> Encoder:
        by_identity = self._object_encoder(shape)
        shape.description = [text for text in shape.description if '"computed":' not in text]

        def encode(value: object) -> str:
            self.is_local = False
            if id(value) in self.seen:
                return self.seen[id(value)]
            data = adapter(value)
            if type(data) is shape.cls:
                raise TypeError(f"the adapter for {shape.name} must return plain data")
            content = None if issubclass(type(data), _IMMUTABLE) else containers.content_of(data)
            if content is None:
                return self.encode(data)
            self._adapted[id(value)] = content
            return by_identity(value)

        return encode

    def _add(self, value: object, key: int | str, number: int, shape: Shape) -> str:
        if len(self.queue) >= self._max_objects:
            self.truncated = True
            return _CUT
        self.queue.append((value, number, shape, key))
        reference = self.seen[key] = f'{{"ref":{number}}}'
        return reference


def _is_flat(value: tuple[object, ...]) -> bool:
    return not any(map(issubclass, map(type, value), itertools.repeat(_IMMUTABLE)))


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
