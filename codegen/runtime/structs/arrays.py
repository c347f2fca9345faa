"""Typed arrays: many structs in one block of GPU layout, with members as columns."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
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

from ..codecs.composites import VectorCodec
from ..codecs.layout import MemberLayout, StructLayout
from ..codecs.moves import make_room
from ..codecs.ndarrays import NDArray, opaque, require_writable
from ..codecs.scalars import ScalarCodec
from .columns import from_columns
from .compiled import OnFirstUse

_Item = TypeVar("_Item")
_View = TypeVar("_View")
_Number = TypeVar("_Number", bound=np.generic)

_SHOWN_AT_EACH_END = 3


class Field:
    """One member of a typed array or of one of its elements, as a view."""

    __slots__ = ("_dtype", "_name", "_type", "_where")

    def bind(self, layout: StructLayout, member: MemberLayout) -> Self:
        codec = member.type
        self._name, self._type = member.name, codec
        self._where = f"{layout.name}.{member.attribute}"
        # Set if the field of the structured array is already the logical view.
        self._dtype = (
            codec.leaf.dtype if isinstance(codec, ScalarCodec | VectorCodec) else None
        )
        return self

    def __get__(self, owner: Any, _: object = None) -> Any:
        if owner is None:
            return self
        memory = owner._raw[self._name]
        if self._dtype is not None and memory.ndim:
            return memory
        return self._type.view(memory)

    def __set__(self, owner: Any, value: Any) -> None:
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
        if isinstance(codec, StructLayout):
            make_room(codec, memory, value)
        codec.store(memory, column)


class Column(Field, Generic[_Number]):
    """A numeric member: a writable ndarray of the logical shape."""

    __slots__ = ()
    if TYPE_CHECKING:

        def __get__(
            self, owner: Any, _: object = None
        ) -> np.ndarray[Any, np.dtype[_Number]]: ...


class Nested(Field, Generic[_View]):
    """A member that holds structs: a typed array that writes through."""

    __slots__ = ()
    if TYPE_CHECKING:

        def __get__(self, owner: Any, _: object = None) -> _View: ...


class _Slotted(type):
    """Gives subclasses no `__dict__`, so that setting a misspelt member raises."""

    def __new__(
        cls, name: str, bases: tuple[type, ...], body: dict[str, Any], **keywords: Any
    ) -> _Slotted:
        return super().__new__(cls, name, bases, {"__slots__": (), **body}, **keywords)


@dataclass_transform(kw_only_default=True, eq_default=False)
class TypedArray(Generic[_Item], metaclass=_Slotted):
    """Structs in one block. Calling the class is the same as `from_columns`."""

    __slots__ = ("_raw",)
    layout: ClassVar[StructLayout]

    def __init_subclass__(cls, item: Any = None) -> None:
        super().__init_subclass__()
        if item is None:
            return
        layout = cls.layout = item.layout
        layout.array_class = cls
        for member in layout.members:
            vars(cls)[member.attribute].bind(layout, member)
        OnFirstUse(
            item,
            "from_columns",
            lambda: staticmethod(from_columns(layout)),
        )

    def __init__(self, /, **columns: Any) -> None:
        self._raw: NDArray = self.layout.value_class.from_columns(**columns).raw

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

    def pack(self) -> bytes:
        """The items' bytes, with padding zeroed."""
        layout, records = self.layout, self._raw
        return opaque(
            layout.clean_copy(records) if layout.padded else records
        ).tobytes()

    def __len__(self) -> int:
        return len(self._raw)

    def __iter__(self) -> Iterator[_Item]:
        wrap, records = self.layout.wrap, self._raw
        return (wrap(records[i, ...]) for i in range(len(records)))

    @overload
    def __getitem__(self, key: slice | NDArray | list[Any], /) -> Self: ...  # type: ignore[overload-overlap, unused-ignore]
    @overload
    def __getitem__(self, key: SupportsIndex, /) -> _Item: ...
    @overload
    def __getitem__(self, key: tuple[Any, ...], /) -> Any: ...
    def __getitem__(self, key: Any, /) -> Any:
        """An index or slice writes through. A mask gives a read-only copy."""
        layout, records = self.layout, self._raw
        if type(key) is int or type(key) is slice:
            return layout.wrap(records[key, ...])
        picked = self._pick(key)
        if not np.may_share_memory(picked, records):
            layout.clear_padding(picked)
            picked.flags.writeable = False
        return layout.wrap(picked)

    def _pick(self, key: Any) -> NDArray:
        if isinstance(key, str):
            raise TypeError(f"{self.layout.name}: members are attributes: .{key}")
        parts = key if isinstance(key, tuple) else (key,)
        if not any(part is ... for part in parts):
            parts = (*parts, ...)  # so that one element is a view, too
        return opaque(self._raw)[parts].view(self.layout.dtype)

    def __setitem__(self, key: Any, value: Any, /) -> None:
        layout = self.layout
        require_writable(self._raw, layout.name)
        target = self._pick(key)
        column = layout.check(value, layout.name, target.shape)
        make_room(layout, target, value)
        opaque(self._raw)[key] = opaque(layout.clean_copy(column))

    def __eq__(self, other: object) -> bool:
        if not (self.layout.accepts(other) and hasattr(other, "raw")):
            return NotImplemented
        array: Any = other
        return bool(self._raw.shape == array.raw.shape and self.pack() == array.pack())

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
        # Records load by member name, so a pickle outlives a reordered struct.
        return self.layout.value_class.from_items, (self.layout.clean_copy(self._raw),)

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
        if function is not np.concatenate:
            keywords = {name: self._unwrap(value) for name, value in keywords.items()}
            return function(*self._unwrap(args), **keywords)
        layout = self.layout
        parts = [opaque(layout.gather(part, layout.name)) for part in args[0]]
        records = function(parts, *args[1:], **keywords).view(layout.dtype)
        layout.clear_padding(records)
        return layout.wrap(records)

    def _unwrap(self, value: Any) -> Any:
        """Structs as records of this layout: numpy would match others by position."""
        if isinstance(value, list | tuple):
            return type(value)(map(self._unwrap, value))
        if (
            isinstance(value, np.ndarray)
            and value.dtype.names
            and value.dtype != self.dtype
        ):
            raise self.layout.wrong_layout(value, self.layout.name)
        is_struct = hasattr(type(value), "layout")
        return self.layout.gather(value, self.layout.name) if is_struct else value
