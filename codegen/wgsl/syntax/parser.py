"""Parse declarations with lark, one at a time, so that an error stops only its own."""

import functools
import os
import sys
from typing import Any, NamedTuple

import lark

from ... import limits
from ...diagnostics import Problem
from ...startup_cache import cache_folder
from .errors import check_tokens, refuse_foreign_syntax, unexpected
from .scanner import Scanner, Token
from .tree import (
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

    def chain(self, children: Any) -> Chain:
        span = children[0].span[0], children[-1].span[1]
        operators = tuple(operator.text for operator in children[1::2])
        return Chain(span, tuple(children[::2]), operators)

    def attribute(self, children: Any) -> Attribute:
        at, word, arguments = children
        items, end = arguments or ((), word.span[1])
        return Attribute((at.span[0], end), word.text, items)

    attributes = parameters = tuple

    def member(self, children: Any) -> Declaration:
        attributes, word, type_ = children
        extent = (attributes[0] if attributes else word).span[0], type_.span[1]
        return Declaration("", word.text, word.span, attributes, type_, extent=extent)

    def struct(self, children: Any) -> Declaration:
        attributes, word, *members = children
        return Declaration(
            "struct", word.text, word.span, attributes, children=tuple(members)
        )

    def alias(self, children: Any) -> Declaration:
        attributes, word, type_ = children
        return Declaration("alias", word.text, word.span, attributes, type_)

    def constant(self, children: Any) -> Declaration:
        attributes, word, type_, value = children
        return Declaration("const", word.text, word.span, attributes, type_, value)

    def override(self, children: Any) -> Declaration:
        return self.constant(children)._replace(keyword="override")

    def variable(self, children: Any) -> Declaration:
        attributes, template, word, type_, value = children
        space = template.items if template else ()
        return Declaration(
            "var", word.text, word.span, attributes, type_, value, arguments=space
        )

    def function(self, children: Any) -> Declaration:
        attributes, word, parameters, _, result, body = children
        return Declaration(
            "fn",
            word.text,
            word.span,
            attributes,
            result,
            children=parameters,
            body=body.span,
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
    cache = os.path.join(cache_folder(), f"grammar.{sys.implementation.cache_tag}.lark")
    parser = lark.Lark(
        grammar, parser="lalr", lexer="basic", transformer=_Builder(), cache=cache
    )
    return parser, {t.pattern.value: t.name for t in parser.terminals}


def parse(code: str) -> Parsed:
    """`code` has its comments blanked."""
    parser, terminals = _parser()
    parsed = Parsed([], [], set())
    refuse_foreign_syntax(code)
    for tokens in Scanner(code, terminals):
        try:
            parsed.declarations.append(_parse_declaration(parser, tokens, terminals))
        except Problem as problem:
            parsed.problems.append(problem)
            parsed.broken.update(token.text for token in tokens)
            if len(parsed.problems) >= limits.ERRORS:
                break
    return parsed


def _parse_declaration(
    parser: lark.Lark, tokens: list[Token], terminals: dict[str, str]
) -> Declaration:
    feed: Any = parser.parse_interactive().feed_token
    end = tokens[-1].span[1]
    token = tokens[0]
    try:
        for token in tokens:
            feed(token)
        token = Token("$END", "", (end, end))
        declaration: Declaration = feed(token)
    except lark.UnexpectedToken as error:
        raise unexpected(tokens, token, error.expected, terminals) from None
    return declaration._replace(
        extent=(tokens[0].span[0], end), references=check_tokens(tokens)
    )
