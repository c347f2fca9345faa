"""A small shader that copies between regions, and touches no byte beside them.

Copy commands move only whole, adjacent words. This one serves columns and f16.
"""

from __future__ import annotations

import math
import struct
from typing import Any

from ..device.native import USAGE
from .recorder import Recorder
from .regions import ByteRegion

_THREADS = 256
_MAX_WORKGROUPS = 1 << 15
# Each thread copies one unit. An axis is (count, source stride, target stride).
_SHADER = """
struct Job { total: u32, source: u32, sink: u32, axes: array<vec4u, RANK> }
@group(0) @binding(0) var<uniform> job: Job;
@group(0) @binding(1) var<storage> source: array<u32>;
@group(0) @binding(2) var<storage, read_write> sink: array<WORD>;

@compute @workgroup_size(THREADS)
fn copy(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) n: vec3u) {
    var rest = id.y * n.x * THREADS + id.x;
    if rest >= job.total { return; }
    var at = vec2(job.source, job.sink);
    for (var axis = RANK - 1; axis > 0; axis--) {
        at += rest % job.axes[axis].x * job.axes[axis].yz;
        rest /= job.axes[axis].x;
    }
    at += rest * job.axes[0].yz;
    STORE
}
"""
_STORE_WORD = "sink[at.y] = source[at.x];"
# Two threads may share a word, so each changes only its own bits.
_STORE_PART = """
    let word = at * UNIT / 4;
    let shift = at * UNIT % 4 * 8;
    let mask = (1u << (8 * UNIT)) - 1;
    atomicAnd(&sink[word.y], ~(mask << shift.y));
    atomicOr(&sink[word.y], ((source[word.x] >> shift.x) & mask) << shift.y);
"""


def _pipeline(recorder: Recorder, rank: int, unit: int) -> tuple[Any, Any]:
    kernels, device = recorder.state.kernels, recorder.state.device
    if (rank, unit) not in kernels:
        code = f"const RANK = {rank}; const UNIT = {unit}; const THREADS = {_THREADS};"
        code += f"alias WORD = {'u32' if unit == 4 else 'atomic<u32>'};"
        code += _SHADER.replace("STORE", _STORE_WORD if unit == 4 else _STORE_PART)
        stage = {
            "module": device.create_shader_module(code=code),
            "entry_point": "copy",
        }
        pipeline = device.create_compute_pipeline(layout="auto", compute=stage)
        kernels[rank, unit] = pipeline, pipeline.get_bind_group_layout(0)
    found: tuple[Any, Any] = kernels[rank, unit]
    return found


class _Window:
    """The part of a buffer that the shader binds to reach a region."""

    def __init__(self, recorder: Recorder, raw: Any, region: ByteRegion) -> None:
        start, end = region.span
        limits = recorder.state.device.limits
        self.start = start - start % limits["min-storage-buffer-offset-alignment"]
        self.size = end + -end % 4 - self.start
        self.fits = self.size <= min(limits["max-storage-buffer-binding-size"], 1 << 30)
        self.binding = {"buffer": raw, "offset": self.start, "size": self.size}
        self._recorder, self._raw = recorder, raw

    def borrow(self) -> None:
        """Bind a copy, for a buffer that was made without STORAGE."""
        if not self._raw.usage & USAGE["STORAGE"]:
            copy = self._recorder.temporary(self.size)
            encoder = self._recorder.encoder()
            encoder.copy_buffer_to_buffer(self._raw, self.start, copy, 0, self.size)
            self.binding = {"buffer": copy, "offset": 0, "size": self.size}

    def give_back(self) -> None:
        if (copy := self.binding["buffer"]) is not self._raw:
            encoder = self._recorder.encoder()
            encoder.copy_buffer_to_buffer(copy, 0, self._raw, self.start, self.size)


def copy_rows(
    recorder: Recorder, source: Any, read: ByteRegion, target: Any, written: ByteRegion
) -> None:
    """The regions have one shape, and lie in different buffers."""
    reading = _Window(recorder, source, read)
    writing = _Window(recorder, target, written)
    if not (reading.fits and writing.fits):
        for read_half, written_half in zip(
            read.halves(), written.halves(), strict=True
        ):
            copy_rows(recorder, source, read_half, target, written_half)
        return
    unit = min(read.unit, written.unit)
    axes = [
        (count, first // unit, second // unit)
        for (count, first), (_, second) in zip(
            (*read.axes, (read.size // unit, unit)),
            (*written.axes, (0, unit)),
            strict=True,
        )
        if count > 1
    ] or [(1, 0, 0)]
    total = math.prod(count for count, _, _ in axes)
    starts = (read.offset - reading.start) // unit, (
        written.offset - writing.start
    ) // unit
    job = b"".join(struct.pack("<3i4x", *row) for row in [(total, *starts), *axes])
    chunk, offset = recorder.arena.place(job)

    pipeline, layout = _pipeline(recorder, len(axes), unit)
    reading.borrow()
    writing.borrow()
    job_binding = {"buffer": chunk, "offset": offset, "size": len(job)}
    resources = job_binding, reading.binding, writing.binding
    bind_group = recorder.state.device.create_bind_group(
        layout=layout,
        entries=[{"binding": i, "resource": each} for i, each in enumerate(resources)],
    )
    workgroups = -(-total // _THREADS)
    compute_pass = recorder.encoder().begin_compute_pass()
    compute_pass.set_pipeline(pipeline)
    compute_pass.set_bind_group(0, bind_group)
    compute_pass.dispatch_workgroups(
        min(workgroups, _MAX_WORKGROUPS), -(-workgroups // _MAX_WORKGROUPS)
    )
    compute_pass.end()
    writing.give_back()
