"""Work out one dispatch from the keywords `threads`, `workgroups` and `indirect`."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ..commands.ordering import CommandList
from ..commands.records import NO_ACTION, Action, Inputs
from ..device.caches import Cache
from ..device.resources import Use, UseList
from .feeds import indirect_use, is_ours

COUNT_LIMIT = "max-compute-workgroups-per-dimension"


class _Latest:
    """`threads` is an int or a tuple of ints, which cannot change."""

    __slots__ = ("action", "threads")

    def __init__(self, threads: object, action: Action) -> None:
        self.threads = threads
        self.action = action


class _IndirectDispatch(UseList):
    def __init__(self, use: Use, action: Action) -> None:
        super().__init__([use])
        self.action = action


class Dispatches:
    """Those of one pipeline. A loop repeats its counts, so the latest are kept."""

    def __init__(
        self, commands: CommandList, workgroup_size: tuple[int, int, int], where: str
    ) -> None:
        self._commands = commands
        self._workgroup_size = workgroup_size
        self._where = where
        self._max_count: int = commands.device.limits[COUNT_LIMIT]
        self.max_threads = self._max_count * workgroup_size[0]
        """In the first dimension."""
        self._latest = _Latest(object(), NO_ACTION)
        self._indirect: Cache[int, _IndirectDispatch] = Cache()

    def action(self, threads: object, workgroups: object, indirect: object) -> Action:
        if workgroups is None and indirect is None:
            latest = self._latest
            if threads is latest.threads:
                return latest.action
            if threads is not None:
                return self._for_threads(threads)
        elif threads is None and indirect is None:
            return self._direct(self._numbers(workgroups), (1, 1, 1), workgroups)
        elif threads is None and workgroups is None:
            return self._for_indirect(indirect)
        raise TypeError(
            f"{self._where}: pass either threads= or workgroups=, or else indirect="
        )

    def _for_threads(self, threads: object) -> Action:
        latest = self._latest
        if type(threads) is int and 0 <= threads <= self.max_threads:
            if threads == latest.threads:
                return latest.action
            count = -(-threads // self._workgroup_size[0])  # rounded up
            action = Action("dispatch_workgroups", (count,))
            self._latest = _Latest(threads, action)
            return action
        numbers = self._numbers(threads)
        if numbers == latest.threads:
            return latest.action
        action = self._direct(numbers, self._workgroup_size, threads)
        is_plain = type(threads) is tuple and {*map(type, threads)} == {int}
        self._latest = _Latest(threads if is_plain else numbers, action)
        return action

    def _numbers(self, extent: Any) -> tuple[int, ...]:
        """One count or a sequence of counts, as Python's integers."""
        try:
            if type(extent) is tuple or (type(extent) is not int and np.ndim(extent)):
                return tuple(map(operator.index, extent))
            return (operator.index(extent),)
        except TypeError:
            message = f"{self._where}: expected integer counts, got {extent!r}"
            raise TypeError(message) from None

    def _direct(
        self, numbers: tuple[int, ...], size: tuple[int, int, int], given: object
    ) -> Action:
        """`size` is how many of `numbers` make one workgroup, in each dimension."""
        if not 1 <= len(numbers) <= 3 or min(numbers) < 0:
            raise ValueError(
                f"{self._where}: expected 1 to 3 counts of 0 or more, got {given!r}"
            )
        counts = tuple([-(-n // each) for n, each in zip(numbers, size, strict=False)])
        if max(counts) > self._max_count:
            raise ValueError(
                f"{self._where}: {given} makes {max(counts)} workgroups in one "
                f"dimension, above the device's {COUNT_LIMIT} of {self._max_count}. "
                "Raise @workgroup_size, or spread the work over two dimensions, as in "
                "threads=(width, height), and index by id.y * width + id.x"
            )
        return Action("dispatch_workgroups", counts)

    def _for_indirect(self, indirect: object) -> Action:
        if known := self._indirect.get(id(indirect)):
            return known.action
        use = indirect_use(self._commands, indirect, 3, self._where)
        arguments = use.resource.buffer, use.start
        action = Action("dispatch_workgroups_indirect", arguments, Inputs(indirect=use))
        if is_ours(indirect):
            self._indirect.keep(
                id(indirect), _IndirectDispatch(use, action), [indirect]
            )
        return action
