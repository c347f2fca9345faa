"""What our calls have set on a pass, which is the user's or our own."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from collections.abc import Set as AbstractSet
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple, Never, Protocol, TypeAlias

from ...codecs.ndarrays import describe
from ..commands import ownership
from ..commands.calls import BindGroup, BindingPoint, Call, Indices, Windows
from ..commands.ordering import CommandList
from ..commands.records import Action, ForeignGroup, IndexBuffer, Inputs, PassState
from ..commands.targets import Target
from ..device import quirks
from ..device.caches import Cache, Cached
from ..device.native import OUR_DATA, RawPipeline, wgpu
from ..device.resources import Pieces, Use
from .layouts import GroupBase, GroupLayout
from .variables import GroupVariable

Groups: TypeAlias = tuple[GroupBase, ...]
_EMPTY: Mapping[Any, Never] = MappingProxyType({})


class GroupsCall(Call):
    """A call for certain groups of the user's."""

    layouts: Mapping[int, GroupLayout]
    """The pipeline's layout at each group number."""
    dynamic_variables: Sequence[GroupVariable]
    """Those that the pipeline's keywords name."""
    numbers: frozenset[int]
    """The numbers of the groups that the caller passes. The pass has the others."""
    keywords: AbstractSet[str] | None = None
    """The names of the indices that complete the call. None if a command needs more
    than those, such as a check that depends on them, or a part of the pass's state."""

    def __init__(
        self,
        pipeline: RawPipeline,
        where: str,
        bind_groups: Sequence[BindGroup],
        unused: Collection[BindingPoint],
    ) -> None:
        super().__init__(pipeline, where, bind_groups, unused)
        self.is_ready = False
        """Whether a command can use it with no keyword and no check, until evicted."""

    def evict(self) -> None:
        self.is_ready = False  # a pass may still have it as its latest
        super().evict()

    def allow_short_way(self) -> None:
        self.keywords = frozenset(
            entry.items.name
            for binding in self.bindings
            for entry in binding.group.windowed.values()
            if entry.items
        )
        self.is_ready = not self.keywords


class Calls(Cache[tuple[int, ...], GroupsCall], Cached):
    """A pipeline's calls on one sort of pass, by the ids of the groups passed."""


def ids_of(groups: Iterable[object]) -> tuple[int, ...]:
    """A key that keeps no group alive. For a few groups, a loop is quicker than map."""
    ids: tuple[int, ...] = ()
    for group in groups:
        ids += (id(group),)
    return ids


def renamed(
    indices: Indices, old: Iterable[GroupVariable], new: Iterable[GroupVariable]
) -> dict[str, object]:
    """From the names of the `old` variables to those of the `new` at the same bindings.

    Two shaders may name one binding differently, or two bindings alike.
    """
    by_binding = {
        (variable.group, variable.binding): indices[variable.name]
        for variable in old
        if variable.name in indices
    }
    return {
        variable.name: by_binding[variable.group, variable.binding]
        for variable in new
        if (variable.group, variable.binding) in by_binding
    }


class Placed:
    """What a pass has at one group number."""

    __slots__ = ("groups", "indices", "layout", "variables")

    def __init__(
        self,
        groups: Groups,
        indices: Indices,
        variables: Sequence[GroupVariable],
        layout: GroupLayout | None,
    ) -> None:
        self.groups = groups
        self.indices = indices
        self.variables = variables
        """Those whose names `indices` goes by."""
        self.layout = layout
        """The layout in which the groups were bound, if they were."""

    def indices_for(self, variables: Iterable[GroupVariable]) -> Indices:
        return renamed(self.indices, self.variables, variables) if self.indices else {}


class Immediates(NamedTuple):
    pieces: Pieces
    variable: object = None
    """The key of the variable that they are for; None if wgpu's method set them."""


class Recorder(Protocol):
    """A pipeline, as a pass needs it for wgpu's own `draw` and its kin."""

    def _record(
        self, encoder: object, groups: Groups, named: Indices, action: Action
    ) -> None: ...


def by_number(groups: Groups) -> dict[int, Groups]:
    found: dict[int, Groups] = {}
    for group in groups:
        found[group._index] = (*found.get(group._index, ()), group)
    return found


class Recording:
    """`target` is None on the user's own pass, whose attachments we cannot see."""

    is_users: ClassVar[bool]
    # A frame may have many passes, so what few of them change starts on the class.
    _placed: Mapping[int, Placed] = _EMPTY
    foreign: Mapping[int, ForeignGroup] = _EMPTY
    """The user's own bind groups on our pass, at numbers with no placed group."""
    immediates = Immediates({})

    # The first command sets these.
    calls: Calls
    """The calls that are right for `prepared_for`, given the groups that are set."""
    latest_groups: Groups
    latest_indices: Indices
    latest_action: Action
    checked_in: int
    """The number of the command list for which `repeatable` holds."""

    def __init__(
        self, commands: CommandList, computes: bool, target: Target | None
    ) -> None:
        self.commands = commands
        self.computes = computes
        self.target = target
        self.pipeline: Recorder | None = None
        """The pipeline that is set."""
        self.prepared_for: object = None
        """The pipeline that is known to fit the pass."""
        self.latest_call: GroupsCall | None = None
        """A call usually replaces just the groups of the call before it. So the latest
        call is merged into `_placed` only when something asks."""
        self.repeatable: GroupsCall | None = None
        """The latest call, if the same command again would need no further check.
        Setting a pipeline or a buffer resets it, and so does the end of the pass."""

    def placed(self) -> Mapping[int, Placed]:
        """The groups that are set, by number."""
        if self.latest_call:
            placed = dict(self._placed)
            for number, groups in by_number(self.latest_groups).items():
                layout = self.latest_call.layouts.get(number)
                variables = self.latest_call.dynamic_variables
                placed[number] = Placed(groups, self.latest_indices, variables, layout)
            self._placed = placed
            self.latest_call = None
        return self._placed

    def _place(self, number: int, placed: Placed | None) -> None:
        changed = {**self.placed()}
        if placed:
            changed[number] = placed
        else:
            changed.pop(number, None)
        self._placed = changed
        self.prepared_for = None

    def set_group(self, encoder: object, group: GroupBase, indices: Indices) -> None:
        raise NotImplementedError

    def set_inputs(self, encoder: object, inputs: Inputs) -> None:
        raise NotImplementedError

    def add(
        self, encoder: object, call: Call, windows: Windows, action: Action
    ) -> bool:
        """A dispatch or a draw; or only its state, if the action has no method.

        Says whether the same command again would need no further check.
        """
        raise NotImplementedError


class UsersRecording(Recording):
    """On the user's pass, we encode each command at once. We do not see what the user
    sets between our commands. So each sets all that it was given, and nothing else."""

    is_users = True

    def __init__(
        self, commands: CommandList, encoder: wgpu.GPUBindingCommandsMixin
    ) -> None:
        computes = isinstance(encoder, wgpu.GPUComputePassEncoder)
        super().__init__(commands, computes, None)
        is_bundle = isinstance(encoder, wgpu.GPURenderBundleEncoder)
        self._log = commands.guard.new_log(is_bundle)

    def set_group(self, encoder: Any, group: GroupBase, indices: Indices) -> None:
        layout = group._whole(self.computes)
        bind_group = layout.realize(self.commands, (group,), for_user=True)
        if not bind_group.is_recorded:
            ownership.share_recorded(self.commands, bind_group)
        bind_group.upload_changes()
        offsets = bind_group.offsets(indices)
        encoder.set_bind_group(group._index, bind_group.raw, offsets)
        self._place(group._index, Placed((group,), indices, group._variables, layout))

    def set_inputs(self, encoder: Any, inputs: Inputs) -> None:
        ownership.share_recorded(self.commands, inputs)
        inputs.set_on(encoder)

    def add(self, encoder: Any, call: Call, windows: Windows, action: Action) -> bool:
        inputs = action.inputs
        if not call.is_recorded:
            ownership.share_recorded(self.commands, call)
        if inputs and not inputs.is_recorded:
            ownership.share_recorded(self.commands, inputs)
        if call.changeable:
            call.upload_changes()
        if inputs and inputs.changeable:
            inputs.upload_changes()
        if action.method:
            self.commands.guard.record(self._log, call, windows, inputs)
        encoder.set_pipeline(call.pipeline)
        offsets = [window.offset for window in windows] if windows else ()
        for binding in call.bindings_to_set:
            group = binding.group
            encoder.set_bind_group(group.index, group.raw, offsets[binding.span])
        if action.immediates:
            for offset, data in action.immediates.items():
                encoder.set_immediates(offset, data, 0, len(data))
        if inputs:
            inputs.set_on(encoder)
        if action.method:
            quirks.method_of(encoder, action.method)(*action.arguments)
        return True


class OurRecording(Recording):
    """Each command goes into the list with all that is set, so a pass can resume."""

    is_users = False
    target: Target
    vertices: Mapping[int, Use] = _EMPTY
    index_buffer: IndexBuffer | None = None
    """These two are the buffers that are set."""
    inputs_for: Mapping[str, Inputs] = _EMPTY
    """The same buffers, as each of wgpu's methods takes them."""
    _latest_inputs: Inputs | None = None

    def __init__(self, commands: CommandList, state: PassState) -> None:
        target = state.listed_pass.target
        super().__init__(commands, target.formats is None, target)
        self.state = state
        self.listed_pass = state.listed_pass

    def require_open(self) -> None:
        if not self.listed_pass.is_open:
            raise ValueError("this pass has ended, or its `with` block has not begun")

    def set_group(self, encoder: object, group: GroupBase, indices: Indices) -> None:
        self.require_open()
        self._place(group._index, Placed((group,), indices, group._variables, None))

    def set_foreign_group(self, group: ForeignGroup) -> None:
        self.foreign = {**self.foreign, group.number: group}
        self._place(group.number, None)

    def set_inputs(self, encoder: object, inputs: Inputs) -> None:
        self.require_open()
        vertices = {**self.vertices, **inputs.vertices}
        index_buffer = inputs.index_buffer or self.index_buffer
        if vertices != self.vertices or index_buffer != self.index_buffer:
            self.vertices = vertices
            self.index_buffer = index_buffer
            self.inputs_for = {}
        self._latest_inputs = inputs
        self.repeatable = None

    def add(
        self, encoder: object, call: Call, windows: Windows, action: Action
    ) -> bool:
        if not self.listed_pass.is_open:
            self.require_open()
        if not action.method:
            return False
        can_repeat = self.commands.check_and_append_work(
            self.state, call, windows, action
        )
        if action.inputs and action.inputs is not self._latest_inputs:
            self.set_inputs(encoder, action.inputs)
        return can_repeat


def recording_of(encoder: object, commands: CommandList) -> Recording:
    recording = getattr(encoder, OUR_DATA, None)
    if not isinstance(recording, Recording):
        if not isinstance(encoder, wgpu.GPUBindingCommandsMixin):
            got = describe(encoder)
            raise TypeError(f"expected a pass or bundle encoder, got {got}")
        recording = UsersRecording(commands, encoder)
        setattr(encoder, OUR_DATA, recording)
    if recording.commands is not commands:
        raise ValueError("this pass belongs to another device")
    return recording
