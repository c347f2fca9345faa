"""Copies of buffers and textures, and their way through numpy's files."""

import copy
import io
import pickle

import numpy as np
import pytest

import codegen
from codegen.runtime import gpu

m = codegen.loads("""enable f16;
struct Item { id: u32, pos: vec3f, turn: mat3x3f }
struct State { time: f32, items: array<Item> }
struct Board { size: vec4u, cells: array<f32> }
struct Path { n: u32, points: array<vec3f> }
struct Half { a: f16 }
@group(0) @binding(0) var<uniform> slot: Item; // codegen: dynamic
""")
ITEMS = m.Item.from_columns(id=[1, 2], turn=np.arange(9).reshape(3, 3))
STRUCTS = [
    copy.copy(ITEMS[1]),
    m.Half(a=3),
    m.State(time=12.5, items=ITEMS),
    m.State(time=1),
    m.Board(size=(1, 2, 3, 4), cells=[5]),  # too short for a binding
    m.Board(cells=np.arange(15).reshape(3, 5)),
    m.Path(n=2, points=[(1, 2, 3), (4, 5, 6)]),
]
COPIERS = [copy.copy, copy.deepcopy, lambda each: each.copy()]


def through_a_file(value):
    file = io.BytesIO()
    np.savez(file, value=value)
    file.seek(0)
    return np.load(file)["value"]


@pytest.mark.parametrize("value", STRUCTS, ids=repr)
def test_numpy_saves_a_whole_struct(device, value):
    buffer = gpu.Buffer(device, value)
    for saved in through_a_file(value), through_a_file(buffer):
        assert (saved.shape, saved.dtype) == (buffer.shape, buffer.dtype)
        loaded = type(value).unpack(saved)
        buffer.clear()
        buffer.write(saved)
        for name in value.layout.by_attribute:
            for each in loaded, buffer.read():
                assert np.array_equal(getattr(each, name), getattr(value, name))


def test_the_array_of_a_struct_is_never_converted_by_position():
    with pytest.raises(TypeError, match="by position"):
        np.asarray(m.Half(), "f2")
    with pytest.raises(TypeError, match="another layout"):
        m.Path.unpack(np.zeros((), [("n", "f4"), ("points", "f4", (2, 4))]))
    value = m.Half()
    assert np.array([value, value], object)[1] is value and np.float32(0) != value


@pytest.mark.parametrize("copier", COPIERS)
@pytest.mark.parametrize("value", [*STRUCTS, ITEMS, np.ones((3, 5), "f2")], ids=repr)
def test_a_copy_of_a_buffer_is_its_own(device, copier, value):
    buffer = gpu.Buffer(device, value)
    twin = copier(buffer)
    buffer.clear()
    assert np.array_equal(twin, value) and twin.raw.usage == buffer.raw.usage


def test_a_copy_of_a_range_or_of_slots_can_be_bound(device):
    slots = m.Group0(device, slot=ITEMS).slot
    twin = m.Group0(device, slot=slots[1:].copy()).slot
    slots.destroy()
    assert twin.offset == 0 and twin.read() == ITEMS[1:]


@pytest.mark.parametrize("copier", COPIERS)
@pytest.mark.parametrize("dimension", ["2d", "3d"])
def test_a_copy_of_a_texture_has_every_level(device, copier, dimension):
    texels = np.arange(3 * 5 * 6 * 4).reshape(3, 5, 6, 4).astype("u1")
    texture = gpu.Texture(device, texels, dimension=dimension, mipmaps=True)
    texture.view(mip_level=2).write(np.full((1, 1, 1, 4), 9), origin=(0, 0, 0))
    levels = [texture.view(mip_level=level).read() for level in range(3)]
    twin = copier(texture)
    layer = copier(texture.view(layer=2))
    level = copier(texture.view(mip_level=1))
    texture.destroy()
    for index, expected in enumerate(levels):
        assert np.array_equal(twin.view(mip_level=index).read(), expected)
    assert np.array_equal(layer.read(), texels[2])
    assert np.array_equal(level.read(), levels[1])


def test_a_copy_of_a_compressed_or_multisampled_texture(device):
    blocks = gpu.Texture(device, size=(4, 4), format="bc1-rgba-unorm", mipmaps=True)
    blocks.view(mip_level=2).write(np.arange(8).reshape(1, 1, 8))
    assert blocks.copy().view(mip_level=2).read().ravel().tolist() == [*range(8)]
    many = gpu.Texture(device, size=(2, 2), format="rgba8unorm", samples=4)
    one = gpu.Texture(device, size=(2, 2), format="rgba8unorm")
    with gpu.render_pass(device, color=many, clear=(1, 0, 0, 1)):
        pass
    with gpu.render_pass(device, color=many.copy(), resolve=one, clear=None):
        pass
    assert one.read()[1, 1].tolist() == [255, 0, 0, 255]


def test_pickling_names_the_way_out(device):
    for each in gpu.Buffer(device, ITEMS), gpu.Texture(device, np.ones((2, 2), "f4")):
        with pytest.raises(TypeError, match=r"read\(\)"):
            pickle.dumps({"state": each})
