"""Support code for generated modules. It needs only numpy."""

import numpy as np

from .codecs.composites import (
    MatrixCodec,
    VectorCodec,
    mat2x2f,
    mat2x3f,
    mat2x4f,
    mat3x2f,
    mat3x3f,
    mat3x4f,
    mat4x2f,
    mat4x3f,
    mat4x4f,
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
from .codecs.normalized import NormalizedCodec
from .codecs.scalars import atomic, f16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64
from .structs.arrays import Column, Nested, TypedArray
from .structs.declare import Items, Numbers, Vec, array, constant, member, struct
from .structs.values import SizedStruct, StructValue

if np.__version__.startswith("1."):  # it would wrap integers that are out of range
    raise ImportError(f"generated bindings need numpy 2, not {np.__version__}")

__all__ = [
    "Column",
    "Items",
    "MatrixCodec",
    "Nested",
    "NormalizedCodec",
    "Numbers",
    "SizedStruct",
    "StructLayout",
    "StructValue",
    "TypedArray",
    "Vec",
    "VectorCodec",
    "array",
    "atomic",
    "constant",
    "f16",
    "f32",
    "f64",
    "i8",
    "i16",
    "i32",
    "i64",
    "mat2x2f",
    "mat2x3f",
    "mat2x4f",
    "mat3x2f",
    "mat3x3f",
    "mat3x4f",
    "mat4x2f",
    "mat4x3f",
    "mat4x4f",
    "member",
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
]
