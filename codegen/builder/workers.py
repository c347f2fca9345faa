"""Compile many targets, on all cores where that pays."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
from collections.abc import Iterator, Sequence

from .compiler import Compiled, Compiler
from .targets import Target

_TEXT_PER_WORKER = 40_000  # less is compiled before a worker has started
_job: tuple[Compiler, Sequence[Target]]


def _start_worker(compiler: Compiler, targets: Sequence[Target]) -> None:
    import multiprocessing
    import threading

    global _job
    _job = compiler, targets
    parent = multiprocessing.parent_process()

    def end_with_parent() -> None:
        """Or a killed build would leave its workers, holding its output open."""
        assert parent
        parent.join()
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()


def _compile_in_worker(index: int) -> Compiled:
    compiler, targets = _job
    return compiler.compile(targets[index])._replace(model=None, lent={})


def _worker_count(targets: Sequence[Target]) -> int:
    if sys.platform != "linux":  # without fork, each would import everything again
        return 1
    files = (file for t in targets for file in (t.sources.root, *t.sources.imports))
    size = sum(len(file.text) for file in files)
    return min(len(os.sched_getaffinity(0)), len(targets), size // _TEXT_PER_WORKER)


def compile_each(
    compiler: Compiler, targets: Sequence[Target], may_fork: bool
) -> Iterator[Compiled]:
    """Results come in order. Those from workers have only files and diagnostics."""
    workers, done = _worker_count(targets) if may_fork else 1, 0
    # Some hosts have no semaphores, or allow no more processes. An error that is
    # not the pool's will come again.
    with contextlib.suppress(OSError, ImportError, RuntimeError):
        for result in _in_workers(compiler, targets, workers) if workers > 1 else ():
            done += 1
            yield result
    yield from map(compiler.compile, targets[done:])


def _in_workers(
    compiler: Compiler, targets: Sequence[Target], workers: int
) -> Iterator[Compiled]:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    yield compiler.compile(targets[0])  # so that the workers inherit a ready parser
    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(
        workers, context, _start_worker, (compiler, targets)
    ) as pool:
        chunk = len(targets) // (6 * workers) + 1
        results = pool.map(_compile_in_worker, range(1, len(targets)), chunksize=chunk)
        # Writing needs this slow import, and until then this process only waits.
        importlib.import_module("filelock")
        yield from results
