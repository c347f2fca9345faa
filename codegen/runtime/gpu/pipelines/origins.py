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


class WrittenLine(NamedTuple):
    """A line of a file that the author wrote."""

    file: str
    line: int
    exact: bool
    """If not, it is only the line of the declaration that a linker rewrote."""


def origin_of(number: int, origins: Sequence[LineOrigin]) -> WrittenLine:
    """Where line `number` of `SOURCE` was written."""
    origin = next(each for each in reversed(origins) if each.start <= number)
    line = origin.line
    if origin.exact:
        line += number - origin.start
    return WrittenLine(origin.file, line, origin.exact)


def locate(complaint: Complaint, source: str, origins: Sequence[LineOrigin]) -> str:
    cause, number, column, width = complaint
    file, line, exact = origin_of(number, origins)
    lines = source.split("\n")
    text = lines[number - 1].expandtabs(4) if 1 <= number <= len(lines) else ""
    first, *notes = cause.split("\n")
    if not exact:
        notes.append(
            "note: the line is shown as linked; it comes from this declaration"
        )
    unknown = re.fullmatch(r"no definition in scope for identifier: .(\w+).", first)
    if unknown:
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
