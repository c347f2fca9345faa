"""`--watch`: build again whenever a shader, or anything it imports, changes."""

from __future__ import annotations

import os
from collections.abc import Iterable

import watchfiles

from . import console
from .builder.incremental import build
from .builder.project import Project
from .config import Options
from .diagnostics import ShaderError, UsageError

_QUIET_MS = 4  # an editor's rename follows its write within this
_SETTLE_MS = 50


def _existing(folder: str) -> str:
    """The folder, or while it is missing the one in which it would appear."""
    folder = os.path.abspath(folder)
    while not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    return folder


def _build(options: Options, previous: str) -> tuple[Project | None, str]:
    """Say what happened, unless it is only that nothing has changed again."""
    project = None
    try:
        project = Project(options)
        report = build(project)
    except (ShaderError, UsageError, OSError) as error:
        if str(error) != previous:
            console.show_error(error)
        return project, str(error)
    if report.changes or previous != "built":
        print(console.summary(report, options.output, check=False), flush=True)
    return project, "built"


def _folders(options: Options, project: Project | None) -> Iterable[str]:
    # Folders, not files: an editor saves by putting a new file in the old one's place.
    given = (*options.inputs, *options.include, *options.prelude)
    return {*map(_existing, (*given, *(project.inputs.searched if project else ())))}


def _matters(_: object, path: str) -> bool:
    """Any file could be included, but what we write ourselves is none of them."""
    return not path.endswith((".py", ".pyc", "__pycache__"))


def watch(options: Options) -> int:

    project, state = _build(options, "")

    print("watching for changes; press Ctrl-C to stop", flush=True)
    while True:
        folders, is_new = _folders(options, project), True
        try:
            for changes in watchfiles.watch(
                *folders,
                watch_filter=_matters,
                step=_QUIET_MS,
                rust_timeout=_SETTLE_MS,
                yield_on_timeout=True,
                recursive=False,
                ignore_permission_denied=True,
            ):
                # One build after the watcher starts catches what changed before it did.
                if changes or is_new:
                    project, state = _build(options, state)
                    is_new = False
                    moved = any(path in folders for _, path in changes)
                    if moved or _folders(options, project) != folders:
                        break
        except FileNotFoundError:  # a folder went just now
            project, state = _build(options, state)
