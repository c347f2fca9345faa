"""The coordinates of textureLoad and textureStore, and what else a debug build says."""

import numpy as np
import pytest
from debugging import MAIN, X, findings, run
from support import backend

import codegen
from codegen.runtime import gpu

SLOT = "@group(0) @binding(1) var t:"


@pytest.mark.parametrize(
    ("declared", "options", "good", "bad", "words"),
    [
        ("texture_1d<f32>", {"size": (5,)}, "4, 0", "5u, 0", "(5), level 0 is out of bounds (size 5, levels 1)"),
        ("texture_2d<f32>", {"size": (5, 3)}, "vec2(4, 2), 0", "vec2i(id.xy) - 1, 0u", "(-1, -1), level 0 is out of bounds (size 5 x 3, levels 1)"),
        ("texture_2d<f32>", {"size": (8, 4), "mipmaps": 2}, "vec2u(3, 1), 1", "vec2(4, 0), 1", "(4, 0), level 1 is out of bounds (size 4 x 2, levels 2)"),
        ("texture_2d<f32>", {"size": (8, 4), "mipmaps": 2}, "id.xy, 1", "id.xy, id.x + 2", "(0, 0), level 2 is out of bounds (size 8 x 4, levels 2)"),
        ("texture_2d_array<f32>", {"size": (2, 2, 3)}, "id.xy, 2, 0", "id.xy, 3, 0", "(0, 0), layer 3, level 0 is out of bounds (size 2 x 2, layers 3, levels 1)"),
        ("texture_3d<f32>", {"size": (2, 2, 3), "dimension": "3d"}, "id + 1, 0", "vec3(0, 0, 3), 0,", "(0, 0, 3), level 0 is out of bounds (size 2 x 2 x 3, levels 1)"),
        ("texture_multisampled_2d<f32>", {"size": (2, 2), "samples": 4}, "id.xy, 3", "id.xy, 4", "(0, 0), sample 4 is out of bounds (size 2 x 2, samples 4)"),
        ("texture_depth_2d", {"size": (2, 2), "format": "depth32float"}, "id.xy, 0", "id.xy + 2, 0", "(2, 2), level 0 is out of bounds (size 2 x 2, levels 1)"),
        ("texture_storage_2d<r32sint, read>", {"size": (2, 2), "format": "r32sint"}, "id.xy", "vec2(1, 2)", "(1, 2) is out of bounds (size 2 x 2)"),
    ],
)  # fmt: skip
def test_a_load_is_checked(device, declared, options, good, bad, words):
    texture = gpu.Texture(device, **{"format": "rgba8unorm", **options})
    source = f"""{X} {SLOT} {declared};
    {MAIN} {{ x[0] = f32(vec4(textureLoad(t, {good})).x);
        _ = textureLoad(t, {bad}); }}"""
    found = run(device, source, t=texture)
    if "array" in declared and backend(device) == "D3D12":
        assert [text[:22] for _, text in found] == ["cannot check the layer"]
        return
    assert found == [
        (3, f"textureLoad(t) at {words}, in `main`, thread (0, 0, 0); 1 time")
    ]


def test_a_store_is_checked_through_a_parameter_and_happens_once(device):
    source = f"""{X} alias Image = texture_storage_2d<r32uint, write>; {SLOT} Image;
    @group(0) @binding(2) var map: texture_2d<u32>;
    fn next() -> u32 {{ x[0] += 1; return u32(x[0]); }}
    fn look(image: texture_2d<u32>) -> vec2u {{ return textureLoad((image), vec2(next(), 0), 0).xy; }}
    {MAIN} {{
        textureStore(t, textureLoad(map, look(map), 0).xy, vec4(7));
        textureStore(t, look(map) + vec2(0, 2), vec4(9));
    }}"""
    image = gpu.Texture(device, np.zeros((2, 2), "u4"))
    found = run(device, source, t=image, map=np.array([[1, 0]], "u4"))
    assert [(line, text.partition(" is ")[0]) for line, text in found] == [
        (4, "textureLoad(image) at (2, 0), level 0"),
        (7, "textureStore(t) at (0, 2)"),
    ]
    assert image.read()[0].tolist() == [0, 7]


def test_a_function_of_the_shaders_own_is_no_built_in(device):
    source = f"{X} fn textureLoad(i: i32) -> f32 {{ return 1; }} {MAIN} {{ x[0] = textureLoad(9); }}"
    assert run(device, source) == []


def test_an_indirect_dispatch_above_the_limit_is_reported(device):
    m = codegen.loads(f"{X} {MAIN} {{ x[0] = 1; }}", debug=True)
    group = m.Group0(device, x=gpu.zeros(1))
    pipeline = m.main.pipeline(device)
    limit = device.limits["max-compute-workgroups-per-dimension"]
    counts = gpu.Buffer(device, np.array([1, limit + 1, 1], "u4"))
    [(_, _, text)] = findings(lambda: pipeline.run(group, indirect=counts))
    assert f"did not run: indirect= asks for (1, {limit + 1}, 1)" in text
    assert group.x.read() == [0]
    counts.write([1, 1, 1])
    assert findings(lambda: pipeline.run(group, indirect=counts)) == []
    hidden = device.create_buffer(size=12, usage="INDIRECT")
    [(_, _, text)] = findings(lambda: pipeline.run(group, indirect=hidden))
    assert text.startswith("cannot check the counts")


def test_a_render_pipeline_says_once_that_it_has_no_checks(device):
    source = """
    @vertex fn vs() -> @builtin(position) vec4f { return vec4f(); }
    @fragment fn fs() -> @location(0) vec4f { return vec4f(); }"""
    m = codegen.loads(source, debug=True)
    target = gpu.Texture(device, size=(1, 1), format="rgba8unorm")

    def draw():
        pipeline = m.render_pipeline(device, targets=[target])
        with gpu.render_pass(device, color=target) as render_pass:
            for _ in range(3):
                pipeline.draw(render_pass, count=3)

    [(_, line, text)] = findings(draw)
    assert line == 2 and text.startswith("cannot check `vs` and `fs`")


def test_a_nan_that_only_spreads_is_reported_once(device):
    source = f"""{X} @group(0) @binding(1) var<storage> old: array<f32>;
    {MAIN} {{ x[id.x] = old[id.x] + old[max(id.x, 1) - 1] + sqrt(old[id.x]); }}"""
    m = codegen.loads(source, debug=True)
    pipeline = m.main.pipeline(device)

    def steps():
        old = m.Group0.x.buffer(device, [-1, *[0] * 7])
        for _ in range(5):
            group = m.Group0(device, x=gpu.zeros(8), old=old)
            pipeline.run(group, threads=8)
            old = group.x
        assert np.isnan(old.read()).sum() == 5

    for _ in range(2):  # the second start is from finite numbers again
        assert [text for *_, text in findings(steps)] == ["`main` wrote NaN to x[0]"]
