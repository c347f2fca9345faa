"""`gpu.render_pass` on textures, and what `draw` takes."""

import numpy as np
import pytest
import wgpu
from programs import count_calls
from rendercanvas.offscreen import RenderCanvas
from support import render

import codegen
from codegen.runtime import gpu

m = codegen.loads("""struct Instance { id: u32, model: mat3x3f }
@group(0) @binding(0) var<uniform> z: f32;
@group(1) @binding(0) var image: texture_2d<f32>;
@vertex fn vs(@location(0) x: f32) -> @builtin(position) vec4f { return vec4f(x / 2 - 0.75, 0, z, 1); }
@vertex fn moved(@location(0) a: vec3f, @location(1) b: vec3f, @location(2) c: vec3f) -> @builtin(position) vec4f {
    return vec4f((mat3x3f(a, b, c) * vec3f(0, 2, 1)).x / 2 - 0.75, 0, 0, 1);
}
@vertex fn cover(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4f(f32(i & 1) * 4 - 1, f32(i >> 1) * 4 - 1, z, 1);
}
@fragment fn fs() -> @location(0) vec4f { return vec4f(1); }
@fragment fn shade() -> @location(0) vec4f { return vec4f(z, 0, 0, 1); }
@fragment fn copy(@builtin(position) at: vec4f) -> @location(0) vec4f { return textureLoad(image, vec2u(at.xy), 0); }
struct Two { @location(0) color: vec4f, @location(1) id: u32 }
@fragment fn both() -> Two { return Two(vec4f(1), 7); }""")


def texture(device, format="rgba8unorm", size=(4, 1), **keywords):
    return gpu.Texture(device, size=size, format=format, **keywords)


def covering(device, fragment, **keywords):
    return m.render_pipeline(device, vertex=m.cover, fragment=fragment, **keywords)


@pytest.mark.parametrize("depth", ["depth32float", "depth24plus-stencil8"])
def test_passes_on_private_textures_wait(device, monkeypatch, depth):
    many, z = texture(device, samples=4), texture(device, depth, samples=4)
    image, group = texture(device), m.Group0(device, z=0)
    shade = covering(device, m.shade, targets=[many], depth=z)
    with gpu.batch(device) as batch:
        calls = count_calls(monkeypatch, type(device.queue), "submit")
        for value, clear in (0.6, (0, 1, 0, 0)), (0.2, None), (0.4, None):
            with batch.render_pass(
                color=many, resolve=image, depth=z, clear=clear
            ) as p:
                group.z.write(value)
                shade.draw(p, group, count=3)
        assert not calls
    assert image.read()[0, 0].tolist() == [51, 0, 0, 255]


def test_several_targets_and_wgpus_keywords(device):
    color, ids = texture(device), texture(device, "r32uint", size=(4, 1, 2)).view(
        layer=1
    )
    z, group = texture(device, "depth16unorm"), m.Group0(device, z=0.5)
    both = covering(
        device,
        m.both,
        targets=[{"format": color, "write_mask": 1}, ids],
        depth=z,
        depth_stencil={"depth_compare": "greater"},
    )
    with gpu.render_pass(
        device,
        color=[color, ids],
        clear=[(0, 1, 0, 0), (9, 0, 0, 0)],
        depth_stencil_attachment={"view": z, "depth_clear_value": 0},
    ) as render_pass:
        render_pass.set_scissor_rect(0, 0, 2, 1)
        both.draw(render_pass, group, count=3)
    assert ids.read().tolist() == [[7, 7, 9, 9]]
    assert color.read()[0, 1:3].tolist() == [[255, 255, 0, 0], [0, 255, 0, 0]]


def test_wgpus_structs_may_leave_fields_out(device):
    many, z = texture(device, samples=4), texture(device, "depth32float", samples=4)
    image, copy = texture(device), texture(device)
    test = {"format": z.format, "depth_compare": "less", "depth_write_enabled": True}
    pipeline = covering(
        device,
        m.fs,
        targets=[wgpu.ColorTargetState(format=many)],
        depth_stencil=wgpu.DepthStencilState(**test),
        multisample=wgpu.MultisampleState(alpha_to_coverage_enabled=True),
        primitive=wgpu.PrimitiveState(),
    )
    color = wgpu.RenderPassColorAttachment(
        view=many, resolve_target=image, load_op="load", store_op="store"
    )
    with gpu.batch(device) as batch:
        with batch.render_pass(color_attachments=[color], depth=z) as render_pass:
            pipeline.draw(render_pass, m.Group0(device, z=0), count=3)
        ends = (wgpu.TexelCopyTextureInfo(texture=each.raw) for each in (image, copy))
        batch.encoder.copy_texture_to_texture(*ends, image.size)
    assert copy.read().all()


def test_a_frame_loop_on_a_canvas_that_is_resized(device):
    canvas = RenderCanvas(size=(8, 4))
    context = canvas.get_context("wgpu")
    context.configure(device=device, format="rgba8unorm")
    group, state = m.Group0(device, z=0), {}
    shade = covering(device, m.shade, targets=["rgba16float"])
    copy = covering(device, m.copy, targets=["rgba8unorm"])

    def frame():
        screen = context.get_current_texture()
        if "hdr" not in state or state["hdr"].size != screen.size:
            state["hdr"] = texture(device, "rgba16float", screen.size)
            state["group"] = m.Group1(device, image=state["hdr"])
        with gpu.render_pass(device, color=state["hdr"]) as render_pass:
            shade.draw(render_pass, group, count=3)
        with gpu.render_pass(device, color=screen) as render_pass:
            copy.draw(render_pass, group, state["group"], count=3)

    canvas.request_draw(frame)
    for red, size in (51, (8, 4)), (102, (8, 4)), (153, (5, 9)), (204, (5, 9)):
        canvas.set_logical_size(*size)
        group.z.write(red / 255)
        picture = np.asarray(canvas.draw())
        assert picture.shape == (size[1], size[0], 4) and (picture[..., 0] == red).all()


def test_a_draw_that_does_not_fit_is_refused_at_the_call(device):
    image, group = texture(device), m.Group0(device, z=0)
    unfit = [
        covering(device, m.fs, targets=["rgba8unorm-srgb"]),
        covering(device, m.fs, targets=[image], depth="depth32float"),
        covering(device, m.fs, targets=[image.format], multisample={"count": 4}),
    ]
    with gpu.render_pass(device, color=image) as render_pass:
        covering(device, m.fs, targets=[image]).draw(render_pass, group, count=3)
        for pipeline in unfit:
            with pytest.raises(
                TypeError, match=r"pipeline has .* pass has .*\[rgba8unorm]"
            ):
                pipeline.draw(render_pass, group, count=3)
        copy = covering(device, m.copy, targets=[image])
        with pytest.raises(ValueError, match="Group1.image .* its own target"):
            copy.draw(render_pass, group, m.Group1(device, image=image), count=3)
    assert (image.read() == 255).all()


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ("", "pass color=, depth="),
        ("colour=T()", "Did you mean color="),
        ("color=[image, image]", "the same texture"),
        ("color=[image, T(size=(2, 2))]", "4 x 1 .* agree in size"),
        ("color=image, depth=T('depth16unorm', samples=4)", "agree in samples"),
        ("color=image, depth=T()", "depth=: it cannot have the format rgba8unorm"),
        ("color=image, resolve=T()", "cannot resolve"),
        ("color=T('r8unorm', samples=4), resolve=image", "cannot resolve"),
        ("color=T('r32float', samples=4), resolve=T('r32float')", "cannot resolve"),
        ("color=[image, T('r8snorm')]", "RENDER_ATTACHMENT"),
        ("color=T(size=(4, 1, 2))", r"view\(layer=\)"),
        ("color=image, clear=(0, 0, 0)", r"\(r, g, b, a\)"),
        ("color='rgba8unorm'", "expected a gpu.Texture"),
    ],
)
def test_a_wrong_pass_changes_nothing(device, keywords, words):
    image = gpu.Texture(device, np.ones((1, 4, 4), "u1"))
    names = {"image": image, "T": lambda *a, **k: texture(device, *a, **k)}
    with (
        pytest.raises((TypeError, ValueError), match=words),
        gpu.render_pass(device, **eval(f"dict({keywords})", names)),
    ):
        pass
    assert image.read().all()


def points(device, vertex=m.vs, buffers=None):
    return m.render_pipeline(
        device,
        vertex=vertex,
        fragment=m.fs,
        targets=["rgba32float"],
        buffers=buffers or [gpu.attribute("x")],
        primitive={"topology": "point-list"},
    )


@pytest.fixture(params=["ours", "own", "bundle"])
def lit(request, device):
    """The columns that `commands(render_pass)` paints."""

    def paint(commands):
        image = texture(device, "rgba32float")
        if request.param == "own":
            image = render(device, commands, size=(4, 1))
        elif request.param == "ours":
            with gpu.render_pass(device, color=image) as render_pass:
                commands(render_pass)
        else:
            bundle = device.create_render_bundle_encoder(color_formats=["rgba32float"])
            commands(bundle)
            with gpu.render_pass(device, color=image) as render_pass:
                render_pass.execute_bundles([bundle.finish()])
        return np.flatnonzero(gpu.read_texture(device, image)[0, :, 0]).tolist()

    return paint


@pytest.mark.parametrize(
    ("keywords", "columns"),
    [
        ("indices=B(np.uint16([[0, 0, 1]])), base_vertex=2", [2, 3]),
        ("indices=B(np.uint32([[0, 0, 0], [3, 1, 3]])), count=range(3, 6), base_vertex=-1", [0, 2]),
        ("indirect=B(np.uint32([[1, 1, 3, 0], [1, 1, 0, 0], [1, 1, 1, 0]])), draws=2", [0, 3]),
        ("indirect=B(np.uint32([[1, 1, 3, 0], [1, 1, 0, 0], [1, 1, 1, 0]])), draws=range(1, 3)", [0, 1]),
        ("indices=B(np.uint16([[0, 0, 0], [1, 3, 3], [2, 2, 2]]))[1:2]", [1, 3]),
        ("indirect=B(np.uint32([[1, 1, 3, 0]])), draws=0", []),
        ("indices=B(np.uint32([0, 1])), indirect=B(np.uint32([[1, 1, 1, 0, 0], [1, 1, 0, 2, 0]])), draws=2", [1, 2]),
    ],
)  # fmt: skip
def test_what_draw_takes(device, lit, keywords, columns):
    given = eval(f"dict({keywords})", {"np": np, "B": lambda a: gpu.Buffer(device, a)})
    group, xs = m.Group0(device, z=0), gpu.Buffer(device, np.float32([0, 1, 2, 3]))
    pipeline = points(device)
    assert lit(lambda p: pipeline.draw(p, group, vertices=[xs], **given)) == columns


def test_a_matrix_feeds_an_input_for_each_column(device, lit):
    models = np.zeros((2, 3, 3))
    models[:, 0] = (9, 1, 0), (9, 1, 1)
    instances = gpu.Buffer(device, m.Instance.from_columns(model=models))
    pipeline = points(
        device, m.moved, [gpu.instances(m.Instance, model=("a", "b", "c"))]
    )
    assert lit(lambda p: pipeline.draw(p, vertices=[instances], count=1)) == [2, 3]


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ("instance_count=2", "Did you mean instances="),
        ("vertex_count=2", "Did you mean count="),
        ("indcies=None", "Did you mean indices="),
        ("base_vertex=1", "base_vertex= indices="),
        ("draws=1", "draws= needs indirect="),
        ("indirect=B(np.zeros(8, 'u4')), draws=3", "only 2"),
        ("indirect=B(np.zeros((2, 5), 'u4')), draws=2", "4 integers for each draw"),
        ("indirect=B(five.zeros(2)), draws=2", "4 integers for each draw"),
    ],
)
def test_wrong_draws(device, keywords, words):
    five = codegen.loads("struct S { a: array<u32, 5> }").S
    names = {"np": np, "B": lambda a: gpu.Buffer(device, a), "five": five}
    group, xs = m.Group0(device, z=0), gpu.Buffer(device, np.float32([0]))
    with (
        gpu.render_pass(device, color=texture(device, "rgba32float")) as p,
        pytest.raises((TypeError, ValueError), match=words),
    ):
        points(device).draw(p, group, vertices=[xs], **eval(f"dict({keywords})", names))


def test_a_plain_buffer_of_vec3_needs_its_stride(device):
    tight = device.create_buffer(size=48, usage="VERTEX")
    pipeline = points(device, m.moved, [*map(gpu.attribute, "abc")])
    with pytest.raises(TypeError, match="stride= .* 12 for tight rows"):
        render(device, lambda p: pipeline.draw(p, vertices=[tight] * 3))


def test_wrong_pipelines(device):
    with pytest.raises(TypeError, match="Did you mean primitive="):
        covering(device, m.fs, targets=["r8unorm"], primitve={})
    with pytest.raises(ValueError, match="sample counts"):
        z = texture(device, "depth32float")
        covering(device, m.fs, targets=[texture(device, samples=4)], depth=z)


def test_an_override_named_depth_gives_way_only_beside_a_vertex_stage(device):
    other = codegen.loads(
        "override depth = 0.0; @fragment fn fs() -> @location(0) vec4f { return vec4f(depth); }"
    )
    image, z = texture(device), texture(device, "depth32float")
    pipeline = covering(
        device, other.fs.with_overrides(depth=1), targets=[image], depth=z
    )
    with gpu.render_pass(device, color=image, depth=z) as render_pass:
        pipeline.draw(render_pass, m.Group0(device, z=0), count=3)
    assert image.read().all()
