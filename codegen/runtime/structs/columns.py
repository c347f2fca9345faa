"""`from_columns`: compiled for short ndarrays, and general for everything else."""

from __future__ import annotations

import functools
import operator
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..codecs import bulk
from ..codecs.base import Codec
from ..codecs.composites import MatrixCodec, VectorCodec
from ..codecs.layout import StructLayout
from ..codecs.ndarrays import NDArray, overflow_raises
from ..codecs.scalars import ScalarCodec
from .compiled import Function, scalar_of

_ABSENT: Any = object()


def _interleave(layout: StructLayout, columns: Mapping[str, Any]) -> NDArray:
    given, count = [], None
    for attribute, value in columns.items():
        member = layout.member(attribute)
        if value is not _ABSENT:
            where = f"{layout.name}.{attribute}"
            column = member.type.gather(value, where)
            if column.shape == (0,):
                column = column.reshape(0, *member.type.shape)
            if count is None and column.ndim == len(member.type.shape) + 1:
                count = len(column)
            given.append((member, column, where))
    for member, column, where in given:
        member.type.require_shape(
            column.shape, where, () if count is None else (count,)
        )
    if count is None:
        raise ValueError(
            f"{layout.name}.from_columns: expected a column with a value for each "
            f"item, got only single values. Use {layout.name}.zeros(n) and assign them"
        )
    records = np.zeros(count, layout.dtype)
    jobs = [(m.type, records[m.name], column, where) for m, column, where in given]
    bulk.fill(count, jobs)
    return records


def _numeric_cases(
    code: Function, name: str, local: str, codec: Codec
) -> dict[str, str]:
    """What to do with a scalar, vector or matrix member, by condition."""
    scalar, holder, key = scalar_of(codec), "__raw", repr(name)
    if isinstance(codec, MatrixCodec):
        holder = f"__raw[{key}]['cols'].swapaxes(1, 2)"
        key = code.name(np.s_[:, : codec.shape[0]])
    assign = f"{holder}[{key}] = {local}"
    shape = f"(__n, {', '.join(map(str, codec.shape))})" if codec.shape else "(__n,)"
    dtype = code.name(scalar.dtype)
    if scalar.is_float:
        fits = f"{local}.dtype.kind in 'fiu'"
        run, setitem = code.name(overflow_raises), code.name(operator.setitem)
        cast = f"{run}().run({setitem}, {holder}, {key}, {local})"
    else:
        low, high = scalar.integer_range
        fits = (
            f"{local}.dtype.kind in 'iu' and {low} <= {local}.item({local}.argmin()) "
            f"and {local}.item({local}.argmax()) <= {high}"
        )
        cast = assign
    full = f"__type({local}) is __ndarray and {local}.shape == {shape}"
    cases = {f"__full and {local}.dtype is {dtype}": assign, f"__full and {fits}": cast}
    code.lines.append(f"__full = {full}")
    if isinstance(codec, ScalarCodec):  # numpy refuses Python integers that do not fit
        python = code.name({int, float} if scalar.is_float else {int})
        cases[f"__type({local}) in {python}"] = cast
    elif isinstance(codec, VectorCodec):
        pack = code.name(struct.Struct(f"<{codec.count}{scalar.code}").pack)
        one = f"__ndarray({codec.count}, {dtype}, {pack}(*{local}))"
        cases[f"__type({local}) is tuple"] = f"{holder}[{key}] = {one}"
    return cases


def _store_member(code: Function, name: str, local: str, codec: Codec) -> None:
    code.lines.append(f"if {local} is not __absent:")
    start, memory, cases = len(code.lines), f"__raw[{name!r}]", {}
    if isinstance(codec, ScalarCodec | VectorCodec | MatrixCodec):
        cases = _numeric_cases(code, name, local, codec)
    elif isinstance(codec, StructLayout):
        own = f"__type({local}) is {code.name(codec.array_class)}"
        copy = f"{code.name(codec.copy)}({memory}, {local}._raw)"
        cases = {f"{own} and {local}._raw.shape == (__n,)": copy}
    check = f"{code.name(codec.check)}({local}, '', (__n,))"
    cases["True"] = f"{code.name(codec.store)}({memory}, {check})"
    for number, (condition, action) in enumerate(cases.items()):
        code.lines.append(f"{'elif' if number else 'if'} {condition}: {action}")
    code.lines[start:] = [f"    {line}" for line in code.lines[start:]]


def from_columns(layout: StructLayout) -> Any:
    code = Function()
    for _, local, codec, *_ in layout.members:
        code.lines.append(
            f"if __n < 0 and __type({local}) is __ndarray "
            f"and {local}.ndim == {len(codec.shape) + 1}: __n = __len({local})"
        )
    memory = f"{code.name(bytearray)}(__n * {layout.size})"
    code.lines += [
        f"if __unknown or not 0 <= __n < {bulk.MANY}: raise __Exception",
        f"__raw = __ndarray(__n, {code.name(layout.dtype)}, {memory})",
    ]
    for name, local, codec, *_ in layout.members:
        _store_member(code, name, local, codec)
    keywords = ", ".join(f"{name}=__absent" for name in layout.by_attribute)
    columns = ", ".join(f"{name!r}: {name}" for name in layout.by_attribute)
    general = code.name(functools.partial(_interleave, layout))
    template = f"""
__absent = {code.name(_ABSENT)}
def from_columns(*, {keywords}, **__unknown):
    __n = -1
    try:
        <body>
    except __Exception:
        __raw = None
    if __raw is None:
        __raw = {general}({{{columns}, **__unknown}})
    __array = {code.name(object.__new__)}({code.name(layout.array_class)})
    __array._raw = __raw
    return __array"""
    return code.compile(layout, "from_columns", template, 2)
