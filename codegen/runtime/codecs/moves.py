"""Let elements be swapped as a list's items are.

An element is a view, so in `a[0], a[1] = a[1], a[0]` the first store would destroy what
the second is about to read. Before one element is stored over another, every live view
of the other therefore gets a read-only copy of its item.
"""

from __future__ import annotations

import contextlib
import weakref
from typing import Any


class _Reference(weakref.ref[Any]):
    """Compared by identity, since elements have no hash."""

    __slots__ = ()
    __hash__ = object.__hash__
    __eq__ = object.__eq__


# Finding an address costs more than making an element, so that waits for a move.
_unplaced: set[_Reference] = set()
_by_place: weakref.WeakValueDictionary[object, set[_Reference]]
_by_place = weakref.WeakValueDictionary()


def track(element: Any) -> None:
    _unplaced.add(_Reference(element, _unplaced.discard))


def make_room(layout: Any, target: Any, value: Any) -> None:
    """Call this before storing `value` in `target`, the memory of structs."""
    source = getattr(value, "_raw", None)
    if source is None or source.ndim or target.ndim:
        return
    if (place := _place(layout, target)) == _place(layout, source):
        return
    with contextlib.suppress(KeyError):  # none is left; other threads may take some
        while True:
            if (element := _unplaced.pop()()) is not None:
                at = _place(element.layout, element._raw)
                peers = element._peers = _by_place.setdefault(at, set())
                peers.add(_Reference(element, peers.discard))
    for reference in list(_by_place.pop(place, ())):
        if (element := reference()) is not None:
            element._raw = layout.clean_copy(target)
            element._raw.flags.writeable = False


def _place(layout: Any, record: Any) -> object:
    # A struct shares its address with its first member.
    return layout.signature, record.ctypes.data
