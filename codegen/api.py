"""The generator, for Python programs."""

import importlib
import os
from collections.abc import Iterable, Mapping, Sequence
from types import ModuleType
from typing import Any, SupportsFloat, TypeAlias

from . import limits
from .builder.incremental import Report, build
from .builder.project import Project
from .diagnostics import UsageError
from .options import Preprocess, ShaderOptions, parse_options
from .wgsl.sources.files import as_read, is_python, too_large

Path: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = Path | Iterable[Path]
Define: TypeAlias = Mapping[str, SupportsFloat | str] | Iterable[str]
"""Flags and values by name, or as on the command line: `["FAST", "RADIUS=4"]`."""


def generate(
    inputs: Paths,
    output: Path,
    *,
    include: Paths = (),
    define: Define = (),
    prelude: Paths = (),
    preprocess: Preprocess | str | None = None,
    types_only: bool = False,
    debug: bool = False,
    standalone: bool = False,
    exclude: Paths = (),
    shaders: Sequence[Mapping[str, Any]] = (),
    check: bool = False,
) -> Report:
    """Write bindings for the shaders in `inputs` to the package `output`.

    Each of `shaders` has options for some `files`, as in `pyproject.toml`.
    With `debug`, `run` checks indices and looks for NaNs, and can print.
    With `standalone`, the package has a copy of the runtime, and needs only numpy.
    With `check`, nothing is written, and the report's `changes` say what would be.
    Raises ShaderError or UsageError, with the output unchanged.
    """
    table = _table(include, define, prelude, preprocess, types_only, debug)
    table.update(inputs=inputs, output=output, exclude=exclude, shaders=shaders)
    table.update(standalone=standalone)
    options = parse_options(table)
    if not options.inputs or not options.output:
        raise UsageError("generate() needs at least one input, and an output")
    report = build(Project(options), check=check)
    importlib.invalidate_caches()  # so that this process can import a new module
    return report


def load(
    path: Path,
    *,
    include: Paths = (),
    define: Define = (),
    prelude: Paths = (),
    preprocess: Preprocess | str | None = None,
    types_only: bool = False,
    debug: bool = False,
) -> ModuleType:
    """The module that `generate` would write for one shader file.

    For a Python file, that is a package with a module for each of its shaders.
    """
    if os.path.isdir(path):
        raise UsageError(f"load() takes one shader, not the folder {path}")
    table = _table(include, define, prelude, preprocess, types_only, debug)
    modules = _load(Project(parse_options({**table, "inputs": [path]})))
    if not is_python(os.fspath(path)):
        return modules[0]
    package = ModuleType(modules[0].__name__.rpartition(".")[0])
    vars(package).update({m.__name__.rpartition(".")[2]: m for m in modules})
    return package


def loads(
    source: str,
    *,
    include: Paths = (),
    define: Define = (),
    prelude: Paths = (),
    preprocess: Preprocess | str | None = None,
    types_only: bool = False,
    debug: bool = False,
) -> ModuleType:
    """`load`, for WGSL text. Imports are looked for from the current folder."""
    if len(source) > limits.FILE_SIZE:
        raise too_large("<string>")
    options = parse_options(
        _table(include, define, prelude, preprocess, types_only, debug)
    )
    return _load(Project(options, as_read(source)))[0]


def _table(*values: object) -> dict[str, object]:
    return dict(zip(ShaderOptions._fields, values, strict=True))


def _load(project: Project) -> list[ModuleType]:
    # These bring in lark, Jinja and numpy.
    from .builder.compiler import Compiler
    from .builder.loading import load_compiled

    loaded = load_compiled(project, Compiler(project, {}).compile_all())
    if not loaded:
        raise UsageError(f"no shader in {project.options.inputs[0]} stands alone")
    return [each.module for each in loaded]
