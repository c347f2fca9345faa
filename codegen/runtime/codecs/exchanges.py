"""Let slices and struct columns change places, although they are views.

In `a[:2], a[2:] = a[2:], a[:2]`, the first store overwrites what the second is about to
read. So a store notes which live views it overwrites, and what was there. Only the
store that completes the exchange gets those items. Any other use of the view sees the
memory as it is.
"""

from __future__ import annotations

import threading
import weakref
from collections import deque
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds

from .base import Codec
from .ndarrays import NDArray, addresses, opaque, same_place

_MAX_VIEWS = 16  # each store looks at all of them


class _Clock(threading.local):
    """The views on the right of one assignment are all taken in one round."""

    round = object()
    """A new object after each store by this thread."""


_clock = _Clock()


class _Move(NamedTuple):
    """A store to `memory[key]` whose value was a typed array or an element."""

    source: NDArray
    round: object
    """In which the value was taken, if it is a view."""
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
    round: object
    is_replaced = False
    """By an assignment to that array."""
    move: _Move | None = None


class Exchanges:
    """The latest live views of one block of memory, and the places last moved from."""

    def __init__(self) -> None:
        self._views: dict[_View, None] = {}
        self._vacated: deque[tuple[object, NDArray]] = deque(maxlen=_MAX_VIEWS)

    def add(self, array: Any, parent: NDArray) -> None:
        views = self._views
        view = _View(array, lambda dead: views.pop(dead, None))
        view.parent, view.round, views[view] = parent, _clock.round, None
        if len(views) > _MAX_VIEWS:
            views.pop(next(iter(views.copy())), None)

    def _live(self) -> list[tuple[_View, Any]]:
        views = self._views.copy()  # other threads may change it
        return [(view, array) for view in views if (array := view()) is not None]

    def take(
        self, value: Any, owner: Any, target: NDArray, where: str
    ) -> tuple[NDArray, object]:
        """The items to store in `owner`'s `target` for `value`, and its round."""
        view = next((view for view, array in self._live() if array is value), None)
        if view is None:
            return value._raw, None
        move, round, items = view.move, view.round, None
        if move and (
            np.shares_memory(move.source, target)
            or (move.round is round and _is_in_round(target, round, value, owner))
        ):
            items = move.undone(value._raw)
        if items is None and view.is_replaced and same_place(view.parent, owner._raw):
            raise ValueError(
                f"{where}: the value is a view of this array, and an assignment has "
                "replaced its items since it was taken. For the old items, take a "
                ".copy() before that assignment; for the new ones, take the view again"
            )
        view.move, view.round, view.is_replaced = None, object(), False
        self._vacated.append((round, value._raw))
        return (value._raw if items is None else items), round


def _is_in_round(target: NDArray, round: object, value: Any, owner: Any) -> bool:
    """Whether another view from `round` has taken `target`'s items, or is about to."""
    exchanges = owner._elements.exchanges
    return any(
        taken is round and np.shares_memory(place, target)
        for taken, place in exchanges._vacated.copy()
        if place is not owner._raw
    ) or any(
        view.round is round and same_place(array._raw, target)
        for view, array in exchanges._live()
        if array is not value and array is not owner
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
    source, round = getattr(value, "_raw", None), None
    if source is not None and key is ... and same_place(memory, source):
        return
    if source is not None and source.ndim:
        column, round = value._elements.exchanges.take(value, owner, memory, where)
    items, target = opaque(codec.leaf.clean_copy(column)), opaque(memory)
    overwritten = [
        view
        for block in owner._elements.with_aliases()
        for view, array in block.exchanges._live()
        if array is not owner and array is not value
        if _overlaps(array._raw, memory, key)
    ]
    owner._elements.release(codec, memory, key)
    move = None
    if source is not None and overwritten:
        before = target[key].copy()
        target[key] = items
        move = _Move(source, round, target, key, before, target[key].tobytes())
    else:
        target[key] = items
    _clock.round = object()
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
