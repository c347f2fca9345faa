"""The block `gpu.profile`, and its table."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Iterator

from ..codecs import table
from .binding.batches import ending
from .commands.ordering import commands_of
from .commands.timing import Label
from .device.native import Device

_HEADINGS = "", "calls", "GPU time", "each", "share"


class Profile:
    """What the GPU did for our calls in a block. It is filled at the block's end."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        """By entry point, pass or transfer, longest first."""
        self.calls: dict[str, int] = {}
        self._title = "GPU profile: its block has not ended"
        self._totals: dict[tuple[str, str], tuple[int, int, float]] = {}

    def _add(self, label: Label, ticks: int, seconds: float) -> None:
        name, module, calls = label
        old = self._totals.get((name, module), (0, 0, 0.0))
        self._totals[name, module] = old[0] + calls, old[1] + ticks, old[2] + seconds

    def _finish(self, period: float, untimed: list[str]) -> None:
        namesakes = Counter(name for name, _ in self._totals)
        seconds = {}
        for (name, module), (calls, ticks, by_clock) in self._totals.items():
            key = f"{module}.{name}" if module and namesakes[name] > 1 else name
            self.calls[key], seconds[key] = calls, ticks * period + by_clock
        self.seconds = dict(sorted(seconds.items(), key=lambda item: -item[1]))
        self._title = f"GPU profile: {_duration(sum(seconds.values()))}"
        if not period:
            self._title += (
                ", by the clock around a submit and a wait for each call, as the "
                "device lacks the feature timestamp-query"
            )
        if untimed:
            self._title += f". Not timed: {'; '.join(untimed)}"

    def _grid(self) -> list[tuple[str, ...]]:
        total = sum(self.seconds.values())
        grid: list[tuple[str, ...]] = [_HEADINGS]
        for name, seconds in self.seconds.items():
            calls, share = self.calls[name], f"{seconds / (total or 1):.0%}"
            each = _duration(seconds / (calls or 1))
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
    commands, result = commands_of(device), Profile()
    with commands.lock:
        timer, own_passes = commands.start_timer(), commands.guard.passes
        timer.listeners.append(result._add)

    def end() -> None:
        with commands.lock:
            try:
                commands.submit()
            finally:
                timer.listeners.remove(result._add)
                commands.timer = timer if timer.listeners else None
                untimed = [f"any calls of {each}" for each in commands.turns.others()]
                if count := commands.guard.passes - own_passes:
                    untimed.insert(0, f"{count} of your own passes")
                result._finish(timer.period(), untimed)

    with ending(end):
        yield result
