"""The compiled `pack` and `unpack`: one call of a prepared `struct.Struct` each."""

from __future__ import annotations

import math
import operator
import struct
from typing import Any, TypeAlias

import numpy as np

from ..codecs.base import Codec
from ..codecs.composites import FixedArrayCodec, MatrixCodec, VectorCodec
from ..codecs.layout import StructLayout
from ..codecs.ndarrays import overflow_raises
from ..codecs.scalars import ScalarCodec
from .compiled import Function, scalar_of

_Packed: TypeAlias = tuple[str, list[str]]
"""A member's `struct` format, and the arguments for it."""
_MAX_SCRATCH = 1 << 16  # bytes that a member may keep between calls


class _Packer(Function):
    def __init__(self) -> None:
        super().__init__()
        self.scratch: dict[str, Codec] = {}
        """The members that numpy reorders in memory of their own, by local name."""

    def new_scratch(self) -> list[Any]:
        """For each such member: its bytes, and the logical view of them."""
        parts: list[Any] = []
        for codec in self.scratch.values():
            data = bytearray(codec.size or 0)
            parts += data, np.ndarray(
                codec.shape, codec.leaf.dtype, data, 0, codec.strides
            )
        return parts


def _components(value: Any) -> Any:
    """A vector's numbers. Sets, mappings and strings give None, which cannot unpack."""
    if type(value) is list:
        return value
    array = np.asarray(value)
    return array.tolist() if array.ndim == 1 else None


def _pack_numbers(code: _Packer, codec: Codec, local: str) -> None:
    """A matrix or an array of numbers: leave its bytes in `local`."""
    scalar, general = scalar_of(codec), f"{code.name(codec.pack)}({local}, '')"
    exact = f"{local}.dtype is {code.name(scalar.dtype)}"
    if scalar.is_float:  # integers beyond int64 do not survive `asarray`
        convert = f"{local} = {code.name(np.asarray)}({local})"
        code.lines.append(f"if __type({local}) is not __ndarray: {convert}")
    shape = f"{local}.shape != {codec.shape}"
    wrong = shape if scalar.is_float else f"__type({local}) is not __ndarray or {shape}"
    code.lines.append(f"if {wrong}: {local} = {general}")
    if codec.shape == codec.dtype.shape:  # no padding, and no matrix
        code.lines.append(f"elif {exact}: {local} = {local}.tobytes()")
    elif (codec.size or 0) <= _MAX_SCRATCH:
        code.scratch[local] = codec
        done = f"{local} = {local}_bytes"
        code.lines.append(f"elif {exact}: {local}_view[...] = {local}; {done}")
        if scalar.is_float:
            run, setitem = code.name(overflow_raises), code.name(operator.setitem)
            cast = f"{run}().run({setitem}, {local}_view, ..., {local})"
            code.lines.append(f"elif {local}.dtype.kind in 'fiu': {cast}; {done}")
    code.lines.append(f"else: {local} = {general}")


def _pack_member(code: _Packer, codec: Codec, local: str) -> _Packed:
    """Add the lines that prepare `local`."""
    if isinstance(codec, VectorCodec):
        parts = [f"{local}_{i}" for i in range(codec.count)]
        code.lines.append(
            f"{', '.join(parts)} = {local} if __type({local}) is tuple "
            f"else {code.name(_components)}({local})"
        )
        return f"{codec.count}{scalar_of(codec).code}", parts
    packed = f"{code.name(codec.pack)}({local}, '')"
    if isinstance(codec, StructLayout):
        own = code.name(codec.value_class)
        packed = f"{local}.pack() if __type({local}) is {own} else {packed}"
    elif isinstance(codec, FixedArrayCodec | MatrixCodec) and isinstance(
        codec.leaf, ScalarCodec
    ):
        _pack_numbers(code, codec, local)
        packed = local
    return f"{codec.size}s", [packed]


def pack_header(layout: StructLayout) -> Any:
    code, formats, arguments = _Packer(), "<", []
    for i, (member, gap) in enumerate(layout.gaps()):
        value = f"self.{member.attribute}"
        if isinstance(member.type, ScalarCodec):
            format, parts = member.type.code, [value]
        else:
            code.lines.append(f"v{i} = {value}")
            format, parts = _pack_member(code, member.type, f"v{i}")
        formats += f"{format}{gap}x"
        arguments += parts
    packed = f"{code.name(struct.Struct(formats).pack)}({', '.join(arguments)})"
    if code.scratch:
        # Taken from a pool and put back, so that no two threads ever share it.
        pool, new = code.name([]), code.name(code.new_scratch)
        names = ", ".join(f"{local}_bytes, {local}_view" for local in code.scratch)
        code.lines.insert(0, f"{names} = scratch = {pool}.pop() if {pool} else {new}()")
        code.lines += [f"packed = {packed}", f"{pool}.append(scratch)"]
        packed = "packed"
    code.lines.append(f"return {packed}")
    template = f"""
def pack(self):
    try:
        <body>
    except __Exception:
        pass
    return {code.name(layout.pack_header)}(self)"""
    return code.compile(layout, "pack", template, 2)


def unpack(layout: StructLayout) -> Any:
    code, formats, numbers = Function(), "<", []
    for i, (member, gap) in enumerate(layout.gaps()):
        codec = member.type
        if isinstance(codec, ScalarCodec | VectorCodec):
            parts = [f"v{i}_{j}" for j in range(math.prod(codec.shape))]
            formats += f"{len(parts)}{scalar_of(codec).code}{gap}x"
            numbers += parts
            value = ", ".join(parts)
        else:
            formats += f"{(codec.size or 0) + gap}x"
            value = f"{code.name(codec.read)}(data, offset + {member.offset})"
        code.lines.append(f"self.{member.attribute} = {value}")
    if layout.tail:
        last = layout.members[-1]
        value = f"{code.name(last.type.read)}(data, offset + {last.offset})"
        code.lines.append(f"self.{last.attribute} = {value}")
    size, unpack_from = layout.min_size, code.name(struct.Struct(formats).unpack_from)
    checked = f"{code.name(layout.bytes_of)}(data, offset, {size})"
    short = f" or len(data) - offset < {size}" if layout.tail else ""
    template = f"""
def unpack(cls, data, offset=0):
    if __type(data) is not bytes or offset < 0{short}:
        if __type(data) is not bytearray or not 0 <= offset <= len(data) - {size}:
            data, offset = {checked}, 0
    try:
        [{", ".join(numbers)}] = {unpack_from}(data, offset)
    except {code.name(struct.error)}:
        {checked}
        raise
    self = {code.name(object.__new__)}(cls)
    <body>
    return self"""
    return code.compile(layout, "unpack", template, 1)
