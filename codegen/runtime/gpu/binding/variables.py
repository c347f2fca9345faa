"""The variables of a bind group: what all sorts have in common."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple, NoReturn, TypeAlias

from ...codecs.ndarrays import describe
from ..commands.calls import Entry
from ..commands.ordering import CommandList
from ..device.native import Device

BindingLayout: TypeAlias = Mapping[str, Mapping[str, object]]
"""The part of wgpu's layout entry that says what is bound: `{"buffer": {...}}`."""


class Bound(NamedTuple):
    """A resource as one variable sees it."""

    value: object
    """What `group.name` gives."""
    entry: Entry


class GroupVariable:
    """A module-scope variable with `@group` and `@binding`.

    `stages` are those whose entry points use it. If none does, it is left out of the
    layout, and a group does not need it.
    """

    group: int
    name: str
    where: str
    dynamic = False
    writable = False
    is_uniform = False

    def __init__(self, binding: int, stages: str, layout: BindingLayout) -> None:
        self.binding = binding
        self.stages = stages
        self.layout = layout

    @property
    def signature(self) -> str:
        """Equal for variables that take the same resources in the same way."""
        return repr(self.layout)

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name
        self.where = f"{owner.__name__}.{name}"

    def __get__(self, group: object, _: object = None) -> Any:
        """A resource that was given is an attribute of the group, which comes first."""
        if group is None:
            return self
        raise AttributeError(f"{self.where} was not given to this group")

    def layout_entry(self) -> dict[str, Any]:
        """The entry for `create_bind_group_layout`."""
        return {"binding": self.binding, "visibility": self.stages, **self.layout}

    def lenient_layout(self) -> BindingLayout:
        """The layout for an entry point that does not have it among its `samples`."""
        return self.layout

    def require_strict(self, commands: CommandList, bound: Bound) -> None:
        """Raise if the resource fits only the lenient layout."""

    def bind(self, commands: CommandList, value: object) -> Bound:
        raise NotImplementedError

    def require_backend(self, device: Device) -> None:
        """Raise if the device would misread the variable."""

    def _refuse(self, value: object, wanted: str) -> TypeError:
        return TypeError(f"{self.where}: expected {wanted}, got {describe(value)}")


class Unbindable(GroupVariable):
    """A variable that wgpu-py has no way to bind. It is here to say so."""

    def __init__(self, binding: int, reason: str) -> None:
        super().__init__(binding, "", {})
        self.reason = reason

    def bind(self, commands: CommandList, value: object) -> NoReturn:
        raise TypeError(f"{self.where} takes no resource: {self.reason}")
