"""The variables of a bind group: what all kinds have in common."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import (
    Any,
    NamedTuple,
    Self,
)

from ..codecs.ndarrays import describe
from . import native
from .native import Device


class Bound(NamedTuple):
    """A resource as one variable sees it."""

    value: Any
    """What `group.name` gives."""
    resource: Any
    """What goes in the bind group entry."""
    watched: Any = None
    """The buffer or texture that must stay usable."""
    offsets: range = range(0)
    """The byte offset of each dynamic slot."""


class Binding:
    """A module-scope variable with `@group` and `@binding`.

    `stages` are those whose entry points use it. If none does, it is left out of the
    layout, and a group does not need it.
    """

    group: int
    name: str
    where: str
    dynamic = writable = False
    limit: str
    """The device limit that counts such variables in a stage."""

    def __init__(self, binding: int, stages: str, entry: dict[str, Any]) -> None:
        self.binding, self.stages, self.entry = binding, stages, entry

    @property
    def signature(self) -> str:
        """That of a buffer's type; empty for a texture or a sampler."""
        return ""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name, self.where = name, f"{owner.__name__}.{name}"

    def __get__(self, group: Any, _: object = None) -> Any:
        """A resource that was given is an attribute of the group, which comes first."""
        if group is None:
            return self
        raise AttributeError(f"{self.where} was not given to this group")

    def seen_by(self, stages: Iterable[str]) -> Self:
        twin = copy.copy(self)
        twin.stages = "|".join(stages)
        return twin

    def layout_entry(self) -> dict[str, Any]:
        """The entry for `create_bind_group_layout`."""
        return {"binding": self.binding, "visibility": self.stages, **self.entry}

    def bind(self, device: Device, value: Any) -> Bound:
        raise NotImplementedError

    def require_backend(self, device: Device) -> None:
        """Raise if the device would misread the variable."""

    def require_accepted(self, device: Device, resource: Any) -> None:
        """Let wgpu judge the resource alone, so that its complaint gets our name."""
        entry = {**self.layout_entry(), "visibility": "COMPUTE"}
        with native.blaming(self.where):
            device.create_bind_group(
                layout=device.create_bind_group_layout(entries=[entry]),
                entries=[{"binding": self.binding, "resource": resource}],
            )

    def _refuse(self, value: object, wanted: str) -> TypeError:
        return TypeError(f"{self.where}: expected {wanted}, got {describe(value)}")
