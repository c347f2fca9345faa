"""What compute and render pipelines share: from groups and keywords to a command.

Each command needs a `Call`, and gets it in the first of three ways that applies:

1. It repeats a command of the present list, and so needs no check.
2. Its groups have a cached call. Only its resources and its indices are checked.
3. It takes the long way through `_work_out`, which checks everything.

`ComputePipeline.run` has no pass to keep state on, so it has its own form of 1 and 2.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ...codecs.ndarrays import describe
from ...structs.packing import packer
from ..binding.layouts import GroupBase, GroupLayout
from ..binding.recordings import (
    Calls,
    Groups,
    GroupsCall,
    Immediates,
    OurRecording,
    Recording,
    by_number,
    ids_of,
    recording_of,
    renamed,
)
from ..commands.calls import Indices, Windows
from ..commands.ordering import commands_of
from ..commands.records import Action
from ..commands.targets import Formats, Target
from ..device import native
from ..device.caches import Cache
from ..device.host import Window
from ..device.native import OUR_DATA, Device
from ..device.resources import Pieces
from .conflicts import require_no_conflict, require_no_target
from .shader import Immediate, ShaderStage

if TYPE_CHECKING:
    from .planner import PipelineMaker


class _Context(NamedTuple):
    """All that decides a call, apart from the groups that the caller passes."""

    is_users_pass: bool
    is_indirect_dispatch: bool = False
    """This matters only on the user's pass."""
    earlier_groups: tuple[int, ...] = ()
    """The ids of the groups that the call takes from the pass."""
    earlier_layouts: tuple[GroupLayout | None, ...] = ()
    """On the user's pass, the layouts in which those are bound."""
    foreign_numbers: tuple[int, ...] = ()
    """The numbers at which the user binds a group by wgpu's own method."""


class WorkedOut(NamedTuple):
    """A command, with the groups and keywords that it turned out to have."""

    call: GroupsCall
    windows: Windows
    action: Action
    groups: Groups
    named: Indices


def _immediate_of(entry_points: Sequence[ShaderStage]) -> Immediate | None:
    found = {i.key: i for each in entry_points if (i := each.immediate)}
    if len(found) > 1:
        names = " and ".join(each.name for each in found.values())
        raise TypeError(
            f"var<immediate> {names} would share their bytes in one pipeline. Join "
            "them in one struct that both stages use"
        )
    return next(iter(found.values()), None)


class Pipeline:
    """A variable named like one of its methods' `keywords` takes an underscore."""

    def __init__(
        self,
        device: Device,
        entry_points: Sequence[ShaderStage],
        create: PipelineMaker,
        keywords: Collection[str],
        pinned: Sequence[type[GroupBase]] = (),
        formats: Formats | None = None,
    ) -> None:
        # Every generated module imports this file, but only a pipeline needs this.
        from .planner import Planner

        self.device = device
        self._formats = formats
        """Those of the attachments that a render pipeline draws into."""
        self._commands = commands_of(device)
        self._lock = self._commands.lock
        self._computes = entry_points[0].stage == "COMPUTE"
        self._immediate = _immediate_of(entry_points)
        self._planner = Planner(self._commands, entry_points, create, pinned)
        self._where = self._planner.where
        classes = [cls for each in entry_points for cls in each.shader.groups.values()]
        variables = [each for cls in (*pinned, *classes) for each in cls._variables]
        self._dynamic_variables = [each for each in variables if each.dynamic]
        self._dynamic = {each.name: each.group for each in self._dynamic_variables}
        """The group number of each dynamic variable, by name."""
        names = {*self._dynamic}
        if self._immediate:
            names.add(self._immediate.name)
        self._aliases = {f"{name}_": name for name in names if name in keywords}
        self._keywords = {*keywords, *names, *self._aliases}
        self._calls: Cache[_Context, Calls] = Cache()
        # These two have the calls that take nothing from the pass.
        self._our_calls = Calls()
        self._users_calls = Calls()
        self._calls[_Context(is_users_pass=False)] = self._our_calls
        self._calls[_Context(is_users_pass=True)] = self._users_calls

    def _record(
        self, encoder: object, groups: Groups, named: Indices, action: Action
    ) -> None:
        """Put a command on a pass of either sort."""
        with self._lock:
            recording: Recording | None = getattr(encoder, OUR_DATA, None)
            if recording is None or recording.prepared_for is not self:
                recording = self._prepare(encoder)
            call = recording.repeatable
            # The latest command again, with nothing set or submitted since?
            if (
                call
                and action is recording.latest_action
                and groups == recording.latest_groups
                and not named
                and call.is_ready
                and recording.checked_in == self._commands.serial
            ):
                windows = call.windows
                if type(recording) is OurRecording:
                    self._commands.append_work(recording.state, call, windows, action)
                else:
                    recording.add(encoder, call, windows, action)
            else:
                self._record_anew(encoder, recording, groups, named, action)

    def _record_anew(
        self,
        encoder: object,
        recording: Recording,
        groups: Groups,
        named: Indices,
        action: Action,
    ) -> None:
        call = recording.calls.get(ids_of(groups))
        if call and call.is_ready and not named:
            windows = call.windows
        elif call and named.keys() == call.keywords:
            windows = call.windows_at(named)
        else:
            worked_out = self._work_out(recording, groups, named, action)
            call, windows, action, groups, named = worked_out
        if action.inputs and call.written:
            self._require_unwritten_inputs(call, windows, action)
        target = recording.target
        if target and not call.marks.isdisjoint(target.marks):
            require_no_target(call.reached(windows), target.uses)

        serial = self._commands.serial
        can_repeat = recording.add(encoder, call, windows, action)

        recording.pipeline = self
        if recording.latest_call and recording.latest_call.numbers != call.numbers:
            recording.placed()  # which keeps the groups that this call does not replace
        recording.latest_call = call
        recording.latest_groups = groups
        recording.latest_indices = named
        recording.latest_action = action
        recording.repeatable = call if can_repeat else None
        recording.checked_in = serial
        if self._immediate and action.immediates:
            recording.immediates = Immediates(action.immediates, self._immediate.key)

    def _prepare(self, encoder: object) -> Recording:
        """Check that the pipeline fits the pass."""
        recording = recording_of(encoder, self._commands)
        if recording.computes != self._computes:
            sort = "compute pass" if self._computes else "render pass or bundle encoder"
            raise TypeError(f"{self._where}: expected a {sort}")
        if target := recording.target:
            if target.formats != self._formats:
                self._require_fit(target)
            if target.depth and target.has_default_depth():
                self._meet_default_depth(target)
        recording.calls = self._users_calls if recording.is_users else self._our_calls
        recording.repeatable = None
        recording.prepared_for = self
        return recording

    def _require_fit(self, target: Target) -> None:
        """Raise unless the pipeline can draw into our pass, whose formats differ."""

    def _meet_default_depth(self, target: Target) -> None:
        """Raise if the pipeline can draw nothing against a depth of 1."""

    def _require_unwritten_inputs(
        self, call: GroupsCall, windows: Windows, action: Action
    ) -> None:
        if action.inputs and not call.written.isdisjoint(action.inputs.marks):
            require_no_conflict([*call.reached(windows), *action.inputs.uses])

    # The long way

    def _work_out(
        self, recording: Recording, groups: Groups, named: Indices, action: Action
    ) -> WorkedOut:
        """Check a command's arguments, and complete them from what the pass has set."""
        self._require_groups(groups)
        groups, named = self._with_earlier_groups(recording, groups, named)
        call = self._find_call(recording, groups, action)
        placed = recording.placed()
        windows: list[Window] = []
        for binding in call.bindings:
            number = binding.group.index
            variables = call.layouts[number].variables
            if not binding.group.has_items:
                indices: Indices = {}
            elif number in placed and number not in call.numbers:
                indices = placed[number].indices_for(variables)
            else:
                indices = renamed(named, self._dynamic_variables, variables)
            windows += binding.group.windows(indices)
        if call.has_rivals:
            require_no_conflict(call.reached(windows))
        foreign = [
            group
            for number, group in recording.foreign.items()
            if number in call.layouts and number not in {*placed, *call.numbers}
        ]
        immediates = self._immediates(recording, named, action)
        if immediates or foreign:
            action = action.with_extras(immediates, foreign)
        return WorkedOut(call, tuple(windows), action, groups, named)

    def _require_groups(self, groups: Groups) -> None:
        for group in groups:
            if not isinstance(group, GroupBase):
                got = describe(group)
                raise TypeError(f"{self._where}: expected a Group, got {got}")
            if group._commands is not self._commands:
                raise ValueError(f"{self._where}: the group belongs to another device")

    def _with_earlier_groups(
        self, recording: Recording, groups: Groups, keywords: Indices
    ) -> tuple[Groups, Indices]:
        """Check the keywords. An index whose group is not passed sets that group, as
        the pass has it, again."""
        named = {self._aliases.get(name, name): v for name, v in keywords.items()}
        for name in [*named]:
            if self._immediate and name == self._immediate.name:
                continue
            if name not in self._dynamic:
                raise native.wrong_keyword(self._where, name, self._keywords)
            number = self._dynamic[name]
            if any(group._index == number for group in groups):
                continue
            if earlier := recording.placed().get(number):
                groups += earlier.groups
                variables = [v for v in self._dynamic_variables if v.group == number]
                named = {**earlier.indices_for(variables), **named}
            elif number in self._planner.exact:
                raise TypeError(f"{self._where}: {name}= needs Group{number} as well")
        return groups, named

    def _find_call(
        self, recording: Recording, groups: Groups, action: Action
    ) -> GroupsCall:
        """The call for `groups`, with the pass's groups at the other numbers."""
        given = by_number(groups)
        placed = recording.placed()
        earlier: dict[int, Groups] = {}
        already_bound: dict[int, GroupLayout | None] = {}
        foreign: list[int] = []
        for number, layout in self._planner.exact.items():
            if number in given:
                continue
            if number in placed:
                earlier[number] = placed[number].groups
                if recording.is_users:
                    already_bound[number] = placed[number].layout
            elif not layout.entries:
                earlier[number] = ()
            elif recording.is_users or number in recording.foreign:
                foreign.append(number)
            elif action.method:
                names = ", ".join(entry.variable.name for entry in layout.entries)
                raise TypeError(f"{self._where} needs Group{number} ({names})")
        earlier_groups = [group for each in earlier.values() for group in each]
        context = _Context(
            recording.is_users,
            recording.is_users and self._computes and action.inputs is not None,
            ids_of(earlier_groups),
            tuple(already_bound.values()),
            tuple(foreign),
        )
        calls = self._calls.get(context)
        if calls is None:
            calls = Calls()
            self._calls.keep(context, calls, earlier_groups)
        recording.calls = calls

        key = ids_of(groups)
        if call := calls.get(key):
            return call
        if recording.is_users:
            is_direct_dispatch = self._computes and not context.is_indirect_dispatch
            call = self._planner.for_users_pass(
                given | earlier, foreign, already_bound, is_direct_dispatch
            )
        else:
            call = self._planner.for_our_pass(given | earlier, foreign)
        call.numbers = frozenset(given)
        call.dynamic_variables = self._dynamic_variables
        if self._needs_only_indices(call, recording):
            call.allow_short_way()
        calls.keep(key, call, [*groups, *earlier_groups])
        return call

    def _needs_only_indices(self, call: GroupsCall, recording: Recording) -> bool:
        """Whether a later command can use the call with no check but of its indices."""
        lacks_group = len(call.bindings) < len(call.layouts) and not recording.is_users
        takes_earlier_index = any(
            each.group.has_items and each.group.index not in call.numbers
            for each in call.bindings
        )
        return not (
            lacks_group or takes_earlier_index or self._immediate or call.has_rivals
        )

    def _immediates(
        self, recording: Recording, named: Indices, action: Action
    ) -> Pieces | None:
        if self._immediate is None:
            return None
        name = self._immediate.name
        if name in named:
            data = packer(self._immediate.type, name)(named[name])
            return {0: data + bytes(-len(data) % 4)}
        earlier = recording.immediates
        if earlier.pieces and earlier.variable in (None, self._immediate.key):
            return earlier.pieces
        if action.method:
            raise TypeError(f"{self._where} reads var<immediate> {name}: pass {name}=")
        return None
