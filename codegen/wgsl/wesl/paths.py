"""Find the `::` paths in a WESL file, both imported and used in place."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...diagnostics import Span

_IMPORT = re.compile(r"import\b(?<!\wimport)([^;]*+);?")
_TOKEN = re.compile(r"\w+|[{},]")
_INLINE = re.compile(r"\b\w++(?:\s*+::\s*+\w++)++")


class WrittenPath(NamedTuple):
    parts: tuple[str, ...]
    """As written, with the prefixes of any braces around it."""
    span: Span
    head: Span
    """Of `parts[0]`."""
    alias: str = ""
    """The name that an import brings into scope; empty for a path used in place."""
    statement: int = 0
    """Where the path or the braces of an import start."""
    is_conditional: bool = False


def references(code: str) -> list[WrittenPath]:
    """`code` has its comments blanked."""
    found: list[WrittenPath] = []
    position = blocks = 0
    for statement in _IMPORT.finditer(code):
        found += _inline(code, position, statement.start())
        before = code[position : statement.start()]
        blocks += before.count("{") - before.count("}")
        is_conditional = blocks > 0 or "@" in before
        found += _imported(code, statement.span(1), is_conditional)
        position = statement.end()
    return [*found, *_inline(code, position, len(code))]


def _inline(code: str, start: int, end: int) -> Iterator[WrittenPath]:
    if code.find("::", start, end) >= 0:  # much quicker than the pattern
        for path in _INLINE.finditer(code, start, end):
            parts = tuple(_TOKEN.findall(path[0]))
            head = path.start(), path.start() + len(parts[0])
            yield WrittenPath(parts, path.span(), head)


def _imported(code: str, span: Span, is_conditional: bool) -> Iterator[WrittenPath]:
    prefixes: list[list[re.Match[str]]] = [[]]
    words: list[re.Match[str]] = []
    for token in [*_TOKEN.finditer(code, *span), None]:
        if token and token[0] not in "{},":
            words.append(token)
            continue
        if token and token[0] == "{":
            prefixes.append(prefixes[-1] + words)
        elif words:
            is_renamed = len(words) > 2 and words[-2][0] == "as"
            path = prefixes[-1] + (words[:-2] if is_renamed else words)
            yield WrittenPath(
                tuple(word[0] for word in path),
                (words[0].start(), words[-1].end()),
                path[0].span(),
                words[-1][0],
                span[0],
                is_conditional,
            )
        if token and token[0] == "}" and len(prefixes) > 1:
            prefixes.pop()
        words = []
