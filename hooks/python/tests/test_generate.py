import dataclasses
import enum
import json

import pytest
from subjects import STACK, Node, Stack

import embee

INPUTS = "fact { one Stack and Node = Stack.top.*next and Node.value in 0 + 1 }"


class Colour(enum.Enum):
    RED = 1


@dataclasses.dataclass(frozen=True, slots=True)
class Vertex:
    colour: Colour
    is_root: bool
    edges: set
    labels: dict


def test_dumps_become_objects():
    fields = {
        "colour": {"enum": "Red"},
        "isRoot": {"enum": "Yes"},
        "edges": {"set": [{"ref": 2}, {"ref": 3}]},
        "labels": {"map": [["self", [{"ref": 1}]]]},
    }
    keys = [{"id": number, "type": "Key"} for number in (2, 3)]
    line = json.dumps(
        {"embee": 1, "objects": [{"id": 1, "type": "Vertex", "fields": fields}, *keys]}
    )
    (state,) = embee.load_states([line], Vertex, Colour, values={"Yes": True})
    vertex = state.one(Vertex)
    assert (vertex.colour, vertex.is_root, vertex.edges) == (Colour.RED, True, {0, 1})
    assert vertex.labels["self"][0] is vertex
    with pytest.raises(embee.EmbeeError, match="no class was given for the signature Vertex"):
        list(embee.load_states([line]))


def test_every_small_input_finds_the_planted_bug(tmp_path):
    (tmp_path / "inputs.als").write_text(STACK.read_text() + INPUTS)
    outcomes = []
    for state in embee.generate(tmp_path / "inputs.als", "2", Stack, Node):
        stack = state.one(Stack)
        stack.remove(0)
        try:
            embee.assert_conforms(STACK, stack)
            outcomes.append(True)
        except embee.ConformanceError:
            outcomes.append(False)
    # One empty stack, two of one node and four of two; only a 1 on a 0 meets the bug.
    assert (len(outcomes), outcomes.count(False)) == (7, 1)


def test_the_manuals_loop_finds_it_too(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "stack.als").write_text(STACK.read_text())
    (tmp_path / "inputs.als").write_text(STACK.read_text() + INPUTS)
    with pytest.raises(embee.ConformanceError):
        for state in embee.generate("inputs.als", "4", Stack, Node):
            stack = state.one(Stack)
            stack.remove(0)
            embee.assert_conforms("stack.als", stack)
