"""The one owner of Python names. WGSL's spelling stays wherever Python allows it."""

from __future__ import annotations

import keyword
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping

from ..model import AddressSpace, Module, Struct, Variable
from ..seal import RUNTIME
from . import reserved

SHARED = "_shared"
ON_MODULES = frozenset(
    {"SOURCE", "STRUCTS", "FEATURES", "render_pipeline", "annotations", "_STAMP"}
)


def is_fixed(name: str) -> bool:
    """Whether a module's interface has `name`, which can therefore never give way."""
    return name in ON_MODULES or bool(re.fullmatch(r"Group\d+", name))


def free_name(name: str, *taken: Collection[str]) -> str:
    """Python folds identifiers to NFKC, so distinct WGSL names can collide."""
    name = unicodedata.normalize("NFKC", name)
    while keyword.iskeyword(name) or any(name in names for names in taken):
        name += "_"
    return name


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


def identifier(text: str) -> str:
    text = unicodedata.normalize("NFKC", text)
    if not text.isidentifier():
        text = "".join(c if f"_{c}".isidentifier() else "_" for c in text)
    return text if text.isidentifier() else f"_{text}"


def module_name(file_name: str) -> tuple[str, ...]:
    """`a/b-c.vert.wgsl` is the module `a.b_c_vert`."""
    parts = file_name.rpartition(".")[0].split("/")
    special = ("__init__", "__main__", "__pycache__")
    names = [free_name(identifier(part), special) for part in parts]
    if names[0].casefold() in ("gpu", RUNTIME, SHARED):  # some file systems ignore case
        names[0] += "_"
    return tuple(names)
