"""Mipmaps on the GPU, against exact averages."""

from fractions import Fraction

import numpy as np
import pytest

from codegen.runtime import gpu
from codegen.runtime.gpu.textures import mipmaps


def halved(values, axes):
    """The mean of each new texel's area, by cutting texels into parts that divide evenly."""
    for axis in axes:
        count = values.shape[axis]
        parts = np.repeat(np.moveaxis(values, axis, 0), max(1, count // 2), 0)
        sums = parts.reshape(-1, count, *parts.shape[1:]).sum(1)
        values = np.moveaxis(
            sums / (Fraction(count) if sums.dtype == object else count), 0, axis
        )
    return values


def levels_of(texture):
    return [texture.view(mip_level=n).read() for n in range(texture.mip_levels)]


def random_texels(rng, shape, dtype):
    if np.dtype(dtype).kind == "f":
        return rng.uniform(-100, 100, shape).astype(dtype)
    span = np.iinfo(dtype)
    return rng.integers(span.min, span.max, shape, dtype, endpoint=True)


@pytest.mark.parametrize("dimension", ["2d", "3d"])
@pytest.mark.parametrize(
    ("format", "dtype", "channels"),
    [
        ("r8unorm", "u1", 1),
        ("rg8snorm", "i1", 2),
        ("bgra8unorm", "u1", 4),
        ("r16sint", "i2", 1),
        ("rgba16uint", "u2", 4),
        ("r32uint", "u4", 1),
        ("rg32sint", "i4", 2),
        ("r16float", "f2", 1),
        ("rgba16float", "f2", 4),
        ("rgba32float", "f4", 4),
    ],
)
def test_each_level_is_the_mean_of_the_one_before(
    device, format, dtype, channels, dimension
):
    rng = np.random.default_rng(0)
    for shape in (3, 7, 10), (2, 1, 21), (5, 4, 4):
        texels = random_texels(rng, (*shape, channels), dtype)
        texture = gpu.Texture(
            device, texels, format=format, dimension=dimension, mipmaps=True
        )
        for level in levels_of(texture)[1:]:
            is_float = texels.dtype.kind == "f"
            exact = halved(
                texels.astype(float if is_float else object),
                range(dimension == "2d", 3),
            )
            texels = level.reshape(exact.shape)
            limit = 100 * np.finfo(dtype).eps if is_float else 0.51
            assert np.abs(texels.astype(exact.dtype) - exact).max() <= limit
        assert texels.shape[1:3] == (1, 1)


@pytest.mark.parametrize("scratch", [32 << 20, 9000])
@pytest.mark.parametrize("dimension", ["2d", "3d"])
@pytest.mark.parametrize(
    ("format", "channels"), [("r8unorm", 1), ("rgba8unorm-srgb", 4)]
)
def test_regions_give_what_a_whole_write_gives(
    device, monkeypatch, format, channels, dimension, scratch
):
    rng = np.random.default_rng(1)
    texels = random_texels(rng, (5, 19, 44, channels), "u1")
    options = {"format": format, "dimension": dimension, "mipmaps": True}
    texture = gpu.Texture(device, texels, **options)
    with monkeypatch.context() as patch:
        patch.setattr(
            mipmaps, "_MAX_SCRATCH", scratch * (3 if dimension == "3d" else 1)
        )
        for _ in range(12):
            start = rng.integers(texels.shape[:3])
            box = tuple(
                map(slice, start, rng.integers(start + 1, np.add(texels.shape[:3], 1)))
            )
            texels[box] = random_texels(rng, texels[box].shape, "u1")
            texture.write(texels[box], origin=start[::-1])
    expected = levels_of(gpu.Texture(device, texels, **options))
    assert all(map(np.array_equal, levels_of(texture), expected))


def test_a_region_touches_only_what_depends_on_it(device):
    texture = gpu.Texture(device, size=(64, 64, 2), format="r8unorm", mipmaps=2)
    texture.view(mip_level=1).write(np.full((2, 32, 32), 9))
    texture.view(layer=1).write([[40]], origin=(11, 20))
    expected = np.full((2, 32, 32), 9)
    expected[1, 10, 5] = 10
    assert np.array_equal(texture.view(mip_level=1).read(), expected)


def test_srgb_keeps_every_flat_colour_and_averages_light(device):
    flat = np.arange(256, dtype="u1").repeat(16).reshape(256, 2, 2, 4)
    texture = gpu.Texture(device, flat, format="rgba8unorm-srgb", mipmaps=True)
    assert np.array_equal(texture.view(mip_level=1).read(), flat[:, :1, :1])
    for format, grey in ("rgba8unorm-srgb", 188), ("rgba8unorm", 128):
        texture = gpu.Texture(
            device, [[[0] * 4, [255] * 4]], format=format, mipmaps=True
        )
        assert texture.view(mip_level=1).read().tolist() == [[[grey, grey, grey, 128]]]


def test_mipmaps_of_what_a_pass_drew(device):
    texture = gpu.Texture(device, size=(8, 8), format="rgba16float", mipmaps=True)
    with gpu.render_pass(device, color=texture.view(mip_level=1), clear=(1, 2, 3, 4)):
        pass
    texture.view(mip_level=range(1, 3)).generate_mipmaps()
    assert [level[0, 0, 3] for level in levels_of(texture)] == [0, 4, 4, 0]
    texture.generate_mipmaps()
    assert not any(level.any() for level in levels_of(texture))
    packed = gpu.Texture(device, size=(2, 2), format="rgb10a2unorm", mipmaps=True)
    with pytest.raises(ValueError, match="cannot average"):
        packed.generate_mipmaps()


def test_a_texture_without_levels_has_none_to_generate(device):
    with pytest.raises(ValueError, match="mipmaps=True"):
        gpu.Texture(device, size=(4, 4), format="r8unorm").generate_mipmaps()
    gpu.Texture(device, size=(1, 1), format="r8unorm", mipmaps=True).generate_mipmaps()
