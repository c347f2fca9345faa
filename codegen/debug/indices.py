"""Find what each index in a body applies to, from its words and brackets alone.

No operator gives an array. So an array is a name, a call, or a part of one, and the
declarations tell its length. That stays WGSL text, which the GPU's compiler evaluates.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from ..diagnostics import Span
from ..quirks import naga
from ..wgsl.syntax.hygiene import PREFIX
from ..wgsl.syntax.scanner import Scanner
from ..wgsl.syntax.tree import Declaration
from ..wgsl.usage.body import meanings

_OPENERS = ("(", "[", "TEMPLATE_START")
_CLOSERS = (")", "]", "TEMPLATE_END")
_CONSTANT = ("const", "alias", "struct")
_NEVER_CONSTANT = ("subgroup", "quad", *naga.NOT_EVALUATED)
_NO_FUNCTION = Declaration("", "", (0, 0))
_VECTOR = re.compile("vec([234])[fhiu]?")
_MATRIX = re.compile("mat([234])x([234])[fh]?")


class Items(NamedTuple):
    """An array, a matrix or a vector."""

    length: str
    """It is valid at module scope. Empty for a runtime-sized array."""
    element: Shape = None
    is_fixed: bool = True
    """If so, the compiler checks a constant index."""


Shape: TypeAlias = Items | Mapping[str, "Shape"] | None
"""As much of a type as indexing needs. A struct has its members by name."""


class Operand(NamedTuple):
    name: str = ""
    """For messages."""
    shape: Shape = None


class Subscript(NamedTuple):
    brackets: Span
    array: str
    length: str


class TextureCall(NamedTuple):
    builtin: str
    head: Span
    """From the function's name to its opening bracket."""
    arguments: list[Span]
    texture: Declaration | None
    """The variable or the parameter, if the first argument is just its name."""


def _predeclared(name: str) -> Shape:
    if vector := _VECTOR.fullmatch(name):
        return Items(vector[1])
    if matrix := _MATRIX.fullmatch(name):
        return Items(matrix[1], Items(matrix[2]))
    return None


class Names:
    """What each name of a module gives: as a type, as a value, or when it is called."""

    def __init__(self, code: str, declarations: Mapping[str, Declaration]) -> None:
        self.code, self.declarations = code, declarations
        self.shapes: dict[str, Shape] = {}

    def define(self, declaration: Declaration) -> Shape:
        """All that it refers to must be defined."""
        if declaration.keyword == "struct":
            return {each.name: self.define(each) for each in declaration.children}
        node = declaration.type or declaration.value
        return Reader(self, node.span).result.shape if node else None


class Reader:
    """Reads a type, an expression, or the statements of the function `within`.

    It raises a Problem for text beyond the scanner's limits.
    """

    def __init__(
        self, names: Names, span: Span, within: Declaration = _NO_FUNCTION
    ) -> None:
        self._names, self._start = names, span[0]
        scanner = Scanner(names.code[slice(*span)], {})
        self._tokens = [token for part in scanner for token in part]
        self._texts = self._words()
        self._parts: dict[int, list[int]] = {}
        """For each opening bracket: itself, its commas, and its closing bracket."""
        self._match_brackets()
        words = {t.text for t in self._tokens if t.type == "NAME"}
        self._meanings = dict(meanings(within, self._texts, words))
        self._parameters = [Operand(p.name, names.define(p)) for p in within.children]
        self._within = within
        self._locals: dict[int, Operand] = {}

        self.subscripts: list[Subscript] = []
        """Those that the compiler does not check."""
        self.calls: list[tuple[str, Span]] = []
        """Each of a function of the module, from its name to its opening bracket."""
        self.texture_calls: list[TextureCall] = []
        self.constants: list[str] = []
        """The local ones, declared again at module scope for the lengths to use."""
        self.result = self._read(0, len(self._tokens))

    def _words(self) -> list[str]:
        """The name of a member or an attribute keeps its prefix."""
        texts = [token.text for token in self._tokens]
        for at, token in enumerate(self._tokens):
            if at and texts[at - 1] in (".", "@"):
                texts[at] = texts[at - 1] + token.text
        return texts

    def _match_brackets(self) -> None:
        opened: list[list[int]] = []
        for at, token in enumerate(self._tokens):
            if token.text in _OPENERS or token.type in _OPENERS:
                opened.append([at])
            elif opened and token.text == ",":
                opened[-1].append(at)
            elif opened and (token.text in _CLOSERS or token.type in _CLOSERS):
                marks = opened.pop()
                self._parts[marks[0]] = [*marks, at]

    def _span(self, first: int, last: int) -> Span:
        start, end = self._tokens[first].span[0], self._tokens[last].span[1]
        return self._start + start, self._start + end

    def _read(self, start: int, end: int) -> Operand:
        """Visit these tokens, and give what they are if they are a single operand."""
        while start < end and self._texts[start] in ("&", "*"):
            start += 1
        operand, is_single, at = Operand(), True, start
        while at < end:
            text = self._texts[at]
            if at in self._parts:
                operand, at = self._bracketed(operand, at), self._parts[at][-1]
            elif at in self._meanings:
                operand = self._named(at)
            elif text[0] == "." and self._tokens[at].type == "NAME":
                members = operand.shape if isinstance(operand.shape, Mapping) else {}
                operand = Operand(operand.name + text, members.get(text[1:]))
            elif text in ("let", "var", "const"):
                operand, at = Operand(), self._declare(at, end)
            elif text != ".":
                operand, is_single = Operand(), False
            at += 1
        return operand if is_single else Operand()

    def _named(self, at: int) -> Operand:
        name, local = self._texts[at], self._meanings[at]
        if local and local.keyword:
            return self._locals.get(local.position, Operand())
        if local:
            return self._parameters[local.position]
        declared = self._names.declarations.get(name)
        if declared and declared.keyword == "fn" and at + 1 in self._parts:
            self.calls.append((name, self._span(at, at + 1)))
        shape = self._names.shapes.get(name) if declared else _predeclared(name)
        return Operand(name, shape)

    def _bracketed(self, before: Operand, at: int) -> Operand:
        marks, bracket = self._parts[at], self._texts[at]
        ranges = [(a + 1, b) for a, b in itertools.pairwise(marks)]
        ranges = [(start, end) for start, end in ranges if start < end]
        inner = [self._read(*each) for each in ranges] or [Operand()]
        word = self._texts[at - 1]
        if bracket == "[":
            return self._indexed(before, at, marks[-1])
        if bracket == "<" and word == "array":
            count = ranges[1] if ranges[1:] else (0, 0)
            is_fixed = bool(ranges[1:]) and self._is_constant(*count)
            return Operand(word, Items(self._spelt(*count), inner[0].shape, is_fixed))
        if bracket == "<":
            return inner[1] if word == "ptr" and inner[1:] else before
        is_builtin = at - 1 in self._meanings and not self._declared(at - 1)
        if word in ("textureLoad", "textureStore") and is_builtin and ranges:
            self._note_texture_call(at, ranges)
        if word == "array":
            return Operand("array(...)", Items(str(len(ranges)), inner[0].shape))
        if not before.name or before == Operand("workgroupUniformLoad"):
            return inner[0]
        return Operand(f"{before.name}(...)", before.shape)

    def _declared(self, at: int) -> Declaration | None:
        """The parameter or the module's declaration that a name means."""
        local = self._meanings.get(at)
        if local is None:
            return self._names.declarations.get(self._texts[at])
        return None if local.keyword else self._within.children[local.position]

    def _note_texture_call(self, at: int, ranges: list[tuple[int, int]]) -> None:
        words = [i for i in range(*ranges[0]) if self._texts[i] not in "()"]
        texture = self._declared(words[0]) if len(words) == 1 else None
        arguments = [self._span(start, end - 1) for start, end in ranges]
        head = self._span(at - 1, at)
        call = TextureCall(self._texts[at - 1], head, arguments, texture)
        self.texture_calls.append(call)

    def _indexed(self, array: Operand, first: int, last: int) -> Operand:
        items, brackets = array.shape, self._span(first, last)
        if not isinstance(items, Items):
            return Operand()
        if not (items.is_fixed and self._is_constant(first, last)):
            self.subscripts.append(Subscript(brackets, array.name, items.length))
        written = " ".join(self._names.code[slice(*brackets)].split())
        return Operand(array.name + written, items.element)

    def _declare(self, keyword: int, end: int) -> int:
        """Gives the position of its semicolon."""
        marks: dict[str, int] = {}
        at = keyword
        while at < end and self._texts[at] != ";":
            marks.setdefault(self._texts[at], at)
            at = self._parts[at][-1] + 1 if at in self._parts else at + 1
        equals = marks.get("=", at)
        colon = min(marks.get(":", equals), equals)
        type_, value = self._read(colon + 1, equals), self._read(equals + 1, at)
        name = value.name if marks.get("&") == equals + 1 else self._texts[colon - 1]
        shape = type_.shape if colon < equals else value.shape
        self._locals[keyword] = Operand(name, shape)
        if self._texts[keyword] == "const":
            rest = self._spelt(colon, at)
            self.constants.append(f"const {self._hoisted(keyword)} {rest};")
        return at

    def _hoisted(self, keyword: int) -> str:
        return f"{PREFIX}const{self._span(keyword, keyword)[0]}"

    def _spelt(self, start: int, end: int) -> str:
        """A const-expression or an override-expression, for module scope."""
        words = []
        for at in range(start, end):
            local = self._meanings.get(at)
            words.append(
                self._hoisted(local.position) if local else self._tokens[at].text
            )
        return " ".join(words)

    def _is_constant(self, start: int, end: int) -> bool:
        for at in filter(self._meanings.__contains__, range(start, end)):
            name = self._texts[at]
            declared = self._meanings[at] or self._names.declarations.get(name)
            if declared and declared.keyword not in _CONSTANT:
                return False
            if not declared and name.startswith(_NEVER_CONSTANT):
                return False
        return True
