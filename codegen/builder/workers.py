"""Compile many targets, on all cores where that pays.

This process forks its helpers, and works beside them. A process pool would take a tenth
of a build of 100 shaders to start and stop.
"""

import contextlib
import importlib
import io
import os
import pickle
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import NoReturn

from .compiler import Compiled, Compiler
from .targets import Target

_TEXT_PER_WORKER = 40_000  # less is compiled before a helper has started
_MAX_SHARES = 256  # so that a share's number is one byte


class _Work:
    """The targets, in shares. Each share goes to the first process that asks."""

    def __init__(self, compiler: Compiler, targets: Sequence[Target]) -> None:
        self._compiler = compiler
        self._targets = targets
        self._shares, filler = os.pipe()
        os.write(filler, bytes(range(_MAX_SHARES)))
        os.close(filler)

    def take(self) -> Iterator[int]:
        """The index of each target that falls to this process."""
        count = len(self._targets)
        size = count // _MAX_SHARES + 1
        while share := os.read(self._shares, 1):
            start = share[0] * size
            yield from range(start, min(start + size, count))

    def compile(self, index: int) -> Compiled:
        """Only the files and the diagnostics, as a model would be slow to send."""
        result = self._compiler.compile(self._targets[index])
        return Compiled(files=result.files, diagnostics=result.diagnostics)

    def close(self) -> None:
        os.close(self._shares)


def compile_each(
    compiler: Compiler,
    targets: Sequence[Target],
    may_fork: bool,
    progress: Callable[[int, int], None],
) -> list[Compiled]:
    """The results are in the targets' order."""
    results: dict[int, Compiled] = {}
    with contextlib.ExitStack() as stack:
        work = stack.enter_context(contextlib.closing(_Work(compiler, targets)))
        pipes = []
        with contextlib.suppress(OSError):  # the host may allow no more processes
            for _ in range(_helper_count(targets) if may_fork else 0):
                pipes.append(stack.enter_context(_helper(work)))
        if pipes:  # writing needs this slow import, and the helpers work meanwhile
            importlib.import_module("filelock")
        for index in work.take():
            progress(index, len(targets))
            results[index] = work.compile(index)
        for pipe in pipes:
            with contextlib.suppress(EOFError, pickle.UnpicklingError):
                results |= pickle.load(pipe)
        # A helper that fails sends nothing. Its error comes again here.
        for index in range(len(targets)):
            if index not in results:
                results[index] = work.compile(index)
    progress(len(targets), len(targets))
    return [results[index] for index in range(len(targets))]


def _helper_count(targets: Sequence[Target]) -> int:
    if sys.platform != "linux":  # without fork, each would import everything again
        return 0
    files = (file for t in targets for file in (t.sources.root, *t.sources.imports))
    size = sum(len(file.text) for file in files)
    return min(len(os.sched_getaffinity(0)), len(targets), size // _TEXT_PER_WORKER) - 1


@contextlib.contextmanager
def _helper(work: _Work) -> Iterator[io.BufferedReader]:
    """Run a helper until the block ends. The block gets the pipe for its results."""
    parent = os.getpid()
    source, sink = os.pipe()
    with open(source, "rb") as results:
        with open(sink, "wb") as pipe:
            child = os.fork()
            if not child:
                results.close()
                _help(work, pipe, parent)
        try:
            yield results
        finally:
            with contextlib.suppress(ProcessLookupError, ChildProcessError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)


def _help(work: _Work, pipe: io.BufferedWriter, parent: int) -> NoReturn:
    try:
        results = {}
        for index in work.take():
            if os.getppid() != parent:  # the build was killed
                break
            results[index] = work.compile(index)
        pickle.dump(results, pipe)
        pipe.flush()
    finally:
        os._exit(0)  # never return into the parent's code
