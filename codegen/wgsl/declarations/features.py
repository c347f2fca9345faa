"""The device features that a shader needs. `quirks/features.py` has wgpu's rules."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from ...layout.types import F32
from ...model import Atomic, EntryPoint, Stage, Struct, Variable, follow
from ...quirks import features
from ..syntax.tree import Declaration, Name
from ..usage.body import names_used
from ..usage.graph import Usage
from .scope import Scope
from .variables import Variables

_SUFFIX = re.compile(r"l[fiu]\b")
_NUMBER = (
    r"(?<![\w.])(?:0[xX][\da-fA-F.]++(?:[pP][+-]?\d++)?|\.?\d[\d.]*+(?:[eE][+-]?\d++)?)"
)


def features_needed(
    usage: Usage,
    scope: Scope,
    extensions: Iterable[str],
    declared: Variables,
    variables: Sequence[Variable],
    entry_points: Sequence[EntryPoint],
) -> tuple[str, ...]:
    found = {features.BY_EXTENSION[e] for e in extensions if e in features.BY_EXTENSION}
    found.update(_of_literals(usage.code), _of_atomics(usage, scope, declared))
    found.update(_of_attributes(scope.declarations.values()))
    for variable in variables:
        found.update(features.of_variable(variable))
    names = {
        name for name in features.BY_NAME if name in usage.code
    } - scope.declarations.keys()
    found.update(_of_names(names, usage.code, scope.declarations.values()))
    for entry in entry_points:
        function = scope.declarations[entry.name]
        found.update(_of_attributes(_inputs(function, scope)))
        if entry.stage is Stage.VERTEX and features.SUBGROUP in found:
            reached = usage.reached_by(function)
            if features.SUBGROUP in _of_names(names, usage.code, reached):
                found.add(features.SUBGROUP_IN_VERTEX)
    return tuple(sorted(found))


def _of_literals(code: str) -> Iterator[str]:
    if _SUFFIX.search(code):
        for suffix, feature in features.BY_SUFFIX.items():
            if re.search(rf"{_NUMBER}{suffix}\b", code):
                yield feature


def _of_names(
    names: Collection[str], code: str, within: Iterable[Declaration]
) -> Iterator[str]:
    """`names` are the predeclared types and functions that `code` may have."""
    for declaration in within if names else ():
        used = {name for name in declaration.references if name in names}
        if any(code.find(name, *declaration.body) >= 0 for name in names):
            used |= names_used(declaration, code, names)
        for name in used:
            yield from features.BY_NAME[name]


def _inputs(function: Declaration, scope: Scope) -> Iterator[Declaration]:
    """Its parameters, and their members."""
    for parameter in function.children:
        assert parameter.type
        yield parameter
        if isinstance(struct := scope.meanings.get(parameter.type.text), Struct):
            yield from scope.declarations[struct.name].children


def _of_attributes(declarations: Iterable[Declaration]) -> Iterator[str]:
    for declaration in declarations:
        for _, name, arguments in declaration.attributes:
            first = arguments[0] if arguments else None
            if name in features.BY_ATTRIBUTE:
                yield features.BY_ATTRIBUTE[name]
            elif (
                isinstance(first, Name) and (name, first.text) in features.BY_ENUMERANT
            ):
                yield features.BY_ENUMERANT[name, first.text]


def _of_atomics(usage: Usage, scope: Scope, declared: Variables) -> Iterator[str]:
    if F32 in scope.atomic_scalars:
        yield features.FLOAT_ATOMICS
    if not any(scalar.size == 8 for scalar in scope.atomic_scalars):
        return
    held = declared.with_atomics()
    for name, mention in usage.mentions(held, usage.functions):
        space, type_ = held[name]
        target = follow(type_, mention.steps)[-1]
        if target.has_atomic and not (isinstance(target, Atomic) and target.size < 8):
            for callee, _, result_used, _ in usage.builtin_calls([mention]):
                if features.needs_all_int64_atomics(callee, space, result_used):
                    yield features.ALL_INT64_ATOMICS
                    return
    yield features.MIN_MAX_INT64_ATOMICS
