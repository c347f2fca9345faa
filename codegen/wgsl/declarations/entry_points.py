"""Entry points: their stages, inputs, workgroup sizes and the resources they reach."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence

from ...diagnostics import Problem
from ...layout.types import round_up
from ...model import (
    AddressSpace,
    EntryPoint,
    SamplerType,
    SampleType,
    Stage,
    Struct,
    TextureType,
    Variable,
    WorkgroupArray,
)
from ...quirks.uniform_matrices import Twins, drops_unused, holds_two_row_matrix
from ..syntax.tree import Attribute, Declaration, text_of
from ..usage.graph import Usage
from ..usage.mentions import Argument
from .attributes import attributes_of
from .predeclared import NAMES
from .scope import NotEvaluated, Scope, UsesOverride
from .structs import Structs
from .variables import Variables
from .zeroing import zeroing

_SAMPLING = ("textureSample", "textureGather")
_MAX_ZEROED = 1 << 20  # bytes; no device has as much, and the code would be long


class EntryPoints:
    def __init__(
        self, usage: Usage, scope: Scope, structs: Structs, variables: Variables
    ) -> None:
        self._usage, self._scope, self._structs = usage, scope, structs
        self._variables = variables
        self._stages = {
            f.name: stage for f in usage.functions if (stage := stage_of(f))
        }
        self._matrix_holders = {
            name: variable.type
            for name, variable in variables.for_host.items()
            if variable.space is AddressSpace.UNIFORM
            and holds_two_row_matrix(variable.type)
        }
        self.loose_inputs: list[Struct] = []

    def declare(self, function: Declaration) -> EntryPoint | None:
        found = attributes_of(function)
        stage = self._stages.get(function.name)
        # A file without entry points may be a part, whose types another part declares.
        if stage or (self._stages and self._has_undeclared(function)):
            self._check_signature(function)
        if stage is None:
            return None
        reached = self._usage.reached_by(function)
        for_host, in_workgroup = self._variables.for_host, self._variables.in_workgroup
        uses = [for_host[d.name] for d in reached if d.name in for_host]
        _require_distinct_slots(function, uses)
        inputs: list[Struct] = []
        if stage is Stage.VERTEX:
            inputs, made = self._structs.vertex_inputs(function)
            self.loose_inputs += made
        textures = [v.name for v in uses if isinstance(v.type, TextureType)]
        sampled = self._usage.passed_to(_SAMPLING, set(textures), reached)
        shared = [in_workgroup[d.name] for d in reached if d.name in in_workgroup]
        workgroup_size: tuple[int | str, ...] = ()
        zeroed = []
        if stage is Stage.COMPUTE:
            workgroup_size = self._workgroup_size(function, found)
            if sum(type_.size for type_, _ in shared) <= _MAX_ZEROED:
                zeroed = [d for d in reached if d.name in self._variables.zeroed]
        return EntryPoint(
            function.name,
            stage,
            uses=tuple(variable.name for variable in uses),
            sampled=tuple(name for name in textures if name in sampled),
            unfiltering=self._unfiltering(uses, sampled, reached),
            needs=tuple(
                d.name for d in reached if d.keyword == "override" and d.value is None
            ),
            workgroup_size=workgroup_size,
            workgroup_bytes=sum(
                round_up(16, t.size) for t, count in shared if not count
            ),
            workgroup_arrays=tuple(
                WorkgroupArray(t.size, count) for t, count in shared if count
            ),
            zeroing=zeroing(
                function, zeroed, workgroup_size, self._scope, self._usage.code
            ),
            inputs=tuple(inputs),
            counts_layers=self._usage.calls_builtin("textureNumLayers", reached),
            vulkan_fault=self._vulkan_fault(reached),
        )

    def _unfiltering(
        self,
        uses: list[Variable],
        sampled: dict[str, list[Argument]],
        reached: list[Declaration],
    ) -> tuple[str, ...]:
        gathers = {
            argument.gather
            for v in uses
            if isinstance(v.type, TextureType)
            and v.type.sample_type in (SampleType.SINT, SampleType.UINT)
            for argument in sampled.get(v.name, ())
        } - {None}
        samplers = [v.name for v in uses if gathers and isinstance(v.type, SamplerType)]
        calls = self._usage.passed_to(_SAMPLING, samplers, reached)
        return tuple(s for s in calls if any(a.gather in gathers for a in calls[s]))

    def _has_undeclared(self, function: Declaration) -> bool:
        declared = self._scope.declarations
        return any(
            name not in NAMES and name not in declared for name in function.references
        )

    def _check_signature(self, function: Declaration) -> None:
        for part in (*function.children, function):
            if part.type:
                with contextlib.suppress(NotEvaluated, UsesOverride):
                    self._scope.type(part.type)

    def _workgroup_size(
        self, function: Declaration, found: Mapping[str, Attribute]
    ) -> tuple[int | str, ...]:
        attribute = found.get("workgroup_size")
        if attribute is None or not 1 <= len(attribute.arguments) <= 3:
            cause = (
                f"`{function.name}` needs a @workgroup_size with one to three values"
            )
            raise Problem(function.span, cause, "write it like `@workgroup_size(64)`")
        size: list[int | str] = [1, 1, 1]
        for axis, argument in enumerate(attribute.arguments):
            try:
                size[axis] = self._scope.integer(argument, "a workgroup size", 1)
            except (UsesOverride, NotEvaluated):
                size[axis] = text_of(argument, self._usage.code)
        return tuple(size)

    def _vulkan_fault(self, reached: Sequence[Declaration]) -> str:
        holders = self._matrix_holders
        used = {d.name: holders[d.name] for d in reached if d.name in holders}
        if not used:
            return ""
        has_overrides = any(
            d.keyword == "override" for d in self._usage.declarations.values()
        )
        if drops_unused(len(self._stages), has_overrides):
            twins, compiled = Twins(used.values()), reached
        else:
            twins, compiled = Twins(holders.values()), self._usage.needing_only(reached)
        for name, mention in self._usage.mentions(used, compiled):
            if not mention.is_pointer and (
                fix := twins.fault(used[name], mention.steps)
            ):
                return (
                    f"naga cannot compile its read of the uniform {name}, which holds "
                    f"a matrix of two rows; {fix}, or make {name} var<storage>"
                )
        return ""


def stage_of(function: Declaration) -> Stage | None:
    names = [attribute.name for attribute in function.attributes]
    return next((stage for stage in Stage if stage in names), None) if names else None


def _require_distinct_slots(function: Declaration, uses: list[Variable]) -> None:
    slots: dict[tuple[int, int], Variable] = {}
    for variable in uses:
        other = slots.setdefault((variable.group, variable.binding), variable)
        if other is variable:
            continue
        slot = f"at @group({other.group}) @binding({other.binding})"
        fix = "renumber one"
        if variable.space is AddressSpace.IMMEDIATE:
            slot, fix = "var<immediate>", "join them in one struct"
        raise Problem(
            variable.span,
            f"`{function.name}` uses `{other.name}` and `{variable.name}`, both {slot}",
            fix,
            see=(f"`{other.name}` is declared at", other.span),
        )
