# wgsl-codegen's runtime/gpu/bindings.py. Edits to a generated copy are lost.
"""The variables of a bind group: how each is laid out, and what it accepts."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import (
    TYPE_CHECKING,
    Any,
    Generic,
    NamedTuple,
    Self,
    TypeAlias,
    TypeVar,
    overload,
)

from ..base import Type
from ..declare import type_of
from ..memory import describe, round_up
from ..tails import RuntimeArray
from ..values import Struct, Value
from . import native
from .buffer import Buffer
from .contents import Contents
from .native import USAGE, Device

_T = TypeVar("_T")
_A = TypeVar("_A")
_V = TypeVar("_V", bound=Value)
Resource: TypeAlias = "_T | Buffer[_T] | native.RawBuffer"
"""What a buffer variable takes: a value to upload, or a buffer that holds one."""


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
    signature = ""
    limit: str
    """The device limit that counts such variables in a stage."""

    def __init__(self, binding: int, stages: str, entry: dict[str, Any]) -> None:
        self.binding, self.stages, self.entry = binding, stages, entry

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


class BufferBinding(Binding, Generic[_T]):
    """A `var<uniform>` or `var<storage>`. It also packs values of its type."""

    @overload
    def __init__(
        self: BufferBinding[_V],
        binding: int,
        declared: type[_V],
        kind: str,
        stages: str,
        *,
        opengl_fault: str = "",
    ) -> None: ...
    @overload
    def __init__(
        self: BufferBinding[_A],
        binding: int,
        declared: type[Struct[_A]],
        kind: str,
        stages: str,
        *,
        dynamic: bool,
        opengl_fault: str = "",
    ) -> None: ...
    @overload
    def __init__(
        self,
        binding: int,
        declared: Type,
        kind: str,
        stages: str,
        *,
        dynamic: bool = False,
        opengl_fault: str = "",
    ) -> None: ...
    def __init__(
        self,
        binding: int,
        declared: Any,
        kind: str,
        stages: str,
        *,
        dynamic: bool = False,
        opengl_fault: str = "",
    ) -> None:
        self.type = wgsl = type_of(declared)
        self.space = "uniform" if kind == "uniform" else "storage"
        self.limit = f"max-{self.space}-buffers-per-shader-stage"
        self.writable = kind == "storage"
        self.dynamic, self._opengl_fault = dynamic, opengl_fault
        self.min_size: int = (
            wgsl.stride
            if isinstance(wgsl, RuntimeArray)
            else getattr(wgsl, "min_size", wgsl.size)
        ) or 0
        entry = {
            "type": kind,
            "has_dynamic_offset": dynamic,
            "min_binding_size": self.min_size,
        }
        super().__init__(binding, stages, {"buffer": entry})

    @property
    def signature(self) -> str:  # type: ignore[override]
        return self.type.signature

    if TYPE_CHECKING:

        @overload
        def __get__(self, group: None, _: object = None) -> Self: ...
        @overload
        def __get__(self, group: object, _: object = None) -> Buffer[_T]: ...
        def __get__(self, group: Any, _: object = None) -> Any: ...

    def pack(self, value: Any) -> bytes:
        """The bytes of one value of the variable's type."""
        return self.type.pack(value, self.where)

    def unpack(self, data: Any, offset: int = 0) -> Any:
        return self.type.unpack(data, offset, self.where)

    def buffer(self, device: Device, value: Any, *, usage: int | str = 0) -> Buffer[_T]:
        """A buffer for this variable, with any further `usage`."""
        flags = USAGE[self.space.upper()] | native.usage_flags(usage)
        if self.dynamic:
            value = self.type.gather(value, self.where)
            value = value[None] if value.shape == self.type.shape else value  # one slot
        return Buffer.of_type(
            device, self._stored_type(device), value, flags, self.where
        )

    def _stored_type(self, device: Device) -> Type:
        if not self.dynamic:
            return self.type
        return RuntimeArray(self.type, round_up(self._alignment(device), self.min_size))

    def _alignment(self, device: Device) -> int:
        return int(device.limits[f"min-{self.space}-buffer-offset-alignment"])

    def require_backend(self, device: Device) -> None:
        if self._opengl_fault and device.adapter.info["backend_type"] == "OpenGL":
            raise ValueError(
                f"{self.where}: wgpu's OpenGL backend would misread it, because "
                f"{self._opengl_fault}. Use a Vulkan, Metal or D3D12 adapter"
            )

    def bind(self, device: Device, value: Any) -> Bound:
        self.require_backend(device)
        if isinstance(value, native.api().GPUBuffer):
            buffer = self._adopt(device, value)
        elif hasattr(value, "__wgsl_buffer__"):
            buffer = value
        else:
            buffer = self.buffer(device, value)
        if buffer.device is not device:
            raise ValueError(f"{self.where}: the buffer belongs to another device")
        size, offsets = self._extent(device, buffer.contents)
        buffer.require(self.space.upper(), self.where)
        limit = f"max-{self.space}-buffer-binding-size"
        native.require_limit(device, limit, size, f"{self.where}: its size")
        resource = {"buffer": buffer.raw, "offset": 0, "size": size}
        return Bound(buffer, resource, buffer.raw, offsets)

    def _extent(self, device: Device, held: Contents) -> tuple[int, range]:
        """The binding's size and slots, if the buffer holds what the shader reads."""
        wanted = Contents(self._stored_type(device), self.where)
        if wanted.items is None or wanted.struct:
            same = held.type.signature == wanted.type.signature
        else:  # array<T> and array<T, N> fit each other, given the length
            same = bool(
                held.items
                and not held.struct
                and held.items.signature == wanted.items.signature
                and wanted.count in (0, held.count)
            )
        if not same:
            length = f" with {held.count} items" if held.items else ""
            raise TypeError(
                f"{self.where}: expected a buffer of {wanted.type.name}, got one of "
                f"{held.type.name}{length}, whose layout differs"
            )
        if held.items and wanted.items and held.items.stride != wanted.items.stride:
            raise ValueError(
                f"{self.where}: expected items {wanted.items.stride} bytes apart, got "
                f"{held.items.stride}. Dynamic slots follow the device's alignment; "
                f"make the buffer with {self.where}.buffer(device, items)"
            )
        wanted.count = held.count
        if not (self.dynamic and held.items):
            return wanted.binding_size, range(0)
        stride = held.items.stride
        return round_up(4, self.min_size), range(0, held.count * stride, stride)

    def _adopt(self, device: Device, raw: Any) -> Buffer[Any]:
        size, needed = raw.size // 4 * 4, round_up(4, self.min_size)
        if size < needed:
            raise ValueError(
                f"{self.where}: {self.type.name} needs {needed} bytes, "
                f"got a buffer of {raw.size}"
            )
        # Only wgpu knows whether the buffer was destroyed before we saw it.
        self.require_accepted(device, {"buffer": raw, "offset": 0, "size": needed})
        contents = Contents(self._stored_type(device), self.where)
        if contents.items and not contents.count:
            stride = contents.items.stride
            slack = stride - needed if self.dynamic else 0
            contents.count = (size + slack - contents.offset) // stride
        return Buffer.adopt(device, contents, raw)


class Sampler(Binding):
    limit = "max-samplers-per-shader-stage"

    def __init__(self, binding: int, kind: str, stages: str) -> None:
        super().__init__(binding, stages, {"sampler": {"type": kind}})

    def bind(self, device: Device, value: Any) -> Bound:
        if not isinstance(value, native.api().GPUSampler):
            raise self._refuse(value, "a GPUSampler")
        self.require_accepted(device, value)
        return Bound(value, value)


class _Image(Binding):
    """Takes a view, or a texture of which it makes the view that the shader needs."""

    _view: dict[str, Any]

    def bind(self, device: Device, value: Any) -> Bound:
        wgpu, view = native.api(), value
        if isinstance(value, wgpu.GPUTexture):
            aspect = "depth-only" if value.format.startswith("depth") else "all"
            format = value.format.removesuffix("-stencil8")
            with native.blaming(self.where):
                view = value.create_view(aspect=aspect, format=format, **self._view)
        elif not isinstance(value, wgpu.GPUTextureView):
            raise self._refuse(value, "a GPUTexture or GPUTextureView")
        self.require_accepted(device, view)
        native.watch(view.texture)
        return Bound(value, view, view.texture)


class Texture(_Image):
    limit = "max-sampled-textures-per-shader-stage"

    def __init__(
        self,
        binding: int,
        dimension: str,
        sample_type: str,
        stages: str,
        *,
        multisampled: bool = False,
    ) -> None:
        self._view = {"dimension": dimension}
        entry = {
            "sample_type": sample_type,
            "view_dimension": dimension,
            "multisampled": multisampled,
        }
        super().__init__(binding, stages, {"texture": entry})

    def require_accepted(self, device: Device, resource: Any) -> None:
        try:
            super().require_accepted(device, resource)
        except ValueError as error:
            if "filterable: false" not in str(error):
                raise
            hint = (
                "Mark the variable, and any sampler for it, `// codegen: unfilterable`"
            )
            raise ValueError(f"{error}\n{hint}") from None


class StorageTexture(_Image):
    limit = "max-storage-textures-per-shader-stage"

    def __init__(
        self, binding: int, dimension: str, format: str, access: str, stages: str
    ) -> None:
        self._view = {"dimension": dimension, "mip_level_count": 1}
        self.writable = access != "read-only"
        entry = {"access": access, "format": format, "view_dimension": dimension}
        super().__init__(binding, stages, {"storage_texture": entry})
