"""Find the shaders in the strings of a Python file, without running it."""

import ast
import itertools
import re
import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple

from ... import limits
from ...diagnostics import Diagnostic, File, Piece, Problem, Span
from ...options import Defines, as_wgsl
from ...runtime.errors import ShaderError
from ..syntax.comments import blank_comments
from .files import as_read, too_large
from .python_names import bindings, in_scope
from .tracing import trace

# A struct of GLSL or C has a `;` before any `:`.
_DECLARATION = re.compile(
    r"\bstruct\s+\w+\s*\{[^;{}:]*+:"
    r"|@\s*(?:group|binding)\s*\([^;{}]{0,200}\bvar\b"
    r"|@\s*(?:vertex|fragment|compute)\b[^;{}]{0,400}\bfn\s+\w+\s*\("
)
_MOST_PARTS = 1000


class _FormatField(NamedTuple):
    """A `{...}` of an f-string."""

    name: str
    """Empty unless it is a plain `{name}`."""


class _StringLiteral(NamedTuple):
    span: Span
    parts: tuple[str | _FormatField, ...]
    through: tuple[ast.Name, ...] = ()
    """The assignments by which it came into another string."""


class InlineShader(NamedTuple):
    name: str
    literals: tuple[_StringLiteral, ...]
    """More than one if they are joined with `+`."""
    is_part: bool
    """Whether it is joined to another string, and so need not stand alone."""
    problem: Problem | None
    """Why its text cannot be known."""
    reworked: Problem | None
    """If code assigns to the name again, which only `preprocess` can repeat."""

    @property
    def fields(self) -> frozenset[str]:
        parts = (part for literal in self.literals for part in literal.parts)
        return frozenset(p.name for p in parts if isinstance(p, _FormatField))

    def file(self, python: File, defines: Defines, is_preprocessed: bool) -> File:
        """The string's text, with positions that lead back into the Python file."""
        try:
            if self.problem:
                raise self.problem
            if self.reworked and not is_preprocessed:
                raise self.reworked
            texts = [_fill(literal, python, defines) for literal in self.literals]
        except Problem as problem:
            raise python.error(problem) from None
        if sum(map(len, texts)) > limits.FILE_SIZE:
            raise too_large(python.path)

        def pieces() -> list[Piece]:
            pairs = zip(texts, self.literals, strict=True)
            return [p for text, each in pairs for p in trace(text, python, each.span)]

        return python.derive("".join(texts), pieces)


class InlineShaders(NamedTuple):
    shaders: list[InlineShader]
    unread: list[int]
    """The line of each shader string that is in a class or a function."""


def inline_shaders(python: File) -> InlineShaders:
    strings = _Strings(python)
    return InlineShaders(strings.shaders(), strings.unread())


class _Strings:
    def __init__(self, python: File) -> None:
        self._lines = python.text.split("\n")
        self._starts = [0, *itertools.accumulate(len(s) + 1 for s in self._lines)]
        module = _parse(python)
        self._module = module
        self._nodes = list(in_scope(module))
        self._bindings = bindings(module)
        self._unconditional = {t for node in module.body for t, _ in _assignments(node)}
        self._known: dict[str, list[_StringLiteral]] = {}
        """The first string that each name is given."""

    def shaders(self) -> list[InlineShader]:
        found: dict[str, list[_StringLiteral]] = {}
        problems: dict[str, Problem] = {}
        targets: dict[str, ast.Name] = {}
        for node in self._nodes:
            for target, value in _assignments(node):
                name = target.id
                literals = (
                    [] if isinstance(value, ast.Name) else self._literals(value, name)
                )
                if isinstance(node, ast.AugAssign):
                    if name in found or _is_shader(literals):
                        found.setdefault(name, literals)
                        problems[name] = self._unclear(
                            name, target, "is extended later"
                        )
                    continue
                if literals and name not in self._known:
                    self._known[name] = [
                        each._replace(through=(*each.through, target))
                        for each in literals
                    ]
                if _is_shader(literals):
                    if name in found:
                        problems[name] = self._unclear(
                            name, target, "holds a second shader"
                        )
                    found[name], targets[name] = literals, target
        joined = {
            operand.id
            for node in self._nodes
            if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add)
            for operand in (node.left, node.right)
            if isinstance(operand, ast.Name)
        }
        return [
            InlineShader(
                name,
                tuple(literals),
                name in joined,
                problems.get(name),
                self._reworked(targets[name], literals) if name in targets else None,
            )
            for name, literals in found.items()
        ]

    def unread(self) -> list[int]:
        skipped = set(self._nodes)
        lines = []
        for node in ast.walk(self._module):
            if isinstance(node, ast.Expr):  # a docstring
                skipped.add(node.value)
            if isinstance(node, ast.JoinedStr):
                skipped.update(node.values)
            is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
            if (is_text or isinstance(node, ast.JoinedStr)) and node not in skipped:
                assert isinstance(node, ast.expr)
                if _is_shader(self._literals(node, "")):
                    lines.append(node.lineno)
        return sorted(lines)

    def _reworked(
        self, own: ast.Name, literals: Iterable[_StringLiteral]
    ) -> Problem | None:
        """An earlier value counts too, unless the assignment is sure to replace it."""
        for target in own, *(name for each in literals for name in each.through):
            found = self._bindings[target.id]
            start = found.index(target) if target in self._unconditional else 0
            for other in found[start:]:
                if other is not target:
                    fix = (
                        "make that change in a `preprocess` function, or drop it for -D"
                    )
                    return self._unclear(target.id, other, "is assigned again", fix)
        return None

    def _unclear(self, name: str, place: Any, why: str, fix: str = "") -> Problem:
        cause = f"`{name}` {why}, so its text depends on how the program runs"
        fix = fix or "give each shader a name of its own, and join parts with `+`"
        return Problem(self._span(place), cause, fix)

    def _literals(self, value: ast.expr, own: str) -> list[_StringLiteral]:
        """Empty unless `value` is made of strings, their names and `+`."""
        literals: list[_StringLiteral] = []
        waiting = [value]
        while waiting and len(literals) <= _MOST_PARTS:
            node = waiting.pop()
            if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
                waiting += [node.right, node.left]
            elif (
                isinstance(node, ast.Name) and node.id in self._known and node.id != own
            ):
                literals += self._known[node.id]
            elif isinstance(node, ast.JoinedStr):
                parts = tuple(map(_part, node.values))
                literals.append(_StringLiteral(self._span(node), parts))
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                literals.append(_StringLiteral(self._span(node), (node.value,)))
            else:
                return []
        return [] if waiting else literals

    def _span(self, node: ast.expr) -> Span:
        def offset(line: int, byte: int) -> int:
            before = self._lines[line - 1].encode()[:byte].decode(errors="ignore")
            return self._starts[line - 1] + len(before)

        end = offset(node.end_lineno or node.lineno, node.end_col_offset or 0)
        return offset(node.lineno, node.col_offset), end


def _parse(python: File) -> ast.Module:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # such as of an unknown escape
            return ast.parse(python.text)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        line, column = getattr(error, "lineno", 1), getattr(error, "offset", 1)
        message = f"Python cannot read this file: {getattr(error, 'msg', error)}"
        diagnostic = Diagnostic(python.path, line or 1, column or 1, message)
        raise ShaderError([diagnostic]) from None


def _assignments(node: ast.AST) -> list[tuple[ast.Name, ast.expr]]:
    if not isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
        return []
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    value = node.value
    return [(each, value) for each in targets if value and isinstance(each, ast.Name)]


def _part(node: ast.expr) -> str | _FormatField:
    if not isinstance(node, ast.FormattedValue):
        return str(ast.literal_eval(node))
    is_bare = node.conversion == -1 and node.format_spec is None
    return _FormatField(
        node.value.id if is_bare and isinstance(node.value, ast.Name) else ""
    )


def _is_shader(literals: Iterable[_StringLiteral]) -> bool:
    parts = (part for literal in literals for part in literal.parts)
    text = "".join(part if isinstance(part, str) else "_" for part in parts)
    try:
        code = blank_comments(text)[0]
    except Problem:  # reported later, if this is a shader
        code = text
    # Template marks may stand anywhere in a shader that is yet to be preprocessed.
    plain = re.sub(r"\$?\{\{[^{}]*\}\}|\$\{\w+\}|\{%[^%]*%\}", "_", code)
    return bool(_DECLARATION.search(plain))


def _fill(literal: _StringLiteral, python: File, defines: Defines) -> str:
    texts = []
    for part in literal.parts:
        if isinstance(part, str):
            texts.append(part)
        elif part.name in defines:
            texts.append(_as_operand(as_wgsl(defines[part.name])))
        else:
            raise _unfilled(part.name, python, literal.span)
    return as_read("".join(texts))


def _as_operand(value: str) -> str:
    """`{n} * 2` must not take `1 + 1` apart. But `{n}u` and a type need bare text."""
    if re.fullmatch(r"-?[\w.]+", value):
        return value
    from .values import has_operators  # brings in the parser

    return f"({value})" if has_operators(value) else value


def _unfilled(name: str, python: File, span: Span) -> Problem:
    # Before Python 3.12, `ast` has no reliable position for a field.
    inside = rf"\s*{name}\s*" if name else r"(?!\s*\w+\s*\})[^{}]+"
    field = re.compile(rf"(?<!\{{)(?:\{{\{{)*(\{{{inside}\}})")
    found = field.search(python.text, *span)
    span = found.span(1) if found else span
    if name:
        cause = f"the f-string needs a value for `{name}`"
        return Problem(span, cause, f"give one with -D {name}=VALUE")
    cause = "this field is Python code, and the file is never run"
    return Problem(span, cause, "write a plain `{name}`, and give its value with -D")
