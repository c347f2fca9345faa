"""Find the files among the inputs."""

import os
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from ..diagnostics import Diagnostic, UsageError
from ..options import Options
from ..runtime.errors import ShaderError
from ..wgsl.sources.files import portable
from ..wgsl.wesl import manifest
from ..wgsl.wesl.manifest import Manifest

SUFFIXES = (".wgsl", ".wesl")


class Watched(NamedTuple):
    """Where a change could alter the build. It is filled in as the build goes."""

    folders: set[str]
    files: set[str]


class Input(NamedTuple):
    path: str
    name: str
    """Relative to `root`."""
    root: str
    """The input folder, or the folder of a file that was named."""
    is_excluded: bool


def is_searched(folder: str) -> bool:
    """Hidden folders, environments and packages hold other people's shaders."""
    name = os.path.basename(folder)
    if name.startswith(".") or name in ("node_modules", "__pycache__"):
        return False
    return not any(
        os.path.exists(f"{folder}/{mark}") for mark in ("pyvenv.cfg", "conda-meta")
    )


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
            if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
                if is_searched(entry.path):
                    # Links wait their turn, so a folder goes by its real name.
                    add = waiting.append if entry.is_symlink() else waiting.appendleft
                    add((entry.path, f"{name}/"))
            elif name.lower().endswith(SUFFIXES) and not entry.name.startswith("."):
                yield os.path.normpath(entry.path), name


class Manifests:
    """The `wesl.toml` files of a build, each read once."""

    def __init__(self, watched: Watched) -> None:
        self._watched = watched
        self._by_folder: dict[str, Manifest | None] = {}

    def nearest(self, folder: str) -> Manifest | None:
        if folder not in self._by_folder:
            whole = os.path.abspath(folder)
            self._watched.files.add(path := os.path.join(whole, manifest.NAME))
            found = None
            if os.path.lexists(path):  # a broken link is an error, too
                shown = path if os.path.isabs(folder) else os.path.relpath(path)
                found = manifest.read_manifest(shown)
            elif os.path.dirname(whole) != whole:
                found = self.nearest(os.path.normpath(os.path.join(folder, "..")))
            self._by_folder[folder] = found
        return self._by_folder[folder]

    def of_dependency(self, owner: Manifest, name: str) -> Manifest:
        folder = owner.dependencies[name]
        self._watched.files.add(path := os.path.join(folder, manifest.NAME))
        if os.path.isfile(path) and (found := self.nearest(folder)):
            return found
        message = (
            f"the dependency `{name}` is in {folder}, which has no {manifest.NAME}\n"
            f"fix: add one there, or drop the dependency and pass -I {name}={folder}"
        )
        raise ShaderError([Diagnostic(owner.path, 1, 1, message)])


def find_inputs(
    options: Options, manifests: Manifests, watched: Watched
) -> list[Input]:
    inputs: dict[str, Input] = {}
    for given in map(os.path.normpath, options.inputs):
        if is_folder := os.path.isdir(given):
            root, found = given, sorted(_walk(given, watched.folders))
        elif os.path.isfile(given):
            name = portable(os.path.basename(given))
            root, found = os.path.dirname(given) or ".", [(given, name)]
        else:
            watched.files.add(given)
            raise UsageError(f"the input {given} does not exist")
        for path, name in found:
            is_excluded = any(each.matches(path, name) for each in options.exclude)
            if is_folder and not is_excluded:
                project = manifests.nearest(os.path.dirname(path) or ".")
                is_excluded = project is not None and project.leaves_out(path)
            first = inputs.setdefault(
                location := os.path.abspath(path), Input(path, name, root, is_excluded)
            )
            if first.is_excluded and not is_excluded:
                inputs[location] = first._replace(is_excluded=False)
    return list(inputs.values())
