"""`--verify`: compile each shader and probe each struct on the user's own adapter."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from ..builder.memory import Loaded
from ..console import count
from ..model import under_uniforms
from .probe import Mismatch, probe, probe_size

_NO_WGPU = "--verify needs wgpu: install the [gpu] extra, or run `pip install wgpu`"
_NO_ADAPTER = (
    "--verify found no GPU adapter. Install your GPU's Vulkan driver, or a software "
    "one: on Debian or Ubuntu, `apt-get install mesa-vulkan-drivers libvulkan1`"
)
# How naga says that valid WGSL asks for more than it, or the device, can do.
_BEYOND = re.compile(
    r"[Cc]apabilit|not (yet )?(supported|implemented)|unknown language extension"
)


class NoAdapter(Exception):
    """The message says what to install."""


def open_device(features: Sequence[str] = ()) -> Any:
    """A device on the default adapter, with those of `features` that it has."""
    try:
        import wgpu
    except ImportError:
        raise NoAdapter(_NO_WGPU) from None
    try:
        adapter = wgpu.gpu.request_adapter_sync(power_preference="high-performance")
    except RuntimeError:
        raise NoAdapter(_NO_ADAPTER) from None
    return adapter.request_device_sync(
        required_features=sorted({*features} & adapter.features)
    )


def _describe(name: str, mismatch: Mismatch) -> str:
    member, route, python, gpu = mismatch
    if not member:
        return f"{name}: {route} is {python} in Python, but {gpu or 'not'} on the GPU"
    return f"{name}{member}: offset {python} in Python, but {gpu} on the GPU ({route})"


def _compiler_error(device: Any, source: str) -> str:
    import wgpu

    try:
        device.create_shader_module(code=source)
    except wgpu.GPUError as error:
        lines = [line.strip() for line in str(error).splitlines()]
        telling = [line for line in lines if "error:" in line or line.startswith("=")]
        return " ".join(telling or lines)[:400]
    return ""


def _outcomes(device: Any, loaded: Loaded) -> Iterator[tuple[str, str]]:
    """For each struct, and for a shader that does not compile: a verdict and a note."""
    import wgpu

    model, module = loaded
    obstacle = ""
    if missing := [name for name in model.features if name not in device.features]:
        obstacle = f"the adapter lacks {', '.join(missing)}"
    elif error := _compiler_error(device, module.SOURCE):
        obstacle = f"wgpu lacks a feature: {error}"
        if not _BEYOND.search(error):
            obstacle = "its shader does not compile"
            yield "does not compile", error
    uniforms = under_uniforms(model)
    for struct, cls in zip(model.structs, module.STRUCTS.values(), strict=True):
        size = probe_size(cls)[0]
        if obstacle or struct.packed:
            reason = obstacle or "it is a vertex layout"
            yield "not verified", f"{struct.title}: {reason}"
        elif 2 * size > device.limits["max-storage-buffer-binding-size"]:
            yield "not verified", f"{struct.title}: it is too large to bind"
        else:
            uniform = (
                struct in uniforms
                and size <= device.limits["max-uniform-buffer-binding-size"]
            )
            try:
                found = probe(device, module.SOURCE, struct, cls, uniform)
            except wgpu.GPUError as refusal:
                reason = " ".join(str(refusal).split())
                yield "mismatch", f"{struct.title}: wgpu refused it: {reason}"
            else:
                yield (
                    ("mismatch", _describe(struct.title, found[0]))
                    if found
                    else ("verified", "")
                )


def verify(shaders: Sequence[Loaded]) -> int:
    """Print the findings; give the exit status."""
    try:
        device = open_device([name for model, _ in shaders for name in model.features])
    except NoAdapter as advice:
        print(advice)
        return 1
    info = device.adapter.info
    print(f"adapter: {info['device']} ({info['backend_type']})")
    totals: Counter[str] = Counter()
    for loaded in shaders:
        for verdict, note in _outcomes(device, loaded):
            totals[verdict] += 1
            if note:
                print(f"{loaded.model.source.root.path}: {verdict}: {note}", flush=True)
    broken = totals["does not compile"]
    print(
        f"{count(totals['verified'], 'struct')} verified, {totals['mismatch']} wrong, "
        f"{totals['not verified']} not verified"
        + f"; {count(broken, 'shader')} did not compile" * bool(broken)
    )
    if totals["mismatch"] and info["backend_type"] == "OpenGL":
        print("wgpu on OpenGL departs from WGSL's layout; use Vulkan, Metal or D3D12")
    return int(bool(totals["mismatch"] or broken))
