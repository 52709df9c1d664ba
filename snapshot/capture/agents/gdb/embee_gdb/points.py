"""gdb's breakpoints, which all the processes of a run share.

gdb sets every breakpoint in every process. That is right for a name, but an address means
something only in the program in which it was found, and in that program's forks. So an address is
given as a call of `$embee_at`, which gdb evaluates anew for each process. In any other program it
gives the entry point, where a stop does no harm.
"""

import contextlib
import functools
import struct
from collections.abc import Callable, Iterable, Iterator

import gdb

# The key of the entry point in the auxiliary vector.
_AT_ENTRY = 9


def image() -> bytes:
    """What a process has in common with its forks and with no other: its auxiliary vector."""
    with open(f"/proc/{gdb.selected_inferior().pid}/auxv", "rb") as file:
        return file.read()


class _AddressHere(gdb.Function):
    def __init__(self, images: list[bytes]) -> None:
        super().__init__("embee_at")
        self._images = images

    def invoke(self, *arguments: gdb.Value) -> int:
        owner, address = map(int, arguments)
        try:
            vector = image()
        except OSError:
            return address
        if vector == self._images[owner]:
            return address
        return int(dict(struct.iter_unpack("LL", vector)).get(_AT_ENTRY, address))


class _Point(gdb.Breakpoint):
    is_muted = False

    def __init__(self, location: str, on_hit: Callable[[], bool]) -> None:
        super().__init__(location, internal=True)
        self.on_hit = on_hit

    def stop(self) -> bool:
        return not _Point.is_muted and self.on_hit()


class _Exception(gdb.Breakpoint):
    """Stops only while the other breakpoints are muted."""

    def stop(self) -> bool:
        return _Point.is_muted


@functools.cache
def _exception_in(function: str) -> _Exception:
    return _Exception(_location(function), internal=True)


@contextlib.contextmanager
def muted(but_for: str) -> Iterator[None]:
    """What the agent itself has the program run is no hit. It stops only in the given function."""
    _exception_in(but_for).enabled = _Point.is_muted = True
    try:
        yield
    finally:
        _Point.is_muted = False


class Points:
    """Sets breakpoints, each once, and collects the locations of those that were reached."""

    def __init__(self) -> None:
        self.reached: list[str] = []
        self._named: dict[str, _Point] = {}
        self._addresses: dict[tuple[bytes, int], _Point] = {}
        self._images: list[bytes] = []
        self._function = _AddressHere(self._images)

    def stop_in(self, function: str) -> str:
        """Stops at the start of the function with this linkage name, and gives its location."""
        return self._name(_location(function))

    def stop_on(self, file: str, line: int) -> str:
        """Stops before a line, and gives its location."""
        return self._name(f"'{file}':{line}")

    def listen_in(self, function: str, on_hit: Callable[[], bool]) -> None:
        """Calls `on_hit` at a function's start, once enabled. The program stops if that says so."""
        self._named[_location(function)] = _Point(_location(function), on_hit)
        self.enable([function], False)

    def enable(self, functions: Iterable[str], enabled: bool) -> None:
        """Switches the breakpoints in some functions on or off."""
        for function in functions:
            point = self._named[_location(function)]
            if point.enabled != enabled:
                point.enabled = enabled

    def addresses_of(self, function: str) -> list[int]:
        """Where the selected process stops for a function that has a breakpoint."""
        number = gdb.selected_inferior().num
        places = self._named[_location(function)].locations
        return [place.address for place in places if number in place.thread_groups]

    def stop_at(self, owner: bytes, address: int) -> None:
        """Stops at an address in the processes whose `image()` is `owner`."""
        self.listen_at(owner, address, lambda: True)

    def listen_at(self, owner: bytes, address: int, on_hit: Callable[[], bool]) -> None:
        """Like `stop_at`, but the program stops only if `on_hit` says so."""
        if (owner, address) not in self._addresses:
            self._addresses[owner, address] = self.new_at(owner, address, on_hit)

    def new_at(self, owner: bytes, address: int, on_hit: Callable[[], bool]) -> "_Point":
        """A breakpoint at an address, which the caller may disable and must delete."""
        if owner not in self._images:
            self._images.append(owner)
        # The expression is read in the language that is current now, and not all have calls.
        gdb.execute("set language c")
        try:
            return _Point(f"*$embee_at({self._images.index(owner)}, {address:#x})", on_hit)
        finally:
            gdb.execute("set language auto")

    def drop_addresses(self, owner: bytes) -> None:
        """Deletes the breakpoints of a program that no process runs any longer."""
        for key in [key for key in self._addresses if key[0] == owner]:
            self._addresses.pop(key).delete()

    def renew(self) -> None:
        """After an `exec`, gdb disables for everyone a name that the new program lacks."""
        for location, old in self._named.items():
            if not old.enabled:
                on_hit = old.on_hit
                old.delete()
                self._named[location] = _Point(location, on_hit)

    def disable_all(self) -> None:
        """Lets the program run on at full speed."""
        for point in (*self._named.values(), *self._addresses.values()):
            point.enabled = False

    def _name(self, location: str) -> str:
        def on_hit() -> bool:
            self.reached.append(location)
            return True

        if location not in self._named:
            self._named[location] = _Point(location, on_hit)
        return location


def _location(function: str) -> str:
    return f"-qualified '{function}'"
