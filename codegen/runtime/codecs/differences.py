"""Say where two types differ. Either may come from another generated package."""

from __future__ import annotations

import itertools
from typing import Any

from .base import Codec


def layout_differs(wanted: Codec, got: Codec) -> str:
    """The end of a sentence about `got`; empty if its items are of the wanted type."""
    ours, theirs = wanted.leaf, got.leaf
    if ours.signature == theirs.signature or not _are_structs(ours, theirs):
        return ""
    return (
        f", whose layout differs: {_first_difference(ours, theirs, ours.name)}. Make "
        f"the two declarations agree, or copy the members into a new {ours.name}"
    )


def _are_structs(*codecs: Codec) -> bool:
    return all(hasattr(codec, "members") for codec in codecs)


def _first_difference(wanted: Any, got: Any, path: str) -> str:
    for ours, theirs in itertools.zip_longest(wanted.members, got.members):
        if _show(ours) != _show(theirs):
            return f"where {path} has {_show(ours)}, it has {_show(theirs)}"
        left, right = ours.type.leaf, theirs.type.leaf
        if left.signature != right.signature and _are_structs(left, right):
            return _first_difference(left, right, f"{path}.{ours.name}")
    return f"{path} has {wanted.size} bytes, and it has {got.size}"


def _show(member: Any) -> str:
    if member is None:
        return "no more members"
    return f"`{member.name}: {member.type.name}` at offset {member.offset}"
