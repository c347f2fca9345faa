"""Find the files that a WESL shader reaches, without the linker.

So every file is read and preprocessed as a WGSL one is, and a shader for which none of
them has changed is not linked again. Paths under a false `@if` count too.
"""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable
from typing import NamedTuple, Protocol

from ...diagnostics import File, Problem
from ...options import Include
from ...patterns import relative
from ...quirks import wesl_py
from ..sources.files import native, portable
from ..syntax.comments import blank_comments
from .manifest import Manifest
from .paths import WrittenPath, references

_SUFFIXES = (".wesl", ".WESL", ".wgsl", ".WGSL")


class ManifestFinder(Protocol):
    def nearest(self, folder: str) -> Manifest | None: ...
    def of_dependency(self, owner: Manifest, name: str) -> Manifest: ...


class Files(Protocol):
    @property
    def manifests(self) -> ManifestFinder: ...
    def read(self, path: str, name: str) -> File: ...
    def exists(self, path: str) -> bool: ...


class Package:
    """A folder that `package::` can mean. There is one object for each."""

    def __init__(self, number: int, root: str) -> None:
        self.number, self.root = number, root
        self.name = ""
        """What it was first imported as."""
        self.dependencies: dict[str, Package] = {}


class Path(NamedTuple):
    """An absolute path: of a module, or of a declaration in one."""

    package: Package
    parts: tuple[str, ...]

    def child(self, *parts: str) -> Path:
        return Path(self.package, (*self.parts, *parts))

    @property
    def parent(self) -> Path:
        return Path(self.package, self.parts[:-1])


CONSTANTS = Package(0, "")
"""`constants::`, which holds what `-D` gives."""
CONSTANTS.name = "constants"


class WeslModule:
    def __init__(self, path: Path, file: File, libraries: dict[str, Package]) -> None:
        self.path, self.file = path, file
        try:
            self.code, self.comments = blank_comments(file.text)
        except Problem as problem:
            raise file.error(problem) from None
        self.references = references(self.code)
        spelt = {name.replace("-", "_"): each for name, each in libraries.items()}
        self.heads = {"constants": CONSTANTS, **spelt, "package": path.package}
        self.aliases: dict[str, list[Path]] = {}
        """What each imported name stands for. `@if` may give it several meanings."""
        for reference in self.references:
            if reference.alias:
                known = self.aliases.setdefault(reference.alias, [])
                known += self.meanings(reference)

    def is_through_alias(self, reference: WrittenPath) -> bool:
        return not reference.alias and reference.parts[0] in self.aliases

    def meanings(self, reference: WrittenPath) -> list[Path]:
        """Empty if it starts with an unknown library."""
        head, *rest = parts = reference.parts
        if self.is_through_alias(reference):
            return [path.child(*rest) for path in self.aliases[head]]
        if ups := parts.count("super"):
            return [Path(self.path.package, (*self.path.parts[:-ups], *parts[ups:]))]
        return [Path(self.heads[head], tuple(rest))] if head in self.heads else []

    @functools.cached_property
    def recipe(self) -> str:
        """All that linking takes from it, apart from its text."""
        heads = {reference.parts[0] for reference in self.references}
        packages = [self.path.package, *(self.heads.get(h) for h in sorted(heads))]
        return repr([self.path.parts, *(p and (p.number, p.name) for p in packages)])

    @functools.cached_property
    def needs(self) -> list[Path]:
        """The modules that it may take declarations from."""
        paths = (path for each in self.references for path in self.meanings(each))
        return list(dict.fromkeys(path.parent for path in paths))


class Packages:
    """The packages and modules that one set of `-I` options gives."""

    def __init__(self, files: Files, includes: Iterable[Include]) -> None:
        self._files, self._real = files, functools.cache(os.path.realpath)
        self._packages: dict[str, Package] = {}
        self._modules: dict[Path, WeslModule | None] = {}
        self._libraries: dict[str, Package] = {}
        self._root_file = functools.cache(self._find_root_file)
        self._named: list[Package] = []
        for folder, name in includes:
            package = self._package(folder)
            self._named += [package] if name else []
            name = name or portable(os.path.basename(os.path.abspath(folder)))
            self._libraries.setdefault(name, package)
            package.name = package.name or name
        for name, folder in wesl_py.own_libraries().items():
            self._libraries.setdefault(name, self._package(folder)).name = name

    def _package(self, root: str) -> Package:
        real = self._real(root)
        return self._packages.setdefault(real, Package(len(self._packages) + 1, root))

    def _depend(self, package: Package, manifest: Manifest) -> None:
        for name in manifest.dependencies:
            if name not in package.dependencies:
                inner = self._files.manifests.of_dependency(manifest, name)
                library = package.dependencies[name] = self._package(inner.root)
                library.name = library.name or name
                self._depend(library, inner)

    def reach(self, root: File, input_folder: str) -> list[WeslModule]:
        """The shader's own module, then all that it may import, nearest first."""
        main = self._main(root, input_folder)
        found = {main.path: main}
        waiting = [main]
        for module in waiting:  # the list grows as it is read
            for path in module.needs:
                if path not in found and (other := self._module(path)):
                    found[path] = other
                    waiting.append(other)
        return waiting

    def _main(self, root: File, input_folder: str) -> WeslModule:
        folder = os.path.dirname(root.path) or "."
        manifest = self._files.manifests.nearest(folder)
        real = os.path.join(self._real(folder), "")
        around = [
            (len(top), package)
            for top, package in self._packages.items()
            if package in self._named and real.startswith(os.path.join(top, ""))
        ]
        if around:
            package = max(around, key=lambda pair: pair[0])[1]
            folder = os.path.relpath(real, self._real(package.root))
        else:
            top = manifest.root if manifest else input_folder
            package, folder = self._package(top), relative(folder, top)
        if manifest:
            self._depend(package, manifest)
        stem = os.path.splitext(os.path.basename(root.path))[0]
        parts = portable(os.path.normpath(os.path.join(folder, stem))).split(os.sep)
        is_root = self._real(root.path) == self._real(self._root_file(package))
        path = Path(package, () if is_root else tuple(parts))
        known = self._module(path)
        return known if known and known.file is root else self._new_module(path, root)

    def _module(self, path: Path) -> WeslModule | None:
        if path not in self._modules:
            file = self._file(path)
            self._modules[path] = file and self._new_module(path, file)
        return self._modules[path]

    def _new_module(self, path: Path, file: File) -> WeslModule:
        package = path.package
        manifest = self._files.manifests.nearest(package.root)
        if (
            manifest
            and manifest.dependencies
            and self._package(manifest.root) is package
        ):
            self._depend(package, manifest)
        return WeslModule(path, file, package.dependencies | self._libraries)

    def _file(self, path: Path) -> File | None:
        package, parts = path
        if package is CONSTANTS:
            return None
        stem = os.path.join(package.root, *map(native, parts))
        found = self._with_suffix(stem) if parts else self._root_file(package)
        # Under a second path, the root module's declarations would be linked twice.
        if not found or (parts and found == self._root_file(package)):
            return None
        last = portable(os.path.basename(found))
        name = "/".join(filter(None, (package.name, *parts[:-1], last)))
        return self._files.read(found, name)

    def _find_root_file(self, package: Package) -> str:
        """The manifest's, `package.wesl`, or the namesake beside the folder."""
        manifest = self._files.manifests.nearest(package.root)
        if manifest and manifest.root_file and self._package(manifest.root) is package:
            return manifest.root_file
        name = os.path.basename(os.path.abspath(package.root))
        inside = self._with_suffix(os.path.join(package.root, "package"))
        return inside or self._with_suffix(os.path.join(package.root, os.pardir, name))

    def _with_suffix(self, stem: str) -> str:
        paths = (os.path.normpath(stem + suffix) for suffix in _SUFFIXES)
        return next(filter(self._files.exists, paths), "")
