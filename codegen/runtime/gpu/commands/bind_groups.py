"""A GPUBindGroup, with what a pass needs to know about it."""

from __future__ import annotations

import numbers
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from ..device import native
from ..device.state import DeviceState
from ..device.trackers import Tracker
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
        uses, watched = [], []
        self.uniforms: list[tuple[int, Use]] = []
        """Each with its binding number."""
        self.writes: set[Tracker] = set()
        self._zeros: tuple[int, ...] = ()
        for binding, _, resource, use in entries:
            if use is None:
                continue
            uses.append(use)
            watched.append((resource, use.where))
            if use.position >= 0:
                self._zeros += (0,)
            if use.mode == Mode.UNIFORM:
                self.uniforms.append((binding, use))
            elif use.mode == Mode.WRITE:
                self.writes.add(use.tracker)
        super().__init__(uses, watched)
        self.index, self.slots = index, slots
        self._state, self._layout, self._entries = state, layout, entries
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

    def setting(self, indices: Mapping[str, Any]) -> Setting:
        """With the dynamic offsets for the index that was given for each variable."""
        offsets = self._zeros
        for position, (wanted, offered), where, choices in self.slots:
            index = indices[offered] if offered in indices else indices.get(wanted)
            if type(index) is not int or not 0 <= index < len(choices):
                index = _checked_index(index, wanted, where, len(choices))
            if len(offsets) == 1:
                return self, (choices[index],)
            offsets = offsets[:position] + (choices[index],) + offsets[position + 1 :]
        return self, offsets

    def redirected(self, moved: Mapping[int, tuple[Any, int]]) -> Any:
        """A GPUBindGroup with other buffers and offsets at these binding numbers."""
        known, raw = self._redirected
        if moved != known:
            raw = self._create(moved)
            self._redirected = dict(moved), raw
        return raw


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
