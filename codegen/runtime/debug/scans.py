"""Find the NaNs and infinities that a buffer has gained, without downloading it."""

from __future__ import annotations

import functools
import math

import numpy as np

from ..codecs.base import Codec
from ..codecs.composites import MatrixCodec
from ..codecs.layout import StructLayout
from ..gpu.binding.buffer_variables import BufferVariable
from ..gpu.buffers.allocation import Allocation
from ..gpu.buffers.contents import ARRAYS
from ..gpu.commands.calls import BindGroup, BufferEntry, Call
from ..gpu.commands.ordering import CommandList
from ..gpu.commands.records import Action
from ..gpu.device.native import USAGE, wgpu
from ..gpu.device.resources import Mode, Use

_WHERE = "(NaN checks)"
_SORTS = "NaN", "infinity"
# A thread takes 32 bytes, so that no vector lies across two. `marks` keeps two bits for
# each half of a word, from one scan to the next. A float is known by its upper half.
_SCAN = """
@group(0) @binding(0) var<storage> data: array<u32>;
@group(0) @binding(1) var<storage, read_write> marks: array<u32>;
@group(0) @binding(2) var<storage, read_write> log: array<atomic<u32>>;

// The size of the float that holds a byte, and the byte's offset in its member.
fn float_at(byte: u32) -> vec2u {
    var at = byte;
    FINDER
    return vec2u();
}

// 1 for NaN, 2 for infinity, and else 0.
fn sort_of(at: u32, size: u32) -> u32 {
    var bits = data[at / 4] & 0x7fffffff;
    var infinity = 0x7f800000u;
    if size == 2 {
        bits = extractBits(data[at / 4], at % 4 * 8, 15u);
        infinity = 0x7c00;
    } else if size == 8 {
        bits |= u32(data[at / 4 - 1] != 0);
        infinity = 0x7ff00000;
    }
    return u32(bits > infinity) + 2 * u32(bits == infinity);
}

fn scan(chunk: u32) {
    var suspects = 0u;
    for (var k = 0u; k < 8; k++) {
        let at = 8 * chunk + k;
        let word = select(0u, data[at], at < arrayLength(&data));
        suspects |= u32(HAS_F16 && (word & 0x7c00) == 0x7c00) << (2 * k);
        suspects |= u32((word & 0x7c000000) == 0x7c000000) << (2 * k + 1);
    }
    var now = 0u;
    var latest = vec2(0xffffffffu);
    let before = marks[chunk];
    for (; suspects != 0; suspects &= suspects - 1) {
        let half = firstTrailingBit(suspects);
        let at = 32 * chunk + 2 * half;
        let float = float_at(at);
        if float.x == 0 || (float.y + 2) % float.x != 0 { continue; }
        let sort = sort_of(at, float.x);
        let member = at - float.y;
        now |= sort << (2 * half);
        if ((sort << (2 * half)) & ~before) != 0 && latest[sort - 1] != member {
            // FXC cannot store to a vector by a variable index.
            latest = select(latest, vec2(member), vec2(sort) == vec2(1, 2));
            atomicAdd(&log[SLOT + 2 * sort - 2], 1u);
            atomicMax(&log[SLOT + 2 * sort - 1], ~member);
        }
    }
    marks[chunk] = now;
    if before != 0 { atomicStore(&log[SLOT + 4], 1u); }
    if now != 0 { atomicStore(&log[SLOT + 5], 1u); }
}

@compute @workgroup_size(128)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) n: vec3u) {
    let chunk = id.y * n.x * 128 + id.x;
    if 8 * chunk < arrayLength(&data) { scan(chunk); }
}
"""


def has_floats(codec: Codec) -> bool:
    return any(dtype.kind == "f" for dtype in codec.leaf.scalar_dtypes)


def _finder(codec: Codec) -> str:
    """WGSL that returns if the byte `at` lies in one of the type's floats."""
    if isinstance(codec, MatrixCodec):
        codec = codec.cols
    if isinstance(codec, StructLayout):
        return " else ".join(
            f"if at >= {m.offset}u {{ at -= {m.offset}u; {_finder(m.type)} }}"
            for m in reversed(codec.members)
        )
    if not has_floats(codec):
        return ""
    within = f"at < {codec.size}u" if codec.size else "true"
    if isinstance(codec, ARRAYS):
        return f"if {within} {{ at %= {codec.stride}u; {_finder(codec.element)} }}"
    return f"if {within} {{ return vec2({codec.leaf.size}u, at); }}"


def _path(codec: Codec, at: int) -> str:
    """The members and indices that lead to the byte `at`, such as `[3].speed`."""
    if isinstance(codec, MatrixCodec):
        codec = codec.cols
    if isinstance(codec, StructLayout):
        member = next(m for m in reversed(codec.members) if m.offset <= at)
        return f".{member.name}{_path(member.type, at - member.offset)}"
    if isinstance(codec, ARRAYS):
        return f"[{at // codec.stride}]{_path(codec.element, at % codec.stride)}"
    return ""


class Scan:
    """Counts the NaNs and infinities in a variable that the scan before did not see.

    The counts go to the log, from word `slot` on.
    """

    def __init__(
        self, commands: CommandList, variable: BufferVariable[object], slot: int
    ) -> None:
        self._commands = commands
        self.variable = variable
        self._slot = slot
        self._marks: Allocation | None = None
        self.reported: set[str] = set()
        """The sorts of finding that the user has been told of."""

    @functools.cached_property
    def _raw(self) -> wgpu.GPUComputePipeline:
        """On first use, since a variable that is only read rarely needs a scan."""
        device = self._commands.device
        type_ = self.variable.type
        has_f16 = any(dtype.itemsize == 2 for dtype in type_.leaf.scalar_dtypes)
        code = f"const SLOT = {self._slot}u; const HAS_F16 = {str(has_f16).lower()};"
        code += _SCAN.replace("FINDER", _finder(type_))
        stage = {"module": device.create_shader_module(code=code)}
        return device.create_compute_pipeline(layout="auto", compute=stage)

    @functools.cached_property
    def _layout(self) -> wgpu.GPUBindGroupLayout:
        return self._raw.get_bind_group_layout(0)

    def add(self, data: Use, log: Use) -> None:
        """Append one scan of `data` to the list. The caller holds the list's lock."""
        commands = self._commands
        device = commands.device
        chunks = math.ceil(data.size / 32)
        if self._marks is None or self._marks.end < 4 * chunks:
            self._marks = Allocation.new(device, 4 * chunks, USAGE["STORAGE"], _WHERE)
        marks = Use(self._marks.resource, 0, 4 * chunks, Mode.WRITE, _WHERE)
        uses = [data._replace(mode=Mode.READ), marks, log]
        entries = dict(enumerate(map(BufferEntry, uses)))
        bind_group = BindGroup(device, commands.uniforms, 0, self._layout, entries)
        count = math.ceil(chunks / 128)
        action = Action(
            "dispatch_workgroups", (min(count, 1024), math.ceil(count / 1024))
        )
        commands.check_and_append_work(
            commands.runs, Call(self._raw, _WHERE, [bind_group]), (), action
        )

    def findings(self, result: np.void, entry: str) -> dict[str, str]:
        """A message for "NaN" and for "infinity", if the variable has gained any."""
        found = {}
        # Each row has a count, and the first offset with its bits inverted.
        for what, (count, first) in zip(_SORTS, result["gained"], strict=True):
            if count:
                path = self.variable.name + _path(self.variable.type, int(~first))
                more = f", and to {count - 1:,} more" if count > 1 else ""
                found[what] = f"`{entry}` wrote {what} to {path}{more}"
        return found
