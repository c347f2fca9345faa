"""Lay a rendered module out as black would, without the time that black takes.

So a template need not count columns or blank lines. It may write a call on one line,
or with an item a line and a comma after each, whichever reads better there. Either
ends on one line if it fits, and else with an item a line, which the last comma makes
black keep. Brackets that hold a comment stay as they are.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Mapping
from typing import Any

WIDTH = 88
INDENT = "    "
_STRING = r""""(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'"""
_LINE = re.compile(r'( *+"""(?:[^"\\]++|\\.|"(?!""))*+"""|.*)\n')
"""A docstring counts as one line."""
_PUNCTUATION = re.compile(rf"{_STRING}|[][(){{}},#]")
_TAKE_BRACKETS = (
    (r"( +\w+: )(.* \| None)( = None,)", ""),
    (r"(from [\w.]+ import )(\w+ as \w+)()", ","),
    (r"(\w+ = )(\w+\.\w+)()", ""),
)
"""What stands before, in and after the brackets; and what ends the line in them."""
_GAPS = ("", "\n", "\n\n")
_DEFINITIONS = ("class ", "def ", "@")


def _has_comment(line: str) -> bool:
    return "#" in line and "#" in _PUNCTUATION.findall(line)


def _is_grouping(head: str) -> bool:
    """Whether `head` opens brackets in which a comma after one item makes a tuple."""
    follows_name = f"_{head[-2:-1]}".isidentifier() or head[-2:-1] in ")]"
    return head[-1] == ("[" if follows_name and len(head) > 1 else "(")


def _joined(lines: list[str]) -> list[str]:
    """`lines` has an opening bracket, the items, and the closing bracket."""
    head, *inner, tail = lines
    items = " ".join(map(str.lstrip, inner))
    if len(inner) != 1 or not _is_grouping(head):
        items = items.removesuffix(",")
    line = head + items + tail.lstrip()
    return lines if len(line) > WIDTH or _has_comment(line) else [line]


def _in_new_brackets(line: str) -> list[str]:
    """For a long line of a form in which black adds brackets; else empty."""
    for pattern, comma in _TAKE_BRACKETS:
        if match := re.fullmatch(pattern, line):
            head, inner, tail = match.groups()
            indent = line[: len(line) - len(line.lstrip())]
            lines = [f"{head}(", f"{indent}{INDENT}{inner}{comma}", f"{indent}){tail}"]
            return lines if len(lines[1]) <= WIDTH else [line]
    return []


def _split(line: str) -> list[str]:
    """Break a long line at its last brackets that hold something."""
    if len(line) <= WIDTH or line.lstrip().startswith('"""'):
        return [line]
    if bracketed := _in_new_brackets(line):
        return bracketed
    depth = 0
    cuts: list[int] = []  # the latest outer brackets, and the commas between them
    chosen: list[int] = []
    for mark in _PUNCTUATION.finditer(line):
        if mark[0] == "#":
            break
        if mark[0] in "([{":
            depth += 1
            cuts = [mark.start()] if depth == 1 else cuts
        elif mark[0] in ",)]}":
            if depth == 1:
                cuts.append(mark.start())
            depth -= mark[0] != ","
            if depth == 0 and mark[0] != "," and cuts[-1] > cuts[0] + 1:
                is_result = chosen and line.lstrip().startswith("def ")
                chosen = chosen if is_result else cuts
    if not chosen:
        return [line]
    indent = line[: len(line) - len(line.lstrip())]
    head, tail = line[: chosen[0] + 1], indent + line[chosen[-1] :]
    items = [line[start + 1 : end].strip() for start, end in itertools.pairwise(chosen)]
    if len(items) == 1 and _is_grouping(head):
        is_parameter = re.fullmatch(r" +\w+: [\w.]+\[\w+],", line)
        return [head, indent + INDENT + items[0], tail] if is_parameter else [line]
    inner = (_split(f"{indent}{INDENT}{item},") for item in items if item)
    return [head, *itertools.chain.from_iterable(inner), tail]


def _wrapped(text: str) -> list[str]:
    lines: list[str] = []
    opened: list[int] = []
    for line in _LINE.findall(text):
        if opened and line.lstrip()[:1] in (")", "]", "}"):
            start = opened.pop()
            lines[start:] = _joined([*lines[start:], line])
        elif line[-1:] in ("(", "[", "{") and not _has_comment(line):
            lines += _split(line)
            opened.append(len(lines) - 1)
        elif len(line) > WIDTH:
            lines += _split(line)
        elif line or not opened:
            lines.append(line)
    return lines


def _spaced(lines: list[str]) -> list[str]:
    """Two blank lines around a top-level class or function; at most one elsewhere."""
    spaced: list[str] = []
    statement = ""  # the first line of the latest top-level statement
    gap = 0
    for line in lines:
        if not line:
            gap = 1
            continue
        if line[0] not in " )]}":
            if statement.startswith("@"):
                gap = 0
            elif statement.startswith(_DEFINITIONS) or line.startswith(_DEFINITIONS):
                gap = 2
            statement = line
        spaced.append(_GAPS[gap] + line)
        gap = 0
    return spaced


def _is_settled(line: str) -> bool:
    # black counts some characters as two columns; suppose that of all but ASCII.
    if 2 * len(line) - len(line.encode("ascii", "ignore")) <= WIDTH:
        return True
    # One name or string, with its keyword or key: black has no place to split it.
    return bool(re.fullmatch(r' +(\w+=|"\w+": )?("[^"]*"|\w+),', line))


def as_black_would(text: str, settings: Mapping[str, Any]) -> str:
    """`settings` has the user's departures from black's defaults."""
    return blackened("\n".join(_spaced(_wrapped(text))).lstrip() + "\n", settings)


def blackened(text: str, settings: Mapping[str, Any]) -> str:
    """Run black, unless it would have nothing to do."""
    longest_safe = WIDTH if text.isascii() else WIDTH // 2
    long_lines = [line for line in text.split("\n") if len(line) > longest_safe]
    if not settings and all(map(_is_settled, long_lines)):
        return text
    import black

    mode = black.Mode(
        line_length=settings.get("line_length", WIDTH),
        string_normalization=not settings.get("skip_string_normalization"),
        magic_trailing_comma=not settings.get("skip_magic_trailing_comma"),
        preview=bool(settings.get("preview") or settings.get("unstable")),
        unstable=bool(settings.get("unstable")),
    )
    return black.format_str(text, mode=mode)
