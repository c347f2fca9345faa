"""A shader's compute half, with a check on each index and a log of `print` calls.

The text calls `start`, `check` and `print` of `runtime/debug/log.py`, which is appended
to it there. A check gives its index back as it was, so results stay the same.
"""

from __future__ import annotations

import bisect
import contextlib
from collections.abc import Iterator, Mapping

from ..diagnostics import Problem, Span, line_starts
from ..model import EntryPoint, Insertion, Instrumented, Stage
from ..wgsl.declarations.builtin_inputs import builtin_input
from ..wgsl.declarations.resolve import Analysis, unshadowed
from ..wgsl.syntax.hygiene import PREFIX, RENAMED, renamed, spliced
from ..wgsl.syntax.tree import Declaration, text_of
from .indices import Items, Names, Reader, Shape, TextureCall
from .printing import Printers
from .texels import Access


def instrument(analysis: Analysis) -> Instrumented:
    return _Rewriter(unshadowed(analysis)[0], analysis.module.source.names).result()


class _Rewriter:
    def __init__(self, analysis: Analysis, titles: Mapping[str, str]) -> None:
        self._analysis, self._titles = analysis, titles
        self._line_starts = line_starts(analysis.module.source.text)
        self._code, self._scope = analysis.usage.code, analysis.scope
        self._names = Names(self._code, self._scope.declarations)
        self._printers = Printers(self._code, self._scope)
        self._edits: list[tuple[Span, str]] = []
        self._added: list[str] = []
        self._checks: dict[str, str] = {}
        """The function that checks against each length."""
        self._accesses: dict[Access, str] = {}
        """The function that stands in for each."""
        self._found = Instrumented("", [], [], [], [], self._printers.scalars, {}, {})

    def result(self) -> Instrumented:
        module, usage, found = self._analysis.module, self._analysis.usage, self._found
        self._define_names()
        unfollowed: dict[str, list[tuple[int, str]]] = {}
        for entry in module.entry_points:
            function = self._scope.declarations[entry.name]
            found.lines[entry.name] = self._line(function.span[0])
            if entry.stage is not Stage.COMPUTE:
                continue
            self._start_thread(entry, function)
            found.unfollowed[entry.name] = []
            for each in usage.reached_by(function):
                if each.keyword == "fn" and each.name not in unfollowed:
                    unfollowed[each.name] = [*self._rewrite(each)]
                found.unfollowed[entry.name] += unfollowed.get(each.name, ())
        # Other stages may not write to the log, so their code goes.
        self._edits += [
            (f.extent, "") for f in usage.functions if f.name not in unfollowed
        ]
        text = spliced(module.source.text, self._edits)
        return found._replace(text="\n".join([text, *self._added, ""]))

    def _line(self, offset: int) -> int:
        return bisect.bisect(self._line_starts, offset)

    def _shown(self, text: str) -> str:
        return renamed(text.replace(RENAMED, ""), self._titles)

    def _define_names(self) -> None:
        declarations, shapes = self._scope.declarations, self._names.shapes
        for name in dict.fromkeys([*self._scope.meanings, *declarations]):
            with contextlib.suppress(Problem):
                shapes[name] = self._names.define(declarations[name])
        for variable in self._analysis.module.variables:
            if variable.type.runtime_sized:
                # Unlike `arrayLength`, the host does not count padding as items.
                length = f"{PREFIX}lengths[{len(self._found.arrays)}]"
                self._found.arrays.append((variable.group, variable.binding))
                shapes[variable.name] = _with_length(shapes[variable.name], length)

    def _insert(self, *insertions: Insertion) -> None:
        self._edits += [((offset, offset), text) for offset, text in insertions]

    def _start_thread(self, entry: EntryPoint, function: Declaration) -> None:
        parameter = f"{PREFIX}id: vec3<u32>"
        thread, added = builtin_input(
            function, "global_invocation_id", parameter, self._scope, self._code
        )
        start = Insertion(function.body[0] + 1, f" {PREFIX}start({thread});")
        self._insert(*added, start, *entry.zeroing)

    def _rewrite(self, function: Declaration) -> Iterator[tuple[int, str]]:
        """Gives what stays unchecked in it, with its line."""
        start, end = function.body
        try:
            body = Reader(self._names, (start + 1, end - 1), function)
        except Problem as problem:
            line = self._line(start + 1 + problem.span[0])
            yield line, f"`{self._shown(function.name)}`, as {problem.cause}"
            return
        self._added += body.constants
        for (start, end), array, length in body.subscripts:
            line, array = self._line(start), self._shown(array)
            if not length:
                yield line, f"an index into `{array}`, whose length is unknown"
                continue
            check, site = self._check(length), len(self._found.indices)
            self._found.indices.append((line, array))
            self._edits.append(((start, start + 1), f"[{check}({site}u, {PREFIX}u32("))
            self._edits.append(((end - 1, end), "))]"))
        for call in body.texture_calls:
            if not self._check_texel(call):
                what = f"the coordinates of a {call.builtin} on this sort of texture"
                yield self._line(call.head[0]), what
        for name, span in body.calls:
            if name in self._analysis.printers:
                self._print(name, span)

    def _check(self, length: str) -> str:
        """A function of its own keeps the length from the locals of its callers."""
        if length not in self._checks:
            name = self._checks[length] = f"{PREFIX}check{len(self._checks)}"
            site, index = f"{PREFIX}site", f"{PREFIX}index"
            self._added.append(
                f"fn {name}({site}: u32, {index}: u32) -> u32 "
                f"{{ return {PREFIX}check({site}, {index}, u32({length})); }}"
            )
        return self._checks[length]

    def _check_texel(self, call: TextureCall) -> bool:
        """Says whether the call can have a check."""
        texture = call.texture
        if texture is None or texture.type is None or len(call.arguments) < 2:
            return False
        variable = texture.name if texture.keyword else ""
        access = None
        with contextlib.suppress(Problem):
            spelling = text_of(texture.type, self._code)
            type_ = self._scope.type(texture.type)
            access = Access.of(call.builtin, type_, spelling, variable)
        if access is None:
            return False
        if access not in self._accesses:
            self._accesses[access] = f"{PREFIX}access{len(self._accesses)}"
            self._added.append(access.define(self._accesses[access]))
        sites = self._found.texels
        head = call.head[0], call.arguments[1 if variable else 0][0]
        line_ends = "\n" * self._analysis.module.source.text.count("\n", *head)
        self._edits.append(
            (head, f"{self._accesses[access]}({len(sites)}u, {line_ends}")
        )
        sites.append(
            (self._line(call.head[0]), access.format(self._shown(texture.name)))
        )
        for (start, end), conversion in zip(
            call.arguments[1:], access.conversions, strict=False
        ):
            self._insert(Insertion(start, f"{conversion}("), Insertion(end, ")"))
        return True

    def _print(self, name: str, span: Span) -> None:
        if name not in self._printers.formats:
            self._added.append(self._printers.define(self._scope.declarations[name]))
        calls, format = self._found.calls, self._shown(self._printers.formats[name])
        self._edits.append((span, f"{PREFIX}print_{name}({len(calls)}u, "))
        calls.append((self._line(span[0]), format))


def _with_length(shape: Shape, length: str) -> Shape:
    """For a runtime-sized array, or a struct that ends in one."""
    if isinstance(shape, Mapping):
        *_, last = shape
        return {**shape, last: _with_length(shape[last], length)}
    assert isinstance(shape, Items)
    return shape._replace(length=length)
