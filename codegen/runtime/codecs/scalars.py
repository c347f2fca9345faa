"""ScalarCodec types, and the rules for which numbers they accept."""

from __future__ import annotations

import ctypes
import numbers
from functools import cached_property
from typing import Any

import numpy as np

from .base import LeafCodec
from .ndarrays import NDArray, overflow_raises


class ScalarCodec(LeafCodec):
    size: int

    def __init__(self, name: str, code: str) -> None:
        self.name = name
        self.code = code
        """The type's letter in the `struct` module."""
        self._dtype = np.dtype(code).newbyteorder("<")
        if self._dtype.isnative:  # numpy's own instance, so that `is` can compare
            self._dtype = np.dtype(self._dtype.name)
        self.size = self.align = self._dtype.itemsize
        self.is_float = self._dtype.kind == "f"
        self.leaf = self

    @property
    def signature(self) -> str:
        return self._dtype.str

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    @property
    def used(self) -> int:
        return self.size

    @property
    def ctype(self) -> Any:
        if self.code == "e":  # ctypes has no half float, so the field holds its bits
            return ctypes.c_uint16
        return np.ctypeslib.as_ctypes_type(self._dtype)

    @cached_property
    def integer_range(self) -> tuple[int, int]:
        span = 1 << 8 * self.size
        return (0, span - 1) if self.code.isupper() else (-span // 2, span // 2 - 1)

    def zero(self) -> Any:
        return 0.0 if self.is_float else 0

    def gather_leaves(self, value: Any, where: str) -> NDArray:
        try:
            column = np.asarray(value)
        except (ValueError, TypeError):
            raise ValueError(
                f"{where}: expected numbers in a regular shape, got ragged values"
            ) from None
        kind = column.dtype.kind
        if kind in "iub" or (kind == "f" and self.is_float):
            return column
        if kind == "O" or (kind == "f" and isinstance(value, list | tuple)):
            # numpy gives up on integers beyond int64, so look at each one.
            return self._gather_objects(np.asarray(value, dtype=object), where)
        raise self._wrong_kind(value, where)

    def _gather_objects(self, objects: NDArray, where: str) -> NDArray:
        wanted = numbers.Number if self.is_float else numbers.Integral
        for number in objects.flat:
            if np.iscomplexobj(number) or not isinstance(number, wanted):
                raise self._wrong_kind(number, where)
        if not self.is_float:
            return objects
        try:
            return objects.astype(np.float64)
        except OverflowError:
            raise self._too_large("an integer beyond any float", where) from None

    def narrow_leaves(self, column: NDArray, where: str) -> NDArray:
        if column.dtype == self._dtype:
            return column
        if self.is_float:
            try:
                return overflow_raises().run(column.astype, self._dtype)
            except FloatingPointError:
                finite = column[np.isfinite(column)]
                worst = finite[np.argmax(np.abs(finite))]
                raise self._too_large(worst, where) from None
        low, high = self.integer_range
        # argmin and argmax cost a fifth of min and max on a short column.
        for at in (column.argmin(), column.argmax()) if column.size else ():
            end = column.item(at)
            if not low <= end <= high:
                got = end if abs(end) < 1 << 128 else "a far larger integer"
                raise ValueError(
                    f"{where}: expected {self.name} from {low} to {high}, got {got}"
                )
        return column.astype(self._dtype)

    def _wrong_kind(self, value: object, where: str) -> TypeError:
        kind = "real numbers" if self.is_float else "integers"
        return self.refuse(value, where, f"{kind} ({self.name})")

    def _too_large(self, got: object, where: str) -> ValueError:
        limit = float(np.finfo(self._dtype).max)
        return ValueError(
            f"{where}: expected {self.name} of magnitude up to {limit:.7g}, got {got}"
        )


def atomic(scalar: ScalarCodec) -> ScalarCodec:
    return ScalarCodec(f"atomic<{scalar.name}>", scalar.code)


f16, f32, f64 = (
    ScalarCodec("f16", "e"),
    ScalarCodec("f32", "f"),
    ScalarCodec("f64", "d"),
)
i32, i64 = ScalarCodec("i32", "i"), ScalarCodec("i64", "q")
u32, u64 = ScalarCodec("u32", "I"), ScalarCodec("u64", "Q")
# Only vertex formats store these.
i8, i16 = ScalarCodec("i8", "b"), ScalarCodec("i16", "h")
u8, u16 = ScalarCodec("u8", "B"), ScalarCodec("u16", "H")
