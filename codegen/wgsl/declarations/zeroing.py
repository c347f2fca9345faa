"""Code that zeroes an entry point's workgroup memory, since wgpu-native does not.

The workgroup's threads share the stores, and then meet at one barrier.
https://www.w3.org/TR/WGSL/#var-decls
"""

from __future__ import annotations

import contextlib
import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...diagnostics import Problem
from ...model import Insertion
from ..syntax import hygiene
from ..syntax.hygiene import PREFIX, RENAMED
from ..syntax.keywords import WORD
from ..syntax.tree import Declaration, Expression, Name, text_of
from .builtin_inputs import builtin_input
from .scope import Scope

_NEEDED = "u32|atomicStore|workgroupBarrier"
_LANE = f"{PREFIX}lane"
_INDEX = f"{PREFIX}index"
_MAX_WHOLE = 128  # bytes of a struct that one thread zeroes in one statement

Count = int | str
"""WGSL text of type u32, if it is not known yet."""


class _Store(NamedTuple):
    """A statement with `{}` for each index, and the length that each index runs to."""

    statement: str
    lengths: tuple[Count, ...]


def zeroing(
    entry: Declaration,
    variables: Sequence[Declaration],
    workgroup_size: Sequence[int | str],
    scope: Scope,
    code: str,
) -> tuple[Insertion, ...]:
    """Every line of the shader stays in its place."""
    if not variables:
        return ()
    writer = _Writer(scope, code)
    threads = _product([writer.count(each) for each in workgroup_size])
    statements: dict[tuple[Count, ...], list[str]] = {}
    for variable in variables:
        assert variable.type
        for store in writer.stores(writer.own(variable.name), variable.type, ()):
            statements.setdefault(store.lengths, []).append(store.statement)
    lines = [_shared(each, lengths, threads) for lengths, each in statements.items()]
    head = f"fn {PREFIX}zero_{entry.name}({_LANE}: u32) {{"
    function = [head, *lines, "workgroupBarrier(); }"]

    lane, insertions = builtin_input(
        entry, "local_invocation_index", f"{_LANE}: u32", scope, code
    )
    call = f" {PREFIX}zero_{entry.name}({writer.own(lane)});"
    insertions.append(Insertion(entry.body[0] + 1, call))
    insertions += writer.renamings()
    insertions += [Insertion(len(code), f"\n{line}") for line in function]
    return tuple(sorted(insertions, key=lambda insertion: insertion.offset))


class _Writer:
    """It follows types as they were written, which needs no length to be known."""

    def __init__(self, scope: Scope, code: str) -> None:
        self._scope = scope
        self._code = code
        self._renames = hygiene.renames(scope.declarations, _NEEDED)

    def own(self, text: str) -> str:
        """A piece of the shader's text, as it is after the renamings."""
        return hygiene.renamed(text, self._renames) if self._renames else text

    def renamings(self) -> list[Insertion]:
        """Of the shader's declarations that hide a name which our code needs."""
        words = re.finditer(WORD, self._code) if self._renames else ()
        return [Insertion(w.start(), RENAMED) for w in words if w[0] in self._renames]

    def count(self, number: int | str) -> Count:
        return number if isinstance(number, int) else f"u32({self.own(number)})"

    def _length(self, node: Expression) -> Count:
        with contextlib.suppress(Problem):
            return self._scope.integer(node, "a length", 1)
        return self.count(text_of(node, self._code))

    def stores(
        self, place: str, node: Expression, lengths: tuple[Count, ...]
    ) -> Iterator[_Store]:
        """Those that zero `place`, whose type is `node`."""
        assert isinstance(node, Name)
        declared = self._scope.declarations.get(node.text)
        while declared and declared.keyword == "alias" and declared.type:
            node = declared.type
            declared = self._scope.declarations.get(node.text)
        if declared and not self._is_small(node):
            for member in declared.children:
                assert member.type
                inner = f"{place}.{self.own(member.name)}"
                yield from self.stores(inner, member.type, lengths)
        elif not declared and node.text == "array" and len(node.template) == 2:
            element, count = node.template
            yield from self.stores(
                place + "[{}]", element, (*lengths, self._length(count))
            )
        elif not declared and node.text == "atomic" and node.template:
            zero = self._zero(node.template[0])
            yield _Store(f"atomicStore(&{place}, {zero});", lengths)
        else:
            yield _Store(f"{place} = {self._zero(node)};", lengths)

    def _zero(self, type_: Expression) -> str:
        return self.own(text_of(type_, self._code)) + "()"

    def _is_small(self, struct: Name) -> bool:
        with contextlib.suppress(Problem):
            type_ = self._scope.type(struct)
            return type_.size <= _MAX_WHOLE and not type_.has_atomic
        return False


def _product(counts: Sequence[Count]) -> Count:
    known = math.prod(count for count in counts if isinstance(count, int))
    unknown = [count for count in counts if isinstance(count, str)]
    if not unknown:
        return known
    factors = unknown if known == 1 else [str(known), *unknown]
    return f"({' * '.join(factors)})"


def _shared(statements: Sequence[str], lengths: Sequence[Count], threads: Count) -> str:
    """The statements for every index, which the threads take in turn."""
    total = _product(lengths)
    is_one_turn = total == 1 or (
        isinstance(total, int) and isinstance(threads, int) and total <= threads
    )
    indices = []
    for axis, length in enumerate(lengths):
        index = _LANE if is_one_turn else _INDEX
        if lengths[axis + 1 :]:
            index += f" / {_product(lengths[axis + 1 :])}"
        if axis:
            index += f" % {length}"
        indices.append(index)
    body = " ".join(statement.format(*indices) for statement in statements)
    if is_one_turn:
        return f"if {_LANE} < {total} {{ {body} }}"
    loop = f"var {_INDEX} = {_LANE}; {_INDEX} < {total}; {_INDEX} += {threads}"
    return f"for ({loop}) {{ {body} }}"
