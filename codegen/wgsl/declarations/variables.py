"""Module-scope variables, and the rules of their address spaces."""

from __future__ import annotations

import contextlib

from ...diagnostics import Problem
from ...layout.types import round_up
from ...layout.uniform import uniform_problem
from ...model import (
    Access,
    AddressSpace,
    BindingArray,
    Obstacle,
    Opaque,
    OpaqueBuffer,
    SamplerType,
    SampleType,
    StorageTextureType,
    TextureType,
    Variable,
)
from ..syntax.hints import Comments
from ..syntax.tree import Declaration
from . import predeclared
from .attributes import attributes_of, integer_of
from .scope import NotEvaluated, Scope, UsesOverride

_BUFFERS = (AddressSpace.UNIFORM, AddressSpace.STORAGE)
_HOST_VISIBLE = (*_BUFFERS, AddressSpace.IMMEDIATE, AddressSpace.HANDLE)
_WRITTEN_SPACES = [space for space in AddressSpace if space is not AddressSpace.HANDLE]
_BUFFER_MODES = (Access.READ, Access.READ_WRITE, Access.ATOMIC)
_FIXES = {
    Obstacle.BOOL: "use u32 in place of bool",
    Obstacle.OPAQUE: "declare it with `var` alone, as a variable of its own",
    Obstacle.PACKED: "remove the `packed` and `format` hints, or use a second struct",
}


def declare_variable(
    declaration: Declaration, scope: Scope, comments: Comments, relaxed_uniforms: bool
) -> Variable | None:
    """None for a variable that the host never sees."""
    name, span = declaration.name, declaration.span
    found = attributes_of(declaration)
    space, access = _address_space(declaration)
    if space not in _HOST_VISIBLE:
        with contextlib.suppress(NotEvaluated, UsesOverride):
            if declaration.type:
                scope.type(declaration.type)
        return None
    if declaration.type is None or declaration.value is not None:
        cause = f"`{name}` needs an address space, or a type and no initializer"
        raise Problem(
            span, cause, "write `var<private>` for a variable of the shader's own"
        )
    type_ = scope.type(declaration.type)
    if space is AddressSpace.HANDLE and not isinstance(type_, Opaque):
        fix = "write `var<uniform>`, `var<storage>` or `var<private>`"
        raise Problem(span, f"`{name}` needs an address space", fix)
    group = integer_of(scope, found.get("group"))
    binding = integer_of(scope, found.get("binding"))
    if space is AddressSpace.IMMEDIATE:
        group = binding = -1
    if group is None or binding is None:
        fix = "write `@group(0) @binding(0)` before it, with numbers of your choice"
        raise Problem(span, f"`{name}` needs both @group and @binding", fix)

    allowed = []
    if space in _BUFFERS and not type_.runtime_sized:
        allowed.append("dynamic")
    if (isinstance(type_, SamplerType) and not type_.comparison) or (
        isinstance(type_, TextureType) and type_.sample_type is SampleType.FLOAT
    ):
        allowed.append("unfilterable")
    if isinstance(type_, StorageTextureType):
        access = type_.access
    hints = comments.claim(declaration.extent, allowed)
    variable = Variable(
        name,
        type_,
        space,
        access is not Access.READ,
        group,
        binding,
        span,
        "dynamic" in hints,
        "unfilterable" in hints,
    )
    if space is not AddressSpace.HANDLE and not (
        isinstance(type_, BindingArray | OpaqueBuffer)
    ):
        _require_shareable(variable)
        strict = space is AddressSpace.UNIFORM and not relaxed_uniforms
        if strict and (problem := uniform_problem(variable, scope.declarations)):
            raise problem
    return variable


def workgroup_bytes(declaration: Declaration, scope: Scope) -> int:
    """What a declaration adds to a workgroup's memory, as WebGPU counts it."""
    if declaration.keyword == "var" and declaration.type:
        with contextlib.suppress(Problem):
            if _address_space(declaration)[0] is AddressSpace.WORKGROUP:
                return round_up(16, scope.type(declaration.type).size)
    return 0


def _address_space(declaration: Declaration) -> tuple[AddressSpace, Access]:
    if not declaration.arguments:
        return AddressSpace.HANDLE, Access.READ
    first, *rest = declaration.arguments
    if getattr(first, "text", "") == "push_constant":
        raise Problem(
            first.span, "`push_constant` has been renamed", "write `var<immediate>`"
        )
    space = predeclared.enumerant(first, "an address space", _WRITTEN_SPACES)
    if not rest:
        return space, Access.READ
    if len(rest) > 1 or space is not AddressSpace.STORAGE:
        cause = "only `var<storage>` takes an access mode, and only one"
        raise Problem(rest[-1].span, cause, "remove it")
    return space, predeclared.enumerant(
        rest[0], "a buffer's access mode", _BUFFER_MODES
    )


def _require_shareable(variable: Variable) -> None:
    name, type_, space, *_ = variable
    what = f"var<{space}> `{name}` cannot hold {type_.name}"
    if type_.unshareable:
        fix = _FIXES[type_.unshareable.obstacle]
        raise Problem(variable.span, f"{what}: {type_.unshareable}", fix)
    if space is not AddressSpace.STORAGE and (type_.runtime_sized or type_.has_atomic):
        reason = "is runtime-sized" if type_.runtime_sized else "has an atomic"
        access = ", read_write" if type_.has_atomic else ""
        raise Problem(
            variable.span, f"{what}, which {reason}", f"write `var<storage{access}>`"
        )
