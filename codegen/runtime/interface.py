"""What a generated module knows as `rt`.

With `gpu` and `debug`, this is the interface whose number is in `packages.py`.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from .codecs.composites import MatrixCodec as matrix
from .codecs.composites import VectorCodec as vector
from .codecs.composites import (
    vec2f,
    vec2h,
    vec2i,
    vec2u,
    vec3f,
    vec3h,
    vec3i,
    vec3u,
    vec4f,
    vec4h,
    vec4i,
    vec4u,
)
from .codecs.layout import StructLayout
from .codecs.normalized import NormalizedCodec as normalized
from .codecs.scalars import atomic, f16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64
from .pickles.format1 import stand_in_for_old_modules
from .structs.annotations import (
    Float,
    FloatVec,
    Int,
    Integer,
    IntVec,
    Items,
    ItemsLike,
    Mat,
    MatrixLike,
    Numbers,
    NumbersLike,
    Real,
    Truth,
    Vec,
)
from .structs.arrays import Column, Nested, TypedArray
from .structs.declare import DeclaredLayout, array, member, require_stamp, struct
from .structs.frozen import constant, freeze
from .structs.values import SizedStruct, StructValue

if TYPE_CHECKING:
    from .pickles.stored import StoredType

if np.__version__.startswith("1."):  # it would wrap integers that are out of range
    raise ImportError(f"generated bindings need numpy 2, not {np.__version__}")

__all__ = [
    "Column",
    "Float",
    "FloatVec",
    "Int",
    "IntVec",
    "Integer",
    "Items",
    "ItemsLike",
    "Mat",
    "MatrixLike",
    "Nested",
    "Numbers",
    "NumbersLike",
    "Real",
    "SizedStruct",
    "StructLayout",
    "StructValue",
    "Truth",
    "TypedArray",
    "Vec",
    "array",
    "atomic",
    "constant",
    "f16",
    "f32",
    "f64",
    "freeze",
    "i8",
    "i16",
    "i32",
    "i64",
    "load_stored_type",
    "matrix",
    "member",
    "normalized",
    "require_stamp",
    "stand_in_for_old_modules",
    "struct",
    "u8",
    "u16",
    "u32",
    "u64",
    "vec2f",
    "vec2h",
    "vec2i",
    "vec2u",
    "vec3f",
    "vec3h",
    "vec3i",
    "vec3u",
    "vec4f",
    "vec4h",
    "vec4i",
    "vec4u",
    "vector",
]


def load_stored_type(package: str, *fields: Any) -> "StoredType":
    """The struct that a pickle describes, among those of a generated package."""
    from .pickles.stored import StoredType

    return StoredType.load(package, *fields)


def _stored_type(layout: StructLayout) -> "StoredType":
    from .pickles.stored import StoredType  # most programs never pickle

    return StoredType.of(layout)


DeclaredLayout.describe = _stored_type  # type: ignore[assignment]
