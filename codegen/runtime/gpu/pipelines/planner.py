"""Make a call: choose the layouts for some groups, and the GPU pipeline for those."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from ...codecs.ndarrays import round_up
from ..binding.layouts import GroupBase, GroupLayout
from ..binding.recordings import Groups, GroupsCall
from ..commands.calls import BindingPoint, Call
from ..commands.ordering import CommandList
from ..device import quirks
from ..device.native import TEXTURE_USAGE, RawPipeline, wgpu
from ..device.resources import EVERYTHING, Mode
from . import layouts
from .shader import ShaderStage

Layouts: TypeAlias = Mapping[int, GroupLayout]
"""By group number."""
PipelineMaker: TypeAlias = "Callable[[wgpu.GPUPipelineLayout], RawPipeline]"


class _Variant(NamedTuple):
    """A GPU pipeline of the entry points, for one choice of layouts."""

    raw: RawPipeline
    layouts: Layouts


class _VariantKey(NamedTuple):
    layout_keys: tuple[str, ...]
    with_offsets: frozenset[int]


class Planner:
    """`pinned` has group classes whose layouts stand in for the shader's own."""

    def __init__(
        self,
        commands: CommandList,
        entry_points: Sequence[ShaderStage],
        create: PipelineMaker,
        pinned: Sequence[type[GroupBase]],
    ) -> None:
        self._commands = commands
        self._entry_points = entry_points
        self._create = create
        self.where = " and ".join(dict.fromkeys(each.name for each in entry_points))
        self._reached = {
            BindingPoint(variable.group, variable.binding)
            for entry_point in entry_points
            for variable in entry_point.uses
        }
        self._whole_layouts = {
            cls._index: layouts.pinned_layout(entry_points, cls) for cls in pinned
        }
        used = layouts.exact_layouts(entry_points) | self._whole_layouts
        self._gaps = {n: GroupLayout(n, []) for n in range(max(used, default=-1) + 1)}
        self.exact = self._gaps | used if quirks.binds_gaps() else used
        """At each number that a call binds, the layout with just what it needs."""
        self._variants: dict[_VariantKey, _Variant] = {}
        self._variant(self.exact, self.exact.keys())  # so that errors come at once

    def _whole(self, numbers: Iterable[int]) -> dict[int, GroupLayout]:
        """The layouts of `group.raw` at these numbers."""
        found = {}
        for number in numbers:
            if number not in self._whole_layouts:
                layout = layouts.whole_layout(self._entry_points, number)
                self._whole_layouts[number] = layout
            found[number] = self._whole_layouts[number]
        return found

    def raw(self) -> RawPipeline:
        return self._variant(self._whole(self.exact), ()).raw

    def _variant(self, chosen: Layouts, with_offsets: Collection[int]) -> _Variant:
        """The uniforms at the numbers `with_offsets` gain dynamic offsets."""
        layout_keys = tuple(chosen[number].key for number in self.exact)
        key = _VariantKey(layout_keys, frozenset(with_offsets))
        if key not in self._variants:
            device = self._commands.device
            chosen = layouts.with_offsets(device, chosen, with_offsets)
            immediates = [each.immediate for each in self._entry_points]
            size = max((each.type.size or 0 for each in immediates if each), default=0)
            with self._entry_points[0].shader.blaming(device, self.where):
                raws = [e.raw(self._commands) for e in (self._gaps | chosen).values()]
                layout = self._commands.layouts.pipeline_layout(raws, round_up(4, size))
                self._variants[key] = _Variant(self._create(layout), chosen)
        return self._variants[key]

    def for_our_pass(
        self, groups: Mapping[int, Groups], foreign: Collection[int]
    ) -> GroupsCall:
        """At the numbers `foreign`, the user binds a whole group."""
        chosen = self.exact | self._whole(foreign)
        variant = self._variant(chosen, chosen.keys() - foreign)
        return self._call(variant, groups, for_user=False)

    def for_users_pass(
        self,
        groups: Mapping[int, Groups],
        foreign: Collection[int],
        already_bound: Mapping[int, GroupLayout | None],
        is_direct_dispatch: bool,
    ) -> GroupsCall:
        """`already_bound` has the layouts in which the pass has some of `groups`.

        The pass gets the other groups whole, if that does no harm. Later calls, ours or
        wgpu's, can then take those as they are bound.
        """
        chosen = self.exact | self._whole(foreign)
        for number, layout in already_bound.items():
            chosen[number] = layouts.covering(chosen[number], layout, groups[number])
        try:
            wholes = self._whole(chosen.keys() - already_bound.keys())
            call = self._call(self._variant(chosen | wholes, ()), groups, for_user=True)
            # A direct dispatch has no target and no input that a group could hold.
            is_harmless = not call.has_rivals and (
                is_direct_dispatch or not _risks_conflict(call)
            )
        except (TypeError, ValueError):
            is_harmless = False  # if the exact layouts fail too, their error is right
        if not is_harmless:
            call = self._call(self._variant(chosen, ()), groups, for_user=True)
        call.bindings_to_set = [
            each for each in call.bindings if each.group.index not in already_bound
        ]
        return call

    def _call(
        self, variant: _Variant, groups: Mapping[int, Groups], for_user: bool
    ) -> GroupsCall:
        bind_groups = [
            layout.realize(self._commands, groups[number], for_user)
            for number, layout in variant.layouts.items()
            if number in groups
        ]
        if any(group.is_stale for group in bind_groups):
            # A later group has taken an earlier group's uniform off the host.
            return self._call(variant, groups, for_user)
        held = {
            BindingPoint(group.index, number)
            for group in bind_groups
            for number in group.uses_by_binding
        }
        call = GroupsCall(variant.raw, self.where, bind_groups, held - self._reached)
        call.layouts = variant.layouts
        call.module = self._entry_points[0].shader.name
        return call


def _risks_conflict(call: Call) -> bool:
    """Whether something that the call binds in vain could be a target or an input."""
    for binding in call.bindings:
        for number, use in binding.group.uses_by_binding.items():
            if BindingPoint(binding.group.index, number) in call.unused:
                is_texture = use.end == EVERYTHING
                is_drawable = use.resource.usage & TEXTURE_USAGE["RENDER_ATTACHMENT"]
                if use.mode == Mode.WRITE or (is_texture and is_drawable):
                    return True
    return False
