"""Buffers and textures, and the uses that commands make of them."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Hashable, Iterable, Sequence
from enum import IntEnum
from typing import Any, NamedTuple, TypeAlias

from .native import USAGE, RawResource, api

Pieces: TypeAlias = Sequence[tuple[int, bytes]]
"""What one write gives, by offset."""
EVERYTHING = 1 << 64
"""The end of a use of a texture."""


class Mark:
    """What stays known of a buffer or texture. It lives on wgpu's object."""

    is_destroyed = False
    is_recorded = False
    """Whether a command that we cannot see may still name it."""
    index_format = ""
    """Of a buffer of ours that holds nothing but indices."""
    stride: int | None = None
    """Of a buffer of ours that holds nothing but items."""
    staging: Any = None
    """Of a texture that has been transferred."""
    resource: weakref.ref[Resource]

    def __init__(self, owner: object) -> None:
        self.owner = owner


class Resource:
    """Our one reference to a buffer or texture, so that `destroy` can drop it."""

    serial = -1
    """That of the latest list whose commands name it."""
    is_direct = False
    """Whether it has been bound as anything but a uniform."""
    is_written = False
    """Whether it has been bound for writing."""
    replacements = 0
    """How many assignments have replaced items, for the places that `at` gives."""
    last_write: Pieces | None = None
    """Our latest write, until anything else may have changed the buffer."""

    def __init__(self, raw: RawResource, mark: Mark, is_shared: bool) -> None:
        self.raw: Any = raw
        """None once it is destroyed."""
        self.mark = mark
        self.is_shared = is_shared
        self._is_buffer = isinstance(raw, api().GPUBuffer)
        self.usage: int = raw.usage
        self.users: weakref.WeakSet[Uses] = weakref.WeakSet()
        self.replaced: Callable[[], Any] = lambda: None
        """Gives the log of those replacements, while a place holds it."""
        mark.resource = weakref.ref(self)

    def require(self, where: str, usage: str = "") -> None:
        """Raise unless a command can use it now, for a buffer's `usage` if given."""
        if self.mark.is_destroyed:
            raise ValueError(f"{where}: it has been destroyed")
        if self.is_shared and self._is_buffer and self.raw.map_state != "unmapped":
            raise ValueError(f"{where}: the buffer is mapped; call unmap() first")
        if usage and not self.usage & USAGE[usage]:
            raise ValueError(f"{where}: the buffer was created without usage {usage}")

    def destroy(self) -> None:
        """Submitting a command on a destroyed resource aborts the process.

        The user may have one for a shared resource. So we only let go of that, and wgpu
        frees it with its last reference.
        """
        raw, self.raw, self.mark.is_destroyed = self.raw, None, True
        for user in list(self.users):
            user.release()
        if raw is not None and not self.is_shared:
            raw.destroy()


class Mode(IntEnum):
    UNIFORM = 0
    """Read through a binding of ours, which can be pointed at a copy instead."""
    READ = 1
    WRITE = 2


class Part(NamedTuple):
    """Of a texture."""

    levels: range
    layers: range


class Use(NamedTuple):
    resource: Resource
    start: int
    end: int
    mode: Mode
    where: str
    view: object = None
    """A format for indices; or a texture's `Part`, or a view that hides which part."""

    def meets(self, other: Use) -> bool:
        """Whether wgpu is sure to count both as uses of one thing."""
        ours, theirs = self.view, other.view
        if self.resource is not other.resource:
            return False
        if isinstance(ours, tuple) and isinstance(theirs, tuple):
            pairs = zip(ours, theirs, strict=True)
            return all(a.start < b.stop and b.start < a.stop for a, b in pairs)
        return ours is theirs or self.end != EVERYTHING

    def shifted(self, offset: int) -> Use:
        resource, start, end, *rest = self
        return Use(resource, start + offset, end + offset, *rest)  # type: ignore[arg-type]


class Uses:
    """All that something binds."""

    serial = -1
    """That of the latest list for which they were checked."""
    is_shared = is_recorded = False
    _evict: Callable[[object], object] | None = None

    def __init__(self, uses: Iterable[Use]) -> None:
        self.uses = list(uses)
        self.marks = {use.resource.mark for use in self.uses}
        for resource, _, _, mode, where, _ in self.uses:
            resource.require(where)
            resource.users.add(self)
            resource.is_direct |= mode != Mode.UNIFORM
            resource.is_written |= mode == Mode.WRITE

    def keep(self, cache: dict[Any, Any], key: Hashable, owners: Iterable[Any]) -> None:
        """Stay in `cache` until an owner dies or a resource is destroyed."""
        self._evict = functools.partial(cache.pop, key)
        self._owners = [weakref.ref(owner, self._evict) for owner in owners]
        cache[key] = self

    def release(self) -> None:
        if self._evict:
            self._evict(None)
