"""One GPUBuffer, and its bytes' way there and back, in order with all other work."""

from __future__ import annotations

import contextlib
import math
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ...codecs.ndarrays import NDArray
from ..commands import copies
from ..commands.overwrites import Write
from ..commands.regions import ByteRegion
from ..commands.streams import Stream
from ..commands.timeline import Timeline
from ..commands.uses import Mode, Use
from ..device.native import MAPPABLE, MIB, USAGE
from ..device.quirks import RING_THRESHOLD, WRITE_COST
from ..device.staging import Readback, scatter, staging_for
from ..device.state import DeviceState
from ..device.trackers import Span, require_usable, track

_MAX_SHADOW, _MAX_UNIFORM_SHADOW = 16 << 10, MIB
_MAX_STREAM = 4 * MIB  # outside a pass, a copy serves a larger buffer better


class Allocation:
    """In the methods that write, `items` is the span of the items that the write
    touches, if it is to some of an array's."""

    def __init__(self, state: DeviceState, raw: Any, where: str, is_new: bool) -> None:
        self.state, self.raw, self.where = state, raw, where
        self.size: int = raw.size // 4 * 4
        self.end = self.size
        """No write of padding goes beyond this, as the user may have given a range."""
        self.tracker = track(state, raw)
        is_storage = raw.usage & USAGE["STORAGE"]
        self._may_shadow = self.size <= (
            _MAX_SHADOW if is_storage else _MAX_UNIFORM_SHADOW
        )
        if not is_new:
            self.tracker.escape()
        elif self._may_shadow:
            self.tracker.shadow = memoryview(bytearray(self.size))
        self.staging = staging_for(state.device)
        self.places: dict[int, weakref.ref[Any]] = {}
        """The structs that `at` has handed out, while the user holds them."""
        self._is_plain = raw.usage & (USAGE["COPY_DST"] | MAPPABLE) == USAGE["COPY_DST"]

    def require(self, usage: str, where: str = "") -> None:
        """Raise unless the buffer can be used for `usage` right now."""
        require_usable(self.raw, where or self.where)
        if not self.raw.usage & USAGE[usage]:
            raise ValueError(
                f"{where or self.where}: the buffer was created without usage {usage}"
            )

    def require_writable(self, spans: Iterable[Span]) -> None:
        """Before a write in several parts, so that a pass does not refuse only some."""
        block = self.state.batch() if self.state.blocks else None
        if block and block.open_pass and self.tracker not in block.streams:
            for span in spans:
                if not block.wants_stream(self.tracker, span):
                    block.require_before_pass(self._use(span, Mode.WRITE))

    def write(self, offset: int, data: Any, items: Span | None = None) -> None:
        """`data` is bytes, or a flat array of them. A frame may call this per draw."""
        tracker, state, size = self.tracker, self.state, len(data)
        timeline = state.batch() if state.blocks else None
        if timeline is not None and tracker in timeline.streams:
            is_simple = not (tracker.destroyed or state.passes or (offset | size) & 3)
            if is_simple:
                stream = timeline.streams[tracker]
                stream.data[offset : offset + size] = data
                stream.written.add((offset, size, ()))
                stream.version += 1
                return
        else:
            is_simple = (
                self._is_plain
                and not (tracker.destroyed or (offset | size) & 3)
                and 0 < size < RING_THRESHOLD
                and (
                    timeline is None
                    or timeline.is_unused(tracker, (offset, offset + size))
                )
            )
        if not is_simple:
            rows = np.frombuffer(data, np.uint8)
            self.write_rows(ByteRegion(offset, size), rows, items)
            return
        end, shadow = offset + size, tracker.shadow
        if state.passes:
            if shadow is None:
                same = self._is_found(ByteRegion(offset, size), data, items)
            else:
                same = shadow[offset:end] == memoryview(data)
            self._tell_passes((offset, end), items, same)
        tracker.last_items = items
        if shadow is not None:
            shadow[offset:end] = data
            if len(state.blocks) > (timeline is not None):
                tracker.shadow = None  # see `_can_know`
        if timeline is not None:
            timeline.recorder.write_first(self.raw, offset, data)
            timeline.pace()
            return
        state.queue.write_buffer(self.raw, offset, data)
        state.note_unsubmitted(size + WRITE_COST)

    def write_rows(self, region: ByteRegion, rows: NDArray, items: Span | None) -> None:
        with self._changing(region, rows, items) as timeline:
            if timeline is None:
                return
            if region.nbytes >= RING_THRESHOLD and region.is_dense and region.unit == 4:
                timeline.submit()
                self.staging.upload(self.raw, region.offset, rows.ravel())
            else:
                copies.store(timeline.recorder, self.raw, region, rows)

    def clear(self, offset: int, size: int, items: Span | None) -> None:
        zeros = np.broadcast_to(np.uint8(0), (size,))
        with self._changing(ByteRegion(offset, size), zeros, items) as timeline:
            if timeline is not None:
                copies.clear(timeline.recorder, self.raw, offset, size)

    def copy_from(
        self,
        source: Allocation,
        read: ByteRegion,
        written: ByteRegion,
        items: Span | None,
    ) -> None:
        if source.state is not self.state:
            raise ValueError(
                f"{self.where}: the other buffer belongs to another device"
            )
        source.require("COPY_SRC")
        block = self.state.batch()
        if block and block.open_pass:  # no copy can stand between its commands
            streamed = self.tracker in block.streams or source.tracker in block.streams
            if streamed or block.wants_stream(self.tracker, written.span):
                self.write_rows(written, source.read_rows(read), items)
                return
        with self._changing(written, None, items) as timeline:
            if timeline is not None:
                timeline.prepare(source._use(read.span, Mode.READ))
                copies.copy(timeline.recorder, source.raw, read, self.raw, written)

    def _use(self, span: Span, mode: Mode) -> Use:
        return Use(self.tracker, span, mode, self.where)

    @contextlib.contextmanager
    def _timeline(self) -> Iterator[Timeline]:
        block: Timeline | None = self.state.batch()
        timeline = block or Timeline(self.state)
        try:
            yield timeline
        finally:
            timeline.pace() if block else timeline.close()

    @contextlib.contextmanager
    def _changing(
        self, region: ByteRegion, rows: NDArray | None, items: Span | None
    ) -> Iterator[Timeline | None]:
        """What all changes share. `rows` has the new bytes, if the host knows them.

        Gives the timeline on which to record the change; None if nothing is left to do.
        """
        self.require("COPY_DST")
        if not region.nbytes:
            yield None
            return
        if region.unit < 4 and not self.raw.usage & USAGE["STORAGE"]:
            self.require("COPY_SRC")  # to keep the rest of a word
        tracker = self.tracker
        same = False
        if self.state.passes and rows is not None:
            if tracker.shadow is None:
                same = self._is_found(region, rows, items)
            else:
                same = bool((region.within(tracker.shadow) == rows).all())
        with self._timeline() as timeline:
            stream = None if rows is None else self._stream(timeline, region)
            if stream is None:
                timeline.prepare(self._use(region.span, Mode.WRITE))
            self._tell_passes(region.span, items, same)
            if stream is not None:
                region.within(stream.data)[...] = rows
                stream.written.add(region)
                stream.version += 1
            yield None if stream else timeline
        tracker.last_items = items
        if rows is None or not self._can_know(timeline):
            tracker.shadow = None
        elif tracker.shadow is not None or region.nbytes == self.size:
            tracker.shadow = tracker.shadow or memoryview(bytearray(self.size))
            region.within(tracker.shadow)[...] = rows

    def _can_know(self, timeline: Timeline) -> bool:
        """Whether a shadow would stay true. Another block may have a write waiting."""
        return (
            self._may_shadow
            and not (self.tracker.shader_writes or self.tracker.escaped)
            and all(block is timeline for block in self.state.blocks)
        )

    def _is_found(self, region: ByteRegion, data: Any, items: Span | None) -> bool:
        """Whether the buffer has these bytes. It reads only to avoid a refusal."""
        if (
            items
            or self.tracker.shader_writes
            or not self.raw.usage & USAGE["COPY_SRC"]
        ):
            return False
        logs = (each.log for each in self.state.open_passes())
        is_used = any(log.of(self.tracker, region.span) for log in logs)
        return is_used and self.read_rows(region).tobytes() == bytes(data)

    def _tell_passes(self, span: Span, items: Span | None, same: bool) -> None:
        write = Write(self.tracker, items or span, items is not None, not same)
        for user_pass in self.state.open_passes():
            user_pass.note_write(write)

    def _stream(self, timeline: Timeline, region: ByteRegion) -> Stream | None:
        """The stream for a write, if that is its way. Its data is then the shadow."""
        tracker = self.tracker
        if tracker in timeline.streams or not timeline.wants_stream(
            tracker, region.span
        ):
            return timeline.streams.get(tracker)
        can_copy = timeline.open_pass is None
        if tracker.shadow is not None:
            return timeline.begin_stream(self.raw, tracker.shadow)
        if can_copy and self.size > _MAX_STREAM:
            return None
        data = memoryview(bytearray(self.size))
        if region.nbytes < self.size:  # commands will also see the bytes beside these
            readable = self.raw.usage & USAGE["COPY_SRC"]
            if can_copy and (tracker.shader_writes or not readable):
                return None
            self.require(
                "COPY_SRC", f"{self.where} cannot change in part within a pass"
            )
            data[:] = self.fetch(0, self.size).data
        tracker.shadow = data if self._can_know(timeline) else None
        return timeline.begin_stream(self.raw, data)

    def _before_read(self, span: Span) -> Stream | None:
        """Submit what came before. Inside a pass, a stream may hold newer bytes."""
        self.require("COPY_SRC")
        block: Timeline | None = self.state.batch() if self.state.blocks else None
        if block is None:
            return None
        block.require_before_pass(self._use(span, Mode.READ))
        block.submit()
        return block.streams.get(self.tracker)

    def fetch(self, offset: int, size: int) -> NDArray:
        """Wait for the work so far, and give these bytes."""
        if stream := self._before_read((offset, offset + size)):
            return np.array(stream.data[offset : offset + size])
        before = offset % 4
        data = self.staging.fetch(self.raw, offset - before, before + size)
        return data[before:] if before else data

    def read(self, offset: int, parts: list[NDArray]) -> None:
        """Wait for the work so far, and fill `parts` in turn from `offset`."""
        if stream := self._before_read((offset, offset + sum(map(len, parts)))):
            scatter(stream.data, -offset, parts)
        elif before := offset % 4:
            skipped = np.empty(before, np.uint8)
            self.staging.download(self.raw, offset - before, [skipped, *parts])
        else:
            self.staging.download(self.raw, offset, parts)

    def request(self, offset: int, size: int) -> Readback | memoryview:
        """The bytes as of now, from the word that holds `offset`."""
        start = offset - offset % 4
        stream = self._before_read((offset, offset + size))
        if stream or not size:
            return memoryview(
                bytes(stream.data[start : offset + size]) if stream else b""
            )
        return self.staging.request_range(self.raw, start, offset + size - start)

    def read_rows(self, region: ByteRegion) -> NDArray:
        """Download only these bytes."""
        shape = (*region.shape, region.size)
        if not region.axes or region.is_dense or 0 in shape:
            return self.fetch(region.offset, math.prod(shape)).reshape(shape)
        if stream := self._before_read(region.span):
            return region.within(stream.data).copy()
        pool = self.staging.scratch
        packed = pool.take(region.nbytes)
        with self._timeline() as timeline:
            copies.copy(timeline.recorder, self.raw, region, packed, region.packed)
            timeline.submit()
        rows = self.staging.fetch(packed, 0, region.nbytes).reshape(shape)
        pool.give_back(packed)
        return rows
