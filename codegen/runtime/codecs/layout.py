"""A struct's `layout`: its codec, which also takes records and prints as a table."""

from __future__ import annotations

import numpy as np

from . import records, table
from .differences import layout_differs
from .members import StructCodec, StructData, Value
from .ndarrays import NDArray, describe


class StructLayout(StructCodec):
    """Where a struct's members lie. `print(layout)` shows it as a table."""

    def gather_leaves(self, value: object, where: str) -> NDArray:
        return records.gather(self, value, where)

    def wrong_layout(self, value: object, where: str) -> TypeError:
        if not isinstance(value, StructData) or self.accepts(value):
            return super().wrong_layout(value, where)
        return TypeError(
            f"{where}: expected {self.name}, got {type(value).__name__}"
            f"{layout_differs(self, value.layout)}"
        )

    def to_record(self, value: object) -> NDArray:
        """A 0-d array of the whole value. A runtime-sized tail is its last field."""
        data = bytearray(self.fast_header(value))
        if self.tail is None:
            return np.ndarray((), self.dtype, data)
        tail, where = self.tail_of(value)
        column, shape = self.tail.gather_grid(tail, where)
        data += self.tail.pack_elements(column, where)
        return np.ndarray((), self.record_dtype(shape), data)

    def is_record(self, data: object) -> bool:
        """Whether `data` has a field for the runtime-sized tail, as a record has."""
        if not isinstance(data, np.ndarray | np.void) or data.ndim:
            return False
        return self.members[-1].name in (data.dtype.names or ())

    def from_record(self, data: NDArray, cls: type[Value]) -> Value:
        assert self.tail
        record = np.asarray(data)
        items = record[self.members[-1].name]
        element = self.tail.element
        rank = items.ndim - len(element.dtype.shape)
        if rank < 1 or record.dtype != self.record_dtype(items.shape[:rank]):
            raise TypeError(
                f"{self.name}: expected bytes in the layout of {self.name}, got "
                f"{describe(data)}, whose fields are those of another layout"
            )
        tail = element.leaf.detach(element.logical(items))
        return self.with_tail(np.frombuffer(record, np.uint8), tail, cls)

    def rows(self) -> list[table.Row]:
        return table.rows(self)

    def __repr__(self) -> str:
        return table.text(self)

    def _repr_html_(self) -> str:
        return table.html(self)
