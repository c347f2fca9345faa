"""The one owner of Python names. WGSL's spelling stays wherever Python allows it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from ..model import EntryPoint, Module, Stage, Struct, Variable
from . import reserved
from .identifiers import free_name


def python_names(names: Iterable[str], taken: Collection[str]) -> dict[str, str]:
    """Names that can stay are settled first, so that no other takes their place."""
    chosen = {name: free_name(name, taken) for name in names}
    used = {name for name, python in chosen.items() if name == python}
    for name, python in chosen.items():
        if name != python:
            chosen[name] = free_name(python, taken, used)
            used.add(chosen[name])
    return chosen


def distinct_titles(
    names: Collection[str], titles: Mapping[str, str]
) -> dict[str, str]:
    """Two imported WESL declarations with one title keep the linker's names."""
    counts = Counter(titles.get(name, name) for name in names)
    return {
        name: title if counts[title := titles.get(name, name)] == 1 else name
        for name in names
    }


def member_names(struct: Struct) -> dict[str, str]:
    members = (member.name for member in struct.members)
    return python_names(members, reserved.ON_STRUCTS)


def keywords(module: Module, titles: Mapping[str, str]) -> dict[str, str]:
    """The Python name of each override and variable, even a left-out one."""
    lost = (e.declared for e in module.left_out if isinstance(e.declared, Variable))
    variables = [variable.name for variable in (*module.variables, *lost)]
    overrides = [override.name for override in module.overrides]
    entry_points = *module.entry_points, *(each.declared for each in module.left_out)
    renders = any(
        isinstance(each, EntryPoint) and each.stage is Stage.VERTEX
        for each in entry_points
    )
    on_pipelines = reserved.ON_RENDER_PIPELINES if renders else reserved.ON_PIPELINES
    found: dict[str, str] = {}
    for names, taken in (variables, reserved.ON_GROUPS), (overrides, on_pipelines):
        chosen = python_names((titles[name] for name in names), taken)
        found |= {name: chosen[titles[name]] for name in names}
    return found
