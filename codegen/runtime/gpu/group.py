"""Bind groups whose variables have names."""

from __future__ import annotations

import contextlib
import weakref
from collections import Counter
from collections.abc import Sequence
from typing import Any, ClassVar

from .bind_groups import Conflict, GroupLayout, Realized, for_pass, slots_for
from .bindings import Binding, Bound
from .native import Device, Pass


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
        self._per_pass = _PerPass(self)
        self._own: Realized | _PerPass = self._per_pass
        if layout := self._per_pass.common_layout():
            with contextlib.suppress(Conflict):  # a pipeline may still make use of it
                self._own = realize(layout, [self])

    def __setattr__(self, name: str, value: object) -> None:
        if any(variable.name == name for variable in self._bindings):
            raise AttributeError(
                f"{type(self).__name__}.{name}: a group keeps its resources. Call "
                f".{name}.write(...) to change a buffer's contents, or make a new group"
            )
        super().__setattr__(name, value)

    @property
    def raw(self) -> Any:
        """The GPUBindGroup; if the two kinds of pass differ, that for computing."""
        return self._per_pass.realize(self._per_pass.computes).raw

    @property
    def render_raw(self) -> Any:
        """The GPUBindGroup for render passes."""
        return self._per_pass.realize(False).raw

    def __repr__(self) -> str:
        members = (f"{name}={bound.value!r}" for name, bound in self._bound.items())
        return f"{type(self).__name__}({', '.join(members)})"

    def _set_given(self, encoder: Pass, /, **slots: Any) -> None:
        """`set`, where some dynamic variables may be absent from this group."""
        self._own.set(encoder, *(i for name, i in slots.items() if name in self._bound))


class _PerPass:
    """A group's bind group for compute passes, and the one for render passes."""

    def __init__(self, group: Group) -> None:
        self._group = weakref.proxy(group)  # so that its buffers are freed with it
        self._layouts = [
            GroupLayout(
                b for b in for_pass(group._bindings, compute) if b.name in group._bound
            )
            for compute in (False, True)
        ]
        self.computes = bool(self._layouts[True].bindings)
        given = (b for b in group._bindings if b.stages and b.name in group._bound)
        self._dynamic = [b.name for b in GroupLayout(given).dynamic]

    def common_layout(self) -> GroupLayout | None:
        """The layout, if there is just one and it is valid."""
        distinct = {layout.key: layout for layout in self._layouts if layout.bindings}
        layout = self._layouts[self.computes]
        return layout if len(distinct) <= 1 and not layout.has_rivals else None

    def realize(self, compute: bool) -> Realized:
        if self._layouts[compute].has_rivals:
            raise ValueError(
                f"@group({self._group._index}) holds two variables that share a "
                "binding. Pass it to a pipeline's run(), record() or set() to choose"
            )
        return realize(self._layouts[compute], [self._group])

    def set(self, encoder: Pass, *slots: int) -> None:
        compute = hasattr(encoder, "dispatch_workgroups")
        named = dict(zip(self._dynamic, slots, strict=True))
        self.realize(compute).set(encoder, *slots_for(self._layouts[compute], named))

    set_one = set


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
    if len({id(g._bound[b.name].value) for b, g in offered}) != 1:
        raise ValueError(
            f"{wanted.where}: the given groups have "
            f"{'several resources' if offered else 'no resource'} for "
            f"@group({wanted.group}) @binding({wanted.binding})"
        )
    variable, group = offered[0]
    bound = group._bound[variable.name]
    same = (variable.entry, variable.signature) == (wanted.entry, wanted.signature)
    return bound if same else _rebind(wanted, variable, group, bound)


def _rebind(wanted: Binding, offered: Binding, group: Group, bound: Bound) -> Bound:
    if wanted.entry.keys() != offered.entry.keys():
        raise TypeError(
            f"{wanted.where}: expected a {next(iter(wanted.entry))}, "
            f"got the {next(iter(offered.entry))} {offered.where}"
        )
    return wanted.bind(group._device, bound.value)
