"""Let the elements of a typed array outlive their items, as those of a list do.

An element is a view, so in `a[0], a[1] = a[1], a[0]` the first store would destroy what
the second is about to read. Before any store, the elements of the items that it
replaces therefore move to memory of their own.
"""

from __future__ import annotations

import bisect
import threading
import weakref
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .base import Codec
from .exchanges import Exchanges
from .ndarrays import NDArray, addresses, opaque


class _Reference(weakref.ref[Any]):
    """Compared by identity, since elements have no hash."""

    __slots__ = ("address",)
    address: int
    __hash__ = object.__hash__
    __eq__ = object.__eq__


class Elements:
    """The live elements of one block of memory. All views of the block share it.

    An array of structs that is one value counts as an element, too: an element's
    member, or a row of a typed array with several dimensions.
    """

    __slots__ = ("_by_place", "_exchanges", "_lock", "_place_size", "_unplaced")

    def __init__(self, item_size: int) -> None:
        self._lock = threading.Lock()
        self._place_size = item_size
        # Finding an address costs more than making an element, so it waits for a store.
        self._unplaced: set[_Reference] = set()
        self._by_place: weakref.WeakValueDictionary[int, set[_Reference]] | None = None
        self._exchanges: Exchanges | None = None

    @property
    def exchanges(self) -> Exchanges:
        if self._exchanges is None:  # most arrays never need it
            with self._lock:
                self._exchanges = self._exchanges or Exchanges()
        return self._exchanges

    def add(self, element: Any) -> None:
        self._unplaced.add(_Reference(element, self._unplaced.discard))

    def release(self, codec: Codec, memory: NDArray, key: Any = ...) -> None:
        """Call this before storing to `memory[key]`, which holds values of `codec`."""
        if not (self._unplaced or self._by_place):
            return
        starts, size = addresses(memory, key, len(codec.shape)), codec.size or 0
        replaced = defaultdict(list)
        with self._lock:
            for reference in self._near(starts, size):
                element = reference()
                start = starts[bisect.bisect(starts, reference.address) - 1]
                # Depth tells a struct from its first member, at the same address.
                if (
                    element is not None
                    and start <= reference.address <= start + size - element._raw.nbytes
                    and element.layout.depth + element._raw.ndim <= codec.depth
                ):
                    element._peers.discard(reference)
                    replaced[start].append((element, reference.address - start))
            for elements in replaced.values():
                _move_out(elements, size)

    def _near(self, starts: Sequence[int], size: int) -> list[_Reference]:
        """At least those elements that lie within `size` bytes from any of `starts`."""
        if self._by_place is None:
            self._by_place = weakref.WeakValueDictionary()
        by_place, step = self._by_place, self._place_size
        for unplaced in self._unplaced.copy():
            self._unplaced.discard(unplaced)
            if (element := unplaced()) is not None:
                address = element._raw.ctypes.data
                # Only elements hold the set, so it is freed with the last of them.
                peers = element._peers = by_place.setdefault(address // step, set())
                reference = _Reference(element, peers.discard)
                reference.address = address
                peers.add(reference)
        # Other threads drop elements meanwhile, so loop only over atomic copies.
        if len(starts) * size < len(by_place) * step:
            spans = (range(at // step, (at + size - 1) // step + 1) for at in starts)
            groups = [by_place.get(place) for place in set().union(*spans)]
        else:
            groups = [group() for group in by_place.valuerefs()]
        return [each for group in groups if group for each in group.copy()]


def _move_out(elements: Iterable[tuple[Any, int]], size: int) -> None:
    """Give the elements of one replaced value, at their offsets, one copy to share."""
    block, neighbours = bytearray(size), Elements(size)
    for element, offset in elements:
        old = element._raw
        new = np.ndarray(old.shape, old.dtype, block, offset)
        opaque(new)[...] = opaque(old)
        new.flags.writeable = old.flags.writeable
        element._raw, element._elements, element._peers = new, neighbours, None
        neighbours.add(element)
