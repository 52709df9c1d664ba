"""A change stands for exactly the dump that a whole walk gives, whatever was written and how."""

import collections
import ctypes
import dataclasses
import datetime as dt
import enum
import gc
import heapq
import json
import queue
import random
import uuid

import pytest
from shadows import Launcher, Pair, Plain, following, large
from subjects import SEEDS, STACK, Stack, verdict

import embee
from embee._agent.hints import Hints
from embee._agent.walker import Walker


@pytest.fixture(autouse=True)
def _no_collection_ends_a_base():
    gc.disable()
    yield
    gc.enable()


class Other(Plain):
    pass


class Slotted:
    __slots__ = ("a", "b", "c")

    def __init__(self):
        self.a = self.b = self.c = None


class Both(Slotted):
    pass


class Table(dict):
    __hash__ = object.__hash__

    def __iter__(self):
        raise AssertionError("the program's code ran")


class Text(str):
    pass


class Zone(dt.tzinfo):
    hours = 0

    def utcoffset(self, _when):
        return dt.timedelta(hours=self.hours)


Code = dataclasses.make_dataclass("Code", ["ref"], frozen=True)
Colour = enum.Enum("Colour", "RED BLACK")
NAMES = ("a", "b", "c")
COLLECTIONS = (
    *(list, dict, set, Table, bytearray, queue.Queue),
    *(collections.deque, collections.OrderedDict, collections.UserDict, collections.UserList),
)


class World:
    """A heap that changes at random. Its pool also has objects that the root does not reach."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.zone, self.pool = Zone(), []
        self.root = Plain(members=[])
        for _ in range(60):
            self.root.members.append(self.make())
        for _ in range(300):
            self.write()

    def make(self):
        made = self.random.choice((Plain, Plain, Plain, Slotted, Slotted, Both, *COLLECTIONS))()
        self.pool = [*self.pool[-99:], made]
        for _ in range(self.random.choice((0, 0, 0, 2, 126, 140))):
            self.grow(made, self.random.randrange(1000))
        return made

    def grow(self, target, item):
        if isinstance(target, dict | collections.UserDict):
            target[self.key() if self.random.random() < 0.2 else self.random.randrange(999)] = item
        elif isinstance(target, set):
            target.add(self.random.choice((self.key(), self.random.randrange(999))))
        elif isinstance(target, queue.Queue):
            target.put(item)
        elif isinstance(target, bytearray):
            target.append(self.random.randrange(3))
        elif isinstance(target, list | collections.deque | collections.UserList):
            target.insert(self.random.choice((0, len(target), self.random.randrange(200))), item)

    def key(self):
        return self.random.choice((*NAMES, *NAMES, 0, 1, (1, 2), Colour.RED, float("nan")))

    def value(self):
        pick = self.random.choice
        makers = (
            *[lambda: pick((None, None, 0, 1, True, 1.0, "a", "b", Plain, Slotted))] * 8,
            *[lambda: pick(self.pool)] * 6,
            self.make,
            lambda: int("1000"),
            lambda: (pick(self.pool), pick(list(Colour))),
            lambda: pick((Pair(1, pick(self.pool)), Code(1), uuid.UUID(int=7), frozenset("ab"))),
            lambda: dt.datetime(2026, 1, 1, tzinfo=pick((self.zone, dt.timezone.utc))),
        )
        return pick(makers)()

    def write(self):
        target, pick = self.random.choice([self.root, *self.pool]), self.random.choice
        name, other = pick(NAMES), pick(NAMES)
        if isinstance(target, Plain | Slotted) or (type(target) is Table and pick((0, 1))):
            has_dict = type(target) is not Slotted
            routes = [lambda: setattr(target, name, self.value())] * 4
            if hasattr(target, name):
                routes.append(lambda: delattr(target, name))
                routes.append(lambda: self.rename(target, name, other))
            if has_dict and not isinstance(target, Slotted):
                routes.append(lambda: vars(target).update({name: self.value()}))
                routes.append(lambda: setattr(target, "__dict__", dict(vars(target))))
                routes.append(lambda: self.permute(vars(target)))
            pick(routes)()
        elif pick((0, 1)) or not (items := getattr(target, "queue", target)):
            self.grow(target, self.value())
        elif isinstance(items, set):
            items.pop()
        elif isinstance(items, dict | collections.UserDict):
            key = pick(list(items.keys()))
            moved = items.pop(key) if pick((0, 1)) else self.value()
            items[pick((key, key, self.key()))] = moved
        else:
            at = self.random.randrange(len(items))
            routes = [items.reverse, lambda: items.__delitem__(at), items.pop]
            if not isinstance(items, bytearray):
                routes += [lambda: items.__setitem__(at, self.value())] * 3
            pick(routes)()

    def rename(self, target, name, other):
        value = getattr(target, name)
        delattr(target, name)
        setattr(target, other, value)

    def permute(self, attributes):
        names = [name for name in attributes if name in NAMES]
        values = [attributes.pop(name) for name in names]
        attributes.update(zip(self.random.sample(names, len(names)), values, strict=True))

    def step(self):
        for _ in range(self.random.choice((0, 1, 1, 2, 5, 30))):
            self.write()
        members = self.root.members
        members[self.random.randrange(len(members))] = self.random.choice(self.pool)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_writes_give_the_state_of_a_whole_walk(seed):
    world, launcher = World(seed), Launcher()
    for _ in range(30):
        roots = {"this": world.root, "item": world.value()}
        entry = launcher.hit(roots, is_entry=True) if world.random.random() < 0.3 else None
        world.step()
        if entry is None and world.random.random() < 0.2:
            # A line that is dropped, as when another thread is in the way.
            with launcher.walker.exclusive():
                launcher.walker.walk(roots)
            world.step()
        launcher.hit({**roots, "result": world.value()}, entry)
        del entry
    assert launcher.kinds().count("change") > 15


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", [list, set, dict.fromkeys, collections.deque])
def test_edits_turn_one_collection_into_another(seed, kind):
    rng, launcher = random.Random(seed), Launcher()
    for _ in range(30):
        alphabet = [rng.choice((str, float, Text))(n) for n in range(rng.choice((1, 2, 5, 500)))]
        items = rng.choices(alphabet, k=rng.randrange(200))
        root = Plain(items=kind(items))
        for _ in range(4):
            launcher.hit({"this": root})
            for _ in range(rng.randrange(5)):
                at, count = rng.randrange(len(items) + 1), rng.choice((0, 1, 2, 40))
                items[at : at + count] = rng.choices(alphabet, k=rng.choice((0, 1, 30)))
            root.items.clear()
            (getattr(root.items, "update", None) or root.items.extend)(kind(items))
    assert launcher.kinds() == ["base", "change", "change", "change"] * 30


def test_scalars_are_written_as_a_whole_walk_writes_them():
    numbers = [0, -1, 2**63 - 1, -(2**63), 2**63, -(10**30), True, False, None]
    floats = [0.0, -0.0, 1e16, 1e22, 1.5e-7, 0.1, 5e-324, float("inf"), float("-inf"), float("nan")]
    texts = ["", "".join(map(chr, range(300))), "\ud800", "\uffff\U00010000\U0010ffff", '"\\']
    root, walker = Plain(values=[*numbers, *floats, *texts], **{"\xe9%": 1}), Launcher().walker
    with walker.exclusive():
        base, whole = walker.walk({"this": root}), walker.walk_whole({"this": root})
    assert base.is_kept and base.members == whole.members


def test_a_change_has_only_what_differs():
    root = large(index=dict.fromkeys(range(500)), heap=list(range(500)), keys=set(range(500)))
    launcher = following(root)
    launcher.hit({"this": root})
    assert launcher.lines[-1]["objects"] == []
    root.nodes[700].key = -1
    root.index[500] = root.index.pop(250)
    root.keys ^= {7, 1000}
    heapq.heappush(root.heap, 200)
    launcher.hit({"this": root})
    assert len(launcher.lines[-1]["objects"]) == 4
    assert len(json.dumps(launcher.lines[-1])) < 500


def test_every_write_to_a_slot_is_seen():
    rng = random.Random(17)
    nodes = [Slotted() for _ in range(1500)]
    root = Plain(nodes=nodes)
    launcher = following(root)
    for step in range(12):
        written = rng.sample(nodes, step % 4)
        for node in written:
            # The new number may come to lie where the old one did.
            node.a = None
            node.a = int(str(1000 + step))
        nodes.append(nodes[-1] if step % 2 else Slotted())
        launcher.hit({"this": root})
        assert len(launcher.lines[-1]["objects"]) == len(written) + 2 - step % 2


def test_every_write_to_one_of_many_dicts_is_seen():
    rng = random.Random(17)
    rows = [dict.fromkeys(range(60 * (number % 100 == 0))) for number in range(2500)]
    root = Plain(rows=rows)
    launcher = following(root)
    for step in range(12):
        written = [*rng.sample(rows, step % 4), rows[100 * step + 1000]]
        for row in written:
            row[step] = (step, [step] if step % 2 else "flat")
        root.step = step
        launcher.hit({"this": root})
        assert len(launcher.lines[-1]["objects"]) == 1 + len(written) * (1 + step % 2)


def assign_attribute(row):
    holder = Point()
    holder.__dict__ = row
    # The interpreter specialises a statement that has run often.
    for value in range(100):
        holder.a = value


def assign_global(row):
    exec("global a\nfor a in range(100): pass", row)
    del row["__builtins__"]


DICT_WRITES = {
    "item": lambda row: row.__setitem__("a", 5),
    "new item": lambda row: row.setdefault("c", 5),
    "del": lambda row: row.__delitem__("a"),
    "pop": lambda row: row.pop("a"),
    "popitem": dict.popitem,
    "clear": dict.clear,
    "copy into an empty one": lambda row: (row.clear(), row.update({"c": 1})),
    "union": lambda row: row.__ior__({"c": 1}),
    "constructor": lambda row: row.__init__(c=1),
    "count": lambda row: collections._count_elements(row, "a"),
    "attribute": assign_attribute,
    "global": assign_global,
    "C": lambda row: ctypes.pythonapi.PyDict_SetItem(*map(ctypes.py_object, (row, "a", 5))),
}


@pytest.mark.parametrize("write", DICT_WRITES)
@pytest.mark.parametrize("noise", [0, 70_000])
def test_each_way_to_write_a_dict_is_seen_again_and_again(write, noise):
    root, other = Plain(rows=[{"a": 1, "b": 2} for _ in range(50)]), Plain(row={})
    launcher = following(root)
    launcher.hit({"this": other})
    for row in root.rows[7:8] * 3:
        DICT_WRITES[write](row)
        for value in range(noise):
            other.row[0] = value
        launcher.hit({"this": root})
        assert len(launcher.lines[-1]["objects"]) == 1
        row.clear()
        row.update(a=1, b=2)
        launcher.hit({"this": root})
    assert launcher.kinds()[2:] == ["change"] * 6


def test_a_dict_is_seen_to_change_through_the_instance_whose_attributes_it_has():
    point = Point("first", "second")
    root = Plain(attributes=vars(point))
    launcher = following(root)
    for point.first in range(2, 100):
        launcher.hit({"this": root})
        assert len(launcher.lines[-1]["objects"]) == 1


def write_from_c(root):
    ctypes.pythonapi.PyList_Reverse(ctypes.py_object(root.inner.items))


def swap_shared_keys(root):
    attributes = vars(root.inner.swapped)
    attributes.clear()
    attributes.update(second=1, first=2)


class Point:
    def __init__(self, *names):
        for name in names:
            setattr(self, name, 1 if name == "first" else 2)


ROUTES = {
    "C": write_from_c,
    "shared keys": swap_shared_keys,
    "equal value": lambda root: setattr(root.nodes[1], "key", True),
    "class": lambda root: setattr(root.nodes[600], "__class__", Other),
    "default": lambda root: setattr(type(root.inner), "level", 2),
    "static": lambda root: type(root.inner).registry.append(1),
    "string that gets an attribute": lambda root: setattr(root.inner.text, "parent", root),
    "frozen": lambda root: object.__setattr__(root.inner.code, "ref", 2),
    "uuid": lambda root: object.__setattr__(root.inner.id, "int", 8),
    "zone": lambda root: setattr(root.inner.time.tzinfo, "hours", 2),
    "maxlen": lambda root: root.inner.recent.__init__([], 5),
}


@pytest.mark.parametrize("route", ROUTES)
def test_a_write_is_seen_by_any_route(route):
    Point("first", "second")
    inner = type("Inner", (Plain,), {"level": 1, "registry": []})(
        items=[1, 2],
        swapped=Point("second", "first"),
        text=Text("a"),
        code=Code(1),
        id=uuid.UUID(int=7),
        time=dt.datetime(2026, 1, 1, tzinfo=Zone()),
        recent=collections.deque(),
    )
    root = large(inner=inner)
    launcher = following(root, statics=["Inner.registry"])
    before = launcher.hit({"this": root}).digest
    ROUTES[route](root)
    assert not launcher.hit({"this": root}).digest.matches(before)


def test_a_node_shares_the_base_of_its_tree():
    root = large()
    for node in root.nodes:
        node.parent = root
    launcher = following(root)
    launcher.hit({"this": root.nodes[5]})
    assert launcher.kinds()[-1] == "change"


@pytest.mark.parametrize("kind", [Plain, Slotted, list, dict])
def test_an_object_in_the_place_and_at_the_address_of_a_dead_one_is_new(kind):
    root = Plain(stack=[kind()], pair=Plain(only=kind()))
    launcher = following(root)
    for _ in range(20):
        root.stack.pop()
        root.pair.only = None
        # The keeper lets go of what has left after any walk.
        launcher.hit({"this": Plain()})
        root.stack.append(kind())
        root.pair.only = kind()
        launcher.hit({"this": root})
        assert launcher.kinds()[-1] == "change"


def test_new_objects_of_a_small_state_get_the_ids_of_a_whole_walk():
    def ids(walker):
        root = Plain(first=Plain(), second=Plain())
        for _ in range(2):
            with walker.exclusive():
                walker.walk({"this": root}).receipt.confirm()
                members = walker.walk_whole({"this": root}).members
            root.first.new, root.second.new = [], []
            root.first, root.second = root.second, root.first
        return members

    assert ids(Launcher().walker) == ids(Walker(Hints({})))


def test_repeated_assertions_go_through_a_violation_and_back():
    stack = Stack(*range(100))
    assert [verdict(STACK, stack) for _ in range(5)] == ["conforms"] * 5
    stack.remove(50)
    with pytest.raises(embee.ConformanceError) as failure:
        embee.assert_conforms(STACK, stack)
    with open(failure.value.result.saved) as saved:
        assert len(json.load(saved)["objects"]) == 100
    stack._size -= 1
    assert verdict(STACK, stack) == "conforms"
    embee._server.client.stop()
    stack._size -= 1
    assert verdict(STACK, stack) == "violation"


CHAIN = """
import sys, threading
class Link:
    def __init__(self, above=None):
        self.above, self.below, self.depth = above, None, above.depth + 1 if above else 0
    def grow(self):
        self.below = Link(self)
        return self.below
    def cut(self):
        self.above.below = self.above = None
    def trim(self, depth=0):
        self.below.cut()
        self.depth += depth
def work():
    last = first = Link()
    for _ in range(80):
        last = last.grow()
    last = last.above
    for step in range(20):
        last.trim({fault} * (step == 15))
        last = last.above
        last.below.depth = last.depth + 1
"""
CHAIN_SPEC = """
sig Link { var above, below: lone Link, var depth: Int }
pred trim[l: Link] { no l.below' and no (l.below).above' and l.depth' = l.depth }
"""


@pytest.mark.parametrize("fault", [0, 1])
@pytest.mark.parametrize("kind", ["class", "contract"])
@pytest.mark.parametrize("way", ["capture", "hook"])
def test_a_large_structure_is_judged_as_a_small_one_is(run, spec, monkeypatch, way, kind, fault):
    monkeypatch.setenv("EMBEE_CHANGES", "audit")
    if kind == "contract":
        path = spec(CHAIN_SPEC, '[[contract]]\nat = "Link.trim"\npred = "trim"')
    else:
        # A link that was cut off breaks this, but is dead by the time that the call ends.
        fact = "fact Deep { all l: Link | l.depth = #l.^above }"
        path = spec(f"sig Link {{ above, below: lone Link, depth: Int }} {fact}")
    source = CHAIN.format(fault=fault)
    if way == "capture":
        breakpoints = ["--break", "Link.*"] if kind == "class" else []
        done = run(f"{source}work()", "run", path, *breakpoints)
    else:
        done = run(f"{source}import embee\nwith embee.watch({str(path)!r}, Link): work()")
    is_blamed = ("contract trim" if kind == "contract" else "Deep is false") in done.stdout
    assert (done.returncode, is_blamed) == (fault, bool(fault)), done.stdout
