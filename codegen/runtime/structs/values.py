"""The base classes of generated dataclasses."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from ..codecs.layout import StructLayout
from ..codecs.ndarrays import require_writable

_Array = TypeVar("_Array")


class _FromLayout:
    """A class attribute that the layout builds on first use."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, _: object, owner: Any) -> Any:
        return getattr(owner.layout, self._name)


class _ShowsLayout(type):
    def _repr_html_(cls: Any) -> str:
        """In a notebook, a generated class shows its layout."""
        return str(cls.layout._repr_html_())


class StructValue(metaclass=_ShowsLayout):
    """One value of a WGSL struct. Members are checked when it is packed."""

    __slots__ = ()
    layout: ClassVar[StructLayout]
    """Size, alignment and offsets. Print it for a table."""

    if TYPE_CHECKING:
        dtype: ClassVar[np.dtype[np.void]]
        """The numpy dtype: WGSL names, and each gap a named void field."""
        ctype: ClassVar[type[Any]]
        """The ctypes.Structure with the same offsets."""

        def pack(self) -> bytes:
            """The bytes that the shader expects, with padding zeroed."""

        @classmethod
        def unpack(cls, data: Any, offset: int = 0) -> Self:
            """Read a value from `data`. It shares no memory with it."""

    else:
        dtype = _FromLayout("dtype")
        ctype = _FromLayout("ctype")

    def pack_into(self, buffer: Any, offset: int = 0) -> None:
        """Write `pack()` into a writable buffer. A refusal changes nothing."""
        packed = self.pack()
        if type(buffer) is bytearray and 0 <= offset <= len(buffer) - len(packed):
            buffer[offset : offset + len(packed)] = packed
            return
        memory = self.layout.bytes_of(buffer, offset, len(packed))
        require_writable(memory, self.layout.name)
        memory.data[: len(packed)] = packed

    def __eq__(self, other: object) -> bool:
        if not self.layout.accepts(other) or hasattr(other, "raw"):
            return NotImplemented
        return _content(self) == _content(other)

    def __repr__(self) -> str:
        members = (f"{a}={_show(getattr(self, a))}" for a in self.layout.by_attribute)
        return f"{type(self).__name__}({', '.join(members)})"

    def __reduce__(self) -> tuple[Any, ...]:
        members = {a: getattr(self, a) for a in self.layout.by_attribute}
        return type(self), (), (getattr(self, "__dict__", None), members)


def _content(value: Any) -> object:
    """The packed bytes, even for a tail whose length no binding could have."""
    layout = value.layout
    if layout.tail is None:
        return value.pack()
    return layout.pack_header(value) + layout.tail.pack_elements(*layout.tail_of(value))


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


class SizedStruct(StructValue, Generic[_Array]):
    """A struct of fixed size, which can therefore be an item of a typed array."""

    __slots__ = ()

    if TYPE_CHECKING:
        from_columns = _FromColumns()
        """A typed array from a column, or one value for all items, for each member."""

    @classmethod
    def zeros(cls, count: int) -> _Array:
        """A typed array of `count` zeroed items."""
        layout = cls.layout
        if operator.index(count) < 0:
            raise ValueError(f"{layout.name}: expected 0 or more items, got {count}")
        array: _Array = layout.wrap(np.zeros(count, layout.dtype))
        return array

    @classmethod
    def from_items(cls, items: Iterable[Any]) -> _Array:
        """Copy structs, or the fields of a structured ndarray, into a typed array."""
        layout = cls.layout
        shared = isinstance(items, np.ndarray) or hasattr(items, "raw")
        records = layout.gather(items if shared else list(items), layout.name)
        if not records.ndim:
            raise layout.refuse(items, layout.name, "a sequence of items")
        array: _Array = layout.detach(records) if shared else layout.wrap(records)
        return array

    @classmethod
    def from_buffer(cls, data: Any) -> _Array:
        """View bytes in GPU layout as a typed array, without copying them."""
        layout = cls.layout
        memory = layout.bytes_of(data, 0, 0)
        count, rest = divmod(len(memory), layout.header_size)
        if rest:
            raise ValueError(
                f"{layout.name}: expected a multiple of {layout.header_size} bytes, "
                f"got {len(memory)}"
            )
        array: _Array = layout.wrap(np.ndarray((count,), layout.dtype, memory))
        return array
