"""`buffers=`, `draw` and `batch.render_pass`, judged by the pixels that come out."""

import contextlib
import random

import numpy as np
import pytest
import wgpu
from programs import canvas, points
from support import render, since

import codegen
from codegen.runtime import gpu

# Each vertex is a point. `x` is its pixel, and the rest is added up there.
SOURCE = """struct Camera { gain: f32, spare: f32 }
struct Each { shift: f32, tint: f32 }
struct V { @location(0) x: f32, @location(1) color: vec3f }
struct Out { @builtin(position) at: vec4f, @location(0) @interpolate(flat) c: vec4f }
@group(0) @binding(0) var<uniform> camera: Camera;
@group(1) @binding(0) var<uniform> each: Each;
@vertex fn vs(v: V, @builtin(instance_index) i: u32) -> Out {
    let x = v.x + each.shift + 4 * f32(i);
    return Out(vec4f((x + 0.5) / 4 - 1, 0, 0, 1), vec4f(v.color * camera.gain, each.tint));
}
@fragment fn fs(o: Out) -> @location(0) vec4f { return o.c; }
"""
m = codegen.loads(SOURCE)
meshes = codegen.loads("""enable f16;
struct Wide { id: u32, color: vec4f, uv: vec2f, x: f32 }
struct Located { @location(1) rgb: vec3h, @location(0) column: f16 } // codegen: packed
struct Bytes {
  @location(7) color: vec4f, // codegen: format=unorm8x4
  @location(8) x: f32,
}
struct Particle { pos: f32, life: u32 }
struct State { n: u32, particles: array<Particle> }
struct Swapped { @location(1) color: vec3f, @location(0) x: f32, pad: vec4f }
""")
POINTS = {"targets": ["rgba32float"], "primitive": {"topology": "point-list"}}
XS, COLORS = np.float32([0, 2, 3]), np.float32([(1, 0, 0), (0, 1, 0), (1, 1, 1)])


@pytest.fixture
def groups(device):
    return m.Group0(device, camera=m.Camera(gain=1)), m.Group1(
        device, each=m.Each(tint=1)
    )


@pytest.fixture
def mesh(device):
    return gpu.Buffer(device, m.V.from_columns(x=XS, color=COLORS))


def pixels(device, commands):
    return gpu.read_texture(device, render(device, commands, (8, 1)))[0]


def lit(image):
    return np.flatnonzero(image[:, 3]).tolist()


@pytest.fixture
def by_hand(device, groups):
    """The three points, drawn with plain wgpu-py."""
    module = device.create_shader_module(code=SOURCE)
    attributes = [
        {"format": "float32", "offset": 0, "shader_location": 0},
        {"format": "float32x3", "offset": 4, "shader_location": 1},
    ]
    pipeline = device.create_render_pipeline(
        layout="auto",
        vertex={
            "module": module,
            "buffers": [{"array_stride": 16, "attributes": attributes}],
        },
        fragment={"module": module, "targets": [{"format": "rgba32float"}]},
        primitive=POINTS["primitive"],
    )
    data = device.create_buffer_with_data(data=np.c_[XS, COLORS].copy(), usage="VERTEX")

    def commands(render_pass):
        render_pass.set_pipeline(pipeline)
        render_pass.set_vertex_buffer(0, data)
        for index, values in enumerate([(1, 0), (0, 1)]):
            buffer = device.create_buffer_with_data(
                data=np.float32(values), usage="UNIFORM"
            )
            entries = [{"binding": 0, "resource": {"buffer": buffer}}]
            layout = pipeline.get_bind_group_layout(index)
            render_pass.set_bind_group(
                index, device.create_bind_group(layout=layout, entries=entries)
            )
        render_pass.draw(3)

    image = pixels(device, commands)
    assert lit(image) == [0, 2, 3]
    return image


RGBA = np.c_[COLORS, [1, 1, 1]].astype("f4")
TIGHT = {
    "array_stride": 12,
    "attributes": [{"format": "float32x3", "offset": 0, "shader_location": 1}],
}
X = gpu.attribute("x")
FORMS = {
    "own": (None, [m.V.from_columns(x=XS, color=COLORS)]),
    "by name": ([meshes.Wide], [meshes.Wide.from_columns(x=XS, color=RGBA)]),
    "renamed": (
        [gpu.vertices(meshes.Located, x="column", color="rgb")],
        [meshes.Located.from_columns(column=XS, rgb=COLORS)],
    ),
    "narrow": ([meshes.Bytes], [meshes.Bytes.from_columns(x=XS, color=RGBA)]),
    "a buffer each": ([gpu.attribute("color"), X], [COLORS, XS]),
    "tight": ([gpu.attribute("color", stride=12), X], [COLORS.ravel(), XS]),
    "a format": (
        [gpu.attribute("color", format="unorm8x4"), X],
        [(255 * COLORS).astype("u1"), XS],
    ),
    "wgpu's": ([TIGHT, X], [COLORS.ravel(), XS]),
    "a tail": (
        [gpu.vertices(meshes.State, x="pos"), gpu.attribute("color")],
        [meshes.State(particles=meshes.Particle.from_columns(pos=XS)), COLORS],
    ),
}


@pytest.mark.parametrize("form", FORMS)
@since(31, lambda form, **_: form == "renamed")
def test_the_mesh_chooses_the_layout(device, groups, by_hand, form):
    buffers, values = FORMS[form]
    pipeline = m.render_pipeline(device, buffers=buffers, **POINTS)
    typed = [gpu.Buffer(device, value) for value in values]
    plain = [
        {"buffer": b.raw, "offset": 4} if form == "a tail" and not i else b.raw
        for i, b in enumerate(typed)
    ]
    for vertices in (typed, plain):
        image = pixels(
            device, lambda p, v=vertices: pipeline.draw(p, *groups, vertices=v)
        )
        assert np.array_equal(image, by_hand)


@pytest.mark.parametrize(
    ("buffers", "words"),
    [
        ([X], "no entry feeds the input `color`"),
        ([meshes.Located], r'gpu.vertices\(Located, x="column"\)'),
        ([gpu.instances(meshes.Wide, color=("x",))], "no matrix of 1 columns"),
        ([m.V, X], "entries 0 and 1 both feed the input `x`"),
        ([m.V, gpu.attribute("y")], "no input named `y`"),
        ([gpu.vertices(meshes.Wide, x="z")], "no member 'z'"),
        (
            [gpu.vertices(meshes.Wide, x="id")],
            "Wide.id is uint32, which cannot feed the float",
        ),
        ([X, gpu.attribute("color", format="unorm8x4-bgra")], "no vertex format"),
        ([X, gpu.attribute("color", stride=6)], "multiple of 4"),
        ([m.V()], "expected a struct's class"),
    ],
)
def test_wrong_layouts(device, buffers, words):
    with pytest.raises((TypeError, ValueError), match=words):
        m.render_pipeline(device, buffers=buffers, **POINTS)


def test_an_f64_input_is_refused(device):
    wide = codegen.loads(
        "@vertex fn vs(@location(0) x: f64) -> @builtin(position) vec4f { return vec4f(f32(x)); }"
    )
    with pytest.raises(
        TypeError, match="the input `x` is f64, for which wgpu-py has no vertex format"
    ):
        wide.render_pipeline(device, depth_stencil={"format": "depth32float"})


@pytest.mark.parametrize(
    ("buffers", "values", "words"),
    [
        (None, [meshes.Swapped.zeros(3)], "`x` is at offset 12, not 0"),
        (None, [meshes.Particle.zeros(3)], "no member `x`"),
        ([meshes.Bytes], [meshes.Wide.zeros(3)], "`x` is at offset 40, not 4"),
        (None, [COLORS], "no structs"),
        ([gpu.attribute("color", stride=12), X], [COLORS, XS], "stride is 16, not 12"),
        ([gpu.attribute("color"), X], [COLORS.ravel(), XS], "pass stride=12"),
        ([gpu.attribute("color"), X], [COLORS, XS.astype("u4")], "type is not float32"),
        ([gpu.attribute("color"), X], [COLORS, XS[:2]], "3 in buffer 0, 2 in buffer 1"),
        ([gpu.attribute("color"), X], [COLORS], "expected 2 vertex buffers, got 1"),
    ],
)
def test_buffers_that_do_not_fit(device, groups, buffers, values, words):
    pipeline = m.render_pipeline(device, buffers=buffers, **POINTS)
    vertices = [gpu.Buffer(device, value) for value in values]
    with pytest.raises((TypeError, ValueError), match=words):
        pixels(device, lambda p: pipeline.draw(p, *groups, vertices=vertices))


def test_what_draw_takes(device, groups, mesh):
    pipeline = m.render_pipeline(device, **POINTS)

    def drawn(vertices=mesh, **keywords):
        return lit(
            pixels(
                device,
                lambda p: pipeline.draw(p, *groups, vertices=[vertices], **keywords),
            )
        )

    short, long = (
        gpu.Buffer(device, np.array([2, 0, 1], dtype)) for dtype in ("u2", "u4")
    )
    assert drawn(mesh[1:]) == drawn(count=range(1, 3)) == [2, 3]
    assert drawn(count=1, instances=2) == [0, 4] and drawn(instances=range(1, 2)) == [
        4,
        6,
        7,
    ]
    assert drawn(indices=short[1:]) == drawn(indices=long[1:]) == [0, 2]
    assert drawn(indices=short, count=1) == drawn(indices=long.raw, count=1) == [3]
    assert drawn(indirect=gpu.Buffer(device, np.uint32([1, 2, 1, 0]))) == [2, 6]
    assert drawn(
        indices=short, indirect=gpu.Buffer(device, np.uint32([1, 1, 0, 0, 0]))
    ) == [3]
    for nothing in (
        {"vertices": mesh[2:2]},
        {"indices": short[:0]},
        {"instances": 0},
        {"vertices": gpu.Buffer(device, m.V.zeros(0))},
    ):
        assert drawn(**nothing) == []
    plain = device.create_buffer_with_data(data=np.uint16([1, 1]), usage="INDEX")
    assert drawn(indices=plain, index_format="uint16") == [2]
    for keywords, words in [
        ({"indices": plain}, "index_format="),
        ({"indices": gpu.Buffer(device, XS)}, "uint16 or uint32"),
        ({"count": 4}, "only 3 items"),
        (
            {"vertices": device.create_buffer(size=36, usage="VERTEX")},
            "36 bytes, which are no whole items",
        ),
        ({"indirect": long}, "expected 4 integers"),
    ]:
        with pytest.raises((TypeError, ValueError), match=words):
            drawn(**keywords)


def test_instances_count_from_their_buffer(device, groups):
    buffers = [gpu.instances(meshes.Particle, x="pos"), gpu.attribute("color")]
    pipeline = m.render_pipeline(device, buffers=buffers, **POINTS)
    vertices = [
        gpu.Buffer(device, meshes.Particle.from_columns(pos=[1, 2])),
        gpu.Buffer(device, COLORS[:1]),
    ]
    assert lit(
        pixels(device, lambda p: pipeline.draw(p, *groups, vertices=vertices))
    ) == [1, 6]


def bundle_encoder(device, format="rgba32float"):
    return device.create_render_bundle_encoder(color_formats=[format])


def test_one_camera_group_serves_pipelines_from_other_files(
    device, groups, mesh, by_hand
):
    camera = codegen.loads("""struct Camera { gain: f32, spare: f32 }
        @group(0) @binding(0) var<uniform> view: Camera;
        @group(0) @binding(1) var<uniform> time: f32;""")
    view = camera.Group0(device, view=camera.Camera(gain=1), time=0)
    pipeline = m.render_pipeline(device, groups=[camera.Group0], **POINTS)

    def ours(encoder):
        view.set(encoder)
        pipeline.draw(encoder, groups[1], vertices=[mesh])

    def plain(encoder):
        encoder.set_pipeline(pipeline.raw)
        encoder.set_bind_group(0, view.raw)
        encoder.set_bind_group(1, groups[1].raw)
        encoder.set_vertex_buffer(0, mesh.raw)
        encoder.draw(3)

    for commands in (ours, plain):
        commands(encoder := bundle_encoder(device))
        bundles = [encoder.finish()]
        assert np.array_equal(pixels(device, commands), by_hand)
        assert np.array_equal(
            pixels(device, lambda p, b=bundles: p.execute_bundles(b)), by_hand
        )
    other = codegen.loads("@group(0) @binding(0) var<uniform> camera: vec2f;")
    with pytest.raises(TypeError, match="groups=: .*cannot stand for camera"):
        m.render_pipeline(device, groups=[other.Group0], **POINTS)


def test_a_foreign_fragment_stage_takes_its_overrides(device, groups, mesh):
    other = codegen.loads(
        "override red = 1.0; @fragment fn fs() -> @location(0) vec4f { return vec4f(red); }"
    )
    pipeline = m.render_pipeline(
        device, fragment=other.fs.with_overrides(red=5), **POINTS
    )
    assert (
        pixels(device, lambda p: pipeline.draw(p, *groups, vertices=[mesh]))[0, 0] == 5
    )
    with pytest.raises(TypeError, match="override red"):
        other.fs.with_overrides(red="5")


# In a batch


@contextlib.contextmanager
def in_batch(device, image):
    """Gives a render pass. Afterwards the list `image` has its pixels."""
    target = device.create_texture(
        size=(8, 1, 1), format="rgba32float", usage="RENDER_ATTACHMENT|COPY_SRC"
    )
    attachment = {"view": target.create_view(), "load_op": "clear", "store_op": "store"}
    with (
        gpu.batch(device) as batch,
        batch.render_pass(color_attachments=[attachment]) as render_pass,
    ):
        yield render_pass
    image += gpu.read_texture(device, target)[0].tolist()


@pytest.mark.parametrize("how", ["draw", "set", "whole", "pinned"])
def test_each_draw_sees_the_value_written_before_it(device, groups, mesh, how):
    pinned = [m.Group0, m.Group1] if how == "pinned" else []
    pipeline, image = m.render_pipeline(device, groups=pinned, **POINTS), []
    foreign = device.create_render_pipeline(
        layout=device.create_pipeline_layout(
            bind_group_layouts=[
                device.create_bind_group_layout(entries=[v.layout_entry()])
                for v in (m.Group0.camera, m.Group1.each)
            ]
        ),
        vertex={
            "module": (module := device.create_shader_module(code=SOURCE)),
            "buffers": m.vs.buffers,
        },
        fragment={"module": module, "targets": [{"format": "rgba32float"}]},
        primitive=POINTS["primitive"],
    )
    with in_batch(device, image) as render_pass:
        if how in ("set", "whole"):
            (
                pipeline.set(render_pass)
                if how == "set"
                else render_pass.set_pipeline(foreign)
            )
            render_pass.set_vertex_buffer(0, mesh.raw)
            [group.set(render_pass) for group in groups]
        for i in range(8):
            groups[1].each.write(shift=i)
            groups[0].camera.at.gain = i // 2 + 1
            if how in ("set", "whole"):
                render_pass.draw(1)
            else:
                pipeline.draw(render_pass, *groups, vertices=[mesh], count=1)
        assert groups[1].each.read() == m.Each(shift=7, tint=1)
    assert image == [[i // 2 + 1, 0, 0, 1] for i in range(8)]
    assert groups[1].each.read() == m.Each(shift=7, tint=1)


def test_a_pass_of_more_values_than_one_submit_takes(device, groups, mesh):
    pipeline, image = m.render_pipeline(device, **POINTS), []
    with in_batch(device, image) as render_pass:
        for i in range(40_000):
            groups[1].each.write(shift=i // 5000, tint=i)
            pipeline.draw(render_pass, *groups, vertices=[mesh], count=1)
    assert [pixel[3] for pixel in image] == list(range(4999, 40_000, 5000))


def test_state_is_set_once_unless_the_user_changes_it(
    device, groups, mesh, monkeypatch
):
    pipeline, image, calls = m.render_pipeline(device, **POINTS), [], []
    other = gpu.Buffer(device, m.V.from_columns(x=[5.0] * 3))
    cls = wgpu.backends.wgpu_native.GPURenderPassEncoder
    for name in ("set_pipeline", "set_bind_group", "set_vertex_buffer"):
        method = getattr(cls, name)
        monkeypatch.setattr(
            cls, name, lambda *a, n=name, f=method: (calls.append(n), f(*a))
        )
    with in_batch(device, image) as render_pass:
        for _ in range(5):
            pipeline.draw(render_pass, *groups, vertices=[mesh], count=1)
        mesh.read()
        assert len(calls) == 4
        render_pass.set_vertex_buffer(0, other.raw)
        render_pass.set_bind_group(
            1, m.Group1(device, each=m.Each(shift=4, tint=1)).raw
        )
        pipeline.draw(render_pass, *groups, vertices=[mesh], count=2)
        render_pass.execute_bundles([])
        pipeline.draw(render_pass, *groups, vertices=[mesh])
    assert lit(np.array(image)) == [0, 2, 3]


@pytest.mark.parametrize("seed", range(20))
def test_our_calls_and_the_users_mix_in_any_order(device, mesh, seed):
    """Each draw puts one point at the pixel of its object, with its pipeline's tint."""
    choose = random.Random(seed).choice
    doubled = codegen.loads(SOURCE.replace("each.tint", "2 * each.tint"))
    pipelines = {
        n: each.render_pipeline(device, **POINTS) for n, each in ((1, m), (2, doubled))
    }
    frame = m.Group0(device, camera=m.Camera())
    objects = [m.Group1(device, each=m.Each(shift=i, tint=1)) for i in range(8)]
    expected, tints, image = [0] * 8, [1] * 8, []

    def commands(render_pass, may_write):
        gain, i = 1, 0
        pipelines[1].draw(render_pass, frame, objects[0], vertices=[mesh], count=1)
        expected[0] = tints[0]
        for turn in range(60):
            match choose(range(8 if may_write else 7)):
                case 0:
                    render_pass.set_pipeline(pipelines[gain := choose([1, 2])].raw)
                case 1:
                    pipelines[gain := choose([1, 2])].set(render_pass)
                case 2:
                    objects[i := choose(range(8))].set(render_pass)
                case 3:
                    render_pass.set_bind_group(1, objects[i := choose(range(8))].raw)
                case 4:
                    render_pass.draw(1)
                    expected[i] = gain * tints[i]
                case 5 | 6:
                    gain, i = choose([1, 2]), choose([i, 0, 1])
                    given = choose([[frame], []])
                    pipelines[gain].draw(
                        render_pass, *given, objects[i], vertices=[mesh], count=1
                    )
                    expected[i] = gain * tints[i]
                case 7:
                    tints[i] = turn + 2
                    objects[i].each.write(tint=tints[i])

    assert pixels(device, lambda p: commands(p, False))[:, 3].tolist() == expected
    expected[:] = [0] * 8
    with in_batch(device, image) as render_pass:
        commands(render_pass, True)
    assert [pixel[3] for pixel in image] == expected


def test_vertices_and_bundles_see_each_write(device, groups, mesh):
    pipeline, image = m.render_pipeline(device, **POINTS), []
    first = gpu.Buffer(device, mesh[:1].read())
    pipeline.draw(encoder := bundle_encoder(device), *groups, vertices=[first])
    bundle = encoder.finish()
    with in_batch(device, image) as render_pass:
        for x in 2, 3:
            mesh.write(x=x, start=1)
            pipeline.draw(render_pass, *groups, vertices=[mesh[1:2]])
        for shift in 5, 7:
            groups[1].each.write(shift=shift)
            render_pass.execute_bundles([bundle])
    assert lit(np.array(image)) == [2, 3, 5, 7]


def test_on_the_users_own_pass_a_write_between_draws_raises(device, groups, mesh):
    pipeline = m.render_pipeline(device, **POINTS)

    def commands(render_pass):
        for i in range(2):
            groups[1].each.write(shift=i)
            pipeline.draw(render_pass, *groups, vertices=[mesh])

    with pytest.raises(RuntimeError, match="gpu.batch"):
        pixels(device, commands)


def test_uint8_array_does_not_feed_an_f32_attribute(device):
    m = codegen.loads(
        "@vertex fn vs(@location(0) w: f32) -> @builtin(position) vec4f { return vec4f(w); }"
        "@fragment fn fs() -> @location(0) u32 { return 1; }"
    )
    pipeline, (_, attachments) = points(
        m, device, buffers=[gpu.attribute("w")]
    ), canvas(device)
    rp = device.create_command_encoder().begin_render_pass(
        color_attachments=attachments
    )
    with pytest.raises(TypeError):
        pipeline.draw(rp, vertices=[gpu.Buffer(device, np.arange(8, dtype="u1"))])
