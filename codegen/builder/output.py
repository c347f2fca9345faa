"""Compare the output folder with what it should hold, and make it so."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Collection, Iterator, Mapping

from ..diagnostics import UsageError
from ..seal import is_intact, is_ours
from .discovery import is_searched, portable

_SCRATCH = "__pycache__"
_TEMPORARY = "wgsl-codegen-partial-"


class OutputFolder:
    def __init__(self, root: str) -> None:
        self.root = root
        try:
            self.texts = dict(self._read(root, ""))
        except NotADirectoryError:
            raise UsageError(f"the output {root} is a file, or inside one") from None
        """Every Python file that is there. Line ends are LF, whatever git made them."""

    def _read(self, folder: str, prefix: str) -> Iterator[tuple[str, str]]:
        with contextlib.suppress(FileNotFoundError), os.scandir(folder) as entries:
            for entry in entries:
                path = prefix + portable(entry.name)
                if entry.is_dir(follow_symlinks=False) and is_searched(entry.path):
                    yield from self._read(entry.path, f"{path}/")
                elif path.endswith(".py") and entry.is_file():
                    with contextlib.suppress(FileNotFoundError):  # another run's doing
                        yield path, _read_text(entry.path)

    def locate(self, path: str) -> str:
        return os.path.join(self.root, os.fsdecode(path.encode()))

    def differences(
        self, files: Mapping[str, str], markers: Collection[str]
    ) -> dict[str, str]:
        """Why each of `files` must be written. A user's own `__init__.py` stays."""
        reasons = {}
        for path, wanted in files.items():
            found = self.texts.get(path)
            if found is None and os.path.isfile(self.locate(path)):
                found = _read_text(self.locate(path))  # behind a link, or in other case
            if found == wanted:
                continue
            if found is None:
                reasons[path] = "missing"
            elif is_ours(path, found):
                reasons[path] = "stale" if is_intact(path, found) else "hand-edited"
            elif path not in markers:
                reasons[path] = "not generated" if found.strip() else "missing"
        return reasons

    def leftovers(self, wanted: Collection[str]) -> dict[str, str]:
        """Our files that no shader gives any more. An edited one must stay."""
        return {
            path: "left over" if is_intact(path, text) else "left over, but hand-edited"
            for path, text in sorted(self.texts.items())
            if path not in wanted and is_ours(path, text)
        }

    def update(self, write: Mapping[str, str], remove: Collection[str]) -> None:
        """Write all files aside before moving any in, so a full disk tears none."""
        made: list[str] = []
        scratch = os.path.join(self.root, _SCRATCH)
        try:
            _make_folders(scratch, made)
            with _exclusive(scratch):
                try:
                    moves = self._stage(write, scratch, made)
                    # First, in case only the case of a name has changed.
                    for path in remove:
                        self._remove(path)
                    for temporary, target in moves:
                        os.makedirs(os.path.dirname(target), exist_ok=True)
                        os.replace(temporary, target)
                    _forget_bytecode([target for _, target in moves])
                finally:  # also what a killed run left
                    for name in os.listdir(scratch):
                        if name.startswith(_TEMPORARY):
                            os.remove(os.path.join(scratch, name))
        except BaseException:
            for folder in reversed(made):
                with contextlib.suppress(OSError):
                    os.rmdir(folder)
            raise

    def _stage(
        self, write: Mapping[str, str], scratch: str, made: list[str]
    ) -> list[tuple[str, str]]:
        moves = []
        for number, (path, text) in enumerate(write.items()):
            temporary = os.path.join(scratch, f"{_TEMPORARY}{os.getpid()}-{number}")
            target = self.locate(path)
            _make_folders(os.path.dirname(target), made)
            if os.path.isdir(target) or not os.access(os.path.dirname(target), os.W_OK):
                raise UsageError(
                    f"cannot write {target}: it is a folder, or its folder is read-only"
                )
            with open(temporary, "wb") as file:
                file.write(text.encode())
            moves.append((temporary, target))
        return moves

    def _remove(self, path: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.remove(self.locate(path))
        _forget_bytecode([self.locate(path)])
        while path := path.rpartition("/")[0]:
            for folder in (f"{path}/{_SCRATCH}", path):
                with contextlib.suppress(OSError):  # only an empty folder goes
                    os.rmdir(self.locate(folder))


def _read_text(path: str) -> str:
    with open(path, "rb", buffering=0) as file:  # twice as fast as text mode
        return file.read().decode(errors="replace").replace("\r\n", "\n")


def _make_folders(folder: str, made: list[str]) -> None:
    if folder and not os.path.isdir(folder):
        _make_folders(os.path.dirname(folder), made)
        os.makedirs(folder, exist_ok=True)
        made.append(folder)


def _forget_bytecode(sources: Collection[str]) -> None:
    """Python trusts bytecode if the source's size and whole second are unchanged."""
    changed = set(map(os.path.split, sources))
    for folder in {folder for folder, _ in changed}:
        with contextlib.suppress(OSError):
            for name in os.listdir(cache := os.path.join(folder, _SCRATCH)):
                if (
                    name.endswith(".pyc")
                    and (folder, f"{name.split('.')[0]}.py") in changed
                ):
                    os.remove(os.path.join(cache, name))


@contextlib.contextmanager
def _exclusive(folder: str) -> Iterator[None]:
    """Let one run write at a time. The lock dies with its process."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    handle = os.open(folder, os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):  # some network file systems have no locks
            fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)
