"""Which of the objects that a call could reach at its entry are still there at its exit."""

import functools
from collections.abc import Callable, Iterator

import gdb

from . import mappings
from .graph import Graph, Walk, read
from .memory import Memory, Ranges


def dead_stack(stack_pointer: int) -> range:
    """The part of a thread's stack in which no variable lives, given the thread's stack pointer."""
    return range(mappings.around(stack_pointer).start, stack_pointer)


def is_on_stack(address: int) -> bool:
    """Whether an address is in the selected thread's stack."""
    return address in mappings.around(int(gdb.newest_frame().read_register("sp")))


def is_static(address: int) -> bool:
    """Whether an address is that of a global or a literal, which lasts as long as the process."""
    if any(address in part.addresses and part.name.startswith("/") for part in mappings.regions()):
        return True
    described = gdb.execute(f"with language c -- info symbol {address:#x}", to_string=True)
    return " in section .bss" in described


def held(
    graph: Graph, entry: Walk, released: Ranges | None, stack_pointer: int
) -> Iterator[tuple[Callable[[], str], bool]]:
    """A root for each object of the entry that may be alive, with whether it certainly is.

    `released` is the memory that was freed during the call, if that is known. An object is dead
    if its memory was freed, if its frame has returned, or if it has lost its last owner. An item
    that is stored within a library's container lives only as long as it is in that container.
    """
    dead, trail, memory = dead_stack(stack_pointer), entry.trail, graph.memory

    def may_be_alive(address: int) -> bool:
        is_item = trail.slots is not None and address in trail.slots
        return address not in dead and not is_item and memory.readable(address, 1)

    if released is None:
        for address, kind in entry.keys:
            if may_be_alive(address):
                yield functools.partial(graph.reference, address, kind), False
        return
    for address, follow in trail.pointees:
        count = trail.counts.get(address)
        if may_be_alive(address) and address not in released and _has_owners(memory, count):
            yield functools.partial(read, follow, address), True


def _has_owners(memory: Memory, count: int | None) -> bool:
    return count is None or (memory.readable(count, 4) and memory.integer(count, 4) != 0)
