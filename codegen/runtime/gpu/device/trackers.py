"""What we know of one buffer or texture that wgpu-py does not."""

from __future__ import annotations

import weakref
from typing import Any, TypeAlias

from .native import MAPPABLE
from .quirks import require_alive
from .state import DeviceState

Span: TypeAlias = tuple[int, int]
"""The first byte, and the one after the last."""
EVERYTHING: Span = (0, 1 << 64)


class Tracker:
    """It does not refer to its resource, so that it never keeps that alive."""

    state: DeviceState
    destroyed = False
    recorded = False
    """Whether a user's own pass has used it. We cannot tell when that is submitted."""
    shadow: memoryview | None = None
    """A small buffer's bytes, as long as we know them from our own writes."""
    escaped = False
    """Whether the user has had the GPUBuffer, and so may have written to it unseen."""
    shader_writes = False
    index_format = ""
    """Of a buffer of ours that holds nothing but indices."""
    last_items: Span | None = None
    """The items of the latest write, if that was to only some of an array's."""

    def escape(self) -> None:
        self.escaped, self.shadow = True, None


def track(state: DeviceState, resource: Any) -> Tracker:
    """The tracker of a live buffer or texture. It hooks the resource's `destroy`.

    Submitting a command that uses a destroyed resource aborts the process. So while
    such a command may exist, the memory goes only with the last reference to it.
    """
    tracker: Tracker | None = getattr(resource, "wgsl_tracker", None)
    if tracker is not None:
        return tracker
    fresh, reference = Tracker(), weakref.ref(resource)

    def destroy() -> None:
        fresh.destroyed = True
        state.destroyed += 1
        if (target := reference()) and not (fresh.recorded or state.blocks):
            type(target).destroy(target)

    def map_async(*args: Any, **keywords: Any) -> Any:
        state.submit_block()  # submitting a command on a mapped buffer aborts, too
        target: Any = reference()
        return type(target).map_async(target, *args, **keywords)

    if hasattr(resource, "map_async") and resource.usage & MAPPABLE:
        resource.map_async = map_async  # `map_sync` calls it
    fresh.state = state
    resource.wgsl_tracker, resource.destroy = fresh, destroy
    return fresh


def adopt(state: DeviceState, resource: Any, where: str) -> Tracker:
    """`track`, for a resource that the user made."""
    if not hasattr(resource, "wgsl_tracker"):
        require_alive(state.unordered("write_buffer"), resource, where)
    tracker = track(state, resource)
    if tracker.state is not state:
        raise ValueError(f"{where}: it belongs to another device")
    require_usable(resource, where)
    return tracker


def require_usable(resource: Any, where: str) -> None:
    if resource.wgsl_tracker.destroyed:
        raise ValueError(f"{where}: it has been destroyed")
    if getattr(resource, "map_state", "unmapped") != "unmapped":
        raise ValueError(f"{where}: the buffer is mapped; call unmap() first")
