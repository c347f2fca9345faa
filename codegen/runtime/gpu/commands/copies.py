"""Writes, clears and copies that take their turn among a recorder's commands."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...codecs.ndarrays import NDArray
from ..device.native import USAGE
from .arena import CHUNK_SIZE
from .kernel import copy_rows
from .recorder import Recorder
from .regions import ByteRegion
from .uses import Mode, Use

_MAX_SEPARATE_ROWS = 16  # beyond this, the shader is quicker than a write for each
COMMAND_COST = 8 << 10
"""Bytes to reckon for a waiting command."""


def _note(recorder: Recorder, raw: Any, region: ByteRegion, mode: Mode) -> None:
    recorder.load += COMMAND_COST
    if tracker := getattr(raw, "wgsl_tracker", None):
        start, end = region.span
        # The shader's stand-in for a buffer without STORAGE goes back whole.
        is_exact = raw.usage & USAGE["STORAGE"] or (
            region.is_dense and region.unit == 4
        )
        recorder.log.add(
            Use(tracker, (start, end) if is_exact else (0, raw.size), mode)
        )


def _upload(recorder: Recorder, data: NDArray) -> tuple[Any, int]:
    """Flat bytes, where a command can read them."""
    if len(data) <= CHUNK_SIZE // 16:
        return recorder.arena.place(data.data)
    raw, whole = recorder.temporary(len(data)), len(data) // 4 * 4
    recorder.write_first(raw, 0, data[:whole])
    if whole < len(data):
        recorder.write_first(raw, whole, data[whole:].tobytes().ljust(4, b"\0"))
    return raw, 0


def store(recorder: Recorder, raw: Any, region: ByteRegion, rows: NDArray) -> None:
    """`rows` has the region's shape and then bytes. It may be a broadcast view."""
    repeats = 0 in rows.strides[:-1] and rows.size > CHUNK_SIZE // 16
    if region.is_dense and not repeats:
        _store_dense(recorder, raw, region.offset, rows.ravel())
    elif region.unit == 4 and (
        math.prod(region.shape) <= _MAX_SEPARATE_ROWS
        or not raw.usage & (USAGE["STORAGE"] | USAGE["COPY_SRC"])
    ):
        starts = region.starts().tolist()
        for start, row in zip(starts, rows.reshape(-1, region.size), strict=True):
            _store_dense(recorder, raw, start, row.ravel())
    else:
        _scatter(recorder, raw, region, rows)


def _store_dense(recorder: Recorder, raw: Any, offset: int, data: NDArray) -> None:
    head = min(-offset % 4, len(data))
    end = len(data) - (len(data) - head) % 4
    if head < end:
        words, start = data[head:end], offset + head
        if recorder.may_use(raw.wgsl_tracker, (start, start + len(words))):
            source, at = _upload(recorder, words)
            copy(
                recorder,
                source,
                ByteRegion(at, len(words)),
                raw,
                ByteRegion(start, len(words)),
            )
        else:
            recorder.write_first(raw, start, words)
    for first, last in (0, head), (end, len(data)):
        if first < last:  # these bytes share a word with a neighbour
            edge = ByteRegion(offset + first, last - first)
            _scatter(recorder, raw, edge, data[first:last])


def _scatter(recorder: Recorder, raw: Any, region: ByteRegion, rows: NDArray) -> None:
    """A row that is repeated is uploaded once."""
    distinct = rows[tuple(slice(None if s else 1) for s in rows.strides[:-1])]
    source, offset = _upload(recorder, distinct.ravel())
    packed = ByteRegion.dense(offset, region.size, distinct.shape[:-1])
    axes = tuple(
        (count, stride if given > 1 else 0)
        for count, (given, stride) in zip(region.shape, packed.axes, strict=True)
    )
    copy(recorder, source, packed._replace(axes=axes), raw, region)


def clear(recorder: Recorder, raw: Any, offset: int, size: int) -> None:
    head = min(-offset % 4, size)
    end = size - (size - head) % 4
    if head < end:
        _note(recorder, raw, ByteRegion(offset + head, end - head), Mode.WRITE)
        recorder.encoder().clear_buffer(raw, offset + head, end - head)
    for first, last in (0, head), (end, size):
        _store_dense(recorder, raw, offset + first, np.zeros(last - first, np.uint8))


def copy(
    recorder: Recorder, source: Any, read: ByteRegion, target: Any, written: ByteRegion
) -> None:
    """The regions have one shape. In one buffer they may overlap."""
    if source is target:
        source, aside = recorder.temporary(read.nbytes), read.packed
        copy(recorder, target, read, source, aside)
        read = aside
    _note(recorder, source, read, Mode.READ)
    _note(recorder, target, written, Mode.WRITE)
    if read.is_dense and written.is_dense and read.unit == written.unit == 4:
        recorder.encoder().copy_buffer_to_buffer(
            source, read.offset, target, written.offset, read.nbytes
        )
    else:
        copy_rows(recorder, source, read, target, written)
