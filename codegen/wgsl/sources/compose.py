"""Assemble a shader from its files: `#import`, `#include`, `#ifdef` and preludes."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple, Protocol

from ... import limits
from ...diagnostics import Diagnostic, File, Piece, Problem, Source, Span, quote
from ...runtime.errors import ShaderError
from ..syntax.comments import blank_comments
from .files import too_large

_DIRECTIVE = r"(?m)^[ \t]*+(#[ \t]*+(\w*+)((?:.*\S)?))"
_IMPORTED = r'(?:"([^"\0]+)"|<([^<>\0]+)>|([\w./-]+(?:::[\w-]+)*));?'
_WGSL_DIRECTIVE = r"\s*((?:enable|requires|diagnostic)\b[^;]*;)\n?"
_REST_OF_LINE = r"[ \t]*(?://.*)?\n?"
_KNOWN = "#import, #include, #ifdef, #ifndef, #else and #endif"


class Finder(Protocol):
    def find(self, name: str, importer: File) -> File:
        """The one file that `name` means; raises LookupError with a cause and a fix."""


class _Condition(NamedTuple):
    span: Span
    flag: str
    holds: bool
    in_else: bool = False


class Composer:
    """Builds one shader. `mentioned` also has the files of branches not taken."""

    def __init__(self, finder: Finder, flags: Collection[str]) -> None:
        self._finder, self._flags = finder, flags
        self._pieces: list[Piece] = []
        self._chain: list[File] = []
        self._size = 0
        self._errors: list[Diagnostic] = []
        self.included: dict[str, File] = {}
        """By path. Each file comes after those that it imports."""
        self.mentioned: dict[str, File] = {}

    def compose(self, root: File, preludes: Sequence[File]) -> Source:
        for prelude in preludes:
            pieces, included = [*self._pieces], {**self.included}
            self.mentioned[prelude.path] = prelude
            self._include(prelude)
            if root.path in self.included:  # the root is in this prelude, so stop here
                self._pieces, self.included = pieces, included
                break
        self._include(root)
        self.mentioned.pop(root.path, None)
        if self._errors:
            raise ShaderError(self._errors)
        del self.included[root.path]
        return Source(
            root, _hoist_directives(self._pieces) if self.included else self._pieces
        )

    def _include(self, file: File) -> None:
        if file.path in self.included:
            return
        self._size += len(file.text)
        if self._size > limits.FILE_SIZE:
            raise too_large(self._chain[0].path if self._chain else file.path)
        self._chain.append(file)
        try:
            self._expand(file)
        except Problem as problem:
            self._report(file, problem)
        self._chain.pop()
        self.included[file.path] = file

    def _report(self, file: File, problem: Problem) -> None:
        if len(self._chain) > 1:
            problem.cause += f"\nnote: reached through {_show(self._chain)}"
        self._errors += file.error(problem).diagnostics
        if len(self._errors) >= limits.ERRORS:
            raise ShaderError(self._errors)

    def _expand(self, file: File) -> None:
        text, position = file.text, 0
        conditions: list[_Condition] = []
        failing = 0
        for match in _directives(text):
            span, word, argument = match.span(1), match[2], match[3].strip()
            if not failing:
                self._pieces.append(Piece(text[position : span[0]], file, position))
            rest = re.compile(_REST_OF_LINE).match(text, span[1])
            position = rest.end() if rest else span[1]
            if word in ("import", "include"):
                try:
                    self._import(file, span, argument, active=not failing)
                except Problem as problem:  # the next import may fail on its own
                    self._report(file, problem)
            elif word in ("ifdef", "ifndef"):
                if not argument.isidentifier():
                    raise Problem(
                        span, f"#{word} takes one name", f"write `#{word} NAME`"
                    )
                holds = (argument in self._flags) == (word == "ifdef")
                conditions.append(_Condition(span, argument, holds))
                failing += not holds
            elif word not in ("else", "endif") or (
                argument and not argument.isidentifier()
            ):
                raise Problem(
                    span,
                    f"unknown directive {quote(match[1])}",
                    f"use {_KNOWN}, or expand it with `preprocess`",
                )
            elif not conditions or (word == "else" and conditions[-1].in_else):
                raise Problem(span, f"this #{word} matches no #ifdef", "remove it")
            elif argument not in ("", conditions[-1].flag):
                flag = conditions[-1].flag
                raise Problem(
                    span,
                    f"this #{word} names `{argument}`, but the open flag is `{flag}`",
                    f"write `#{word} {flag}`, or end that condition first",
                    see=("it is opened at", conditions[-1].span),
                )
            else:
                opened, flag, holds, _ = conditions.pop()
                failing -= not holds
                if word == "else":
                    conditions.append(_Condition(opened, flag, not holds, True))
                    failing += holds
        if conditions:
            raise Problem(
                conditions[-1].span, "this condition never ends", "add `#endif`"
            )
        self._pieces.append(Piece(text[position:], file, position))

    def _import(self, importer: File, span: Span, argument: str, active: bool) -> None:
        form = re.fullmatch(_IMPORTED, argument)
        if not form:
            raise Problem(
                span,
                f"cannot import {quote(argument)}: item lists and aliases "
                "are not a syntax that wgsl-codegen knows",
                'write `#import name` or `#include "path"`, or use WESL',
            )
        try:
            file = self._finder.find(form[1] or form[2] or form[3], importer)
        except LookupError as error:
            if not active:
                return
            raise Problem(span, *error.args) from None
        self.mentioned[file.path] = file
        if not active:
            return
        if file in self._chain:
            cause = f"the imports form a cycle: {_show([*self._chain, file])}"
            raise Problem(span, cause, "move what the files share into a third one")
        if len(self._chain) >= limits.IMPORT_DEPTH:
            cause = f"imports nest deeper than the limit of {limits.IMPORT_DEPTH}"
            raise Problem(span, cause, "import the files side by side")
        self._include(file)


def _show(chain: Sequence[File]) -> str:
    paths = [file.path for file in chain]
    return " -> ".join(paths if len(paths) < 10 else [*paths[:4], "...", *paths[-4:]])


def _directives(text: str) -> Iterator[re.Match[str]]:
    if "#" in text or "/*" in text:  # an open comment must not swallow the next file
        text = blank_comments(text)[0]
    return re.finditer(_DIRECTIVE, text) if "#" in text else iter(())


def _hoist_directives(pieces: Sequence[Piece]) -> list[Piece]:
    """Put each file's `enable` and the like first, as WGSL demands, and only once."""
    hoisted: dict[str, Piece] = {}
    rest: list[Piece] = []
    directive = re.compile(_WGSL_DIRECTIVE)
    for text, file, offset, _ in pieces:
        position = 0
        if "enable" in text or "requires" in text or "diagnostic" in text:
            code = blank_comments(text)[0]
            while match := directive.match(code, position):
                start = match.start(1)
                hoisted.setdefault(
                    match[1], Piece(match[1] + "\n", file, offset + start)
                )
                rest.append(Piece(text[position:start], file, offset + position))
                position = match.end()
        # A last line without an end would run into the next file's first.
        is_open = offset + len(text) == len(file.text) and text[-1:] not in ("", "\n")
        tail = f"{text[position:]}\n" if is_open else text[position:]
        rest.append(Piece(tail, file, offset + position))
    return [*hoisted.values(), *(piece for piece in rest if piece.text)]
