"""Compute pipelines whose `run` waits for the GPU, and says what the checks found."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Never, TypeGuard

from ..codecs.ndarrays import NDArray
from ..codecs.scalars import u32
from ..gpu.binding.buffer_variables import BufferVariable
from ..gpu.binding.group import Group
from ..gpu.binding.passes import Pass
from ..gpu.binding.recordings import Groups
from ..gpu.binding.variables import GroupVariable
from ..gpu.buffers.buffer import Buffer
from ..gpu.buffers.contents import Contents, zeros
from ..gpu.commands.calls import BindingPoint, BufferEntry, Indices
from ..gpu.commands.records import Action
from ..gpu.device import native, quirks
from ..gpu.device.native import Device, wgpu
from ..gpu.device.resources import Use
from ..gpu.pipelines import compute
from ..gpu.pipelines.compute import Extent
from ..gpu.pipelines.feeds import Indirect
from ..structs.declare import array
from .log import Log
from .scans import Scan, has_floats
from .shader import Shader


class _Reached(NamedTuple):
    """The part of a buffer that a dispatch binds."""

    use: Use
    length: int
    """What `arrayLength` should give."""


class ComputeEntry(compute.ComputeEntry):
    """An entry point at `line` of `SOURCE`.

    `unfollowed` has the line and a description of each thing that has no check.
    """

    shader: Shader

    def __init__(
        self,
        *arguments: Any,
        line: int = 1,
        unfollowed: Sequence[tuple[int, str]] = (),
        **keywords: Any,
    ) -> None:
        super().__init__(*arguments, **keywords)
        self.line = line
        self.unfollowed = unfollowed


class Compute(ComputeEntry, compute.Compute):
    def pipeline(self, device: Device, /) -> ComputePipeline:
        return ComputePipeline(device, self, {})


class ComputePipeline(compute.ComputePipeline):
    """It is also the normal pipeline, which takes the calls that cannot be checked."""

    def __init__(
        self, device: Device, entry: ComputeEntry, overrides: Mapping[str, object]
    ) -> None:
        super().__init__(device, entry, overrides)
        self._entry = entry
        self._shader = entry.shader
        self._said: set[tuple[int, str]] = set()
        watched = [each for each in entry.uses if _is_watched(each)]
        self._log = Log(entry.shader, len(watched))
        self._scans = [
            Scan(self._commands, variable, self._log.scan_slot(number))
            for number, variable in enumerate(watched)
        ]
        self._group = _log_group(device, entry.shader, self._log)
        bound = self._group._bound["wgsl_codegen_log"]
        assert isinstance(bound.value, Buffer) and isinstance(bound.entry, BufferEntry)
        self._log_buffer: Buffer[NDArray] = bound.value
        self._log_use = bound.entry.use
        self._unchecked = entry.unfollowed
        self._checked: compute.ComputePipeline = self
        try:
            quirks.require_short_circuits(entry.shader.checked)
            twin = _rewritten(entry, self._log, self._group._variables[0])
            _require_bindings(device, twin)
            self._checked = compute.ComputePipeline(device, twin, overrides)
        except ValueError as error:  # as when the device has no binding left
            cause = " ".join(str(error).split("Caused by:")[-1].split())
            what = f"the indices of `{entry.name}`, nor print its calls: {cause}"
            self._unchecked = [(entry.line, what)]

    def _cannot_check(self, line: int, what: str) -> None:
        if (line, what) not in self._said:
            self._said.add((line, what))
            self._shader.warn(line, f"cannot check {what}")

    @property
    def raw(self) -> wgpu.GPUComputePipeline:
        what = f"`{self._where}` through its .raw; only run() has checks"
        self._cannot_check(self._entry.line, what)
        return super().raw

    def record(self, compute_pass: Pass, /, *groups: Group, **keywords: Any) -> None:
        super().record(compute_pass, *groups, **keywords)
        what = f"`{self._where}` on your own pass; only run() has checks"
        self._cannot_check(self._entry.line, what)

    def run(
        self,
        /,
        *groups: Group,
        threads: Extent | None = None,
        workgroups: Extent | None = None,
        indirect: Indirect | None = None,
        **named: Never,
    ) -> None:
        """Dispatch and wait. Print the `print` calls, and warn of each finding."""
        shader = self._shader
        name = self._where
        with self._lock:  # no other thread may write between the scans
            reached = self._reached_buffers(groups, named)
            points = [BindingPoint(*each) for each in shader.arrays]
            lengths = [
                reached[each].length if each in reached else 0 for each in points
            ]
            self._scan(reached)
            self._log_buffer.write(self._log.empty(lengths))
            compute.ComputePipeline.run(
                self._checked,
                *groups,
                self._group,
                threads=threads,
                workgroups=workgroups,
                indirect=indirect,
                **named,
            )
            self._scan(reached)
            (record,) = self._log_buffer.read().view(self._log.dtype)
        for line, text in self._log.prints(record):
            shader.print(line, text)
        for line, text in self._log.findings(record, name):
            shader.warn(line, text, is_index=True)
        for each, counts in zip(self._scans, record["scans"], strict=True):
            for text in each.findings(counts, name):
                shader.warn(self._entry.line, text)
        for line, what in self._unchecked:
            self._cannot_check(line, what)

    def _scan(self, reached: Mapping[BindingPoint, _Reached]) -> None:
        for scan in self._scans:
            point = BindingPoint(scan.variable.group, scan.variable.binding)
            scan.add(reached[point].use, self._log_use)

    def _reached_buffers(
        self, groups: Groups, named: Indices
    ) -> dict[BindingPoint, _Reached]:
        """A wrong call fails here, as in a normal build."""
        worked_out = self._work_out_run(
            groups, named, Action("dispatch_workgroups", ())
        )
        found = {}
        for index, layout in worked_out.call.layouts.items():
            resolved = layout.resolve([each for each in groups if each._index == index])
            for variable in (each.variable for each in layout.entries):
                value, entry = resolved[variable.binding]
                if not isinstance(variable, BufferVariable):
                    continue
                assert isinstance(value, Buffer) and isinstance(entry, BufferEntry)
                offset = entry.items.offset(worked_out.named) if entry.items else 0
                use = entry.use.moved_to(entry.use.start + offset)
                point = BindingPoint(index, variable.binding)
                found[point] = _Reached(use, _length(variable, value._stored.contents))
        return found


def _length(variable: BufferVariable[object], held: Contents) -> int:
    """How many of the variable's items a buffer holds. Its own items may be rows."""
    items = Contents(variable.type, "").items
    return (held.size - held.offset) // items.stride if items else 0


def _is_watched(variable: GroupVariable) -> TypeGuard[BufferVariable[object]]:
    """Whether to scan it for NaNs. The results of `codegen.function` need no scan."""
    if not isinstance(variable, BufferVariable) or not variable.writable:
        return False
    return has_floats(variable.type) and not variable.name.startswith("wgsl_codegen_")


def _require_bindings(device: Device, entry: ComputeEntry) -> None:
    """Older releases of wgpu do not add up the storage buffers of several groups."""
    buffers = [each for each in entry.uses if isinstance(each, BufferVariable)]
    count = len([each for each in buffers if not each.is_uniform])
    what = "with the log, its number of storage buffers"
    native.require_limit(device, "max-storage-buffers-per-shader-stage", count, what)


def _log_group(device: Device, shader: Shader, log: Log) -> Group:
    """The log joins group 0 at a free binding, as no group number may be free."""
    taken = {v.binding for group in shader.groups.values() for v in group._variables}
    binding = min({*range(len(taken) + 1)} - taken)
    words = array(u32, log.dtype.itemsize // 4, stride=4)

    class LogGroup(Group, index=0):
        wgsl_codegen_log = BufferVariable[object](binding, words, "storage", "COMPUTE")

    return LogGroup(device, wgsl_codegen_log=zeros())


def _rewritten(entry: ComputeEntry, log: Log, variable: GroupVariable) -> ComputeEntry:
    """A copy of the entry point with the checked text, which also uses the log."""
    shader = copy.copy(entry.shader)
    shader.source = shader.checked + log.wgsl(variable.binding)
    shader.module = {"SOURCE": shader.source}
    twin = copy.copy(entry)
    twin.shader = shader
    twin.uses = [*entry.uses, variable]
    return twin
