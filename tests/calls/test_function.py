import importlib
import inspect
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from debugging import findings
from support import except_on_d3d12, needs, since, with_slashes

import codegen
from codegen.runtime import gpu

SOURCE = """
struct Ray { origin: vec3f, dir: vec3f }
struct Hit { t: f32, id: i32 }
struct Maybe { found: bool, hit: Hit }
@group(1) @binding(0) var<storage> planes: array<f32>;
@group(0) @binding(0) var<storage, read_write> total: atomic<u32>;
@group(0) @binding(1) var<uniform> unrelated: f32;
override GAIN: f32;
override BIAS = 1.0;
override OTHER: u32;

fn gelu(x: f32) -> f32 { return 0.5 * x * (1 + tanh(0.7978846 * (x + 0.044715 * x * x * x))); }
fn trace_ray(ray: Ray, least: f32) -> Hit {
    for (var i = 0u; i < arrayLength(&planes); i++) {
        let t = (planes[i] - ray.origin.x) / ray.dir.x;
        if t >= least { return Hit(t, i32(i)); }
    }
    return Hit(0, -1);
}
fn maybe(t: f32) -> Maybe { return Maybe(t > 0, Hit(t, 7)); }
fn t_of(m: Maybe) -> f32 { return select(-1, m.hit.t, m.found); }
fn apply(m: mat3x2f, v: vec3f) -> vec2f { return m * v; }
fn flipped(m: mat3x2f) -> mat2x3f { return transpose(m); }
fn either(a: bool, b: vec2<bool>) -> array<bool, 2> { return array(a | b.x, a | b.y); }
fn scaled(x: f32) -> f32 { return GAIN * x + BIAS; }
fn add(n: u32) { atomicAdd(&total, n); }
fn next(n: u32) -> u32 { return n + 1; }
fn answer() -> i32 { return 42; }
fn bump(p: ptr<function, f32>) { *p += 1; }
fn size(t: texture_2d<f32>) -> u32 { return textureDimensions(t).x; }
@compute @workgroup_size(OTHER) fn main() { _ = unrelated; }
"""
m = codegen.loads(SOURCE)


def call(device, name, *arguments, **keywords):
    return codegen.function(m, name)(device, *arguments, **keywords)


def test_a_column_gives_a_column_and_a_value_a_value(device):
    gelu, xs = codegen.function(m, "gelu"), np.linspace(-3, 3, 101)
    expected = 0.5 * xs * (1 + np.tanh(np.sqrt(2 / np.pi) * (xs + 0.044715 * xs**3)))
    found = gelu(device, xs)
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, expected, atol=1e-5)
    one = gelu(device, x=3)
    assert type(one) is float and one == found[-1]
    assert gelu(device, [3]).shape == (1,) and gelu(device, []).shape == (0,)
    assert call(device, "answer") == 42


def test_structs_are_those_of_the_callers_module(package, device):
    own = package({"rays.wgsl": SOURCE})("rays")
    trace_ray = codegen.function(own, "trace_ray")
    rays = own.Ray.from_columns(origin=[(0, 0, 0), (3, 0, 0), (9, 0, 0)], dir=(2, 0, 0))
    hits = trace_ray(device, rays, 0.001, planes=[1, 5])
    assert type(hits) is own.HitArray
    assert (hits.t.tolist(), hits.id.tolist()) == ([0.5, 1, 0], [0, 1, -1])
    hit = trace_ray(device, rays[0], 1, planes=own.Group1.planes.buffer(device, [1, 5]))
    assert type(hit) is own.Hit and hit == own.Hit(t=2.5, id=1)
    assert trace_ray(device, rays[0], [0, 1], planes=[1, 5]).id.tolist() == [0, 1]
    assert len(trace_ray(device, rays[:0], 1, planes=[1])) == 0


def test_a_module_of_types_only_and_a_shader_without_entry_points(device):
    module = codegen.loads(
        "struct S { a: u32 } fn f(a: u32) -> S { return S(a); }", types_only=True
    )
    assert codegen.function(module, "f")(device, 3) == module.S(a=3)


def test_matrices_are_in_mathematical_order(device):
    rng = np.random.default_rng(0)
    matrices, vectors = rng.integers(9, size=(3, 2, 3)), rng.integers(9, size=(3, 3))
    assert (
        call(device, "apply", matrices[0], vectors) == vectors @ matrices[0].T
    ).all()
    assert (call(device, "apply", matrices, vectors[0]) == matrices @ vectors[0]).all()
    assert (call(device, "flipped", matrices) == matrices.swapaxes(1, 2)).all()


def test_bools(device):
    found = call(device, "either", [False, True], (True, False))
    assert found.dtype == bool and found.tolist() == [[True, False], [True, True]]
    found = call(device, "maybe", [-1, 2])
    assert found.found.dtype == bool and found.hit.t[found.found].tolist() == [2]
    assert call(device, "t_of", found).tolist() == [-1, 2]
    assert call(device, "maybe", 1) == SimpleNamespace(found=True, hit=m.Hit(t=1, id=7))
    assert call(device, "t_of", {"found": True, "hit": m.Hit(t=3)}) == 3


def test_a_table_does_not_pass_its_own_attributes_for_members(device):
    source = "struct S { size: u32, ok: bool } fn f(s: S) -> u32 { return s.size; }"
    f, table = codegen.function(codegen.loads(source), "f"), pd.DataFrame(
        {"size": [10, 20], "ok": True}
    )
    assert f(device, dict(table)).tolist() == [10, 20]
    for wrong in (table, table.to_records(index=False), {**dict(table), "more": 1}):
        with pytest.raises(TypeError, match="expected a dict or a SimpleNamespace"):
            f(device, wrong)


def test_arrays_of_aliases(device):
    source = """alias V = vec2f; alias B = bool; struct S { v: array<V, 2>, b: array<B, 2> }
    fn f(v: array<V, 2>, b: array<B, 2>) -> S { return S(v, b); }"""
    found = codegen.function(codegen.loads(source), "f")(
        device, [(1, 2), (3, 4)], [True, False]
    )
    assert (found.v.tolist(), found.b.tolist()) == ([[1, 2], [3, 4]], [True, False])


def test_a_function_outlives_a_reload_with_its_own_structs(here, device):
    for members, made in (("a: f32, b: u32", "1.5, 7"), ("b: u32, a: f32", "8, 2.5")):
        (here / "a.wgsl").write_text(
            f"struct S {{ {members} }} fn f() -> S {{ return S({made}); }}"
        )
        codegen.generate("a.wgsl", "reloaded_calls")
        if made == "1.5, 7":
            module = importlib.import_module("reloaded_calls.a")
            old = codegen.function(module, "f")
    new = codegen.function(importlib.reload(module), "f")
    assert (old(device).a, old(device).b, new(device).a) == (1.5, 7, 2.5)


@needs("shader-f16")
def test_other_scalars(device):
    source = "enable f16; fn f(h: f16, d: f64) -> f16 { return h + f16(f32(d)); }"
    found = codegen.function(codegen.loads(source), "f")(device, [1, 2, 3], 0.5)
    assert found.dtype == np.float16 and found.tolist() == [1.5, 2.5, 3.5]


def test_overrides(device):
    scaled = codegen.function(m, "scaled")
    assert str(inspect.signature(scaled)) == "(device, /, x, *, GAIN, BIAS=None)"
    found = [
        scaled(device, 1, GAIN=2),
        scaled(device, 1, GAIN=3),
        scaled(device, 1, GAIN=3, BIAS=0),
    ]
    assert found == [3, 4, 3]


def test_a_function_without_a_result_runs_exactly_once_for_each_item(device):
    total = m.Group0.total.buffer(device, 0)
    assert call(device, "add", np.ones(1001, int), total=total) is None
    assert total.read() == 1001


def test_more_items_than_a_dispatch_or_a_binding_holds(adapter):
    ns = np.arange(65535 * 64 + 1001, dtype="u4")
    for limits in ({}, {"max-storage-buffer-binding-size": 1 << 20}):
        device = adapter.request_device_sync(required_limits=limits)
        assert np.array_equal(call(device, "next", ns), ns + 1)


def test_items_share_no_memory(device):
    source = """var<workgroup> shared_: u32; var<private> own: u32;
    fn f(n: u32) -> u32 { shared_ = n; own += n; workgroupBarrier(); return shared_ + own; }"""
    assert codegen.function(codegen.loads(source), "f")(
        device, range(100)
    ).tolist() == [*range(0, 200, 2)]


def test_textures_hints_and_awkward_names(device):
    source = """/* two
    lines */ struct V { @location(0) p: vec2f, @location(1) w: f32 } // codegen: packed
    @group(0) @binding(0) var t: texture_2d<f32>; // codegen: unfilterable
    @group(0) @binding(1) var s: sampler; // codegen: unfilterable
    @group(0) @binding(2) var<uniform> device: f32; // codegen: dynamic
    fn trace(a: f32) {} // codegen: print
    fn other() -> f32 { return device; }
    fn f(lambda: V, device: f32) -> f32 { return textureSampleLevel(t, s, lambda.p, 0).r + device + other(); }
    @vertex fn vs(@location(0) c: vec4f) -> @builtin(position) vec4f { return c; } // codegen: instance"""
    module = codegen.loads(source)
    f = codegen.function(module, "f")
    vertices = module.V.from_columns(p=[(0, 0), (1, 0)])
    texels = np.array([[1, 2]], "f4")
    assert f(
        device, vertices, 10, t=texels, s=device.create_sampler(), device_=100
    ).tolist() == [111, 112]


@since(32)
@except_on_d3d12("Wrap it in a struct")
def test_an_immediate(device):
    module = codegen.loads(
        "var<immediate> k: u32; fn f(a: u32) -> u32 { return a + k; }"
    )
    assert codegen.function(module, "f")(device, 1, k=2) == 3


@pytest.mark.parametrize(
    ("name", "arguments", "keywords", "error", "message"),
    [
        ("next", [1.5], {}, TypeError, "next: n: expected integers"),
        ("next", [[1, -1]], {}, ValueError, "next: n: expected u32 from 0"),
        (
            "gelu",
            [np.ones((2, 2))],
            {},
            ValueError,
            r"gelu: x: expected one value \(f32\), got shape \(2, 2\)",
        ),
        (
            "apply",
            [np.ones((3, 2)), (1, 2, 3)],
            {},
            ValueError,
            r"m: expected shape \(2, 3\)",
        ),
        (
            "apply",
            [np.ones((4, 2, 3)), np.ones((5, 3))],
            {},
            ValueError,
            r"v: expected shape \(4, 3\)",
        ),
        ("either", [1, (True, True)], {}, TypeError, "a: expected bools"),
        (
            "t_of",
            [{"found": True}],
            {},
            TypeError,
            "m: expected a dict or a SimpleNamespace of .'found', 'hit'., got .'found'.",
        ),
        ("trace_ray", [m.Hit(), 0], {"planes": [1]}, TypeError, "ray: expected Ray"),
        (
            "trace_ray",
            [m.Ray(), 0],
            {},
            TypeError,
            "missing a required .*argument: 'planes'",
        ),
        ("trace_ray", [m.Ray(), 0], {"plane": [1]}, TypeError, "Did you mean planes="),
        ("gelu", [1], {"unrelated": 1}, TypeError, "gelu has no keyword unrelated="),
        ("gelu", [1, 2], {}, TypeError, r"gelu\(device, /, x\): too many"),
        ("gelo", [], {}, codegen.UsageError, "no function `gelo`; did you mean `gelu`"),
        ("main", [], {}, codegen.UsageError, "`main` is an entry point"),
        (
            "bump",
            [],
            {},
            codegen.UsageError,
            "`p`: a pointer means nothing to the host",
        ),
        (
            "size",
            [],
            {},
            codegen.UsageError,
            "`t`: .* texture_2d<f32> cannot cross to the host",
        ),
    ],
)
def test_a_wrong_call_says_why(device, name, arguments, keywords, error, message):
    with pytest.raises(error, match=message):
        call(device, name, *arguments, **keywords)


def test_the_device_and_the_module_are_checked():
    with pytest.raises(TypeError, match="expected a GPUDevice"):
        call(np.ones(3), "gelu", 1)
    with pytest.raises(TypeError, match="expected a shader's module"):
        codegen.function("a.wgsl", "gelu")


def test_an_error_in_the_body_has_its_line(package, device):
    broken = "/* a\nb */\nfn unused() {\n}\nfn f() -> f32 {\n return nothing;\n}\n"
    files = {
        "lib.wgsl": broken,
        "main.wgsl": '#import "lib.wgsl"\n@compute @workgroup_size(1) fn main() {}',
    }
    module = package(files)
    for name, where in (("main", "lib.wgsl:6: error"), ("lib", "lib.SOURCE:6: error")):
        with pytest.raises(codegen.ShaderError, match=where):
            codegen.function(module(name), "f")(device)


def test_a_debug_build_checks_and_prints(package, device, capsys):
    source = """@group(0) @binding(0) var<storage> x: array<f32>;
    fn trace(i: u32) {} // codegen: print
    fn f(i: u32) -> f32 {
        if i == 2 { trace(i); }
        return 1 / x[i];
    }"""
    module = package({"a.wgsl": source}, debug=True)
    f = codegen.function(module("a"), "f")
    assert findings(lambda: f(device, [0, 1, 2], x=gpu.zeros(2))) == [
        (
            "shaders/a.wgsl",
            5,
            "x[2] is out of bounds (length 2), in `f`, thread (2, 0, 0); 1 time",
        )
    ]
    assert (
        with_slashes(capsys.readouterr().out)
        == "shaders/a.wgsl:4: thread (2, 0, 0): trace(i=2)\n"
    )
    with pytest.warns(module("gpu").ShaderWarning):
        f(device, 3, x=[1])
    codegen.function(module("a"), "trace")(device, 9)
    assert (
        with_slashes(capsys.readouterr().out)
        == "shaders/a.wgsl:2: thread (0, 0, 0): trace(i=9)\n"
    )
