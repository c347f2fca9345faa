"""Functions that log their arguments, in place of those with the hint `print`."""

from __future__ import annotations

import contextlib

from ..diagnostics import Problem
from ..model import Indexable, Matrix, Scalar, Struct, Type
from ..wgsl.declarations.scope import Scope
from ..wgsl.syntax.hygiene import PREFIX
from ..wgsl.syntax.tree import Declaration, text_of

_MAX_ITEMS = 16
_MAX_NUMBERS = 64  # of one argument


class Printers:
    """All share one record, `wgsl_codegen_Call`, with a member for each number."""

    def __init__(self, code: str, scope: Scope) -> None:
        self._code, self._scope = code, scope
        self.scalars: list[str] = []
        """The type of each member."""
        self.formats: dict[str, str] = {}
        """For each function, its line for `str.format`."""
        self._stores: list[str] = []
        self._limit = 0

    def define(self, function: Declaration) -> str:
        """The stand-in takes the number of the call first."""
        self._stores, name = [], function.name
        shown, parameters = [], [f"{PREFIX}site: u32"]
        arguments = [f"{PREFIX}{n}" for n in range(len(function.children))]
        for argument, parameter in zip(arguments, function.children, strict=True):
            assert parameter.type
            parameters.append(f"{argument}: {text_of(parameter.type, self._code)}")
            shown.append(f"{parameter.name}={self._parameter(argument, parameter)}")
        self.formats[name] = f"{name}({', '.join(shown)})"
        result = f" -> {text_of(function.type, self._code)}" if function.type else ""
        return "\n    ".join(
            [
                f"fn {PREFIX}print_{name}({', '.join(parameters)}){result} {{",
                f"var {PREFIX}call: {PREFIX}Call;",
                *self._stores,
                f"{PREFIX}print({PREFIX}site, {PREFIX}call);",
                f"{'return ' * bool(result)}{name}({', '.join(arguments)});\n}}",
            ]
        )

    def _parameter(self, argument: str, parameter: Declaration) -> str:
        assert parameter.type
        self._limit = len(self._stores) + _MAX_NUMBERS
        with contextlib.suppress(Problem):  # such as a length that we cannot evaluate
            if parameter.type.text == "ptr" and parameter.type.template[1:]:
                pointee = self._scope.type(parameter.type.template[1])
                return self._value(f"(*{argument})", pointee)
            return self._value(argument, self._scope.type(parameter.type))
        return "..."

    def _value(self, value: str, type_: Type) -> str:
        """Store its numbers, and give its part of the format."""
        if len(self._stores) >= self._limit:
            return "..."
        if isinstance(type_, Scalar):
            number, is_bool = len(self.scalars), type_.name == "bool"
            stored = f"u32({value})" if is_bool else value
            self._stores.append(f"{PREFIX}call.v{number} = {stored};")
            self.scalars.append(type_.name)
            return f"{{{number}}}"
        if isinstance(type_, Struct):
            members = (
                f"{m.name}={self._value(f'{value}.{m.name}', m.type)}"
                for m in type_.members
            )
            return f"{type_.name}({', '.join(members)})"
        if isinstance(type_, Matrix):  # in mathematical order
            columns, column = range(type_.count), type_.element
            rows = (
                [self._value(f"{value}[{c}][{r}]", column.element) for c in columns]
                for r in range(column.count)
            )
            return _tuple([*map(_tuple, rows)])
        if isinstance(type_, Indexable):
            items: list[str] = []
            for n in range(type_.count):
                if n == _MAX_ITEMS or len(self._stores) >= self._limit:
                    return _tuple([*items, "..."])
                items.append(self._value(f"{value}[{n}]", type_.element))
            return _tuple(items)
        return "..."


def _tuple(parts: list[str]) -> str:
    return f"({', '.join(parts)})"
