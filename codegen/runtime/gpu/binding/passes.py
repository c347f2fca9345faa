"""Our own passes, which have the methods of wgpu's and append to the list."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from ...codecs.ndarrays import describe
from ...foreign import refuse_foreign
from ..commands.data import Arguments, ForeignGroup, Inputs, Plan, Scope
from ..commands.ordering import CommandList
from ..device import native
from ..device.native import RawBuffer
from ..device.resources import EVERYTHING, Mode, Use
from .recordings import OurRecording


def copied(value: Any) -> Any:
    """wgpu's arguments, safe from what the caller does with them afterwards.

    In wgpu's structs, None stands for a field that is left out.
    """
    if isinstance(value, Mapping):
        return {key: copied(each) for key, each in value.items() if each is not None}
    if isinstance(value, list | tuple | np.ndarray):
        return tuple(map(copied, value))
    return value


def named_in(commands: CommandList, value: Any, where: str) -> Iterator[Use]:
    """The buffers and textures in copied arguments, at any depth."""
    wgpu = native.api()
    raw = value.texture if isinstance(value, wgpu.GPUTextureView) else value
    if isinstance(raw, wgpu.GPUBuffer | wgpu.GPUTexture):
        where = raw.label or where
        yield Use(commands.adopt(raw, where), 0, EVERYTHING, Mode.READ, where)
    elif isinstance(value, dict | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from named_in(commands, each, where)
    else:
        refuse_foreign(value, where)


def _record_foreign(raw: Any, ours: OurPass, _: object, __: object, *rest: Any) -> None:
    """A pipeline of the user's takes whole groups. One that was only passed to an
    earlier call may not be meant for it, and is left out if it could not be bound."""
    recording, bind_groups, settings = ours._recording, [], []
    placed = recording.placed()
    for (group, *_), indices, layout in placed.values():
        with contextlib.suppress(ValueError) if layout else contextlib.nullcontext():
            bind_group = group._whole(recording.computes).realize(
                group._commands, [group]
            )
            if layout is None or bind_group.marks.isdisjoint(recording.scope.marks):
                bind_groups.append(bind_group)
                settings.append((bind_group, bind_group.at(indices)))
    plan = Plan(raw, raw.label or "a pipeline", bind_groups)
    settings = recording.with_foreign(
        settings, recording.foreign.keys() - placed.keys()
    )
    variable, immediates = recording.immediates
    recording.add(ours, (plan, settings, None if variable else immediates), *rest)


def _require_raw(value: object, cls: Any) -> None:
    if not isinstance(value, cls):
        raise TypeError(
            f"expected wgpu's own object, such as a .raw, got {describe(value)}"
        )


class OurPass:
    def __init__(self, commands: CommandList, scope: Scope) -> None:
        self._recording = OurRecording(commands, scope)
        setattr(self, native.MARK, self._recording)
        with commands.lock:
            if scope.descriptor.get("occlusion_query_set"):
                commands.submit()  # so that earlier work cannot split a query
            commands.passes.add(scope)
            commands.add(("begin", scope), scope.uses)

    def _use(self, raw: Any, offset: int, size: int | None) -> Use:
        _require_raw(raw, native.api().GPUBuffer)
        (use,) = named_in(self._recording.commands, raw, "a buffer")
        return use._replace(start=offset, end=offset + size if size else raw.size)

    def _call(self, method: str, *arguments: Any) -> None:
        recording = self._recording
        recording.require_open()
        scope, commands = recording.scope, recording.commands
        scope.is_urgent = True
        with commands.lock:
            if method == "execute_bundles":
                commands.take_turn()
                commands.has_foreign = True
            commands.add(
                ("pass", scope, recording.state, method, arguments), scope.uses
            )

    def _command(self, method: str, arguments: Arguments) -> None:
        recording = self._recording
        if recording.record is None:
            raise ValueError(f"{method}: no pipeline is set")
        recording.scope.is_urgent = True
        inputs = recording.inputs.get(method)
        if inputs is None:
            buffers = dict(recording.buffers)
            if "indexed" not in method:
                buffers.pop("indices", None)
            if method.endswith("indirect"):
                inputs = Inputs(buffers, self._use(arguments[0], arguments[1], None))
            else:
                inputs = recording.inputs[method] = Inputs(buffers, None)
        recording.record(self, (), {}, inputs, method, arguments)

    def _set_buffer(self, slot: int | str, use: Use) -> None:
        self._recording.set_inputs(self, Inputs({slot: use}, None))

    def set_pipeline(self, pipeline: Any) -> None:
        _require_raw(pipeline, native.api().GPUPipelineBase)
        self._recording.placed()
        self._recording.record = functools.partial(_record_foreign, pipeline)

    def set_bind_group(
        self,
        index: int,
        bind_group: native.RawBindGroup,
        dynamic_offsets_data: Sequence[int] = (),
        dynamic_offsets_data_start: int | None = None,
        dynamic_offsets_data_length: int | None = None,
    ) -> None:
        _require_raw(bind_group, native.api().GPUBindGroup)
        offsets = tuple(dynamic_offsets_data)[dynamic_offsets_data_start:]
        setting = ForeignGroup(index, bind_group), offsets[:dynamic_offsets_data_length]
        self._recording.foreign[index] = setting
        self._recording.placed().pop(index, None)

    def set_immediates(
        self,
        range_offset: int,
        data: Any,
        data_offset: int = 0,
        data_size: int | None = None,
    ) -> None:
        parts = dict(self._recording.immediates[1])
        parts.pop(range_offset, None)  # so that the latest comes last
        parts[range_offset] = memoryview(data).tobytes()[data_offset:][:data_size]
        self._recording.immediates = None, parts

    def push_debug_group(self, group_label: str) -> None:
        self._call("push_debug_group", group_label)

    def pop_debug_group(self) -> None:
        self._call("pop_debug_group")

    def insert_debug_marker(self, marker_label: str) -> None:
        self._call("insert_debug_marker", marker_label)

    def end(self) -> None:
        recording = self._recording
        scope, commands = recording.scope, recording.commands
        with commands.lock:
            if recording.is_open:
                recording.is_open = False
                commands.passes.discard(scope)
                try:
                    commands.add(("end", scope), scope.uses)
                    if scope.is_urgent:
                        commands.submit()
                finally:
                    errors, scope.errors = scope.errors, None
                native.raise_first(errors or ())


class ComputePass(OurPass):
    def dispatch_workgroups(
        self,
        workgroup_count_x: int,
        workgroup_count_y: int = 1,
        workgroup_count_z: int = 1,
    ) -> None:
        counts = workgroup_count_x, workgroup_count_y, workgroup_count_z
        self._command("dispatch_workgroups", counts)

    def dispatch_workgroups_indirect(
        self, indirect_buffer: RawBuffer, indirect_offset: int
    ) -> None:
        self._command(
            "dispatch_workgroups_indirect", (indirect_buffer, indirect_offset)
        )


class RenderPass(OurPass):
    """A render pass whose commands take effect in order with all our other calls."""

    def _set(self, method: str, *arguments: Any) -> None:
        self._recording.scope.is_urgent = True
        self._recording.state = {**self._recording.state, method: arguments}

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

    def set_blend_constant(self, color: Any) -> None:
        self._set("set_blend_constant", copied(color))

    def set_stencil_reference(self, reference: int) -> None:
        self._set("set_stencil_reference", reference)

    def set_vertex_buffer(
        self,
        slot: int,
        buffer: RawBuffer,
        offset: int = 0,
        size: int | None = None,
    ) -> None:
        self._set_buffer(slot, self._use(buffer, offset, size))

    def set_index_buffer(
        self,
        buffer: RawBuffer,
        index_format: str,
        offset: int = 0,
        size: int | None = None,
    ) -> None:
        use = self._use(buffer, offset, size)
        self._set_buffer("indices", use._replace(view=index_format))

    def draw(
        self,
        vertex_count: int,
        instance_count: int = 1,
        first_vertex: int = 0,
        first_instance: int = 0,
    ) -> None:
        self._command(
            "draw", (vertex_count, instance_count, first_vertex, first_instance)
        )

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
        self._command("draw_indexed", arguments)

    def draw_indirect(self, indirect_buffer: RawBuffer, indirect_offset: int) -> None:
        self._command("draw_indirect", (indirect_buffer, indirect_offset))

    def draw_indexed_indirect(
        self, indirect_buffer: RawBuffer, indirect_offset: int
    ) -> None:
        self._command("draw_indexed_indirect", (indirect_buffer, indirect_offset))

    def execute_bundles(self, bundles: Sequence[Any]) -> None:
        self._call("execute_bundles", [*bundles])

    def begin_occlusion_query(self, query_index: int) -> None:
        self._recording.scope.is_querying = True
        self._call("begin_occlusion_query", query_index)

    def end_occlusion_query(self) -> None:
        self._call("end_occlusion_query")
        self._recording.scope.is_querying = False


Pass: TypeAlias = "native.RawPass | RenderPass | ComputePass"
