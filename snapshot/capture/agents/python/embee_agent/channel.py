"""This process's connection to the launcher, as `../../README.md` lays it down.

The gdb agent uses it too. Once the launcher has gone, everything here does nothing.
"""

import itertools
import json
import os
import stat
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from ._accelerator import Pipe

_IDS_PER_PROCESS = 10**10


class Breakpoint(NamedTuple):
    """One of the request's breakpoints. The members that its kind lacks are empty."""

    number: int
    text: str
    kind: str
    when: str
    name: str = ""
    params: list[str] | None = None
    file: str = ""
    line: int = 0


class Channel:
    """Counts hits, and sends lines that never interleave."""

    def __init__(self, folder: str, make_native: "type[Pipe] | None" = None) -> None:
        """With `make_native`, the accelerator writes the lines."""
        with open(os.path.join(folder, "request.json"), encoding="utf-8") as file:
            self.request: dict[str, Any] = json.load(file)
        self.breakpoints = [
            Breakpoint(number, **{key: given[key] for key in Breakpoint._fields if key in given})
            for number, given in enumerate(self.request["breakpoints"])
        ]
        self.hits = [0] * len(self.breakpoints)
        self.on_reconnect: Callable[[], None] = lambda: None
        """Called when the launcher is about to take this process for a new one."""
        self.native: Pipe | None = None
        """The accelerator's end of the pipe, while the launcher is there."""
        self._folder, self._make_native = folder, make_native
        self._lock = threading.RLock()
        self._pipe: int | None = None
        self._inode = 0
        # The start of the line of the walk in progress, until it has been written.
        self._unannounced = ""
        self.first_id = self._connect() * _IDS_PER_PROCESS + 1
        self.call_numbers = itertools.count(self.first_id)

    def for_child(self) -> "Channel":
        """A connection of its own, for a fork of this process."""
        return Channel(self._folder, self._make_native)

    def count_hit(self, place: Breakpoint) -> int | None:
        """Counts a hit, and gives its number if it is to be dumped."""
        with self._lock:
            self.hits[place.number] += 1
            hit = self.hits[place.number]
        dumps, skipped = divmod(hit, self.request["every"])
        limit = self.request["max_hits"]
        wanted = not skipped and (limit is None or dumps <= limit)
        return hit if wanted and self._pipe is not None else None

    def send(self, **message: object) -> None:
        """Sends a line that is no dump."""
        with self._lock:
            self._reconnect_if_closed()
            self._write(json.dumps(message) + "\n")

    def send_missing(self, place: Breakpoint, reason: str, known: Iterable[str] = ()) -> None:
        """Says why a breakpoint names nothing, with the names that might have been meant."""
        name = place.name or place.file
        self.send(
            missing={
                "breakpoint": place.number,
                "reason": reason,
                "name": name,
                "known": sorted(known),
            }
        )

    def send_dump(
        self, place: Breakpoint, header: Mapping[str, object], walk: Callable[[], str]
    ) -> None:
        """Sends the header's members and those that `walk` gives."""

        def line() -> str:
            self.announce()
            return f'{{"embee":1,{json.dumps(header)[1:-1]},{walk()}}}'

        self.send_state(place, line)

    def send_audit(self, members: str) -> None:
        """Sends a whole dump of the state that the latest change stood for."""
        with self._lock:
            self._write(f'= {{"embee":1,{members}}}\n')

    def announce(self) -> None:
        """Tells the launcher that a dump has begun, so that it notices a death during the walk."""
        with self._lock:
            self._write("")

    def send_state(self, place: Breakpoint, walk: Callable[[], str]) -> bool:
        """Sends the dump or change that `walk` gives, or False if it failed. One runs at a time.

        Unless it gives a change, `walk` must first call `announce`.
        """
        with self._lock:
            self._reconnect_if_closed()
            self._unannounced = f"{place.number} "
            line = "!\n"
            try:
                line = walk() + "\n"
            except Exception as error:
                # An exception's text may quote the program's data.
                cause = type(error).__name__ if self.request["redact"] else repr(error)
                warning = f"the walk at `{place.text}` failed: {cause}"
                line += json.dumps({"warning": warning}) + "\n"
            finally:
                self._write(line)
            return not line.startswith("!")

    def close(self) -> None:
        """Lets go of the pipe, without taking the lock: after a fork its holder may be gone."""
        if self._pipe is not None and self._owns(self._pipe):
            os.close(self._pipe)
        self._disconnect()

    def _disconnect(self) -> None:
        if self.native is not None:
            self.native.close()
        self._pipe = self.native = None

    def _connect(self) -> int:
        for number in itertools.count():
            try:
                os.mkdir(os.path.join(self._folder, f"{number}.claim"))
                break
            except FileExistsError:
                continue
        path = os.path.join(self._folder, f"{number}.pipe")
        while not os.path.exists(path) and os.path.isdir(self._folder):
            time.sleep(0.002)
        # Without a reader this fails at once, where a blocking open would wait for ever.
        self._pipe = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
        os.set_blocking(self._pipe, True)
        self._inode = os.fstat(self._pipe).st_ino
        if self._make_native is not None:
            # What is to be redacted must not reach a disk.
            outbox = (
                None if self.request["redact"] else os.fsencode(f"{self._folder}/{number}.outbox")
            )
            self.native = self._make_native(self._pipe, self._inode, outbox)
        self._write(json.dumps({"started": os.getpid()}) + "\n")
        return number

    def _owns(self, descriptor: int) -> bool:
        try:
            status = os.fstat(descriptor)
        except OSError:
            return False
        return stat.S_ISFIFO(status.st_mode) and status.st_ino == self._inode

    def _reconnect_if_closed(self) -> None:
        """A daemon closes every descriptor, and may have reused ours for a file of its own."""
        if self._pipe is not None and not self._owns(self._pipe):
            self._disconnect()
            try:
                self.on_reconnect()
                self._connect()
            except OSError:
                self._disconnect()

    def _write(self, text: str) -> None:
        text, self._unannounced = self._unannounced + text, ""
        if self.native is not None:
            if not self.native.send(text):
                self._disconnect()
            return
        rest = memoryview(text.encode())
        try:
            while rest and self._pipe is not None:
                rest = rest[os.write(self._pipe, rest) :]
        except OSError:
            self._disconnect()


def connect(make_native: "type[Pipe] | None" = None) -> Channel | None:
    """Connects to the run that `EMBEE_CAPTURE` names, if it is still going."""
    folder = os.environ.get("EMBEE_CAPTURE")
    try:
        return Channel(folder, make_native) if folder else None
    except OSError:
        return None
