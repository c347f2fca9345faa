"""The compiled `pack` and `unpack`: one call of a prepared `struct.Struct` each.

Compiled code only handles values that are plainly right. Anything else, and so every
error, goes to the codecs, which alone decide what is allowed.

Each name in the text that stands for a member is a prefix and its attribute, such as
`given_pos` or `x_pos`, so that no two can clash.
"""

from __future__ import annotations

import functools
import math
import operator
import struct
from collections import defaultdict
from types import FunctionType

import numpy as np

from ..codecs.base import Codec, Packer
from ..codecs.composites import FixedArrayCodec, MatrixCodec, VectorCodec
from ..codecs.convert import faithful
from ..codecs.layout import StructLayout
from ..codecs.ndarrays import DType, overflow_raises
from ..codecs.scalars import ScalarCodec
from .compiled import Function

_MAX_SCRATCH = 1 << 16  # bytes that a member may keep between calls
_MAX_TERMS = 64  # of one expression; Python's compiler recurses over them


def _components(value: object, where: str) -> object:
    """A vector's numbers, or else None, which sends the caller to the codec."""
    array = np.asarray(faithful(value, where))
    return array.tolist() if array.dtype.kind in "iuf" else None


def _new_scratch(codecs: list[Codec]) -> list[object]:
    """A way to run casts; and for each codec, zeroed bytes and their logical view."""
    parts: list[object] = [overflow_raises().run]
    for codec in codecs:
        data = bytearray(codec.size or 0)
        parts += data, np.ndarray(codec.shape, codec.leaf.dtype, data, 0, codec.strides)
    return parts


class _Packer(Function):
    """Packs composite members to bytes first, and then all members in one call."""

    def __init__(self) -> None:
        super().__init__(
            ndarray=np.ndarray,
            components=_components,
            setitem=operator.setitem,
            NAN=math.nan,
            FLOAT64=np.dtype(float),
            NUMPY_FLOATS={np.float16, np.float32, np.float64},
            NUMPY_INTEGERS={np.dtype(code).type for code in "bBhHiIlLqQ"},
            # What adding, unpacking or packing raises for a value of the wrong type.
            NOT_PLAIN=(TypeError, ValueError, ArithmeticError, Warning, struct.error),
        )
        self.packed: list[str] = []
        """The members that are bytes before the numbers are looked at."""
        self._format = "<"
        self._arguments: list[str] = []
        self._reading: list[str] = []
        self._numbers: dict[DType, list[str]] = defaultdict(list)
        self._scratch: dict[str, Codec] = {}

    def add(self, name: str, value: str, codec: Codec, where: str, gap: int) -> None:
        """`value` is the expression for the member `name`."""
        given = f"given_{name}"
        if isinstance(codec, ScalarCodec):
            self._reading.append(f"{given} = {value}")
            self._add_numbers([given], codec)
        elif isinstance(codec, VectorCodec):
            parts = [f"{axis}_{name}" for axis in "xyzw"[: codec.count]]
            self._reading += [
                f"{given} = {value}",
                f"if {given}.__class__ is not tuple:",
                f"    if {given}.__class__ is ndarray and {given}.dtype.kind in 'fiu':",
                f"        {given} = {given}.tolist()",
                f"    elif {given}.__class__ is not list:",
                f"        {given} = components({given}, {where!r})",
                f"{', '.join(parts)} = {given}",
            ]
            self._add_numbers(parts, codec.leaf)
        else:
            self.lines.append(f"{given} = {value}")
            self._add_composite(name, codec, where)
            self.packed.append(name)
            self._format += f"{codec.size}s"
            self._arguments.append(f"packed_{name}")
        self._format += f"{gap}x"

    def _add_numbers(self, names: list[str], scalar: ScalarCodec) -> None:
        self._format += f"{len(names)}{scalar.code}"
        self._arguments += names
        self._numbers[scalar.dtype] += names

    def _add_composite(self, name: str, codec: Codec, where: str) -> None:
        given, packed = f"given_{name}", f"packed_{name}"
        general = (
            f"{packed} = {self.refer(f'codec_{name}', codec)}.pack({given}, {where!r})"
        )
        scalar = codec.leaf
        is_block = isinstance(codec, FixedArrayCodec | MatrixCodec)
        if not (is_block and isinstance(scalar, ScalarCodec)):
            self.lines.append(general)
            return
        exact = f"{given}.dtype is {self.refer(f'dtype_{name}', scalar.dtype)}"
        self.lines += [
            f"if type({given}) is not ndarray:",
            f"    {given} = codec_{name}.gather({given}, {where!r})",
            f"if {given}.shape != {codec.shape}:",
            f"    {general}",
        ]
        if codec.shape == codec.dtype.shape:  # no padding, and no matrix
            self.lines += [f"elif {exact}:", f"    {packed} = {given}.tobytes()"]
        elif (codec.size or 0) <= _MAX_SCRATCH:
            self._scratch[name] = codec
            self.lines += [
                f"elif {exact}:",
                f"    view_{name}[...] = {given}",
                f"    {packed} = bytes_{name}",
            ]
            if scalar.is_float:
                cast = f"checked(setitem, view_{name}, ..., {given})"
                self.lines += [
                    f"elif {given}.dtype is FLOAT64 or {given}.dtype.kind == 'f':",
                    "    try:",
                    f"        {cast}",
                    f"        {packed} = bytes_{name}",
                    "    except FloatingPointError:",
                    f"        {general}",
                ]
        self.lines += ["else:", f"    {general}"]

    def _type_tests(self) -> list[str]:
        """`struct` would take the real part of a complex, or a masked number.

        One test of a result is much faster than a test of each operand. The sums start
        from NaN so that numpy's scalars cannot overflow in them, and warn.
        """
        tests = []
        for dtype, names in self._numbers.items():
            for start in range(0, len(names), _MAX_TERMS):
                terms = names[start : start + _MAX_TERMS]
                result, python, numpy = " | ".join(terms), "int", "NUMPY_INTEGERS"
                if dtype.kind == "f":
                    result = " + ".join(["NAN", *terms])
                    python, numpy = "float", "NUMPY_FLOATS"
                cls = f"({result}).__class__"
                tests.append(f"({cls} is {python} or {cls} in {numpy})")
        return tests

    def finish(self, general: str) -> None:
        """`general` is the expression that packs through the codecs."""
        self.refer("pack_fields", struct.Struct(self._format).pack)
        fast = [f"return pack_fields({', '.join(self._arguments)})"]
        if self._scratch:
            # Taken from a pool and put back, so that no two threads ever share it.
            self.refer("pool", [])
            self.refer(
                "new_scratch",
                functools.partial(_new_scratch, [*self._scratch.values()]),
            )
            names = ", ".join(f"bytes_{name}, view_{name}" for name in self._scratch)
            self.lines[:0] = [
                "try:",
                "    scratch = pool.pop()",
                "except IndexError:",
                "    scratch = new_scratch()",
                f"checked, {names} = scratch",
            ]
            fast = [
                f"result = pack_fields({', '.join(self._arguments)})",
                "pool.append(scratch)",
                "return result",
            ]
        if not self._numbers:
            self.lines += fast
            return
        first_test, *other_tests = self._type_tests()
        self.lines += [
            "try:",
            *(f"    {line}" for line in self._reading),
            "    if (",
            f"        {first_test}",
            *(f"        and {test}" for test in other_tests),
            "    ):",
            *(f"        {line}" for line in fast),
            "except NOT_PLAIN:",
            "    pass",
            f"return {general}",
        ]


def pack_header(layout: StructLayout) -> Packer:
    """A struct's members of fixed size."""
    code = _Packer()
    for (_, name, codec, *_), gap in layout.gaps():
        code.add(name, f"self.{name}", codec, f"{layout.name}.{name}", gap)
    # Nothing is packed twice, or a refusal would take twice as long at each depth.
    packed = ", ".join(f"{name!r}: packed_{name}" for name in code.packed)
    code.finish(f"{code.refer('pack_header', layout.pack_header)}(self, {{{packed}}})")
    return code.compile(layout.name, "pack", "self")


def packer(codec: Codec, where: str) -> Packer:
    """`codec.pack(value, where)`, compiled for a type of fixed size."""
    if where not in codec.packers:
        code = _Packer()
        code.add("value", "value", codec, where, 0)
        code.finish(f"{code.refer('codec', codec)}.pack(value, {where!r})")
        if isinstance(codec, MatrixCodec) and not codec.padded:
            code.lines[:0] = [
                "if type(value) is ndarray and value.dtype is dtype_value:",
                f"    if value.shape == {codec.shape}:",
                "        return value.tobytes('F')  # by columns",
            ]
        codec.packers[where] = code.compile(where, "pack", "value")
    return codec.packers[where]


def unpack(layout: StructLayout) -> FunctionType:
    code = Function(new=object.__new__, layout=layout, TooShort=struct.error)
    formats, numbers, assignments = "<", [], []
    gaps = {member.attribute: gap for member, gap in layout.gaps()}
    for _, name, codec, offset, *_ in layout.members:
        if isinstance(codec, ScalarCodec):
            parts, formats = [f"number_{name}"], formats + codec.code
        elif isinstance(codec, VectorCodec):
            parts = [f"{axis}_{name}" for axis in "xyzw"[: codec.count]]
            formats += f"{codec.count}{codec.leaf.code}"
        else:
            parts, formats = [], f"{formats}{codec.size or 0}x"
        formats += f"{gaps.get(name, 0)}x"
        numbers += parts
        value = ", ".join(parts)
        if not parts:
            value = f"{code.refer(f'read_{name}', codec.read)}(data, offset + {offset})"
        assignments.append(f"self.{name} = {value}")
    code.refer("unpack_fields", struct.Struct(formats).unpack_from)
    size = layout.min_size
    checked = f"layout.bytes_of(data, offset, {size}, layout.name)"
    short = f" or len(data) - offset < {size}" if layout.tail else ""
    if layout.tail:
        code.lines += [
            "if not offset and layout.is_record(data):",
            "    return layout.from_record(data, cls)",
        ]
    code.lines += [
        f"if type(data) is not bytes or offset < 0{short}:",
        f"    if type(data) is not bytearray or not 0 <= offset <= len(data) - {size}:",
        f"        data, offset = {checked}, 0",
        "try:",
        f"    [{', '.join(numbers)}] = unpack_fields(data, offset)",
        "except TooShort:",
        f"    {checked}  # names the sizes",
        "    raise",
        "self = new(cls)",
        *assignments,
        "return self",
    ]
    return code.compile(layout.name, "unpack", "cls, data, offset=0")
