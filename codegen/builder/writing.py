"""Replace files so that none is ever torn, and Python never runs their old bytecode."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Collection, Mapping
from importlib.util import cache_from_source

from ..diagnostics import UsageError

_SCRATCH = "__pycache__"
_TEMPORARY = "wgsl-codegen-partial-"
_LOCK = "wgsl-codegen.lock"
_TRIES = 100
_PAUSE_SECONDS = 0.01


def replace_files(
    root: str, write: Mapping[str, bytes], remove: Collection[str]
) -> None:
    """Paths are relative to `root`. All files are written aside before any moves in."""
    import filelock

    made: list[str] = []
    scratch = os.path.join(root, _SCRATCH)
    try:
        _make_folders(scratch, made)
        with filelock.FileLock(os.path.join(scratch, _LOCK)):
            try:
                moves = _stage(root, write, scratch, made)
                for path in remove:  # first, in case only a name's case has changed
                    _remove(root, path)
                for temporary, target in moves:
                    if remove:  # which may have taken a folder that it left empty
                        os.makedirs(os.path.dirname(target), exist_ok=True)
                    _move_in(temporary, target)
                _forget_bytecode([target for _, target in moves])
            finally:  # also what a killed run left
                for name in os.listdir(scratch):
                    if name.startswith(_TEMPORARY):
                        os.remove(os.path.join(scratch, name))
    except BaseException:
        with contextlib.suppress(OSError):
            if scratch in made:
                os.remove(os.path.join(scratch, _LOCK))
        for folder in reversed(made):
            with contextlib.suppress(OSError):
                os.rmdir(folder)
        raise


def _move_in(temporary: str, target: str) -> None:
    """Windows refuses while any program has the target open, if only to read it."""
    for _ in range(_TRIES):
        with contextlib.suppress(PermissionError):
            os.replace(temporary, target)
            return
        time.sleep(_PAUSE_SECONDS)
    os.replace(temporary, target)


def _stage(
    root: str, write: Mapping[str, bytes], scratch: str, made: list[str]
) -> list[tuple[str, str]]:
    moves = []
    prefix = os.path.join(scratch, f"{_TEMPORARY}{os.getpid()}-")
    for folder in dict.fromkeys(os.path.dirname(os.path.join(root, p)) for p in write):
        _make_folders(folder, made)
        if not os.access(folder, os.W_OK):
            raise UsageError(f"cannot write to {folder}: the folder is read-only")
    for number, (path, data) in enumerate(write.items()):
        temporary, target = f"{prefix}{number}", os.path.join(root, path)
        if os.path.isdir(target):
            raise UsageError(f"cannot write {target}: it is a folder")
        with open(temporary, "wb") as file:
            file.write(data)
        if path.endswith(".py"):
            _date_after(temporary, target)
        moves.append((temporary, target))
    return moves


def _date_after(new: str, old: str) -> None:
    """Python trusts bytecode if the source's size and whole second are unchanged.

    That bytecode may be out of our reach, under another process's cache prefix.
    """
    with contextlib.suppress(FileNotFoundError):
        second = int(os.stat(old).st_mtime) + 1
        if os.stat(new).st_mtime < second:
            os.utime(new, (second, second))


def _remove(root: str, path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.remove(os.path.join(root, path))
    _forget_bytecode([os.path.join(root, path)])
    while path := os.path.dirname(path):
        for folder in (os.path.join(path, _SCRATCH), path):
            with contextlib.suppress(OSError):  # only an empty folder goes
                os.rmdir(os.path.join(root, folder))


def _make_folders(folder: str, made: list[str]) -> None:
    if folder and not os.path.isdir(folder):
        if (parent := os.path.dirname(folder)) != folder:  # a missing drive is its own
            _make_folders(parent, made)
        os.makedirs(folder, exist_ok=True)
        made.append(folder)


def _forget_bytecode(sources: Collection[str]) -> None:
    """That of any Python version, beside the sources or under our own cache prefix."""
    stems: dict[str, set[str]] = {}
    for folder, name in map(os.path.split, sources):
        stems.setdefault(folder, set()).add(name.removesuffix(".py"))
    for folder, changed in stems.items():
        own = cache_from_source(os.path.join(os.path.abspath(folder), "x.py"))
        for cache in {os.path.abspath(f"{folder}/{_SCRATCH}"), os.path.dirname(own)}:
            with contextlib.suppress(OSError):
                for name in os.listdir(cache):
                    if name.endswith(".pyc") and name.partition(".")[0] in changed:
                        os.remove(os.path.join(cache, name))
