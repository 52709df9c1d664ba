"""The members of a dump that say where and when it was taken."""

import json
from typing import NamedTuple


class Origin:
    """A dump's `at`, `thread`, `params`, `caller` and `test`. Many hits share one, and its text."""

    __slots__ = ("members", "test", "text")

    def __init__(self, **members: object) -> None:
        self.members = {name: value for name, value in members.items() if value is not None}
        self.test = members.get("test")
        self.text = json.dumps(self.members, separators=(",", ":"))[1:-1]

    def but(self, **members: object) -> "Origin":
        """A copy with some other members. None leaves one out."""
        return Origin(**{**self.members, **members})


class Header(NamedTuple):
    """All that comes before a dump's state."""

    origin: Origin
    event: str
    numbers: str = ""
    """The members that number the hit, each after a comma: `,"hit":3`."""

    def text(self) -> str:
        """The members, with a comma after each."""
        return f'{self.origin.text},"event":"{self.event}"{self.numbers},'
