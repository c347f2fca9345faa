"""Render one Python module."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ..model import Module, Struct, inner_structs, innermost
from ..seal import RUNTIME
from . import code
from .environment import template
from .formatting import as_black_would
from .pipelines import Pipelines
from .scope import ModuleScope
from .structs import struct_view


class Home(NamedTuple):
    """Where a struct's classes are defined."""

    module: tuple[str, ...]
    name: str
    array: str


def scope_of(module: Module, submodules: Iterable[str]) -> ModuleScope:
    """Importing a submodule sets an attribute, so its name is taken."""
    declared = [c.name for c in module.constants] + [
        e.name for e in module.entry_points
    ]
    inner = [v.name for v in module.variables] + [o.name for o in module.overrides]
    taken = {*submodules, *(f"Group{variable.group}" for variable in module.variables)}
    scope = ModuleScope(module.structs, declared, inner, module.source.names, taken)
    for kind in module.loose_inputs:
        scope.add_made_up(kind)
    return scope


def render_module(
    module: Module,
    path: str,
    submodules: Iterable[str],
    homes: Mapping[Struct, Home],
    black: Mapping[str, Any],
) -> str:
    """`homes` has the structs that are defined elsewhere."""
    scope = scope_of(module, submodules)
    pipelines = Pipelines(module, scope)
    early: list[tuple[code.Code, str]] = []
    late: list[tuple[code.Code, str]] = []  # these need the classes
    for name, value, doc in module.constants:
        head = f"{scope.python[name]}: {scope.helper('Final')} = "
        line = code.prefixed(head, scope.value(value))
        (late if isinstance(innermost(value.type), Struct) else early).append(
            (line, doc)
        )
    features = code.listing(map(code.string, module.features))
    registry = code.mapping(
        {scope.titles[k.name]: scope.classes[k] for k in module.structs}
    )
    text_type = scope.builtin("str")
    classes = f"{scope.builtin('type')}[{scope.helper('Any')}]"
    text = _render(
        path,
        scope,
        [*module.structs, *module.loose_inputs],
        homes,
        doc=f"Bindings for {module.source.root.name}.",
        left_out=[f"{name} is left out: {why}." for name, why in module.left_out],
        constants=early,
        struct_constants=late,
        tables=[
            code.prefixed(
                f"STRUCTS: {scope.builtin('dict')}[{text_type}, {classes}] = ", registry
            ),
            code.prefixed(
                f"FEATURES: {scope.builtin('list')}[{text_type}] = ", features
            ),
        ],
        groups=pipelines.groups(),
        shader=pipelines.shader() if module.entry_points else None,
        compute_pipeline=pipelines.compute_pipeline(),
        compute_class=getattr(pipelines, "compute_class", ""),
        entry_points=pipelines.entry_points(),
        render_pipeline=pipelines.render_pipeline(),
    )
    # The source goes in last: its long lines are no work for black.
    before, _, after = as_black_would(text, black).rpartition("\nSOURCE = ...\n")
    return f"{before}\nSOURCE = {code.long_string(module.source.text)}\n{after}"


def render_shared(
    kind: Struct, homes: Mapping[Struct, Home], black: Mapping[str, Any]
) -> tuple[str, str, str]:
    """A module for one imported struct, and the names of its two classes."""
    structs = [*inner_structs(kind), kind]
    scope = ModuleScope(structs)
    doc = f"{kind.title} from {kind.origin.name}, as its importers share it."
    text = _render("shared/struct.py", scope, structs, homes, doc=doc, tables=[])
    return as_black_would(text, black), scope.classes[kind], scope.arrays.get(kind, "")


def _render(
    path: str,
    scope: ModuleScope,
    structs: Sequence[Struct],
    homes: Mapping[Struct, Home],
    **parts: Any,
) -> str:
    dots = "." * (path.count("/") + 1)
    views = [struct_view(kind, scope) for kind in structs if kind not in homes]
    modules: dict[tuple[str, ...], str] = {}
    borrowed = []
    for kind in structs:
        if home := homes.get(kind):
            if home.module not in modules:
                modules[home.module] = scope.fresh(f"_{home.module[-1].lstrip('_')}")
            borrowed.append(
                f"{scope.classes[kind]} = {modules[home.module]}.{home.name}"
            )
            if home.array:
                borrowed.append(
                    f"{scope.arrays[kind]} = {modules[home.module]}.{home.array}"
                )

    def spelt(name: str, actual: str = "") -> str:
        local, actual = scope.helpers[name], actual or name
        return actual if local == actual else f"{actual} as {local}"

    used = scope.helpers
    typing = [spelt(name) for name in ("Any", "Final") if name in used]
    if not any(" " in name for name in typing):  # isort joins only plain names
        typing = [", ".join(typing)] if typing else []
    sections = [
        [f"import {spelt('builtins')}" for _ in {"builtins"} & used.keys()]
        + [f"from typing import {names}" for names in typing],
        [f"import {spelt('np', 'numpy')}" for _ in {"np"} & used.keys()],
        [
            f"from {dots} import {spelt(name, actual)}"
            for name, actual in (("rt", RUNTIME), ("gpu", "gpu"))
            if name in used
        ],
        ["# isort: off"] * bool(modules)
        + [
            f"from {dots}{'.'.join(module[:-1])} import {module[-1]} as {alias}"
            for module, alias in modules.items()
        ],
    ]
    stem = path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]
    # The author's names stay, whatever ruff thinks of them.
    waived = [] if re.fullmatch("[a-z_][a-z0-9_]*", stem) else ["N999"]
    if any(map(scope.is_taken, "lIO")):
        waived += ["E741", "E742", "RUF100"]
    return template("module.py.jinja").render(
        waived=waived,
        imports=[section for section in sections if section],
        borrowed=borrowed,
        structs=views,
        gpu=used.get("gpu"),
        **parts,
    )
