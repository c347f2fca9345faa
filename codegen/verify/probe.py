"""Round-trip one struct through real shaders, which reach each scalar by its name.

The probe's entry points are appended to the user's own text, so the GPU's compiler
lays the struct out exactly as it will for their shader.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..model import Category, Struct
from .leaves import Leaf, leaves_of
from .routes import Route, routes
from .wgsl import PREFIX, Action, batches, probe_source, unreadable_in_uniform

# The probe fills buffers with 16-bit numbers from this range. Each is a finite float,
# alone or as the high half of an f32 or f64, so a shader copies it unchanged.
_FIRST, _DISTINCT = 0x0400, 0x7000
_DESCRIPTIONS = {
    Action.WRITE: "storage, written by the shader",
    Action.READ_STORAGE: "storage, read by the shader",
    Action.READ_UNIFORM: "uniform, read by the shader",
}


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
        self._pipelines: dict[Action, list[Any]] = {}

    def _run(self, action: Action, *contents: Any) -> list[Any]:
        """Run all of an action's entry points on new buffers, and give those."""
        device = self._device
        if action not in self._pipelines:
            count = 1 if action is Action.MEASURE else len(batches(self._leaves))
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
        entries = [
            {"binding": n, "resource": {"buffer": b, "offset": 0, "size": b.size}}
            for n, b in enumerate(buffers)
        ]
        encoder = device.create_command_encoder()
        compute_pass = encoder.begin_compute_pass()
        for pipeline in self._pipelines[action]:
            layout = pipeline.get_bind_group_layout(0)
            compute_pass.set_pipeline(pipeline)
            compute_pass.set_bind_group(
                0, device.create_bind_group(layout=layout, entries=entries)
            )
            compute_pass.dispatch_workgroups(1)
        compute_pass.end()
        device.queue.submit([encoder.finish()])
        return buffers

    def _arrays(self) -> dict[str, Any]:
        return {n: np.zeros(len(self._leaves), d) for n, d in self._dtypes.items()}

    def read(self, action: Action, data: bytes) -> list[Any]:
        """What the shader sees in `data`, as numpy scalars."""
        _, *buffers = self._run(action, data, *self._arrays().values())
        arrays = {
            name: np.frombuffer(self._device.queue.read_buffer(buffer), dtype)
            for (name, dtype), buffer in zip(self._dtypes.items(), buffers, strict=True)
        }
        return [arrays[leaf.scalar.name][n] for n, leaf in enumerate(self._leaves)]

    def write(self, size: int, numbers: Sequence[float]) -> bytes:
        arrays = self._arrays()
        for n, leaf in enumerate(self._leaves):
            arrays[leaf.scalar.name][n] = numbers[n]
        written = self._run(Action.WRITE, bytes(size), *arrays.values())[0]
        return bytes(self._device.queue.read_buffer(written))

    def array_length(self, size: int) -> int:
        result = self._run(Action.MEASURE, bytes(size), bytes(4))[1]
        return int.from_bytes(self._device.queue.read_buffer(result), "little")

    def offsets(self, action: Action, size: int) -> list[int]:
        """Where the shader finds each scalar, in buffers that hold their offsets."""
        index = np.arange(size // 2)
        low, high = (
            [
                int.from_bytes(value.tobytes()[:2], "little") - _FIRST
                for value in self.read(action, (digit + _FIRST).astype("<u2").tobytes())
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
    copier, numbers = _Copier(device, source, struct, leaves, uniform), _distinct(
        leaves
    )
    # With room to spare, a GPU that thinks the struct larger shows where it differs.
    roomy = size if tail_length else min(2 * size + 256, max(size, 1 << 14))
    found: list[Mismatch] = []
    written = copier.write(roomy, numbers)[: cls.layout.size or size]
    unreadable = unreadable_in_uniform(struct, leaves) if uniform else set()
    for route in routes(cls, cls.layout.size or size):
        data = route.encode(leaves, numbers).ljust(roomy, b"\0")
        results = {
            Action.WRITE: route.decode(leaves, written),
            Action.READ_STORAGE: copier.read(Action.READ_STORAGE, data),
        }
        if uniform:
            results[Action.READ_UNIFORM] = copier.read(Action.READ_UNIFORM, data)
        for action, seen in results.items():
            wrong = {n for n, number in enumerate(numbers) if seen[n] != number}
            if action is Action.READ_UNIFORM:
                wrong -= unreadable
            if wrong:
                n = min(wrong)
                reader = Action.READ_STORAGE if action is Action.WRITE else action
                python, gpu = (
                    _position(route, leaves[n]),
                    copier.offsets(reader, roomy)[n],
                )
                label = f"{route.name}, {_DESCRIPTIONS[action]}"
                found.append(Mismatch(leaves[n].path, label, python, gpu))
    return found or list(_size_mismatch(copier, cls, size, tail_length))


def _position(route: Route, leaf: Leaf) -> int | None:
    """Where a route puts one scalar, found by setting only that one."""
    width = leaf.scalar.size
    data = np.frombuffer(route.encode([leaf], [1]), np.uint8)
    return next((int(at) // width * width for at in np.flatnonzero(data)), None)


def _size_mismatch(
    copier: _Copier, cls: Any, size: int, tail_length: int
) -> Iterator[Mismatch]:
    if tail_length:
        if (length := copier.array_length(size)) != tail_length:
            yield Mismatch("", "arrayLength", tail_length, length)
    elif size <= 1 << 10:
        # With twice as many items as one has bytes, any other size changes the count.
        own = cls.layout.size
        if (length := copier.array_length(2 * own * own)) != 2 * own:
            yield Mismatch("", "size", own, round(2 * own * own / max(length, 1)))
    elif (
        copier.array_length(2 * size) != 2
        or copier.array_length(2 * cls.layout.size - 4) != 1
    ):
        yield Mismatch("", "size", cls.layout.size, None)
