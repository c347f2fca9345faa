"""Compute pipelines whose `run` waits for the GPU, and says what the checks found."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Never, TypeGuard

from ..codecs.scalars import u32
from ..gpu.binding.buffer_variables import BufferVariable
from ..gpu.binding.group import Group
from ..gpu.binding.passes import Pass
from ..gpu.binding.recordings import Groups
from ..gpu.binding.variables import GroupVariable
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
    use: Use
    length: int


class ComputeEntry(compute.ComputeEntry):
    """`line` is its own in `SOURCE`. `unfollowed` has each line that has no check."""

    shader: Shader

    def __init__(
        self,
        *arguments: Any,
        line: int = 1,
        unfollowed: Sequence[tuple[int, str]] = (),
        **keywords: Any,
    ) -> None:
        super().__init__(*arguments, **keywords)
        self.line, self.unfollowed = line, unfollowed


class Compute(ComputeEntry, compute.Compute):
    def pipeline(self, device: Device, /) -> ComputePipeline:
        return ComputePipeline(device, self, {})


class ComputePipeline(compute.ComputePipeline):
    """It is also the normal pipeline, which takes the calls that cannot be checked."""

    def __init__(
        self, device: Device, entry: ComputeEntry, overrides: Mapping[str, Any]
    ) -> None:
        super().__init__(device, entry, overrides)
        self._entry, self._shader = entry, entry.shader
        self._said: set[tuple[int, str]] = set()
        watched = [each for each in entry.uses if _is_watched(each)]
        self._log = log = Log(entry.shader, len(watched))
        self._scans = [
            Scan(self._commands, each, log.scan_slot(n))
            for n, each in enumerate(watched)
        ]
        self._group = _log_group(device, entry.shader, log)
        self._unchecked = entry.unfollowed
        self._checked: compute.ComputePipeline = self
        try:
            quirks.require_short_circuits(entry.shader.checked)
            twin = _rewritten(entry, log, self._group._variables[0])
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
        log = self._group.wgsl_codegen_log
        with self._lock:  # no other thread may write between the scans
            reached = self._reached_buffers(groups, named)
            points = [BindingPoint(*each) for each in shader.arrays]
            lengths = [
                reached[each].length if each in reached else 0 for each in points
            ]
            self._scan(reached)
            log.write(self._log.empty(lengths))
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
            (record,) = log.read().view(self._log.dtype)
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
        log = self._group._bound["wgsl_codegen_log"].entry.use
        for scan in self._scans:
            point = BindingPoint(scan.variable.group, scan.variable.binding)
            scan.add(reached[point].use, log)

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
                if isinstance(entry, BufferEntry) and isinstance(
                    variable, BufferVariable
                ):
                    offset = entry.items.offset(worked_out.named) if entry.items else 0
                    use = entry.use.moved_to(entry.use.start + offset)
                    point = BindingPoint(index, variable.binding)
                    found[point] = _Reached(use, _length(variable, value))
        return found


def _length(variable: BufferVariable[Any], buffer: Any) -> int:
    """In the variable's items. The buffer's may be rows of those."""
    held, wanted = buffer._stored.contents, Contents(variable.type, "").items
    return (held.size - held.offset) // wanted.stride if wanted else 0


def _is_watched(variable: GroupVariable) -> TypeGuard[BufferVariable[Any]]:
    """Not the results of `codegen.function`, which its caller sees."""
    if not isinstance(variable, BufferVariable) or not variable.writable:
        return False
    return has_floats(variable.type) and not variable.name.startswith("wgsl_codegen_")


def _require_bindings(device: Device, entry: ComputeEntry) -> None:
    """Older releases of wgpu do not add up those of several groups."""
    count = sum(
        isinstance(each, BufferVariable) and not each.is_uniform for each in entry.uses
    )
    what = "with the log, its number of storage buffers"
    native.require_limit(device, "max-storage-buffers-per-shader-stage", count, what)


def _log_group(device: Device, shader: Shader, log: Log) -> Any:
    """It joins group 0 at a free binding, as the user's may take all group numbers."""
    taken = {v.binding for group in shader.groups.values() for v in group._variables}
    binding = min({*range(len(taken) + 1)} - taken)
    words = array(u32, log.dtype.itemsize // 4, stride=4)

    class LogGroup(Group, index=0):
        wgsl_codegen_log = BufferVariable[Any](binding, words, "storage", "COMPUTE")

    return LogGroup(device, wgsl_codegen_log=zeros())


def _rewritten(entry: ComputeEntry, log: Log, variable: GroupVariable) -> ComputeEntry:
    twin, shader = copy.copy(entry), copy.copy(entry.shader)
    shader.source = shader.checked + log.wgsl(variable.binding)
    shader.module = {"SOURCE": shader.source}
    twin.shader, twin.uses = shader, [*entry.uses, variable]
    return twin
