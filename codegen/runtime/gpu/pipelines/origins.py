"""Point a compiler's complaint about `SOURCE` at the file that the author wrote."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..device.quirks import Complaint


class LineOrigin(NamedTuple):
    """Where the lines of `SOURCE` from `start` on were written."""

    start: int
    file: str
    line: int
    exact: bool = True
    """If not, a linker rewrote them, and all stand for that one line."""


def origin_of(number: int, origins: Sequence[LineOrigin]) -> tuple[str, int, bool]:
    """The file and line of a line of `SOURCE`, and whether they are exact."""
    start, file, line, exact = next(o for o in reversed(origins) if o.start <= number)
    return file, line + number - start if exact else line, exact


def locate(complaint: Complaint, source: str, origins: Sequence[LineOrigin]) -> str:
    cause, number, column, width = complaint
    file, line, exact = origin_of(number, origins)
    text = [*source.split("\n")[number - 1 : number], ""][0].expandtabs(4)
    first, *notes = cause.split("\n")
    if not exact:
        notes.append(
            "note: the line is shown as linked; it comes from this declaration"
        )
    if unknown := re.fullmatch(
        r"no definition in scope for identifier: .(\w+).", first
    ):
        notes = [f"fix: declare it, import it, or give it with -D {unknown[1]}=VALUE"]
    gutter = " " * len(str(line))
    return "\n".join(
        [
            f"{file}:{line}: error: {first}",
            f"  {line if exact else gutter} | {text}",
            f"  {gutter} | {' ' * (column - 1)}{'^' * width}",
            *(f"  {note}" for note in notes),
        ]
    )
