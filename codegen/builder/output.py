"""Compare the output folder with what it should hold, and make it so."""

from __future__ import annotations

import contextlib
import itertools
import os
from collections.abc import Collection, Iterator, Mapping
from enum import StrEnum

from ..diagnostics import UsageError
from ..seal import is_intact, is_ours, is_runtime
from ..wgsl.sources.files import native, portable
from .discovery import is_searched
from .writing import replace_files


class Change(StrEnum):
    """Why a file in the output is out of date."""

    MISSING = "missing"
    STALE = "stale"
    HAND_EDITED = "hand-edited"
    NOT_GENERATED = "not generated"
    LEFT_OVER = "left over"
    LEFT_OVER_EDITED = "left over, but hand-edited"

    def __repr__(self) -> str:
        return repr(self.value)


def _lies_in_a_file(path: str) -> bool:
    parent = os.path.dirname(path)
    return os.path.isfile(path) or (parent != path and _lies_in_a_file(parent))


class OutputFolder:
    def __init__(self, root: str) -> None:
        self.root = root
        self._unread: set[str] = set()
        """Packages that are not ours to look into, such as those behind a link."""
        if _lies_in_a_file(os.path.abspath(root)):
            raise UsageError(f"the output {root} is a file, or inside one")
        self.texts = dict(self._read(root, ""))
        """Every Python file that is there. Line ends are LF, whatever git did."""

    def _read(self, folder: str, prefix: str) -> Iterator[tuple[str, str]]:
        with contextlib.suppress(FileNotFoundError), os.scandir(folder) as entries:
            for entry in entries:
                path = prefix + portable(entry.name)
                if entry.is_dir(follow_symlinks=False) and is_searched(entry.path):
                    yield from self._read(entry.path, f"{path}/")
                elif path.endswith(".py") and entry.is_file():
                    with contextlib.suppress(FileNotFoundError):  # another run's doing
                        yield path, _read_text(entry.path)
                elif entry.is_dir() and os.path.isfile(f"{entry.path}/__init__.py"):
                    self._unread.add(path)

    def locate(self, path: str) -> str:
        return os.path.join(self.root, native(path))

    def changes(
        self,
        files: Mapping[str, str],
        wanted: Collection[str],
        markers: Collection[str],
    ) -> dict[str, Change]:
        """`files` has the text of those in `wanted` that may be out of date.

        A file of the user's takes the place of one in `markers`.
        """
        changes = {}
        for path, text in files.items():
            found = self.texts.get(path)
            if found is None and os.path.isfile(self.locate(path)):
                found = _read_text(self.locate(path))  # behind a link, or in other case
            if found == text:
                continue
            if found is None:
                changes[path] = Change.MISSING
            elif is_ours(path, found):
                intact = is_intact(path, found)
                changes[path] = Change.STALE if intact else Change.HAND_EDITED
            elif path not in markers:
                changes[path] = (
                    Change.NOT_GENERATED if found.strip() else Change.MISSING
                )
        for path, found in self.texts.items():
            if path not in wanted and is_ours(path, found):
                changes[path] = _left_over(path, found)
        staying = self.texts.keys() - _to_remove(changes, wanted)
        self._require_nothing_hidden({*staying, *wanted}, wanted)
        return dict(sorted(changes.items()))

    def _require_nothing_hidden(self, paths: set[str], ours: Collection[str]) -> None:
        """Python imports only one of `x.py` and `x/`."""
        folders = self._unread | {f for path in paths for f in _folders_of(path)}
        for folder in sorted(folders):
            module = f"{folder}.py"
            if module in paths and (module in ours or f"{folder}/__init__.py" in ours):
                raise _hiding(self.locate(module), self.locate(folder))
        # The same goes for the output itself, and for folders that are made to hold it.
        folder = os.path.normpath(self.root)
        while os.path.basename(folder) not in ("", ".", ".."):
            if os.path.isfile(f"{folder}.py"):
                raise _hiding(f"{folder}.py", folder)
            folder = os.path.dirname(folder)
            if os.path.isdir(folder):
                break

    def apply(
        self,
        changes: Mapping[str, Change],
        files: Mapping[str, str],
        others: Mapping[str, str],
    ) -> dict[str, str]:
        """Make the changes, and write `others`. Gives where hand edits were kept."""
        by_change: dict[Change, list[str]] = {change: [] for change in Change}
        for path, change in changes.items():
            by_change[change].append(path)
        if foreign := [*map(self.locate, by_change[Change.NOT_GENERATED])]:
            raise UsageError(
                f"will not overwrite {', '.join(foreign)}, which wgsl-codegen did not "
                "write. Move it away, or choose another output folder"
            )
        backups, write = {}, {}
        for path in by_change[Change.HAND_EDITED]:
            edited = _read_bytes(self.locate(path))
            backups[path] = self._backup_path(path, edited)
            write[backups[path]] = edited
        # The backups go first, and a module after the support code that it imports.
        for path in sorted(
            changes.keys() & files.keys(), key=lambda p: (p[0] != "_", p)
        ):
            write[path] = files[path].encode()
        write |= {path: text.encode() for path, text in others.items()}
        remove = [*map(native, _to_remove(changes, files))]
        if write or remove:
            replace_files(self.root, {native(p): d for p, d in write.items()}, remove)
        return backups

    def _backup_path(self, path: str, edited: bytes) -> str:
        """Never that of an earlier edit with other text."""
        for number in itertools.count(1):
            backup = f"{path}.edited{number if number > 1 else ''}"
            there = self.locate(backup)
            if not os.path.lexists(there) or (
                os.path.isfile(there) and _read_bytes(there) == edited
            ):
                break
        return backup


def _left_over(path: str, text: str) -> Change:
    if is_intact(path, text):
        return Change.LEFT_OVER
    # `_runtime.py` and `_runtime/` would hide each other, so an edit is set aside.
    return Change.HAND_EDITED if is_runtime(path) else Change.LEFT_OVER_EDITED


def _to_remove(changes: Mapping[str, Change], wanted: Collection[str]) -> list[str]:
    return [
        path
        for path, change in changes.items()
        if change in (Change.LEFT_OVER, Change.HAND_EDITED) and path not in wanted
    ]


def _folders_of(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _hiding(module: str, package: str) -> UsageError:
    return UsageError(
        f"{module} and {os.path.join(package, '')} would have one name in Python, so "
        "that one hides the other. Move one away, or rename its shader"
    )


def _read_bytes(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:  # twice as fast as text mode
        return file.read()


def _read_text(path: str) -> str:
    text = _read_bytes(path).decode(errors="replace")
    return text.replace("\r\n", "\n") if "\r" in text else text  # the test is quicker
