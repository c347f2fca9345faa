"""With plain wgpu-py or Python, each fault for which `wine.py` excuses other tests.

These pass everywhere else. Under Wine they must fail, so a mended fault is noticed.
The test of one layer's view may pass under Wine, as its fault depends on the machine.
"""

import os

import numpy as np
import pytest
from support import python, render, seen_in, succeeds

TRIANGLE = """@vertex fn vs(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4f(f32(i & 1) * 4 - 1, f32(i >> 1) * 4 - 1, 0, 1);
}
@fragment fn fs() -> @location(0) u32 { return 7; }"""


def test_an_indirect_draw(device):
    module = device.create_shader_module(code=TRIANGLE)
    pipeline = device.create_render_pipeline(
        layout="auto",
        vertex={"module": module},
        fragment={"module": module, "targets": [{"format": "r32uint"}]},
    )
    counts = device.create_buffer_with_data(
        data=np.uint32([3, 1, 0, 0]), usage="INDIRECT"
    )

    def draw(render_pass):
        render_pass.set_pipeline(pipeline)
        render_pass.draw_indirect(counts, 0)

    target = {"texture": render(device, draw, format="r32uint")}
    assert device.queue.read_texture(target, {"bytes_per_row": 4}, (1, 1, 1))[0] == 7


@pytest.mark.parametrize(
    "layer, type_, load, texel",
    [
        (2, "texture_2d<u32>", "textureLoad(t, vec2(0), 0).x", 7),
        (0, "texture_storage_2d<r32uint, read>", "textureLoad(t, vec2(0)).x", 5),
    ],
    ids=["a later layer, sampled", "the first layer, as storage"],
)
def test_a_view_of_one_layer(device, layer, type_, load, texel):
    usage = "TEXTURE_BINDING|STORAGE_BINDING|COPY_DST"
    texture = device.create_texture(size=(1, 1, 3), format="r32uint", usage=usage)
    rows = {"bytes_per_row": 4, "rows_per_image": 1}
    device.queue.write_texture(
        {"texture": texture}, np.uint32([5, 6, 7]), rows, (1, 1, 3)
    )
    view = texture.create_view(
        dimension="2d", base_array_layer=layer, array_layer_count=1
    )
    assert seen_in(device, view, type_, load) == texel


def test_zeros_on_a_second_device(adapter):
    """In a process of its own, where one adapter gives both devices."""
    script = """import gc, wgpu
adapter = wgpu.gpu.request_adapter_sync()
first = adapter.request_device_sync()
sevens = bytes([7]) * (100 << 20)
buffers = [first.create_buffer_with_data(data=sevens, usage="COPY_SRC") for _ in range(6)]
first.queue.read_buffer(buffers[-1], 0, 4)
del buffers
gc.collect()
first.queue.read_buffer(first.create_buffer(size=4, usage="COPY_SRC"))
second = adapter.request_device_sync()
print(max(second.queue.read_buffer(second.create_buffer(size=1 << 20, usage="COPY_SRC"))))"""
    assert succeeds(python("-c", script)).splitlines()[-1] == "0"


def test_a_texture_with_a_shared_exponent(adapter):
    """In a process of its own, since it loses the device."""
    succeeds(
        python(
            "-c",
            """import wgpu
device = wgpu.gpu.request_adapter_sync().request_device_sync()
texture = device.create_texture(size=(4, 4, 1), format="rgb9e5ufloat", usage="COPY_SRC|COPY_DST")
device.queue.read_texture({"texture": texture}, {"bytes_per_row": 16}, (4, 4, 1))""",
        )
    )


def test_a_texture_of_stencils(device):
    usage = "COPY_SRC|COPY_DST"
    size = 16, 12, 2
    texture = device.create_texture(size=size, format="stencil8", usage=usage)
    rows = {"bytes_per_row": 16, "rows_per_image": 12}
    texels = np.arange(16 * 12 * 2).astype("u1")
    device.queue.write_texture({"texture": texture}, texels, rows, size)
    assert device.queue.read_texture({"texture": texture}, rows, size) == texels.data


def test_a_symbolic_link(here):
    os.symlink("gone", "link")
    assert os.path.islink("link")
