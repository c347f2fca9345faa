"""With FEATURES wgpu takes a shader, and without any one of them it does not."""

import functools

import pytest
import wgpu
from support import resolved

AT = "@group(0) @binding(0)"
BUFFER = f"{AT} var<storage, read_write>"
WIDE = f"struct S {{ wide: array<atomic<u64>, 2>, narrow: atomic<u32> }} {BUFFER} s: S;"
MIN_MAX = "shader-int64 shader-int64-atomic-min-max"
ALL_OPS = "shader-int64 shader-int64-atomic-all-ops"


def compute(top, body="", parameters=""):
    return f"{top} @compute @workgroup_size(1) fn main({parameters}) {{ {body} }}"


def vertex(top, body):
    return f"{top} @vertex fn main() -> @builtin(position) vec4f {{ {body} return vec4f(); }}"


def storage_texture(arguments, body="_ = textureDimensions(t);", stage=compute):
    return stage(f"{AT} var t: texture_storage_2d<{arguments}>;", body)


@functools.cache
def device_with(adapter, features):
    return adapter.request_device_sync(required_features=list(features))


def works(adapter, source, features):
    device = device_with(adapter, tuple(sorted(features)))
    try:
        stage = {
            "module": device.create_shader_module(code=source),
            "entry_point": "main",
        }
        if "@vertex" in source:
            depth = {
                "format": "depth32float",
                "depth_write_enabled": True,
                "depth_compare": "less",
            }
            device.create_render_pipeline(
                layout="auto", vertex=stage, depth_stencil=depth
            )
        elif "@compute" in source:
            pipeline = device.create_compute_pipeline(layout="auto", compute=stage)
            if "textureDimensions" in source:
                format = resolved(source).variables[0].type.format
                texture = device.create_texture(
                    size=(1, 1, 1), format=format, usage="STORAGE_BINDING"
                )
                entries = [{"binding": 0, "resource": texture.create_view()}]
                device.create_bind_group(
                    layout=pipeline.get_bind_group_layout(0), entries=entries
                )
    except wgpu.GPUError:
        return False
    return True


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (compute("fn unused() { var x = 0x1p2lf; }"), "shader-f64"),
        (compute("alias D = vec2<f64>;"), "shader-f64"),
        (compute("fn f(x: ptr<function, i64>) {}"), "shader-int64"),
        (compute("", "let quadSwapY = 1; _ = 0 < quadSwapY;"), ""),
        (compute("fn quadSwapX() {} const subgroupSize = 1;", "quadSwapX();"), ""),
        (compute("", "_ = quadSwapX(1.0);"), "subgroup"),
        (compute("", "subgroupBarrier();"), "subgroup subgroup-barrier"),
        (
            compute("struct I { @builtin(subgroup_size) n: u32 }", parameters="i: I"),
            "subgroup",
        ),
        (compute("struct I { @builtin(subgroup_size) n: u32 }"), ""),
        (compute(f"alias F = f32; {BUFFER} a: atomic<F>;"), "shader-float32-atomic"),
        (
            compute(WIDE, "atomicMax(&s.wide[0], 1lu); atomicAdd(&s.narrow, 1u);"),
            MIN_MAX,
        ),
        (
            compute(
                WIDE, "let p = &s.wide; atomicMin(&p[atomicAdd(&s.narrow, 1u)], 1lu);"
            ),
            MIN_MAX,
        ),
        (compute(WIDE, "let old = atomicMax(&s.wide[0], 1lu);"), ALL_OPS),
        (compute(WIDE, "let p = &s.wide[1]; atomicAdd(p, 1lu);"), ALL_OPS),
        (
            compute(
                "override N = 2; var<workgroup> w: array<atomic<i64>, N>;",
                "atomicMax(&w[0], 1li);",
            ),
            ALL_OPS,
        ),
        (compute(f"@coherent {BUFFER} a: f32;"), "memory-decoration-coherent"),
        (compute(f"@volatile {BUFFER} a: f32;"), "memory-decoration-volatile"),
        (compute("enable clip_distances;"), "clip-distances"),
        (compute("enable draw_index;"), "shader-draw-index"),
        ("@fragment fn main(@builtin(view_index) i: u32) {}", "multiview"),
        ("@early_depth_test(force) @fragment fn main() {}", "shader-early-depth-test"),
        (vertex(f"{BUFFER} a: f32;", "_ = a;"), "vertex-writable-storage"),
        (vertex(f"{BUFFER} a: f32;", ""), ""),
        (storage_texture("r32float, write", stage=vertex), "vertex-writable-storage"),
        (storage_texture("r32float, read_write"), ""),
        (
            storage_texture("rgba8unorm, read_write"),
            "texture-adapter-specific-format-features",
        ),
        (storage_texture("r8unorm, write"), "texture-adapter-specific-format-features"),
        (storage_texture("r8unorm, write", body=""), ""),
        (storage_texture("r16unorm, write", "_ = t;"), "texture-format16bit-norm"),
        (storage_texture("bgra8unorm, write"), "bgra8unorm-storage"),
        (
            storage_texture("r32uint, atomic", "textureAtomicMax(t, vec2(0), 1u);"),
            "texture-atomic",
        ),
    ],
)
def test_features(adapter, source, expected):
    features = set(resolved(source).features)
    assert features == set(expected.split())
    # An older wgpu, or another adapter, can only judge the features that it has.
    if features <= adapter.features:
        assert works(adapter, source, features)
        assert not any(works(adapter, source, features - {one}) for one in features)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (f"{AT} var t: binding_array<sampler, 2>;", "texture-binding-array"),
        (
            f"struct S {{ a: f32 }} {AT} var<storage> t: binding_array<S, 2>;",
            "buffer-binding-array storage-resource-binding-array",
        ),
        (vertex("fn f() { _ = subgroupAdd(1); }", "f();"), "subgroup subgroup-vertex"),
        ("@fragment fn main(@builtin(barycentric) b: vec3f) {}", "shader-barycentrics"),
    ],
)
def test_features_that_software_drivers_lack(source, expected):
    assert resolved(source).features == tuple(expected.split())
