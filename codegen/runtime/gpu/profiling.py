"""The block `gpu.profile`, and its table."""

from __future__ import annotations

import contextlib
import operator
from collections import Counter
from collections.abc import Iterator, Sequence

from ..codecs import table
from .binding.batches import ending
from .commands.ordering import commands_of
from .commands.timing import Label, Measurement, Timer
from .device.native import Device

_HEADINGS = "", "calls", "GPU time", "each", "share"


class Profile:
    """What the GPU did for our calls in a block. It is filled at the block's end."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        """By entry point, pass or transfer, longest first."""
        self.calls: dict[str, int] = {}
        self._title = "GPU profile: its block has not ended"
        self._totals: dict[Label, Measurement] = {}

    def _add(self, label: Label, new: Measurement) -> None:
        old = self._totals.get(label, Measurement(calls=0))
        self._totals[label] = Measurement(*map(operator.add, old, new))

    def _finish(self, period: float, untimed: Sequence[str]) -> None:
        """`period` is the seconds of one tick, or 0 if timestamps are of no use."""
        namesakes = Counter(label.name for label in self._totals)
        seconds = {}
        for label, total in self._totals.items():
            name = label.name
            if label.module and namesakes[name] > 1:
                name = f"{label.module}.{name}"
            self.calls[name] = total.calls
            stamped = total.ticks * period if period else total.seconds_around_ticks
            seconds[name] = stamped + total.seconds
        self.seconds = dict(sorted(seconds.items(), key=lambda item: -item[1]))
        self._title = f"GPU profile: {_duration(sum(seconds.values()))}"
        if not period:
            self._title += (
                ", by the clock around a submit and a wait for each call, as the "
                "device lacks the feature timestamp-query, or its timestamps are wrong"
            )
        if untimed:
            self._title += f". Not timed: {'; '.join(untimed)}"

    def _grid(self) -> list[tuple[str, ...]]:
        total = sum(self.seconds.values())
        grid: list[tuple[str, ...]] = [_HEADINGS]
        for name, seconds in self.seconds.items():
            calls = self.calls[name]
            each = _duration(seconds / (calls or 1))
            share = f"{seconds / (total or 1):.0%}"
            grid.append((name, f"{calls:,}", _duration(seconds), each, share))
        return grid

    def __repr__(self) -> str:
        return table.as_text(self._title, self._grid(), text_columns=[0])

    def _repr_html_(self) -> str:
        return table.as_html(self._title, self._grid())


def _duration(seconds: float) -> str:
    return f"{seconds * 1e3:,.3f} ms"


@contextlib.contextmanager
def profile(device: Device) -> Iterator[Profile]:
    """Time each of our calls on the GPU, from any thread. The host waits for each."""
    commands = commands_of(device)
    submitter = commands.submitter
    result = Profile()
    with commands.lock:
        commands.submit()
        timer = submitter.timer or Timer(device, commands.staging(), submitter.send)
        timer.listeners.append(result._add)
        submitter.timer = timer
        earlier_passes = commands.guard.passes

    def end() -> None:
        with commands.lock:
            try:
                commands.submit()
            finally:
                timer.listeners.remove(result._add)
                if not timer.listeners:
                    submitter.timer = None
                untimed = [f"any calls of {each}" for each in commands.turns.others()]
                if own_passes := commands.guard.passes - earlier_passes:
                    untimed.insert(0, f"{own_passes} of your own passes")
                result._finish(timer.period(), untimed)

    with ending(end):
        yield result
