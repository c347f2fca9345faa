"""Commands, as plain data."""

from __future__ import annotations

import numbers
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from ..device import native
from ..device.native import Device
from ..device.resources import Mode, Pieces, Resource, Use, Uses
from .regions import ByteRegion

COMMAND_COST = 4 << 10
"""Bytes to reckon for a command, until the GPU has done it."""


class Slots(NamedTuple):
    """The items of a dynamic variable."""

    names: tuple[str, str]
    """What the group's shader and the pipeline's call the variable."""
    where: str
    offsets: range

    def offset(self, indices: Mapping[str, Any]) -> int:
        (offered, wanted), where, offsets = self
        index = indices[offered] if offered in indices else indices.get(wanted)
        if index is None:
            raise TypeError(f"{where} is dynamic: pass {wanted}=<index>")
        is_index = type(index) is int or isinstance(index, numbers.Integral)
        if is_index and 0 <= index < len(offsets):
            return offsets[index]  # type: ignore[no-any-return]
        raise (IndexError if is_index else TypeError)(
            f"{where}: expected an index from 0 to {len(offsets) - 1}, got {index!r}"
        )


class BindGroup(Uses):
    """`uses` and `handles` go by binding number; a handle is a view or a sampler.

    `dynamic` has the numbers that take a dynamic offset, in order. One without slots
    is ours, for a uniform that changes.
    """

    def __init__(
        self,
        device: Device,
        index: int,
        layout: Any,
        uses: Mapping[int, Use],
        handles: Mapping[int, Any],
        dynamic: Mapping[int, Slots | None],
    ) -> None:
        super().__init__(uses.values())
        self.index, self.dynamic, self.by_number = index, [*dynamic], uses
        self.slots = [*dynamic.values()] if any(dynamic.values()) else []
        self.zeros = (0,) * len(dynamic)
        self.uniforms = [
            (use.resource, use.start, use.end - use.start, number)
            for number, use in uses.items()
            if use.mode == Mode.UNIFORM
        ]
        self._device, self._layout, self._handles = device, layout, handles
        self._moved: tuple[object, Any] = None, None
        self.raw = self._create(None, {})

    def at(self, indices: Mapping[str, Any]) -> tuple[int, ...]:
        """The dynamic offsets for the index that was given for each variable."""
        if not self.slots:
            return self.zeros
        return tuple([each.offset(indices) if each else 0 for each in self.slots])

    def _create(self, arena: Any, moved: Mapping[int, int]) -> Any:
        resources = {
            number: {
                "buffer": arena if number in moved else resource.raw,
                "offset": moved.get(number, start),
                "size": end - start,
            }
            for number, (resource, start, end, *_) in self.by_number.items()
        }
        with native.blaming(f"@group({self.index})"):
            given = {**resources, **self._handles}
            return native.bind_group(self._device, self._layout, given)

    def moved_to(self, arena: Any, moved: Mapping[int, int]) -> Any:
        """A GPUBindGroup with these binding numbers at these offsets of `arena`."""
        known, raw = self._moved
        if known != (arena, moved):
            raw = self._create(arena, moved)
            self._moved = (arena, moved), raw
        return raw

    def release(self) -> None:
        self.raw, self._moved = None, (None, None)


class ForeignGroup(NamedTuple):
    """A GPUBindGroup of the user's, of whose resources we know nothing."""

    index: int  # type: ignore[assignment]
    raw: Any
    uniforms: Sequence[Any] = ()


Setting: TypeAlias = tuple[BindGroup, tuple[int, ...]]
"""A bind group with its dynamic offsets."""
Settings: TypeAlias = Sequence[Setting]


class Plan(Uses):
    """A GPU pipeline and its bind groups.

    `unused` has the (group, binding) numbers that the entry points do not reach, and
    `kept` the numbers of the groups that the user's pass has bound already.
    """

    module = ""
    """Tells entry points of one name apart, in a profile."""

    def __init__(
        self,
        raw: Any,
        where: str,
        bind_groups: Sequence[BindGroup],
        unused: Collection[tuple[int, int]] = (),
        kept: Collection[int] = (),
    ) -> None:
        super().__init__(use for each in bind_groups for use in each.uses)
        self.raw, self.where, self.unused, self.kept = raw, where, unused, kept
        self.settings: Settings = [(each, each.zeros) for each in bind_groups]
        self.writes = {u.resource.mark for u in self.uses if u.mode == Mode.WRITE}
        marks = [use.resource.mark for use in self.uses]
        self.has_rivals = any(marks.count(mark) > 1 for mark in self.writes)
        """Whether it writes a resource that it binds twice."""
        sizes = (size for each in bind_groups for _, _, size, _ in each.uniforms)
        self.cost = COMMAND_COST + sum(sizes)

    def reached(self, settings: Settings) -> Iterator[Use]:
        """What a command with these settings reads and writes."""
        for bind_group, offsets in settings[: len(self.settings)]:
            shifts = dict(zip(bind_group.dynamic, offsets, strict=True))
            for number, use in bind_group.by_number.items():
                if (bind_group.index, number) not in self.unused:
                    yield use.shifted(shifts[number]) if number in shifts else use


class Inputs(Uses):
    """What a command takes besides groups. `buffers` go by slot, or as "indices"."""

    def __init__(self, buffers: Mapping[int | str, Use], indirect: Use | None) -> None:
        super().__init__([*buffers.values(), *([indirect] if indirect else [])])
        self.buffers, self.indirect = buffers, indirect

    def set_on(self, encoder: Any) -> None:
        for slot, (resource, start, end, _, _, format) in self.buffers.items():
            if format:
                encoder.set_index_buffer(resource.raw, format, start, end - start)
            else:
                encoder.set_vertex_buffer(slot, resource.raw, start, end - start)


class Formats(NamedTuple):
    """What a render pipeline and its pass must agree on."""

    colors: tuple[str, ...]
    depth: str | None
    samples: int

    def __str__(self) -> str:
        colors = ", ".join(self.colors)
        return f"colour [{colors}], depth {self.depth} and sample count {self.samples}"

    def without_srgb(self) -> Formats:
        return self._replace(colors=tuple(c.removesuffix("-srgb") for c in self.colors))


class Scope(Uses):
    """A pass as the user sees it. It may be encoded in several parts."""

    is_split = False
    """Whether it is known to need several."""
    is_querying = False
    is_urgent = False
    """Whether its end submits: the user could see it wait, or only wgpu checks it."""
    formats: Formats | None = None
    knows_srgb = False
    """A GPUTextureView does not tell."""

    def __init__(
        self, method: str, descriptor: Mapping[str, Any], targets: Sequence[Use] = ()
    ) -> None:
        super().__init__(targets)
        self.method, self.descriptor = method, descriptor
        self.errors: list[Exception] | None = []
        """Of its refused commands, to raise at its end. None if no end will come."""
        attachments = descriptor.get("color_attachments") or ()
        attachments = *attachments, descriptor.get("depth_stencil_attachment") or {}
        self.discards = any("discard" in each.values() for each in attachments)

    def part(self, is_first: bool, is_last: bool) -> Mapping[str, Any]:
        """The descriptor of one part. The attachments carry over from part to part."""
        if not self.descriptor or (is_first and is_last):
            return self.descriptor

        def attachment(given: Mapping[str, Any]) -> dict[str, Any]:
            operations = ["load"] * (not is_first) + ["store"] * (not is_last)
            return {**given} | {
                key: operation
                for operation in operations
                for key in given
                if key.endswith(f"{operation}_op") and given[key]
            }

        part = dict(self.descriptor)
        if colors := part.get("color_attachments"):
            part["color_attachments"] = [*map(attachment, colors)]
        if depth := part.get("depth_stencil_attachment"):
            part["depth_stencil_attachment"] = attachment(depth)
        if not is_first and (writes := dict(part.pop("timestamp_writes", None) or {})):
            writes.pop("beginning_of_pass_write_index", None)
            if "end_of_pass_write_index" in writes:
                part["timestamp_writes"] = writes
        return part


Arguments: TypeAlias = tuple[Any, ...]
"""Those of a call of wgpu's."""
State: TypeAlias = Mapping[str, Arguments]
"""The viewport and its kin, by the method that sets each."""
Setup: TypeAlias = tuple[Plan, Settings, Mapping[int, bytes] | None]
"""The last part is the immediates, by offset."""
Work: TypeAlias = tuple[
    Literal["work"], Scope, Setup, Inputs | None, State | None, str, Arguments
]
"""A dispatch or a draw."""
Command: TypeAlias = (
    Work
    | tuple[Literal["write"], Resource, Pieces]
    | tuple[Literal["clear"], Resource, int, int]
    | tuple[Literal["copy"], Resource | bytes, ByteRegion, Resource, ByteRegion]
    | tuple[Literal["begin", "end"], Scope]
    | tuple[Literal["pass"], Scope, State, str, Arguments]
    | tuple[Literal["encoder"], str, Arguments, Mapping[str, Any]]
)
"""The last two are wgpu's other calls, on a pass and on a command encoder."""


def describe(command: Command) -> tuple[str, Scope | None]:
    """Its name for an error, and its pass."""
    match command:
        case ("work", scope, (plan, _, _), _, _, method, _):
            return f"{plan.where}: {method}", scope
        case ("pass", scope, _, method, _):
            return method, scope
        case ("begin" | "end", scope):
            return scope.method, scope
        case ("encoder", method, _, _):
            return method, None
    return f"a buffer's {command[0]}", None
