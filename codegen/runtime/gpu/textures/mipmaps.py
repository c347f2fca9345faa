"""Work out a texture's smaller levels on the GPU.

The texels go through a buffer as they are stored, and a shader averages them there. So
it needs no view, no sampler and no usage but copying, and serves every format alike.
"""

from __future__ import annotations

import itertools
import math
import re
import struct
from collections.abc import Sequence
from typing import NamedTuple

from ...codecs.ndarrays import Shape, round_up
from ..buffers.allocation import Allocation
from ..commands.calls import BindGroup, BufferEntry, Call
from ..commands.ordering import CommandList
from ..commands.records import Action, EncoderMethod
from ..device import quirks
from ..device.native import MIB, USAGE
from ..device.resources import Mode, Subresources, Use
from .texels import ROW_ALIGNMENT, block_of

_WHERE = "(mipmaps)"
_MAX_SCRATCH = 32 * MIB
_SIDE = 8  # threads in x and in y
_LEVEL_ALIGNMENT = 512  # D3D12 splits a copy that starts anywhere else
_STEP = struct.Struct("<28I")
_SHADER = """
// Where a box of one level's texels lies in `data`. Offsets and strides count bytes.
struct Stored { corner: vec3u, offset: u32, row: u32, image: u32, unused: vec2u }
struct Step {
    source: Stored,
    sink: Stored,
    first: vec4u,  // the texels to work out, up to `end`
    end: vec4u,
    source_size: vec4u,  // 1 along an axis that is not halved
}
@group(0) @binding(0) var<uniform> step: Step;
@group(0) @binding(1) var<storage, read_write> data: array<u32>;

const BYTES = CHANNELS * BITS / 8;
const TEXELS = max(1u, 4 / BYTES);  // for each thread, which writes only whole words
const SIGN = select(0u, 1u << (BITS - 1), IS_SIGNED);

// The sum of both parts. An f32 alone cannot hold an integer of 32 bits.
struct Mean { whole: vec4u, part: vec4f }

fn address(stored: Stored, at: vec3u) -> u32 {
    let inner = at - stored.corner;
    return stored.offset + dot(inner, vec3(BYTES, stored.row, stored.image));
}

fn load(at: vec3u) -> Mean {
    let start = address(step.source, at);
    let bytes = start + min(vec4u(0, 1, 2, 3), vec4u(CHANNELS - 1)) * (BITS / 8);
    let index = bytes / 4;
    let words = vec4(data[index.x], data[index.y], data[index.z], data[index.w]);
    let bits = (words >> (bytes % 4 * 8)) & vec4(0xffffffffu >> (32 - BITS));
    return decoded(bits ^ vec4(SIGN));
}

// A texel covers two of the level before it. At an odd size it covers parts of three.
struct Taps { first: u32, count: u32, weights: vec3u, total: u32 }

fn taps(at: u32, size: u32) -> Taps {
    if size == 1 { return Taps(at, 1, vec3(1, 0, 0), 1); }
    if size % 2 == 0 { return Taps(2 * at, 2, vec3(1, 1, 0), 2); }
    return Taps(2 * at, 3, vec3(size / 2 - at, size / 2, at + 1), size);
}

fn plus(sum: Mean, value: Mean, along: Taps, tap: u32) -> Mean {
    let weight = along.weights[tap];
    let share = f32(weight) / f32(along.total);
    if BITS < 32 { return Mean(vec4u(), sum.part + share * value.part); }
    let rest = value.part + vec4f(value.whole % along.total);
    let whole = value.whole / along.total * weight;
    return Mean(sum.whole + whole, sum.part + share * rest);
}

fn average(at: vec3u) -> vec4u {
    let x = taps(at.x, step.source_size.x);
    let y = taps(at.y, step.source_size.y);
    let z = taps(at.z, step.source_size.z);
    var volume = Mean();
    for (var k = 0u; k < z.count; k++) {
        var image = Mean();
        for (var j = 0u; j < y.count; j++) {
            var row = Mean();
            for (var i = 0u; i < x.count; i++) {
                let texel = load(vec3(x.first + i, y.first + j, z.first + k));
                row = plus(row, texel, x, i);
            }
            image = plus(image, row, y, j);
        }
        volume = plus(volume, image, z, k);
    }
    return encoded(volume) ^ vec4(SIGN);
}

@compute @workgroup_size(SIDE, SIDE)
fn main(@builtin(global_invocation_id) id: vec3u) {
    for (var texel = 0u; texel < TEXELS; texel++) {
        let at = step.sink.corner + vec3(id.x * TEXELS + texel, id.yz);
        if all(at >= step.first.xyz) && all(at < step.end.xyz) {
            let channels = average(at);
            for (var channel = 0u; channel < CHANNELS; channel++) {
                let byte = address(step.sink, at) + channel * (BITS / 8);
                let word = &data[byte / 4];
                *word = insertBits(*word, channels[channel], byte % 4 * 8, BITS);
            }
        }
    }
}
"""
_NARROW = """
fn decoded(bits: vec4u) -> Mean { return Mean(vec4u(), vec4f(bits)); }
fn encoded(mean: Mean) -> vec4u { return vec4u(round(mean.part)); }
"""
_WIDE = """
fn decoded(bits: vec4u) -> Mean { return Mean(bits, vec4f()); }
fn encoded(mean: Mean) -> vec4u { return mean.whole + vec4u(round(mean.part)); }
"""
_FLOAT = """
fn decoded(bits: vec4u) -> Mean { return Mean(vec4u(), bitcast<vec4f>(bits)); }
fn encoded(mean: Mean) -> vec4u { return bitcast<vec4u>(mean.part); }
"""
_HALF = """
fn decoded(bits: vec4u) -> Mean {
    let pairs = bits.xz | (bits.yw << vec2(16));
    return Mean(vec4u(), vec4(unpack2x16float(pairs.x), unpack2x16float(pairs.y)));
}
fn encoded(mean: Mean) -> vec4u {
    let pairs = vec2(pack2x16float(mean.part.xy), pack2x16float(mean.part.zw));
    return pairs.xxyy >> vec4(0, 16, 0, 16);
}
"""
_SRGB = """
fn decoded(bits: vec4u) -> Mean {
    let c = vec3f(bits.rgb) / 255;
    let curve = pow((c + 0.055) / 1.055, vec3(2.4));
    let light = select(curve, c / 12.92, c <= vec3(0.04045));
    return Mean(vec4u(), vec4(light, f32(bits.a)));
}
fn encoded(mean: Mean) -> vec4u {
    let light = mean.part.rgb;
    let curve = 1.055 * pow(max(light, vec3(0.003)), vec3(1 / 2.4)) - 0.055;
    let c = select(curve, light * 12.92, light <= vec3(0.0031308));
    return vec4u(round(vec4(c * 255, mean.part.a)));
}
"""

Box = tuple[range, ...]
"""Texels in x, y and z. The z of a texture with layers counts those."""


def require_averageable(format: str, where: str) -> None:
    if not re.match(r"(r|rg|rgba|bgra)(8|16|32)", format):
        raise ValueError(
            f"{where}: cannot average the texels of {format} for its mipmaps. Make it "
            "with size=, and write each level through .view(mip_level=)"
        )


def _shader(format: str) -> str:
    scalar, channels, *_ = block_of(format)
    if format.endswith("-srgb"):
        conversions = _SRGB
    elif scalar.is_float:
        conversions = _FLOAT if scalar.size == 4 else _HALF
    else:
        conversions = _WIDE if scalar.size == 4 else _NARROW
    is_signed = "true" if scalar.dtype.kind == "i" else "false"
    constants = f"""const CHANNELS = {channels}u; const BITS = {8 * scalar.size}u;
        const IS_SIGNED = {is_signed}; const SIDE = {_SIDE};"""
    return constants + _SHADER + conversions


class _Level(NamedTuple):
    """A level's share of the work."""

    number: int
    halved_size: Shape
    """Its size, but 1 along an axis that the next level does not halve."""
    changed: Box
    stored: Box
    """`changed`, with the neighbours that the next level needs."""
    offset: int
    row: int
    """The bytes from one row of `stored` to the next, in the scratch buffer."""

    @property
    def image(self) -> int:
        return self.row * len(self.stored[1])

    @property
    def end(self) -> int:
        return self.offset + self.image * len(self.stored[2])

    @property
    def for_shader(self) -> tuple[int, ...]:
        corner = (axis.start for axis in self.stored)
        return *corner, self.offset, self.row, self.image, 0, 0


def _covering(texels: range, size: int) -> range:
    """The texels of the next level that depend on these."""
    if size == 1:
        return texels
    first = max(0, texels.start - size % 2) // 2
    return range(first, min((texels.stop + 1) // 2, size // 2))


def _covered(texels: range, size: int) -> range:
    """The texels of a level of `size` on which these of the next level depend."""
    if size == 1:
        return texels
    return range(2 * texels.start, 2 * texels.stop + size % 2)


class Averager:
    """For one format on one device."""

    def __init__(self, commands: CommandList, format: str) -> None:
        device = commands.device
        block = block_of(format)
        self._commands = commands
        self._texel_size = block.channels * block.scalar.size
        buffers = [{"has_dynamic_offset": True}, {"type": "storage"}]
        self._layout = commands.layouts.bind_group_layout(
            [
                {"binding": number, "visibility": "COMPUTE", "buffer": buffer}
                for number, buffer in enumerate(buffers)
            ]
        )
        self._pipeline = device.create_compute_pipeline(
            layout=quirks.pipeline_layout(device, [self._layout], 0),
            compute={"module": device.create_shader_module(code=_shader(format))},
        )

    def fill(self, texture: Use, changed: Box) -> None:
        """Bring the levels of `texture` up to date with a change to the first of them.

        The caller holds the command list's lock.
        """
        levels = self._plan(texture, changed)
        if levels[-1].end <= _MAX_SCRATCH:
            self._run(texture, levels)
            return
        axis = max(range(3), key=lambda axis: len(changed[axis]))
        middle = len(changed[axis]) // 2
        for half in changed[axis][:middle], changed[axis][middle:]:
            self.fill(texture, (*changed[:axis], half, *changed[axis + 1 :]))

    def _plan(self, texture: Use, changed: Box) -> list[_Level]:
        assert isinstance(texture.part, Subresources)
        numbers = texture.part.levels
        raw = texture.resource.texture
        width, height, depth = raw.size
        if raw.dimension != "3d":
            depth = 1
        levels = []
        offset = 0
        for number in numbers:
            size = tuple(max(1, each >> number) for each in (width, height, depth))
            following = tuple(map(_covering, changed, size))
            stored = changed
            if number != numbers[-1]:
                stored = tuple(map(_covered, following, size))
            row = round_up(ROW_ALIGNMENT, len(stored[0]) * self._texel_size)
            levels.append(_Level(number, size, changed, stored, offset, row))
            offset = round_up(_LEVEL_ALIGNMENT, levels[-1].end)
            changed = following
        return levels

    def _run(self, texture: Use, levels: Sequence[_Level]) -> None:
        commands = self._commands
        size = levels[-1].end
        steps = Allocation.new(commands.device, _STEP.size, USAGE["UNIFORM"], _WHERE)
        with Allocation.scratch(commands, size, _WHERE) as scratch:
            data = Use(scratch.resource, 0, size, Mode.WRITE, _WHERE)
            step = Use(steps.resource, 0, steps.end, Mode.READ, _WHERE)
            entries = {0: BufferEntry(step, True), 1: BufferEntry(data)}
            group = BindGroup(
                commands.device, commands.uniforms, 0, self._layout, entries
            )
            call = Call(self._pipeline, _WHERE, [group])
            for level in levels:
                if level is levels[0] or level.stored != level.changed:
                    corner, rows, extent = _copy_arguments(texture, data, level)
                    copy = EncoderMethod(
                        "copy_texture_to_buffer", (corner, rows, extent)
                    )
                    commands.add(copy, [texture._replace(mode=Mode.READ), data])
            for source, sink in itertools.pairwise(levels):
                steps.write(0, _step(source, sink))
                action = Action("dispatch_workgroups", self._workgroups(sink))
                commands.check_and_append_work(
                    commands.runs, call, call.windows, action
                )
            for level in levels[1:]:
                corner, rows, extent = _copy_arguments(texture, data, level)
                copy = EncoderMethod("copy_buffer_to_texture", (rows, corner, extent))
                commands.add(copy, [texture, data])

    def _workgroups(self, level: _Level) -> tuple[int, int, int]:
        width, height, depth = map(len, level.stored)
        texels = max(1, 4 // self._texel_size)
        return math.ceil(width / texels / _SIDE), math.ceil(height / _SIDE), depth


def _step(source: _Level, sink: _Level) -> bytes:
    first = (axis.start for axis in sink.changed)
    end = (axis.stop for axis in sink.changed)
    stored = *source.for_shader, *sink.for_shader
    return _STEP.pack(*stored, *first, 0, *end, 0, *source.halved_size, 0)


def _copy_arguments(texture: Use, data: Use, level: _Level) -> tuple[object, ...]:
    """The texture's side, the buffer's side and the size."""
    corner = {
        "texture": texture.resource.texture,
        "mip_level": level.number,
        "origin": tuple(axis.start for axis in level.stored),
    }
    rows = {
        "buffer": data.resource.buffer,
        "offset": level.offset,
        "bytes_per_row": level.row,
        "rows_per_image": len(level.stored[1]),
    }
    return corner, rows, tuple(map(len, level.stored))


def averager(commands: CommandList, format: str) -> Averager:
    key = Averager, format
    if key not in commands.helpers:
        commands.helpers[key] = Averager(commands, format)
    found = commands.helpers[key]
    assert isinstance(found, Averager)
    return found
