"""The shader that calls one function for each item, with an array for each value."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeAlias

from ..diagnostics import File, Problem, Source, UsageError, suggest
from ..emit import reserved
from ..emit.names import distinct_titles, python_names
from ..layout import types
from ..model import Indexable, Scalar, Struct, Type, leaf_of
from ..wgsl.declarations.entry_points import stage_of
from ..wgsl.declarations.resolve import Analysis, analyse, unshadowed
from ..wgsl.syntax.hygiene import PREFIX, RENAMED, spliced
from ..wgsl.syntax.tree import Declaration, text_of

Path: TypeAlias = tuple[str, ...]
"""A parameter, or "result", and then members."""
STEPS = f"{PREFIX}steps"
"""The number of items, and for each input 1 if it is a column, or else 0."""
_ITEM = f"{PREFIX}id.x"
_RESULT = f"{PREFIX}result"
_COOPERATES = re.compile(r"Barrier\b|\b(?:subgroup|quad)[A-Z]")


class Column(NamedTuple):
    """A parameter or the result. A struct that no buffer holds has one per member."""

    variable: str
    path: Path
    is_bool: bool


class Wrapper:
    """Its `text` has every line of `source` in its place.

    `titles` has the author's name for each declaration that a linker renamed.
    """

    def __init__(self, source: str, name: str, titles: Mapping[str, str]) -> None:
        analysis, hidden = unshadowed(analyse(Source.of(File("", "", source))))
        self.titles = {**titles, **{new: old for old, new in hidden.items()}}
        self._analysis, self._name = analysis, name
        self._function = function = _find(analysis, name, self.titles)
        self._reached = analysis.usage.reached_by(function)
        self.line = analysis.module.source.root.position(function.span[0])[0]
        self.parameters = [each.name for each in function.children]
        self.overrides = {d.name for d in self._reached if d.keyword == "override"}
        self.inputs: list[Column] = []
        self.outputs: list[Column] = []
        lost = (each.declared for each in analysis.module.left_out)
        taken = {getattr(v, "binding", 0) for v in (*analysis.module.variables, *lost)}
        self._bindings = (n for n in itertools.count() if n not in taken)
        self._variables: list[str] = []
        self._declare(STEPS, "read", "u32")
        body = self._body(function)
        if self._cooperates():
            # No thread is spare then, and FXC takes no barrier inside a condition.
            size = 1
            body = f"_ = &{STEPS}; {body}"
        else:
            size = 64
            body = f"if {_ITEM} < {STEPS}[0] {{ {body} }}"
        self.text = f"""{self._needed_text()}
{"".join(self._variables)}
@compute @workgroup_size({size})
fn {function.name}(@builtin(global_invocation_id) {PREFIX}id: vec3<u32>) {{
    {body}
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
        # The entry point takes its name, which findings and profiles show.
        edits.append((self._function.span, RENAMED + self._function.name))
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
        lines: list[str] = []
        arguments = [f"{PREFIX}argument{n}" for n in range(len(function.children))]
        for argument, each in zip(arguments, function.children, strict=True):
            lines.append(f"var {argument}: {self._spelt(each)};")
            for place, type_, column in self._columns(argument, each, each.name):
                self.inputs.append(column)
                item = f"{column.variable}[{_ITEM} * {STEPS}[{len(self.inputs)}]]"
                lines += _copies(place, item, type_, types.BOOL)
        call = f"{RENAMED}{function.name}({', '.join(arguments)});"
        if function.type is None:
            return " ".join([*lines, call])
        lines.append(f"let {_RESULT} = {call}")
        for place, type_, column in self._columns(_RESULT, function, "result"):
            self.outputs.append(column)
            lines += _copies(f"{column.variable}[{_ITEM}]", place, type_, types.U32)
        return " ".join(lines)

    def _spelt(self, declaration: Declaration) -> str:
        """To naga, an array of an alias is another type than one of what that means."""
        assert declaration.type
        return text_of(declaration.type, self._analysis.usage.code)

    def _columns(
        self, place: str, declared: Declaration, *path: str
    ) -> Iterator[tuple[str, Type, Column]]:
        """Declare an array for the WGSL value `place`, or one for each member."""
        type_ = self._crossing_type(declared, path)
        if isinstance(type_, Struct) and type_.unshareable:
            members = self._analysis.scope.declarations[type_.name].children
            names = python_names((m.name for m in members), reserved.ON_STRUCTS)
            for m in members:
                yield from self._columns(f"{place}.{m.name}", m, *path, names[m.name])
            return
        is_bool = leaf_of(type_) is types.BOOL
        column = Column(f"{PREFIX}{len(self._variables)}", path, is_bool)
        access = "read_write" if place.startswith(_RESULT) else "read"
        stored = type_.name.replace("bool", "u32") if is_bool else self._spelt(declared)
        self._declare(column.variable, access, stored)
        yield place, type_, column

    def _crossing_type(self, declared: Declaration, path: Path) -> Type:
        assert declared.type
        head = f"cannot call `{self._name}`: `{'.'.join(path)}`"
        try:
            type_ = self._analysis.scope.type(declared.type)
        except Problem as problem:
            raise UsageError(f"{head}: {problem.cause}") from None
        if type_.name == "ptr":
            raise UsageError(
                f"{head}: a pointer means nothing to the host. Call it from a function "
                "that takes and returns the value"
            )
        is_split = isinstance(type_, Struct) or leaf_of(type_) is types.BOOL
        if type_.unshareable and not is_split:
            raise UsageError(
                f"{head}: {type_.unshareable}, so {type_.name} cannot cross to the "
                "host. Call it from a function that makes this, or has it in a variable"
            )
        return type_

    def _declare(self, name: str, access: str, element: str) -> None:
        """In group 0, as the shader may have taken every group number."""
        slot = f"@group(0) @binding({next(self._bindings)})"
        variable = f"var<storage, {access}> {name}: array<{element}>"
        self._variables.append(f"{slot} {variable};\n")


def _find(analysis: Analysis, name: str, titles: Mapping[str, str]) -> Declaration:
    shown = distinct_titles([each.name for each in analysis.usage.functions], titles)
    functions = {shown[each.name]: each for each in analysis.usage.functions}
    if name in functions and stage_of(functions[name]):
        raise UsageError(f"`{name}` is an entry point, which a pipeline runs")
    known = [name for name, function in functions.items() if not stage_of(function)]
    if name not in known:
        listed = ", ".join(sorted(known, key=lambda each: name not in each)[:10])
        fix = suggest(name, known, f"it has {listed or 'none'}")
        raise UsageError(f"the shader has no function `{name}`; {fix}")
    return functions[name]


def _copies(target: str, value: str, type_: Type, scalar: Scalar) -> Iterator[str]:
    """Bools are converted to `scalar`, which WGSL cannot do for a whole array."""
    if leaf_of(type_) is not types.BOOL:
        yield f"{target} = {value};"
    elif isinstance(type_, Indexable):
        for n in range(type_.count):
            yield from _copies(f"{target}[{n}]", f"{value}[{n}]", type_.element, scalar)
    else:
        yield f"{target} = {scalar.name}({value});"
