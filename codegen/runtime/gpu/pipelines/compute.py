"""Compute pipelines, dispatched by the number of threads."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, Never, SupportsIndex, TypeAlias

import numpy as np

from ...codecs.ndarrays import round_up
from ...errors import ShaderError
from ...structs.annotations import Vec
from ..binding.group import Group
from ..binding.passes import ComputePass, Pass
from ..binding.recordings import Calls, Groups, GroupsCall, OurRecording, ids_of
from ..buffers.buffer import Buffer
from ..commands.calls import Indices
from ..commands.ordering import commands_of
from ..commands.records import Action
from ..commands.targets import ListedPass, Target
from ..device import native
from ..device.native import Device, wgpu
from .dispatches import Dispatches
from .feeds import Indirect
from .pipeline import Pipeline, WorkedOut
from .shader import Insertions, Shader, ShaderStage

Extent: TypeAlias = SupportsIndex | Vec[SupportsIndex]
"""A count in one, two or three dimensions."""

_STORAGE_LIMIT = "max-compute-workgroup-storage-size"
_EVALUATOR = """
@group(0) @binding(0) var<storage, read_write> wgsl_codegen_values: array<u32>;
@compute @workgroup_size(1) fn wgsl_codegen_evaluate() {{ {} }}
"""


class ComputeEntry(ShaderStage):
    """A number that depends on overrides is given as WGSL text.

    `workgroup_bytes` is the workgroup memory of fixed size, and `workgroup_arrays` has
    the stride and count of each further array. `zeroing` is the code that zeroes it.
    """

    stage = "COMPUTE"

    def __init__(
        self,
        shader: Shader,
        name: str,
        workgroup_size: Sequence[int | str],
        workgroup_bytes: int = 0,
        workgroup_arrays: Sequence[tuple[int, str]] = (),
        zeroing: Insertions = (),
        **details: Any,
    ) -> None:
        super().__init__(shader, name, **details)
        self.workgroup_size = tuple(workgroup_size)
        self.workgroup_bytes = workgroup_bytes
        self.workgroup_arrays = workgroup_arrays
        self.zeroing = zeroing

    def compile(self, device: Device) -> wgpu.GPUShaderModule:
        try:
            return self.shader.compile(device, self.name, self.zeroing)
        except ShaderError:
            if self.zeroing:  # the text as written gives the error its own columns
                self.shader.compile(device, self.name)
            raise

    def evaluate(
        self, device: Device, given: Mapping[str, object], numbers: Sequence[int | str]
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
        evaluator = len(self.shader.source), _EVALUATOR.format(" ".join(stores))
        module = self.shader.compile(device, self.name, [evaluator])
        stage = {
            **self.descriptor(module, given),
            "entry_point": "wgsl_codegen_evaluate",
        }
        with self.shader.blaming(device, f"{self.name}: its overrides"):
            pipeline = device.create_compute_pipeline(layout="auto", compute=stage)
        result = Buffer(device, np.zeros(len(numbers), np.int32))
        layout = pipeline.get_bind_group_layout(0)
        target = {"buffer": result.raw}
        bind_group = native.bind_group(device, layout, {0: target})
        listed_pass = ListedPass(Target(), {})
        with ComputePass(commands_of(device), listed_pass) as compute_pass:
            compute_pass.set_pipeline(pipeline)
            compute_pass.set_bind_group(0, bind_group)
            compute_pass.dispatch_workgroups(1)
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
        self, device: Device, entry: ComputeEntry, overrides: Mapping[str, object]
    ) -> None:
        entry.require_runnable(device)
        stage: Any = entry.descriptor(entry.compile(device), overrides)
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
        self._dispatches = Dispatches(
            commands_of(device), self.workgroup_size, entry.name
        )
        self._listed_calls: dict[Groups, GroupsCall] = {}
        """The private calls that the present list repeats. The keys keep the groups
        alive, so each submit empties this cache."""
        super().__init__(
            device,
            [entry],
            lambda layout: device.create_compute_pipeline(
                label=entry.name, layout=layout, compute=stage
            ),
            keywords=["threads", "workgroups", "indirect"],
        )

    @property
    def raw(self) -> wgpu.GPUComputePipeline:
        """The GPUComputePipeline whose layout has whole groups."""
        raw = self._planner.raw()
        assert isinstance(raw, wgpu.GPUComputePipeline)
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
        action = self._dispatches.action(threads, workgroups, indirect)
        if indirect is None:
            self._record(compute_pass, groups, named, action)
            return
        # A call that was cached for a direct dispatch may bind the indirect buffer as
        # writable without using it. wgpu would refuse that here, so skip the cache.
        with self._lock:
            recording = self._prepare(compute_pass)
            recording.calls = Calls()
            try:
                self._record(compute_pass, groups, named, action)
            finally:
                recording.prepared_for = None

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
        action = self._dispatches.action(threads, workgroups, indirect)
        commands = self._commands
        with self._lock:
            try:
                call = self._listed_calls.get(groups)
            except TypeError:  # something that is no group, and has no hash
                call = None
            if named or action.sets_more:
                call = None
            elif call is None:
                call = self._private_call(groups)
            if call:
                commands.append_work(commands.runs, call, call.windows, action)
            else:
                self._check_and_run(groups, named, action)

    def _private_call(self, groups: Groups) -> GroupsCall | None:
        """The groups' cached call, checked for the present list, if none of its
        resources is shared."""
        commands = self._commands
        call = self._our_calls.get(ids_of(groups))
        if call is None or not call.is_ready or call.is_shared:
            return None
        if call.serial != commands.serial:
            commands.enlist(call)
            return None if call.is_shared else call
        # Only a second use in one list is worth an entry.
        if not self._listed_calls:
            commands.short_lived.append(self._listed_calls)
        self._listed_calls[groups] = call
        return call

    def _check_and_run(self, groups: Groups, named: Indices, action: Action) -> None:
        commands = self._commands
        call = self._our_calls.get(ids_of(groups))
        if call and call.is_ready and not named:
            windows = call.windows
        elif call and named.keys() == call.keywords:
            windows = call.windows_at(named)
        else:
            call, windows, action, _, _ = self._work_out_run(groups, named, action)
        if action.inputs:
            self._require_unwritten_inputs(call, windows, action)
        commands.check_and_append_work(commands.runs, call, windows, action)

    def _work_out_run(
        self, groups: Groups, named: Indices, action: Action
    ) -> WorkedOut:
        """`run` takes nothing from earlier calls, as if on a new pass."""
        recording = OurRecording(self._commands, self._commands.runs)
        return self._work_out(recording, groups, named, action)
