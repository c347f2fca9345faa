"""Give linked WESL back what linking loses.

The linker drops comments and renames imported declarations. So each declaration and
member of its output is matched with the one that the author wrote, which restores its
name, its documentation, its hints and a position for errors.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ...diagnostics import File, Piece, Problem, Source, Span
from ..syntax.comments import blank_comments
from ..syntax.hints import Comments
from ..syntax.keywords import DECLARING, WORD

_TOKEN = re.compile(f"{WORD}|::|[{{}}()<>;:,@]")
_HINTS = {
    ("struct", False): ("packed", "instance"),
    ("struct", True): ("format",),
    ("fn", True): ("format", "instance"),
    ("var", False): ("dynamic", "unfilterable"),
}


class _Anchor(NamedTuple):
    """A declaration, or with `part` one of its members or parameters."""

    keyword: str
    owner: str
    part: str
    name: Span
    extent: Span


class _Origin(NamedTuple):
    file: File
    name: Span
    doc: str
    hints: str


def _anchors(code: str) -> Iterator[_Anchor]:
    tokens: list[re.Match[str]] = []
    braces = 0
    for token in _TOKEN.finditer(code):
        tokens.append(token)
        braces += (token[0] == "{") - (token[0] == "}")
        if not braces and token[0] in ";}":
            yield from _declaration(tokens)
            tokens = []


def _declaration(tokens: list[re.Match[str]]) -> Iterator[_Anchor]:
    texts = [token[0] for token in tokens]
    if texts[0] == "const_assert":  # it has no name, so its words stand for one
        extent = tokens[0].start(), tokens[-1].end()
        yield _Anchor("const_assert", "", " ".join(texts), tokens[0].span(), extent)
    at = next((i for i, text in enumerate(texts) if text in DECLARING), None)
    if at is None or "import" in texts[:at]:
        return
    keyword = texts[at]
    at = texts.index(">", at) + 1 if texts[at + 1] == "<" else at + 1
    owner, extent = texts[at], (tokens[0].start(), tokens[-1].end())
    yield _Anchor(keyword, owner, "", tokens[at].span(), extent)
    if keyword not in ("struct", "fn"):
        return
    parts: list[tuple[int, int]] = []  # each one's first token, and its name
    depth, first, end = 0, at + 2, at + 1
    for end in range(at + 1, len(texts)):
        depth += (texts[end] in "({") - (texts[end] in ")}")
        if not depth:
            break
        if depth == 1 and texts[end] == ",":
            first = end + 1
        elif depth == 1 and texts[end] == ":":
            parts.append((first, end - 1))
    for (first, name), (after, _) in zip(parts, [*parts[1:], (end, 0)], strict=False):
        last = tokens[after - 1 - (texts[after - 1] == ",")]
        extent = tokens[first].start(), last.end()
        yield _Anchor(keyword, owner, texts[name], tokens[name].span(), extent)


def _mangle(module: str, name: str) -> str:
    """The linker's default: a part with underscores is prefixed by their count."""
    if not name:
        return name
    parts = [*module.split("::"), name]
    return "_".join(f"_{p.count('_')}{p}" if "_" in p else p for p in parts)


def _origins(file: File) -> Iterator[tuple[_Anchor, _Origin]]:
    code, comments = blank_comments(file.text)
    notes = Comments(file.text, code, comments)
    for anchor in _anchors(code):
        kind = anchor.keyword, bool(anchor.part)
        hints = notes.claim(anchor.extent, _HINTS.get(kind, ())).values()
        words = ", ".join(f"{h.name}={h.value}".rstrip("=") for h in hints)
        end = anchor.name[1] if kind == ("struct", False) else anchor.extent[1]
        doc = "" if anchor.keyword == "fn" else notes.doc(anchor.extent[0], end)
        yield anchor, _Origin(file, anchor.name, doc, words)
    for problem in notes.unclaimed():
        raise problem


def restore(linked: str, root: File, modules: Mapping[str, File], main: str) -> Source:
    origins: dict[tuple[str, str], _Origin] = {}
    names: dict[str, str] = {}
    for module, file in modules.items():
        try:
            for anchor, origin in _origins(file):
                owner = (
                    anchor.owner if module == main else _mangle(module, anchor.owner)
                )
                names[owner] = anchor.owner
                if (
                    origins.setdefault((owner, anchor.part), origin).hints
                    != origin.hints
                ):
                    cause = "the @if variants of this name have different hints"
                    raise Problem(anchor.name, cause, "give them different names")
        except Problem as problem:
            raise file.error(problem) from None

    anchors = list(_anchors(linked))
    ends = [anchor.extent[0] for anchor in anchors] + [len(linked)]
    pieces = [Piece(linked[: ends[0]], root, 0)]
    for anchor, end in zip(anchors, ends[1:], strict=True):
        default = _Origin(root, (0, 0), "", "")
        file, (offset, _), doc, hints = origins.get(
            (anchor.owner, anchor.part), default
        )
        head = linked[anchor.extent[0] : anchor.name[0]]
        rest = linked[anchor.name[0] : end]
        indent = "    " * bool(anchor.owner and anchor.part)
        above = "".join(
            f"// {line}".rstrip() + f"\n{indent}" for line in doc.splitlines()
        )
        if hints:
            line, _, rest = rest.partition("\n")
            rest = f"{line} // codegen: {hints}\n{rest}"
            above += "\n" * (anchor.keyword == "fn")  # parameters share a line
        pieces.append(Piece(above + head + rest, file, offset, exact=False))
    source = Source(root, pieces)
    source.names = {linked: name for linked, name in names.items() if linked != name}
    return source
