"""The agent keeps the program's objects alive no longer than it must, and its own memory is bounded."""

import collections
import gc
import itertools
import random
import weakref

import pytest
from shadows import Launcher, Pair, Plain, following, large
from subjects import verdict

import embee
from embee._agent import accelerator, identity, keeper
from embee._agent.hints import Hints
from embee._agent.kept import PlainTable
from embee._agent.walker import Walker


@pytest.fixture(autouse=True)
def _no_collection_ends_a_base():
    gc.disable()
    yield
    gc.enable()


def test_a_shadow_keeps_no_object_alive():
    root = large()
    launcher = following(root)
    removed = weakref.ref(root.nodes.pop())
    assert removed() is None
    launcher.hit({"this": root})
    assert launcher.kinds() == ["base", "change"]


def test_what_a_tuple_holds_goes_at_a_hit_in_a_collection_or_with_the_receiver():
    root = large(pairs=[(key, Plain()) for key in range(3)])
    launcher = following(root)
    removed = weakref.ref(root.pairs.pop()[1])
    launcher.hit({"this": root})
    assert removed() is None
    removed = weakref.ref(root.pairs.pop()[1])
    gc.collect()
    assert removed() is None
    launcher.hit({"this": root})
    assert launcher.kinds() == ["base", "change", "base"]
    removed = weakref.ref(root.pairs.pop()[1])
    del root
    assert removed() is None


def test_garbage_is_bounded():
    root, launcher, elsewhere = Plain(nodes=collections.deque(maxlen=20)), Launcher(), []
    for _ in range(1000):
        elsewhere.append(Plain(text="x" * 1000))
        root.nodes.append(elsewhere[-1])
        launcher.hit({"this": root})
    assert max(len(records) for records, _ in launcher.bases.values()) < 300


@pytest.mark.parametrize("specifications", [1, 2])
def test_dead_cycles_are_freed_without_a_full_collection(monkeypatch, specifications):
    class Counted:
        pass

    monkeypatch.setattr(keeper, "_LEAST_BETWEEN_SEARCHES", 500)
    gc.collect()
    walkers = [Walker(Hints({})) for _ in range(specifications)]
    monkeypatch.setattr(keeper, "_WALKS_PER_SURVIVOR", 0)
    kept = [[]]
    first = walkers[0].identities.of_held(kept[0])
    for _ in range(2000):
        node = Counted()
        node.children = [{"parent": node, "shared": kept[0]}]
        for walker in walkers:
            with walker.exclusive():
                walker.walk({"this": node})
    gc.collect(1)
    assert sum(type(one) is Counted for one in gc.get_objects()) < 500
    assert walkers[0].identities.of_held(kept[0]) == first


@pytest.mark.parametrize("seed", range(3))
def test_the_accelerators_table_does_what_the_plain_one_does(seed):
    def history(table, successor):
        rng, fresh, held, names, told = random.Random(seed), itertools.count().__next__, [], {}, []

        def release(key):
            told.append(names[key])
            table.drop([key] * rng.randrange(2))

        for step in range(600):
            held.append([*rng.sample(held, min(len(held), rng.randrange(2)))])
            names[id(held[-1])] = step
            if rng.random() < 0.2:
                table.watch(rng.choice(held))
            told.append(table.number(rng.choice(held), rng.randrange(3), fresh))
            told.append(table.known_number(rng.choice(held), rng.randrange(3)))
            del held[rng.randrange(len(held)) : rng.choice((0, 0, 0, None))]
            if rng.random() < 0.1:
                table.sweep(release)
                told.append([names[id(table.get(key))] for key in table.copy()])
            if step == 100 and successor:
                table.move_to(successor)
                table = successor
        return told, table.count()

    Launcher()
    assert history(PlainTable(), None) == history(PlainTable(), accelerator.loaded.Kept())


def test_the_shadows_of_live_receivers_are_bounded():
    launcher, receivers = Launcher(), [Plain() for _ in range(200)]
    for receiver in receivers:
        launcher.hit({"this": receiver})
    assert 30 < len(launcher.bases) < 40


def test_a_last_look_does_not_bring_a_cycle_back_to_life(spec):
    class Looped:
        def touch(self):
            self.n = 1

    with embee.watch(spec("sig Looped { n: Int }"), Looped):
        looped = Looped()
        looped.touch()
        looped.views = [looped]
        del looped
        gc.collect()
        assert not any(type(one) is Looped for one in gc.get_objects())


def test_one_collection_frees_what_the_list_of_a_dead_cycle_holds(spec):
    class Owner:
        def __init__(self, parts):
            self.me, self.parts = self, parts

    with embee.watch(spec("sig Owner { me: Owner }"), Owner):
        Owner([Owner([])])
        gc.collect()
        assert not any(type(one) is Owner for one in gc.get_objects())


def test_values_keep_their_ids_in_bounded_memory(spec, monkeypatch):
    monkeypatch.setattr(identity, "_MOST_CONTENT", 1000)
    path = spec("sig Pair {} sig Plain { a, b: Pair } fact { all p: Plain | p.a != p.b }")
    root = Plain(rest=[Pair(number, 0) for number in range(500)])
    for number in range(10):
        root.a, root.b = Pair(number, 1), Pair(number, 2)
        assert verdict(path, root) == "conforms"
    root.b = Pair(*root.a)
    assert verdict(path, root) == "violation"
    identities = embee._spec.checker_of(path).walker.identities
    assert len(identities._by_content) < 100
    assert identities.of_content("late") == identities.of_content("late")


class Closing(Plain):
    def __del__(self):
        pass


@pytest.mark.parametrize("mortal", ["finaliser", "weak reference", "weak index", "small"])
def test_what_the_program_can_see_die_is_not_kept_by_a_tuple(mortal):
    last, launcher = Closing() if mortal == "finaliser" else Plain(), Launcher()
    root = (Plain if mortal == "small" else large)(pair=(1, last))
    index = weakref.WeakSet([last] if "weak" in mortal else [])
    if mortal == "weak index":
        root.index, root.pair = index, last
    for _ in range(3):
        launcher.hit({"this": root})
    assert set(launcher.kinds()) == {"whole"}
    root.pair = last = None
    assert not index
