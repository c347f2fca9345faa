"""`gpu.Texture`: made from arrays, bound, transferred, and given mipmaps."""

import numpy as np
import pytest
from programs import count_calls

import codegen
from codegen.runtime import gpu

OUT = "@group(0) @binding(1) var<storage, read_write> out: vec4f;"


def reading(type_, expression):
    return codegen.loads(
        f"@group(0) @binding(0) var t: {type_}; {OUT} @group(0) @binding(2) var s: sampler;"
        f"@compute @workgroup_size(1) fn main() {{ out = vec4f({expression}); }}"
    )


def seen(device, m, texture):
    group = m.Group0(device, t=texture, out=gpu.zeros(), s=device.create_sampler())
    m.main.pipeline(device).run(group, threads=1)
    return tuple(group.out.read()), group.t


def counting(shape, dtype):
    return (np.arange(np.prod(shape)) % 251).astype(dtype).reshape(shape)


@pytest.mark.parametrize(
    ("type_", "call", "shape", "dtype", "index", "format"),
    [
        ("texture_1d<f32>", "textureLoad(t, 3, 0)", (5,), "f4", 3, "r32float"),
        ("texture_1d<u32>", "textureLoad(t, 3, 0)", (5, 2), "u2", 3, "rg16uint"),
        ("texture_2d<f32>", "textureLoad(t, vec2(2, 1), 0)", (2, 3), "f8", (1, 2), "r32float"),
        ("texture_2d<f32>", "255 * textureLoad(t, vec2(2, 1), 0)", (2, 3, 4), "u1", (1, 2), "rgba8unorm"),
        ("texture_2d<u32>", "textureLoad(t, vec2(2, 1), 0)", (2, 3, 1), "u1", (1, 2), "r8uint"),
        ("texture_2d<i32>", "textureLoad(t, vec2(2, 1), 0)", (2, 3), "i8", (1, 2), "r32sint"),
        ("texture_2d_array<f32>", "textureLoad(t, vec2(2, 1), 1, 0)", (2, 2, 3), "f2", (1, 1, 2), "r16float"),
        ("texture_2d_array<f32>", "textureLoad(t, vec2(2, 1), 0, 0)", (1, 2, 3, 2), "f2", (0, 1, 2), "rg16float"),
        ("texture_3d<f32>", "textureLoad(t, vec3(3, 2, 1), 0)", (2, 3, 4), "f4", (1, 2, 3), "r32float"),
        ("texture_cube<f32>", "textureSampleLevel(t, s, vec3f(0, 1, 0), 0)", (6, 1, 1, 4), "f2", (2, 0, 0), "rgba16float"),
        ("texture_cube_array<f32>", "textureSampleLevel(t, s, vec3f(0, 1, 0), 1, 0)", (12, 1, 1), "f2", (8, 0, 0), "r16float"),
        ("texture_depth_2d", "65535 * textureLoad(t, vec2(2, 1), 0)", (2, 3), "u2", (1, 2), "depth16unorm"),
        ("texture_storage_2d<rg32sint, read>", "textureLoad(t, vec2(2, 1))", (2, 3, 2), "i8", (1, 2), "rg32sint"),
    ],
)  # fmt: skip
def test_an_array_becomes_the_variables_texture(
    device, type_, call, shape, dtype, index, format
):
    texels = counting(shape, dtype)
    found, texture = seen(device, reading(type_, call), texels)
    expected = np.atleast_1d(texels[index])
    assert found[: len(expected)] == pytest.approx(expected, abs=1e-3)
    assert texture.format == format and np.array_equal(texture.read(), texels)
    texture.write(texels[::-1])
    assert np.array_equal(texture.read(), texels[::-1])
    texture.clear()
    assert texture.read().shape == shape and not texture.read().any()


STORE = codegen.loads("""@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var result: texture_storage_2d<r32float, write>;
@group(0) @binding(2) var<uniform> k: f32;
@compute @workgroup_size(1) fn add(@builtin(global_invocation_id) id: vec3u) {
    textureStore(result, id.xy, textureLoad(source, id.xy, 0) + k);
}""")


def test_calls_on_private_textures_wait_and_keep_their_order(device, monkeypatch):
    texels = counting((3, 5), "f4")
    there = STORE.Group0(device, source=texels, result=gpu.zeros((3, 5)), k=0)
    back = there.replace(source=there.result, result=there.source)
    add = STORE.add.pipeline(device)
    with gpu.batch(device):
        calls = count_calls(monkeypatch, type(device.queue), "submit")
        for k in range(10):
            there.k.write(k)
            add.run(back if k % 2 else there, threads=(5, 3))
        assert not calls
    before = there.source.read()
    add.run(there, threads=(5, 3))
    there.source.write([[-1]], origin=(4, 2))
    assert np.array_equal(before, texels + 45)
    assert np.array_equal(there.result.read(), texels + 54)
    add.run(there, threads=(5, 3))
    there.result.clear()
    add.run(back, threads=(5, 3))
    layout = {"bytes_per_row": 20}
    data = device.queue.read_texture({"texture": there.source.raw}, layout, (5, 3, 1))
    assert np.frombuffer(data, "f4").tolist() == [9] * 15


def test_views_cover_one_level_or_layer(device):
    layers = gpu.Texture(device, size=(4, 2, 3), format="r32float", mipmaps=True)
    assert (layers.size, layers.mip_levels) == ((4, 2, 3), 3)
    first, second = (layers.view(layer=2, mip_level=level) for level in (0, 1))
    first.write(np.ones((2, 4)))
    group = STORE.Group0(device, source=first, result=second, k=2)
    STORE.add.pipeline(device).run(group, threads=second.size)
    assert second.size == (2, 1, 1) and second.raw.texture is layers.raw
    assert layers.view(mip_level=1).read()[:, 0, 0].tolist() == [0, 0, 3]
    assert gpu.read_texture(device, layers, layer=2).all()
    with pytest.raises(ValueError, match="source and Group0.result are the same"):
        whole = layers.view(layer=2)
        STORE.add.pipeline(device).run(group.replace(source=whole), threads=1)
    with pytest.raises(IndexError, match="1 layers"):
        first.view(layer=1)


def test_a_slice_of_a_volume_is_of_one_level(device):
    volume = gpu.Texture(device, np.ones((8, 4, 4), "f4"), dimension="3d", mipmaps=True)
    volume.view(layer=7).clear()
    assert np.asarray(volume)[:, 0, 0].tolist() == [1] * 7 + [0]
    assert volume.view(mip_level=1).read().all()


@pytest.mark.parametrize("shape", [(2100, 4096, 4), (33, 512, 512, 4), (2900, 2901, 4)])
def test_large_transfers_go_in_chunks(device, shape):
    texels = np.resize(np.arange(251, dtype="u1"), shape)
    assert np.array_equal(gpu.Texture(device, texels).read(), texels)


def test_multisampled_and_depth_zeros(device):
    m = reading("texture_multisampled_2d<f32>", "textureLoad(t, vec2(0), 3)")
    many = gpu.Texture(device, size=(2, 2), format="rgba16float", samples=4)
    with gpu.render_pass(device, color=many, clear=(1, 2, 3, 4)):
        pass
    assert seen(device, m, many)[0] == (1, 2, 3, 4)
    many.clear()
    assert seen(device, m, many)[0] == (0, 0, 0, 0)
    m = reading("texture_depth_2d", "textureLoad(t, vec2(0), 0)")
    depth = seen(device, m, gpu.zeros((2, 3)))[1]
    with gpu.render_pass(device, depth=depth):
        pass
    assert depth.read().tolist() == [[1] * 3] * 2


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("source", "np.zeros((2, 2, 3), 'u1')", "three channels"),
        ("source", "np.zeros((2, 2, 5), 'u1')", "no format"),
        ("source", "np.zeros((2, 2), int)", "no format of float texels holds int64"),
        ("source", "np.zeros(2, 'f4')", r"expected \(height, width"),
        ("source", "np.zeros((0, 2), 'f4')", "above 0"),
        ("source", "np.zeros((1, 100_000), 'f4')", "100000"),
        ("source", "gpu.zeros((2, 2))", "need a shape and a format"),
        ("source", "'a.png'", "expected a texture"),
        ("source", "gpu.Buffer(device, np.zeros((2, 2), 'f4'))", "expected a texture"),
        ("source", "T(size=(2, 2, 2), format='r8unorm')", r"view\(layer=\)"),
        ("source", "T(size=(2, 2), format='r8uint')", "format of float texels"),
        ("source", "T(size=(2, 2), format='r8unorm', samples=4)", "one sample"),
        ("result", "np.zeros((2, 2, 4))", "4"),
        ("result", "T(size=(2, 2), format='rgba8unorm')", "format r32float"),
    ],
)
def test_a_mistake_names_the_variable(device, name, value, words):
    def T(**keywords):
        return gpu.Texture(device, **keywords)

    given = {"source": np.zeros((2, 2), "f4"), "result": gpu.zeros((2, 2)), "k": 0}
    given[name] = eval(value, globals() | {"T": T, "device": device})
    with pytest.raises((TypeError, ValueError), match=f"(?s)Group0.{name}: .*{words}"):
        STORE.Group0(device, **given)


def test_a_refused_write_changes_nothing_and_destroy_ends_all_use(device, bare_device):
    texture = gpu.Texture(device, np.ones((2, 3), "u1"), mipmaps=True, label="mask")
    for texels, origin in (
        (np.zeros((3, 2), "u1"), None),
        ([[256]], (0, 0)),
        ([[0, 0]], (2, 0)),
    ):
        with pytest.raises(ValueError, match="mask"):
            texture.write(texels, origin=origin)
    assert texture.read().all()
    with pytest.raises(ValueError, match="another device"):
        STORE.Group0(bare_device, source=texture, result=gpu.zeros((2, 3)), k=0)
    group = STORE.Group0(device, source=texture, result=gpu.zeros((2, 3)), k=1)
    view, add = texture.view(mip_level=1), STORE.add.pipeline(device)
    add.run(group, threads=(3, 2))
    texture.destroy()
    assert (group.result.read() > 1).all()
    for use in (
        view.read,
        texture.clear,
        lambda: view.raw,
        lambda: add.run(group, threads=1),
    ):
        with pytest.raises(ValueError, match="destroyed"):
            use()
