"""The words of a function's body, and which of them are its own locals.

Bodies are not parsed. The GPU's compiler checks them, so a wrong one must only not
crash this code.
"""

import re
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from ..syntax.keywords import BLANK, WORD
from ..syntax.tree import Declaration

WORDS = f"{WORD}|[.@][{BLANK}]*{WORD}"
"""A word after `.` or `@` is a member or an attribute; the prefix keeps it apart."""
_OUTLINE = re.compile(f"{WORDS}|[{{}};<>]")
_DECLARING = ("let", "var", "const")


class Local(NamedTuple):
    keyword: str
    """`let`, `var` or `const`; empty for a parameter."""
    position: int
    """Of its keyword among the tokens, or of a parameter among the parameters."""


def meanings(
    function: Declaration, tokens: Sequence[str], watched: Container[str]
) -> Iterator[tuple[int, Local | None]]:
    """The position of each use of a `watched` name, and the local that it means."""
    visible = {p.name: [Local("", n)] for n, p in enumerate(function.children)}
    # Each open block has the names of its locals, and whether it is a `for` body.
    blocks: list[tuple[list[str], bool]] = [([], False)]
    local, name = None, ""
    in_template = in_for = False
    for position, token in enumerate(tokens):
        if local and not name:
            in_template = token == "<" or (in_template and token != ">")
            name = "" if in_template or token == ">" else token
        elif token in watched:
            hiding = visible.get(token)
            yield position, hiding[-1] if hiding else None
        elif token == ";":
            # A local is in scope only after its own declaration: `let x = x;`.
            if local and name in watched:
                blocks[-1][0].append(name)
                visible.setdefault(name, []).append(local)
            local, name = None, ""
        elif token in _DECLARING:
            local = Local(token, position)
        elif token == "for":  # its header's locals live until its body ends
            blocks.append(([], False))
            in_for = True
        elif token == "{":
            blocks.append(([], in_for))
            in_for = False
        elif token == "}":
            for _ in range(2 if blocks[-1][1] else 1):
                for ended in blocks.pop()[0]:
                    visible[ended].pop()


def names_used(function: Declaration, code: str, names: Container[str]) -> set[str]:
    """Those of `names` that the body refers to, where no local hides them."""
    tokens = _OUTLINE.findall(code, *function.body)
    found = meanings(function, tokens, names)
    return {tokens[position] for position, local in found if local is None}
