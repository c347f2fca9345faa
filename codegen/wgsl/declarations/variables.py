"""Module-scope variables, and the rules of their address spaces."""

from __future__ import annotations

import contextlib

from ...diagnostics import Problem
from ...layout.types import round_up
from ...layout.uniform import uniform_problem
from ...model import Opaque, Variable
from ..syntax.hints import Notes
from ..syntax.tree import Declaration
from . import predeclared
from .attributes import attributes_of, integer_of
from .scope import NotEvaluated, Scope, UsesOverride

_ON_THE_DEVICE = (
    "private",
    "workgroup",
    "task_payload",
    "ray_payload",
    "incoming_ray_payload",
)
_ACCESS_MODES = ("read", "read_write", "atomic")  # the last is naga's own
_SPACES = ("uniform", "storage", "immediate", *_ON_THE_DEVICE)


def declare_variable(
    declaration: Declaration, scope: Scope, notes: Notes, relaxed_uniforms: bool
) -> Variable | None:
    """None for a variable that the host never sees."""
    name, span = declaration.name, declaration.span
    found = attributes_of(declaration)
    space, writable = _address_space(declaration)
    if space in _ON_THE_DEVICE:
        with contextlib.suppress(NotEvaluated, UsesOverride):
            if declaration.type:
                scope.type(declaration.type)
        return None
    if declaration.type is None or declaration.value is not None:
        cause = f"`{name}` needs an address space, or a type and no initializer"
        raise Problem(
            span, cause, "write `var<private>` for a variable of the shader's own"
        )
    kind = scope.type(declaration.type)
    if space == "handle" and not isinstance(kind, Opaque):
        fix = "write `var<uniform>`, `var<storage>` or `var<private>`"
        raise Problem(span, f"`{name}` needs an address space", fix)
    group = integer_of(scope, found.get("group"))
    binding = integer_of(scope, found.get("binding"))
    if space == "immediate":
        group = binding = -1
    if group is None or binding is None:
        fix = "write `@group(0) @binding(0)` before it, with numbers of your choice"
        raise Problem(span, f"`{name}` needs both @group and @binding", fix)

    allowed = []
    if space in ("uniform", "storage") and not kind.runtime_sized:
        allowed.append("dynamic")
    if isinstance(kind, Opaque) and (
        kind.kind == "sampler" or kind.arguments == ("f32",)
    ):
        allowed.append("unfilterable")
    hints = notes.claim(declaration.extent, allowed)
    variable = Variable(
        name,
        kind,
        space,
        writable,
        group,
        binding,
        span,
        "dynamic" in hints,
        "unfilterable" in hints,
    )
    if space != "handle" and not (
        isinstance(kind, Opaque) and kind.kind in ("binding_array", "buffer")
    ):
        _require_shareable(variable)
        strict = space == "uniform" and not relaxed_uniforms
        if strict and (problem := uniform_problem(variable, scope.declarations)):
            raise problem
    return variable


def workgroup_bytes(declaration: Declaration, scope: Scope) -> int:
    """What a declaration adds to a workgroup's memory, as WebGPU counts it."""
    if declaration.keyword == "var" and declaration.type:
        with contextlib.suppress(Problem):
            if _address_space(declaration)[0] == "workgroup":
                return round_up(16, scope.type(declaration.type).size)
    return 0


def _address_space(declaration: Declaration) -> tuple[str, bool]:
    if not declaration.arguments:
        return "handle", False
    first, *rest = declaration.arguments
    if getattr(first, "text", "") == "push_constant":
        raise Problem(
            first.span, "`push_constant` has been renamed", "write `var<immediate>`"
        )
    space = predeclared.enumerant(first, "an address space", _SPACES)
    if len(rest) > (space == "storage"):
        cause = "only `var<storage>` takes an access mode, and only one"
        raise Problem(rest[-1].span, cause, "remove it")
    modes = [
        predeclared.enumerant(m, "a buffer's access mode", _ACCESS_MODES) for m in rest
    ]
    return space, modes not in ([], ["read"])


def _require_shareable(variable: Variable) -> None:
    name, kind, space, *_ = variable
    what = f"var<{space}> `{name}` cannot hold {kind.name}"
    if kind.unshareable:
        fix = "use u32 in place of bool"
        if "packed" in kind.unshareable.split():
            fix = "remove the `packed` and `format` hints, or use a second struct"
        elif isinstance(kind, Opaque):
            fix = f"remove `<{space}>`"
        raise Problem(variable.span, f"{what}: {kind.unshareable}", fix)
    if space != "storage" and (kind.runtime_sized or kind.has_atomic):
        reason = "is runtime-sized" if kind.runtime_sized else "has an atomic"
        access = ", read_write" if kind.has_atomic else ""
        raise Problem(
            variable.span, f"{what}, which {reason}", f"write `var<storage{access}>`"
        )
