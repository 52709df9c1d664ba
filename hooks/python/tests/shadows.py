"""A stand-in for the launcher, and objects for it to follow."""

import collections
import json

from subjects import STACK

import embee
from embee._agent.hints import Hints
from embee._agent.walker import Walker

Pair = collections.namedtuple("Pair", "left right")


def references(value):
    if isinstance(value, dict) and value.keys() == {"ref"}:
        yield value["ref"]
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from references(part)


class Launcher:
    """Takes a walker's lines as the agents' contract says, and compares each with a whole dump."""

    def __init__(self, **hints):
        # The accelerator comes with the reply to a specification's loading.
        embee._spec.checker_of(STACK)
        self.walker = Walker(Hints(hints))
        self.walker.send_changes()
        assert self.walker.sends_changes
        self.bases, self.lines = {}, []

    def hit(self, roots, previous=None, is_entry=False):
        with self.walker.exclusive():
            walk = self.walker.walk(roots, previous, is_entry=is_entry)
            whole = self.walker.walk_whole(roots, self.earlier if previous else ())
            assert set(walk.reached) <= set(whole.reached)
            assert previous or set(walk.reached) == set(whole.reached)
            assert walk.digest.settle() == whole.digest.settle()
        self.earlier = [queued[0] for queued in whole.objects()] if is_entry else ()
        for number in self.walker.bases.forgotten():
            del self.bases[number]
        walk.receipt.confirm()
        self.lines.append(line := json.loads(walk.line()))
        fresh = json.loads(whole.line())
        records, types = self.apply(line)
        assert line["roots"] == fresh["roots"]
        for record in fresh["objects"] + fresh.get("detached", []):
            assert records[record["id"]] == record
            assert types.get(record["type"]) == fresh["types"].get(record["type"])
        return walk

    def apply(self, line):
        records, types = self.bases[line["change"]] if "change" in line else ({}, {})
        if "base" in line:
            self.bases[line["base"]] = records, types
        types.update(line.get("types", {}))
        for record in line["objects"] + line.get("detached", []):
            record = json.loads(json.dumps(record))
            if "edits" in record:
                value = record["value"] = records[record["id"]]["value"]
                items = value if isinstance(value, list) else next(iter(value.values()))
                end = len(items)
                for at, count, new in reversed(record.pop("edits")):
                    assert at + count <= end
                    items[at : at + count], end = new, at
            records[record["id"]] = record
        assert all(number in records for number in references(line["roots"]))
        return records, types

    def kinds(self):
        return [
            next((key for key in ("base", "change") if key in line), "whole") for line in self.lines
        ]


class Plain:
    limit = 3

    def __init__(self, **attributes):
        vars(self).update(attributes)

    def __eq__(self, other):
        raise AssertionError("the program's code ran")

    __hash__ = object.__hash__


def following(root, **hints):
    """A launcher that has a base for the root."""
    launcher = Launcher(**hints)
    launcher.hit({"this": root})
    assert launcher.kinds() == ["base"]
    return launcher


def large(**attributes):
    return Plain(nodes=[Plain(key=key) for key in range(1200)], **attributes)
