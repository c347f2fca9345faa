"""Bind groups and compute pipelines."""

import numpy as np
import pytest
import wgpu
from support import SAMPLES, compute, naga_release, since

import codegen
from codegen.runtime import gpu

sim = codegen.load(SAMPLES / "particles.wgsl")
COPY = """
struct Cell { v: f32 }
@group(0) @binding(0) var<storage> src: array<Cell>;
@group(0) @binding(1) var<storage, read_write> dst: array<Cell>;
@compute @workgroup_size(4) fn go(@builtin(global_invocation_id) i: vec3u) {
    if i.x < arrayLength(&dst) { dst[i.x].v = src[i.x].v + 1; }
}"""
copy = codegen.loads(COPY)


def cells(*values):
    return copy.Cell.from_columns(v=values)


@pytest.mark.parametrize(
    ("body", "used"),
    [
        ("_ = a;", "a"),
        ("later();", "b"),
        ("let a = 1; _ = a;", ""),
        ("let a = a;", "a"),
        ("{ let a = 1; } _ = a;", "a"),
        ("_ = b; var b: f32; _ = b; var a = 1; { _ = a; }", "b"),
        ("for (var a = 0; a < 2; a++) { _ = a; }", ""),
        ("for (var a = 0; a < 2; a++) { for (;;) { break; } } _ = a;", "a"),
        ("loop { let a = 1; continuing { break if a > 0; } }", ""),
        ("let v = vec4f(); _ = v.a + v . b; // a\n /* b */", ""),
        ("hides(1.0);", ""),
        ("let later = 1; _ = later;", ""),
        ("_ = 1. * a;", "a"),
    ],
)
def test_what_an_entry_point_uses(device, body, used):
    m = codegen.loads(f"""
        @compute @workgroup_size(1) fn go() {{ {body} }}
        fn later() {{ last(); }}
        fn last() {{ _ = b; }}
        fn hides(a: f32) {{ _ = a; }}
        @group(0) @binding(0) var<uniform> a: f32;
        @group(0) @binding(1) var<uniform> b: f32;""")
    assert "".join(variable.name for variable in m.go.uses) == used
    # wgpu refuses a layout that lacks a variable which the shader does use.
    m.go.pipeline(device).run(m.Group0(device, **dict.fromkeys(used, 1.0)), threads=1)


def test_every_kind_of_binding(device):
    textures = {
        "texture_1d<f32>": ("1d", 1, "rgba8unorm", 1),
        "texture_2d<u32>": ("2d", 1, "r32uint", 1),
        "texture_2d_array<i32>": ("2d", 2, "r8sint", 1),
        "texture_3d<f32>": ("3d", 2, "rgba16float", 1),
        "texture_cube<f32>": ("2d", 6, "rgba8unorm", 1),
        "texture_cube_array<f32>": ("2d", 12, "rgba8unorm", 1),
        "texture_multisampled_2d<f32>": ("2d", 1, "rgba8unorm", 4),
        "texture_depth_2d": ("2d", 1, "depth24plus-stencil8", 1),
        "texture_depth_2d_array": ("2d", 2, "depth32float", 1),
        "texture_depth_cube": ("2d", 6, "depth32float", 1),
        "texture_depth_cube_array": ("2d", 6, "depth32float", 1),
        "texture_depth_multisampled_2d": ("2d", 1, "depth32float", 4),
        "texture_storage_1d<rgba8unorm, write>": ("1d", 1, "rgba8unorm", 1),
        "texture_storage_2d<r32float, read_write>": ("2d", 1, "r32float", 1),
        "texture_storage_2d_array<rgba32uint, read>": ("2d", 2, "rgba32uint", 1),
        "texture_storage_3d<rg32float, write>": ("3d", 2, "rg32float", 1),
        "texture_2d<f32>; // codegen: unfilterable\n": ("2d", 1, "r32float", 1),
    }
    resources = {
        kind: device.create_texture(
            dimension=dimension,
            size=(4, 1 if dimension == "1d" else 4, layers),
            format=format,
            sample_count=samples,
            usage=(
                "STORAGE_BINDING"
                if "storage" in kind
                else "TEXTURE_BINDING" + "|RENDER_ATTACHMENT" * (samples > 1)
            ),
        )
        for kind, (dimension, layers, format, samples) in textures.items()
    }
    resources["sampler"] = device.create_sampler(mag_filter="linear")
    resources["sampler_comparison"] = device.create_sampler(compare="less")
    resources["sampler; // codegen: unfilterable\n"] = device.create_sampler()
    lines = [
        f"@group(0) @binding({i}) var r{i}: {kind};" for i, kind in enumerate(resources)
    ]
    uses = " ".join(f"_ = r{i};" for i in range(len(resources)))
    m = codegen.loads(
        "\n".join([*lines, f"@compute @workgroup_size(1) fn go() {{ {uses} }}"])
    )
    given = {f"r{i}": resource for i, resource in enumerate(resources.values())}
    m.go.pipeline(device).run(m.Group0(device, **given), threads=1)
    assert m.Group0.r16.layout_entry()["texture"]["sample_type"] == "unfilterable-float"
    with pytest.raises(ValueError, match="Group0.r1: "):
        m.Group0(device, **{**given, "r1": given["r16"]})
    with pytest.raises(TypeError, match="Group0.r17: expected a GPUSampler"):
        m.Group0(device, **{**given, "r17": given["r0"]})


def test_layout_entries():
    assert sim.Group0.state.layout_entry() == {
        "binding": 1,
        "visibility": "COMPUTE",
        "buffer": {
            "type": "storage",
            "has_dynamic_offset": False,
            "min_binding_size": 64,
        },
    }
    header = codegen.loads(
        "@group(0) @binding(0) var<storage> r: u32; @group(0) @binding(1) var<storage, read_write> w: u32;"
    )
    assert (header.Group0.r.stages, header.Group0.w.stages) == (
        "VERTEX|FRAGMENT|COMPUTE",
        "FRAGMENT|COMPUTE",
    )


def test_ping_pong(device):
    ping = copy.Group0(device, src=cells(0, 10, 20, 30, 40), dst=cells(0, 0, 0, 0, 0))
    pong = copy.Group0(device, src=ping.dst, dst=ping.src)
    pipeline = copy.go.pipeline(device)
    compute(
        device, lambda p: [pipeline.record(p, g, threads=5) for g in (ping, pong, ping)]
    )
    assert ping.dst.read().v.tolist() == [3, 13, 23, 33, 43]
    with pytest.raises(AttributeError, match=r"\.src\.write"):
        ping.src = cells(1)


def test_groups_serve_other_shaders_and_packages(device, package):
    source = COPY.replace("+ 1", "+ 100").replace("src", "before")
    also_fragment = source + "@fragment fn fs() { _ = before[0]; }"
    load = package(
        {
            "same.wgsl": source,
            "wider.wgsl": also_fragment,
            "other.wgsl": COPY.replace("f32", "u32"),
        }
    )
    group = copy.Group0(
        device,
        src=load("gpu").Buffer(device, load("same").Cell.from_columns(v=[1])),
        dst=cells(0),
    )
    same = load("same").go.pipeline(device)
    compute(device, lambda p: (group.set(p), same.record(p, threads=1)))
    assert group.dst.read().v == 101
    group.src.write(cells(2))
    load("wider").go.pipeline(device).run(group, threads=1)
    assert group.dst.read().v == 102
    with pytest.raises(TypeError, match="Group0.src: .*layout differs"):
        load("other").go.pipeline(device).run(group, threads=1)


def test_gaps_unused_variables_and_shared_slots(device):
    m = codegen.loads("""
        @group(0) @binding(0) var<uniform> unused: f32;
        @group(2) @binding(0) var<storage, read_write> out: f32;
        @group(2) @binding(1) var<uniform> a: f32;
        @group(2) @binding(1) var<storage> b: array<f32>;
        @group(2) @binding(5) var idle: sampler;
        @compute @workgroup_size(1) fn first() { out = a; }
        @compute @workgroup_size(1) fn second() { out = b[1]; }""")
    both = m.Group2(device, out=0, a=3, b=[4, 5])
    for entry, expected in ((m.first, 3), (m.second, 5)):
        entry.pipeline(device).run(m.Group0(device), both, threads=1)
        assert both.out.read() == expected
    only_a, first = m.Group2(device, out=0, a=6), m.first.pipeline(device)
    compute(device, lambda p: (only_a.set(p), first.record(p, threads=1)))
    assert only_a.out.read() == 6
    with pytest.raises(ValueError, match="Group2.b: the given groups have no resource"):
        m.second.pipeline(device).run(only_a, threads=1)
    with pytest.raises(ValueError, match="share a binding"):
        compute(device, both.set)
    with pytest.raises(TypeError, match="first needs Group2"):
        first.run(threads=1)


def test_one_entry_point_writes_what_the_next_reads_by_another_name(device):
    m = codegen.loads(
        """
        @group(0) @binding(0) var target_: texture_storage_2d<r32uint, write>;
        @group(0) @binding(1) var image: texture_2d<u32>;
        @group(0) @binding(2) var<storage, read_write> out: u32;
        @compute @workgroup_size(1) fn paint() { textureStore(target_, vec2(0), vec4u(7)); }
        @compute @workgroup_size(1) fn look() { out = textureLoad(image, vec2(0), 0).x; }"""
    )
    texture = device.create_texture(
        size=(1, 1, 1), format="r32uint", usage="STORAGE_BINDING|TEXTURE_BINDING"
    )
    group = m.Group0(device, target_=texture, image=texture, out=0)
    for entry in (m.paint, m.look):
        entry.pipeline(device).run(group, threads=1)
    assert group.out.read() == 7


def test_groups_that_contradict_themselves_or_each_other(device):
    buffer, pipeline = gpu.Buffer(device, cells(1)), copy.go.pipeline(device)
    with pytest.raises(
        ValueError, match="Group0.src and Group0.dst are the same resource"
    ):
        pipeline.run(copy.Group0(device, src=buffer, dst=buffer), threads=1)
    two = [copy.Group0(device, src=buffer, dst=cells(0)) for _ in "ab"]
    with pytest.raises(ValueError, match="Group0.dst: the given groups have several"):
        pipeline.run(*two, threads=1)


def test_an_unfilterable_format_suggests_the_hint(bare_device):
    texture = bare_device.create_texture(
        size=(1, 1, 1), format="r32float", usage="TEXTURE_BINDING"
    )
    source = """@group(0) @binding(0) var t: texture_2d<f32>;
        @group(0) @binding(1) var s: sampler;
        @compute @workgroup_size(1) fn sample() { _ = textureSampleLevel(t, s, vec2f(), 0); }"""
    resources = {"t": texture, "s": bare_device.create_sampler()}
    with pytest.raises(ValueError, match="Group0.t: .*codegen: unfilterable"):
        codegen.loads(source).Group0(bare_device, **resources)
    both = codegen.loads(
        source
        + "@compute @workgroup_size(1) fn load() { _ = textureLoad(t, vec2u(), 0); }"
    )
    group = both.Group0(bare_device, **resources)
    both.load.pipeline(bare_device).run(group, threads=1)
    with pytest.raises(ValueError, match="Group0.t: .*codegen: unfilterable"):
        both.sample.pipeline(bare_device).run(group, threads=1)


def test_too_much_workgroup_memory(device):
    m = codegen.loads(
        "var<workgroup> w: array<f32, 100000>; @compute @workgroup_size(1) fn go() { w[0] = 1; }"
    )
    with pytest.raises(
        ValueError,
        match="is 400000, above the device's max-compute-workgroup-storage-size",
    ):
        m.go.pipeline(device)


def test_raw_buffers_are_adopted(device):
    raw = device.create_buffer_with_data(data=np.array([1, 2], "f4"), usage="STORAGE")
    group = copy.Group0(device, src=raw, dst=cells(0, 0))
    copy.go.pipeline(device).run(group, threads=2)
    assert group.src.raw is raw and group.dst.read() == cells(2, 3)
    with pytest.raises(ValueError, match="without usage COPY_SRC"):
        group.src.read()


def test_wrong_resources(device, bare_device):
    params, state = sim.Params(), sim.State(particles=sim.Particle.zeros(1))
    mapped = device.create_buffer(size=112, usage="UNIFORM", mapped_at_creation=True)
    destroyed = device.create_buffer(size=112, usage="UNIFORM")
    destroyed.destroy()
    for value, words in [
        (sim.Particle(), "expected Params"),
        (None, "got None"),
        (gpu.Buffer(device, sim.Particle()), "expected a buffer of Params"),
        (gpu.Buffer(bare_device, params), "another device"),
        (
            device.create_buffer(size=108, usage="UNIFORM"),
            "needs 112 bytes, got a buffer of 108",
        ),
        (device.create_buffer(size=0, usage="UNIFORM"), "got a buffer of 0"),
        (device.create_buffer(size=112, usage="STORAGE"), "UNIFORM"),
        (mapped, "mapped"),
        (destroyed, "destroyed"),
    ]:
        with pytest.raises(
            (TypeError, ValueError), match=f"(?s)Group0.params: .*{words}"
        ):
            sim.Group0(device, params=value, state=state)


def test_lengths_are_checked_where_a_buffer_is_bound(device):
    m = codegen.loads("""enable f16;
        @group(0) @binding(0) var<storage> halves: array<f16>;
        @group(1) @binding(0) var<storage> three: array<f32, 3>;
        @group(2) @binding(0) var<uniform> huge: array<vec4f, 100000>;
        fn length() -> u32 { return arrayLength(&halves); }""")
    with pytest.raises(ValueError, match="arrayLength would be 4"):
        m.Group0(device, halves=[1, 2, 3])
    assert len(m.Group1(device, three=gpu.Buffer(device, np.zeros(3, "f4"))).three) == 3
    with pytest.raises(TypeError, match="with 2 items"):
        m.Group1(device, three=gpu.Buffer(device, np.zeros(2, "f4")))
    with pytest.raises(
        ValueError, match="Group2.huge: .*max-uniform-buffer-binding-size"
    ):
        m.Group2(device, huge=np.zeros((100000, 4)))


@pytest.mark.parametrize("destroy", [lambda b: b.destroy(), lambda b: b.raw.destroy()])
def test_a_destroyed_buffer_raises_instead_of_aborting(device, destroy):
    group = sim.Group0(
        device, params=sim.Params(), state=sim.State(particles=sim.Particle.zeros(1))
    )
    pipeline, buffer = sim.advance.pipeline(device), group.params
    pipeline.run(group, threads=1)
    destroy(buffer)
    for use in (
        lambda: pipeline.run(group, threads=1),
        lambda: compute(device, group.set),
        lambda: buffer.write(sim.Params()),
        lambda: sim.Group0(device, params=buffer, state=group.state),
        buffer.read,
        buffer.read_async,
    ):
        with pytest.raises(ValueError, match="Group0.params: it has been destroyed"):
            use()


DYNAMIC = codegen.loads("""
    struct Scale { by: f32, add: vec3f, more: vec4f }
    @group(0) @binding(7) var<uniform> scale: Scale; // codegen: dynamic
    @group(0) @binding(2) var<storage, read_write> total: vec3f; // codegen: dynamic
    @compute @workgroup_size(1) fn go() { total = total * scale.by + scale.add; }""")


def test_dynamic_offsets(aligned_device):
    device, m = aligned_device, DYNAMIC
    group = m.Group0(
        device,
        scale=m.Scale.from_columns(by=[2, 3, 4], add=(0, 0, 1)),
        total=np.ones((4, 3)),
    )
    alignment = device.limits["min-uniform-buffer-offset-alignment"]
    assert group.scale.raw.size == 3 * -(-48 // alignment) * alignment
    pipeline = m.go.pipeline(device)
    pipeline.run(group, threads=1, scale=2, total=np.int64(1))
    group.scale.write(m.Scale(by=10), start=1)
    group.scale.write(by=20, start=2)
    compute(
        device,
        lambda p: (group.set(p, scale=1, total=3), pipeline.record(p, threads=1)),
    )
    assert group.total.read().tolist() == [
        [1, 1, 1],
        [4, 4, 5],
        [1, 1, 1],
        [10, 10, 10],
    ]
    assert group.scale.read().by.tolist() == [2, 10, 20]
    again = m.Group0(device, scale=group.scale.raw, total=group.total)
    assert again.scale.read() == group.scale.read()


def test_dynamic_mistakes(aligned_device):
    device, m = aligned_device, DYNAMIC
    group, pipeline = m.Group0(
        device, scale=m.Scale.zeros(3), total=np.ones((1, 3))
    ), m.go.pipeline(device)
    for index, error in ((3, IndexError), (-1, IndexError), (1.0, TypeError)):
        with pytest.raises(error, match="Group0.scale: expected an index from 0 to 2"):
            pipeline.run(group, threads=1, scale=index, total=0)
    with pytest.raises(TypeError, match="pass total=<index>"):
        pipeline.run(group, threads=1, scale=0)
    with pytest.raises(TypeError, match="no keyword scael=. Did you mean scale="):
        pipeline.run(group, threads=1, scael=0)
    with pytest.raises(ValueError, match="bytes apart, got 48"):
        m.Group0(device, scale=gpu.Buffer(device, m.Scale.zeros(3)), total=group.total)


OVERRIDES = codegen.loads("""
    @id(7) override gain: f32;
    override on = true;
    override side = 2u;
    override tall = side * 2;
    override idle: i32;
    @group(0) @binding(0) var<storage, read_write> out: array<atomic<u32>, 2>;
    @compute @workgroup_size(side, tall - 1) fn go() {
        atomicAdd(&out[0], 1);
        atomicStore(&out[1], u32(gain) * u32(on));
    }""")


@pytest.mark.parametrize(
    ("overrides", "extent", "size", "expected"),
    [
        ({"gain": np.float32(5)}, {"threads": 3}, (2, 3, 1), [12, 5]),
        (
            {"gain": 5, "on": np.False_, "side": np.uint8(3)},
            {"threads": (3, 6)},
            (3, 5, 1),
            [30, 0],
        ),
        ({"gain": 1, "tall": 2}, {"threads": np.array([2, 2, 3])}, (2, 1, 1), [12, 1]),
        ({"gain": 1}, {"workgroups": (2, 2)}, (2, 3, 1), [24, 1]),
        ({"gain": 1}, {"threads": np.int64(0)}, (2, 3, 1), [0, 0]),
    ],
)
def test_overrides_and_dispatch_counts(device, overrides, extent, size, expected):
    pipeline, group = OVERRIDES.go.pipeline(device, **overrides), OVERRIDES.Group0(
        device, out=[0, 0]
    )
    pipeline.run(group, **extent)
    assert (pipeline.workgroup_size, group.out.read().tolist()) == (size, expected)


@pytest.mark.parametrize(
    ("overrides", "extent", "words"),
    [
        ({}, {}, "override gain has no default"),
        ({"gain": 1, "side": 3.7}, {}, "override side: expected integers"),
        ({"gain": 1, "side": -1}, {}, "override side: .*got -1"),
        ({"gain": float("nan")}, {}, "finite"),
        ({"gain": 1, "on": 1}, {}, "expected a bool"),
        ({"gain": 1, "tall": 1}, {}, "at least 1"),
        ({"gain": 1, "side": 64}, {}, "max-compute-invocations-per-workgroup"),
        ({"gain": 1}, {}, "either threads= or workgroups="),
        ({"gain": 1}, {"threads": 2.5}, "integer"),
        ({"gain": 1}, {"threads": -1}, "0 or more"),
        ({"gain": 1}, {"threads": 1 << 40}, "max-compute-workgroups-per-dimension"),
    ],
)
def test_pipeline_mistakes(device, overrides, extent, words):
    with pytest.raises((TypeError, ValueError), match=words):
        OVERRIDES.go.pipeline(device, **overrides).run(
            OVERRIDES.Group0(device, out=[0, 0]), **extent
        )


@since(32)
def test_immediates(device):
    m = codegen.loads("""struct Push { a: f32, b: vec3f } var<immediate> push: Push;
        @group(0) @binding(0) var<storage, read_write> out: vec3f;
        @compute @workgroup_size(1) fn go() { out = push.a * push.b; }""")
    group, pipeline = m.Group0(device, out=(0, 0, 0)), m.go.pipeline(device)
    pipeline.run(group, threads=1, push=m.Push(a=2, b=(1, 2, 3)))
    assert group.out.read().tolist() == [2, 4, 6]
    with pytest.raises(TypeError, match="pass push="):
        pipeline.run(group, threads=1)


@pytest.mark.parametrize(
    ("top", "body", "features"),
    [
        ("struct S { f64: f32 }", "let s = S(); let half = s.f64;", []),
        ("struct S { lf: f32 }", "let u64 = array(S()); let w10li = u64[0].lf;", []),
        ("enable f16;", "var x = 1h;", ["shader-f16"]),
        ("", "var x = 1.5lf;", ["shader-f64"]),
        ("", "var x = i64(1);", ["shader-int64"]),
        ("struct I { n: u32 } var<immediate> i: I;", "_ = i;", ["immediates"]),
    ],
)
def test_features(adapter, bare_device, top, body, features):
    m = codegen.loads(f"{top} @compute @workgroup_size(1) fn go() {{ {body} }}")
    assert features == m.FEATURES
    if "let u64" in body and naga_release() < 29:  # it reserves the name
        return
    if {*features} <= adapter.features:
        assert m.go.pipeline(
            adapter.request_device_sync(required_features=features)
        ).raw
    if features:
        with pytest.raises(
            ValueError, match=f"go needs the device feature {features[0]}"
        ):
            m.go.pipeline(bare_device)


def test_a_shader_that_does_not_compile_is_named(device):
    with pytest.raises(ValueError, match="(?s)go: .*nope"):
        codegen.loads("@compute @workgroup_size(1) fn go() { _ = nope; }").go.pipeline(
            device
        )
    assert isinstance(copy.go.pipeline(device).raw, wgpu.GPUComputePipeline)


LONG = "struct U { k: u32, tint: vec4f } @group(0) @binding(0) var<uniform> u: U;"
SHORT = "struct U { k: u32 } @group(0) @binding(0) var<uniform> u: U;"


@pytest.mark.parametrize("hint", ["", "// codegen: dynamic"])
def test_a_uniform_binds_to_a_struct_that_is_its_beginning(aligned_device, hint):
    device = aligned_device
    long = codegen.loads(LONG.replace("vec4f", "array<vec4f, 20>") + hint)
    short = codegen.loads(f"""{SHORT} {hint}
        @group(1) @binding(0) var<storage, read_write> total: u32;
        @compute @workgroup_size(1) fn add() {{ total += u.k; }}""")
    lent = long.Group0(device, u=long.U.zeros(2) if hint else long.U())
    own = short.Group0(device, u=lent.u)
    sums = short.Group1(device, total=0)
    index = {"u": 1} if hint else {}
    for group, k in (lent, 1), (own, 10):
        group.u.write(k=k, **({"start": 1} if hint else {}))
        short.add.pipeline(device).run(group, sums, threads=1, **index)
    assert sums.total.read() == 11 and own.u is lent.u


def test_only_an_exact_beginning_binds(device):
    long = codegen.loads(LONG)
    buffer = gpu.Buffer(device, long.U())
    for old, new in ("k:", "j:"), ("u32", "i32"), ("uniform", "storage"):
        with pytest.raises(TypeError, match="layout differs"):
            codegen.loads(SHORT.replace(old, new)).Group0(device, u=buffer)
    short = codegen.loads(SHORT)
    with pytest.raises(TypeError, match="layout differs"):
        short.Group0(device, u=long.U())  # a value would lose its other members
    with pytest.raises(TypeError, match="layout differs"):
        long.Group0(device, u=gpu.Buffer(device, short.U()))


def test_two_stages_may_declare_more_or_less_of_a_uniform(device):
    short = codegen.loads(SHORT + """
        @vertex fn vs(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
            return vec4f(vec2f(vec2(i & 1, i >> 1) * u.k) - 1, 0, 1);
        }""")
    long = codegen.loads(
        LONG + "@fragment fn fs() -> @location(0) vec4f { return u.tint; }"
    )
    target = gpu.Texture(device, size=(2, 2), format="rgba8unorm")
    pipeline = short.render_pipeline(device, targets=[target], fragment=long.fs)
    group = long.Group0(device, u=long.U(k=4, tint=(0, 1, 0, 1)))
    with gpu.render_pass(device, color=target) as render_pass:
        pipeline.draw(render_pass, group, count=3)
    assert (target.read() == (0, 255, 0, 255)).all()


def test_a_difference_in_layout_names_both_shaders(device, package):
    modules = package({"sky.wgsl": LONG, "sea.wgsl": SHORT})
    sea = gpu.Buffer(device, modules("sea").U())
    for sky in modules("sky"), codegen.load("shaders/sky.wgsl"):
        for value in sea, sea.read():
            with pytest.raises(TypeError, match=r"from .*sky, .* from \w+\.sea;"):
                sky.Group0(device, u=value)


def test_a_count_in_place_of_an_array_names_zeros(device):
    m = codegen.loads("@group(0) @binding(0) var<storage> xs: array<u32>;")
    with pytest.raises(TypeError, match=r"gpu\.zeros\(5\)"):
        m.Group0(device, xs=5)


def test_another_shaders_group_is_named_as_the_cause(device):
    text = """@group(0) @binding(0) var<storage, read_write> %s: array<%s>;
    @compute @workgroup_size(1) fn f() { %s[0] = 1; }"""
    floats = codegen.loads(text % ("x", "f32", "x"))
    words = codegen.loads(text % ("y", "u32", "y"))
    with pytest.raises(TypeError, match="another shader's, and has `y` at @binding"):
        floats.f.pipeline(device).run(words.Group0(device, y=[1]), threads=1)
