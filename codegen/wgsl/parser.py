"""Parse declarations with lark, one at a time, so that an error stops only its own."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import lark

from .. import limits
from ..diagnostics import Problem, quote, suggest
from ..precompiled import precompiled
from .scanner import NUMBER, Scanner, Token
from .syntax import (
    Attribute,
    Call,
    Chain,
    Declaration,
    Expression,
    Literal,
    Name,
    Postfix,
    Unary,
)
from .words import DECLARING, KEYWORDS, RESERVED

_TAKE_ENUMERANTS = ("builtin", "interpolate", "diagnostic")
# `#`, `$`, `{%` and `{{ name }}` mean nothing in WGSL, even in a function body.
_FOREIGN = re.compile(r"[#$\0]|\{%|\{\{[^{};]*+\}\}(?<!\{\{\}\})")


class Parsed(NamedTuple):
    declarations: list[Declaration]
    problems: list[Problem]
    broken: set[str]
    """Names whose declarations did not parse. Their uses deserve no second error."""


class _List(NamedTuple):
    items: tuple[Expression, ...]
    end: int


class _Builder:
    """lark calls the method named after each rule, with the rule's children."""

    def name(self, children: Any) -> Name:
        word, template = children
        if template is None:
            return Name(word.span, word.text)
        return Name((word.span[0], template.end), word.text, template.items)

    def template(self, children: Any) -> _List:
        return _List(tuple(children[1:-1]), children[-1].span[1])

    arguments = template

    def literal(self, children: Any) -> Literal:
        return Literal(children[0].span, children[0].text)

    def call(self, children: Any) -> Call:
        callee, arguments = children
        return Call((callee.span[0], arguments.end), callee, arguments.items)

    def parenthesized(self, children: Any) -> Chain:
        return Chain((children[0].span[0], children[2].span[1]), (children[1],), ())

    def member_access(self, children: Any) -> tuple[str, int]:
        return children[0].text, children[0].span[1]

    def index(self, children: Any) -> tuple[Expression, int]:
        return children[0], children[1].span[1]

    def postfix(self, children: Any) -> Postfix:
        base, *steps = children
        span = base.span[0], steps[-1][1]
        return Postfix(span, base, tuple(step for step, _ in steps))

    def unary(self, children: Any) -> Unary:
        *operators, operand = children
        span = operators[0].span[0], operand.span[1]
        return Unary(span, tuple(operator.text for operator in operators), operand)

    def expression(self, children: Any) -> Chain:
        span = children[0].span[0], children[-1].span[1]
        operators = tuple(operator.text for operator in children[1::2])
        return Chain(span, tuple(children[::2]), operators)

    def attribute(self, children: Any) -> Attribute:
        at, word, arguments = children
        items, end = arguments or ((), word.span[1])
        return Attribute((at.span[0], end), word.text, items)

    attributes = parameters = tuple

    def member(self, children: Any) -> Declaration:
        attributes, word, kind = children
        extent = (attributes[0] if attributes else word).span[0], kind.span[1]
        return Declaration("", word.text, word.span, attributes, kind, extent=extent)

    def struct(self, children: Any) -> Declaration:
        attributes, word, *members = children
        return Declaration(
            "struct", word.text, word.span, attributes, children=tuple(members)
        )

    def alias(self, children: Any) -> Declaration:
        attributes, word, kind = children
        return Declaration("alias", word.text, word.span, attributes, kind)

    def constant(self, children: Any) -> Declaration:
        attributes, word, kind, value = children
        return Declaration("const", word.text, word.span, attributes, kind, value)

    def override(self, children: Any) -> Declaration:
        return self.constant(children)._replace(keyword="override")

    def variable(self, children: Any) -> Declaration:
        attributes, template, word, kind, value = children
        space = template.items if template else ()
        return Declaration(
            "var", word.text, word.span, attributes, kind, value, arguments=space
        )

    def function(self, children: Any) -> Declaration:
        attributes, word, parameters, *_, body = children
        return Declaration(
            "fn", word.text, word.span, attributes, children=parameters, body=body.span
        )

    def const_assert(self, children: Any) -> Declaration:
        return Declaration("const_assert", "", children[0].span, value=children[0])

    def extensions(self, children: Any) -> Declaration:
        names = tuple(Name(word.span, word.text) for word in children)
        return Declaration("directive", "", names[0].span, arguments=names)

    def diagnostic(self, children: Any) -> Declaration:
        return Declaration("directive", "", (children[0].end - 1, children[0].end))


@functools.cache
def _parser() -> tuple[lark.Lark, dict[str, str]]:
    """The parser, and the terminal name of each literal string in the grammar."""
    with open(
        os.path.join(os.path.dirname(__file__), "grammar.lark"), encoding="utf-8"
    ) as file:
        grammar = file.read()

    def tables() -> Any:
        built = lark.Lark(grammar, parser="lalr", lexer="basic")
        data, memo = built.memo_serialize([lark.lexer.TerminalDef, lark.grammar.Rule])
        return _plain({"data": data, "memo": memo})

    saved = precompiled("grammar", lark.__version__ + grammar, tables)
    # `Lark.load` takes such a dict too, but has no way to attach a transformer.
    load: Any = lark.Lark._load_from_dict
    parser = load(saved["data"], saved["memo"], transformer=_Builder())
    return parser, {t.pattern.value: t.name for t in parser.terminals}


def _plain(value: Any) -> Any:
    """lark's tables without its subclasses of `str`, which marshal refuses."""
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(_plain, value))
    return "".join(value) if isinstance(value, str) else value


def parse(code: str) -> Parsed:
    """`code` has its comments blanked."""
    parser, terminals = _parser()
    parsed = Parsed([], [], set())
    _refuse_foreign_syntax(code)
    for tokens in Scanner(code, terminals):
        try:
            parsed.declarations.append(_parse_declaration(parser, tokens, terminals))
        except Problem as problem:
            parsed.problems.append(problem)
            parsed.broken.update(token.text for token in tokens)
            if len(parsed.problems) >= limits.ERRORS:
                break
    return parsed


def _refuse_foreign_syntax(code: str) -> None:
    if not any(mark in code for mark in ("#", "$", "\0", "{%", "{{")):
        return
    for match in _FOREIGN.finditer(code):
        if match[0].strip("{} \n\t") or match[0] == "{%":
            raise Problem(
                match.span(),
                f"{quote(match[0])} is not WGSL, but template or macro syntax",
                "expand the template first, and generate from the result",
            )


def _parse_declaration(
    parser: lark.Lark, tokens: list[Token], terminals: dict[str, str]
) -> Declaration:
    state = parser.parse_interactive()
    feed: Any = state.parser_state.feed_token
    end = tokens[-1].span[1]
    token = tokens[0]
    try:
        for token in tokens:
            feed(token)
        token = Token("$END", "", (end, end))
        declaration: Declaration = feed(token, True)
    except lark.UnexpectedToken as error:
        raise _unexpected(tokens, token, error.expected, terminals) from None
    return declaration._replace(
        extent=(tokens[0].span[0], end), mentions=_check_words(tokens)
    )


def _check_words(tokens: Sequence[Token]) -> tuple[str, ...]:
    """Refuse malformed names and numbers; give the names that are references."""
    mentions, previous, skipping = [], "", False
    for index, token in enumerate(tokens):
        text = token.text
        if token.type == "NAME":
            if previous == "@":
                skipping = text in _TAKE_ENUMERANTS
            elif text in RESERVED or text[:2] in ("_", "__") or not text.isidentifier():
                raise _bad_name(token)
            elif not (skipping or previous == "." or previous in DECLARING):
                mentions += [] if tokens[index + 1].text == ":" else [text]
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
    return tuple(dict.fromkeys(mentions))


def _bad_name(token: Token) -> Problem:
    text = token.text
    if text in RESERVED or text in KEYWORDS:
        cause = f"`{text}` is a reserved word in WGSL"
        return Problem(token.span, cause, f"choose another name, such as `{text}_`")
    for index, character in enumerate(text):
        if not ("_" * bool(index) + character).isidentifier():
            at = token.span[0] + index
            cause = f"unexpected character U+{ord(character):04X}"
            return Problem((at, at + 1), cause, "delete it, or type a plain space")
    cause = f"{quote(text)} is not a valid name"
    return Problem(token.span, cause, "a name cannot be `_` or start with `__`")


def _unexpected(
    tokens: list[Token], token: Token, expected: set[str], terminals: dict[str, str]
) -> Problem:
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
