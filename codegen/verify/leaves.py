"""The scalars inside a type, each reached by the names and indices that WGSL uses.

No offset is read here: the probe must find them without the layout's help.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..model import Atomic, Matrix, Scalar, Sequence, Struct, Type

Step = str | int
_ALL_ELEMENTS = 8
_MANY = 1500


class Leaf(NamedTuple):
    steps: tuple[Step, ...]
    types: tuple[Type, ...]
    """What each step is applied to."""
    scalar: Scalar
    atomic: bool

    @property
    def path(self) -> str:
        return "".join(f".{s}" if isinstance(s, str) else f"[{s}]" for s in self.steps)


def leaves_of(kind: Type, tail_length: int) -> list[Leaf]:
    """Every scalar, except that a long array gives its first two elements and its last.

    Past `_MANY` scalars, a type that was seen before gives only its first, so that
    structs that double at each level stay cheap.
    """
    found: list[Leaf] = []
    seen: set[Type] = set()

    def visit(
        kind: Type, steps: tuple[Step, ...], types: tuple[Type, ...], one: bool
    ) -> None:
        if isinstance(kind, Scalar):
            found.append(Leaf(steps, types, kind, False))
        elif isinstance(kind, Atomic):
            found.append(Leaf(steps, types, kind.scalar, True))
        else:
            one = one or (len(found) > _MANY and kind in seen)
            seen.add(kind)
            for step, part in _parts(kind, tail_length):
                visit(part, (*steps, step), (*types, kind), one)
                if one:
                    break

    visit(kind, (), (), False)
    return found


def _parts(kind: Type, tail_length: int) -> Iterator[tuple[Step, Type]]:
    if isinstance(kind, Struct):
        yield from ((member.name, member.type) for member in kind.members)
    elif isinstance(kind, Sequence):
        count = kind.count or tail_length
        indices = range(count) if count <= _ALL_ELEMENTS else (0, 1, count - 1)
        yield from ((index, kind.element) for index in indices)


def logical_steps(leaf: Leaf) -> list[Step]:
    """WGSL takes a matrix's column first; Python takes its row first."""
    steps = list(leaf.steps)
    if len(steps) > 1 and isinstance(leaf.types[-2], Matrix):
        steps[-2:] = steps[:-3:-1]
    return steps
