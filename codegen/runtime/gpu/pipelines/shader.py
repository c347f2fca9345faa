"""A shader's entry points, and the values that its overrides take."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np

from ...codecs.base import Codec
from ...codecs.layout import StructLayout
from ...codecs.ndarrays import describe
from ...codecs.scalars import ScalarCodec
from ...errors import ShaderError
from ...structs.declare import codec_of
from ...structs.values import StructValue
from ..binding.group import Group
from ..binding.variables import GroupVariable, Unbindable
from ..commands.ordering import commands_of
from ..device import quirks
from ..device.native import Device, wgpu
from .origins import LineOrigin, locate

Insertions: TypeAlias = Sequence[tuple[int, str]]
"""Pieces of text, in order, each with the offset in `SOURCE` at which it goes."""


class Override(NamedTuple):
    name: str
    """As WGSL spells it."""
    type: ScalarCodec | None
    """None for bool."""
    id: int | None = None
    default: float | None = None
    """The initializer's value, if it depends on no other override."""

    def convert(self, value: object) -> float:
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
    """What the entry points of one module share. Overrides go by Python name.

    `module` has the module's globals. `checksum` is not read: it makes this call change
    with the text, or IPython's autoreload would set `SOURCE` and leave the call be.
    """

    def __init__(
        self,
        source: str,
        features: Sequence[str],
        module: Mapping[str, object],
        checksum: str,
        origins: Sequence[LineOrigin],
        groups: Sequence[type[Group]] = (),
        overrides: Mapping[str, Override] | None = None,
        redefined_types: Sequence[str] = (),
    ) -> None:
        self.module = module
        self.redefined_types = redefined_types
        self.name = str(module["__name__"]).rpartition(".")[2]
        self.source = source
        self.features = features
        self.origins = origins
        self.groups = {group._index: group for group in groups}
        self.overrides = overrides or {}

    @contextlib.contextmanager
    def blaming(self, device: Device, where: str) -> Iterator[None]:
        """Say why wgpu refuses the shader, in its author's terms."""
        try:
            yield
        except wgpu.GPUValidationError as error:
            message = str(error).strip()
            if complaint := quirks.read_complaint(message):
                message = locate(complaint, self.source, self.origins)
            causes = [
                f"{variable.where} is left out: {variable.reason}"
                for group in self.groups.values()
                for variable in group._variables
                if isinstance(variable, Unbindable)
            ]
            if missing := quirks.missing_features(device, self.features):
                causes.insert(0, f"{where} {missing}")
            raise ShaderError("\n".join([*causes, f"{where}: {message}"])) from None

    def compile(
        self, device: Device, where: str, insertions: Insertions = ()
    ) -> wgpu.GPUShaderModule:
        pieces: list[str] = []
        start = 0
        for offset, text in insertions:
            pieces += self.source[start:offset], text
            start = offset
        pieces.append(self.source[start:])
        with self.blaming(device, where):
            return device.create_shader_module(code="".join(pieces))

    def values(self, given: Mapping[str, object]) -> dict[Override, float]:
        """The checked value of each override that `given` sets."""
        return {
            override: override.convert(given[keyword])
            for keyword, override in self.overrides.items()
            if given.get(keyword) is not None
        }


class Immediate:
    """A `var<immediate>`. Its name is a keyword of the pipeline's methods."""

    def __init__(
        self,
        name: str,
        declared: Codec | type[StructValue],
        misread: Mapping[str, str] | None = None,
    ) -> None:
        self.name = name
        self.misread = misread or {}
        self.type = codec_of(declared)

    @property
    def key(self) -> tuple[str, str]:
        """Equal for the same variable in any shader."""
        return self.name, self.type.signature


class ShaderStage:
    """An entry point of a shader.

    - `uses` has the variables that it reaches, directly or through calls.
    - `samples` has the textures that it samples, and the samplers that must not filter.
    - `needs` names the overrides that it reaches and that have no initializer.
    - `counts_layers` says whether it calls `textureNumLayers`.
    - `left_out` and `vulkan_fault` say why it cannot run, at all or on Vulkan.
    """

    stage: ClassVar[str]

    def __init__(
        self,
        shader: Shader,
        name: str,
        *,
        uses: Sequence[GroupVariable] = (),
        samples: Sequence[GroupVariable] = (),
        needs: Sequence[str] = (),
        immediate: Immediate | None = None,
        counts_layers: bool = False,
        left_out: str = "",
        vulkan_fault: str = "",
    ) -> None:
        self.shader = shader
        self.name = name
        self.uses = uses
        self.samples = samples
        self.needs = needs
        self.immediate = immediate
        self._counts_layers = counts_layers
        self._left_out = left_out
        self._vulkan_fault = vulkan_fault
        self._overrides: Mapping[str, object] = {}

    def __repr__(self) -> str:
        return f"<{self.stage.lower()} entry point {self.name}>"

    def _with_overrides(self, overrides: Mapping[str, object]) -> Self:
        twin = copy.copy(self)
        given = {name: value for name, value in overrides.items() if value is not None}
        self.shader.values(given)  # raises for a wrong value
        twin._overrides = {**self._overrides, **given}
        return twin

    def require_runnable(self, device: Device) -> None:
        commands_of(device)  # raises if it is not a device
        if self.shader.module.get("SOURCE") != self.shader.source:
            name = self.shader.module["__name__"]
            raise ValueError(
                f"{self.name} has the shader's old text, since {name} was reloaded "
                f"after you took it. Take it from {name} again"
            )
        if self._left_out:
            raise ShaderError(f"{self.name} cannot be used: {self._left_out}")
        if self._vulkan_fault and quirks.crashes_on_uniform_matrices(device):
            raise ShaderError(
                f"{self.name} would crash wgpu on Vulkan: {self._vulkan_fault}"
            )
        if self._counts_layers and not quirks.counts_layers(device):
            raise ShaderError(
                f"{self.name} calls textureNumLayers, for which wgpu's D3D12 backend "
                "gives the number of mip levels. Pass the count in a uniform instead"
            )
        if self.immediate:
            missing = quirks.missing_features(device, ["immediates"])
            if missing:
                raise ShaderError(f"{self.name} {missing}")
            where = f"{self.name}: {self.immediate.name}"
            quirks.require_read_rightly(device, where, self.immediate.misread)
            is_struct = isinstance(self.immediate.type, StructLayout)
            if not is_struct and quirks.backend(device) == "D3D12":
                raise ShaderError(
                    f"{where}: on D3D12, a var<immediate> cannot be a bare "
                    f"{self.immediate.type.name}. Wrap it in a struct"
                )
        quirks.require_redefined_types(self.name, self.shader.redefined_types)
        for variable in self.uses:
            variable.require_backend(device)

    def descriptor(
        self, module: wgpu.GPUShaderModule, overrides: Mapping[str, object]
    ) -> dict[str, Any]:
        """The stage's part of a pipeline descriptor."""
        overrides = {**overrides, **self._overrides}
        for keyword in self.needs:
            if overrides.get(keyword) is None:
                raise TypeError(
                    f"{self.name}: override {keyword} has no default; pass it"
                )
        constants = {}
        for override, value in self.shader.values(overrides).items():
            # An override with an @id no longer answers to its name.
            key = override.name if override.id is None else str(override.id)
            constants[key] = value
        return {"module": module, "entry_point": self.name, "constants": constants}
