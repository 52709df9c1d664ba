import asyncio
import contextlib
import dataclasses

import pytest
from subjects import ACCOUNT, CONTRACT, STACK, Counter, Stack

import embee


def test_the_decorator_checks_outermost_calls():
    @embee.checked(STACK)
    class Checked(Stack):
        pass

    class Derived(Checked):
        def push(self, value):
            self._size -= 1
            super().push(value)
            self._size += 1

    Derived().push(1)
    stack = Checked(1, 2)
    asyncio.run(stack.push_later(3))
    stack.remove(3)
    with pytest.raises(embee.ConformanceError, match="SizeIsCount"):
        stack.remove(1)


def test_the_decorator_outlasts_one_that_remakes_the_class():
    @dataclasses.dataclass(slots=True)
    @embee.checked(ACCOUNT)
    class Account:
        balance: int

        def take(self, amount):
            self.balance -= amount

    account = Account(1)
    for _ in range(2):
        with pytest.raises(embee.ConformanceError, match="Solvent"):
            account.take(2)
    account.balance = 0


def test_a_watch_ends_and_reports_what_the_program_caught():
    original = Stack.remove
    with (
        pytest.raises(embee.ConformanceError),
        embee.watch(STACK, "subjects.Stack.remove") as watch,
        contextlib.suppress(Exception),
    ):
        Stack(1, 2).remove(1)
    assert (watch.checks, Stack.remove) == (1, original)
    with pytest.raises(embee.EmbeeError, match=r"Stack\.nothing"):
        embee.watch(STACK, "Stack.nothing")


@pytest.mark.parametrize(("amount", "broken"), [(13, "add"), (-2, "unchanged")])
def test_contracts_are_checked_on_return_and_on_failure(amount, broken):
    counter = Counter()
    with embee.watch(CONTRACT) as watch:
        assert (counter.add(), counter.add(amount=2)) == (1, 3)
        with pytest.raises(ValueError, match="-1"):
            counter.add(-1)
    assert watch.checks == 3
    with pytest.raises(embee.ConformanceError) as failure, embee.watch(CONTRACT, Counter):
        counter.add(amount)
    dumps = failure.value.result.report["dumps"]
    assert [found["constraint"] for dump in dumps for found in dump["violations"]] == [broken]


def test_the_account_lists_every_method_and_the_class_is_left_as_it_was(spec):
    class Pile(list):
        def __init__(self):
            self.size = 0

        def grow(self):
            self.size += 1

        def shrink(self):
            self.size -= 1

    before = dict(vars(Pile))
    with embee.watch(spec("sig Pile { size: Int } fact { Pile.size >= 0 }"), Pile) as watch:
        pile = Pile()
        pile.grow()
        pile.sort()
    expected = {"Pile.__init__": 1, "Pile.grow": 1, "Pile.shrink": 0, "list.sort": 1, "list.pop": 0}
    assert expected.items() <= watch.account.hit.items()
    assert {**vars(Pile), "__del__": None} == {**before, "__del__": None}


@pytest.mark.parametrize("is_dropped", [False, True])
def test_an_older_instance_gets_a_last_look_if_it_has_changed(spec, is_dropped):
    class Pile(list):
        def __init__(self, size):
            self.size = size

    counted = spec(
        "sig Pile { size: Int, items: seq Int } fact Counted { all p: Pile | p.size = #p.items }",
        'field.Pile.items = "this"',
    )
    broken_before, adders = Pile(5), [Pile(0).append]
    with embee.watch(counted, Pile):
        Pile(0)
    with pytest.raises(embee.ConformanceError, match="Counted"), embee.watch(counted, Pile):
        (adders.pop() if is_dropped else adders[0])(7)
    assert broken_before.size == 5


def test_an_older_instance_is_looked_at_only_for_a_change_that_can_be_read(spec):
    class Clock:
        __slots__ = ("now",)

    class Line:
        def __init__(self):
            self.qty = 1000

    class Cart:
        def __init__(self, lines):
            self.lines, self.clock = lines, clock

        def tick(self):
            self.clock.now = object()

    positive = spec("sig Cart {} sig Line { qty: Int } fact Positive { all l: Line | l.qty > 0 }")
    clock, shared = Clock(), {"first": Line()}
    broken_before, sharers = Cart([Line()]), [Cart(shared), Cart(shared)]
    broken_before.lines[0].qty = 0
    with embee.watch(positive, Cart):
        Cart([Line()]).tick()
    with pytest.raises(embee.ConformanceError, match="Positive"), embee.watch(positive, Cart):
        for _ in range(2):
            sharers[0].lines["first"].qty -= 700


def test_a_decorated_method_has_a_receiver_under_any_name(spec):
    def logged(method):
        return lambda *arguments: method(*arguments)

    class Tally:
        count = 0

        @logged
        def add(tally, step):
            tally.count += step

    contract = "[[contract]]\nat = 'Tally.add'\npred = 'counts'\nbind = { t = 'this' }"
    counting = spec("sig Tally { count: Int } pred counts[t: Tally] { t.count > 0 }", contract)
    with embee.watch(counting):
        Tally().add(1)
    with pytest.raises(embee.ConformanceError, match="counts"), embee.watch(counting):
        Tally().add(-1)
