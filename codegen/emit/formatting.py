"""Run black, on the few modules where it has work to do."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from .code import WIDTH


def _is_settled(line: str) -> bool:
    # black counts some characters as two columns; suppose that of all but ASCII.
    if 2 * len(line) - len(line.encode("ascii", "ignore")) <= WIDTH:
        return True
    # One name or string, with its keyword or key: black has no place to split it.
    return bool(re.fullmatch(r' +(\w+=|"\w+": )?("[^"]*"|\w+),', line))


def as_black_would(text: str, settings: Mapping[str, Any]) -> str:
    """`settings` has the user's departures from black's defaults."""
    lines = (line for line in text.split("\n") if len(line) > WIDTH // 2)
    if not settings and all(map(_is_settled, lines)):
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
