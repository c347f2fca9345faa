"""What compute and render pipelines share: taking a call's groups and keywords."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, cast

from ...codecs.ndarrays import describe
from ...structs.packing import packer
from ..binding.layouts import GroupBase
from ..binding.recordings import (
    Groups,
    Indices,
    OurRecording,
    Recording,
    by_number,
    recording_of,
)
from ..commands.data import Arguments, Inputs, Setup
from ..commands.ordering import commands_of
from ..device import native
from ..device.native import MARK, Device
from .plans import GroupsPlan, Planner, require_no_conflict
from .shader import Immediate, ShaderStage


def _immediate_of(entry_points: Sequence[ShaderStage]) -> Immediate | None:
    found = {i.key: i for each in entry_points if (i := each.immediate)}
    if len(found) > 1:
        raise TypeError(
            f"var<immediate> {' and '.join(name for name, _ in found)} would share "
            "their bytes in one pipeline. Join them in one struct that both stages use"
        )
    return next(iter(found.values()), None)


class Pipeline:
    """A variable named like one of its methods' `keywords` takes an underscore."""

    def __init__(
        self,
        device: Device,
        entry_points: Sequence[ShaderStage],
        create: Callable[[Any], Any],
        keywords: Collection[str],
        pinned: Sequence[type[GroupBase]] = (),
    ) -> None:
        self.device, self._commands = device, commands_of(device)
        self._computes = entry_points[0].stage == "COMPUTE"
        self._immediate = immediate = _immediate_of(entry_points)
        self._planner = Planner(self._commands, entry_points, create, pinned)
        self._where = self._planner.where
        classes = [cls for each in entry_points for cls in each.shader.groups.values()]
        variables = [each for cls in (*pinned, *classes) for each in cls._variables]
        self._dynamic = {each.name: each.group for each in variables if each.dynamic}
        names = {*self._dynamic, *([immediate.name] if immediate else [])}
        self._aliases = {f"{name}_": name for name in names if name in keywords}
        self._keywords = {*keywords, *names, *self._aliases}
        self._plans: dict[object, GroupsPlan] = {}
        """By the method on a user's pass, what the pass gives, and the groups' ids."""

    def _record(
        self,
        encoder: Any,
        groups: Groups,
        named: Indices,
        inputs: Inputs | None,
        method: str,
        arguments: Arguments,
    ) -> None:
        """A call on a pass of either sort. With no `method`, it only sets."""
        recording: Recording | None = getattr(encoder, MARK, None)
        if recording is None or recording.commands is not self._commands:
            recording = recording_of(encoder, self._commands)
        if recording.computes != self._computes:
            sort = "compute pass" if self._computes else "render pass or bundle encoder"
            raise TypeError(f"{self._where}: expected a {sort}")
        rest: tuple[object, ...] = ()
        if recording.pipeline is self:
            rest = recording.rest
        elif recording.targets:
            self._require_fit(recording)
        plan = self._plans.get((recording.is_users and method, rest, *map(id, groups)))
        if plan and plan.is_plain and not named:
            setup: Setup = plan, plan.settings, None
        elif plan and named.keys() == plan.keywords:
            setup = plan, plan.at(named), None
        else:
            groups, named = self._completed(groups, named, recording)
            plan, rest = self._find_plan(groups, recording, method)
            setup = self._set_up(plan, groups, named, recording, method)
        if inputs and plan.writes:
            plan.require_unwritten(setup[1], inputs)
        if recording.targets and not plan.marks.isdisjoint(recording.targets):
            plan.require_no_target(setup[1], cast(OurRecording, recording).scope.uses)
        recording.add(encoder, setup, inputs, method, arguments)
        if plan.numbers != recording.numbers:
            recording.placed()
        if recording.pipeline is not self:
            recording.pipeline, recording.record = self, self._record
            recording.numbers, recording.rest = plan.numbers, rest
        recording.latest = groups, named, plan.layouts
        if self._immediate and setup[2]:
            recording.immediates = self._immediate.key, setup[2]

    def _require_fit(self, recording: Any) -> None:
        """Raise unless it can draw into the targets of our render pass."""

    def _completed(
        self, groups: Groups, named: Indices, recording: Recording
    ) -> tuple[Groups, Indices]:
        """Check a call's arguments. A new index gives an earlier group again."""
        for group in groups:
            if not isinstance(group, GroupBase):
                got = describe(group)
                raise TypeError(f"{self._where}: expected a Group, got {got}")
            if group._commands is not self._commands:
                raise ValueError(f"{self._where}: the group belongs to another device")
        named = {self._aliases.get(name, name): v for name, v in named.items()}
        for name in [*named]:
            number = self._dynamic.get(name, -1)
            if number < 0 and not (self._immediate and name == self._immediate.name):
                raise native.wrong_keyword(self._where, name, self._keywords)
            if any(group._index == number for group in groups):
                continue
            if number in recording.placed():
                earlier, indices, _ = recording.placed()[number]
                own = [key for key in indices if self._dynamic.get(key) == number]
                groups, named = groups + earlier, {k: indices[k] for k in own} | named
            elif number in self._planner.exact:
                raise TypeError(f"{self._where}: {name}= needs Group{number} as well")
        return groups, named

    def _find_plan(
        self, groups: Groups, recording: Recording, method: str
    ) -> tuple[GroupsPlan, tuple[object, ...]]:
        """With the part of its key that stands for what the pass gives."""
        given = {n: each[0] for n, each in by_number((groups, {}, {})).items()}
        placed, earlier, kept, foreign = recording.placed(), {}, {}, []
        for number, layout in self._planner.exact.items():
            if number in given:
                continue
            if number in placed:
                earlier[number] = placed[number][0]
                if recording.is_users:
                    kept[number] = placed[number][2]
            elif not layout.entries:
                earlier[number] = ()
            elif recording.is_users or number in recording.foreign:
                foreign.append(number)
            elif method:
                names = ", ".join(entry.variable.name for entry in layout.entries)
                raise TypeError(f"{self._where} needs Group{number} ({names})")
        others = [group for each in earlier.values() for group in each]
        rest = *map(id, others), *kept.items(), *foreign
        key = recording.is_users and method, rest, *map(id, groups)
        if plan := self._plans.get(key):
            return plan, rest
        with self._commands.lock:
            users_method = method if recording.is_users else None
            plan = self._planner.plan(given | earlier, kept, foreign, users_method)
            plan.keep(self._plans, key, [*groups, *others])
        dynamic = [each for each, _ in plan.settings if each.slots]
        plan.numbers = sum(1 << number for number in given)
        if (
            (recording.is_users or len(plan.settings) == len(plan.layouts))
            and all(each.index in given for each in dynamic)
            and not (self._immediate or plan.has_rivals)
        ):
            slots = (slots for each in dynamic for slots in each.slots if slots)
            plan.keywords = frozenset(each.names[1] for each in slots)
            plan.is_plain = not plan.keywords
        return plan, rest

    def _set_up(
        self,
        plan: GroupsPlan,
        groups: Groups,
        named: Indices,
        recording: Recording,
        method: str,
    ) -> Setup:
        placed = recording.placed() | by_number((groups, named, {}))
        settings = [
            (each, each.at(placed[each.index][1]) if each.slots else zeros)
            for each, zeros in plan.settings
        ]
        if plan.has_rivals:
            require_no_conflict(plan.reached(settings))
        foreign = (recording.foreign.keys() & plan.layouts.keys()) - placed.keys()
        settings = recording.with_foreign(settings, foreign)
        return plan, settings, self._immediates(named, recording, method)

    def _immediates(
        self, named: Indices, recording: Recording, method: str
    ) -> Mapping[int, bytes] | None:
        if self._immediate is None:
            return None
        name, (key, parts) = self._immediate.name, recording.immediates
        if name in named:
            data = packer(self._immediate.type, name)(named[name])
            return {0: data + bytes(-len(data) % 4)}
        if parts and key in (None, self._immediate.key):
            return parts
        if method:
            raise TypeError(f"{self._where} reads var<immediate> {name}: pass {name}=")
        return None
