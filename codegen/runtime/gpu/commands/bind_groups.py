"""A GPUBindGroup, with what a pass needs to know about it."""

from __future__ import annotations

import numbers
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from ..device import native
from ..device.state import DeviceState
from ..device.trackers import Tracker
from .streams import Stream
from .uses import Mode, Use, UseList


class Slots(NamedTuple):
    """The items of a dynamic variable."""

    position: int
    """Among the bind group's dynamic offsets."""
    names: tuple[str, str]
    """What the pipeline's shader and the group's call the variable."""
    where: str
    offsets: range


class Entry(NamedTuple):
    binding: int
    resource: Any
    """As `create_bind_group` takes it."""
    watched: Any
    """The buffer or texture that must stay usable; None for a sampler."""
    use: Use | None


class BindGroup(UseList):
    def __init__(
        self,
        state: DeviceState,
        index: int,
        layout: Any,
        entries: Sequence[Entry],
        slots: Sequence[Slots] = (),
    ) -> None:
        used = [(entry, entry.use) for entry in entries if entry.use]
        super().__init__(
            [use for _, use in used],
            [(entry.watched, use.where) for entry, use in used],
        )
        self.index, self.slots = index, slots
        self._state, self._layout, self._entries = state, layout, entries
        self._uniforms = [
            (use.tracker, *use.span, use.position, entry.binding)
            for entry, use in used
            if use.mode == Mode.UNIFORM
        ]
        self.writes = {use.tracker for use in self.uses if use.mode == Mode.WRITE}
        self.zeros = (0,) * sum(use.position >= 0 for use in self.uses)
        """Its dynamic offsets if no variable takes an index."""
        self.token = object()
        """Stands for this bind group without keeping its resources alive."""
        self.cleared_with: list[object] = []
        """The tokens of the bind groups that it was last found not to conflict with."""
        self.require_usable(state.destroyed)
        self.raw = self._create({})
        self._redirected: tuple[object, Any] = None, None

    def _create(self, moved: Mapping[int, tuple[Any, int]]) -> Any:
        entries = []
        for binding, resource, _, _ in self._entries:
            if binding in moved:
                chunk, offset = moved[binding]
                resource = {"buffer": chunk, "offset": offset, "size": resource["size"]}
            entries.append({"binding": binding, "resource": resource})
        with native.blaming(f"@group({self.index})"):
            return self._state.device.create_bind_group(
                layout=self._layout, entries=entries
            )

    def offsets(self, indices: Mapping[str, Any]) -> tuple[int, ...]:
        """The dynamic offsets, from the index that was given for each variable."""
        offsets = list(self.zeros)
        for position, (wanted, offered), where, choices in self.slots:
            index = indices.get(offered, indices.get(wanted))
            if type(index) is not int or not 0 <= index < len(choices):
                index = _checked_index(index, wanted, where, len(choices))
            offsets[position] = choices[index]
        return tuple(offsets)

    def redirect(
        self, offsets: tuple[int, ...], streams: Mapping[Tracker, Stream]
    ) -> tuple[Any, Sequence[int]]:
        """The GPUBindGroup and offsets that show each uniform's present value."""
        moved: dict[int, tuple[Any, int]] = {}
        shifted = list(offsets)
        for tracker, start, end, position, binding in self._uniforms:
            stream = streams.get(tracker)
            if stream is None:
                continue
            if position < 0:
                moved[binding] = stream.place(start, end)
            else:
                shift = offsets[position]
                chunk, shifted[position] = stream.place(start + shift, end + shift)
                moved[binding] = chunk, 0
        if not moved:
            return self.raw, offsets
        known, raw = self._redirected
        if moved != known:
            raw = self._create(moved)
            self._redirected = moved, raw
        return raw, shifted


Setting: TypeAlias = tuple[BindGroup, tuple[int, ...]]
"""A bind group with its dynamic offsets."""


def _checked_index(index: Any, name: str, where: str, count: int) -> int:
    if index is None:
        raise TypeError(f"{where} is dynamic: pass {name}=<index>")
    is_index = isinstance(index, numbers.Integral)
    if is_index and 0 <= index < count:
        return int(index)
    raise (IndexError if is_index else TypeError)(
        f"{where}: expected an index from 0 to {count - 1}, got {index!r}"
    )
