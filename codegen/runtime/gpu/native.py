"""Plain wgpu-py objects, and checks that keep them from aborting the process."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    import wgpu  # type: ignore[import-not-found, import-untyped, unused-ignore]

Device: TypeAlias = "wgpu.GPUDevice"
RawBuffer: TypeAlias = "wgpu.GPUBuffer"
RawTexture: TypeAlias = "wgpu.GPUTexture | wgpu.GPUTextureView"
RawSampler: TypeAlias = "wgpu.GPUSampler"
Pass: TypeAlias = "wgpu.GPUBindingCommandsMixin"

# GPUBufferUsage, as the WebGPU specification numbers it.
USAGE = {
    "MAP_READ": 1,
    "MAP_WRITE": 2,
    "COPY_SRC": 4,
    "COPY_DST": 8,
    "INDEX": 16,
    "VERTEX": 32,
    "UNIFORM": 64,
    "STORAGE": 128,
    "INDIRECT": 256,
    "QUERY_RESOLVE": 512,
}


def api() -> Any:
    """wgpu, which only GPU calls may import."""
    import wgpu  # type: ignore[import-not-found, import-untyped, unused-ignore]

    return wgpu


def usage_flags(usage: int | str) -> int:
    if not isinstance(usage, str):
        return usage
    names = {name.strip().upper() for name in usage.split("|")} - {""}
    if unknown := sorted(names - USAGE.keys()):
        raise ValueError(f"unknown usage {unknown[0]}; there are {', '.join(USAGE)}")
    return sum(USAGE[name] for name in names)


def watch(resource: Any) -> None:
    """Give a live buffer or texture a `wgsl_destroyed` flag that `destroy()` sets.

    Submitting commands that use a destroyed resource aborts the process, and wgpu-py
    keeps no record of its own to ask.
    """
    if hasattr(resource, "wgsl_destroyed"):
        return
    reference = weakref.ref(resource)

    def destroy() -> None:
        if target := reference():
            target.wgsl_destroyed = True
            type(target).destroy(target)

    resource.wgsl_destroyed, resource.destroy = False, destroy


def require_usable(resource: Any, where: str) -> None:
    if resource.wgsl_destroyed:
        raise ValueError(f"{where}: it has been destroyed")
    if getattr(resource, "map_state", "unmapped") != "unmapped":
        raise ValueError(f"{where}: the buffer is mapped; call unmap() first")


def require_limit(device: Device, limit: str, needed: int, what: str) -> None:
    if needed > device.limits[limit]:
        raise ValueError(
            f"{what} is {needed}, above the device's {limit} of {device.limits[limit]}"
        )


def require_features(device: Device, features: Iterable[str], where: str) -> None:
    if missing := [name for name in features if name not in device.features]:
        raise ValueError(
            f"{where} needs the device feature {', '.join(missing)}. Ask for it with "
            "adapter.request_device_sync(required_features=module.FEATURES)"
        )


@contextlib.contextmanager
def blaming(where: str) -> Iterator[None]:
    """Put the shader's name for something in front of wgpu's complaint about it."""
    try:
        yield
    except api().GPUValidationError as error:
        raise ValueError(f"{where}: {str(error).strip()}") from None
