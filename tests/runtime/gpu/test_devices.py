"""Devices that are small, lost, or wrong about the time."""

import pytest
from programs import adder
from support import python, succeeds

import codegen
from codegen.runtime import gpu

START = """import codegen, numpy as np, wgpu
from codegen.runtime import gpu
device = wgpu.gpu.request_adapter_sync().request_device_sync()
"""


def test_our_shaders_keep_to_the_compatibility_limits(adapter):
    names = ["invocations-per-workgroup", "workgroup-size-x", "workgroup-size-y"]
    limits = {f"max-compute-{name}": 128 for name in names}
    device = adapter.request_device_sync(required_limits=limits)
    m = codegen.loads(
        """struct P { a: f32, b: f32 } @group(0) @binding(0) var<storage, read_write> p: array<P>;
        fn twice(x: f32) -> f32 { return 2 * x; }
        @compute @workgroup_size(1) fn main() { p[9].a = p[9].b; }""",
        debug=True,
    )
    group = m.Group0(device, p=gpu.zeros(1000))
    group.p.write(b=7)
    m.main.pipeline(device).run(group, threads=1)
    assert codegen.function(m, "twice")(device, group.p.at[9].a) == 14


def test_every_call_on_a_lost_device_returns_or_raises(adapter):
    code = """
m = codegen.loads('''@group(0) @binding(0) var<uniform> k: f32;
@group(0) @binding(1) var<storage, read_write> x: array<f32>;
@compute @workgroup_size(1) fn main() { x[0] += k; }''')
def profile():
    with gpu.profile(device): step.run(group, threads=1)
def batch():
    with gpu.batch(device): group.x.clear()
def many_writes():
    for _ in range(600): other.write(np.ones(9, 'f4'))
def draw():
    with gpu.render_pass(device, color=texture): pass
    gpu.wait(device)
calls = ["gpu.wait(device)", "group.x.read()", "group.x.raw", "group.k.raw", "group.x.at[::2]", "profile()",
         "batch()", "many_writes()", "draw()", "texture.read()", "group.x.copy()", "group.x.destroy()"]
for call in calls:
    for has_waiting_work in False, True:
        device = wgpu.gpu.request_adapter_sync().request_device_sync()
        group, step = m.Group0(device, k=1, x=gpu.zeros(9)), m.main.pipeline(device)
        other, texture = group.x.copy(), gpu.Texture(device, size=(1, 1), format="r8unorm")
        other.raw, step.run(group, threads=1), group.x.read()
        block = gpu.batch(device)
        if has_waiting_work:
            block.__enter__(), step.run(group, threads=1)
        device.destroy()
        for _ in range(2):
            try:
                eval(call)
            except Exception:
                continue
            assert "read" not in call and "wait" not in call, call
print("survived")"""
    assert succeeds(python("-c", START + code)).endswith("survived\n")


@pytest.mark.parametrize("fails_from", [0, 7, 8])
def test_a_profile_uses_the_clock_if_timestamps_fail(adapter, monkeypatch, fails_from):
    """They give zeros: from the start, in the midst, or for the last calibration."""
    device = adapter.request_device_sync(required_features=["timestamp-query"])
    group, add = adder(device)
    encoder_class = type(device.create_command_encoder())
    resolve = encoder_class.resolve_query_set
    calls = []

    def resolve_or_clear(encoder, queries, first, count, buffer, offset):
        calls.append(None)
        if len(calls) <= fails_from:
            resolve(encoder, queries, first, count, buffer, offset)
        else:
            zeros = device.create_buffer(size=32, usage="COPY_SRC")
            monkeypatch.setattr(
                encoder,
                "copy_buffer_to_buffer",
                lambda _, *rest: encoder_class.copy_buffer_to_buffer(
                    encoder, zeros, *rest
                ),
            )

    monkeypatch.setattr(encoder_class, "resolve_query_set", resolve_or_clear)
    with gpu.profile(device) as profile:
        for _ in range(3):
            add.run(group, threads=1)
    assert profile.calls == {"add": 3} and 0 < profile.seconds["add"] < 10
    assert "by the clock" in repr(profile)


def test_a_profile_uses_the_clock_on_metal(adapter, monkeypatch):
    device = adapter.request_device_sync(required_features=["timestamp-query"])
    group, add = adder(device)
    monkeypatch.setattr("codegen.runtime.gpu.device.quirks.backend", lambda _: "Metal")
    with gpu.profile(device) as profile:
        add.run(group, threads=1)
    assert "by the clock" in repr(profile) and profile.seconds["add"] > 0


def test_a_compilers_label_stays_with_its_span(device):
    line = "@compute @workgroup_size(1) fn main() { let b = 1; b = 2; }"
    with pytest.raises(gpu.ShaderError) as caught:
        codegen.loads(line).main.pipeline(device)
    _, shown, marks, label, *_ = str(caught.value).splitlines()
    assert marks.index("^") == shown.index("b = 2") and "cannot assign" in label
