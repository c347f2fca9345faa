"""The uses of the plain wgpu-py objects that a user passes to a pass."""

from __future__ import annotations

from typing import Any

from ..device.trackers import EVERYTHING, adopt
from .uses import Mode, Use, UseList


def buffer_uses(batch: Any, raw: Any, offset: int = 0, size: Any = None) -> UseList:
    """A batch submits the pass, so it must know of buffers that are not ours, too."""
    where = raw.label or "a buffer"
    if not hasattr(raw, "wgsl_tracker"):
        if batch is None:
            return UseList([])
        adopt(batch.state, raw, where).escape()
    span = offset, offset + (size or raw.size - offset)
    return UseList(
        [Use(raw.wgsl_tracker, span, Mode.READ, where, span)], [(raw, where)]
    )


def bundle_uses(batch: Any, bundle: Any) -> list[UseList]:
    """Of its commands before our first call, only the resources are known."""
    found = [bundle.wgsl_uses] if hasattr(bundle, "wgsl_uses") else []
    for each in getattr(bundle, "wgsl_arguments", ()):
        if hasattr(each, "map_state"):
            found.append(buffer_uses(batch, each))
        elif hasattr(each, "wgsl_uses"):
            found.append(UseList(map(_at_any_offset, each.wgsl_uses.uses)))
    return found


def _at_any_offset(use: Use) -> Use:
    return use if use.position < 0 else use._replace(span=EVERYTHING, position=-1)
