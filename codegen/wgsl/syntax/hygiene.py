"""Make room in a shader for code of ours, which needs some predeclared names."""

import re
from collections.abc import Iterable, Mapping

from ...diagnostics import Span
from .comments import blank_comments
from .keywords import WORD
from .parser import parse

PREFIX = "wgsl_codegen_"
"""Of every name that we add to a shader."""
RENAMED = f"{PREFIX}user_"
NEEDED = r"[fiu](?:16|32|64)|bool|vec[234]|array(?:Length)?|atomic(?:Add|Load|Store)?"


def renamed(text: str, names: Mapping[str, str]) -> str:
    return re.sub(WORD, lambda word: names.get(word[0], word[0]), text)


def spliced(text: str, edits: Iterable[tuple[Span, str]]) -> str:
    """Each span gives way to its text. They must not overlap."""
    parts, position = [], 0
    for (start, end), new in sorted(edits):
        parts += [text[position:start], new]
        position = end
    return "".join([*parts, text[position:]])


def unshadow(source: str, needed: str = NEEDED) -> tuple[str, dict[str, str]]:
    """Rename the declarations that hide a `needed` name. Every line stays in place."""
    declarations = parse(blank_comments(source)[0]).declarations
    hidden = [d.name for d in declarations if re.fullmatch(needed, d.name)]
    names = {name: RENAMED + name for name in hidden}
    return renamed(source, names) if names else source, names
