"""A table about classes or code objects that does not keep them alive."""

from typing import Any, TypeVar

from .identity import Reference

_Value = TypeVar("_Value")


class ById(dict[int, _Value]):
    """It is read by `id`, since hashing a class could run its metaclass.

    An entry goes when its object does, so an `id` never comes to mean another object.
    """

    def __init__(self) -> None:
        super().__init__()
        self._references: dict[int, Reference] = {}
        self._callback = self._remove

    def put(self, owner: object, value: _Value) -> _Value:
        """Sets an object's entry, and gives the value."""
        reference = self._references[id(owner)] = Reference(owner, self._callback)
        reference.number = id(owner)
        self[id(owner)] = value
        return value

    def _remove(self, reference: Any) -> None:
        self.pop(reference.number, None)
        self._references.pop(reference.number, None)
