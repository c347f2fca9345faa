"""What the table and the page both say about a shader."""

from __future__ import annotations

from ..model import AddressSpace, Module, Struct, under_uniforms
from .reorder import smaller


def reorderings(model: Module) -> dict[Struct, str]:
    """A better member order, for each struct that one would shrink."""
    advice, uniforms = {}, under_uniforms(model)
    for struct in model.structs:
        if found := smaller(struct, struct in uniforms):
            members, before, after = found
            names = ", ".join(member.name for member in members)
            saving = f"{before - after} bytes ({before} to {after})"
            advice[struct] = f"reordering saves {saving}: {names}"
    return advice


def bindings(model: Module) -> list[tuple[str, ...]]:
    """Slot, declaration, minimum size and stages of each variable."""
    rows: list[tuple[str, ...]] = []
    for variable in sorted(model.variables, key=lambda v: (v.group, v.binding)):
        slot = f"@group({variable.group}) @binding({variable.binding})"
        access = ", read_write" if variable.writable else ""
        space = (
            ""
            if variable.space is AddressSpace.HANDLE
            else f"<{variable.space}{access}>"
        )
        size = f"at least {variable.type.size} bytes" if space else ""
        rows.append(
            (
                "" if variable.space is AddressSpace.IMMEDIATE else slot,
                f"var{space} {variable.name}: {variable.type.name}",
                f"{size}, dynamic" if variable.dynamic else size,
                ", ".join(variable.stages) or "unused",
            )
        )
    return rows


def left_out(model: Module) -> list[tuple[str, ...]]:
    return [(each.name, each.reason) for each in model.left_out]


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
