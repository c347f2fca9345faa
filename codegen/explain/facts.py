"""What the table and the page both say about a shader."""

from __future__ import annotations

from ..layout.types import tightest_order
from ..model import Module, Struct


def reordering(kind: Struct) -> str:
    """A better member order, if one would shrink the struct."""
    if kind.packed:
        return ""
    order, size = tightest_order(kind)
    now = kind.members[-1].offset if kind.runtime_sized else kind.size
    if size >= now:
        return ""
    names = ", ".join(member.name for member in order)
    return f"reordering saves {now - size} bytes ({now} to {size}): {names}"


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
