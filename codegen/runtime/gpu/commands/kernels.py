"""Two small shaders, for what copy commands cannot do.

Those move only whole, adjacent words, and cannot stand within a pass.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..device import native, quirks
from ..device.native import Device
from .regions import ByteRegion

_THREADS = 256
_MAX_WORKGROUPS = 1 << 15
_MAIN = f"""
@compute @workgroup_size({_THREADS})
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) n: vec3u) {{
    thread(id.y * n.x * {_THREADS} + id.x);
}}
"""
# Each thread copies one unit. An axis is (count, source stride, target stride).
_COPY = """
struct Job { total: u32, source: u32, sink: u32, axes: array<vec4u, RANK> }
@group(GROUP) @binding(0) var<uniform> job: Job;
@group(GROUP) @binding(1) var<storage> source: array<u32>;
@group(GROUP) @binding(2) var<storage, read_write> sink: array<WORD>;

fn thread(index: u32) {
    if index >= job.total { return; }
    var rest = index;
    var at = vec2(job.source, job.sink);
    for (var axis = RANK - 1; axis > 0; axis--) {
        at += rest % job.axes[axis].x * job.axes[axis].yz;
        rest /= job.axes[axis].x;
    }
    store(at + rest * job.axes[0].yz);
}
"""
_STORE_WORD = "alias WORD = u32; fn store(at: vec2u) { sink[at.y] = source[at.x]; }"
# Two threads may share a word, so each changes only its own bits.
_STORE_PART = """
alias WORD = atomic<u32>;
fn store(at: vec2u) {
    let word = at * UNIT / 4;
    let shift = at * UNIT % 4 * 8;
    let mask = (1u << (8 * UNIT)) - 1;
    atomicAnd(&sink[word.y], ~(mask << shift.y));
    atomicOr(&sink[word.y], ((source[word.x] >> shift.x) & mask) << shift.y);
}
"""
# The arena starts with the offset and length of a table, which has a row for each slot.
_FILL = """
@group(GROUP) @binding(0) var<storage, read_write> arena: array<u32>;

fn thread(index: u32) {
    if index >= arena[1] { return; }
    let row = arena[0] / 4 + 4 * index;
    let slot = arena[row] / 4;
    let base = arena[row + 1] / 4;
    let mask = arena[row + 2] / 4;
    for (var i = 0u; i < arena[row + 3] / 4; i++) {
        arena[slot + i] |= arena[base + i] & ~arena[mask + i];
    }
}
"""
_SINK = {"type": "storage"}
_COPY_BINDINGS = (
    {"type": "uniform", "has_dynamic_offset": True},
    {"type": "read-only-storage", "has_dynamic_offset": True},
    _SINK,
)


class Job(NamedTuple):
    pipeline: Any
    bind_group: Any
    workgroups: tuple[int, int]


class Kernels:
    def __init__(self, device: Device) -> None:
        self._device = device
        self.group = 0 if quirks.binds_gaps() else 3
        """The number of their bind group. At a high one, the user's stay bound."""
        self._pipelines: dict[str, tuple[Any, Any]] = {}
        self._alignment: int = device.limits["min-storage-buffer-offset-alignment"]
        self._limit: int = min(
            device.limits["max-storage-buffer-binding-size"], 1 << 30
        )

    def _job(
        self, code: str, bindings: Sequence[Any], resources: Sequence[Any], threads: int
    ) -> Job:
        device = self._device
        if code not in self._pipelines:
            entries = [
                {"binding": number, "visibility": "COMPUTE", "buffer": binding}
                for number, binding in enumerate(bindings)
            ]
            layout = device.create_bind_group_layout(entries=entries)
            gaps = [device.create_bind_group_layout(entries=[])] * self.group
            source = f"const GROUP = {self.group};{code}{_MAIN}"
            pipeline = device.create_compute_pipeline(
                layout=quirks.pipeline_layout(device, [*gaps, layout], 0),
                compute={"module": device.create_shader_module(code=source)},
            )
            self._pipelines[code] = pipeline, layout
        pipeline, layout = self._pipelines[code]
        bind_group = native.bind_group(device, layout, dict(enumerate(resources)))
        count = -(-threads // _THREADS)
        counts = min(count, _MAX_WORKGROUPS), -(-count // _MAX_WORKGROUPS)
        return Job(pipeline, bind_group, counts)

    def fill(self, arena: Any, slots: int, size: int) -> Job:
        return self._job(_FILL, [_SINK], [{"buffer": arena, "size": size}], slots)

    def _window(self, raw: Any, region: ByteRegion) -> dict[str, Any]:
        """The part of a buffer that the shader binds to reach a region."""
        start, end = region.span
        start -= start % self._alignment
        return {"buffer": raw, "offset": start, "size": end + -end % 4 - start}

    def copy(
        self, arena: Any, source: Any, read: ByteRegion, sink: Any, written: ByteRegion
    ) -> Iterator[tuple[Job, bytes]]:
        """Each job with its uniform. The regions have one shape, in two buffers."""
        windows = self._window(source, read), self._window(sink, written)
        if max(window["size"] for window in windows) > self._limit:
            for first, second in zip(read.halves(), written.halves(), strict=True):
                yield from self.copy(arena, source, first, sink, second)
            return
        unit = min(read.unit, written.unit)
        axes = [
            (count, first // unit, second // unit)
            for (count, first), (_, second) in zip(read.axes, written.axes, strict=True)
        ]
        axes.append((read.size // unit, 1, 1))
        axes = [axis for axis in axes if axis[0] > 1] or axes[-1:]
        total = math.prod(count for count, _, _ in axes)
        first_unit = (read.offset - windows[0]["offset"]) // unit
        head = total, first_unit, (written.offset - windows[1]["offset"]) // unit
        uniform = b"".join(struct.pack("<3i4x", *row) for row in [head, *axes])
        code = f"const RANK = {len(axes)}; const UNIT = {unit};{_COPY}"
        code += _STORE_WORD if unit == 4 else _STORE_PART
        resources = [{"buffer": arena, "size": len(uniform)}, *windows]
        yield self._job(code, _COPY_BINDINGS, resources, total), uniform
