"""Typed contents at a place in a GPUBuffer, and how to find them in what users pass."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from typing import Any

from ..commands.ordering import CommandList
from ..device import native
from ..device.resources import Resource
from .allocation import Allocation
from .contents import Contents


class Stored:
    def __init__(self, allocation: Allocation, contents: Contents, base: int) -> None:
        self.allocation, self.contents, self.base = allocation, contents, base


def stored_in(value: object) -> Stored | None:
    """Of a `Buffer`, which may come from another generated package."""
    release = getattr(type(value), "wgsl_buffer", None)
    if release not in (None, native.RELEASE):
        raise TypeError(f"this Buffer is another release's. {native.SAME_RELEASE}")
    stored: Stored | None = release and value._stored  # type: ignore[attr-defined]
    return stored


def raw_range(
    commands: CommandList, value: object, where: str
) -> tuple[Resource, int, int] | None:
    """The start and end of a plain GPUBuffer or a range of one; else None."""
    given: Mapping[str, Any]
    given = value if isinstance(value, Mapping) else {"buffer": value}
    raw = given.get("buffer")  # wgpu.BufferBinding is a mapping, too
    if not isinstance(raw, native.api().GPUBuffer):
        return None
    if unknown := {*given} - {"buffer", "offset", "size"}:
        raise TypeError(
            f"{where}: a range has buffer, offset and size, not {min(unknown)}"
        )
    offset, size = operator.index(given.get("offset") or 0), given.get("size")
    size = raw.size - offset if size is None else operator.index(size)
    if not 0 <= offset <= offset + size <= raw.size:
        raise ValueError(
            f"{where}: {size} bytes from offset {offset} do not fit in a buffer of "
            f"{raw.size}"
        )
    return commands.adopt(raw, where), offset, offset + size
