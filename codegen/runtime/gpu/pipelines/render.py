"""Render pipelines, and drawing with them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from ...codecs.ndarrays import describe
from ...structs.annotations import Integer
from ...structs.values import StructValue
from ..binding.group import Group
from ..binding.passes import Pass
from ..binding.recordings import recording_of
from ..commands.data import Inputs
from ..device import native, quirks
from ..device.native import Device, RawRenderPipeline
from ..device.resources import Use
from .draws import Mesh
from .feeds import AnyBuffer, Indirect, index_use, indirect_use, keep, vertex_use
from .pipeline import Pipeline
from .shader import Shader, ShaderStage
from .vertex_sources import StructSource, VertexSource, vertex_slots

Targets: TypeAlias = Sequence[Any]
"""A format, or a whole GPUColorTargetState, for each colour attachment."""
VertexSources: TypeAlias = Sequence[VertexSource]
GroupClasses: TypeAlias = Sequence[type[Group]]

_KEYWORDS = ("vertices", "indices", "index_format", "count", "instances", "indirect")


class Vertex(ShaderStage):
    """`inputs` has one struct for each vertex buffer slot, with its step mode."""

    stage = "VERTEX"

    def __init__(
        self,
        shader: Shader,
        name: str,
        inputs: Sequence[tuple[type[StructValue], str]] = (),
        **details: Any,
    ) -> None:
        super().__init__(shader, name, **details)
        self.inputs = [StructSource(cls.layout, step, {}) for cls, step in inputs]

    @property
    def buffers(self) -> list[dict[str, Any]]:
        """The vertex buffer layouts, as `create_render_pipeline` takes them."""
        return [slot.descriptor for slot in vertex_slots(self.name, self.inputs, None)]


class Fragment(ShaderStage):
    stage = "FRAGMENT"


def _target(target: Any) -> Any:
    if isinstance(target, Mapping):
        return target
    if not isinstance(target, str) or target not in native.api().TextureFormat:
        raise ValueError(f"targets=: expected a texture format, got {target!r}")
    return {"format": target}


def _require_group_classes(groups: GroupClasses) -> None:
    for cls in groups:
        if not (isinstance(cls, type) and hasattr(cls, "_variables")):
            raise TypeError(
                f"groups=: expected a class such as Group0, got {describe(cls)}"
            )
        native.require_release(cls, "groups=: expected a class such as Group0")
    if len({cls._index for cls in groups}) < len(groups):
        raise ValueError("groups=: two of the classes have the same @group number")


class RenderPipeline(Pipeline):
    """`options` holds the overrides of either stage, and keywords for wgpu."""

    def __init__(
        self,
        device: Device,
        vertex: Vertex,
        fragment: Fragment | None,
        targets: Targets,
        buffers: VertexSources | None,
        groups: GroupClasses,
        options: Mapping[str, Any],
    ) -> None:
        entries = [vertex] if fragment is None else [vertex, fragment]
        for stage, entry in zip(("vertex", "fragment"), entries, strict=False):
            if getattr(entry, "stage", None) != stage.upper():
                raise TypeError(
                    f"{stage}=: expected a @{stage} function of a generated module, "
                    f"got {entry!r}"
                )
            native.require_release(entry, f"{stage}=: expected an entry point")
            entry.require_runnable(device)
        if isinstance(targets, str) or (targets and fragment is None):
            raise TypeError(
                "targets=: expected a list of formats, and a fragment= stage"
            )
        _require_group_classes(groups)
        self._slots = vertex_slots(vertex.name, vertex.inputs, buffers)
        for slot in self._slots:
            for attribute in slot.attributes:
                quirks.require_vertex_format(attribute.member, attribute.format)
        shaders = {entry.shader: entry.name for entry in entries}
        modules = {each: each.compile(device, name) for each, name in shaders.items()}
        overrides = {keyword for shader in modules for keyword in shader.overrides}
        descriptor = {k: v for k, v in options.items() if k not in overrides}
        descriptor["vertex"] = vertex.descriptor(modules[vertex.shader], options)
        descriptor["vertex"]["buffers"] = [slot.descriptor for slot in self._slots]
        if fragment and not targets and "depth_stencil" not in options:
            raise TypeError(f"{fragment.name}: pass targets=, or fragment=None")
        if fragment:
            module = modules[fragment.shader]
            descriptor["fragment"] = fragment.descriptor(module, options)
            descriptor["fragment"]["targets"] = list(map(_target, targets))
        self._meshes: dict[object, Mesh] = {}
        super().__init__(
            device,
            entries,
            lambda layout: device.create_render_pipeline(layout=layout, **descriptor),
            _KEYWORDS,
            groups,
        )

    @property
    def raw(self) -> RawRenderPipeline:
        """The GPURenderPipeline whose layout has whole groups."""
        raw: RawRenderPipeline = self._planner.raw()
        return raw

    def set(self, render_pass: Pass, /, *groups: Group, **named: Any) -> None:
        """Set the pipeline and `groups`, which may be those of another shader.

        `named` has the index for each dynamic variable and the `var<immediate>` value.
        """
        self._record(render_pass, groups, named, None, "", ())

    def _vertex_uses(self, buffers: Sequence[object]) -> dict[int | str, Use]:
        if len(buffers) != len(self._slots):
            raise TypeError(
                f"{self._where}: expected {len(self._slots)} vertex buffers, "
                f"got {len(buffers)}"
            )
        return {
            slot.number: vertex_use(self._commands, buffer, slot, self._where)
            for slot, buffer in zip(self._slots, buffers, strict=True)
        }

    def set_vertex_buffers(self, render_pass: Pass, /, *buffers: AnyBuffer) -> None:
        """Set a buffer for each vertex layout, in order, checking their types."""
        uses = self._vertex_uses(buffers)
        for number, use in uses.items():
            if use.start == use.end:
                raise ValueError(f"{self._where}: vertex buffer {number} is empty")
        recording = recording_of(render_pass, self._commands)
        recording.set_inputs(render_pass, Inputs(uses, None))

    def draw(
        self,
        render_pass: Pass,
        /,
        *groups: Group,
        vertices: Sequence[AnyBuffer] = (),
        indices: AnyBuffer | None = None,
        index_format: str | None = None,
        count: Integer | range | None = None,
        instances: Integer | range | None = None,
        indirect: Indirect | None = None,
        **named: Any,
    ) -> None:
        """Set the pipeline, `groups` and the buffers, and draw all that they hold.

        `count` is of indices if there are any, and else of vertices. `named` has the
        index for each dynamic variable and the `var<immediate>` value.
        """
        if type(vertices) is not list and type(vertices) is not tuple:
            raise TypeError(f"{self._where}: vertices= takes a list of buffers")
        key = index_format, id(indices), id(indirect), *map(id, vertices)
        mesh = self._meshes.get(key)
        if mesh is None:
            mesh = self._mesh(vertices, indices, index_format, indirect)
            keep(mesh, self._meshes, key, [indices, indirect, *vertices], render_pass)
        last_count, last_instances, call = mesh.latest
        if count != last_count or instances != last_instances:
            call = mesh.call(count, instances, self._where)
        method, arguments = call
        inputs = mesh if method else None
        self._record(render_pass, groups, named, inputs, method, arguments)

    def _mesh(
        self,
        vertices: Sequence[object],
        indices: object,
        format: str | None,
        indirect: object,
    ) -> Mesh:
        commands, where, uses = self._commands, self._where, self._vertex_uses(vertices)
        if indices is not None:
            uses["indices"] = index_use(commands, indices, format, where)
        if indirect is None:
            return Mesh(self._slots, uses, None)
        words = 4 if indices is None else 5
        return Mesh(self._slots, uses, indirect_use(commands, indirect, words, where))
