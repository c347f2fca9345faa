"""Cut a struct into rows of 16 bytes, for drawing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..layout.types import round_up
from ..model import Array, Matrix, Member, Sequence, Struct, Type, innermost

ROW = 16
_SHOWN_ELEMENTS = 4
PORTABLE_ALIGNMENT = 256


class Block(NamedTuple):
    start: int
    end: int
    label: str = ""
    """Empty for padding."""
    type: str = ""
    colour: int = 0
    style: str = "pad"
    """pad, value, nested, folded or tail."""
    inner: Struct | None = None


class Cell(NamedTuple):
    width: int
    block: Block


class Row(NamedTuple):
    offset: int
    cells: list[Cell]
    repeats: int = 1
    """How many rows this one stands for."""


def _pieces(
    kind: Type, start: int, label: str, colour: int, depth: int = 0
) -> Iterator[Block]:
    leaf = innermost(kind)
    inner = leaf if isinstance(leaf, Struct) else None
    # A matrix is only worth splitting to show the padding after its columns.
    splits = isinstance(kind, Array) or (
        isinstance(kind, Matrix) and kind.element.count == 3
    )
    if not isinstance(kind, Sequence) or not splits or depth > 1:
        style = "nested" if inner else "value"
        yield Block(start, start + kind.size, label, kind.name, colour, style, inner)
        return
    count = kind.count or 2
    shown = count if count <= _SHOWN_ELEMENTS else 2
    for index in range(shown):
        at = start + index * kind.stride
        yield from _pieces(kind.element, at, f"{label}[{index}]", colour, depth + 1)
    at, element = start + shown * kind.stride, kind.element.name
    if not kind.count:
        end = round_up(ROW, at + 1)
        yield Block(
            at,
            end,
            f"{label}[…]",
            f"every {kind.stride} bytes, to the end",
            colour,
            "tail",
        )
    elif shown < count:
        label = f"{label}[{shown}…{count - 1}]"
        yield Block(at, start + kind.size, label, element, colour, "folded", inner)


def _blocks(members: tuple[Member, ...], size: int) -> Iterator[Block]:
    end = 0
    for number, member in enumerate(members):
        for block in _pieces(member.type, member.offset, member.name, number % 8):
            if block.start > end:
                yield Block(end, block.start)
            yield block
            end = block.end
    if size > end:
        yield Block(end, size)


def rows_of(kind: Struct) -> list[Row]:
    rows: list[Row] = []
    for block in _blocks(kind.members, 0 if kind.runtime_sized else kind.size):
        at = block.start
        while at < block.end:
            whole = (block.end - at) // ROW if at % ROW == 0 else 0
            if at % ROW == 0:
                rows.append(Row(at, [], max(1, whole)))
            end = at + whole * ROW if whole else min(block.end, round_up(ROW, at + 1))
            rows[-1].cells.append(Cell(min(ROW, end - at), block))
            at = end
    return rows


def slot_stride(kind: Type) -> int:
    """Of a dynamic variable, on a device with WebGPU's default alignment."""
    return round_up(PORTABLE_ALIGNMENT, kind.size)
