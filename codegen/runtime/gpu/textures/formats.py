"""What each texture format allows, and the format that an array suggests."""

from __future__ import annotations

import importlib
import re

from ...codecs.ndarrays import NDArray
from ..commands.targets import DEFAULT_DEPTH
from ..device.native import TEXTURE_USAGE, Device

# From the specification's table of format capabilities, without optional features.
_RENDERABLE = r"(r|rg|rgba|bgra)(8unorm.*|\d+([us]int|float))|rgb10.*|depth.*|stencil8"
_STORABLE = r"rgba8([us]norm|[us]int)|(rgba16|r32|rg32|rgba32)([us]int|float)"
_CHANNELS = {1: "r", 2: "rg", 4: "rgba"}
_ENDINGS = {
    "float": {
        "u1": "8unorm",
        "i1": "8snorm",
        "u2": "16unorm",
        "i2": "16snorm",
        "f2": "16float",
        "f4": "32float",
        "f8": "32float",
    },
    "uint": {"u1": "8uint", "u2": "16uint", "u4": "32uint", "i8": "32uint"},
    "sint": {"i1": "8sint", "i2": "16sint", "i4": "32sint", "i8": "32sint"},
    "depth": {"u2": "16unorm", "f4": "32float", "f8": "32float"},
}
"""The end of a format's name, by sample type and dtype."""
_SAMPLE_TYPES = {"u2": "uint", "u4": "uint", "i2": "sint", "i4": "sint"}


def require_format(format: object, where: str) -> str:
    known = importlib.import_module("wgpu").TextureFormat
    if not isinstance(format, str) or format not in known:
        raise ValueError(f"{where}: expected a texture format, got {format!r}")
    return format


def is_depth_stencil(format: str) -> bool:
    return format.startswith(("depth", "stencil"))


def sample_types(format: str) -> tuple[str, ...]:
    """The sample types of the variables that can read this format."""
    if is_depth_stencil(format):
        depth = ("depth", "float") if "depth" in format else ()
        return (*depth, "uint") if "stencil" in format else depth
    if format.endswith("uint"):
        return ("uint",)
    if format.endswith("sint"):
        return ("sint",)
    return ("float",)


def all_usages(device: Device, format: str, dimension: str, samples: int) -> int:
    names = ["TEXTURE_BINDING", "COPY_SRC", "COPY_DST"]
    is_renderable = re.fullmatch(_RENDERABLE, format) or (
        format == "rg11b10ufloat" and "rg11b10ufloat-renderable" in device.features
    )
    if dimension == "2d" and is_renderable:
        names += ["RENDER_ATTACHMENT"]
    if samples == 1 and re.fullmatch(_STORABLE, format):
        names += ["STORAGE_BINDING"]
    return sum(TEXTURE_USAGE[name] for name in names)


def format_for(array: NDArray, channels: int, sample_type: str, where: str) -> str:
    """With no `sample_type`, bytes are colours, and wider integers are integers."""
    code = array.dtype.str[1:]
    sample_type = sample_type or _SAMPLE_TYPES.get(code, "float")
    ending = _ENDINGS[sample_type].get(code)
    beginnings = {1: "depth"} if sample_type == "depth" else _CHANNELS
    if not ending or channels not in beginnings:
        raise TypeError(
            f"{where}: no format of {sample_type} texels holds {array.dtype} "
            f"{array.shape}. Convert the array, or pass gpu.Texture(..., format=)"
        )
    return beginnings[channels] + ending


def color_attachment(view: object, color: object) -> dict[str, object]:
    """An attachment for wgpu. The pass clears the view, unless `color` is None."""
    if color is None:
        return {"view": view, "load_op": "load", "store_op": "store"}
    return {"view": view, "load_op": "clear", "store_op": "store", "clear_value": color}


def depth_attachment(
    view: object, format: str, depth: float | None, clears_stencil: bool
) -> dict[str, object]:
    """Likewise. The pass clears the depth, unless `depth` is None."""
    found = {
        "view": view,
        "depth_clear_value": DEFAULT_DEPTH if depth is None else depth,
    }
    for aspect, clears in ("depth", depth is not None), ("stencil", clears_stencil):
        if aspect in format:
            found[f"{aspect}_load_op"] = "clear" if clears else "load"
            found[f"{aspect}_store_op"] = "store"
    return found
