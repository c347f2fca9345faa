"""Find the declarations, members, parameters and statements of a WESL file."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...diagnostics import Span
from ..syntax.keywords import BLANK, DECLARING, WORD

_TOKEN = re.compile(f"@[{BLANK}]*{WORD}|{WORD}|::|[{{}}()<>;:,]")
_PUNCTUATION = re.compile("[{}();]")
_NEXT = re.compile(f"[{BLANK}]*+({WORD}|.|$)", re.DOTALL)
_KEYWORDS = (*DECLARING, "const_assert", "import")
_CONDITIONS = ("@if", "@elif", "@else")
_Token = re.Match[str]


class PartOutline(NamedTuple):
    """A member or a parameter."""

    name: Span
    extent: Span


class Statement(NamedTuple):
    tag_at: int
    """Where an attribute can stand: at its start, or before an `else`'s block."""
    extent: Span
    """Up to its `;`, or to the `{` of its block."""


class Outline(NamedTuple):
    keyword: str
    name: Span
    """For a `const_assert`, of the keyword."""
    extent: Span
    is_conditional: bool
    parts: list[PartOutline]
    statements: list[Statement]


def outlines(code: str) -> Iterator[Outline]:
    """`code` has its comments blanked. Syntax errors are left for the linker."""
    position = blocks = 0
    while head := _head(code, position):
        end, position = head[-1], head[-1].end()
        texts = [token[0] for token in head]
        at = next((n for n, text in enumerate(texts) if text in _KEYWORDS), None)
        if at is None:  # a directive, or an end of a block under `@if`
            blocks += {"{": 1, "}": -1}.get(end[0], 0)
            continue
        keyword = texts[at]
        if keyword == "import":
            position = code.find(";", end.start()) + 1 or len(code)
            continue
        if keyword != "const_assert":
            has_template = texts[at + 1 : at + 2] == ["<"] and ">" in texts[at:]
            at = texts.index(">", at) + 1 if has_template else at + 1
        parts: list[PartOutline] = []
        statements: list[Statement] = []
        if keyword == "struct":
            members = [end, *_head(code, position)]
            parts, position = _parts(members), members[-1].end()
        elif keyword == "fn":
            parts = _parts(head[at + 1 :])
            statements, position = _statements(code, position)
        yield Outline(
            keyword,
            head[min(at, len(head) - 1)].span(),
            (head[0].start(), position),
            blocks > 0 or any(text in _CONDITIONS for text in texts),
            parts,
            statements,
        )


def _head(code: str, position: int) -> list[_Token]:
    """The tokens up to and including the next `;` or brace."""
    tokens = []
    for token in _TOKEN.finditer(code, position):
        tokens.append(token)
        if token[0] in ";{}":
            break
    return tokens


def _parts(tokens: list[_Token]) -> list[PartOutline]:
    """`tokens` starts with the bracket that opens the list."""
    found: list[tuple[int, int]] = []  # each one's first token, and its name
    depth, first, end = 0, 1, 0
    for end, token in enumerate(tokens):
        depth += {"(": 1, "{": 1, ")": -1, "}": -1}.get(token[0], 0)
        if not depth:
            break
        if depth == 1 and token[0] == ",":
            first = end + 1
        elif depth == 1 and token[0] == ":" and not (found and found[-1][0] == first):
            found.append((first, end - 1))
    parts = []
    for (first, name), (after, _) in zip(found, [*found[1:], (end, 0)], strict=False):
        last = tokens[after - 2] if tokens[after - 1][0] == "," else tokens[after - 1]
        parts.append(
            PartOutline(tokens[name].span(), (tokens[first].start(), last.end()))
        )
    return parts


def _statements(code: str, position: int) -> tuple[list[Statement], int]:
    """Those of the body whose `{` ends at `position`, and where that body ends."""
    statements: list[Statement] = []
    braces, brackets = 1, 0
    for mark in _PUNCTUATION.finditer(code, position):
        brackets += {"(": 1, ")": -1}.get(mark[0], 0)
        if mark[0] in "()" or (brackets > 0 and mark[0] == ";"):
            continue
        first = _NEXT.match(code, position)
        assert first
        if first[1] not in ";}":
            tag_at = mark.start() if first[1] == "else" else first.start(1)
            statements.append(Statement(tag_at, (first.start(1), mark.start())))
        position, brackets = mark.end(), 0
        braces += {"{": 1, "}": -1}.get(mark[0], 0)
        if not braces:
            break
    return statements, position
