"""Module-scope variables, and the rules of their address spaces."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping

from ...diagnostics import Problem
from ...layout import types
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
    Type,
    Variable,
    structs_in,
)
from ...quirks.naga import layout_disputes
from ..syntax.hints import VARIABLE_HINTS, Comments
from ..syntax.tree import Attribute, Declaration, Name, text_of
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


class Variables:
    def __init__(
        self, code: str, scope: Scope, comments: Comments, relaxed_uniforms: bool
    ) -> None:
        self._code, self._scope, self._comments = code, scope, comments
        self._relaxed_uniforms = relaxed_uniforms
        self.for_host: dict[str, Variable] = {}
        self.in_workgroup: dict[str, tuple[Type, str]] = {}
        """Each one's type and "". For an array whose count is not known yet, the type
        with one element, and the count as WGSL text."""
        self.zeroed: set[str] = set()
        """The workgroup variables without the hint `uninitialized`."""

    def declare(self, declaration: Declaration) -> None:
        """Raises an ExceptionGroup if several structs in its type are at fault."""
        found = attributes_of(declaration)
        space, access = _address_space(declaration)
        if space in _HOST_VISIBLE:
            variable = self._for_host(declaration, found, space, access)
            self.for_host[variable.name] = variable
            self._check_contents(variable)
            return
        allowed = ["uninitialized"] if space is AddressSpace.WORKGROUP else []
        hints = self._comments.claim(declaration.extent, allowed)
        self._comments.decline(declaration.extent, set(VARIABLE_HINTS) - set(allowed))
        if declaration.type:
            with contextlib.suppress(NotEvaluated, UsesOverride):
                sized = self._sized(declaration.type)
                if space is AddressSpace.WORKGROUP:
                    self.in_workgroup[declaration.name] = sized
            if space is AddressSpace.WORKGROUP and not hints:
                self.zeroed.add(declaration.name)

    def with_atomics(self) -> dict[str, tuple[AddressSpace, Type]]:
        held = {name: (v.space, v.type) for name, v in self.for_host.items()}
        for name, (type_, _) in self.in_workgroup.items():
            held[name] = AddressSpace.WORKGROUP, type_
        return {name: each for name, each in held.items() if each[1].has_atomic}

    def _sized(self, node: Name) -> tuple[Type, str]:
        scope = self._scope
        try:
            return scope.type(node), ""
        except (NotEvaluated, UsesOverride):
            while (alias := scope.declarations.get(node.text)) and alias.type:
                node = alias.type
            if node.text != "array" or len(node.template) != 2:
                raise
            element, count = node.template
            return types.array(scope.type(element), 1), text_of(count, self._code)

    def _for_host(
        self,
        declaration: Declaration,
        found: Mapping[str, Attribute],
        space: AddressSpace,
        access: Access,
    ) -> Variable:
        scope, name, span = self._scope, declaration.name, declaration.span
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
        allowed = _allowed_hints(space, type_)
        hints = self._comments.claim(declaration.extent, allowed)
        self._comments.decline(declaration.extent, set(VARIABLE_HINTS) - set(allowed))
        if isinstance(type_, StorageTextureType):
            access = type_.access
        return Variable(
            name,
            type_,
            space,
            writable=access is not Access.READ,
            group=group,
            binding=binding,
            span=span,
            dynamic="dynamic" in hints,
            unfilterable="unfilterable" in hints,
        )

    def _check_contents(self, variable: Variable) -> None:
        if variable.space is AddressSpace.HANDLE or isinstance(
            variable.type, BindingArray | OpaqueBuffer
        ):
            return
        _require_shareable(variable)
        strict = variable.space is AddressSpace.UNIFORM and not self._relaxed_uniforms
        if strict and (problem := uniform_problem(variable, self._scope.declarations)):
            raise problem


def _allowed_hints(space: AddressSpace, type_: Type) -> list[str]:
    if space in _BUFFERS and not type_.runtime_sized:
        return ["dynamic"]
    is_float = isinstance(type_, TextureType) and type_.sample_type is SampleType.FLOAT
    if is_float or (isinstance(type_, SamplerType) and not type_.comparison):
        return ["unfilterable"]
    return []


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
    if type_.unshareable and type_.unshareable.obstacle is Obstacle.DISPUTED:
        disputes = [p for struct in structs_in(type_) for p in layout_disputes(struct)]
        raise ExceptionGroup("layouts", disputes)
    if type_.unshareable:
        fix = _FIXES[type_.unshareable.obstacle]
        raise Problem(variable.span, f"{what}: {type_.unshareable}", fix)
    if space is not AddressSpace.STORAGE and (type_.runtime_sized or type_.has_atomic):
        reason = "is runtime-sized" if type_.runtime_sized else "has an atomic"
        access = ", read_write" if type_.has_atomic else ""
        raise Problem(
            variable.span, f"{what}, which {reason}", f"write `var<storage{access}>`"
        )
