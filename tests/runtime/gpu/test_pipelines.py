"""What pipelines accept, held to wgpu's automatic layout, and how they refuse the rest."""

import gc
import re
import weakref

import numpy as np
import pytest
from automatic import disagreements
from programs import DOTS, POINTS, points
from support import (
    SAMPLES,
    compute,
    except_on_d3d12,
    python,
    render,
    since,
)

import codegen
from codegen.runtime import gpu

OUT = "@group(0) @binding(9) var<storage, read_write> out: f32;"
MAIN = "@compute @workgroup_size(1) fn main() { out += %s; }"
TEXTURE = "@group(0) @binding(0) var t: texture_2d<%s>;"
MANY = "".join(
    f"@group(0) @binding({10 + i}) var<uniform> k{i}: f32;" for i in range(40)
)
TWO_PASSES = """@group(0) @binding(0) var shade: texture_depth_2d;
@group(0) @binding(1) var compare: sampler_comparison;
@group(1) @binding(0) var<storage, read_write> hits: atomic<u32>;
@group(1) @binding(1) var<uniform> z: f32;
@vertex fn vs(@location(0) at: vec2f) -> @builtin(position) vec4f { return vec4f(at, z, 1); }
@fragment fn fs() -> @location(0) vec4f {
    atomicAdd(&hits, 1);
    return vec4f(textureSampleCompare(shade, compare, vec2f(), 0));
}"""


def result(m, device, overrides=(), **resources):
    group = m.Group0(device, out=0, **resources)
    m.main.pipeline(device, **dict(overrides)).run(group, threads=1)
    return group.out.read()


@pytest.mark.parametrize(
    "source",
    [
        *(codegen.load(path).SOURCE for path in sorted(SAMPLES.glob("*.wgsl"))),
        TWO_PASSES,
        MANY
        + OUT
        + MAIN % "k3"
        + "".join(
            f"@compute @workgroup_size(1) fn e{i}() {{ out = k{i}; }}"
            for i in range(40)
        ),
    ],
    ids=lambda _: "",
)
def test_whatever_the_automatic_layout_accepts_works(bare_device, source):
    tried, refused = disagreements(bare_device, codegen.loads(source))
    assert tried and refused == []


@pytest.mark.parametrize(
    ("format", "scalar"),
    [("r32float", "f32"), ("depth32float", "f32"), ("depth24plus-stencil8", "u32")],
)
def test_a_texture_that_is_only_loaded_needs_no_hint(bare_device, format, scalar):
    m = codegen.loads(
        TEXTURE % scalar + OUT + MAIN % "f32(1 + textureLoad(t, vec2u(), 0).x)"
    )
    usage = "TEXTURE_BINDING|RENDER_ATTACHMENT"
    assert (
        result(
            m,
            bare_device,
            t=bare_device.create_texture(size=(1, 1, 1), format=format, usage=usage),
        )
        == 1
    )


def test_two_mip_levels_of_one_texture(device):
    m = codegen.loads(
        TEXTURE % "u32"
        + """@group(1) @binding(0) var half: texture_storage_2d<r32uint, write>;
        @compute @workgroup_size(1) fn go() { textureStore(half, vec2(0), textureLoad(t, vec2(1), 0)); }"""
    )
    usage = "TEXTURE_BINDING|STORAGE_BINDING|COPY_SRC|COPY_DST"
    texture = device.create_texture(
        size=(2, 2, 1), format="r32uint", usage=usage, mip_level_count=2
    )
    levels = [texture.create_view(base_mip_level=i, mip_level_count=1) for i in (0, 1)]
    source, go = m.Group0(device, t=levels[0]), m.go.pipeline(device)
    with gpu.batch(device):
        gpu.write_texture(device, texture, [[1, 2], [3, 4]])
        go.run(source, m.Group1(device, half=levels[1]), threads=1)
        with pytest.raises(
            ValueError, match="Group0.t and Group1.half are the same resource"
        ):
            go.run(source, m.Group1(device, half=levels[0]), threads=1)
    assert gpu.read_texture(device, texture, mip_level=1) == 4


def test_a_group_that_was_set_earlier_is_checked(device):
    text = "struct P { %s } @group(0) @binding(0) var<uniform> p: P;"
    a, b = (
        codegen.loads(text % order + OUT + MAIN % "p.x")
        for order in ("x: f32, y: f32", "y: f32, x: f32")
    )
    group, pipeline = a.Group0(device, p=a.P(), out=0), b.main.pipeline(device)
    with pytest.raises(TypeError, match="Group0.p: .*layout differs"):
        compute(device, lambda p: (group.set(p), pipeline.record(p, threads=1)))


def test_the_same_names_at_swapped_bindings_are_refused(device):
    text = "@group(0) @binding(%d) var<uniform> low: f32; @group(0) @binding(%d) var<uniform> high: f32;"
    a, b = (
        codegen.loads(text % order + OUT + MAIN % "high - low")
        for order in ((0, 1), (1, 0))
    )
    with pytest.raises(TypeError, match="Group0.high is @binding.0. .*has `low` there"):
        b.main.pipeline(device).run(a.Group0(device, low=1, high=10, out=0), threads=1)


def test_the_users_own_bind_group_serves_a_pipeline(device):
    m = codegen.loads("@group(1) @binding(0) var<uniform> k: f32;" + OUT + MAIN % "k")
    group, pipeline = m.Group0(device, out=0), m.main.pipeline(device)
    buffer = device.create_buffer_with_data(data=np.float32([3]), usage="UNIFORM")
    own = device.create_bind_group(
        layout=device.create_bind_group_layout(entries=[m.Group1.k.layout_entry()]),
        entries=[{"binding": 0, "resource": {"buffer": buffer}}],
    )
    compute(
        device,
        lambda p: (p.set_bind_group(1, own), pipeline.record(p, group, threads=1)),
    )
    assert group.out.read() == 3


@since(32)
@except_on_d3d12("Wrap it in a struct")
def test_an_immediate_lasts_for_the_pass_and_must_be_given(device):
    m = codegen.loads(
        "var<immediate> indirect: f32;"
        + OUT
        + MAIN % "indirect"
        + "@compute @workgroup_size(1) fn other() { out *= 2; }"
    )
    group, main, other = (
        m.Group0(device, out=0),
        m.main.pipeline(device),
        m.other.pipeline(device),
    )

    def commands(compute_pass):
        with pytest.raises(TypeError, match="reads var<immediate> indirect"):
            main.record(compute_pass, group, threads=1)
        main.record(compute_pass, group, threads=1, indirect_=3)
        other.record(compute_pass, threads=1)
        main.record(compute_pass, threads=1)

    compute(device, commands)
    assert group.out.read() == 9


def test_override_sized_workgroup_memory_is_held_to_the_limit(device):
    m = codegen.loads(
        "override N = 4u; var<workgroup> w: array<vec4f, N * 2>;"
        + OUT
        + MAIN % "1; w[0].x = 0"
    )
    assert result(m, device, {"N": 8}) == 1
    with pytest.raises(ValueError, match="var<workgroup> is 3200000"):
        m.main.pipeline(device, N=100_000)


@since(32)
def test_a_type_with_a_predeclared_name(device):
    m = codegen.loads(
        "struct vec2f { a: f32, x: f32 } @group(0) @binding(0) var<storage> v: vec2f;"
        + OUT
        + MAIN % "v.x"
    )
    assert result(m, device, v=m.vec2f(a=1, x=2)) == 2


def test_a_binding_array_is_named_as_the_cause(device):
    m = codegen.loads(
        "@group(0) @binding(0) var ts: binding_array<texture_2d<f32>, 2>;"
        + OUT
        + MAIN % "textureLoad(ts[0], vec2u(), 0).x"
    )
    for use in (
        lambda: m.main.pipeline(device),
        lambda: m.Group0(device, ts=[], out=0),
    ):
        with pytest.raises((TypeError, ValueError), match="binding_array"):
            use()


@pytest.mark.parametrize(
    ("body", "line", "marked"),
    [
        ("\tlet a = 1;\n\treturn nope;", 4, "nope"),
        ("  let é = 1.0;\n  return é + vec2u(1);", 4, "é + vec2u(1)"),
    ],
)
@pytest.mark.parametrize("stage", ["compute", "vertex"])
def test_an_error_in_a_body_is_shown_where_it_was_written(
    device, package, stage, body, line, marked
):
    m = package(
        {
            "lib/helpers.wgsl": f"// A helper.\nfn helper() -> f32 {{\n{body}\n}}",
            "main.wgsl": """const A = 1;
#import helpers
@compute @workgroup_size(1) fn go() { _ = helper(); }
@vertex fn vs() -> @builtin(position) vec4f { return vec4f(helper()); }""",
        }
    )("main")
    with pytest.raises(ValueError, match=rf"lib/helpers\.wgsl:{line}: error") as caught:
        m.go.pipeline(device) if stage == "compute" else m.render_pipeline(device)
    text, carets = re.search(r"\| (.*)\n +\| (.*)", str(caught.value)).groups()
    assert text[carets.index("^") : len(carets)] == marked and "wgsl:" + "6" not in str(
        caught.value
    )


START = """import codegen, numpy, wgpu
from codegen.runtime import gpu
d = wgpu.gpu.request_adapter_sync().request_device_sync()
m = codegen.loads(%r)
g, go, e = m.Group0(d, out=0), m.main.pipeline(d), d.create_command_encoder()
mesh = codegen.loads("@vertex fn vs(@location(0) x: f32) -> @builtin(position) vec4f { return vec4f(x); }")
draw = mesh.render_pipeline(d, depth_stencil={"format": "depth32float", "depth_write_enabled": True, "depth_compare": "less"})
depth = d.create_texture(size=(1, 1, 1), format="depth32float", usage="RENDER_ATTACHMENT")
target = {"color_attachments": [], "depth_stencil_attachment": {"view": depth.create_view(), "depth_load_op": "load", "depth_store_op": "store"}}
raw = d.create_buffer(size=12, usage="VERTEX|INDIRECT")
""" % (OUT + MAIN % 1)
NESTED = (
    "struct A { m: mat3x2f } struct B { a: A } @group(0) @binding(0) var<uniform> u: B;"
)
RISKY = [
    f"codegen.loads({NESTED + OUT + MAIN % '(u.a.m * vec3f(1)).x'!r}).main.pipeline(d)",
    "gpu.Buffer(d, numpy.zeros(4, 'f4'), usage=1 << 20)",
    "gpu.Buffer(d, numpy.zeros(4, 'f4'), usage=-1)",
    "m.Group0(d, out={'buffer': g.out.raw, 'size': 0})",
    "p = e.begin_compute_pass(); go.record(p, g, threads=1); p.end(); g.out.destroy(); d.queue.submit([e.finish()])",
    "p = e.begin_compute_pass(); go.record(p, g, threads=1); p.end(); c = e.finish(); g.out.raw.destroy(); d.queue.submit([c])",
    "p = e.begin_compute_pass(); p.end(); go.record(p, g, threads=1)",
    "p = e.begin_compute_pass(); g.set(p); p.end(); g.set(p)",
    "raw.destroy(); go.run(g, indirect=raw)",
    "raw.destroy()\nwith gpu.batch(d) as b, b.render_pass(**target) as p: draw.draw(p, vertices=[raw])",
    "with gpu.batch(d) as b:\n with b.render_pass(**target) as p: draw.draw(p, vertices=[raw])\n raw.destroy(); depth.destroy()",
    "depth.destroy()\nwith gpu.batch(d) as b, b.render_pass(**target) as p: pass",
    "with gpu.batch(d) as b, b.render_pass(**target) as p:\n draw.draw(p, vertices=[raw]); depth.destroy(); draw.draw(p, vertices=[raw])",
    "with gpu.batch(d) as b, b.render_pass(**target) as p:\n draw.draw(p, vertices=[raw]); raw.destroy(); p.draw(1)",
    "b = d.create_render_bundle_encoder(color_formats=[], depth_stencil_format='depth32float'); draw.draw(b, vertices=[raw]); raw.destroy(); b.finish()",
]


@pytest.mark.parametrize("statement", RISKY)
def test_no_call_aborts_the_process(adapter, statement):
    done = python("-c", f"{START}print('ready')\n{statement}")
    assert done.stdout == "ready\n" and done.returncode in (0, 1), done.stderr


def test_group_does_not_keep_the_partners_of_dead_pipelines(device):
    m = codegen.loads(
        "@group(0) @binding(0) var<storage, read_write> big: array<u32>;"
        "@group(1) @binding(0) var<uniform> k: u32; override N = 1u;"
        "@compute @workgroup_size(1) fn main() { big[0] = k + N; }"
    )
    lasting, seen = m.Group1(device, k=1), []
    for n in range(10):
        data = m.Group0(device, big=gpu.zeros(1 << 20))
        seen.append(weakref.ref(data.big.raw))
        m.main.pipeline(device, N=n).run(data, lasting, threads=1)
    del data
    gc.collect()
    assert sum(ref() is not None for ref in seen) <= 1


def test_groups_keyword_names_the_dynamic_hint_as_the_cause(device):
    m = DOTS
    camera = codegen.loads(
        POINTS.replace("var<uniform> p: P;", "var<uniform> p: P; // codegen: dynamic")
    )
    with pytest.raises(TypeError, match="only one of them is `// codegen: dynamic`"):
        points(m, device, groups=[camera.Group0])


@pytest.mark.parametrize(
    "body",
    [
        "fn f() {\n  let y = 1;\n\n  y = 2;\n}",
        "fn f() {\n  var y = 1;\n\n  var y = 2;\n}",
        "fn f() {\n  var y = 1;\n  var z = 2.0;\n  let w = y\n    * z;\n}",
    ],
    ids=["assign_to_let", "redefinition", "two_line_expression"],
)
def test_body_error_names_the_line_of_the_mistake(device, body):
    m = codegen.loads(body + "\n@compute @workgroup_size(1) fn main() { f(); }")
    with pytest.raises(ValueError, match=r":4: error"):
        m.main.pipeline(device)


TEXTURED = """
@group(0) @binding(0) var t: texture_2d<u32>;
@vertex fn vs() -> @builtin(position) vec4f { return vec4f(0, 0, 0, f32(textureLoad(t, vec2(0), 0).x)); }
@fragment fn fs() -> @location(0) u32 { return textureLoad(t, vec2(0), 0).x; }
"""


@pytest.mark.parametrize("how", ["groups", "fragment"])
def test_a_texture_is_shared_with_another_package(device, package, how):
    a, b = (package({"m.wgsl": TEXTURED})("m") for _ in range(2))
    options = {"groups": [b.Group0]} if how == "groups" else {"fragment": b.fs}
    usage = "TEXTURE_BINDING|COPY_DST"
    image = device.create_texture(size=(1, 1, 1), format="r32uint", usage=usage)
    gpu.write_texture(device, image, [[1]])
    pipeline, group = points(a, device, **options), b.Group0(device, t=image)
    drawn = render(
        device, lambda rp: pipeline.draw(rp, group, count=1), (1, 1), "r32uint"
    )
    assert gpu.read_texture(device, drawn).tolist() == [[1]]


@pytest.mark.parametrize(("scalar", "format"), [("u32", "r32uint"), ("i32", "r32sint")])
def test_gathering_from_an_integer_texture_needs_no_hint(device, scalar, format):
    sampler = "@group(0) @binding(1) var s: sampler;"
    m = codegen.loads(
        OUT
        + TEXTURE % scalar
        + sampler
        + MAIN % "f32(textureGather(0, t, s, vec2f()).x)"
    )
    image = device.create_texture(
        size=(1, 1, 1), format=format, usage="TEXTURE_BINDING|COPY_DST"
    )
    gpu.write_texture(device, image, [[7]])
    group = m.Group0(device, t=image, s=device.create_sampler(), out=0)
    m.main.pipeline(device).run(group, threads=1)
    assert group.out.read() == 7


SAMPLERS = """@group(0) @binding(0) var ids: texture_2d<u32>;
@group(0) @binding(1) var color: texture_2d<f32>;
@group(0) @binding(2) var first: sampler;
@group(0) @binding(3) var second: sampler;
fn id(s: sampler) { _ = textureGather(0, ids, s, vec2f()); }
@compute @workgroup_size(1) fn shade() { _ = textureSampleLevel(color, first, vec2f(), 0); }
@compute @workgroup_size(1) fn pick() { id(first); }
@compute @workgroup_size(1) fn both() { id(second); _ = textureGather(0, color, first, vec2f()); }"""


def test_a_sampler_is_judged_by_the_textures_that_it_meets(device):
    m = codegen.loads(SAMPLERS)
    ids, color = (
        device.create_texture(size=(2, 2, 1), format=format, usage="TEXTURE_BINDING")
        for format in ("r32uint", "rgba8unorm")
    )
    linear, nearest = (
        device.create_sampler(mag_filter="linear"),
        device.create_sampler(),
    )
    group = m.Group0(device, ids=ids, color=color, first=linear, second=nearest)
    shade, pick, both = (each.pipeline(device) for each in (m.shade, m.pick, m.both))
    shade.run(group, threads=1)
    both.run(group, threads=1)
    compute(device, lambda own: shade.record(own, group, threads=1))
    with pytest.raises(ValueError, match="Group0.first: .* an integer texture"):
        pick.run(group, threads=1)
    pick.run(group.replace(first=nearest), threads=1)
    gpu.wait(device)


@pytest.mark.parametrize(
    ("length", "overrides"), [("n", {"n": 0}), ("n", {"n": -1}), ("n / 8", {})]
)
def test_an_override_that_empties_an_array(device, length, overrides):
    m = codegen.loads(
        f"override n = 4; var<workgroup> w: array<f32, {length}>;"
        "@compute @workgroup_size(1) fn f() { w[0] = 1; }"
    )
    with pytest.raises(codegen.ShaderError, match=f"`{length}`.* 1 or more"):
        m.f.pipeline(device, **overrides)


def test_too_many_workgroups(device):
    pipeline = codegen.loads("@compute @workgroup_size(1) fn f() {}").f.pipeline(device)
    with pytest.raises(ValueError, match="workgroups in one dimension.* over two"):
        pipeline.run(threads=2**32)


def test_a_package_has_its_own_shader_error(package, device):
    load = package({"a.wgsl": "@compute @workgroup_size(1) fn f() { 1 +; }"})
    with pytest.raises(load("gpu").ShaderError, match="a.wgsl:1") as caught:
        load("a").f.pipeline(device)
    assert isinstance(caught.value, ValueError)


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ("a: f32", "has `b: u32` at offset 4, it has no more members"),
        ("a: f32, b: i32", "has `b: u32` at offset 4, it has `b: i32` at offset 4"),
        ("b: u32, a: f32", "has `a: f32` at offset 0, it has `b: u32` at offset 0"),
        ("a: f32, @size(8) b: u32", "has 8 bytes, and it has 12"),
    ],
)
def test_two_layouts_are_told_apart_by_member(device, members, words):
    text = "struct I { %s } struct P { i: I } @group(0) @binding(0) var<storage> p: P;"
    old, new = codegen.loads(text % members), codegen.loads(text % "a: f32, b: u32")
    held = old.Group0(device, p=old.P()).p
    for use in (
        lambda: new.Group0(device, p=held),
        lambda: new.Group0(device, p=old.P()),
        lambda: new.Group0(device, p=new.P()).p.write(held),
        lambda: new.P.from_items(old.P.zeros(1)),
    ):
        with pytest.raises(TypeError, match=f"P.i {words}"):
            use()


def test_two_shapes_are_both_named(device):
    a, b = (gpu.Buffer(device, np.ones(shape, "f4")) for shape in ((6, 8), (8, 6)))
    with pytest.raises(TypeError, match=r"6 x 8 .* 8 x 6 .* other\.flat"):
        a.write(b)
    a.clear()
    a.write(b.flat)
    assert a.read().all()
