"""`Class.*` means the same to capture and to the hook, so each program here runs under both."""

import json
import textwrap

import pytest
from subjects import ACCOUNT

BASE = """
import asyncio, contextlib, copy, dataclasses, functools, threading, types

class Mixin:
    def fine(self):
        self.balance -= 5

class Account(Mixin):
    def __init__(self, balance=0):
        self.balance = balance

    def add(self, amount):
        self.balance += amount
"""

# Each overdraws an account. Most then mend it, so that only a watched call can tell.
FAULTS = {
    "inherited": "a = Account(); a.fine(); a.balance = 0",
    "constructor": "a = Account(-1); a.balance = 0",
    "override": """
        class Savings(Account):
            def add(self, amount): self.balance -= amount
        a = Savings(); a.add(5); a.balance = 0""",
    "mixin of a subclass": """
        class Fees:
            def charge(self): self.balance -= 1
        class Savings(Fees, Account): pass
        a = Savings(); a.charge(); a.balance = 0""",
    "assigned to the class": """
        Account.drain = lambda self: self.__dict__.update(balance=-1)
        a = Account(); a.drain(); a.balance = 0""",
    "public name of a private function": """
        class Savings(Account):
            def _take(self, amount): self.balance -= amount; return self
            __isub__ = _take
        a = Savings(); a -= 5; a.balance = 0""",
    "setter": """
        class Savings(Account):
            debt = property(None, lambda self, debt: self.__dict__.update(balance=-debt))
        a = Savings(); a.debt = 5; a.balance = 0""",
    "generator": """
        class Savings(Account):
            def drain(self):
                yield
                self.balance = -1
        a = Savings(); list(a.drain()); a.balance = 0""",
    "asynchronous generator": """
        class Savings(Account):
            async def drain(self):
                yield 1
                self.balance = -1
        async def collect(a): assert [item async for item in a.drain()] == [1]
        a = Savings(); asyncio.run(collect(a)); a.balance = 0""",
    "another instance in a nested call": """
        other = Account()
        class Savings(Account):
            def collect(self): other.add(-5)
        Savings().collect(); other.balance = 0""",
    "assignment to one that lives on": "global a; a = Account(); a.balance = -1",
    "assignment to one that is freed": "a = Account(); a.balance = -1; del a",
}

CORRECT = {
    "super": """
        class Savings(Account):
            def add(self, amount):
                super().add(-100)
                self.balance += 100 + amount
        Savings().add(1)""",
    "diamond": """
        class Lenient(Mixin):
            def fine(self): pass
        class Savings(Account, Lenient): pass
        Savings().fine()""",
    "decorator that finishes the work": """
        def refunded(method):
            def wrapper(*args):
                method(*args)
                args[0].balance += 5
            return wrapper
        class Savings(Account):
            @refunded
            def borrow(self): self.balance -= 5
            @refunded
            def _lend(self): self.balance -= 10
        a = Savings(); a.borrow(); a._lend(); a.balance = 0""",
    "failed constructor": """
        global kept
        class Savings(Account):
            def __init__(self):
                global kept
                kept = self
                super().__init__(-1)
                raise ValueError
        Account()
        with contextlib.suppress(ValueError): Savings()""",
    "copy that is built in steps": """
        class Savings(Account):
            def __copy__(self):
                made = Savings(-1)
                made.add(1 + self.balance)
                return made
        copy.copy(Savings())""",
    "tasks that a call starts": """
        class Savings(Account):
            async def move(self, amount): self.add(amount)
            async def both(self): await asyncio.gather(self.move(-5), self.move(5))
        asyncio.run(Savings().both())""",
    "dataclass subclass": """
        @dataclasses.dataclass
        class Savings(Account):
            balance: int
            rate: int
        a = Savings(1, 2); a.add(1); assert (a.balance, a.rate) == (2, 2)""",
    "threads": """
        class Safe(Account):
            def __init__(self):
                self.balance, self.lock = 0, threading.Lock()
            def turn(self, inside, go):
                with self.lock:
                    self.balance -= 1
                    inside.set(); go.wait()
                    self.balance += 1
            def _sweep(self, inside, go):
                with self.lock:
                    self.balance -= 1
                    inside.set(); go.wait()
                    self.balance += 1
            def name(self): return "safe"
        a = Safe()
        for work in (a.turn, a._sweep):
            inside, go = threading.Event(), threading.Event()
            thread = threading.Thread(target=work, args=(inside, go)); thread.start()
            inside.wait()
            try: a.name()
            finally: go.set(); thread.join()""",
    "thread that a nested call starts": """
        class Savings(Account):
            def name(self): return "savings"
            def turn(self):
                self.balance -= 1
                thread = threading.Thread(target=self.name); thread.start(); thread.join()
                self.balance += 1
            def lend(self): other.turn()
        other = Savings(); Savings().lend()""",
    "instances are not kept alive": """
        import weakref
        reference = weakref.ref(Account()); assert reference() is None""",
}


@pytest.fixture(params=["capture", "hook"])
def watched(request, run):
    def watched(body, target="Account.*", spec=ACCOUNT, base=BASE):
        source = f"{base}\ndef work():\n{textwrap.indent(textwrap.dedent(body), '    ')}\n"
        if request.param == "capture":
            return run(f"{source}work()", "run", spec, "--break", target)
        return run(f"{source}import embee\nwith embee.watch({str(spec)!r}, {target!r}): work()")

    return watched


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_found(watched, name):
    done = watched(FAULTS[name])
    assert (done.returncode, "Solvent" in done.stdout) == (1, True), done.stdout


@pytest.mark.parametrize("name", CORRECT)
def test_a_correct_program_is_not_blamed(watched, name):
    done = watched(CORRECT[name])
    assert done.returncode == 0, done.stdout


def test_a_file_that_is_left_open_is_still_written(watched, tmp_path):
    done = watched("global log; log = open('log', 'w'); log.write('kept'); Account()")
    assert (done.returncode, (tmp_path / "log").read_text()) == (0, "kept"), done.stdout


def test_a_named_method_includes_overrides(watched):
    done = watched(FAULTS["override"], "Account.add")
    assert (done.returncode, "Solvent" in done.stdout) == (1, True), done.stdout


def test_a_named_method_is_skipped_while_another_thread_is_in_the_object(watched):
    base = BASE + "    def name(self): pass\n"
    done = watched(CORRECT["threads"] + "\n        a.name()", "Account.name", base=base)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("slots", ["", "__slots__ = ('order',)"])
def test_a_method_written_in_c_is_caught_by_the_last_look(watched, spec, slots):
    base = f"class Ledger(dict):\n    {slots}\n    def __init__(self): self.order = []\n"
    text = "sig Key {} sig Ledger { keys, order: set Key } fact Same { keys = order }"
    path = spec(text, '[field]\nLedger.keys = "this.raw/keys"')
    done = watched("a = Ledger(); a |= {'x': 1}; del a; Ledger(); Ledger()", "Ledger.*", path, base)
    assert (done.returncode, "Same" in done.stdout) == (1, True), done.stdout


def test_a_qualified_name_picks_one_class(watched, tmp_path):
    (tmp_path / "bank").mkdir()
    for file in ("__init__.py", "old.py"):
        (tmp_path / "bank" / file).write_text(BASE)
    done = watched("bank.Account(); bank.old.Account(-1)", "bank.Account.*", base="import bank.old")
    assert done.returncode == 0, done.stdout


def test_a_contract_sees_what_the_call_detached(watched, spec):
    base = textwrap.dedent("""
        class Box:
            def __init__(self, parent=None):
                self.parent, self.children = parent, []
                if parent: parent.children.append(self)
            def clear(self, thorough):
                for child in self.children if thorough else []: child.parent = None
                self.children.clear()
        """)
    text = """sig Box { var parent: lone Box, var children: set Box }
        pred clear[b: Box] { no b.children' and no (b.children).parent' }"""
    path = spec(text, '[[contract]]\nat = "Box.clear"\npred = "clear"')
    for thorough, status in ((True, 0), (False, 1)):
        done = watched(f"box = Box(); Box(box); box.clear({thorough})", "Box.clear", path, base)
        assert (done.returncode, "contract clear" in done.stdout) == (status, not thorough), (
            done.stdout
        )


def test_an_unchanged_instance_gets_no_further_dump(run, tmp_path):
    source = BASE + "a = Account(); a.add(1); Account().add(2)"
    assert run(source, "capture", "-o", "out", "--break", "Account.*").returncode == 0
    events = [json.loads(file.read_text())["event"] for file in (tmp_path / "out").glob("*.json")]
    assert events == ["exit"] * 4


def test_a_method_bound_to_one_instance_is_captured(run):
    source = f"""{BASE}
def _drain(self): self.balance = -1
a = Account(); a.drain = types.MethodType(_drain, a); a.drain(); a.balance = 0"""
    assert run(source, "run", ACCOUNT, "--break", "Account.*").returncode == 1


@pytest.mark.parametrize(
    ("runner", "name"),
    [("unittest", "main.Tests.test_{}"), ("pytest", "main.py::Tests::test_{}")],
)
def test_a_dump_names_its_test(run, tmp_path, runner, name):
    source = f"""{BASE}
import unittest
early = Account()
class Tests(unittest.TestCase):
    def test_a(self): early.add(1); early.balance = 5
    def test_b(self): Account()"""
    command = ("-m", runner, "main.py")
    done = run(source, "capture", "-o", "out", "--break", "Account.*", command=command)
    assert done.returncode == 0, done.stdout
    dumps = [json.loads(file.read_text()) for file in sorted((tmp_path / "out").glob("*.json"))]
    assert [(dump["event"], dump.get("test")) for dump in dumps] == [
        ("exit", None),
        ("exit", name.format("a")),
        ("exit", name.format("b")),
        ("end", name.format("a")),
    ]
