"""Refuse a command that would write a resource which it also uses in another way.

wgpu finds that only when an encoder is finished, and then all its commands are lost.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection
from typing import Any

from ..commands.bind_groups import Setting
from ..commands.uses import Mode, Use
from ..device import native
from ..device.trackers import EVERYTHING


def _refusal(first: Use, second: Use) -> ValueError:
    return ValueError(
        f"{first.where} and {second.where} are the same resource, which one command "
        "cannot both write and read. Use a second one"
    )


def require_no_conflict(
    settings: Collection[Setting],
    rehearse: Callable[[Collection[Setting]], None] | None,
) -> None:
    """Only wgpu knows whether two views of a texture overlap, so `rehearse` asks it."""
    uses = [use for bind_group, _ in settings for use in bind_group.uses]
    doubt = None
    for first, second in itertools.combinations(uses, 2):
        if first.tracker is second.tracker and Mode.WRITE in (first.mode, second.mode):
            if first.span == EVERYTHING:
                doubt = first, second
            elif first.mode != second.mode:
                raise _refusal(first, second)
    if doubt and rehearse:
        try:
            rehearse(settings)
        except native.api().GPUValidationError as error:
            raise _refusal(*doubt) from error


def require_not_written(settings: Collection[Setting], arguments: Any) -> None:
    """`arguments` is the feed of an indirect dispatch."""
    (read,) = arguments.uses
    for bind_group, _ in settings:
        if read.tracker in bind_group.writes:
            writer = next(use for use in bind_group.uses if use.tracker is read.tracker)
            raise _refusal(writer, read)
