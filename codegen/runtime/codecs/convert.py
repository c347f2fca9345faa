"""The one way from a user's value to something that `np.asarray` reads faithfully.

On its own, `np.asarray` drops masks, turns missing values into NaN, takes a quaternion
in its storage order, a mapping by its keys, and bytes as one number each.
"""

from __future__ import annotations

import functools
import mmap
import operator
import struct
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..foreign import refuse_foreign
from .ndarrays import NDArray, describe

_NUMBERS: set[type] = {
    bool,
    int,
    float,
    *(np.dtype(code).type for code in "?bBhHiIlLqQefd"),
}
_FAITHFUL: set[type] = {*_NUMBERS, np.ndarray}
"""The classes that numpy reads rightly. Plain buffers, such as PyGLM's, are added."""
_LISTS = {list, tuple}
_BYTES = (bytes, bytearray, mmap.mmap)
_MANY = 64  # numbers; numpy reads fewer as fast as we can
_MAX_DIMENSIONS = 64  # numpy's limit


def faithful(
    value: Any, where: str, *, bytes_fit: bool = False, depth: int = 0
) -> object:
    """`value` as a number, an ndarray, or nested lists of them.

    `bytes_fit` says that the numbers wanted are single bytes. An object that holds no
    numbers comes back as it is, for the caller to refuse.
    """
    cls = type(value)
    if cls in _FAITHFUL and (cls is not np.ndarray or value.dtype.kind != "O"):
        return value
    if depth > _MAX_DIMENSIONS:
        raise ragged(where)
    if cls in _LISTS and (plain := plain_lists(value)) is not None:
        return plain
    refuse_foreign(value, where)
    if _is_quaternion(cls):
        by_name = [value.x, value.y, value.z, value.w]
        if type(value.w) in _NUMBERS:
            return faithful(by_name, where)
        return np.moveaxis(as_array(faithful(by_name, where), where), 0, -1)  # columns
    if _is_quaternion(getattr(value, "element_type", cls)):  # a PyGLM array
        parts = list(value)
    elif _is_bytes(value) and not bytes_fit:
        raise TypeError(
            f"{where}: expected numbers, got raw bytes ({cls.__name__}). Decode them "
            "with unpack(), or with np.frombuffer(data, dtype)"
        )
    elif _is_array(value):
        require_complete(value, where)
        array = np.asarray(value)
        if array.dtype.kind != "O":
            if _is_only_numbers(value):
                _FAITHFUL.add(cls)
            return array
        return faithful(array.tolist(), where, bytes_fit=bytes_fit, depth=depth + 1)
    elif isinstance(value, Mapping):
        raise TypeError(f"{where}: expected numbers, got {describe(value)}")
    elif hasattr(value, "__len__") and hasattr(value, "__getitem__") and cls is not str:
        parts = value
    else:
        return value
    return [
        faithful(part, where, bytes_fit=bytes_fit, depth=depth + 1) for part in parts
    ]


def as_array(value: object, where: str) -> NDArray:
    """What `faithful` gave, as one ndarray in this machine's byte order."""
    try:
        array = np.asarray(value)
    except (ValueError, TypeError):
        raise ragged(where) from None
    if array.dtype.isnative and not array.dtype.names:
        return array
    # A structured dtype calls itself native even if an array member is not.
    native = array.dtype.newbyteorder("=")
    return array if native == array.dtype else array.astype(native)


def ragged(where: str) -> ValueError:
    return ValueError(f"{where}: expected a regular shape, got ragged values")


def require_complete(value: object, where: str) -> None:
    """Refuse an array with entries that are marked as having no value."""
    if type(value) is not np.ndarray and _has_gaps(value):
        raise ValueError(
            f"{where}: expected a value for every entry, got masked or missing ones. "
            "Fill them first, as with .filled(0) or .fillna(0)"
        )


def _has_gaps(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return b"\1" in np.ma.getmask(value).tobytes()  # it may be structured
    if hasattr(type(value), "isna"):  # pandas, where a NaN is still a float
        flags = np.asarray(value.isna())
        if not flags.any():
            return False
        if flags.ndim == 2 and hasattr(value, "items"):
            return any(_has_gaps(column) for _, column in value.items())
        if getattr(value.dtype, "name", "") == "category":  # none can be NaN
            return True
        suspects = np.asarray(value.astype(object))[flags]
        return not all(isinstance(suspect, float) for suspect in suspects)
    if hasattr(type(value), "null_count"):  # Arrow and Polars
        count = value.null_count
        return bool(np.asarray(count() if callable(count) else count).any())
    return False


def plain_lists(
    items: Sequence[Any], leaves: set[type] = _FAITHFUL
) -> Sequence[object] | NDArray | None:
    """`faithful` for lists of `leaves`, which need no conversion; None for others.

    It looks at a whole level of nesting at a time, which is fast for long lists. Floats
    become an array here, in a fraction of the time that numpy takes over nested lists.
    """
    level = items
    shape = [len(items)]
    for _ in range(_MAX_DIMENSIONS - 1):
        classes = set(map(type, level))
        if len(level) > _MANY and classes == {float}:
            return np.ndarray(shape, np.float64, struct.pack(f"{len(level)}d", *level))
        if classes <= leaves:
            return items
        if not classes <= _LISTS or len(lengths := set(map(len, level))) > 1:
            break
        shape += lengths
        level = functools.reduce(operator.iadd, level, [])
    return None


def _is_quaternion(cls: object) -> bool:
    """Libraries disagree on the order of the components, but not on their names."""
    name = getattr(cls, "__name__", "")
    return "quat" in name.lower() and all(hasattr(cls, axis) for axis in "xyzw")


def _is_bytes(value: object) -> bool:
    if isinstance(value, memoryview):
        return value.itemsize == 1 and value.format != "?"
    return isinstance(value, _BYTES)


def _is_only_numbers(array: object) -> bool:
    """Whether no array of its class can be bytes, have gaps or hold quaternions."""
    telling = ("__array__", "element_type", "isna", "null_count")
    return not (
        isinstance(array, (*_BYTES, memoryview))
        or any(hasattr(array, name) for name in telling)
    )


def _is_array(value: Any) -> bool:
    """Whether numpy takes it as a whole, and not item by item."""
    if hasattr(value, "__array__") or hasattr(type(value), "__array_interface__"):
        return True
    try:
        memoryview(value).release()
    except TypeError:
        return hasattr(value, "__array_interface__")
    return True
