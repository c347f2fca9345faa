# wgsl-codegen runtime: copied into generated packages, where edits are lost.
"""Straight-line `pack`, `unpack` and `from_columns` for one struct.

Like the `__init__` of a dataclass, each is compiled from source text, here on first
use. They only handle values that are plainly right. Anything else, and so every error,
goes to the general code, which alone decides what is allowed.

Names in the text start with two underscores, as no WGSL name can.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from .base import Type
from .bulk import MANY
from .composites import FixedArray, Matrix, Vector
from .layout import Layout
from .memory import overflow_raises
from .scalars import Scalar

_MAX_RUNS = 16  # padded rows that are worth passing to struct.pack one by one
_REAL = frozenset(
    {float, int, bool, *(np.dtype(code).type for code in "?bBhHiIlLqQefd")}
)
ABSENT: Any = object()


class _Function:
    """Source text, and the objects that it refers to."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._scope: dict[str, Any] = {
            "__type": type,
            "__ndarray": np.ndarray,
            "__Exception": Exception,
        }

    def name(self, value: object) -> str:
        name = f"__k{len(self._scope)}"
        self._scope[name] = value
        return name

    def compile(self, layout: Layout, name: str, template: str, depth: int) -> Any:
        body = ("\n" + "    " * depth).join(self.lines) or "pass"
        text = template.replace("<body>", body)
        code = compile(text, f"<{layout.name}.{name}>", "exec")
        exec(code, self._scope)  # noqa: S102
        return self._scope[name]


def _components(value: Any) -> Any:
    """A vector's numbers. Sets, mappings and strings come out as no sequence."""
    return value if type(value) is list else np.asarray(value).tolist()


def _dense_bytes(kind: Type, order: Any) -> Callable[[Any], bytes]:
    dtype, shape = kind.leaf.dtype, kind.shape
    is_float = dtype.kind == "f"

    def dense(value: Any) -> bytes:
        column = np.asarray(value)
        if is_float and column.dtype.kind in "fi" and column.shape == shape:
            return overflow_raises().run(column.astype, dtype).tobytes(order)
        return kind.check(value, "").tobytes(order)

    return dense


def _runs(kind: Type) -> FixedArray | None:
    """`kind` as an array of scalars or vectors, if it is one in memory."""
    array = kind.cols if isinstance(kind, Matrix) else kind
    if (
        isinstance(array, FixedArray)
        and isinstance(array.element, Scalar | Vector)
        and (not array.padded or array.count <= _MAX_RUNS)
    ):
        return array
    return None


def _pack_member(code: _Function, kind: Type, local: str) -> tuple[str, list[str]]:
    """Add lines that prepare `local`; give its `struct` format and arguments."""
    if isinstance(kind, Scalar):
        return kind.code, [local]
    if isinstance(kind, Vector):
        parts = [f"{local}_{i}" for i in range(kind.count)]
        code.lines.append(
            f"{', '.join(parts)} = {local} if __type({local}) is tuple "
            f"else {code.name(_components)}({local})"
        )
        return kind.leaf.code * kind.count, parts
    if array := _runs(kind):
        order = "F" if isinstance(kind, Matrix) else "C"
        dense = (
            f"{local}.tobytes('{order}') if __type({local}) is __ndarray "
            f"and {local}.dtype is {code.name(kind.leaf.dtype)} "
            f"and {local}.shape == {kind.shape} "
            f"else {code.name(_dense_bytes(kind, order))}({local})"
        )
        if not array.padded:
            return f"{array.size}s", [dense]
        run = array.element.size or 0
        parts = [f"{local}_{i}" for i in range(array.count)]
        split = code.name(struct.Struct(f"{run}s" * array.count).unpack)
        code.lines.append(f"{', '.join(parts)}, = {split}({dense})")
        return f"{run}s{array.stride - run}x" * array.count, parts
    packed = f"{code.name(kind.pack)}({local}, '')"
    if isinstance(kind, Layout):
        own = code.name(kind.value_class)
        packed = f"{local}.pack() if __type({local}) is {own} else {packed}"
    return f"{kind.size}s", [packed]


def pack_header(layout: Layout) -> Any:
    code, formats, arguments = _Function(), "<", []
    floats: list[str] = []
    for i, (member, gap) in enumerate(layout.gaps()):
        code.lines.append(f"v{i} = self.{member.attribute}")
        format, parts = _pack_member(code, member.type, f"v{i}")
        formats += f"{format}{gap}x"
        arguments += parts
        floats += parts if format[0] in "efd" else []
    pack = f"return {code.name(struct.Struct(formats).pack)}({', '.join(arguments)})"
    # `struct` would take the real part of a numpy complex, or the number in an array.
    real = code.name(_REAL)
    tests = [f"(__type({x}) is float or __type({x}) in {real})" for x in floats]
    code.lines.append(f"if {' and '.join(tests)}: {pack}" if tests else pack)
    template = f"""
def pack(self):
    try:
        <body>
    except __Exception:
        pass
    return {code.name(layout.pack_header)}(self)"""
    return code.compile(layout, "pack", template, 2)


def unpack(layout: Layout) -> Any:
    code, formats, numbers = _Function(), "<", []
    for i, (member, gap) in enumerate(layout.gaps()):
        kind = member.type
        if isinstance(kind, Scalar | Vector):
            parts = [f"v{i}_{j}" for j in range(math.prod(kind.shape))]
            formats += f"{len(parts)}{member.type.leaf.code}{gap}x"  # type: ignore[attr-defined]
            numbers += parts
            value = ", ".join(parts)
        else:
            formats += f"{(kind.size or 0) + gap}x"
            value = f"{code.name(kind.read)}(data, offset + {member.offset})"
        code.lines.append(f"self.{member.attribute} = {value}")
    if layout.tail:
        last = layout.members[-1]
        value = f"{code.name(last.type.read)}(data, offset + {last.offset})"
        code.lines.append(f"self.{last.attribute} = {value}")
    size, unpack_from = layout.min_size, code.name(struct.Struct(formats).unpack_from)
    template = f"""
def unpack(cls, data, offset=0):
    if (
        __type(data) not in {code.name({bytes, bytearray})}
        or offset < 0
        or len(data) - offset < {size}
    ):
        data, offset = {code.name(layout.bytes_of)}(data, offset, {size}), 0
    [{", ".join(numbers)}] = {unpack_from}(data, offset)
    self = {code.name(object.__new__)}(cls)
    <body>
    return self"""
    return code.compile(layout, "unpack", template, 1)


def _store_short_column(code: _Function, name: str, local: str, kind: Type) -> None:
    memory = f"__raw[{name!r}]"
    shape = f"(__n, {', '.join(map(str, kind.shape))})"
    code.lines.append(f"if {local} is __absent: pass")
    if isinstance(kind, Scalar | Vector | Matrix):
        scalar = kind if isinstance(kind, Scalar) else kind.leaf
        target = memory
        if isinstance(kind, Matrix):
            target = f"{memory}['cols'].swapaxes(1, 2)[:, :{kind.shape[0]}]"
        full = f"__type({local}) is __ndarray and {local}.shape == {shape}"
        exact = f"{local}.dtype is {code.name(scalar.dtype)}"
        if scalar.is_float:
            exact = f"({exact} or {local}.dtype.kind in 'fiu')"
        code.lines.append(f"elif {full} and {exact}: {target} = {local}")
        if isinstance(kind, Scalar):
            # numpy refuses Python integers that are out of range.
            python = code.name(float if kind.is_float else int)
            code.lines.append(f"elif __type({local}) is {python}: {target} = {local}")
        if not scalar.is_float:
            integers = f"__n < 48 and {full} and {local}.dtype.kind in 'iu'"
            code.lines.append(f"elif {integers}: {target} = {local}.tolist()")
    check = f"{code.name(kind.check)}({local}, '', (__n,))"
    code.lines.append(f"else: {code.name(kind.store)}({memory}, {check})")


def from_columns(layout: Layout, general: Callable[..., Any]) -> Any:
    """The `__init__` of a typed array. Short ndarrays skip the `general` planning."""
    code = _Function()
    names = list(layout.by_attribute)
    for _, local, kind, *_ in layout.members:
        code.lines.append(
            f"if __n is None and __type({local}) is __ndarray "
            f"and {local}.ndim == {len(kind.shape) + 1}: __n = __len({local})"
        )
    code.lines += [
        f"if __n is None or __n >= {MANY}: return None",
        f"__raw = {code.name(np.zeros)}(__n, {code.name(layout.dtype)})",
    ]
    for name, local, kind, *_ in layout.members:
        _store_short_column(code, name, local, kind)
    template = f"""
__absent, __len = {code.name(ABSENT)}, len
def __short({", ".join(names)}):
    __n = None
    <body>
    return __raw
def from_columns(__self, *, {", ".join(f"{n}=__absent" for n in names)}, **__unknown):
    try:
        __raw = {code.name(overflow_raises)}().run(__short, {", ".join(names)})
    except __Exception:
        __raw = None
    if __raw is None or __unknown:
        __columns = {{{", ".join(f"{n!r}: {n}" for n in names)}, **__unknown}}
        __raw = {code.name(general)}({code.name(layout)}, __columns)
    __self._raw = __raw"""
    return code.compile(layout, "from_columns", template, 1)


class OnFirstUse:
    """A method that is compiled when it is first looked up, and then replaces this."""

    def __init__(self, owner: Any, name: str, build: Callable[[], Any]) -> None:
        self._owner, self._name, self._build = owner, name, build
        setattr(owner, name, self)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        method = self._build()
        setattr(self._owner, self._name, method)
        return method.__get__(instance, owner)
