"""The pytest plug-in: the `embee` marker, and the `--embee` and `--embee-watch` options.

Workers send their counts back in their reports, so that under xdist too a run fails if it was to
watch something and never checked a call.
"""

import contextlib
from collections.abc import Generator, Iterator

import pytest

from ._spec import Path, Spec
from ._watch import Watch, watch

_WATCHES = pytest.StashKey[list[Watch]]()
_PROPERTY = "embee_checks"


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


def pytest_configure(config: pytest.Config) -> None:
    """Registers the marker, and the count of checks."""
    config.addinivalue_line(
        "markers", "embee(spec, *targets): check calls of the targets against a specification"
    )
    if config.getoption("embee_watch") and not config.getoption("embee"):
        raise pytest.UsageError("--embee-watch needs --embee SPEC")
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(_Tally())


def _requests(item: pytest.Item) -> Iterator[tuple[Spec | Path, tuple[type | str, ...]]]:
    if option := item.config.getoption("embee"):
        yield item.config.invocation_params.dir / option, item.config.getoption("embee_watch")
    for marker in item.iter_markers("embee"):
        if not marker.args or marker.kwargs:
            raise pytest.UsageError("write @pytest.mark.embee(spec, *targets)")
        spec, *targets = marker.args
        if not isinstance(spec, Spec) and (item.path.parent / spec).exists():
            spec = item.path.parent / spec
        yield spec, tuple(targets)


@pytest.fixture(autouse=True)
def _embee_watches(request: pytest.FixtureRequest) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        watches = request.node.stash[_WATCHES] = [
            stack.enter_context(watch(spec, *targets)) for spec, targets in _requests(request.node)
        ]
        yield
        if watches:
            request.node.user_properties.append((_PROPERTY, sum(one.checks for one in watches)))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, object, object]:
    """Fails a test in which the program caught a failed check."""
    __tracebackhide__ = True
    try:
        result = yield
    finally:
        failures = [one._take_failure() for one in item.stash.get(_WATCHES, [])]
    for failure in filter(None, failures):
        raise failure
    return result


class _Tally:
    def __init__(self) -> None:
        self._counts: list[int] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        properties = report.user_properties if report.when == "teardown" else []
        self._counts += [int(str(count)) for name, count in properties if name == _PROPERTY]

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._counts and not any(self._counts) and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if any(self._counts):
            terminalreporter.write_line(f"embee: {sum(self._counts)} calls checked")
        elif self._counts:
            terminalreporter.write_line("embee: FAILED: no watched method was called", red=True)
