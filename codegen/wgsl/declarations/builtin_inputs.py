"""Give code of ours a built-in input, which an entry point may declare only once."""

from __future__ import annotations

from ...model import Insertion, Struct
from ..syntax.tree import Declaration, Name
from .scope import Scope


def builtin_input(
    entry: Declaration, builtin: str, parameter: str, scope: Scope, code: str
) -> tuple[str, list[Insertion]]:
    """Its expression at the start of the body. If the entry point lacks the input, an
    insertion adds `parameter`, which is a name and a type."""
    for path, declaration in _inputs(entry, scope).items():
        for _, name, arguments in declaration.attributes:
            words = [each.text for each in arguments if isinstance(each, Name)]
            if name == "builtin" and words == [builtin]:
                return path, []
    offset = code.index("(", entry.span[1]) + 1
    added = Insertion(offset, f"@builtin({builtin}) {parameter}, ")
    return parameter.partition(":")[0], [added]


def _inputs(entry: Declaration, scope: Scope) -> dict[str, Declaration]:
    """The parameters, or for a struct its members."""
    inputs = {}
    for parameter in entry.children:
        assert parameter.type
        struct = scope.meanings.get(parameter.type.text)
        if isinstance(struct, Struct):
            for member in scope.declarations[struct.name].children:
                inputs[f"{parameter.name}.{member.name}"] = member
        else:
            inputs[parameter.name] = parameter
    return inputs
