"""`gpu.batch`, and the order of writes on the user's own pass."""

import asyncio
import threading

import numpy as np
import pytest
import wgpu
from support import compute, python, succeeds

import codegen
from codegen.runtime import gpu

SOURCE = """struct P { k: u32, scale: u32 }
struct Args { x: u32, y: u32, z: u32 }
@group(0) @binding(0) var<uniform> p: P;
@group(0) @binding(1) var<storage, read_write> total: atomic<u32>;
@group(0) @binding(2) var<storage, read_write> args: Args;
@group(1) @binding(0) var<uniform> slot: u32; // codegen: dynamic
@group(2) @binding(0) var<storage> xs: array<u32>;
@compute @workgroup_size(1) fn add() { atomicAdd(&total, p.k * p.scale); }
@compute @workgroup_size(1) fn plan() { args = Args(p.k, 2, 1); }
@compute @workgroup_size(1) fn add_slot() { atomicAdd(&total, slot); }
@compute @workgroup_size(1) fn add_item() { atomicAdd(&total, xs[slot]); }
"""
m = codegen.loads(SOURCE)


@pytest.fixture
def group(device):
    return m.Group0(device, p=m.P(scale=1), total=0, args=m.Args())


@pytest.fixture
def add(device):
    return m.add.pipeline(device)


def count_calls(monkeypatch, cls, name):
    calls, method = [], getattr(cls, name)
    monkeypatch.setattr(
        cls, name, lambda *a, **k: (calls.append(a), method(*a, **k))[1]
    )
    return calls


def test_a_step_loop_is_one_pass_in_one_submit(device, group, add, monkeypatch):
    submits = count_calls(monkeypatch, type(device.queue), "submit")
    passes = count_calls(
        monkeypatch, type(device.create_command_encoder()), "begin_compute_pass"
    )
    with gpu.batch(device):
        for k in range(200):
            group.p.write(k=k)
            add.run(group, threads=1)
    assert (len(submits), len(passes)) == (1, 1)
    assert group.total.read() == sum(range(200))
    assert group.p.read() == m.P(k=199, scale=1)
    assert not {"submit", "write_buffer"} & vars(device.queue).keys()


def test_a_long_block_submits_as_it_goes(aligned_device, monkeypatch):
    device = aligned_device
    group, add = m.Group0(
        device, p=m.P(scale=1), total=0, args=m.Args()
    ), m.add.pipeline(device)
    submits = count_calls(monkeypatch, type(device.queue), "submit")
    with gpu.batch(device):
        for k in range(10_000):
            group.p.write(k=k)
            add.run(group, threads=1)
        assert submits
    assert group.total.read() == sum(range(10_000))


def test_writes_without_a_submit_hold_little_memory(adapter):
    script = """
import numpy, resource, wgpu
from codegen.runtime import gpu
device = wgpu.gpu.request_adapter_sync().request_device_sync()
buffer = gpu.Buffer(device, data := numpy.zeros(4, "f4"))
buffer.read()
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
for _ in range(20_000):
    buffer.write(data)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)"""
    assert int(succeeds(python("-c", script))) < 60_000  # KiB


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
        assert isinstance(encoder, wgpu.GPUCommandEncoder)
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


def test_a_block_belongs_to_its_thread(device, group, add):
    other, seen = gpu.Buffer(device, m.P()), []

    def work():
        other.write(k=1)
        seen.extend([other.read().k, group.total.read()])

    with gpu.batch(device):
        group.p.write(k=5)
        add.run(group, threads=1)
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
    assert seen == [1, 0] and group.total.read() == 5


def test_a_block_belongs_to_its_task(device, add):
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


# The user's own pass


@pytest.mark.parametrize(
    "change",
    [
        lambda g: g.p.write(k=2),
        lambda g: g.p.write(m.P()),
        lambda g: g.p.clear(),
        lambda g: g.total.write(0),  # the same bytes, but the shader has changed them
    ],
)
@pytest.mark.parametrize("raw_dispatch", [False, True])
def test_a_write_between_commands_is_refused(device, group, add, change, raw_dispatch):
    def commands(compute_pass):
        add.record(compute_pass, group, threads=1)
        change(group)
        with pytest.raises(RuntimeError, match=r"Group0\..*gpu\.batch"):
            if raw_dispatch:
                compute_pass.dispatch_workgroups(1)
            else:
                add.record(compute_pass, group, threads=1)

    compute(device, commands)


def test_writes_that_spoil_nothing_are_allowed(device, group, add):
    def commands(compute_pass):
        group.set(compute_pass)
        for _ in range(3):
            group.p.write(k=1)
            group.args.write(x=_)
            add.record(compute_pass, threads=1)
        group.p.write(k=7)  # recorded once, written before the submit

    compute(device, commands)
    assert group.total.read() == 21


def test_a_write_to_each_slot_or_item_is_allowed_once(device, group):
    slots = m.Group1(device, slot=[0, 1, 2])
    items = m.Group2(device, xs=gpu.zeros(3))
    add_item, add_slot = m.add_item.pipeline(device), m.add_slot.pipeline(device)

    def each_item(compute_pass, order):
        for turn, i in enumerate(order):
            items.xs.write(10**turn, start=i)
            add_item.record(compute_pass, group, slots, items, slot=i, threads=1)

    def each_slot(compute_pass, order):
        for turn, i in enumerate(order):
            slots.slot.write(10**turn + 1, start=i)
            add_slot.record(compute_pass, group, slots, slot=i, threads=1)

    for commands, total in ((each_item, 111), (each_slot, 114)):
        for order in ([0, 1, 2], [2, 0, 1]):
            group.total.clear()
            compute(
                device, lambda p, commands=commands, order=order: commands(p, order)
            )
            assert group.total.read() == total
        with pytest.raises(RuntimeError, match="gpu.batch"):
            compute(device, lambda p, commands=commands: commands(p, [1, 0, 1]))
