"""The WGSL of the probe: entry points to append to the user's own shader."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Sequence

from ..model import Matrix, Struct
from ..wgsl.syntax.comments import blank_comments
from ..wgsl.syntax.keywords import WORD
from ..wgsl.syntax.parser import parse
from .leaves import Leaf

PREFIX = "wgsl_codegen_probe"
_NEEDED = (
    "[fiu](?:16|32|64)|array(?:Length)?|atomic(?:Load|Store)|uniform|storage|read_write"
)
_BATCH = 100
_WRITABLE = "var<storage, read_write>"


def breaks_naga(leaf: Leaf) -> bool:
    """Whether reading it from a uniform would lose the device.

    naga 29 writes invalid SPIR-V for a matCx2 member that is reached through a struct
    in a struct. No user's shader can read it either; its neighbours show its place.
    """
    in_struct = [isinstance(type_, Struct) for type_ in leaf.types]
    return (
        in_struct[-3:-2] == [True]
        and isinstance(matrix := leaf.types[-2], Matrix)
        and matrix.element.count == 2
        and (True, True) in itertools.pairwise(in_struct)
    )


@functools.lru_cache(maxsize=1)  # asked once for each struct of a shader
def _unshadow(source: str) -> tuple[str, dict[str, str]]:
    """Rename the user's declarations that hide a name which the probe needs."""
    declarations = parse(blank_comments(source)[0]).declarations
    hidden = [d.name for d in declarations if re.fullmatch(_NEEDED, d.name)]
    rename = {name: f"{PREFIX}_user_{name}" for name in hidden}
    if rename:
        source = re.sub(WORD, lambda word: rename.get(word[0], word[0]), source)
    return source, rename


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


def _statement(action: str, leaf: Leaf, path: str, slot: str) -> str:
    place = f"{PREFIX}_data{path}"
    if action == "write":
        return (
            f"atomicStore(&{place}, {slot});" if leaf.atomic else f"{place} = {slot};"
        )
    if action == "uniform":
        return "" if breaks_naga(leaf) else f"{slot} = {PREFIX}_block{path};"
    return f"{slot} = atomicLoad(&{place});" if leaf.atomic else f"{slot} = {place};"


def probe_source(
    source: str, struct: Struct, leaves: Sequence[Leaf], uniform: bool
) -> str:
    """Binding 0 is the struct. Then comes an array for each scalar type, in order of
    appearance, in which leaf `n` has element `n`."""
    source, rename = _unshadow(source)

    def user(text: str) -> str:
        return re.sub(WORD, lambda word: rename.get(word[0], word[0]), text)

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
    if uniform:
        declare(0, "block", name, "var<uniform>")
    for action in ("storage", "write", *["uniform"] * uniform):
        # Each entry point touches every binding, so that all take the same buffers.
        touched = (*scalars, "block" if action == "uniform" else "data")
        for index, batch in enumerate(batches(leaves)):
            body = [f"_ = &{PREFIX}_{variable};" for variable in touched]
            for n in batch:
                slot = f"{PREFIX}_{leaves[n].scalar.name}[{n}]"
                body.append(_statement(action, leaves[n], user(leaves[n].path), slot))
            define(f"{action}{index}", *body)

    # An array of the struct shows its size; a runtime-sized one has its own length.
    measured = f"{PREFIX}_data.{user(struct.members[-1].name)}"
    if not struct.runtime_sized:
        measured = f"{PREFIX}_many"
        declare(0, "many", f"array<{name}>")
    declare(1, "count", "u32")
    define("length0", f"{PREFIX}_count = arrayLength(&{measured});")
    return "\n".join(lines)
