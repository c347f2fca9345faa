"""Render pipelines, with vertex buffer layouts taken from structs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from ..codecs.base import Codec
from ..codecs.layout import StructLayout
from ..codecs.ndarrays import describe
from ..codecs.normalized import NormalizedCodec
from ..structs.values import StructValue
from . import native
from .buffer import Buffer
from .group import Group
from .native import Device, Pass
from .pipeline import Pipeline
from .shader import EntryPoint, Shader

Targets: TypeAlias = Sequence[Any]
"""A format, or a whole GPUColorTargetState, for each colour attachment."""
_KINDS = {"f": "float", "i": "sint", "u": "uint"}


def _vertex_format(codec: Codec) -> str:
    if isinstance(codec, NormalizedCodec):
        return codec.name
    scalar, count = codec.leaf.dtype, (*codec.shape, 1)[0]
    if count == 3 and scalar.itemsize < 4:
        count = 4  # the formats have no x3; the shader ignores the fourth value
    return f"{_KINDS[scalar.kind]}{8 * scalar.itemsize}" + f"x{count}" * (count > 1)


class Vertex(EntryPoint):
    """`inputs` has one struct for each vertex buffer slot, with its step mode."""

    def __init__(
        self,
        shader: Shader,
        name: str,
        inputs: Sequence[tuple[type[StructValue], str]] = (),
        **facts: Any,
    ) -> None:
        super().__init__(shader, name, **facts)
        self.inputs: list[tuple[StructLayout, str]] = [
            (c.layout, step) for c, step in inputs
        ]

    @property
    def buffers(self) -> list[dict[str, Any]]:
        """The vertex buffer layouts, as `create_render_pipeline` takes them."""
        return [_buffer_layout(layout, step) for layout, step in self.inputs]


def _buffer_layout(layout: StructLayout, step_mode: str) -> dict[str, Any]:
    if layout.header_size % 4:
        raise ValueError(
            f"{layout.name}: a vertex stride is a multiple of 4, not {layout.size}. "
            "Mark the struct `// codegen: packed`"
        )
    attributes = [
        {
            "format": _vertex_format(m.type),
            "offset": m.offset,
            "shader_location": m.location,
        }
        for m in layout.members
        if m.location is not None
    ]
    return {
        "array_stride": layout.size,
        "step_mode": step_mode,
        "attributes": attributes,
    }


def _target(target: Any) -> Any:
    if target is not None and not isinstance(target, str):
        return target
    if target not in native.api().TextureFormat:
        raise ValueError(f"targets=: expected a texture format, got {target!r}")
    return {"format": target}


class Fragment(EntryPoint):
    pass


class RenderPipeline(Pipeline):
    """`options` holds the overrides of either stage, and keywords for wgpu."""

    def __init__(
        self,
        device: Device,
        vertex: Vertex,
        fragment: Fragment | None,
        targets: Targets,
        options: Mapping[str, Any],
    ) -> None:
        entries = [vertex] if fragment is None else [vertex, fragment]
        for stage, entry in zip(("Vertex", "Fragment"), entries, strict=False):
            if type(entry).__name__ != stage:
                raise TypeError(
                    f"{stage.lower()}=: expected a @{stage.lower()} function of a "
                    f"generated module, got {entry!r}"
                )
        if isinstance(targets, str) or (targets and fragment is None):
            raise TypeError(
                "targets=: expected a list of formats, and a fragment= stage"
            )
        self._inputs = [layout for layout, _ in vertex.inputs]
        shaders = {entry.shader: entry.name for entry in entries}
        modules = {each: each.compile(device, name) for each, name in shaders.items()}
        overrides = {keyword for shader in modules for keyword in shader.overrides}
        descriptor = {k: v for k, v in options.items() if k not in overrides}
        descriptor["vertex"] = vertex.stage(modules[vertex.shader], options)
        descriptor["vertex"]["buffers"] = vertex.buffers
        if fragment:
            descriptor["fragment"] = fragment.stage(modules[fragment.shader], options)
            descriptor["fragment"]["targets"] = list(map(_target, targets))
        super().__init__(
            device,
            entries,
            lambda layout: device.create_render_pipeline(layout=layout, **descriptor),
        )

    def set(self, render_pass: Pass, /, *groups: Group, **named: Any) -> None:
        """Set the pipeline and `groups`, which may be those of another shader.

        `named` has the index for each dynamic variable and the `var<immediate>` value.
        """
        self._set(render_pass, groups, named)

    def set_vertex_buffers(self, render_pass: Pass, /, *buffers: Buffer[Any]) -> None:
        """Set one buffer for each input struct, in order, checking their types."""
        if len(buffers) != len(self._inputs):
            names = ", ".join(layout.name for layout in self._inputs)
            raise TypeError(
                f"{self._where}: expected buffers of ({names}), got {len(buffers)}"
            )
        for slot, (layout, buffer) in enumerate(
            zip(self._inputs, buffers, strict=True)
        ):
            where = f"{self._where}: vertex buffer {slot}"
            if not hasattr(buffer, "__wgsl_buffer__"):
                raise TypeError(
                    f"{where}: expected a gpu.Buffer, got {describe(buffer)}"
                )
            held = buffer.contents
            item = held.items.element if held.items else held.type
            if item.signature != layout.signature or (
                held.items and held.items.stride != layout.size
            ):
                raise TypeError(
                    f"{where}: expected items of {layout.name}, got {buffer!r}"
                )
            buffer.require("VERTEX", where)
            render_pass.set_vertex_buffer(slot, buffer.raw, held.offset)
