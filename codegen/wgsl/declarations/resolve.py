"""Turn a shader's text into the model, reporting every independent error."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from ... import limits
from ...diagnostics import File, Problem, Source
from ...layout import types
from ...model import (
    ConstValue,
    EntryPoint,
    Module,
    OverrideConstant,
    Scalar,
    Stage,
    Struct,
    Type,
    Variable,
)
from ...quirks.naga import layout_disputes
from ...runtime.errors import ShaderError
from ..constants import arithmetic
from ..syntax import hygiene
from ..syntax.comments import blank_comments
from ..syntax.hints import FUNCTION_HINTS, Comments
from ..syntax.parser import parse
from ..syntax.tree import Declaration, Name
from ..usage.graph import Usage
from . import predeclared
from .attributes import attributes_of, integer_of
from .entry_points import EntryPoints, stage_of
from .features import features_needed
from .inference import infer_constant, leaf_type
from .scope import NotEvaluated, Scope, Silent, UsesOverride
from .selection import Selection
from .structs import Structs
from .variables import Variables

_T = TypeVar("_T")
_ORDERED = ("struct", "alias", "const", "override")


class Analysis(NamedTuple):
    """The model, with what it takes to add code to the shader."""

    module: Module
    scope: Scope
    usage: Usage
    printers: frozenset[str]
    """The functions with the hint `print`."""


def resolve(source: Source) -> Module:
    return analyse(source).module


def analyse(source: Source) -> Analysis:
    problems: list[Problem] = []
    try:
        analysis = _ModuleResolver(source, problems).analysis()
        if not problems:
            return analysis
    except Problem as fatal:
        problems.append(fatal)
    problems.sort(key=lambda problem: problem.span)
    raise ShaderError(map(source.diagnose, problems[: limits.ERRORS]))


def unshadowed(analysis: Analysis) -> tuple[Analysis, dict[str, str]]:
    """With no declaration that hides a name which our code needs, and their new names.

    Every line stays in place.
    """
    if names := hygiene.renames(analysis.scope.declarations):
        text = hygiene.renamed(analysis.module.source.text, names)
        analysis = analyse(Source.of(File("", "", text)))
    return analysis, names


class _ModuleResolver:
    def __init__(self, source: Source, problems: list[Problem]) -> None:
        self._source, self._problems = source, problems
        if (nul := source.text.find("\0")) >= 0:
            cause = "the file has a NUL character, so it is not UTF-8 text"
            raise Problem((nul, nul + 1), cause, "save it as UTF-8")
        self._code, comments = blank_comments(source.text)
        self._comments = Comments(source.text, self._code, comments, source.seams)
        self._all, syntax_problems, broken = parse(self._code)
        problems += syntax_problems
        self._extensions = self._read_directives()
        self._scope = Scope(self._index(), "f16" in self._extensions)
        self._scope.broken = broken
        self._structs = Structs(source, self._scope, self._comments)

    def _attempt(self, work: Callable[[Declaration], _T], on: Declaration) -> _T | None:
        try:
            return work(on)
        except* Problem as group:
            self._problems += [
                problem
                for problem in group.exceptions
                if isinstance(problem, Problem) and not isinstance(problem, Silent)
            ]
        return None

    def _each(self, keyword: str, work: Callable[[Declaration], _T | None]) -> list[_T]:
        results = (self._attempt(work, d) for d in self._all if d.keyword == keyword)
        return [result for result in results if result is not None]

    def _read_directives(self) -> set[str]:
        names, too_late = set(), False
        for declaration in self._all:
            if declaration.keyword != "directive":
                too_late = True
                continue
            names |= {a.text for a in declaration.arguments if isinstance(a, Name)}
            if too_late:
                cause = "a directive must come before all declarations"
                self._problems.append(
                    Problem(declaration.extent, cause, "move it to the top")
                )
        return names

    def _index(self) -> dict[str, Declaration]:
        named: dict[str, Declaration] = {}
        for declaration in self._all:
            name = declaration.name
            if (
                name
                and (first := named.setdefault(name, declaration)) is not declaration
            ):
                cause = f"`{name}` is declared twice"
                see = ("the first is at", first.span)
                self._problems.append(
                    Problem(declaration.span, cause, "rename one", see=see)
                )
        return named

    def analysis(self) -> Analysis:
        scope = self._scope
        for declaration in self._in_dependency_order():
            meaning = self._attempt(self._define, declaration)
            scope.meanings[declaration.name] = meaning or Silent(
                declaration.span, "it has an error"
            )
        self._each("const_assert", self._check_assertion)
        relaxed = "uniform_buffer_standard_layout" in self._extensions
        usage = Usage(self._code, scope.declarations)
        declared = Variables(self._code, scope, self._comments, relaxed)
        self._each("var", declared.declare)
        reader = EntryPoints(usage, scope, self._structs, declared)
        entry_points = self._each("fn", reader.declare)
        printers = frozenset(self._each("fn", self._printer))
        if not self._problems:  # after an error, a hint may merely seem misplaced
            self._problems += self._comments.unclaimed()
        self._refuse_disputed_header()
        variables = _with_usage(list(declared.for_host.values()), entry_points, usage)
        kept = Selection(scope, self._comments, variables, entry_points)
        module = Module(
            self._source,
            tuple(kept.structs),
            tuple(reader.loose_inputs),
            tuple(kept.constants),
            tuple(kept.overrides),
            tuple(kept.variables),
            tuple(kept.entry_points),
            features_needed(
                usage, scope, self._extensions, declared, variables, entry_points
            ),
            tuple(kept.left_out.values()),
            tuple(
                name
                for name, declaration in scope.declarations.items()
                if declaration.keyword in ("struct", "alias")
                and name in predeclared.NAMES
            ),
        )
        return Analysis(module, scope, usage, printers)

    def _printer(self, function: Declaration) -> str | None:
        if stage_of(function) or not self._comments.claim(
            function.extent, FUNCTION_HINTS
        ):
            return None
        return function.name

    def _refuse_disputed_header(self) -> None:
        """A file with no variable or function has its structs only to be in buffers."""
        if not any(declaration.keyword in ("var", "fn") for declaration in self._all):
            for meaning in self._scope.meanings.values():
                if isinstance(meaning, Struct):
                    self._problems += layout_disputes(meaning)

    def _in_dependency_order(self) -> Iterator[Declaration]:
        """Depth first, without recursion: a chain of constants can be any length."""
        waiting = {
            n: d for n, d in self._scope.declarations.items() if d.keyword in _ORDERED
        }
        meanings = self._scope.meanings
        for root in waiting.values():
            path = {} if root.name in meanings else {root.name: iter(root.references)}
            while path:
                current = next(reversed(path))
                name = next(path[current], None)
                if name is None:
                    path.popitem()
                    yield waiting[current]
                elif name in waiting and name not in meanings:
                    if name in path:
                        meanings[name] = _cycle(waiting[name], [*path])
                    else:
                        path[name] = iter(waiting[name].references)

    def _define(
        self, declaration: Declaration
    ) -> Type | ConstValue | OverrideConstant | Problem:
        if declaration.keyword == "struct":
            return self._structs.declare(declaration)
        if declaration.keyword == "override":
            return self._define_override(declaration)
        attributes_of(declaration)
        # An error here only counts if something needs the name.
        deferred = (
            Problem if declaration.keyword == "const" else (NotEvaluated, UsesOverride)
        )
        try:
            declared = self._scope.type(declaration.type) if declaration.type else None
            if declaration.value is not None:
                return self._scope.value(declaration.value, declared)
        except deferred as problem:
            if isinstance(problem, NotEvaluated) and declaration.value:
                infer_constant(self._scope, declaration)
            return problem
        assert declared
        return declared

    def _define_override(self, declaration: Declaration) -> OverrideConstant | Problem:
        scope, name, initializer = self._scope, declaration.name, declaration.value
        number = integer_of(scope, attributes_of(declaration).get("id"))
        type_ = scope.type(declaration.type) if declaration.type else None
        if type_ is None and initializer:
            try:
                type_ = arithmetic.concrete(leaf_type(scope, initializer))
            except Problem as problem:
                cause = f"its type is unclear: {problem.cause}"
                return NotEvaluated(problem.span, cause, "declare its type")
        if not isinstance(type_, Scalar):
            cause = f"the override `{name}` needs a scalar type"
            raise Problem(
                declaration.span, cause, f"write it like `override {name}: f32`"
            )
        default = None
        with contextlib.suppress(NotEvaluated, UsesOverride):
            default = scope.value(initializer, type_).data if initializer else None
        return OverrideConstant(name, type_, number, default)

    def _check_assertion(self, declaration: Declaration) -> None:
        assert declaration.value
        with contextlib.suppress(NotEvaluated):  # the GPU compiler still checks it
            if not self._scope.value(declaration.value, types.BOOL).data:
                fix = "change the constants, or the assertion"
                raise Problem(declaration.span, "this const_assert is false", fix)


def _cycle(declaration: Declaration, path: Sequence[str]) -> Problem:
    names = [*path[path.index(declaration.name) :], declaration.name]
    names[5:-5] = ["..."] if len(names) > 11 else names[5:-5]
    cause = f"`{declaration.name}` depends on itself: {' -> '.join(names)}"
    return Problem(declaration.span, cause, "break the cycle")


def _with_usage(
    variables: Sequence[Variable], entry_points: Sequence[EntryPoint], usage: Usage
) -> list[Variable]:
    used = {(name, entry.stage) for entry in entry_points for name in entry.uses}
    if not entry_points:  # a header that other shaders share: any stage may use it
        for variable in variables:
            used |= {
                (variable.name, stage)
                for stage in Stage
                if not (variable.writable and stage is Stage.VERTEX)
            }
    unsized = {variable.name for variable in variables if variable.type.runtime_sized}
    measured = usage.passed_to(("arrayLength",), unsized, usage.functions)
    return [
        variable._replace(
            stages=tuple(stage for stage in Stage if (variable.name, stage) in used),
            length_used=variable.name in measured,
        )
        for variable in variables
    ]
