"""Find the shaders among the inputs, and the files that they import."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterator

from ..config import Options
from ..diagnostics import File, UsageError, suggest
from ..wgsl.sources.files import read_file

SUFFIXES = (".wgsl", ".wesl")


def is_searched(folder: str) -> bool:
    """Hidden folders, environments and packages hold other people's shaders."""
    name = os.path.basename(folder)
    if name.startswith(".") or name in ("node_modules", "__pycache__"):
        return False
    return not any(
        os.path.exists(f"{folder}/{mark}") for mark in ("pyvenv.cfg", "conda-meta")
    )


def portable(name: str) -> str:
    """A file's name as UTF-8 reads it, whatever the locale."""
    return name if name.isascii() else os.fsencode(name).decode(errors="replace")


def _walk(root: str, visited: set[str]) -> Iterator[tuple[str, str]]:
    """Each shader's path, and its name relative to `root`."""
    waiting, seen = deque([(root, "")]), set()
    while waiting:
        folder, prefix = waiting.popleft()
        if (real := os.path.realpath(folder)) in seen:
            continue
        seen.add(real)
        visited.add(real)
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
        for entry in entries:
            name = prefix + portable(entry.name)
            if os.path.isdir(entry):
                if is_searched(entry.path):
                    # Links wait their turn, so a folder goes by its real name.
                    add = waiting.append if entry.is_symlink() else waiting.appendleft
                    add((entry.path, f"{name}/"))
            elif name.lower().endswith(SUFFIXES) and not entry.name.startswith("."):
                yield entry.path, name


class Inputs:
    """The shaders to generate from. Any file is read at most once."""

    def __init__(self, options: Options) -> None:
        self._include = options.include
        for folder in options.include:
            if not os.path.isdir(folder):
                raise UsageError(f"the include folder {folder} does not exist")
        for path in options.prelude:
            if not os.path.isfile(path):
                raise UsageError(f"the prelude {path} does not exist")
        self.names: dict[str, str] = {}
        """Each shader's name relative to its input, by path."""
        self.roots: dict[str, str] = {}
        """The input folder of each shader."""
        self.searched: set[str] = set()
        """Every folder in which a change could alter the build."""
        self._by_location: dict[str, str] = {}
        for given in options.inputs:
            self._add(os.path.normpath(given))
        self._files: dict[str, File] = {}
        self._by_real_path: dict[str, str] | None = None
        self._by_stem: dict[str, list[str]] = {}
        for path, name in self.names.items():
            stem = name.rpartition(".")[0].rpartition("/")[2]
            self._by_stem.setdefault(stem, []).append(path)

    def _add(self, given: str) -> None:
        if os.path.isdir(given):
            root, found = given, sorted(_walk(given, self.searched))
        elif os.path.isfile(given):
            name = portable(os.path.basename(given))
            root, found = os.path.dirname(given) or ".", [(given, name)]
        else:
            raise UsageError(f"the input {given} does not exist")
        for path, name in found:
            path = os.path.normpath(path)
            if self._by_location.setdefault(os.path.abspath(path), path) is path:
                self.names[path], self.roots[path] = name, root

    def file(self, path: str) -> File:
        """The same File for every path that leads to it."""
        if path not in self.names:
            if self._by_real_path is None:
                self._by_real_path = {
                    os.path.realpath(p): p for p in reversed(self.names)
                }
            path = self._by_real_path.setdefault(os.path.realpath(path), path)
        if path not in self._files:
            self.searched.add(
                os.path.dirname(os.path.realpath(path))
                if os.path.islink(path)
                else os.path.dirname(path)
            )
            name = self.names.get(path) or portable(os.path.basename(path))
            self._files[path] = read_file(path, name)
        return self._files[path]

    def find(self, name: str, importer: File) -> File:
        """Beside the importer, then in the include folders, then among the inputs."""
        folders = [os.path.dirname(importer.path), *self._include]
        stem = name.removesuffix(".wgsl")
        for folder in folders:
            for candidate in (name, f"{stem}.wgsl", f"{stem}.WGSL"):
                path = os.path.normpath(
                    os.path.join(folder, os.fsdecode(candidate.encode()))
                )
                self.searched.add(os.path.dirname(path))
                if os.path.isfile(path):
                    return self.file(path)
        matches = [
            path
            for path in self._by_stem.get(stem.rpartition("/")[2], ())
            if f"/{self.names[path].rpartition('.')[0]}".endswith(f"/{stem}")
            and path.lower().endswith(".wgsl")
        ]
        if len(matches) > 1:
            raise LookupError(
                f"`{name}` is ambiguous: it could be {' or '.join(matches[:8])}",
                "write more of its path, or name its folder with -I",
            )
        if not matches:
            places = ", ".join(folder or "." for folder in folders)
            raise LookupError(
                f"cannot find `{name}` in {places} or among the inputs",
                suggest(stem, self._by_stem, "name its folder with -I"),
            )
        return self.file(matches[0])
