# wgsl-codegen runtime: copied into generated packages, where edits are lost.
"""What compute and render pipelines share: their layout, and setting their groups."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from typing import Any

from ..memory import describe, round_up
from . import native
from .bindings import Binding
from .group import Group, GroupLayout, realize, require_counts, slots_for
from .native import Device, Pass
from .shader import EntryPoint


def _merge(entries: Sequence[EntryPoint]) -> list[Binding]:
    """One variable for each slot, even if the stages come from different modules."""
    slots: dict[tuple[int, int], Binding] = {}
    for variable in (b for entry in entries for b in entry.layout_bindings()):
        slot = variable.group, variable.binding
        other = slots.setdefault(slot, variable)
        if other is variable:
            continue
        if (other.entry, other.signature) != (variable.entry, variable.signature):
            raise TypeError(
                f"{other.name} and {variable.name} share @group({slot[0]}) "
                f"@binding({slot[1]}) in one pipeline, but their types differ"
            )
        slots[slot] = copy.copy(other)
        stages = {*other.stages.split("|"), *variable.stages.split("|")}
        slots[slot].stages = "|".join(sorted(stages))
    return list(slots.values())


class Pipeline:
    raw: Any
    """The GPUComputePipeline or GPURenderPipeline."""

    def __init__(self, device: Device, entries: Sequence[EntryPoint]) -> None:
        self.device = device
        self._where = where = " and ".join(entry.name for entry in entries)
        for entry in entries:
            native.require_features(device, entry.shader.features, entry.name)
        bindings = _merge(entries)
        for variable in bindings:
            variable.require_backend(device)
        require_counts(device, bindings, where)
        count = max((variable.group + 1 for variable in bindings), default=0)
        native.require_limit(
            device, "max-bind-groups", count, f"{where}: its group count"
        )
        # A gap in the group numbers gets an empty layout, which needs no bind group.
        layouts = [
            GroupLayout(b for b in bindings if b.group == i) for i in range(count)
        ]
        self._layouts = {
            i: layout for i, layout in enumerate(layouts) if layout.bindings
        }

        self._immediate = next((e.immediate for e in entries if e.immediate), None)
        size = round_up(4, self._immediate.type.size or 0) if self._immediate else 0
        native.require_limit(
            device, "max-immediate-size", size, f"{where}: var<immediate>"
        )
        self._keywords = {b.name for b in bindings if b.dynamic}
        self._keywords |= {self._immediate.name} if self._immediate else set()
        self._layout = device.create_pipeline_layout(
            bind_group_layouts=[layout.create(device, where) for layout in layouts],
            immediate_size=size,
        )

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
        encoder.set_pipeline(self.raw)
        count = 0
        for index, layout in self._layouts.items():
            if index in by_index:
                count += 1
                slots = slots_for(layout, named) if layout.dynamic else ()
                realize(layout, by_index[index]).set(encoder, *slots)
            elif stray := [b.name for b in layout.dynamic if b.name in named]:
                raise TypeError(
                    f"{self._where}: {stray[0]}= needs Group{index} as well"
                )
        immediate = self._immediate
        if immediate and immediate.name in named:
            data = immediate.type.pack(named[immediate.name], immediate.name)
            size = round_up(4, len(data))
            encoder.set_immediates(0, data.ljust(size, b"\0"), 0, size)
        return count
