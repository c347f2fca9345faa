"""The bind group layouts of a pipeline."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from ...codecs.differences import layout_differs
from ..binding.buffer_variables import BufferVariable
from ..binding.layouts import (
    GroupBase,
    GroupLayout,
    LayoutEntry,
    offers,
    require_same_sort,
    whole_group,
)
from ..binding.variables import GroupVariable
from ..commands.calls import BindingPoint
from ..device.native import Device
from .shader import ShaderStage


def _type_of(variable: GroupVariable) -> object:
    """What must be equal where two shaders of one pipeline share a binding."""
    signature = variable.type.signature if isinstance(variable, BufferVariable) else ""
    return variable.lenient_layout(), signature


def _can_stand_for(offered: GroupVariable, wanted: GroupVariable) -> bool:
    """Whether each resource of one shader's variable also fits another shader's."""
    if _type_of(offered) == _type_of(wanted):
        return True
    return (
        isinstance(offered, BufferVariable)
        and isinstance(wanted, BufferVariable)
        and offered.is_uniform
        and offered.dynamic == wanted.dynamic
        and wanted.is_beginning_of(offered.type)
    )


def _difference(first: GroupVariable, second: GroupVariable) -> str:
    if first.dynamic != second.dynamic:
        return "only one of them is `// codegen: dynamic`"
    if isinstance(first, BufferVariable) and isinstance(second, BufferVariable):
        differs = layout_differs(first.type, second.type)
        if differs:
            return f"{second.name} is a {second.type.name}{differs}"
    return "their types differ"


def _merge(entries: Iterable[LayoutEntry]) -> dict[int, list[LayoutEntry]]:
    """One entry for each binding, even if the stages come from different modules."""
    merged: dict[BindingPoint, LayoutEntry] = {}
    for entry in entries:
        variable = entry.variable
        point = BindingPoint(variable.group, variable.binding)
        earlier = merged.setdefault(point, entry)
        other = earlier.variable
        earlier_will_do = other is variable or _can_stand_for(other, variable)
        later_will_do = other is variable or _can_stand_for(variable, other)
        if not (earlier_will_do or later_will_do):
            raise TypeError(
                f"{other.name} and {variable.name} share @group({point.group}) "
                f"@binding({point.binding}) in one pipeline, but "
                f"{_difference(other, variable)}"
            )
        # The entry that asks more of a resource stands for both.
        is_measured = isinstance(variable, BufferVariable) and variable.measured
        asks_more = entry.is_strict or is_measured or not earlier_will_do
        stricter = entry if asks_more else earlier
        merged[point] = stricter._replace(stages=earlier.stages | entry.stages)
    by_group: dict[int, list[LayoutEntry]] = {}
    for point in sorted(merged):
        by_group.setdefault(point.group, []).append(merged[point])
    return by_group


def _used(entry_points: Sequence[ShaderStage]) -> list[LayoutEntry]:
    """An entry for each variable that each entry point reaches."""
    entries = []
    for entry_point in entry_points:
        stages = frozenset([entry_point.stage])
        for variable in entry_point.uses:
            if variable in entry_point.samples:
                layout = variable.layout
            else:
                layout = variable.lenient_layout()
            entries.append(LayoutEntry(variable, stages, layout))
    return entries


def exact_layouts(entry_points: Sequence[ShaderStage]) -> dict[int, GroupLayout]:
    """What the entry points use, and no more, as `layout="auto"` has it."""
    by_group = _merge(_used(entry_points))
    return {index: GroupLayout(index, entries) for index, entries in by_group.items()}


def with_offsets(
    device: Device, layouts: Mapping[int, GroupLayout], ours: Collection[int]
) -> dict[int, GroupLayout]:
    """Give the uniforms in the groups `ours` a dynamic offset, if the device allows.

    Each new value then needs no new bind group.
    """
    by_group = {index: list(layout.entries) for index, layout in layouts.items()}
    spare = device.limits["max-dynamic-uniform-buffers-per-pipeline-layout"]
    for entries in by_group.values():
        for entry in entries:
            if entry.variable.is_uniform and entry.has_dynamic_offset:
                spare -= 1
    for index in sorted(ours, reverse=True):
        for at, entry in enumerate(by_group[index]):
            if spare > 0 and entry.variable.is_uniform and not entry.has_dynamic_offset:
                buffer = {**entry.layout["buffer"], "has_dynamic_offset": True}
                by_group[index][at] = entry._replace(layout={"buffer": buffer})
                spare -= 1
    return {index: GroupLayout(index, entries) for index, entries in by_group.items()}


def covering(
    needed: GroupLayout, bound: GroupLayout | None, groups: Sequence[GroupBase]
) -> GroupLayout:
    """Check that `bound` has all that a pipeline needs, and give it back.

    `bound` is the layout with which `groups` are set on the user's own pass.
    """
    wanted = needed.resolve(groups)
    bound = bound or GroupLayout(needed.index, [])
    present = bound.resolve(groups)
    entries = {entry.variable.binding: entry for entry in bound.entries}
    for entry in needed.entries:
        number = entry.variable.binding
        if not (
            number in entries
            and present[number].value is wanted[number].value
            and entry.stages <= entries[number].stages
            and entries[number].layout in (entry.layout, entry.variable.layout)
        ):
            raise TypeError(
                f"{entry.variable.where}: the group is not bound on this pass as the "
                "pipeline needs it. Pass it to this call, too"
            )
    return bound


def whole_layout(entry_points: Sequence[ShaderStage], index: int) -> GroupLayout:
    """The layout of `group.raw`, less the unused variables that share a binding."""
    chosen: list[LayoutEntry] = []
    for entry_point in entry_points:
        if any(variable.group == index for variable in entry_point.uses):
            variables = entry_point.shader.groups[index]._variables
            entries = whole_group(variables, entry_point.stage == "COMPUTE")
            sharers = Counter(entry.variable.binding for entry in entries)
            for entry in entries:
                variable = entry.variable
                if variable in entry_point.uses or sharers[variable.binding] == 1:
                    chosen.append(entry)
    return GroupLayout(index, _merge(chosen).get(index, ()))


def pinned_layout(
    entry_points: Sequence[ShaderStage], cls: type[GroupBase]
) -> GroupLayout:
    """The layout of another shader's group. It must have what the entry points use."""
    entries = {
        entry.variable.binding: entry for entry in whole_group(cls._variables, False)
    }
    for used in _merge(_used(entry_points)).get(cls._index, ()):
        wanted = used.variable
        offered = next(iter(offers(wanted, cls)), None)
        if offered is None:
            raise TypeError(
                f"groups=: {cls.__module__}.{cls.__name__} has nothing at "
                f"@binding({wanted.binding}) for {wanted.name}"
            )
        require_same_sort(wanted, offered)
        if not _can_stand_for(offered, wanted):
            raise TypeError(
                f"groups=: {cls.__module__}.{offered.where} cannot stand for "
                f"{wanted.name}, as {_difference(offered, wanted)}"
            )
        stages = used.stages
        known = entries.get(wanted.binding)
        if known and known.variable is offered:
            stages |= known.stages
        layout = used.layout if used.is_strict else offered.layout
        entries[wanted.binding] = LayoutEntry(offered, stages, layout)
    return GroupLayout(cls._index, entries.values())
