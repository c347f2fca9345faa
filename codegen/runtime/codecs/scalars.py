"""Scalar types, and the rules for which numbers they accept."""

from __future__ import annotations

import ctypes
import math
import operator
from functools import cached_property
from typing import Any

import numpy as np

from .base import CType, LeafCodec
from .convert import as_array, faithful, require_complete
from .ndarrays import DType, NDArray, overflow_raises


class ScalarCodec(LeafCodec):
    size: int

    def __init__(self, name: str, code: str) -> None:
        self.name = name
        self.code = code
        """The type's letter in the `struct` module."""
        self._dtype = np.dtype(np.dtype(code).newbyteorder("<").str)
        self.size = self._dtype.itemsize
        self.is_float = self._dtype.kind == "f"
        self.leaf = self

    @property
    def signature(self) -> str:
        return self._dtype.str

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def used(self) -> int:
        return self.size

    @property
    def ctype(self) -> CType:
        if self.code == "e":  # ctypes has no half float, so the field holds its bits
            return ctypes.c_uint16
        ctype: CType = np.ctypeslib.as_ctypes_type(self._dtype)
        return ctype

    @cached_property
    def integer_range(self) -> tuple[int, int]:
        span = 1 << 8 * self.size
        return (0, span - 1) if self.code.isupper() else (-span // 2, span // 2 - 1)

    @cached_property
    def _taken_as_is(self) -> set[DType]:
        return {dtype for dtype in BY_DTYPE if self.is_float or dtype.kind != "f"}

    def zero(self) -> float:
        return 0.0 if self.is_float else 0

    def gather_leaves(self, value: object, where: str) -> NDArray:
        if type(value) is np.ndarray and value.dtype in self._taken_as_is:
            return value
        if type(value) is float and self.is_float:
            return np.array(value)
        numbers = faithful(value, where, bytes_fit=self.size == 1)
        column = as_array(numbers, where)
        category = column.dtype.kind
        if category in "iub" or (category == "f" and self.is_float):
            return column
        is_list = isinstance(value, list | tuple) or isinstance(numbers, list)
        if category == "O" or (category == "f" and is_list):
            # numpy gives up on integers beyond int64, so look at each one.
            objects = np.asarray(numbers, dtype=object)
            each = [self._number(item, where) for item in objects.ravel()]
            return np.array(each, float if self.is_float else object).reshape(
                objects.shape
            )
        if not column.size and column.ndim:  # such as an empty Series, which has floats
            return np.empty(column.shape, self._dtype)
        raise self._no_number(column if column.ndim else value, where)

    def _number(self, item: Any, where: str) -> float:
        """An object that numpy does not know, such as a Fraction, as a number."""
        if isinstance(item, np.generic | np.ndarray):
            if item.ndim or item.dtype.kind not in "iubfO":
                raise self._no_number(item, where)
            require_complete(item, where)
            item = item.item()
        try:
            if not self.is_float:
                return operator.index(item)
            number = math.ldexp(item, 0)  # unlike float(), it parses no text
        except (TypeError, ValueError):
            raise self._no_number(item, where) from None
        except OverflowError:
            raise self._too_large("a number beyond any float", where) from None
        if math.isinf(number) and number != item:
            raise self._too_large(item, where)
        return number

    @cached_property
    def direct_dtypes(self) -> frozenset[DType]:
        if self.is_float:  # a long integer must round as Python's does, by way of f64
            return frozenset(d for d in BY_DTYPE if d.kind == "f" or d.itemsize < 8)
        return frozenset(d for d in BY_DTYPE if np.can_cast(d, self._dtype))

    def narrow_leaves(self, column: NDArray, where: str) -> NDArray:
        if column.dtype == self._dtype:
            return column
        if self.is_float:
            if column.dtype.kind != "f" and column.dtype not in self.direct_dtypes:
                column = column.astype(np.float64)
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

    def _no_number(self, value: object, where: str) -> TypeError:
        wanted = "real numbers" if self.is_float else "integers"
        return self.refuse(value, where, f"{wanted} ({self.name})")

    def _too_large(self, got: object, where: str) -> ValueError:
        limit = float(np.finfo(self._dtype).max)
        return ValueError(
            f"{where}: expected {self.name} of magnitude up to {limit:.7g}, got {got!s}"
        )


def atomic(scalar: ScalarCodec) -> ScalarCodec:
    return ScalarCodec(f"atomic<{scalar.name}>", scalar.code)


f16 = ScalarCodec("f16", "e")
f32 = ScalarCodec("f32", "f")
f64 = ScalarCodec("f64", "d")
i32 = ScalarCodec("i32", "i")
i64 = ScalarCodec("i64", "q")
u32 = ScalarCodec("u32", "I")
u64 = ScalarCodec("u64", "Q")
# Only vertex formats and textures store these.
i8 = ScalarCodec("i8", "b")
i16 = ScalarCodec("i16", "h")
u8 = ScalarCodec("u8", "B")
u16 = ScalarCodec("u16", "H")

BY_DTYPE = {s.dtype: s for s in (f16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64)}
