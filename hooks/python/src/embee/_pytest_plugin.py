"""The pytest plug-in: the `embee` marker, the `--embee` options, and the session's review.

pytest loads it in every run, so it must import under any version; it works from 7.0. Under xdist
each worker sends its counts and a few of its dumps to the controller, which judges them together.
"""

from __future__ import annotations

import collections
import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pytest

from . import _session, _spec
from ._server import EmbeeError
from ._session import Finding
from ._spec import Path, Spec
from ._watch import Watch, watch

if TYPE_CHECKING:
    from _pytest.terminal import TerminalReporter

_OLDEST_PYTEST = 7
_NAME = "embee-session"


def pytest_addoption(parser: pytest.Parser) -> None:
    """Adds the options."""
    group = parser.getgroup("embee")
    group.addoption(
        "--embee", metavar="SPEC", help="check watched calls against this Alloy specification"
    )
    group.addoption(
        "--embee-watch",
        metavar="WHERE",
        action="append",
        default=[],
        help="Class.*, Class.method or function; methods with a contract are always watched",
    )
    group.addoption(
        "--embee-strict",
        action="store_true",
        help="fail if a signature was always empty or a fact was never tested",
    )


def pytest_configure(config: pytest.Config) -> None:
    """Registers the marker, and what follows the session."""
    config.addinivalue_line(
        "markers", "embee(spec, *targets): check calls of the targets against a specification"
    )
    if config.getoption("embee_watch") and not config.getoption("embee"):
        raise pytest.UsageError("--embee-watch needs --embee SPEC")
    _spec.settings.strict |= config.getoption("embee_strict")
    _spec.settings.keeps_evidence |= hasattr(config, "workerinput")
    config.pluginmanager.register(_Session(), _NAME)


def _requests(item: pytest.Item) -> Iterator[tuple[Spec | Path, tuple[type | str, ...]]]:
    option, markers = item.config.getoption("embee"), list(item.iter_markers("embee"))
    if (option or markers) and int(pytest.__version__.partition(".")[0]) < _OLDEST_PYTEST:
        raise pytest.UsageError(f"watching needs pytest {_OLDEST_PYTEST}.0 or later")
    if option:
        yield item.config.invocation_params.dir / option, item.config.getoption("embee_watch")
    for marker in markers:
        if not marker.args or marker.kwargs:
            raise pytest.UsageError("write @pytest.mark.embee(spec, *targets)")
        spec, *targets = marker.args
        if not isinstance(spec, Spec) and (item.path.parent / spec).exists():
            spec = item.path.parent / spec
        yield spec, tuple(targets)


@pytest.fixture(autouse=True)
def _embee_watches(request: pytest.FixtureRequest) -> Iterator[None]:
    session: Any = request.config.pluginmanager.get_plugin(_NAME)
    with session.watching(request.node):
        yield
    for checker in _spec.checkers():
        checker.walker.drop_shadows()


class _Session:
    """What this process's tests have watched and, in the controller, what the workers' have."""

    def __init__(self) -> None:
        self._watches: list[Watch] = []
        self._is_passing = False
        self._counts: collections.Counter[str] = collections.Counter()
        self._hit: collections.Counter[str] = collections.Counter()
        self._unwatchable: dict[str, str] = {}
        self._findings: list[Finding] = []

    @contextlib.contextmanager
    def watching(self, item: pytest.Item) -> Iterator[None]:
        """Watches what the options and the markers name, around a test and its fixtures."""
        __tracebackhide__ = True
        self._is_passing = False
        with contextlib.ExitStack() as stack:
            stack.callback(self._watches.clear)
            for spec, targets in _requests(item):
                self._watches.append(stack.enter_context(watch(spec, *targets)))
            yield
            for one in self._watches:
                account = one.account
                self._counts.update(watches=1, checks=one.checks, skipped=account.skipped)
                self._hit.update(account.hit)
                self._unwatchable |= account.unwatchable
            # A test that has failed has reported its failure, and may have left anything behind.
            for one in [] if self._is_passing else reversed(self._watches):
                one._abandon()

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_call(self) -> None:
        """Runs after a test that raised nothing, and fails it if a check failed unseen."""
        __tracebackhide__ = True
        for one in self._watches:
            one._look_at_instances()
        failures = [one._take_failure() for one in [*self._watches, *_session.decorated()]]
        for failure in filter(None, failures):
            raise failure

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call":
            self._is_passing = report.passed
            for one in [] if report.passed else _session.decorated():
                one._take_failure()

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        """In xdist's controller, takes in what a worker saw."""
        if (output := getattr(node, "workeroutput", {}).pop("embee", None)) is None:
            return
        self._counts.update(output["counts"])
        self._hit.update(output["hit"])
        self._unwatchable |= output["unwatchable"]
        self._findings += [Finding(*finding) for finding in output["findings"]]
        try:
            _spec.replay(output["evidence"])
        except EmbeeError as error:
            self._findings.append(Finding(str(error), True))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._findings += _session.last_look()
        if (output := getattr(session.config, "workeroutput", None)) is not None:
            output["embee"] = {
                "counts": dict(self._counts),
                "hit": dict(self._hit),
                "unwatchable": self._unwatchable,
                "findings": [tuple(finding) for finding in self._findings],
                "evidence": _spec.hand_over_evidence(),
            }
            return
        self._findings += _session.review()
        if self._counts["watches"] and not self._counts["checks"]:
            self._findings.append(Finding("no watched method was called", True))
        fails = any(finding.fails for finding in self._findings)
        if fails and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: TerminalReporter) -> None:
        write = terminalreporter.write_line
        never = sorted(label for label, count in self._hit.items() if not count)
        if self._counts["checks"]:
            write(f"embee: {self._counts['checks']} calls checked")
            write(
                f"embee: methods: {len(self._hit) - len(never)} hit, {len(never)} never hit,"
                f" {len(self._unwatchable)} impossible to watch"
            )
        if skipped := self._counts["skipped"]:
            write(f"embee: {skipped} calls skipped, since they overlapped another thread's")
        if terminalreporter.verbosity > 0:
            for label, count in sorted(self._hit.items()):
                write(f"  {label}: {f'hit {count} times' if count else 'never hit'}")
            for label, reason in sorted(self._unwatchable.items()):
                write(f"  {label}: impossible to watch, since it is {reason}")
        for text, fails in self._findings:
            write(f"embee: {'FAILED: ' if fails else ''}{text}", red=fails, yellow=not fails)
