"""The base classes of generated dataclasses."""

from __future__ import annotations

import copy
import copyreg
import operator
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from ..codecs import records
from ..codecs.base import CType
from ..codecs.elements import View, elements_of
from ..codecs.layout import StructLayout
from ..codecs.members import StructData
from ..codecs.ndarrays import NDArray, as_bytes, require_writable
from ..foreign import refuse_foreign
from .annotations import Integer, ItemsLike, Uncached
from .lasting import Lasting, LastingClass

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

_Array = TypeVar("_Array")
_NUMBERS = frozenset([int, float])


class _CType:
    """A class attribute that the layout builds on first use."""

    def __get__(self, _: object, owner: type[StructData]) -> CType:
        return owner.layout.ctype


class _StructClass(LastingClass):
    def _repr_html_(cls: Any) -> str:
        """In a notebook, a generated class shows its layout."""
        return str(cls.layout._repr_html_())


def reduce_class(
    cls: type,
) -> str | tuple[Callable[..., Any], tuple[object, str]]:
    """Pickle finds a generated class as it finds that of a value; others by name."""
    layout = vars(cls).get("layout")
    if isinstance(layout, StructLayout):
        if cls is layout.value_class:
            return getattr, (layout.stored, "value_class")
        if issubclass(cls, View) and cls is layout.array_class:
            return getattr, (layout.stored, "array_class")
    return cls.__qualname__


copyreg.pickle(_StructClass, reduce_class)


class StructValue(StructData, Lasting, metaclass=_StructClass):
    """One value of a WGSL struct. Members are checked when it is packed."""

    __slots__ = ()
    __array_ufunc__ = None  # so that `==` with a numpy number is simply false
    layout: ClassVar[StructLayout]
    """Size, alignment and offsets. Print it for a table."""
    dtype: ClassVar[np.dtype[Any]]
    """The numpy dtype: WGSL names, and each gap a named void field."""
    _plain_class: ClassVar[type[Self] | None] = None
    """For an element or a constant, the class of its copies."""

    if TYPE_CHECKING:
        ctype: ClassVar[type[Any]]
        """The ctypes.Structure with the same offsets."""

        def pack(self) -> bytes:
            """The bytes that the shader expects, with padding zeroed."""

        @classmethod
        def unpack(cls, data: Any, offset: Integer = 0) -> Self:
            """Read a value from `data`. It shares no memory with it."""

    else:
        ctype = _CType()

    def pack_into(self, buffer: Any, offset: Integer = 0) -> None:
        """Write `pack()` into a writable buffer. A refusal changes nothing."""
        packed, offset = self.pack(), operator.index(offset)
        if type(buffer) is bytearray and 0 <= offset <= len(buffer) - len(packed):
            buffer[offset : offset + len(packed)] = packed
            return
        layout, end = self.layout, offset + len(packed)
        is_numpy = isinstance(buffer, np.ndarray | np.generic)
        if isinstance(buffer, View) or (is_numpy and buffer.dtype.kind in "VO"):
            block = layout.bytes_of(buffer, offset, len(packed), layout.name)
        else:  # an array of numbers is only memory here
            block = as_bytes(buffer, offset, len(packed), layout.name)
        require_writable(block, layout.name)
        if isinstance(buffer, View):
            size = layout.header_size
            touched = buffer._raw.reshape(-1)[offset // size : -(-end // size)]
            elements_of(buffer).release(layout, touched)
        block.data[: len(packed)] = packed

    def __array__(
        self, dtype: DTypeLike | None = None, copy: bool | None = None
    ) -> NDArray:
        """A 0-d array of the whole value, which `unpack` takes."""
        name = self.layout.name
        if dtype is not None and np.dtype(dtype) == object:
            holder = np.empty(1, object)
            holder[0] = self
            return holder.reshape(())
        if copy is False:
            raise ValueError(f"{name}: the array of a struct is always a copy")
        record = self.layout.to_record(self)
        if dtype is not None and np.dtype(dtype) != record.dtype:
            raise TypeError(
                f"{name}: numpy would convert members by position. Take the members "
                "by name instead"
            )
        return record

    def __eq__(self, other: object) -> bool:
        if isinstance(other, StructValue) and self.layout.accepts(other):
            return self.layout.content(self) == self.layout.content(other)
        refuse_foreign(other, f"{self.layout.name} ==")
        return NotImplemented

    def __repr__(self) -> str:
        members = (f"{a}={_show(getattr(self, a))}" for a in self.layout.by_attribute)
        return f"{type(self).__name__}({', '.join(members)})"

    def __copy__(self) -> Self:
        """Even a shallow copy shares no memory with its source."""
        return self.__deepcopy__({})

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        copied: Self = object.__new__(self._plain_class or type(self))
        memo[id(self)] = copied
        state: Any = object.__getstate__(self)
        in_dict, in_slots = state
        in_slots = {name: own_copy(part, memo) for name, part in in_slots.items()}
        copied.__setstate__((in_dict and copy.deepcopy(in_dict, memo), in_slots))
        return copied

    def __reduce__(self) -> tuple[Any, ...]:
        reduced: tuple[Any, ...] = self.layout.stored.reduce_value(self)
        return reduced

    def __setstate__(self, state: Any) -> None:
        """Set the attributes that a copy or a pickle holds as Python objects."""
        in_dict, in_slots = state
        if in_dict:
            vars(self).update(in_dict)
        for name, value in in_slots.items():
            if not hasattr(type(self), name):
                name = _renamed(self.layout, name)
            setattr(self, name, value)


def own_copy(part: Any, memo: dict[int, object]) -> object:
    """`copy.deepcopy`, but quick for the numbers and vectors that most members are."""
    cls = type(part)
    if cls in _NUMBERS or (cls is tuple and _NUMBERS.issuperset(map(type, part))):
        return part
    if cls is memoryview:
        return np.array(part).data
    return copy.deepcopy(part, memo)


def _renamed(layout: StructLayout, old: str) -> str:
    """An attribute may have gained or lost an underscore since it was pickled."""
    attributes = {m.attribute.rstrip("_"): m.attribute for m in layout.members}
    attributes |= {m.name: m.attribute for m in layout.members}
    return attributes.get(old) or attributes.get(old.rstrip("_"), old)


def _show(value: object) -> str:
    if isinstance(value, np.ndarray):
        return " ".join(np.array2string(value, separator=", ", threshold=64).split())
    return repr(value).replace("\n", "\n    ")


if TYPE_CHECKING:

    class _FromColumns:
        """Lends `from_columns` the keywords of the typed array's constructor."""

        def __get__(
            self, _: object, owner: type[SizedStruct[_Array]]
        ) -> type[_Array]: ...


class SizedStruct(StructValue, Uncached, Generic[_Array]):
    """A struct of fixed size, which can therefore be an item of a typed array."""

    __slots__ = ()

    if TYPE_CHECKING:
        from_columns = _FromColumns()
        """A typed array from a column, or one value for all items, for each member."""
    else:

        @classmethod
        def from_columns(cls, /, **columns):
            """A typed array from a column, or one value for all, for each member."""
            layout = cls.layout
            return layout.wrap(records.from_columns(layout, columns, layout.name))

    @classmethod
    def zeros(cls, count: Integer) -> _Array:
        """A typed array of `count` zeroed items."""
        layout = cls.layout
        if operator.index(count) < 0:
            raise ValueError(f"{layout.name}: expected 0 or more items, got {count}")
        array: _Array = layout.wrap(np.zeros(count, layout.dtype))
        return array

    @classmethod
    def from_items(cls, items: ItemsLike[Self] | Iterable[Self]) -> _Array:
        """Copy structs, a structured ndarray or a DataFrame into a typed array."""
        layout = cls.layout
        source: Any = items
        shared = isinstance(items, np.ndarray | View)
        if not (shared or type(items) is list or records.is_table(items)):
            refuse_foreign(items, layout.name)
            source = list(source)
        found = layout.gather(source, layout.name)
        if not found.ndim:
            raise layout.refuse(items, layout.name, "a sequence of items")
        array: _Array = layout.detach(found) if shared else layout.wrap(found)
        return array

    @classmethod
    def from_buffer(cls, data: Any) -> _Array:
        """View bytes in GPU layout as a typed array, without copying them."""
        layout = cls.layout
        block = layout.bytes_of(data, 0, 0, layout.name)
        count, rest = divmod(len(block), layout.header_size)
        if rest:
            raise ValueError(
                f"{layout.name}: expected a multiple of {layout.header_size} bytes, "
                f"got {len(block)}"
            )
        found = np.ndarray((count,), layout.dtype, block)
        array: _Array = layout.wrap(found)
        return array
