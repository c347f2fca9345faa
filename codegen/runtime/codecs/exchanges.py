"""Let slices and struct columns change places, although they are views.

In `a[:2], a[2:] = a[2:], a[:2]`, the first store overwrites what the second is about to
read. So a store notes which live views it overwrites, and what was there. Only the
store that completes the exchange gets those items. Any other use of the view sees the
memory as it is.
"""

from __future__ import annotations

import itertools
import weakref
from collections import deque
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds

from .base import Codec
from .ndarrays import NDArray, addresses, opaque, same_place

_MAX_VIEWS = 16  # each store looks at all of them
_clock = itertools.count()


class _Move(NamedTuple):
    """A store to `memory[key]` whose value was a view or an element."""

    start: int
    """When the first move of its exchange was made."""
    memory: NDArray
    key: Any
    before: NDArray
    after: bytes

    def undone(self, view: NDArray) -> NDArray | None:
        """A copy of `view` without this move; None if the place has changed since."""
        now = self.memory[self.key].copy()
        if now.tobytes() != self.after:
            return None
        self.memory[self.key] = self.before
        try:
            return opaque(view).copy().view(view.dtype)
        finally:
            self.memory[self.key] = now


class _View(weakref.ref[Any]):
    """A live view, and what has overwritten it since it was taken or last stored."""

    __hash__ = object.__hash__
    __eq__ = object.__eq__
    parent: NDArray
    """The memory of the array that it was taken from."""
    is_replaced = False
    """By an assignment to that array."""
    move: _Move | None = None


class Exchanges:
    """The latest live views of one block of memory, and the places last moved from."""

    def __init__(self) -> None:
        self._views: dict[_View, None] = {}
        self._vacated: deque[tuple[int, NDArray]] = deque(maxlen=_MAX_VIEWS)

    def add(self, array: Any, parent: NDArray) -> None:
        views = self._views
        view = _View(array, lambda dead: views.pop(dead, None))
        view.parent, views[view] = parent, None
        if len(views) > _MAX_VIEWS:
            views.pop(next(iter(views.copy())), None)

    def _live(self) -> list[tuple[_View, Any]]:
        views = self._views.copy()  # other threads may change it
        return [(view, array) for view in views if (array := view()) is not None]

    def take(
        self, value: Any, owner: Any, target: NDArray, where: str
    ) -> tuple[NDArray, _Move | None]:
        """The items to store in `owner`'s `target` for `value`, a view of this block.

        If that continues an exchange, also the move that overwrote them.
        """
        view = next((view for view, array in self._live() if array is value), None)
        if view is None:
            return value._raw, None
        move, items = view.move, None
        if move and owner._elements.exchanges._awaits(target, move, value, owner):
            items = move.undone(value._raw)
        if items is None and view.is_replaced and same_place(view.parent, owner._raw):
            raise ValueError(
                f"{where}: the value is a view of this array, and an assignment has "
                "replaced its items since it was taken. For the old items, take a "
                ".copy() before that assignment; for the new ones, take the view again"
            )
        view.move, view.is_replaced = None, False
        return (value._raw, None) if items is None else (items, move)

    def _awaits(self, target: NDArray, move: _Move, *in_use: Any) -> bool:
        """Whether the items of `target` have left in this exchange, or are about to."""
        return any(
            time >= move.start and np.shares_memory(place, target)
            for time, place in self._vacated.copy()
        ) or any(
            same_place(array._raw, target)
            for _, array in self._live()
            if not any(array is each for each in in_use)
        )


def assign(
    owner: Any,
    codec: Codec,
    memory: NDArray,
    key: Any,
    value: Any,
    column: NDArray,
    where: str,
) -> None:
    """Set `owner`'s `memory[key]` to the structs of `value`, checked as `column`."""
    source, earlier = getattr(value, "_elements", None), None
    if source and key is ... and same_place(memory, column):
        return
    if source and column.ndim:
        column, earlier = source.exchanges.take(value, owner, memory, where)
    items, target = opaque(codec.leaf.clean_copy(column)), opaque(memory)
    overwritten = [
        view
        for view, array in owner._elements.exchanges._live()
        if array is not owner and array is not value
        if _overlaps(array._raw, memory, key)
    ]
    time, move = next(_clock), None
    if source and (overwritten or column.ndim):
        source.exchanges._vacated.append((time, value._raw))
    before = target[key].copy() if source and overwritten else None
    owner._elements.release(codec, memory, key)
    target[key] = items
    if before is not None:
        start = earlier.start if earlier else time
        move = _Move(start, target, key, before, target[key].tobytes())
    for view in overwritten:
        # After two stores, undoing one does not give the view's first items.
        view.move = None if view.is_replaced else move
        view.is_replaced |= same_place(view.parent, owner._raw)


def _overlaps(view: NDArray, memory: NDArray, key: Any) -> bool:
    if key is ...:
        return np.shares_memory(view, memory)
    low, high = byte_bounds(view)
    starts = np.asarray(addresses(memory, key))
    return bool(((low - memory.itemsize < starts) & (starts < high)).any())
