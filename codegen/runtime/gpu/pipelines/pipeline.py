"""What compute and render pipelines share: their layouts, and taking groups."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from ...codecs.ndarrays import round_up
from ...structs.packing import packer
from ..binding.layouts import GroupBase, GroupLayout
from ..binding.recordings import Placed, Recording, by_number, recording_of
from ..commands.data import Arguments, Inputs, Plan, Settings, Setup
from ..commands.ordering import commands_of
from ..device import native, quirks
from ..device.native import MARK, Device
from ..device.resources import EVERYTHING, Mode, Use
from . import layouts
from .shader import Immediate, ShaderStage

_RENDER_ATTACHMENT = 16  # of GPUTextureUsage


def _immediate_of(entry_points: Sequence[ShaderStage]) -> Immediate | None:
    found = {(i.name, i.type.signature): i for e in entry_points if (i := e.immediate)}
    if len(found) > 1:
        raise TypeError(
            f"var<immediate> {' and '.join(name for name, _ in found)} would share "
            "their bytes in one pipeline. Join them in one struct that both stages use"
        )
    return next(iter(found.values()), None)


def require_no_conflict(uses: Iterable[Use]) -> None:
    """wgpu finds this only when an encoder is finished, and two writers not at all."""
    for first, second in itertools.combinations(uses, 2):
        is_same = first.resource is second.resource and first.view is second.view
        if not is_same or Mode.WRITE not in (first.mode, second.mode):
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


class _Plan(Plan):
    layouts: Mapping[int, GroupLayout]
    numbers: frozenset[int]
    """Of all the groups that it was made for."""
    keywords: Collection[str] | None
    """Those that make a call with its groups. None if more is left to check."""
    has_rivals: bool
    """Whether it writes a resource that it binds twice."""

    def set_up(self, named: Mapping[str, Any]) -> Setup | None:
        """None unless the call has just its `keywords`."""
        if not named and self.keywords == ():
            return self, self.settings, None
        if self.keywords and {*self.keywords} == named.keys():
            return self, [(each, each.at(named)) for each, _ in self.settings], None
        return None

    def require_unwritten(self, settings: Settings, inputs: Inputs) -> None:
        if not self.writes.isdisjoint(inputs.marks):
            require_no_conflict([*self.reached(settings), *inputs.uses])


class Pipeline:
    """`create` makes wgpu's pipeline from a pipeline layout.

    `pinned` has group classes whose layouts stand in for the shader's own. `keywords`
    are those of its methods: a variable of such a name is given with an underscore.
    """

    def __init__(
        self,
        device: Device,
        entry_points: Sequence[ShaderStage],
        create: Callable[[Any], Any],
        keywords: Collection[str],
        pinned: Sequence[type[GroupBase]] = (),
    ) -> None:
        self.device, self._commands = device, commands_of(device)
        self._entry_points, self._create = entry_points, create
        self._computes = entry_points[0].stage == "COMPUTE"
        self._where = " and ".join(dict.fromkeys(each.name for each in entry_points))
        self._pinned = {
            c._index: layouts.pinned_layout(entry_points, c) for c in pinned
        }
        self._layouts = layouts.exact_layouts(entry_points) | self._pinned
        self._wholes = dict(self._pinned)
        count = max(self._layouts, default=-1) + 1
        self._gaps = {n: GroupLayout(n, []) for n in range(count)}
        if quirks.binds_gaps():
            self._layouts = self._gaps | self._layouts
        self._immediate = immediate = _immediate_of(entry_points)
        self._immediate_key = immediate and (immediate.name, immediate.type.signature)
        classes = [
            *pinned,
            *(g for e in entry_points for g in e.shader.groups.values()),
        ]
        variables = [variable for cls in classes for variable in cls._variables]
        self._dynamic = {each.name: each.group for each in variables if each.dynamic}
        names = {*self._dynamic, *([immediate.name] if immediate else [])}
        self._aliases = {f"{name}_": name for name in names if name in keywords}
        self._variants: dict[object, tuple[Any, Mapping[int, GroupLayout]]] = {}
        self._plans: dict[object, _Plan] = {}
        """By the sort of pass, the identities of the groups, and what else is bound."""
        self._variant(self._layouts, self._layouts.keys())

    def _whole(self, number: int) -> GroupLayout:
        if number not in self._wholes:
            self._wholes[number] = layouts.whole_layout(self._entry_points, number)
        return self._wholes[number]

    def _raw(self) -> Any:
        return self._variant({n: self._whole(n) for n in self._layouts}, ())[0]

    def _variant(
        self, chosen: Mapping[int, GroupLayout], ours: Collection[int]
    ) -> tuple[Any, Mapping[int, GroupLayout]]:
        """A GPU pipeline and its layouts. Those at `ours` may gain dynamic offsets."""
        key = tuple((chosen[n].key, n in ours) for n in self._layouts)
        if key not in self._variants:
            chosen = layouts.with_offsets(self.device, chosen, ours)
            size = round_up(4, self._immediate.type.size or 0) if self._immediate else 0
            with self._entry_points[0].shader.blaming(self.device, self._where):
                raws = [
                    each.raw(self._commands) for each in (self._gaps | chosen).values()
                ]
                raw = self._create(quirks.pipeline_layout(self.device, raws, size))
            self._variants[key] = raw, chosen
        return self._variants[key]

    def _record(
        self,
        encoder: Any,
        groups: tuple[GroupBase, ...],
        named: Mapping[str, Any],
        inputs: Inputs | None,
        method: str,
        arguments: Arguments,
    ) -> None:
        """A call on a pass of either sort. With no `method`, it only sets."""
        recording: Recording | None = getattr(encoder, MARK, None)
        if recording is None or recording.commands is not self._commands:
            recording = recording_of(encoder, self._commands)
        if recording.computes != self._computes:
            sort = (
                "compute pass" if self._computes else "render pass or a bundle encoder"
            )
            raise TypeError(f"{self._where}: expected a {sort}")
        rest = recording.rest if recording.pipeline is self else ()
        plan = self._plans.get((recording.is_users, *map(id, groups), *rest))
        setup = plan and plan.set_up(named)
        if not (plan and setup):
            groups, named = self._completed(groups, named, recording.placed())
            plan, rest = self._find_plan(groups, named, recording, bool(method))
            setup = self._set_up(plan, groups, named, recording, bool(method))
        if inputs and plan.writes:
            plan.require_unwritten(setup[1], inputs)
        recording.add(encoder, setup, inputs, method, arguments)
        if plan.numbers != recording.numbers:
            recording.placed()
        recording.latest, recording.rest = (groups, named, plan.layouts), rest
        recording.pipeline, recording.numbers = self, plan.numbers
        if setup[2]:
            recording.immediates = self._immediate_key, setup[2]
        if not recording.is_users:
            recording.set_up = self._set_up_again

    def _set_up_again(self, recording: Recording) -> Setup:
        plan, _ = self._find_plan((), {}, recording, True)
        return self._set_up(plan, (), {}, recording, True)

    def _completed(
        self,
        groups: tuple[GroupBase, ...],
        named: Mapping[str, Any],
        earlier: Mapping[int, Placed],
    ) -> tuple[tuple[GroupBase, ...], Mapping[str, Any]]:
        """Check a call's arguments. A new index gives an earlier group again."""
        for group in groups:
            if getattr(group, "_commands", None) is not self._commands:
                native.require_release(group, f"{self._where}: expected a Group")
                raise ValueError(f"{self._where}: the group belongs to another device")
        named = {self._aliases.get(name, name): v for name, v in named.items()}
        for name in [*named]:
            number = self._dynamic.get(name, -1)
            if number < 0 and not (self._immediate and name == self._immediate.name):
                raise TypeError(
                    f"{self._where} has no dynamic or immediate variable named {name}"
                )
            if any(group._index == number for group in groups):
                continue
            if number in earlier:
                others, indices, _ = earlier[number]
                own = {
                    k: v for k, v in indices.items() if self._dynamic.get(k) == number
                }
                groups, named = groups + others, own | named
            elif number in self._layouts:
                raise TypeError(f"{self._where}: {name}= needs Group{number} as well")
        return groups, named

    def _find_plan(
        self,
        groups: tuple[GroupBase, ...],
        named: Mapping[str, Any],
        recording: Recording | None,
        is_command: bool,
    ) -> tuple[_Plan, tuple[object, ...]]:
        """With the part of its key that stands for what the pass gives."""
        earlier = recording.placed() if recording else {}
        is_users = bool(recording and recording.is_users)
        placed = {n: each[0] for n, each in by_number((groups, named, {})).items()}
        kept, foreign = {}, []
        others: list[GroupBase] = []
        for number, layout in self._layouts.items():
            if number in placed:
                continue
            if number in earlier:
                placed[number] = earlier[number][0]
                others += placed[number]
                if is_users:
                    kept[number] = earlier[number][2]
            elif not layout.entries:
                placed[number] = ()
            elif recording and (is_users or number in recording.foreign):
                foreign.append(number)
            elif is_command:
                names = ", ".join(entry.variable.name for entry in layout.entries)
                raise TypeError(f"{self._where} needs Group{number} ({names})")
        rest = *map(id, others), *kept.items(), *foreign
        key = is_users, *map(id, groups), *rest
        plan = self._plans.get(key)
        if plan is None:
            with self._commands.lock:
                plan = self._plan(placed, kept, foreign, is_users)
                plan.keep(self._plans, key, [*groups, *others])
        return plan, rest

    def _set_up(
        self,
        plan: _Plan,
        groups: tuple[GroupBase, ...],
        named: Mapping[str, Any],
        recording: Recording | None,
        is_command: bool,
    ) -> Setup:
        placed = (recording.placed() if recording else {}) | by_number(
            (groups, named, {})
        )
        settings = [
            (each, each.at(placed[each.index][1]) if each.slots else zeros)
            for each, zeros in plan.settings
        ]
        if plan.has_rivals:
            require_no_conflict(plan.reached(settings))
        if recording and recording.foreign:
            foreign = recording.foreign.keys() & self._layouts.keys() - plan.numbers
            settings = recording.with_foreign(settings, foreign)
        return plan, settings, self._immediates(named, recording, is_command)

    def _immediates(
        self, named: Mapping[str, Any], recording: Recording | None, is_command: bool
    ) -> Mapping[int, bytes] | None:
        if self._immediate is None:
            return None
        name = self._immediate.name
        if name in named:
            data = packer(self._immediate.type, name)(named[name])
            return {0: data + bytes(-len(data) % 4)}
        key, parts = recording.immediates if recording else (None, {})
        if parts and key in (None, self._immediate_key):
            return parts
        if is_command:
            raise TypeError(
                f"{self._where} reads var<immediate> {name}: pass {name}=..."
            )
        return None

    def _plan(
        self,
        placed: Mapping[int, Sequence[GroupBase]],
        kept: Mapping[int, GroupLayout | None],
        foreign: Collection[int],
        is_users: bool,
    ) -> _Plan:
        """The user's pass gets whole groups if that does no harm, since later calls,
        ours or wgpu's, can then take them as they are bound."""
        chosen = self._layouts | {number: self._whole(number) for number in foreign}
        for number, layout in kept.items():
            chosen[number] = layouts.covering(
                self._layouts[number], layout, placed[number]
            )
        if not is_users:
            return self._bind(chosen, chosen.keys() - foreign, placed, kept)
        try:
            whole = {
                number: self._whole(number) for number in chosen if number not in kept
            }
            plan = self._bind(chosen | whole, (), placed, kept)
            if self._is_harmless(plan):
                return plan
        except (TypeError, ValueError):
            pass  # the exact layouts may do, and if not, their error is the right one
        return self._bind(chosen, (), placed, kept)

    def _is_harmless(self, plan: _Plan) -> bool:
        """Whether what it binds in vain cannot conflict with the rest of a command."""
        return not plan.has_rivals and not any(
            use.mode == Mode.WRITE
            or (use.end == EVERYTHING and use.resource.usage & _RENDER_ATTACHMENT)
            for bind_group, _ in plan.settings
            for number, use in bind_group.by_number.items()
            if (bind_group.index, number) in plan.unused
            and bind_group.index not in plan.kept
            and (not self._computes or use.resource.usage & native.USAGE["INDIRECT"])
        )

    def _bind(
        self,
        chosen: Mapping[int, GroupLayout],
        ours: Collection[int],
        placed: Mapping[int, Sequence[GroupBase]],
        kept: Collection[int],
    ) -> _Plan:
        raw, chosen = self._variant(chosen, ours)
        numbers = [number for number in chosen if number in placed]
        bind_groups = [chosen[n].realize(self._commands, placed[n]) for n in numbers]
        unused = {(g.index, number) for g in bind_groups for number in g.by_number}
        unused -= {(v.group, v.binding) for e in self._entry_points for v in e.uses}
        plan = _Plan(raw, self._where, bind_groups, unused, {*kept})
        marks = [use.resource.mark for use in plan.uses]
        plan.layouts, plan.numbers = chosen, frozenset(placed)
        plan.has_rivals = any(marks.count(mark) > 1 for mark in plan.writes)
        slots = [
            each for bind_group in bind_groups for each in bind_group.slots if each
        ]
        is_plain = len(numbers) == len(chosen) and not (
            self._immediate or plan.has_rivals
        )
        is_plain &= all(len(groups) < 2 for groups in placed.values())
        is_plain &= not any(g.slots for g in bind_groups if g.index in kept)
        plan.keywords = tuple(each.names[1] for each in slots) if is_plain else None
        return plan
