"""The WGSL of the probe: entry points to append to the user's own shader."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Sequence

from ..model import Matrix, Struct
from ..wgsl.comments import blank_comments
from ..wgsl.parser import parse
from ..wgsl.words import WORD
from .leaves import Leaf

PREFIX = "wgsl_codegen_probe"
_NEEDED = (
    "[fiu](?:16|32|64)|array(?:Length)?|atomic(?:Load|Store)|uniform|storage|read_write"
    "|vec3u"
)
_WRITABLE = "var<storage, read_write>"


def breaks_naga(leaf: Leaf) -> bool:
    """Whether reading it from a uniform would lose the device.

    naga 29 writes invalid SPIR-V for a matCx2 member that is reached through a struct
    in a struct. No user's shader can read it either; its neighbours show its place.
    """
    in_struct = [isinstance(kind, Struct) for kind in leaf.types]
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


def probe_source(
    source: str,
    kind: Struct,
    leaves: Sequence[Leaf],
    slots: dict[str, list[int]],
    uniform: bool,
) -> str:
    """`slots` lists the leaves of each scalar type. Each type has its own workgroup.

    Copying them all in one would be simpler, but NVIDIA's compiler then garbles an f16
    that is read from a uniform among hundreds of other values.
    """
    source, rename = _unshadow(source)

    def user(text: str) -> str:
        return re.sub(WORD, lambda word: rename.get(word[0], word[0]), text)

    name, data = user(kind.name), f"{PREFIX}_data"
    lines = [source, f"@group(0) @binding(0) {_WRITABLE} {data}: {name};"]
    bodies: dict[str, list[str]] = {
        "storage": [],
        "write": [],
        "uniform": [f"_ = &{PREFIX}_block;"],
    }
    for binding, (scalar, numbers) in enumerate(slots.items(), 1):
        array = f"{PREFIX}_{scalar}"
        lines.append(
            f"@group(0) @binding({binding}) {_WRITABLE} {array}: array<{scalar}>;"
        )
        for body in bodies.values():
            body.append(f"if {PREFIX}_id.x == {binding - 1} {{")
        for index, leaf in enumerate(leaves[number] for number in numbers):
            path, slot = user(leaf.path), f"{array}[{index}]"
            load, store = f"{data}{path}", f"{data}{path} = {slot};"
            if leaf.atomic:
                load, store = f"atomicLoad(&{load})", f"atomicStore(&{load}, {slot});"
            bodies["storage"].append(f"{slot} = {load};")
            readable = not breaks_naga(leaf)
            block = f"{PREFIX}_block{path}" if readable else "0"
            bodies["uniform"].append(f"{slot} = {block};")
            bodies["write"].append(store)
        for body in bodies.values():
            body.append("}")
    if uniform:
        lines.append(f"@group(0) @binding(0) var<uniform> {PREFIX}_block: {name};")
    else:
        del bodies["uniform"]
    # An array of the struct shows its size; a runtime-sized one has its own length.
    measured = f"{data}.{user(kind.members[-1].name)}"
    if not kind.runtime_sized:
        measured = f"{PREFIX}_many"
        lines.append(f"@group(0) @binding(0) {_WRITABLE} {measured}: array<{name}>;")
    lines.append(f"@group(0) @binding(1) {_WRITABLE} {PREFIX}_count: u32;")
    bodies["length"] = [f"{PREFIX}_count = arrayLength(&{measured});"]
    for entry, body in bodies.items():
        head = f"fn {PREFIX}_{entry}(@builtin(workgroup_id) {PREFIX}_id: vec3u) {{"
        lines += ["@compute @workgroup_size(1)", head, *body, "}"]
    return "\n".join(lines)
