"""Runs the getters that the mapping's `{ call = ... }` lines allow, and no other code.

A getter runs in the stopped thread while all others stand still. If it crashes, throws, panics or
waits, it is abandoned and its result is unknown. Its receiver's bytes are then put back, which
releases a lock or a borrow that it had taken there.
"""

import contextlib
import os
import re
import signal
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import gdb

from . import functions, layout, points, threads
from .graph import Decoder, unknown
from .memory import UNKNOWN

if TYPE_CHECKING:
    from .decoders import Decoders

_FATAL_SIGNALS = "SIGSEGV SIGBUS SIGFPE SIGILL SIGABRT SIGSTOP"
_RUST_PANIC = "core::panicking::panic_fmt"
# A dump may read the frames that have just returned, so the getter's own go below those.
_SPARED_STACK = 1 << 14
_POLL_SECONDS = 0.05
_MOST_SECONDS = 10
_WORD = 8
_PROLOGUE_LENGTH = 6
_TEXT = re.compile(r"std::(__cxx11::)?basic_string(_view)?|alloc::string::String")
_SEQUENCE = re.compile(r"std::(vector|span)|alloc::vec::Vec")


class Getters:
    """Makes the decoders of fields such as `total()`, each given the address of its object."""

    def __init__(self, decoders: "Decoders", lines: Sequence[Mapping[str, str]]) -> None:
        self._decoders = decoders
        self._lines = lines
        self._candidates: dict[str, list[tuple[gdb.Type, gdb.Value]]] = {}

    def of(self, record: gdb.Type, names: Sequence[str]) -> dict[str, Decoder]:
        """The getters of a type that has these names, its supertypes' included."""
        found = {}
        for line in self._lines:
            typed = layout.name_parts(line["owner"] or "")
            fits = any(layout.name_parts(name)[-len(typed) :] == typed for name in names)
            if (fits or not typed) and (decode := self._find(record, names, line["name"])):
                found[f"{line['name']}()"] = decode
        return found

    def _find(self, record: gdb.Type, names: Sequence[str], name: str) -> Decoder | None:
        """A subclass comes before its bases, so an override is found first."""
        if name not in self._candidates:
            self._candidates[name] = list(functions.getters(name))
        bases = [(at, str(base.name)) for at, base in layout.lineage(record)]
        # A Rust enum's methods serve its variants, which have its name among theirs.
        for offset, owner in bases + [(0, name) for name in names if self._decoders.rust]:
            for receiver, function in self._candidates[name]:
                if receiver.name == owner if receiver.name else receiver == record:
                    return self._decoder(function, offset, record.sizeof)
        return None

    def _decoder(self, function: gdb.Value, offset: int, size: int) -> Decoder:
        declared, memory = function.type.target(), self._decoders.memory
        if self._decoders.rust and _fills_small_buffer(function):
            run = _run_with_buffer
        elif _can_be_read(layout.bare(declared), self._decoders.rust):
            run = _run
        else:
            return unknown
        decode = self._decoders.lazily(declared)

        def call(address: int) -> str:
            if memory.is_lodged(address):
                return UNKNOWN
            before, data = memory.read(address, size), None
            try:
                with _alone(), points.muted(but_for=_RUST_PANIC), _Watchdog():
                    data = run(function, address + offset)
            except gdb.error:
                gdb.selected_inferior().write_memory(address, before)
            memory.refresh()
            return UNKNOWN if data is None else decode(memory.lodge(data))

        return call


def _can_be_read(result: gdb.Type, rust: bool) -> bool:
    """Whether gdb knows where a result is returned, and it does no harm that none is destroyed."""
    if result.code not in layout.RECORDS:
        is_simple = result.code in (*layout.SCALARS, *layout.REFERENCES, gdb.TYPE_CODE_PTR)
        return is_simple and result.sizeof <= _WORD
    name, members = layout.without_arguments(result.name or ""), layout.fields(result)
    if _SEQUENCE.fullmatch(name):
        item = layout.bare(result.template_argument(0))
        return layout.is_plain_data(item) or item.code == gdb.TYPE_CODE_PTR
    if _TEXT.fullmatch(name) or name.startswith("&"):
        return True
    if result.dynamic or not 0 < result.sizeof <= _SPARED_STACK // 4:
        return False
    # Rust returns a struct as C does only if it is large, or is one scalar.
    is_scalar = len(members) == 1 and members[0].type.code in layout.SCALARS
    is_as_in_c = not rust or result.sizeof > 2 * _WORD or (is_scalar and result.sizeof <= _WORD)
    return is_as_in_c and layout.is_plain_data(result)


def _fills_small_buffer(function: gdb.Value) -> bool:
    """Whether a Rust getter stores a struct that C would return in registers, such as a `Decimal`.

    That depends on the compiler's version. If it does, the buffer is its first argument, and so on
    x86-64 it starts by saving a second one.
    """
    result = layout.bare(function.type.target())
    if result.dynamic or result.sizeof > 2 * _WORD or not layout.is_plain_data(result):
        return False
    machine, start = gdb.selected_inferior().architecture(), layout.address_of(function)
    code = [str(line["asm"]) for line in machine.disassemble(start, count=_PROLOGUE_LENGTH)]
    uses = [line for line in code if re.search(r"%[re]si|^(call|ret|j)", line)]
    return bool(uses) and re.match(r"mov\s+%rsi,", uses[0]) is not None


def _run_with_buffer(function: gdb.Value, receiver: int) -> bytes:
    """The buffer is at the far end of the spared stack."""
    buffer = int(gdb.newest_frame().read_register("sp"))
    cast = f"(void (*)(long, long)) {layout.address_of(function):#x}"
    gdb.parse_and_eval(f"({cast})({buffer:#x}, {receiver:#x})")
    return bytes(gdb.selected_inferior().read_memory(buffer, function.type.target().sizeof))


def _run(function: gdb.Value, receiver: int) -> bytes:
    """Gives the bytes of the result, or raises `gdb.error`."""
    pointer = function.type.fields()[0].type
    assert pointer is not None
    gdb.set_convenience_variable("embee_getter", function.address)
    gdb.set_convenience_variable("embee_receiver", gdb.Value(receiver).cast(pointer))
    result = gdb.parse_and_eval("$embee_getter($embee_receiver)")
    if layout.bare(result.type).code in layout.REFERENCES:
        return layout.address_of(result.referenced_value()).to_bytes(_WORD, "little")
    size = result.type.sizeof
    if layout.bare(result.type).code not in (*layout.RECORDS, gdb.TYPE_CODE_FLT):
        return (int(result) % (1 << 8 * size)).to_bytes(size, "little")
    # gdb 13 has no other way to the bytes of a value that is not in memory.
    data = result.cast(gdb.lookup_type("unsigned char").array(size - 1))
    return bytes(int(data[index]) for index in range(size))


@contextlib.contextmanager
def _alone() -> Iterator[None]:
    gdb.newest_frame().select()
    changes = [
        ("set language c++", "set language auto"),
        ("set may-call-functions on", "set may-call-functions off"),
        ("set scheduler-locking on", "set scheduler-locking off"),
        (f"handle {_FATAL_SIGNALS} stop nopass", f"handle {_FATAL_SIGNALS} nostop noprint pass"),
        (f"set var $sp -= {_SPARED_STACK}", f"set var $sp += {_SPARED_STACK}"),
    ]
    with contextlib.ExitStack() as undoings:
        for change, undoing in changes:
            gdb.execute(change)
            undoings.callback(gdb.execute, undoing)
        undoings.callback(_abandon)
        yield


def _abandon() -> None:
    """Ends a getter that has not ended. A return into gdb's own frame restores all registers."""
    for frame in threads.stack():
        if frame.type() == gdb.DUMMY_FRAME and (getter := frame.newer()):
            getter.select()
            gdb.execute("return")
            return


class _Watchdog(threading.Thread):
    """Interrupts a getter that does not end, or that waits: no other thread is there to wake it."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self._process, self._thread, _ = gdb.selected_thread().ptid
        self._has_ended = threading.Event()

    def __enter__(self) -> None:
        threads.start_helper(self)

    def __exit__(self, *_: object) -> None:
        self._has_ended.set()
        self.join()

    def run(self) -> None:
        deadline = time.monotonic() + _MOST_SECONDS
        while not self._has_ended.wait(_POLL_SECONDS):
            with open(f"/proc/{self._process}/task/{self._thread}/stat", "rb") as file:
                is_waiting = file.read().rpartition(b") ")[2].startswith(b"S")
            if is_waiting or time.monotonic() > deadline:
                os.kill(self._process, signal.SIGSTOP)
                return
