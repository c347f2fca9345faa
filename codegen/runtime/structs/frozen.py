"""Values that cannot be changed at any depth."""

from __future__ import annotations

from typing import Any, TypeVar

import numpy as np

from ..codecs.elements import View
from ..codecs.members import StructData
from ..codecs.ndarrays import NDArray, opaque

_T = TypeVar("_T")


def freeze(value: _T) -> _T:
    """A struct, typed array or ndarray that raises on any write. Its copies do not.

    The result takes over the memory of `value`, which no one else may hold.
    """
    frozen: Any = value
    if isinstance(value, np.ndarray):
        frozen = _read_only(value)
    elif isinstance(value, View):
        frozen = value.layout.wrap(_read_only(value._raw))
    elif isinstance(value, StructData):
        frozen = object.__new__(value.layout.frozen_class)
        for name in value.layout.by_attribute:
            object.__setattr__(frozen, name, freeze(getattr(value, name)))
    elif isinstance(value, list):
        frozen = tuple(map(freeze, value))
    result: _T = frozen
    return result


def constant(values: object, dtype: str) -> np.ndarray[Any, Any]:
    """A matrix or array constant of the shader."""
    return _read_only(np.array(values, dtype))


def _read_only(array: NDArray) -> NDArray:
    """A view through a read-only buffer, so that its flag cannot be set back."""
    data = opaque(array).ravel().view(np.uint8).data.toreadonly()
    return np.frombuffer(data, array.dtype).reshape(array.shape)
