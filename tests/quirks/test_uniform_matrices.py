"""Just the reads that crash naga 29 are flagged. Each runs in a process of its own."""

import pytest
from support import naga_release, python, resolved

TYPES = """const K = 1;
struct Mixed { x: vec4f, m: mat4x2f, y: vec4f } struct Only { m: mat4x2f }
struct Nested { p: vec4f, a: Mixed } struct Listed { p: vec4f, a: array<Mixed, 2> }
struct Deep { p: vec4f, b: Listed } struct Many { m: array<mat4x2f, 2> } struct Far { a: Many }
@group(0) @binding(1) var<storage, read_write> out: f32;
"""
RUN = """
import sys, numpy, wgpu
device = wgpu.gpu.request_adapter_sync().request_device_sync()
results = set()
for space in "uniform", "storage":
    module = device.create_shader_module(code=sys.argv[1].replace("<uniform> u", f"<{space}> u"))
    pipeline = device.create_compute_pipeline(layout="auto", compute={"module": module, "entry_point": "main"})
    buffers = [device.create_buffer_with_data(data=numpy.arange(99, dtype="f4"), usage="UNIFORM|STORAGE|COPY_SRC") for _ in "io"]
    entries = [{"binding": n, "resource": {"buffer": b, "offset": 0, "size": b.size}} for n, b in enumerate(buffers)]
    encoder = device.create_command_encoder()
    compute_pass = encoder.begin_compute_pass()
    compute_pass.set_pipeline(pipeline)
    compute_pass.set_bind_group(0, device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries))
    compute_pass.dispatch_workgroups(1)
    compute_pass.end()
    device.queue.submit([encoder.finish()])
    results.add(bytes(device.queue.read_buffer(buffers[1])))
assert len(results) == 1
"""
UNCALLED = "fn uncalled() { _ = u.a.m; }"
# Here the driver decides: Mesa 22 refuses what naga writes, and NVIDIA runs it.
CALLED = "fn f() -> f32 { return u.a.m[0].x; }"


@pytest.mark.parametrize(
    ("held", "top", "body", "fix"),
    [
        ("Mixed", "", "out = u.m[i].y + u.y.x;", ""),
        ("Mixed", "", "let all = u; out = all.y.x;", "members of Mixed one by one"),
        ("Only", "", "let all = u; out = all.m[1].x;", ""),
        ("Nested", "", "out = u.a.m[1].y;", "move Mixed.m"),
        ("Nested", "", "let p = &u.a; out = (*p).m[i].y;", "move Mixed.m"),
        ("Nested", CALLED, "out = f();", "move Mixed.m"),
        ("Nested", "", "let a = u.a; let p = &u.a.m; out = a.m[1].y + u.a.y.x;", ""),
        ("Nested", UNCALLED, "out = u.p.y;", "move Mixed.m"),
        ("Nested", UNCALLED + "override Z = 1;", "out = u.p.y;", ""),
        ("Listed", "", "out = u.a[i].m[1].y;", ""),
        ("Listed", "", "let a = u.a[1]; out = a.x.y;", "members of Mixed one by one"),
        ("Deep", "", "out = u.b.a[1].m[1].y;", "move Mixed.m"),
        ("Far", "", "const L = 1; out = u.a.m[i][K * L][i];", ""),
        ("Far", "", "let L = 1; out = u.a.m[1][L].x;", "copy the mat4x2<f32>"),
    ],
)
def test_a_read_is_flagged_just_if_it_fails(adapter, held, top, body, fix):
    source = f"""{TYPES} @group(0) @binding(0) var<uniform> u: {held}; {top}
        @compute @workgroup_size(1) fn main(@builtin(local_invocation_index) i: u32) {{ {body} }}"""
    fault = resolved(source).entry_points[0].vulkan_fault
    assert fix in fault and bool(fault) == bool(fix)
    has_the_bugs = naga_release() >= 29 and adapter.info["backend_type"] == "Vulkan"
    result = python("-c", RUN, source, env={"RUST_BACKTRACE": "0"})
    if not (has_the_bugs and fix):
        assert result.returncode == 0, result.stderr
    elif top != CALLED:
        assert result.returncode != 0
