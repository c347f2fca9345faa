"""What members take and give, for type checkers. None of it acts at run time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from types import GenericAlias
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeAlias, TypeVar

import numpy as np

_T_co = TypeVar("_T_co", covariant=True)
_Item = TypeVar("_Item")
_Array = TypeVar("_Array")
_Read = TypeVar("_Read")
_Given = TypeVar("_Given")


class Uncached:
    """`typing` would keep each subscript, and so each generated class, in a cache."""

    __slots__ = ()
    if not TYPE_CHECKING:
        __class_getitem__ = classmethod(GenericAlias)


class Vec(Protocol[_T_co]):
    """A vector: a tuple, a list, an ndarray or a PyGLM vector."""

    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[_T_co]: ...
    def __getitem__(self, index: int, /) -> _T_co: ...


class ForeignArray(Protocol):
    """An ndarray, or what converts to one, such as a pandas Series or DataFrame."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    def __array__(self) -> Any: ...


Integer: TypeAlias = int | np.integer[Any]
Real: TypeAlias = float | np.floating[Any] | np.integer[Any] | np.bool_
Truth: TypeAlias = bool | np.bool_
MatrixLike: TypeAlias = ForeignArray | Vec[Vec[Real] | ForeignArray]
"""A matrix in mathematical order: an ndarray, a list of rows or a PyGLM matrix."""


class _Nested(Protocol):
    """Not generic, or mypy solves each level for each overload of a numpy call."""

    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Real | ForeignArray | _Nested]: ...
    def __getitem__(self, index: int, /) -> object: ...
    def __contains__(self, value: object, /) -> bool:
        """A str, which would pass as nested without end, takes only a str here."""


NumbersLike: TypeAlias = ForeignArray | _Nested
"""An array of scalars, vectors or matrices: an ndarray, or nested sequences."""


class _Collection(Protocol[_T_co]):
    """What a typed array has, and a sequence does not."""

    @property
    def raw(self) -> Any: ...
    def __iter__(self) -> Iterator[_T_co]: ...


_Part: TypeAlias = _Item | _Collection[_Item] | Sequence[_Item]
ItemsLike: TypeAlias = (
    _Collection[_Item]
    | ForeignArray
    | Sequence[_Part[_Item] | Sequence[_Part[_Item] | Sequence[_Part[_Item]]]]
)
"""An array of structs: a typed array, a list, a structured ndarray or a DataFrame."""


class _Member(Uncached, Generic[_Read, _Given]):
    """A member takes more than it gives."""

    if TYPE_CHECKING:

        def __get__(self, owner: object, _: object = None) -> _Read: ...
        def __set__(self, owner: object, value: _Given) -> None: ...


if TYPE_CHECKING:
    Float: TypeAlias = _Member[float, Real]
    Int: TypeAlias = _Member[int, Integer | np.bool_]
    FloatVec: TypeAlias = _Member[Vec[float], Vec[Real]]
    IntVec: TypeAlias = _Member[Vec[int], Vec[Integer | np.bool_]]
else:
    Float, Int, FloatVec, IntVec = float, int, Vec[float], Vec[int]


class Mat(_Member[np.ndarray[Any, Any], MatrixLike]):
    """The annotation of a matrix member."""


class Numbers(_Member[np.ndarray[Any, Any], NumbersLike]):
    """The annotation of a member that is an array of scalars, vectors or matrices."""


class Items(_Member[_Array, ItemsLike[_Item]]):
    """The annotation of a member that is an array of structs."""
