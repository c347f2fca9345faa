"""Turn what a user gives for structs into records, matching members by name."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..foreign import refuse_foreign
from . import bulk
from .base import Codec
from .composites import FixedArrayCodec, MatrixCodec
from .convert import as_array, ragged, require_complete
from .elements import View
from .members import StructCodec, StructData
from .ndarrays import NDArray, inside

_BATCH = 1024  # packed items that still fit the cache


def is_table(value: object) -> bool:
    """Whether it has named columns, as a DataFrame does."""
    return hasattr(type(value), "columns") and not isinstance(value, StructData)


def gather(layout: StructCodec, value: object, where: str) -> NDArray:
    """The result may share memory with `value`."""
    if layout.accepts(value):
        if isinstance(value, View):
            return value._raw
        return np.ndarray((), layout.dtype, layout.pack(value, where))
    if isinstance(value, np.ndarray | np.void):
        require_complete(value, where)
        if value.dtype.names:
            return _from_fields(layout, as_array(value, where), where)
        if value.dtype == object and value.ndim:
            value = value.tolist()
    if isinstance(value, list | tuple):
        return _from_items(layout, value, where)
    refuse_foreign(value, where)
    if is_table(value):
        return _from_table(layout, value, where)
    raise layout.wrong_layout(value, where)


def from_columns(
    layout: StructCodec, columns: Mapping[str, object], where: str
) -> NDArray:
    """`columns` has a column, or one value for all items, by attribute."""
    given, count, members = [], None, layout.by_attribute
    for attribute, value in columns.items():
        member = members.get(attribute) or layout.member(attribute)
        codec, at = member.type, f"{where}.{attribute}"
        if type(value) is np.ndarray and value.dtype in codec.direct_dtypes:
            column = value
        else:
            column = codec.gather(value, at)
        shape = column.shape
        if shape == (0,):
            column = column.reshape(shape := (0, *codec.shape))
        if count is None and len(shape) == len(codec.shape) + 1:
            count = shape[0]
        given.append((codec, member.name, column, at))
    if count is None:
        for codec, _, column, at in given:
            if column.ndim > len(codec.shape):
                flat = ", ".join(map(str, (-1, *codec.shape)))
                raise ValueError(
                    f"{at}: a column has one dimension of items, got shape "
                    f"{column.shape} for {codec.name}. Flatten it with reshape({flat})"
                )
            codec.require_shape(column.shape, at)
        raise ValueError(
            f"{where}.from_columns: expected a column with a value for each item, got "
            f"only single values. Use {layout.name}.zeros(n) and assign them"
        )
    records, jobs, lead = np.zeros(count, layout.dtype), [], (count,)
    for codec, name, column, at in given:
        if column.shape != lead + codec.shape:
            codec.require_shape(column.shape, at, lead)
        jobs.append((codec, records[name], column, at))
    bulk.fill(count, jobs)
    return records


def _from_items(layout: StructCodec, items: Sequence[object], where: str) -> NDArray:
    if set(map(type, items)) <= {layout.value_class}:
        return _from_values(layout, items, where)
    parts = [gather(layout, item, f"{where}[{i}]") for i, item in enumerate(items)]
    if len({part.shape for part in parts}) > 1:
        raise ragged(where)
    records = np.empty((len(parts), *parts[0].shape), layout.dtype)
    for i, part in enumerate(parts):
        layout.copy(records[i, ...], part)
    return records


def _from_values(layout: StructCodec, values: Sequence[Any], where: str) -> NDArray:
    records = np.empty(len(values), layout.dtype)
    data, size = records.view(np.uint8).data, layout.header_size
    for start in range(0, len(values), _BATCH):
        batch = values[start : start + _BATCH]
        rest = iter(batch)
        try:
            packed = b"".join(map(layout.value_class.pack, rest))
        except (TypeError, ValueError) as error:
            index = start + len(batch) - operator.length_hint(rest) - 1
            raise inside(f"{where}[{index}]", error) from None
        data[start * size : start * size + len(packed)] = packed
    return records


def _from_fields(layout: StructCodec, source: NDArray, where: str) -> NDArray:
    if source.dtype == layout.dtype:
        return source
    fields = {name: source.dtype[name] for name in source.dtype.names or ()}
    named = [n for n, d in fields.items() if d.base.kind != "V" or d.base.names]
    _require_names(layout, named, layout.offsets, where)
    records = np.zeros(source.shape, layout.dtype)
    for name, attribute, codec, *_ in layout.members:
        field, at = source[name], f"{where}.{attribute}"
        if fields[name] == codec.dtype:
            field = codec.logical(field)
        elif _holds_square_matrices(codec) and field.dtype.kind != "O":
            raise TypeError(
                f"{at}: a square matrix in your own dtype could be in memory order or "
                "in mathematical order. If the array's bytes are right for the shader "
                'already, use from_buffer(array.view("u1")). For mathematical order, '
                "where the shader's m * v is numpy's m @ v, use from_columns"
            )
        column = codec.gather(field, at)
        codec.require_shape(column.shape[source.ndim :], at)
        codec.store(records[name], codec.narrow(column, at))
    return records


def _holds_square_matrices(codec: Codec) -> bool:
    while isinstance(codec, FixedArrayCodec):
        codec = codec.element
    return isinstance(codec, MatrixCodec) and codec.shape[0] == codec.shape[1]


def _from_table(layout: StructCodec, table: Any, where: str) -> NDArray:
    """A column has its member's Python name or, failing that, its WGSL name."""
    is_arrow = hasattr(type(table), "column_names")  # its `columns` are the data
    names = [str(name) for name in (table.column_names if is_arrow else table.columns)]
    attributes = {member.name: member.attribute for member in layout.members}
    attributes |= {attribute: attribute for attribute in layout.by_attribute}
    given = [attributes.get(name, name) for name in names]
    _require_names(layout, given, layout.by_attribute, where)
    columns = {}
    for attribute, name in zip(given, names, strict=True):
        codec, at = layout.member(attribute).type, f"{where}.{attribute}"
        column = columns[attribute] = codec.gather(table[name], at)
        if len(column):  # three numbers in three rows are not one vec3 for all
            codec.require_shape(column.shape[1:], at)
    return from_columns(layout, columns, where)


def _require_names(
    layout: StructCodec, given: Sequence[str], wanted: Iterable[str], where: str
) -> None:
    if sorted(given) != sorted(wanted):
        raise TypeError(
            f"{where}: expected the fields of {layout.name} ({', '.join(wanted)}), got "
            f"{', '.join(given)}. For only some members, use from_columns"
        )
