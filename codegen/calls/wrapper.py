"""The shader that calls one function for each item, with an array for each value."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

from ..diagnostics import File, Problem, Source, UsageError, suggest
from ..emit.identifiers import free_name
from ..emit.names import member_names
from ..layout import types
from ..model import Array, Indexable, Scalar, Struct, Type, Vector, leaf_of
from ..wgsl.declarations.entry_points import stage_of
from ..wgsl.declarations.resolve import Analysis, analyse
from ..wgsl.syntax.hygiene import PREFIX, spliced, unshadow
from ..wgsl.syntax.tree import Declaration, Name, text_of

STEPS = f"{PREFIX}steps"
"""The number of items, and for each input 1 if it is a column, or else 0."""
_ITEM = f"{PREFIX}id.x"
_COOPERATES = re.compile(r"Barrier\b|\b(?:subgroup|quad)[A-Z]")


class Column(NamedTuple):
    """A parameter or the result. A struct with no Python class has one per member."""

    variable: str
    path: tuple[str, ...]
    """The parameter, or "result", and then members."""
    is_bool: bool


class Wrapper:
    """Its `text` has every line of `source` in its place.

    `titles` has the author's name for each declaration that a linker renamed.
    """

    def __init__(self, source: str, name: str, titles: Mapping[str, str]) -> None:
        source, hidden = unshadow(source)
        self.titles = {**titles, **{new: old for old, new in hidden.items()}}
        file = File("", "", source)
        self._analysis = analysis = analyse(Source.of(file))
        self._name, function = name, _find(analysis, name, self.titles)
        self._reached = analysis.usage.reached_by(function)
        self.line = file.position(function.span[0])[0]
        self.entry_point = free_name(f"call_{name}", analysis.scope.declarations)
        self.parameters = [each.name for each in function.children]
        self.overrides = {d.name for d in self._reached if d.keyword == "override"}
        self.inputs: list[Column] = []
        self.outputs: list[Column] = []
        lost = (each.declared for each in analysis.module.left_out)
        taken = {getattr(v, "binding", 0) for v in (*analysis.module.variables, *lost)}
        self._bindings = (n for n in itertools.count() if n not in taken)
        self._variables: list[str] = []
        self._declare(STEPS, "storage", "u32")
        body = self._body(function)
        self.text = f"""{self._needed_text()}
{"".join(self._variables)}
@compute @workgroup_size({1 if self._cooperates() else 64})
fn {self.entry_point}(@builtin(global_invocation_id) {PREFIX}id: vec3<u32>) {{
    if {_ITEM} < {STEPS}[0] {{ {body} }}
}}
"""

    def _needed_text(self) -> str:
        """Other functions go, with the variables that they would demand. So do the
        hints, apart from the two that matter to a call."""
        module, _, usage, printers = self._analysis
        hints = {v.name: "unfilterable" for v in module.variables if v.unfilterable}
        hints |= dict.fromkeys(printers, "print")
        line_ends = re.finditer("\n", module.source.text)  # comments have lost theirs
        code = spliced(usage.code, ((end.span(), "\n") for end in line_ends))
        edits = [
            ((d.span[0], d.span[0]), f"/* codegen: {hints[d.name]} */ ")
            for d in self._reached
            if d.name in hints
        ]
        for name in {f.name for f in usage.functions} - {d.name for d in self._reached}:
            extent = usage.declarations[name].extent
            edits.append((extent, "\n" * code.count("\n", *extent)))
        return spliced(code, edits)

    def _cooperates(self) -> bool:
        """If so, each item is a workgroup of its own, or items would mix."""
        code = self._analysis.usage.code
        spaces = (text_of(a, code) for d in self._reached for a in d.arguments)
        bodies = (_COOPERATES.search(code, *d.body) for d in self._reached)
        return "workgroup" in spaces or any(bodies)

    def _body(self, function: Declaration) -> str:
        arguments = (
            self._load(self._type(each.type, each.name), (each.name,))
            for each in function.children
            if each.type
        )
        call = f"{function.name}({', '.join(arguments)})"
        if function.type is None:
            return f"{call};"
        type_, result = self._type(function.type, "result"), f"{PREFIX}result"
        return f"let {result} = {call}; {self._store(result, type_, ('result',))}"

    def _type(self, node: Name, what: str) -> Type:
        try:
            return self._analysis.scope.type(node)
        except Problem as problem:
            raise self._refusal((what,), problem.cause) from None

    def _refusal(self, path: tuple[str, ...], reason: str) -> UsageError:
        return UsageError(f"cannot call `{self._name}`: `{'.'.join(path)}`: {reason}")

    def _load(self, type_: Type, path: tuple[str, ...]) -> str:
        if isinstance(type_, Struct) and type_.unshareable:
            names = member_names(type_)
            members = (
                self._load(m.type, (*path, names[m.name])) for m in type_.members
            )
            return f"{type_.name}({', '.join(members)})"
        stored = self._column(self.inputs, "storage", type_, path)
        value = f"{self.inputs[-1].variable}[{_ITEM} * {STEPS}[{len(self.inputs)}]]"
        return value if stored is type_ else _converted(value, type_)

    def _store(self, value: str, type_: Type, path: tuple[str, ...]) -> str:
        if isinstance(type_, Struct) and type_.unshareable:
            names = member_names(type_)
            return " ".join(
                self._store(f"{value}.{m.name}", m.type, (*path, names[m.name]))
                for m in type_.members
            )
        stored = self._column(self.outputs, "storage, read_write", type_, path)
        value = value if stored is type_ else _converted(value, stored)
        return f"{self.outputs[-1].variable}[{_ITEM}] = {value};"

    def _column(
        self, columns: list[Column], space: str, type_: Type, path: tuple[str, ...]
    ) -> Type:
        """Declare its array, and give the type of the items."""
        leaf = leaf_of(type_)
        stored = _with_u32(type_) if leaf is types.BOOL else type_
        if type_.name == "ptr":
            fix = "Call it from a function that takes and returns the value"
            raise self._refusal(path, f"a pointer means nothing to the host. {fix}")
        if stored.unshareable or not isinstance(stored, Scalar | Indexable | Struct):
            why = stored.unshareable or f"{stored.name} is no value"
            fix = "Call it from a function that gets this from a variable, or makes it"
            raise self._refusal(path, f"{why}, so it cannot cross to the host. {fix}")
        variable = f"{PREFIX}{len(self._variables)}"
        self._declare(variable, space, stored.name)
        columns.append(Column(variable, path, leaf is types.BOOL))
        return stored

    def _declare(self, name: str, space: str, element: str) -> None:
        """In group 0, as the shader may have taken every group number."""
        slot = f"@group(0) @binding({next(self._bindings)})"
        self._variables.append(f"{slot} var<{space}> {name}: array<{element}>;\n")


def titled(names: Collection[str], titles: Mapping[str, str]) -> dict[str, str]:
    """Each name by its title, unless it shares that."""
    counts = Counter(titles.get(name, name) for name in names)
    return {t if counts[t := titles.get(n, n)] == 1 else n: n for n in names}


def _find(analysis: Analysis, name: str, titles: Mapping[str, str]) -> Declaration:
    names = titled([function.name for function in analysis.usage.functions], titles)
    functions = {title: analysis.scope.declarations[n] for title, n in names.items()}
    if name in functions and stage_of(functions[name]):
        raise UsageError(f"`{name}` is an entry point, which a pipeline runs")
    known = [name for name, function in functions.items() if not stage_of(function)]
    if name not in known:
        listed = ", ".join(sorted(known, key=lambda each: name not in each)[:10])
        fix = suggest(name, known, f"it has {listed or 'none'}")
        raise UsageError(f"the shader has no function `{name}`; {fix}")
    return functions[name]


def _with_u32(type_: Type) -> Type:
    if isinstance(type_, Array):
        return types.array(_with_u32(type_.element), type_.count)
    return (
        types.vector(types.U32, type_.count) if isinstance(type_, Vector) else types.U32
    )


def _converted(value: str, type_: Type) -> str:
    """WGSL converts scalars and vectors, but no array."""
    if isinstance(type_, Array):
        items = (_converted(f"{value}[{n}]", type_.element) for n in range(type_.count))
        value = ", ".join(items)
    return f"{type_.name}({value})"
