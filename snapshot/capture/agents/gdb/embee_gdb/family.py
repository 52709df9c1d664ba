"""The processes of a run: the program, its forks, and whatever they go on to execute.

gdb keeps them all, each as one of its inferiors. When one stops they all do, and all resume
together, so none can wait for ever on another that gdb holds.
"""

import functools
from dataclasses import dataclass, field

import gdb
from embee_agent import channel

from . import heap, points
from .calls import Call
from .program import Program
from .watcher import Watcher


@dataclass
class _Process:
    program: Program
    # Absent until the process has stopped in watched code, which a shell never does.
    watcher: Watcher | None = None
    inherited: list[Call] = field(default_factory=list)
    has_new_code: bool = False


class Family:
    """Hands each stop to the watcher of the process that it happened in."""

    def __init__(self, connection: channel.Channel) -> None:
        self._connection = connection
        self._unused: channel.Channel | None = connection
        self._points = points.Points()
        for name in heap.FREEING:
            self._points.listen_in(name, functools.partial(self._in_allocator, name))
        self._first = gdb.selected_inferior().num
        self._processes: dict[int, _Process] = {}
        self._start_program()
        self._is_watching = True
        gdb.events.new_inferior.connect(self._forked)
        gdb.events.new_objfile.connect(self._loaded)

    def has_watched_code(self) -> bool:
        """Whether some living process could still hit a breakpoint."""
        return self._is_watching and any(p.program.found for p in self._processes.values())

    def stopped(self, has_executed: bool) -> None:
        """All processes are stopped, because of the selected one."""
        reached, self._points.reached = self._points.reached, []
        living = {inferior.num for inferior in gdb.inferiors() if inferior.pid}
        number = gdb.selected_inferior().num
        for ended in self._processes.keys() - living:
            self._end(ended, explain=ended == number)
        if number in living and self._is_watching:
            if has_executed:
                self._end(number, explain=False)
                self._points.renew()
                self._start_program()
            self._handle(self._processes[number], reached)
        self._switch_allocator_points()

    def _start_program(self) -> None:
        program = Program(self._points, self._connection.breakpoints, self._connection.request)
        self._processes[gdb.selected_inferior().num] = _Process(program, has_new_code=True)

    def _handle(self, process: _Process, reached: list[str]) -> None:
        if process.has_new_code:
            process.has_new_code = False
            process.program.resolve()
        is_first = gdb.selected_inferior().num == self._first
        if process.watcher is None and (process.program.found or is_first):
            connection, self._unused = self._unused or channel.connect(), None
            process.watcher = Watcher(process.program, connection) if connection else None
            if process.watcher:
                process.watcher.inherit(process.inherited)
        if process.watcher is not None:
            process.watcher.stopped(reached)
            if process.watcher.is_finished() and len(self._processes) == 1:
                self._is_watching = False
                self._points.disable_all()

    def _end(self, number: int, explain: bool) -> None:
        process = self._processes.pop(number)
        if process.watcher is not None:
            reporter = process.watcher.recorder.reporter
            reporter.finish(process.program)
            if explain and number == self._first:
                reporter.explain_missing(process.program)
            # The first connection stays open, since the program's exit status is sent on it.
            if reporter.channel is not self._connection:
                reporter.channel.close()
        if all(other.program.image != process.program.image for other in self._processes.values()):
            process.program.release()

    def _forked(self, event: gdb.NewInferiorEvent) -> None:
        """gdb tells of a fork while the thread that made it is selected."""
        parent, thread = self._processes.get(gdb.selected_inferior().num), gdb.selected_thread()
        if parent is not None:
            watcher = parent.watcher
            inherited = watcher.calls_for_fork(thread.num) if watcher else parent.inherited
            self._processes[event.inferior.num] = _Process(parent.program, inherited=inherited)

    def _loaded(self, _event: gdb.NewObjFileEvent) -> None:
        if process := self._processes.get(gdb.selected_inferior().num):
            process.has_new_code = True

    def _selected_heap(self) -> heap.Heap | None:
        process = self._processes.get(gdb.selected_inferior().num)
        return process.watcher.recorder.heap if process and process.watcher else None

    def _in_allocator(self, function: str) -> bool:
        selected = self._selected_heap()
        if selected is not None and selected.is_listening:
            return selected.enter(function)
        # gdb sets a breakpoint in every process, so those that listen pay for the others' stops too.
        return True in [watcher.recorder.heap.count_stop() for watcher in self._watchers()]

    def _watchers(self) -> list[Watcher]:
        watchers = [process.watcher for process in self._processes.values() if process.watcher]
        return watchers if self._is_watching else []

    def _after_allocator(self) -> bool:
        if selected := self._selected_heap():
            selected.leave()
        return False

    def _switch_allocator_points(self) -> None:
        """Leaves on only those that some process needs, since programs allocate all the time."""
        watchers = self._watchers()
        self._points.enable(
            heap.FREEING, any(watcher.recorder.heap.is_listening for watcher in watchers)
        )
        selected = self._processes.get(gdb.selected_inferior().num)
        if selected is None or selected.watcher is None:
            return
        program = selected.program
        needed = {
            a for w in watchers if w.program is program for a in w.recorder.heap.return_addresses
        }
        for address in needed - program.allocator_returns.keys():
            point = self._points.new_at(program.image, address, self._after_allocator)
            program.allocator_returns[address] = point
        for address, existing in program.allocator_returns.items():
            if existing.enabled != (address in needed):
                existing.enabled = address in needed
