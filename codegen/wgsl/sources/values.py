"""Put the values given with `-D` into a shader."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from ...diagnostics import Edit, File, Piece, Precision, Problem, Source, quote
from ...layout import types
from ...model import Array, Type, leaf_of
from ...options import Defines, as_wgsl, values_of
from ...runtime.errors import ShaderError
from ..declarations.resolve import resolve
from ..syntax.comments import blank_comments
from ..syntax.parser import parse
from ..syntax.tree import Call, Chain, Declaration, Literal
from ..usage.graph import reachable
from .free_names import refers_to


def is_expression(text: str) -> bool:
    """Whether `text` is one expression, on one line and with nothing else."""
    if not text.isprintable() or any(mark in text for mark in (";", "//", "/*")):
        return False
    try:
        return not parse(f"const x = {text};").problems
    except Problem:
        return False


def has_operators(expression: str) -> bool:
    """Whether it has a binary operator outside all brackets."""
    value = parse(f"const x = {expression};").declarations[0].value
    return isinstance(value, Chain) and bool(value.operators)


def declaration_of(name: str, given: bool | str) -> File:
    """A define as a file of its own, for errors in its value to point at."""
    return File(f"-D {name}", f"-D {name}", f"const {name} = {as_wgsl(given)};\n")


def with_values(source: Source, defines: Defines, fields: Collection[str]) -> Source:
    """Each value initializes the constant of its name, which is declared if need be.

    A flag only sets a bool constant that the shader declares. A value among `fields`
    is already in the root's text, and leaves the root's own declaration as it is.
    """
    wanted = _wanted(source.text, defines)
    if not wanted or not (before := _Declarations(source)).is_valid:
        return source
    ending = [Piece("\n", source.root, len(source.root.text), Precision.START)]
    ending += [Piece(file.text, file, 0) for file in before.undeclared(wanted)]
    if ending[1:]:
        end = len(source.text), len(source.text)
        source = source.edited((end, piece) for piece in ending)
    try:
        old = _Declarations(source) if ending[1:] else before
        constants = dict(old.given_a_value(wanted, fields))
        if not constants:
            return source
        kept = old.types_of([name for name in constants if name in before.by_name])
        result = source.edited(
            edit
            for name, given in constants.items()
            if name in before.by_name
            for edit in _replace(source, old.by_name[name], given, kept.get(name))
        )
        for name, found in _Declarations(result).types_of(constants).items():
            if why := _misfit(found, kept.get(name)):
                title = source.names.get(name, name)
                cause = f"`{title}` cannot be {quote(constants[name])}: {why}"
                fix = "change the value that -D gives, or the constant's type"
                raise Problem(old.by_name[name].span, cause, fix)
    except Problem as problem:
        raise ShaderError([source.diagnose(problem)]) from None
    return result


def _wanted(text: str, defines: Defines) -> Defines:
    """Those that `text` may need, also by way of each other's values."""
    wanted: dict[str, bool | str] = {}
    while more := {
        name: given
        for name, given in sorted(defines.items())
        if name not in wanted and name in text
    }:
        wanted |= more
        text = " ".join(map(as_wgsl, more.values()))
    return wanted


class _Declarations:
    def __init__(self, source: Source) -> None:
        self._source = source
        try:
            self._code = blank_comments(source.text)[0]
            self._all, problems, _ = parse(self._code)
        except Problem as problem:
            self._all, problems = [], [problem]
        self.is_valid = not problems
        """If not, the resolver will say why."""
        self.by_name = {each.name: each for each in self._all if each.name}

    def undeclared(self, defines: Defines) -> list[File]:
        """Declarations for the values that the shader, or a value in it, refers to."""
        values = values_of(defines)
        titles = {self._source.names.get(name, name) for name in self.by_name}
        texts = [self._code, *(values[name] for name in values if name in titles)]
        files: dict[str, File] = {}
        for text in texts:  # the list grows as it is read
            for name, value in values.items():
                is_new = name not in self.by_name and name not in files
                if is_new and refers_to(text, name):
                    files[name] = declaration_of(name, value)
                    texts.append(value)
        return [*files.values()]

    def given_a_value(
        self, defines: Defines, fields: Collection[str]
    ) -> Iterator[tuple[str, str]]:
        """Each constant's name in the text, and its new initializer."""
        for name, declaration in self.by_name.items():
            title = self._source.names.get(name, name)
            given, source = defines.get(title), self._source
            if title in fields and source.locate(declaration.span[0])[0] is source.root:
                continue
            if isinstance(given, bool) and self._is_switch(declaration):
                if declaration.keyword == "const":
                    yield name, as_wgsl(given)
                elif _default_of(declaration) != as_wgsl(given):
                    raise _not_a_constant(title, declaration)
            elif isinstance(given, str) and declaration.keyword == "const":
                yield name, given
            elif isinstance(given, str):
                raise _not_a_constant(title, declaration)

    def _is_switch(self, declaration: Declaration) -> bool:
        """Whether it is a bool constant, or a bool override with a default."""
        name, type_ = declaration.name, declaration.type
        if declaration.keyword not in ("const", "override") or not declaration.value:
            return False
        return (
            _default_of(declaration) in ("true", "false")
            or (type_ is not None and type_.text == "bool")
            or self.types_of([name]).get(name) is types.BOOL
        )

    def types_of(self, names: Collection[str]) -> Mapping[str, Type | str]:
        """Each constant's type, or why it has none. The rest of the shader may fail."""
        by_name = self.by_name
        needed = reachable(
            names, lambda name: by_name.keys() & by_name[name].references
        )
        text = "\n".join(
            self._code[slice(*each.extent)]
            for each in self._all
            if each.name in needed or each.keyword == "directive"
        )
        try:
            model = resolve(Source.of(File("", "", text)))
        except ShaderError:  # the resolver will find it again, at its true place
            return {}
        found: dict[str, Type | str] = {c.name: c.value.type for c in model.constants}
        found |= {each.name: each.reason for each in model.left_out}
        return {name: found[name] for name in names if name in found}


def _default_of(declaration: Declaration) -> str:
    return declaration.value.text if isinstance(declaration.value, Literal) else ""


def _not_a_constant(name: str, declaration: Declaration) -> Problem:
    keyword = declaration.keyword
    cause = f"-D gives `{name}` a value, but it is declared with `{keyword}`"
    fix = "declare it with `const`, or rename one"
    if keyword == "override":
        fix = f"pass `{name}=` when you create the pipeline, or make it a `const`"
    return Problem(declaration.span, cause, fix)


def _replace(
    source: Source, constant: Declaration, value: str, old: Type | str | None
) -> Iterator[Edit]:
    assert constant.value
    place = source.locate(constant.value.span[0])
    if isinstance(old, Type) and not constant.type:
        if leaf_of(old) is types.ABSTRACT_FLOAT:
            value = _as_float(value, old)
        elif leaf_of(old) is not types.ABSTRACT_INT and old is not types.BOOL:
            end = constant.span[1]
            yield (end, end), Piece(f": {old.name}", *place, Precision.LINE)
    yield constant.value.span, Piece(value, *place, Precision.LINE)


def _as_float(value: str, type_: Type) -> str:
    """Whole numbers become floats. In an array, the first element converts the rest."""
    if isinstance(type_, Array):
        text = f"const x = {value};"
        node = parse(text).declarations[0].value
        if not (
            isinstance(node, Call) and node.callee.text == "array" and node.arguments
        ):
            return value
        start, end = (at - len("const x = ") for at in node.arguments[0].span)
        return value[:start] + _as_float(value[start:end], type_.element) + value[end:]
    digits = value.removeprefix("-")
    if digits.isdigit():
        return f"{value}.0"
    return value if digits.replace(".", "").isdigit() else f"1.0 * ({value})"


def _misfit(new: Type | str, old: Type | str | None) -> str:
    """What is wrong with a constant's new type. An abstract one may become concrete."""
    if isinstance(new, str):
        return new
    if isinstance(old, Type) and _outline(new) != _outline(old):
        return f"its type is {old.name}, and the value's is {new.name}"
    return ""


def _outline(type_: Type) -> str:
    leaf = leaf_of(type_)
    return type_.name.replace(leaf.name, str(getattr(leaf, "category", leaf.name)))
