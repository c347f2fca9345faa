"""What comments say about declarations: documentation, and `codegen:` hints."""

import bisect
import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from ...diagnostics import Problem, Span, quote, suggest

_MARKS = re.compile(r"^[ \t]*+(?:/[/*][/*!]*+|\*++(?!/))|(?<!\*)\*++/\Z", re.MULTILINE)
_AFTER_DECLARATION = re.compile(r"[ \t]*[,;{]?[ \t]*")
_BELONGS_ON = {
    "dynamic": "a uniform or storage variable of fixed size",
    "unfilterable": "a texture of f32, or a sampler",
    "packed": "the name of a struct with @location members",
    "instance": "the name of a struct with @location members, or a vertex function's "
    "@location parameter",
    "format": "a @location member or vertex function parameter",
    "print": "a function that is no entry point",
    "uninitialized": "a var<workgroup>",
}

# A hint that is nearly right must not pass for prose, nor prose for a hint.
_ANY_HINT = "|".join(_BELONGS_ON)
_MARKER = re.compile(
    rf"(?:wgsl[-_])?\b(?:codegen ?:|(?i:codegen)[ :]++(?=(?:{_ANY_HINT})\b))"
)
STRUCT_HINTS = ("packed", "instance")
FUNCTION_HINTS = ("print",)
VARIABLE_HINTS = ("dynamic", "unfilterable", "uninitialized")


class Hint(NamedTuple):
    span: Span
    name: str
    value: str


def _is_well_formed(hint: Hint) -> bool:
    return bool(hint.value) == (hint.name == "format")


def _ambiguous(hint: Hint) -> Problem:
    fix = "give each declaration a line and a hint of its own"
    return Problem(hint.span, f"the hint `{hint.name}` is ambiguous", fix)


class Comments:
    """`seams` are the offsets at which another file's text, or another part, starts."""

    def __init__(
        self, text: str, code: str, comments: list[Span], seams: Sequence[int] = (0,)
    ) -> None:
        self._text, self._code, self._comments = text, code, comments
        self._seams = seams
        self._hints: dict[int, list[Hint]] = {}
        """By the start of their line."""
        self._hint_starts: dict[int, int] = {}
        self._claimed: dict[Hint, Span] = {}
        self._declined: dict[Hint, Span] = {}
        for start, end in comments:
            if marker := _MARKER.search(text, start, end):
                self._read_hints(start, marker, end)
        self._hint_lines = sorted(self._hints)

    def _read_hints(self, start: int, marker: re.Match[str], end: int) -> None:
        line = self._line_of(start)
        before = self._text[start : marker.start()].rstrip("/*!,; \t")
        if before and not self._code[line:start].strip():
            return  # in the midst of a lone comment: prose, or commented-out code
        self._hint_starts[start] = start + len(before)
        entries = self._text[marker.end() : end].removesuffix("*/").replace(",", " ")
        entries = " ".join(entries.split()).replace(" =", "=").replace("= ", "=")
        for entry in entries.split(" "):
            name, _, value = entry.partition("=")
            self._hints.setdefault(line, []).append(Hint((start, end), name, value))

    def _line_of(self, offset: int) -> int:
        return self._text.rfind("\n", 0, offset) + 1

    def above(self, start: int) -> list[Span]:
        """The comments on the lines just before `start`, or before it on its line."""
        found: list[Span] = []
        index = bisect.bisect_left(self._comments, (start, 0))
        seam = self._seams[bisect.bisect_right(self._seams, start) - 1]
        while index and self._comments[index - 1][0] >= seam:
            index -= 1
            first, end = self._comments[index]
            gap = self._text[end:start] if start - end < 200 else "-"
            if gap.strip() or gap.count("\n") > 1:
                break
            if "\n" in gap and self._code[self._line_of(first) : first].strip():
                break  # it trails the code before
            found.append((first, end))
            start = first
        return found[::-1]

    def beside(self, end: int) -> list[Span]:
        """The comment that follows `end` on its line."""
        gap = _AFTER_DECLARATION.match(self._text, end)
        assert gap
        index = bisect.bisect_left(self._comments, (gap.end(), 0))
        return [
            span for span in self._comments[index : index + 1] if span[0] == gap.end()
        ]

    def doc(self, start: int, end: int) -> str:
        """The comments above `start` and beside `end`, without marks or hints."""
        if not self._comments:
            return ""
        texts = (
            _MARKS.sub("", self._text[first : self._hint_starts.get(first, last)])
            for first, last in [*self.above(start), *self.beside(end)]
        )
        return "\n".join(
            line.strip() for text in texts for line in text.split("\n")
        ).strip()

    def _on_lines_of(self, extent: Span, names: Collection[str]) -> Iterator[Hint]:
        lines = self._hint_lines
        first = bisect.bisect_left(lines, self._line_of(extent[0]))
        for line in lines[first : bisect.bisect_left(lines, extent[1])]:
            for hint in self._hints[line]:
                is_wanted = hint.name in names and _is_well_formed(hint)
                if is_wanted and not self._is_among_members(hint, extent):
                    yield hint

    def _is_among_members(self, hint: Hint, extent: Span) -> bool:
        """Whether it stands inside a struct's braces, and not just after the first."""
        start = hint.span[0]
        brace = self._code.find("{", extent[0], start)
        if brace < 0 or start >= extent[1]:
            return False
        line_end = self._text.find("\n", brace)
        return line_end < start or bool(self._code[brace + 1 : line_end].strip())

    def claim(self, extent: Span, names: Collection[str]) -> dict[str, Hint]:
        """The hints among `names` that stand on the lines of a declaration."""
        found: dict[str, Hint] = {}
        for hint in self._on_lines_of(extent, names) if self._hints else ():
            if self._claimed.setdefault(hint, extent) != extent or hint.name in found:
                raise _ambiguous(hint)
            found[hint.name] = hint
        return found

    def decline(self, extent: Span, names: Collection[str]) -> None:
        """Note a declaration that cannot take these hints, but could be meant."""
        for hint in self._on_lines_of(extent, names) if self._hints else ():
            if extent[0] < hint.span[0]:
                self._declined[hint] = max(extent, self._declined.get(hint, extent))

    def unclaimed(self) -> Iterator[Problem]:
        """A problem for each hint that no declaration, or not the nearest, took."""
        for hint in (hint for hints in self._hints.values() for hint in hints):
            if extent := self._claimed.get(hint):
                if self._declined.get(hint, extent) > extent:
                    yield _ambiguous(hint)
                continue
            if hint.name not in _BELONGS_ON:
                fix = suggest(
                    hint.name, _BELONGS_ON, f"the hints are {', '.join(_BELONGS_ON)}"
                )
                yield Problem(hint.span, f"unknown hint {quote(hint.name)}", fix)
            elif not _is_well_formed(hint):
                form = "format=unorm8x4" if hint.name == "format" else hint.name
                yield Problem(
                    hint.span, "this hint is malformed", f"write it like `{form}`"
                )
            else:
                fix = f"put it on the same line as {_BELONGS_ON[hint.name]}"
                yield Problem(hint.span, f"the hint `{hint.name}` is misplaced", fix)
