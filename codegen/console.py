"""What a build says on the terminal."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Sequence
from typing import TextIO

from .builder.incremental import Report
from .builder.output import Change
from .builder.project import unread_note
from .diagnostics import printable
from .runtime.errors import ShaderError

_NAMED = 3


def has_colour(stream: TextIO) -> bool:
    return (
        stream.isatty()
        and not os.environ.get("NO_COLOR")
        and os.environ.get("TERM") != "dumb"
    )


def count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"


def show_error(error: Exception) -> None:
    if isinstance(error, ShaderError):
        text = (
            f"{error}\n\n{count(len(error.diagnostics), 'error')}; nothing was written"
        )
    elif isinstance(error, OSError):
        text = f"wgsl-codegen: error: {error.strerror or error}"
        text += f": {printable(str(error.filename))}" if error.filename else ""
    else:
        text = f"wgsl-codegen: error: {printable(str(error))}"
    if has_colour(sys.stderr):
        text = text.replace(": error: ", ": \x1b[1;31merror\x1b[0m: ")
    print(text, file=sys.stderr, flush=True)


def _listed(paths: Sequence[str]) -> str:
    return count(len(paths), "file") if paths[_NAMED:] else ", ".join(paths)


def summary(report: Report, output: str, check: bool) -> str:
    notes = [unread_note(report.unread)] if report.unread else []
    return "\n".join([_outcome(report, output, check), *notes])


def _outcome(report: Report, output: str, check: bool) -> str:
    """One line, and one for each file that fails a check or was edited by hand."""
    shaders = count(report.shaders, "shader")
    if report.fragments:
        fragments = _listed(report.fragments)
        shaders += f" (no module for {fragments}: not valid unless imported)"
    if not report.changes:
        return f"{shaders}: {output} is up to date"
    if check:
        lines = [
            f"{os.path.join(output, path)}: {reason}"
            for path, reason in report.changes.items()
        ]
        files = count(len(lines), "file")
        return "\n".join(
            [*lines, f"{files} out of date; run wgsl-codegen without --check"]
        )
    verbs = {
        Change.LEFT_OVER: "removed",
        Change.LEFT_OVER_EDITED: "kept hand-edited leftover",
    }
    done: dict[str, list[str]] = {}
    for path, reason in report.changes.items():
        done.setdefault(verbs.get(reason, "wrote"), []).append(path)
    parts = (f"{verb} {_listed(paths)}" for verb, paths in done.items())
    lines = [f"{shaders}: {'; '.join(parts)} in {output}"]
    lines += [
        f"{path} was edited by hand; its text is kept in {os.path.join(output, backup)}"
        for path, backup in report.backups.items()
    ]
    return "\n".join(lines)


def progress() -> Callable[[int, int], None]:
    """A counter that appears on a terminal once a build has taken half a second."""
    if not sys.stderr.isatty():
        return lambda done, total: None
    due = time.monotonic() + 0.5

    def show(done: int, total: int) -> None:
        nonlocal due
        if done == total:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
        elif time.monotonic() >= due:
            print(f"\rcompiling {done}/{total}", end="", file=sys.stderr, flush=True)
            due = time.monotonic() + 0.1

    return show
