"""A class to watch, as the source of a program, and a specification of it with its mapping."""

BAG = """
import gc, os, random, sys, threading, time

class Bag:
    __slots__ = ("items", "other", "__dict__", "__weakref__")
    def __init__(self, size=0):
        self.items, self.other = {n: [n] for n in range(size)}, None
    def put(self, key, *rest, value=None, **options):
        self.items[key], key = [value, rest, options], None
    def drop(self, key): return self.items.pop(key)
    def __getitem__(self, key): return iter(self.items.get(key, ()))
    def twice(self, key): self.put(key); self.put(key + 1)
    def give(self, other, key): other.put(key, value=len(self.items))
    def keys(self):
        for key in list(self.items)[:2]: yield self[key]
    def run(self, step): return step()
    def view(self):
        view = View()
        view.other = self
        return view

class View(Bag): pass

def size(bag): return len(bag.items)
"""
NATURAL = (
    "sig Bag { items: set Int } fact Natural { all n: Bag.items | n >= 0 }",
    '[field]\nBag.items = "this.items.raw/keys"',
)
