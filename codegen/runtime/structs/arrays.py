"""Typed arrays: many structs in one block of GPU layout, with members as columns."""

from __future__ import annotations

import copyreg
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    Generic,
    Self,
    SupportsIndex,
    TypeVar,
    dataclass_transform,
    overload,
)

import numpy as np

from ..codecs import records
from ..codecs.base import Codec
from ..codecs.composites import FixedArrayCodec, VectorCodec
from ..codecs.elements import View, elements_of, require_current
from ..codecs.layout import StructLayout
from ..codecs.members import MemberLayout, StructData
from ..codecs.ndarrays import Key, NDArray, opaque, require_writable, same_place
from ..codecs.scalars import ScalarCodec
from ..foreign import refuse_foreign
from .annotations import ItemsLike, NumbersLike, Real, Uncached
from .lasting import Lasting, LastingClass, fix_attributes
from .values import StructValue, reduce_class

_Item = TypeVar("_Item")
_View = TypeVar("_View")
_Number = TypeVar("_Number", bound=np.generic)

_SHOWN_AT_EACH_END = 3
_WRITTEN_PARAMETER: dict[object, tuple[str, int]] = {
    np.copyto: ("dst", 0),
    np.fill_diagonal: ("a", 0),
    np.place: ("arr", 0),
    np.put: ("a", 0),
    np.put_along_axis: ("arr", 0),
    np.putmask: ("a", 0),
    np.choose: ("out", 2),
    np.compress: ("out", 3),
    np.concatenate: ("out", 2),
    np.stack: ("out", 2),
    np.take: ("out", 3),
}
"""numpy's functions that can store records: the name and position of their target."""


def release_elements(array: object) -> None:
    """Call this before overwriting a typed array's memory, as any store does."""
    if isinstance(array, View):
        elements_of(array).release(array.layout, array._raw)


def _assign(
    owner: View,
    codec: Codec,
    memory: NDArray,
    key: Key,
    value: object,
    column: NDArray,
    where: str,
) -> None:
    """Set `owner`'s `memory[key]` to the structs of `value`, checked as `column`."""
    is_fresh = isinstance(codec, StructLayout) and type(value) is codec.value_class
    if not is_fresh:  # a plain value has just been packed into `column`
        require_current(value, where)
        if key is ... and isinstance(value, View) and same_place(memory, value._raw):
            return
        column = codec.leaf.clean_copy(column)
    elements_of(owner).release(codec, memory, key)
    opaque(memory)[key] = opaque(column)


class Field:
    """One member of a typed array or of one of its elements, as a view."""

    __slots__ = ("_dtype", "_name", "_struct", "_type", "_where")

    def bind(self, layout: StructLayout, member: MemberLayout) -> Self:
        codec = member.type
        self._name, self._type = member.name, codec
        self._where = f"{layout.name}.{member.attribute}"
        self._struct = codec.leaf if isinstance(codec.leaf, StructLayout) else None
        # Set if the field of the structured array is already the logical view.
        self._dtype = (
            codec.leaf.dtype if isinstance(codec, ScalarCodec | VectorCodec) else None
        )
        return self

    def __get__(self, owner: View | None, _: object = None) -> Any:
        if owner is None:
            return self
        memory = owner._raw[self._name]
        if self._dtype is not None and memory.ndim:
            return memory
        if self._struct is None:
            return self._type.view(memory)
        elements = elements_of(owner)
        view = self._struct.wrap(memory, elements)
        if memory.ndim and not owner._raw.ndim:  # a part of one item, which it follows
            elements.add(view)
        elif memory.ndim:
            elements.add_view(view)
        return view

    def __set__(self, owner: View, value: Any) -> None:
        memory = owner._raw[self._name]
        if (
            type(value) is np.ndarray
            and value.dtype is self._dtype
            and value.shape == memory.shape
            and memory.flags.writeable
        ):
            memory[...] = value
            return
        require_writable(memory, self._where)
        codec = self._type
        column = codec.check(value, self._where, owner._raw.shape)
        if self._struct:
            _assign(owner, codec, memory, ..., value, column, self._where)
        else:
            codec.store(memory, column)


class Column(Field, Generic[_Number]):
    """A numeric member: a writable ndarray of the logical shape."""

    __slots__ = ()
    if TYPE_CHECKING:

        def __get__(
            self, owner: object, _: object = None
        ) -> np.ndarray[Any, np.dtype[_Number]]: ...
        def __set__(self, owner: object, value: Real | NumbersLike) -> None: ...


class Nested(Field, Uncached, Generic[_View, _Item]):
    """A member that holds structs: a typed array that writes through."""

    __slots__ = ()
    if TYPE_CHECKING:

        def __get__(self, owner: object, _: object = None) -> _View: ...
        def __set__(self, owner: object, value: _Item | ItemsLike[_Item]) -> None: ...


class _Slotted(LastingClass):
    """Gives subclasses no `__dict__`, so that setting a misspelt member raises."""

    def __new__(
        cls,
        name: str,
        bases: tuple[type, ...],
        body: dict[str, object],
        **keywords: object,
    ) -> _Slotted:
        return super().__new__(cls, name, bases, {"__slots__": (), **body}, **keywords)


copyreg.pickle(_Slotted, reduce_class)


@dataclass_transform(kw_only_default=True, eq_default=False)
class TypedArray(
    View, StructData, Lasting, Uncached, Generic[_Item], metaclass=_Slotted
):
    """Structs in one block. Calling the class is the same as `from_columns`."""

    # An element has the same slots.
    __slots__ = ("__weakref__", "_elements", "_peers", "_raw", "_taken")
    layout: ClassVar[StructLayout]

    def __init_subclass__(cls, item: type[StructValue] | None = None) -> None:
        super().__init_subclass__()
        if item is None:
            return
        layout = cls.layout = item.layout
        layout.array_class = cls
        for member in layout.members:
            vars(cls)[member.attribute].bind(layout, member)
        fix_attributes(cls)

    def __init__(self, /, **columns: Any) -> None:
        layout = self.layout
        self._raw = records.from_columns(layout, columns, layout.name)
        self._elements = self._taken = None

    @property
    def raw(self) -> NDArray:
        """The structured ndarray that holds the items."""
        return self._raw

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.layout.dtype

    def copy(self) -> Self:
        """A contiguous, writable copy."""
        copy: Self = self.layout.detach(self._raw)
        return copy

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, _: object) -> Self:
        return self.copy()

    def to_columns(self) -> dict[str, Any]:
        """A copy of each member's column, as `from_columns` takes them."""
        return {name: getattr(self, name).copy() for name in self.layout.by_attribute}

    def pack(self) -> bytes:
        """The items' bytes, with padding zeroed."""
        layout, raw = self.layout, self._raw
        return opaque(layout.clean_copy(raw) if layout.padded else raw).tobytes()

    def __len__(self) -> int:
        return len(self._raw)

    def __iter__(self) -> Iterator[_Item]:
        return map(self.__getitem__, range(len(self)))

    @overload
    def __getitem__(self, key: slice | NDArray | list[Any], /) -> Self: ...  # type: ignore[overload-overlap, unused-ignore]
    @overload
    def __getitem__(self, key: SupportsIndex, /) -> _Item: ...
    @overload
    def __getitem__(self, key: tuple[Any, ...], /) -> Any: ...
    def __getitem__(self, key: Any, /) -> Any:
        """An index or slice writes through. A mask gives a read-only copy."""
        layout, raw = self.layout, self._raw
        is_view = type(key) is int or type(key) is slice
        picked = raw[key, ...] if is_view else self._pick(key)
        if is_view or np.may_share_memory(picked, raw):
            elements = self._elements or elements_of(self)
            view = layout.wrap(picked, elements)
            if 0 < picked.ndim < raw.ndim and _picks_rows(raw, key):
                elements.add(view)
            elif picked.ndim:
                elements.add_view(view)
            return view
        layout.clear_padding(picked)
        picked.flags.writeable = False
        return layout.wrap(picked)

    def _pick(self, key: Key | str) -> NDArray:
        if isinstance(key, str):
            raise TypeError(f"{self.layout.name}: members are attributes: .{key}")
        parts = key if isinstance(key, tuple) else (key,)
        if not any(part is ... for part in parts):
            parts = (*parts, ...)  # so that one element is a view, too
        return opaque(self._raw)[parts].view(self.layout.dtype)

    def __setitem__(self, key: Any, value: _Item | ItemsLike[_Item], /) -> None:
        layout, raw = self.layout, self._raw
        require_writable(raw, layout.name)
        is_view = type(key) is int or type(key) is slice
        target = raw[key, ...] if is_view else self._pick(key)
        column = layout.check(value, layout.name, target.shape)
        item: Codec = layout
        if raw.ndim > 1 and _picks_rows(raw, key):
            for count in raw.shape[:0:-1]:
                item = FixedArrayCodec(item, count, item.size or 0)
        if is_view or np.may_share_memory(target, raw):
            _assign(self, item, target, ..., value, column, layout.name)
        elif target.size:
            _assign(self, item, raw, key, value, column, layout.name)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, TypedArray) and self.layout.accepts(other):
            return self._raw.shape == other.raw.shape and self.pack() == other.pack()
        refuse_foreign(other, f"{type(self).__name__} ==")
        return NotImplemented

    def __repr__(self) -> str:
        count, ends = len(self), _SHOWN_AT_EACH_END
        if count > 2 * ends:
            items = [*map(repr, self[:ends]), "...", *map(repr, self[-ends:])]
        else:
            items = list(map(repr, self))
        lines = "".join(f"\n    {item}," for item in items)
        length = "1 item" if count == 1 else f"{count} items"
        return f"{type(self).__name__}({length}{lines and ':'}{lines})"

    def __reduce__(self) -> tuple[Any, ...]:
        return self.layout.stored, (self.pack(), self._raw.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray:
        if dtype is not None and np.dtype(dtype) != self.dtype:
            raise TypeError(
                f"{self.layout.name}: numpy would convert members by position. "
                "Take the members by name instead"
            )
        return self.layout.clean_copy(self._raw) if copy else self._raw

    def __array_function__(
        self, function: Any, _: object, args: Any, keywords: Mapping[str, Any]
    ) -> Any:
        """`np.concatenate` gives a typed array. Other functions see `raw`."""
        name, at = _WRITTEN_PARAMETER.get(function, ("out", len(args)))
        target = args[at] if at < len(args) else keywords.get(name)
        if not isinstance(target, View):
            result = self._call(function, args, keywords)
            return self.layout.wrap(result) if function is np.concatenate else result

        def write(into: NDArray) -> object:
            if at < len(args):
                return self._call(
                    function, (*args[:at], into, *args[at + 1 :]), keywords
                )
            return self._call(function, args, {**keywords, name: into})

        for source in *args, *keywords.values():
            if source is not target:
                require_current(source, self.layout.name)
        _store_through(target, write)
        return target if name == "out" else None

    def _call(
        self,
        function: Callable[..., Any],
        args: Sequence[Any],
        keywords: Mapping[str, Any],
    ) -> Any:
        keywords = {name: self._unwrap(value) for name, value in keywords.items()}
        if function is not np.concatenate:
            return function(*map(self._unwrap, args), **keywords)
        layout = self.layout
        keywords |= zip(("axis", "out"), args[1:], strict=False)
        if keywords.get("out") is not None:
            keywords["out"] = opaque(layout.gather(keywords["out"], layout.name))
        parts = [opaque(layout.gather(part, layout.name)) for part in args[0]]
        joined = function(parts, **keywords).view(layout.dtype)
        layout.clear_padding(joined)
        return joined

    def _unwrap(self, value: object) -> object:
        """Structs as records of this layout: numpy would match others by position."""
        if isinstance(value, list | tuple):
            return type(value)(map(self._unwrap, value))
        if (
            isinstance(value, np.ndarray)
            and value.dtype.names
            and value.dtype != self.dtype
        ):
            raise self.layout.wrong_layout(value, self.layout.name)
        if isinstance(value, StructData):
            return self.layout.gather(value, self.layout.name)
        refuse_foreign(value, self.layout.name)
        return value


def _picks_rows(raw: NDArray, key: Any) -> bool:
    """Whether `raw[key]` is made of whole rows, each of which is one block."""
    is_one_index = not isinstance(key, tuple) and np.ndim(key) <= 1
    return is_one_index and raw[:1].flags.c_contiguous


def _store_through(array: View, write: Callable[[NDArray], object]) -> None:
    """Let a numpy function store into `array` as an assignment would.

    It writes into zeros and into ones. The items on which those agree are its work.
    """
    layout, shape = array.layout, array._raw.shape
    zeros, ones = np.zeros(shape, layout.dtype), np.empty(shape, layout.dtype)
    ones.reshape(-1).view(np.uint8)[:] = 0xFF
    for trial in (zeros, ones):
        write(trial)
        layout.clear_padding(trial)
    stored = opaque(zeros) == opaque(ones)
    column = zeros[stored]
    require_writable(array._raw, layout.name)
    elements_of(array).release(layout, array._raw, stored)
    opaque(array._raw)[stored] = opaque(layout.clean_copy(column))
