"""The reads of a uniform matCx2 for which naga 29 aborts, or writes invalid SPIR-V.

For Vulkan, naga declares a twin of a uniform's type, in which each matrix of two rows
is split into its columns. It has two bugs there:

- It looks for those matrices in arrays, but not in a struct inside a struct. It then
  reads such a struct as if it had been given a twin.
- It aborts when it has to convert a whole twin back, if a member needed no twin.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ..model import (
    Array,
    Index,
    Matrix,
    Step,
    Struct,
    Type,
    follow,
    innermost,
    structs_in,
)


def _has_two_rows(type_: Type) -> bool:
    return isinstance(type_, Matrix) and type_.element.count == 2


def drops_unused(entry_points: int, has_overrides: bool) -> bool:
    """Whether naga compiles only what the entry point reaches.

    If not, it meets every uniform, and compiles every function whose variables the
    entry point has.
    """
    return entry_points > 1 or has_overrides


class Twins:
    """What naga makes of these uniforms' types, which it meets in this order."""

    def __init__(self, uniforms: Iterable[Type]) -> None:
        self._twins: dict[str, set[str]] = {}
        """By a type's name: for a struct, the members that are twins in its twin."""
        self._met: set[str] = set()
        for type_ in uniforms:
            self._declare(type_)

    def _declare(self, type_: Type) -> bool:
        if type_.name not in self._met:
            self._met.add(type_.name)
            if isinstance(type_, Struct):
                self._declare_struct(type_)
            elif _has_two_rows(type_) or (
                isinstance(type_, Array) and self._declare(type_.element)
            ):
                self._twins[type_.name] = set()
        return type_.name in self._twins

    def _declare_struct(self, struct: Struct) -> None:
        split = [
            member
            for member in struct.members
            if _has_two_rows(member.type)
            or (isinstance(member.type, Array) and self._declare(member.type))
        ]
        if split:
            inner = [m for m in struct.members if m.type.name in self._twins]
            self._twins[struct.name] = {member.name for member in (*split, *inner)}

    def _converts(self, type_: Type) -> bool:
        """Whether naga gets through the conversion of a twin to its own type."""
        return all(
            len(self._twins.get(struct.name, ())) == len(struct.members)
            for struct in structs_in(type_)
        )

    def fault(self, uniform: Type, steps: Sequence[Step]) -> str:
        """What to change, if naga cannot compile the read of this part of a uniform."""
        types = follow(uniform, steps)
        is_twin = uniform.name in self._twins
        for type_, step, part in zip(types, steps, types[1:], strict=False):
            if isinstance(type_, Struct):
                if not is_twin and self._misreads(type_, step):
                    return _move_out(type_)
                if _has_two_rows(part):
                    return ""
                is_twin = is_twin and step in self._twins[type_.name]
            elif _has_two_rows(type_):
                if step is Index.DYNAMIC and not is_twin:
                    return f"copy the {type_.name} with `let` before you index it"
                return ""
        whole = types[-1]
        if whole.name not in self._twins:
            return ""
        if not self._converts(whole):
            return f"read the members of {whole.name} one by one"
        return "" if is_twin else f"move the {whole.name} to the outermost struct"

    def _misreads(self, struct: Struct, name: Step) -> bool:
        """For a struct that lies in the buffer as itself, and not as a twin."""
        for member in struct.members:
            if member.name == name:
                return _has_two_rows(member.type)
            if _has_two_rows(member.type) and struct.name in self._twins:
                return True  # the later members are counted as in the twin
        return False


def _move_out(struct: Struct) -> str:
    matrix = next(member for member in struct.members if _has_two_rows(member.type))
    return f"move {struct.title}.{matrix.name} to the outermost struct"


def holds_two_row_matrix(type_: Type) -> bool:
    members = (member.type for struct in structs_in(type_) for member in struct.members)
    return any(_has_two_rows(innermost(each)) for each in (type_, *members))
