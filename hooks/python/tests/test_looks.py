"""An instance that was changed from outside gets a last look, however it dies."""

import re
import textwrap

import pytest
from bags import BAG, NATURAL
from subjects import SEEDS


@pytest.mark.parametrize("changes", ["off", "audit"])
@pytest.mark.parametrize("seed", SEEDS)
def test_just_the_instances_that_changed_get_a_last_look(run, tmp_path, monkeypatch, seed, changes):
    source = """
        class Held:
            __slots__ = ("other",)
        class Weak: pass
        rng, lasting = random.Random(int(sys.argv[1])), []
        gc.set_threshold(50, 2, 2)
        for mark in range(1000, 1700):
            bag = Bag(rng.choice([0, 3, 30]))
            # The collector finds one kind of cycle, and the keeper the other.
            if link := rng.choice([None, Held, Weak]):
                bag.link = link()
                bag.link.other = bag
            for key in range(rng.choice([1, 10])): bag.put(key)
            if rng.random() < 0.5:
                bag.items[0].append({"mark": mark})
                print("marked", mark)
            if rng.random() < 0.9: lasting.append(bag)
            if rng.random() < 0.002: lasting.clear()
            del bag
    """
    monkeypatch.setenv("EMBEE_CHANGES", changes)
    options = ("capture", "--break", "Bag.*", "--output", tmp_path / "o")
    done = run(BAG + textwrap.dedent(source), *options, command=("main.py", str(seed)))
    assert done.returncode == 0, done.stdout
    dumps = [path.read_text() for path in (tmp_path / "o").glob("*.json")]
    marks = [re.findall(r'"mark",(\d+)', dump) for dump in dumps if '"event":"end"' in dump]
    assert sorted(marks) == [[mark] for mark in re.findall(r"marked (\d+)", done.stdout)]
    assert len(marks) > 200


TREE = """
class Tree:
    def __init__(self, kids=()):
        self.kids, self.first = HOLDER(kids), next(iter(kids), None)
        self.size = 1 + sum(kid.size for kid in kids)
    def total(self): return self.size
    def prune(self): self.kids, self.first, self.size = HOLDER(), None, 1
def make(depth): return Tree([make(depth - 1) for _ in range(3 * bool(depth))])
"""
SIZED = "sig Tree { kids: set Tree, size: Int } fact Sized { all t: Tree | t.size = #t.*kids }"


@pytest.mark.parametrize("changes", ["off", "on"])
@pytest.mark.parametrize("holder", ["tuple", "list", "frozenset"])
@pytest.mark.parametrize("before", ["", "others = [make(1) for _ in range(200)]", "tree.me = tree"])
def test_a_tree_that_dies_whole_is_looked_at_from_its_root(
    run, spec, monkeypatch, changes, holder, before
):
    source = f"""
        tree = make(4)
        for _ in range(200): tree.total()
        {before}
        # The child stays sound by itself.
        vars(tree.first).update(kids=HOLDER(), first=None, size=1)
        del tree
        junk = [[] for _ in range(5000)]
    """
    monkeypatch.setenv("EMBEE_CHANGES", changes)
    done = run(
        f"HOLDER = {holder}{TREE}{textwrap.dedent(source)}", "run", spec(SIZED), "--break", "Tree.*"
    )
    assert done.returncode == 1 and "Sized is false" in done.stdout, done.stdout


@pytest.mark.parametrize("way", ["off", "on", "hook"])
@pytest.mark.parametrize("depth", [2, 4])
@pytest.mark.parametrize(
    ("write", "status"),
    [
        ("pass", 0),
        ("kid.first.size += 1", 1),
        ("other = make(1); kid.first.size += 1", 1),
        ("kid.kids.append(Tree()); kid.size += 1", 1),
        # A call has made the root stale, as it would a view or a node that was taken out.
        ("kid.prune(); kid.kids.append(Tree()); kid.size += 1; kid.total()", 0),
        ("kid.kids.clear(); kid.prune()", 0),
    ],
)
def test_a_root_gets_its_look_although_a_variable_still_has_its_child(
    run, spec, monkeypatch, way, depth, write, status
):
    source = f"""
        def work():
            tree = make({depth})
            for _ in range(20): tree.total()
            kid = tree.first
            {write}
            del tree
    """
    source, path = f"HOLDER = list{TREE}{textwrap.dedent(source)}", spec(SIZED)
    if way == "hook":
        done = run(f"{source}import embee\nwith embee.watch({str(path)!r}, Tree): work()")
    else:
        monkeypatch.setenv("EMBEE_CHANGES", way)
        done = run(f"{source}work()", "run", path, "--break", "Tree.*")
    assert (done.returncode, "Sized is false" in done.stdout) == (status, bool(status)), done.stdout


@pytest.mark.parametrize("parent", ["up", "[up]", "weakref.ref(up)"])
@pytest.mark.parametrize("depth", [2, 4])
@pytest.mark.parametrize(
    ("write", "status"), [("pass", 0), ("tree.size += 1", 1), ("kid.first.kids.append(Tree())", 1)]
)
def test_a_tree_with_parent_pointers_gets_its_look(run, spec, parent, depth, write, status):
    source = f"""
        import weakref
        def link(up):
            for kid in up.kids: kid.up = {parent}; link(kid)
        def work():
            tree = make({depth})
            link(tree), tree.total()
            kid = tree.first
            {write}
            del tree
        work()
    """
    done = run(
        f"HOLDER = list{TREE}{textwrap.dedent(source)}", "run", spec(SIZED), "--break", "Tree.*"
    )
    assert (done.returncode, "Sized is false" in done.stdout) == (status, bool(status)), done.stdout


@pytest.mark.parametrize(("write", "status"), [("", 0), ("view.items[-1] = []", 1)])
def test_a_view_of_a_large_structure_gets_its_last_look(run, spec, write, status):
    path = spec(*NATURAL)
    source = f"""
        bag = Bag(200)
        for key in range(20): bag.put(key)
        view = bag.view()
        for key in range(20): view[key], bag.put(key)
        {write}
        del view
    """
    done = run(BAG + textwrap.dedent(source), "run", path, "--break", "Bag.*")
    assert done.returncode == status, done.stdout


def test_a_subtree_that_was_taken_out_may_keep_its_weak_parent(run, spec):
    source = """
        import weakref
        def link(up):
            for kid in up.kids: kid.up = weakref.ref(up); link(kid)
        tree = make(3)
        link(tree)
        removed = tree.first
        removed.total(), tree.prune()
        del removed
    """
    path = spec("sig Tree { kids: set Tree, up: lone Tree } fact { up in ~kids }")
    done = run(f"HOLDER = list{TREE}{textwrap.dedent(source)}", "run", path, "--break", "Tree.*")
    assert done.returncode == 0, done.stdout
