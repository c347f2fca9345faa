"""Round-trip one struct through real shaders, which reach each scalar by its name.

The probe's entry points are appended to the user's own text, so the GPU's compiler
lays the struct out exactly as it will for their shader.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..model import Category, Struct
from ..runtime.gpu.compute import dispatch_once
from .leaves import Leaf, leaves_of
from .routes import Route, routes
from .wgsl import PREFIX, batches, breaks_naga, probe_source

# Half-words that are ordinary floats, alone or as the high part of an f32 or f64.
_FIRST, _DISTINCT = 0x0400, 0x7000


class Mismatch(NamedTuple):
    member: str
    route: str
    """Which Python view, address space and direction showed it."""
    python: int | None
    gpu: int | None
    """Byte offsets; for the member "", the struct's size or its tail's length."""


class _Copier:
    """Copies all scalars between the struct and a plain array of each scalar type."""

    def __init__(
        self,
        device: Any,
        source: str,
        struct: Struct,
        leaves: Sequence[Leaf],
        uniform: bool,
    ) -> None:
        self._device, self._leaves = device, leaves
        self._dtypes = {leaf.scalar.name: leaf.scalar.numpy for leaf in leaves}
        code = probe_source(source, struct, leaves, uniform)
        self._module = device.create_shader_module(code=code)
        self._pipelines: dict[str, list[Any]] = {}

    def _run(self, action: str, *contents: Any) -> list[Any]:
        """Run all of an action's entry points on new buffers, and give those."""
        device = self._device
        if action not in self._pipelines:
            count = 1 if action == "length" else len(batches(self._leaves))
            self._pipelines[action] = [
                device.create_compute_pipeline(
                    layout="auto",
                    compute={
                        "module": self._module,
                        "entry_point": f"{PREFIX}_{action}{n}",
                    },
                )
                for n in range(count)
            ]
        usage = "STORAGE|UNIFORM|COPY_SRC"
        buffers = [
            device.create_buffer_with_data(data=d, usage=usage) for d in contents
        ]
        entries = [{"binding": n, "resource": b} for n, b in enumerate(buffers)]
        for pipeline in self._pipelines[action]:
            dispatch_once(device, pipeline, entries)
        return buffers

    def _arrays(self) -> dict[str, Any]:
        return {n: np.zeros(len(self._leaves), d) for n, d in self._dtypes.items()}

    def read(self, space: str, data: bytes) -> list[Any]:
        """What the shader sees in `data`, as numpy scalars."""
        _, *buffers = self._run(space, data, *self._arrays().values())
        arrays = {
            name: np.frombuffer(self._device.queue.read_buffer(buffer), dtype)
            for (name, dtype), buffer in zip(self._dtypes.items(), buffers, strict=True)
        }
        return [arrays[leaf.scalar.name][n] for n, leaf in enumerate(self._leaves)]

    def write(self, size: int, numbers: Sequence[float]) -> bytes:
        arrays = self._arrays()
        for n, leaf in enumerate(self._leaves):
            arrays[leaf.scalar.name][n] = numbers[n]
        written = self._run("write", bytes(size), *arrays.values())[0]
        return bytes(self._device.queue.read_buffer(written))

    def array_length(self, size: int) -> int:
        result = self._run("length", bytes(size), bytes(4))[1]
        return int.from_bytes(self._device.queue.read_buffer(result), "little")

    def offsets(self, space: str, size: int) -> list[int]:
        """Where the shader finds each scalar: every half-word spells out its index."""
        index = np.arange(size // 2)
        low, high = (
            [
                int.from_bytes(value.tobytes()[:2], "little") - _FIRST
                for value in self.read(space, (digit + _FIRST).astype("<u2").tobytes())
            ]
            for digit in (index % _DISTINCT, index // _DISTINCT)
        )
        return [2 * (a + b * _DISTINCT) for a, b in zip(low, high, strict=True)]


def probe_size(cls: Any) -> tuple[int, int]:
    """The bytes that one probed value takes, and the length of its tail."""
    layout = cls.layout
    if layout.tail is None:
        return -(-layout.size // 4) * 4, 0
    length = max(2, (layout.min_size - layout.header_size) // layout.tail_stride + 1)
    length += length % 2 if layout.tail_stride % 4 else 0
    length += (layout.header_size + length * layout.tail_stride) % 4 // 2
    size = max(layout.min_size, layout.header_size + length * layout.tail_stride)
    return -(-size // 4) * 4, length


def _distinct(leaves: Sequence[Leaf]) -> list[float]:
    """A different number for each scalar, exact in its type."""
    halves = (
        (_FIRST + np.arange(len(leaves)) % _DISTINCT).astype("<u2").view("<f2").tolist()
    )
    return [
        (
            halves[n]
            if leaf.scalar.name == "f16"
            else n + (1.5 if leaf.scalar.category is Category.FLOAT else 1)
        )
        for n, leaf in enumerate(leaves)
    ]


def probe(
    device: Any, source: str, struct: Struct, cls: Any, uniform: bool
) -> list[Mismatch]:
    """Compare `cls` with what shaders on `device` make of `struct`."""
    size, tail_length = probe_size(cls)
    leaves = leaves_of(struct, tail_length)
    shader, numbers = _Copier(device, source, struct, leaves, uniform), _distinct(
        leaves
    )
    # With room to spare, a GPU that thinks the struct larger shows where it differs.
    roomy = size if tail_length else min(2 * size + 256, max(size, 1 << 14))
    found: list[Mismatch] = []
    written = shader.write(roomy, numbers)[: cls.layout.size or size]
    for route in routes(cls, cls.layout.size or size):
        data = route.encode(leaves, numbers).ljust(roomy, b"\0")
        trials = [("storage", "written by the shader", route.decode(leaves, written))]
        for space in ["storage", *["uniform"] * uniform]:
            trials.append((space, "read by the shader", shader.read(space, data)))
        for space, direction, seen in trials:
            wrong = [
                n
                for n, leaf in enumerate(leaves)
                if seen[n] != numbers[n]
                and not (space == "uniform" and breaks_naga(leaf))
            ]
            if wrong:
                n, label = wrong[0], f"{route.name}, {space}, {direction}"
                python = _position(route, leaves[n])
                found.append(
                    Mismatch(
                        leaves[n].path, label, python, shader.offsets(space, roomy)[n]
                    )
                )
    return found or list(_size_mismatch(shader, cls, size, tail_length))


def _position(route: Route, leaf: Leaf) -> int | None:
    """Where a route puts one scalar, found by setting only that one."""
    width = leaf.scalar.size
    data = np.frombuffer(route.encode([leaf], [1]), np.uint8)
    return next((int(at) // width * width for at in np.flatnonzero(data)), None)


def _size_mismatch(
    shader: _Copier, cls: Any, size: int, tail_length: int
) -> Iterator[Mismatch]:
    if tail_length:
        if (length := shader.array_length(size)) != tail_length:
            yield Mismatch("", "arrayLength", tail_length, length)
    elif size <= 1 << 10:
        # Room for `n` structs holds `n` only at this size, if `n` exceeds the size.
        own = cls.layout.size
        if (length := shader.array_length(2 * own * own)) != 2 * own:
            yield Mismatch("", "size", own, round(2 * own * own / max(length, 1)))
    elif (
        shader.array_length(2 * size) != 2
        or shader.array_length(2 * cls.layout.size - 4) != 1
    ):
        yield Mismatch("", "size", cls.layout.size, None)
