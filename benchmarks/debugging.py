"""What a debug build costs, how true a profile is, and `codegen.function`."""

import statistics
import time

import numpy as np

import codegen
from codegen.runtime import gpu

from .device import open_device, plain_group
from .timing import best_times, compare, duration, heading

SOURCE = """
@group(0) @binding(0) var<uniform> turns: u32;
@group(0) @binding(1) var<storage> x: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> y: array<vec4f>;
fn place(id: vec3u) -> u32 { return id.y * 4096 + id.x; }
@compute @workgroup_size(256) fn arithmetic(@builtin(global_invocation_id) id: vec3u) {
    var v = x[place(id)];
    for (var i = 0u; i < turns; i++) { v = sin(v) + 0.5; }
    y[place(id)] = v;
}
@compute @workgroup_size(256) fn all_pairs(@builtin(global_invocation_id) id: vec3u) {
    let own = x[place(id)];
    var force = vec4f();
    for (var i = 0u; i < turns; i++) {
        let apart = x[i % 4096] - own;
        force += apart * inverseSqrt(dot(apart, apart) + 0.01);
    }
    y[place(id)] = force;
}
@compute @workgroup_size(256) fn stream(@builtin(global_invocation_id) id: vec3u) {
    y[place(id)] += 2 * x[place(id)];
}
"""
GELU = "fn gelu(x: f32) -> f32 { return 0.5 * x * (1 + tanh(0.8 * (x + 0.045 * x * x * x))); }"
BY_HAND = """
@group(0) @binding(0) var<storage> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&x) { y[id.x] = gelu(x[id.x]); }
}
"""
normal = codegen.loads(SOURCE)


def step_of(device, module, name, rows, turns):
    """A function that runs the kernel and waits."""
    items = gpu.zeros(4096 * rows)
    group = module.Group0(device, turns=turns, x=items, y=items)
    pipeline = getattr(module, name).pipeline(device)

    def step():
        pipeline.run(group, threads=(4096, rows))
        gpu.wait(device)

    return step


def sized(device, name, seconds):
    """The rows and turns with which the normal kernel takes about that long."""
    is_software = device.adapter.info["adapter_type"] == "CPU"
    size = {"rows": 1 if is_software else 64, "turns": 4}
    grown = "rows" if name == "stream" else "turns"
    most = device.limits["max-storage-buffer-binding-size"] // (4096 * 16)
    for _ in range(6):
        (taken,) = best_times(
            ["step()"], {"step": step_of(device, normal, name, **size)}, 2
        )
        size[grown] = max(1, round(size[grown] * min(30, seconds / taken)))
        size["rows"] = min(size["rows"], most)
    return size


def debug_builds(device):
    heading("A debug build, against a normal one that also waits")
    debug = codegen.loads(SOURCE, debug=True)
    for name in ("arithmetic", "all_pairs", "stream"):
        size = sized(device, name, 1e-3)
        steps = {
            "a": step_of(device, debug, name, **size),
            "b": step_of(device, normal, name, **size),
        }
        compare(
            f"{name}, {size['rows'] / 16:.3g} MiB", steps, "a()", 1 / 3, normal="b()"
        )


def profiles(adapter):
    print("\nA profile, against the clock: least, median and most of nine")
    for features in (["timestamp-query"], []):
        device = adapter.request_device_sync(required_features=features)
        step = step_of(
            device, normal, "arithmetic", **sized(device, "arithmetic", 0.05)
        )
        clock, profiled = [], []
        step()
        for _ in range(9):
            start = time.perf_counter()
            step()
            clock.append(time.perf_counter() - start)
            with gpu.profile(device) as profile:
                step()
            profiled.append(profile.seconds["arithmetic"])
        wall = statistics.median(clock)
        ratios = ", ".join(
            f"{f(profiled) / wall:.3f}" for f in (min, statistics.median, max)
        )
        print(
            f"{'timestamps' if features else 'submit and wait':46}{duration(wall):>9}  {ratios}"
        )


def functions(device):
    heading("codegen.function")
    module = device.create_shader_module(code=GELU + BY_HAND)
    pipeline = device.create_compute_pipeline(layout="auto", compute={"module": module})

    def by_hand(xs):
        x = device.create_buffer_with_data(data=xs, usage="STORAGE")
        y = device.create_buffer(size=xs.nbytes, usage="STORAGE|COPY_SRC")
        encoder = device.create_command_encoder()
        compute_pass = encoder.begin_compute_pass()
        compute_pass.set_pipeline(pipeline)
        compute_pass.set_bind_group(0, plain_group(device, pipeline, 0, x, y))
        compute_pass.dispatch_workgroups(-(-len(xs) // 64))
        compute_pass.end()
        device.queue.submit([encoder.finish()])
        return np.frombuffer(device.queue.read_buffer(y), "f4")

    gelu = codegen.function(codegen.loads(GELU), "gelu")
    for count in (10, 1_000_000):
        xs = np.linspace(-3, 3, count, dtype="f4")
        np.testing.assert_allclose(gelu(device, xs), by_hand(xs), atol=1e-6)
        names = {"gelu": gelu, "device": device, "xs": xs, "by_hand": by_hand}
        compare(f"{count:,} items", names, "gelu(device, xs)", wrapper="by_hand(xs)")


def main(_):
    device, name, _ = open_device()
    print(f"\n{name}")
    debug_builds(device)
    profiles(device.adapter)
    functions(device)
