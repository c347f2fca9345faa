"""What it costs to zero workgroup memory, against the hint `uninitialized`."""

import numpy as np

import codegen
from codegen.runtime import gpu

from .device import open_device
from .timing import compare, heading

SOURCE = """
@group(0) @binding(0) var<uniform> n: u32;
@group(0) @binding(1) var<storage> a: array<f32>;
@group(0) @binding(2) var<storage, read_write> out: array<f32>;
var<workgroup> left: array<array<f32, 16>, 16>; HINT
var<workgroup> right: array<array<f32, 16>, 16>; HINT
var<workgroup> sums: array<f32, 256>; HINT

@compute @workgroup_size(16, 16)
fn product(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) at: vec3u) {
    var sum = 0.0;
    for (var tile = 0u; tile < n; tile += 16) {
        left[at.y][at.x] = a[id.y * n + tile + at.x];
        right[at.y][at.x] = a[(tile + at.y) * n + id.x];
        workgroupBarrier();
        for (var k = 0; k < 16; k++) { sum += left[at.y][k] * right[k][at.x]; }
        workgroupBarrier();
    }
    out[id.y * n + id.x] = sum;
}

@compute @workgroup_size(256)
fn reduction(@builtin(workgroup_id) block: vec3u, @builtin(local_invocation_index) i: u32) {
    sums[i] = a[block.x * 256 + i];
    for (var half = 128u; half > 0; half /= 2) {
        workgroupBarrier();
        if i < half { sums[i] += sums[i + half]; }
    }
    if i == 0 { out[block.x] = sums[0]; }
}
"""


def runner(device, hint, name, n, threads):
    module = codegen.loads(SOURCE.replace("HINT", hint))
    group = module.Group0(device, n=n, a=np.ones(n * n, "f4"), out=gpu.zeros(n * n))
    pipeline = getattr(module, name).pipeline(device)

    def run():
        for _ in range(20):
            pipeline.run(group, threads=threads)
        gpu.wait(device)

    return run


def main(_):
    device, adapter_name, _ = open_device()
    is_software = device.adapter.info["adapter_type"] == "CPU"
    heading(f"Zeroed workgroup memory, 20 dispatches ({adapter_name})")
    side = 128 if is_software else 2048
    long = 256 if is_software else 4000
    for name, n, threads, target in [
        ("product", side, (side, side), 0.97),
        ("reduction", long, long * long, 0.9),
    ]:
        names = {
            "zeroed": runner(device, "", name, n, threads),
            "spared": runner(device, "// codegen: uninitialized", name, n, threads),
        }
        compare(
            f"{name}, {n} x {n}", names, "zeroed()", target, uninitialized="spared()"
        )
