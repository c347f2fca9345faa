"""Compute pipelines whose `run` waits for the GPU, and says what the checks found."""

from __future__ import annotations

import copy
import itertools
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Never, TypeGuard

import numpy as np

from ..codecs.ndarrays import NDArray
from ..codecs.scalars import u32
from ..gpu.binding.buffer_variables import BufferVariable
from ..gpu.binding.group import Group
from ..gpu.binding.passes import Pass
from ..gpu.binding.recordings import Groups
from ..gpu.binding.variables import GroupVariable
from ..gpu.buffers.allocation import Allocation
from ..gpu.buffers.buffer import Buffer
from ..gpu.buffers.contents import Contents, zeros
from ..gpu.commands.calls import BindingPoint, BufferEntry, Indices
from ..gpu.commands.records import Action
from ..gpu.device import native, quirks
from ..gpu.device.native import Device, wgpu
from ..gpu.device.resources import Use
from ..gpu.pipelines import compute
from ..gpu.pipelines.compute import Extent
from ..gpu.pipelines.dispatches import COUNT_LIMIT
from ..gpu.pipelines.feeds import Indirect
from ..structs.declare import array
from .log import Log
from .scans import Scan, has_floats
from .shader import Shader

_LAYERS = re.compile(r"textureNumLayers\(\w+\)")


class _Reached(NamedTuple):
    """The part of a buffer that a dispatch binds."""

    use: Use
    length: int
    """What `arrayLength` should give."""


class ComputeEntry(compute.ComputeEntry):
    """`unfollowed` has the line and a description of each thing that has no check."""

    shader: Shader

    def __init__(
        self,
        *arguments: Any,
        unfollowed: Sequence[tuple[int, str]] = (),
        **keywords: Any,
    ) -> None:
        super().__init__(*arguments, **keywords)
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
        self._line = entry.shader.lines[entry.name]
        self._shader = entry.shader
        self._said: set[tuple[int, str]] = set()
        watched = [each for each in entry.uses if _is_watched(each)]
        self._log = Log(entry.shader, len(watched))
        self._scans = [
            Scan(self._commands, variable, self._log.scan_slot(number))
            for number, variable in enumerate(watched)
        ]
        self._outputs = [scan for scan in self._scans if scan.variable.writable]
        self._group = _log_group(device, entry.shader, self._log)
        bound = self._group._bound["wgsl_codegen_log"]
        assert isinstance(bound.value, Buffer) and isinstance(bound.entry, BufferEntry)
        self._log_buffer: Buffer[NDArray] = bound.value
        self._log_use = bound.entry.use
        self._unchecked = entry.unfollowed
        self._checked: compute.ComputePipeline = self
        try:
            quirks.require_short_circuits(entry.shader.checked)
            text = entry.shader.checked
            if _LAYERS.search(text) and not quirks.counts_layers(device):
                text = _LAYERS.sub("0xffffffffu", text)
                what = "the layer of an access to a texture, on D3D12"
                self._unchecked = [*entry.unfollowed, (self._line, what)]
            twin = _rewritten(entry, text, self._log, self._group._variables[0])
            _require_bindings(device, twin)
            self._checked = compute.ComputePipeline(device, twin, overrides)
        except ValueError as error:  # as when the device has no binding left
            cause = " ".join(str(error).split("Caused by:")[-1].split())
            what = f"the indices of `{entry.name}`, nor print its calls: {cause}"
            self._unchecked = [(self._line, what)]

    def _cannot_check(self, line: int, what: str) -> None:
        if (line, what) not in self._said:
            self._said.add((line, what))
            self._shader.warn(line, f"cannot check {what}")

    @property
    def raw(self) -> wgpu.GPUComputePipeline:
        what = f"`{self._where}` through its .raw; only run() has checks"
        self._cannot_check(self._line, what)
        return super().raw

    def record(self, compute_pass: Pass, /, *groups: Group, **keywords: Any) -> None:
        super().record(compute_pass, *groups, **keywords)
        what = f"`{self._where}` on your own pass; only run() has checks"
        self._cannot_check(self._line, what)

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
            too_many = self._too_many_workgroups(threads, workgroups, indirect)
            self._scan(self._outputs, reached)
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
            self._scan(self._outputs, reached)
            record = self._read_log()
            floats = self._new_floats(record, reached)
        for line, text in self._log.prints(record):
            shader.print(line, text)
        for line, text in self._log.findings(record, name):
            shader.warn(line, text, is_index=True)
        for text in [*too_many, *floats]:
            shader.warn(self._line, text)
        for line, what in self._unchecked:
            self._cannot_check(line, what)

    def _read_log(self) -> np.void:
        record: np.void = self._log_buffer.read().view(self._log.dtype)[0]
        return record

    def _too_many_workgroups(
        self, threads: object, workgroups: object, indirect: object
    ) -> list[str]:
        """WebGPU skips an indirect dispatch above the limit, and says nothing."""
        inputs = self._dispatches.action(threads, workgroups, indirect).inputs
        if inputs is None or inputs.indirect is None:
            return []
        use = inputs.indirect
        if not use.resource.usage & native.USAGE["COPY_SRC"]:
            what = "the counts of an indirect dispatch, whose buffer lacks COPY_SRC"
            self._cannot_check(self._line, what)
            return []
        allocation = Allocation(self._commands, use.resource, use.where, use.end)
        counts = np.frombuffer(allocation.read(use.start, use.size), np.uint32)
        limit = self._commands.device.limits[COUNT_LIMIT]
        if counts.max() <= limit:
            return []
        text = (
            f"`{self._where}` did not run: indirect= asks for {tuple(counts.tolist())} "
            f"workgroups, above the device's {COUNT_LIMIT} of {limit}"
        )
        return [text]

    def _new_floats(
        self, record: np.void, reached: Mapping[BindingPoint, _Reached]
    ) -> list[str]:
        """What the scans found. What may only have spread is told once."""
        texts = []
        was_clean = None
        for scan, result in zip(self._scans, record["scans"], strict=True):
            for what, text in scan.findings(result, self._where).items():
                is_repeat = what in scan.reported
                if is_repeat and was_clean is None:
                    was_clean = self._was_clean(record, reached)
                if was_clean or not is_repeat:
                    texts.append(text)
                scan.reported.add(what)
        return texts

    def _was_clean(
        self, record: np.void, reached: Mapping[BindingPoint, _Reached]
    ) -> bool:
        """Whether all storage buffers had only finite floats before the dispatch."""
        if record["scans"]["had_any"].any():
            return False
        is_input = [not scan.variable.writable for scan in self._scans]
        self._scan(list(itertools.compress(self._scans, is_input)), reached)
        return not self._read_log()["scans"]["has_any"][is_input].any()

    def _scan(
        self, scans: Sequence[Scan], reached: Mapping[BindingPoint, _Reached]
    ) -> None:
        for scan in scans:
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
    if not isinstance(variable, BufferVariable) or variable.is_uniform:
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


def _rewritten(
    entry: ComputeEntry, text: str, log: Log, variable: GroupVariable
) -> ComputeEntry:
    """A copy of the entry point with the checked `text`, which also uses the log."""
    shader = copy.copy(entry.shader)
    shader.source = text + log.wgsl(variable.binding)
    shader.module = {"SOURCE": shader.source}
    twin = copy.copy(entry)
    twin.shader = shader
    twin.zeroing = ()  # the checked text has that code
    twin.uses = [*entry.uses, variable]
    return twin
