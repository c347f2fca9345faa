"""Compute pipelines, dispatched by the number of threads."""

from __future__ import annotations

import math
import operator
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from . import native
from .group import Group
from .native import Device, Pass
from .pipeline import Pipeline
from .shader import EntryPoint, Shader

Extent: TypeAlias = int | Sequence[int]
"""A count in one, two or three dimensions."""

_EVALUATOR = """
@group(0) @binding(0) var<storage, read_write> wgsl_codegen_size: vec3<u32>;
@compute @workgroup_size(1) fn wgsl_codegen_evaluate() {{
    wgsl_codegen_size = vec3(u32({}), u32({}), u32({}));
}}
"""


def dispatch_once(device: Device, pipeline: Any, entries: list[Any]) -> None:
    """Submit one workgroup of a plain pipeline that has only group 0."""
    layout = pipeline.get_bind_group_layout(0)
    group = device.create_bind_group(layout=layout, entries=entries)
    encoder = device.create_command_encoder()
    compute_pass = encoder.begin_compute_pass()
    compute_pass.set_pipeline(pipeline)
    compute_pass.set_bind_group(0, group)
    compute_pass.dispatch_workgroups(1)
    compute_pass.end()
    device.queue.submit([encoder.finish()])


class ComputeEntry(EntryPoint):
    """A dimension of `workgroup_size` that depends on overrides is WGSL text.

    `workgroup_bytes` is given only where it exceeds what every device has.
    """

    computes = True

    def __init__(
        self,
        shader: Shader,
        name: str,
        workgroup_size: Sequence[int | str],
        workgroup_bytes: int = 0,
        **facts: Any,
    ) -> None:
        super().__init__(shader, name, **facts)
        self.workgroup_size = tuple(workgroup_size)
        self.workgroup_bytes = workgroup_bytes

    def resolve_size(self, device: Device, given: Mapping[str, Any]) -> tuple[int, ...]:
        values: dict[int | str, float | None] = {
            override.name: override.default
            for override in self.shader.overrides.values()
        }
        values.update({o.name: value for o, value in self.shader.values(given).items()})
        size = [n if isinstance(n, int) else values.get(n) for n in self.workgroup_size]
        if None not in size:
            return tuple(int(n or 0) for n in size)
        # The compiler that will apply the expressions is also the one to evaluate them.
        module = self.shader.compile(
            device, self.name, _EVALUATOR.format(*self.workgroup_size)
        )
        stage = {**self.stage(module, given), "entry_point": "wgsl_codegen_evaluate"}
        with native.blaming(f"{self.name}: @workgroup_size"):
            pipeline = device.create_compute_pipeline(layout="auto", compute=stage)
        result = device.create_buffer(size=12, usage="STORAGE|COPY_SRC")
        dispatch_once(device, pipeline, [{"binding": 0, "resource": result}])
        return tuple(device.queue.read_buffer(result).cast("i"))


class Compute(ComputeEntry):
    """A `@compute` function in a shader without overrides."""

    def pipeline(self, device: Device, /) -> ComputePipeline:
        return ComputePipeline(device, self, {})


class ComputePipeline(Pipeline):
    def __init__(
        self, device: Device, entry: ComputeEntry, overrides: Mapping[str, Any]
    ) -> None:
        stage = entry.stage(entry.shader.compile(device, entry.name), overrides)
        self.workgroup_size = size = entry.resolve_size(device, overrides)
        """The three dimensions, with overrides applied."""
        where = f"{entry.name}: @workgroup_size{size}"
        if min(size) < 1:
            raise ValueError(f"{where} must be at least 1 in each dimension")
        for axis, extent in zip("xyz", size, strict=True):
            limit = f"max-compute-workgroup-size-{axis}"
            native.require_limit(device, limit, extent, f"{where} in {axis}")
        limit = "max-compute-invocations-per-workgroup"
        native.require_limit(device, limit, math.prod(size), f"{where} in all")
        limit = "max-compute-workgroup-storage-size"
        what = f"{entry.name}: var<workgroup>"
        native.require_limit(device, limit, entry.workgroup_bytes, what)
        self._max_workgroups = device.limits["max-compute-workgroups-per-dimension"]
        super().__init__(
            device,
            [entry],
            lambda layout: device.create_compute_pipeline(
                label=entry.name, layout=layout, compute=stage
            ),
        )

    def record(
        self,
        compute_pass: Pass,
        /,
        *groups: Group,
        threads: Extent | None = None,
        workgroups: Extent | None = None,
        **named: Any,
    ) -> None:
        """Set the pipeline and `groups`, and dispatch. `threads` is rounded up.

        `named` has the index for each dynamic variable and the `var<immediate>` value.
        """
        counts = self._counts(threads, workgroups)
        self._set(compute_pass, groups, named)
        compute_pass.dispatch_workgroups(*counts)

    def run(
        self,
        /,
        *groups: Group,
        threads: Extent | None = None,
        workgroups: Extent | None = None,
        **named: Any,
    ) -> None:
        """`record` in a pass of its own, and submit it. It does not wait."""
        if self._immediate and self._immediate.name not in named:
            name = self._immediate.name
            raise TypeError(
                f"{self._where} reads var<immediate> {name}: pass {name}=..."
            )
        counts, device = self._counts(threads, workgroups), self.device
        encoder = device.create_command_encoder()
        compute_pass = encoder.begin_compute_pass()
        given = self._set(compute_pass, groups, named)
        if given < len(self._layouts):
            missing = min(self._layouts.keys() - {group._index for group in groups})
            names = ", ".join(b.name for b in self._layouts[missing].bindings)
            raise TypeError(f"{self._where} needs Group{missing} ({names})")
        compute_pass.dispatch_workgroups(*counts)
        compute_pass.end()
        device.queue.submit([encoder.finish()])

    def _counts(self, threads: Any, workgroups: Any) -> list[int]:
        if (threads is None) == (workgroups is None):
            raise TypeError(f"{self._where}: pass either threads= or workgroups=")
        extent, size = (
            (workgroups, (1, 1, 1))
            if threads is None
            else (threads, self.workgroup_size)
        )
        if type(extent) is int and 0 <= extent <= self._max_workgroups * size[0]:
            return [-(-extent // size[0])]
        try:
            numbers = [*map(operator.index, extent if np.ndim(extent) else [extent])]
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
        what = f"{self._where}: the workgroup count"
        native.require_limit(self.device, limit, max(counts), what)
        return counts
