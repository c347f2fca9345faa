"""Which values a format can be cleared to. wgpu would clamp or round the others."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..device import quirks
from ..device.native import Device

_LARGEST_FLOATS = {"16": 65504.0, "32": float(np.finfo(np.float32).max)}


class _Span(NamedTuple):
    low: float
    high: float


@functools.cache
def _spans(format: str) -> Sequence[_Span]:
    """Those of its channels, in the order red, green, blue, alpha."""
    if format == "rg11b10ufloat":
        return [_Span(0, 65024), _Span(0, 65024), _Span(0, 64512)]
    if format == "rgb10a2uint":
        return [*[_Span(0, 1023)] * 3, _Span(0, 3)]
    if format == "rgb10a2unorm":
        return [_Span(0, 1)] * 4
    found = re.match(r"(r|rg|rgba|bgra)(\d+)(unorm|snorm|uint|sint|float)", format)
    assert found
    channels, bits, sort = found.groups()
    count = 1 << int(bits)
    largest = _LARGEST_FLOATS.get(bits, 0)
    spans = {
        "unorm": _Span(0, 1),
        "snorm": _Span(-1, 1),
        "uint": _Span(0, count - 1),
        "sint": _Span(-count // 2, count // 2 - 1),
        "float": _Span(-largest, largest),
    }
    return [spans[sort]] * len(channels)


def require_color(
    device: Device, format: str, color: Sequence[float], where: str
) -> None:
    is_integer = format.endswith("int")
    for value, (low, high) in zip(color, _spans(format), strict=False):
        if format.endswith("float") and not math.isfinite(value):
            continue
        if not low <= value <= high or (is_integer and value != int(value)):
            sort = "integers" if is_integer else "numbers"
            raise ValueError(
                f"{where}: {format} holds {sort} from {low} to {high}, got {value}"
            )
        is_rounded = is_integer and float(np.float32(value)) != value
        if is_rounded and quirks.clears_by_floats(device):
            raise ValueError(
                f"{where}: D3D12 clears by way of a 32-bit float, which cannot hold "
                f"{int(value)}. Use texture.write, and clear=None"
            )


def require_depth(depth: float, where: str) -> None:
    if not 0 <= depth <= 1:
        raise ValueError(f"{where}: expected a depth from 0 to 1, got {depth}")


def require_stencil(stencil: int, where: str) -> None:
    if stencil not in range(256):
        raise ValueError(f"{where}: expected an integer from 0 to 255, got {stencil}")
