"""A plain GPUBuffer, or a range of one, where a `Buffer` could stand."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from typing import Any

from ..commands.ordering import CommandList
from ..device import native
from ..device.resources import Resource


def raw_range(
    commands: CommandList, value: Any, where: str
) -> tuple[Resource, int, int] | None:
    """The buffer, offset and size; None if `value` is something else."""
    raw, offset, size = value, 0, None
    if isinstance(value, Mapping):  # wgpu.BufferBinding is one, too
        raw, offset, size = (
            value.get("buffer"),
            value.get("offset", 0),
            value.get("size"),
        )
    if not isinstance(raw, native.api().GPUBuffer):
        return None
    if isinstance(value, Mapping) and (
        unknown := {*value} - {"buffer", "offset", "size"}
    ):
        raise TypeError(
            f"{where}: a range has buffer, offset and size, not {min(unknown)}"
        )
    offset = operator.index(offset or 0)
    size = raw.size - offset if size is None else operator.index(size)
    if not 0 <= offset <= offset + size <= raw.size:
        raise ValueError(
            f"{where}: {size} bytes from offset {offset} do not fit in a buffer of "
            f"{raw.size}"
        )
    return commands.adopt(raw, where), offset, size
