"""The variables of a bind group: what all sorts have in common."""

from __future__ import annotations

from typing import Any, NamedTuple, NoReturn

from ...codecs.ndarrays import describe
from ..commands.data import Slots
from ..commands.ordering import CommandList
from ..device.native import Device
from ..device.resources import Use


class Bound(NamedTuple):
    """A resource as one variable sees it."""

    value: object
    """What `group.name` gives."""
    use: Use | None
    handle: Any = None
    """A texture's view, or a sampler."""
    slots: Slots | None = None


class GroupVariable:
    """A module-scope variable with `@group` and `@binding`.

    `stages` are those whose entry points use it. If none does, it is left out of the
    layout, and a group does not need it.
    """

    group: int
    name: str
    where: str
    dynamic = writable = is_uniform = False

    def __init__(self, binding: int, stages: str, entry: dict[str, Any]) -> None:
        self.binding, self.stages, self.entry = binding, stages, entry

    @property
    def signature(self) -> str:
        """Equal for variables that take the same resources in the same way."""
        return repr(self.entry)

    def __set_name__(self, owner: type, name: str) -> None:
        self.name, self.where = name, f"{owner.__name__}.{name}"

    def __get__(self, group: Any, _: object = None) -> Any:
        """A resource that was given is an attribute of the group, which comes first."""
        if group is None:
            return self
        raise AttributeError(f"{self.where} was not given to this group")

    def layout_entry(self) -> dict[str, Any]:
        """The entry for `create_bind_group_layout`."""
        return {"binding": self.binding, "visibility": self.stages, **self.entry}

    def lenient_entry(self) -> dict[str, Any]:
        """The entry for a stage that has it not among its `samples`."""
        return self.entry

    def require_strict(self, commands: CommandList, bound: Bound) -> None:
        """Raise if the resource fits only that entry."""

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
