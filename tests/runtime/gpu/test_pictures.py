"""Copies, views, clear values and blends: the picture is right, or the call is refused."""

import asyncio
import contextlib

import numpy as np
import pytest
import wgpu
from support import backend, except_on_d3d12, since

import codegen
from codegen.runtime import gpu

m = codegen.loads("""@group(0) @binding(0) var<uniform> color: vec4f;
override Z = 0.5;
@vertex fn vs(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4f(f32(i & 1) * 4 - 1, f32(i >> 1) * 4 - 1, Z, 1);
}
@fragment fn fs() -> @location(0) vec4f { return color; }""")


def blank(device, format, size=(4, 4), **options):
    return gpu.Texture(device, size=size, format=format, **options)


def counting(shape, dtype):
    return (np.arange(np.prod(shape)) % 251).astype(dtype).reshape(shape)


@pytest.fixture
def no_downloads(device, monkeypatch):
    @contextlib.contextmanager
    def block():
        with monkeypatch.context() as patch:
            buffer = device.create_buffer(size=4, usage="COPY_SRC")
            read_mapped = type(buffer).read_mapped

            def read_only_a_fence(buffer, *arguments, **keywords):
                assert buffer.size == 8
                return read_mapped(buffer, *arguments, **keywords)

            patch.setattr(type(buffer), "read_mapped", read_only_a_fence)
            yield

    return block


def test_a_texture_is_copied_on_the_gpu(device, no_downloads):
    texels = counting((3, 4, 6, 4), "u1")
    source = gpu.Texture(device, texels)
    target = blank(device, "rgba8unorm-srgb", (6, 4, 3), mipmaps=2)
    atlas = blank(device, "rgba8unorm", (9, 9))
    with no_downloads():
        target.write(source)
        atlas.write(source.view(layer=2), origin=(3, 5))
        source.view(layer=range(2)).write(source.view(layer=range(1, 3)))
    assert (
        np.array_equal(target.read(), texels) and target.view(mip_level=1).read().all()
    )
    assert (
        np.array_equal(atlas.read()[5:, 3:], texels[2]) and not atlas.read()[:5].any()
    )
    assert np.array_equal(source.read(), texels[[1, 2, 2]])


def test_depth_is_copied_whole(device):
    source, target = (blank(device, "depth32float") for _ in "st")
    with gpu.render_pass(device, depth=source, clear_depth=0.25):
        pass
    target.write(source)
    assert (target.read() == 0.25).all()


@pytest.mark.parametrize(
    ("format", "options", "origin", "words"),
    [
        ("bgra8unorm", {}, None, "mean something else"),
        ("rgba8uint", {}, None, "mean something else"),
        ("rgba8unorm", {"size": (4, 3)}, None, "cannot copy"),
        ("rgba8unorm", {"samples": 4}, None, "cannot copy"),
        ("rgba8unorm", {}, (1, 0), "does not fit"),
    ],
)
def test_a_wrong_copy_is_refused(device, format, options, origin, words):
    target = gpu.Texture(device, np.ones((4, 4, 4), "u1"))
    with pytest.raises((TypeError, ValueError), match=words):
        target.write(blank(device, format, **options), origin=origin)
    assert target.read().all()


@pytest.mark.parametrize("form", ["as it is", "flat", "texels"])
@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((5, 3), "f4"),
        ((4, 4, 4), "f4"),
        ((3, 64, 4), "u1"),
        ((2, 5, 7, 2), "f2"),
        ((5, 7), "u1"),
        ((9,), "i4"),
    ],
)
def test_buffers_and_textures_copy_on_the_gpu(device, no_downloads, shape, dtype, form):
    texels = counting(shape, dtype)
    texture = gpu.Texture(device, texels * 0)
    if form != "as it is":
        texels = texels.reshape(
            (-1, shape[-1]) if form == "texels" and shape[2:] else -1
        )
    source, target = gpu.Buffer(device, texels), gpu.Buffer(device, texels * 0)
    with no_downloads():
        texture.write(source)
        target.write(texture)
    assert np.array_equal(texture.read(), texels.reshape(shape))
    assert np.array_equal(target.read(), texels)


def test_words_hold_packed_texels_but_no_other_numbers(device):
    image = blank(device, "rgba8unorm", (5, 2))
    words = gpu.Buffer(device, np.full((2, 5), 0x04030201, "u4"))
    image.write(words)
    image.write(gpu.Buffer(device, np.full((1, 5, 4), 9, "u1")), origin=(0, 1))
    words.write(image)
    assert image.read()[0, 4].tolist() == [1, 2, 3, 4] and words.at[1, 0] == 0x09090909
    for wrong in np.zeros((2, 5), "f4"), np.zeros((5, 2), "u4"), np.zeros(9, "u4"):
        with pytest.raises(TypeError, match=r"read\(\)"):
            image.write(gpu.Buffer(device, wrong))


@pytest.mark.parametrize("dtype", ["u4", "u2"])
def test_read_async_gives_the_texels_as_of_the_call(device, dtype):
    format = "r32uint" if dtype == "u4" else "depth16unorm"
    texels = counting((3, 5), dtype)
    texture = gpu.Texture(device, texels, format=format)
    whole, picked = texture.read_async(), texture.read_async(origin=(4, 1), size=(1, 1))
    texture.clear()
    assert asyncio.run(picked).tolist() == [[9]]
    assert np.array_equal(asyncio.run(whole), texels)


@since(33)
def test_a_view_of_some_levels_or_in_another_format(device):
    ui = blank(device, "rgba8unorm", mipmaps=True, view_formats=["rgba8unorm-srgb"])
    levels = ui.view(mip_level=range(1, 3))
    assert (levels.size, levels.mip_levels) == ((2, 2, 1), 2)
    lit = ui.view(format="rgba8unorm-srgb")
    with gpu.render_pass(device, color=lit) as render_pass:
        paint = m.render_pipeline(device, targets=[lit])
        paint.draw(render_pass, m.Group0(device, color=(0.5, 0, 0, 1)), count=3)
    assert abs(int(ui.read()[0, 0, 0]) - 188) <= 1 and lit.copy().format == lit.format
    with pytest.raises(ValueError, match="view_formats="):
        blank(device, "rgba8unorm").view(format="rgba8unorm-srgb")
    with pytest.raises(IndexError, match="3 mip levels"):
        ui.view(mip_level=range(2, 4))


@pytest.mark.parametrize(
    ("format", "refused", "used"),
    [
        ("r32uint", -1, 2**32 - 1),
        ("r32uint", 0.5, 2**24),
        ("r8uint", 256, 255),
        ("r8sint", -129, -128),
        ("r32sint", 2**32 - 1, -1),
        ("r16float", 1e5, np.inf),
        ("r32float", 1e39, -2.5),
        ("r8unorm", 255, 0),
        ("r8unorm", np.nan, 0),
    ],
)
@except_on_d3d12("32-bit float", lambda used, **_: used == 2**32 - 1)
def test_a_clear_colour_is_used_or_refused(device, format, refused, used):
    target = blank(device, format)
    for keywords in (
        lambda value: {"color": target, "clear": (value, 0.5, -1, 999)},
        lambda value: {
            "color_attachments": [
                {"view": target, "clear_value": {"r": value, "g": 0, "b": 0, "a": 0}}
            ],
            "clear": None,
        },
    ):
        target.write(np.ones((4, 4), "u1"))
        with pytest.raises(ValueError, match=f"clear.*{format} holds"):
            gpu.render_pass(device, **keywords(refused))
        with gpu.render_pass(device, **keywords(used)):
            pass
        assert (target.read() == used).all()


def test_an_integer_that_no_float_holds_is_used_or_refused(device):
    target = blank(device, "r32uint")
    try:
        with gpu.render_pass(device, color=target, clear=(2**24 + 1, 0, 0, 0)):
            pass
    except ValueError as error:
        assert backend(device) == "D3D12" and "32-bit float" in str(error)
    else:
        assert (target.read() == 2**24 + 1).all()


@pytest.mark.parametrize(
    ("keywords", "depth"),
    [
        (lambda z: {"depth": z}, 1),
        (lambda z: {"depth": z, "clear": None}, 0.75),
        (lambda z: {"depth": z, "clear_depth": None}, 0.75),
        (lambda z: {"depth": z, "clear": None, "clear_depth": 0}, 0),
        (lambda z: {"depth_stencil_attachment": {"view": z}, "clear_depth": 0.5}, 0.5),
        (
            lambda z: {
                "depth_stencil_attachment": {"view": z, "depth_clear_value": 0.5},
                "clear": None,
            },
            0.5,
        ),
        (
            lambda z: {
                "depth_stencil_attachment": {
                    "view": z,
                    "depth_clear_value": 0.5,
                    "depth_load_op": "load",
                }
            },
            0.75,
        ),
    ],
)
def test_the_depth_that_a_pass_starts_from(device, keywords, depth):
    z = blank(device, "depth32float")
    for each in {"depth": z, "clear_depth": 0.75}, keywords(z):
        with gpu.render_pass(device, **each):
            pass
    assert (z.read() == depth).all()


def test_a_clear_depth_that_cannot_be_used_is_refused(device):
    z = blank(device, "depth32float")
    for keywords in (
        {"depth": z, "clear_depth": 2},
        {"color": blank(device, "r8unorm"), "clear_depth": 0},
        {
            "depth_stencil_attachment": {"view": z, "depth_clear_value": 0},
            "clear_depth": 1,
        },
    ):
        with pytest.raises((TypeError, ValueError), match="clear_depth="):
            gpu.render_pass(device, **keywords)


@pytest.mark.parametrize("compare", ["greater", "greater-equal"])
def test_reversed_depth_is_refused_against_the_default(device, compare):
    target, z = blank(device, "r8unorm"), blank(device, "depth32float")
    group = m.Group0(device, color=(1, 1, 1, 1))
    test = {"depth_compare": compare}
    reverse = m.render_pipeline(device, targets=[target], depth=z, depth_stencil=test)
    lower = m.render_pipeline(device, targets=[target], depth=z, Z=0.25)

    def frame(*before, **keywords):
        with gpu.render_pass(device, color=target, depth=z, **keywords) as render_pass:
            for pipeline in before:
                pipeline.draw(
                    render_pass, m.Group0(device, color=(0, 0, 0, 0)), count=3
                )
            reverse.draw(render_pass, group, count=3)
        return target.read().min()

    with pytest.raises(ValueError, match="clear_depth=0"):
        frame()
    assert (frame(clear_depth=0), frame(lower), frame(clear_depth=1)) == (255, 255, 0)


def in_a_pass(draw=None, **keywords):
    def change(device, z):
        with gpu.render_pass(device, depth=z, **keywords) as render_pass:
            if draw is not None:
                pipeline = m.render_pipeline(
                    device, fragment=None, depth=z, depth_stencil=draw, Z=0.25
                )
                pipeline.draw(render_pass, count=3)

    return change


def by_a_copy(device, z):
    z.write(blank(device, z.format))


def by_discarding(device, z):
    attachment = {"view": z, "depth_store_op": "discard"}
    with gpu.render_pass(device, depth_stencil_attachment=attachment):
        pass


def by_raw_wgpu(device, z):
    encoder = device.create_command_encoder()
    attachment = {"view": z.raw, "depth_clear_value": 0}
    attachment |= {"depth_load_op": "clear", "depth_store_op": "store"}
    encoder.begin_render_pass(
        color_attachments=[], depth_stencil_attachment=attachment
    ).end()
    device.queue.submit([encoder.finish()])


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda device, z: None, "refused"),
        (lambda device, z: z.read(), "refused"),
        (in_a_pass(clear=None), "refused"),
        (in_a_pass({"depth_write_enabled": False}, clear=None), "refused"),
        (in_a_pass({}, clear=None), 255),
        (in_a_pass(clear_depth=0), 255),
        (in_a_pass(clear_depth=1), 0),
        (lambda device, z: z.clear(), 255),
        (by_a_copy, 255),
        (by_discarding, 255),
        (by_raw_wgpu, 255),
    ],
)
def test_the_default_depth_lasts_from_pass_to_pass(device, change, expected):
    target, whole = blank(device, "r8unorm"), blank(device, "depth32float")
    z = whole.view(layer=0)
    test = {"depth_compare": "greater"}
    reverse = m.render_pipeline(device, targets=[target], depth=z, depth_stencil=test)
    in_a_pass()(device, whole)
    change(device, z)
    try:
        with gpu.render_pass(device, color=target, depth=z, clear=None) as render_pass:
            reverse.draw(render_pass, m.Group0(device, color=(1, 1, 1, 1)), count=3)
        result = target.read().min()
    except ValueError as error:
        result = "refused" if "clear_depth=0" in str(error) else error
    assert result == expected


def test_each_layer_has_its_own_default_depth(device):
    z = blank(device, "depth32float", size=(4, 4, 2))
    reverse = in_a_pass({"depth_compare": "greater"}, clear=None)
    in_a_pass()(device, z.view(layer=0))
    in_a_pass(clear_depth=0)(device, z.view(layer=1))
    reverse(device, z.view(layer=1))
    assert (z.read()[1] == 0.25).all()
    with pytest.raises(ValueError, match="clear_depth=0"):
        reverse(device, z.view(layer=0))


def copied_into_another(device, z):
    other = blank(device, z.format, size=z.size)
    other.write(z)
    return other


def copied_onto_itself(device, z):
    z.write(z)
    return z


def with_the_other_layer_written(device, z):
    z.view(layer=0).write(blank(device, z.format, size=(4, 4)))
    return z


@pytest.mark.parametrize(
    "copied",
    [
        lambda device, z: z.copy(),
        copied_into_another,
        copied_onto_itself,
        with_the_other_layer_written,
    ],
)
def test_the_default_depth_follows_its_layer_through_a_copy(device, copied):
    z = blank(device, "depth32float", size=(4, 4, 2))
    reverse = in_a_pass({"depth_compare": "greater"}, clear=None)
    in_a_pass(clear_depth=0)(device, z.view(layer=0))
    in_a_pass()(device, z.view(layer=1))
    result = copied(device, z)
    reverse(device, result.view(layer=0))
    assert (result.read()[0] == 0.25).all()
    with pytest.raises(ValueError, match="clear_depth=0"):
        reverse(device, result.view(layer=1))


def test_a_copy_of_depth_that_raw_wgpu_has_changed_is_not_the_default(device):
    whole = blank(device, "depth32float")
    in_a_pass()(device, whole)
    by_raw_wgpu(device, whole.view(layer=0))
    twin = whole.copy()
    in_a_pass({"depth_compare": "greater"}, clear=None)(device, twin)
    assert (twin.read() == 0.25).all()


@pytest.mark.parametrize(
    ("blend", "expected"),
    [
        ("alpha", (0.5, 0.625)),
        ("premultiplied", (0.875, 0.625)),
        ("additive", (1, 0.75)),
    ],
)
def test_named_blends(device, blend, expected):
    target = blank(device, "rgba16float")
    paint = m.render_pipeline(device, targets=[{"format": target, "blend": blend}])
    with gpu.render_pass(device, color=target, clear=(0.5, 0, 0, 0.5)) as render_pass:
        paint.draw(render_pass, m.Group0(device, color=(0.5, 0, 0, 0.25)), count=3)
    assert tuple(target.read()[0, 0, ::3]) == expected


@pytest.mark.parametrize(
    ("state", "words"),
    [
        ({"blnd": "alpha"}, "Did you mean blend="),
        ({"writeMask": 1}, "write_mask"),
        ({"blend": "over"}, "premultiplied"),
        ({"blend": {"colour": {}, "alpha": {}}}, "Did you mean color="),
        ({"blend": {"color": {"dst": "one"}, "alpha": {}}}, "no keyword dst="),
    ],
)
def test_a_misspelt_target_is_refused(device, state, words):
    with pytest.raises((TypeError, ValueError), match=words):
        m.render_pipeline(device, targets=[{"format": "r8unorm", **state}])
    assert m.render_pipeline(device, targets=[wgpu.ColorTargetState(format="r8unorm")])
