"""Takes one process's dumps, at the entries and exits of its calls and at its lines."""

import functools
import re
from collections.abc import Iterable, Mapping

import gdb
from embee_agent.channel import Breakpoint, Channel

from . import calls, frames, layout, lifetimes, moves, threads
from .calls import Call, Exit
from .frames import Root
from .graph import INVALID, Walk
from .heap import Heap
from .identities import Identities
from .layout import Located
from .looks import Looks, root_of
from .memory import UNKNOWN, Ranges
from .program import Program
from .reporter import Reporter
from .variables import Variables


class Recorder:
    """Knows a process's objects, and decides which of its hits can be dumped."""

    def __init__(self, program: Program, channel: Channel) -> None:
        self.program = program
        self.reporter = Reporter(channel)
        self.identities = Identities(channel.first_id)
        self.heap = Heap(self.identities, program.memory.word_size, channel.request.get("follows"))
        self.variables = Variables(program, self.identities)
        self.moves = moves.Moves(program.memory, self.identities)
        self.looks = Looks(program, self.reporter, self._walk)
        # The functions that have used the allocator too often to be listened to without need.
        self._busy: set[str] = set()

    def listen_for_frees(self, call: Call) -> None:
        """Starts to notice what a call frees, if its exit is going to be dumped."""
        is_needed = any(wanted.entry for wanted in call.exits)
        is_dumped = any(self.reporter.will_dump_next(wanted.place) for wanted in call.exits)
        is_useful = is_dumped and call.function.linkage_name not in self._busy
        if (is_needed or is_useful) and self.program.shows_frees():
            call.mark = self.heap.listen(is_needed)

    def begin(self, call: Call, wanted: Exit, given: dict[str, Root]) -> None:
        """A call is a hit of a breakpoint. Dumps its entry, or notes that its exit is wanted."""
        place, name = wanted.place, call.function.name
        if place.when == "exit":
            call.exits.append(wanted)
        elif threads.is_contended(call.subject, self.program.starts):
            self.reporter.skip(place, name)
        elif hit := self.reporter.count_hit(place, name):
            wanted.settled = {"hit": hit}
            if place.when == "call":
                wanted.settled["call"] = next(self.reporter.channel.call_numbers)
                call.exits.append(wanted)
            header = {**call.header, "event": "entry", **wanted.settled}
            walk = functools.partial(self._walk, given, find_slots=place.when == "call")
            if place.when == "call" and call.subject is not None and not threads.is_alone():
                self.program.watch_siblings(call.function)
                wanted.entry, wanted.held = self.reporter.hold(call.thread, place, header, walk)
            else:
                wanted.entry = self.reporter.dump(call.thread, place, header, walk)

    def abandon(self, call: Call) -> None:
        """A call has ended with no exit."""
        for wanted in call.exits:
            if wanted.held is not None:
                self.reporter.decide(call.thread, wanted.held, keep=True)

    def leave(self, call: Call, event: str, outcome: dict[str, Root]) -> None:
        """A call has ended, by a return or an exception."""
        is_contended = bool(call.exits) and threads.is_contended(call.subject, self.program.starts)
        self.program.memory.returned_frame = range(call.lowest_address, call.caller_stack)
        for wanted in call.exits:
            if wanted.held is not None:
                is_clean = not (is_contended or call.is_overlapped)
                self.reporter.decide(call.thread, wanted.held, keep=is_clean)
                if not is_clean:
                    self.reporter.skip(wanted.place, None)
                    continue
            if is_contended and not wanted.settled:
                self.reporter.skip(wanted.place, call.function.name)
            else:
                self._dump_exit(call, wanted, event, {**call.roots, **outcome})
        self.program.memory.returned_frame = range(0)

    def reach(self, frame: gdb.Frame, thread: int, place: Breakpoint) -> None:
        """A thread is about to run a watched line."""
        if hit := self.reporter.count_hit(place, None):
            decoders = self.program.decoders(frame)
            around = calls.surroundings(frame, frames.arguments(decoders, frame))
            header = {"at": calls.position(frame), "event": "line", "hit": hit, **around}
            roots = {**self.globals(frame), **frames.variables(decoders, frame)}
            walk = self._walk_rust_locals if decoders.rust else self._walk
            self.reporter.dump(thread, place, header, lambda: walk(roots))

    def globals(self, frame: gdb.Frame) -> dict[str, Root]:
        """The roots that `--root` names, as a frame's code sees them."""
        decoders, wanted = self.program.decoders(frame), self.reporter.channel.request["roots"]
        return {name: frames.global_named(decoders, frame, name) for name in wanted}

    def _dump_exit(self, call: Call, wanted: Exit, event: str, roots: dict[str, Root]) -> None:
        place, receiver, name = wanted.place, wanted.receiver, call.function.name
        released, walk, is_hit = self.heap.released_since(call.mark), None, True
        if call.mark is not None and released is None:
            self._busy.add(call.function.linkage_name)
        made = None
        if receiver is not None and not wanted.settled and self._is_deleted(receiver, released):
            # The call is still a hit if it gives another instance, such as a tree's new root.
            receiver = None
            roots.pop("this", None)
        if receiver is not None:
            roots["this"] = root_of(call.decoders, receiver)
        elif place.kind == "class":
            made = (
                self._result_as_receiver(call, place, roots["result"]) if event == "exit" else None
            )
            roots.update({"this": roots["result"]} if made else {})
            is_hit = made is not None or self._shows_instance(place, roots)
            receiver = made if made and not self.program.memory.is_lodged(made.address) else None
        settled = wanted.settled or {"hit": is_hit and self.reporter.count_hit(place, name)}
        if settled["hit"]:
            graph, entry = self.program.graph, wanted.entry
            held = lifetimes.held(graph, entry, released, call.caller_stack) if entry else ()
            header = {**call.header, "event": event, **settled}
            walk = self.reporter.dump(call.thread, place, header, lambda: self._walk(roots, held))
        if walk is not None and receiver is not None:
            self.looks.saw(place, receiver, call.decoders, walk)
        if walk is not None and made is not None and call.decoders.rust:
            self.moves.returned(made)
        if wanted.nested and (settled["hit"] or not is_hit):
            # A contract must not take these dumps for the exits of calls.
            header = {**call.header, "event": "end" if wanted.settled else event, "params": []}
            self.looks.at_nested(call, wanted, header, walk, released)

    def _is_deleted(self, receiver: Located, released: Ranges | None) -> bool:
        is_released = released is not None and receiver.address in released
        return is_released or self.program.memory.is_freed(receiver.address)

    def _result_as_receiver(self, call: Call, place: Breakpoint, result: Root) -> Located | None:
        """The instance that a function returns by value. It is `this`, as in a constructor."""
        made = layout.bare(call.result_type)
        if not self.program.classes[place.number].includes(made):
            return None
        keys = self._walk({"this": result}).keys
        if not keys:
            self.reporter.cannot_watch(place, call.function.name, "returns its result in registers")
            return None
        whole = Located(keys[0][0], made)
        # It is a new object, unless it is the receiver that a builder's method hands back.
        consumed = call.consumed if call.consumed and call.consumed.type.name == made.name else None
        ids = self.identities.remove(moves.block(consumed)) if consumed else {}
        self.identities.remove(moves.block(whole))
        self.identities.restore(ids, whole.address - (consumed or whole).address)
        return whole

    def _shows_instance(self, place: Breakpoint, roots: dict[str, Root]) -> bool:
        """Whether a function with no receiver was given an instance, or has made one."""
        kinds = {kind for _, kind in self._walk(roots).keys}
        return any(self.program.classes[place.number].includes(kind.record) for kind in kinds)

    def _walk(
        self,
        roots: Mapping[str, Root],
        held: Iterable[tuple[Root, bool]] = (),
        find_slots: bool = False,
    ) -> Walk:
        walk = self.program.graph.walk(self.identities, roots, held, find_slots)
        if self.heap.has_stale_ids:
            walk.text = '"stale_ids":true,' + walk.text
        elif self.heap.wants_to_follow:
            self.variables.note(walk)
            if self.program.shows_frees():
                self.heap.follow()
        return walk

    def _walk_rust_locals(self, roots: Mapping[str, Root]) -> Walk:
        """A variable that was moved from keeps its old bytes, so a dangling pointer may be no fault."""

        def doubted(pointer: re.Match[str]) -> str:
            return UNKNOWN if self.program.memory.is_freed(int(pointer[1], 16)) else pointer[0]

        walk = self._walk(roots)
        walk.text = INVALID.sub(doubted, walk.text)
        return walk
