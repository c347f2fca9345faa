"""The files of a generated package that no shader gives.

Its modules reach the runtime through `_runtime`, so they are the same in both forms.
That is a few lines which import `codegen.runtime`, or else a package with a copy of it.
"""

import functools
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ..runtime.packages import INTERFACE, VERSION
from ..seal import RUNTIME, seal
from .identifiers import SHARED

RUNTIME_FOLDER = os.path.join(os.path.dirname(os.path.dirname(__file__)), "runtime")
_UNFORMATTED = "# fmt: off\n"
"""A formatter with other settings must leave a file be, or it counts as edited."""
_REGISTER = f'register(__name__, interface={INTERFACE}, version="{VERSION}")\n'
_UNPICKLE = '''

def unpickle_type(*fields: object) -> object:
    """Pickles of this package's structs name this function."""
    return load_stored_type(__name__.rpartition(".")[0], *fields)
'''
_ON_INSTALLED_RUNTIME = f'''# ruff: noqa: E402, F401, F403, F405, I001, PLC0414, RUF100
# pyright: reportWildcardImportFromLibrary=false
"""This package runs on the runtime of the installed wgsl-codegen."""

try:
    from codegen.runtime.packages import register
except ImportError as error:
    raise ImportError(
        f"{{__package__}} needs wgsl-codegen {VERSION} or later (not `codegen` on "
        "PyPI). Install it, and rename any module of yours that is called codegen; "
        "or generate the package with --standalone"
    ) from error

{_REGISTER}
from codegen.runtime.interface import *
'''
_INSTALLED_DEBUG = "from codegen.runtime import debug as debug\n"
_GPU = '''# ruff: noqa: F401, F403, I001, RUF100
# pyright: reportWildcardImportFromLibrary=false
"""Buffers, bind groups, pipelines and textures."""

import typing as _typing

from . import {shim}  # checks that the runtime serves this package

from {runtime}.gpu import __all__
from {runtime}.lazy import import_on_first_use as _import_on_first_use

if _typing.TYPE_CHECKING:
    from {runtime}.gpu import *
else:
    _homes = dict.fromkeys(__all__, "{runtime}.gpu")
    __getattr__, __dir__ = _import_on_first_use(__name__, _homes)
'''
_ON_COPIED_RUNTIME = f'''# ruff: noqa: F403, F405, RUF100
"""This package's own copy of the runtime. It needs only numpy."""

from .interface import *
from .packages import register

{_REGISTER}'''
_SHARED = f'''"""Structs that several shaders import."""

from ..{RUNTIME} import stand_in_for_old_modules

stand_in_for_old_modules(__name__)
'''


class Support(NamedTuple):
    """What a package needs beside its modules."""

    is_standalone: bool
    has_gpu: bool
    has_debug: bool


@functools.cache
def support_files(support: Support) -> Mapping[str, str]:
    files = {f"{SHARED}/__init__.py": _SHARED}
    if support.is_standalone:
        for path, text in _runtime_sources(support):
            files[f"{RUNTIME}/{path}"] = _UNFORMATTED + text
        files[f"{RUNTIME}/__init__.py"] = _UNFORMATTED + _ON_COPIED_RUNTIME + _UNPICKLE
    else:
        debug = _INSTALLED_DEBUG if support.has_debug else ""
        imports = _ON_INSTALLED_RUNTIME + debug
        files[f"{RUNTIME}.py"] = _UNFORMATTED + imports + _UNPICKLE
    if support.has_gpu:
        runtime = f".{RUNTIME}" if support.is_standalone else "codegen.runtime"
        files["gpu.py"] = _GPU.format(shim=RUNTIME, runtime=runtime)
    return {path: seal(path, text) for path, text in files.items()}


def _runtime_sources(support: Support) -> Iterator[tuple[str, str]]:
    """The path within the runtime, and the text, of each file that a copy needs."""
    is_wanted = {"gpu": support.has_gpu, "debug": support.has_debug}
    for folder, _, names in sorted(os.walk(RUNTIME_FOLDER)):
        for name in sorted(names):
            source = os.path.join(folder, name)
            parts = os.path.relpath(source, RUNTIME_FOLDER).split(os.sep)
            if name.endswith(".py") and is_wanted.get(parts[0], True):
                with open(source, encoding="utf-8") as file:
                    yield "/".join(parts), file.read()


def package_markers(paths: Iterable[str]) -> dict[str, str]:
    """An `__init__.py` for each folder that has none among `paths`."""
    present, folders = set(paths), {""}
    for path in present:
        while path := path.rpartition("/")[0]:
            folders.add(f"{path}/")
    markers = sorted({f"{folder}__init__.py" for folder in folders} - present)
    return {path: seal(path, '"""Bindings for WGSL shaders."""\n') for path in markers}
