"""Bind group layouts, and the bind groups that they make from users' groups."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ..commands.bind_groups import BindGroup, Entry, Slots
from ..device import native
from ..device.state import DeviceState
from .variables import Bound, GroupVariable

STAGES = ("VERTEX", "FRAGMENT", "COMPUTE")


class LayoutEntry(NamedTuple):
    """A variable as one layout has it."""

    variable: GroupVariable
    stages: frozenset[str]
    entry: dict[str, Any]

    @property
    def has_offset(self) -> bool:
        return bool(self.entry.get("buffer", {}).get("has_dynamic_offset"))

    @property
    def filters(self) -> bool:
        return bool(self.entry.get("texture", {}).get("sample_type") == "float")

    def for_wgpu(self) -> dict[str, Any]:
        visibility = "|".join(stage for stage in STAGES if stage in self.stages)
        return {
            "binding": self.variable.binding,
            "visibility": visibility,
            **self.entry,
        }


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
        types = [(e.variable.name, e.variable.signature) for e in self.entries]
        self.key = sys.intern(repr((self._for_wgpu, types)))

    def raw(self, state: DeviceState) -> Any:
        with native.blaming(f"@group({self.index})"):
            return state.bind_group_layout(self._for_wgpu, self.key)

    def fits(self, group: Any) -> bool:
        try:
            self.realize((group,))
        except (TypeError, ValueError):
            return False
        return True

    def realize(self, groups: tuple[Any, ...]) -> BindGroup:
        """The bind group with the resources of `groups`, which have this number.

        They may come from other shaders: a variable is matched by number and type.
        """
        first, others = groups[0], groups[1:]
        if not others:
            if self.key not in first._realized:
                first._realized[self.key] = self._create(groups)
            bind_group: BindGroup = first._realized[self.key]
            return bind_group
        partners, bind_group = first._realized.get((self.key, "shared"), (None, None))
        if partners != others:
            bind_group = self._create(groups)
            first._realized[self.key, "shared"] = others, bind_group
        return bind_group

    def _create(self, groups: Sequence[Any]) -> BindGroup:
        state, entries, slots, position = groups[0]._state, [], [], 0
        for each in self.entries:
            wanted = each.variable
            name, (_, resource, watched, use, offsets) = _find(wanted, groups)
            if use and each.has_offset:
                use = use._replace(position=position)
                if wanted.dynamic:
                    names = wanted.name, name
                    slots.append(Slots(position, names, wanted.where, offsets))
                position += 1
            if each.filters:
                wanted.require_filterable(state, watched)
            entries.append(Entry(wanted.binding, resource, watched, use))
        return BindGroup(state, self.index, self.raw(state), entries, slots)


def _find(wanted: GroupVariable, groups: Sequence[Any]) -> tuple[str, Bound]:
    """The resource for `wanted`, with the name that its group has for it."""
    first = groups[0]
    is_own = len(groups) == 1 and getattr(type(first), wanted.name, None) is wanted
    if is_own and wanted.name in first._bound:
        return wanted.name, first._bound[wanted.name]
    offered = [
        (variable, group)
        for group in groups
        for variable in offers(wanted, type(group))
        if variable.name in group._bound
    ]
    namesakes = [pair for pair in offered if pair[0].name == wanted.name]
    offered = namesakes or offered
    if len({id(g._bound[variable.name].value) for variable, g in offered}) != 1:
        raise ValueError(
            f"{wanted.where}: the given groups have "
            f"{'several resources' if offered else 'no resource'} for "
            f"@group({wanted.group}) @binding({wanted.binding})"
        )
    variable, group = offered[0]
    bound = group._bound[variable.name]
    if variable.signature == wanted.signature:
        return variable.name, bound
    require_same_sort(wanted, variable)
    return variable.name, wanted.bind(group._state, bound.value)


def offers(wanted: GroupVariable, cls: Any) -> list[GroupVariable]:
    """The variables of a group's class that could stand for `wanted`."""
    at_number = [each for each in cls._variables if each.binding == wanted.binding]
    namesake = next((each for each in cls._variables if each.name == wanted.name), None)
    if namesake is None:
        return at_number
    if namesake.binding == wanted.binding:
        return [namesake]  # if it was not given, its rival must not replace it
    if at_number:
        raise TypeError(
            f"{wanted.where} is @binding({wanted.binding}) in the pipeline's "
            "shader, but "
            f"the group has `{at_number[0].name}` there, and `{wanted.name}` at "
            f"@binding({namesake.binding})"
        )
    return []


def require_same_sort(wanted: GroupVariable, offered: GroupVariable) -> None:
    if wanted.entry.keys() != offered.entry.keys():
        raise TypeError(
            f"{wanted.where}: expected a {next(iter(wanted.entry))}, "
            f"got the {next(iter(offered.entry), 'variable')} {offered.where}"
        )
