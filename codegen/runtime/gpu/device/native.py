"""Plain wgpu-py objects: their types, their flags, and their errors."""

from __future__ import annotations

import contextlib
import importlib
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Protocol, TypeAlias

if TYPE_CHECKING:
    # The same classes as in `wgpu`, whose star imports mypy cannot follow.
    from wgpu import (  # type: ignore[import-not-found, import-untyped, unused-ignore]
        _classes as wgpu,
    )
else:

    class _OnFirstUse:
        """Stands for the module `wgpu`, which only GPU calls may import."""

        def __getattr__(self, name):
            if name.startswith("_"):  # tools such as `inspect` look for these
                raise AttributeError(name)
            value = getattr(importlib.import_module("wgpu"), name)
            setattr(self, name, value)
            return value

    wgpu = _OnFirstUse()

__all__ = ["wgpu"]  # so that type checkers let other modules import it from here

OUR_DATA = sys.intern(f"wgsl-codegen {id(sys.modules[__name__])}")
"""The attribute of a wgpu object that has what this runtime knows of the object.

That is a device's `CommandList`, a buffer's or texture's `Mark`, a pass's `Recording`,
or the uses that a bind group could write.

Each runtime in the process has its own, even a package that is imported twice.
"""

Device: TypeAlias = "wgpu.GPUDevice"
RawBuffer: TypeAlias = "wgpu.GPUBuffer"
RawTexture: TypeAlias = "wgpu.GPUTexture | wgpu.GPUTextureView"
RawSampler: TypeAlias = "wgpu.GPUSampler"
RawPass: TypeAlias = (
    "wgpu.GPUComputePassEncoder | wgpu.GPURenderPassEncoder"
    " | wgpu.GPURenderBundleEncoder"
)
RawPipeline: TypeAlias = "wgpu.GPUComputePipeline | wgpu.GPURenderPipeline"


class _PlainBuffer(Protocol):
    """A GPUBuffer. A user's mypy takes wgpu's own class for `Any`, which fits all."""

    @property
    def map_state(self) -> object: ...


class PlainTexture(Protocol):
    """Likewise a GPUTexture or a GPUTextureView."""

    @property
    def size(self) -> tuple[int, int, int]: ...


RawRange: TypeAlias = _PlainBuffer | Mapping[str, object]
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
MAPPABLE = USAGE["MAP_READ"] | USAGE["MAP_WRITE"]
MIB = 1 << 20
_OUR_KEYWORDS = {
    "vertex_count": "count",
    "index_count": "count",
    "first_vertex": "count",
    "first_index": "count",
    "instance_count": "instances",
    "first_instance": "instances",
    "index_buffer": "indices",
}
"""Our keyword for each of wgpu's that a user may try."""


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
    if close:
        advice = f"Did you mean {close[0]}=?"
    else:
        advice = f"It has {', '.join(known) or 'none'}"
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


def bind_group(
    device: Device, layout: wgpu.GPUBindGroupLayout, resources: Mapping[int, object]
) -> wgpu.GPUBindGroup:
    entries = [{"binding": n, "resource": each} for n, each in resources.items()]
    return device.create_bind_group(layout=layout, entries=entries)


def refusals() -> tuple[type[Exception], ...]:
    """What wgpu raises for a command, and wgpu-py for its arguments."""
    others = AttributeError, LookupError, OverflowError, AssertionError
    return wgpu.GPUError, TypeError, ValueError, *others


def refused(name: str, error: Exception) -> Exception:
    kind = type(error) if isinstance(error, wgpu.GPUError) else ValueError
    return kind(f"{name} was refused: {str(error).strip()}")


def end_after(error: BaseException, end: Callable[[], None]) -> None:
    """End a block that `error` has left. A refusal from `end` never hides the error."""
    try:
        end()
    except refusals() as refusal:
        error.add_note(f"Also: {refusal}")


def raise_first(errors: Sequence[Exception]) -> None:
    """Raise the first error, with a note for each other message."""
    messages = [*dict.fromkeys(map(str, errors))]
    for message in messages[1:]:
        errors[0].add_note(f"Also: {message}")
    raise errors[0]


@contextlib.contextmanager
def blaming(where: str) -> Iterator[None]:
    """Put the shader's name for something in front of wgpu's complaint about it."""
    try:
        yield
    except wgpu.GPUValidationError as error:
        raise ValueError(f"{where}: {str(error).strip()}") from None
