"""What the runtime knows of wgpu-py 0.29 to 0.33 beyond the WebGPU specification.

Reread this file for each new release. Other files act on these facts:

- `queue.submit` aborts the process if a command uses a destroyed or mapped resource.
- `on_submitted_work_done` is broken in 0.32, so we wait by mapping a buffer.
- A binding of size 0 and an unknown usage bit abort. Both are refused before the call.
- A workgroup's size is not checked if an override gives it, and its memory never is.
- A new buffer is zeroed on first use, but not the part behind a dynamic offset.
- `var<workgroup>` is never zeroed, so the generator adds code for that.
- A change of pipeline layout zeroes the immediates, so they are set again after it.

Rarely, Ctrl-C in `map_async` leaves a lock of wgpu-py's held, and later reads hang. A
signal handler could prevent the hang, but `commands/receipts.py` says why we have none.

`textures/opengl.py` has what OpenGL gets wrong about textures.
"""

from __future__ import annotations

import importlib
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from .native import MIB, Device, RawPass, blaming, wgpu

WRITE_COST = 128 << 10
"""Bytes to reckon for each `write_buffer`, whose staging lives until a later submit."""
RING_THRESHOLD = 32 * MIB
"""From this size on, staging buffers that are reused beat the queue's own calls."""
READ_MODE = "READ_NOSYNC"
"""Mapping with READ submits first. This mode does not, but is marked as internal."""
_MULTI_DRAWS = frozenset(["multi_draw_indirect", "multi_draw_indexed_indirect"])

_LAST_MARK = r"[│╭─ ^-]*(?<!\^)(\^+)(.*)"
"""A row can have several marks. The label at its end is that of the last."""

_NEWER_FEATURES = (
    "immediates",
    "memory-decoration-coherent",
    "memory-decoration-volatile",
    "primitive-index",
    "shader-float32-atomic",
    "shader-int64-atomic-all-ops",
    "shader-int64-atomic-min-max",
    "texture-atomic",
)
"""Those that came with wgpu-py 0.32."""


def _before(minor: int) -> bool:
    return tuple(importlib.import_module("wgpu").version_info[:2]) < (0, minor)


def _too_old(minor: int) -> str:
    version = importlib.import_module("wgpu").__version__
    return f"wgpu-py 0.{minor} or later. This is {version}"


def crashes_on_uniform_matrices(device: Device) -> bool:
    """naga 29 does, on the reads that the generator finds."""
    return backend(device) == "Vulkan" and not _before(32)


def require_view_formats(where: str) -> None:
    if _before(33):
        raise ValueError(f"{where}: view_formats= needs {_too_old(33)}")


def require_redefined_types(where: str, names: Sequence[str]) -> None:
    """naga 27 would silently use the predeclared type, and so another layout."""
    if names and _before(32):
        raise ValueError(
            f"{where}: a type of the shader's own named {names[0]} needs {_too_old(32)}"
        )


def require_vertex_format(where: str, format: str) -> None:
    """Older releases abort on one component of 8 or 16 bits."""
    if format.endswith(("8", "16")) and _before(31):
        raise ValueError(f"{where}: the vertex format {format} needs {_too_old(31)}")


def require_short_circuits(source: str) -> None:
    """naga 27 evaluates both sides, so `i < n && x[i] > 0` would fail a check."""
    if ("&&" in source or "||" in source) and _before(31):
        raise ValueError(f"a shader with && or || needs {_too_old(31)}")


def binds_gaps() -> bool:
    """Whether an unused group number below a used one needs an empty bind group."""
    return _before(32)


def missing_features(device: Device, features: Iterable[str]) -> str:
    """What to do about the features that the device lacks; empty if it has all."""
    present = {*device.features}
    if "shader-int64-atomic-all-ops" in present:
        present.add("shader-int64-atomic-min-max")
    missing = [name for name in features if name not in present]
    if not missing:
        return ""
    needs = f"needs the device feature {', '.join(missing)}"
    if _before(32) and any(name in _NEWER_FEATURES for name in missing):
        return f"{needs}, and so {_too_old(32)}"
    return (
        f"{needs}. Ask for it with "
        "adapter.request_device_sync(required_features=module.FEATURES)"
    )


def require_alive(
    device: Device, resource: wgpu.GPUBuffer | wgpu.GPUTexture, where: str
) -> None:
    """wgpu-py cannot be asked whether a resource is destroyed, or another device's.

    A texture then has no view. A write of one byte is never valid, so it changes
    nothing, but those two causes are the first that it is refused for.
    """
    if isinstance(resource, wgpu.GPUTexture):
        with blaming(where):
            resource.create_view()
    elif resource.size:
        try:
            device.queue.write_buffer(resource, 0, b"1")
        except wgpu.GPUValidationError as error:
            error.__traceback__ = None  # its cycle would keep the resource alive
            if re.search(
                r"has been destroyed$|doesn't match Device", str(error).strip()
            ):
                raise ValueError(f"{where}: {str(error).strip()}") from None


def method_of(encoder: RawPass, method: str) -> Callable[..., None]:
    """A pass's method. Multi-draws are functions in wgpu-py, and not for bundles."""
    if method not in _MULTI_DRAWS:
        bound: Callable[..., None] = getattr(encoder, method)
        return bound

    def multi_draw(buffer: wgpu.GPUBuffer, offset: int, count: int) -> None:
        if isinstance(encoder, wgpu.GPURenderBundleEncoder):
            stride = 20 if "indexed" in method else 16
            for at in range(offset, offset + count * stride, stride):
                getattr(encoder, method.removeprefix("multi_"))(buffer, at)
        else:
            extras = importlib.import_module("wgpu.backends.wgpu_native.extras")
            getattr(extras, method)(encoder, buffer, offset=offset, count=count)

    return multi_draw


class Fence:
    """A small write to a mappable buffer. The write lands with the next submit,
    whoever makes that, and mapping the buffer then waits for that submit's work."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._count = 0
        self._raw: wgpu.GPUBuffer | None = None

    def start(self) -> None:
        self._count += 1
        if self._raw is None:
            self._raw = self._device.create_buffer(size=8, usage="MAP_READ|COPY_DST")
        self._device.queue.write_buffer(self._raw, 0, self._count.to_bytes(8))

    def wait(self) -> bool:
        """Says whether the write has landed."""
        raw = self._raw
        if raw is None:
            return False
        self._raw = None  # if Ctrl-C leaves it mapped, it must not be written again
        raw.map_sync(READ_MODE)
        count = int.from_bytes(raw.read_mapped())
        raw.unmap()
        self._raw = raw
        return count == self._count

    def saw_submit(self) -> bool:
        """Whether a submit has surely come since `start`. After a yes, it starts anew.

        From wgpu 30 on, mapping makes the write land by itself. So a second write,
        which no submit follows, must show that the fence can still tell.
        """
        if not self.wait():
            return False
        self.start()
        return not self.wait()


def is_software(device: Device) -> bool:
    """There, a shader moves bytes ten times slower than a plain copy does."""
    return bool(device.adapter.info["adapter_type"] == "CPU")


def max_copy_in_pass(device: Device) -> int:
    """The most bytes that a shader copies in less time than ending a pass takes."""
    return 4 << 10 if is_software(device) else 16 * MIB


def anchor_memory(device: Device) -> list[wgpu.GPUBuffer]:
    """Tiny buffers that keep wgpu's blocks of upload and readback memory allocated.

    It frees a block as soon as that is empty. The next transfer then allocates one
    again, which takes milliseconds with a hardware driver.
    """
    usages = "MAP_WRITE|COPY_SRC", "MAP_READ|COPY_DST"
    return [device.create_buffer(size=4, usage=usage) for usage in usages]


def pipeline_layout(
    device: Device, layouts: Sequence[wgpu.GPUBindGroupLayout], immediate_size: int
) -> wgpu.GPUPipelineLayout:
    if not immediate_size:  # releases without immediates lack the keyword
        return device.create_pipeline_layout(bind_group_layouts=layouts)
    return device.create_pipeline_layout(
        bind_group_layouts=layouts, immediate_size=immediate_size
    )


def backend(device: Device) -> str:
    """With no Vulkan driver, wgpu falls back to "OpenGL" without a word."""
    return str(device.adapter.info["backend_type"])


def require_read_rightly(
    device: Device, where: str, misread: Mapping[str, str]
) -> None:
    """`misread` has the generator's reason for each backend that misplaces members."""
    if misread and backend(device) in misread:
        name = backend(device)
        raise ValueError(
            f"{where}: wgpu's {name} backend would misread it, because {misread[name]}"
        )


def counts_layers(device: Device) -> bool:
    """Whether `textureNumLayers` is right. naga 29 takes HLSL's wrong result for it."""
    return backend(device) != "D3D12"


def clears_by_floats(device: Device) -> bool:
    """Whether a pass clears even a texture of integers by way of 32-bit floats."""
    return backend(device) == "D3D12"


def resolves_within_scissor(device: Device) -> bool:
    """Whether a pass resolves only the samples in its last scissor rectangle."""
    return backend(device) == "OpenGL"


def has_timestamps(device: Device) -> bool:
    """On Metal, an empty pass has none, and they are often resolved too early."""
    return "timestamp-query" in device.features and backend(device) != "Metal"


class Complaint(NamedTuple):
    """What naga says of a shader. The position is 1-based, with tab stops of 4."""

    cause: str
    line: int
    column: int
    width: int


def read_complaint(message: str) -> Complaint | None:
    """naga gives only text: a heading, then an excerpt with marks under the culprit.

    The heading has the first mark, which is a whole function or an earlier
    declaration. The last one is the mistake.
    """
    heading = re.search(r"error: (.*)\n\s*┌─ .*:(\d+):(\d+)\n", message)
    if heading is None:
        return None
    line = int(heading[2])
    column = int(heading[3])
    width = 1
    label = ""
    rows = re.findall(r"^ *(\d*) │ (.*)", message, re.MULTILINE)
    # Brackets around marks of several lines stand in a margin before the source.
    brackets = (re.match(r"[│ ]*╭", text) for _, text in rows)
    margin = max((found.end() + 1 for found in brackets if found), default=0)
    number = line
    for digits, text in rows:
        number = int(digits or number)
        if digits and "╭" in text[:margin]:
            line = number
            column = len(text) - len(text[margin:].lstrip()) - margin + 1
            width = 1
            label = ""
        elif not digits and (marked := re.match(_LAST_MARK, text)):
            line = number
            column = marked.start(1) - margin + 1
            width = len(marked[1])
            label = marked[2].strip(" ^-")
    notes = re.findall(r"^\s*= (.*)", message, re.MULTILINE)
    if label and "naga::" not in label:
        notes.insert(0, label)
    return Complaint("\n".join([heading[1], *notes]), line, column, width)
