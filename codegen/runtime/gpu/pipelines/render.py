"""Render pipelines, and drawing with them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Never, TypeAlias

from ...codecs.ndarrays import describe
from ...foreign import refuse_foreign
from ...structs.annotations import Integer
from ...structs.values import StructValue
from ..binding.group import Group
from ..binding.passes import Pass, copied
from ..binding.recordings import recording_of
from ..commands.records import NO_ACTION, Inputs
from ..commands.targets import Formats, Target
from ..device import native, quirks
from ..device.caches import Cache
from ..device.native import Device, wgpu
from ..device.resources import Use
from .draws import Mesh
from .feeds import AnyBuffer, Indirect, index_buffer, indirect_use, is_ours, vertex_use
from .pipeline import Pipeline
from .shader import Shader, ShaderStage
from .vertex_sources import StructSource, VertexSource, vertex_slots

if TYPE_CHECKING:
    from ..binding.attachments import AnyTexture
    from .output_states import Targets

DepthTarget: TypeAlias = "AnyTexture | str | None"
State: TypeAlias = Mapping[str, object] | None
"""One of wgpu's, as a dict or its struct."""
AnyBuffers: TypeAlias = Sequence[AnyBuffer]
Count: TypeAlias = Integer | range | None
"""How many, from the first; which ones; or all."""
VertexSources: TypeAlias = Sequence[VertexSource]
GroupClasses: TypeAlias = Sequence[type[Group]]

_KEYWORDS = (
    *("vertices", "indices", "index_format", "count", "instances"),
    *("base_vertex", "indirect", "draws"),
)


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


def _require_group_classes(groups: GroupClasses) -> None:
    for cls in groups:
        if not (isinstance(cls, type) and issubclass(cls, Group)):
            raise TypeError(
                f"groups=: expected a class such as Group0, got {describe(cls)}"
            )
    if len({cls._index for cls in groups}) < len(groups):
        raise ValueError("groups=: two of the classes have the same @group number")


class RenderPipeline(Pipeline):
    """`given` has the overrides of either stage, and `options` the other keywords."""

    def __init__(
        self,
        device: Device,
        vertex: Vertex,
        fragment: Fragment | None,
        targets: Targets,
        buffers: VertexSources | None,
        groups: GroupClasses,
        given: Mapping[str, object],
        **options: Any,
    ) -> None:
        # A generated module imports this file, but only a pipeline needs textures.
        from .output_states import output_states

        entries = [vertex] if fragment is None else [vertex, fragment]
        for stage, entry in zip(("vertex", "fragment"), entries, strict=False):
            refuse_foreign(entry, f"{stage}=")
            if not (isinstance(entry, ShaderStage) and entry.stage == stage.upper()):
                raise TypeError(
                    f"{stage}=: expected a @{stage} function of a generated module, "
                    f"got {entry!r}"
                )
            entry.require_runnable(device)
        is_list = isinstance(targets, Sequence) and not isinstance(targets, str)
        if not is_list or (targets and fragment is None):
            raise TypeError(
                "targets=: expected a list of textures or formats, and a fragment="
            )
        _require_group_classes(groups)
        self._slots = vertex_slots(vertex.name, vertex.inputs, buffers)
        for slot in self._slots:
            for attribute in slot.attributes:
                quirks.require_vertex_format(attribute.member, attribute.format)
        shaders = {entry.shader: entry.name for entry in entries}
        modules = {each: each.compile(device, name) for each, name in shaders.items()}
        overrides = {keyword for shader in modules for keyword in shader.overrides}
        for name in given.keys() - overrides:
            known = {*overrides, *options, "targets", "buffers", "groups"}
            raise native.wrong_keyword(
                "render_pipeline", name, known | {"vertex", "fragment"}
            )
        descriptor = output_states(targets, options)
        colors = descriptor.pop("targets")
        test = descriptor["depth_stencil"]
        formats = Formats(
            tuple(each["format"] for each in colors),
            test.get("format") if test else None,
            descriptor["multisample"]["count"],
        )
        self._depth_test = test or {}
        descriptor["label"] = options["label"]
        primitive = copied(options["primitive"] or {})
        descriptor["vertex"] = vertex.descriptor(modules[vertex.shader], given)
        descriptor["vertex"]["buffers"] = [slot.descriptor for slot in self._slots]
        if fragment and not targets and not test:
            raise TypeError(f"{fragment.name}: pass targets=, or fragment=None")
        if fragment:
            module = modules[fragment.shader]
            descriptor["fragment"] = fragment.descriptor(module, given)
            descriptor["fragment"]["targets"] = colors
        self._strip_format = primitive.get("strip_index_format")
        self._meshes: Cache[tuple[int, ...], Mesh] = Cache()
        """By the ids of the buffers: the indices, the indirect and the vertices."""
        super().__init__(
            device,
            entries,
            # wgpu-py removes keys from `primitive`, so each variant gets a copy.
            lambda layout: device.create_render_pipeline(
                layout=layout, primitive={**primitive}, **descriptor
            ),
            _KEYWORDS,
            groups,
            formats,
        )
        self._no_mesh = None if self._slots else Mesh([], Inputs(), self._where)
        """For the draws of a shader that makes its vertices itself."""

    @property
    def raw(self) -> wgpu.GPURenderPipeline:
        """The GPURenderPipeline whose layout has whole groups."""
        raw = self._planner.raw()
        assert isinstance(raw, wgpu.GPURenderPipeline)
        return raw

    def _require_fit(self, target: Target) -> None:
        ours = self._formats
        theirs = target.formats
        assert ours and theirs
        if target.knows_srgb or ours.without_srgb() != theirs.without_srgb():
            raise TypeError(
                f"{self._where}: the pipeline has {ours}, but the pass has {theirs}. "
                "Give render_pipeline the pass's textures as targets= and depth="
            )

    def _meet_default_depth(self, target: Target) -> None:
        compare = self._depth_test.get("depth_compare")
        if compare in ("greater", "greater-equal"):
            raise ValueError(
                f"{self._where}: it tests depth by `{compare}`, but the depth has "
                "the default of 1, so it would draw nothing. Pass clear_depth=0 to the "
                "render_pass that clears it, or clear_depth=1 if you mean that"
            )
        if self._depth_test.get("depth_write_enabled"):
            target.forget_default_depth()

    def set(self, render_pass: Pass, /, *groups: Group, **named: Never) -> None:
        """Set the pipeline and `groups`, which may be those of another shader.

        `named` has the index for each dynamic variable and the `var<immediate>` value.
        """
        self._record(render_pass, groups, named, NO_ACTION)

    def _vertex_uses(self, buffers: Sequence[object]) -> dict[int, Use]:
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
        with self._lock:
            recording = recording_of(render_pass, self._commands)
            recording.set_inputs(render_pass, Inputs(uses))

    def draw(
        self,
        render_pass: Pass,
        /,
        *groups: Group,
        vertices: AnyBuffers = (),
        indices: AnyBuffer | None = None,
        index_format: str | None = None,
        count: Count = None,
        instances: Count = None,
        base_vertex: Integer = 0,
        indirect: Indirect | None = None,
        draws: Count = None,
        **named: Never,
    ) -> None:
        """Set the pipeline, `groups` and the buffers, and draw all that they hold.

        `count` is of indices if there are any, and else of vertices. `draws` is how
        many sets of arguments `indirect` has. `named` has the index for each dynamic
        variable and the `var<immediate>` value.
        """
        if type(vertices) is not tuple and type(vertices) is not list:
            raise TypeError(f"{self._where}: vertices= takes a list of buffers")
        mesh = self._no_mesh
        if mesh is None or vertices or indices is not None or indirect is not None:
            buffer_ids = id(indices), id(indirect), *map(id, vertices)
            mesh = self._meshes.get(buffer_ids)
            if (
                mesh is None
                or mesh.given_format != index_format
                or mesh.is_one_draw != (draws is None)
            ):
                mesh = self._mesh(vertices, indices, index_format, indirect, draws)
                buffers = indices, indirect, *vertices
                self._keep(mesh, buffers, render_pass)
        action = mesh.action(count, instances, base_vertex, draws)
        self._record(render_pass, groups, named, action)

    def _mesh(
        self,
        vertices: Sequence[object],
        indices: object,
        format: str | None,
        indirect: object,
        draws: object,
    ) -> Mesh:
        where = self._where
        vertex_uses = self._vertex_uses(vertices)
        index_input = None
        if indices is not None:
            index_input = index_buffer(self._commands, indices, format, where)
            if self._strip_format not in (None, index_input.format):
                raise TypeError(
                    f"{where}: the indices are {index_input.format}, but the "
                    f"pipeline's strip_index_format is {self._strip_format}"
                )
        indirect_input = None
        if indirect is not None:
            words = 4 if indices is None else 5
            many = draws is not None
            indirect_input = indirect_use(self._commands, indirect, words, where, many)
        inputs = Inputs(vertex_uses, index_input, indirect_input)
        mesh = Mesh(self._slots, inputs, where)
        mesh.given_format = format
        mesh.is_one_draw = draws is None
        return mesh

    def _keep(self, mesh: Mesh, buffers: Sequence[object], render_pass: Pass) -> None:
        """A buffer of ours evicts the mesh when it dies. A plain GPUBuffer cannot die
        while the mesh holds it, so there the end of the pass evicts the mesh."""
        given = [each for each in buffers if each is not None]
        may_change = any(isinstance(each, Mapping) for each in given)
        if not may_change and render_pass is not None:
            owners = [each if is_ours(each) else render_pass for each in given]
            self._meshes.keep(tuple(map(id, buffers)), mesh, owners)
