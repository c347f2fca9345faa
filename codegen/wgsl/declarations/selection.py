"""Decide which declarations get a binding, and say why the others do not."""

from __future__ import annotations

from collections.abc import Iterable

from ... import limits
from ...diagnostics import Problem
from ...model import (
    Constant,
    ConstValue,
    EntryPoint,
    LeftOut,
    Obstacle,
    OverrideConstant,
    Struct,
    Variable,
    leaf_of,
)
from ...quirks.naga import layout_disputes
from ...quirks.wgpu_py import can_bind
from ..syntax.hints import Comments
from .scope import Scope


class Selection:
    def __init__(
        self,
        scope: Scope,
        comments: Comments,
        variables: Iterable[Variable],
        entry_points: Iterable[EntryPoint],
    ) -> None:
        self.structs: list[Struct] = []
        self.constants: list[Constant] = []
        self.overrides: list[OverrideConstant] = []
        self.variables: list[Variable] = []
        self.entry_points: list[EntryPoint] = []
        self.left_out: dict[str, LeftOut] = {}
        self._constant_bytes = 0
        for variable in variables:
            self._add_variable(variable)
        for entry in entry_points:
            self._add_entry_point(entry)
        for name, meaning in scope.meanings.items():
            declaration = scope.declarations[name]
            if declaration.keyword == "alias":
                continue
            if isinstance(meaning, Problem):
                self._leave_out(name, meaning.cause)
            elif isinstance(meaning, OverrideConstant):
                self.overrides.append(meaning)
            elif isinstance(meaning, ConstValue):
                self._add_constant(
                    Constant(name, meaning, comments.doc(*declaration.extent))
                )
            elif isinstance(meaning, Struct):
                self._add_struct(meaning)

    def _leave_out(
        self, name: str, reason: str, declared: Variable | EntryPoint | None = None
    ) -> None:
        self.left_out[name] = LeftOut(name, reason, declared)

    def _add_variable(self, variable: Variable) -> None:
        if can_bind(variable.type):
            self.variables.append(variable)
        else:
            reason = f"wgpu-py cannot bind {variable.type.name}"
            self._leave_out(variable.name, reason, variable)

    def _add_entry_point(self, entry: EntryPoint) -> None:
        if lost := next((name for name in entry.uses if name in self.left_out), None):
            reason = f"it uses {lost}, and {self.left_out[lost].reason}"
            self._leave_out(entry.name, reason, entry)
        else:
            self.entry_points.append(entry)

    def _add_constant(self, constant: Constant) -> None:
        type_ = constant.value.type
        leaf = leaf_of(type_)
        self._constant_bytes += type_.size if type_.depth else 0
        if isinstance(leaf, Struct) and leaf.unshareable:
            self._leave_out(constant.name, str(leaf.unshareable))
        elif type_.depth and self._constant_bytes > limits.ALL_CONSTANTS_SIZE:
            self._leave_out(constant.name, "the constants are too large in all")
        else:
            self.constants.append(constant)

    def _add_struct(self, struct: Struct) -> None:
        if struct.packed or not struct.unshareable:
            self.structs.append(struct)
            return
        reason = str(struct.unshareable)
        if struct.unshareable.obstacle is Obstacle.DISPUTED:
            for dispute in layout_disputes(struct):
                reason = "; ".join([dispute.cause, *dispute.fixes])
        self._leave_out(struct.name, reason)
