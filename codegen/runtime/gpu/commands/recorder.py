"""Commands that wait for one submit."""

from __future__ import annotations

from typing import Any

from ..device.quirks import WRITE_COST
from ..device.staging import Pool, staging_for
from ..device.state import DeviceState
from ..device.trackers import Span, Tracker
from .arena import Arena
from .uses import UseLog


class Recorder:
    """One invalid command loses its whole encoder. Ours are checked beforehand, and
    the user's go into encoders of their own, so that they cannot take ours along."""

    def __init__(self, state: DeviceState) -> None:
        self.state = state
        self.arena = Arena(state)
        self.log = UseLog()
        self.compute_pass: Any = None
        """Open for as long as dispatches follow each other."""
        self.load = 0
        """About how many bytes the waiting work holds."""
        self._finished: list[Any] = []
        self._borrowed: list[tuple[Pool, Any]] = []
        self._encoder: Any = None
        self._is_users = False
        self._has_users_commands = False

    def encoder(self, users: bool = False) -> Any:
        """An encoder whose next command comes after all so far."""
        self._end_compute_pass()
        if users != self._is_users:
            self._finish_encoder()
        if self._encoder is None:
            self._encoder = self.state.device.create_command_encoder()
        self._is_users = users
        self._has_users_commands |= users
        return self._encoder

    def begin_compute_pass(self) -> Any:
        self.compute_pass = self.encoder().begin_compute_pass()
        return self.compute_pass

    def append(self, users_encoder: Any) -> None:
        """Put another encoder's commands after all so far."""
        try:
            self._finish_encoder()
        finally:
            self._has_users_commands = True
            self._finished.append(users_encoder.finish())

    def _end_compute_pass(self) -> None:
        if self.compute_pass is not None:
            ending, self.compute_pass = self.compute_pass, None
            ending.end()

    def _finish_encoder(self) -> None:
        self._end_compute_pass()
        if self._encoder is not None:
            finishing, self._encoder = self._encoder, None
            self._finished.append(finishing.finish())

    def may_use(self, tracker: Tracker, span: Span) -> bool:
        """Whether a write must wait its turn. If not, the queue can take it at once."""
        return self._has_users_commands or self.log.of(tracker, span) is not None

    def write_first(self, raw: Any, offset: int, data: Any) -> None:
        """A write that takes effect before every waiting command."""
        self.state.unordered("write_buffer")(raw, offset, data)
        self.load += len(data) + WRITE_COST // 8

    def temporary(self, size: int) -> Any:
        """A buffer that is ours until the submit."""
        self.load += size + WRITE_COST
        pool = staging_for(self.state.device).scratch
        self._borrowed.append((pool, pool.take(size)))
        return self._borrowed[-1][1]

    def submit(self, keep_arena: bool = False) -> None:
        """If the last encoder is invalid, that raises after the rest is submitted."""
        try:
            self._finish_encoder()
        finally:
            finished, self._finished = self._finished, []
            if finished:
                self.arena.upload()
                self.state.unordered("submit")(finished)
            self.state.unsubmitted = (
                0 if finished else self.state.unsubmitted + self.load
            )
            while self._borrowed:
                pool, buffer = self._borrowed.pop()
                pool.give_back(buffer)
            if not keep_arena:
                self.arena.release()
            self.log, self.load, self._has_users_commands = UseLog(), 0, False
