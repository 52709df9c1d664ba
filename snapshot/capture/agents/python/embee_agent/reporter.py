"""Watches what the launcher's request names, and sends it the dumps."""

from collections.abc import Callable, Mapping

from . import roots
from .calls import Point
from .channel import Channel
from .fastpath import FastPath
from .headers import Header
from .hints import Hints
from .places import Place
from .runners import Tests
from .walker import Walker
from .walks import Walk
from .watcher import Watcher


class Reporter:
    """One process's watcher under capture, and that watcher's output."""

    def __init__(self, channel: Channel, on_look_due: Callable[[], None]) -> None:
        self.channel, self._on_look_due = channel, on_look_due
        request = channel.request
        walker = Walker(Hints(request), request["max_objects"], channel.first_id)
        if request.get("changes"):
            walker.send_changes(request.get("audit", False))
        walker.bases.before_dump = channel.announce
        channel.on_reconnect = walker.bases.lose
        points = [
            Point(one.number, one.text, Place(one.kind, one.name, one.when, one.file, one.line))
            for one in channel.breakpoints
        ]
        tests = Tests(channel.first_id == 1, request["redact"])
        # Someone who asks for some of the hits gets those, and no other dumps.
        is_sampled = request["every"] > 1 or request["max_hits"] is not None
        self.watcher = Watcher(points, walker, self, tests, takes_last_looks=not is_sampled)
        self._fast_path = None
        if walker.sends_changes and not (is_sampled or request["roots"]):
            self._fast_path = self.watcher.shortcuts = FastPath(self.watcher, channel)
        # The breakpoints that will need a last look, once they have had a dump.
        self._looked_at = {
            point for point in points if point.is_class and point.when != "entry" and not is_sampled
        }
        self._pending: set[Point] = set()
        self._escapes: set[str] = set()
        self.dumped = False
        self.roots_found: set[str] = set()

    def escape(self, reason: str) -> None:
        """Says, once for each reason, that watched code may have run unseen."""
        if reason not in self._escapes:
            self._escapes.add(reason)
            self.channel.send(escaped=reason)

    def count_hit(self, point: Point) -> str | None:
        """Counts a hit, and gives its `Header.numbers` if it is to be dumped."""
        hit = self.channel.count_hit(self.channel.breakpoints[point.number])
        if hit is None:
            return None
        call = f',"call":{next(self.channel.call_numbers)}' if point.when == "call" else ""
        return f',"hit":{hit}{call}'

    def more_roots(self) -> Mapping[str, object]:
        """The globals that `--root` names, as seen from the latest watched function."""
        wanted = self.channel.request["roots"]
        if not wanted:
            return {}
        found = {name: roots.global_named(name, self.watcher.namespace) for name in wanted}
        found = {name: value for name, value in found.items() if value is not roots.ABSENT}
        self.roots_found.update(found)
        return found

    def send(self, point: Point, header: Header, walk: Callable[[], Walk]) -> None:
        """Sends a dump to the launcher."""
        self.dumped = True
        if point in self._looked_at and point not in self._pending:
            self._pending.add(point)
            self.channel.send(pending=point.number)
            self._on_look_due()
        bases, is_sent = self.watcher.walker.bases, False
        walks: list[Walk] = []

        def line() -> str:
            walks.append(taken := walk())
            taken.receipt.confirm()
            return taken.line(header.text())

        try:
            is_sent = self.channel.send_state(self.channel.breakpoints[point.number], line)
        finally:
            if not is_sent:
                bases.lose()
        if is_sent and walks[0].audit is not None:
            self.channel.send_audit(walks[0].audit)
        if is_sent and self._fast_path and header.event == "exit":
            self._fast_path.arm(point, walks[0])
        for number in bases.forgotten():
            self.channel.send(forget=number)

    def note_last_look(self) -> None:
        """Tells the launcher that nothing is lost if the process ends now."""
        if self._pending:
            self._pending = set()
            # The fast path would not say that a look is due again.
            self.watcher.walker.drop_shadows()
            self.channel.send(hits=[])

    def skip(self, point: Point) -> None:
        """Tells the launcher that this process's later dumps are not consecutive steps."""
        if point.skipped == 1:
            self.channel.send(skipped=point.number)

    def close(self) -> None:
        """Has the accelerator let go of all that it holds, which the collector cannot see."""
        if self._fast_path:
            self._fast_path.native.close()

    def after_freeing(self) -> None:
        """Every dump has been sent already."""
