"""Support code for generated modules. It needs only numpy."""

from typing import Any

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
    "matrix",
    "member",
    "normalized",
    "require_stamp",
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


def unpickle_type(*fields: Any) -> Any:
    """The only function that pickles name. It must keep this name and this module."""
    from .pickles.stored import StoredType

    return StoredType.load(unpickle_type, *fields)


def _stored_type(layout: StructLayout) -> Any:
    from .pickles.stored import StoredType  # most programs never pickle

    return StoredType.of(unpickle_type, layout)


DeclaredLayout.describe = _stored_type  # type: ignore[assignment]
