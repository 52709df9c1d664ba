"""Says what the scanner must read of an object in order to see every change to its record.

Where that is not certain there is no probe, and the record is written anew at each hit.
"""

import gc
import operator
import types
from typing import Any, NamedTuple

from . import classes, containers, frameworks, pointers, versions
from .shapes import Shape

# From this size on a collection is compared alone, unless it has a version.
_MANY_ITEMS = 128
# It ends the referents of an object whose number of them varies.
_MARK = (object(),)

# These keep something that is written, or that their text depends on, in no reference.
_UNSEEN = frozenset({"collections.deque", "datetime.datetime", "datetime.time", "numpy.void"})


class Probe(NamedTuple):
    """An object has not changed while these give what they gave before."""

    objects: tuple[Any, ...]
    """Their referents are compared."""
    iterables: tuple[Any, ...] = ()
    """Their items are compared."""
    tables: tuple[dict[Any, Any], ...] = ()
    """Their versions are compared."""
    size: int = 0
    """If it is of one object that has only slots, so many bytes of that hold all its referents."""
    is_one_table: bool = False
    """Whether it is of a plain dict, of which nothing but the version is compared."""

    def is_like(self, other: "Probe") -> bool:
        """Whether two probes of one object read the same things."""
        return (
            len(self.objects) == len(other.objects)
            and len(self.iterables) == len(other.iterables)
            and len(self.tables) == len(other.tables)
            and all(map(operator.is_, self.objects + self.tables, other.objects + other.tables))
        )


NOTHING = Probe(())


class Prober:
    """Makes the probes of one class's instances."""

    def __init__(self, shape: Shape) -> None:
        cls = shape.cls
        self._shape = shape
        self._slots = list(classes.slots(cls).values())
        has_only_slots = all("__slots__" in classes.members(one) for one in classes.mro(cls)[:-1])
        self._size = classes.basic_size(cls) if has_only_slots and versions.IS_READABLE else 0
        self._is_possible = (
            _UNSEEN.isdisjoint(classes.bases_by_name(cls))
            and not (shape.calls or shape.has_foreign_content or frameworks.attribute_filters(cls))
            and not any(map(_has_native_fields, classes.mro(cls)))
        )
        self._has_version = self._is_possible and versions.ARE_KEPT

    def version(self, value: object) -> int | None:
        """A number that changes whenever an object's record does, if there is one."""
        shape = self._shape
        if not (self._has_version and shape.read_dict) or shape.readers or shape.store:
            return None
        return versions.of(shape.read_dict(value))

    def probe(self, value: object) -> Probe | None:
        """The probe of an object as it is now."""
        if type(value) is dict and self._has_version:
            return Probe((), tables=(value,), is_one_table=True)
        shape = self._shape
        if shape.is_opaque and not shape.has_foreign_content:
            return NOTHING
        if not self._is_possible:
            return None
        try:
            for read in self._slots:
                read(value)
        except AttributeError:
            # The referents would not tell which of the slots are set.
            return None
        if not (shape.read_dict or shape.store):
            return Probe((value,), size=self._size)
        store = shape.store(value) if shape.store else None
        if shape.store and (store is None or containers.size(store) >= _MANY_ITEMS):
            return None
        objects = [] if type(value) is dict else [value]
        tables = [shape.read_dict(value)] if shape.read_dict else []
        if store is not None and store.base is dict:
            tables.append(store.holder)
        elif store is not None and store.holder is not value:
            objects.append(store.holder)
        if versions.ARE_KEPT:
            marks = [_MARK] if store is not None and objects else []
            return Probe((*objects, *marks), tables=tuple(tables))
        views = [view for table in tables for view in _views(table, value)]
        objects += [table for table in tables if not objects or table is not objects[0]]
        return Probe((*objects, _MARK), tuple(views))


def _has_native_fields(cls: type) -> bool:
    """Whether a class that is written in C has fields, which may hold bare numbers."""
    members = classes.members(cls)
    return "__slots__" not in members and any(
        type(member) is types.MemberDescriptorType
        and not classes.is_special(name)
        and name != "default_factory"
        for name, member in list(members.items())
    )


def _views(table: dict[Any, Any], owner: object) -> list[Any]:
    """A dict's keys, and also its values unless the referents list those in the same order.

    They need not, if the dict shares its keys with those of other instances.
    """
    if type(table) is not dict:
        return [dict.keys(table)]
    values, referents = list(table.values()), gc.get_referents(table)
    if len(referents) == len(values):
        is_listed = all(map(operator.is_, referents, values))
    elif referents:
        # These are the keys as well as the values.
        is_listed = True
    else:
        # From Python 3.13 the values may lie in the instance.
        is_listed = pointers.image(values) in pointers.image(gc.get_referents(owner))
    return [table] if is_listed else [table, table.values()]
