"""What `groups.py.jinja` needs to know of bind groups, beyond the model."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from ..model import (
    Access,
    AddressSpace,
    Module,
    SamplerType,
    SampleType,
    StorageTextureType,
    Struct,
    TextureType,
    Variable,
    innermost,
)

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
    binding_type: str = ""
    """WebGPU's buffer or sampler type, sample type, or storage texture access."""
    also_loaded: bool = False
    """Whether a texture that is filterable in the layout may be used without that."""
    also_filters: bool = False
    """Whether a sampler that is non-filtering in the layout may filter elsewhere."""
    left_out: str = ""
    """Why it cannot be bound."""

    @property
    def struct(self) -> Struct | None:
        """The struct that it holds one or many of."""
        leaf = innermost(self.model.type)
        return leaf if isinstance(leaf, Struct) else None


class GroupView(NamedTuple):
    number: int
    variables: list[VariableView]
    dynamic: list[VariableView]
    """Those that take the index of an item when the group is set."""


def group_views(module: Module, keywords: Mapping[str, str]) -> list[GroupView]:
    """`keywords` has the Python name of each variable."""
    bound = [v for v in module.variables if v.space is not AddressSpace.IMMEDIATE]
    users = Counter((v.group, v.binding) for v in bound if v.stages)
    sampled = {name for entry in module.entry_points for name in entry.sampled}
    loaded = {
        n for entry in module.entry_points for n in {*entry.uses} - {*entry.sampled}
    }
    if not module.entry_points:  # a header: other shaders may do either
        sampled = loaded = {variable.name for variable in bound}
    unfiltering = {name for entry in module.entry_points for name in entry.unfiltering}
    free = {n for e in module.entry_points for n in {*e.uses} - {*e.unfiltering}}
    mixed = unfiltering & free
    views = [
        VariableView(lost, keywords[lost.name], True, "", left_out=reason)
        for _, reason, lost in module.left_out
        if isinstance(lost, Variable) and lost.space is not AddressSpace.IMMEDIATE
    ]
    for variable in bound:
        also_filters = variable.name in mixed and not variable.unfilterable
        if variable.name in unfiltering:
            variable = variable._replace(unfilterable=True)
        binding_type = _binding_type(variable, variable.name in sampled)
        views.append(
            VariableView(
                variable,
                keywords[variable.name],
                optional=not variable.stages
                or users[variable.group, variable.binding] > 1,
                visibility="|".join(stage.name for stage in variable.stages),
                binding_type=binding_type,
                also_loaded=binding_type == SampleType.FLOAT
                and variable.name in loaded,
                also_filters=also_filters,
            )
        )
    groups: dict[int, GroupView] = {}
    for view in sorted(views, key=lambda view: (view.model.group, view.model.binding)):
        number = view.model.group
        group = groups.setdefault(number, GroupView(number, [], []))
        group.variables.append(view)
        if view.model.dynamic and view.visibility:
            group.dynamic.append(view)
    return list(groups.values())


def _binding_type(variable: Variable, is_sampled: bool) -> str:
    type_ = variable.type
    if isinstance(type_, SamplerType):
        if type_.comparison:
            return "comparison"
        return "non-filtering" if variable.unfilterable else "filtering"
    if isinstance(type_, StorageTextureType):
        return _STORAGE_ACCESS[type_.access]
    if isinstance(type_, TextureType):
        unfilterable = variable.unfilterable or type_.multisampled or not is_sampled
        if unfilterable and type_.sample_type is SampleType.FLOAT:
            return "unfilterable-float"
        return type_.sample_type
    if variable.space is AddressSpace.UNIFORM:
        return "uniform"
    return "storage" if variable.writable else "read-only-storage"
