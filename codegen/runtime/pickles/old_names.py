"""The names that the first release gave to the modules in `_shared`.

A name has a hash of the module's text, and in a pickle of format 1 nothing else may
tell two structs apart. So today's text is turned back into that release's.
"""

from __future__ import annotations

import ast
import hashlib
import importlib.resources
import re

from ..codecs.base import Codec
from ..codecs.composites import FixedArrayCodec, MatrixCodec
from ..codecs.layout import StructLayout
from ..codecs.tails import RuntimeArrayCodec

_WIDTH = 88
_CALL = r"\((?:.*\)|(?:\n {8}.*)+\n {4}\))"  # of one line or several, in a class
_IN_MODULES = {
    r"\A.*\n": "",
    r"(?m)^rt\.require_stamp\((.*|(\n {4}.*)+\n)\)\n": "",
    rf"\n {{4}}dtype = np\.dtype{_CALL}\n": "",
    r"(?s)\A(?!.*\[np\.)(.*)import numpy as np\n\n": r"\1",
    r"(?m)^(\w+ = _\w+\.\w+\n)(\n\w+ = \w+\n)": r"\1\n\2",
    r"\(rt\.SizedStruct\[": "(rt.Struct[",
    r"\(rt\.StructValue\)": "(rt.Value)",
    r"\(rt\.TypedArray\[": "(rt.Array[",
    r"(rt\.(Items|Nested)\[\w+), \w+": r"\1",
    r": rt\.Mat =": ": rt.Numbers =",
}
_IN_TYPES = {
    r"rt\.matrix\(rt\.f32, (\d), (\d), stride=\d+\)": r"rt.mat\1x\2f",
    r"rt\.matrix\((rt\.\w+, \d, \d), stride=\d+": r"rt.Matrix(\1",
    r"rt\.vector\(": "rt.Vector(",
    r"rt\.normalized\(": "rt.Normalized(",
}


def old_module(layout: StructLayout) -> str:
    """Right if the shader is unchanged, and black has its default settings."""
    module: str = layout.value_class.__module__
    package, _, last = module.rpartition(".")
    if not package.endswith("._shared"):
        return module
    text = (importlib.resources.files(package) / f"{last}.py").read_text("utf-8")
    digest = hashlib.sha256(_old_text(text, layout).encode()).hexdigest()
    return f"{module.rpartition('_')[0]}_{digest[:10]}"


def _old_text(text: str, layout: StructLayout) -> str:
    def member(match: re.Match[str]) -> str:
        name, attribute, codec, offset, align, location, _ = layout.member(match[2])
        declared = ast.unparse(_parse(match[3]).args[0])
        parts = [_replace(declared, _IN_TYPES), f"offset={offset}"]
        if align > _own_align(codec):
            parts.append(f"align={align}")
        if location is not None:
            parts.append(f"location={location}")
        if name != attribute:
            parts.append(f"name={name!r}")
        return _lines(match[1], _parse(f"rt.member({', '.join(parts)})"), "    ")

    for inner in {m.type.leaf for m in layout.members}:
        if isinstance(inner, StructLayout):
            names = inner.value_class.__module__, old_module(inner)
            now, was = (name.rpartition(".")[2].lstrip("_") for name in names)
            text = text.replace(now, was)
    text = _replace(text, _IN_MODULES)
    text = text.replace("@rt.struct(", f"@rt.struct(size={layout.size}, ")
    return re.sub(rf"(?m)^ {{4}}((\w+): \S+ = )(rt\.member{_CALL})$", member, text)


def _replace(text: str, replacements: dict[str, str]) -> str:
    for pattern, replacement in replacements.items():
        text = re.sub(pattern, replacement, text)
    return text


def _parse(call: str) -> ast.Call:
    node = ast.parse(call, mode="eval").body
    assert isinstance(node, ast.Call)
    return node


def _lines(head: str, node: ast.expr, indent: str, end: str = "") -> str:
    """One line if it fits, or else one for each argument."""
    flat = f"{indent}{head}{ast.unparse(node)}{end}".replace("'", '"')
    if len(flat) <= _WIDTH or not isinstance(node, ast.Call):
        return flat
    items = [("", a) for a in node.args]
    items += [(f"{k.arg}=", k.value) for k in node.keywords]
    body = "".join(_lines(*item, f"{indent}    ", ",") + "\n" for item in items)
    return f"{indent}{head}{ast.unparse(node.func)}(\n{body}{indent}){end}"


def _own_align(codec: Codec) -> int:
    """Without any `@align`."""
    if isinstance(codec, FixedArrayCodec | RuntimeArrayCodec):
        return _own_align(codec.element)
    if isinstance(codec, StructLayout):
        return codec.align
    if isinstance(codec, MatrixCodec):
        return codec.cols.stride
    return 1 << (codec.dtype.itemsize - 1).bit_length()
