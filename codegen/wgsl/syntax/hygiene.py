"""Make room in a shader for code of ours, which needs some predeclared names."""

import re
from collections.abc import Iterable, Mapping

from ...diagnostics import File, Piece, Source, Span
from .keywords import WORD

PREFIX = "wgsl_codegen_"
"""Of every name that we add to a shader."""
RENAMED = f"{PREFIX}user_"
NEEDED = (
    r"[fiu](?:16|32|64)|bool|vec[234]|array(?:Length)?|atomic(?:Add|Load|Store)?"
    r"|workgroupBarrier|texture(?:Dimensions|Num(?:Layers|Levels|Samples))"
)


def renamed(text: str, names: Mapping[str, str]) -> str:
    return re.sub(WORD, lambda word: names.get(word[0], word[0]), text)


def spliced(text: str, edits: Iterable[tuple[Span, str]]) -> str:
    """Each span gives way to its text. They must not overlap."""
    file = File("", "", text)
    return Source.of(file).edited((at, Piece(new, file, 0)) for at, new in edits).text


def renames(declared: Iterable[str], needed: str = NEEDED) -> dict[str, str]:
    """A new name for each of a shader's own that hides a `needed` one."""
    return {name: RENAMED + name for name in declared if re.fullmatch(needed, name)}
