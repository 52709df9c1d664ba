"""The mapping's `[length]` lines, which name the member that says how much of an array to read."""

from collections.abc import Callable, Mapping, Sequence

import gdb

from . import layout
from .memory import Memory, UnreadableError, value_at


class LengthError(Exception):
    """A `[length]` line that cannot be followed."""


def counter(
    memory: Memory,
    lines: Sequence[Mapping[str, str]],
    owners: Sequence[str],
    record: gdb.Type,
    field: str,
) -> Callable[[int], int] | None:
    """What gives, for the address of a record, the length of one of its fields."""
    for line in lines:
        typed = layout.name_parts(line["owner"])
        fits = any(layout.name_parts(owner)[-len(typed) :] == typed for owner in owners)
        if fits and line["field"] == field:
            return _compile(memory, line, record)
    return None


def _compile(memory: Memory, line: Mapping[str, str], record: gdb.Type) -> Callable[[int], int]:
    def count(address: int) -> int:
        try:
            # gdb reads the member itself. This puts it into the walk's footprint.
            memory.read(address, record.sizeof)
            return int(value_at(address, record)[line["length"]])
        except (gdb.MemoryError, UnreadableError):
            return -1
        except gdb.error as error:
            raise LengthError(f"[length] {line['owner']}.{line['field']}: {error}") from None

    return count
