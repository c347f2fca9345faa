"""Carry data over to a struct that has changed, or say what would be lost."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..codecs.base import Codec
from ..codecs.composites import FixedArrayCodec, MatrixCodec
from ..codecs.layout import StructLayout
from ..codecs.members import MemberLayout
from ..codecs.ndarrays import Key, NDArray
from ..codecs.normalized import NormalizedCodec
from ..codecs.tails import RuntimeArrayCodec

_UNFED = (0, 0, 0, 1)
"""What a vertex input sees for the components that its format lacks."""


class Data(NamedTuple):
    layout: StructLayout
    records: NDArray
    """Any number of them; for a runtime-sized struct, at most one header."""
    tail: NDArray
    """The bytes of the runtime-sized array."""


class _Part(NamedTuple):
    """One member of many records."""

    codec: Codec
    memory: NDArray
    is_vertex_input: bool


def migrate(old: Data, new: StructLayout) -> Data:
    """Members go by name, and new ones are zero."""
    length = 0
    last = new.members[-1]
    for member in old.layout.members if new.tail else ():
        if member.name == last.name and (shape := _part(old, member).codec.shape):
            length = shape[0]
    tail = np.zeros(length * (new.tail_stride or 0), np.uint8)
    result = Data(new, np.zeros(old.records.shape, new.dtype), tail)
    _move_members(old, result, new.name)
    return result


def fits(old: StructLayout, new: StructLayout) -> bool:
    """Whether the types allow it. The numbers may still not fit."""
    try:
        migrate(Data(old, np.zeros(0, old.dtype), np.zeros(0, np.uint8)), new)
    except ValueError:
        return False
    return True


def only_adds(old: Codec, new: Codec) -> bool:
    """Whether every member, at any depth, is still there with the same type."""
    was, now = old.leaf, new.leaf
    if not (isinstance(was, StructLayout) and isinstance(now, StructLayout)):
        return old.signature == new.signature
    types = {member.name: member.type for member in now.members}
    return old.shape == new.shape and all(
        member.name in types and only_adds(member.type, types[member.name])
        for member in was.members
    )


def _part(data: Data, member: MemberLayout) -> _Part:
    codec = member.type
    if not isinstance(codec, RuntimeArrayCodec):
        return _Part(codec, data.records[member.name], member.location is not None)
    count = len(data.tail) // codec.stride
    memory = codec.over(data.tail, count)[None][: len(data.records)]
    return _Part(FixedArrayCodec(codec.element, count, codec.stride), memory, False)


def _move_members(old: Data, new: Data, where: str) -> None:
    members = {member.name: member for member in new.layout.members}
    for member in old.layout.members:
        at = f"{where}.{member.name}"
        if member.name not in members:
            raise ValueError(
                f"{at}: the pickle has this member, but the struct no longer does, so "
                "its data would be lost"
            )
        new_member = members[member.name]
        if not _move(_part(old, member), _part(new, new_member), at):
            raise ValueError(
                f"{at}: the pickle has {member.type.name}, but the member is now "
                f"{new_member.type.name}, so data would be lost"
            )


def _move(old: _Part, new: _Part, where: str) -> bool:
    """Whether all of it arrived."""
    was, now = old.codec, new.codec
    if old.is_vertex_input and new.is_vertex_input:
        seen = _as_the_shader_sees(was, old.memory)
        count = now.shape[0] if now.shape else 1
        return _store(seen[..., :count] if now.shape else seen[..., 0], new) and _same(
            seen, _as_the_shader_sees(now, new.memory)
        )
    if _indexing(was) != _indexing(now) or any(np.greater(was.shape, now.shape)):
        return False
    region: Key = (..., *map(slice, was.shape))
    if isinstance(was.leaf, StructLayout) and isinstance(now.leaf, StructLayout):
        source = Data(was.leaf, old.memory, old.memory)
        _move_members(source, Data(now.leaf, new.memory[region], new.memory), where)
        return True
    numbers = was.view(old.memory)
    widened = np.zeros(now.logical(new.memory).shape, numbers.dtype)
    widened[region] = numbers
    return _store(widened, new) and _same(widened, now.view(new.memory))


def _indexing(codec: Codec) -> tuple[int, bool, bool]:
    """Its dimensions, and whether it holds structs or matrices, whose rows come first.

    An index means the same in two types only if these are equal.
    """
    innermost = codec
    while isinstance(innermost, FixedArrayCodec):
        innermost = innermost.element
    is_struct = isinstance(innermost, StructLayout)
    return len(codec.shape), is_struct, isinstance(innermost, MatrixCodec)


def _as_the_shader_sees(codec: Codec, memory: NDArray) -> NDArray:
    numbers = codec.view(memory)
    numbers = numbers if codec.shape else numbers[..., None]
    seen = np.empty((*numbers.shape[:-1], 4), numbers.dtype)
    seen[...] = _UNFED
    seen[..., : numbers.shape[-1]] = numbers
    return seen


def _store(numbers: NDArray, part: _Part) -> bool:
    """Store as near as can be. The caller compares."""
    codec = part.codec
    if isinstance(codec, NormalizedCodec):
        try:
            numbers = codec.narrow(numbers.astype(np.float64), codec.name)
        except ValueError:
            return False
    with np.errstate(all="ignore"):
        codec.store(part.memory, numbers)
    return True


def _same(before: NDArray, after: NDArray) -> bool:
    # numpy compares a long integer with a float by rounding it, so also cast back.
    with np.errstate(all="ignore"):
        back = after.astype(before.dtype)
    return all(np.array_equal(before, each, equal_nan=True) for each in (after, back))
