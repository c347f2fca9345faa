"""Compute pipelines, dispatched by the number of threads."""

from __future__ import annotations

import math
import operator
from collections.abc import Mapping, Sequence
from typing import Any, Never, SupportsIndex, TypeAlias

import numpy as np

from ...codecs.ndarrays import round_up
from ...errors import ShaderError
from ...structs.annotations import Vec
from ..binding.group import Group
from ..binding.passes import ComputePass, Pass
from ..binding.recordings import OurRecording
from ..buffers.buffer import Buffer
from ..commands.data import Arguments, Inputs, Scope, Setup
from ..commands.ordering import commands_of
from ..device import native
from ..device.native import Device, RawComputePipeline
from .feeds import Indirect, indirect_use, keep
from .pipeline import Pipeline
from .shader import Shader, ShaderStage

Extent: TypeAlias = SupportsIndex | Vec[SupportsIndex]
"""A count in one, two or three dimensions."""

_COUNT_LIMIT = "max-compute-workgroups-per-dimension"
_STORAGE_LIMIT = "max-compute-workgroup-storage-size"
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
        with self.shader.blaming(device, f"{self.name}: its overrides"):
            pipeline = device.create_compute_pipeline(layout="auto", compute=stage)
        result = Buffer(device, np.zeros(len(numbers), np.int32))
        layout, target = pipeline.get_bind_group_layout(0), {"buffer": result.raw}
        compute_pass = ComputePass(commands_of(device), Scope("begin_compute_pass", {}))
        compute_pass.set_pipeline(pipeline)
        compute_pass.set_bind_group(0, native.bind_group(device, layout, {0: target}))
        compute_pass.dispatch_workgroups(1)
        compute_pass.end()
        return [*map(int, result.read())]


class Compute(ComputeEntry):
    """A `@compute` function in a shader without overrides."""

    def pipeline(self, device: Device, /) -> ComputePipeline:
        return ComputePipeline(device, self, {})


def _require_workgroup_size(device: Device, name: str, size: Sequence[int]) -> None:
    where = f"{name}: @workgroup_size{size}"
    if min(size) < 1:
        raise ShaderError(f"{where} must be at least 1 in each dimension")
    for axis, extent in zip("xyz", size, strict=True):
        limit = f"max-compute-workgroup-size-{axis}"
        native.require_limit(device, limit, extent, f"{where} in {axis}", ShaderError)
    limit = "max-compute-invocations-per-workgroup"
    native.require_limit(device, limit, math.prod(size), f"{where} in all", ShaderError)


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
        for (_, length), count in zip(arrays, counts, strict=True):
            if count < 1:
                raise ShaderError(
                    f"{entry.name}: a var<workgroup> array has the length `{length}`, "
                    f"which these overrides make {count}. Pass ones that give 1 or more"
                )
        needed = entry.workgroup_bytes + sum(
            round_up(16, stride * count)
            for (stride, _), count in zip(arrays, counts, strict=True)
        )
        what = f"{entry.name}: var<workgroup>"
        native.require_limit(device, _STORAGE_LIMIT, needed, what, ShaderError)
        self._max_count = device.limits[_COUNT_LIMIT]
        self._max_threads = self._max_count * x
        self._latest: tuple[object, Arguments] = None, ()
        self._indirect: dict[object, Inputs] = {}
        super().__init__(
            device,
            [entry],
            lambda layout: device.create_compute_pipeline(
                label=entry.name, layout=layout, compute=stage
            ),
            keywords=["threads", "workgroups", "indirect"],
        )

    @property
    def raw(self) -> RawComputePipeline:
        """The GPUComputePipeline whose layout has whole groups."""
        raw: RawComputePipeline = self._planner.raw()
        return raw

    def record(
        self,
        compute_pass: Pass,
        /,
        *groups: Group,
        threads: Extent | None = None,
        workgroups: Extent | None = None,
        indirect: Indirect | None = None,
        **named: Never,
    ) -> None:
        """Set the pipeline and `groups`, and dispatch. `threads` is rounded up.

        `named` has the index for each dynamic variable and the `var<immediate>` value.
        """
        inputs, method, arguments = self._call(threads, workgroups, indirect)
        self._record(compute_pass, groups, named, inputs, method, arguments)

    def run(
        self,
        /,
        *groups: Group,
        threads: Extent | None = None,
        workgroups: Extent | None = None,
        indirect: Indirect | None = None,
        **named: Never,
    ) -> None:
        """Dispatch, in order with all our other calls. It does not wait."""
        inputs, method, arguments = self._call(threads, workgroups, indirect)
        commands = self._commands
        plan = self._plans.get((False, (), *map(id, groups)))
        if plan and plan.is_plain and not named:
            setup: Setup = plan, plan.settings, None
        elif plan and named.keys() == plan.keywords:
            setup = plan, plan.at(named), None
        else:
            recording = OurRecording(commands, commands.runs)  # with nothing set
            given, indices = self._completed(groups, named, recording)
            plan, _ = self._find_plan(given, recording, method)
            setup = self._set_up(plan, given, indices, recording, method)
        if inputs:
            plan.require_unwritten(setup[1], inputs)
        commands.add_work(
            ("work", commands.runs, setup, inputs, None, method, arguments)
        )

    def _call(
        self, threads: Any, workgroups: Any, indirect: Any
    ) -> tuple[Inputs | None, str, Arguments]:
        """wgpu's method and its arguments, after the buffer that has the counts."""
        if workgroups is indirect is None:
            if type(threads) is int and 0 <= threads <= self._max_threads:
                return (
                    None,
                    "dispatch_workgroups",
                    (-(-threads // self.workgroup_size[0]),),
                )
            latest, counts = self._latest
            if type(threads) is tuple and threads == latest:
                return None, "dispatch_workgroups", counts
        if (threads is None) + (workgroups is None) + (indirect is None) != 2:
            raise TypeError(
                f"{self._where}: pass either threads= or workgroups=, or else indirect="
            )
        if indirect is not None:
            inputs = self._indirect.get(id(indirect))
            if inputs is None:
                use = indirect_use(self._commands, indirect, 3, self._where)
                inputs = Inputs({}, use)
                keep(inputs, self._indirect, id(indirect), [indirect], None)
            arguments = inputs.uses[0].resource.raw, inputs.uses[0].start
            return inputs, "dispatch_workgroups_indirect", arguments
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
        counts = tuple([-(-n // each) for n, each in zip(numbers, size, strict=False)])
        if max(counts) > self._max_count:
            raise ValueError(
                f"{self._where}: {extent} makes {max(counts)} workgroups in one "
                f"dimension, above the device's {_COUNT_LIMIT} of {self._max_count}. "
                "Raise @workgroup_size, or spread the work over two dimensions, as in "
                "threads=(width, height), and index by id.y * width + id.x"
            )
        self._latest = (None if threads is None else tuple(numbers)), counts
        return None, "dispatch_workgroups", counts
