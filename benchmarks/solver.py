"""Conjugate gradients on a grid: five kernels a turn, against one hand-written pass."""

import numpy as np

import codegen
from codegen.runtime import gpu

from .device import open_device
from .timing import compare, heading

SOURCE = """struct Scalars { rr: f32, alpha: f32, beta: f32 }
@group(0) @binding(0) var<uniform> side: u32;
@group(0) @binding(1) var<storage, read_write> s: Scalars;
@group(0) @binding(2) var<storage, read_write> x: array<f32>;
@group(0) @binding(3) var<storage, read_write> r: array<f32>;
@group(0) @binding(4) var<storage, read_write> p: array<f32>;
@group(0) @binding(5) var<storage, read_write> q: array<f32>;
@group(0) @binding(6) var<storage, read_write> parts: array<f32>;
var<workgroup> sums: array<f32, 64>;

fn total(value: f32, lane: u32) -> f32 {
    sums[lane] = value;
    for (var half = 32u; half > 0; half /= 2) {
        workgroupBarrier();
        if lane < half { sums[lane] += sums[lane + half]; }
    }
    return workgroupUniformLoad(&sums[0]);
}
fn total_of_parts(lane: u32) -> f32 {
    var sum = 0.0;
    for (var i = lane; i < arrayLength(&parts); i += 64) { sum += parts[i]; }
    return total(sum, lane);
}
fn near(i: u32, inside: bool) -> f32 { if inside { return p[i]; } return 0; }

@compute @workgroup_size(64) fn apply(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    let at = vec2(i % side, i / side);
    q[i] = 4.01 * p[i] - near(i - 1, at.x > 0) - near(i + 1, at.x + 1 < side)
        - near(i - side, at.y > 0) - near(i + side, at.y + 1 < side);
    let sum = total(p[i] * q[i], i % 64);
    if i % 64 == 0 { parts[i / 64] = sum; }
}
@compute @workgroup_size(64) fn find_alpha(@builtin(local_invocation_index) i: u32) {
    let pq = total_of_parts(i);
    if i == 0 { s.alpha = s.rr / max(pq, 1e-30); }
}
@compute @workgroup_size(64) fn advance(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    x[i] += s.alpha * p[i];
    r[i] -= s.alpha * q[i];
    let sum = total(r[i] * r[i], i % 64);
    if i % 64 == 0 { parts[i / 64] = sum; }
}
@compute @workgroup_size(64) fn find_beta(@builtin(local_invocation_index) i: u32) {
    let rr = total_of_parts(i);
    if i == 0 { s.beta = rr / max(s.rr, 1e-30); s.rr = rr; }
}
@compute @workgroup_size(64) fn turn(@builtin(global_invocation_id) id: vec3u) {
    p[id.x] = r[id.x] + s.beta * p[id.x];
}
"""
KERNELS = ("apply", "find_alpha", "advance", "find_beta", "turn")
TURNS = 200


def solvers(device, side):
    """Ours and the hand-written one. Each solves for ones, and gives the solution."""
    m, n = codegen.loads(SOURCE), side * side
    ones, threads = np.ones(n, "f4"), (n, 64, n, 64, n)
    vectors = dict.fromkeys("xrpq", gpu.zeros(n))
    group, theirs = (
        m.Group0(device, side=side, s=m.Scalars(), parts=gpu.zeros(n // 64), **vectors)
        for _ in range(2)
    )
    pipelines = [getattr(m, name).pipeline(device) for name in KERNELS]
    steps = list(zip(pipelines, threads, strict=True))

    def ours():
        group.x.clear()
        group.r.write(ones)
        group.p.write(ones)
        group.s.write(rr=n)
        for _ in range(TURNS):
            for pipeline, count in steps:
                pipeline.run(group, threads=count)
        return group.x.read()

    # By hand, one layout serves all kernels, so the group is bound once.
    plain = [(pipeline.raw, count // 64) for pipeline, count in steps]
    bound, x, r, p, s = (
        e.raw for e in (theirs, theirs.x, theirs.r, theirs.p, theirs.s)
    )

    def by_hand():
        for buffer, data in (r, ones), (p, ones), (s, np.float32([n])):
            device.queue.write_buffer(buffer, 0, data)
        encoder = device.create_command_encoder()
        encoder.clear_buffer(x)
        compute_pass = encoder.begin_compute_pass()
        compute_pass.set_bind_group(0, bound)
        for _ in range(TURNS):
            for pipeline, count in plain:
                compute_pass.set_pipeline(pipeline)
                compute_pass.dispatch_workgroups(count)
        compute_pass.end()
        device.queue.submit([encoder.finish()])
        return np.frombuffer(device.queue.read_buffer(x), "f4")

    return ours, by_hand


def main(_):
    device, name, _ = open_device()
    heading(f"Conjugate gradients, {TURNS} turns ({name})")
    is_software = device.adapter.info["adapter_type"] == "CPU"
    for side in (16, 64) if is_software else (64, 1024):
        ours, by_hand = solvers(device, side)
        assert np.array_equal(ours(), by_hand())
        names = {"ours": ours, "by_hand": by_hand}
        compare(f"{side} x {side}", names, "ours()", **{"one pass": "by_hand()"})
