"""Bind group layouts, and the bind groups that they make from users' groups."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, NamedTuple

from ..commands.data import BindGroup
from ..commands.ordering import CommandList
from ..device import native
from .variables import Bound, GroupVariable

STAGES = ("VERTEX", "FRAGMENT", "COMPUTE")


class GroupBase:
    """What layouts need of a `Group`."""

    _index: ClassVar[int]
    _variables: ClassVar[list[GroupVariable]]
    _whole_layouts: ClassVar[dict[object, GroupLayout]]
    _commands: CommandList
    _bound: dict[str, Bound]
    _realized: dict[str, BindGroup]
    """By their layout's key."""

    def _whole(self, computes: bool) -> GroupLayout:
        """The layout for one sort of pass, where the pipeline is unknown."""
        key = computes, *self._bound
        if key not in self._whole_layouts:
            entries = whole_group(self._variables, computes)
            entries = [each for each in entries if each.variable.name in self._bound]
            if len({entry.variable.binding for entry in entries}) < len(entries):
                raise ValueError(
                    f"@group({self._index}) holds two variables that share a binding. "
                    "Pass it to a pipeline's run(), record(), set() or draw() to choose"
                )
            self._whole_layouts[key] = GroupLayout(self._index, entries)
        return self._whole_layouts[key]


class LayoutEntry(NamedTuple):
    """A variable as one layout has it."""

    variable: GroupVariable
    stages: frozenset[str]
    entry: dict[str, Any]

    @property
    def has_offset(self) -> bool:
        return bool(self.entry.get("buffer", {}).get("has_dynamic_offset"))

    @property
    def is_strict(self) -> bool:
        return bool(self.entry != self.variable.lenient_entry())

    def for_wgpu(self) -> dict[str, Any]:
        stages = "|".join(stage for stage in STAGES if stage in self.stages)
        return {"binding": self.variable.binding, "visibility": stages, **self.entry}


def whole_group(
    variables: Iterable[GroupVariable], computes: bool
) -> list[LayoutEntry]:
    """Those of a group's variables that one sort of pass binds, pipeline unknown.

    wgpu counts all that a bind group holds as used. So a buffer that only a compute
    shader writes must be absent from the draw that takes it as vertices.
    """
    used = [variable for variable in variables if variable.stages]
    stages = {*STAGES}
    if any(variable.writable for variable in used):
        stages = {"COMPUTE"} if computes else {"VERTEX", "FRAGMENT"}
    entries = (
        LayoutEntry(each, frozenset(each.stages.split("|")) & stages, each.entry)
        for each in used
    )
    return [entry for entry in entries if entry.stages]


class GroupLayout:
    """Layouts with one `key` share their bind groups, whichever pipeline they serve."""

    def __init__(self, index: int, entries: Iterable[LayoutEntry]) -> None:
        self.index = index
        self.entries = sorted(entries, key=lambda entry: entry.variable.binding)
        self._for_wgpu = [entry.for_wgpu() for entry in self.entries]
        self._dynamic = [e.variable.binding for e in self.entries if e.has_offset]
        types = [(e.variable.name, e.variable.signature) for e in self.entries]
        self.key = sys.intern(repr((self._for_wgpu, types)))

    def raw(self, commands: CommandList) -> Any:
        with native.blaming(f"@group({self.index})"):
            return commands.bind_group_layout(self._for_wgpu, self.key)

    def resolve(self, groups: Sequence[GroupBase]) -> dict[int, Bound]:
        """The resources in `groups`, which have this number, by binding number.

        They may come from other shaders: a variable is matched by number and type.
        """
        found = {}
        for each in self.entries:
            bound = found[each.variable.binding] = _find(each.variable, groups)
            if each.is_strict:
                each.variable.require_strict(groups[0]._commands, bound)
        return found

    def realize(self, commands: CommandList, groups: Sequence[GroupBase]) -> BindGroup:
        known = groups[0]._realized if len(groups) == 1 else {}
        bind_group = known.get(self.key)
        if bind_group is None or bind_group.raw is None:
            found = self.resolve(groups)
            bind_group = known[self.key] = BindGroup(
                commands.device,
                self.index,
                self.raw(commands),
                {number: each.use for number, each in found.items() if each.use},
                {number: each.handle for number, each in found.items() if each.handle},
                {number: found[number].slots for number in self._dynamic},
            )
        return bind_group


def _find(wanted: GroupVariable, groups: Sequence[GroupBase]) -> Bound:
    first = groups[0]
    is_own = len(groups) == 1 and wanted in first._variables
    if is_own and wanted.name in first._bound:
        return first._bound[wanted.name]
    offered = [
        (variable, group._bound[variable.name])
        for group in groups
        for variable in offers(wanted, type(group))
        if variable.name in group._bound
    ]
    offered = [pair for pair in offered if pair[0].name == wanted.name] or offered
    if len({id(bound.value) for _, bound in offered}) != 1:
        raise ValueError(
            f"{wanted.where}: the given groups have "
            f"{'several resources' if offered else 'no resource'} for "
            f"@group({wanted.group}) @binding({wanted.binding})"
        )
    variable, bound = offered[0]
    if variable.signature != wanted.signature:
        require_same_sort(wanted, variable)
        bound = wanted.bind(first._commands, bound.value)
    names = variable.name, wanted.name
    return bound._replace(slots=bound.slots and bound.slots._replace(names=names))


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
    if wanted.entry.keys() != offered.entry.keys():
        raise TypeError(
            f"{wanted.where}: expected a {next(iter(wanted.entry))}, "
            f"got the {next(iter(offered.entry), 'variable')} {offered.where}"
        )
