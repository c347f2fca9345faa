"""What is chosen and what is bound on one pass.

Groups are remembered, not only set, as each pipeline binds its own part of them.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

from ..device.state import DeviceState
from ..device.trackers import Span, Tracker
from .bind_groups import BindGroup, Setting
from .streams import Stream
from .uses import Active, Mode, Use, UseList, UseLog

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


class Selectable(Protocol):
    """A compute or render pipeline."""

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

    @property
    def exact(self) -> Variant: ...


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


_NO_STREAMS: Mapping[Tracker, Stream] = {}


class PassState:
    """`batch` is the one that orders the pass, if any."""

    computes = True
    foreign: set[int] | None
    """The numbers at which the user has set bind groups of their own. None if the pass
    began before we saw it, so that any may be."""

    def __init__(self, state: DeviceState, batch: Any) -> None:
        self.state, self.batch = state, batch
        self.streams = batch.streams if batch else _NO_STREAMS
        self.log = UseLog()
        self.foreign = set()
        self.pipeline: Selectable | None = None
        self.placed: dict[int, Placed] = {}
        self.immediates: Immediates | None = None
        self.given: tuple[Any, ...] | None = None
        """The groups of the latest call, while it still describes the pass."""
        self.variant: Variant | None = None
        self.settings: dict[int, Setting] = {}
        self.active: dict[Any, Active] = {}
        """All that the next command sees."""
        self.settled = -1
        """The device's count of destroyed resources when nothing was left to do."""

    def attach(self, methods: Any) -> None:
        """Start on a pass that has nothing set. `methods` has wgpu's own."""
        self.methods = methods
        self._set_bind_group = methods.set_bind_group
        self.forget_bound()

    def forget_bound(self) -> None:
        self.bound: dict[Hashable, object] = {}
        """What wgpu was last told, so that it is not told again."""
        self.bound_variant: Variant | None = None
        self.bound_immediates: Immediates | None = None

    def request(
        self, pipeline: Selectable, groups: tuple[Any, ...], named: Mapping[str, Any]
    ) -> None:
        self.given, self.settled = None, -1
        self.immediates = pipeline.place(groups, named, self.placed) or self.immediates
        self.pipeline = pipeline
        if not named:
            self.given = groups

    def choose(self, for_command: bool = True) -> None:
        """Work out what to bind, and check it. wgpu is not told yet."""
        pipeline, placed = self.pipeline, self.placed
        if pipeline is None:
            self.variant = None
            settings = {i: self.whole(each) for i, each in placed.items() if each[2]}
        else:
            self.variant = variant = (
                pipeline.variant(placed, self.foreign, self.immediates)
                if for_command
                else pipeline.exact
            )
            settings = variant.choose(placed)
        for index in self.settings:
            self.active.pop(index, None)
        self.settings = settings
        self.active.update(settings)
        if self.streams:
            self.batch.require_present(self.active.values())

    def whole(self, placed: Placed) -> Setting:
        (group,), indices, _ = placed
        bind_group: BindGroup = group._whole(self.computes)
        return bind_group, bind_group.offsets(indices)

    def emit(self) -> None:
        """Tell wgpu what has changed."""
        variant = self.variant
        if variant is not None:
            if variant is not self.bound_variant:
                self.methods.set_pipeline(variant.raw)
                self.bound_variant, self.bound_immediates = variant, None
            if self.immediates is not self.bound_immediates:
                self._emit_immediates(variant)
        for setting in self.settings.values():
            self.bind(setting)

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
        bind_group, offsets = setting
        if bind_group.checked != self.state.destroyed:
            bind_group.require_usable(self.state.destroyed)
        told: tuple[Any, Sequence[int]] = (
            bind_group.redirect(offsets, self.streams)
            if self.streams
            else (bind_group.raw, offsets)
        )
        index = bind_group.index
        if self.bound.get(index) != told:
            self._set_bind_group(index, *told)
            self.bound[index] = told
            if not (bind_group.recorded or self.batch):
                bind_group.note_recorded()
