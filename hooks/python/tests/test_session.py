"""What is said when a whole test session ends."""

import pytest
from subjects import ACCOUNT

import embee

SHOP = """
sig Order { total: Int } sig Refund { amount: Int }
fact Charged { all o: Order | o.total > 0 }
fact Repaid { all r: Refund | r.amount > 0 }
"""

TESTS = """
import unittest, embee

class Order:
    def __init__(self): self.total = 1

class {refund}:
    def __init__(self): self.amount = 1

class Tests(unittest.TestCase):
    def test_order(self): embee.assert_conforms({spec}, Order())
    def test_refund(self): embee.assert_conforms({spec}, [Order(), {refund}()][{start}:])
"""

RUNNERS = {
    "unittest": ("-m", "unittest", "main"),
    "pytest": ("-m", "pytest", "-p", "no:cacheprovider", "main.py"),
    "xdist": ("-m", "pytest", "-p", "no:cacheprovider", "-n", "2", "main.py"),
}


@pytest.mark.parametrize("runner", RUNNERS)
def test_the_checks_of_a_session_are_reviewed_together(run, spec, runner):
    strict = f"embee.Spec({str(spec(SHOP))!r}, strict=True)"
    # Neither test has both signatures, and under xdist each runs in a worker of its own.
    done = run(TESTS.format(spec=strict, refund="Refund", start=1), command=RUNNERS[runner])
    assert (done.returncode, "embee:" in done.stdout) == (0, False), done.stdout
    done = run(TESTS.format(spec=strict, refund="Credit", start=0), command=RUNNERS[runner])
    assert done.returncode == 1, done.stdout
    assert "Refund" in done.stdout.partition("embee: FAILED")[2]


def test_an_untested_fact_fails_only_a_strict_session(run, spec):
    source = f"""
        import embee
        class Order:
            def __init__(self): self.total = 1
        def test_order(): embee.assert_conforms({str(spec(SHOP))!r}, Order())
        """
    done = run(source, command=RUNNERS["pytest"])
    assert (done.returncode, "Refund" in done.stdout) == (0, True), done.stdout
    assert run(source, command=(*RUNNERS["pytest"], "--embee-strict")).returncode == 1


def test_a_warning_is_shown_at_the_line_of_the_check(spec):
    class Order:
        total = 1

    with pytest.warns(embee.EmbeeWarning, match="`unused` is never used") as shown:
        path = spec("sig Order { total: Int } fact { all o, unused: Order | o.total > 0 }")
        embee.assert_conforms(path, Order())
    assert shown[0].filename == __file__


@pytest.mark.parametrize("ending", ["", "del account"])
def test_a_decorated_class_gets_a_last_look(run, tmp_path, ending):
    done = run(f"""
        import atexit
        atexit.register(print, "goodbye")
        import dataclasses, embee
        @embee.checked({str(ACCOUNT)!r})
        @dataclasses.dataclass
        class Account:
            balance: int
        log = open("log", "w"); log.write("kept")
        account = Account(1); account.balance = -1; {ending}
        """)
    assert done.returncode == 1, done.stdout
    assert "Solvent" in done.stdout
    assert ("goodbye" in done.stdout, (tmp_path / "log").read_text()) == (True, "kept")
