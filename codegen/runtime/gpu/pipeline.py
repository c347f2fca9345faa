"""What compute and render pipelines share: their layout, and setting their groups."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..codecs.ndarrays import describe, round_up
from . import native
from .bind_groups import Conflict, GroupLayout, require_counts, slots_for
from .bindings import Binding
from .group import Group, realize
from .native import Device, Pass
from .shader import EntryPoint, Immediate

_STAGES = ("VERTEX", "FRAGMENT", "COMPUTE")


def _merge(entries: Sequence[EntryPoint], exact: bool) -> list[Binding]:
    """One variable for each slot, even if the stages come from different modules."""
    slots: dict[tuple[int, int], Binding] = {}
    for variable in (b for entry in entries for b in entry.layout_bindings(exact)):
        slot = variable.group, variable.binding
        other = slots.setdefault(slot, variable)
        if other is variable:
            continue
        if (other.entry, other.signature) != (variable.entry, variable.signature):
            raise TypeError(
                f"{other.name} and {variable.name} share @group({slot[0]}) "
                f"@binding({slot[1]}) in one pipeline, but their types differ"
            )
        stages = {*other.stages.split("|"), *variable.stages.split("|")}
        slots[slot] = other.seen_by(s for s in _STAGES if s in stages)
    return list(slots.values())


def _immediate_of(entries: Sequence[EntryPoint]) -> Immediate | None:
    found = {(i.name, i.type.signature): i for e in entries if (i := e.immediate)}
    if len(found) > 1:
        raise TypeError(
            f"var<immediate> {' and '.join(name for name, _ in found)} would share "
            "their bytes in one pipeline. Join them in one struct that both stages use"
        )
    return next(iter(found.values()), None)


class Pipeline:
    """`create` makes wgpu's pipeline from a pipeline layout."""

    def __init__(
        self,
        device: Device,
        entries: Sequence[EntryPoint],
        create: Callable[[Any], Any],
        exact: bool = False,
    ) -> None:
        self.device, self._entries, self._create = device, entries, create
        self._where = where = " and ".join(entry.name for entry in entries)
        self._is_exact, bindings = exact, _merge(entries, exact)
        for variable in bindings:
            variable.require_backend(device)
        require_counts(device, bindings, where)
        count = max((variable.group + 1 for variable in bindings), default=0)
        native.require_limit(device, "max-bind-groups", count, f"{where}: its groups")
        # A gap in the group numbers gets an empty layout, which needs no bind group.
        layouts = [
            GroupLayout(b for b in bindings if b.group == i) for i in range(count)
        ]
        self._layouts = {i: each for i, each in enumerate(layouts) if each.bindings}

        self._immediate = immediate = _immediate_of(entries)
        size = round_up(4, immediate.type.size or 0) if immediate else 0
        native.require_limit(device, "max-immediate-size", size, f"{where}: immediates")
        groups = [group for entry in entries for group in entry.shader.groups.values()]
        self._keywords = {
            b.name for group in groups for b in group._bindings if b.dynamic
        }
        self._keywords |= {immediate.name} if immediate else set()
        with native.blaming(where):
            self.raw = create(
                device.create_pipeline_layout(
                    bind_group_layouts=[each.create(device, where) for each in layouts],
                    immediate_size=size,
                )
            )
        """The GPUComputePipeline or GPURenderPipeline."""

    @functools.cached_property
    def _exact(self) -> Pipeline:
        """A twin that binds only what it uses, for groups that hold a resource twice:
        one entry point writes a texture, say, and the next reads it by another name."""
        return Pipeline(self.device, self._entries, self._create, exact=True)

    def _set(
        self, encoder: Pass, groups: Sequence[Group], named: Mapping[str, Any]
    ) -> int:
        """Gives the number of the pipeline's groups that were among `groups`."""
        if not self._keywords.issuperset(named):
            raise TypeError(
                f"{self._where} has no dynamic or immediate variable named "
                f"{min(named.keys() - self._keywords)}"
            )
        by_index: dict[int, list[Group]] = {}
        for group in groups:
            if not hasattr(group, "_realized"):
                raise TypeError(
                    f"{self._where}: expected a Group, got {describe(group)}"
                )
            if group._device is not self.device:
                raise ValueError(f"{self._where}: the group belongs to another device")
            by_index.setdefault(group._index, []).append(group)
        chosen = []
        for index, layout in self._layouts.items():
            if index in by_index:
                try:
                    chosen.append((realize(layout, by_index[index]), layout))
                except Conflict:
                    if self._is_exact:
                        raise
                    return self._exact._set(encoder, groups, named)
            elif stray := [b.name for b in layout.dynamic if b.name in named]:
                raise TypeError(
                    f"{self._where}: {stray[0]}= needs Group{index} as well"
                )
        encoder.set_pipeline(self.raw)
        for bind_group, layout in chosen:
            bind_group.set(
                encoder, *(slots_for(layout, named) if layout.dynamic else ())
            )
        immediate = self._immediate
        if immediate and immediate.name in named:
            data = immediate.type.pack(named[immediate.name], immediate.name)
            size = round_up(4, len(data))
            encoder.set_immediates(0, data.ljust(size, b"\0"), 0, size)
        return len(chosen)
