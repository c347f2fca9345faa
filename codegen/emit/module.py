"""Render one Python module."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ..model import EntryPoint, Module, Struct, Variable, inner_structs, innermost
from ..seal import RUNTIME
from . import code
from .environment import template
from .formatting import as_black_would
from .pipelines import DebugBuild, gpu_context
from .scope import Import, ModuleScope
from .structs import struct_view

_IMPORTS = ("TYPE_CHECKING", "Any", "Final", "Never", "np", "rt", "gpu")
"""What a template may print as `{{ np }}`. `head.py.jinja` has a line for each."""


class Home(NamedTuple):
    """Where a struct's classes are defined."""

    module: tuple[str, ...]
    name: str
    array: str
    stamp: str = ""
    """What that module's `_STAMP` must be when it is imported, if anything."""
    old_module: tuple[str, ...] = ()
    """What pickles of format 1 call that module, if it was another name."""


def scope_of(module: Module, submodules: Iterable[str]) -> ModuleScope:
    """Importing a submodule sets an attribute, so its name is taken."""
    lost = [each.declared for each in module.left_out if each.declared]
    entry_points = [
        d for d in (*module.entry_points, *lost) if isinstance(d, EntryPoint)
    ]
    variables = [d for d in (*module.variables, *lost) if isinstance(d, Variable)]
    declared = [c.name for c in module.constants] + [e.name for e in entry_points]
    inner = [v.name for v in variables] + [o.name for o in module.overrides]
    taken = {*submodules, *(f"Group{variable.group}" for variable in variables)}
    scope = ModuleScope(module.structs, declared, inner, module.source.names, taken)
    for struct in module.loose_inputs:
        scope.add_made_up(struct)
    return scope


def render_module(
    module: Module,
    path: str,
    submodules: Iterable[str],
    homes: Mapping[Struct, Home],
    black: Mapping[str, Any],
    *,
    types_only: bool = False,
    stamp: str = "",
    debug: DebugBuild | None = None,
) -> str:
    """`homes` has the structs that are defined elsewhere.

    With `types_only`, the module has no GPU classes and does not import `gpu`.
    `stamp` is for the modules that borrow its classes.
    """
    scope = scope_of(module, submodules)
    needs_class = {
        c.name: isinstance(innermost(c.value.type), Struct) for c in module.constants
    }
    text = _render(
        "module.py.jinja",
        path,
        scope,
        [*module.structs, *module.loose_inputs],
        homes,
        doc=f"Bindings for {module.source.root.name}.",
        module=module,
        plain_constants=[c for c in module.constants if not needs_class[c.name]],
        struct_constants=[c for c in module.constants if needs_class[c.name]],
        types_only=types_only,
        stamp=stamp,
        **({} if types_only else gpu_context(module, scope, debug)),
    )
    # The source goes in last: its long lines are no work for black.
    before, _, after = as_black_would(text, black).rpartition("\nSOURCE = ...\n")
    if debug:
        head, _, tail = after.partition(" = ...\n")
        after = f"{head} = {code.long_string(debug.shader.text)}\n{tail}"
    return f"{before}\nSOURCE = {code.long_string(module.source.text)}\n{after}"


def render_shared(
    struct: Struct, homes: Mapping[Struct, Home], black: Mapping[str, Any]
) -> tuple[str, str, str]:
    """A module for one imported struct, and the names of its two classes."""
    structs = [*inner_structs(struct), struct]
    scope = ModuleScope(structs)
    doc = f"{struct.title} from {struct.origin.name}, as its importers share it."
    text = _render("structs.py.jinja", "shared/struct.py", scope, structs, homes, doc)
    return (
        as_black_would(text, black),
        scope.classes[struct],
        scope.arrays.get(struct, ""),
    )


def _render(
    body_template: str,
    path: str,
    scope: ModuleScope,
    structs: Sequence[Struct],
    homes: Mapping[Struct, Home],
    doc: str,
    **context: Any,
) -> str:
    # The body comes first, as it decides what the head imports.
    body = template(body_template).render(
        context | {name: Import(scope, name) for name in _IMPORTS},
        scope=scope,
        structs=[struct_view(s, scope) for s in structs if s not in homes],
    )
    borrowed = {struct: homes[struct] for struct in structs if struct in homes}
    lenders = {
        lender: scope.fresh(f"_{lender[-1].lstrip('_')}")
        for lender in dict.fromkeys(home.module for home in borrowed.values())
    }
    stamps = {lenders[h.module]: h.stamp for h in borrowed.values() if h.stamp}
    if stamps:
        scope.imported("rt")
    head = template("head.py.jinja").render(
        scope=scope,
        doc=doc,
        waived=_waived_rules(path, scope),
        root="." * (path.count("/") + 1),
        runtime=RUNTIME,
        lenders=lenders,
        borrowed=borrowed,
        stamps=stamps,
    )
    return f"{head}\n{body}"


def _waived_rules(path: str, scope: ModuleScope) -> list[str]:
    """The author's names stay, whatever ruff thinks of them."""
    stem = path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]
    waived = [] if re.fullmatch("[a-z_][a-z0-9_]*", stem) else ["N999"]
    if any(map(scope.is_taken, "lIO")):
        waived += ["E741", "E742", "RUF100"]
    return waived
