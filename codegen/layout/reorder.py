"""Find a member order that wastes fewer bytes."""

from __future__ import annotations

from ..model import Member, Struct
from . import types
from .backends import naga_disputes
from .uniform import obeys_uniform_rules


def _tightest_order(kind: Struct) -> list[Member]:
    """Each step takes the member that needs the least padding, most aligned first."""
    by_align: dict[int, list[Member]] = {}
    for member in reversed(kind.members[: -1 if kind.runtime_sized else None]):
        by_align.setdefault(member.align, []).append(member)
    order: list[Member] = []
    end = 0
    while by_align:
        align = min(by_align, key=lambda align: (-end % align, -align))
        order.append(by_align[align].pop())
        if not by_align[align]:
            del by_align[align]
        end = types.round_up(align, end) + types.slot(order[-1])[1]
    return [*order, *kind.members[len(order) :]]


def _extent(kind: Struct) -> int:
    return kind.members[-1].offset if kind.runtime_sized else kind.size


def smaller(kind: Struct, uniform: bool) -> tuple[list[Member], int, int] | None:
    """The new order, and the size before and after; None if there is no valid gain."""
    if kind.packed:
        return None
    order = _tightest_order(kind)
    other = types.struct(kind.name, order, kind.origin)
    if _extent(other) >= _extent(kind) or any(naga_disputes(other)):
        return None
    if uniform and not obeys_uniform_rules(other):
        return None
    return order, _extent(kind), _extent(other)
