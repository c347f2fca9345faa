"""The module-scope names a function uses, and the features a shader needs."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from ...model import Access, AddressSpace, StorageTextureType, Variable
from ..syntax.keywords import BLANK, WORD
from ..syntax.tree import Declaration

# A word after `.` or `@` is a member or an attribute; the prefix keeps it apart.
_TOKENS = re.compile(f"{WORD}|[.@][{BLANK}]*{WORD}|[{{}};<>]")
_LOCAL = ("let", "var", "const")


def names_used(function: Declaration, code: str, names: Collection[str]) -> set[str]:
    """Those of `names` that the body refers to, where no local hides them."""
    # Each open block has its locals, and whether it is the body of a `for`.
    blocks: list[tuple[set[str], bool]] = [({p.name for p in function.children}, False)]
    hidden = dict.fromkeys(blocks[0][0], 1)
    used: set[str] = set()
    declaring, pending, in_template, in_for = False, "", False, False
    for token in _TOKENS.findall(code, *function.body):
        if declaring:
            in_template = token == "<" or (in_template and token != ">")
            if not in_template and token != ">":
                declaring, pending = False, token
        elif token in names:
            if not hidden.get(token):
                used.add(token)
        elif token == ";":
            # A local is in scope only after its own declaration: `let x = x;`.
            if pending and pending not in blocks[-1][0]:
                blocks[-1][0].add(pending)
                hidden[pending] = hidden.get(pending, 0) + 1
            pending = ""
        elif token in _LOCAL:
            declaring = True
        elif token == "for":  # its header's locals live until its body ends
            blocks.append((set(), False))
            in_for = True
        elif token == "{":
            blocks.append((set(), in_for))
            in_for = False
        elif token == "}":
            for _ in range(1 + blocks[-1][1]):
                for name in blocks.pop()[0]:
                    hidden[name] -= 1
    return used


def reachable(start: str, edges: Mapping[str, Iterable[str]]) -> set[str]:
    found, waiting = {start}, [start]
    while waiting:
        for name in edges[waiting.pop()]:
            if name not in found:
                found.add(name)
                waiting.append(name)
    return found


_BY_EXTENSION = {
    "f16": "shader-f16",
    "clip_distances": "clip-distances",
    "dual_source_blending": "dual-source-blending",
    "primitive_index": "primitive-index",
    "subgroups": "subgroup",
}
_AS_A_TYPE = r"(?:(?:[:<]|->|\balias\s+\w+\s*=)\s*+|(?<![\w.])(?=\w++\s*+\())({})\b"
_NUMBER = r"(?<![\w.])(?:0[xX][\da-fA-F]++|\.?\d[\d.]*+(?:[eE][+-]?\d++)?)"
# A cheap substring, the pattern to try if it is there, and wgpu's name for the feature.
_BY_TEXT = (
    ("f64", _AS_A_TYPE.format("f64"), "shader-f64"),
    ("i64", _AS_A_TYPE.format("i64"), "shader-int64"),
    ("u64", _AS_A_TYPE.format("u64"), "shader-int64"),
    ("lf", rf"{_NUMBER}lf\b", "shader-f64"),
    ("li", rf"{_NUMBER}li\b", "shader-int64"),
    ("lu", rf"{_NUMBER}lu\b", "shader-int64"),
    ("atomic", r"\batomic\s*<\s*f32", "shader-float32-atomic"),
    ("atomic", r"\batomic\s*<\s*[iu]64", "shader-int64-atomic-all-ops"),
    (
        "subgroup",
        r"\b(subgroup[A-Z]\w*)\s*\(|@builtin\s*\(\s*(?:num_)?subgroup",
        "subgroup",
    ),
    ("subgroupBarrier", r"\b(subgroupBarrier)\b", "subgroup-barrier"),
    ("textureAtomic", r"\b(textureAtomic\w+)\s*\(", "texture-atomic"),
    ("early_depth_test", r"@\s*early_depth_test", "shader-early-depth-test"),
)
_PORTABLE_STORAGE = re.compile("rgba8|rgba16(?!.norm)|r(g|gba)?32|bgra8")


def features_needed(
    code: str,
    extensions: Iterable[str],
    declared: Collection[str],
    variables: Sequence[Variable],
) -> tuple[str, ...]:
    found = {_BY_EXTENSION[name] for name in extensions if name in _BY_EXTENSION}
    for mark, pattern, feature in _BY_TEXT:
        matches = re.finditer(pattern, code) if mark in code else ()
        if any(match[match.lastindex or 0] not in declared for match in matches):
            found.add(feature)
    for variable in variables:
        type_ = variable.type
        if variable.space is AddressSpace.IMMEDIATE:
            found.add("immediates")
        elif isinstance(type_, StorageTextureType):
            format, access = type_.format, type_.access
            if format == "bgra8unorm":
                found.add("bgra8unorm-storage")
            if format.endswith(("16unorm", "16snorm")):
                found.add("texture-format16bit-norm")
            read_write = access is Access.READ_WRITE and not format.startswith("r32")
            if read_write or not _PORTABLE_STORAGE.match(format):
                found.add("texture-adapter-specific-format-features")
    return tuple(sorted(found))
