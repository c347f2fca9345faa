"""A struct's `layout`: its codec, which also takes records and prints as a table."""

from __future__ import annotations

from . import records, table
from .differences import layout_differs
from .members import StructCodec, StructData
from .ndarrays import NDArray


class StructLayout(StructCodec):
    """Where a struct's members lie. `print(layout)` shows it as a table."""

    def gather_leaves(self, value: object, where: str) -> NDArray:
        return records.gather(self, value, where)

    def wrong_layout(self, value: object, where: str) -> TypeError:
        if not isinstance(value, StructData) or self.accepts(value):
            return super().wrong_layout(value, where)
        return TypeError(
            f"{where}: expected {self.name}, got {type(value).__name__} from "
            f"{type(value).__module__}{layout_differs(self, value.layout)}"
        )

    def rows(self) -> list[table.Row]:
        return table.rows(self)

    def __repr__(self) -> str:
        return table.text(self)

    def _repr_html_(self) -> str:
        return table.html(self)
