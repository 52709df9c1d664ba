"""This process's one `embee serve`.

An exchange either gets its reply or ends the server, so a reply is never taken for another's.
The server exits when its input closes, and so cannot outlive this process.
"""

import atexit
import json
import os
import select
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from importlib import metadata
from typing import Any

_READ_SIZE = 1 << 16


class EmbeeError(Exception):
    """No check could be made: the specification is bad, or `embee` is missing, dead or hung."""

    __module__ = "embee"


def find_binary() -> str:
    """`EMBEE_BIN`, else the binary that came with this package, else the one on the path."""
    found = os.environ.get("EMBEE_BIN") or _bundled_binary() or shutil.which("embee")
    if not found:
        raise EmbeeError("cannot find the `embee` program: put it on the PATH, or set EMBEE_BIN")
    return found


def _bundled_binary() -> str | None:
    try:
        files = [file for file in metadata.files("embee") or () if file.name == "embee"]
    except metadata.PackageNotFoundError:
        return None
    # `pip install --target` moves scripts after it has recorded their paths.
    moved = os.path.join(os.path.dirname(os.path.dirname(__file__)), "bin", "embee")
    paths = [path for file in files for path in (str(file.locate()), moved)]
    return next(filter(os.path.isfile, paths), None)


class _Server:
    def __init__(self) -> None:
        binary = find_binary()
        self.errors = tempfile.TemporaryFile()  # noqa: SIM115 - lasts as long as the server
        (child_input, self.input), (self.output, child_output) = os.pipe(), os.pipe()
        try:
            self.process = subprocess.Popen(
                [binary, "serve"], stdin=child_input, stdout=child_output, stderr=self.errors
            )
        except OSError as error:
            self.release()
            raise EmbeeError(f"cannot start {binary}: {error}") from None
        finally:
            os.close(child_input)
            os.close(child_output)
        os.set_blocking(self.input, False)
        self.loaded: dict[str, dict[str, Any]] = {}

    def exchange(self, request: bytes, patience: float | None) -> dict[str, Any]:
        deadline = None if patience is None else time.monotonic() + patience
        unsent, pieces = memoryview(request), [b""]
        while unsent:
            try:
                unsent = unsent[os.write(self.input, unsent) :]
            except BlockingIOError:
                _wait(self.input, select.POLLOUT, deadline)
        while not pieces[-1].endswith(b"\n"):
            _wait(self.output, select.POLLIN, deadline)
            pieces.append(os.read(self.output, _READ_SIZE))
            if not pieces[-1]:
                raise BrokenPipeError
        reply = json.loads(b"".join(pieces))
        if not isinstance(reply, dict) or "ok" not in reply:
            raise ValueError(reply)
        return reply

    def stop(self) -> str:
        """Ends the process, and gives what it wrote to its standard error."""
        self.process.kill()
        self.process.wait()
        self.errors.seek(0)
        said = self.errors.read().decode(errors="replace").strip()
        self.release()
        return said

    def release(self) -> None:
        os.close(self.input)
        os.close(self.output)
        self.errors.close()


def _wait(descriptor: int, event: int, deadline: float | None) -> None:
    poll = select.poll()
    poll.register(descriptor, event)
    if not poll.poll(None if deadline is None else max(deadline - time.monotonic(), 0) * 1000):
        raise TimeoutError


class _Client:
    """Starts the server when it is first needed, and again after it was lost."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._server: _Server | None = None
        self._inherited: list[_Server] = []
        self.on_loss: list[Callable[[], None]] = []
        """Called when the server, or what it has kept for a specification, may be gone."""

    def load(self, request: str, patience: float | None) -> dict[str, Any]:
        """The reply to a `load` request, which is sent once to each server."""
        with self._lock:
            server = self._server = self._server or _Server()
            if request not in server.loaded:
                server.loaded[request] = self._ask(server, [request], patience)
            return server.loaded[request]

    def check(
        self,
        load: str,
        options: Callable[[], Mapping[str, object]],
        dumps: Sequence[str],
        patience: float | None,
    ) -> dict[str, Any]:
        """The reply to a `check` request, whose options are worked out when its turn has come."""
        with self._lock:
            server = self._server = self._server or _Server()
            request = {"op": "check", "handle": self.load(load, patience)["handle"], **options()}
            return self._ask(server, [json.dumps(request), *dumps], patience)

    def review(self, load: str, patience: float | None) -> dict[str, Any] | None:
        """The reply to a `review` request, or None if the server that made the checks is lost."""
        with self._lock:
            if self._server is None or load not in self._server.loaded:
                return None
            request = {"op": "review", "handle": self._server.loaded[load]["handle"]}
            return self._ask(self._server, [json.dumps(request)], patience)

    def stop(self) -> str:
        """Ends the server, if there is one."""
        self._lose()
        server, self._server = self._server, None
        return server.stop() if server else ""

    def _lose(self) -> None:
        for listener in self.on_loss:
            listener()

    def disown(self) -> None:
        """Leaves the server to the parent of a fork."""
        self._lose()
        self._lock = threading.RLock()
        if self._server:
            self._server.release()
            # Kept, or `subprocess` would warn that it is still running.
            self._inherited.append(self._server)
            self._server = None

    def _ask(self, server: _Server, lines: list[str], patience: float | None) -> dict[str, Any]:
        try:
            reply = server.exchange("\n".join([*lines, ""]).encode(), patience)
        except TimeoutError:
            self.stop()
            raise EmbeeError(f"`embee serve` gave no answer in {patience:g} s") from None
        except (OSError, ValueError) as error:
            what = "ended" if isinstance(error, OSError) else "sent something that is no reply"
            raise EmbeeError(f"`embee serve` {what}\n{self.stop()}".strip()) from None
        except BaseException:
            self.stop()
            raise
        if reply["ok"] is not True:
            self._lose()
            raise EmbeeError(reply.get("error"))
        return reply


client = _Client()
atexit.register(client.stop)
os.register_at_fork(after_in_child=client.disown)
