"""The three ways in which Python reaches a scalar: dataclass, dtype and ctype."""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..emit.names import member_names
from ..model import Matrix, Struct
from .leaves import Leaf, PathStep, logical_steps


class Route(NamedTuple):
    name: str
    encode: Callable[[Sequence[Leaf], Sequence[float]], bytes]
    decode: Callable[[Sequence[Leaf], bytes], list[float]]


def _python_steps(leaf: Leaf, steps: Sequence[PathStep]) -> list[PathStep]:
    return [
        (
            member_names(type_)[step]
            if isinstance(type_, Struct) and isinstance(step, str)
            else step
        )
        for type_, step in zip(leaf.types, steps, strict=True)
    ]


def _with_cols(leaf: Leaf, steps: Sequence[PathStep]) -> list[PathStep]:
    """In a dtype and a ctype, a matrix is a struct with the one field `cols`."""
    found: list[PathStep] = []
    for type_, step in zip(leaf.types, steps, strict=True):
        found += ["cols", step] if isinstance(type_, Matrix) else [step]
    return found


def _get(value: Any, steps: Sequence[PathStep]) -> Any:
    for step in steps:
        value = getattr(value, step) if isinstance(step, str) else value[step]
    return value


def _set(value: Any, steps: Sequence[PathStep], number: Any) -> None:
    holder, last = _get(value, steps[:-1]), steps[-1]
    if isinstance(last, str):
        setattr(holder, last, number)
    elif isinstance(holder, tuple):
        _set(value, steps[:-1], (*holder[:last], number, *holder[last + 1 :]))
    else:
        holder[last] = number


def _dataclass(cls: Any, size: int) -> Route:
    def encode(leaves: Sequence[Leaf], numbers: Sequence[float]) -> bytes:
        value = cls.unpack(bytes(size))
        for leaf, number in zip(leaves, numbers, strict=True):
            _set(value, _python_steps(leaf, logical_steps(leaf)), number)
        return bytes(value.pack())

    def decode(leaves: Sequence[Leaf], data: bytes) -> list[float]:
        value = cls.unpack(data)
        return [
            _get(value, _python_steps(leaf, logical_steps(leaf))) for leaf in leaves
        ]

    return Route("dataclass", encode, decode)


def _in_place(
    name: str, size: int, locate: Callable[[bytearray, Leaf], tuple[Any, Any]]
) -> Route:
    """`locate` gives a reader and a writer for one scalar in the bytes."""

    def encode(leaves: Sequence[Leaf], numbers: Sequence[float]) -> bytes:
        data = bytearray(size)
        for leaf, number in zip(leaves, numbers, strict=True):
            locate(data, leaf)[1](number)
        return bytes(data)

    def decode(leaves: Sequence[Leaf], data: bytes) -> list[float]:
        copy = bytearray(data)
        return [locate(copy, leaf)[0]() for leaf in leaves]

    return Route(name, encode, decode)


def routes(cls: Any, size: int) -> list[Route]:
    """For `size` bytes that start with one value of `cls`."""
    layout = cls.layout

    def enter(leaf: Leaf, steps: list[PathStep]) -> tuple[Any, int, list[PathStep]]:
        """The dtype and ctype stop at a runtime-sized tail; go on at its element."""
        if layout.tail and leaf.steps[0] == layout.members[-1].name:
            offset = layout.offsets[leaf.steps[0]] + leaf.steps[1] * layout.tail_stride
            return layout.tail.element, offset, steps[2:]
        return cls, 0, steps

    def by_dtype(data: bytearray, leaf: Leaf) -> tuple[Any, Any]:
        owner, offset, steps = enter(leaf, _with_cols(leaf, leaf.steps))
        view: Any = np.ndarray((), owner.dtype, data, offset)
        for step in steps:
            view = view[step] if isinstance(step, str) else view[step, ...]
        return view.item, view.fill

    def by_ctype(data: bytearray, leaf: Leaf) -> tuple[Any, Any]:
        owner, offset, steps = enter(
            leaf, _with_cols(leaf, _python_steps(leaf, leaf.steps))
        )
        holder: ctypes.Array[Any] = (owner.ctype * 1).from_buffer(data, offset)
        steps = [0, *steps]
        if leaf.scalar.name == "f16":  # the field holds its bits
            return (
                lambda: np.uint16(_get(holder, steps)).view(np.float16).item(),
                lambda x: _set(holder, steps, np.float16(x).view(np.uint16).item()),
            )
        return lambda: _get(holder, steps), lambda x: _set(holder, steps, x)

    return [
        _dataclass(cls, size),
        _in_place("dtype", size, by_dtype),
        _in_place("ctype", size, by_ctype),
    ]
