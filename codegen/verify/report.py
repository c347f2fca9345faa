"""`--verify`: compile each shader and probe each struct on the user's own adapter."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import Any

from ..builder.loading import Loaded
from ..console import count
from ..diagnostics import Source, printable
from ..model import Struct, under_uniforms
from ..quirks.backends import misreadings
from ..quirks.naga import is_limitation
from ..runtime.gpu.device.native import Device, wgpu
from ..runtime.gpu.device.quirks import read_complaint
from ..runtime.gpu.pipelines.origins import LineOrigin, locate
from .probe import Mismatch, probe, probe_size

_NO_WGPU = "--verify needs wgpu: install the [gpu] extra, or run `pip install wgpu`"
_NO_ADAPTER = (
    "--verify found no GPU adapter. Install your GPU's Vulkan driver, or a software "
    "one: on Debian or Ubuntu, `apt-get install mesa-vulkan-drivers libvulkan1`"
)


class _Verdict(StrEnum):
    VERIFIED = "verified"
    MISMATCH = "mismatch"
    NOT_VERIFIED = "not verified"
    DOES_NOT_COMPILE = "does not compile"
    NOT_PORTABLE = "not portable"


class NoAdapter(Exception):
    """The message says what to install."""


def open_device(features: Sequence[str] = ()) -> Device:
    """A device on the default adapter, with those of `features` that it has."""
    try:
        adapter = wgpu.gpu.request_adapter_sync(power_preference="high-performance")
    except ImportError:
        raise NoAdapter(_NO_WGPU) from None
    except RuntimeError:
        raise NoAdapter(_NO_ADAPTER) from None
    device: Device = adapter.request_device_sync(
        required_features=sorted({*features} & adapter.features)
    )
    return device


def _describe(name: str, mismatch: Mismatch) -> str:
    member, route, python, gpu = mismatch
    if not member:
        return f"{name}: {route} is {python} in Python, but {gpu or 'not'} on the GPU"
    return f"{name}{member}: offset {python} in Python, but {gpu} on the GPU ({route})"


def _compiler_error(device: Device, text: str) -> str:
    try:
        device.create_shader_module(code=text)
    except wgpu.GPUError as error:
        return str(error)
    return ""


def _in_brief(error: str) -> str:
    lines = [line.strip() for line in error.splitlines()]
    telling = [line for line in lines if "error:" in line or line.startswith("=")]
    return " ".join(telling or lines)[:400]


def _located(error: str, source: Source) -> str:
    """At the author's file and line, with the excerpt, if naga gives a position."""
    complaint = read_complaint(error)
    if complaint is None:
        return _in_brief(error)
    origins = [LineOrigin(*run) for run in source.line_map()]
    return locate(complaint, source.text, origins)


def _check(
    device: Device, text: str, struct: Struct, cls: Any, in_uniform: bool
) -> tuple[_Verdict, str]:
    if struct.packed:
        return _Verdict.NOT_VERIFIED, f"{struct.title}: it is a vertex layout"
    size = probe_size(cls)[0]
    if 2 * size > device.limits["max-storage-buffer-binding-size"]:
        return _Verdict.NOT_VERIFIED, f"{struct.title}: it is too large to bind"
    uniform = in_uniform and size <= device.limits["max-uniform-buffer-binding-size"]
    try:
        found = probe(device, text, struct, cls, uniform)
    except wgpu.GPUError as refusal:
        reason = " ".join(str(refusal).split())
        return _Verdict.MISMATCH, f"{struct.title}: wgpu refused it: {reason}"
    if found:
        return _Verdict.MISMATCH, _describe(struct.title, found[0])
    return _Verdict.VERIFIED, ""


def _outcomes(device: Any, loaded: Loaded) -> Iterator[tuple[_Verdict, str]]:
    """A verdict and a note for each struct, and for each fault of the shader's."""
    model, module = loaded
    for variable in model.variables:
        for backend, fault in misreadings(variable).items():
            what = f"{variable.name}: {variable.type.name}"
            note = f"{backend} would misread `{what}`, because {fault}"
            yield _Verdict.NOT_PORTABLE, note
    if error := _compiler_error(device, module.SOURCE):
        missing = [name for name in model.features if name not in device.features]
        if not is_limitation(error):
            obstacle = "its shader does not compile"
            yield _Verdict.DOES_NOT_COMPILE, _located(error, model.source)
        elif missing:
            obstacle = f"the adapter lacks {', '.join(missing)}"
        else:
            obstacle = f"wgpu lacks a feature: {_in_brief(error)}"
        for struct in model.structs:
            yield _Verdict.NOT_VERIFIED, f"{struct.title}: {obstacle}"
        return
    uniforms = under_uniforms(model)
    for struct, cls in zip(model.structs, module.STRUCTS.values(), strict=True):
        yield _check(device, module.SOURCE, struct, cls, struct in uniforms)


def verify(shaders: Sequence[Loaded]) -> int:
    """Print the findings; give the exit status."""
    try:
        device = open_device([name for model, _ in shaders for name in model.features])
    except NoAdapter as advice:
        print(advice)
        return 1
    info = device.adapter.info
    print(f"adapter: {info['device']} ({info['backend_type']})")
    totals: Counter[_Verdict] = Counter()
    for loaded in shaders:
        for verdict, note in _outcomes(device, loaded):
            totals[verdict] += 1
            if note:
                lines = f"{loaded.model.source.root.path}: {verdict}: {note}".split(
                    "\n"
                )
                print("\n".join(map(printable, lines)), flush=True)
    wrong, broken = totals[_Verdict.MISMATCH], totals[_Verdict.DOES_NOT_COMPILE]
    summary = (
        f"{count(totals[_Verdict.VERIFIED], 'struct')} verified, {wrong} wrong, "
        f"{totals[_Verdict.NOT_VERIFIED]} not verified"
    )
    print(
        f"{summary}; {count(broken, 'shader')} did not compile" if broken else summary
    )
    if wrong and info["backend_type"] == "OpenGL":
        print("wgpu on OpenGL departs from WGSL's layout; use Vulkan, Metal or D3D12")
    return 1 if wrong or broken else 0
