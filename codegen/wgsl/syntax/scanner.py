"""Split comment-free text into declarations, each a list of tokens.

Function bodies, which make up most of a shader, become one token each.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from ... import limits
from ...diagnostics import Problem, Span
from .keywords import BLANK, KEYWORDS, WORD

_EXPONENT = r"[+-]?\d+(?:[fh]|lf)?"
NUMBER = re.compile(
    rf"""0[xX](?:[\da-fA-F]*\.[\da-fA-F]+|[\da-fA-F]+\.)(?:[pP]{_EXPONENT})?
       | 0[xX][\da-fA-F]+(?:[pP]{_EXPONENT}|l?[iu])?
       | (?:\d*\.\d+|\d+\.)(?:[eE]{_EXPONENT}|[fh]|lf)?
       | \d+[eE]{_EXPONENT}
       | (?:0|[1-9]\d*)(?:[iufh]|l[iuf])?""",
    re.VERBOSE | re.ASCII,
)
# Whatever clings to a number belongs to it, so that `010` is one bad token.
_TOKEN = re.compile(
    rf"[{BLANK}]*+(?:((?=\.?[0-9])(?:{NUMBER.pattern})\w*)|({WORD})"
    r"|(->|<<|>>|[<>=!]=|&&|\|\||.))",
    re.VERBOSE | re.ASCII | re.DOTALL,
)
_BRACE = re.compile("[{}]")
_OPERATORS = {
    **dict.fromkeys(["!", "~"], "UNARY"),
    **dict.fromkeys(["-", "*", "&"], "EITHER"),
    **dict.fromkeys(["+", "/", "%", "|", "^", "&&", "||", "<<", ">>"], "BINARY"),
    **dict.fromkeys(["<", ">", "<=", ">=", "==", "!="], "BINARY"),
}
_STRUCTURAL = frozenset([*"()[]{}<>;:=", ">>", ">=", "&&", "||"])


class Token:
    """As much of a token as lark's parser needs."""

    __slots__ = ("span", "text", "type")

    def __init__(self, type: str, text: str, span: Span) -> None:
        self.type, self.text, self.span = type, text, span


class Scanner:
    """`terminals` has the grammar's name for each keyword and punctuation mark."""

    def __init__(self, code: str, terminals: Mapping[str, str]) -> None:
        self._code, self._position = code, 0
        self._types = {
            **dict.fromkeys(KEYWORDS, "KEYWORD"),
            **terminals,
            **_OPERATORS,
            "true": "LITERAL",
            "false": "LITERAL",
        }

    def __iter__(self) -> Iterator[list[Token]]:
        while tokens := self._declaration():
            if len(tokens) > 1 or tokens[0].text != ";":
                yield tokens

    def _declaration(self) -> list[Token]:
        """Up to a `;` or `}` at the top level, finding template lists on the way.

        https://www.w3.org/TR/WGSL/#template-lists-sec
        """
        code, types, position = self._code, self._types, self._position
        tokens: list[Token] = []
        candidates: list[tuple[Token, int]] = []
        depth = braces = 0
        is_function, previous = False, Token("", "", (0, 0))
        while match := _TOKEN.match(code, position):
            group = match.lastindex or 0
            text, span = match[group], match.span(group)
            position = span[1]
            terminal = types.get(text) or ("LITERAL", "NAME", "UNKNOWN")[group - 1]
            token = Token(
                "NAME" if group == 2 and previous.text == "@" else terminal, text, span
            )
            tokens.append(token)
            if len(tokens) > limits.TOKENS:
                cause = f"this is longer than the limit of {limits.TOKENS} tokens"
                raise Problem(tokens[0].span, cause, "move its data into a buffer")
            if text not in _STRUCTURAL:
                is_function, previous = is_function or text == "fn", token
                continue
            if text in "([":
                depth += 1
            elif text == "<":
                if previous.type == "NAME" or previous.text == "var":
                    candidates.append((token, depth))
            elif text[0] == ">":
                if candidates and candidates[-1][1] == depth:
                    candidates.pop()[0].type = "TEMPLATE_START"
                    position = span[0] + 1
                    tokens[-1] = token = Token("TEMPLATE_END", ">", (span[0], position))
            elif text in (")", "]", "&&", "||"):
                while candidates and candidates[-1][1] >= depth:
                    candidates.pop()
                depth -= text in ")]" and depth > 0
            elif text == "{" and is_function:
                position = self._body_end(span[0])
                tokens[-1] = Token("BODY", "{", (span[0], position))
                break
            else:
                candidates.clear()
                depth = 0
                braces += (text == "{") - (text == "}")
                if braces <= 0 and text in ";}":
                    break
            if depth + len(candidates) > limits.BRACKET_DEPTH:
                raise Problem(
                    span,
                    f"brackets nest deeper than the limit of {limits.BRACKET_DEPTH}",
                    "give inner parts names with `const` or `alias`",
                )
            previous = token
        self._position = position
        return tokens

    def _body_end(self, start: int) -> int:
        depth = 0
        for brace in _BRACE.finditer(self._code, start):
            depth += 1 if brace[0] == "{" else -1
            if not depth:
                return brace.end()
        raise Problem(
            (start, start + 1), "this function's body never ends", "add the missing `}`"
        )
