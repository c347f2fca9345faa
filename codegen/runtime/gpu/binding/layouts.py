"""Bind group layouts, and the bind groups that they make from users' groups."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from typing import ClassVar, NamedTuple

from ..commands import ownership
from ..commands.calls import BindGroup, BufferEntry, Entry
from ..commands.ordering import CommandList
from ..device import native
from ..device.native import wgpu
from .variables import BindingLayout, Bound, GroupVariable

STAGES = ("VERTEX", "FRAGMENT", "COMPUTE")


class GroupBase:
    """What layouts need of a `Group`."""

    _index: ClassVar[int]
    _variables: ClassVar[list[GroupVariable]]
    _whole_layouts: dict[bool, GroupLayout]
    """By whether the pass computes. Groups that have the same variables share it."""
    _commands: CommandList
    _bound: dict[str, Bound]
    _realized: dict[str, BindGroup]
    """The bind groups that it has been made into, by their layout's key."""

    def _whole(self, computes: bool) -> GroupLayout:
        """The layout for one sort of pass, where the pipeline is unknown."""
        layout = self._whole_layouts.get(computes)
        if layout is None:
            entries = whole_group(self._variables, computes)
            entries = [each for each in entries if each.variable.name in self._bound]
            if len({entry.variable.binding for entry in entries}) < len(entries):
                raise ValueError(
                    f"@group({self._index}) holds two variables that share a binding. "
                    "Pass it to a pipeline's run(), record(), set() or draw() to choose"
                )
            layout = GroupLayout(self._index, entries)
            self._whole_layouts[computes] = layout
        return layout


class LayoutEntry(NamedTuple):
    """A variable as one layout has it."""

    variable: GroupVariable
    stages: frozenset[str]
    layout: BindingLayout

    @property
    def has_dynamic_offset(self) -> bool:
        return bool(self.layout.get("buffer", {}).get("has_dynamic_offset"))

    @property
    def is_strict(self) -> bool:
        """Whether it asks more of a resource than the variable always does."""
        return bool(self.layout != self.variable.lenient_layout())

    def for_wgpu(self) -> dict[str, object]:
        stages = "|".join(stage for stage in STAGES if stage in self.stages)
        return {"binding": self.variable.binding, "visibility": stages, **self.layout}


def whole_group(
    variables: Iterable[GroupVariable], computes: bool
) -> list[LayoutEntry]:
    """The variables of a group that one sort of pass binds, for an unknown pipeline.

    wgpu counts all that a bind group holds as used. So a buffer that only a compute
    shader writes must be absent from the draw that takes it as vertices.
    """
    used = [variable for variable in variables if variable.stages]
    stages = {*STAGES}
    if any(variable.writable for variable in used):
        stages = {"COMPUTE"} if computes else {"VERTEX", "FRAGMENT"}
    entries = (
        LayoutEntry(each, frozenset(each.stages.split("|")) & stages, each.layout)
        for each in used
    )
    return [entry for entry in entries if entry.stages]


class GroupLayout:
    """Layouts with one `key` share their bind groups, whichever pipeline they serve."""

    def __init__(self, index: int, entries: Iterable[LayoutEntry]) -> None:
        self.index = index
        self.entries = sorted(entries, key=lambda entry: entry.variable.binding)
        self.variables = [entry.variable for entry in self.entries]
        self._for_wgpu = [entry.for_wgpu() for entry in self.entries]
        types = [(e.variable.name, e.variable.signature) for e in self.entries]
        self.key = sys.intern(repr((self._for_wgpu, types)))

    def raw(self, commands: CommandList) -> wgpu.GPUBindGroupLayout:
        with native.blaming(f"@group({self.index})"):
            return commands.layouts.bind_group_layout(self._for_wgpu, self.key)

    def resolve(self, groups: Sequence[GroupBase]) -> dict[int, Bound]:
        """The resources in `groups`, which have this layout's number, by binding.

        They may come from other shaders: a variable is matched by number and type.
        """
        found = {}
        for entry in self.entries:
            bound = _find(entry.variable, groups)
            found[entry.variable.binding] = bound
            if entry.is_strict:
                entry.variable.require_strict(groups[0]._commands, bound)
        return found

    def realize(
        self, commands: CommandList, groups: Sequence[GroupBase], for_user: bool
    ) -> BindGroup:
        """The bind group with the resources of `groups`. The caller holds the lock.

        The user's own commands cannot reach the arena, so `for_user` takes each uniform
        off the host.
        """
        known = groups[0]._realized if len(groups) == 1 else {}
        bind_group = known.get(self.key)
        if bind_group and not bind_group.is_stale:
            is_usable = not (for_user and bind_group.on_host)
            if is_usable:
                return bind_group
        found = self.resolve(groups)
        entries: dict[int, Entry] = {}
        for layout_entry in self.entries:
            number = layout_entry.variable.binding
            entry = found[number].entry
            if isinstance(entry, BufferEntry):
                if for_user:
                    ownership.leave_host(commands, entry.use.resource)
                entry = BufferEntry(
                    entry.use, layout_entry.has_dynamic_offset, entry.items
                )
            entries[number] = entry
        known[self.key] = BindGroup(
            commands.device, commands.uniforms, self.index, self.raw(commands), entries
        )
        return known[self.key]


def _find(wanted: GroupVariable, groups: Sequence[GroupBase]) -> Bound:
    first = groups[0]
    if len(groups) == 1 and wanted in first._variables and wanted.name in first._bound:
        return first._bound[wanted.name]
    offered = [
        _Offer(variable, group._bound[variable.name])
        for group in groups
        for variable in offers(wanted, type(group))
        if variable.name in group._bound
    ]
    offered = [each for each in offered if each.variable.name == wanted.name] or offered
    if len({id(each.bound.value) for each in offered}) != 1:
        raise ValueError(
            f"{wanted.where}: the given groups have "
            f"{'several resources' if offered else 'no resource'} for "
            f"@group({wanted.group}) @binding({wanted.binding})"
        )
    variable, bound = offered[0]
    if variable.signature != wanted.signature:
        require_same_sort(wanted, variable)
        try:
            bound = wanted.bind(first._commands, bound.value)
        except TypeError as error:
            raise TypeError(
                f"{error}. The group is another shader's, and has `{variable.name}` at "
                f"@binding({wanted.binding})"
            ) from None
    if isinstance(bound.entry, BufferEntry) and bound.entry.items:
        items = bound.entry.items._replace(name=wanted.name)
        return Bound(bound.value, bound.entry._replace(items=items))
    return bound


class _Offer(NamedTuple):
    variable: GroupVariable
    bound: Bound


def offers(wanted: GroupVariable, cls: type[GroupBase]) -> list[GroupVariable]:
    """The variables of a group's class that could stand for `wanted`."""
    at_number = [each for each in cls._variables if each.binding == wanted.binding]
    namesake = next((each for each in cls._variables if each.name == wanted.name), None)
    if namesake is None:
        return at_number
    if namesake.binding == wanted.binding:
        return [namesake]  # if it was not given, its rival must not replace it
    if at_number:
        raise TypeError(
            f"{wanted.where} is @binding({wanted.binding}) in the pipeline's shader, "
            f"but the group has `{at_number[0].name}` there, and `{wanted.name}` at "
            f"@binding({namesake.binding})"
        )
    return []


def require_same_sort(wanted: GroupVariable, offered: GroupVariable) -> None:
    if wanted.layout.keys() != offered.layout.keys():
        raise TypeError(
            f"{wanted.where}: expected a {next(iter(wanted.layout))}, "
            f"got the {next(iter(offered.layout), 'variable')} {offered.where}"
        )
