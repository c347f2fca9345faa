"""A shader as frozen data: types with their layouts, bindings and entry points.

Types compare by identity, since comparing nested structs member by member could take
exponential time. `layout/types.py` is the only place that works out their numbers.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import Any, NamedTuple

from .diagnostics import File, Source, Span


class Stage(StrEnum):
    VERTEX = auto()
    FRAGMENT = auto()
    COMPUTE = auto()


class AddressSpace(StrEnum):
    UNIFORM = auto()
    STORAGE = auto()
    IMMEDIATE = auto()
    HANDLE = auto()
    PRIVATE = auto()
    WORKGROUP = auto()
    # naga's own.
    TASK_PAYLOAD = auto()
    RAY_PAYLOAD = auto()
    INCOMING_RAY_PAYLOAD = auto()


class Access(StrEnum):
    READ = auto()
    WRITE = auto()
    READ_WRITE = auto()
    ATOMIC = auto()
    """naga's own."""


class Category(StrEnum):
    """What a scalar holds. Each value is also the name of a Python type."""

    BOOL = auto()
    INT = auto()
    FLOAT = auto()


class Dimension(StrEnum):
    """WebGPU's GPUTextureViewDimension."""

    D1 = "1d"
    D2 = "2d"
    D2_ARRAY = "2d-array"
    D3 = "3d"
    CUBE = "cube"
    CUBE_ARRAY = "cube-array"


class SampleType(StrEnum):
    """WebGPU's GPUTextureSampleType, as far as a WGSL type decides it."""

    FLOAT = auto()
    SINT = auto()
    UINT = auto()
    DEPTH = auto()


class StepMode(StrEnum):
    VERTEX = auto()
    INSTANCE = auto()


class Index(Enum):
    """A step into a vector, a matrix or an array."""

    CONSTANT = auto()
    DYNAMIC = auto()


Step = str | Index
"""A member's name, a swizzle, or an index."""


class Obstacle(Enum):
    """What keeps a type out of buffers. Each value completes a sentence."""

    BOOL = "is not host-shareable"
    OPAQUE = "has no layout"
    PACKED = "is packed for a vertex buffer"
    DISPUTED = "has one layout in the specification and another in naga"


class Unshareable(NamedTuple):
    obstacle: Obstacle
    culprit: str
    """The name of the innermost type that is at fault."""
    member: str = ""
    """The member that holds the culprit, as `Struct.member`."""

    def __str__(self) -> str:
        reason = f"{self.culprit} {self.obstacle.value}"
        return f"{reason} (in {self.member})" if self.member else reason


@dataclass(eq=False, repr=False)
class Type:
    """A WGSL type, with its layout."""

    name: str
    """In WGSL's long form, such as `vec3<f32>`."""
    size: int
    """For a runtime-sized type, the size with one element."""
    align: int
    natural_align: int
    """The alignment that it would have without any `@align` inside."""
    depth: int
    """How many structs and arrays nest in it."""
    unshareable: Unshareable | None
    """Why the type cannot live in a buffer."""
    runtime_sized: bool
    has_atomic: bool


@dataclass(eq=False, repr=False)
class Scalar(Type):
    """One of the table in `layout/types.py`."""

    category: Category
    signed: bool
    numpy: str
    """The name of numpy's type, such as `float32`."""
    suffix: str
    """Of its literals, such as `u` in `1u`; empty if there is none."""


@dataclass(eq=False, repr=False)
class Atomic(Type):
    """It lies as its scalar does."""

    scalar: Scalar


@dataclass(eq=False, repr=False)
class Indexable(Type):
    """A vector, a matrix (of columns) or an array."""

    element: Type
    count: int
    """0 for a runtime-sized array."""
    stride: int


class Vector(Indexable):
    element: Scalar


class Matrix(Indexable):
    element: Vector


class Array(Indexable):
    pass


@dataclass(eq=False, repr=False)
class VertexFormat(Type):
    """A vertex member that is stored in another form than the shader sees."""

    scalar: Scalar
    stored: int
    """How many `scalar`s hold it."""
    count: int
    """How many components the shader gets from them."""
    normalized: bool


class Opaque(Type):
    """A type without a layout: a pointer, a ray query, or one of the subclasses."""


@dataclass(eq=False, repr=False)
class SamplerType(Opaque):
    """`sampler` or `sampler_comparison`."""

    comparison: bool


@dataclass(eq=False, repr=False)
class TextureType(Opaque):
    """A sampled, depth or multisampled texture."""

    dimension: Dimension
    sample_type: SampleType
    multisampled: bool


@dataclass(eq=False, repr=False)
class StorageTextureType(Opaque):
    """A texture that shaders reach without a sampler, in one format."""

    dimension: Dimension
    format: str
    access: Access


@dataclass(eq=False, repr=False)
class BindingArray(Opaque):
    """naga's array of resources, at one binding."""

    element: Type


class OpaqueBuffer(Opaque):
    """`buffer` or `buffer<N>`: bytes that have no type."""


class RayStruct(Opaque):
    """One of naga's own structs, which other structs and arrays may hold."""


class Member(NamedTuple):
    name: str
    type: Type
    span: Span
    align_attribute: int = 0
    size_attribute: int = 0
    location: int | None = None
    doc: str = ""
    offset: int = 0
    is_io: bool = False
    """Whether it has a `@location` or a `@builtin`."""

    @property
    def align(self) -> int:
        return self.align_attribute or self.type.align

    @property
    def hides_align(self) -> bool:
        """Whether its alignment comes from an `@align` inside its type."""
        return not self.align_attribute and self.type.natural_align != self.type.align

    @property
    def wgsl(self) -> str:
        """Its declaration, with the attributes that decide its place."""
        align = f"@align({self.align_attribute}) " if self.align_attribute else ""
        size = f"@size({self.size_attribute}) " if self.size_attribute else ""
        return f"{align}{size}{self.name}: {self.type.name}"


@dataclass(eq=False, repr=False)
class Struct(Type):
    """A struct of the shader, or one made up for a vertex function's parameters."""

    members: tuple[Member, ...]
    origin: File
    title: str
    """The author's name for it. `name` differs if a linker renamed it."""
    doc: str
    packed: bool
    """Laid out for a vertex buffer, not by WGSL's rules."""
    step_mode: StepMode


class ConstValue(NamedTuple):
    """The result of a const-expression."""

    type: Type
    data: Any
    """A Python number, or nested tuples of them."""


class Constant(NamedTuple):
    name: str
    value: ConstValue
    doc: str


class OverrideConstant(NamedTuple):
    name: str
    type: Scalar
    id: int | None
    default: float | None
    """The initializer's value, if it depends on no other override."""


class Variable(NamedTuple):
    """A resource, or a `var<immediate>`, whose group and binding are -1."""

    name: str
    type: Type
    space: AddressSpace
    """Uniform, storage, immediate or handle."""
    writable: bool
    """Whether shaders may write to the buffer or the storage texture."""
    group: int
    binding: int
    span: Span
    dynamic: bool
    unfilterable: bool
    stages: tuple[Stage, ...] = ()
    """The stages whose entry points use it."""
    length_used: bool = False
    """Whether the shader calls `arrayLength` on it, anywhere."""


class WorkgroupArray(NamedTuple):
    """It takes stride times length bytes, rounded up to 16."""

    stride: int
    length: str
    """A WGSL expression, most often of overrides."""


class Insertion(NamedTuple):
    """Text to put before the character at `offset` of the shader's text."""

    offset: int
    text: str


class EntryPoint(NamedTuple):
    name: str
    stage: Stage
    uses: tuple[str, ...]
    """The variables that it reaches, directly or through calls."""
    sampled: tuple[str, ...]
    """The textures that it uses together with a sampler."""
    unfiltering: tuple[str, ...]
    """The samplers that it uses with an integer texture."""
    needs: tuple[str, ...]
    """The overrides without an initializer that it reaches."""
    workgroup_size: tuple[int | str, ...]
    """WGSL text where a dimension depends on overrides."""
    inputs: tuple[Struct, ...]
    """One struct for each vertex buffer."""
    workgroup_bytes: int
    """Of the `var<workgroup>`s that it reaches, where no override sizes them."""
    workgroup_arrays: tuple[WorkgroupArray, ...]
    """The other `var<workgroup>`s that it reaches."""
    zeroing: tuple[Insertion, ...]
    """The code that makes its workgroup memory start at zero."""
    counts_layers: bool
    """Whether it calls `textureNumLayers`."""
    vulkan_fault: str
    """Why a pipeline would crash wgpu on Vulkan, and the fix; empty if it would not."""


class LeftOut(NamedTuple):
    """A declaration that gets no binding."""

    name: str
    reason: str
    declared: Variable | EntryPoint | None = None
    """None for a struct, a constant or an override."""


class Module(NamedTuple):
    source: Source
    structs: tuple[Struct, ...]
    """Each comes after those it contains."""
    loose_inputs: tuple[Struct, ...]
    """Structs made up to hold the `@location` parameters of vertex functions."""
    constants: tuple[Constant, ...]
    overrides: tuple[OverrideConstant, ...]
    variables: tuple[Variable, ...]
    entry_points: tuple[EntryPoint, ...]
    features: tuple[str, ...]
    left_out: tuple[LeftOut, ...]
    redefined_types: tuple[str, ...]
    """The predeclared types whose names it gives to types of its own."""


class Instrumented(NamedTuple):
    """A shader as a debug build runs it. Lines are those of the shader's own text.

    `runtime/debug/shader.py` describes the lists.
    """

    text: str
    indices: list[tuple[int, str]]
    texels: list[tuple[int, str]]
    calls: list[tuple[int, str]]
    arrays: list[tuple[int, int]]
    printed: list[str]
    lines: dict[str, int]
    """Of each entry point."""
    unfollowed: dict[str, list[tuple[int, str]]]
    """For each compute entry point, what it reaches that has no check."""


def innermost(type_: Type) -> Type:
    """The element of an array, however deeply nested; any other type itself."""
    while isinstance(type_, Array):
        type_ = type_.element
    return type_


def leaf_of(type_: Type) -> Type:
    """The scalar, struct or opaque type that `type_` is made of."""
    while isinstance(type_, Indexable):
        type_ = type_.element
    return type_.scalar if isinstance(type_, Atomic | VertexFormat) else type_


def inner_structs(struct: Struct) -> list[Struct]:
    """The structs that its own members hold, each once, in order."""
    leaves = dict.fromkeys(innermost(member.type) for member in struct.members)
    return [leaf for leaf in leaves if isinstance(leaf, Struct)]


def structs_in(*types: Type) -> list[Struct]:
    """The structs that those types are or hold, at any depth, each once."""
    found = [t for t in dict.fromkeys(map(innermost, types)) if isinstance(t, Struct)]
    seen = set(found)
    for struct in found:  # the list grows as it is read
        new = [inner for inner in inner_structs(struct) if inner not in seen]
        seen.update(new)
        found += new
    return found


def under_uniforms(module: Module) -> set[Struct]:
    """The structs that some `var<uniform>` holds, at any depth."""
    uniforms = (v.type for v in module.variables if v.space is AddressSpace.UNIFORM)
    return set(structs_in(*uniforms))


def follow(type_: Type, steps: Iterable[Step]) -> list[Type]:
    """`type_`, and its part after each step, up to a step that leads nowhere."""
    types = [type_]
    for step in steps:
        if isinstance(type_, Indexable):
            type_ = type_.element
        elif isinstance(type_, Struct) and (
            member := next((m for m in type_.members if m.name == step), None)
        ):
            type_ = member.type
        else:
            break
        types.append(type_)
    return types
