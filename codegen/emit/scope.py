"""The names inside one generated module, and how it spells types and values."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..model import (
    Array,
    Atomic,
    Matrix,
    Scalar,
    Struct,
    Type,
    Value,
    Vector,
    VertexFormat,
    innermost,
)
from . import code, names
from .code import Brackets, Code, call

_SUFFIXES = {"f32": "f", "f16": "h", "i32": "i", "u32": "u"}
_NUMPY = {"f": "float", "i": "int", "u": "uint"}


def scalar_of(kind: Type) -> Type:
    while isinstance(kind, Array | Matrix | Vector):
        kind = kind.element
    return kind.scalar if isinstance(kind, Atomic | VertexFormat) else kind


def numpy_name(scalar: Type) -> str:
    abstract = {"bool": "bool", "AbstractInt": "int64", "AbstractFloat": "float64"}
    return abstract.get(scalar.name) or _NUMPY[scalar.name[0]] + scalar.name[1:]


def attributes_of(kind: Struct) -> dict[str, str]:
    return names.python_names(
        (member.name for member in kind.members), names.ON_STRUCTS
    )


class ModuleScope:
    """`declared` names become module attributes; `inner` ones become keywords."""

    def __init__(
        self,
        structs: Sequence[Struct],
        declared: Sequence[str] = (),
        inner: Sequence[str] = (),
        titles: Mapping[str, str] | None = None,
        reserved: Iterable[str] = (),
    ) -> None:
        everything = [*(kind.name for kind in structs), *declared, *inner]
        titles = {**(titles or {}), **{kind.name: kind.title for kind in structs}}
        # Two imported WESL declarations with one name keep the linker's names.
        counts = Counter(titles.get(name, name) for name in everything)
        self.titles = {
            name: title if counts[title := titles.get(name, name)] == 1 else name
            for name in everything
        }
        reserved = {*names.ON_MODULES, *reserved}
        public = everything[: len(structs) + len(declared)]
        chosen = names.python_names((self.titles[name] for name in public), reserved)
        self.python = {name: chosen[self.titles[name]] for name in public}
        self.attributes = {kind: attributes_of(kind) for kind in structs}
        # Our own names give way to the user's, even to those inside a class body.
        self._taken = {*reserved, *chosen.values()}
        self._taken.update(names.free_name(self.titles[name]) for name in inner)
        self._taken.update(
            a for each in self.attributes.values() for a in each.values()
        )
        self.classes = {kind: self.python[kind.name] for kind in structs}
        self.arrays = {
            kind: self.fresh(f"{name}Array")
            for kind, name in self.classes.items()
            if not kind.runtime_sized
        }
        self.helpers: dict[str, str] = {}
        """The imports that the module turns out to need, with their local names."""

    def fresh(self, name: str) -> str:
        name = names.free_name(name, self._taken)
        self._taken.add(name)
        return name

    def add_made_up(self, kind: Struct) -> None:
        """Name a struct that the shader does not declare."""
        self.attributes[kind] = attributes_of(kind)
        self._taken.update(self.attributes[kind].values())
        self.classes[kind] = self.fresh(kind.name)
        self.arrays[kind] = self.fresh(f"{self.classes[kind]}Array")

    def helper(self, name: str) -> str:
        if name not in self.helpers:
            self.helpers[name] = self.fresh(name)
        return self.helpers[name]

    def is_taken(self, name: str) -> bool:
        return name in self._taken

    def builtin(self, name: str) -> str:
        return f"{self.helper('builtins')}.{name}" if name in self._taken else name

    def python_type(self, scalar: Type) -> str:
        assert isinstance(scalar, Scalar)
        return self.builtin(scalar.kind)

    def annotation(
        self, kind: Type, classes: Mapping[Struct, str] | None = None
    ) -> str:
        if isinstance(kind, Struct):
            return (classes or self.classes)[kind]
        rt, leaf = self.helper("rt"), scalar_of(kind)
        if isinstance(leaf, Struct):
            return f"{rt}.Items[{self.arrays[leaf]}]"
        if isinstance(kind, Array | Matrix):
            return f"{rt}.Numbers"
        normalized = isinstance(kind, VertexFormat) and kind.normalized
        number = self.builtin("float") if normalized else self.python_type(leaf)
        return f"{rt}.Vec[{number}]" if getattr(kind, "count", 1) > 1 else number

    def descriptor(
        self, kind: Type, classes: Mapping[Struct, str] | None = None
    ) -> Code:
        """The expression for the runtime's description of a type."""
        if isinstance(kind, Struct):
            return (classes or self.classes)[kind]
        rt, scalar = self.helper("rt"), scalar_of(kind).name
        if isinstance(kind, Array):
            count = [str(kind.count)] if kind.count else []
            element = self.descriptor(kind.element, classes)
            return call(f"{rt}.array", element, *count, stride=kind.stride)
        if isinstance(kind, Matrix):
            if scalar == "f32":
                return f"{rt}.mat{kind.count}x{kind.element.count}f"
            return (
                f"{rt}.MatrixCodec({rt}.{scalar}, {kind.count}, {kind.element.count})"
            )
        if isinstance(kind, VertexFormat) and kind.normalized:
            facts = f"{rt}.{scalar}, {kind.stored}, {kind.count}"
            return f"{rt}.NormalizedCodec({code.string(kind.name)}, {facts})"
        if isinstance(kind, Vector | VertexFormat) and kind.count > 1:
            if scalar in _SUFFIXES:
                return f"{rt}.vec{kind.count}{_SUFFIXES[scalar]}"
            return f"{rt}.VectorCodec({rt}.{scalar}, {kind.count})"
        return (
            f"{rt}.atomic({rt}.{scalar})"
            if isinstance(kind, Atomic)
            else f"{rt}.{scalar}"
        )

    def value(self, value: Value) -> Code:
        kind, data = value
        if isinstance(kind, Struct):
            members = {
                self.attributes[kind][member.name]: self.value(Value(member.type, part))
                for member, part in zip(kind.members, data, strict=True)
            }
            return call(self.classes[kind], **members)
        if isinstance(kind, Vector):
            return Brackets("(", map(code.number, data), ")")
        if not isinstance(kind, Array | Matrix):
            return code.number(data)
        nested, leaf = self._nested(kind, data), innermost(kind)
        if isinstance(leaf, Struct):
            return call(f"{self.classes[leaf]}.from_items", nested)
        dtype = code.string(numpy_name(scalar_of(kind)))
        return call(f"{self.helper('rt')}.constant", nested, dtype)

    def _nested(self, kind: Type, data: Any) -> Code:
        if isinstance(kind, Matrix):  # rows first, as in mathematics
            rows = zip(*data, strict=True)
            return code.listing(code.listing(map(code.number, row)) for row in rows)
        if isinstance(kind, Array | Vector):
            return code.listing(self._nested(kind.element, part) for part in data)
        return self.value(Value(kind, data))
