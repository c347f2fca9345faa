"""Python's rules for names, and the names of modules.

A build with nothing to do needs these, so they import neither the model nor Jinja.
"""

import functools
import keyword
import re
import unicodedata
from collections.abc import Collection

from ..seal import RUNTIME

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


def identifier(text: str) -> str:
    text = unicodedata.normalize("NFKC", text)
    if not text.isidentifier():
        text = "".join(c if f"_{c}".isidentifier() else "_" for c in text)
    return text if text.isidentifier() else f"_{text}"


@functools.cache  # each folder comes once for each of its shaders
def _module_part(part: str) -> str:
    return free_name(identifier(part), ("__init__", "__main__", "__pycache__"))


def module_name(file_name: str) -> tuple[str, ...]:
    """`a/b-c.vert.wgsl` is the module `a.b_c_vert`."""
    parts = file_name.rpartition(".")[0].split("/")
    names = [*map(_module_part, parts)]
    # Some file systems ignore case.
    if names[0].casefold() in ("gpu", RUNTIME, SHARED):
        names[0] += "_"
    return tuple(names)
