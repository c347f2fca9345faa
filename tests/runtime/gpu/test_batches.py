"""`gpu.batch` and its encoder."""

import asyncio

import numpy as np
import pytest
import wgpu
from programs import SUMS as m
from support import compute

import codegen
from codegen.runtime import gpu


@pytest.fixture
def group(device):
    return m.Group0(device, p=m.P(scale=1), total=0, args=m.Args())


@pytest.fixture
def add(device):
    return m.add.pipeline(device)


def test_a_write_through_raw_is_seen(device, group, add):
    device.queue.write_buffer(group.p.raw, 4, np.uint32([10]))
    with gpu.batch(device):
        for k in (1, 2, 3):
            group.p.write(k=k)
            add.run(group, threads=1)
        assert device.queue.read_buffer(group.total.raw).cast("I")[0] == 60


def test_more_uniforms_than_can_be_dynamic(adapter):
    limit = {"max-dynamic-uniform-buffers-per-pipeline-layout": 1}
    device = adapter.request_device_sync(required_limits=limit)
    two = codegen.loads("""@group(0) @binding(0) var<uniform> a: u32;
        @group(0) @binding(1) var<uniform> b: u32;
        @group(0) @binding(2) var<storage, read_write> out: u32;
        @compute @workgroup_size(1) fn go() { out += a * b; }""")
    group, go = two.Group0(device, a=0, b=0, out=0), two.go.pipeline(device)
    with gpu.batch(device):
        for k in range(5):
            group.a.write(k)
            group.b.write(k + 1)
            go.run(group, threads=1)
    assert group.out.read() == 40


def test_indirect_arguments_from_the_same_group(device, group, add):
    plan = m.plan.pipeline(device)
    with gpu.batch(device):
        group.p.write(k=3)
        plan.run(group, threads=1)
        group.p.write(k=10)
        add.run(group, indirect=group.args)
        with pytest.raises(ValueError, match="Group0.args and .*same resource"):
            plan.run(group, indirect=group.args)
    add.run(group, indirect=gpu.Buffer(device, np.uint32([9, 2, 1, 1]))[1:])
    compute(device, lambda p: add.record(p, group, indirect=group.args.at))
    assert group.total.read() == 140
    with pytest.raises(TypeError, match="3 32-bit integers"):
        add.run(group, indirect=gpu.Buffer(device, np.ones(3, "f4")))
    with pytest.raises(TypeError, match="either threads="):
        add.run(group, threads=1, indirect=group.args)


def test_the_encoder_keeps_its_turn(device, group, add):
    log = gpu.Buffer(device, np.zeros(3, "u4"))
    with gpu.batch(device) as batch:
        encoder = batch.encoder
        for k in range(3):
            group.p.write(k=k + 1)
            add.run(group, threads=1)
            encoder.copy_buffer_to_buffer(group.total.raw, 0, log.raw, 4 * k, 4)
            group.total.read()
    assert log.read().tolist() == [1, 3, 6]
    with pytest.raises(RuntimeError, match="has ended"):
        encoder.clear_buffer(log.raw)


def test_an_invalid_command_loses_no_earlier_call(device, group, add):
    with pytest.raises(wgpu.GPUValidationError), gpu.batch(device) as batch:
        group.p.write(k=5)
        add.run(group, threads=1)
        batch.encoder.copy_buffer_to_buffer(group.total.raw, 0, group.p.raw, 0, 400)
    assert group.total.read() == 5


def test_destroying_inside_a_block(device, group, add):
    with gpu.batch(device):
        group.p.write(k=5)
        add.run(group, threads=1)
        group.p.write(k=6)
        group.p.destroy()
        with pytest.raises(ValueError, match="Group0.p: it has been destroyed"):
            add.run(group, threads=1)
    assert group.total.read() == 5


def test_blocks_in_two_tasks(device, add):
    async def steps(scale):
        group = m.Group0(device, p=m.P(scale=scale), total=0, args=m.Args())

        async def child():
            return group.total.read()

        with gpu.batch(device):
            for k in range(5):
                group.p.write(k=k)
                await asyncio.sleep(0)
                add.run(group, threads=1)
            return await asyncio.create_task(child())

    async def both():
        return await asyncio.gather(steps(1), steps(100))

    assert asyncio.run(both()) == [10, 1000]


def test_a_compute_pass_of_the_encoder_keeps_its_turn(device, group, add):
    whole = m.Group0(device, p=m.P(k=100, scale=1), total=group.total, args=m.Args())
    with gpu.batch(device) as batch:
        compute_pass = batch.encoder.begin_compute_pass()
        for k in 1, 10:
            group.p.write(k=k)
            add.record(compute_pass, group, threads=1)
        compute_pass.set_pipeline(add.raw)
        compute_pass.set_bind_group(0, whole.raw)
        compute_pass.dispatch_workgroups(2)
    assert device.queue.read_buffer(group.total.raw).cast("I")[0] == 211
    with pytest.raises(ValueError, match="has ended"):
        add.record(compute_pass, group, threads=1)


def test_a_call_that_the_encoder_does_not_know_raises(device):
    with gpu.batch(device) as batch, pytest.raises(AttributeError, match="no finish"):
        batch.encoder.finish()
