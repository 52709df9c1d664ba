"""Writes what is reachable from some roots as the members of a dump.

The walk uses a queue, so a structure may be of any depth.
"""

import functools
import gc
import threading
from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import AbstractContextManager

from . import accelerator, collector, keeper
from .bases import Bases
from .hints import Hints
from .identity import Identities
from .scalars import quote
from .walks import Digest, Walk, outline, state_hash
from .writer import Adapters, Writer

# About so many characters of a change stand for one object.
_RECORD_SIZE = 64


class _Exclusion:
    """Keeps other threads from walking, and the collector from running the program's finalisers.

    One thread may enter it again and again.
    """

    def __init__(self, afterwards: Callable[[], None]) -> None:
        self.owner: int | None = None
        self.lock = threading.RLock()
        self._afterwards = afterwards
        self._depth = 0
        self._was_collecting = False

    def __enter__(self) -> None:
        self.lock.acquire()
        if not self._depth:
            self._was_collecting = gc.isenabled()
            gc.disable()
            self.owner = threading.get_ident()
        self._depth += 1

    def __exit__(self, *_exception: object) -> None:
        self._depth = depth = self._depth - 1
        if not depth:
            self.owner = None
            if self._was_collecting:
                gc.enable()
        self.lock.release()
        if not depth:
            self._afterwards()


class Walker:
    """Dumps states, one at a time. An object has the same id in all of them."""

    def __init__(self, hints: Hints, max_objects: int | None = None, first_id: int = 1) -> None:
        self.identities = Identities(first_id)
        self._writer = Writer(hints, self.identities, max_objects)
        self.bases = Bases(self._writer, self.identities)
        self._exclusion = _Exclusion(self.release)
        self.catch_up: Callable[[], None] = lambda: None
        """Takes in what the fast path has done, if there is one."""
        self._is_audited = False

    @property
    def sends_changes(self) -> bool:
        """Whether a state may be given as a base or as a change."""
        return self.bases.encoder is not None

    def send_changes(self, is_audited: bool = False) -> None:
        """From now on, gives a state as a base and as changes to it, if the accelerator is loaded."""
        if accelerator.loaded and not self.sends_changes:
            self._is_audited = is_audited
            self.bases.start()
            # The keeper comes later, since it cannot free what a shadow still holds.
            collector.before_full.insert(0, self._before_collection)

    def _before_collection(self) -> None:
        """A full collection finds all the garbage that it would without the shadows."""
        if self.is_busy_here:
            return
        lock = self._exclusion.lock
        if lock.acquire(blocking=False):
            try:
                self.catch_up()
                self.bases.retire(only_holding=True)
            finally:
                lock.release()
            self.bases.release()

    def drop_shadows(self, only_holding: bool = False) -> None:
        """Frees all that they keep alive, once this thread has left `exclusive`.

        With `only_holding`, those stay that keep no object alive.
        """
        self.catch_up()
        with self.exclusive():
            self.bases.retire(only_holding)

    def use_adapters(self, adapters: Adapters) -> None:
        """From now on, reads the instances of these classes as what their functions return."""
        with self.exclusive():
            self.bases.forget_classes()
            self._writer.use_adapters(adapters)

    @property
    def runs_program(self) -> bool:
        """Whether a walk may run getters or adapters, which may wait for the program's locks."""
        return self._writer.runs_program

    @property
    def is_busy_here(self) -> bool:
        """Whether this thread is inside `exclusive`, so that what it runs is run for the walk."""
        return self._exclusion.owner == threading.get_ident()

    @property
    def lock(self) -> AbstractContextManager[object]:
        """Only keeps other threads from walking, which is enough for one who takes no walk."""
        return self._exclusion.lock

    def exclusive(self) -> _Exclusion:
        """Keeps other threads from walking. Every walk happens inside this."""
        return self._exclusion

    def release(self) -> None:
        """Frees what only the agent keeps alive. The caller must hold no lock."""
        self.bases.release()
        keeper.release()

    def after_fork(self) -> None:
        """Forgets a walk that another thread of the parent was making."""
        if not self.is_busy_here:
            keeper.after_fork()
            self._exclusion = _Exclusion(self.release)
            self._writer.reset()

    def walk(
        self,
        roots: Mapping[str, object],
        previous: Walk | None = None,
        in_use: Container[int] = (),
        is_entry: bool = False,
    ) -> Walk:
        """The state that some roots reach, as a change if that is possible.

        `previous` is sent before it, if it is sent at all. If that is a call's entry, its objects
        that the roots no longer reach are detached. No getter runs on an object whose `id` is
        `in_use` by another thread.
        """
        earlier = (previous and previous.entered) or ()
        if previous is None or previous.is_kept:
            take = functools.partial(self.bases.walk, roots, previous, is_entry)
            if walk := self._by_shadow(take, roots, earlier, in_use):
                return walk
        walk = self.walk_whole(roots, earlier, in_use)
        return walk._replace(entered=[one[0] for one in walk.objects()]) if is_entry else walk

    def walk_last(self, roots: Mapping[str, object], in_use: Container[int] = ()) -> Walk:
        """The state of a last look, for which no new shadow is kept."""
        take = functools.partial(self.bases.walk_last, roots)
        return self._by_shadow(take, roots, (), in_use) or self.walk_whole(roots, (), in_use)

    def _by_shadow(
        self,
        take: Callable[[], Walk | None],
        roots: Mapping[str, object],
        earlier: Sequence[object],
        in_use: Container[int],
    ) -> Walk | None:
        if not self.sends_changes:
            return None
        self.identities.start_walk(is_whole=False)
        self._writer.in_use = in_use
        try:
            walk = take()
        except BaseException:
            self.bases.retire()
            raise
        finally:
            self._writer.reset()
        if walk is None:
            return None
        self.identities.sweep(len(walk.members) // _RECORD_SIZE)
        if self._is_audited and walk.is_change:
            return walk._replace(audit=self.walk_whole(roots, earlier, in_use).members)
        return walk

    def walk_whole(
        self,
        roots: Mapping[str, object],
        earlier: Sequence[object] = (),
        in_use: Container[int] = (),
    ) -> Walk:
        """The state as a whole dump, in which the `earlier` objects may be detached."""
        self.bases.before_dump()
        self.identities.start_walk(is_whole=True)
        self._writer.in_use = in_use
        try:
            return self._walk(roots, earlier)
        finally:
            walked = len(self._writer.queue)
            self._writer.reset()
            self.identities.sweep(walked)

    def outline(self, value: object) -> int | None:
        """That of an object's dump, unless one of the objects that it leads to refers to it."""
        writer = self._writer
        self.identities.start_walk(is_whole=True)
        try:
            this = writer.encode(value)
            texts = [writer.record(*queued[:3]) for queued in writer.queue[:1]]
            near = [queued[:3] for queued in writer.queue]
            texts += [writer.record(*one) if one[2].content else "" for one in near[1:]]
            return outline(this, texts, [one[1:] for one in near])
        finally:
            writer.reset()

    def _walk(self, roots: Mapping[str, object], earlier: Sequence[object]) -> Walk:
        writer = self._writer
        texts: list[str] = []
        this = writer.encode(roots.get("this"))
        writer.drain(texts)
        hashed = state_hash(this, texts)
        own, queue = texts[:], writer.queue
        named = [
            f"{quote(name)}:{this if name == 'this' else writer.encode(root)}"
            for name, root in roots.items()
        ]
        # Static fields are reachable whether or not an instance of their class still is.
        for cls in {id(type(value)): type(value) for value in earlier}.values():
            if (shape := writer.shape(cls)).statics:
                writer.describe(shape)
        writer.drain(texts)
        live = len(texts)
        for value in earlier:
            if id(value) not in writer.seen:
                writer.encode(value)
        writer.drain(texts, with_statics=False)

        described = ",".join([f"{name}:{{{text}}}" for name, text in writer.types.items() if text])
        members = '"truncated":true,' if writer.truncated else ""
        members += f'"types":{{{described}}},"roots":{{{",".join(named)}}}'
        if len(texts) > live:
            members += f',"detached":[{",".join(texts[live:])}]'
            del texts[live:]
        members += f',"objects":[{",".join(texts)}]'
        digest = Digest(lambda: hashed)
        objects, has_dead = writer.queue.copy, writer.has_dead_reference

        def outline_of_this() -> int | None:
            return outline(this, own, (queued[1:3] for queued in queue))

        return Walk(members, writer.seen, objects, digest, has_dead, outline=outline_of_this)
