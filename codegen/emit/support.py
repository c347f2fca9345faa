"""The files of a generated package that no shader gives: the runtime, and markers."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable, Mapping

from ..seal import ERRORS, RUNTIME, seal
from .identifiers import SHARED

_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_RUNTIME_FOLDER = os.path.join(_PACKAGE, "runtime")
_GPU = f'''# ruff: noqa: F401, F403, RUF100
"""Buffers, bind groups, pipelines and textures."""

from .{RUNTIME}.gpu import *
from .{RUNTIME}.gpu import __all__
'''
_SHARED = f'''"""Structs that several shaders import."""

from ..{RUNTIME}.pickles.format1 import stand_in_for_old_modules

stand_in_for_old_modules(__name__)
'''


def _copy(source: str, path: str) -> str:
    """A formatter with other settings must leave it be, or it counts as edited."""
    with open(source, encoding="utf-8") as file:
        return seal(path, f"# fmt: off\n{file.read()}")


@functools.cache
def support_files(parts: tuple[str, ...]) -> Mapping[str, str]:
    """`parts` has those of the runtime's folders `gpu` and `debug` that are wanted."""
    with_gpu = "gpu" in parts
    unwanted = tuple(f"/{part}" for part in ("gpu", "debug") if part not in parts)
    sources = {f"{ERRORS}.py": f"{_PACKAGE}/{ERRORS}.py"} if with_gpu else {}
    for folder, _, names in sorted(os.walk(_RUNTIME_FOLDER)):
        inner = folder.removeprefix(_RUNTIME_FOLDER).replace(os.sep, "/")
        if not inner.startswith(unwanted):
            for name in sorted(name for name in names if name.endswith(".py")):
                sources[f"{RUNTIME}{inner}/{name}"] = os.path.join(folder, name)
    files = {path: _copy(source, path) for path, source in sources.items()}
    made = {f"{SHARED}/__init__.py": _SHARED} | ({"gpu.py": _GPU} if with_gpu else {})
    return files | {path: seal(path, text) for path, text in made.items()}


def package_markers(paths: Iterable[str]) -> dict[str, str]:
    """An `__init__.py` for each folder that has none among `paths`."""
    present, folders = set(paths), {""}
    for path in present:
        while path := path.rpartition("/")[0]:
            folders.add(f"{path}/")
    markers = sorted({f"{folder}__init__.py" for folder in folders} - present)
    return {path: seal(path, '"""Bindings for WGSL shaders."""\n') for path in markers}
