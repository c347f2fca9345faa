"""Source text, positions in it, and the errors that point at them."""

import bisect
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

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


class ShaderError(Exception):
    """The shaders have errors. Nothing was written."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        # A file that several shaders import would repeat its errors.
        self.diagnostics = tuple(dict.fromkeys(diagnostics))
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.diagnostics))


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

    def position(self, offset: int) -> tuple[int, int]:
        line = self.text.count("\n", 0, offset) + 1
        return line, offset - self.text.rfind("\n", 0, offset)

    def diagnostic(self, span: Span, message: str) -> Diagnostic:
        start = min(span[0], len(self.text))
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


class Piece(NamedTuple):
    """A stretch of the assembled text, and where it was written."""

    text: str
    file: File
    offset: int
    exact: bool = True
    """If not, a linker rewrote the text, and all of it stands for that one offset."""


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
        piece = self.pieces[index]
        within = offset - self.seams[index] if piece.exact else 0
        return piece.file, piece.offset + within

    def line_map(self) -> list[LineRun]:
        """The origin of every line. One of several parts goes by its first word."""
        runs: list[LineRun] = []
        line_starts: dict[str, list[int]] = {}
        start, is_mapped = 1, False
        for text, file, offset, exact in self.pieces:
            head, newline, tail = text.partition("\n")
            skip = 1 if is_mapped or (not head.strip() and not newline) else 0
            if not skip or tail:
                if file.text not in line_starts:
                    ends = re.finditer("\n", file.text)
                    line_starts[file.text] = [0, *(end.end() for end in ends)]
                line = bisect.bisect_right(line_starts[file.text], offset)
                line += skip if exact else 0
                run = LineRun(start + skip, file.name, line, exact)
                if not (runs and _continues(runs[-1], run)):
                    runs.append(run)
            start += text.count("\n")
            last = text.rpartition("\n")[2]
            is_mapped = bool(last.strip()) or (is_mapped and not newline)
        return runs or [LineRun(1, self.root.name, 1, True)]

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
