"""Each mention of a module's variable, or of a parameter, in one function's body."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ... import limits
from ...model import Index, Step
from ..syntax.keywords import BLANK, KEYWORDS
from ..syntax.tree import Declaration
from .body import WORDS, Local, meanings

_TOKENS = rf"{WORDS}|&&|\|\||<<|<=|[^{BLANK}]"
"""Compiled on first use, which takes time that many builds can save."""


class Argument(NamedTuple):
    callee: str
    number: int
    result_used: bool
    gather: tuple[int, int] | None
    """Equal for the arguments of one `textureGather` call."""


class Mention(NamedTuple):
    """The longest expression that still names memory, or a texture or a sampler."""

    root: str | int
    """A module-scope variable, or the number of a parameter."""
    steps: tuple[Step, ...] = ()
    is_pointer: bool = False
    """Whether it only names the thing, as `&a.b` and a texture do, or reads it."""
    argument: Argument | None = None
    """Set if it is a whole argument of a call."""


def _is_name(token: str) -> bool:
    return token.isidentifier() and token not in KEYWORDS


def _ends_operand(token: str) -> bool:
    return token in ")]" or (token not in KEYWORDS and f"_{token[-1]}".isidentifier())


class _Reader:
    def __init__(
        self, function: Declaration, code: str, declarations: Mapping[str, Declaration]
    ) -> None:
        # The body's braces keep every look at a neighbour within the list.
        self._tokens = tokens = re.compile(_TOKENS).findall(code, *function.body)
        self._declarations, self._start = declarations, function.body[0]
        self._locals = dict(meanings(function, tokens, set(filter(_is_name, tokens))))
        self._closers: dict[int, int] = {}
        self._arguments: dict[int, tuple[int, int]] = {}
        """For the `(` or `,` before an argument: the call's `(`, and its number."""
        self._lets: dict[int, Local] = {}
        """By the position of their `=`."""
        self._match_punctuation()

    def _match_punctuation(self) -> None:
        """A comma in a template list separates no arguments."""
        tokens = self._tokens
        # For each open bracket: its position, its commas, and the count at each `<`.
        opened: list[tuple[int, list[int], list[int]]] = []
        let = None
        for position, token in enumerate(tokens):
            if token in "([":
                opened.append((position, [position], []))
            elif token == "let":
                let = Local(token, position)
            elif token == "=" and let:
                self._lets[position], let = let, None
            elif not opened:
                continue
            elif token == ",":
                opened[-1][1].append(position)
            elif token == "<" and _is_name(tokens[position - 1].lstrip(". \n")):
                opened[-1][2].append(len(opened[-1][1]))
            elif token == ">" and opened[-1][2]:
                del opened[-1][1][opened[-1][2].pop() :]
            elif token in ("&&", "||"):
                opened[-1][2].clear()
            elif token in ")]":
                start, separators, _ = opened.pop()
                self._closers[start] = position
                if tokens[start] == "(" and _is_name(tokens[start - 1]):
                    for number, separator in enumerate(separators):
                        self._arguments[separator] = start, number

    def _keyword(self, position: int) -> str | None:
        """How the name there was declared; None if the shader does not declare it."""
        if position not in self._locals:
            return None
        declared = self._locals[position] or self._declarations.get(
            self._tokens[position]
        )
        return declared.keyword if declared else None

    def _index(self, start: int, end: int) -> Index:
        constant = (None, "const", "alias", "struct")
        fixed = all(self._keyword(at) in constant for at in range(start, end))
        return Index.CONSTANT if fixed else Index.DYNAMIC

    def _extend(self, mention: Mention, position: int) -> tuple[Mention, int, int]:
        """Also gives the positions just before and just after the expression."""
        tokens, before, after = self._tokens, position - 1, position + 1
        steps, is_pointer = list(mention.steps), mention.is_pointer
        while True:
            if tokens[after][0] == ".":
                steps.append(re.sub(f"[.{BLANK}]", "", tokens[after]))
                after, is_pointer = after + 1, False
            elif tokens[after] == "[" and after in self._closers:
                steps.append(self._index(after, self._closers[after]))
                after, is_pointer = self._closers[after] + 1, False
            elif tokens[before] == "*" and is_pointer:
                before, is_pointer = before - 1, False
            elif tokens[before] == "&" and not _ends_operand(tokens[before - 1]):
                before, is_pointer = before - 1, True
            elif (
                tokens[before] == "("
                and self._closers.get(before) == after
                and before not in self._arguments
            ):
                before, after = before - 1, after + 1
            else:
                return Mention(mention.root, tuple(steps), is_pointer), before, after

    def mentions(self) -> Iterator[Mention]:
        tokens = self._tokens
        aliases: dict[Local, Mention] = {}
        for position, local in self._locals.items():
            if local in aliases:
                mention = aliases[local]
            elif local and not local.keyword:
                mention = Mention(local.position, is_pointer=True)
            elif not local and self._keyword(position) == "var":
                is_handle = not self._declarations[tokens[position]].arguments
                mention = Mention(tokens[position], is_pointer=is_handle)
            else:
                continue
            mention, before, after = self._extend(mention, position)
            if before in self._arguments and tokens[after] in ",)":
                call, number = self._arguments[before]
                result_used = tokens[call - 2] not in ";{}"
                callee = tokens[call - 1]
                gather = (self._start, call) if callee == "textureGather" else None
                argument = Argument(callee, number, result_used, gather)
                mention = mention._replace(argument=argument)
            elif mention.is_pointer and before in self._lets and tokens[after] == ";":
                # No type nests deeper, and a chain of aliases must not grow for ever.
                steps = mention.steps[: limits.TYPE_DEPTH + 2]
                aliases[self._lets[before]] = mention._replace(steps=steps)
            yield mention


def mentions_in(
    function: Declaration, code: str, declarations: Mapping[str, Declaration]
) -> list[Mention]:
    """A `let` that holds a pointer or a texture counts as what it stands for."""
    return list(dict.fromkeys(_Reader(function, code, declarations).mentions()))
