"""What the template prints for bind groups and entry points."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from ..layout.backends import OpenGL
from ..model import Array, EntryPoint, Module, Opaque, Struct, Variable
from . import code, names
from .code import Brackets, Code, call, string
from .scope import ModuleScope

_SAMPLE_TYPES = {"f32": "float", "i32": "sint", "u32": "uint"}
_PORTABLE_BYTES = 16384  # of workgroup memory, which every device has
_STEP_MODES = {False: "vertex", True: "instance"}
_ACCESS = {"read": "read-only", "write": "write-only", "read_write": "read-write"}


class Function(NamedTuple):
    signature: Code
    body: Code


class GroupView(NamedTuple):
    number: int
    bindings: list[Code]
    constructor: Function
    setter: Function


def _signature(
    name: str, positional: list[str], keywords: list[str], result: str
) -> Code:
    parameters = [*positional, "/", *["*"] * bool(keywords), *keywords]
    return Brackets(f"def {name}(", parameters, f") -> {result}:")


class Pipelines:
    def __init__(self, module: Module, scope: ModuleScope) -> None:
        self._module, self._scope, self._opengl = module, scope, OpenGL()
        self._variables = {variable.name: variable for variable in module.variables}
        self._attributes = self._keywords([*self._variables], names.ON_GROUPS)
        self._overrides = self._keywords(
            [o.name for o in module.overrides], names.ON_PIPELINES
        )
        self._indices = sorted({v.group for v in module.variables} - {-1})
        self._gpu = scope.helper("gpu") if self._indices or module.entry_points else ""
        if module.entry_points:
            self.shader_name = scope.fresh("_SHADER")
            self.compute_class = scope.fresh("_Compute")

    def _keywords(self, wgsl: list[str], reserved: frozenset[str]) -> dict[str, str]:
        titles = self._scope.titles
        chosen = names.python_names((titles[name] for name in wgsl), reserved)
        return {name: chosen[titles[name]] for name in wgsl}

    def groups(self) -> list[GroupView]:
        return [self._group(index) for index in self._indices]

    def _group(self, index: int) -> GroupView:
        gpu = self._gpu
        variables = [v for v in self._module.variables if v.group == index]
        variables.sort(key=lambda variable: variable.binding)
        sharing = Counter(variable.binding for variable in variables if variable.stages)
        bindings, parameters, slots, slot_parameters = [], [], [], []
        for variable in variables:
            name = self._attributes[variable.name]
            binding, annotation = self._binding(variable)
            bindings.append(code.prefixed(f"{name} = ", binding))
            optional = " | None = None" * (
                not variable.stages or sharing[variable.binding] > 1
            )
            parameters.append(f"{name}: {annotation}{optional}")
            if variable.dynamic and variable.stages:
                slots.append(name)
                slot_parameters.append(
                    f"{name}: {self._scope.builtin('int')}{optional}"
                )
        given = {(name := self._attributes[v.name]): name for v in variables}
        set_call = call("self._own.set" + "_one" * (len(slots) == 1), "encoder", *slots)
        if any(parameter.endswith("None") for parameter in slot_parameters):
            set_call = call(
                "self._set_given", "encoder", **{name: name for name in slots}
            )
        return GroupView(
            index,
            bindings,
            Function(
                _signature(
                    "__init__", ["self", f"device: {gpu}.Device"], parameters, "None"
                ),
                call("super().__init__", "device", **given),
            ),
            Function(
                _signature(
                    "set", ["self", f"encoder: {gpu}.Pass"], slot_parameters, "None"
                ),
                set_call,
            ),
        )

    def _binding(self, variable: Variable) -> tuple[Code, str]:
        """The class attribute, and the type that the constructor takes for it."""
        gpu, scope, kind = self._gpu, self._scope, variable.type
        number = str(variable.binding)
        stages = string("|".join(variable.stages).upper())
        if isinstance(kind, Opaque):
            return self._handle(variable, kind, number, stages)
        held = scope.annotation(kind)
        if isinstance(kind, Struct) and variable.dynamic:
            held = scope.arrays[kind]
        elif not isinstance(kind, Struct | Array):
            held = f"{scope.helper('rt')}.Numbers"
        access = "storage" if variable.writable else "read-only-storage"
        uniform = variable.space == "uniform"
        fault = self._opengl.fault(kind, uniform)
        binding = call(
            f"{gpu}.BufferBinding" + f"[{held}]" * (not isinstance(kind, Struct)),
            number,
            scope.descriptor(kind),
            string("uniform" if uniform else access),
            stages,
            dynamic="True" if variable.dynamic else None,
            opengl_fault=string(fault) if fault else None,
        )
        return binding, f"{gpu}.Resource[{held}]"

    def _handle(
        self, variable: Variable, kind: Opaque, number: str, stages: str
    ) -> tuple[Code, str]:
        gpu, words = self._gpu, kind.kind.split("_")
        if words[0] == "sampler":
            mode = "non-filtering" if variable.unfilterable else "filtering"
            mode = "comparison" if "comparison" in words else mode
            return (
                call(f"{gpu}.Sampler", number, string(mode), stages),
                f"{gpu}.RawSampler",
            )
        dimension = string("-".join(words[-2:] if words[-1] == "array" else words[-1:]))
        if "storage" in words:
            format = string(kind.arguments[0])
            access = string(_ACCESS[kind.arguments[1]])
            binding = call(
                f"{gpu}.StorageTexture", number, dimension, format, access, stages
            )
        else:
            multisampled = "multisampled" in words
            sample = "depth" if "depth" in words else _SAMPLE_TYPES[kind.arguments[0]]
            if sample == "float" and (variable.unfilterable or multisampled):
                sample = "unfilterable-float"
            binding = call(
                f"{gpu}.Texture",
                *(number, dimension, string(sample), stages),
                multisampled="True" if multisampled else None,
            )
        return binding, f"{gpu}.RawTexture"

    def shader(self) -> Code:
        gpu, scope = self._gpu, self._scope
        overrides = {
            self._overrides[override.name]: call(
                f"{gpu}.Override",
                string(override.name),
                (
                    "None"
                    if override.type.kind == "bool"
                    else scope.descriptor(override.type)
                ),
                id=override.id,
                default=(
                    None if override.default is None else code.number(override.default)
                ),
            )
            for override in self._module.overrides
        }
        return call(
            f"{self.shader_name} = {gpu}.Shader",
            "SOURCE",
            "FEATURES",
            groups=(
                code.listing(f"Group{i}" for i in self._indices)
                if self._indices
                else None
            ),
            overrides=code.mapping(overrides) if overrides else None,
        )

    def _override_parameters(self) -> list[str]:
        spell = self._scope.python_type
        return [
            f"{self._overrides[o.name]}: {spell(o.type)} | None = None"
            for o in self._module.overrides
        ]

    def _override_values(self, *more: str) -> Code:
        pairs = code.mapping({name: name for name in self._overrides.values()}).items
        return Brackets("{", [*pairs, *more], "}")

    def _of_stage(self, stage: str) -> list[EntryPoint]:
        return [entry for entry in self._module.entry_points if entry.stage == stage]

    def compute_pipeline(self) -> Function | None:
        """Only a shader with overrides needs a signature of its own."""
        if not (self._overrides and self._of_stage("compute")):
            return None
        result = f"{self._gpu}.ComputePipeline"
        positional = ["self", f"device: {self._gpu}.Device"]
        return Function(
            _signature("pipeline", positional, self._override_parameters(), result),
            call(f"return {result}", "device", "self", self._override_values()),
        )

    def entry_points(self) -> list[Code]:
        return [self._entry_point(entry) for entry in self._module.entry_points]

    def _entry_point(self, entry: EntryPoint) -> Code:
        gpu, scope = self._gpu, self._scope
        maker = f"{gpu}.{entry.stage.title()}"
        arguments: list[Code] = [self.shader_name, string(entry.name)]
        if entry.stage == "compute":
            maker = self.compute_class if self._overrides else maker
            sizes = (
                string(n) if isinstance(n, str) else str(n)
                for n in entry.workgroup_size
            )
            arguments.append(Brackets("(", sizes, ")"))
        inputs = [
            f"({scope.classes[kind]}, {string(_STEP_MODES[kind.per_instance])})"
            for kind in entry.inputs
        ]
        uses, immediate = [], None
        for variable in (self._variables[name] for name in entry.uses):
            attribute = self._attributes[variable.name]
            if variable.space == "immediate":
                descriptor = scope.descriptor(variable.type)
                immediate = call(f"{gpu}.Immediate", string(attribute), descriptor)
            else:
                uses.append(f"Group{variable.group}.{attribute}")
        is_large = entry.stage == "compute" and entry.workgroup_bytes > _PORTABLE_BYTES
        needs = [string(self._overrides[name]) for name in entry.needs]
        return call(
            f"{scope.python[entry.name]} = {maker}",
            *arguments,
            inputs=code.listing(inputs) if inputs else None,
            uses=code.listing(uses) if uses else None,
            needs=code.listing(needs) if needs else None,
            immediate=immediate,
            workgroup_bytes=entry.workgroup_bytes if is_large else None,
        )

    def render_pipeline(self) -> Function | None:
        """A stage with one entry point defaults to it; else the caller picks."""
        gpu, scope = self._gpu, self._scope
        vertex, fragment = (
            [scope.python[entry.name] for entry in self._of_stage(stage)]
            for stage in ("vertex", "fragment")
        )
        if not vertex:
            return None
        fragment = fragment or ["None"]
        keywords = [
            f"targets: {gpu}.Targets",
            f"vertex: {gpu}.Vertex" + f" = {vertex[0]}" * (len(vertex) == 1),
            f"fragment: {gpu}.Fragment | None"
            + f" = {fragment[0]}" * (len(fragment) == 1),
            *self._override_parameters(),
            f"**options: {scope.builtin('object')}",
        ]
        options = self._override_values("**options") if self._overrides else "options"
        result = f"{gpu}.RenderPipeline"
        return Function(
            _signature("render_pipeline", [f"device: {gpu}.Device"], keywords, result),
            call(
                f"return {result}", "device", "vertex", "fragment", "targets", options
            ),
        )
