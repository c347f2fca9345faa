"""Write Python as black would, and users' text so that it stays text."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Mapping
from typing import TypeAlias

WIDTH = 88
_INDENT = "    "


class Brackets:
    """`head`, then `items` between commas, then `tail`."""

    __slots__ = ("flat", "head", "items", "tail")

    def __init__(self, head: str, items: Iterable[Code], tail: str) -> None:
        self.head, self.items, self.tail = head, list(items), tail
        self.flat: str = head + ", ".join(map(str, self.items)) + tail

    def __str__(self) -> str:
        return self.flat


Code: TypeAlias = str | Brackets


def call(function: str, /, *arguments: Code, **keywords: Code | int | None) -> Brackets:
    """Keywords that are None are left out."""
    named = [
        prefixed(f"{name}=", str(value) if isinstance(value, int) else value)
        for name, value in keywords.items()
        if value is not None
    ]
    return Brackets(f"{function}(", [*arguments, *named], ")")


def listing(items: Iterable[Code]) -> Brackets:
    return Brackets("[", items, "]")


def mapping(items: Mapping[str, Code]) -> Brackets:
    return Brackets("{", (prefixed(f"{string(k)}: ", v) for k, v in items.items()), "}")


def prefixed(prefix: str, code: Code) -> Code:
    if isinstance(code, str):
        return prefix + code
    return Brackets(prefix + code.head, code.items, code.tail)


def lines(code: Code, depth: int = 0, end: str = "") -> str:
    """One line if it fits. Else an item a line, which a last comma makes black keep."""
    indent = _INDENT * depth
    flat = f"{indent}{code}{end}"
    if len(flat) <= WIDTH:
        return flat
    if isinstance(code, str):
        if end and (parameter := re.fullmatch(r"(\w+: [\w.]+\[)(\w+)]", code)):
            head, inner = parameter.groups()
            return f"{indent}{head}\n{indent}{_INDENT}{inner}\n{indent}]{end}"
        return flat
    if not code.items:
        return flat
    items = "".join(lines(item, depth + 1, ",") + "\n" for item in code.items)
    return f"{indent}{code.head}\n{items}{indent}{code.tail}{end}"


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
    """For names and our own sentences, which hold no quote."""
    return f'"{_escape(text)}"'


def long_string(text: str) -> str:
    body = _escape(text).replace('"""', '""\\"')
    if body.endswith('"'):
        body += "\\\n"
    return f'"""\\\n{body}"""' if text else '""'


def docstring(text: str, depth: int) -> str:
    indent = _INDENT * depth
    width = WIDTH - len(indent) - 8
    wrapped = [
        _escape(part).replace('"""', '""\\"')
        for line in text.expandtabs(4).split("\n")
        for part in (textwrap.wrap(line, width) if len(line) > width else [line])
    ]
    first, *rest = (line.strip() for line in wrapped)
    first = " " * first.startswith('"') + first
    if not rest:
        return f'{indent}"""{first}{" " * first.endswith((chr(34), chr(92)))}"""'
    body = "".join(f"\n{indent}{line}" if line else "\n" for line in rest)
    return f'{indent}"""{first}{body}\n{indent}"""'


def comment(text: str) -> str:
    """For our own sentences."""
    return "\n".join(f"# {line}" for line in textwrap.wrap(_escape(text), WIDTH - 2))
