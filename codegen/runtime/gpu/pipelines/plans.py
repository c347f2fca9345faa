"""Choose the layouts and bind groups for a call, and check them against each other."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from ...codecs.ndarrays import round_up
from ..binding.layouts import GroupBase, GroupLayout
from ..binding.recordings import Indices
from ..commands.data import Inputs, Plan, Settings
from ..commands.ordering import CommandList
from ..device import quirks
from ..device.native import TEXTURE_USAGE
from ..device.resources import EVERYTHING, Mode, Use
from . import layouts
from .shader import ShaderStage

Layouts: TypeAlias = Mapping[int, GroupLayout]
_RENDER_ATTACHMENT = TEXTURE_USAGE["RENDER_ATTACHMENT"]


def require_no_conflict(uses: Iterable[Use]) -> None:
    """wgpu finds this only when an encoder is finished, and two writers not at all."""
    for first, second in itertools.combinations(uses, 2):
        if not first.meets(second) or Mode.WRITE not in (first.mode, second.mode):
            continue
        if first.mode != second.mode:
            problem = "which one command cannot both write and read"
        elif first.start < second.end and second.start < first.end:
            problem = "and what one command writes through two variables cannot overlap"
        else:
            continue
        raise ValueError(
            f"{first.where} and {second.where} are the same resource, {problem}. "
            "Use a second one"
        )


class GroupsPlan(Plan):
    """A plan for certain groups."""

    layouts: Layouts
    numbers = 0
    """A bit for each of the call's own groups."""
    keywords: Collection[str] | None = None
    """The indices that make a call with those. None if more is left to check."""
    is_plain = False
    """Whether it needs no keywords at all."""

    def at(self, indices: Indices) -> Settings:
        return [(each, each.at(indices)) for each, _ in self.settings]

    def require_unwritten(self, settings: Settings, inputs: Inputs) -> None:
        if not self.writes.isdisjoint(inputs.marks):
            require_no_conflict([*self.reached(settings), *inputs.uses])

    def require_no_target(self, settings: Settings, targets: Iterable[Use]) -> None:
        for use, target in itertools.product(self.reached(settings), targets):
            if use.meets(target) and Mode.WRITE in (use.mode, target.mode):
                raise ValueError(
                    f"{use.where} is the texture that this pass has as {target.where}, "
                    "and a draw cannot use its own target. Use a second one"
                )

    def risks_conflict(self) -> bool:
        """Whether what it binds in vain could be a command's target or input."""
        return any(
            use.mode == Mode.WRITE
            or (use.end == EVERYTHING and use.resource.usage & _RENDER_ATTACHMENT)
            for bind_group, _ in self.settings
            for number, use in bind_group.by_number.items()
            if (bind_group.index, number) in self.unused
        )


class Planner:
    """`create` makes wgpu's pipeline from a pipeline layout.

    `pinned` has group classes whose layouts stand in for the shader's own.
    """

    def __init__(
        self,
        commands: CommandList,
        entry_points: Sequence[ShaderStage],
        create: Callable[[Any], Any],
        pinned: Sequence[type[GroupBase]],
    ) -> None:
        self._commands, self._entry_points = commands, entry_points
        self._create = create
        self.where = " and ".join(dict.fromkeys(each.name for each in entry_points))
        self._wholes = {
            c._index: layouts.pinned_layout(entry_points, c) for c in pinned
        }
        used = layouts.exact_layouts(entry_points) | self._wholes
        self._gaps = {n: GroupLayout(n, []) for n in range(max(used, default=-1) + 1)}
        self.exact = self._gaps | used if quirks.binds_gaps() else used
        self._variants: dict[object, tuple[Any, Layouts]] = {}
        self._variant(self.exact, self.exact.keys())

    def _whole(self, numbers: Iterable[int]) -> dict[int, GroupLayout]:
        for number in (numbers := {*numbers}) - self._wholes.keys():
            self._wholes[number] = layouts.whole_layout(self._entry_points, number)
        return {number: self._wholes[number] for number in numbers}

    def raw(self) -> Any:
        return self._variant(self._whole(self.exact), ())[0]

    def _variant(self, chosen: Layouts, ours: Collection[int]) -> tuple[Any, Layouts]:
        """A GPU pipeline and its layouts. Those at `ours` may gain dynamic offsets."""
        key = tuple((chosen[number].key, number in ours) for number in self.exact)
        if key not in self._variants:
            device, stages = self._commands.device, self._entry_points
            chosen = layouts.with_offsets(device, chosen, ours)
            size = max(s.immediate and s.immediate.type.size or 0 for s in stages)
            with stages[0].shader.blaming(device, self.where):
                raws = [e.raw(self._commands) for e in (self._gaps | chosen).values()]
                layout = quirks.pipeline_layout(device, raws, round_up(4, size))
                self._variants[key] = self._create(layout), chosen
        return self._variants[key]

    def plan(
        self,
        groups: Mapping[int, Sequence[GroupBase]],
        kept: Mapping[int, GroupLayout | None],
        foreign: Collection[int],
        users_method: str | None,
    ) -> GroupsPlan:
        """`kept` are the layouts in which the user's pass has some of `groups` already,
        and at `foreign` the user binds a whole group.

        That pass also gets the others whole, if that does no harm. Later calls, ours or
        wgpu's, can then take them as they are bound.
        """
        chosen = self.exact | self._whole(foreign)
        for number, layout in kept.items():
            chosen[number] = layouts.covering(chosen[number], layout, groups[number])
        if users_method is None:
            return self._bind(chosen, chosen.keys() - foreign, groups, kept)
        try:
            wholes = self._whole(chosen.keys() - kept.keys())
            plan = self._bind(chosen | wholes, (), groups, kept)
            is_alone = users_method == "dispatch_workgroups"  # no targets, no inputs
            if not plan.has_rivals and (is_alone or not plan.risks_conflict()):
                return plan
        except (TypeError, ValueError):
            pass  # the exact layouts may do, and if not, their error is the right one
        return self._bind(chosen, (), groups, kept)

    def _bind(
        self,
        chosen: Layouts,
        ours: Collection[int],
        groups: Mapping[int, Sequence[GroupBase]],
        kept: Collection[int],
    ) -> GroupsPlan:
        raw, chosen = self._variant(chosen, ours)
        numbers = [number for number in chosen if number in groups]
        bind_groups = [chosen[n].realize(self._commands, groups[n]) for n in numbers]
        unused = {(g.index, number) for g in bind_groups for number in g.by_number}
        unused -= {(v.group, v.binding) for e in self._entry_points for v in e.uses}
        plan = GroupsPlan(raw, self.where, bind_groups, unused, {*kept})
        plan.layouts, plan.module = chosen, self._entry_points[0].shader.name
        return plan
