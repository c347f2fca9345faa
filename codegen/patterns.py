"""Patterns that select shaders by their paths."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple


class Pattern(NamedTuple):
    """`*` stays within a name, `**` spans folders, and a folder stands for its files.

    `app.py:name` is one string of a Python file.
    """

    text: str
    base: str = "."
    """The folder that `text` is relative to."""

    def matches_path(self, path: str) -> bool:
        if os.path.isabs(self.text):
            return _matches(_parts(self.text), _parts(os.path.abspath(path)))
        inner = relative(path, self.base)
        return not os.path.isabs(inner) and _matches(_parts(self.text), _parts(inner))

    def matches(self, path: str, name: str) -> bool:
        """Also by `name`, the path inside an input folder; a lone word at any depth."""
        pattern = _parts(self.text)
        if "/" not in self.text:
            pattern = ["**", *pattern]
        return _matches(pattern, _parts(name)) or self.matches_path(path)


def relative(path: str, start: str = os.curdir) -> str:
    """The absolute path, if it is on another Windows drive than `start`."""
    try:
        return os.path.relpath(path, start)
    except ValueError:
        return os.path.abspath(path)


def is_inside(path: str, folder: str) -> bool:
    inner = relative(path, folder)
    return not os.path.isabs(inner) and _parts(inner)[0] != os.pardir


def _parts(path: str) -> list[str]:
    return os.path.normpath(path.replace(".py:", ".py/")).split(os.sep)


def _matches(pattern: Sequence[str], parts: Sequence[str]) -> bool:
    if not pattern:
        return True
    if pattern[0] == "**":
        return any(_matches(pattern[1:], parts[n:]) for n in range(len(parts)))
    if not parts or not fnmatchcase(parts[0], pattern[0]):
        return False
    # A wildcard must not reach outside the base.
    return (parts[0] != ".." or pattern[0] == "..") and _matches(pattern[1:], parts[1:])
