"""Copy long columns into interleaved memory at close to the speed of memcpy."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from .base import Codec
from .ndarrays import NDArray, overflow_raises

Job: TypeAlias = tuple[Codec, NDArray, NDArray, str]
"""A member's type, its zeroed memory, its gathered column and its name for errors."""

# All columns fill one stretch of the result before the next, so that each cache line
# is fetched once and not once for each member.
_STRETCH_BYTES = 3 << 17
_MAX_COMPONENTS = 16
_BYTES_PER_THREAD = 8 << 20
_MAX_THREADS = 2  # more would only queue for the GIL
_MANY = 2048  # from this many items on, planning the copy pays


def fill(count: int, jobs: Sequence[Job]) -> None:
    """Check and store `count` items. A refusal leaves the memory half-filled."""
    try:
        if count < _MANY:
            overflow_raises().run(_fill_whole, jobs)
        else:
            _fill_stretches(count, jobs)
    except FloatingPointError:
        for codec, _, column, where in jobs:
            codec.narrow(column, where)  # names the culprit
        raise


def _fill_whole(jobs: Sequence[Job]) -> None:
    for codec, memory, column, where in jobs:
        if column.dtype in codec.direct_dtypes:
            codec.logical(memory)[...] = column
        else:
            codec.store(memory, codec.narrow(column, where))


def _fill_stretches(count: int, jobs: Sequence[Job]) -> None:
    copies: list[tuple[NDArray, NDArray]] = []
    checked: list[Job] = []
    for codec, memory, column, where in jobs:
        if column.shape == codec.shape:
            column = np.broadcast_to(column, (count, *codec.shape))
        if column.dtype in codec.direct_dtypes:
            copies += _long_runs(codec.logical(memory), column)
        else:
            checked.append((codec, memory, column, where))
    stride = jobs[0][1].strides[0]
    step = _STRETCH_BYTES // stride + 1
    if checked:  # keep their temporary arrays small beside the result
        step = min(step, max(_MANY, count // 128))

    def fill_from(starts: range) -> None:
        for start in starts:
            rows = slice(start, start + step)
            for target, source in copies:
                target[rows] = source[rows]
            for codec, memory, column, where in checked:
                codec.store(memory[rows], codec.narrow(column[rows], where))

    _share_out(fill_from, range(0, count, step), count * stride // _BYTES_PER_THREAD)


def _share_out(work: Callable[[range], None], starts: range, worthwhile: int) -> None:
    """Give each core a part. numpy releases the GIL while it copies."""
    parts = min(worthwhile, _MAX_THREADS, os.cpu_count() or 1) if worthwhile > 1 else 1
    if parts == 1:
        overflow_raises().run(work, starts)
        return
    from concurrent.futures import ThreadPoolExecutor

    size = -(-len(starts) // parts)
    first, *others = (starts[at : at + size] for at in range(0, len(starts), size))
    with ThreadPoolExecutor(parts - 1) as pool:
        futures = [pool.submit(overflow_raises().run, work, part) for part in others]
        overflow_raises().run(work, first)
    for future in futures:
        future.result()


def _long_runs(target: NDArray, source: NDArray) -> list[tuple[NDArray, NDArray]]:
    """Split a copy so that numpy's inner loop runs over items, not components."""
    shape = target.shape[1:]
    if not shape or math.prod(shape) > _MAX_COMPONENTS:
        return [(target, source)]
    size = target.itemsize
    if (
        source.dtype == target.dtype
        and source.strides[-1] == target.strides[-1] == size
    ):
        whole = f"V{size * shape[-1]}"
        target, source = target.view(whole), source.view(whole)
    return [(target[:, *at], source[:, *at]) for at in np.ndindex(target.shape[1:])]
