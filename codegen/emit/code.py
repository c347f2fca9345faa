"""Literals, docstrings and comments, written so that users' text stays text."""

from __future__ import annotations

import textwrap

from .formatting import INDENT, WIDTH


def number(value: float) -> str:
    return repr(value).replace("e+", "e")


def _escape(text: str) -> str:
    """Only line ends and tabs stay unprintable; backslashes are doubled."""
    text = text.replace("\\", "\\\\")
    if text.replace("\n", "").replace("\t", "").isprintable():
        return text
    return "".join(
        c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text
    )


def string(text: str) -> str:
    body = _escape(text).replace("\n", "\\n")
    if '"' in body and "'" not in body:  # black prefers the quotes that need no escape
        return f"'{body}'"
    return '"' + body.replace('"', '\\"') + '"'


def long_string(text: str) -> str:
    body = _escape(text).replace('"""', '""\\"')
    if body.endswith('"'):
        body += "\\\n"
    return f'"""\\\n{body}"""' if text else '""'


def docstring(text: str, depth: int = 0) -> str:
    """For a place that is `depth` levels in. The template indents the first line."""
    indent = INDENT * depth
    width = WIDTH - len(indent) - 8
    wrapped = [
        _escape(part).replace('"""', '""\\"')
        for line in text.expandtabs(4).split("\n")
        for part in (textwrap.wrap(line, width) if len(line) > width else [line])
    ]
    first, *rest = (line.strip() for line in wrapped)
    if first.startswith('"'):
        first = f" {first}"
    if not rest:
        return f'"""{first} """' if first.endswith('"') else f'"""{first}"""'
    body = "".join(f"\n{indent}{line}" if line else "\n" for line in rest)
    return f'"""{first}{body}\n{indent}"""'


def comment(text: str) -> str:
    """For our own sentences."""
    return "\n".join(f"# {line}" for line in textwrap.wrap(_escape(text), WIDTH - 2))
