"""Which attributes may stand where, and their integer arguments."""

from __future__ import annotations

from ...diagnostics import Problem, suggest
from ...model import Stage
from ..syntax.tree import Attribute, Declaration
from .scope import Scope

_ON_INPUTS = (
    "location builtin interpolate invariant blend_src per_primitive per_vertex color"
)
_ALLOWED = {
    "": f"align size {_ON_INPUTS}",
    "var": "group binding coherent volatile",
    "override": "id",
    "fn": f"{' '.join(Stage)} workgroup_size must_use diagnostic early_depth_test "
    "subgroup_size task mesh payload ray_generation any_hit closest_hit miss "
    "incoming_payload",
}
_ALLOWED_SETS = {keyword: set(names.split()) for keyword, names in _ALLOWED.items()}
_KNOWN = sorted(set().union(*_ALLOWED_SETS.values()))


def attributes_of(declaration: Declaration) -> dict[str, Attribute]:
    found: dict[str, Attribute] = {}
    for attribute in declaration.attributes:
        span, name, _ = attribute
        if name == "if":
            fix = "name the file .wesl, or use `#ifdef`"
            raise Problem(span, "`@if` is WESL, not WGSL", fix)
        if name not in _KNOWN:
            fix = suggest(name, _KNOWN, "remove it")
            raise Problem(span, f"unknown attribute `@{name}`", fix)
        if name not in _ALLOWED_SETS.get(declaration.keyword, ()):
            place = f"`{declaration.keyword}`" if declaration.keyword else "a member"
            raise Problem(span, f"`@{name}` cannot stand on {place}", "remove it")
        if name in found and name != "diagnostic":
            first = ("the first is at", found[name].span)
            raise Problem(span, f"`@{name}` is given twice", "keep one", see=first)
        found[name] = attribute
    return found


def integer_of(scope: Scope, attribute: Attribute | None, least: int = 0) -> int | None:
    if attribute is None:
        return None
    span, name, arguments = attribute
    if len(arguments) != 1:
        raise Problem(span, f"`@{name}` takes one value", f"write it like `@{name}(4)`")
    number = scope.integer(arguments[0], f"`@{name}`", least)
    if number >= 1 << 32:
        raise Problem(span, f"`@{name}` must fit in 32 bits", "use a smaller number")
    return number
