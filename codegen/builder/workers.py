"""Compile many shaders, on all cores where that pays."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..diagnostics import Diagnostic, ShaderError
from .compiler import Compiler
from .project import Project

Result = tuple[str, dict[str, str], tuple[Diagnostic, ...]]
"""A shader's path, its files and its errors."""

_TEXT_PER_WORKER = 200_000  # less is compiled before a worker has started
_compiler: Compiler


def _adopt(compiler: Compiler) -> None:
    global _compiler
    _compiler = compiler


def _compile(path: str, compiler: Compiler | None = None) -> Result:
    try:
        return path, (compiler or _compiler).files(path), ()
    except ShaderError as error:
        return path, {}, error.diagnostics


def compile_all(
    project: Project, paths: Sequence[str], black: Mapping[str, Any], may_fork: bool
) -> Iterator[Result]:
    """Results come in the order of `paths`."""
    compiler, workers = Compiler(project, black), 1
    # Other ways of starting a process would import everything again in each.
    if may_fork and sys.platform == "linux":
        size = sum(len(project.shaders[path].source.text) for path in paths)
        workers = min(
            len(os.sched_getaffinity(0)), len(paths), size // _TEXT_PER_WORKER
        )
    if workers < 2:
        yield from (_compile(path, compiler) for path in paths)
        return
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    yield _compile(paths[0], compiler)  # so that the workers inherit a ready parser
    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(workers, context, _adopt, (compiler,)) as pool:
        yield from pool.map(
            _compile, paths[1:], chunksize=len(paths) // (16 * workers) + 1
        )
