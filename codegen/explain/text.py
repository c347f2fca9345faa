"""`--explain`: layouts, bindings and entry points as text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..builder.memory import Loaded
from ..diagnostics import printable
from . import facts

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
    advice = facts.reorderings(model)
    yield printable(model.source.root.path), _CYAN
    for kind, cls in zip(model.structs, module.STRUCTS.values(), strict=True):
        title, headings, *rows = str(cls.layout).split("\n")
        yield from (("", ""), (title, _BOLD), (headings, _DIM))
        yield from ((row, "") for row in rows)
        if kind in advice:
            yield f"  {advice[kind]}", _YELLOW
    for heading, table in (
        ("bindings", facts.bindings(model)),
        ("entry points", facts.entry_points(model)),
        ("left out", model.left_out),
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
