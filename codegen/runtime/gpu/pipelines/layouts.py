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
from ..device.native import Device
from .shader import ShaderStage


def _type_of(variable: GroupVariable) -> object:
    """What must be equal where two shaders of one pipeline share a binding."""
    signature = variable.type.signature if isinstance(variable, BufferVariable) else ""
    return variable.lenient_layout(), signature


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
    merged: dict[tuple[int, int], LayoutEntry] = {}
    for entry in entries:
        variable = entry.variable
        key = variable.group, variable.binding
        other = merged.setdefault(key, entry)
        if other.variable is not variable and _type_of(other.variable) != _type_of(
            variable
        ):
            raise TypeError(
                f"{other.variable.name} and {variable.name} share @group({key[0]}) "
                f"@binding({key[1]}) in one pipeline, but "
                + _difference(other.variable, variable)
            )
        # The one that asks more of a resource stands for both.
        is_measured = isinstance(variable, BufferVariable) and variable.measured
        asks_more = entry.is_strict or is_measured
        merged[key] = (entry if asks_more else other)._replace(
            stages=other.stages | entry.stages
        )
    by_group: dict[int, list[LayoutEntry]] = {}
    for (index, _), entry in sorted(merged.items(), key=lambda item: item[0]):
        by_group.setdefault(index, []).append(entry)
    return by_group


def _used(entry_points: Sequence[ShaderStage]) -> list[LayoutEntry]:
    return [
        LayoutEntry(
            variable,
            frozenset([entry_point.stage]),
            (
                variable.lenient_layout()
                if variable not in entry_point.samples
                else variable.layout
            ),
        )
        for entry_point in entry_points
        for variable in entry_point.uses
    ]


def exact_layouts(entry_points: Sequence[ShaderStage]) -> dict[int, GroupLayout]:
    """What the entry points use, and no more, as `layout="auto"` has it."""
    by_group = _merge(_used(entry_points))
    return {index: GroupLayout(index, entries) for index, entries in by_group.items()}


def with_offsets(
    device: Device, layouts: Mapping[int, GroupLayout], ours: Collection[int]
) -> dict[int, GroupLayout]:
    """Give the uniforms at `ours` a dynamic offset while the device allows it.

    Each new value then needs no new bind group.
    """
    by_group = {index: list(layout.entries) for index, layout in layouts.items()}
    spare = device.limits["max-dynamic-uniform-buffers-per-pipeline-layout"] - sum(
        entry.has_dynamic_offset and entry.variable.is_uniform
        for entries in by_group.values()
        for entry in entries
    )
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
    """`bound`, in which the user's pass has `groups`, if a pipeline can take that."""
    wanted, bound = needed.resolve(groups), bound or GroupLayout(needed.index, [])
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
    """That of `group.raw`; but of variables that share a binding, only those in use."""
    chosen: list[LayoutEntry] = []
    for entry_point in entry_points:
        if any(variable.group == index for variable in entry_point.uses):
            variables = entry_point.shader.groups[index]._variables
            entries = whole_group(variables, entry_point.stage == "COMPUTE")
            numbers = Counter(entry.variable.binding for entry in entries)
            chosen += (
                entry
                for entry in entries
                if entry.variable in entry_point.uses
                or numbers[entry.variable.binding] == 1
            )
    return GroupLayout(index, _merge(chosen).get(index, ()))


def pinned_layout(
    entry_points: Sequence[ShaderStage], cls: type[GroupBase]
) -> GroupLayout:
    """That of another shader's group, which must have what the entry points use."""
    entries = {e.variable.binding: e for e in whole_group(cls._variables, False)}
    for used in _merge(_used(entry_points)).get(cls._index, ()):
        wanted, stages, entry = used
        offered = next(iter(offers(wanted, cls)), None)
        if offered is None:
            raise TypeError(
                f"groups=: {cls.__module__}.{cls.__name__} has nothing at "
                f"@binding({wanted.binding}) for {wanted.name}"
            )
        require_same_sort(wanted, offered)
        if _type_of(offered) != _type_of(wanted):
            raise TypeError(
                f"groups=: {cls.__module__}.{offered.where} cannot stand for "
                f"{wanted.name}, as {_difference(offered, wanted)}"
            )
        known = entries.get(wanted.binding)
        is_known = known and known.variable is offered
        entries[wanted.binding] = LayoutEntry(
            offered,
            stages | known.stages if known and is_known else stages,
            entry if used.is_strict else offered.layout,
        )
    return GroupLayout(cls._index, entries.values())
