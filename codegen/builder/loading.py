"""Import a rendered package without writing it anywhere."""

import importlib
import importlib.util
import inspect
import sys
import threading
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NamedTuple

from ..emit.support import package_markers
from ..model import Module
from ..runtime import debug, gpu, interface
from ..runtime.pickles.format1 import stand_in_for_old_modules
from ..runtime.pickles.lookup import LOADED
from ..runtime.structs.compiled import publish_source
from ..seal import RUNTIME
from .compiler import Compiled
from .project import Project
from .targets import digest

_LOCK = threading.RLock()
stand_in_for_old_modules()
_RUNTIME = ModuleType(RUNTIME)
"""What these packages have in place of a file `_runtime.py`."""
vars(_RUNTIME).update(vars(interface), debug=debug)


class Loaded(NamedTuple):
    model: Module
    module: ModuleType


class _Importer:
    def __init__(self, package: str, files: Mapping[str, str]) -> None:
        self.sources: dict[str, tuple[str, str]] = {}
        for path, text in {**files, **package_markers(files)}.items():
            parts = f"{package}/{path}".removesuffix(".py").removesuffix("/__init__")
            self.sources[parts.replace("/", ".")] = f"<{package}>/{path}", text

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name not in self.sources:
            return None
        is_package = self.sources[name][0].endswith("/__init__.py")
        return importlib.util.spec_from_loader(name, self, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, _: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        path, text = self.sources[module.__name__]
        publish_source(path, text, module)
        exec(compile(text, path, "exec"), vars(module))  # noqa: S102


def import_modules(
    files: Mapping[str, str], modules: Sequence[tuple[str, ...]]
) -> list[ModuleType]:
    """The package is named after its text, so equal shaders give the same classes."""
    package = f"_wgsl_memory_{digest(*files, *files.values())}"
    names = [".".join([package, *name]) for name in modules]
    with _LOCK:
        known = LOADED.get(package)
        loaded = known.__loaded__ if known else _import(package, files, names)
    return [loaded[name] for name in names]


def _import(
    package: str, files: Mapping[str, str], names: Sequence[str]
) -> dict[str, ModuleType]:
    """Nothing stays in `sys.modules`, so the package is freed with its last class."""
    support = {f"{package}.{RUNTIME}": _RUNTIME, f"{package}.gpu": gpu}
    importer = _Importer(package, files)
    sys.modules.update(support)
    sys.meta_path.insert(0, importer)
    try:
        for name in names:
            importlib.import_module(name)
    finally:
        sys.meta_path.remove(importer)
        for name in support:
            del sys.modules[name]
        imported = [name for name in importer.sources if name in sys.modules]
        loaded = {name: sys.modules.pop(name) for name in imported}
    # A pickle or another `loads` must find the package while any part of it is in use.
    for name, module in loaded.items():
        classes: list[Any] = [v for v in vars(module).values() if isinstance(v, type)]
        vars(module)["__loaded__"] = loaded
        for cls in (cls for cls in classes if cls.__module__ == name):
            cls.__loaded__ = loaded
            # `get_type_hints` would look for the annotations' names in `sys.modules`.
            if issubclass(cls, interface.StructValue):
                cls.__annotations__.update(
                    inspect.get_annotations(
                        cls, globals=vars(module), locals={}, eval_str=True
                    )
                )
    LOADED.update(loaded)
    return loaded


def load_compiled(project: Project, compiled: Mapping[str, Compiled]) -> list[Loaded]:
    """Every target that stands alone, with its module."""
    files = {path: text for c in compiled.values() for path, text in c.files.items()}
    models = {
        project.targets[label].module: result.model
        for label, result in compiled.items()
        if result.model
    }
    return list(map(Loaded, models.values(), import_modules(files, [*models])))
