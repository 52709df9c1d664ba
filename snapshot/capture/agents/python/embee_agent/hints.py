"""What a specification and its mapping ask of the walker."""

import re
from collections.abc import Mapping
from typing import Any

from . import classes


def loosely(name: str) -> str:
    """A name as the mapping compares it when nothing matches exactly."""
    return name.replace("_", "").lower()


class Hints:
    """Read from the launcher's request, or from the `capture` of the hook server's reply."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self.redact: bool = given.get("redact", False)
        self._names = {loosely(name) for name in given.get("names", ())}
        self._statics = [_parts(text) for text in given.get("statics", ())]
        self._calls = [
            (_parts(call["owner"] or ""), call["name"]) for call in given.get("calls", ())
        ]

    @property
    def has_calls(self) -> bool:
        """Whether the mapping lets the walker run any of the program's getters."""
        return bool(self._calls)

    def mentions(self, name: str) -> bool:
        """Whether the specification or its mapping may read a field of this name."""
        return loosely(name) in self._names

    def may_name(self, cls: type) -> bool:
        """Whether a signature may be named after a class. With no specification, any may be."""
        return not self._names or self.mentions(classes.qualified_name(cls).rpartition(".")[2])

    def statics(self, cls: type) -> set[str]:
        """The class attributes that are wanted as static fields."""
        return {parts[-1] for parts in self._statics if parts and _owns(parts[-2:-1], cls)}

    def calls(self, cls: type) -> list[str]:
        """The getters and methods to run on each instance of a class."""
        found = {
            name
            for owner, name in self._calls
            if (owner and _owns(owner, cls, exact=True))
            or (_owns(owner, cls) and classes.inherited(cls, name) is not None)
        }
        return sorted(found)


def _parts(text: str) -> list[str]:
    return [part for part in re.split(r"[./$]|::", text) if part not in ("", "<locals>")]


def _owns(owner: list[str], cls: type, exact: bool = False) -> bool:
    """Whether `owner` ends the name of the class or of a base. No owner at all fits any class."""
    spell = str if exact else loosely
    wanted = [spell(part) for part in owner]
    return not wanted or any(
        [spell(part) for part in _parts(classes.full_name(base))[-len(wanted) :]] == wanted
        for base in classes.mro(cls)
    )
