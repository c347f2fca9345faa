"""The device features that a shader needs. `quirks/features.py` has wgpu's rules."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping

from ...model import (
    AddressSpace,
    Atomic,
    Scalar,
    Type,
    follow,
)
from ...quirks import features
from ..syntax.tree import Declaration, Name
from .body import names_used
from .graph import Usage

_NUMBER = (
    r"(?<![\w.])(?:0[xX][\da-fA-F.]++(?:[pP][+-]?\d++)?|\.?\d[\d.]*+(?:[eE][+-]?\d++)?)"
)


def predeclared_in(usage: Usage, within: Iterable[Declaration]) -> Iterator[str]:
    """The features that the types and built-in functions in them need."""
    words = {w for w in features.BY_NAME if w in usage.code} - usage.declarations.keys()
    for declaration in within if words else ():
        found = words.intersection(declaration.references)
        if any(usage.code.find(word, *declaration.body) >= 0 for word in words):
            found |= names_used(declaration, usage.code, words)
        for word in found:
            yield from features.BY_NAME[word]


def of_literals(code: str) -> Iterator[str]:
    for suffix, feature in features.BY_SUFFIX.items():
        if re.search(rf"{suffix}\b", code) and re.search(rf"{_NUMBER}{suffix}\b", code):
            yield feature


def of_attributes(declarations: Iterable[Declaration]) -> Iterator[str]:
    for declaration in declarations:
        for _, name, arguments in declaration.attributes:
            first = (
                arguments[0].text
                if arguments and isinstance(arguments[0], Name)
                else ""
            )
            if name in features.BY_ATTRIBUTE:
                yield features.BY_ATTRIBUTE[name]
            elif (name, first) in features.BY_ENUMERANT:
                yield features.BY_ENUMERANT[name, first]


def of_atomics(
    usage: Usage,
    scalars: Collection[Scalar],
    held: Mapping[str, tuple[AddressSpace, Type]],
) -> Iterator[str]:
    """`scalars` has those of all atomic types, and `held` the variables with any."""
    if any(scalar.name == "f32" for scalar in scalars):
        yield features.FLOAT_ATOMICS
    if not any(scalar.size == 8 for scalar in scalars):
        return
    for name, mention in usage.mentions(held, usage.functions):
        space, type_ = held[name]
        target = follow(type_, mention.steps)[-1]
        if target.has_atomic and not (isinstance(target, Atomic) and target.size < 8):
            for call in usage.builtin_calls([mention]):
                if features.needs_all_int64_atomics(
                    call.callee, space, call.result_used
                ):
                    yield features.ALL_INT64_ATOMICS
                    return
    yield features.MIN_MAX_INT64_ATOMICS
