"""Bytes and ndarrays: the few numpy operations that every type shares."""

from __future__ import annotations

import contextvars
import functools
from collections.abc import Sequence
from types import EllipsisType
from typing import Any, SupportsIndex, TypeAlias

import numpy as np

from ..foreign import describe_foreign

NDArray: TypeAlias = "np.ndarray[Any, np.dtype[Any]]"
DType: TypeAlias = "np.dtype[np.generic]"
Shape: TypeAlias = tuple[int, ...]
Bytes: TypeAlias = "bytes | bytearray | memoryview | NDArray"
"""Contiguous memory, whatever the type of its items."""
_AxisKey: TypeAlias = (
    "SupportsIndex | slice | EllipsisType | NDArray | list[int] | None"
)
Key: TypeAlias = "_AxisKey | tuple[_AxisKey, ...]"
"""What may stand between the brackets of `array[key]`."""

# numpy 2 keeps its error state in a context variable. Entering a prepared context
# costs a tenth of `with np.errstate`, which matters for small values.
with np.errstate(all="ignore", over="raise"):
    _OVERFLOW_RAISES = contextvars.copy_context()

overflow_raises = _OVERFLOW_RAISES.copy
"""`overflow_raises().run(f)` makes a cast that overflows a FloatingPointError."""


@functools.cache  # numpy takes longer to parse the name than to make the view
def _void(size: int) -> DType:
    return np.dtype(f"V{size}")


def opaque(records: NDArray) -> NDArray:
    """View each record as one value, which numpy copies whole, not field by field."""
    return records.view(_void(records.itemsize))


def same_place(one: NDArray, other: NDArray) -> bool:
    return one is other or (
        one.shape == other.shape
        and one.strides == other.strides
        and one.ctypes.data == other.ctypes.data
    )


def addresses(memory: NDArray, key: Key, value_ndim: int = 0) -> Sequence[int]:
    """Where each value in `memory[key]` starts, in rising order."""
    first, lead = memory.ctypes.data, memory.shape[: memory.ndim - value_ndim]
    if not lead:
        return [first]
    indices = np.indices(lead, np.int64, sparse=True)
    steps = zip(indices, memory.strides, strict=False)
    starts = np.asarray(sum((index * stride for index, stride in steps), first))
    return np.sort(starts[key], axis=None, kind="stable").data


def as_bytes(data: Any, offset: int, size: int, where: str) -> NDArray:
    """View `data` from `offset` to its end, which must be at least `size` bytes."""
    try:
        block = np.frombuffer(data, np.uint8)
    except (TypeError, ValueError, BufferError) as error:
        raise TypeError(
            f"{where}: expected contiguous bytes, got {describe(data)} ({error})"
        ) from None
    if offset < 0:
        raise ValueError(f"{where}: expected an offset of 0 or more, got {offset}")
    if len(block) - offset < size:
        raise ValueError(
            f"{where}: expected {size} bytes at offset {offset}, "
            f"got a buffer of {len(block)} bytes"
        )
    return block[offset:]


def declared_dtype(data: Any) -> DType | None:
    """The type of the numbers or records in a buffer; None if it is mere bytes."""
    if not isinstance(data, np.ndarray | np.generic):
        try:
            view = memoryview(data)
        except (TypeError, ValueError):
            return None
        source = view.obj
        is_numpy = isinstance(source, np.ndarray | np.generic)
        if is_numpy and view.format == memoryview(source).format:  # it was not cast
            data = source
        elif view.itemsize == 1 or view.format.startswith(("T", "B")):
            return None  # or a C struct, which Python 3.11 calls "B" if it is packed
        else:
            data = np.asarray(view)
    dtype: DType = data.dtype
    is_bytes = dtype == np.uint8 or (dtype.kind in "SV" and not dtype.names)
    return None if is_bytes else dtype


def require_writable(memory: NDArray, where: str) -> None:
    if not memory.flags.writeable:
        raise ValueError(
            f"{where}: this memory is read-only. It is a constant, a view of immutable "
            "bytes, or a copy where a write would be lost, such as a mask or an index "
            "list makes. Write `array.member[index] = ...`, or work on a copy"
        )


def inside(where: str, error: TypeError | ValueError) -> TypeError | ValueError:
    """The refusal of a struct's member, with the place of that struct in front."""
    cls = TypeError if isinstance(error, TypeError) else ValueError
    return cls(f"{where}: {error}")


def describe(value: object) -> str:
    """Name a refused value briefly, however large it is."""
    if isinstance(value, np.ndarray):
        dtype = "structured" if value.dtype.names else value.dtype.name
        order = "" if value.dtype.isnative else "byte-swapped "
        return f"a {order}{dtype} array of shape {value.shape}"
    if value is None:
        return "None"
    if isinstance(value, float | complex | np.number):
        return f"the {type(value).__name__} {value}"
    return describe_foreign(value) or f"a value of type {type(value).__name__}"


def round_up(multiple: int, value: int) -> int:
    return -(-value // multiple) * multiple
