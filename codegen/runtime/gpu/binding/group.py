"""Bind groups whose variables have names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

from ..commands.bind_groups import BindGroup
from ..commands.user_passes import user_pass
from ..commands.uses import fixed
from ..device.native import Device, Pass, RawBindGroup
from ..device.state import DeviceState, state_of
from .layouts import GroupLayout, whole_group
from .variables import Bound, GroupVariable


class Group:
    """The resources of one `@group`. Each variable is an attribute.

    wgpu's bind groups are made when a pipeline or a pass first needs them.
    """

    _index: ClassVar[int]
    _variables: ClassVar[list[GroupVariable]]
    _required: ClassVar[set[str]]
    _whole_layouts: ClassVar[dict[object, GroupLayout]]
    _state: DeviceState
    _bound: dict[str, Bound]
    _realized: dict[object, Any]
    """Bind groups, by their layout's key. True and False have those of `_whole`."""
    _choices: dict[object, Any]
    """What each pipeline binds when this group comes last in a call."""

    def __init_subclass__(cls, index: int | None = None) -> None:
        super().__init_subclass__()
        if index is None:
            return
        cls._index, cls._whole_layouts = index, {}
        cls._variables = [v for v in vars(cls).values() if isinstance(v, GroupVariable)]
        used = [variable for variable in cls._variables if variable.stages]
        rivals = Counter(variable.binding for variable in used)
        cls._required = {v.name for v in used if rivals[v.binding] == 1}
        for variable in cls._variables:
            variable.group = index

    def __init__(self, device: Device, /, **resources: Any) -> None:
        self._give(state_of(device), {}, resources)

    def _give(
        self, state: DeviceState, bound: dict[str, Bound], resources: Mapping[str, Any]
    ) -> None:
        for variable in self._variables:
            value = resources.get(variable.name)
            if value is not None or (
                variable.name in self._required and variable.name not in bound
            ):
                bound[variable.name] = variable.bind(state, value)
        attributes = vars(self)
        attributes.update(_state=state, _bound=bound, _realized={}, _choices={})
        for name, each in bound.items():
            attributes[name] = each.value

    def _replace(self, /, **resources: Any) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        twin._give(self._state, dict(self._bound), resources)
        return twin

    if not TYPE_CHECKING:  # or checkers would let any attribute be set

        def __setattr__(self, name, value):
            if any(variable.name == name for variable in self._variables):
                raise AttributeError(
                    f"{type(self).__name__}.{name}: a group keeps its resources. Call "
                    f".{name}.write(...) to change a buffer's contents, or "
                    f".replace({name}=...) for a new group"
                )
            super().__setattr__(name, value)

    def _whole_layout(self, computes: bool) -> GroupLayout:
        key = computes, *sorted(self._bound)
        if key not in self._whole_layouts:
            entries = [
                entry
                for entry in whole_group(self._variables, computes)
                if entry.variable.name in self._bound
            ]
            if len({entry.variable.binding for entry in entries}) < len(entries):
                raise ValueError(
                    f"@group({self._index}) holds two variables that share a binding. "
                    "Pass it to a pipeline's run(), record(), set() or draw() to choose"
                )
            self._whole_layouts[key] = GroupLayout(self._index, entries)
        return self._whole_layouts[key]

    def _whole(self, computes: bool) -> BindGroup:
        """The bind group for one sort of pass, where the pipeline is unknown."""
        if computes not in self._realized:
            self._realized[computes] = self._whole_layout(computes).realize((self,))
        bind_group: BindGroup = self._realized[computes]
        return bind_group

    def _raw(self, computes: bool) -> RawBindGroup:
        bind_group = self._whole(computes)
        if not hasattr(bind_group.raw, "wgsl_uses"):
            bind_group.note_recorded()
            bind_group.raw.wgsl_uses = fixed(bind_group.uses)
        raw: RawBindGroup = bind_group.raw
        return raw

    @property
    def raw(self) -> RawBindGroup:
        """The GPUBindGroup; if the two sorts of pass differ, that for computing."""
        return self._raw(bool(self._whole_layout(True).entries))

    @property
    def render_raw(self) -> RawBindGroup:
        """The GPUBindGroup for render passes."""
        return self._raw(False)

    def __repr__(self) -> str:
        members = (f"{name}={bound.value!r}" for name, bound in self._bound.items())
        return f"{type(self).__name__}({', '.join(members)})"

    def _set(self, encoder: Pass, indices: Mapping[str, Any]) -> None:
        user_pass(encoder, self._state).set_group(self, indices)
