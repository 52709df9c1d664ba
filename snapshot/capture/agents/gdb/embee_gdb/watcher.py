"""Turns one process's stops into the starts and ends of its calls."""

import dataclasses
from collections.abc import Callable

import gdb
from embee_agent.channel import Breakpoint, Channel

from . import calls, frames, functions, layout, moves, results
from .calls import Call, Exit
from .frames import Root
from .functions import Function
from .layout import Located
from .looks import root_of
from .program import Entry, Program
from .recorder import Recorder

# Called with the address of the handler that an exception or a panic is about to enter.
_UNWINDER = "_Unwind_SetIP"
_JUMP_TARGETS = ("setjmp", "_setjmp", "__sigsetjmp")
_JUMPS = ("longjmp", "_longjmp", "siglongjmp", "__longjmp_chk")


class Watcher:
    """One process that has watched code."""

    def __init__(self, program: Program, channel: Channel) -> None:
        self.program = program
        self.recorder = Recorder(program, channel)
        # The open calls of each thread, the outermost first.
        self._calls: dict[int, list[Call]] = {}
        # The stack pointer that each `jmp_buf` restores.
        self._jump_stacks: dict[int | None, int] = {}
        stop_in = program.points.stop_in
        self._runtime: dict[str, Callable[[gdb.Frame, list[Call]], None]] = {
            stop_in(_UNWINDER): self._unwind,
            **{stop_in(name): self._set_jump for name in _JUMP_TARGETS},
            **{stop_in(name): self._jump for name in _JUMPS},
            **({stop_in("exit"): self._exit} if program.classes else {}),
        }

    def is_finished(self) -> bool:
        """Whether `--max-hits` has been reached everywhere."""
        return self.recorder.reporter.has_reached_limit() and not any(self._calls.values())

    def calls_for_fork(self, thread: int) -> list[Call]:
        """The calls that a fork of a thread starts in. A `call` hit is the parent's alone."""

        def copy(call: Call) -> Call:
            exits = [Exit(e.place, e.receiver) for e in call.exits if e.place.when == "exit"]
            return dataclasses.replace(call, thread=1, exits=exits, mark=None)

        return list(map(copy, self._calls.get(thread, [])))

    def inherit(self, inherited: list[Call]) -> None:
        """Starts a fork within its parent's calls."""
        self._calls[1] = inherited

    def stopped(self, locations: list[str]) -> None:
        """The selected thread has stopped, at these of the named breakpoints if at any."""
        program = self.program
        program.memory.forget()
        frame, thread = gdb.newest_frame(), gdb.selected_thread().num
        open_calls = self._calls.setdefault(thread, [])
        self._close_calls(frame, thread, open_calls)
        for location in locations:
            # A look at the other threads' stacks makes gdb forget this one's frames.
            frame = gdb.newest_frame()
            if location in program.entries:
                self._enter(frame, thread, program.entries[location])
            elif location in program.drops:
                address = results.register_argument(frame, 0) or 0
                self._destroy(Located(address, program.drops[location]), open_calls)
            elif location in self._runtime:
                self._runtime[location](frame, open_calls)
            for place in program.lines.get(location, ()):
                self.recorder.reach(frame, thread, place)
        self.recorder.heap.rest_unless(
            call.mark for of_thread in self._calls.values() for call in of_thread
        )

    def _unwind(self, frame: gdb.Frame, open_calls: list[Call]) -> None:
        if open_calls and (handler := results.register_argument(frame, 1)):
            self.program.handlers.add(handler)
            self.program.stop_at(handler)

    def _set_jump(self, frame: gdb.Frame, _open_calls: list[Call]) -> None:
        if caller := frame.older():
            buffer = results.register_argument(frame, 0)
            self._jump_stacks[buffer] = int(caller.read_register("sp"))

    def _jump(self, frame: gdb.Frame, open_calls: list[Call]) -> None:
        stack = self._jump_stacks.get(results.register_argument(frame, 0), 0)
        while open_calls and open_calls[-1].caller_stack <= stack:
            self.recorder.abandon(open_calls.pop())

    def _exit(self, _frame: gdb.Frame, open_calls: list[Call]) -> None:
        if not any(self.program.classes.keys() & {p.number for p in c.places} for c in open_calls):
            self.recorder.looks.exiting()

    def _destroy(self, part: Located, open_calls: list[Call]) -> None:
        exits = [wanted for call in open_calls for wanted in call.exits]
        for wanted in exits:
            wanted.nested.pop(part.address, None)
        is_within_call = any(place.kind == "class" for call in open_calls for place in call.places)
        self.recorder.looks.destroying(part, is_within_call)

    def _close_calls(self, frame: gdb.Frame, thread: int, open_calls: list[Call]) -> None:
        position, stack = frame.pc(), int(frame.read_register("sp"))
        while open_calls and open_calls[-1].caller_stack <= stack:
            call = open_calls.pop()
            if (position, stack) == (call.return_address, call.caller_stack):
                result = results.result(call.decoders, frame, call.result_type, call.result_buffer)
                self.recorder.leave(call, "exit", {"result": result})
            elif position in self.program.handlers and not call.function.constructs:
                self.recorder.leave(call, "throw", {})
            else:
                self.recorder.abandon(call)
        self.recorder.looks.close_scopes(thread, position, stack)
        self.recorder.variables.close(thread, stack)

    def _enter(self, frame: gdb.Frame, thread: int, entry: Entry) -> None:
        function, open_calls, caller = entry.function, self._calls[thread], frame.older()
        if caller is None or _is_inlined(frame, function):
            for place in entry.places:
                if all(place not in call.places or place.kind != "class" for call in open_calls):
                    self.recorder.reporter.cannot_watch(
                        place, function.name, "was inlined: build with -O0"
                    )
            return
        self.program.starts.add(frame.pc())
        if open_calls and open_calls[-1].caller_stack == int(caller.read_register("sp")):
            # The function starts with a loop, whose head is where gdb put the breakpoint.
            return
        subject = functions.subject(frame, function)
        is_overlapped = subject is not None and self._overlap_others(thread, subject)
        for moved in frames.moved_from(frame):
            self.recorder.looks.forget(moved)
            for wanted in (wanted for call in open_calls for wanted in call.exits):
                wanted.nested.pop(moved.address, None)
        if subject is not None and function.constructs:
            self.recorder.looks.forget(subject)
            self.recorder.identities.remove(moves.block(subject))
            frame, function = self._outermost_constructor(frame, entry)
        if entry.places:
            call = self._open(frame, thread, function, entry.places)
            call.is_overlapped |= is_overlapped
            if subject is not None and function.destroys:
                self._destroy(subject, open_calls)
            open_calls.append(call)

    def _overlap_others(self, thread: int, subject: Located) -> bool:
        """Marks the other threads' open calls on an object, and says whether there are any."""
        others = [
            call
            for other, of_thread in self._calls.items()
            for call in of_thread
            if other != thread and call.subject and layout.overlap(call.subject, subject)
        ]
        for call in others:
            call.is_overlapped = True
        return bool(others)

    def _outermost_constructor(self, frame: gdb.Frame, entry: Entry) -> tuple[gdb.Frame, Function]:
        """Finds the subclasses that are being constructed, if they were not known, and watches them."""
        found = frame, entry.function
        for place in (place for place in entry.places if place.kind == "class"):
            watched, caller = self.program.classes[place.number], frame.older()
            while caller and (outer := functions.of_frame(caller)) and outer.constructs:
                if outer.owner is None or not watched.includes(outer.owner):
                    break
                if not self.program.is_watched(outer):
                    found = caller, outer
                self.program.watch(place, watched.methods_of_subclass(outer.owner))
                caller = caller.older()
        return found

    def _open(
        self, frame: gdb.Frame, thread: int, function: Function, places: list[Breakpoint]
    ) -> Call:
        caller, symbol, decoders = frame.older(), frame.function(), self.program.decoders(frame)
        assert caller is not None and symbol is not None and symbol.type is not None
        arguments = frames.arguments(decoders, frame)
        given = {**self.recorder.globals(frame), **arguments}
        call = Call(
            function,
            thread,
            caller.pc(),
            int(caller.read_register("sp")),
            int(frame.read_register("sp")) - frames.RED_ZONE,
            symbol.type.target(),
            results.buffer_of(frame),
            decoders,
            {"at": function.name, **calls.surroundings(frame, arguments)},
            frames.lasting(decoders, frame, given),
            functions.subject(frame, function),
        )
        if decoders.rust and function.has_receiver:
            call.consumed = None if function.is_method else frames.consumed(frame)
            if receiver := call.subject or call.consumed:
                self.recorder.moves.arrived(receiver)
        if decoders.rust and any(place.when == "call" for place in places):
            for kind in frames.moved_types(frame):
                decoders.note_movable(kind)
        for place in list(places):
            if place.kind == "class":
                self._open_in_class(frame, call, place, given)
            else:
                call.places.append(place)
                self.recorder.begin(call, Exit(place), given)
        self.recorder.listen_for_frees(call)
        self.program.stop_at(call.return_address)
        return call

    def _open_in_class(
        self, frame: gdb.Frame, call: Call, place: Breakpoint, given: dict[str, Root]
    ) -> None:
        """Only a call from outside is a hit of `Class.*`. The others are noted in that one."""
        function, receiver = self.program.classes[place.number].role_of(call.function), None
        subject = call.subject if function is call.function else functions.subject(frame, function)
        if function.is_method and subject is not None and not function.destroys:
            receiver = self._receiver(subject, function, place)
            if receiver is None:
                return
        outer = next((other for other in self._calls[call.thread] if place in other.places), None)
        call.places.append(place)
        if outer is None and function.can_be_hit(place.when):
            this = {"this": root_of(call.decoders, receiver)} if receiver else {}
            self.recorder.begin(call, Exit(place, receiver), {**given, **this})
        elif outer is not None and receiver is not None:
            for wanted in (wanted for wanted in outer.exits if wanted.place == place):
                wanted.nested[receiver.address] = receiver

    def _receiver(self, part: Located, function: Function, place: Breakpoint) -> Located | None:
        """The instance of the class that a method's receiver is, or is a base class's part of."""
        watched = self.program.classes[place.number]
        known = self.recorder.looks.instances.around(place, part)
        if known is not None and known.is_followed:
            return known.whole
        if (whole := watched.receiver(part, function)) is not None:
            self.program.watch(place, watched.methods_of_subclass(whole.type))
            return whole
        found = not layout.has_virtual_table(part.type) and watched.in_variables(part)
        if found is True:
            reason = f"was called on an object that may or may not be a `{place.name}`"
            self.recorder.reporter.cannot_watch(place, function.name, reason)
        return found if isinstance(found, Located) else None


def _is_inlined(frame: gdb.Frame, function: Function) -> bool:
    """gdb also stops at inlined copies, and shows either them or the function around them."""
    is_another = layout.name_parts(frame.name() or "")[-1:] != function.parts[-1:]
    return is_another or frame.function() is None or frame.type() == gdb.INLINE_FRAME
