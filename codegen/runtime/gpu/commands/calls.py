"""A `Call` is a pipeline with its bind groups, checked once and then used many times.

It has all of a dispatch or a draw but the counts, the buffers and the uniforms' values.
"""

from __future__ import annotations

import functools
import numbers
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from ..device import native
from ..device.host import Window
from ..device.native import Device, RawPipeline, wgpu
from ..device.resources import EVERYTHING, Mode, Use, UseList
from .arena import Arena

COMMAND_COST = 4 << 10
"""Bytes to reckon for a command, until the GPU has done it."""
Indices: TypeAlias = Mapping[str, object]
"""The index that the user gave for each dynamic variable, by name."""
Windows: TypeAlias = Sequence[Window]


class DynamicItems(NamedTuple):
    """The items of a variable with the hint `dynamic`."""

    name: str
    """As the bind group's layout has it, even if the group is another shader's."""
    where: str
    offsets: range

    def offset(self, indices: Indices) -> int:
        """The byte offset of the item that `indices` chooses."""
        index = indices.get(self.name)
        if index is None:
            advice = f"pass {self.name}=<index>"
            raise TypeError(f"{self.where} is dynamic: {advice}")
        if type(index) is not int:
            if not isinstance(index, numbers.Integral):
                raise TypeError(self._wrong(index))
            index = int(index)
        if not 0 <= index < len(self.offsets):
            raise IndexError(self._wrong(index))
        return self.offsets[index]

    def _wrong(self, index: object) -> str:
        last = len(self.offsets) - 1
        return f"{self.where}: expected an index from 0 to {last}, got {index!r}"


class BufferEntry(NamedTuple):
    """A buffer in a bind group."""

    use: Use
    has_dynamic_offset: bool = False
    """It has one for its `items`, or else because we gave the layout one."""
    items: DynamicItems | None = None


class TextureEntry(NamedTuple):
    use: Use
    view: wgpu.GPUTextureView


Entry: TypeAlias = "BufferEntry | TextureEntry | wgpu.GPUSampler"


class BindGroup(UseList):
    """A GPUBindGroup. For each uniform on the host, it binds the arena instead.

    A command picks a window for each buffer that is on the host or has a dynamic
    offset. `entries` goes by binding number, and the windows have that order too.
    """

    is_stale = False
    """Whether a resource has since left the host, or has been destroyed."""

    def __init__(
        self,
        device: Device,
        arena: Arena,
        index: int,
        layout: wgpu.GPUBindGroupLayout,
        entries: Mapping[int, Entry],
    ) -> None:
        self.index = index
        """The number of its `@group`."""
        self.uses_by_binding = {
            number: entry.use
            for number, entry in entries.items()
            if isinstance(entry, BufferEntry | TextureEntry)
        }
        super().__init__(self.uses_by_binding.values())
        self._device = device
        self._arena = arena
        self._layout = layout
        self._entries = entries
        self.on_host = {
            number for number, use in self.uses_by_binding.items() if use.resource.host
        }
        self.windowed = {
            number: entry
            for number, entry in sorted(entries.items(), key=lambda item: item[0])
            if isinstance(entry, BufferEntry)
            and (entry.has_dynamic_offset or number in self.on_host)
        }
        self.first_windows = [self._window(e.use, 0) for e in self.windowed.values()]
        """The windows at index 0 of each dynamic variable."""
        self.has_items = any(entry.items for entry in self.windowed.values())
        for number in self.on_host:
            size = self.uses_by_binding[number].size
            if size > arena.capacity:
                arena.grow(size)
            arena.bind_groups.add(self)
        self._fixed_offsets = {
            number: 0
            for number, entry in self.windowed.items()
            if not entry.has_dynamic_offset
        }
        self._latest: wgpu.GPUBindGroup | None = self._create(self._fixed_offsets)
        self.raw = None if self._fixed_offsets else self._latest
        """None if a command must ask `remade` for the GPUBindGroup."""

    @functools.cached_property
    def possible_writes(self) -> Sequence[Use]:
        """What a command with this bind group could write, at any dynamic offsets."""
        return [
            use._replace(end=EVERYTHING) if number in self.windowed else use
            for number, use in self.uses_by_binding.items()
            if use.mode == Mode.WRITE
        ]

    def _window(self, use: Use, offset: int) -> Window:
        start = use.start + offset
        if use.resource.host:
            return use.resource.host_window(start, use.size, self._arena.alignment)
        return Window(start, offset)

    def windows(self, indices: Indices) -> Windows:
        """The windows for the index that was given for each dynamic variable."""
        if not self.has_items:
            return self.first_windows
        windows = list(self.first_windows)
        for position, entry in enumerate(self.windowed.values()):
            if entry.items:
                windows[position] = self._window(entry.use, entry.items.offset(indices))
        return windows

    def offsets(self, indices: Indices) -> list[int]:
        """The dynamic offsets for those indices, if no uniform is on the host."""
        offsets = []
        for entry in self.windowed.values():
            offsets.append(entry.items.offset(indices) if entry.items else 0)
        return offsets

    def _create(self, fixed_offsets: Mapping[int, int]) -> wgpu.GPUBindGroup:
        resources: dict[int, object] = {}
        for number, entry in self._entries.items():
            if isinstance(entry, TextureEntry):
                resources[number] = entry.view
            elif not isinstance(entry, BufferEntry):
                resources[number] = entry
            elif number in self.on_host:
                offset = fixed_offsets.get(number, 0)
                resources[number] = _range(self._arena.raw, offset, entry.use.size)
            else:
                use = entry.use
                resources[number] = _range(use.resource.buffer, use.start, use.size)
        with native.blaming(f"@group({self.index})"):
            return native.bind_group(self._device, self._layout, resources)

    def remade(self, offsets: Sequence[int]) -> tuple[wgpu.GPUBindGroup, list[int]]:
        """The GPUBindGroup and its dynamic offsets, for the windows at `offsets`.

        It is made anew after the arena has grown. So it is, too, for each new value of
        a uniform that is on the host, if the layout has no dynamic offset for it.
        """
        fixed_offsets = {}
        dynamic_offsets = []
        for (number, entry), offset in zip(self.windowed.items(), offsets, strict=True):
            if entry.has_dynamic_offset:
                dynamic_offsets.append(offset)
            else:
                fixed_offsets[number] = offset
        if self._latest is None or fixed_offsets != self._fixed_offsets:
            self._latest = None  # so that Ctrl-C cannot leave it with other offsets
            self._fixed_offsets = fixed_offsets
            self._latest = self._create(fixed_offsets)
        if not fixed_offsets:
            self.raw = self._latest
        return self._latest, dynamic_offsets

    def evict(self) -> None:
        self.is_stale = True

    def forget_arena(self) -> None:
        self.raw = None
        self._latest = None

    def release(self) -> None:
        super().release()
        self.forget_arena()
        self._entries = {}


def _range(buffer: wgpu.GPUBuffer, offset: int, size: int) -> dict[str, object]:
    return {"buffer": buffer, "offset": offset, "size": size}


class Binding:
    """A bind group of a call. `span` picks its part of a command's offsets."""

    __slots__ = ("group", "span")

    def __init__(self, group: BindGroup, span: slice) -> None:
        self.group = group
        self.span = span


class BindingPoint(NamedTuple):
    """The numbers of a variable's `@group` and `@binding`."""

    group: int
    binding: int


class Call(UseList):
    """A GPU pipeline and its bind groups. `where` names it in errors and profiles.

    `unused` has what the bind groups hold but the entry points do not reach.
    """

    module = ""
    """The shader's name, which tells entry points of one name apart in a profile."""
    bindings_to_set: Sequence[Binding]
    """On the user's own pass, those that the pass does not have from earlier calls."""

    def __init__(
        self,
        pipeline: RawPipeline,
        where: str,
        bind_groups: Sequence[BindGroup],
        unused: Collection[BindingPoint] = (),
    ) -> None:
        super().__init__(use for group in bind_groups for use in group.uses)
        self.pipeline = pipeline
        self.where = where
        self.unused = unused
        self.bindings: list[Binding] = []
        windows: list[Window] = []
        for group in bind_groups:
            start = len(windows)
            windows += group.first_windows
            self.bindings.append(Binding(group, slice(start, len(windows))))
        self.windows: Windows = tuple(windows)
        """Those of all its bind groups, at index 0 of each dynamic variable."""
        self.windowed_bindings = [each for each in self.bindings if each.group.windowed]
        """The bindings that can change between two commands with this call."""
        self.only_windowed = None
        """The bind group that has all the windows, if there is such a one."""
        if len(self.windowed_bindings) == 1:
            self.only_windowed = self.windowed_bindings[0].group
        self.bind_groups = tuple(bind_groups)
        self.group_numbers = {group.index for group in bind_groups}
        self.spans = {binding.group: binding.span for binding in self.bindings}
        self.written = {u.resource.mark for u in self.uses if u.mode == Mode.WRITE}
        marks = [use.resource.mark for use in self.uses]
        self.has_rivals = any(marks.count(mark) > 1 for mark in self.written)
        """Whether it writes a resource that it binds twice."""
        self.cost = COMMAND_COST + sum(len(window.data) for window in windows)

    def windows_at(self, indices: Indices) -> Windows:
        """Those for the index that was given for each dynamic variable."""
        windows: list[Window] = []
        for binding in self.windowed_bindings:
            windows += binding.group.windows(indices)
        return tuple(windows)

    def reached(self, windows: Windows) -> Iterator[Use]:
        """What a command with these windows reads and writes."""
        for binding in self.bindings:
            group = binding.group
            chosen = dict(zip(group.windowed, windows[binding.span], strict=True))
            for number, use in group.uses_by_binding.items():
                if BindingPoint(group.index, number) in self.unused:
                    continue
                yield use.moved_to(chosen[number].start) if number in chosen else use
