"""Uniform and storage variables: their sizes, slots and what they accept."""

from __future__ import annotations

from typing import (
    TYPE_CHECKING,
    Any,
    Generic,
    Self,
    TypeAlias,
    TypeVar,
    overload,
)

from ..codecs.base import Codec
from ..codecs.ndarrays import round_up
from ..codecs.tails import RuntimeArrayCodec
from ..structs.declare import codec_of
from ..structs.values import SizedStruct, StructValue
from . import native
from .bindings import Binding, Bound
from .buffer import Buffer
from .contents import Contents
from .native import USAGE, Device

_T = TypeVar("_T")
_A = TypeVar("_A")
_V = TypeVar("_V", bound=StructValue)
Resource: TypeAlias = "_T | Buffer[_T] | native.RawBuffer"
"""What a buffer variable takes: a value to upload, or a buffer that holds one."""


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
        declared: type[SizedStruct[_A]],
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
        declared: Codec,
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
        self.type = wgsl = codec_of(declared)
        self.space = "uniform" if kind == "uniform" else "storage"
        self.limit = f"max-{self.space}-buffers-per-shader-stage"
        self.writable = kind == "storage"
        self.dynamic, self._opengl_fault = dynamic, opengl_fault
        self.min_size: int = (
            wgsl.stride
            if isinstance(wgsl, RuntimeArrayCodec)
            else getattr(wgsl, "min_size", wgsl.size)
        ) or 0
        entry = {
            "type": kind,
            "has_dynamic_offset": dynamic,
            "min_binding_size": self.min_size,
        }
        super().__init__(binding, stages, {"buffer": entry})

    @property
    def signature(self) -> str:
        return self.type.signature  # on demand: hashing would slow every import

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

    def _stored_type(self, device: Device) -> Codec:
        if not self.dynamic:
            return self.type
        return RuntimeArrayCodec(
            self.type, round_up(self._alignment(device), self.min_size)
        )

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
