"""`--watch`: build again whenever a shader, or anything it is made from, changes."""

from __future__ import annotations

import os
import traceback
from collections.abc import Callable, Collection

import watchfiles

from . import console
from .builder.discovery import Watched
from .builder.incremental import build
from .builder.project import Project
from .config import find_pyproject
from .diagnostics import UsageError
from .options import Options
from .runtime.errors import ShaderError
from .wgsl.sources.helpers import LIBRARIES

_QUIET_MS = 4  # an editor's rename follows its write within this
_SETTLE_MS = 50


def _existing(path: str) -> str:
    """The path's folder, or while that is missing the one in which it would appear."""
    while not os.path.isdir(path) and (parent := os.path.dirname(path)) != path:
        path = parent
    return path


def _files_behind(error: BaseException | None) -> list[str]:
    """A helper of `preprocess` that fails to import is not among the loaded modules."""
    frames = traceback.walk_tb(error.__traceback__ if error else None)
    paths = [frame.f_code.co_filename for frame, _ in frames]
    paths += [error.filename or ""] if isinstance(error, SyntaxError) else []
    return [p for p in paths if os.path.isfile(p) and not p.startswith(LIBRARIES)]


class _Builds:
    def __init__(self, read_options: Callable[[], Options]) -> None:
        self._read_options = read_options
        self._error: str | None = ""
        """What the last build failed with; None if it succeeded."""
        self._folders: set[str] = set()
        self._files: set[str] = set()

    def run(self) -> None:
        """Say what happened, unless it is only that nothing has changed again."""
        watched = Watched(set(), {find_pyproject(".") or "pyproject.toml"})
        try:
            options = self._read_options()
            report = build(Project(options, watched=watched))
        except (ShaderError, UsageError, OSError) as error:
            if str(error) != self._error:
                console.show_error(error)
            self._error = str(error)
            # A build that stops early has not seen all that it depends on.
            watched.folders.update(self._folders)
            watched.files.update(self._files, _files_behind(error.__cause__))
        else:
            if report.changes or self._error is not None:
                print(console.summary(report, options.output, check=False), flush=True)
            self._error = None
        self._folders = set(map(os.path.realpath, watched.folders))
        self._files = set(map(os.path.realpath, watched.files))

    def folders(self) -> Collection[str]:
        # Not files: an editor saves by putting a new file in the old one's place.
        found = {*map(_existing, (*self._folders, *map(os.path.dirname, self._files)))}
        return set(filter(os.path.isdir, found))

    def matters(self, _: object, path: str) -> bool:
        """Any file in a watched folder could be included, whatever its name."""
        if path.endswith((".pyc", "__pycache__")):
            return False
        inside = os.path.join(path, "")
        return os.path.dirname(path) in self._folders or any(
            each == path or each.startswith(inside)
            for each in (*self._folders, *self._files)
        )


def watch(read_options: Callable[[], Options]) -> int:
    builds = _Builds(read_options)
    builds.run()
    print("watching for changes; press Ctrl-C to stop", flush=True)
    while True:
        folders, is_new = builds.folders(), True
        try:
            for changes in watchfiles.watch(
                *folders,
                watch_filter=builds.matters,
                step=_QUIET_MS,
                rust_timeout=_SETTLE_MS,
                yield_on_timeout=True,
                recursive=False,
                ignore_permission_denied=True,
            ):
                # One build after the watcher starts catches what changed before it did.
                if changes or is_new:
                    builds.run()
                    is_new = False
                    moved = any(path in folders for _, path in changes)
                    if moved or builds.folders() != folders:
                        break
        except FileNotFoundError:  # a folder went just now
            builds.run()
