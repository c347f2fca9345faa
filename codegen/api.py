"""The generator, for Python programs."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from . import limits
from .builder.incremental import Report, build
from .builder.project import Project
from .config import Options
from .diagnostics import ShaderError, UsageError
from .wgsl.files import too_large

if TYPE_CHECKING:
    from .model import Module

Path: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = Path | Iterable[Path]


class Loaded(NamedTuple):
    model: Module
    module: ModuleType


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
    return load_project(Project(_options(path, "", include, define, prelude)))[0].module


def loads(
    source: str, *, include: Paths = (), define: Iterable[str] = (), prelude: Paths = ()
) -> ModuleType:
    """`load`, for WGSL text. Imports are looked for from the current folder."""
    if len(source) > limits.FILE_SIZE:
        raise too_large("<string>")
    text = io.StringIO(source.removeprefix("\ufeff"), newline=None).read()
    return load_project(Project(_options((), "", include, define, prelude), text))[
        0
    ].module


def load_project(project: Project) -> list[Loaded]:
    """Every shader that stands alone, with its module, imported from memory."""
    from .builder.compiler import Compiler
    from .builder.memory import import_modules

    compiler, diagnostics = Compiler(project, {}), list(project.diagnostics)
    files: dict[str, str] = {}
    models: dict[tuple[str, ...], Module] = {}
    for path, shader in project.shaders.items():
        try:
            if model := compiler.model(path):
                models[shader.module] = model
                files |= compiler.files(path)
        except ShaderError as error:
            diagnostics += error.diagnostics
    if diagnostics:
        raise ShaderError(diagnostics)
    return list(map(Loaded, models.values(), import_modules(files, [*models])))
