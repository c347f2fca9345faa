"""Work out one draw call from its buffers."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..commands.passes import Feed
from .vertex_layouts import VertexSlot


class DrawCall(NamedTuple):
    method: str
    """Empty if there is nothing to draw."""
    arguments: tuple[Any, ...] = ()


def _chosen(given: Any, available: int | None, what: str, where: str) -> range:
    if isinstance(given, range):
        chosen = given if given else range(0)
    else:
        try:
            chosen = range(operator.index(given))
        except TypeError:
            raise TypeError(
                f"{where}: expected an integer {what}, got {given!r}"
            ) from None
    if chosen.step != 1 or not 0 <= chosen.start <= chosen.stop < 1 << 32:
        raise ValueError(f"{where}: {what}= cannot be {given!r}")
    if available is not None and chosen.stop > available:
        raise ValueError(
            f"{where}: {what}={given!r}, but a buffer has only {available} items"
        )
    return chosen


def _length(
    feeds: Sequence[tuple[VertexSlot, Feed]], is_given: bool, what: str, where: str
) -> int | None:
    """How many items the buffers of one step mode have; None if there are none."""
    if not feeds:
        return None
    lengths = [feed.count for _, feed in feeds]
    if not is_given:
        for slot, feed in feeds:
            if feed.is_ragged:
                raise ValueError(
                    f"{where}: vertex buffer {slot.number} has {feed.size} bytes, "
                    "which "
                    f"are no whole items at a stride of {slot.stride}"
                )
        if min(lengths) != max(lengths):
            counts = ", ".join(
                f"{feed.count} in buffer {s.number}" for s, feed in feeds
            )
            raise ValueError(
                f"{where}: the buffers differ in length ({counts}). Pass {what}= "
                "to draw "
                "a part of them"
            )
    return min(lengths)


def draw_call(
    feeds: Sequence[tuple[VertexSlot, Feed]],
    indices: Feed | None,
    count: Any,
    instances: Any,
    indirect: Feed | None,
    where: str,
) -> DrawCall:
    stepping = [(slot, feed) for slot, feed in feeds if slot.stride]
    is_empty = (indices and not indices.count) or any(not f.count for _, f in feeds)
    if indirect is not None:
        if count is not None or instances is not None:
            raise TypeError(f"{where}: with indirect=, the counts are in that buffer")
        method = "draw_indexed_indirect" if indices else "draw_indirect"
        return (
            DrawCall("")
            if is_empty
            else DrawCall(method, (indirect.raw, indirect.offset))
        )
    per_vertex = [pair for pair in stepping if not pair[0].is_instanced]
    per_instance = [pair for pair in stepping if pair[0].is_instanced]
    available = _length(per_vertex, count is not None, "count", where)
    if indices is not None:
        available = indices.count
    if count is None and available is None:
        raise TypeError(f"{where}: with no vertex buffer, pass count=")
    drawn = _chosen(available if count is None else count, available, "count", where)
    copies = _length(per_instance, instances is not None, "instances", where)
    if instances is None:
        instances = 1 if copies is None else copies
    each = _chosen(instances, copies, "instances", where)
    if is_empty or not drawn or not each:
        return DrawCall("")
    if indices is None:
        return DrawCall("draw", (len(drawn), len(each), drawn.start, each.start))
    return DrawCall("draw_indexed", (len(drawn), len(each), drawn.start, 0, each.start))
