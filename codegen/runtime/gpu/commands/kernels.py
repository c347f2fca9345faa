"""The small shader that copies any region of a buffer, also within a compute pass."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..device import native, quirks
from ..device.native import Device, wgpu
from .arena import Arena
from .regions import Axis, ByteRegion

_THREADS = 128
_MAX_WORKGROUPS = 1 << 15
# An axis is (count, source stride, sink stride).
_COPY = f"""
struct Parameters {{ total: u32, source: u32, sink: u32, axes: array<vec4u, RANK> }}
@group(GROUP) @binding(0) var<uniform> parameters: Parameters;
@group(GROUP) @binding(1) var<storage> source: array<u32>;
@group(GROUP) @binding(2) var<storage, read_write> sink: array<WORD>;

// Each thread copies one unit.
@compute @workgroup_size({_THREADS})
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) n: vec3u) {{
    var rest = id.y * n.x * {_THREADS} + id.x;
    if rest >= parameters.total {{ return; }}
    var at = vec2(parameters.source, parameters.sink);
    for (var axis = RANK - 1; axis > 0; axis--) {{
        at += rest % parameters.axes[axis].x * parameters.axes[axis].yz;
        rest /= parameters.axes[axis].x;
    }}
    store(at + rest * parameters.axes[0].yz);
}}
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
_BUFFERS = (
    {"type": "uniform", "has_dynamic_offset": True},
    {"type": "read-only-storage", "has_dynamic_offset": True},
    {"type": "storage"},
)
_ROW = struct.Struct("<3i4x")


class Span(NamedTuple):
    """A region of a certain buffer."""

    buffer: wgpu.GPUBuffer
    region: ByteRegion


@dataclass(slots=True)
class Job:
    """One dispatch of the kernel."""

    pipeline: wgpu.GPUComputePipeline
    group: int
    """The number at which `bind_group` is set."""
    bind_group: wgpu.GPUBindGroup
    offsets: tuple[int, int]
    """That of its `Parameters` in the values arena, and one to shift its source by."""
    workgroups: tuple[int, int]

    def shifted(self, shift: int) -> Job:
        """The same job, but for the bytes that lie `shift` further on in its source."""
        offsets = self.offsets[0], shift
        return Job(self.pipeline, self.group, self.bind_group, offsets, self.workgroups)


class _Axis(NamedTuple):
    """The strides count units."""

    length: int
    source_stride: int
    sink_stride: int


class _Variant(NamedTuple):
    rank: int
    unit: int
    """The bytes that one thread copies: 1, 2 or 4."""


class Kernels:
    """`place` puts bytes into the arena `values`, and gives their offset."""

    def __init__(
        self, device: Device, values: Arena, place: Callable[[bytes], int]
    ) -> None:
        self._device = device
        self._values = values
        self._place = place
        self._group = 0 if quirks.binds_gaps() else 3
        """The number of the bind group. At a high one, the user's groups stay bound."""
        self._alignment: int = device.limits["min-storage-buffer-offset-alignment"]
        self._limit: int = min(
            device.limits["max-storage-buffer-binding-size"], 1 << 30
        )
        entries = [
            {"binding": number, "visibility": "COMPUTE", "buffer": buffer}
            for number, buffer in enumerate(_BUFFERS)
        ]
        self._layout = device.create_bind_group_layout(entries=entries)
        self._pipelines: dict[_Variant, wgpu.GPUComputePipeline] = {}

    def _pipeline(self, variant: _Variant) -> wgpu.GPUComputePipeline:
        if variant not in self._pipelines:
            device = self._device
            gaps = [device.create_bind_group_layout(entries=[])] * self._group
            constants = {
                "GROUP": self._group,
                "RANK": variant.rank,
                "UNIT": variant.unit,
            }
            code = "".join(f"const {name} = {n};" for name, n in constants.items())
            code += _COPY + (_STORE_WORD if variant.unit == 4 else _STORE_PART)
            self._pipelines[variant] = device.create_compute_pipeline(
                layout=quirks.pipeline_layout(device, [*gaps, self._layout], 0),
                compute={"module": device.create_shader_module(code=code)},
            )
        return self._pipelines[variant]

    def _bound_bytes(self, region: ByteRegion) -> range:
        """The part of a buffer that the shader binds to reach a region."""
        start, end = region.word_span
        return range(start - start % self._alignment, end)

    def fill(self, words: Span) -> Job:
        """A copy of one word of the values arena to each of `words`."""
        count = words.region.size // 4
        one_word = ByteRegion(0, 4, (Axis(count, 0),))
        each_word = ByteRegion(words.region.offset, 4, (Axis(count, 4),))
        return self._job(
            Span(self._values.raw, one_word), Span(words.buffer, each_word)
        )

    def copy(self, read: Span, written: Span) -> Iterator[Job]:
        """The regions have one shape, and lie in two buffers."""
        sizes = [len(self._bound_bytes(span.region)) for span in (read, written)]
        if max(sizes) <= self._limit:
            yield self._job(read, written)
            return
        halves = zip(read.region.halves(), written.region.halves(), strict=True)
        for source, sink in halves:
            yield from self.copy(Span(read.buffer, source), Span(written.buffer, sink))

    def _job(self, read: Span, written: Span) -> Job:
        unit = min(read.region.unit, written.region.unit)
        axes = _axes(read.region, written.region, unit)
        total = math.prod(axis.length for axis in axes)
        source = self._bound_bytes(read.region)
        sink = self._bound_bytes(written.region)
        parameters = _ROW.pack(
            total,
            (read.region.offset - source.start) // unit,
            (written.region.offset - sink.start) // unit,
        )
        parameters += b"".join(_ROW.pack(*axis) for axis in axes)
        resources = {
            0: {"buffer": self._values.raw, "size": len(parameters)},
            1: {"buffer": read.buffer, "offset": source.start, "size": len(source)},
            2: {"buffer": written.buffer, "offset": sink.start, "size": len(sink)},
        }
        count = math.ceil(total / _THREADS)
        return Job(
            self._pipeline(_Variant(len(axes), unit)),
            self._group,
            native.bind_group(self._device, self._layout, resources),
            (self._place(parameters), 0),
            (min(count, _MAX_WORKGROUPS), math.ceil(count / _MAX_WORKGROUPS)),
        )


def _axes(read: ByteRegion, written: ByteRegion, unit: int) -> Sequence[_Axis]:
    """Those of both regions, with one more for the units of a row."""
    axes = [
        _Axis(source.length, source.stride // unit, sink.stride // unit)
        for source, sink in zip(read.axes, written.axes, strict=True)
    ]
    axes.append(_Axis(read.size // unit, 1, 1))
    return [axis for axis in axes if axis.length > 1] or axes[-1:]
