"""Buffers and textures, and the uses that commands make of them."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable, Mapping
from enum import IntEnum
from typing import NamedTuple, TypeAlias

from ...codecs.ndarrays import round_up
from .caches import Cached
from .host import HostBytes, Window
from .native import USAGE, wgpu
from .staging import Staging

Pieces: TypeAlias = Mapping[int, bytes]
"""What one write gives, by offset."""
EVERYTHING = 1 << 64
"""The end of a use that has no range of bytes, such as that of a texture."""


class Mark:
    """What stays known of a buffer or texture. It lives on wgpu's object."""

    is_recorded = False
    """Whether a command on the user's own pass may still use the resource."""
    index_format = ""
    """Set for a buffer of ours that holds nothing but indices."""
    stride: int | None = None
    """Set for a buffer of ours that holds nothing but items."""
    initialised: frozenset[range] = frozenset()
    """Spans of bytes that wgpu is known to have zeroed, or that we have filled."""
    staging: Staging | None = None
    """A texture that has been transferred keeps the device's staging memory alive."""
    upload_changes: Callable[[TrackedResource], None] | None = None
    """Set if another library keeps contents on the host, and uploads them lazily."""
    resource: weakref.ref[TrackedResource]

    def __init__(self, owner: object) -> None:
        self.owner = owner
        """The command list of the resource's device."""
        self.is_destroyed = False


class TrackedResource:
    """Our one reference to a buffer or texture, so that `destroy` can drop it."""

    def __init__(
        self, raw: wgpu.GPUBuffer | wgpu.GPUTexture, mark: Mark, is_shared: bool
    ) -> None:
        self._buffer = raw if isinstance(raw, wgpu.GPUBuffer) else None
        self._texture = raw if isinstance(raw, wgpu.GPUTexture) else None
        self.mark = mark
        self.is_shared = is_shared
        """Whether wgpu's own calls can reach it. If not, it is private."""
        self.usage = int(raw.usage)
        self.serial = -1
        """The number of the latest command list that uses this resource."""
        self.is_written = False
        """Whether it has ever been bound for writing."""
        self.replacements = 0
        """How many of our calls have replaced items. Each makes older places stale.
        One counter refuses more than a log of regions would, but in constant time."""
        self.last_write: Pieces | None = None
        """Our latest write, until anything else may have changed the buffer."""
        self.default_depths: set[object] = set()
        """The parts of a texture that still have the depth that we cleared them to."""
        self.host: HostBytes | None = None
        """The contents of a private uniform. Its GPUBuffer is then unused."""
        self._windows: dict[range, Window] = {}
        self.users: weakref.WeakSet[UseList] = weakref.WeakSet()
        mark.resource = weakref.ref(self)

    @property
    def buffer(self) -> wgpu.GPUBuffer:
        assert self._buffer is not None
        return self._buffer

    @property
    def texture(self) -> wgpu.GPUTexture:
        assert self._texture is not None
        return self._texture

    @property
    def raw(self) -> wgpu.GPUBuffer | wgpu.GPUTexture:
        return self._buffer or self.texture

    def require(self, where: str, usage: str = "") -> None:
        """Raise unless a command can use it now, for a buffer's `usage` if given.

        Another library's changes on the host are uploaded first.
        """
        if self.mark.is_destroyed:
            raise ValueError(f"{where}: it has been destroyed")
        if self.is_shared:
            if self._buffer and self._buffer.map_state != "unmapped":
                raise ValueError(f"{where}: the buffer is mapped; call unmap() first")
            if self.mark.upload_changes:
                self.mark.upload_changes(self)
        if usage and not self.usage & USAGE[usage]:
            raise ValueError(f"{where}: the buffer was created without usage {usage}")

    def host_window(self, start: int, size: int, alignment: int) -> Window:
        """All bindings of the same bytes share it, and so one copy in the arena."""
        assert self.host
        span = range(start, start + round_up(alignment, size))
        if span not in self._windows:
            self._windows[span] = Window.on_host(self.host, start, len(span))
        return self._windows[span]

    def drop_host(self) -> None:
        self._evict_users()  # those bind the arena in its place
        self._windows = {}
        self.host = None

    def _evict_users(self) -> None:
        """Each cached check that involves the resource must be made anew."""
        for user in list(self.users):
            user.evict()

    def destroy(self) -> None:
        """Submitting a command on a destroyed resource aborts the process.

        The user may have such a command for a shared resource. So we only let go of a
        shared one, and wgpu frees it with its last reference.
        """
        raw = self._buffer or self._texture
        self.mark.is_destroyed = True
        self._evict_users()
        self._windows = {}
        self.host = None
        self._buffer = None
        self._texture = None
        for user in list(self.users):
            user.release()
        if raw is not None and not self.is_shared:
            raw.destroy()


class Mode(IntEnum):
    READ = 1
    WRITE = 2


class Subresources(NamedTuple):
    """A part of a texture."""

    levels: range
    layers: range

    def overlaps(self, other: Subresources) -> bool:
        return _overlap(self.levels, other.levels) and _overlap(
            self.layers, other.layers
        )


def _overlap(one: range, other: range) -> bool:
    return one.start < other.stop and other.start < one.stop


class Use(NamedTuple):
    """A command's use of the bytes from `start` to `end`, or of a texture."""

    resource: TrackedResource
    start: int
    end: int
    mode: Mode
    where: str
    """What errors call the resource."""
    part: Subresources | wgpu.GPUTextureView | None = None
    """Which part of a texture is used. A user's view hides which part it has."""

    @property
    def size(self) -> int:
        return self.end - self.start

    def meets(self, other: Use) -> bool:
        """Whether wgpu is sure to count both as uses of one thing."""
        if self.resource is not other.resource:
            return False
        if isinstance(self.part, Subresources) and isinstance(other.part, Subresources):
            return self.part.overlaps(other.part)
        return self.part is other.part

    def moved_to(self, start: int) -> Use:
        return Use(self.resource, start, start + self.size, self.mode, self.where)


class UseList(Cached):
    """The uses that something makes together. They are checked once for each submit."""

    def __init__(self, uses: Iterable[Use]) -> None:
        self.serial = -1
        """The number of the latest command list for which they were checked."""
        self.is_shared = False
        """Whether any of the resources was shared at that check."""
        self.is_recorded = False
        """Whether all of the resources are marked as used on the user's own pass."""
        self.uses = list(uses)
        self.marks = {use.resource.mark for use in self.uses}
        self.changeable = [use for use in self.uses if use.resource.mark.upload_changes]
        """The uses that need `upload_changes` before each command."""
        for use in self.uses:
            use.resource.require(use.where)
            use.resource.users.add(self)
            if use.mode == Mode.WRITE:
                use.resource.is_written = True

    def upload_changes(self) -> None:
        for use in self.changeable:
            use.resource.require(use.where)

    def release(self) -> None:
        """One of the resources is destroyed, so drop what would keep its memory."""
        self.serial = -1
        self.is_recorded = False
