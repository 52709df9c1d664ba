"""The agent's half of the fast path, on which the accelerator sends hits by itself.

That takes the return of a plain method under `Class.*`, once the receiver has had one hit here and
while the program has one thread. Until `catch_up` runs, the recorder knows neither of those hits
nor of such a call that is in progress. So whatever reads the recorder calls that first.
"""

import os
import sys
import threading
import types
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from . import accelerator, keeper, runners
from .base import Base, Lease, Receiver, Summary
from .calls import Call, Meaning, Point
from .channel import Channel
from .headers import Origin
from .instances import Instance
from .kept import Table
from .plans import Plan
from .walks import Walk
from .watcher import Watcher

if TYPE_CHECKING:
    from . import _accelerator

# Taken before a test can put something else in the place of `os.environ`.
_ENVIRONMENT: dict[bytes, bytes] = vars(os.environ)["_data"]


class Shortcut(NamedTuple):
    """A method and a class of receivers whose calls the accelerator may defer."""

    plan: Plan
    meaning: Meaning
    point: int
    calls: Mapping[str, int]
    method: str
    parameters: list[tuple[int, str, str]]
    """Each one's place among the variables, its name, and its name as a root."""


class Armed(NamedTuple):
    """A receiver whose hits the accelerator may send."""

    point: Point
    instance: Instance
    base: Base
    receiver: Receiver


class Partner(NamedTuple):
    """What the accelerator reads and calls."""

    exclusion: object
    """Its `owner` is the thread in which the agent is at work, if any."""
    thread: int
    rival: tuple[Mapping[str, object], str]
    """Nothing is deferred once this module is loaded, whose tasks may pass for threads."""
    calls_by_frame: Mapping[int, object]
    calls_by_thread: Mapping[int, object]
    hits: list[int]
    kept: Table
    conditions: list[tuple[Mapping[Any, Any], object]]
    """An origin lasts for as long as these dicts have the same values under these keys."""
    origin: Callable[[Shortcut, types.FrameType | None], tuple[Origin, str, bool]]
    """Gives that of a call from a caller, its text, and whether it may be used again."""
    catch_up: Callable[[], None]
    tidy: Callable[[int], int]
    audit: Callable[[dict[str, object], object], None] | None


class FastPath:
    """That of one process's watcher under capture. It must be made in the main thread."""

    def __init__(self, watcher: Watcher, channel: Channel) -> None:
        self._watcher, self._walker, self._channel = watcher, watcher.walker, channel
        self._thread, self._is_catching_up = threading.get_ident(), False
        calls = watcher.recorder.open
        partner = Partner(
            exclusion=self._walker.exclusive(),
            thread=self._thread,
            rival=(sys.modules, "greenlet"),
            calls_by_frame=calls.by_frame,
            calls_by_thread=calls.by_thread,
            hits=channel.hits,
            kept=keeper.kept,
            conditions=[
                (vars(os), "environ"),
                (_ENVIRONMENT, runners.VARIABLE.encode()),
                (sys.modules, runners.UNITTEST),
                (vars(threading.current_thread()), "_name"),
            ],
            origin=self._origin,
            catch_up=self.catch_up,
            tidy=self._tidy,
            audit=self._audit if channel.request.get("audit") else None,
        )
        self.native: _accelerator.FastPath = accelerator.loaded.FastPath(partner)
        self._walker.catch_up = self.catch_up

    def shortcut(self, plan: Plan, meaning: Meaning) -> Shortcut | None:
        """How the calls with some meaning may be deferred, if they may."""
        site = meaning.plain
        if (
            site is None
            or site.point.when != "exit"
            or plan.is_forwarder
            or not plan.code.co_argcount
        ):
            return None
        variables, point = plan.code.co_varnames, site.point
        parameters = [(variables.index(name), name, root) for name, root in plan.method_roots]
        return Shortcut(plan, meaning, point.number, point.calls, site.method, parameters)

    def arm(self, point: Point, walk: Walk) -> None:
        """Leaves to the accelerator the further hits of the receiver of a line that was just sent."""
        lease, pipe = walk.receipt, self._channel.native
        if not isinstance(lease, Lease) or pipe is None or point.when != "exit":
            return
        if (instance := point.instances.find(lease.receiver.key)) is not None:
            armed = Armed(point, instance, lease.base, lease.receiver)
            self.native.arm(instance.get(), lease.base.shadow, point.number, armed, pipe)

    def catch_up(self) -> None:
        """Does what the recorder would have done for the hits that were sent and the deferred call."""
        if not (self.native.has_news() or self._is_catching_up) or self._walker.is_busy_here:
            return
        # Another thread that finds no news must still wait until they have been taken in.
        with self._walker.exclusive():
            self._is_catching_up = True
            try:
                for armed, origin, summary in self.native.take_hits():
                    self._note_hit(armed, origin, Summary._make(summary))
                if call := self.native.take_call():
                    self._enter(*call)
            finally:
                self._is_catching_up = False

    def _note_hit(self, armed: Armed, origin: Origin, summary: Summary) -> None:
        point, instance, base, receiver = armed
        instance.test, instance.is_built = origin.test, True
        point.instances.note_again(receiver.key)
        point.instances.note_dump(instance, base.state(receiver, summary))
        self._walker.bases.note_use(base)

    def _enter(
        self, shortcut: Shortcut, frame: types.FrameType, roots: dict[str, object], origin: Origin
    ) -> None:
        call = Call(frame, shortcut.meaning, roots, origin)
        call.thread = self._thread
        self._watcher.begin(frame, call)

    def _origin(
        self, shortcut: Shortcut, caller: types.FrameType | None
    ) -> tuple[Origin, str, bool]:
        plan, watcher = shortcut.plan, self._watcher
        roots = [root for _, _, root in shortcut.parameters]
        origin = watcher.origin(caller, plan, plan.shown_name, roots, None)
        return origin, origin.text, not watcher.tests.go_by_the_stack()

    def _tidy(self, walked: int) -> int:
        """Does what follows a walk, and gives after how many objects that is due again."""
        self._walker.identities.sweep(walked - 1)
        self._walker.release()
        return keeper.objects_until_due()

    def _audit(self, roots: dict[str, object], result: object) -> None:
        with self._walker.exclusive():
            whole = self._walker.walk_whole({**roots, "result": result})
            self._channel.send_audit(whole.members)
