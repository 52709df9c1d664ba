"""Writes what is reachable from some roots as the members of a dump.

The walk uses a queue, so a structure may be of any depth.
"""

import contextlib
import gc
import threading
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from .hints import Hints
from .identity import Identities
from .scalars import quote
from .shapes import Shape
from .writer import Adapters, Writer


class Walk(NamedTuple):
    """One state."""

    members: str
    """The members of its dump, without the outer braces."""
    reached: Collection[int | str]
    """The `id` of each object in it."""
    objects: list[tuple[Any, int, Shape]]
    """Those objects, which stay alive as long as this list does."""
    digest: int
    """A hash of all that the root `this` reaches. While it stays the same, nothing has changed."""
    has_dead_reference: bool
    """Whether the target of a weak reference had been freed."""


class Walker:
    """Dumps states, one at a time. An object has the same id in all of them."""

    def __init__(self, hints: Hints, max_objects: int | None = None, first_id: int = 1) -> None:
        self.identities = Identities(first_id)
        self._writer = Writer(hints, self.identities, max_objects)
        self._lock = threading.RLock()
        self._owner: int | None = None

    def use_adapters(self, adapters: Adapters) -> None:
        """From now on, reads the instances of these classes as what their functions return."""
        with self.exclusive():
            self._writer.use_adapters(adapters)

    @property
    def runs_program(self) -> bool:
        """Whether a walk may run getters or adapters, which may wait for the program's locks."""
        return self._writer.runs_program

    @property
    def is_busy_here(self) -> bool:
        """Whether this thread is inside `exclusive`, so that what it runs is run for the walk."""
        return self._owner == threading.get_ident()

    @contextlib.contextmanager
    def exclusive(self) -> Iterator[None]:
        """Keeps other threads from walking. Every walk happens inside this."""
        if self.is_busy_here:
            yield
            return
        with self._lock:
            collecting = gc.isenabled()
            # A collection would run the program's finalisers, here and with the lock held.
            gc.disable()
            self._owner = threading.get_ident()
            try:
                yield
            finally:
                self._owner = None
                if collecting:
                    gc.enable()
        self.identities.release()

    def after_fork(self) -> None:
        """Forgets a walk that another thread of the parent was making."""
        if not self.is_busy_here:
            self._lock, self._owner = threading.RLock(), None
            self._writer.reset()

    def walk(
        self,
        roots: Mapping[str, object],
        earlier: Sequence[tuple[Any, int, Shape]] = (),
        in_use: Container[int] = (),
    ) -> Walk:
        """The state that some roots reach.

        Those of the `earlier` objects, from a call's entry, that the roots no longer reach are
        written as detached. No getter runs on an object whose `id` is `in_use` by another thread.
        """
        self._writer.in_use = in_use
        try:
            return self._walk(roots, earlier)
        finally:
            walked = len(self._writer.queue)
            self._writer.reset()
            self.identities.sweep(walked)

    def _walk(self, roots: Mapping[str, object], earlier: Sequence[tuple[Any, int, Shape]]) -> Walk:
        writer = self._writer
        texts: list[str] = []
        this = writer.encode(roots.get("this"))
        writer.drain(texts)
        digest = hash((this, *texts))
        named = [
            f"{quote(name)}:{this if name == 'this' else writer.encode(root)}"
            for name, root in roots.items()
        ]
        # Static fields are reachable whether or not an instance of their class still is.
        for shape in {id(shape): shape for _, _, shape in earlier if shape.statics}.values():
            writer.describe(shape)
        writer.drain(texts)
        live = len(texts)
        for value, _, _ in earlier:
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
        return Walk(members, writer.seen, writer.queue, digest, writer.has_dead_reference)
