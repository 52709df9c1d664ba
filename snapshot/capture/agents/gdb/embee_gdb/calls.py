"""A watched call that has started and not ended.

A call is known by its thread and its caller's stack pointer. It ends by a return when the thread
stands at the return address with that stack pointer, and by an exception when a handler starts
at or above it. Its own destructors have then run, and its caller's have not.
"""

import os
from dataclasses import dataclass, field

import gdb
from embee_agent.channel import Breakpoint

from .decoders import Decoders
from .frames import Root
from .functions import Function
from .graph import Walk
from .heap import Mark
from .layout import Located
from .reporter import Held
from .threads import running_test


@dataclass
class Exit:
    """A breakpoint that wants the exit of a call."""

    place: Breakpoint
    # For `Class.*`, the instance that the call is on.
    receiver: Located | None = None
    # For `Class.*`, the receivers of the calls that were nested in this one, by address.
    nested: dict[int, Located] = field(default_factory=dict)
    # If the entry was dumped: the members of its header that the exit shares, and its walk.
    settled: dict[str, object] = field(default_factory=dict)
    entry: Walk | None = None
    held: Held | None = None


@dataclass
class Call:
    """What the exit's dumps need, which is gone or changed by then."""

    function: Function
    thread: int
    return_address: int
    caller_stack: int
    lowest_address: int
    result_type: gdb.Type
    result_buffer: int | None
    decoders: Decoders
    header: dict[str, object]
    roots: dict[str, Root]
    # The object that it works on: its receiver, or what its first argument points to.
    subject: Located | None
    # The breakpoints for which later calls are nested in this one.
    places: list[Breakpoint] = field(default_factory=list)
    exits: list[Exit] = field(default_factory=list)
    # Where the receiver was, if a Rust method took it by value.
    consumed: Located | None = None
    mark: Mark | None = None
    # Whether another thread has started a call on the same object.
    is_overlapped: bool = False


def surroundings(frame: gdb.Frame, given: dict[str, Root]) -> dict[str, object]:
    """The members of a dump's header that describe a frame with these arguments."""
    number, caller = gdb.selected_thread().num, frame.older()
    found: dict[str, object] = {
        "thread": "main" if number == 1 else f"thread-{number}",
        "params": [name for name in given if name != "this"],
    }
    if caller is not None and caller.find_sal().symtab is not None:
        found["caller"] = position(caller)
    if number > 1 and frame.language() == "rust" and (test := running_test()):
        found["test"] = test
    return found


def position(frame: gdb.Frame) -> str:
    """A frame's file and line."""
    place = frame.find_sal()
    return f"{os.path.basename(place.symtab.filename)}:{place.line}"
