"""The one owner of Python names. WGSL's spelling stays wherever Python allows it."""

from __future__ import annotations

import keyword
import re
import unicodedata
from collections.abc import Collection, Iterable

from ..model import Struct
from ..seal import RUNTIME

SHARED = "_shared"
ON_STRUCTS = frozenset(
    {
        *("layout", "dtype", "ctype", "pack", "pack_into", "unpack", "raw", "copy"),
        *("zeros", "from_columns", "from_items", "from_buffer", "_raw", "_peers"),
        *("_repr_html_", "to_columns", "_elements", "_plain_class", "_pick"),
        # ctypes and dataclasses give these a meaning.
        *("_fields_", "_pack_", "_layout_", "_align_", "_anonymous_", "_abstract_"),
        *("_swappedbytes_", "_objects", "_b_base_", "_HAS_DEFAULT_FACTORY"),
    }
)
ON_GROUPS = frozenset(
    {
        *(
            "raw",
            "render_raw",
            "set",
            "_per_pass",
            "device",
            "encoder",
            "threads",
            "workgroups",
        ),
        *(
            "_bound",
            "_device",
            "_own",
            "_realized",
            "_index",
            "_bindings",
            "_set_given",
        ),
    }
)
ON_PIPELINES = frozenset(
    {
        *("device", "vertex", "fragment", "targets", "options"),
        *("label", "primitive", "depth_stencil", "multisample"),
    }
)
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


def python_names(names: Iterable[str], reserved: Collection[str]) -> dict[str, str]:
    """Names that can stay are settled first, so that no other takes their place."""
    chosen = {name: free_name(name, reserved) for name in names}
    used = {name for name, python in chosen.items() if name == python}
    for name, python in chosen.items():
        if name != python:
            chosen[name] = free_name(python, reserved, used)
            used.add(chosen[name])
    return chosen


def member_names(struct: Struct) -> dict[str, str]:
    return python_names((member.name for member in struct.members), ON_STRUCTS)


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
