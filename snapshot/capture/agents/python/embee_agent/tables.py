"""A table about classes or code objects that does not keep them alive."""

import weakref
from typing import TypeVar

_Value = TypeVar("_Value")


class ById(dict[int, _Value]):
    """It is read by `id`, since hashing a class could run its metaclass.

    An entry goes when its object does, so an `id` never comes to mean another object.
    """

    def __init__(self) -> None:
        super().__init__()
        self._references: dict[int, weakref.ref[object]] = {}

    def put(self, owner: object, value: _Value) -> _Value:
        """Sets an object's entry, and gives the value."""
        key = id(owner)
        self._references[key] = weakref.ref(owner, lambda _: self._remove(key))
        self[key] = value
        return value

    def _remove(self, key: int) -> None:
        self.pop(key, None)
        self._references.pop(key, None)
