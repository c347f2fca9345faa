"""Say where two types differ."""

from __future__ import annotations

import itertools

from ..packages import package_of
from .base import Codec
from .members import MemberLayout, StructCodec


def layout_differs(wanted: Codec, got: Codec) -> str:
    """The end of a sentence about `got`; empty if its items are of the wanted type."""
    ours, theirs = wanted.leaf, got.leaf
    if not (isinstance(ours, StructCodec) and isinstance(theirs, StructCodec)):
        return ""
    if ours.signature == theirs.signature:
        return ""
    our_shader = _shader_of(ours)
    their_shader = _shader_of(theirs)
    if their_shader == our_shader and theirs.name == ours.name:
        their_shader = f"another version of {our_shader}"
    return (
        f", whose layout differs: {ours.name} comes from {our_shader}, and the given "
        f"{theirs.name} from {their_shader}; "
        f"{_first_difference(ours, theirs, ours.name)}. Make the two declarations "
        f"agree, or copy the members into a new {ours.name}"
    )


def _shader_of(struct: StructCodec) -> str:
    """The name of its module. That of `load` begins with a hash, which says nothing."""
    module = struct.value_class.__module__
    if package_of(module):
        return module
    return f"the loaded module {module.partition('.')[2]}"


def begins_with(whole: Codec, beginning: Codec) -> bool:
    """Whether a struct's first members are exactly those of another struct."""
    if not (isinstance(whole, StructCodec) and isinstance(beginning, StructCodec)):
        return False
    count = len(beginning.members)
    return whole.placed_members[:count] == beginning.placed_members


def _first_difference(wanted: StructCodec, got: StructCodec, path: str) -> str:
    for ours, theirs in itertools.zip_longest(wanted.members, got.members):
        if _show(ours) != _show(theirs):
            return f"where {path} has {_show(ours)}, it has {_show(theirs)}"
        left, right = ours.type.leaf, theirs.type.leaf
        if (
            isinstance(left, StructCodec)
            and isinstance(right, StructCodec)
            and left.signature != right.signature
        ):
            return _first_difference(left, right, f"{path}.{ours.name}")
    return f"{path} has {wanted.size} bytes, and it has {got.size}"


def _show(member: MemberLayout | None) -> str:
    if member is None:
        return "no more members"
    return f"`{member.name}: {member.type.name}` at offset {member.offset}"
