"""What entry points do with their variables, judged by wgpu's layout="auto"."""

import itertools

import hypothesis
import pytest
import wgpu
from hypothesis import strategies as st
from support import resolved

MAIN = "@compute @workgroup_size(1) fn main() { %s }"
TEXTURES = """
@group(0) @binding(0) var a: texture_2d<f32>;
@group(0) @binding(1) var b: texture_2d<f32>;
@group(0) @binding(2) var s: sampler;
fn sample(t: texture_2d<f32>) -> vec4f { return textureSampleLevel(t, s, vec2f(), 0); }
fn load(t: texture_2d<f32>) -> vec4f { return textureLoad(t, vec2u(), 0); }
fn both(x: array<bool, 2>, one: texture_2d<f32>, two: texture_2d<f32>) { _ = load(one) + sample((two)); }
fn hide(a: texture_2d<f32>) { _ = textureGather(0, a, s, vec2f()); }
fn ignore(t: texture_2d<f32>) {}
fn textureSampleMine(t: texture_2d<f32>) { _ = load(t); }
"""


def accepts(device, pipeline, resources):
    entries = [{"binding": n, "resource": r} for n, r in resources.items()]
    try:
        device.create_bind_group(
            layout=pipeline.get_bind_group_layout(0), entries=entries
        )
    except wgpu.GPUValidationError:
        return False
    return True


@pytest.mark.parametrize(
    ("body", "uses", "sampled"),
    [
        ("_ = textureSampleLevel(a, s, vec2f(), 0) + load(b);", "abs", "a"),
        ("_ = textureSampleLevel(a, s, load(b).xy, 0);", "abs", "a"),
        ("_ = textureGather(1, b, s, vec2f(textureDimensions(a)));", "abs", "b"),
        ("_ = textureSampleBaseClampToEdge(a, s, vec2f());", "as", "a"),
        ("_ = sample(a) + load(a);", "as", "a"),
        ("both(array<bool, 2>(true, false), a, b);", "abs", "b"),
        ("let n = 1; both(array(n < 2 && n > 0, 1 < n), b, a,);", "abs", "a"),
        ("hide(b);", "bs", "b"),
        ("let t = a; let u = t; _ = sample(u) + load(b);", "abs", "a"),
        ("let t = a; { let t = b; _ = sample(t); } _ = load(t);", "abs", "b"),
        ("let a = b; _ = sample(a);", "bs", "b"),
        ("{ let a = 1; } _ = sample(a);", "as", "a"),
        ("for (var a = 0; a < 1; a++) { _ = a; } _ = load(b);", "b", ""),
        ("ignore(a); textureSampleMine(b); _ = s;", "abs", ""),
        ("if false { _ = sample(a); } return; _ = b;", "abs", "a"),
        ("let v = load(b); _ = v.a + v . b; /* sample(a) */", "b", ""),
    ],
)
def test_textures_that_are_used_and_sampled(bare_device, body, uses, sampled):
    device, source = bare_device, TEXTURES + MAIN % body
    (entry,) = resolved(source).entry_points
    assert (entry.uses, entry.sampled) == (tuple(uses), tuple(sampled))

    stage = {"module": device.create_shader_module(code=source), "entry_point": "main"}
    pipeline = device.create_compute_pipeline(layout="auto", compute=stage)
    filterable, unfilterable = (
        device.create_texture(
            size=(1, 1, 1), format=format, usage="TEXTURE_BINDING"
        ).create_view()
        for format in ("rgba8unorm", "r32float")
    )
    given = {0: filterable, 1: filterable, 2: device.create_sampler()}
    given = {n: given[n] for n in map("abs".index, uses)}
    assert accepts(device, pipeline, given)
    for n in given.keys() - {2}:
        refused = not accepts(device, pipeline, given | {n: unfilterable})
        assert refused == ("abs"[n] in sampled)


@pytest.mark.parametrize(
    ("body", "measured"),
    [
        ("_ = a[0] + s.tail[0];", ""),
        ("_ = arrayLength(&a);", "a"),
        ("_ = arrayLength( & (s) . tail , );", "s"),
        ("_ = a[arrayLength(&s.tail) - 1];", "s"),
        ("let p = &a; _ = arrayLength(p);", "a"),
        (
            "let p = &s; let q: ptr<storage, array<u32>> = &(*p).tail; _ = arrayLength(&*q);",
            "s",
        ),
        ("let p = &s; _ = arrayLength(&p.tail);", "s"),
        ("let a = &s.tail; _ = arrayLength(a);", "s"),
        ("let p = &a; { let p = &s.tail; _ = p[0]; } _ = arrayLength(p);", "a"),
        ("_ = second(&a, &s);", "s"),
    ],
)
def test_arrays_whose_length_is_read(body, measured):
    model = resolved("""struct S { n: u32, tail: array<u32> }
        @group(0) @binding(0) var<storage> a: array<u32>;
        @group(0) @binding(1) var<storage> s: S;
        fn count(a: ptr<storage, array<u32>>) -> u32 { return arrayLength(a); }
        fn second(x: ptr<storage, array<u32>>, y: ptr<storage, S>) -> u32 { return x[0] + count(&(*y).tail); }
        """ + MAIN % body)
    assert [v.name for v in model.variables if v.length_used] == list(measured)


def test_a_long_chain_of_calls_is_followed():
    chain = "".join(
        f"fn step{n}(t: texture_2d<f32>) {{ step{n + 1}(t); }}" for n in range(3000)
    )
    last = "fn step3000(t: texture_2d<f32>) { _ = sample(t); }"
    (entry,) = resolved(TEXTURES + chain + last + MAIN % "step0(b);").entry_points
    assert entry.sampled == ("b",)


def test_workgroup_memory():
    (entry,) = resolved(
        """override N = 4u; alias Rows = array<vec3f, N * /* rows */ 2>;
        var<workgroup> fixed: array<f32, 5>; var<workgroup> one: u32; var<workgroup> unused: u32;
        var<workgroup> rows: Rows; var<workgroup> bins: array<atomic<u32>, N>;
        fn helper() { _ = rows[0]; _ = one; }
        """ + MAIN % "helper(); _ = fixed[0]; _ = &bins; let unused = 1; _ = unused;"
    ).entry_points
    assert entry.workgroup_bytes == 32 + 16
    assert entry.workgroup_arrays == ((16, "N * 2"), (4, "N"))


PIECES = "let var const for if { } ( ) [ ] < > , ; = & * . .m a u w t p f arrayLength textureSample atomicAdd 1"


@hypothesis.settings(max_examples=300)
@hypothesis.given(st.lists(st.sampled_from(PIECES.split()), max_size=30))
def test_a_wrong_body_is_left_to_wgpu(pieces):
    body = " ".join(pieces)
    source = f"""struct M {{ m: mat2x2f }} struct U {{ m: M }} var<workgroup> w: array<atomic<u64>, 2>;
        @group(0) @binding(0) var<storage> a: array<u32>; @group(0) @binding(1) var<uniform> u: U;
        @group(0) @binding(2) var t: texture_2d<f32>;
        fn f(p: f32) {{ {body} }} @fragment fn main() {{ f(t); f(&a); {body} }}"""
    depths = list(itertools.accumulate((p == "{") - (p == "}") for p in ["", *pieces]))
    hypothesis.assume(min(depths) == depths[-1] == 0)
    assert {"a", "t"} <= set(resolved(source).entry_points[0].uses)
