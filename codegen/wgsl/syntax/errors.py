"""Syntax errors, worded for the person who made them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ...diagnostics import Problem, Span, quote, suggest
from .keywords import DECLARING, KEYWORDS, RESERVED
from .scanner import NUMBER, Token

_TAKE_ENUMERANTS = ("builtin", "interpolate", "diagnostic")
# `#`, `$`, `{%` and `{{ name }}` mean nothing in WGSL, even in a function body.
_FOREIGN = re.compile(r"[#$\0]|\{%|\{\{[^{};]*+\}\}(?<!\{\{\}\})")


def refuse_foreign_syntax(code: str) -> None:
    if not any(mark in code for mark in ("#", "$", "\0", "{%", "{{")):
        return
    for match in _FOREIGN.finditer(code):
        if match[0].strip("{} \n\t") or match[0] == "{%":
            raise _foreign(match.span(), match[0])


def _foreign(span: Span, text: str) -> Problem:
    cause = f"{quote(text)} is not WGSL, but template or macro syntax"
    return Problem(span, cause, "expand it with the `preprocess` option")


def _marker(tokens: Sequence[Token]) -> Problem | None:
    """For `@NAME@`, unless it is two attributes, as in `@must_use@vertex`."""
    for first, name, last, after in zip(
        tokens, tokens[1:], tokens[2:], [*tokens[3:], None], strict=False
    ):
        span = first.span[0], last.span[1]
        is_marker = (
            first.text == last.text == "@" and span[1] - span[0] == len(name.text) + 2
        )
        if is_marker and not (
            after and after.type == "NAME" and after.span[0] == span[1]
        ):
            return _foreign(span, f"@{name.text}@")
    return None


def check_tokens(tokens: Sequence[Token]) -> tuple[str, ...]:
    """Refuse malformed names and numbers; give the names that are references."""
    references, previous, skipping = [], "", False
    for index, token in enumerate(tokens):
        text = token.text
        if token.type == "NAME":
            if previous == "@":
                skipping = text in _TAKE_ENUMERANTS
            elif text in RESERVED or text[:2] in ("_", "__") or not text.isidentifier():
                raise _bad_name(token)
            elif not (skipping or previous == "." or previous in DECLARING):
                references += [] if tokens[index + 1].text == ":" else [text]
        elif text == ")":
            skipping = False
        elif token.type == "LITERAL" and not (
            text in KEYWORDS or NUMBER.fullmatch(text)
        ):
            raise Problem(
                token.span,
                f"{quote(text)} is not a number",
                "write it without leading zeros; the suffixes are i, u, f and h",
            )
        previous = text
    return tuple(dict.fromkeys(references))


def _bad_name(token: Token) -> Problem:
    text = token.text
    if text in RESERVED or text in KEYWORDS:
        cause = f"`{text}` is a reserved word in WGSL"
        return Problem(token.span, cause, f"choose another name, such as `{text}_`")
    for index, character in enumerate(text):
        if not (f"_{character}" if index else character).isidentifier():
            at = token.span[0] + index
            cause = f"unexpected character U+{ord(character):04X}"
            return Problem((at, at + 1), cause, "delete it, or type a plain space")
    cause = f"{quote(text)} is not a valid name"
    return Problem(token.span, cause, "a name cannot be `_` or start with `__`")


def unexpected(
    tokens: list[Token], token: Token, expected: set[str], terminals: dict[str, str]
) -> Problem:
    if marker := _marker(tokens):
        return marker
    texts = [each.text for each in tokens]
    if texts[0] == "import" or token.text == ":" and "::" in "".join(texts):
        cause = "`import` and `::` paths are WESL, not WGSL"
        return Problem(token.span, cause, "name the file .wesl, or use `#import name`")
    if token.type == "NAME" and not token.text.isidentifier():
        return _bad_name(token)
    if "NAME" in expected and token.text in KEYWORDS and texts[-1] != token.text:
        following = texts[tokens.index(token) + 1]
        if following == ":" or texts[tokens.index(token) - 1] in DECLARING:
            return _bad_name(token)
    if token.text == "<":
        cause = "this `<` opens a template list that never closes"
        return Problem(token.span, cause, "add the missing `>`")
    found = quote(token.text) if token.text else "the end of the file"
    if "STRUCT" in expected or token is tokens[0]:
        fix = suggest(
            token.text, DECLARING, f"start it with one of {', '.join(DECLARING)}"
        )
        fix = "at module scope, write `const`" if token.text == "let" else fix
        return Problem(token.span, f"expected a declaration, found {found}", fix)
    spelling = {name: f"`{text}`" for text, name in terminals.items()}
    spelling.update(NAME="a name", TEMPLATE_END="`>`", BODY="`{`")
    # LALR lists what may follow a type or a value anywhere; keep what fits here.
    index = tokens.index(token) if token.text else len(tokens)
    if "LITERAL" in expected:
        wanted = "a value or a type"
    elif "EITHER" in expected or "TEMPLATE_START" in expected:
        wanted = _closer(tokens[:index])
    else:
        wanted = " or ".join(
            sorted(spelling[name] for name in expected if name in spelling)
        )
    fix = f"write {wanted} here"
    if token.text == ";" and "struct" in texts:
        fix = "separate members with `,`"
    return Problem(token.span, f"expected {wanted}, found {found}", fix)


def _closer(before: Sequence[Token]) -> str:
    """What has to come next, after a complete type or value."""
    closers = {"(": "`,` or `)`", "[": "`]`", "{": "`,` or `}`", "<": "`,` or `>`"}
    stack = ["`{`" if any(token.text == "fn" for token in before) else "`;`"]
    for token in before:
        if token.text in closers:
            stack.append(closers[token.text])
        elif token.text in (")", "]", "}", ">") and len(stack) > 1:
            stack.pop()
    return stack[-1]
