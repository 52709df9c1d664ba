"""Keeps the items of one collection, and finds the edits that bring them up to date."""

import bisect
import collections
from collections.abc import Callable
from typing import Any

from . import containers, pointers, versions
from .containers import Store

Splice = tuple[int, int, list[str]]
"""From a position, so many items give way to those with these texts."""


class Items:
    """A collection's items at the last hit, each with its text."""

    def __init__(self, store: Store, encode: Callable[[Any], str]) -> None:
        self.base = store.base
        self._encode = encode
        self._is_set = store.base is set or store.base is frozenset
        self._version = _version(store)
        # Held, so that no address in the images can come to mean another object.
        self._columns = containers.columns(store)
        self._images = list(map(pointers.image, self._columns))
        self._texts = self._texts_of(0, len(self._columns[0]))
        # A dump has a set's items in the order of their texts.
        self._listed = sorted(self._texts) if self._is_set else self._texts

    def _texts_of(self, first: int, last: int) -> list[str]:
        encode = self._encode
        if self.base is not dict:
            return list(map(encode, self._columns[0][first:last]))
        pairs = zip(*(column[first:last] for column in self._columns), strict=True)
        return [f"[{encode(key)},{encode(item)}]" for key, item in pairs]

    def text(self) -> str:
        """The `value` of the collection's record."""
        listed = f"[{','.join(self._listed)}]"
        if self.base is dict:
            return f'{{"map":{listed}}}'
        return f'{{"set":{listed}}}' if self._is_set else listed

    def compare(self, store: Store) -> list[Splice]:
        """What has changed since the last time. The text stays as it is until `apply`."""
        old, self._version = self._version, _version(store)
        if old is not None and old == self._version:
            return []
        columns = containers.columns(store)
        images = list(map(pointers.image, columns))
        if images == self._images:
            return []
        edits = pointers.edits(self._images, images)
        self._columns, self._images = columns, images
        splices = [
            (start, stop - start, texts)
            for start, stop, first, last in edits
            if (texts := self._texts_of(first, last)) != self._texts[start:stop]
        ]
        return self._in_order_of_texts(splices) if self._is_set else splices

    def _in_order_of_texts(self, splices: list[Splice]) -> list[Splice]:
        balance = collections.Counter[str]()
        for start, count, texts in splices:
            balance.subtract(self._texts[start : start + count])
            balance.update(texts)
        _apply(splices, self._texts)
        found: list[Splice] = []
        for text, more in sorted(pair for pair in balance.items() if pair[1]):
            start = bisect.bisect_left(self._listed, text)
            count, texts = max(-more, 0), [text] * more
            if found and found[-1][0] + found[-1][1] == start:
                start, earlier_count, earlier = found.pop()
                earlier += texts
                count, texts = earlier_count + count, earlier
            found.append((start, count, texts))
        return found

    def replaced_by(self, splices: list[Splice]) -> str:
        """The texts of the items that will give way."""
        return "".join(["".join(self._listed[at : at + count]) for at, count, _ in splices])

    def apply(self, splices: list[Splice]) -> None:
        """Takes in what `compare` gave."""
        _apply(splices, self._listed)


def _version(store: Store) -> int | None:
    """No two dicts ever have the same version."""
    return versions.of(store.holder) if store.base is dict and versions.ARE_KEPT else None


def _apply(splices: list[Splice], texts: list[str]) -> None:
    for start, count, new in reversed(splices):
        texts[start : start + count] = new


def edits_text(splices: list[Splice]) -> str:
    """The `edits` of a record in a change."""
    edits = [f"[{start},{count},[{','.join(texts)}]]" for start, count, texts in splices]
    return f"[{','.join(edits)}]"
