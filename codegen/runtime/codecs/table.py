"""A struct's layout as a table, in text and in HTML."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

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


def _title(name: str, size: int | None, align: int, rows: Sequence[Row]) -> str:
    extent = "runtime-sized" if size is None else f"{size} bytes"
    return f"struct {name}: {extent}, align {align}, {waste(rows)}"


def waste(rows: Sequence[Row]) -> str:
    inner = sum(row.inner_padding for row in rows)
    total = inner + sum(row.padding for row in rows)
    return f"{total} bytes of padding" + f" ({inner} inside members)" * bool(inner)


def _cells(row: Row) -> list[str]:
    size = "-" if row.size is None else row.size
    cells = (row.offset, size, row.align, row.type, row.member, row.padding or "")
    return [str(cell) for cell in cells]


def text(name: str, size: int | None, align: int, rows: Sequence[Row]) -> str:
    grid = [list(_HEADINGS), *map(_cells, rows)]
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    lines = [_title(name, size, align, rows)]
    for cells in grid:
        padded = (
            cell.ljust(widths[i]) if i in _TEXT_COLUMNS else cell.rjust(widths[i])
            for i, cell in enumerate(cells)
        )
        lines.append(("  " + "  ".join(padded)).rstrip())
    return "\n".join(lines)


def html(name: str, size: int | None, align: int, rows: Sequence[Row]) -> str:
    from html import escape

    def line(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(c)}</{tag}>" for c in cells) + "</tr>"

    caption = f"<caption>{escape(_title(name, size, align, rows))}</caption>"
    body = "".join(line("td", _cells(row)) for row in rows)
    return f"<table>{caption}{line('th', _HEADINGS)}{body}</table>"
