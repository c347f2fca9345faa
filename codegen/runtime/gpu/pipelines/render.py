"""Render pipelines, and drawing with them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from ...codecs.ndarrays import describe
from ...structs.values import StructValue
from ..binding.group import Group
from ..commands.user_passes import INDICES, UserPass, user_pass
from ..device import native, quirks
from ..device.native import Device, Pass, RawRenderPipeline
from .draws import draw_call
from .feeds import AnyBuffer, Indirect, index_feed, indirect_feed, vertex_feed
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
        raw: RawRenderPipeline = self._raw()
        return raw

    def _recording(self, render_pass: Pass) -> UserPass:
        recording = user_pass(render_pass, self._state)
        if recording.computes:
            raise TypeError(
                f"{self._where}: expected a render pass or a bundle encoder"
            )
        return recording

    def set(self, render_pass: Pass, /, *groups: Group, **named: Any) -> None:
        """Set the pipeline and `groups`, which may be those of another shader.

        `named` has the index for each dynamic variable and the `var<immediate>` value.
        """
        self._recording(render_pass).set_pipeline(self, groups, named)

    def _vertex_feeds(self, buffers: Sequence[Any]) -> list[tuple[Any, Any]]:
        if len(buffers) != len(self._slots):
            raise TypeError(
                f"{self._where}: expected {len(self._slots)} vertex buffers, "
                f"got {len(buffers)}"
            )
        return [
            (slot, vertex_feed(self._state, buffer, slot, self._where))
            for slot, buffer in zip(self._slots, buffers, strict=True)
        ]

    def set_vertex_buffers(self, render_pass: Pass, /, *buffers: AnyBuffer) -> None:
        """Set a buffer for each vertex layout, in order, checking their types."""
        recording = self._recording(render_pass)
        for slot, feed in self._vertex_feeds(buffers):
            if not feed.size:
                raise ValueError(f"{self._where}: vertex buffer {slot.number} is empty")
            recording.feed(slot.number, feed)

    def draw(
        self,
        render_pass: Pass,
        /,
        *groups: Group,
        vertices: Sequence[AnyBuffer] = (),
        indices: AnyBuffer | None = None,
        index_format: str | None = None,
        count: int | range | None = None,
        instances: int | range | None = None,
        indirect: Indirect | None = None,
        **named: Any,
    ) -> None:
        """Set the pipeline, `groups` and the buffers, and draw all that they hold.

        `count` is of indices if there are any, and else of vertices. `named` has the
        index for each dynamic variable and the `var<immediate>` value.
        """
        recording = user_pass(render_pass, self._state)
        if type(vertices) is not list and type(vertices) is not tuple:
            raise TypeError(f"{self._where}: vertices= takes a list of buffers")
        request = (self, indices, index_format, count, instances, *vertices)
        known = recording.draw
        # Structs that were reached through `at` would compare by value.
        if known is None or known[0] != request or known[1] is not indirect:
            known = self._plan(self._recording(render_pass), request, indirect)
        _, _, method, arguments, once = known
        if self is not recording.pipeline or groups != recording.given or named:
            recording.request(self, groups, named)
        if method is not None:
            recording.before_command(once)
            method(*arguments)

    def _plan(self, recording: UserPass, request: Any, given: Any) -> tuple[Any, ...]:
        """Check and set the buffers. The result holds until one is set again."""
        _, indices, index_format, count, instances, *vertices = request
        state, where, indirect = self._state, self._where, None
        feeds = self._vertex_feeds(vertices)
        if indices is not None:
            indices = index_feed(state, indices, index_format, where)
        if given is not None:
            indirect = indirect_feed(state, given, 5 if indices else 4, where)
        name, arguments = draw_call(feeds, indices, count, instances, indirect, where)
        if name:
            recording.will_read(len(feeds), indices is not None)
            for slot, feed in feeds:
                recording.feed(slot.number, feed)
            if indices is not None:
                recording.feed(INDICES, indices)
        method = getattr(recording.methods, name) if name else None
        plan = request, given, method, arguments, indirect
        is_lasting = not any(isinstance(each, Mapping) for each in (*request, given))
        recording.draw = plan if is_lasting else None  # a dict may change
        return plan
