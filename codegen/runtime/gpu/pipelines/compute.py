"""Compute pipelines, dispatched by the number of threads."""

from __future__ import annotations

import math
import operator
from collections.abc import Mapping, Sequence
from typing import Any, SupportsIndex, TypeAlias

import numpy as np

from ...codecs.ndarrays import round_up
from ..binding.group import Group
from ..commands.passes import Feed, Placed
from ..commands.user_passes import user_pass
from ..device import native
from ..device.native import Device, Pass, RawComputePipeline
from .conflicts import require_not_written
from .feeds import Indirect, indirect_feed
from .pipeline import Pipeline
from .shader import Shader, ShaderStage

Extent: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
"""A count in one, two or three dimensions."""

_EVALUATOR = """
@group(0) @binding(0) var<storage, read_write> wgsl_codegen_values: array<u32>;
@compute @workgroup_size(1) fn wgsl_codegen_evaluate() {{ {} }}
"""


class ComputeEntry(ShaderStage):
    """A number that depends on overrides is given as WGSL text.

    `workgroup_bytes` is the workgroup memory of fixed size, and `workgroup_arrays` has
    the stride and count of each further array.
    """

    stage = "COMPUTE"

    def __init__(
        self,
        shader: Shader,
        name: str,
        workgroup_size: Sequence[int | str],
        workgroup_bytes: int = 0,
        workgroup_arrays: Sequence[tuple[int, str]] = (),
        **details: Any,
    ) -> None:
        super().__init__(shader, name, **details)
        self.workgroup_size = tuple(workgroup_size)
        self.workgroup_bytes, self.workgroup_arrays = workgroup_bytes, workgroup_arrays

    def evaluate(
        self, device: Any, given: Mapping[str, Any], numbers: Sequence[int | str]
    ) -> list[int]:
        values: dict[int | str, float | None] = {
            override.name: override.default
            for override in self.shader.overrides.values()
        }
        values.update({o.name: value for o, value in self.shader.values(given).items()})
        known = [n if isinstance(n, int) else values.get(n) for n in numbers]
        if None not in known:
            return [int(n or 0) for n in known]
        # The compiler that will apply the expressions is also the one to evaluate them.
        stores = (
            f"wgsl_codegen_values[{i}] = u32({n});" for i, n in enumerate(numbers)
        )
        module = self.shader.compile(
            device, self.name, _EVALUATOR.format(" ".join(stores))
        )
        stage = {
            **self.descriptor(module, given),
            "entry_point": "wgsl_codegen_evaluate",
        }
        with native.blaming(f"{self.name}: its overrides"):
            pipeline = device.create_compute_pipeline(layout="auto", compute=stage)
        result = device.create_buffer(size=4 * len(numbers), usage="STORAGE|COPY_SRC")
        _dispatch_once(
            device, pipeline, [{"binding": 0, "resource": {"buffer": result}}]
        )
        return list(device.queue.read_buffer(result).cast("i"))


class Compute(ComputeEntry):
    """A `@compute` function in a shader without overrides."""

    def pipeline(self, device: Device, /) -> ComputePipeline:
        return ComputePipeline(device, self, {})


def _dispatch_once(device: Device, pipeline: Any, entries: list[Any]) -> None:
    """Submit one workgroup of a plain pipeline that has only group 0."""
    layout = pipeline.get_bind_group_layout(0)
    bind_group = device.create_bind_group(layout=layout, entries=entries)
    encoder = device.create_command_encoder()
    compute_pass = encoder.begin_compute_pass()
    compute_pass.set_pipeline(pipeline)
    compute_pass.set_bind_group(0, bind_group)
    compute_pass.dispatch_workgroups(1)
    compute_pass.end()
    device.queue.submit([encoder.finish()])


def _require_workgroup_size(device: Device, name: str, size: Sequence[int]) -> None:
    where = f"{name}: @workgroup_size{size}"
    if min(size) < 1:
        raise ValueError(f"{where} must be at least 1 in each dimension")
    for axis, extent in zip("xyz", size, strict=True):
        limit = f"max-compute-workgroup-size-{axis}"
        native.require_limit(device, limit, extent, f"{where} in {axis}")
    limit = "max-compute-invocations-per-workgroup"
    native.require_limit(device, limit, math.prod(size), f"{where} in all")


class ComputePipeline(Pipeline):
    def __init__(
        self, device: Device, entry: ComputeEntry, overrides: Mapping[str, Any]
    ) -> None:
        entry.require_runnable(device)
        stage: Any = entry.descriptor(
            entry.shader.compile(device, entry.name), overrides
        )
        arrays = entry.workgroup_arrays
        numbers = [*entry.workgroup_size, *(count for _, count in arrays)]
        x, y, z, *counts = entry.evaluate(device, overrides, numbers)
        self.workgroup_size = x, y, z
        """The three dimensions, with overrides applied."""
        if any(isinstance(extent, str) for extent in entry.workgroup_size):
            _require_workgroup_size(device, entry.name, self.workgroup_size)
        needed = entry.workgroup_bytes + sum(
            round_up(16, stride * count)
            for (stride, _), count in zip(arrays, counts, strict=True)
        )
        limit, what = (
            "max-compute-workgroup-storage-size",
            f"{entry.name}: var<workgroup>",
        )
        native.require_limit(device, limit, needed, what)
        self._max_threads = device.limits["max-compute-workgroups-per-dimension"] * x
        super().__init__(
            device,
            [entry],
            lambda layout: device.create_compute_pipeline(
                label=entry.name, layout=layout, compute=stage
            ),
            keywords=["indirect"],
        )

    @property
    def raw(self) -> RawComputePipeline:
        """The GPUComputePipeline whose layout has whole groups."""
        raw: RawComputePipeline = self._raw()
        return raw

    def record(
        self,
        compute_pass: Pass,
        /,
        *groups: Group,
        threads: Extent | None = None,
        workgroups: Extent | None = None,
        indirect: Indirect | None = None,
        **named: Any,
    ) -> None:
        """Set the pipeline and `groups`, and dispatch. `threads` is rounded up.

        `named` has the index for each dynamic variable and the `var<immediate>` value.
        """
        counts, arguments = self._extent(threads, workgroups, indirect)
        recording = user_pass(compute_pass, self._state)
        if self is not recording.pipeline or groups != recording.given or named:
            if not recording.computes:
                raise TypeError(f"{self._where}: expected a compute pass")
            recording.request(self, groups, named)
        recording.before_command(arguments)
        if arguments is None:
            recording.methods.dispatch_workgroups(*counts)
        else:
            require_not_written(recording.settings.values(), arguments)
            recording.methods.dispatch_workgroups_indirect(
                arguments.raw, arguments.offset
            )

    def run(
        self,
        /,
        *groups: Group,
        threads: Extent | None = None,
        workgroups: Extent | None = None,
        indirect: Indirect | None = None,
        **named: Any,
    ) -> None:
        """`record` in a pass of its own and submit it, or add it to the open batch.

        It does not wait.
        """
        counts, arguments = self._extent(threads, workgroups, indirect)
        state = self._state
        block = state.batch() if state.blocks else None
        if block is not None and arguments is None:
            block.dispatch(self, groups, named, counts, None)
            return
        choice, immediates = self.choice(groups, named), None
        if choice is None:
            placed: dict[int, Placed] = {}
            immediates = self.place(groups, named, placed)
            choice = self.variant(placed, set(), immediates).choose(placed), set()
        settings = choice[0].values()
        if arguments is not None:
            require_not_written(settings, arguments)
        if block is not None:
            block.dispatch(self, groups, named, counts, arguments)
            return
        encoder = state.device.create_command_encoder()
        compute_pass = encoder.begin_compute_pass()
        compute_pass.set_pipeline(self.exact.raw)
        for bind_group, offsets in settings:
            if bind_group.checked != state.destroyed:
                bind_group.require_usable(state.destroyed)
            compute_pass.set_bind_group(bind_group.index, bind_group.raw, offsets)
        if immediates:
            data = immediates[1][0]
            compute_pass.set_immediates(0, data, 0, len(data))
        if arguments is None:
            compute_pass.dispatch_workgroups(*counts)
        else:
            compute_pass.dispatch_workgroups_indirect(arguments.raw, arguments.offset)
        compute_pass.end()
        state.queue.submit([encoder.finish()])
        state.unsubmitted = 0

    def _extent(
        self, threads: Any, workgroups: Any, indirect: Any
    ) -> tuple[Sequence[int], Feed | None]:
        """The workgroup counts, or the buffer that has them."""
        if (
            type(threads) is int
            and workgroups is indirect is None
            and 0 <= threads <= self._max_threads
        ):
            return (-(-threads // self.workgroup_size[0]),), None
        if (threads is None) + (workgroups is None) + (indirect is None) != 2:
            raise TypeError(
                f"{self._where}: pass either threads= or workgroups=, or else indirect="
            )
        if indirect is not None:
            return (), indirect_feed(self._state, indirect, 3, self._where)
        extent = workgroups if threads is None else threads
        size = (1, 1, 1) if threads is None else self.workgroup_size
        try:
            is_sequence = type(extent) is tuple or (
                type(extent) is not int and np.ndim(extent)
            )
            numbers = [*map(operator.index, extent if is_sequence else [extent])]
        except TypeError:
            raise TypeError(
                f"{self._where}: expected integer counts, got {extent!r}"
            ) from None
        if not 1 <= len(numbers) <= 3 or min(numbers) < 0:
            raise ValueError(
                f"{self._where}: expected 1 to 3 counts of 0 or more, got {extent!r}"
            )
        counts = [-(-n // each) for n, each in zip(numbers, size, strict=False)]
        limit = "max-compute-workgroups-per-dimension"
        if max(counts) > self.device.limits[limit]:
            what = f"{self._where}: the workgroup count"
            native.require_limit(self.device, limit, max(counts), what)
        return counts, None
