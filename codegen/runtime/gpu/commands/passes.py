"""What is chosen and what is bound on one pass.

Groups are remembered, not only set, as each pipeline binds its own part of them.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Protocol, TypeAlias

from ..device.state import DeviceState
from ..device.trackers import Span, Tracker
from .bind_groups import BindGroup, Setting
from .streams import Redirection, Stream
from .uses import Active, Mode, Use, UseList

Placed: TypeAlias = tuple[tuple[Any, ...], Mapping[str, Any], bool]
"""The groups of one number, the indices of their dynamic variables, and whether the
user set them, as opposed to passing them to a pipeline."""
Immediates: TypeAlias = tuple[object, dict[int, bytes]]
"""The variable that they are for, or None for the user's own; and bytes by offset."""


class Layout(Protocol):
    key: str

    def fits(self, group: Any) -> bool: ...

    def realize(self, groups: tuple[Any, ...]) -> BindGroup: ...


class Variant(Protocol):
    """One GPU pipeline of a `Pipeline`, with a layout for each group number."""

    raw: Any
    immediate: object
    """Identifies the `var<immediate>` that it reads, if any."""

    @property
    def exact(self) -> Mapping[int, Layout]: ...

    def choose(self, placed: Mapping[int, Placed]) -> dict[int, Setting]: ...


Choice: TypeAlias = tuple[Mapping[int, Setting], set[Tracker]]
"""What a call binds, and the resources among that which cannot be redirected."""


class Selectable(Protocol):
    """A compute or render pipeline."""

    @property
    def exact(self) -> Variant: ...

    def choice(
        self, groups: tuple[Any, ...], named: Mapping[str, Any]
    ) -> Choice | None: ...

    def place(
        self,
        groups: tuple[Any, ...],
        named: Mapping[str, Any],
        placed: dict[int, Placed],
    ) -> Immediates | None: ...

    def variant(
        self,
        placed: Mapping[int, Placed],
        foreign: set[int] | None,
        immediates: Immediates | None,
    ) -> Variant: ...


class Feed(UseList):
    """A range of a buffer, for a vertex slot, as indices or as indirect arguments."""

    def __init__(
        self, raw: Any, span: Span, count: int, where: str, format: str = ""
    ) -> None:
        super().__init__(
            [Use(raw.wgsl_tracker, span, Mode.READ, where, span)], [(raw, where)]
        )
        self.raw, self.offset, self.size = raw, span[0], span[1] - span[0]
        self.count = count
        self.is_ragged = False
        """Whether bytes are left over after `count` items."""
        self.format = format
        """Of indices."""


class PassState:
    """`batch` is the timeline that orders the pass, if any."""

    computes = True
    foreign: set[int] | None = None
    """The numbers at which the user has set bind groups of their own. None if the pass
    began before we saw it, so that any may be."""
    pipeline: Selectable | None = None
    given: tuple[Any, ...] | None = None
    """The groups of the latest call, while it still describes the pass."""
    immediates: Immediates | None = None
    variant: Variant | None = None
    settings: Mapping[int, Setting] = {}
    is_chosen = False
    """Whether `variant` and `settings` are ready for a command."""
    is_emitted = False
    """Whether wgpu has been told of them."""
    checked = -1
    """The device's count of destroyed resources when all that is bound was usable."""
    redirected: tuple[Redirection, ...] = ()
    bound_variant: Variant | None = None
    bound_immediates: Immediates | None = None

    def __init__(self, state: DeviceState, batch: Any) -> None:
        self.state, self.batch = state, batch
        self.streams: Mapping[Tracker, Stream] = batch.streams if batch else {}
        self.placed: dict[int, Placed] = {}
        self._redirections: dict[Setting, Redirection | None] = {}

    def attach(self, methods: Any) -> None:
        """Start on a pass that has nothing set. `methods` has wgpu's own."""
        self.methods = methods
        self.bound: dict[Hashable, object] = {}
        """What wgpu was last told, so that it is not told again."""
        self.bound_variant, self.is_emitted = None, False

    def request(
        self, pipeline: Selectable, groups: tuple[Any, ...], named: Mapping[str, Any]
    ) -> None:
        choice = pipeline.choice(groups, named)
        if choice is None:
            given = pipeline.place(groups, named, self.placed)
            self.immediates, self.is_chosen = given or self.immediates, False
        else:
            settings, direct = choice
            if self.streams and not self.streams.keys().isdisjoint(direct):
                self.batch.require_present(settings.values())
            for group in groups:
                self.placed[group._index] = (group,), named, False
            self.variant, self.settings, self.is_chosen = pipeline.exact, settings, True
        self.pipeline, self.given = pipeline, None if named else groups
        self.is_emitted = False

    def choose(self, for_command: bool = True) -> None:
        """Work out what to bind, and check it. wgpu is not told yet."""
        pipeline, placed = self.pipeline, self.placed
        if pipeline is None:
            variant = None
            settings = {i: self.whole(each) for i, each in placed.items() if each[2]}
        else:
            variant = (
                pipeline.variant(placed, self.foreign, self.immediates)
                if for_command
                else pipeline.exact
            )
            settings = variant.choose(placed)
        if self.streams:
            self.batch.require_present(settings.values())
        self.variant, self.settings, self.is_chosen = variant, settings, for_command
        self.is_emitted = False

    def whole(self, placed: Placed) -> Setting:
        (group,), indices, _ = placed
        bind_group: BindGroup = group._whole(self.computes)
        return bind_group.setting(indices)

    def require_usable(self, active: Iterable[Active]) -> None:
        checked = destroyed = self.state.destroyed
        for bound, _ in active:
            if bound.checked != destroyed:
                bound.require_usable(destroyed)
                checked = min(checked, bound.checked)
        self.checked = checked

    def emit(self) -> None:
        """Tell wgpu what has changed."""
        variant, bound, streams = self.variant, self.bound, self.streams
        if variant is not self.bound_variant and variant is not None:
            self.methods.set_pipeline(variant.raw)
            self.bound_variant, self.bound_immediates = variant, None
        if self.immediates is not self.bound_immediates and variant is not None:
            self._emit_immediates(variant)
        self.redirected = ()
        for index, setting in self.settings.items():
            if streams:
                try:
                    redirection = self._redirections[setting]
                except KeyError:
                    redirection = self._redirect(setting)
                if redirection is not None:
                    if setting[0].checked != self.state.destroyed:
                        setting[0].require_usable(self.state.destroyed)
                    if redirection.refresh() or bound.get(index) is not redirection:
                        self.methods.set_bind_group(
                            index, redirection.raw, redirection.offsets
                        )
                        bound[index] = redirection
                    self.redirected += (redirection,)
                    continue
            if bound.get(index) != setting:
                self.bind(setting)
        self.is_emitted = True

    def refresh(self) -> None:
        """`emit`, where only the values of uniforms can have changed."""
        for each in self.redirected:
            if each.refresh():
                self.methods.set_bind_group(each.index, each.raw, each.offsets)

    def _redirect(self, setting: Setting) -> Redirection | None:
        redirection = None
        if any(use.tracker in self.streams for _, use in setting[0].uniforms):
            redirection = Redirection(setting, self.streams, self.batch.recorder.arena)
        self._redirections[setting] = redirection
        return redirection

    def streams_changed(self) -> None:
        self._redirections = {}
        self.checked, self.is_emitted = -1, False

    def _emit_immediates(self, variant: Variant) -> None:
        self.bound_immediates = immediates = self.immediates
        if (
            immediates
            and variant.immediate
            and immediates[0] in (None, variant.immediate)
        ):
            for offset, data in immediates[1].items():
                self.methods.set_immediates(offset, data, 0, len(data))

    def bind(self, setting: Setting) -> None:
        """With the buffers themselves. The next command redirects any that stream."""
        bind_group, offsets = setting
        if bind_group.checked != self.state.destroyed:
            bind_group.require_usable(self.state.destroyed)
            self.checked = -1
        index = bind_group.index
        if self.bound.get(index) != setting:
            self.methods.set_bind_group(index, bind_group.raw, offsets)
            self.bound[index] = setting
            if not (bind_group.recorded or self.batch):
                bind_group.note_recorded()
