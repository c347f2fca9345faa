"""Each index reaches the slot that it names, and what a shader writes there stays."""

import pytest
from support import compute

import codegen
from codegen.runtime import gpu

OTHER = codegen.loads(
    """@group(0) @binding(0) var<uniform> item: u32; // codegen: dynamic
@compute @workgroup_size(1) fn main() { _ = item; }"""
)
m = codegen.loads(
    """struct S { v: array<u32, 64> }
@group(0) @binding(0) var<uniform> light: u32; // codegen: dynamic
@group(1) @binding(0) var<uniform> item: u32; // codegen: dynamic
@group(1) @binding(1) var<storage, read_write> out: array<u32>;
@group(2) @binding(0) var<storage, read_write> slot: S; // codegen: dynamic
@group(3) @binding(0) var<storage, read_write> every: array<S>;
@compute @workgroup_size(1) fn both() { out[0] = light; out[1] = item; }
@compute @workgroup_size(1) fn put() { slot.v[0] = 7; slot.v[63] = 8; }
@compute @workgroup_size(1) fn sum() { for (var i = 0; i < 4; i++) { out[0] += every[i].v[0]; out[1] += every[i].v[63]; } }"""
)


@pytest.mark.parametrize("way", ["keywords", "set", "earlier call", "new index"])
def test_a_name_that_two_shaders_give_to_different_bindings(device, way):
    lights = OTHER.Group0(device, item=[10, 11, 12])
    items = m.Group1(device, item=[20, 21, 22], out=gpu.zeros(2))
    both = m.both.pipeline(device)
    with gpu.batch(device) as batch:
        on = batch.encoder.begin_compute_pass()
        if way == "keywords":
            for _ in range(2):
                both.record(on, lights, items, light=1, item=2, threads=1)
        elif way == "set":
            lights.set(on, item=1)
            both.record(on, items, item=2, threads=1)
        elif way == "earlier call":
            both.record(on, lights, items, light=1, item=2, threads=0)
            both.record(on, threads=1)
        else:
            lights.set(on, item=0)
            items.set(on, item=2)
            both.record(on, light=1, threads=1)
    assert items.out.read().tolist() == [11, 22]
    with pytest.raises(TypeError, match="pass light="):
        both.run(lights, items, item=2, threads=1)


@pytest.mark.parametrize("own_pass", [False, True])
@pytest.mark.parametrize(
    "new",
    [
        lambda device: gpu.zeros(4),
        lambda device: m.Group2.slot.buffer(device, gpu.zeros(1)).resized(4),
        lambda device: m.Group3(device, every=gpu.zeros(4)).every,
        lambda device: m.Group3(device, every=gpu.zeros(9)).every[3:7],
        lambda device: device.create_buffer(size=1024, usage="STORAGE"),
    ],
    ids=["zeros", "resized", "another variable's", "range", "plain"],
)
def test_wgpu_does_not_zero_a_slot_after_its_write(device, new, own_pass):
    slots = m.Group2(device, slot=new(device))
    put = m.put.pipeline(device)
    for index in range(4):
        if own_pass:
            compute(
                device, lambda on, i=index: put.record(on, slots, slot=i, threads=1)
            )
        else:
            put.run(slots, slot=index, threads=1)
    gpu.wait(device)
    sums = m.Group1(device, item=[0], out=gpu.zeros(2))
    m.sum.pipeline(device).run(sums, m.Group3(device, every=slots.slot), threads=1)
    assert sums.out.read().tolist() == [28, 32]
