"""Tells the accelerator how to read each class, and writes for it what it cannot write itself."""

import enum
import types
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

from . import accelerator, classes, containers, finalizers, frameworks, keeper, values
from .identity import Identities, Reference, is_weakly_known
from .shapes import Shape
from .writer import Queued, Writer

# The text of these depends on something that is in no field.
_UNSEEN = frozenset({"datetime.datetime", "datetime.time", "numpy.void"})
_DEFINITIONS = (type, types.ModuleType, enum.Enum)


class Recipe(NamedTuple):
    """How a shadow reads the instances of one class."""

    shape: Shape
    description: str | None
    """Its entry under `types`, unless that has static fields."""
    is_referred_to: bool
    """Whether the text of a value is always a plain reference."""
    is_comparable: bool
    """Whether a record stays the same while the attributes, slots, defaults and items do."""
    is_plain: bool
    """Whether a record has just those."""
    is_watched: bool
    has_finalizer: bool
    is_definition: bool
    has_dict: bool
    slots: list[tuple[str, Callable[[Any], object]]]
    unset: object
    """What an unset slot is read as."""
    has_items: bool
    stores: tuple[type, ...]
    """The built-in collection that it extends, or else those that its `inner` attribute may be."""
    inner: str | None


class Written(NamedTuple):
    """A text, with all that it mentions."""

    text: str
    queue: list[Queued]
    changeable: list[object]
    types: list[tuple[str, str]]
    is_local: bool


class Fallback:
    """The functions that the shadows of one walker call."""

    def __init__(self, writer: Writer, identities: Identities) -> None:
        self._writer, self._identities = writer, identities
        self.held = (keeper.kept, identities.user, identities.next_number)
        """What it takes to number an object that refuses weak references."""
        self._unwatched: dict[int, type] = {}

    def recipe(self, value: object, cls: type) -> Recipe:
        """That of a class, of which `value` is an instance."""
        writer = self._writer
        shape = writer.shape(cls)
        if is_watched := finalizers.is_listened_to(cls):
            self._unwatched.pop(id(cls), None)
        else:
            self._unwatched[id(cls)] = cls
        slots = [pair for pair in shape.readers if type(pair[1]) is types.MethodWrapperType]
        has_dict = shape.read_dict is not None and shape.has_fields
        stores, inner = containers.store_of(cls) if shape.has_store else ((), None)
        is_comparable = (
            _UNSEEN.isdisjoint(classes.bases_by_name(cls))
            and not (shape.calls or shape.has_foreign_content or writer.adapts(cls))
            and (shape.is_opaque or not frameworks.attribute_filters(cls))
            and (not has_dict or _has_usual_dict(value, shape))
        )
        return Recipe(
            shape=shape,
            description=None if shape.statics else ",".join(shape.description),
            is_referred_to=writer.refers_to(cls),
            is_comparable=is_comparable,
            is_plain=not shape.filters and len(slots) == len(shape.readers),
            is_watched=is_watched,
            has_finalizer=finalizers.has_own(cls),
            is_definition=any(classes.extends(cls, base) for base in _DEFINITIONS),
            has_dict=has_dict,
            slots=slots,
            unset=values.UNREAD if shape.computes_any else None,
            has_items=shape.content is not None,
            stores=stores,
            inner=inner,
        )

    def took_for_unwatched(self, cls: type) -> bool:
        """Whether a recipe has said that a class, or one that extends it, is not watched."""
        return any(classes.extends(other, cls) for other in self._unwatched.values())

    def identify(self, value: object, shape: Shape) -> tuple[int, Reference, bool]:
        """An object's number, its weak reference, and whether the program has one too."""
        reference = self._identities.reference(value)
        is_known = (
            weakref.getweakrefcount(value) > 1 and not shape.is_opaque and is_weakly_known(value)
        )
        return reference.number, reference, is_known

    def value(self, value: object) -> Written:
        """The text of a value."""
        self._writer.start_part()
        return self._written(self._writer.encode(value))

    def record(self, value: object, number: int, shape: Shape) -> Written:
        """The text of an object."""
        self._writer.start_part()
        return self._written(self._writer.record(value, number, shape))

    def describe(self, shape: Shape) -> Written:
        """The entry of a class under `types`."""
        self._writer.start_part()
        self._writer.describe(shape)
        return self._written("")

    def _written(self, text: str) -> Written:
        writer = self._writer
        writer.encode_strays()
        changeable, described = writer.changeable or [], list(writer.types.items())
        return Written(text, writer.queue, changeable, described, writer.is_local)

    def finish(self) -> None:
        """Ends an update in which something was written."""
        self._writer.reset()


def _has_usual_dict(value: object, shape: Shape) -> bool:
    """A class that is written in C may give something else as its `__dict__`."""
    try:
        usual = accelerator.loaded.attributes(value)
    except AttributeError:
        return False
    return shape.read_dict is not None and shape.read_dict(value) is usual
