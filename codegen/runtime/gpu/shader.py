"""A shader's entry points, and the values that its overrides take."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..codecs.base import Codec
from ..codecs.ndarrays import describe
from ..codecs.scalars import ScalarCodec
from ..structs.declare import codec_of
from ..structs.values import StructValue
from . import native
from .bind_groups import for_pass
from .bindings import Binding
from .group import Group
from .native import Device


class Override(NamedTuple):
    name: str
    """As WGSL spells it."""
    type: ScalarCodec | None
    """None for bool."""
    id: int | None = None
    default: float | None = None
    """The initializer's value, if it depends on no other override."""

    def convert(self, value: Any) -> float:
        """wgpu-py takes only Python numbers, and would truncate 3.7 to a u32."""
        where = f"override {self.name}"
        if self.type:
            number: float = self.type.check(value, where).item()
            if not np.isfinite(number):
                raise ValueError(f"{where}: expected a finite number, got {number}")
            return number
        if not isinstance(value, bool | np.bool_):
            raise TypeError(f"{where}: expected a bool, got {describe(value)}")
        return bool(value)


class Shader:
    """What the entry points of one module share. Overrides go by Python name."""

    def __init__(
        self,
        source: str,
        features: Sequence[str],
        groups: Sequence[type[Group]] = (),
        overrides: Mapping[str, Override] | None = None,
    ) -> None:
        self.source, self.features, self.overrides = source, features, overrides or {}
        self.groups = {group._index: group for group in groups}

    def compile(self, device: Device, where: str, extra: str = "") -> Any:
        native.require_features(device, self.features, where)
        with native.blaming(where):
            return device.create_shader_module(code=self.source + extra)

    def values(self, given: Mapping[str, Any]) -> dict[Override, float]:
        return {
            override: override.convert(given[keyword])
            for keyword, override in self.overrides.items()
            if given.get(keyword) is not None
        }

    def constants(self, given: Mapping[str, Any]) -> dict[str, float]:
        # An override with an @id no longer answers to its name.
        return {
            o.name if o.id is None else str(o.id): value
            for o, value in self.values(given).items()
        }


class Immediate:
    """A `var<immediate>`. Its name is a keyword of `run`, `record` and `set`."""

    def __init__(self, name: str, declared: Codec | type[StructValue]) -> None:
        self.name, self.type = name, codec_of(declared)


class EntryPoint:
    """`uses` has the variables that it reaches, directly or through calls.

    `needs` names the overrides that it reaches and that have no initializer.
    """

    computes = False

    def __init__(
        self,
        shader: Shader,
        name: str,
        *,
        uses: Sequence[Binding] = (),
        needs: Sequence[str] = (),
        immediate: Immediate | None = None,
    ) -> None:
        self.shader, self.name = shader, name
        self.uses, self.needs, self.immediate = uses, needs, immediate

    def __repr__(self) -> str:
        return f"<{type(self).__name__.strip('_').lower()} entry point {self.name}>"

    def stage(self, module: Any, overrides: Mapping[str, Any]) -> dict[str, Any]:
        """The stage's part of a pipeline descriptor."""
        for keyword in self.needs:
            if overrides.get(keyword) is None:
                raise TypeError(
                    f"{self.name}: override {keyword} has no default; pass it"
                )
        constants = self.shader.constants(overrides)
        return {"module": module, "entry_point": self.name, "constants": constants}

    def layout_bindings(self, exact: bool) -> list[Binding]:
        """The whole of each group that it touches, so that one group serves all of a
        shader's entry points; but of variables that share a binding, only its own."""
        chosen: list[Binding] = []
        own = {(variable.group, variable.name) for variable in self.uses}
        for index in sorted({variable.group for variable in self.uses}):
            used = for_pass(self.shader.groups[index]._bindings, self.computes)
            numbers = Counter(variable.binding for variable in used)
            chosen += [
                b
                for b in used
                if (index, b.name) in own or (numbers[b.binding] == 1 and not exact)
            ]
        return chosen
