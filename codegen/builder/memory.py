"""Import a rendered package without writing it anywhere."""

from __future__ import annotations

import importlib
import importlib.util
import linecache
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import NamedTuple

from .. import runtime
from ..diagnostics import ShaderError
from ..emit.support import package_markers
from ..model import Module
from ..runtime import gpu
from ..seal import RUNTIME
from .compiler import Compiler
from .project import Project, digest


class Loaded(NamedTuple):
    model: Module
    module: ModuleType


class _Importer:
    def __init__(self, package: str, files: Mapping[str, str]) -> None:
        self._sources: dict[str, tuple[str, str]] = {}
        for path, text in {**files, **package_markers(files)}.items():
            parts = f"{package}/{path}".removesuffix(".py").removesuffix("/__init__")
            self._sources[parts.replace("/", ".")] = f"<{package}>/{path}", text

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name not in self._sources:
            return None
        is_package = self._sources[name][0].endswith("/__init__.py")
        return importlib.util.spec_from_loader(name, self, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, _: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        path, text = self._sources[module.__name__]
        linecache.cache[path] = len(text), None, text.splitlines(keepends=True), path
        exec(compile(text, path, "exec"), vars(module))  # noqa: S102


def _import_modules(
    files: Mapping[str, str], modules: Sequence[tuple[str, ...]]
) -> list[ModuleType]:
    """The package is named after its text, so equal shaders give the same classes."""
    package = f"_wgsl_{digest(*files, *files.values())}"
    sys.modules.update({f"{package}.{RUNTIME}": runtime, f"{package}.gpu": gpu})
    importer = _Importer(package, files)
    sys.meta_path.insert(0, importer)
    try:
        return [importlib.import_module(".".join([package, *name])) for name in modules]
    finally:
        sys.meta_path.remove(importer)


def load_project(project: Project) -> list[Loaded]:
    """Every shader that stands alone, with its module."""
    project.require_shaders()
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
    return list(map(Loaded, models.values(), _import_modules(files, [*models])))
