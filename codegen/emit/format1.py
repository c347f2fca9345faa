"""The name that release 0.1.0 gave to the `_shared` module of a struct.

It has a hash of the module's text, and in a pickle of format 1 nothing else may tell
two structs apart. So this prints that text again. Never change what it prints, and
share no code with today's templates.
"""

import hashlib
import keyword
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from ..model import (
    Array,
    Atomic,
    Matrix,
    Member,
    Scalar,
    Struct,
    Type,
    Vector,
    VertexFormat,
    inner_structs,
    leaf_of,
)
from .formatting import blackened
from .module import Home

_ON_MODULES = "SOURCE STRUCTS FEATURES render_pipeline annotations"
_ON_STRUCTS = """
layout dtype ctype pack pack_into unpack raw copy zeros from_columns from_items
from_buffer _raw _peers _repr_html_ _fields_ _pack_ _layout_ _align_ _anonymous_
_abstract_ _swappedbytes_ _objects _b_base_ _HAS_DEFAULT_FACTORY
"""
_WIDTH = 88


class _Call(NamedTuple):
    head: str
    items: "list[str | _Call]"
    tail: str = ")"

    def __str__(self) -> str:
        return self.head + ", ".join(map(str, self.items)) + self.tail


def module_hash(
    struct: Struct, homes: Mapping[Struct, Home], black: Mapping[str, Any]
) -> str:
    text = blackened("\n".join(_Module(struct).lines(homes)) + "\n", black)
    return hashlib.sha256(text.encode()).hexdigest()[:10]


class _Module:
    def __init__(self, struct: Struct) -> None:
        self.struct, structs = struct, [*inner_structs(struct), struct]
        titles = [each.title for each in structs]
        names = [s.title if titles.count(s.title) == 1 else s.name for s in structs]
        self.taken = {*_ON_MODULES.split()}
        self.classes = dict(zip(structs, _names(names, self.taken), strict=True))
        self.taken.update(self.classes.values())
        for each in structs:  # the last is the struct itself
            members = [member.name for member in each.members]
            self.attributes = _names(members, _ON_STRUCTS.split())
            self.taken.update(self.attributes)
        sized = [each for each in structs if not each.runtime_sized]
        self.arrays = {s: _fresh(f"{self.classes[s]}Array", self.taken) for s in sized}
        self.imports: dict[str, str] = {}
        self.visible = dict(self.classes)
        """The classes' names inside the class body, where a member may hide one."""
        self.rt = self.imported("rt")

    def imported(self, name: str) -> str:
        if name not in self.imports:
            self.imports[name] = _fresh(name, self.taken)
        return self.imports[name]

    def lines(self, homes: Mapping[Struct, Home]) -> Iterator[str]:
        struct, body = self.struct, list(self.classes_text())
        if not self.taken.isdisjoint("lIO"):
            yield "# ruff: noqa: E741, E742, RUF100"
        doc = f"{struct.title} from {struct.origin.name}, as its importers share it."
        yield from (_docstring(doc, ""), "", "from __future__ import annotations", "")
        if name := self.imports.get("builtins"):
            yield "import builtins" + f" as {name}" * (name != "builtins") + "\n"
        if name := self.imports.get("np"):
            yield f"import numpy as {name}\n"
        yield f"from .. import _runtime as {self.rt}"
        inner = {each: homes[each] for each in inner_structs(struct)}
        places = {each: home.old_module or home.module for each, home in inner.items()}
        modules = dict.fromkeys(places.values())
        aliases = {m: _fresh(f"_{m[-1].lstrip('_')}", self.taken) for m in modules}
        if inner:
            yield "\n# isort: off"
            for (*package, last), alias in aliases.items():
                yield f"from ..{'.'.join(package)} import {last} as {alias}"
            yield ""
        for each, home in inner.items():
            yield f"{self.classes[each]} = {aliases[places[each]]}.{home.name}"
            if home.array:
                yield f"{self.arrays[each]} = {aliases[places[each]]}.{home.array}"
        yield from body

    def classes_text(self) -> Iterator[str]:
        struct, rt, name = self.struct, self.rt, self.classes[self.struct]
        hidden = [
            s for s in inner_structs(struct) if self.classes[s] in self.attributes
        ]
        yield from ["\n"] if hidden else []
        for each in hidden:
            self.visible[each] = _fresh(f"{self.classes[each]}_", self.taken)
            yield f"{self.visible[each]} = {self.classes[each]}"
        array = self.arrays.get(struct)
        facts = [f"size={struct.size if array else None}", f"align={struct.align}"]
        facts += [] if array else [f"min_size={struct.size}"]
        facts += [] if struct.title == name else [f'name="{struct.title}"']
        base = f'{rt}.Struct["{array}"]' if array else f"{rt}.Value"
        yield "\n\n" + _wrapped(_Call(f"@{rt}.struct(", [*facts]), "")
        yield _wrapped(_Call(f"class {name}(", [base], "):"), "")
        yield _docstring(
            struct.doc or f"The WGSL struct {struct.title}.", "    "
        ) + "\n"
        members = list(zip(struct.members, self.attributes, strict=True))
        for member, attribute in members:
            yield _wrapped(self.field(member, attribute), "    ")
            if member.doc:
                yield _docstring(member.doc, "    ")
        if array:
            bases = f"{rt}.Array[{name}]", f"item={name}"
            yield "\n\n" + _wrapped(_Call(f"class {array}(", [*bases], "):"), "")
            yield from (f"    {a}: {self.column(m.type)}" for m, a in members)

    def field(self, member: Member, attribute: str) -> _Call:
        items = [self.descriptor(member.type), f"offset={member.offset}"]
        items += [] if member.align == member.type.align else [f"align={member.align}"]
        items += [] if member.location is None else [f"location={member.location}"]
        items += [] if member.name == attribute else [f'name="{member.name}"']
        annotation = self.annotation(member.type)
        return _Call(f"{attribute}: {annotation} = {self.rt}.member(", items)

    def annotation(self, type_: Type) -> str:
        rt, leaf = self.rt, leaf_of(type_)
        if isinstance(leaf, Struct):
            items = f"{rt}.Items[{self.arrays.get(leaf)}]"
            return self.visible[leaf] if leaf is type_ else items
        if isinstance(type_, Array | Matrix):
            return f"{rt}.Numbers"
        assert isinstance(leaf, Scalar)
        number = "float" if _is_normalized(type_) else str(leaf.category)
        if number in self.taken:
            number = f"{self.imported('builtins')}.{number}"
        return f"{rt}.Vec[{number}]" if getattr(type_, "count", 1) > 1 else number

    def column(self, type_: Type) -> str:
        rt, leaf = self.rt, leaf_of(type_)
        if isinstance(leaf, Struct):
            return f"{rt}.Nested[{self.arrays[leaf]}] = {rt}.Nested()"
        assert isinstance(leaf, Scalar)
        number = "float32" if _is_normalized(type_) else leaf.numpy
        return f"{rt}.Column[{self.imported('np')}.{number}] = {rt}.Column()"

    def descriptor(self, type_: Type) -> "str | _Call":
        if isinstance(type_, Struct):
            return self.visible[type_]
        rt, name = self.rt, leaf_of(type_).name
        if isinstance(type_, Array):
            count = [str(type_.count)] if type_.count else []
            element = self.descriptor(type_.element)
            return _Call(f"{rt}.array(", [element, *count, f"stride={type_.stride}"])
        if isinstance(type_, Matrix):
            columns, rows = type_.count, type_.element.count
            if name == "f32":
                return f"{rt}.mat{columns}x{rows}f"
            return f"{rt}.Matrix({rt}.{name}, {columns}, {rows})"
        if isinstance(type_, VertexFormat) and type_.normalized:
            facts = f"{rt}.{name}, {type_.stored}, {type_.count}"
            return f'{rt}.Normalized("{type_.name}", {facts})'
        if isinstance(type_, Vector | VertexFormat) and type_.count > 1:
            if suffix := {"f32": "f", "f16": "h", "i32": "i", "u32": "u"}.get(name):
                return f"{rt}.vec{type_.count}{suffix}"
            return f"{rt}.Vector({rt}.{name}, {type_.count})"
        scalar = f"{rt}.{name}"
        return f"{rt}.atomic({scalar})" if isinstance(type_, Atomic) else scalar


def _is_normalized(type_: Type) -> bool:
    return isinstance(type_, VertexFormat) and type_.normalized


def _fresh(name: str, taken: set[str]) -> str:
    name = unicodedata.normalize("NFKC", name)
    while keyword.iskeyword(name) or name in taken:
        name += "_"
    taken.add(name)
    return name


def _names(names: list[str], reserved: Iterable[str]) -> list[str]:
    kept = {name for name in names if _fresh(name, {*reserved}) == name}
    taken = kept.union(reserved)
    return [name if name in kept else _fresh(name, taken) for name in names]


def _wrapped(code: "str | _Call", indent: str, end: str = "") -> str:
    flat = f"{indent}{code}{end}"
    if len(flat) <= _WIDTH or isinstance(code, str):
        return flat
    items = "".join(_wrapped(item, f"{indent}    ", ",") + "\n" for item in code.items)
    return f"{indent}{code.head}\n{items}{indent}{code.tail}{end}"


def _docstring(text: str, indent: str) -> str:
    width = _WIDTH - len(indent) - 8
    first, *rest = (
        "".join(c if c.isprintable() and c != "\\" else ascii(c)[1:-1] for c in part)
        .replace('"""', '""\\"')
        .strip()
        for line in text.expandtabs(4).split("\n")
        for part in (textwrap.wrap(line, width) if len(line) > width else [line])
    )
    first = " " * first.startswith('"') + first
    if not rest:
        return f'{indent}"""{first}' + " " * first.endswith(('"', "\\")) + '"""'
    body = "".join(f"\n{indent}{line}" if line else "\n" for line in rest)
    return f'{indent}"""{first}{body}\n{indent}"""'
