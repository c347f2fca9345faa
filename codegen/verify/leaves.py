"""The scalars inside a type, each reached by the names and indices that WGSL uses.

No offset is read here: the probe must find them without the layout's help.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ..model import Atomic, Indexable, Matrix, Scalar, Struct, Type

PathStep = str | int
_ALL_ELEMENTS = 8
_MANY = 1500


class Leaf(NamedTuple):
    steps: tuple[PathStep, ...]
    types: tuple[Type, ...]
    """What each step is applied to."""
    scalar: Scalar
    atomic: bool

    @property
    def path(self) -> str:
        return "".join(f".{s}" if isinstance(s, str) else f"[{s}]" for s in self.steps)


def leaves_of(type_: Type, tail_length: int) -> list[Leaf]:
    """Every scalar, except that a long array gives its first two elements and its last.

    Past `_MANY` scalars, a type that was seen before gives only its first, so that
    structs that double at each level stay cheap.
    """
    found: list[Leaf] = []
    seen: set[Type] = set()

    def visit(
        type_: Type, steps: tuple[PathStep, ...], types: tuple[Type, ...], one: bool
    ) -> None:
        if isinstance(type_, Scalar):
            found.append(Leaf(steps, types, type_, False))
        elif isinstance(type_, Atomic):
            found.append(Leaf(steps, types, type_.scalar, True))
        else:
            one = one or (len(found) > _MANY and type_ in seen)
            seen.add(type_)
            for step, part in _parts(type_, tail_length):
                visit(part, (*steps, step), (*types, type_), one)
                if one:
                    break

    visit(type_, (), (), False)
    return found


def _parts(type_: Type, tail_length: int) -> Iterator[tuple[PathStep, Type]]:
    if isinstance(type_, Struct):
        yield from ((member.name, member.type) for member in type_.members)
    elif isinstance(type_, Indexable):
        count = type_.count or tail_length
        indices = range(count) if count <= _ALL_ELEMENTS else (0, 1, count - 1)
        yield from ((index, type_.element) for index in indices)


def logical_steps(leaf: Leaf) -> list[PathStep]:
    """WGSL takes a matrix's column first; Python takes its row first."""
    steps = list(leaf.steps)
    if len(steps) > 1 and isinstance(leaf.types[-2], Matrix):
        steps[-2:] = steps[:-3:-1]
    return steps
