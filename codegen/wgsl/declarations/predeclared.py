"""The predeclared types. A declaration of the same name hides them."""

from __future__ import annotations

import re
from typing import Protocol

from ... import limits
from ...diagnostics import Problem, Span, suggest
from ...layout import types
from ...model import Opaque, Scalar, Type
from ..syntax.tree import Expression, Name

_SUFFIXES = {"f": types.F32, "h": types.F16, "i": types.I32, "u": types.U32}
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

_SHAPES = ("1d", "2d", "2d_array", "3d")
_SAMPLED = [f"texture_{s}" for s in (*_SHAPES, "cube", "cube_array", "multisampled_2d")]
_STORAGE = [f"texture_storage_{shape}" for shape in _SHAPES]
_DEPTH_SHAPES = ("2d", "2d_array", "cube", "cube_array", "multisampled_2d")
_BARE = [
    "sampler",
    "sampler_comparison",
    *(f"texture_depth_{s}" for s in _DEPTH_SHAPES),
]
HANDLES = frozenset([*_SAMPLED, *_STORAGE, *_BARE])
"""The resources that wgpu-py can bind."""
RAY_STRUCTS = ("RayDesc", "RayIntersection")
_OTHERS = (
    *RAY_STRUCTS,
    "acceleration_structure",
    "binding_array",
    "buffer",
    "coop_mat16x16",
    "coop_mat8x8",
    "ptr",
    "ray_query",
    "texel_buffer",
    "texture_external",
)
NAMES = frozenset([*PLAIN, *INFERABLE, "atomic", *HANDLES, *_OTHERS])

_ACCESS_MODES = ("read", "write", "read_write")
TEXEL_FORMAT = re.compile(
    r"(r|rg|rgba)(8[us](norm|int)|16([us](norm|int)|float)|32([us]int|float))"
    r"|bgra8unorm|rgb10a2u(norm|int)|rg11b10u?float|r64uint"
)


class Resolver(Protocol):
    def type(self, node: Expression) -> Type: ...
    def integer(self, node: Expression, what: str, least: int) -> int: ...


def enumerant(node: Expression, what: str, known: tuple[str, ...]) -> str:
    text = node.text if isinstance(node, Name) else ""
    if text not in known:
        fix = suggest(text, known, f"write one of {', '.join(known)}")
        raise Problem(node.span, f"this is not {what}", fix)
    return text


def require_within_limits(kind: Type, span: Span) -> None:
    if kind.depth > limits.TYPE_DEPTH:
        cause = f"types nest deeper than the limit of {limits.TYPE_DEPTH}"
        raise Problem(span, cause, "flatten some structs or arrays")
    if kind.size > limits.TYPE_SIZE:
        cause = (
            f"this type takes {kind.size} bytes, above the limit of {limits.TYPE_SIZE}"
        )
        raise Problem(span, cause, "use a runtime-sized array, or several buffers")


def require_nestable(kind: Type, span: Span, container: str) -> None:
    if isinstance(kind, Opaque) and kind.kind not in RAY_STRUCTS:
        cause = f"{kind.kind} cannot be part of {container}"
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
    kind = resolver.type(argument)
    if not isinstance(kind, Scalar) or kind.name not in allowed:
        cause = f"`{name.text}` cannot hold {kind.name}"
        raise Problem(argument.span, cause, f"use one of {', '.join(allowed)}")
    return kind


def resolve(name: Name, resolver: Resolver) -> Type:
    """The type for one of `NAMES`."""
    text = name.text
    if text in PLAIN or text in _BARE:
        _arguments(name, "", 0)
        return PLAIN.get(text) or types.opaque(text)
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
        return types.opaque(
            text, [_component(name, resolver, "f32", "i32", "u32").name]
        )
    if text in _STORAGE:
        format, access = _arguments(name, "<rgba8unorm, write>", 2)
        if not (isinstance(format, Name) and TEXEL_FORMAT.fullmatch(format.text)):
            fix = "write one such as rgba8unorm, rgba16float or r32float"
            raise Problem(format.span, "this is not a texel format", fix)
        mode = enumerant(access, "an access mode", (*_ACCESS_MODES, "atomic"))
        return types.opaque(text, [format.text, mode])
    return types.opaque(text)


def _array(name: Name, resolver: Resolver) -> Type:
    first, *rest = _arguments(name, "<f32, 4>", 1, 2)
    element = resolver.type(first)
    require_nestable(element, first.span, "an array")
    if element.runtime_sized:
        cause = f"an array's element cannot be runtime-sized, as `{element.name}` is"
        raise Problem(first.span, cause, "give the inner array a count")
    count = resolver.integer(rest[0], "an array's count", 1) if rest else 0
    kind = types.array(element, count)
    require_within_limits(kind, name.span)
    return kind
