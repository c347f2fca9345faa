"""`--explain`: layouts, bindings and entry points as text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..builder.loading import Loaded
from ..diagnostics import printable
from . import summary

_BOLD, _DIM, _YELLOW, _CYAN = "1", "2", "33", "1;36"


def _columns(rows: Sequence[tuple[str, ...]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width
        )
        yield ("  " + "  ".join(cells)).rstrip()


def _lines(loaded: Loaded) -> Iterator[tuple[str, str]]:
    """Each line, with its style."""
    model, module = loaded
    advice = summary.reorderings(model)
    yield printable(model.source.root.path), _CYAN
    for struct, cls in zip(model.structs, module.STRUCTS.values(), strict=True):
        title, headings, *rows = str(cls.layout).split("\n")
        yield from (("", ""), (title, _BOLD), (headings, _DIM))
        yield from ((row, "") for row in rows)
        if struct in advice:
            yield f"  {advice[struct]}", _YELLOW
    for heading, table in (
        ("bindings", summary.bindings(model)),
        ("entry points", summary.entry_points(model)),
        ("left out", summary.left_out(model)),
    ):
        if table:
            yield from (("", ""), (heading, _BOLD))
            yield from ((line, "") for line in _columns(table))


def explain(shaders: Sequence[Loaded], colour: bool) -> str:
    return "\n\n".join(
        "\n".join(
            f"\x1b[{style}m{line}\x1b[0m" if colour and style else line
            for line, style in _lines(loaded)
        )
        for loaded in shaders
    )
