"""Turns the program's stops into dumps.

A call is known by its thread and its caller's stack pointer. It ends by a return when the thread
stands at the return address with that stack pointer, and by an exception when a handler starts
at or above it. Its own destructors have then run, and its caller's have not.
"""

import os
from typing import NamedTuple

import gdb
from embee_agent.channel import Breakpoint, Channel

from . import cpp, frames, functions, layout, results, rust
from .decoders import Decoders
from .graph import Graph
from .lengths import LengthError
from .memory import Memory

# Called with the address of the handler that an exception or a panic is about to enter.
_UNWINDER = "_Unwind_SetIP"
_JUMP_TARGETS = ("setjmp", "_setjmp", "__sigsetjmp")
_JUMPS = ("longjmp", "_longjmp", "siglongjmp", "__longjmp_chk")


class _Call(NamedTuple):
    function: functions.Function
    return_address: int
    caller_stack: int
    result_type: gdb.Type
    result_buffer: int | None
    decoders: Decoders
    header: dict[str, object]
    roots: dict[str, frames.Root]
    places: list[Breakpoint]
    # Those that want its exit, each with the header's members that were settled at entry.
    exits: list[tuple[Breakpoint, dict[str, object]]]


class Watcher:
    """The program's breakpoints."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        request = channel.request
        self._graph = Graph(Memory(), request["max_objects"], channel.first_id)
        self._c = Decoders(self._graph, cpp.library, request["lengths"], rust=False)
        self._rust = Decoders(self._graph, rust.library, request["lengths"], rust=True)
        self._entries: dict[int, tuple[functions.Function, list[Breakpoint]]] = {}
        self._lines: dict[int, Breakpoint] = {}
        self._by_name: dict[str, int] = {}
        self._addresses: set[int] = set()
        self._handlers: set[int] = set()
        self._calls: dict[int, list[_Call]] = {}
        # The stack pointer that each `jmp_buf` restores.
        self._jump_stacks: dict[int | None, int] = {}
        self.found: set[int] = set()
        self._planted: list[gdb.Breakpoint] = []
        self._unwinder = self._plant(_UNWINDER)
        self._jump_targets = [self._plant(name) for name in _JUMP_TARGETS]
        self._jumps = [self._plant(name) for name in _JUMPS]

    def resolve(self) -> None:
        """Sets the breakpoints in the code that is loaded now."""
        self._graph.memory.word_size = gdb.Value(0).type.pointer().sizeof
        for place in self._channel.breakpoints:
            if place.kind != "line":
                for function in functions.matching(place):
                    _, places = self._entries.setdefault(
                        self._plant(function.linkage_name), (function, [])
                    )
                    places += [] if place in places else [place]
                    self.found.add(place.number)
            elif place.number not in self.found and functions.positions(place.file, place.line):
                self._lines[self._break(f"'{place.file}':{place.line}")] = place
                self.found.add(place.number)

    def is_finished(self) -> bool:
        """Whether `--max-hits` has been reached everywhere."""
        request = self._channel.request
        limit = request["max_hits"] and request["max_hits"] * request["every"]
        return bool(limit) and min(self._channel.hits) >= limit and not any(self._calls.values())

    def stopped(self, numbers: list[int]) -> None:
        """The selected thread has reached these of gdb's breakpoints."""
        self._graph.memory.forget()
        frame, thread = gdb.newest_frame(), gdb.selected_thread().global_num
        calls = self._calls.setdefault(thread, [])
        self._close_calls(frame, calls)
        for number in numbers:
            if number in self._entries:
                self._enter(frame, thread, *self._entries[number])
            elif number in self._lines:
                self._reach(frame, self._lines[number])
            elif number in self._jump_targets and (caller := frame.older()):
                buffer = results.register_argument(frame, 0)
                self._jump_stacks[buffer] = int(caller.read_register("sp"))
            elif number in self._jumps:
                stack = self._jump_stacks.get(results.register_argument(frame, 0), 0)
                calls[:] = [call for call in calls if call.caller_stack > stack]
            elif number == self._unwinder and calls and (at := results.register_argument(frame, 1)):
                self._handlers.add(at)
                self._stop_at(at)

    def disable(self) -> None:
        """Lets the program run on at full speed."""
        for point in self._planted:
            point.enabled = False

    def _break(self, location: str) -> int:
        self._planted.append(gdb.Breakpoint(location, internal=True))
        return self._planted[-1].number

    def _plant(self, name: str) -> int:
        if name not in self._by_name:
            self._by_name[name] = self._break(f"-qualified '{name}'")
        return self._by_name[name]

    def _stop_at(self, address: int) -> None:
        if address not in self._addresses:
            self._addresses.add(address)
            self._break(f"*{address:#x}")

    def _decoders(self, frame: gdb.Frame) -> Decoders:
        return self._rust if frame.language() == "rust" else self._c

    def _close_calls(self, frame: gdb.Frame, calls: list[_Call]) -> None:
        position, stack = frame.pc(), int(frame.read_register("sp"))
        while calls and calls[-1].caller_stack <= stack:
            call = calls.pop()
            if (position, stack) == (call.return_address, call.caller_stack):
                result = results.result(call.decoders, frame, call.result_type, call.result_buffer)
                self._leave(call, "exit", {"result": result})
            elif position in self._handlers and not call.function.constructs:
                self._leave(call, "throw", {})

    def _enter(
        self, frame: gdb.Frame, thread: int, function: functions.Function, places: list[Breakpoint]
    ) -> None:
        caller, symbol, calls = frame.older(), frame.function(), self._calls[thread]
        if caller is None or symbol is None or symbol.type is None or _is_inlined(frame, function):
            self._channel.send(warning=f"inlined calls of {function.parts[-1]} are not seen")
            return
        stack = int(caller.read_register("sp"))
        if calls and calls[-1].caller_stack == stack:
            # The function starts with a loop, whose head is where gdb put the breakpoint.
            return
        decoders = self._decoders(frame)
        given = frames.arguments(decoders, frame)
        surroundings = _surroundings(frame, given)
        given = {**self._globals(frame), **given}
        call = _Call(
            function,
            caller.pc(),
            stack,
            symbol.type.target(),
            results.buffer_of(frame),
            decoders,
            {"at": "::".join(function.parts), **surroundings},
            frames.lasting(decoders, frame, given),
            places,
            [],
        )
        for place in places:
            if place.kind != "class" or _is_outermost(place, function, calls):
                self._begin(call, place, given)
        calls.append(call)
        self._stop_at(call.return_address)

    def _begin(self, call: _Call, place: Breakpoint, given: dict[str, frames.Root]) -> None:
        if place.when == "exit":
            call.exits.append((place, {}))
        elif hit := self._channel.count_hit(place):
            header: dict[str, object] = {"hit": hit}
            if place.when == "call":
                header["call"] = next(self._channel.call_numbers)
                call.exits.append((place, header))
            self._dump(place, {**call.header, "event": "entry", **header}, given)

    def _leave(self, call: _Call, event: str, outcome: dict[str, frames.Root]) -> None:
        for place, settled in call.exits:
            header = settled or {"hit": self._channel.count_hit(place)}
            if header["hit"]:
                header = {**call.header, "event": event, **header}
                self._dump(place, header, {**call.roots, **outcome})

    def _reach(self, frame: gdb.Frame, place: Breakpoint) -> None:
        if hit := self._channel.count_hit(place):
            decoders = self._decoders(frame)
            surroundings = _surroundings(frame, frames.arguments(decoders, frame))
            header = {"at": _position(frame), "event": "line", "hit": hit, **surroundings}
            self._dump(place, header, {**self._globals(frame), **frames.variables(decoders, frame)})

    def _globals(self, frame: gdb.Frame) -> dict[str, frames.Root]:
        decoders, wanted = self._decoders(frame), self._channel.request["roots"]
        return {name: frames.global_named(decoders, frame, name) for name in wanted}

    def _dump(
        self, place: Breakpoint, header: dict[str, object], roots: dict[str, frames.Root]
    ) -> None:
        mistakes: list[LengthError] = []

        def walk() -> str:
            try:
                return self._graph.walk(lambda: {name: root() for name, root in roots.items()})
            except LengthError as error:
                mistakes.append(error)
                raise

        self._channel.send_dump(place, header, walk)
        if mistakes:
            raise mistakes[0]


def _is_inlined(frame: gdb.Frame, function: functions.Function) -> bool:
    """gdb also stops at inlined copies, and shows either them or the function around them."""
    is_another = layout.name_parts(frame.name() or "")[-1:] != function.parts[-1:]
    return is_another or frame.type() == gdb.INLINE_FRAME


def _is_outermost(place: Breakpoint, function: functions.Function, calls: list[_Call]) -> bool:
    """Whether a call is a hit of `Class.*`: one from outside, on a receiver that is whole."""
    is_whole = not function.destroys and (place.when == "exit" or not function.constructs)
    return function.is_method and is_whole and all(place not in call.places for call in calls)


def _surroundings(frame: gdb.Frame, given: dict[str, frames.Root]) -> dict[str, object]:
    number, caller = gdb.selected_thread().num, frame.older()
    found: dict[str, object] = {
        "thread": "main" if number == 1 else f"thread-{number}",
        "params": [name for name in given if name != "this"],
    }
    if caller is not None and caller.find_sal().symtab is not None:
        found["caller"] = _position(caller)
    return found


def _position(frame: gdb.Frame) -> str:
    place = frame.find_sal()
    return f"{os.path.basename(place.symtab.filename)}:{place.line}"
