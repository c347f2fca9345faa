"""The WGSL of the probe: entry points to append to the user's own shader."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from enum import StrEnum, auto

from ..model import Index, Struct
from ..quirks.uniform_matrices import Twins
from ..wgsl.syntax import hygiene
from ..wgsl.syntax.comments import blank_comments
from ..wgsl.syntax.parser import parse
from .leaves import Leaf

PREFIX = f"{hygiene.PREFIX}probe"
_NEEDED = f"{hygiene.NEEDED}|uniform|storage|read_write"
_BATCH = 100
_WRITABLE = "var<storage, read_write>"


class Action(StrEnum):
    """What an entry point of the probe does."""

    READ_STORAGE = auto()
    READ_UNIFORM = auto()
    WRITE = auto()
    MEASURE = auto()


def unreadable_in_uniform(struct: Struct, leaves: Sequence[Leaf]) -> set[int]:
    """The numbers of those that would crash naga. Their neighbours show their place."""
    twins = Twins([struct])
    return {
        number
        for number, leaf in enumerate(leaves)
        if twins.fault(
            struct, [s if isinstance(s, str) else Index.CONSTANT for s in leaf.steps]
        )
    }


@functools.lru_cache(maxsize=1)  # asked once for each struct of a shader
def _unshadow(source: str) -> tuple[str, dict[str, str]]:
    """Rename the user's declarations that hide a name which the probe needs."""
    declarations = parse(blank_comments(source)[0]).declarations
    names = hygiene.renames((each.name for each in declarations), _NEEDED)
    return hygiene.renamed(source, names) if names else source, names


def batches(leaves: Sequence[Leaf]) -> list[list[int]]:
    """The numbers of the leaves that each entry point copies.

    Software drivers take minutes to compile a long function. f16 values go apart, as
    NVIDIA's compiler garbles one that is read from a uniform among many others.
    """
    halves = [n for n, leaf in enumerate(leaves) if leaf.scalar.name == "f16"]
    others = [n for n, leaf in enumerate(leaves) if leaf.scalar.name != "f16"]
    return [
        numbers[at : at + _BATCH]
        for numbers in (others, halves)
        for at in range(0, len(numbers), _BATCH)
    ]


def _statement(action: Action, leaf: Leaf, path: str, slot: str) -> str:
    place = f"{PREFIX}_data{path}"
    if action is Action.WRITE:
        return (
            f"atomicStore(&{place}, {slot});" if leaf.atomic else f"{place} = {slot};"
        )
    if action is Action.READ_UNIFORM:
        return f"{slot} = {PREFIX}_block{path};"
    return f"{slot} = atomicLoad(&{place});" if leaf.atomic else f"{slot} = {place};"


def probe_source(
    source: str, struct: Struct, leaves: Sequence[Leaf], uniform: bool
) -> str:
    """Binding 0 is the struct. Then comes an array for each scalar type, in order of
    appearance, in which leaf `n` has element `n`."""
    source, rename = _unshadow(source)
    user = functools.partial(hygiene.renamed, names=rename)

    def declare(binding: int, name: str, held: str, space: str = _WRITABLE) -> None:
        lines.append(f"@group(0) @binding({binding}) {space} {PREFIX}_{name}: {held};")

    def define(name: str, *body: str) -> None:
        lines.extend(
            [f"@compute @workgroup_size(1) fn {PREFIX}_{name}() {{", *body, "}"]
        )

    lines, name = [source], user(struct.name)
    scalars = list(dict.fromkeys(leaf.scalar.name for leaf in leaves))
    for binding, scalar in enumerate(scalars, 1):
        declare(binding, scalar, f"array<{scalar}>")
    declare(0, "data", name)
    skipped: dict[Action, set[int]] = {Action.READ_STORAGE: set(), Action.WRITE: set()}
    if uniform:
        declare(0, "block", name, "var<uniform>")
        skipped[Action.READ_UNIFORM] = unreadable_in_uniform(struct, leaves)
    for action, left_out in skipped.items():
        # Each entry point touches every binding, so that all take the same buffers.
        touched = (*scalars, "block" if action is Action.READ_UNIFORM else "data")
        for index, batch in enumerate(batches(leaves)):
            body = [f"_ = &{PREFIX}_{variable};" for variable in touched]
            for n in sorted(set(batch) - left_out):
                slot = f"{PREFIX}_{leaves[n].scalar.name}[{n}]"
                body.append(_statement(action, leaves[n], user(leaves[n].path), slot))
            define(f"{action}{index}", *body)

    # An array of the struct shows its size; a runtime-sized one has its own length.
    measured = f"{PREFIX}_data.{user(struct.members[-1].name)}"
    if not struct.runtime_sized:
        measured = f"{PREFIX}_many"
        declare(0, "many", f"array<{name}>")
    declare(1, "count", "u32")
    define(f"{Action.MEASURE}0", f"{PREFIX}_count = arrayLength(&{measured});")
    return "\n".join(lines)
