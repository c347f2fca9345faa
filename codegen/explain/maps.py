"""Cut a struct into rows of 16 bytes, for drawing."""

from collections.abc import Iterator
from enum import StrEnum, auto
from typing import NamedTuple

from ..layout.types import round_up
from ..model import Array, Indexable, Matrix, Member, Struct, Type, innermost

ROW = 16
_SHOWN_ELEMENTS = 4
PORTABLE_ALIGNMENT = 256


class Style(StrEnum):
    """A class in page.css."""

    PAD = auto()
    VALUE = auto()
    NESTED = auto()
    FOLDED = auto()
    TAIL = auto()


class Region(NamedTuple):
    start: int
    end: int
    label: str = ""
    """Empty for padding."""
    type: str = ""
    colour: int = 0
    style: Style = Style.PAD
    inner: Struct | None = None


class Cell(NamedTuple):
    width: int
    region: Region


class MapRow(NamedTuple):
    offset: int
    cells: list[Cell]
    repeats: int = 1
    """How many rows this one stands for."""


def _pieces(
    type_: Type, start: int, label: str, colour: int, depth: int = 0
) -> Iterator[Region]:
    leaf = innermost(type_)
    inner = leaf if isinstance(leaf, Struct) else None
    # A matrix is only worth splitting to show the padding after its columns.
    splits = isinstance(type_, Array) or (
        isinstance(type_, Matrix) and type_.element.count == 3
    )
    if not isinstance(type_, Indexable) or not splits or depth > 1:
        style = Style.NESTED if inner else Style.VALUE
        yield Region(start, start + type_.size, label, type_.name, colour, style, inner)
        return
    count = type_.count or 2
    shown = count if count <= _SHOWN_ELEMENTS else 2
    for index in range(shown):
        at = start + index * type_.stride
        yield from _pieces(type_.element, at, f"{label}[{index}]", colour, depth + 1)
    at, element = start + shown * type_.stride, type_.element.name
    if not type_.count:
        end = round_up(ROW, at + 1)
        yield Region(
            at,
            end,
            f"{label}[…]",
            f"every {type_.stride} bytes, to the end",
            colour,
            Style.TAIL,
        )
    elif shown < count:
        label = f"{label}[{shown}…{count - 1}]"
        yield Region(
            at, start + type_.size, label, element, colour, Style.FOLDED, inner
        )


def _regions(members: tuple[Member, ...], size: int) -> Iterator[Region]:
    end = 0
    for number, member in enumerate(members):
        for region in _pieces(member.type, member.offset, member.name, number % 8):
            if region.start > end:
                yield Region(end, region.start)
            yield region
            end = region.end
    if size > end:
        yield Region(end, size)


def rows_of(struct: Struct) -> list[MapRow]:
    rows: list[MapRow] = []
    for region in _regions(struct.members, 0 if struct.runtime_sized else struct.size):
        at = region.start
        while at < region.end:
            whole = (region.end - at) // ROW if at % ROW == 0 else 0
            if at % ROW == 0:
                rows.append(MapRow(at, [], max(1, whole)))
            end = at + whole * ROW if whole else min(region.end, round_up(ROW, at + 1))
            rows[-1].cells.append(Cell(min(ROW, end - at), region))
            at = end
    return rows


def slot_stride(type_: Type) -> int:
    """Of a dynamic variable, on a device with WebGPU's default alignment."""
    return round_up(PORTABLE_ALIGNMENT, type_.size)
