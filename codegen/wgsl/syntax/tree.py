"""Declarations and expressions as they were written."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

from ...diagnostics import Span


class Name(NamedTuple):
    """An identifier with its template list: a type, a value or an enumerant."""

    span: Span
    text: str
    template: tuple[Expression, ...] = ()


class Literal(NamedTuple):
    span: Span
    text: str


class Call(NamedTuple):
    span: Span
    callee: Name
    arguments: tuple[Expression, ...]


class Unary(NamedTuple):
    span: Span
    operators: tuple[str, ...]
    operand: Expression


class Postfix(NamedTuple):
    span: Span
    base: Expression
    steps: tuple[str | Expression, ...]
    """A member's name, or an index."""


class Chain(NamedTuple):
    """Operands with binary operators between them, of any precedence."""

    span: Span
    operands: tuple[Expression, ...]
    operators: tuple[str, ...]


Expression: TypeAlias = Name | Literal | Call | Unary | Postfix | Chain


def text_of(node: Expression, code: str) -> str:
    """On one line. `code` has its comments blanked."""
    return " ".join(code[slice(*node.span)].split())


class Attribute(NamedTuple):
    span: Span
    name: str
    arguments: tuple[Expression, ...]


class Declaration(NamedTuple):
    """Also a struct's member or a function's parameter, whose `keyword` is empty."""

    keyword: str
    name: str
    span: Span
    """Of the name."""
    attributes: tuple[Attribute, ...] = ()
    type: Name | None = None
    """For a function, its return type."""
    value: Expression | None = None
    children: tuple[Declaration, ...] = ()
    """Members or parameters."""
    arguments: tuple[Expression, ...] = ()
    """The address space and access of a `var`, or the names in a directive."""
    body: Span = (0, 0)
    extent: Span = (0, 0)
    """From the first attribute to the last token."""
    references: tuple[str, ...] = ()
    """The names that it refers to, outside any function body."""
