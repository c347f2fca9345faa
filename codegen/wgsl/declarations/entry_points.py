"""Entry points: their stages, inputs, workgroup sizes and the resources they reach."""

from __future__ import annotations

from collections.abc import Mapping

from ...diagnostics import Problem
from ...model import AddressSpace, EntryPoint, Stage, Struct, Variable
from ..syntax.tree import Attribute, Declaration
from .attributes import attributes_of
from .scope import NotEvaluated, Scope, UsesOverride
from .structs import Structs
from .usage import names_used, reachable
from .variables import workgroup_bytes


class _Edges(dict[str, set[str]]):
    """What each declaration refers to. A body is only read if something reaches it."""

    def __init__(self, declarations: Mapping[str, Declaration], code: str) -> None:
        self._declarations, self._code = declarations, code

    def __missing__(self, name: str) -> set[str]:
        declaration = self._declarations[name]
        names = self._declarations.keys() & declaration.mentions
        if declaration.keyword == "fn":
            names |= names_used(declaration, self._code, self._declarations)
        self[name] = names
        return names


class EntryPoints:
    def __init__(
        self,
        code: str,
        scope: Scope,
        structs: Structs,
        variables: Mapping[str, Variable],
    ) -> None:
        self._code, self._scope, self._structs = code, scope, structs
        self._variables = variables
        self._edges = _Edges(scope.declarations, code)
        self.loose_inputs: list[Struct] = []

    def declare(self, function: Declaration) -> EntryPoint | None:
        found = attributes_of(function)
        stage = next((stage for stage in Stage if stage in found), None)
        if stage is None:
            return None
        declarations = self._scope.declarations
        reached = [declarations[name] for name in reachable(function.name, self._edges)]
        reached.sort(key=lambda declaration: declaration.span)
        uses = [self._variables[d.name] for d in reached if d.name in self._variables]
        _require_distinct_slots(function, uses)
        inputs: list[Struct] = []
        if stage is Stage.VERTEX:
            inputs, made = self._structs.vertex_inputs(function)
            self.loose_inputs += made
        size = self._workgroup_size(function, found) if stage is Stage.COMPUTE else ()
        return EntryPoint(
            function.name,
            stage,
            tuple(variable.name for variable in uses),
            tuple(
                d.name for d in reached if d.keyword == "override" and d.value is None
            ),
            size,
            tuple(inputs),
            sum(workgroup_bytes(declaration, self._scope) for declaration in reached),
        )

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
                size[axis] = " ".join(self._code[slice(*argument.span)].split())
        return tuple(size)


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
