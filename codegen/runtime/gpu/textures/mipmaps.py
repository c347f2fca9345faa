"""Work out the smaller levels of a texture from its largest."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np

from ...codecs.ndarrays import NDArray


def require_averageable(format: str, where: str) -> None:
    if not re.match(r"(r|rg|rgba|bgra)(8|16|32)", format):
        raise ValueError(
            f"{where}: cannot average the texels of {format} for its mipmaps. Make it "
            "with size=, and write each level through .view(mip_level=)"
        )


def _halved(values: NDArray, axis: int) -> NDArray:
    """Each new texel is the mean of the area that it covers, also at odd sizes."""
    rows = np.moveaxis(values, axis, 0)
    count = len(rows)
    half = count // 2
    if count == 1:
        return values
    if count % 2 == 0:
        mean = rows[0::2] * 0.5 + rows[1::2] * 0.5
    else:
        weights = np.arange(1, half + 1, dtype=rows.dtype) / count
        weights = weights.reshape(-1, 1, 1, 1)
        mean = rows[:-1:2] * weights[::-1] + rows[1::2] * (half / count)
        mean += rows[2::2] * weights
    halved: NDArray = np.moveaxis(mean, 0, axis)
    return halved


def _linear(texels: NDArray) -> NDArray:
    steps = np.arange(256, dtype=np.float32) / 255
    table = np.where(steps <= 0.04045, steps / 12.92, ((steps + 0.055) / 1.055) ** 2.4)
    values: NDArray = table[texels]
    values[..., 3] = texels[..., 3]
    return values


def _srgb(values: NDArray) -> NDArray:
    curve = 1.055 * values ** (1 / 2.4) - 0.055
    texels = np.where(values <= 0.0031308, values * 12.92, curve) * 255
    texels[..., 3] = values[..., 3]
    return texels


def smaller_levels(texels: NDArray, format: str, is_3d: bool) -> Iterator[NDArray]:
    """Ever smaller levels, without end. Each is (images, rows, columns, channels)."""
    is_srgb = format.endswith("-srgb")
    wide = np.result_type(texels, np.float32)
    halved_axes = (0, 1, 2) if is_3d else (1, 2)
    values = _linear(texels) if is_srgb else texels.astype(wide, copy=False)
    while True:
        with np.errstate(all="ignore"):  # an infinity is a texel like any other
            for axis in halved_axes:
                values = _halved(values, axis)
            level = _srgb(values) if is_srgb else values
            if texels.dtype.kind != "f":
                level = np.rint(level)
        yield level.astype(texels.dtype)
