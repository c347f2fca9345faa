"""Encode writes, clears and copies of buffers, each in the cheapest way that is right.

wgpu's own commands move only whole, adjacent words, and they end the open pass. Our
kernels move anything, and they can stand between two dispatches.
"""

from __future__ import annotations

from collections.abc import Callable

from ..device import quirks
from ..device.native import USAGE, Device
from ..device.staging import Staging
from .arena import Arena
from .kernels import Job, Kernels, Span
from .open_encoder import OpenEncoder, StartAgain
from .records import Clear, Command, Copy, PassState, Write
from .regions import ByteRegion

_STORAGE = USAGE["STORAGE"]
_ZERO = bytes(4)


class Copier:
    def __init__(
        self, device: Device, runs: PassState, staging: Callable[[], Staging]
    ) -> None:
        self._runs = runs
        self._staging = staging
        self._max_in_pass = quirks.max_copy_in_pass(device)
        self.values = Arena(device)
        """The bytes that the commands write, and the kernels' parameters."""
        self._kernels = Kernels(device, self.values, self._place)
        self._offsets: dict[bytes, int] = {}
        self._fills: dict[Clear, Job] = {}
        self._copies: dict[tuple[Span, Span], list[Job]] = {}

    def reset(self) -> None:
        """Forget the jobs and values of one command buffer."""
        self._fills = {}
        self._copies = {}
        self._offsets = {}
        self.values.data = bytearray()

    def encode(self, encoder: OpenEncoder, command: Command) -> None:
        if type(command) is Clear:
            self._encode_clear(encoder, command)
        elif type(command) is Write:
            self._encode_write(encoder, command)
        elif type(command) is Copy:
            self._encode_copy(encoder, command)

    def _place(self, value: bytes) -> int:
        """The offset of these bytes in the values arena."""
        if value not in self._offsets:
            self._offsets[value] = self.values.place(value)
            if len(self.values.data) > self.values.capacity:
                self.values.grow(2 * len(self.values.data))
                raise StartAgain  # since earlier commands name the smaller buffer
        return self._offsets[value]

    def _stays_in_pass(self, encoder: OpenEncoder, size: int, usage: int) -> bool:
        """Whether a kernel is quicker than ending the pass of the dispatches."""
        return (
            encoder.listed_pass is self._runs.listed_pass
            and size <= self._max_in_pass
            and usage & _STORAGE != 0
        )

    def _encode_write(self, encoder: OpenEncoder, command: Write) -> None:
        destination = command.destination
        for offset, data in command.pieces.items():
            size = len(data)
            is_one_word = size == 4 and offset % 4 == 0
            if is_one_word and self._stays_in_pass(encoder, size, destination.usage):
                word = Clear(destination, offset, size)
                job = self._fills.get(word) or self._zeroing(word)
                if data != _ZERO:
                    job = job.shifted(self._place(data))
                encoder.run_job(self._runs, job)
            else:
                written = Span(destination.buffer, ByteRegion(offset, size))
                self._upload(encoder, data, ByteRegion(0, size), written)

    def _encode_clear(self, encoder: OpenEncoder, command: Clear) -> None:
        if self._stays_in_pass(encoder, command.size, command.destination.usage):
            job = self._fills.get(command) or self._zeroing(command)
            encoder.run_job(self._runs, job)
        else:
            destination, offset, size = command
            encoder.outside_pass().clear_buffer(destination.buffer, offset, size)

    def _encode_copy(self, encoder: OpenEncoder, command: Copy) -> None:
        written = Span(command.destination.buffer, command.written)
        if isinstance(command.source, bytes):
            self._upload(encoder, command.source, command.read, written)
        else:
            self._copy(encoder, Span(command.source.buffer, command.read), written)

    def _zeroing(self, words: Clear) -> Job:
        """The job that fills the words with zeros. Shifted, it fills in any value."""
        span = Span(words.destination.buffer, ByteRegion(words.offset, words.size))
        self._fills[words] = self._kernels.fill(span).shifted(self._place(_ZERO))
        return self._fills[words]

    def _upload(
        self, encoder: OpenEncoder, data: bytes, read: ByteRegion, written: Span
    ) -> None:
        shift = self._place(data)
        self._copy(encoder, Span(self.values.raw, read), written, shift)

    def _copy(
        self, encoder: OpenEncoder, read: Span, written: Span, shift: int = 0
    ) -> None:
        """The bytes to read lie `shift` further on than `read` says."""
        jobs = self._copies.get((read, written))
        if jobs is None:
            is_within = read.buffer is written.buffer
            is_plain = read.region.is_words and written.region.is_words
            usage = read.buffer.usage & written.buffer.usage
            size = read.region.nbytes
            if is_plain and not (
                is_within or self._stays_in_pass(encoder, size, usage)
            ):
                encoder.outside_pass().copy_buffer_to_buffer(
                    read.buffer,
                    read.region.offset + shift,
                    written.buffer,
                    written.region.offset,
                    size,
                )
                return
            if is_within or not read.buffer.usage & _STORAGE:
                self._copy_from_stand_in(encoder, read, written)
                return
            if not written.buffer.usage & _STORAGE:
                self._copy_to_stand_in(encoder, read, written, shift)
                return
            jobs = list(self._kernels.copy(read, written))
            self._copies[read, written] = jobs
        for job in jobs:
            encoder.run_job(self._runs, job.shifted(shift))

    # A scratch buffer stands in for a buffer that a kernel cannot bind.

    def _stand_in(self, encoder: OpenEncoder, span: Span) -> Span:
        """A scratch buffer with a copy of the words around `span`."""
        start, end = span.region.word_span
        scratch = self._staging().scratch.take(end - start)
        copy = encoder.outside_pass().copy_buffer_to_buffer
        copy(span.buffer, start, scratch, 0, end - start)
        return Span(scratch, span.region._replace(offset=span.region.offset - start))

    def _copy_from_stand_in(
        self, encoder: OpenEncoder, read: Span, written: Span
    ) -> None:
        stand_in = self._stand_in(encoder, read)
        self._copy(encoder, stand_in, written)
        self._staging().scratch.give_back(stand_in.buffer)

    def _copy_to_stand_in(
        self, encoder: OpenEncoder, read: Span, written: Span, shift: int
    ) -> None:
        stand_in = self._stand_in(encoder, written)
        self._copy(encoder, read, stand_in, shift)
        start, end = written.region.word_span
        copy = encoder.outside_pass().copy_buffer_to_buffer
        copy(stand_in.buffer, 0, written.buffer, start, end - start)
        self._staging().scratch.give_back(stand_in.buffer)
