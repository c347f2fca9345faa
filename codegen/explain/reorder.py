"""Find a member order that wastes fewer bytes."""

from __future__ import annotations

from ..layout import types
from ..layout.uniform import obeys_uniform_rules
from ..model import Member, Struct
from ..quirks.naga import layout_disputes


def _tightest_order(struct: Struct) -> list[Member]:
    """Each step takes the member that needs the least padding, most aligned first."""
    by_align: dict[int, list[Member]] = {}
    for member in reversed(struct.members[: -1 if struct.runtime_sized else None]):
        by_align.setdefault(member.align, []).append(member)
    order: list[Member] = []
    end = 0
    while by_align:
        align = min(by_align, key=lambda align: (-end % align, -align))
        order.append(by_align[align].pop())
        if not by_align[align]:
            del by_align[align]
        end = types.round_up(align, end) + types.slot(order[-1])[1]
    return [*order, *struct.members[len(order) :]]


def _extent(struct: Struct) -> int:
    return struct.members[-1].offset if struct.runtime_sized else struct.size


def smaller(struct: Struct, uniform: bool) -> tuple[list[Member], int, int] | None:
    """The new order, and the size before and after; None if there is no valid gain."""
    if struct.packed:
        return None
    order = _tightest_order(struct)
    other = types.struct(struct.name, order, struct.origin)
    if _extent(other) >= _extent(struct) or any(layout_disputes(other)):
        return None
    if uniform and not obeys_uniform_rules(other):
        return None
    return order, _extent(struct), _extent(other)
