"""What the accelerator filters, defers and sends is what the agent alone would have sent."""

import gc
import json
import os
import random
import sys
import textwrap

import pytest
from bags import BAG, NATURAL
from subjects import SEEDS, STACK

import embee
from embee._agent import accelerator, garbage

RANDOM_CALLS = """
rng = random.Random(int(sys.argv[1]))
bags, paused = [Bag(size) for size in (0, 3, 60)], []

def in_thread(step):
    thread = threading.Thread(target=step, name="other")
    thread.start(), thread.join()

def traced(step):
    sys.settrace(lambda *_: None)
    try: step()
    finally: sys.settrace(None)

def step():
    bag, other, key = rng.choice(bags), rng.choice(bags), rng.randrange(8)
    steps = [
        *[lambda: bag.put(key, (key, "a"), value=1.5, deep=[key])] * 4,
        *[lambda: bag[key], lambda: bag.drop(key), lambda: size(bag)] * 3,
        lambda: bag.twice(key),
        lambda: bag.give(other, key),
        lambda: list(bag.keys()),
        lambda: paused.append(bag.keys()) or next(paused[-1], None),
        lambda: paused and list(paused.pop()),
        lambda: bag.run(step),
        lambda: bag.run(lambda: gc.collect() * 0),
        lambda: bag.run(lambda: in_thread(lambda: other[key])),
        lambda: bag.run(lambda: traced(lambda: other.put(key))),
        lambda: traced(lambda: bag.put(key)),
        lambda: [view[key] for view in [bag.view()] * 3],
        lambda: bag.items.update({key: []}),
        lambda: os.environ.update(PYTEST_CURRENT_TEST=f"test_{key} (call)"),
        lambda: setattr(threading.current_thread(), "name", f"main {key}"),
        lambda: bags.__setitem__(key % 3, Bag(key * 8)),
    ]
    try: rng.choice(steps)()
    except KeyError: pass

for _ in range(400): step()
"""


def renumbered(dump):
    """The dump with the objects' places for their ids, and without its own number."""
    places = {record["id"]: place for place, record in enumerate(dump["objects"])}

    def renumber(value):
        if isinstance(value, dict):
            # No fields are the same as an empty set of them.
            members = [(key, part) for key, part in value.items() if (key, part) != ("fields", {})]
            return {k: places[v] if k in ("id", "ref") else renumber(v) for k, v in members}
        return list(map(renumber, value)) if isinstance(value, list) else value

    return renumber({**dump, "seq": None})


@pytest.fixture
def capture(run, tmp_path, monkeypatch):
    """Gives the dumps of a program's hits, and its account."""

    def capture(source, changes, *arguments):
        monkeypatch.setenv("EMBEE_CHANGES", changes)
        folder = tmp_path / changes
        options = ("capture", "--break", "Bag.*", "--account", "--output", folder)
        done = run(BAG + textwrap.dedent(source), *options, command=("main.py", *arguments))
        assert done.returncode == 0, done.stdout
        dumps = [json.loads(path.read_text()) for path in sorted(folder.glob("*.json"))]
        account = [line for line in done.stdout.splitlines() if "Bag." in line and "*" not in line]
        return [renumbered(dump) for dump in dumps if dump["event"] != "end"], account

    return capture


@pytest.mark.parametrize("seed", SEEDS)
def test_random_calls_give_the_hits_of_whole_dumps(capture, seed):
    whole, account = capture(RANDOM_CALLS, "off", str(seed))
    dumps, audited_account = capture(RANDOM_CALLS, "audit", str(seed))
    assert len(whole) > 300 and account
    for dump, expected in zip(dumps, whole, strict=True):
        assert dump == expected
    assert audited_account == account


def test_most_hits_do_not_come_to_the_agent(run, tmp_path):
    source = """
        from embee_agent import recorder
        ends, leave = [], recorder.Recorder.leave
        recorder.Recorder.leave = lambda *arguments: ends.append(leave(*arguments))
        bag = Bag(5)
        for key in range(100): bag.twice(key)
        print("ends:", len(ends))
    """
    done = run(
        BAG + textwrap.dedent(source), "capture", "--break", "Bag.*", "--output", tmp_path / "o"
    )
    ends = int(done.stdout.partition("ends:")[2].split()[0])
    assert ends < 10 if sys.version_info >= (3, 11) else ends > 100


# Each gives the bag a negative key in a call that comes after many, and mends it straight afterwards.
LATE_FAULTS = {
    "plain": "bag.put(-1)",
    "by an exception": """
        try: bag.run(lambda: bag.put(-1) or 1 / 0)
        except ZeroDivisionError: pass""",
    "warm item access": """
        Bag.__getitem__ = lambda self, key: self.items.update({key: []})
        for key in [*[0] * 200, -1]: bag[key]""",
    "function that becomes a method": """
        def fill(bag, key): bag.items[key] = []
        for _ in range(5): fill(bag, 0)
        Bag.twice = fill
        bag.twice(-1)""",
    "function that is bound to the instance": """
        def fill(bag, key): bag.items[key] = []
        for _ in range(5): fill(bag, 0)
        bag.fill = fill.__get__(bag)
        bag.fill(-1)""",
    "deep in the stack": """
        sys.setrecursionlimit(200_000)
        def down(depth): return down(depth - 1) if depth else bag.put(-1)
        down(100_000 if sys.version_info >= (3, 11) else 5000)""",
    "after a deep call": """
        sys.setrecursionlimit(10_000)
        def down(depth): return depth and down(depth - 1)
        def work(): down(5000); bag.put(-1)
        work()""",
    "in a call that closes the pipe": "bag.run(lambda: os.closerange(3, 100) or bag.put(-1))",
    "in a fork during a call": """
        if bag.run(os.fork): os.wait(); bag.items[-1] = []
        else: bag.put(-1); del bag.items[-1]; os._exit(0)""",
    "under a profiler": """
        import cProfile
        cProfile.Profile().runcall(bag.put, -1)""",
    "before a kill": "bag.put(-1); os.kill(os.getpid(), 9)",
    "before an exec": "bag.put(-1); del bag.items[-1]; os.execv('/bin/sh', ['sh', '-c', ''])",
    "long after the pipe was closed": "os.closerange(3, 100); time.sleep(0.2); bag.put(-1)",
    "in a signal's handler": """
        import signal
        signal.signal(signal.SIGUSR1, lambda *_: bag.put(-1))
        signal.raise_signal(signal.SIGUSR1)""",
}


@pytest.mark.parametrize("fault", LATE_FAULTS)
def test_a_fault_is_seen_after_many_hits(run, spec, fault):
    path = spec(*NATURAL)
    warming = "bag = Bag(5)\nfor key in range(50): bag.put(key), bag[key], bag.run(int)\n"
    source = f"{BAG}{warming}{textwrap.dedent(LATE_FAULTS[fault])}\ndel bag.items[-1]"
    done = run(source, "run", path, "--break", "Bag.*")
    assert done.returncode != 0 and "Natural is false" in done.stdout, done.stdout


def test_a_fault_is_reported_while_the_program_waits(run, spec):
    source = "bag = Bag(5)\nfor key in range(50): bag.put(key)\nbag.put(-1)\ntime.sleep(3600)"
    done = run(BAG + source, "run", spec(*NATURAL), "--break", "Bag.*", "--fail-fast")
    assert done.returncode == 1 and "Natural is false" in done.stdout, done.stdout


def test_each_hit_comes_once_whether_by_the_outbox_or_by_the_pipe(capture):
    source = """
        bag, rng = Bag(), random.Random(1)
        for key in range(300):
            bag.put(0, value=str(key) * rng.choice([1, 1, 1, 1000, 20_000]))
            time.sleep(rng.choice([0] * 20 + [0.02]))
    """
    dumps, _ = capture(source, "on")
    assert [dump["hit"] for dump in dumps] == list(range(1, 302))


@pytest.mark.skipif(not os.path.exists("/proc/self/maps"), reason="it reads Linux's /proc")
@pytest.mark.parametrize("options", [(), ("--redact",)])
def test_what_is_to_be_redacted_is_in_no_outbox(run, tmp_path, options):
    source = "Bag().put('secret')\nprint('.outbox' in open('/proc/self/maps').read())"
    done = run(BAG + source, "capture", "--break", "Bag.*", "--output", tmp_path / "o", *options)
    assert str(not options) in done.stdout.split(), done.stdout


@pytest.mark.parametrize("way", ["capture", "hook"])
def test_a_file_that_the_program_leaves_open_is_written(run, tmp_path, way):
    source = """
        bag = Bag()
        bag.put(1, value=open("left", "w"))
        file = open("global", "w")
        for key in range(2, 9): bag.put(key)
        file.write("a"), bag.items[1][0].write("b")
    """
    if way == "hook":
        (tmp_path / "bag.als").write_text("sig Bag {}")
        source = f"\n        import embee; embee.checked('bag.als')(Bag){source}"
    options = (
        ("capture", "--break", "Bag.*", "--output", tmp_path / "o") if way == "capture" else ()
    )
    done = run(BAG + textwrap.dedent(source), *options)
    assert [(tmp_path / name).read_text() for name in ("global", "left")] == ["a", "b"], done.stdout


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="only Python 3.11 has the gate")
def test_a_frame_evaluator_that_displaces_the_gate_fails_the_run(run, spec):
    source = """
        import ctypes
        api, bag = ctypes.pythonapi, Bag()
        api.PyInterpreterState_Get.restype = ctypes.c_void_p
        interpreter = ctypes.c_void_p(api.PyInterpreterState_Get())
        api._PyInterpreterState_SetEvalFrameFunc(interpreter, api._PyEval_EvalFrameDefault)
    """
    done = run(BAG + textwrap.dedent(source), "run", spec("sig Bag {}"), "--break", "Bag.*")
    assert done.returncode != 0 and "frame evaluator" in done.stdout, done.stdout


class Cell:
    pass


@pytest.mark.parametrize("seed", SEEDS)
def test_the_accelerator_finds_the_garbage_that_the_agent_does(monkeypatch, seed):
    embee._spec.checker_of(STACK)
    rng, native, sizes = random.Random(seed), accelerator.loaded, set()
    for _ in range(50):
        objects = [rng.choice(([Cell], {Cell: Cell}, Cell())) for _ in range(30)]
        for source, target in zip(
            rng.choices(objects, k=40), rng.choices(objects, k=40), strict=True
        ):
            if isinstance(source, list):
                source.append(target)
            else:
                (source if isinstance(source, dict) else vars(source))[str(id(target))] = target
        held, alive = {id(one): one for one in rng.sample(objects, 10)}, rng.sample(objects, 2)
        del objects, source, target
        gc.collect(0)
        found = []
        for module in (native, None):
            monkeypatch.setattr(accelerator, "loaded", module)
            search = garbage.among(held.copy(), [held], list(held)[:1])
            found.append((set(search.garbage), search.survivors))
            del search
        assert found[0] == found[1] and len(alive) == 2
        sizes.add(len(found[0][0]))
    assert len(sizes) > 3


def test_a_class_that_the_agent_uses_can_be_watched(run, spec):
    source = (
        "import collections\nfor text in ['ab'] * 5: collections.Counter(dict.fromkeys(text, 1))"
    )
    done = run(
        source, "run", spec("sig Counter {}", 'sig.Counter = "Counter"'), "--break", "Counter.*"
    )
    assert done.returncode == 0, done.stdout
