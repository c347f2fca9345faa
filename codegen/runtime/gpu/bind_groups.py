"""wgpu's bind groups and their layouts, made from a list of variables."""

from __future__ import annotations

import itertools
import numbers
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from . import native
from .bindings import Binding, Bound
from .native import USAGE, Device, Pass


class Conflict(ValueError):
    """One bind group would hold a resource both as writable and as something else."""


def for_pass(bindings: Sequence[Binding], compute: bool) -> list[Binding]:
    """Those of a group's variables that one kind of pass binds.

    wgpu counts all that a bind group holds as used. So a buffer that only a compute
    shader writes must be absent from the draw that takes it as vertices.
    """
    used = [variable for variable in bindings if variable.stages]
    if not any(variable.writable for variable in used):
        return used
    stages = ("COMPUTE",) if compute else ("VERTEX", "FRAGMENT")
    narrowed = (b.seen_by(s for s in stages if s in b.stages) for b in used)
    return [variable for variable in narrowed if variable.stages]


class GroupLayout:
    """The variables that make up one bind group layout, by binding number."""

    def __init__(self, bindings: Iterable[Binding]) -> None:
        self.bindings = sorted(bindings, key=lambda variable: variable.binding)
        self.dynamic = [variable for variable in self.bindings if variable.dynamic]
        self.has_rivals = len({b.binding for b in self.bindings}) < len(self.bindings)
        """Whether two variables share a binding number."""
        self.entries = [variable.layout_entry() for variable in self.bindings]
        self.key = repr([self.entries, [(b.name, b.signature) for b in self.bindings]])

    def create(self, device: Device, where: str) -> Any:
        with native.blaming(where):
            return device.create_bind_group_layout(label=where, entries=self.entries)


def require_counts(device: Device, bindings: Sequence[Binding], where: str) -> None:
    """Check the limits on how many variables of a kind there may be."""
    counts: Counter[tuple[str, str]] = Counter()
    for variable in bindings:
        for stage in variable.stages.split("|"):
            counts[variable.limit, f"in the {stage.lower()} stage"] += 1
        if variable.dynamic:
            space = variable.limit.split("-")[1]
            counts[f"max-dynamic-{space}-buffers-per-pipeline-layout", "in all"] += 1
    for (limit, scope), count in counts.items():
        what = f"{where}: the number of such variables {scope}"
        native.require_limit(device, limit, count, what)


class Realized:
    """A GPUBindGroup, with what `set_bind_group` needs to know about it."""

    def __init__(
        self, device: Device, index: int, layout: GroupLayout, bound: Sequence[Bound]
    ) -> None:
        pairs = list(zip(layout.bindings, bound, strict=True))
        where = f"@group({index})"
        require_counts(device, layout.bindings, where)
        _require_no_conflict(pairs)
        self._index = index
        self._dynamic = [b.where for b in layout.dynamic]
        self._offsets = [list(r.offsets) for b, r in pairs if b.dynamic]
        self._names = {r.watched: b.where for b, r in pairs if r.watched}
        self._watched = tuple(self._names)
        self._mappable = any(
            hasattr(raw, "map_state")
            and raw.usage & (USAGE["MAP_READ"] | USAGE["MAP_WRITE"])
            for raw in self._watched
        )
        self._require_usable()
        with native.blaming(where):
            self.raw = device.create_bind_group(
                layout=layout.create(device, where),
                entries=[
                    {"binding": b.binding, "resource": r.resource} for b, r in pairs
                ],
            )

    def _require_usable(self) -> None:
        for resource, where in self._names.items():
            native.require_usable(resource, where)

    def set(self, encoder: Pass, *slots: int) -> None:
        """`slots` has an index for each dynamic variable, by binding number."""
        for resource in self._watched:
            if resource.wgsl_destroyed or self._mappable:
                self._require_usable()
        if slots:
            offsets = list(map(_offset, self._dynamic, self._offsets, slots))
            encoder.set_bind_group(self._index, self.raw, offsets)
        else:
            encoder.set_bind_group(self._index, self.raw)

    def set_one(self, encoder: Pass, slot: int) -> None:
        """`set` for one dynamic variable, which a frame may call for each object."""
        offsets = self._offsets[0]
        for resource in self._watched:
            if resource.wgsl_destroyed or self._mappable:
                break
        else:
            if type(slot) is int and 0 <= slot < len(offsets):
                encoder.set_bind_group(self._index, self.raw, [offsets[slot]])
                return
        self.set(encoder, slot)


def _offset(where: str, offsets: Sequence[int], slot: Any) -> int:
    is_index = isinstance(slot, numbers.Integral)
    if is_index and 0 <= slot < len(offsets):
        return offsets[int(slot)]
    raise (IndexError if is_index else TypeError)(
        f"{where}: expected an index from 0 to {len(offsets) - 1}, got {slot!r}"
    )


def _require_no_conflict(pairs: Sequence[tuple[Binding, Bound]]) -> None:
    for (a, first), (b, second) in itertools.combinations(pairs, 2):
        # Two views of one texture may be different mip levels or layers.
        same = (
            first.watched is second.watched
            if a.signature
            else first.value is second.value
        )
        if same and a.writable != b.writable:
            raise Conflict(
                f"{a.where} and {b.where} are the same resource, which cannot be bound "
                "as both writable and read-only. If no one entry point uses both, pass "
                "the group to the pipeline's run(), record() or set()"
            )


def slots_for(layout: GroupLayout, named: Mapping[str, Any]) -> list[int]:
    """The index of each dynamic variable, from a pipeline call's keywords."""
    for variable in layout.dynamic:
        if variable.name not in named:
            raise TypeError(
                f"{variable.where} is dynamic: pass {variable.name}=<index>"
            )
    return [named[variable.name] for variable in layout.dynamic]
