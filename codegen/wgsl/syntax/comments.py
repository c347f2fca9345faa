"""Find comments, and blank them out so that every position stays as it was."""

from __future__ import annotations

import re

from ...diagnostics import Problem, Span

# https://www.w3.org/TR/WGSL/#blankspace-and-line-breaks; Python's own sets differ.
_OPENER = re.compile("//[^\n\v\f\r\x85\u2028\u2029]*|/\\*")
_BLOCK_EDGE = re.compile(r"/\*|\*/")


def blank_comments(text: str) -> tuple[str, list[Span]]:
    """The text with a space for each character of a comment, and the comments."""
    parts, spans, position = [], [], 0
    while match := _OPENER.search(text, position):
        start, end = match.span()
        if match[0] == "/*":
            end = _block_end(text, start)
        parts += [text[position:start], " " * (end - start)]
        spans.append((start, end))
        position = end
    return "".join([*parts, text[position:]]), spans


def _block_end(text: str, start: int) -> int:
    depth = 0
    for edge in _BLOCK_EDGE.finditer(text, start):
        depth += 1 if edge[0] == "/*" else -1
        if not depth:
            return edge.end()
    raise Problem(
        (start, start + 2),
        "this comment never ends",
        "close it with `*/`; block comments nest, so each `/*` inside needs one too",
    )
