"""Say where two types differ."""

from __future__ import annotations

import itertools

from .base import Codec
from .members import MemberLayout, StructCodec


def layout_differs(wanted: Codec, got: Codec) -> str:
    """The end of a sentence about `got`; empty if its items are of the wanted type."""
    ours, theirs = wanted.leaf, got.leaf
    if not (isinstance(ours, StructCodec) and isinstance(theirs, StructCodec)):
        return ""
    if ours.signature == theirs.signature:
        return ""
    return (
        f", whose layout differs: {_first_difference(ours, theirs, ours.name)}. Make "
        f"the two declarations agree, or copy the members into a new {ours.name}"
    )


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
