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

_MAX_IN_USE = 16  # each store looks at all of them


class _Reference(weakref.ref[Any]):
    """Compared by identity, since elements have no hash."""

    __slots__ = ("address",)
    address: int
    __hash__ = object.__hash__
    __eq__ = object.__eq__


class _InUse(threading.local):
    """Where this thread last took elements or views, oldest first.

    Two arrays over one buffer have no other way to meet: a bytearray holds no state.
    """

    def __init__(self) -> None:
        self.blocks: dict[weakref.ref[Elements], None] = {}


_in_use = _InUse()


class Elements:
    """The live elements of one block of memory. All views of the block share it.

    An array of structs that is one value counts as an element, too: an element's
    member, or a row of a typed array with several dimensions.
    """

    __slots__ = (
        "__weakref__",
        "_by_place",
        "_exchanges",
        "_is_borrowed",
        "_lock",
        "_place_size",
        "_unplaced",
    )

    def __init__(self, item_size: int, is_borrowed: bool = False) -> None:
        self._is_borrowed = is_borrowed  # so other arrays may lie over the same memory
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
        self._track(element)
        self._note_use()

    def add_view(self, view: Any, parent: NDArray) -> None:
        self.exchanges.add(view, parent)
        self._note_use()

    def _track(self, element: Any) -> None:
        self._unplaced.add(_Reference(element, self._unplaced.discard))

    def _note_use(self) -> None:
        blocks, reference = _in_use.blocks, weakref.ref(self)
        blocks.pop(reference, None)
        blocks[reference] = None
        if len(blocks) > _MAX_IN_USE:
            del blocks[next(iter(blocks))]

    def with_aliases(self) -> list[Elements]:
        """This block, and those in use that may be the same memory."""
        return [self] + [
            other
            for reference in tuple(_in_use.blocks)
            if (other := reference()) and other is not self
            if self._is_borrowed or other._is_borrowed
        ]

    def release(self, codec: Codec, memory: NDArray, key: Any = ...) -> None:
        """Call this before storing to `memory[key]`, which holds values of `codec`."""
        if blocks := [b for b in self.with_aliases() if b._unplaced or b._by_place]:
            starts = addresses(memory, key, len(codec.shape))
            for block in blocks:
                block._release(codec, starts)

    def _release(self, codec: Codec, starts: Sequence[int]) -> None:
        replaced, size = defaultdict(list), codec.size or 0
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
        neighbours._track(element)
