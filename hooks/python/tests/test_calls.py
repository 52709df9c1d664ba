"""`Class.*` means the same to capture and to the hook, so each program here runs under both."""

import json
import textwrap

import pytest
from subjects import ACCOUNT

BASE = """
import asyncio, contextlib, copy, dataclasses, functools, gc, pickle, threading, types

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
    "assigned to the class between calls": """
        a = Account()
        Account.drain = lambda self: self.__dict__.update(balance=-1)
        a.drain(); a.balance = 0""",
    "bound to one instance": """
        def _drain(self): self.balance = -1
        a = Account(); a.drain = types.MethodType(_drain, a); a.drain(); a.balance = 0""",
    "freed in a cycle": "a = Account(); a.me = a; a.add(1); a.balance = -1; del a; gc.collect()",
    "freed in a cycle through a list": """
        a = Account(); a.all = [a]; a.add(1); a.balance = -1; del a; gc.collect(); Account()""",
    "freed in a cycle during another's call": """
        class Savings(Account):
            def tidy(self): gc.collect()
        a = Account(); a.me = a; a.balance = -1; del a; Savings().tidy()""",
    "freed in a cycle at any moment": """
        a = Account(); a.me = a; a.balance = -1; del a
        Account().add(len([[] for _ in range(100_000)]))""",
    "freed with a finaliser that mends it": """
        class Savings(Account):
            def __del__(self): self.balance = 0
        a = Savings(); a.balance = -1; del a""",
    "freed in a cycle with a finaliser that mends it": """
        class Savings(Account):
            def __del__(self): self.balance = 0
        a = Savings(); a.me = a; a.balance = -1; del a; gc.collect()""",
    "freed with an instance that it owns": """
        a = Account(); a.spare = Account(); a.balance = -1; del a""",
    "freed with instances that refer back": """
        a, b = Account(), Account(); a.twin, b.twin = b, a; a.add(1); b.balance = -1
        del a, b; gc.collect()""",
    "freed while linked to one that lives on": """
        global bank
        bank = Account(); a = Account(); a.bank = bank; a.add(1); a.balance = -1; del a""",
    "freed after it left a large structure": """
        class Bank(Account):
            def close(self): return self.accounts.pop()
        bank = Bank(); bank.accounts = [Account() for _ in range(200)]
        for _ in range(6): bank.add(1)
        a = bank.close(); a.balance = -1; del a; bank.add(1)""",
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
    "removed nodes keep stale links": """
        class Ring(Account):
            def __init__(self): self.balance, self.next, self.ring = 0, self, self
            def drop(self):
                gone, self.next = self.next, self
                gone.balance = -1
                removed.append(gone)
        removed = []
        for is_kept in (True, False):
            a, b = Ring(), Ring(); a.next, b.next = b, a; b.add(1); del b
            a.drop(); removed.clear()
            if not is_kept: del a
            gc.collect()""",
    "wiped as it leaves a large structure": """
        class Bank(Account):
            def close(self): self.accounts.pop().balance = -1
        bank = Bank(); bank.accounts = [Account() for _ in range(200)]
        for _ in range(12): bank.close()
        gc.collect()""",
    "finalisers run once, and may tear down": """
        calls = []
        class Savings(Account):
            def __del__(self): calls.append("base"); self.balance = -1
        class Child(Savings):
            def __del__(self): self.balance = -2; super().__del__()
        Savings(); Child(); assert calls == ["base"] * 2""",
    "cycles are not kept alive": """
        import weakref
        a = Account(); a.all = [a, {"get": lambda: a}]; a.add(1); reference = weakref.ref(a)
        a = Account(); a.all = [a]; a.add(1)
        gc.collect(); assert reference() is None""",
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
@pytest.mark.parametrize(
    "fault",
    [
        "a |= {'x': 1}; dict.clear(a)",
        "a.setdefault('x'); dict.clear(a)",
        "dict.update(a, x=1); del a; Ledger(); Ledger()",
    ],
)
def test_a_method_written_in_c_is_watched(watched, spec, slots, fault):
    base = f"class Ledger(dict):\n    {slots}\n    def __init__(self): self.order = []\n"
    text = "sig Key {} sig Ledger { keys, order: set Key } fact Same { keys = order }"
    path = spec(text, '[field]\nLedger.keys = "this.raw/keys"')
    done = watched(f"a = Ledger(); {fault}", "Ledger.*", path, base)
    assert (done.returncode, "Same" in done.stdout) == (1, True), done.stdout


PILE = "sig Pile { items: seq Int, size: Int } fact { all p: Pile | p.size = #p.items }"
PILE_MAPPING = '[field]\nPile.items = "this.raw/at"'


def test_a_class_with_only_methods_in_c_is_watched(watched, spec):
    path = spec(PILE, PILE_MAPPING)
    base = "class Pile(list):\n    size = 1\n"
    done = watched("a = Pile([1]); a.append(2); list.pop(a)", "Pile.*", path, base)
    assert (done.returncode, "Pile.append" in done.stdout) == (1, True), done.stdout


def test_a_copy_is_not_blamed_while_its_items_are_put_in(watched, spec):
    base = textwrap.dedent("""
        import copy, pickle
        class Pile(list):
            def __init__(self, *items): super().__init__(items); self.size = len(items)
        """)
    body = (
        "a = Pile(1, 2); assert copy.copy(a) == copy.deepcopy(a) == pickle.loads(pickle.dumps(a))"
    )
    done = watched(body, "Pile.*", spec(PILE, PILE_MAPPING), base)
    assert done.returncode == 0, done.stdout


def test_a_method_that_was_bound_before_the_watch_is_seen(watched):
    done = watched("early(-1); early(2)", base=f"{BASE}early = Account().add\n")
    assert (done.returncode, "Solvent" in done.stdout) == (1, True), done.stdout


def test_a_thread_that_was_started_before_the_watch_is_seen(watched):
    base = f"""{BASE}
import concurrent.futures
pool = concurrent.futures.ThreadPoolExecutor(1); a = pool.submit(Account).result()
"""
    done = watched("pool.submit(a.add, -1).exception(); a.balance = 0", base=base)
    assert (done.returncode, "Solvent" in done.stdout) == (1, True), done.stdout


def test_the_programs_own_tracer_sees_what_it_would_alone(watched):
    done = watched("""
        import sys
        seen = []
        def trace(frame, event, argument):
            if frame.f_code.co_name == "add": seen.append(event); return trace
        a = Account(); assert sys.gettrace() is None
        sys.settrace(trace); a.add(1); assert sys.gettrace() is trace
        with contextlib.suppress(AssertionError): a.add(-5)
        sys.settrace(None); a.add(5)
        assert " ".join(seen).startswith("call line return call line") and seen.count("call") == 2""")
    assert (done.returncode, "Solvent" in done.stdout) == (1, True), done.stdout
    assert "\nAssertionError" not in done.stdout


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
