"""A shader as frozen data: types with their layouts, bindings and entry points.

Types compare by identity, since comparing nested structs member by member could take
exponential time. `layout.py` is the only place that works out their numbers.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from .diagnostics import File, Source, Span


@dataclass(frozen=True, eq=False, repr=False)
class Type:
    name: str
    """In WGSL's long form, such as `vec3<f32>`."""
    size: int
    """For a runtime-sized type, the size with one element."""
    align: int
    naga_align: int
    """The alignment as naga sees it: without any `@align` inside."""
    depth: int
    unshareable: str
    """Why the type cannot live in a buffer; empty if it can."""
    runtime_sized: bool
    has_atomic: bool


@dataclass(frozen=True, eq=False, repr=False)
class Scalar(Type):
    kind: str
    """bool, int or float."""


@dataclass(frozen=True, eq=False, repr=False)
class Atomic(Type):
    scalar: Scalar


@dataclass(frozen=True, eq=False, repr=False)
class Sequence(Type):
    """What can be indexed: a vector, a matrix (of columns) or an array."""

    element: Type
    count: int
    """0 for a runtime-sized array."""
    stride: int


class Vector(Sequence):
    element: Scalar


class Matrix(Sequence):
    element: Vector


class Array(Sequence):
    pass


@dataclass(frozen=True, eq=False, repr=False)
class VertexFormat(Type):
    """A vertex member that is stored in another form than the shader sees."""

    scalar: Scalar
    stored: int
    """How many `scalar`s hold it."""
    count: int
    """How many components the shader gets from them."""
    normalized: bool


@dataclass(frozen=True, eq=False, repr=False)
class Opaque(Type):
    """A texture, a sampler, or another type without a layout."""

    kind: str
    """The name without its template list."""
    arguments: tuple[str, ...]


class Member(NamedTuple):
    name: str
    type: Type
    span: Span
    align_attribute: int = 0
    size_attribute: int = 0
    location: int | None = None
    doc: str = ""
    offset: int = 0

    @property
    def align(self) -> int:
        return self.align_attribute or self.type.align


@dataclass(frozen=True, eq=False, repr=False)
class Struct(Type):
    members: tuple[Member, ...]
    origin: File
    title: str
    """The author's name for it. `name` differs if a linker renamed it."""
    doc: str
    packed: bool
    """Laid out for a vertex buffer, not by WGSL's rules."""
    per_instance: bool


class Value(NamedTuple):
    type: Type
    data: Any
    """A Python number, or nested tuples of them."""


class Constant(NamedTuple):
    name: str
    value: Value
    doc: str


class Override(NamedTuple):
    name: str
    type: Scalar
    id: int | None
    default: float | None
    """The initializer's value, if it depends on no other override."""


class Variable(NamedTuple):
    """A resource, or a `var<immediate>`."""

    name: str
    type: Type
    space: str
    """uniform, storage, immediate or handle."""
    writable: bool
    group: int
    binding: int
    span: Span
    dynamic: bool
    unfilterable: bool
    stages: tuple[str, ...] = ()
    """The stages whose entry points use it."""


class EntryPoint(NamedTuple):
    name: str
    stage: str
    uses: tuple[str, ...]
    """The variables that it reaches, directly or through calls."""
    needs: tuple[str, ...]
    """The overrides without an initializer that it reaches."""
    workgroup_size: tuple[int | str, ...]
    """WGSL text where a dimension depends on overrides."""
    inputs: tuple[Struct, ...]
    """One struct for each vertex buffer."""
    workgroup_bytes: int
    """Of the `var<workgroup>`s that it reaches, where no override sizes them."""


class Module(NamedTuple):
    source: Source
    structs: tuple[Struct, ...]
    """Each comes after those it contains."""
    loose_inputs: tuple[Struct, ...]
    """Structs made up to hold the `@location` parameters of vertex functions."""
    constants: tuple[Constant, ...]
    overrides: tuple[Override, ...]
    variables: tuple[Variable, ...]
    entry_points: tuple[EntryPoint, ...]
    features: tuple[str, ...]
    left_out: tuple[tuple[str, str], ...]
    """Declarations that get no binding, each with the reason."""


def innermost(kind: Type) -> Type:
    """The element of an array, however deeply nested; any other type itself."""
    while isinstance(kind, Array):
        kind = kind.element
    return kind


def inner_structs(kind: Struct) -> list[Struct]:
    """The structs that its own members hold, each once, in order."""
    leaves = dict.fromkeys(innermost(member.type) for member in kind.members)
    return [leaf for leaf in leaves if isinstance(leaf, Struct)]


def under_uniforms(model: Module) -> set[Struct]:
    """The structs that some `var<uniform>` holds, at any depth."""
    held = {innermost(v.type) for v in model.variables if v.space == "uniform"}
    for kind in reversed(model.structs):
        if kind in held:
            held.update(inner_structs(kind))
    return {kind for kind in model.structs if kind in held}
