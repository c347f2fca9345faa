# wgsl-codegen runtime: copied into generated packages, where edits are lost.
"""Bind groups whose variables have names."""

from __future__ import annotations

import numbers
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

from . import native
from .bindings import Binding, Bound
from .native import USAGE, Device, Pass


class GroupLayout:
    """The variables that make up one bind group layout, by binding number."""

    def __init__(self, bindings: Iterable[Binding]) -> None:
        self.bindings = sorted(bindings, key=lambda variable: variable.binding)
        self.dynamic = [variable for variable in self.bindings if variable.dynamic]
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

    __slots__ = ("_dynamic", "_index", "_mappable", "_offsets", "_watched", "raw")

    def __init__(
        self, device: Device, index: int, layout: GroupLayout, bound: Sequence[Bound]
    ) -> None:
        pairs = list(zip(layout.bindings, bound, strict=True))
        where = f"@group({index})"
        require_counts(device, layout.bindings, where)
        self._index = index
        self._dynamic = [b.where for b in layout.dynamic]
        self._offsets = [r.offsets for b, r in pairs if b.dynamic]
        self._watched = {r.watched: b.where for b, r in pairs if r.watched}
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
        for resource, where in self._watched.items():
            native.require_usable(resource, where)

    def set(self, encoder: Pass, *slots: int) -> None:
        """`slots` has an index for each dynamic variable, by binding number."""
        for resource in self._watched:
            if resource.wgsl_destroyed or self._mappable:
                self._require_usable()
        if not slots:
            encoder.set_bind_group(self._index, self.raw)
            return
        offsets = None
        if len(slots) == 1:  # the usual case, and worth a short cut
            try:
                offsets = [self._offsets[0][slots[0]]] if slots[0] >= 0 else None
            except (IndexError, TypeError):
                offsets = None
        if offsets is None:
            offsets = list(map(_offset, self._dynamic, self._offsets, slots))
        encoder.set_bind_group(self._index, self.raw, offsets)


def _offset(where: str, offsets: range, slot: Any) -> int:
    is_index = isinstance(slot, numbers.Integral)
    if is_index and 0 <= slot < len(offsets):
        return offsets[int(slot)]
    raise (IndexError if is_index else TypeError)(
        f"{where}: expected an index from 0 to {len(offsets) - 1}, got {slot!r}"
    )


class Group:
    """The resources of one `@group`. Each variable is an attribute."""

    _index: ClassVar[int]
    _bindings: ClassVar[list[Binding]]

    def __init_subclass__(cls, index: int | None = None) -> None:
        super().__init_subclass__()
        if index is not None:
            cls._index = index
            cls._bindings = [b for b in vars(cls).values() if isinstance(b, Binding)]
            for variable in cls._bindings:
                variable.group = index

    def __init__(self, device: Device, /, **resources: Any) -> None:
        self._device = device
        self._bound: dict[str, Bound] = {}
        self._realized: dict[str, tuple[Sequence[Group], Realized]] = {}
        slots = Counter(
            variable.binding for variable in self._bindings if variable.stages
        )
        for variable in self._bindings:
            value = resources[variable.name]
            if value is not None or (variable.stages and slots[variable.binding] == 1):
                bound = self._bound[variable.name] = variable.bind(device, value)
                object.__setattr__(self, variable.name, bound.value)
        used = [b for b in self._bindings if b.stages and b.name in self._bound]
        self._own: Any = _Ambiguous(type(self).__name__)
        if len({variable.binding for variable in used}) == len(used):
            self._own = realize(GroupLayout(used), [self])

    def __setattr__(self, name: str, value: object) -> None:
        if any(variable.name == name for variable in self._bindings):
            raise AttributeError(
                f"{type(self).__name__}.{name}: a group keeps its resources. Call "
                f".{name}.write(...) to change a buffer's contents, or make a new group"
            )
        super().__setattr__(name, value)

    @property
    def raw(self) -> Any:
        """The GPUBindGroup."""
        return self._own.raw

    def __repr__(self) -> str:
        members = (f"{name}={bound.value!r}" for name, bound in self._bound.items())
        return f"{type(self).__name__}({', '.join(members)})"

    def _set_given(self, encoder: Pass, /, **slots: int | None) -> None:
        """`set`, where some dynamic variables may be absent from this group."""
        self._own.set(encoder, *(i for name, i in slots.items() if name in self._bound))


class _Ambiguous:
    """Stands for the bind group when two of its resources share a binding number."""

    def __init__(self, where: str) -> None:
        self._where = where

    def __getattr__(self, _: str) -> Any:
        raise ValueError(
            f"{self._where} holds two variables that share a binding, so only a "
            "pipeline can choose: pass the group to its run(), record() or set()"
        )


def realize(layout: GroupLayout, groups: Sequence[Group]) -> Realized:
    """The bind group for `layout`, from the resources of `groups` of one index.

    They may come from other shaders: a variable is matched by binding number and type.
    """
    first, *others = groups
    known = first._realized.get(layout.key)
    if known is None or known[0] != others:
        bound = [_find(variable, groups) for variable in layout.bindings]
        known = others, Realized(first._device, first._index, layout, bound)
        first._realized[layout.key] = known
    return known[1]


def _find(wanted: Binding, groups: Sequence[Group]) -> Bound:
    offered = [
        (variable, group)
        for group in groups
        for variable in group._bindings
        if variable.binding == wanted.binding and variable.name in group._bound
    ]
    # A namesake that was not given must not be replaced by its rival for the slot.
    declared = any(
        b.name == wanted.name and b.binding == wanted.binding
        for g in groups
        for b in g._bindings
    )
    if declared:
        offered = [pair for pair in offered if pair[0].name == wanted.name]
    if len(offered) != 1 and not (offered and declared):
        raise ValueError(
            f"{wanted.where}: the given group has "
            f"{'several resources' if offered else 'no resource'} for "
            f"@group({wanted.group}) @binding({wanted.binding})"
        )
    variable, group = offered[0]
    bound = group._bound[variable.name]
    return bound if variable is wanted else _rebind(wanted, variable, group, bound)


def _rebind(wanted: Binding, offered: Binding, group: Group, bound: Bound) -> Bound:
    if wanted.entry.keys() != offered.entry.keys():
        raise TypeError(
            f"{wanted.where}: expected a {next(iter(wanted.entry))}, "
            f"got the {next(iter(offered.entry))} {offered.where}"
        )
    return wanted.bind(group._device, bound.value)


def slots_for(layout: GroupLayout, named: Mapping[str, Any]) -> list[int]:
    """The index of each dynamic variable, from a pipeline call's keywords."""
    for variable in layout.dynamic:
        if variable.name not in named:
            raise TypeError(
                f"{variable.where} is dynamic: pass {variable.name}=<index>"
            )
    return [named[variable.name] for variable in layout.dynamic]
