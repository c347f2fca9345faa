"""pygfx's buffers and textures in our groups."""

import numpy as np
import pygfx as gfx
import pytest
import wgpu
from support import compute, python, succeeds

import codegen
from codegen.runtime import gpu

USAGE = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_SRC
SUM = codegen.loads("""@group(0) @binding(0) var<storage> xs: array<f32>;
@group(0) @binding(1) var<storage, read_write> total: f32;
@group(0) @binding(2) var image: texture_2d<f32>;
@compute @workgroup_size(1) fn add() { total += xs[0] + textureLoad(image, vec2(0), 0).x; }
@vertex fn vs() -> @builtin(position) vec4f { return vec4f(xs[0], 0, 0, 1); }
@fragment fn fs() -> @location(0) u32 { return 1; }""")


@pytest.fixture(scope="module")
def device(adapter):
    return gfx.renderers.wgpu.get_shared().device


@pytest.fixture
def parts(device):
    xs = gfx.Buffer(np.float32([1, 0]), usage=USAGE)
    image = gfx.Texture(
        np.float32([[10]]), dim=2, usage=wgpu.TextureUsage.TEXTURE_BINDING
    )
    return xs, image, SUM.Group0(device, xs=xs, total=0, image=image)


def change(resource, value):
    resource.data.flat[0] = value
    resource.update_full()


@pytest.mark.parametrize("is_own_pass", [False, True])
def test_each_dispatch_sees_the_changes_on_the_host(device, parts, is_own_pass):
    xs, image, group = parts
    add = SUM.add.pipeline(device)
    for resource, value in (xs, 1), (xs, 2), (image, 100):
        change(resource, value)
        if is_own_pass:
            compute(device, lambda each: add.record(each, group, threads=1))
        else:
            add.run(group, threads=1)
    assert group.total.read() == 11 + 12 + 102


def test_each_draw_sees_the_changes_before_it(device, parts):
    xs, _, group = parts
    target = gpu.Texture(device, size=(4, 1), format="r32uint")
    points = SUM.render_pipeline(
        device, targets=[target], primitive={"topology": "point-list"}
    )
    with gpu.render_pass(device, color=target) as render_pass:
        for x in -0.75, -0.25, 0.75:
            change(xs, x)
            points.draw(render_pass, group, count=1)
    assert target.read().tolist() == [[1, 1, 0, 1]]


def test_transfers_keep_their_order_with_those_changes(parts):
    xs, _, group = parts
    change(xs, 5)
    assert group.xs.read().tolist() == [5, 0]
    change(xs, 6)
    group.xs.at[1] = 7
    assert group.xs.read().tolist() == [6, 7]


RECORD = [("pos", "f4", 3), ("id", "u4")]


@pytest.mark.parametrize(
    ("declared", "shape", "dtype", "advice"),
    [
        ("array<vec3f>", (4, 3), "f4", r"Declare array<array<f32, 3>>"),
        ("array<vec3f>", (12,), "f4", "Declare array<f32>"),
        ("array<vec4f>", (4, 3), "f4", r"Declare array<array<f32, 3>>"),
        ("array<vec2f>", (4, 2), "u4", "Declare array<vec2u>"),
        ("array<Item>", (4,), RECORD[::-1], "same names"),
        ("array<Item>", (4, 4), "f4", "Declare array<vec4f>"),
        ("array<array<f32, 3>>", (4, 3), "f4", None),
        ("array<f32>", (4, 3), "f4", None),
        ("array<vec3f>", (4, 4), "f4", None),
        ("array<u32>", (4, 4), "u1", None),
        ("array<Item>", (4,), RECORD, None),
    ],
)
def test_the_layout_is_checked(device, declared, shape, dtype, advice):
    m = codegen.loads(
        f"struct Item {{ pos: vec3f, id: u32 }} @group(0) @binding(0) var<storage> v: {declared};"
    )
    buffer = gfx.Buffer(np.ones(shape, dtype), usage=USAGE)
    if advice:
        with pytest.raises(TypeError, match=advice):
            m.Group0(device, v=buffer)
    else:
        assert (
            np.asarray(m.Group0(device, v=buffer).v).tobytes()[:12]
            == buffer.data.tobytes()[:12]
        )


def test_a_missing_usage_names_the_keyword(device, parts):
    group = parts[-1]
    with pytest.raises(ValueError, match=r"usage=wgpu\.BufferUsage\.STORAGE"):
        group.replace(xs=gfx.Buffer(np.float32([1])))
    with pytest.raises(ValueError, match=r"usage=wgpu\.TextureUsage\.TEXTURE_BINDING"):
        group.replace(image=gfx.Texture(np.float32([[1]]), dim=2))


def test_another_device_is_refused(bare_device, parts):
    with pytest.raises(ValueError, match="another device"):
        SUM.Group0(bare_device, xs=parts[0], total=0, image=[[0.0]])


def test_pygfx_is_never_imported(adapter):
    succeeds(
        python(
            "-c",
            """import sys, codegen, wgpu
device = wgpu.gpu.request_adapter_sync().request_device_sync()
m = codegen.loads("@group(0) @binding(0) var<storage> v: f32; @group(0) @binding(1) var t: texture_2d<f32>;")
m.Group0(device, v=1, t=[[0.0]])
assert "pygfx" not in sys.modules""",
        )
    )
