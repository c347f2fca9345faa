"""The files of a generated package that no shader gives: the runtime, and markers."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable

from ..seal import RUNTIME, seal

_RUNTIME_FOLDER = os.path.join(os.path.dirname(os.path.dirname(__file__)), "runtime")


@functools.cache
def runtime_files() -> dict[str, str]:
    files = {}
    for folder, _, found in sorted(os.walk(_RUNTIME_FOLDER)):
        for name in sorted(name for name in found if name.endswith(".py")):
            source = os.path.join(folder, name)
            inner = os.path.relpath(source, _RUNTIME_FOLDER).replace(os.sep, "/")
            with open(source, encoding="utf-8") as file:
                files[f"{RUNTIME}/{inner}"] = seal(f"{RUNTIME}/{inner}", file.read())
    # `gpu.py` offers the same names from one level up.
    exports = files[f"{RUNTIME}/gpu/__init__.py"].partition("\n")[2]
    head, blank, body = exports.partition("\n\n")
    names = body[body.index("__all__") :]
    listed = names[names.index("[") + 1 : names.index("]")].replace('"', "")
    imports = f"from .{RUNTIME}.gpu import ({listed})\n\n"
    files["gpu.py"] = seal("gpu.py", head + blank + imports + names)
    return files


def package_markers(paths: Iterable[str]) -> dict[str, str]:
    """An `__init__.py` for each folder that has none among `paths`."""
    present, folders = set(paths), {""}
    for path in present:
        while path := path.rpartition("/")[0]:
            folders.add(f"{path}/")
    markers = sorted({f"{folder}__init__.py" for folder in folders} - present)
    return {path: seal(path, '"""Bindings for WGSL shaders."""\n') for path in markers}
