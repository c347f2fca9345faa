"""Benchmarks hold the times against the clock. These tests ask only what is counted."""

import threading

import numpy as np
import pytest
import wgpu
from support import compute

import codegen
from codegen.runtime import gpu

SOURCE = """
struct Params { turns: u32, step: f32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> x: array<f32>;
@compute @workgroup_size(64) fn heavy(@builtin(global_invocation_id) id: vec3u) {
    var v = x[id.x];
    for (var i = 0u; i < params.turns; i++) { v = sin(v) + 0.5; }
    x[id.x] = v;
}
@compute @workgroup_size(1) fn clear() { x[0] += params.step; }
@vertex fn vs(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4f(f32(i & 1) * 4 - 1, f32(i >> 1) * 4 - 1, 0, 1);
}
@fragment fn fs() -> @location(0) vec4f { return vec4f(params.step); }
"""
m = codegen.loads(SOURCE)
N = 1 << 15


@pytest.fixture(scope="module", params=[[], ["timestamp-query"]], ids=str)
def timed(request, adapter):
    return adapter.request_device_sync(required_features=request.param)


@pytest.fixture
def group(timed):
    return m.Group0(timed, params=m.Params(turns=2000), x=gpu.zeros(N))


def test_each_call_is_counted_and_results_stay(timed, group):
    add = m.clear.pipeline(timed)
    add.run(group, threads=1)
    other = gpu.Buffer(timed, np.zeros(N, "f4"))
    with gpu.profile(timed) as profile:
        group.x.clear()
        for k in range(5):
            group.params.write(step=k)
            add.run(group, threads=1)
        other.write(group.x)
        assert other.read()[0] == 10
        other.write(np.ones(N, "f4"))
    add.run(group, threads=1)
    assert group.x.read()[0] == 14
    assert profile.calls == {
        "clear": 5,
        "(clear)": 1,
        "(upload)": 6,
        "(copy)": 1,
        "(download)": 1,
    }
    assert profile.seconds.keys() == profile.calls.keys()


def test_the_time_goes_to_the_kernel_that_took_it(timed, group):
    heavy, light = m.heavy.pipeline(timed), m.clear.pipeline(timed)
    group.params.write(turns=10_000)
    light.run(group, threads=1)
    with gpu.profile(timed) as profile:
        light.run(group, threads=1)
        heavy.run(group, threads=N)
    assert [*profile.seconds] == ["heavy", "clear"]


def test_a_render_pass_is_one_row_even_if_it_is_split(timed, group):
    target = gpu.Texture(timed, size=(4, 4), format="rgba16float")
    pipeline = m.render_pipeline(timed, targets=[target])
    with gpu.profile(timed) as profile:
        with gpu.render_pass(timed, color=target, label="shadows") as render_pass:
            pipeline.draw(render_pass, group, count=3)
            group.x.read()
            pipeline.draw(render_pass, group, count=3)
        with gpu.render_pass(timed, color=target) as render_pass:
            m.clear.pipeline(timed).run(group, threads=1)
            for step in (1, 2):
                group.params.write(step=step)
                pipeline.draw(render_pass, group, count=3)
        assert (target.read() == 2).all()
    assert profile.calls == {
        "shadows": 1,
        "(render pass: rgba16float)": 1,
        "(download)": 2,
        "clear": 1,
    }


def test_entry_points_of_one_name_stay_apart(timed, package):
    module = package({"blur.wgsl": SOURCE, "sharpen.wgsl": SOURCE})
    blur, sharpen = module("blur"), module("sharpen")
    group = blur.Group0(timed, params=blur.Params(), x=gpu.zeros(64))
    with module("gpu").profile(timed) as profile:
        for entry in (blur.clear, sharpen.clear, sharpen.clear, blur.heavy):
            entry.pipeline(timed).run(group, threads=1)
    assert profile.calls == {"blur.clear": 1, "sharpen.clear": 2, "heavy": 1}


def test_the_table_says_how_it_measured_and_what_it_missed(timed, group):
    add = m.clear.pipeline(timed)
    target = gpu.Texture(timed, size=(1, 1), format="r8unorm")
    with gpu.profile(timed) as profile:
        add.run(group, threads=1)
        compute(timed, lambda own: add.record(own, group, threads=1))
        with gpu.render_pass(timed, color=target, label="<b>"):
            pass
    title, headings, *rows = str(profile).splitlines()
    assert ("lacks the feature" in title) == ("timestamp-query" not in timed.features)
    assert "Not timed: 1 of your own passes" in title
    assert headings.split() == ["calls", "GPU", "time", "each", "share"]
    assert sorted(row.split()[:2] for row in rows) == [["<b>", "1"], ["clear", "1"]]
    assert "<td>&lt;b&gt;</td><td>1</td>" in profile._repr_html_()


def test_blocks_nest_and_see_other_threads(timed, group):
    add = m.clear.pipeline(timed)
    with gpu.profile(timed) as outer:
        add.run(group, threads=1)
        with gpu.profile(timed) as inner:
            worker = threading.Thread(target=lambda: add.run(group, threads=1))
            worker.start()
            worker.join()
        add.run(group, threads=1)
    assert (outer.calls, inner.calls) == ({"clear": 3}, {"clear": 1})


def test_an_error_loses_no_other_command(timed, group):
    add = m.clear.pipeline(timed)
    group.params.write(step=1)
    raw = timed.create_buffer(size=4, usage="UNIFORM")
    with (
        pytest.raises(wgpu.GPUError, match="clear_buffer was refused"),
        gpu.profile(timed) as profile,
        gpu.batch(timed) as batch,
    ):
        add.run(group, threads=1)
        batch.encoder.clear_buffer(raw)
    add.run(group, threads=1)
    assert profile.calls == {"clear": 1}
    assert group.x.read()[0] == 2


def test_ctrl_c_during_a_wait_leaves_the_device_usable(timed, group, monkeypatch):
    def interrupt(*_, **__):
        monkeypatch.undo()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), gpu.profile(timed):
        monkeypatch.setattr(type(group.x.raw), "read_mapped", interrupt)
        group.x.read()
    assert not group.x.read().any()


def test_your_own_work_is_not_charged_to_an_upload(timed, group):
    heavy, other = m.heavy.pipeline(timed), gpu.Buffer(timed, np.zeros(N, "f4"))
    group.params.write(turns=30_000)
    with gpu.profile(timed) as profile:
        heavy.run(group, threads=N)
        compute(timed, lambda own: heavy.record(own, group, threads=N))
        other.write(np.ones(N, "f4"))
    assert profile.seconds["(upload)"] < profile.seconds["heavy"] / 2


def test_an_empty_block(timed):
    with gpu.profile(timed) as profile:
        assert "has not ended" in str(profile)
    assert (profile.calls, profile.seconds) == ({}, {})
    assert str(profile).startswith("GPU profile: 0.000 ms")
