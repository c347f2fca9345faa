"""One GPUBuffer, and its bytes' way there and back."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from ...codecs.ndarrays import NDArray
from ..commands import ownership
from ..commands.ordering import MAX_LISTED, CommandList, commands_of
from ..commands.records import Clear, Copy, EncoderMethod, Write
from ..commands.regions import Axis, ByteRegion
from ..device.host import HostBytes
from ..device.native import COPYABLE, MAPPABLE, MIB, USAGE, Device, blaming, wgpu
from ..device.quirks import RING_THRESHOLD, is_software
from ..device.resources import Mode, Pieces, TrackedResource, Use
from ..device.staging import READ_CHUNK, Arrived, Readback

_MAX_SEPARATE_ROWS = 16  # beyond this, the shader is quicker than a write for each
_MAX_ZEROS = 1 << 10
_MAX_BYTEARRAY = 64 << 10  # a bytearray is quicker to make, an ndarray to fill


def _starts_on_host(size: int, usage: int) -> bool:
    """A large buffer that could also be storage will hardly serve as a uniform."""
    if not usage & USAGE["UNIFORM"] or usage & MAPPABLE:
        return False
    return 0 < size <= (64 << 10 if usage & USAGE["STORAGE"] else 4 * MIB)


class Allocation:
    """No write of padding goes beyond `end`, as the user may have given a range.

    Each transfer has two ways: one for a uniform on the host, and one for the GPU.
    The caller of a method that writes holds `lock`.
    """

    def __init__(
        self, commands: CommandList, resource: TrackedResource, where: str, end: int
    ) -> None:
        self.commands = commands
        self.resource = resource
        self.where = where
        self.end = end
        self._staging = commands.staging()
        self.lock = commands.lock
        self._submitter = commands.submitter

    @classmethod
    def new(cls, device: Device, size: int, usage: int, where: str) -> Allocation:
        commands = commands_of(device)
        with blaming(where):
            raw = device.create_buffer(label=where, size=size, usage=usage | COPYABLE)
        resource = ownership.own(commands, raw)
        if _starts_on_host(size, usage):
            resource.host = HostBytes(size + commands.uniforms.alignment)
        commands.load += size  # the list may come to hold its last reference
        return cls(commands, resource, where, size)

    @classmethod
    @contextlib.contextmanager
    def scratch(
        cls, commands: CommandList, size: int, where: str
    ) -> Iterator[Allocation]:
        """A buffer for the commands of one block, which are submitted at its end."""
        pool = commands.staging().scratch
        scratch = cls(commands, ownership.own(commands, pool.take(size)), where, size)
        yield scratch
        with commands.lock:
            commands.submit_if_used(scratch.resource)
        pool.give_back(scratch.resource.buffer)

    def shared(self) -> wgpu.GPUBuffer:
        """The GPUBuffer, for the user's own calls."""
        if self.resource.mark.is_destroyed:
            self.resource.require(self.where)
        ownership.share(self.commands, self.resource)
        self.resource.last_write = None
        return self.resource.buffer

    def _use(self, region: ByteRegion, mode: Mode) -> Use:
        """Raises unless a copy can read or write these bytes."""
        resource = self.resource
        resource.require(self.where, "COPY_DST" if mode == Mode.WRITE else "COPY_SRC")
        if not resource.usage & USAGE["STORAGE"] and region.unit < 4:
            resource.require(self.where, "COPY_SRC")  # to keep the rest of a word
        return Use(resource, *region.span, mode, self.where)

    # Writing

    def write(self, offset: int, data: bytes) -> None:
        """A loop may call this for each step."""
        host = self.resource.host
        if host is None:
            self._write_to_gpu({offset: data})
            return
        host.version += 1
        host.data[offset : offset + len(data)] = data
        if self._submitter.timer:
            self._count_host_write()

    def write_pieces(self, pieces: Pieces) -> None:
        """Several writes as one step."""
        host = self.resource.host
        if host is None:
            self._write_to_gpu(pieces)
            return
        host.version += 1
        for offset, data in pieces.items():
            host.data[offset : offset + len(data)] = data
        if self._submitter.timer:
            self._count_host_write()

    def _write_rows_to_host(
        self, host: HostBytes, region: ByteRegion, rows: NDArray
    ) -> None:
        host.version += 1
        region.rows_in(host.data)[...] = rows
        self._count_host_write()

    def _count_host_write(self) -> None:
        """In a profile, a render pass is one row with the writes within it."""
        if self._submitter.timer and not self.commands.is_in_pass:
            self._submitter.timer.count_small_upload()

    def _write_to_gpu(self, pieces: Pieces) -> None:
        resource = self.resource
        size = sum(map(len, pieces.values()))
        is_small = 0 < size <= MAX_LISTED
        if is_small and resource.serial == self.commands.serial:
            is_added = self.commands.try_append_change(Write(resource, pieces), size)
            if is_added:
                return
        for offset, data in pieces.items():
            if offset % 4 or len(data) % 4:
                self._write_parts_of_words(pieces, size)
                return
        is_repeat = not resource.is_written and _repeats(pieces, resource.last_write)
        for offset, data in pieces.items():
            self._write_through_queue(offset, data, is_repeat)
        if is_small:
            resource.last_write = pieces

    def _write_parts_of_words(self, pieces: Pieces, size: int) -> None:
        """Only the shader can change a part of a word, so that takes a command."""
        regions = [ByteRegion(offset, len(data)) for offset, data in pieces.items()]
        uses = [self._use(region, Mode.WRITE) for region in regions]
        if 0 < size <= MAX_LISTED:
            self.commands.add(Write(self.resource, pieces), uses, size)
            return
        for offset, data in pieces.items():
            if data:
                self.store(offset, np.frombuffer(data, np.uint8))

    def _write_through_queue(
        self, offset: int, data: bytes | memoryview, is_repeat: bool = False
    ) -> None:
        """Whole words. They land before all commands of the next submit."""
        commands = self.commands
        resource = self.resource
        size = len(data)
        resource.require(self.where, "COPY_DST")
        commands.prepare_direct_use(resource)
        resource.last_write = None
        if resource.mark.is_recorded and commands.guard.has_recorded and not is_repeat:
            written = Use(resource, offset, offset + size, Mode.WRITE, self.where)
            commands.guard.note_write(written)
        if size >= RING_THRESHOLD:
            self._write_through_staging(offset, np.frombuffer(data, np.uint8))
        elif size:
            timer = self._submitter.timer
            if timer:
                timer.before_queue_write(size)
            commands.queue.write_buffer(resource.buffer, offset, data)
            if timer:
                timer.after_queue_write(size)
            self._submitter.note_queue_write(size)

    def _write_through_staging(self, offset: int, data: NDArray) -> None:
        starts = range(0, len(data), RING_THRESHOLD)
        chunks = (data[at : at + RING_THRESHOLD] for at in starts)
        sources = self._staging.ring(RING_THRESHOLD, chunks)
        for source, start in zip(sources, starts, strict=True):
            size = min(RING_THRESHOLD, len(data) - start)
            arguments = source, 0, self.resource.buffer, offset + start, size
            self.commands.submit(EncoderMethod("copy_buffer_to_buffer", arguments))

    def store(self, offset: int, data: NDArray) -> None:
        """Flat bytes of any length. They are copied only if the copy may be kept."""
        resource = self.resource
        is_used = resource.serial == self.commands.serial
        may_be_kept = is_used or resource.mark.is_recorded
        if resource.host or len(data) <= (MAX_LISTED if may_be_kept else 8):
            self.write(offset, data.tobytes())
        else:
            start, end = self._write_edges(offset, data)
            self._write_through_queue(start, data[start - offset : end - offset].data)

    def _write_edges(self, offset: int, data: NDArray) -> tuple[int, int]:
        """Write the bytes that share a word with a neighbour. Gives the span left."""
        head_end = -offset % 4
        tail_start = len(data) - (offset + len(data)) % 4
        edges = {}
        if head_end:
            edges[offset] = data[:head_end].tobytes()
        if tail_start < len(data):
            edges[offset + tail_start] = data[tail_start:].tobytes()
        if edges:
            self.write_pieces(edges)
        return offset + head_end, offset + tail_start

    def write_rows(self, region: ByteRegion, rows: NDArray) -> None:
        """`rows` has the region's shape and then bytes. It may be a broadcast view."""
        use = self._use(region, Mode.WRITE)
        if not rows.size:
            return
        if self.resource.host:
            self._write_rows_to_host(self.resource.host, region, rows)
        else:
            self._write_rows_to_gpu(region, rows, use)

    def _write_rows_to_gpu(self, region: ByteRegion, rows: NDArray, use: Use) -> None:
        has_many_repeats = 0 in rows.strides[:-1] and rows.size > MAX_LISTED
        is_one_row = not any(rows.strides[:-1])
        is_few = math.prod(region.shape) <= _MAX_SEPARATE_ROWS
        suits_shader = self.resource.usage & (USAGE["STORAGE"] | USAGE["COPY_SRC"])
        if region.is_dense and not has_many_repeats:
            self.store(region.offset, rows.ravel())
        elif region.is_dense and is_one_row and is_software(self.commands.device):
            row = rows[(0,) * len(region.axes)].tobytes()
            repeated = row * (rows.size // len(row))
            self.store(region.offset, np.frombuffer(repeated, np.uint8))
        elif is_few or not suits_shader:
            each = map(np.ndarray.tobytes, rows.reshape(-1, region.size))
            self.write_pieces(dict(zip(region.starts().tolist(), each, strict=True)))
        else:
            self._scatter(region, rows, use)

    def _scatter(self, region: ByteRegion, rows: NDArray, use: Use) -> None:
        """Upload the distinct rows side by side, for the shader to spread."""
        distinct = rows[tuple(slice(None if s else 1) for s in rows.strides[:-1])]
        packed = ByteRegion.dense(0, region.size, distinct.shape[:-1])
        axes = tuple(
            Axis(length, given.stride if given.length > 1 else 0)
            for length, given in zip(region.shape, packed.axes, strict=True)
        )
        read = packed._replace(axes=axes)
        if distinct.size <= MAX_LISTED:
            copy = Copy(distinct.tobytes(), read, self.resource, region)
            self.commands.add(copy, [use], distinct.size)
            return
        with self.scratch(self.commands, distinct.size, self.where) as scratch:
            scratch.store(0, distinct.ravel())
            self.copy_from(scratch, read, region)

    def clear(self, command: Clear) -> None:
        """The caller keeps the command, as a loop may clear in each step."""
        is_words = command.offset % 4 == 0 and command.size % 4 == 0
        if is_words and command.size and not self.resource.host:
            is_added = self.commands.try_append_change(command, 0)
            if is_added:
                return
        self._clear_anew(command.offset, command.size)

    def _clear_anew(self, offset: int, size: int) -> None:
        if self.resource.host or size <= _MAX_ZEROS:
            self.write(offset, bytes(size))
            return
        start, end = self._write_edges(offset, np.broadcast_to(np.uint8(0), size))
        use = self._use(ByteRegion(start, end - start), Mode.WRITE)
        self.commands.add(Clear(self.resource, start, end - start), [use])

    def initialise_slots(self, starts: range, size: int) -> None:
        """Call this before binding slots of `size` bytes by dynamic offsets.

        wgpu zeroes bytes at their first use, but overlooks a dynamic offset. It would
        zero the slots later, after a shader has written them. So read both their ends.
        """
        resource = self.resource
        span = range(starts.start, starts[-1] + size)
        with self.lock:
            known = resource.mark.initialised
            is_readable = resource.usage & (USAGE["STORAGE"] | USAGE["COPY_SRC"])
            if (
                resource.host
                or not is_readable
                or any(span.start in each and span[-1] in each for each in known)
            ):
                return
            axes = Axis(len(starts), starts.step), Axis(2, (size - 1) // 4 * 4)
            ends = ByteRegion(starts.start, 4, axes)
            scratch = Allocation.new(
                self.commands.device, ends.nbytes, USAGE["STORAGE"], self.where
            )
            uses = [
                Use(resource, *ends.span, Mode.READ, self.where),
                scratch._use(ends.packed, Mode.WRITE),
            ]
            self.commands.add(Copy(resource, ends, scratch.resource, ends.packed), uses)
            resource.mark.initialised = known | {span}

    def copy_from(
        self, source: Allocation, read: ByteRegion, written: ByteRegion
    ) -> None:
        uses = source._use(read, Mode.READ), self._use(written, Mode.WRITE)
        if not read.nbytes:
            return
        if source.resource.host:
            self.write_rows(written, source.read_rows(read))
        else:
            ownership.leave_host(self.commands, self.resource)
            copy = Copy(source.resource, read, self.resource, written)
            self.commands.add(copy, uses)

    # Reading

    def start_read(self, offset: int, size: int) -> Readback | Arrived:
        """The bytes as they are now. The caller holds `lock`.

        This submits the work so far.
        """
        resource = self.resource
        resource.require(self.where, "COPY_SRC")
        if resource.host:
            return Arrived(resource.host.data[offset : offset + size].tobytes())
        if not size:
            return Arrived(b"")
        if resource.is_shared:
            self.commands.take_turn()
        lead = offset % 4  # a copy starts at a whole word
        readback = Readback(self._staging, size, lead)
        arguments = resource.buffer, offset - lead, readback.raw, 0, readback.copy_size
        self.commands.submit(EncoderMethod("copy_buffer_to_buffer", arguments))
        return readback

    def read(self, offset: int, size: int) -> bytearray | NDArray:
        """Wait for the work so far, and give the bytes in new memory."""
        if size > _MAX_BYTEARRAY:
            memory = np.empty(size, np.uint8)
            self.read_into(offset, size, [memory])
            return memory
        with self.lock:
            readback = self.start_read(offset, size)
        return readback.wait(bytearray)

    def read_into(self, offset: int, size: int, parts: Sequence[NDArray]) -> None:
        """Wait for the work so far, and fill `parts` in turn."""
        with self.lock:  # so that no other thread's work comes between two chunks
            position = 0
            readback = self.start_read(offset, min(size, READ_CHUNK))
            for start in range(READ_CHUNK, size, READ_CHUNK):
                # The device copies the next chunk while we copy the present chunk.
                upcoming = self.start_read(
                    offset + start, min(size - start, READ_CHUNK)
                )
                readback.wait(functools.partial(fill, parts, position))
                readback = upcoming
                position = start
        readback.wait(functools.partial(fill, parts, position))

    def read_rows(self, region: ByteRegion) -> NDArray:
        """Download only these bytes."""
        size = region.nbytes
        with self.lock:
            if self.resource.host and size:
                return region.rows_in(self.resource.host.data).copy()
        if region.is_dense or not size:
            data = self.read(region.offset, size)
        else:
            with self.scratch(self.commands, size, self.where) as scratch:
                with self.lock:
                    scratch.copy_from(self, region, region.packed)
                data = scratch.read(0, size)
        return np.ndarray((*region.shape, region.size), np.uint8, data)


def _repeats(pieces: Pieces, earlier: Pieces | None) -> bool:
    """Whether an earlier write, perhaps of the whole buffer, gave the same bytes."""
    if not earlier or pieces == earlier:
        return bool(earlier)
    whole = earlier.get(0, b"")
    return all(whole.startswith(data, offset) for offset, data in pieces.items())


def fill(parts: Sequence[NDArray], position: int, data: memoryview) -> None:
    """Copy `data` to `position` in the chain of `parts`, as far as it falls within."""
    for part in parts:
        if position == 0 and len(data) == len(part):
            part.data[:] = data
            return
        start = max(position, 0)
        end = min(position + len(data), len(part))
        if start < end:
            part.data[start:end] = data[start - position : end - position]
        position -= len(part)
