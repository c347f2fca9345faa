"""What a generated module calls to turn a class into a struct."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import Any, Protocol, TypeAlias, TypeVar, dataclass_transform

import numpy as np

from ..codecs.base import Codec
from ..codecs.composites import FixedArrayCodec, MatrixCodec, VectorCodec
from ..codecs.layout import MemberLayout, StructLayout
from ..codecs.normalized import NormalizedCodec
from ..codecs.scalars import ScalarCodec
from ..codecs.tails import RuntimeArrayCodec
from . import packing
from .arrays import Field
from .compiled import OnFirstUse
from .values import StructValue

_Class = TypeVar("_Class", bound=type[StructValue])
_T = TypeVar("_T")
_T_co = TypeVar("_T_co", covariant=True)


class Vec(Protocol[_T_co]):
    """A vector: a tuple, a list, an ndarray or a PyGLM vector."""

    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[_T_co]: ...
    def __getitem__(self, index: int, /) -> _T_co: ...


# The `Any` lets lists and PyGLM values in, while what comes out keeps its type.
Numbers: TypeAlias = np.ndarray[Any, Any] | Any
"""A matrix, in mathematical order, or an array of numbers."""
Items: TypeAlias = _T | Any
"""An array of structs: a typed array, or a list of its items."""


def codec_of(declared: Codec | type[StructValue]) -> Codec:
    return declared if isinstance(declared, Codec) else declared.layout


def array(element: Codec | type[StructValue], count: int = 0, *, stride: int) -> Codec:
    """`array<element, count>`; runtime-sized without a count."""
    codec = codec_of(element)
    return (
        FixedArrayCodec(codec, count, stride)
        if count
        else RuntimeArrayCodec(codec, stride)
    )


def constant(values: Any, dtype: str) -> np.ndarray[Any, Any]:
    """A matrix or array constant of the shader, safe from writes."""
    frozen = np.array(values, dtype)
    frozen.flags.writeable = False
    return frozen


def member(
    declared: Codec | type[StructValue],
    *,
    offset: int,
    align: int = 0,
    location: int | None = None,
    name: str = "",
) -> Any:
    """A dataclass field that defaults to zero. `name` is WGSL's, where it differs."""
    codec = codec_of(declared)
    facts = {
        "wgsl": MemberLayout(name, "", codec, offset, align or codec.align, location)
    }
    if isinstance(codec, ScalarCodec | VectorCodec | NormalizedCodec):
        return dataclasses.field(default=codec.zero(), metadata=facts)
    zero: Callable[[], Any] = codec.zero
    if isinstance(codec, StructLayout):
        zero = codec.value_class
    elif isinstance(codec, MatrixCodec | FixedArrayCodec) and isinstance(
        codec.leaf, ScalarCodec
    ):
        zero = functools.partial(np.zeros, codec.shape, codec.leaf.dtype)
    return dataclasses.field(default_factory=zero, metadata=facts)


@dataclass_transform(kw_only_default=True, eq_default=False)
def struct(
    *, size: int | None, align: int, min_size: int = 0, name: str = ""
) -> Callable[[_Class], _Class]:
    """Make a slotted dataclass. Keywords only: members may move in the shader."""

    def declare(plain: Any) -> Any:
        cls: Any = dataclasses.dataclass(
            slots=True, kw_only=True, eq=False, repr=False, match_args=False
        )(plain)
        members = []
        for field in dataclasses.fields(cls):
            wgsl_name, _, *facts = field.metadata["wgsl"]
            members.append(MemberLayout(wgsl_name or field.name, field.name, *facts))
        layout = _Declared(name or cls.__name__, members, size, align, size or min_size)
        layout.value_class, cls.layout = cls, layout
        OnFirstUse(cls, "pack", lambda: _pack(layout))
        OnFirstUse(cls, "unpack", lambda: classmethod(packing.unpack(layout)))
        return cls

    return declare


def _pack(layout: StructLayout) -> Any:
    pack_header, tail = layout.fast_header, layout.tail
    if tail is None:
        return pack_header

    def pack(self: StructValue) -> bytes:
        header = pack_header(self)
        value, where = layout.tail_of(self)
        elements = tail.pack_elements(value, where)
        count = len(elements) // tail.stride
        size = tail.binding_size(count, where, len(header), layout.min_size)
        return b"".join([header, elements, bytes(size - len(header) - len(elements))])

    return pack


class _Declared(StructLayout):
    @functools.cached_property
    def fast_header(self) -> Any:
        return packing.pack_header(self)

    @functools.cached_property
    def element_class(self) -> Any:
        """The class of `array[i]`: the dataclass, with members that write through."""
        plain = self.value_class
        body: dict[str, Any] = {
            m.attribute: Field().bind(self, m) for m in self.members
        }
        body.update(
            __slots__=("_raw", "_peers", "__weakref__"),
            __module__=plain.__module__,
            # Copies are plain values, whether from `copy`, `pickle` or `replace`.
            __new__=lambda _, **members: plain(**members),
            __reduce__=lambda view: plain.unpack(view.pack()).__reduce__(),
            pack=lambda view: self.clean_copy(view._raw).tobytes(),
        )
        return type(plain)(plain.__name__, (plain,), body)
