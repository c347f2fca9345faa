import numpy as np
import pytest
import wgpu
from support import render

import codegen
from codegen.runtime import gpu

BOTH = "COPY_SRC|COPY_DST"
FORMATS = [
    f
    for f in wgpu.TextureFormat
    if not f.startswith(("depth24", "depth32", "etc2", "eac", "astc"))
    # Older releases list these, but cannot create them.
    and not (
        f.endswith(
            ("r16unorm", "r16snorm", "g16unorm", "g16snorm", "a16unorm", "a16snorm")
        )
        and wgpu.version_info < (0, 32)
    )
]


def noise(copy):
    size = np.prod(copy.shape) * copy.dtype.itemsize
    return (
        np.random.default_rng(0)
        .integers(1, 60, size, "u1")
        .view(copy.dtype)
        .reshape(copy.shape)
    )


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_both_ways_and_through_an_encoder(device, format):
    size = (68, 8, 3) if format.startswith("bc") else (67, 5, 3)
    first, second = (
        device.create_texture(size=size, format=format, usage=BOTH) for _ in "ab"
    )
    copy = gpu.TextureCopy(second)
    texels = noise(copy)
    gpu.write_texture(device, first, texels)
    assert np.array_equal(gpu.read_texture(device, first), texels)
    assert np.array_equal(gpu.read_texture(device, first, layer=2), texels[2])

    source = device.create_buffer_with_data(data=copy.pack(texels), usage="COPY_SRC")
    target = device.create_buffer(size=copy.buffer_size, usage=BOTH)
    encoder = device.create_command_encoder()
    encoder.copy_buffer_to_texture(
        copy.buffer_info(source), copy.texture_info, copy.size
    )
    encoder.copy_texture_to_buffer(
        copy.texture_info, copy.buffer_info(target), copy.size
    )
    device.queue.submit([encoder.finish()])
    assert np.array_equal(copy.unpack(device.queue.read_buffer(target)), texels)


@pytest.mark.parametrize(
    ("format", "dimension", "size", "level", "shape", "dtype"),
    [
        ("rgba8unorm", "2d", (5, 3, 1), 0, (3, 5, 4), "u1"),
        ("r16float", "2d", (65, 9, 2), 2, (2, 2, 16), "f2"),
        ("rg32sint", "3d", (9, 8, 6), 1, (3, 4, 4, 2), "i4"),
        ("r8snorm", "1d", (7, 1, 1), 0, (1, 7), "i1"),
        ("rgb10a2unorm", "2d", (2, 2, 1), 1, (1, 1), "u4"),
        ("bc1-rgba-unorm", "2d", (20, 12, 1), 1, (2, 3, 8), "u1"),
    ],
)
def test_shapes(device, format, dimension, size, level, shape, dtype):
    texture = device.create_texture(
        size=size,
        dimension=dimension,
        format=format,
        usage=BOTH,
        mip_level_count=level + 1,
    )
    texels = noise(gpu.TextureCopy(texture, mip_level=level))
    gpu.write_texture(device, texture, np.asfortranarray(texels), mip_level=level)
    back = gpu.read_texture(device, texture, mip_level=level)
    assert (back.shape, back.dtype) == (shape, dtype) and np.array_equal(back, texels)


@pytest.mark.parametrize(
    ("format", "row_size", "rows"),
    [
        ("etc2-rgb8a1unorm", 240, 30),
        ("etc2-rgba8unorm", 480, 30),
        ("eac-r11snorm", 240, 30),
        ("eac-rg11unorm", 480, 30),
        ("astc-10x6-unorm", 192, 20),
    ],
)
def test_blocks_that_desktop_adapters_lack(format, row_size, rows):
    class Texture:
        label, size, dimension, sample_count, mip_level_count = (
            "",
            (120, 120, 1),
            "2d",
            1,
            1,
        )

    Texture.format = format
    copy = gpu.TextureCopy(Texture)
    assert (copy.row_size, copy.rows_per_image, copy.bytes_per_row % 256) == (
        row_size,
        rows,
        0,
    )


def test_a_shader_finds_each_texel_where_the_array_has_it(device):
    m = codegen.loads(
        """@group(0) @binding(0) var image: texture_3d<u32>;
        @group(0) @binding(1) var<storage, read_write> out: vec4u;
        @compute @workgroup_size(1) fn go() { out = textureLoad(image, vec3(4, 2, 1), 0); }"""
    )
    texture = device.create_texture(
        size=(5, 3, 2),
        dimension="3d",
        format="rgba16uint",
        usage="TEXTURE_BINDING|COPY_DST",
    )
    texels = np.arange(120).reshape(2, 3, 5, 4)
    gpu.write_texture(device, texture, texels)
    group, pipeline = m.Group0(device, image=texture, out=(0, 0, 0, 0)), m.go.pipeline(
        device
    )
    pipeline.run(group, threads=1)
    assert group.out.read().tolist() == texels[1, 2, 4].tolist()
    texture.destroy()
    with pytest.raises(ValueError, match="Group0.image: it has been destroyed"):
        pipeline.run(group, threads=1)


def test_depth32float_is_read_only(device):
    texture = device.create_texture(
        size=(3, 2, 1), format="depth32float", usage=BOTH + "|RENDER_ATTACHMENT"
    )
    encoder = device.create_command_encoder()
    clear = {
        "depth_clear_value": 0.25,
        "depth_load_op": "clear",
        "depth_store_op": "store",
    }
    encoder.begin_render_pass(
        color_attachments=[],
        depth_stencil_attachment={"view": texture.create_view(), **clear},
    ).end()
    device.queue.submit([encoder.finish()])
    assert gpu.read_texture(device, texture).tolist() == [[0.25] * 3] * 2
    with pytest.raises(ValueError, match="only render to depth32float"):
        gpu.write_texture(device, texture, np.zeros((2, 3)))


def test_mistakes(device):
    texture = device.create_texture(size=(5, 3, 1), format="rgba8unorm", usage=BOTH)
    for texels, words in [
        (np.zeros((5, 3, 4), "u1"), r"expected shape \(3, 5, 4\)"),
        (np.zeros((3, 5, 3), "u1"), "expected shape"),
        (np.zeros((3, 5, 4)), "expected integers"),
        (np.full((3, 5, 4), 256), "got 256"),
    ]:
        with pytest.raises((TypeError, ValueError), match=words):
            gpu.write_texture(device, texture, texels)
    for keywords in ({"mip_level": 1}, {"layer": 1}):
        with pytest.raises(IndexError, match="it has 1"):
            gpu.read_texture(device, texture, **keywords)
    with pytest.raises(ValueError, match="without usage COPY_DST"):
        gpu.write_texture(device, render(device, lambda _: None), np.zeros((4, 4, 4)))
    with pytest.raises(ValueError, match="depth24plus cannot be copied"):
        gpu.read_texture(
            device,
            device.create_texture(size=(1, 1, 1), format="depth24plus", usage=BOTH),
        )
    texture.destroy()
    with pytest.raises(ValueError, match="destroyed"):
        gpu.read_texture(device, texture)


@pytest.mark.parametrize("format", FORMATS)
def test_regions_of_every_format(device, format):
    texture = device.create_texture(size=(16, 12, 2), format=format, usage=BOTH)
    expected = noise(gpu.TextureCopy(texture))
    gpu.write_texture(device, texture, expected)
    step = 4 if format.startswith("bc") else 1
    region = np.s_[1, 4 // step : 12 // step, 8 // step : 12 // step]
    expected[region] = expected[0, : 8 // step, : 4 // step]
    gpu.write_texture(device, texture, expected[region], origin=(8, 4), layer=1)
    assert np.array_equal(gpu.read_texture(device, texture), expected)
    part = gpu.read_texture(device, texture, origin=(8, 4), size=(4, 8), layer=1)
    assert np.array_equal(part, expected[region])
    rest = gpu.read_texture(device, texture, origin=(4, 8, 1))
    assert np.array_equal(rest, expected[1:, 8 // step :, 4 // step :])


def test_regions_that_do_not_fit(device):
    plain, compressed = (
        device.create_texture(size=(8, 8, 1), format=format, usage=BOTH)
        for format in ("r8uint", "bc1-rgba-unorm")
    )
    for origin in ((7, 0), (-1, 0)):
        with pytest.raises(ValueError, match="does not fit"):
            gpu.write_texture(device, plain, [[1, 2]], origin=origin)
    with pytest.raises(ValueError, match="whole blocks of 4 x 4"):
        gpu.read_texture(device, compressed, origin=(2, 0), size=(4, 4))
    assert gpu.read_texture(device, plain, size=(0, 3)).shape == (3, 0)


def test_a_swapped_size_is_explained(device):
    texture = gpu.Texture(device, size=(4, 2), format="r32float")
    with pytest.raises(ValueError, match=r"size= is \(width, height\)"):
        texture.write(np.zeros((4, 2)))
