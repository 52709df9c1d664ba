"""The regions of the selected process's memory, as the kernel lists them."""

from collections.abc import Iterator
from typing import NamedTuple

import gdb


class Region(NamedTuple):
    """A range of addresses that the process has mapped."""

    addresses: range
    is_writable: bool
    # The path of the file behind it, a word such as `[heap]`, or nothing.
    name: str


def regions() -> Iterator[Region]:
    """All of them, in ascending order."""
    with open(f"/proc/{gdb.selected_inferior().pid}/maps", errors="replace") as file:
        for line in file:
            bounds, rights, *rest = line.split(maxsplit=5)
            start, stop = (int(bound, 16) for bound in bounds.split("-"))
            yield Region(range(start, stop), "w" in rights, "".join(rest[3:]).strip())


def around(address: int) -> range:
    """The region that has an address, or an empty range at that address."""
    found = (region.addresses for region in regions() if address in region.addresses)
    return next(found, range(address, address))
