"""The predeclared types. A declaration of the same name hides them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from enum import StrEnum
from typing import Protocol, TypeVar

from ... import limits
from ...diagnostics import Problem, Span, suggest
from ...layout import types
from ...model import (
    Access,
    BindingArray,
    Dimension,
    Opaque,
    OpaqueBuffer,
    RayStruct,
    SamplerType,
    SampleType,
    Scalar,
    StorageTextureType,
    TextureType,
    Type,
)
from ..syntax.tree import Expression, Name

_Enumerant = TypeVar("_Enumerant", bound=StrEnum)
_SUFFIXES = {s.suffix: s for s in (types.F32, types.F16, types.I32, types.U32)}
_VECTORS = {f"vec{n}": n for n in (2, 3, 4)}
_MATRICES = {f"mat{c}x{r}": (c, r) for c in (2, 3, 4) for r in (2, 3, 4)}
PLAIN: dict[str, Type] = {
    **types.SCALARS,
    **{
        name + suffix: types.vector(scalar, count)
        for name, count in _VECTORS.items()
        for suffix, scalar in _SUFFIXES.items()
    },
    **{
        name + suffix: types.matrix(_SUFFIXES[suffix], *shape)
        for name, shape in _MATRICES.items()
        for suffix in "fh"
    },
}
INFERABLE = frozenset([*_VECTORS, *_MATRICES, "array"])

_DIMENSIONS = {dimension.replace("-", "_"): dimension for dimension in Dimension}
_SAMPLED = {f"texture_{name}": (each, False) for name, each in _DIMENSIONS.items()}
_SAMPLED["texture_multisampled_2d"] = Dimension.D2, True
_SAMPLE_TYPES = {
    types.F32: SampleType.FLOAT,
    types.I32: SampleType.SINT,
    types.U32: SampleType.UINT,
}
_STORAGE = {
    f"texture_storage_{name}": _DIMENSIONS[name]
    for name in ("1d", "2d", "2d_array", "3d")
}


def _depth_texture(ending: str) -> TextureType:
    dimension, multisampled = _SAMPLED[f"texture_{ending}"]
    fields = types.opaque_fields(f"texture_depth_{ending}")
    return TextureType(*fields, dimension, SampleType.DEPTH, multisampled)


_BARE = {
    type_.name: type_
    for type_ in (
        SamplerType(*types.opaque_fields("sampler"), comparison=False),
        SamplerType(*types.opaque_fields("sampler_comparison"), comparison=True),
        *map(
            _depth_texture, ("2d", "2d_array", "cube", "cube_array", "multisampled_2d")
        ),
    )
}
_OTHERS = {
    "RayDesc": RayStruct,
    "RayIntersection": RayStruct,
    "acceleration_structure": Opaque,
    "buffer": OpaqueBuffer,
    "coop_mat16x16": Opaque,
    "coop_mat8x8": Opaque,
    "ptr": Opaque,
    "ray_query": Opaque,
    "texel_buffer": Opaque,
    "texture_external": Opaque,
}
"""Their template lists, but for what a pointer points to, are left to wgpu."""
NAMES = frozenset([*PLAIN, *INFERABLE, *_SAMPLED, *_STORAGE, *_BARE, *_OTHERS]) | {
    "atomic",
    "binding_array",
}

TEXEL_FORMAT = re.compile(
    r"(r|rg|rgba)(8[us](norm|int)|16([us](norm|int)|float)|32([us]int|float))"
    r"|bgra8unorm|rgb10a2u(norm|int)|rg11b10u?float|r64uint"
)


class Resolver(Protocol):
    def type(self, node: Expression) -> Type: ...
    def integer(self, node: Expression, what: str, least: int) -> int: ...


def enumerant(node: Expression, what: str, known: Iterable[_Enumerant]) -> _Enumerant:
    text = node.text if isinstance(node, Name) else ""
    by_text = {each.value: each for each in known}
    if text not in by_text:
        fix = suggest(text, by_text, f"write one of {', '.join(by_text)}")
        raise Problem(node.span, f"this is not {what}", fix)
    return by_text[text]


def require_within_limits(type_: Type, span: Span) -> None:
    if type_.depth > limits.TYPE_DEPTH:
        cause = f"types nest deeper than the limit of {limits.TYPE_DEPTH}"
        raise Problem(span, cause, "flatten some structs or arrays")
    if type_.size > limits.TYPE_SIZE:
        cause = (
            f"this type takes {type_.size} bytes, above the limit of {limits.TYPE_SIZE}"
        )
        raise Problem(span, cause, "use a runtime-sized array, or several buffers")


def require_nestable(type_: Type, span: Span, container: str) -> None:
    if isinstance(type_, Opaque) and not isinstance(type_, RayStruct):
        cause = f"{type_.name} cannot be part of {container}"
        raise Problem(span, cause, "declare it as a variable of its own")


def _arguments(name: Name, example: str, *counts: int) -> tuple[Expression, ...]:
    if len(name.template) not in counts:
        cause = f"`{name.text}` has the wrong template list"
        if not name.template:
            cause = f"`{name.text}` needs a template list"
        raise Problem(name.span, cause, f"write it like `{name.text}{example}`")
    return name.template


def _component(name: Name, resolver: Resolver, *allowed: str) -> Scalar:
    (argument,) = _arguments(name, f"<{allowed[0]}>", 1)
    type_ = resolver.type(argument)
    if not isinstance(type_, Scalar) or type_.name not in allowed:
        cause = f"`{name.text}` cannot hold {type_.name}"
        raise Problem(argument.span, cause, f"use one of {', '.join(allowed)}")
    return type_


def resolve(name: Name, resolver: Resolver) -> Type:
    """The type for one of `NAMES`."""
    text = name.text
    if text in PLAIN or text in _BARE:
        _arguments(name, "", 0)
        return PLAIN.get(text) or _BARE[text]
    if text in _VECTORS:
        allowed = ("f32", "i32", "u32", "f16", "bool", "f64", "i64", "u64")
        return types.vector(_component(name, resolver, *allowed), _VECTORS[text])
    if text in _MATRICES:
        scalar = _component(name, resolver, "f32", "f16", "f64")
        return types.matrix(scalar, *_MATRICES[text])
    if text == "atomic":
        return types.atomic(
            _component(name, resolver, "u32", "i32", "f32", "u64", "i64")
        )
    if text == "array":
        return _array(name, resolver)
    if text in _SAMPLED:
        scalar = _component(name, resolver, "f32", "i32", "u32")
        dimension, multisampled = _SAMPLED[text]
        fields = types.opaque_fields(f"{text}<{scalar.name}>")
        return TextureType(*fields, dimension, _SAMPLE_TYPES[scalar], multisampled)
    if text in _STORAGE:
        format, access = _arguments(name, "<rgba8unorm, write>", 2)
        if not (isinstance(format, Name) and TEXEL_FORMAT.fullmatch(format.text)):
            fix = "write one such as rgba8unorm, rgba16float or r32float"
            raise Problem(format.span, "this is not a texel format", fix)
        mode = enumerant(access, "an access mode", Access)
        fields = types.opaque_fields(f"{text}<{format.text}, {mode}>")
        return StorageTextureType(*fields, _STORAGE[text], format.text, mode)
    if text == "binding_array":
        element = resolver.type(_arguments(name, "<texture_2d<f32>, 4>", 1, 2)[0])
        return BindingArray(*types.opaque_fields(text), element)
    if text == "ptr":
        resolver.type(_arguments(name, "<function, f32>", 2, 3)[1])
    return _OTHERS[text](*types.opaque_fields(text))


def _array(name: Name, resolver: Resolver) -> Type:
    first, *rest = _arguments(name, "<f32, 4>", 1, 2)
    element = resolver.type(first)
    require_nestable(element, first.span, "an array")
    if element.runtime_sized:
        cause = f"an array's element cannot be runtime-sized, as `{element.name}` is"
        raise Problem(first.span, cause, "give the inner array a count")
    count = resolver.integer(rest[0], "an array's count", 1) if rest else 0
    type_ = types.array(element, count)
    require_within_limits(type_, name.span)
    return type_
