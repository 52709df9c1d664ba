"""A breakpoint, as far as it decides which code is watched."""

import types

from . import classes, names
from .tables import ById


class Place:
    """A function, a line, or all the public methods of a class."""

    def __init__(
        self,
        kind: str,
        name: str,
        when: str,
        file: str = "",
        line: int = 0,
        cls: type | None = None,
    ) -> None:
        self.kind, self.name, self.when, self.file, self.line = kind, name, when, file, line
        self.cls = cls
        """The class itself, where a test has given that instead of its name."""
        self.key = (kind, name, when, file, line, id(cls))
        """Places with equal keys watch the same code."""
        typed = name.split(".")
        self.owner = [] if kind == "line" else typed if kind == "class" else typed[:-1]
        """The parts of the name that would name a class."""
        self._coverage = ById[bool]()

    def names(self, cls: type) -> bool:
        """Whether this very class is meant."""
        if self.cls is None:
            return bool(self.owner) and names.class_fits(self.owner, cls)
        return cls is self.cls or _is_remade(cls, self.cls)

    def covers(self, cls: type) -> bool:
        """Whether a class is the one that is meant, or a subclass."""
        known = self._coverage.get(id(cls))
        if known is None:
            return self._coverage.put(cls, any(map(self.names, classes.mro(cls))))
        return known


def _is_remade(cls: type, original: type) -> bool:
    """Whether a decorator has built a class anew from another's members, to give it slots."""
    own = classes.members(cls)
    return classes.full_name(cls) == classes.full_name(original) and any(
        own.get(name) is member
        for name, member in list(classes.members(original).items())
        if type(member) is types.FunctionType or type(member) is dict
    )
