"""Let the elements of a typed array outlive their items, as those of a list do.

An element is a view, so in `a[0], a[1] = a[1], a[0]` the first store would destroy what
the second is about to read. Before any store, the elements of the items that it
replaces therefore move to memory of their own.
"""

from __future__ import annotations

import bisect
import mmap
import threading
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from .base import Codec, LeafCodec
from .ndarrays import Key, NDArray, addresses, opaque
from .views import Stamps, stale

_BLOCKS: weakref.WeakValueDictionary[int, Elements] = weakref.WeakValueDictionary()
"""By the id of the object that owns the memory, so that all arrays over it meet."""
_blocks_lock = threading.Lock()


class View:
    """The base of elements and typed arrays, which both view records in memory."""

    if not TYPE_CHECKING:
        __slots__ = ()  # subclasses have them, as an element is also a slotted struct
    layout: ClassVar[LeafCodec]
    _raw: NDArray
    _elements: Elements | None
    _peers: set[_Reference] | None
    """The elements that lie near this one."""
    _taken: tuple[Stamps, int] | None
    """For a part of another typed array, its stamps and their clock at that time."""


class _Reference(weakref.ref[View]):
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

    def __init__(self, owner: object, item_size: int) -> None:
        self._owner, self._place_size = owner, item_size
        self._lock = threading.Lock()
        # Finding an address costs more than making an element, so it waits for a store.
        self._unplaced: dict[_Reference, None] = {}
        self._by_place: weakref.WeakValueDictionary[int, set[_Reference]] | None = None
        self._stamps: Callable[[], Stamps | None] = lambda: None

    def add(self, element: View) -> None:
        unplaced = self._unplaced
        unplaced[_Reference(element, lambda dead: unplaced.pop(dead, None))] = None

    def add_view(self, view: View) -> None:
        with self._lock:
            stamps = self._stamps()
            if stamps is None:
                stamps = Stamps()
                self._stamps = weakref.ref(stamps)
            view._taken = stamps, stamps.clock

    def require_current(self, view: View, where: str) -> None:
        if view._taken is None:
            return
        stamps, since = view._taken
        with self._lock:
            if stamps.is_replaced(view._raw, since):
                raise stale(where)

    def release(self, codec: Codec, memory: NDArray, key: Key = ...) -> None:
        """Call this before storing to `memory[key]`, which holds values of `codec`."""
        if not memory.size:
            return
        if stamps := self._stamps():
            with self._lock:
                stamps.replace(memory, key)
        if self._unplaced or self._by_place:
            self._release(codec, addresses(memory, key, len(codec.shape)))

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
                    assert element._peers is not None
                    element._peers.discard(reference)
                    replaced[start].append((element, reference.address - start))
            for elements in replaced.values():
                _move_out(elements, size)

    def _near(self, starts: Sequence[int], size: int) -> list[_Reference]:
        """At least those elements that lie within `size` bytes from any of `starts`."""
        if self._by_place is None:
            self._by_place = weakref.WeakValueDictionary()
        by_place, step = self._by_place, self._place_size
        while self._unplaced:
            try:
                element = self._unplaced.popitem()[0]()
            except KeyError:  # another thread has dropped the last one
                break
            if element is not None:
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


def _move_out(elements: Iterable[tuple[View, int]], size: int) -> None:
    """Give the elements of one replaced value, at their offsets, one copy to share."""
    block = bytearray(size)
    neighbours = Elements(block, size)
    for element, offset in elements:
        old = element._raw
        new = np.ndarray(old.shape, old.dtype, block, offset)
        opaque(new)[...] = opaque(old)
        new.flags.writeable = old.flags.writeable
        element._raw, element._elements, element._peers = new, neighbours, None
        neighbours.add(element)


def elements_of(view: View) -> Elements:
    """Those of a typed array's memory, found on first use."""
    if view._elements is None:
        owner: object = view._raw
        while isinstance(owner, np.ndarray | memoryview):
            if isinstance(owner, memoryview):
                owner = owner.obj
            elif isinstance(
                owner.base, np.ndarray | memoryview | bytearray | mmap.mmap
            ):
                owner = owner.base
            else:
                break
        with _blocks_lock:
            fresh = Elements(owner, view._raw.itemsize)
            view._elements = _BLOCKS.setdefault(id(owner), fresh)
    return view._elements


def require_current(value: object, where: str) -> None:
    """Call this before assigning `value`, which may be a view or a list of them."""
    if type(value) is list or type(value) is tuple:
        if any(issubclass(cls, View) for cls in {*map(type, value)}):
            for part in value:
                require_current(part, where)
    elif isinstance(value, View) and value._elements:
        value._elements.require_current(value, where)
