"""What comments say about declarations: documentation, and `codegen:` hints."""

from __future__ import annotations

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
    "packed": "a struct with @location members",
    "instance": "a struct with @location members, or a vertex function's parameter",
    "format": "a @location member or vertex function parameter",
}

# A hint that is nearly right must not pass for prose, nor prose for a hint.
_ANY_HINT = "|".join(_BELONGS_ON)
_MARKER = re.compile(
    rf"(?:wgsl[-_])?\b(?:codegen ?:|(?i:codegen)[ :]++(?=(?:{_ANY_HINT})\b))"
)


class Hint(NamedTuple):
    span: Span
    name: str
    value: str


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
        words = self._text[marker.end() : end].removesuffix("*/").replace(",", " ")
        words = " ".join(words.split()).replace(" =", "=").replace("= ", "=")
        for word in words.split(" "):
            name, _, value = word.partition("=")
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

    def claim(self, extent: Span, names: Collection[str]) -> dict[str, Hint]:
        """The hints among `names` that stand on the lines of `extent`."""
        if not self._hints:
            return {}
        lines = self._hint_lines
        first = bisect.bisect_left(lines, self._line_of(extent[0]))
        found = {}
        for line in lines[first : bisect.bisect_left(lines, extent[1])]:
            for hint in self._hints[line]:
                if hint.name in names and bool(hint.value) == (hint.name == "format"):
                    if (
                        self._claimed.setdefault(hint, extent) != extent
                        or hint.name in found
                    ):
                        raise Problem(
                            hint.span,
                            f"the hint `{hint.name}` is ambiguous",
                            "give each declaration a line and a hint of its own",
                        )
                    found[hint.name] = hint
        return found

    def unclaimed(self) -> Iterator[Problem]:
        for hint in (hint for hints in self._hints.values() for hint in hints):
            if hint in self._claimed:
                continue
            if hint.name not in _BELONGS_ON:
                fix = suggest(
                    hint.name, _BELONGS_ON, f"the hints are {', '.join(_BELONGS_ON)}"
                )
                yield Problem(hint.span, f"unknown hint {quote(hint.name)}", fix)
            elif bool(hint.value) != (hint.name == "format"):
                form = "format=unorm8x4" if hint.name == "format" else hint.name
                yield Problem(
                    hint.span, "this hint is malformed", f"write it like `{form}`"
                )
            else:
                fix = f"put it on the same line as {_BELONGS_ON[hint.name]}"
                yield Problem(hint.span, f"the hint `{hint.name}` is misplaced", fix)
