"""Our own passes, which have the methods of wgpu's and append to the list."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Self, TypeAlias

import numpy as np

from ...codecs.ndarrays import describe
from ..commands import ownership
from ..commands.calls import BindGroup, Call, Indices
from ..commands.ordering import CommandList
from ..commands.records import (
    Action,
    Arguments,
    ForeignGroup,
    IndexBuffer,
    Inputs,
    PassMethod,
    PassState,
)
from ..commands.targets import ListedPass
from ..device import native, quirks
from ..device.host import Window
from ..device.native import OUR_DATA, RawPipeline, wgpu
from ..device.resources import Mode, Use
from .recordings import Groups, Immediates, OurRecording, Placed


def copied(value: object) -> Any:
    """wgpu's arguments, safe from what the caller does with them afterwards.

    In wgpu's structs, None stands for a field that is left out.
    """
    if isinstance(value, Mapping):
        return {key: copied(each) for key, each in value.items() if each is not None}
    if isinstance(value, list | tuple | np.ndarray):
        return tuple(map(copied, value))
    return value


def require_raw(value: object, cls: type) -> None:
    if not isinstance(value, cls):
        raise TypeError(
            f"expected wgpu's own object, such as a .raw, got {describe(value)}"
        )


class _ForeignPipeline:
    """A pipeline that the user has made with wgpu. It takes whole groups."""

    def __init__(self, raw: RawPipeline) -> None:
        self._raw = raw

    def _record(
        self, encoder: object, groups: Groups, named: Indices, action: Action
    ) -> None:
        assert isinstance(encoder, OurPass)
        recording = encoder._recording
        with recording.commands.lock:
            bind_groups = []
            windows: list[Window] = []
            for placed in recording.placed().values():
                if bind_group := _whole_bind_group(recording, placed):
                    bind_groups.append(bind_group)
                    indices = placed.indices_for(placed.groups[0]._variables)
                    windows += bind_group.windows(indices)
            call = Call(self._raw, self._raw.label or "a pipeline", bind_groups)
            numbers = recording.foreign.keys() - recording.placed().keys()
            foreign = [recording.foreign[number] for number in numbers]
            immediates = recording.immediates
            pieces = None if immediates.variable else immediates.pieces
            recording.add(encoder, call, windows, action.with_extras(pieces, foreign))


def _whole_bind_group(recording: OurRecording, placed: Placed) -> BindGroup | None:
    """A group that was only passed to an earlier call of ours may not be meant for the
    user's pipeline. Such a group is left out if it could not be bound."""
    group = placed.groups[0]
    is_from_call = placed.layout is not None
    try:
        layout = group._whole(recording.computes)
        bind_group = layout.realize(recording.commands, [group], for_user=False)
    except ValueError:
        if is_from_call:
            return None
        raise
    if is_from_call and not bind_group.marks.isdisjoint(recording.target.marks):
        return None
    return bind_group


class OurPass:
    def __init__(self, commands: CommandList, listed_pass: ListedPass) -> None:
        self._recording = OurRecording(commands, PassState(listed_pass, {}))
        setattr(self, OUR_DATA, self._recording)
        self._has_begun = False

    def __enter__(self) -> Self:
        """Begin the pass."""
        if self._has_begun:
            raise RuntimeError("call render_pass again for each `with` block")
        self._has_begun = True
        self._recording.commands.begin_pass(self._recording.listed_pass)
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if error is None:
            self.end()
        else:
            native.end_after(error, self.end)

    def _use(self, buffer: wgpu.GPUBuffer, offset: int, size: int | None) -> Use:
        require_raw(buffer, wgpu.GPUBuffer)
        where = buffer.label or "a buffer"
        resource = ownership.adopt(self._recording.commands, buffer, where)
        end = offset + size if size else buffer.size
        return Use(resource, offset, end, Mode.READ, where)

    def _method(self, method: str, *arguments: object) -> None:
        """Append a method that is no dispatch or draw."""
        recording = self._recording
        recording.require_open()
        with recording.commands.lock:
            recording.commands.add_to_pass(
                PassMethod(recording.state, method, arguments)
            )

    def _work(
        self, method: str, arguments: Arguments, indirect: Use | None = None
    ) -> None:
        """Append a dispatch or a draw, with the pipeline and buffers that are set."""
        recording = self._recording
        if recording.pipeline is None:
            raise ValueError(f"{method}: no pipeline is set")
        recording.listed_pass.is_urgent = True
        inputs = recording.inputs_for.get(method)
        if inputs is None:
            index_buffer = recording.index_buffer if "indexed" in method else None
            inputs = Inputs(recording.vertices, index_buffer, indirect)
            if indirect is None:
                recording.inputs_for = {**recording.inputs_for, method: inputs}
        recording.pipeline._record(self, (), {}, Action(method, arguments, inputs))

    def _indirect_work(self, method: str, buffer: wgpu.GPUBuffer, offset: int) -> None:
        self._work(method, (buffer, offset), self._use(buffer, offset, None))

    def set_pipeline(self, pipeline: RawPipeline) -> None:
        require_raw(pipeline, wgpu.GPUPipelineBase)
        self._recording.pipeline = _ForeignPipeline(pipeline)
        self._recording.target.forget_default_depth()  # we cannot see what it writes
        self._recording.repeatable = None

    def set_bind_group(
        self,
        index: int,
        bind_group: wgpu.GPUBindGroup,
        dynamic_offsets_data: Sequence[int] = (),
        dynamic_offsets_data_start: int | None = None,
        dynamic_offsets_data_length: int | None = None,
    ) -> None:
        require_raw(bind_group, wgpu.GPUBindGroup)
        offsets = tuple(dynamic_offsets_data)[dynamic_offsets_data_start:]
        offsets = offsets[:dynamic_offsets_data_length]
        writes = getattr(bind_group, OUR_DATA, ())  # `Group.raw` notes them
        self._recording.set_foreign_group(
            ForeignGroup(index, bind_group, offsets, writes)
        )

    def set_immediates(
        self,
        range_offset: int,
        data: Any,
        data_offset: int = 0,
        data_size: int | None = None,
    ) -> None:
        pieces = dict(self._recording.immediates.pieces)
        pieces.pop(range_offset, None)  # so that the latest comes last
        pieces[range_offset] = memoryview(data).tobytes()[data_offset:][:data_size]
        self._recording.immediates = Immediates(pieces)

    def push_debug_group(self, group_label: str) -> None:
        self._method("push_debug_group", group_label)

    def pop_debug_group(self) -> None:
        self._method("pop_debug_group")

    def insert_debug_marker(self, marker_label: str) -> None:
        self._method("insert_debug_marker", marker_label)

    def end(self) -> None:
        self._recording.repeatable = None
        self._recording.commands.end_pass(self._recording.listed_pass)


class ComputePass(OurPass):
    def dispatch_workgroups(
        self,
        workgroup_count_x: int,
        workgroup_count_y: int = 1,
        workgroup_count_z: int = 1,
    ) -> None:
        counts = workgroup_count_x, workgroup_count_y, workgroup_count_z
        self._work("dispatch_workgroups", counts)

    def dispatch_workgroups_indirect(
        self, indirect_buffer: wgpu.GPUBuffer, indirect_offset: int
    ) -> None:
        method = "dispatch_workgroups_indirect"
        self._indirect_work(method, indirect_buffer, indirect_offset)


class RenderPass(OurPass):
    """A render pass whose commands take effect in order with all our other calls."""

    def _set(self, method: str, *arguments: object) -> None:
        recording = self._recording
        recording.listed_pass.is_urgent = True
        settings = {**recording.state.settings, method: arguments}
        recording.state = PassState(recording.listed_pass, settings)

    def set_viewport(
        self,
        x: float,
        y: float,
        width: float,
        height: float,
        min_depth: float,
        max_depth: float,
    ) -> None:
        self._set("set_viewport", x, y, width, height, min_depth, max_depth)

    def set_scissor_rect(self, x: int, y: int, width: int, height: int) -> None:
        self._set("set_scissor_rect", x, y, width, height)
        if quirks.resolves_within_scissor(self._recording.commands.device):
            # A split pass ends with an empty part, which has no scissor rectangle.
            self._recording.listed_pass.is_split = True

    def set_blend_constant(self, color: Sequence[float] | Mapping[str, float]) -> None:
        self._set("set_blend_constant", copied(color))

    def set_stencil_reference(self, reference: int) -> None:
        self._set("set_stencil_reference", reference)

    def set_vertex_buffer(
        self,
        slot: int,
        buffer: wgpu.GPUBuffer,
        offset: int = 0,
        size: int | None = None,
    ) -> None:
        inputs = Inputs({slot: self._use(buffer, offset, size)})
        self._recording.set_inputs(self, inputs)

    def set_index_buffer(
        self,
        buffer: wgpu.GPUBuffer,
        index_format: str,
        offset: int = 0,
        size: int | None = None,
    ) -> None:
        index_buffer = IndexBuffer(self._use(buffer, offset, size), index_format)
        self._recording.set_inputs(self, Inputs(index_buffer=index_buffer))

    def draw(
        self,
        vertex_count: int,
        instance_count: int = 1,
        first_vertex: int = 0,
        first_instance: int = 0,
    ) -> None:
        self._work("draw", (vertex_count, instance_count, first_vertex, first_instance))

    def draw_indexed(
        self,
        index_count: int,
        instance_count: int = 1,
        first_index: int = 0,
        base_vertex: int = 0,
        first_instance: int = 0,
    ) -> None:
        arguments = (
            index_count,
            instance_count,
            first_index,
            base_vertex,
            first_instance,
        )
        self._work("draw_indexed", arguments)

    def draw_indirect(
        self, indirect_buffer: wgpu.GPUBuffer, indirect_offset: int
    ) -> None:
        self._indirect_work("draw_indirect", indirect_buffer, indirect_offset)

    def draw_indexed_indirect(
        self, indirect_buffer: wgpu.GPUBuffer, indirect_offset: int
    ) -> None:
        self._indirect_work("draw_indexed_indirect", indirect_buffer, indirect_offset)

    def execute_bundles(self, bundles: Sequence[wgpu.GPURenderBundle]) -> None:
        self._recording.target.forget_default_depth()
        self._method("execute_bundles", [*bundles])

    def begin_occlusion_query(self, query_index: int) -> None:
        self._recording.listed_pass.is_querying = True
        self._method("begin_occlusion_query", query_index)

    def end_occlusion_query(self) -> None:
        self._method("end_occlusion_query")
        self._recording.listed_pass.is_querying = False


Pass: TypeAlias = "wgpu.GPUBindingCommandsMixin | RenderPass | ComputePass"
