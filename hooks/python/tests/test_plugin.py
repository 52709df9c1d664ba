from pathlib import Path

import pytest
from subjects import CONTRACT, STACK, cases

TESTS = """
import contextlib
from subjects import Stack

def test_good():
    Stack(1, 2).remove(2)

def test_bad():
    Stack(1, 2).remove(1)

def test_caught():
    with contextlib.suppress(Exception):
        Stack(1, 2).remove(1)
"""


@pytest.fixture(autouse=True)
def _subjects_can_be_imported(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))


@pytest.mark.parametrize("workers", cases(["", "-n2"], ["-n2"]))
def test_the_option_watches_the_whole_run(pytester, workers):
    pytester.makepyfile(TESTS)
    options = [*workers.split(), f"--embee={STACK}", "--embee-watch=Stack.*"]
    result = pytester.runpytest_subprocess(*options)
    result.assert_outcomes(passed=1, failed=2)
    result.stdout.fnmatch_lines(
        ["*SizeIsCount*", "embee: 6 calls checked", "embee: methods: 4 hit, 1 never hit, 0 imp*"]
    )


def test_the_marker_watches_its_tests_only(pytester):
    marker = f"import pytest\n@pytest.mark.embee({str(STACK)!r}, Stack)\ndef test_bad"
    pytester.makepyfile(TESTS.replace("def test_bad", marker))
    pytester.runpytest_subprocess().assert_outcomes(passed=2, failed=1)


def test_a_run_that_checked_nothing_fails(pytester):
    pytester.makepyfile(TESTS)
    result = pytester.runpytest_subprocess(f"--embee={CONTRACT}")
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    result.stdout.fnmatch_lines(["*no watched method was called"])
