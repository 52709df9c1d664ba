"""The dumps of `Class.*` that are no hits: of what nested calls changed, and the last look."""

import functools
from array import array
from collections.abc import Callable, Mapping

import gdb
from embee_agent.channel import Breakpoint

from . import instances, layout, lifetimes, threads
from .calls import Call, Exit
from .decoders import Decoders
from .frames import Root
from .graph import Walk, read
from .instances import Instance, Instances, Scope
from .layout import Located
from .memory import Ranges
from .program import Program
from .reporter import Reporter


def root_of(decoders: Decoders, whole: Located) -> Root:
    """An instance as a root."""
    return functools.partial(read, decoders.pointers.follower(whole.type, owns=True), whole.address)


class Looks:
    """One process's instances of the watched classes."""

    def __init__(
        self, program: Program, reporter: Reporter, walk: Callable[[Mapping[str, Root]], Walk]
    ) -> None:
        self.instances = Instances()
        self._program = program
        self._reporter = reporter
        self._walk = walk
        # For each thread, the returns that end the lives of its variables.
        self._scopes: dict[int, list[Scope]] = {}

    def saw(self, place: Breakpoint, whole: Located, decoders: Decoders, walk: Walk) -> None:
        """An instance has been dumped, by the selected thread."""
        instance = self.instances.around(place, whole)
        if instance is None or not (instance.is_followed or decoders.rust):
            instance = Instance(place, whole, decoders)
            instance.is_followed = self._program.watch_end_of(whole.type, decoders)
            if not instance.is_followed and (scope := instances.scope_of(instance)):
                instance.is_followed = True
                self._scopes.setdefault(gdb.selected_thread().num, []).append(scope)
                self._program.stop_at(scope.return_address)
            self.instances.add(instance)
        instance.hashes = array("q", map(hash, walk.objects))

    def forget(self, part: Located) -> list[Instance]:
        """An object is gone, or has been moved from. Gives what was known about it."""
        found = (self.instances.around(place, part) for place in self._program.places)
        return [instance for instance in found if instance and self.instances.remove(instance)]

    def destroying(self, part: Located, is_within_call: bool) -> None:
        """The selected thread is about to destroy an object."""
        known = self.forget(part)
        if known and not is_within_call and not instances.is_being_dismantled():
            for instance in known:
                self._look_last(instance)

    def close_scopes(self, thread: int, position: int, stack: int) -> None:
        """Ends the variables whose frames are gone, given where a thread stands."""
        scopes = self._scopes.get(thread, [])
        for scope in [scope for scope in scopes if scope.caller_stack <= stack]:
            scopes.remove(scope)
            has_just_returned = (position, stack) == (scope.return_address, scope.caller_stack)
            if self.instances.remove(scope.instance) and has_just_returned:
                self._look_last(scope.instance)

    def exiting(self) -> None:
        """The process has called `exit`, outside any watched call."""
        dead = lifetimes.dead_stack(int(gdb.newest_frame().read_register("sp")))
        for instance in self.instances.all():
            self.instances.remove(instance)
            address = instance.whole.address
            if address not in dead and (instance.is_followed or lifetimes.is_static(address)):
                self._look_last(instance)

    def at_nested(
        self,
        call: Call,
        wanted: Exit,
        header: Mapping[str, object],
        shown: Walk | None,
        released: Ranges | None,
    ) -> None:
        """Dumps each live receiver of a nested call that the outer call's dump has not shown."""
        seen = {address for address, _ in shown.keys} if shown else set()
        others = [whole for address, whole in wanted.nested.items() if address not in seen]
        dead = lifetimes.dead_stack(call.caller_stack) if others else range(0)
        for whole in others:
            address = whole.address
            if (
                address in seen
                or address in dead
                or threads.is_contended(whole, self._program.starts)
            ):
                continue
            if not _is_surely_alive(address, released, call.decoders.rust):
                continue
            walk = self._walk({"this": root_of(call.decoders, whole)})
            # A Rust value that has moved away leaves its old bytes, and their pointers dangle.
            if not (call.decoders.rust and '{"invalid":' in walk.text):
                seen.update(address for address, _ in walk.keys)
                self._reporter.dump(call.thread, wanted.place, header, lambda: walk)  # noqa: B023
                self.saw(wanted.place, whole, call.decoders, walk)

    def _look_last(self, instance: Instance) -> None:
        if threads.is_contended(instance.whole, self._program.starts):
            return
        walk = self._walk({"this": root_of(instance.decoders, instance.whole)})
        if instance.deserves_look(walk):
            name = "::".join(layout.name_parts(instance.whole.type.name or instance.place.name))
            header = {"at": name, "event": "end"}
            self._reporter.dump(gdb.selected_thread().num, instance.place, header, lambda: walk)


def _is_surely_alive(address: int, released: Ranges | None, may_move: bool) -> bool:
    """For an object that was alive during a call, and not in one of the call's own frames."""
    if released is None:
        return lifetimes.is_static(address)
    # A variable of the caller may have been moved into the call.
    return address not in released and not (may_move and lifetimes.is_on_stack(address))
