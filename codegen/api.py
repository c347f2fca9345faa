"""The generator, for Python programs."""

import io
import os
from collections.abc import Iterable
from types import ModuleType
from typing import TypeAlias

from . import limits
from .builder.incremental import Report, build
from .builder.project import Project
from .config import Options
from .diagnostics import UsageError
from .wgsl.sources.files import too_large

Path: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = Path | Iterable[Path]


def _texts(given: Paths) -> tuple[str, ...]:
    paths = [given] if isinstance(given, str | os.PathLike) else given
    return tuple(os.fspath(path) for path in paths)


def _options(inputs: Paths, output: Path, *others: Paths) -> Options:
    include, define, prelude = map(_texts, others)
    return Options(_texts(inputs), os.fspath(output), include, define, prelude)


def generate(
    inputs: Paths,
    output: Path,
    *,
    include: Paths = (),
    define: Iterable[str] = (),
    prelude: Paths = (),
    check: bool = False,
) -> Report:
    """Write bindings for the shaders in `inputs` to the package `output`.

    With `check`, nothing is written, and the report's `changes` say what would be.
    Raises ShaderError or UsageError, with the output unchanged.
    """
    options = _options(inputs, output, include, define, prelude)
    if not options.inputs or not options.output:
        raise UsageError("generate() needs at least one input, and an output")
    return build(Project(options), check=check)


def load(
    path: Path, *, include: Paths = (), define: Iterable[str] = (), prelude: Paths = ()
) -> ModuleType:
    """The module that `generate` would write for one shader file."""
    if os.path.isdir(path):
        raise UsageError(f"load() takes one shader, not the folder {path}")
    return _module(Project(_options(path, "", include, define, prelude)))


def loads(
    source: str, *, include: Paths = (), define: Iterable[str] = (), prelude: Paths = ()
) -> ModuleType:
    """`load`, for WGSL text. Imports are looked for from the current folder."""
    if len(source) > limits.FILE_SIZE:
        raise too_large("<string>")
    text = io.StringIO(source.removeprefix("\ufeff"), newline=None).read()
    return _module(Project(_options((), "", include, define, prelude), text))


def _module(project: Project) -> ModuleType:
    from .builder.memory import load_project  # brings in lark, Jinja and numpy

    return load_project(project)[0].module
