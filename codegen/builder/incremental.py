"""Bring an output folder up to date, compiling only what has changed."""

from collections.abc import Callable
from typing import NamedTuple

from ..config import black_settings
from ..diagnostics import ShaderError, UsageError
from ..emit.support import package_markers, runtime_files
from .cache import CACHE, Entries, cache_text, read_cache
from .output import OutputFolder
from .project import Project, digest


class Report(NamedTuple):
    shaders: int
    changes: dict[str, str]
    """Each file that was out of date, relative to the output, with what was wrong:
    "missing", "stale", "hand-edited", "not generated", "left over" or
    "left over, but hand-edited"."""
    fragments: tuple[str, ...]
    """Inputs that only make sense inside their importers, and so have no module."""


def build(
    project: Project,
    *,
    check: bool = False,
    may_fork: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Report:
    output = project.options.output
    black, folder = black_settings(output), OutputFolder(output)
    keys = {path: project.key(path) for path in project.shaders}
    cached = read_cache(output, repr(black))
    entries: Entries = {
        key: cached[key]
        for key in keys.values()
        if key in cached and _holds(folder, cached[key])
    }

    files, diagnostics = dict(runtime_files()), list(project.diagnostics)
    if stale := [path for path, key in keys.items() if key not in entries]:
        from .workers import compile_all  # brings in lark and Jinja

        results = compile_all(project, stale, black, may_fork)
        for done, (path, rendered, errors) in enumerate(results, 1):
            files |= rendered
            diagnostics += errors
            entries[keys[path]] = {
                name: digest(text) for name, text in rendered.items()
            }
            if progress:
                progress(done, len(stale))
    if diagnostics:
        raise ShaderError(diagnostics)

    wanted = {*files, *(name for entry in entries.values() for name in entry)}
    markers = package_markers(wanted)
    files |= markers
    write = folder.differences(files, markers)
    leftovers = folder.leftovers({*wanted, *markers})
    if not leftovers:  # else the last shader was deleted, and its module goes too
        project.require_shaders()
    if not check:
        _refuse_foreign(folder, write)
        texts = {path: files[path] for path in sorted(write)}
        if entries != cached:
            texts[CACHE] = cache_text(entries, repr(black))
        remove = [path for path, reason in leftovers.items() if reason == "left over"]
        if texts or remove:
            folder.update(texts, remove)
    fragments = tuple(path for path, key in keys.items() if not entries[key])
    return Report(len(keys), dict(sorted((write | leftovers).items())), fragments)


def _holds(folder: OutputFolder, digests: dict[str, str]) -> bool:
    return all(digest(folder.texts.get(path, "")) == d for path, d in digests.items())


def _refuse_foreign(folder: OutputFolder, reasons: dict[str, str]) -> None:
    if foreign := [
        folder.locate(p) for p, reason in reasons.items() if reason == "not generated"
    ]:
        raise UsageError(
            f"will not overwrite {', '.join(foreign)}, which wgsl-codegen did not "
            "write. Move it away, or choose another output folder"
        )
