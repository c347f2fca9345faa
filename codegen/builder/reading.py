"""Read each file of a build once, and find the files that a shader imports."""

from __future__ import annotations

import functools
import os
import posixpath
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ..diagnostics import File, UsageError, suggest
from ..options import Include, Preprocess, ShaderOptions
from ..runtime.errors import ShaderError
from ..wgsl.sources.files import native, portable, read_file
from .discovery import Input, Manifests, Watched

if TYPE_CHECKING:
    from ..wgsl.wesl.packages import Packages


class Disk:
    """The files of a build. Every path that leads to one gives the same File."""

    def __init__(
        self, inputs: Sequence[Input], manifests: Manifests, watched: Watched
    ) -> None:
        self.manifests, self.watched = manifests, watched
        self._names = {each.path: each.name for each in inputs}
        self._files: dict[tuple[str, int], File | ShaderError] = {}
        self._functions: dict[str, Preprocess] = {}
        self._readers: dict[tuple[tuple[Include, ...], int], FileReader] = {}
        self.by_stem: dict[str, list[Input]] = {}
        """The WGSL inputs that an import may find from anywhere."""
        for each in inputs:
            if each.path.lower().endswith(".wgsl") and not each.is_excluded:
                stem = each.name.rpartition(".")[0].rpartition("/")[2]
                self.by_stem.setdefault(stem, []).append(each)

    @functools.cached_property
    def _by_real_path(self) -> dict[str, str]:
        return {os.path.realpath(path): path for path in reversed(self._names)}

    def reader(self, options: ShaderOptions) -> FileReader:
        function = options.preprocess
        if isinstance(function, str):
            function = self._function(function)
        key = options.include, id(function)
        if key not in self._readers:
            self._readers[key] = FileReader(self, options.include, function)
        return self._readers[key]

    def _function(self, given: str) -> Preprocess:
        if given not in self._functions:
            from ..wgsl.sources.preprocess import load_function

            path, _, name = given.rpartition(":")
            self.watched.folders.add(os.path.dirname(path))
            self._functions[given] = load_function(path, name, self.watched.files)
        return self._functions[given]

    def read(self, path: str, name: str, function: Preprocess | None = None) -> File:
        """`name` counts if the file is no input, and has not been read before."""
        if path not in self._names:
            path = self._by_real_path.setdefault(os.path.realpath(path), path)
            self._names.setdefault(path, name)
        key = path, id(function)
        if key not in self._files:
            try:
                self._files[key] = self._read(path, function)
            except ShaderError as error:
                self._files[key] = error
        if isinstance(found := self._files[key], ShaderError):
            raise found
        return found

    def _read(self, path: str, function: Preprocess | None) -> File:
        if function is not None:
            return _preprocessed(self.read(path, ""), function)
        self.watched.files.add(path)
        return read_file(path, self._names[path])


def _preprocessed(file: File, function: Preprocess | None) -> File:
    if function is None:
        return file
    from ..wgsl.sources.preprocess import preprocessed

    return preprocessed(file, function)


class FileReader:
    """The files as one choice of `include` and `preprocess` shows them."""

    def __init__(
        self, disk: Disk, includes: Sequence[Include], function: Preprocess | None
    ) -> None:
        self._disk, self._includes, self._function = disk, includes, function
        self.manifests, self.preprocesses = disk.manifests, function is not None
        self._libraries = {name: folder for folder, name in reversed(includes) if name}
        for folder, _ in includes:
            disk.watched.folders.add(folder)
            if not os.path.isdir(folder):
                raise UsageError(f"the include folder {folder} does not exist")

    @functools.cached_property
    def packages(self) -> Packages:
        from ..wgsl.wesl.packages import Packages

        return Packages(self, self._includes)

    def read(self, path: str, name: str) -> File:
        return self._disk.read(path, name, self._function)

    def preprocessed(self, file: File) -> File:
        """For a shader that is not a file of its own."""
        return _preprocessed(file, self._function)

    def exists(self, path: str) -> bool:
        self._disk.watched.folders.add(os.path.dirname(path))
        return os.path.isfile(path)

    def prelude(self, path: str) -> File:
        if not self.exists(path):
            raise UsageError(f"the prelude {path} does not exist")
        return self.read(os.path.normpath(path), portable(os.path.basename(path)))

    def find(self, name: str, importer: File) -> File:
        """In its library; or beside the importer, in `-I` folders, among the inputs."""
        head, _, rest = name.replace("::", "/").partition("/")
        if rest and head == "package" and "::" in name:
            head = next(self._libraries_around(importer), head)
        if rest and head in self._libraries:
            folder = self._libraries[head]
            if found := self._in_folder(folder, rest, head):
                return found
            cause = f"cannot find `{rest}` in {folder}, the library `{head}`"
            raise LookupError(cause, "correct its path")
        if "::" in name:
            fix = f"name its folder with -I {head}=DIR, or use WESL"
            raise LookupError(f"there is no library `{head}`", fix)
        places = {os.path.dirname(importer.path): posixpath.dirname(importer.name)}
        for folder, library in self._includes:
            if not library:
                places.setdefault(folder, "")
        for folder, shown in places.items():
            if found := self._in_folder(folder, name, shown):
                return found
        return self._among_inputs(name, ", ".join(each or "." for each in places))

    def _libraries_around(self, file: File) -> Iterator[str]:
        """The innermost comes first."""
        tops = {os.path.realpath(top): name for name, top in self._libraries.items()}
        for top in sorted(tops, reverse=True):
            if os.path.realpath(file.path).startswith(os.path.join(top, "")):
                yield tops[top]

    def _in_folder(self, folder: str, name: str, shown: str) -> File | None:
        """`shown` stands for the folder in generated code."""
        stem = name.removesuffix(".wgsl")
        for candidate in (name, f"{stem}.wgsl", f"{stem}.WGSL"):
            path = os.path.normpath(os.path.join(folder, native(candidate)))
            if self.exists(path):
                inner = (
                    os.path.basename(candidate) if os.path.isabs(name) else candidate
                )
                return self.read(path, posixpath.normpath(posixpath.join(shown, inner)))
        return None

    def _among_inputs(self, name: str, searched: str) -> File:
        stem, by_stem = name.removesuffix(".wgsl"), self._disk.by_stem
        matches = [
            each.path
            for each in by_stem.get(stem.rpartition("/")[2], ())
            if f"/{each.name.rpartition('.')[0]}".endswith(f"/{stem}")
        ]
        if len(matches) > 1:
            raise LookupError(
                f"`{name}` is ambiguous: it could be {' or '.join(matches[:8])}",
                "write more of its path, or name its folder with -I",
            )
        if not matches:
            raise LookupError(
                f"cannot find `{name}` in {searched} or among the inputs",
                suggest(stem, by_stem, "name its folder with -I"),
            )
        return self.read(matches[0], "")
