"""One GPUBuffer, and its bytes' way there and back."""

from __future__ import annotations

import functools
import math

import numpy as np

from ...codecs.ndarrays import NDArray
from ..commands.data import Command
from ..commands.ordering import CommandList, commands_of
from ..commands.regions import ByteRegion
from ..device.native import COPYABLE, USAGE, Device, RawBuffer, blaming
from ..device.quirks import RING_THRESHOLD, is_software
from ..device.resources import Mode, Pieces, Resource, Use
from ..device.staging import READ_CHUNK, Readback

MAX_COPIED = 64 << 10
"""More bytes than this go to the queue at once, rather than into the list."""
_MAX_SEPARATE_ROWS = 16  # beyond this, the shader is quicker than a write for each
_MAX_ZEROS = 1 << 10
_MAPPABLE, _COPY_DST = USAGE["MAP_READ"] | USAGE["MAP_WRITE"], USAGE["COPY_DST"]


class Allocation:
    """No write of padding goes beyond `end`, as the user may have given a range."""

    def __init__(
        self, commands: CommandList, resource: Resource, where: str, end: int
    ) -> None:
        self.commands, self.resource, self.where = commands, resource, where
        self.end, self._staging = end, commands.staging()
        self._is_plain = resource.usage & (_MAPPABLE | _COPY_DST) == _COPY_DST

    @classmethod
    def new(cls, device: Device, size: int, usage: int, where: str) -> Allocation:
        commands = commands_of(device)
        with blaming(where):
            raw = device.create_buffer(label=where, size=size, usage=usage | COPYABLE)
        commands.load += size  # the list may come to hold its last reference
        return cls(commands, commands.own(raw), where, size)

    def shared(self) -> RawBuffer:
        """The GPUBuffer, for the user's own calls."""
        if self.resource.raw is None:
            self.resource.require(self.where)
        self.commands.share(self.resource)
        self.resource.last_write = None
        return self.resource.raw

    def note_replaced(self, region: ByteRegion) -> None:
        """Call this after an assignment to whole items, not to their members."""
        resource = self.resource
        resource.replacements += 1
        if (log := resource.replaced()) is not None:
            log[region] = resource.replacements
            log.move_to_end(region)

    def _use(self, region: ByteRegion, mode: Mode) -> Use:
        """Raises unless a copy can read or write these bytes."""
        resource = self.resource
        resource.require(self.where, "COPY_DST" if mode == Mode.WRITE else "COPY_SRC")
        if not resource.usage & USAGE["STORAGE"] and region.unit < 4:
            resource.require(self.where, "COPY_SRC")  # to keep the rest of a word
        return Use(resource, *region.span, mode, self.where)

    def write(self, pieces: Pieces) -> None:
        """A loop may call this for each step."""
        commands, resource, size, edges = self.commands, self.resource, 0, 0
        for _, data in pieces:
            size += len(data)
        write: Command = "write", resource, pieces
        is_small, is_named = 0 < size <= MAX_COPIED, resource.serial == commands.serial
        if is_small and is_named and commands.add_after(resource, write, size):
            return
        for offset, data in pieces:
            edges |= (offset | len(data)) % 4
        if edges:  # only the shader can change a part of a word
            regions = (ByteRegion(offset, len(data)) for offset, data in pieces)
            uses = [self._use(region, Mode.WRITE) for region in regions]
            if is_small:
                return commands.add(write, uses, size)
        with commands.lock:
            is_new = resource.is_written or pieces != resource.last_write
            for offset, data in pieces:
                if edges and data:
                    self.store(offset, np.frombuffer(data, np.uint8))
                else:
                    self._write_now(offset, data, is_new)
            resource.last_write = pieces if is_small else None

    def _write_now(self, offset: int, data: bytes | NDArray, is_new: bool) -> None:
        """Whole words, through the queue. That comes before all waiting commands."""
        commands, resource, size = self.commands, self.resource, len(data)
        if resource.raw is None or not self._is_plain:
            resource.require(self.where, "COPY_DST")
        if resource.is_shared:
            commands.take_turn()
        if resource.serial == commands.serial or commands.has_foreign:
            commands.submit_if_named(resource)
        resource.last_write = None
        if is_new and resource.mark.is_recorded:
            commands.guard.change(Use(resource, offset, offset + size, Mode.WRITE, ""))
        if size >= RING_THRESHOLD:
            self._write_staged(offset, np.frombuffer(data, np.uint8))
        elif size:
            if commands.timer:
                commands.timer.before_queue_write(size)
            commands.queue.write_buffer(resource.raw, offset, data)
            commands.staged(size)

    def _write_staged(self, offset: int, data: NDArray) -> None:
        starts = range(0, len(data), RING_THRESHOLD)
        chunks = (data[at : at + RING_THRESHOLD] for at in starts)
        sources = self._staging.ring(RING_THRESHOLD, chunks)
        for source, start in zip(sources, starts, strict=True):
            size = min(RING_THRESHOLD, len(data) - start)
            arguments = source, 0, self.resource.raw, offset + start, size
            self.commands.submit(("encoder", "copy_buffer_to_buffer", arguments, {}))

    def store(self, offset: int, data: NDArray) -> None:
        """Flat bytes of any length."""
        resource = self.resource
        is_kept = resource.serial == self.commands.serial or resource.mark.is_recorded
        if len(data) <= (MAX_COPIED if is_kept else 8):
            self.write([(offset, data.tobytes())])
            return
        with self.commands.lock:
            start, end = self._write_edges(offset, data)
            self._write_now(start, data[start - offset : end - offset], True)

    def _write_edges(self, offset: int, data: NDArray) -> tuple[int, int]:
        """Those that share a word with a neighbour. Gives the span of the rest."""
        head, tail = -offset % 4, len(data) - (offset + len(data)) % 4
        if head or tail < len(data):
            edges = (offset, data[:head].tobytes()), (
                offset + tail,
                data[tail:].tobytes(),
            )
            self.write([(at, edge) for at, edge in edges if edge])
        return offset + head, offset + tail

    def write_rows(self, region: ByteRegion, rows: NDArray) -> None:
        """`rows` has the region's shape and then bytes. It may be a broadcast view."""
        use, usage = self._use(region, Mode.WRITE), self.resource.usage
        device = self.commands.device
        repeats = 0 in rows.strides[:-1] and rows.size > MAX_COPIED
        is_few = math.prod(region.shape) <= _MAX_SEPARATE_ROWS
        if not rows.size:
            return
        if region.is_dense and not repeats:
            self.store(region.offset, rows.ravel())
        elif region.is_dense and not any(rows.strides[:-1]) and is_software(device):
            row = rows[(0,) * len(region.axes)].tobytes()
            self.store(
                region.offset, np.frombuffer(row * (rows.size // len(row)), "u1")
            )
        elif is_few or not usage & (USAGE["STORAGE"] | USAGE["COPY_SRC"]):
            each = map(np.ndarray.tobytes, rows.reshape(-1, region.size))
            self.write([*zip(region.starts().tolist(), each, strict=True)])
        else:
            self._scatter(region, rows, use)

    def _scatter(self, region: ByteRegion, rows: NDArray, use: Use) -> None:
        """A row that is repeated is uploaded once."""
        commands = self.commands
        distinct = rows[tuple(slice(None if s else 1) for s in rows.strides[:-1])]
        packed = ByteRegion.dense(0, region.size, distinct.shape[:-1])
        axes = tuple(
            (count, stride if given > 1 else 0)
            for count, (given, stride) in zip(region.shape, packed.axes, strict=True)
        )
        read, size = packed._replace(axes=axes), distinct.size
        if size <= MAX_COPIED:
            data = distinct.tobytes()
            commands.add(("copy", data, read, self.resource, region), [use], size)
            return
        with commands.lock:
            scratch = self._scratch(size)
            scratch.store(0, distinct.ravel())
            self.copy_from(scratch, read, region)
            commands.submit()
            self._staging.scratch.give_back(scratch.resource.raw)

    def _scratch(self, size: int) -> Allocation:
        resource = self.commands.own(self._staging.scratch.take(size))
        return Allocation(self.commands, resource, self.where, size)

    def clear(self, offset: int, size: int) -> None:
        if size <= _MAX_ZEROS:  # a uniform can then change within a pass
            self.write([(offset, bytes(size))])
            return
        if (offset | size) % 4:
            offset, end = self._write_edges(offset, np.broadcast_to(np.uint8(0), size))
            size = end - offset
        clear: Command = "clear", self.resource, offset, size
        if not self.commands.add_after(self.resource, clear, 0):
            self.commands.add(clear, [self._use(ByteRegion(offset, size), Mode.WRITE)])

    def copy_from(
        self, source: Allocation, read: ByteRegion, written: ByteRegion
    ) -> None:
        if source.commands is not self.commands:
            raise ValueError(f"{self.where}: the other buffer is another device's")
        uses = source._use(read, Mode.READ), self._use(written, Mode.WRITE)
        if read.nbytes:
            copy: Command = "copy", source.resource, read, self.resource, written
            self.commands.add(copy, uses)

    def request(self, offset: int, size: int) -> Readback:
        """Submit the work so far, with a copy from the word that holds `offset` on."""
        readback = Readback(self._staging, offset % 4 + size)
        with self.commands.lock:
            self.resource.require(self.where, "COPY_SRC")
            if self.resource.is_shared:
                self.commands.take_turn()
            if readback.size:
                start, target = offset // 4 * 4, readback.raw
                arguments = self.resource.raw, start, target, 0, readback.size
                self.commands.submit(
                    ("encoder", "copy_buffer_to_buffer", arguments, {})
                )
        return readback

    def read(self, offset: int, parts: list[NDArray]) -> None:
        """Wait for the work so far, and fill `parts` in turn from `offset`."""
        total = sum(map(len, parts))
        readback = self.request(offset, min(READ_CHUNK, total))
        for start in range(0, total, READ_CHUNK):
            arrived, end = readback, start + READ_CHUNK
            if end < total:  # the device copies one chunk while we copy another
                readback = self.request(offset + end, min(READ_CHUNK, total - end))
            arrived.wait(functools.partial(scatter, parts, start - offset % 4))

    def read_rows(self, region: ByteRegion) -> NDArray:
        """Download only these bytes."""
        data = np.empty(region.nbytes, np.uint8)
        if region.is_dense or not len(data):
            self.read(region.offset, [data])
        else:
            scratch = self._scratch(len(data))
            scratch.copy_from(self, region, region.packed)
            scratch.read(0, [data])
            self._staging.scratch.give_back(scratch.resource.raw)
        return data.reshape(*region.shape, region.size)


def scatter(parts: list[NDArray], position: int, data: memoryview) -> None:
    """Copy `data` to `position` in the concatenation of `parts`."""
    for part in parts:
        start, end = max(position, 0), min(position + len(data), len(part))
        if start < end:
            part.data[start:end] = data[start - position : end - position]
        position -= len(part)
