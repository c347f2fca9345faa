"""What `groups.py.jinja` needs to know of bind groups, beyond the model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from ..model import (
    Access,
    AddressSpace,
    Array,
    Module,
    Opaque,
    SamplerType,
    SampleType,
    StorageTextureType,
    Struct,
    TextureType,
    Variable,
)
from ..quirks.opengl import OpenGL
from .scope import ModuleScope

_STORAGE_ACCESS = {
    Access.READ: "read-only",
    Access.WRITE: "write-only",
    Access.READ_WRITE: "read-write",
}


class VariableView(NamedTuple):
    model: Variable
    name: str
    optional: bool
    """Whether the group's constructor may go without it."""
    visibility: str
    binding_type: str
    """WebGPU's buffer or sampler type, sample type, or storage texture access."""
    contents: str
    """The annotation for what a buffer holds."""
    opengl_fault: str


class GroupView(NamedTuple):
    number: int
    variables: list[VariableView]
    dynamic: list[VariableView]
    """Those that take the index of an item when the group is set."""


def group_views(
    module: Module, scope: ModuleScope, keywords: Mapping[str, str]
) -> list[GroupView]:
    """`keywords` has the Python name of each variable."""
    bound = [v for v in module.variables if v.space is not AddressSpace.IMMEDIATE]
    users = Counter((v.group, v.binding) for v in bound if v.stages)
    opengl = OpenGL()
    groups: dict[int, GroupView] = {}
    for variable in sorted(bound, key=lambda v: (v.group, v.binding)):
        is_buffer = not isinstance(variable.type, Opaque)
        uniform = variable.space is AddressSpace.UNIFORM
        view = VariableView(
            variable,
            keywords[variable.name],
            optional=not variable.stages or users[variable.group, variable.binding] > 1,
            visibility="|".join(stage.name for stage in variable.stages),
            binding_type=_binding_type(variable),
            contents=_contents(variable, scope) if is_buffer else "",
            opengl_fault=opengl.fault(variable.type, uniform) if is_buffer else "",
        )
        group = groups.setdefault(variable.group, GroupView(variable.group, [], []))
        group.variables.append(view)
        if variable.dynamic and variable.stages:
            group.dynamic.append(view)
    return list(groups.values())


def _binding_type(variable: Variable) -> str:
    type_ = variable.type
    if isinstance(type_, SamplerType):
        if type_.comparison:
            return "comparison"
        return "non-filtering" if variable.unfilterable else "filtering"
    if isinstance(type_, StorageTextureType):
        return _STORAGE_ACCESS[type_.access]
    if isinstance(type_, TextureType):
        unfilterable = variable.unfilterable or type_.multisampled
        if unfilterable and type_.sample_type is SampleType.FLOAT:
            return "unfilterable-float"
        return type_.sample_type
    if variable.space is AddressSpace.UNIFORM:
        return "uniform"
    return "storage" if variable.writable else "read-only-storage"


def _contents(variable: Variable, scope: ModuleScope) -> str:
    type_ = variable.type
    if isinstance(type_, Struct) and variable.dynamic:
        return scope.arrays[type_]
    if isinstance(type_, Struct | Array):
        return scope.annotation(type_)
    return scope.imported("Any")
