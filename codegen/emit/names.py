"""The one owner of Python names. WGSL's spelling stays wherever Python allows it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from ..model import AddressSpace, Module, Struct, Variable
from . import reserved
from .identifiers import free_name


def _settle(refused: Mapping[str, Collection[str]]) -> dict[str, str]:
    """`refused` has each WGSL name, with the Python names that it cannot have.

    Names that can stay are settled first, so that no other takes their place.
    """
    chosen = {name: free_name(name, taken) for name, taken in refused.items()}
    used = {name for name, python in chosen.items() if name == python}
    for name, python in chosen.items():
        if name != python:
            chosen[name] = free_name(python, refused[name], used)
            used.add(chosen[name])
    return chosen


def python_names(names: Iterable[str], taken: Collection[str]) -> dict[str, str]:
    return _settle(dict.fromkeys(names, taken))


def member_names(struct: Struct) -> dict[str, str]:
    members = (member.name for member in struct.members)
    return python_names(members, reserved.on_structs())


def _refused_to(variable: Variable) -> frozenset[str]:
    refused = reserved.on_groups()
    if variable.dynamic or variable.space is AddressSpace.IMMEDIATE:
        return refused.union(*map(reserved.in_commands, variable.stages))
    return refused


def keywords(module: Module, titles: Mapping[str, str]) -> dict[str, str]:
    """The Python name of each override and variable, even a left-out one."""
    lost = (e.declared for e in module.left_out if isinstance(e.declared, Variable))
    variables = {v.name: _refused_to(v) for v in (*module.variables, *lost)}
    overrides = {each.name: reserved.on_pipelines() for each in module.overrides}
    found: dict[str, str] = {}
    for refused in (variables, overrides):
        chosen = _settle({titles[name]: taken for name, taken in refused.items()})
        found |= {name: chosen[titles[name]] for name in refused}
    return found
