"""What our calls have set on a pass, which is the user's or our own."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, TypeAlias

from ...codecs.ndarrays import describe
from ..commands.data import (
    Arguments,
    ForeignGroup,
    Inputs,
    Scope,
    Settings,
    Setup,
    State,
)
from ..commands.guard import Log
from ..commands.ordering import CommandList
from ..device import quirks
from ..device.native import MARK, RawPass, api
from ..device.resources import Use
from .layouts import GroupBase, GroupLayout

Groups: TypeAlias = tuple[GroupBase, ...]
Indices: TypeAlias = Mapping[str, Any]
"""The item of each dynamic variable, by name."""
Placed: TypeAlias = tuple[Groups, Indices, GroupLayout | None]
"""The groups at one number, and the layout in which they were bound, if they were."""
Call: TypeAlias = tuple[Groups, Indices, Mapping[int, GroupLayout]]
"""The groups and keywords of a pipeline's call, and the layouts that it bound."""


def by_number(call: Call) -> dict[int, Placed]:
    groups, indices, layouts = call
    placed: dict[int, Placed] = {}
    for group in groups:
        number = group._index
        others = placed[number][0] if number in placed else ()
        placed[number] = (*others, group), indices, layouts.get(number)
    return placed


class _Recording:
    record: Callable[..., None] | None = None
    """How the latest pipeline records, for a command that is a call of wgpu's."""
    immediates: tuple[object, Mapping[int, bytes]] = None, {}
    """With the variable that they are for, or None for any."""
    latest: Call = (), {}, {}
    """It is sorted into `placed` only if the next call is of another sort."""
    pipeline: object = None
    targets: Collection[object] = ()
    """The marks of the textures that it draws into, if it is ours."""
    numbers = 0
    rest: tuple[object, ...] = ()
    """What `pipeline`'s latest call took from earlier ones, as part of a plan's key."""

    def __init__(self, commands: CommandList, computes: bool) -> None:
        self.commands, self.computes = commands, computes
        self._placed: dict[int, Placed] = {}
        self.foreign: dict[int, tuple[ForeignGroup, tuple[int, ...]]] = {}
        """The user's bind groups, on our pass. One counts if no group is placed."""

    def placed(self) -> dict[int, Placed]:
        """The groups so far, which the caller may change."""
        if self.pipeline is not None:
            self._placed |= by_number(self.latest)
            self.pipeline = None
        return self._placed

    def with_foreign(self, settings: Settings, numbers: Iterable[int]) -> Any:
        return [*settings, *(self.foreign[number] for number in numbers)]


class UsersRecording(_Recording):
    """Our calls are wgpu's, made at once. We do not see the user's, so we assume that
    nothing is set, and never set again what a call does not name."""

    is_users = True

    def __init__(self, commands: CommandList, encoder: RawPass) -> None:
        super().__init__(commands, isinstance(encoder, api().GPUComputePassEncoder))
        self._log = Log(is_bundle=isinstance(encoder, api().GPURenderBundleEncoder))

    def set_group(self, encoder: Any, group: GroupBase, indices: Indices) -> None:
        layout = group._whole(self.computes)
        bind_group = layout.realize(self.commands, (group,))
        if not bind_group.is_recorded:
            self.commands.share_recorded(bind_group)
        encoder.set_bind_group(group._index, bind_group.raw, bind_group.at(indices))
        self.placed()[group._index] = (group,), indices, layout

    def set_inputs(self, encoder: Any, inputs: Inputs) -> None:
        self.commands.share_recorded(inputs)
        inputs.set_on(encoder)

    def add(
        self,
        encoder: Any,
        setup: Setup,
        inputs: Inputs | None,
        method: str,
        arguments: Arguments,
    ) -> None:
        """With no `method`, it only sets the pipeline and the groups."""
        plan, settings, immediates = setup
        if not plan.is_recorded:
            self.commands.share_recorded(plan)
        if inputs and not inputs.is_recorded:
            self.commands.share_recorded(inputs)
        if method:
            self.commands.guard.record(self._log, setup, inputs)
        encoder.set_pipeline(plan.raw)
        for bind_group, offsets in settings:
            if bind_group.index not in plan.kept:
                encoder.set_bind_group(bind_group.index, bind_group.raw, offsets)
        if immediates:
            encoder.set_immediates(0, immediates[0], 0, len(immediates[0]))
        if inputs:
            inputs.set_on(encoder)
        if method in quirks.MULTI_DRAWS:
            quirks.multi_draw(encoder, method, *arguments)
        elif method:
            getattr(encoder, method)(*arguments)


class OurRecording(_Recording):
    """Each command goes into the list with all that is set, so a pass can resume."""

    is_users = False

    def __init__(self, commands: CommandList, scope: Scope) -> None:
        super().__init__(commands, scope.method == "begin_compute_pass")
        self.scope, self.is_open, self.targets = scope, True, scope.marks
        self.state: State = {}
        self.buffers: dict[int | str, Use] = {}
        self.inputs: dict[str, Inputs] = {}
        """`buffers` as each of wgpu's methods takes them."""
        self._latest_inputs: object = None

    def require_open(self) -> None:
        if not self.is_open:
            raise ValueError("this pass has ended")

    def set_group(self, encoder: Any, group: GroupBase, indices: Indices) -> None:
        self.require_open()
        self.placed()[group._index] = (group,), indices, None

    def set_inputs(self, encoder: Any, inputs: Inputs) -> None:
        self.require_open()
        if not inputs.buffers.items() <= self.buffers.items():
            self.buffers, self.inputs = {**self.buffers, **inputs.buffers}, {}
        self._latest_inputs = inputs

    def add(
        self,
        encoder: Any,
        setup: Setup,
        inputs: Inputs | None,
        method: str,
        arguments: Arguments,
    ) -> None:
        if not self.is_open:
            self.require_open()
        if method:
            self.commands.add_work(
                ("work", self.scope, setup, inputs, self.state, method, arguments),
                self.foreign,
            )
        if inputs and inputs is not self._latest_inputs:
            self.set_inputs(encoder, inputs)


Recording: TypeAlias = UsersRecording | OurRecording


def recording_of(encoder: object, commands: CommandList) -> Recording:
    recording: Recording | None = getattr(encoder, MARK, None)
    if not isinstance(recording, _Recording):
        if not isinstance(encoder, api().GPUBindingCommandsMixin):
            got = describe(encoder)
            raise TypeError(f"expected a pass or bundle encoder, got {got}")
        recording = UsersRecording(commands, encoder)
        setattr(encoder, MARK, recording)
    if recording.commands is not commands:
        raise ValueError("this pass belongs to another device")
    return recording
