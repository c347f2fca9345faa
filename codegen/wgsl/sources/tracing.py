"""Trace a text that was made from a file back to that file's lines."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterator

from ...diagnostics import File, Piece, Precision, Span

_MOST_COMPARISONS = 40_000
_Words = tuple[str, ...]


def trace(text: str, file: File, span: Span) -> list[Piece]:
    """`text` in pieces that point into `span` of `file`."""
    if (found := file.text.find(text, *span)) >= 0:
        return [Piece(text, file, found)]
    old, new = _lines(file.text[span[0] : span[1]]), _lines(text)
    starts = [*itertools.accumulate(map(len, old), initial=span[0])]
    pieces: list[Piece] = []
    matches = _match([*map(_words, old)], [*map(_words, new)])
    for line, (index, is_match) in zip(new, matches, strict=True):
        if is_match:
            pieces += _within_line(line, old[index], file, starts[index])
        else:
            pieces.append(Piece(line, file, starts[index], Precision.START))
    return pieces


def _lines(text: str) -> list[str]:
    return re.findall(r".*\n|.+", text)


def _words(line: str) -> _Words:
    """Quotes, escapes and doubled braces make no difference to these."""
    return tuple(filter(None, re.findall(r"\\.|(\w+)", line)))


def _match(old: list[_Words], new: list[_Words]) -> Iterator[tuple[int, bool]]:
    """For each new line an old one, and whether it is more than the nearest."""
    import difflib

    for _, start, end, *span in difflib.SequenceMatcher(None, old, new).get_opcodes():
        lines = new[span[0] : span[1]]
        if len(lines) == end - start:
            yield from ((index, True) for index in range(start, end))
            continue
        # A template dropped or repeated lines here. A repeated line may also be the
        # one on either side, which the comparison has already paired off.
        candidates = range(max(start - 1, 0), min(end + 1, len(old)))
        if len(candidates) * len(lines) > _MOST_COMPARISONS:
            candidates = range(0)
        for words in map(set, lines):
            shared = {
                index: len(words.intersection(old[index])) for index in candidates
            }
            best = max(shared, key=shared.__getitem__, default=start)
            is_match = 2 * shared.get(best, 0) > len(words)
            yield (best if is_match else start), is_match


def _within_line(new: str, old: str, file: File, offset: int) -> list[Piece]:
    if (found := old.find(new.rstrip("\n"))) >= 0:
        return [Piece(new, file, offset + found)]
    head = len(os.path.commonprefix([new, old]))
    tail = len(os.path.commonprefix([new[head:][::-1], old[head:][::-1]]))
    pieces = [
        Piece(new[:head], file, offset),
        Piece(new[head : len(new) - tail], file, offset + head, Precision.LINE),
        Piece(new[len(new) - tail :], file, offset + len(old) - tail),
    ]
    return [piece for piece in pieces if piece.text]
