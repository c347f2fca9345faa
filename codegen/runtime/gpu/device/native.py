"""Plain wgpu-py objects: their types, their flags, and their errors."""

from __future__ import annotations

import functools
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

if TYPE_CHECKING:
    import wgpu  # type: ignore[import-not-found, import-untyped, unused-ignore]

MARK = f"wgsl-codegen {id(sys.modules[__name__])}"
"""The attribute of a wgpu object that has what this runtime knows of it.

Each runtime in the process has its own, even a package that is imported twice.
"""

Device: TypeAlias = "wgpu.GPUDevice"
RawBuffer: TypeAlias = "wgpu.GPUBuffer"
RawTexture: TypeAlias = "wgpu.GPUTexture | wgpu.GPUTextureView"
RawSampler: TypeAlias = "wgpu.GPUSampler"
RawPass: TypeAlias = "wgpu.GPUBindingCommandsMixin"
RawBindGroup: TypeAlias = "wgpu.GPUBindGroup"
RawComputePipeline: TypeAlias = "wgpu.GPUComputePipeline"
RawRenderPipeline: TypeAlias = "wgpu.GPURenderPipeline"
RawEncoder: TypeAlias = "wgpu.GPUCommandEncoder"
RawResource: TypeAlias = "wgpu.GPUBuffer | wgpu.GPUTexture"


class _PlainBuffer(Protocol):
    """A GPUBuffer. To mypy, wgpu's own class is `Any`, which would let anything in."""

    @property
    def map_state(self) -> Any: ...


class PlainTexture(Protocol):
    """Likewise a GPUTexture or a GPUTextureView."""

    @property
    def size(self) -> tuple[int, int, int]: ...


RawRange: TypeAlias = _PlainBuffer | Mapping[str, Any]
"""A GPUBuffer, or a range of one: `wgpu.BufferBinding`, or the same as a dict."""

# GPUBufferUsage and GPUTextureUsage, as the WebGPU specification numbers them.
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
TEXTURE_USAGE = {
    "COPY_SRC": 1,
    "COPY_DST": 2,
    "TEXTURE_BINDING": 4,
    "STORAGE_BINDING": 8,
    "RENDER_ATTACHMENT": 16,
}
COPYABLE = USAGE["COPY_SRC"] | USAGE["COPY_DST"]
MIB = 1 << 20
_OUR_KEYWORDS = {
    **dict.fromkeys(
        ("vertex_count", "index_count", "first_vertex", "first_index"), "count"
    ),
    **dict.fromkeys(("instance_count", "first_instance"), "instances"),
    "index_buffer": "indices",
}
"""For those of wgpu."""


@functools.cache
def api() -> Any:
    """wgpu, which only GPU calls may import."""
    import wgpu  # type: ignore[import-not-found, import-untyped, unused-ignore]

    return wgpu


def usage_flags(usage: int | str, known: Mapping[str, int] = USAGE) -> int:
    """An unknown bit would abort the process."""
    if not isinstance(usage, str):
        if usage & ~sum(known.values()):
            raise ValueError(f"unknown usage {usage}; there are {', '.join(known)}")
        return usage
    names = {name.strip().upper() for name in usage.split("|")} - {""}
    if unknown := sorted(names - known.keys()):
        raise ValueError(f"unknown usage {unknown[0]}; there are {', '.join(known)}")
    return sum(known[name] for name in names)


def wrong_keyword(where: str, name: str, known: Iterable[str]) -> TypeError:
    import difflib

    known = sorted(known)
    close = difflib.get_close_matches(_OUR_KEYWORDS.get(name, name), known, 1)
    others = f"It has {', '.join(known) or 'none'}"
    advice = f"Did you mean {close[0]}=?" if close else others
    return TypeError(f"{where} has no keyword {name}=. {advice}")


def require_limit(
    device: Device,
    limit: str,
    needed: int,
    what: str,
    error: type[ValueError] = ValueError,
) -> None:
    """For the limits that wgpu leaves unchecked, or checks only once work is lost."""
    if needed > device.limits[limit]:
        raise error(
            f"{what} is {needed}, above the device's {limit} of {device.limits[limit]}"
        )


def bind_group(device: Device, layout: Any, resources: Mapping[int, Any]) -> Any:
    entries = [{"binding": n, "resource": each} for n, each in resources.items()]
    return device.create_bind_group(layout=layout, entries=entries)


def refusals() -> tuple[type[Exception], ...]:
    """What wgpu raises for a command, and wgpu-py for its arguments."""
    others = AttributeError, LookupError, OverflowError, AssertionError
    return api().GPUError, TypeError, ValueError, *others


def refused(name: str, error: Exception) -> Exception:
    kind = type(error) if isinstance(error, api().GPUError) else ValueError
    return kind(f"{name} was refused: {str(error).strip()}")


def raise_first(errors: Sequence[Exception]) -> None:
    if errors:
        for other in [*dict.fromkeys(map(str, errors))][1:]:
            errors[0].add_note(f"Also: {other}")
        raise errors[0]


class blaming:
    """Put the shader's name for something in front of wgpu's complaint about it."""

    def __init__(self, where: str) -> None:
        self._where = where

    def __enter__(self) -> None:
        return None

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if error is not None and isinstance(error, api().GPUValidationError):
            raise ValueError(f"{self._where}: {str(error).strip()}") from None
