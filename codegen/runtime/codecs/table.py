"""A struct's layout as a table, in text and in HTML."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from .members import StructCodec

Grid: TypeAlias = Sequence[Sequence[str]]
"""The headings, and then the rows."""
_HEADINGS = ("offset", "size", "align", "type", "member", "padding")
_TEXT_COLUMNS = (3, 4)


class Row(NamedTuple):
    offset: int
    size: int | None
    align: int
    type: str
    member: str
    padding: int
    """Unused bytes between this member and the next."""
    inner_padding: int = 0


def rows(layout: StructCodec) -> list[Row]:
    found = []
    for (name, _, codec, offset, align, *_), gap in layout.gaps():
        unused = (codec.size or 0) - codec.used
        found.append(Row(offset, codec.size, align, codec.name, name, gap, unused))
    if tail := layout.tail:
        last, spelling = layout.members[-1], f"{tail.name}, stride {tail.stride}"
        found.append(Row(last.offset, None, last.align, spelling, last.name, 0))
    return found


def _title(layout: StructCodec) -> str:
    extent = "runtime-sized" if layout.size is None else f"{layout.size} bytes"
    padding = waste(rows(layout))
    return f"struct {layout.name}: {extent}, align {layout.align}, {padding}"


def waste(rows: Sequence[Row]) -> str:
    inner = sum(row.inner_padding for row in rows)
    total = f"{inner + sum(row.padding for row in rows)} bytes of padding"
    return f"{total} ({inner} inside members)" if inner else total


def _cells(row: Row) -> list[str]:
    size = "-" if row.size is None else row.size
    cells = (row.offset, size, row.align, row.type, row.member, row.padding or "")
    return [str(cell) for cell in cells]


def text(layout: StructCodec) -> str:
    grid = [_HEADINGS, *map(_cells, rows(layout))]
    return as_text(_title(layout), grid, _TEXT_COLUMNS)


def html(layout: StructCodec) -> str:
    return as_html(_title(layout), [_HEADINGS, *map(_cells, rows(layout))])


def as_text(title: str, grid: Grid, text_columns: Sequence[int]) -> str:
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    lines = [title]
    for cells in grid:
        padded = (
            cell.ljust(widths[i]) if i in text_columns else cell.rjust(widths[i])
            for i, cell in enumerate(cells)
        )
        lines.append(("  " + "  ".join(padded)).rstrip())
    return "\n".join(lines)


def as_html(title: str, grid: Grid) -> str:
    from html import escape

    def line(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(c)}</{tag}>" for c in cells) + "</tr>"

    caption = f"<caption>{escape(title)}</caption>"
    body = "".join(line("td", cells) for cells in grid[1:])
    return f"<table>{caption}{line('th', grid[0])}{body}</table>"
