"""Order and lifetimes where the user's own wgpu-py calls mix with ours."""

import numpy as np
import pytest
import wgpu
from programs import DOTS, MESHES, POINTS, STEPS, canvas, points
from support import needs

import codegen
from codegen.runtime import gpu


def test_indirect_draws_through_at_use_their_own_arguments(device):
    m = codegen.loads(
        POINTS
        + "struct Args { n: u32, instances: u32, first: u32, first_instance: u32 }"
        "@group(1) @binding(0) var<storage, read_write> args: array<Args>;"
        "@compute @workgroup_size(1) fn cull() { args[0] = Args(1, 1, 0, 0); args[1] = Args(1, 1, 2, 0); }"
    )
    g, a = m.Group0(device, p=m.P(v=7)), m.Group1(device, args=gpu.zeros(2))
    pipeline, (texture, attachments) = points(m, device), canvas(device)
    encoder = device.create_command_encoder()
    cp = encoder.begin_compute_pass()
    m.cull.pipeline(device).record(cp, a, workgroups=1)
    cp.end()
    rp = encoder.begin_render_pass(color_attachments=attachments)
    pipeline.draw(rp, g, indirect=a.args.at[0])
    pipeline.draw(rp, g, indirect=a.args.at[1])
    rp.end()
    device.queue.submit([encoder.finish()])
    assert gpu.read_texture(device, texture)[0].tolist() == [7, 0, 7, 0]


def test_a_write_through_raw_does_not_hide_an_overwrite_on_own_pass(device):
    m = STEPS
    g, step = m.Group0(device, p=m.P(k=1, v=2), out=gpu.zeros(2)), m.main.pipeline(
        device
    )
    device.queue.write_buffer(g.p.raw, 0, m.P(k=0, v=1).pack())
    cp = device.create_command_encoder().begin_compute_pass()
    step.record(cp, g, threads=1)  # is to see k=0, v=1
    g.p.write(m.P(k=1, v=2))
    with pytest.raises(RuntimeError, match="gpu.batch"):
        step.record(cp, g, threads=1)


@pytest.mark.parametrize("action", ["write", "destroy"])
def test_index_buffer_of_an_earlier_draw_is_no_use_of_a_later_one(device, action):
    m = MESHES
    mesh, indices = gpu.Buffer(
        device, m.V.from_columns(x=[0, 1], v=[1, 2])
    ), gpu.Buffer(device, np.uint32([0]))
    pipeline, (_, attachments) = points(m, device), canvas(device)
    rp = device.create_command_encoder().begin_render_pass(
        color_attachments=attachments
    )
    pipeline.draw(rp, vertices=[mesh], indices=indices)
    indices.write(np.uint32([1])) if action == "write" else indices.destroy()
    pipeline.draw(rp, vertices=[mesh])  # has no indices
    rp.end()


def test_same_bytes_again_on_own_pass_with_own_buffer(device):
    m = STEPS
    g = m.Group0(
        device,
        p=device.create_buffer(size=8, usage="UNIFORM|COPY_DST|COPY_SRC"),
        out=gpu.zeros(1),
    )
    step, cp = (
        m.main.pipeline(device),
        device.create_command_encoder().begin_compute_pass(),
    )
    for _ in range(2):
        g.p.write(m.P(v=1))
        step.record(cp, g, threads=1)


def test_invalid_encoder_command_does_not_take_a_later_render_pass_along(device):
    m = DOTS
    g, pipeline, (texture, attachments) = (
        m.Group0(device, p=m.P(v=1)),
        points(m, device),
        canvas(device),
    )
    b, drawn = gpu.Buffer(device, np.zeros(4, "u4")), 0
    with pytest.raises(wgpu.GPUValidationError), gpu.batch(device) as batch:
        batch.encoder.copy_buffer_to_buffer(
            b.raw, 0, b.raw, 4, 4
        )  # invalid: one buffer
        with batch.render_pass(color_attachments=attachments) as rp:
            pipeline.draw(rp, g, count=1)
            drawn = 1
    assert gpu.read_texture(device, texture)[0, 0] == drawn


@pytest.mark.parametrize("how", ["origin", "mips"])
def test_rewriting_all_that_an_own_pass_saw_of_a_texture_raises(device, how):
    m = codegen.loads(
        "@group(0) @binding(0) var t: texture_2d<u32>;"
        "@compute @workgroup_size(1) fn main() { let x = textureLoad(t, vec2(0), 0); }"
    )
    t = device.create_texture(
        size=(4, 4, 1),
        format="r32uint",
        usage="TEXTURE_BINDING|COPY_DST",
        mip_level_count=1 + (how == "mips"),
    )
    g, step = m.Group0(device, t=t.create_view(mip_level_count=1)), m.main.pipeline(
        device
    )
    cp = device.create_command_encoder().begin_compute_pass()
    step.record(cp, g, threads=1)
    gpu.write_texture(
        device,
        t,
        np.ones((4, 4), "u4"),
        **({"origin": (0, 0)} if how == "origin" else {}),
    )
    with pytest.raises(RuntimeError, match="gpu.batch"):
        step.record(cp, g, threads=1)


def test_a_destroyed_buffer_beside_a_changing_uniform_raises(device):
    m = STEPS
    step = m.main.pipeline(device)
    g = m.Group0(device, p=m.P(), out=gpu.zeros(4))
    h = g.replace(out=gpu.zeros(4))
    with gpu.batch(device):
        for k in range(3):
            g.p.write(k=k, v=1)
            step.run(g, threads=1)
    g.out.destroy()
    with pytest.raises(ValueError, match="destroyed"), gpu.batch(device):
        for k in range(3):
            h.p.write(k=k, v=2)
            step.run(h, threads=1)
        step.run(g, threads=1)
    assert h.out.read().tolist() == [2, 2, 2, 0]


def test_a_plain_vertex_buffer_may_be_destroyed_after_its_pass(device):
    m = MESHES
    pipeline, (texture, attachments) = points(m, device), canvas(device)
    raw = device.create_buffer_with_data(data=np.uint32([0, 5]), usage="VERTEX")
    with gpu.batch(device) as batch:
        with batch.render_pass(color_attachments=attachments) as rp:
            pipeline.set(rp)
            rp.set_vertex_buffer(0, raw)
            rp.draw(1)
        raw.destroy()
    assert gpu.read_texture(device, texture)[0, 0] == 5


@needs("shader-f16")
def test_a_refused_f16_member_does_not_lose_the_batch(device):
    m = codegen.loads("""enable f16; struct P { k: u32, a: f16, b: f16 }
    @group(0) @binding(0) var<uniform> p: P;
    @group(0) @binding(1) var<storage, read_write> out: array<f32>;
    @compute @workgroup_size(1) fn main() { out[p.k] = f32(p.a); }""")
    raw = device.create_buffer(size=8, usage="UNIFORM|COPY_DST")
    g, step = m.Group0(device, p=raw, out=gpu.zeros(3)), m.main.pipeline(device)
    with pytest.raises(ValueError, match="COPY_SRC"), gpu.batch(device):
        for k in range(2):
            g.p.write(m.P(k=k, a=k + 1))
            step.run(g, threads=1)
        g.p.write(b=3)
    assert g.out.read().tolist() == [1, 2, 0]


def test_a_buffer_can_be_mapped_again_after_its_copy(device):
    target = gpu.Buffer(device, np.zeros(1, "u4"))
    staging = device.create_buffer(size=4, usage="MAP_WRITE|COPY_SRC")
    with gpu.batch(device) as batch:
        for value in (1, 2):
            staging.map_sync("WRITE")
            staging.write_mapped(np.uint32([value]))
            staging.unmap()
            if value == 1:
                batch.encoder.copy_buffer_to_buffer(staging, 0, target.raw, 0, 4)
    assert target.read().tolist() == [1]


def test_a_group_that_is_set_may_hold_the_target_of_a_batchs_pass(device):
    m = codegen.loads(POINTS + """@group(0) @binding(1) var image: texture_2d<u32>;
    @compute @workgroup_size(1) fn later() { _ = textureLoad(image, vec2(0), 0); }""")
    usage = "RENDER_ATTACHMENT|TEXTURE_BINDING|COPY_SRC"
    image = device.create_texture(size=(4, 1, 1), format="r32uint", usage=usage)
    target = {"view": image.create_view(), "load_op": "clear", "store_op": "store"}
    with (
        gpu.batch(device) as batch,
        batch.render_pass(color_attachments=[target]) as rp,
    ):
        m.Group0(device, p=m.P(v=5), image=image).set(rp)
        points(m, device).draw(rp, count=1)
    assert gpu.read_texture(device, image)[0].tolist() == [5, 0, 0, 0]
