"""The buffer that a rewritten shader reports to: its WGSL, and how to read it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..codecs import scalars
from ..codecs.ndarrays import NDArray
from .shader import Shader

_MAX_CALLS = 256
_MAX_COUNT = 10**9  # a count that wrapped round could pass for none
_SUPPORT = """
alias $u32 = u32;
alias $i32 = i32;
alias $vec2i = vec2<i32>;
alias $vec3i = vec3<i32>;
struct $Index { count: atomic<u32>, index: u32, length: u32, thread: array<u32, 3> }
struct $Texel {
    count: atomic<u32>,
    given: array<i32, 4>,
    limits: array<u32, 4>,
    thread: array<u32, 3>,
}
struct $Call { site: u32, thread: array<u32, 3>, MEMBERS }
struct $Log {
    lengths: array<u32, ARRAYS>,
    indices: array<$Index, INDICES>,
    texels: array<$Texel, TEXELS>,
    count: atomic<u32>,
    calls: array<$Call, CALLS>,
}
@group(0) @binding(BINDING) var<storage, read_write> $log: $Log;
var<private> $thread: array<u32, 3>;
var<private> $lengths: array<u32, ARRAYS>;

fn $start(id: vec3<u32>) {
    $thread = array(id.x, id.y, id.z);
    $lengths = $log.lengths;
}

fn $check(site: u32, index: u32, length: u32) -> u32 {
    if index >= length {
        let found = &$log.indices[site];
        if atomicLoad(&(*found).count) < LIMIT {
            if atomicAdd(&(*found).count, 1u) == 0u {
                (*found).index = index;
                (*found).length = length;
                (*found).thread = $thread;
            }
        }
    }
    return index;
}

fn $check_texel(site: u32, given: vec4<i32>, limits: vec4<u32>) {
    let outside = vec4<u32>(given) >= limits;
    if outside.x | outside.y | outside.z | outside.w {
        let found = &$log.texels[site];
        if atomicLoad(&(*found).count) < LIMIT {
            if atomicAdd(&(*found).count, 1u) == 0u {
                (*found).given = array(given.x, given.y, given.z, given.w);
                (*found).limits = array(limits.x, limits.y, limits.z, limits.w);
                (*found).thread = $thread;
            }
        }
    }
}

fn $print(site: u32, call: $Call) {
    if atomicLoad(&$log.count) < LIMIT {
        let at = atomicAdd(&$log.count, 1u);
        if at < CALLS {
            $log.calls[at] = call;
            $log.calls[at].site = site;
            $log.calls[at].thread = $thread;
        }
    }
}
"""
_INDEX = [("count", "u4"), ("index", "i4"), ("length", "u4"), ("thread", "u4", 3)]
_TEXEL = [("count", "u4"), ("given", "i4", 4), ("limits", "u4", 4), ("thread", "u4", 3)]
_SCAN = [("gained", "u4", (2, 2)), ("had_any", "u4"), ("has_any", "u4")]


class Message(NamedTuple):
    """A text for the user about a line of `SOURCE`."""

    line: int
    text: str


def _place(entry: str, thread: np.ndarray, count: int) -> str:
    """The end of a finding: where it happened, and how often."""
    return f"in `{entry}`, thread {tuple(thread.tolist())}; {_counted(count, 'time')}"


def _counted(count: int, noun: str) -> str:
    if count >= _MAX_COUNT:
        return f"over {_MAX_COUNT:,} {noun}s"
    ending = "s" if count > 1 else ""
    return f"{count:,} {noun}{ending}"


def _thread_order(call: np.void) -> tuple[int, int, int]:
    x, y, z = call["thread"].tolist()
    return z, y, x


class Log:
    """The layout of the log buffer.

    The log has only scalars and arrays of them, which WGSL and C lay out alike. After
    the shader's part come the results of each of `scans`.
    """

    def __init__(self, shader: Shader, scans: int) -> None:
        self._shader = shader
        stored = [name.replace("bool", "u32") for name in shader.printed]
        self._members = "".join(f"v{n}: {name}, " for n, name in enumerate(stored))
        call: list[object] = [("site", "u4"), ("thread", "u4", 3)]
        for n, name in enumerate(stored):
            call.append((f"v{n}", getattr(scalars, name).dtype))
        parts = [
            ("lengths", "u4", (len(shader.arrays) or 1,)),
            ("indices", _INDEX, (len(shader.indices) or 1,)),
            ("texels", _TEXEL, (len(shader.texels) or 1,)),
            ("count", "u4"),
            ("calls", call, (_MAX_CALLS if shader.calls else 1,)),
            ("scans", _SCAN, (scans,)),
        ]
        self.dtype = np.dtype(parts, align=True)

    def wgsl(self, binding: int) -> str:
        """What the rewritten text needs after it."""
        values = {
            "MEMBERS": self._members,
            "ARRAYS": self.dtype["lengths"].shape[0],
            "INDICES": self.dtype["indices"].shape[0],
            "TEXELS": self.dtype["texels"].shape[0],
            "CALLS": self.dtype["calls"].shape[0],
            "BINDING": binding,
            "LIMIT": _MAX_COUNT,
            "$": "wgsl_codegen_",
        }
        text = _SUPPORT
        for name, value in values.items():
            text = text.replace(name, str(value))
        return text

    def scan_slot(self, number: int) -> int:
        """The first word of a scan's counts."""
        assert self.dtype.fields
        _, offset, *_ = self.dtype.fields["scans"]
        return (int(offset) + np.dtype(_SCAN).itemsize * number) // 4

    def empty(self, lengths: Sequence[int]) -> NDArray:
        """The words of a log with no findings, and with the arrays' `lengths`."""
        record = np.zeros(1, self.dtype)
        record["lengths"] = lengths or 0
        return record.view(np.uint32)

    def prints(self, record: np.void) -> Iterator[Message]:
        """What the shader printed, by thread and then in the order of the calls."""
        shader = self._shader
        count = int(record["count"])
        calls = sorted(record["calls"][:count], key=_thread_order)
        for site, thread, *numbers in calls:
            line, format = shader.calls[site]
            texts = [
                str(bool(number) if name == "bool" else number)
                for number, name in zip(numbers, shader.printed, strict=True)
            ]
            text = format.format(*texts)
            yield Message(line, f"thread {tuple(thread.tolist())}: {text}")
        if count > len(calls):
            rest = _counted(count - len(calls), "more call")
            yield Message(line, f"left out {rest}; a dispatch prints {_MAX_CALLS}")

    def findings(self, record: np.void, entry: str) -> Iterator[Message]:
        """A message for each place where an index was out of bounds."""
        for site in np.flatnonzero(record["texels"]["count"]).tolist():
            count, given, limits, thread = record["texels"][site].item()
            line, format = self._shader.texels[site]
            text = f"{format.format(*given, *limits)}, {_place(entry, thread, count)}"
            yield Message(line, text)
        for site in np.flatnonzero(record["indices"]["count"]).tolist():
            count, index, length, thread = record["indices"][site].item()
            line, array = self._shader.indices[site]
            text = (
                f"{array}[{index}] is out of bounds (length {length}), "
                f"{_place(entry, thread, count)}"
            )
            if index < 0:  # the check takes both types of index as the same bits
                text += f". As a u32, {index} is {index + 2**32}"
            yield Message(line, text)
