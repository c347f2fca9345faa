"""Check the buffers that a command takes besides its groups."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

from ...codecs.ndarrays import describe
from ..buffers.contents import integer_words, is_buffer
from ..buffers.raw_ranges import raw_range
from ..commands.passes import Feed
from ..device.native import USAGE, RawRange
from ..device.state import DeviceState
from ..device.trackers import require_usable
from .vertex_layouts import VertexSlot

if TYPE_CHECKING:
    from ...structs.values import StructValue
    from ..buffers.buffer import Buffer

AnyBuffer: TypeAlias = "Buffer[Any] | RawRange"
Indirect: TypeAlias = "AnyBuffer | StructValue"
"""A buffer that starts with the arguments, or a struct of them reached through `at`."""

_INDEX_SIZES = {"uint16": 2, "uint32": 4}


def _extent(
    state: DeviceState, value: Any, usage: str, where: str
) -> tuple[Any, int, int]:
    """The GPUBuffer, with the offset and size of the items or the value in it."""
    if is_buffer(value):
        allocation, held = value._allocation, value._contents
        skipped = 0 if usage == "INDIRECT" else held.offset
        start = value._base + skipped
        found = allocation.raw, start, min(held.size - skipped, allocation.end - start)
    elif usage == "INDIRECT" and hasattr(type(value), "__value__"):
        location = value.__location__
        start, end = location.region.span
        found = location.allocation.raw, start, end - start
    elif (raw := raw_range(state, value, where)) is not None:
        found = raw
    else:
        raise TypeError(f"{where}: expected a gpu.Buffer, got {describe(value)}")
    if found[0].wgsl_tracker.state is not state:
        raise ValueError(f"{where}: the buffer belongs to another device")
    require_usable(found[0], where)
    if not found[0].usage & USAGE[usage]:
        raise ValueError(f"{where}: the buffer was created without usage {usage}")
    return found


def _feed(
    raw: Any, offset: int, size: int, count: int, where: str, format: str = ""
) -> Feed:
    multiple = _INDEX_SIZES.get(format, 4)
    if offset % multiple:
        raise ValueError(
            f"{where}: it starts at byte {offset}, not a multiple of {multiple}"
        )
    return Feed(raw, (offset, offset + size), count, where, format)


def _kept(value: Any, key: object, feed: Feed) -> Feed:
    """A typed buffer is checked only once for each purpose."""
    if is_buffer(value):
        value._feeds[key] = feed
    return feed


def _known(state: DeviceState, value: Any, key: object) -> Feed | None:
    if is_buffer(value) and value._allocation.state is state:
        feed: Feed | None = value._feeds.get(key)
        if feed and feed.checked != state.destroyed:
            feed.require_usable(state.destroyed)
        return feed
    return None


def indirect_feed(state: DeviceState, value: Any, words: int, where: str) -> Feed:
    """`words` is how many integers the command reads."""
    if known := _known(state, value, words):
        return known
    where = f"{where}: indirect="
    codec = value._contents.codec if is_buffer(value) else None
    if hasattr(type(value), "__value__"):
        codec = value.__location__.codec
    if codec and list(integer_words(codec))[:words] != list(range(0, 4 * words, 4)):
        raise TypeError(
            f"{where}: expected {words} 32-bit integers in a row, got {codec.name}"
        )
    raw, offset, size = _extent(state, value, "INDIRECT", where)
    if size < 4 * words:
        raise ValueError(f"{where}: expected {words} integers, got only {size} bytes")
    return _kept(value, words, _feed(raw, offset, 4 * words, 1, where))


def index_feed(state: DeviceState, value: Any, format: str | None, where: str) -> Feed:
    if format is None and (known := _known(state, value, "indices")):
        return known
    where = f"{where}: indices="
    if is_buffer(value):
        held = value._contents
        if not held.index_format or format not in (None, held.index_format):
            raise TypeError(
                f"{where}: expected a flat buffer of "
                f"{format or 'uint16 or uint32'}, got "
                f"one of {held.codec.name}"
            )
        format = held.index_format
    raw, offset, size = _extent(state, value, "INDEX", where)
    format = format or raw.wgsl_tracker.index_format
    if format not in _INDEX_SIZES:
        raise TypeError(
            f"{where}: a plain GPUBuffer does not say what it holds. Pass "
            'index_format="uint16" or "uint32" as well'
        )
    count = size // _INDEX_SIZES[format]
    feed = _feed(raw, offset, count * _INDEX_SIZES[format], count, where, format)
    return _kept(value, "indices", feed)


def vertex_feed(state: DeviceState, value: Any, slot: VertexSlot, where: str) -> Feed:
    if known := _known(state, value, slot.key):
        return known
    where = f"{where}: vertex buffer {slot.number}"
    if is_buffer(value):
        slot.require_fit(value._contents, where)
    raw, offset, size = _extent(state, value, "VERTEX", where)
    feed = _feed(raw, offset, size, slot.count(size), where)
    feed.is_ragged = slot.is_ragged(size)
    return _kept(value, slot.key, feed)
