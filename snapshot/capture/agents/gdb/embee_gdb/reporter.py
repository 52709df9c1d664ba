"""What one process sends to the launcher: its dumps, in order, and its account."""

import functools
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from embee_agent.channel import Breakpoint, Channel

from . import functions
from .graph import Walk
from .lengths import LengthError
from .program import Program

Header = Mapping[str, object]


@dataclass(eq=False)
class Held:
    """A dump that has been taken and not yet sent."""

    place: Breakpoint
    header: Header
    text: str
    # Whether it is an entry's dump that may yet be withdrawn.
    is_provisional: bool


class Reporter:
    """Counts hits and sends dumps.

    A call gives both its dumps or neither, and whether another thread will overlap it is not known
    at its entry. So that entry's dump, and the thread's later ones, are held until the call ends.
    """

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self._held: dict[int, list[Held]] = {}
        self._hits: dict[int, Counter[str]] = {p.number: Counter() for p in channel.breakpoints}
        self._unwatchable: dict[int, dict[str, str]] = {p.number: {} for p in channel.breakpoints}
        self._skipped: Counter[int] = Counter()

    def count_hit(self, place: Breakpoint, method: str | None) -> int | None:
        """Counts a hit, and gives its number if it is to be dumped."""
        if method is not None:
            self._hits[place.number][method] += 1
        return self.channel.count_hit(place)

    def will_dump_next(self, place: Breakpoint) -> bool:
        """Whether a breakpoint's next hit is one that `--every` keeps."""
        return not (self.channel.hits[place.number] + 1) % self.channel.request["every"]

    def has_reached_limit(self) -> bool:
        """Whether `--max-hits` has been reached everywhere."""
        limit = self.channel.request["max_hits"]
        return bool(limit) and min(self.channel.hits) >= limit * self.channel.request["every"]

    def skip(self, place: Breakpoint, method: str | None) -> None:
        """Counts a hit that overlapped another thread's call, under its method if it is given."""
        if method is not None:
            self._hits[place.number][method] += 1
        if not self._skipped[place.number]:
            self.channel.send(skipped=place.number)
        self._skipped[place.number] += 1

    def cannot_watch(self, place: Breakpoint, method: str, reason: str) -> None:
        """Notes a call that gave no dump. Of a function that was named, that is an escape."""
        if place.kind != "class" and method not in self._unwatchable[place.number]:
            self.channel.send(escaped=f"`{method}` {reason}")
        self._unwatchable[place.number][method] = reason

    def dump(
        self, thread: int, place: Breakpoint, header: Header, walk: Callable[[], Walk]
    ) -> Walk | None:
        """Takes a dump and sends it. A walk that fails is reported as a lost dump."""
        if self._held.get(thread):
            return self.hold(thread, place, header, walk, is_provisional=False)[0]
        walks: list[Walk] = []
        mistakes: list[LengthError] = []

        def text() -> str:
            try:
                walks.append(walk())
            except LengthError as error:
                mistakes.append(error)
                raise
            return walks[0].text

        self.channel.send_dump(place, header, text)
        if mistakes:
            raise mistakes[0]
        return walks[0] if walks else None

    def hold(
        self,
        thread: int,
        place: Breakpoint,
        header: Header,
        walk: Callable[[], Walk],
        is_provisional: bool = True,
    ) -> tuple[Walk, Held]:
        """Takes a dump, and keeps it back."""
        taken = walk()
        held = Held(place, header, taken.text, is_provisional)
        self._held.setdefault(thread, []).append(held)
        return taken, held

    def decide(self, thread: int, held: Held, keep: bool) -> None:
        """Confirms or withdraws an entry's dump, and sends what no longer has to wait."""
        waiting, held.is_provisional = self._held[thread], False
        if not keep:
            waiting.remove(held)
        if not any(other.is_provisional for other in waiting):
            self._flush(thread)

    def finish(self, program: Program) -> None:
        """Sends what is left, as the process ends."""
        for thread in list(self._held):
            self._flush(thread)
        self.channel.send(hits=self.channel.hits)
        for place in self.channel.breakpoints:
            if place.number in program.found:
                self.channel.send(found=place.number)
                self._send_account(place, program)

    def explain_missing(self, program: Program) -> None:
        """Says why the breakpoints that the selected process lacks were not found."""
        known = functools.cache(functions.known_names)
        for place in self.channel.breakpoints:
            if place.number in program.found:
                continue
            if not (names := known()):
                reason = "the program has no debug information: build it with -g"
                self.channel.send_missing(place, reason)
            elif place.kind == "line":
                self.channel.send_missing(place, "no code was compiled from that line")
            elif place.kind == "class" and program.classes[place.number].struct:
                reason = (
                    f"`{place.name}` has no methods, and no function of C takes or returns it, "
                    "except static ones: give --break the name of each function to watch"
                )
                self.channel.send_missing(place, reason)
            else:
                reason = f"the program has no {place.kind} of that name, or it was optimised away"
                if place.kind == "class":
                    names = {name.rpartition("::")[0] for name in names}
                self.channel.send_missing(place, reason, names)

    def _send_account(self, place: Breakpoint, program: Program) -> None:
        watched = program.classes.get(place.number)
        account = {
            "breakpoint": place.number,
            "hit": {**dict.fromkeys(program.methods_of(place), 0), **self._hits[place.number]},
            "unwatchable": {
                **(watched.unwatchable if watched else {}),
                **self._unwatchable[place.number],
            },
            "skipped": self._skipped[place.number],
        }
        self.channel.send(account=account)

    def _flush(self, thread: int) -> None:
        for held in self._held.pop(thread):
            self.channel.send_dump(held.place, held.header, functools.partial(str, held.text))
