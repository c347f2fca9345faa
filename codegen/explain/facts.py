"""What the table and the page both say about a shader."""

from __future__ import annotations

from ..layout.reorder import smaller
from ..model import Module, Struct, under_uniforms


def reorderings(model: Module) -> dict[Struct, str]:
    """A better member order, for each struct that one would shrink."""
    advice, uniforms = {}, under_uniforms(model)
    for kind in model.structs:
        if found := smaller(kind, kind in uniforms):
            members, before, after = found
            names = ", ".join(member.name for member in members)
            saving = f"{before - after} bytes ({before} to {after})"
            advice[kind] = f"reordering saves {saving}: {names}"
    return advice


def bindings(model: Module) -> list[tuple[str, ...]]:
    """Slot, declaration, minimum size and stages of each variable."""
    rows: list[tuple[str, ...]] = []
    for variable in sorted(model.variables, key=lambda v: (v.group, v.binding)):
        slot = f"@group({variable.group}) @binding({variable.binding})"
        access = ", read_write" * variable.writable
        space = "" if variable.space == "handle" else f"<{variable.space}{access}>"
        size = f"at least {variable.type.size} bytes" if space else ""
        rows.append(
            (
                "" if variable.space == "immediate" else slot,
                f"var{space} {variable.name}: {variable.type.name}",
                size + ", dynamic" * variable.dynamic,
                ", ".join(variable.stages) or "unused",
            )
        )
    return rows


def entry_points(model: Module) -> list[tuple[str, ...]]:
    """Declaration, inputs or workgroup size, and resources of each entry point."""
    rows: list[tuple[str, ...]] = []
    for entry in model.entry_points:
        detail = (
            f"inputs {', '.join(k.title for k in entry.inputs)}" if entry.inputs else ""
        )
        if entry.workgroup_size:
            detail = f"@workgroup_size({', '.join(map(str, entry.workgroup_size))})"
        uses = f"uses {', '.join(entry.uses)}" if entry.uses else ""
        rows.append((f"@{entry.stage} fn {entry.name}", detail, uses))
    return rows
