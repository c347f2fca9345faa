"""Source text, positions in it, and the errors that point at them."""

import bisect
import functools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from .runtime.errors import ShaderError

Span = tuple[int, int]
"""Start and end offsets in the assembled text."""

_EXCERPT_WIDTH = 100


class Diagnostic(NamedTuple):
    path: str
    line: int
    column: int
    message: str
    """The cause on its first line; notes and fixes on the others."""
    excerpt: str = ""

    def __str__(self) -> str:
        cause, *rest = self.message.split("\n")
        head = f"{self.path}:{self.line}:{self.column}: error: {cause}"
        lines = [head, *self.excerpt.splitlines(), *(f"  {line}" for line in rest)]
        return "\n".join(map(printable, lines))


class UsageError(ValueError):
    """The options or the paths are wrong. Nothing was written."""


class Problem(Exception):
    """An error at a span, before its file and line are worked out."""

    def __init__(
        self, span: Span, cause: str, *fixes: str, see: tuple[str, Span] | None = None
    ) -> None:
        super().__init__(cause)
        self.span, self.cause, self.fixes, self.see = span, cause, fixes, see


class File(NamedTuple):
    path: str
    """For people: as the user would open it."""
    name: str
    """For generated code: the same on every machine."""
    text: str
    saved: str = ""
    """The text on disk, if `text` was made from it: by `preprocess`, or from Python."""
    trace: Callable[[], "Source"] | None = None
    """In that case, gives `text` in pieces that point at what they were made from."""

    def derive(self, text: str, pieces: "Callable[[], Sequence[Piece]]") -> "File":
        """This file with another text. `pieces` runs only if a position is needed."""
        trace = functools.cache(lambda: Source(self, pieces()))
        return File(self.path, self.name, text, self.saved or self.text, trace)

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column in the file on disk."""
        if self.trace:
            file, offset = self.trace().locate(offset)
            return file.position(offset)
        line = self.text.count("\n", 0, offset) + 1
        return line, offset - self.text.rfind("\n", 0, offset)

    def diagnostic(self, span: Span, message: str) -> Diagnostic:
        start = min(span[0], len(self.text))
        if self.trace:
            file, offset = self.trace().locate(start)
            made = _line_at(self.text, start)
            if made not in _line_at(file.text, offset):
                cause, *rest = message.split("\n")
                note = f"note: this became {quote(made)}"
                message = "\n".join([cause, note, *rest])
            return file.diagnostic((offset, offset + span[1] - start), message)
        line, column = self.position(start)
        shown = min(
            column - 1, _EXCERPT_WIDTH // 2 if column > _EXCERPT_WIDTH else column
        )
        text = self.text[start - shown : start + _EXCERPT_WIDTH].partition("\n")[0]
        text = text.replace("\t", "    ")
        before = self.text[start - shown : start].replace("\t", "    ")
        carets = "^" * max(1, min(span[1] - start, len(text) - len(before)))
        gutter = " " * len(str(line))
        excerpt = (
            f"  {line} | {printable(text)}\n  {gutter} | {' ' * _width(before)}{carets}"
        )
        return Diagnostic(self.path, line, column, message, excerpt)

    def error(self, problem: Problem) -> ShaderError:
        return ShaderError([Source.of(self).diagnose(problem)])


class Precision(Enum):
    """How well a piece of the assembled text follows the file that it points at."""

    CHARACTER = auto()
    LINE = auto()
    """It was rewritten, line for line."""
    START = auto()
    """All of it stands for one offset."""


class Piece(NamedTuple):
    """A stretch of the assembled text, and where it was written."""

    text: str
    file: File
    offset: int
    precision: Precision = Precision.CHARACTER

    def cut(self, start: int, end: int) -> "Piece":
        moved = start if self.precision is Precision.CHARACTER else 0
        text = self.text[start:end]
        return Piece(text, self.file, self.offset + moved, self.precision)


Edit = tuple[Span, Piece]
"""A span, and what takes its place."""


class LineRun(NamedTuple):
    """Where the assembled text was written, from line `start` up to the next run."""

    start: int
    file: str
    line: int
    exact: bool
    """If so, the lines count on together. If not, all of them stand for `line`."""


class Source:
    """One shader's complete text, which may come from several files."""

    def __init__(self, root: File, pieces: Sequence[Piece]) -> None:
        self.root, self.pieces = root, pieces or [Piece("", root, 0)]
        self.text = "".join(piece.text for piece in pieces)
        self.names: dict[str, str] = {}
        """What the author called each declaration that a linker renamed."""
        self.seams = [0]
        """Where each piece starts."""
        for piece in pieces[:-1]:
            self.seams.append(self.seams[-1] + len(piece.text))

    @classmethod
    def of(cls, file: File) -> "Source":
        return cls(file, [Piece(file.text, file, 0)])

    def locate(self, offset: int) -> tuple[File, int]:
        index = bisect.bisect_right(self.seams, offset) - 1
        rest = self.pieces[index].cut(offset - self.seams[index], 0)
        return rest.file, rest.offset

    def between(self, start: int, end: int) -> Iterator[Piece]:
        index = bisect.bisect_right(self.seams, start) - 1
        while index < len(self.seams) and (seam := self.seams[index]) < end:
            piece = self.pieces[index].cut(max(start - seam, 0), end - seam)
            if piece.text:
                yield piece
            index += 1

    def edited(self, edits: Iterable[Edit]) -> "Source":
        """The spans must not overlap."""
        pieces: list[Piece] = []
        position = 0
        for (start, end), piece in sorted(edits, key=lambda edit: edit[0]):
            pieces += [*self.between(position, start), piece]
            position = end
        result = Source(self.root, [*pieces, *self.between(position, len(self.text))])
        result.names = self.names
        return result

    def line_map(
        self, name: Callable[[File], str] = lambda file: file.name
    ) -> list[LineRun]:
        """The origin of every line. One of several parts goes by its first word."""
        runs: list[LineRun] = []
        starts_of = functools.cache(line_starts)
        start, is_mapped = 1, False
        for text, file, offset, precision in _as_saved(self.pieces):
            head, newline, tail = text.partition("\n")
            skip = 1 if is_mapped or not (head.strip() or newline) else 0
            if not skip or tail:
                line = bisect.bisect_right(starts_of(file.text), offset)
                exact = precision is not Precision.START
                run = LineRun(
                    start + skip, name(file), line + skip if exact else line, exact
                )
                if not (runs and _continues(runs[-1], run)):
                    runs.append(run)
            start += text.count("\n")
            last = text.rpartition("\n")[2]
            is_mapped = bool(last.strip()) or (is_mapped and not newline)
        return runs or [LineRun(1, name(self.root), 1, True)]

    def diagnose(self, problem: Problem) -> Diagnostic:
        lines = [problem.cause]
        if problem.see:
            file, offset = self.locate(problem.see[1][0])
            line, column = file.position(offset)
            lines.append(f"note: {problem.see[0]} {file.path}:{line}:{column}")
        lines += [f"fix: {fix}" for fix in problem.fixes]
        start, end = problem.span
        file, offset = self.locate(start)
        return file.diagnostic((offset, offset + end - start), "\n".join(lines))


def _as_saved(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """The same text, in pieces that point at files as they are on disk."""
    for piece in pieces:
        if not piece.file.trace:
            yield piece
            continue
        trace, rest = piece.file.trace(), piece.text
        if piece.precision is Precision.CHARACTER:
            inner = []
            for part in trace.between(piece.offset, piece.offset + len(rest)):
                inner.append(part._replace(text=rest[: len(part.text)]))
                rest = rest[len(part.text) :]
            yield from _as_saved(inner)
        if rest:
            file, offset = trace.locate(piece.offset + len(piece.text) - len(rest))
            yield from _as_saved([Piece(rest, file, offset, Precision.START)])


def line_starts(text: str) -> list[int]:
    return [0, *(end.end() for end in re.finditer("\n", text))]


def _line_at(text: str, offset: int) -> str:
    start = text.rfind("\n", 0, offset) + 1
    return text[start:].partition("\n")[0].strip()


def _continues(earlier: LineRun, run: LineRun) -> bool:
    line = earlier.line + (run.start - earlier.start if earlier.exact else 0)
    return (run.file, run.line, run.exact) == (earlier.file, line, earlier.exact)


def printable(text: str) -> str:
    """Text that cannot move a terminal's cursor or hide from the reader."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else "\ufffd" for c in text)


def _width(text: str) -> int:
    import unicodedata

    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return len(text) + wide - sum(unicodedata.combining(c) > 0 for c in text)


def quote(text: str) -> str:
    return f"`{text}`" if len(text) <= 80 else f"`{text[:77]}...`"


def suggest(name: str, known: Iterable[str], otherwise: str) -> str:
    """A fix that names the likeliest meaning of a misspelt name."""
    import difflib

    close = difflib.get_close_matches(name[:80], list(known), n=1, cutoff=0.7)
    return f"did you mean `{close[0]}`?" if close else otherwise
