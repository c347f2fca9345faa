"""Tell whether a text refers to a module-scope name, without parsing it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...diagnostics import Problem
from ..syntax.comments import blank_comments


def refers_to(text: str, name: str) -> bool:
    """A comment, a member, an attribute or a function's own local does not count."""
    if name not in text:
        return False
    try:
        code = blank_comments(text)[0]
    except Problem:  # reported when the shader is assembled
        return True
    # Before a `:` it is a member or a parameter, unless that ends a `case`.
    field = rf"[{{(),]\s*+{name}\s*+:(?![:\s]*\{{|:)"
    local = rf"\b(?:let|const|var(?:\s*<[\w\s,]*>)?)\s+{name}\b"
    for part in _declarations(code):
        if name not in part:
            continue
        attributes, *function = re.split(r"\bfn\b", part, maxsplit=1)
        if function and re.search(f"{field}|{local}", function[0]):
            part = attributes
        if re.search(rf"(?<![\w.@]){name}\b", re.sub(field, "", part)):
            return True
    return False


def _declarations(code: str) -> Iterator[str]:
    start = depth = 0
    for brace in re.finditer("[{}]", code):
        depth = depth + 1 if brace[0] == "{" else max(depth - 1, 0)
        if not depth:
            yield code[start : brace.end()]
            start = brace.end()
    yield code[start:]
