"""The names inside one generated module, and how it spells types and values."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..model import (
    Array,
    Atomic,
    ConstValue,
    Matrix,
    Scalar,
    Struct,
    Type,
    Vector,
    VertexFormat,
    leaf_of,
)
from . import code, identifiers, names


class Import:
    """Prints as the local name of an import, which the module's head then makes."""

    def __init__(self, scope: ModuleScope, name: str) -> None:
        self._scope, self._name = scope, name

    def __str__(self) -> str:
        return self._scope.imported(self._name)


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
        everything = [*(struct.name for struct in structs), *declared, *inner]
        titles = {**(titles or {}), **{struct.name: struct.title for struct in structs}}
        self.titles = names.distinct_titles(everything, titles)
        reserved = {*identifiers.ON_MODULES, *reserved}
        public = everything[: len(structs) + len(declared)]
        chosen = names.python_names((self.titles[name] for name in public), reserved)
        self.python = {name: chosen[self.titles[name]] for name in public}
        self.attributes = {struct: names.member_names(struct) for struct in structs}
        # Our own names give way to the user's, even to those inside a class body.
        self._taken = {*reserved, *chosen.values()}
        self._taken.update(identifiers.free_name(self.titles[name]) for name in inner)
        self._taken.update(
            a for each in self.attributes.values() for a in each.values()
        )
        self.classes = {struct: self.python[struct.name] for struct in structs}
        self.arrays = {
            struct: self.fresh(f"{name}Array")
            for struct, name in self.classes.items()
            if not struct.runtime_sized
        }
        self.imports: dict[str, str] = {}
        """The imports that the module turns out to need, with their local names."""

    def fresh(self, name: str) -> str:
        name = identifiers.free_name(name, self._taken)
        self._taken.add(name)
        return name

    def add_made_up(self, struct: Struct) -> None:
        """Name a struct that the shader does not declare."""
        self.attributes[struct] = names.member_names(struct)
        self._taken.update(self.attributes[struct].values())
        self.classes[struct] = self.fresh(struct.name)
        self.arrays[struct] = self.fresh(f"{self.classes[struct]}Array")

    def imported(self, name: str) -> str:
        if name not in self.imports:
            self.imports[name] = self.fresh(name)
        return self.imports[name]

    def is_taken(self, name: str) -> bool:
        return name in self._taken

    def builtin(self, name: str) -> str:
        return f"{self.imported('builtins')}.{name}" if name in self._taken else name

    def annotation(self, type_: Type) -> str:
        """The annotation for a variable's value as it is read."""
        leaf = leaf_of(type_)
        if isinstance(leaf, Struct):
            return (self.classes if leaf is type_ else self.arrays)[leaf]
        if isinstance(type_, Array | Matrix | Vector):
            np, any_ = self.imported("np"), self.imported("Any")
            return f"{np}.ndarray[{any_}, {any_}]"
        assert isinstance(leaf, Scalar)
        return self.builtin(leaf.category)

    def accepted(self, scalar: Type) -> str:
        """The annotation for what may be given for a scalar."""
        assert isinstance(scalar, Scalar)
        names = {"bool": "Truth", "int": "Integer", "float": "Real"}
        return f"{self.imported('rt')}.{names[scalar.category]}"

    def descriptor(
        self, type_: Type, classes: Mapping[Struct, str] | None = None
    ) -> str:
        """The expression for the runtime's description of a type."""
        if isinstance(type_, Struct):
            return (classes or self.classes)[type_]
        rt, leaf = self.imported("rt"), leaf_of(type_)
        if isinstance(type_, Array):
            element = self.descriptor(type_.element, classes)
            count = f", {type_.count}" if type_.count else ""
            return f"{rt}.array({element}{count}, stride={type_.stride})"
        assert isinstance(leaf, Scalar)
        scalar = f"{rt}.{leaf.name}"
        if isinstance(type_, Matrix):
            counts = f"{type_.count}, {type_.element.count}"
            return f"{rt}.matrix({scalar}, {counts}, stride={type_.stride})"
        if isinstance(type_, VertexFormat) and type_.normalized:
            counts = f"{type_.stored}, {type_.count}"
            return f'{rt}.normalized("{type_.name}", {scalar}, {counts})'
        if isinstance(type_, Vector | VertexFormat) and type_.count > 1:
            if len(leaf.suffix) == 1:
                return f"{rt}.vec{type_.count}{leaf.suffix}"
            return f"{rt}.vector({scalar}, {type_.count})"
        return f"{rt}.atomic({scalar})" if isinstance(type_, Atomic) else scalar

    def literal(self, value: ConstValue) -> str:
        """The expression for a constant, which cannot be changed."""
        if isinstance(leaf_of(value.type), Struct):
            return f"{self.imported('rt')}.freeze({self._expression(value)})"
        return self._expression(value)

    def _expression(self, value: ConstValue) -> str:
        type_, data = value
        if isinstance(type_, Struct):
            members = ", ".join(
                f"{self.attributes[type_][member.name]}="
                + self._expression(ConstValue(member.type, part))
                for member, part in zip(type_.members, data, strict=True)
            )
            return f"{self.classes[type_]}({members})"
        if isinstance(type_, Vector):
            return f"({', '.join(map(code.number, data))})"
        if not isinstance(type_, Array | Matrix):
            return code.number(data)
        nested, leaf = self._nested(type_, data), leaf_of(type_)
        if isinstance(leaf, Struct):
            return f"{self.classes[leaf]}.from_items({nested})"
        assert isinstance(leaf, Scalar)
        return f'{self.imported("rt")}.constant({nested}, "{leaf.numpy}")'

    def _nested(self, type_: Type, data: Any) -> str:
        if isinstance(type_, Matrix):  # rows first, as in mathematics
            rows = zip(*data, strict=True)
            parts = [f"[{', '.join(map(code.number, row))}]" for row in rows]
        elif isinstance(type_, Array | Vector):
            parts = [self._nested(type_.element, part) for part in data]
        else:
            return self._expression(ConstValue(type_, data))
        return f"[{', '.join(parts)}]"
