"""Bind groups whose variables have names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar, Self

from ...structs.lasting import Lasting, fix_attributes
from ..commands import ownership
from ..commands.ordering import CommandList, commands_of
from ..device.native import OUR_DATA, Device, wgpu
from .layouts import GroupBase, GroupLayout
from .passes import Pass
from .recordings import recording_of
from .variables import Bound, GroupVariable


class Group(GroupBase, Lasting):
    """The resources of one `@group`. Each variable is an attribute.

    wgpu's bind groups are made when a pipeline or a pass first needs them.
    """

    _required: ClassVar[set[str]]
    __layouts__: ClassVar[dict[tuple[str, ...], dict[bool, GroupLayout]]]
    """The `_whole_layouts`, by the names of the variables that have a resource."""

    def __init_subclass__(cls, index: int | None = None) -> None:
        super().__init_subclass__()
        if index is None:
            return
        cls._index = index
        cls.__layouts__ = {}
        cls._variables = [
            each for each in vars(cls).values() if isinstance(each, GroupVariable)
        ]
        used = [variable for variable in cls._variables if variable.stages]
        # Variables that share a binding are alternatives, so none of them is required.
        sharers = Counter(variable.binding for variable in used)
        cls._required = {each.name for each in used if sharers[each.binding] == 1}
        for variable in cls._variables:
            variable.group = index
        fix_attributes(cls)

    def __init__(self, device: Device, /, **resources: object) -> None:
        self._give(commands_of(device), {}, resources)

    def _give(
        self,
        commands: CommandList,
        bound: dict[str, Bound],
        resources: Mapping[str, object],
    ) -> None:
        for variable in self._variables:
            value = resources.get(variable.name)
            is_missing = variable.name in self._required and variable.name not in bound
            if value is not None or is_missing:
                bound[variable.name] = variable.bind(commands, value)
        attributes = vars(self)
        attributes.update(_commands=commands, _bound=bound, _realized={})
        attributes["_whole_layouts"] = self.__layouts__.setdefault(tuple(bound), {})
        for name, each in bound.items():
            attributes[name] = each.value

    def _replace(self, /, **resources: object) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        twin._give(self._commands, dict(self._bound), resources)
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

    def _raw(self, computes: bool) -> wgpu.GPUBindGroup:
        commands = self._commands
        with commands.lock:
            bind_group = self._whole(computes).realize(commands, (self,), for_user=True)
            if not bind_group.is_recorded:
                ownership.share_recorded(commands, bind_group)
        assert bind_group.raw
        # The guard needs to know the writes, if the user sets it on a pass of ours.
        setattr(bind_group.raw, OUR_DATA, bind_group.possible_writes)
        return bind_group.raw

    @property
    def raw(self) -> wgpu.GPUBindGroup:
        """The GPUBindGroup; if the two sorts of pass differ, that for computing."""
        return self._raw(computes=bool(self._whole(computes=True).entries))

    @property
    def render_raw(self) -> wgpu.GPUBindGroup:
        """The GPUBindGroup for render passes."""
        return self._raw(computes=False)

    def __repr__(self) -> str:
        members = (f"{name}={bound.value!r}" for name, bound in self._bound.items())
        return f"{type(self).__name__}({', '.join(members)})"

    def _set(self, encoder: Pass, indices: Mapping[str, object]) -> None:
        with self._commands.lock:
            recording_of(encoder, self._commands).set_group(encoder, self, indices)
