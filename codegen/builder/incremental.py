"""Bring an output folder up to date, compiling only what has changed."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from ..config import black_settings
from ..emit.support import Support, package_markers, support_files
from ..runtime.errors import ShaderError
from .cache import CACHE, Entries, cache_text, key_of_support, read_cache
from .output import Change, OutputFolder
from .project import Project
from .targets import digest

if TYPE_CHECKING:
    from .compiler import Compiled


class Report(NamedTuple):
    shaders: int
    changes: dict[str, Change]
    """Each file that was out of date, relative to the output, with what was wrong."""
    fragments: tuple[str, ...]
    """Inputs that only make sense inside their importers, and so have no module."""
    backups: dict[str, str]
    """For each hand-edited file that was replaced, where its text was kept."""
    unread: tuple[str, ...]
    """The file and line of each shader string inside a Python class or function."""


def build(
    project: Project,
    *,
    check: bool = False,
    may_fork: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
    ready: Mapping[str, "Compiled"] | None = None,
) -> Report:
    """`ready` has every target by its label, if the caller has compiled them."""
    options, targets = project.options, project.targets.values()
    output = options.output
    black, folder = black_settings(output), OutputFolder(output)
    keys = {target.label: project.key(target) for target in targets}
    cached = read_cache(output, repr(black))
    types_only = (
        all(t.types_only for t in targets) if targets else options.common.types_only
    )
    support = Support(
        is_standalone=bool(options.standalone),
        has_gpu=not types_only,
        has_debug=any(target.debug for target in targets),
    )
    support_key = key_of_support(support)
    entries: Entries = {
        key: cached[key]
        for key in (*keys.values(), support_key)
        if key in cached and _holds(folder, cached[key])
    }
    files: dict[str, str] = {}
    if support_key not in entries:
        files |= support_files(support)
        entries[support_key] = _digests(files)
    diagnostics = list(project.diagnostics)
    stale = [target for target in targets if keys[target.label] not in entries]
    if ready:
        results = [ready[target.label] for target in stale]
    elif stale:
        from .compiler import Compiler  # brings in lark and Jinja
        from .workers import compile_each

        results = compile_each(Compiler(project, black), stale, may_fork, progress)
    else:
        results = []
    for target, result in zip(stale, results, strict=True):
        files |= result.files
        diagnostics += result.diagnostics
        entries[keys[target.label]] = _digests(result.files)
    if diagnostics:
        raise ShaderError(diagnostics)

    wanted = {*files, *(path for entry in entries.values() for path in entry)}
    markers = package_markers(wanted)
    files |= markers
    changes = folder.changes(files, {*wanted, *markers}, markers)
    if Change.LEFT_OVER not in changes.values():  # or the last shader was just deleted
        project.require_shaders()
    backups: dict[str, str] = {}
    if not check:
        cache = {CACHE: cache_text(entries, repr(black))} if entries != cached else {}
        backups = folder.apply(changes, files, cache)
    fragments = tuple(label for label, key in keys.items() if not entries[key])
    return Report(len(keys), changes, fragments, backups, tuple(project.unread))


def _digests(files: Mapping[str, str]) -> dict[str, str]:
    return {path: digest(text) for path, text in files.items()}


def _holds(folder: OutputFolder, digests: dict[str, str]) -> bool:
    return all(digest(folder.texts.get(path, "")) == d for path, d in digests.items())
