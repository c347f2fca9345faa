"""Work out one draw call from its buffers."""

from __future__ import annotations

import copy
import operator
from collections.abc import Mapping, Sequence
from typing import Any

from ...codecs.scalars import i32
from ..commands.data import Arguments, Inputs
from ..device.resources import Use
from .feeds import INDEX_SIZES
from .vertex_layouts import VertexSlot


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
    sizes: Sequence[tuple[VertexSlot, int]], is_given: bool, what: str, where: str
) -> int | None:
    """How many items the buffers of one step mode have; None if there are none."""
    lengths = {slot.number: slot.count(size) for slot, size in sizes}
    for slot, size in () if is_given else sizes:
        if slot.is_ragged(size):
            raise ValueError(
                f"{where}: vertex buffer {slot.number} has {size} bytes, which are no "
                f"whole items at a stride of {slot.stride}"
            )
    if not is_given and len({*lengths.values()}) > 1:
        counts = ", ".join(f"{count} in buffer {n}" for n, count in lengths.items())
        raise ValueError(
            f"{where}: the buffers differ in length ({counts}). Pass {what}= to draw "
            "a part of them"
        )
    return min(lengths.values(), default=None)


class Mesh(Inputs):
    """The buffers of a draw."""

    latest: tuple[object, tuple[str, Arguments]] = None, ("", ())
    """The latest counts, with their call."""

    def __init__(
        self,
        slots: Sequence[VertexSlot],
        buffers: Mapping[int | str, Use],
        indirect: Use | None,
    ) -> None:
        super().__init__(buffers, indirect)
        sizes = [(s, buffers[s.number].end - buffers[s.number].start) for s in slots]
        stepping = [pair for pair in sizes if pair[0].stride]
        self._per_vertex = [pair for pair in stepping if not pair[0].is_instanced]
        self._per_instance = [pair for pair in stepping if pair[0].is_instanced]
        use = buffers.get("indices")
        self._indices = use and (use.end - use.start) // INDEX_SIZES[use.view]
        self._is_empty = self._indices == 0 or not all(s.count(n) for s, n in sizes)

    def call(
        self, count: Any, instances: Any, base_vertex: Any, draws: Any, where: str
    ) -> tuple[str, Arguments]:
        """wgpu's method, or none if there is nothing to draw, and its arguments."""
        method = "draw" if self._indices is None else "draw_indexed"
        if self.indirect:
            if count is not None or instances is not None or base_vertex:
                raise TypeError(
                    f"{where}: with indirect=, the counts are in that buffer"
                )
            return self._indirect_call(self.indirect, method, draws, where)
        if draws is not None or (base_vertex and self._indices is None):
            raise TypeError(
                f"{where}: draws= needs indirect=, and base_vertex= indices="
            )
        available = _length(self._per_vertex, count is not None, "count", where)
        available = available if self._indices is None else self._indices
        if count is None and available is None:
            raise TypeError(f"{where}: with no vertex buffer, pass count=")
        drawn = _chosen(
            available if count is None else count, available, "count", where
        )
        copies = _length(self._per_instance, instances is not None, "instances", where)
        all_copies = 1 if copies is None else copies
        each = _chosen(
            all_copies if instances is None else instances, copies, "instances", where
        )
        base = (
            ()
            if self._indices is None
            else (int(i32.check(base_vertex, f"{where}: base_vertex=")),)
        )
        call = (
            "" if self._is_empty or not drawn or not each else method,
            (len(drawn), len(each), drawn.start, *base, each.start),
        )
        self.latest = (
            tuple(map(copy.copy, (count, instances, base_vertex, draws))),
            call,
        )
        return call

    def _indirect_call(
        self, use: Use, method: str, draws: Any, where: str
    ) -> tuple[str, Arguments]:
        method, stride = f"{method}_indirect", 16 if self._indices is None else 20
        if draws is None:
            return "" if self._is_empty else method, (use.resource.raw, use.start)
        chosen = _chosen(draws, (use.end - use.start) // stride, "draws", where)
        arguments = use.resource.raw, use.start + chosen.start * stride, len(chosen)
        return "" if self._is_empty or not chosen else f"multi_{method}", arguments
