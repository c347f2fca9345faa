"""`batch.render_pass`: wgpu's methods, in order with all other calls."""

import contextlib
import gc
import weakref

import numpy as np
import pytest
import wgpu
from programs import MESHES, adder, canvas, count_calls, points
from support import since
from wgpu.backends.wgpu_native import extras

import codegen
from codegen.runtime import gpu

m = codegen.loads(
    """struct P { red: f32, z: f32 }
@group(0) @binding(0) var<uniform> p: P;
@group(1) @binding(0) var<storage, read_write> corners: array<vec4f>;
@compute @workgroup_size(1) fn touch() { corners[0].w = 1; }
@vertex fn vs(@location(0) at: vec4f) -> @builtin(position) vec4f { return vec4f(at.xy, p.z, 1); }
@fragment fn fs() -> @location(0) vec4f { return vec4f(p.red, 0, 0, 1); }
@fragment fn spoil() -> @location(0) vec4f { corners[0] = vec4f(); return vec4f(1); }"""
)
WHOLE = np.float32([(-1, -1, 0, 1), (3, -1, 0, 1), (-1, 3, 0, 1)])
HALF = np.float32([(-1, -1, 0, 1), (1, -1, 0, 1), (-1, 1, 0, 1)])


class Scene:
    def __init__(self, device, samples=1):
        def texture(format, count):
            usage = "RENDER_ATTACHMENT" + "|COPY_SRC" * (
                count == 1 and format == "r8unorm"
            )
            return device.create_texture(
                size=(8, 8, 1), format=format, sample_count=count, usage=usage
            )

        self.device, self.samples, self.image = device, samples, texture("r8unorm", 1)
        self.color = {
            "view": self.image.create_view(),
            "load_op": "clear",
            "store_op": "store",
        }
        if samples > 1:
            many = texture("r8unorm", samples).create_view()
            self.color |= {
                "view": many,
                "resolve_target": self.color["view"],
                "store_op": "discard",
            }
        self.depth = {
            "view": texture("depth24plus-stencil8", samples).create_view(),
            "depth_clear_value": 1,
            "depth_load_op": "clear",
            "depth_store_op": "discard",
            "stencil_load_op": "clear",
            "stencil_store_op": "discard",
        }
        self.group = m.Group0(device, p=m.P(red=1))
        self.whole, self.half = (
            m.Group1(device, corners=each) for each in (WHOLE, HALF)
        )

    def pipeline(self, stencil=(), blend=None, fragment=m.fs):
        test = {"depth_write_enabled": True, "depth_compare": "less"}
        return m.render_pipeline(
            self.device,
            fragment=fragment,
            targets=[{"format": "r8unorm", **({"blend": blend} if blend else {})}],
            buffers=[gpu.attribute("at")],
            multisample={"count": self.samples},
            depth_stencil={
                "format": "depth24plus-stencil8",
                "stencil_front": dict(stencil),
                **test,
            },
        )

    @contextlib.contextmanager
    def render_pass(self, **more):
        with (
            gpu.batch(self.device) as batch,
            batch.render_pass(
                color_attachments=[self.color],
                depth_stencil_attachment=self.depth,
                **more,
            ) as render_pass,
        ):
            yield render_pass

    def pixels(self):
        return gpu.read_texture(self.device, self.image)


INTERRUPTIONS = {
    "read": lambda s: s.group.p.read(),
    "read the target": lambda s: s.pixels(),
    "dispatch": lambda s: m.touch.pipeline(s.device).run(s.whole, threads=1),
    "write vertices": lambda s: (
        s.half.corners.write(HALF),
        s.whole.corners.write(WHOLE),
    ),
    "share": lambda s: s.group.p.raw,
    "wait": lambda s: gpu.wait(s.device),
}


@pytest.mark.parametrize("samples", [1, 4])
@pytest.mark.parametrize("name", INTERRUPTIONS)
def test_a_resumed_pass_keeps_its_contents_and_state(device, name, samples):
    def picture(between):
        s = Scene(device, samples)
        mark = s.pipeline({"pass_op": "replace"})
        scale = {"src_factor": "constant", "dst_factor": "one", "operation": "add"}
        add = s.pipeline({"compare": "equal"}, {"color": scale, "alpha": scale})
        with s.render_pass() as render_pass:
            render_pass.push_debug_group("all")
            render_pass.set_stencil_reference(3)
            render_pass.set_blend_constant((0.5, 0.5, 0.5, 0.5))
            render_pass.set_viewport(0, 0, 8, 6, 0, 1)
            render_pass.set_scissor_rect(2, 0, 6, 8)
            s.group.p.write(red=0.2, z=0.5)
            mark.draw(render_pass, s.group, vertices=[s.half.corners])
            add.set(render_pass)
            add.set_vertex_buffers(render_pass, s.whole.corners)
            for z in 0.7, 0.3:  # the first is behind
                between(s)
                s.group.p.write(red=0.8, z=z)
                render_pass.draw(3)
            between(s)
            render_pass.pop_debug_group()
        return s.pixels()

    plain = picture(lambda s: None)
    assert plain[5, 3] == 153 and not (
        plain[6:].any() or plain[:, 0].any() or plain[0, 7]
    )
    assert (len(np.unique(plain)) > 2) == (samples > 1)
    assert np.array_equal(picture(INTERRUPTIONS[name]), plain)


def test_changing_uniforms_take_one_pass_that_discards_as_asked(device, monkeypatch):
    s = Scene(device)
    paint, cls = s.pipeline(), type(device.create_command_encoder())
    begun, begin = [], cls.begin_render_pass
    monkeypatch.setattr(
        cls,
        "begin_render_pass",
        lambda e, **k: (begun.append((e, k)), begin(e, **k))[1],
    )
    submits = count_calls(monkeypatch, type(device.queue), "submit")
    with s.render_pass() as render_pass:
        for k in range(2000):
            s.group.p.write(z=0.9 - k / 4000)
            paint.draw(render_pass, s.group, vertices=[s.whole.corners])
    # An arena that was too small makes it encode afresh, on another encoder.
    last = [each for encoder, each in begun if encoder is begun[-1][0]]
    assert [each["depth_stencil_attachment"]["depth_store_op"] for each in last] == [
        "discard"
    ]
    assert len([call for call in submits if call[1]]) == 1


def test_a_resumed_pass_still_discards_at_its_end(device):
    s = Scene(device)
    s.color["store_op"] = "discard"
    with s.render_pass() as render_pass:
        s.pipeline().draw(render_pass, s.group, vertices=[s.whole.corners])
        assert s.pixels().all()
    assert not s.pixels().any()


def test_it_has_the_methods_of_wgpus_and_no_others(device):
    theirs = {name for name in dir(wgpu.GPURenderPassEncoder) if name[0] != "_"}
    assert theirs - {"label", "uid"} <= {*dir(gpu.RenderPass)}
    s = Scene(device)
    with s.render_pass() as render_pass, pytest.raises(AttributeError):
        extras.multi_draw_indirect(render_pass, s.whole.corners.raw, count=1)


def test_indexed_and_indirect_calls(device):
    s = Scene(device)
    indices = device.create_buffer_with_data(
        data=np.uint16([0, 1, 2, 0]), usage="INDEX"
    )
    arguments = device.create_buffer_with_data(
        data=np.uint32([3, 1, 0, 0, 0]), usage="INDIRECT"
    )
    with s.render_pass() as render_pass:
        s.pipeline().set(render_pass, s.group)
        render_pass.set_vertex_buffer(0, s.whole.corners.raw)
        render_pass.set_index_buffer(indices, "uint16")
        for row, draw in enumerate(
            [
                lambda: render_pass.draw_indexed(3),
                lambda: render_pass.draw_indirect(arguments, 0),
                lambda: render_pass.draw_indexed_indirect(arguments, 0),
            ]
        ):
            render_pass.set_scissor_rect(0, row, 8, 1)
            s.group.p.write(red=0.2 * (row + 1))
            draw()
    assert s.pixels()[:4, 0].tolist() == [51, 102, 153, 0]


def test_a_query_counts_or_is_refused(device):
    s, queries = Scene(device), device.create_query_set(type="occlusion", count=2)
    paint, counts = s.pipeline(), gpu.Buffer(
        device, np.zeros(4, "u4"), usage="QUERY_RESOLVE"
    )
    with s.render_pass(occlusion_query_set=queries) as render_pass:
        for index, z in enumerate((0.5, 0.7)):
            render_pass.begin_occlusion_query(index)
            s.group.p.write(z=z)
            paint.draw(render_pass, s.group, vertices=[s.whole.corners])
            render_pass.end_occlusion_query()
            s.pixels()
    with gpu.batch(device) as batch:
        batch.encoder.resolve_query_set(queries, 0, 2, counts.raw, 0)
    assert (counts.read().view("u8") > 0).tolist() == [True, False]
    with (
        pytest.raises(ValueError, match="cannot span a read"),
        s.render_pass(occlusion_query_set=queries) as render_pass,
    ):
        render_pass.begin_occlusion_query(0)
        s.pixels()
        render_pass.end_occlusion_query()


def test_timestamps_span_a_resumed_pass(adapter):
    device = adapter.request_device_sync(required_features=["timestamp-query"])
    s, queries = Scene(device), device.create_query_set(type="timestamp", count=3)
    ticks = gpu.Buffer(device, np.zeros(6, "u4"), usage="QUERY_RESOLVE")
    writes = {
        "query_set": queries,
        "beginning_of_pass_write_index": 0,
        "end_of_pass_write_index": 2,
    }
    with (
        s.render_pass(timestamp_writes=writes) as render_pass,
        gpu.batch(device) as batch,
    ):
        batch.encoder.begin_compute_pass(
            timestamp_writes={"query_set": queries, "end_of_pass_write_index": 1}
        ).end()
        s.pipeline().draw(render_pass, s.group, vertices=[s.whole.corners])
    with gpu.batch(device) as batch:
        batch.encoder.resolve_query_set(queries, 0, 3, ticks.raw, 0)
    first, between, last = ticks.read().view("u8")
    assert 0 < first <= between <= last


def test_a_refused_draw_loses_only_itself(device):
    s = Scene(device)
    paint, spoil = s.pipeline(), s.pipeline(fragment=m.spoil)
    unfit = m.render_pipeline(device, fragment=m.fs, targets=["r32float"])
    with (
        pytest.raises(wgpu.GPUValidationError, match="vs and fs: draw was refused"),
        s.render_pass() as render_pass,
    ):
        render_pass.set_scissor_rect(0, 0, 8, 1)
        paint.draw(render_pass, s.group, vertices=[s.whole.corners])
        with pytest.raises(
            TypeError, match="pipeline has .*r32float.* pass has .*r8unorm"
        ):
            unfit.draw(render_pass, vertices=[s.whole.corners.raw])
        render_pass.draw(6)  # more than the buffer has
        with pytest.raises(ValueError, match="Group1.corners and .*same resource"):
            spoil.draw(render_pass, s.whole, vertices=[s.whole.corners])
        render_pass.set_scissor_rect(0, 2, 8, 1)
        paint.draw(render_pass, vertices=[s.whole.corners])
    assert s.pixels()[:4, 0].tolist() == [255, 0, 255, 0]


def test_your_exception_is_the_one_that_you_see(device):
    s = Scene(device)
    with pytest.raises(ZeroDivisionError) as caught, s.render_pass() as render_pass:
        s.pipeline().set(render_pass, s.group)
        render_pass.draw(3)  # with no vertex buffer
        raise ZeroDivisionError
    assert "draw was refused" in caught.value.__notes__[0]


ROW = """@vertex fn vs(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4f(f32(i & 1) * 4 - 1, f32(i >> 1) * 4 - 1, 0, 1);
}
@fragment fn fs() -> @location(0) u32 { return %s; }"""


def row(device, *commands):
    """Each of `commands(render_pass)` paints one pixel."""
    texture, colors = canvas(device, len(commands))
    with (
        gpu.batch(device) as batch,
        batch.render_pass(color_attachments=colors) as render_pass,
    ):
        for x, command in enumerate(commands):
            render_pass.set_scissor_rect(x, 0, 1, 1)
            command(render_pass)
    return gpu.read_texture(device, texture)[0].tolist()


def test_the_latest_index_of_a_group_lasts(device):
    s = codegen.loads("""@group(0) @binding(0) var<uniform> base: u32;
        @group(1) @binding(0) var<uniform> each: u32; // codegen: dynamic
        """ + ROW % "base + each")
    paint, frame = s.render_pipeline(device, targets=["r32uint"]), s.Group0(
        device, base=0
    )
    assert row(
        device,
        lambda p: (
            s.Group1(device, each=[10, 11, 12]).set(p, each=0),
            paint.draw(p, frame, count=3),
        ),
        lambda p: paint.draw(p, frame, count=3, each=2),
        lambda p: paint.draw(p, frame, count=3),
        lambda p: (paint.set(p, frame, each=1), p.draw(3)),
    ) == [10, 12, 12, 11]


@since(32)
def test_your_pipeline_inherits_nothing_that_it_cannot_take(device):
    s = codegen.loads("""struct K { n: u32 } var<immediate> k: K;
        @group(0) @binding(0) var<uniform> a: u32;
        @group(0) @binding(0) var<uniform> b: f32;
        @group(1) @binding(0) var<uniform> c: u32;
        @fragment fn other() -> @location(0) u32 { return u32(b); }
        """ + ROW % "a + c + k.n")
    ours, gone = s.render_pipeline(
        device, targets=["r32uint"], fragment=s.fs
    ), s.Group1(device, c=2)
    theirs = codegen.loads(ROW % 9).render_pipeline(device, targets=["r32uint"]).raw
    assert row(
        device,
        lambda p: ours.draw(p, s.Group0(device, a=1, b=0), gone, count=3, k=s.K(n=4)),
        lambda p: (gone.c.destroy(), p.set_pipeline(theirs), p.draw(3)),
    ) == [7, 9]


def test_our_objects_are_not_taken_for_wgpus(device):
    s = Scene(device)
    with s.render_pass() as render_pass:
        for call in (
            lambda: render_pass.set_pipeline(s.pipeline()),
            lambda: render_pass.set_bind_group(0, s.group),
            lambda: render_pass.set_vertex_buffer(0, s.whole.corners),
        ):
            with pytest.raises(TypeError, match=r"\.raw"):
                call()


def test_a_refused_draw_spares_queries_and_the_call_that_submits_it(device):
    s, queries = Scene(device), device.create_query_set(type="occlusion", count=1)
    paint, counts = s.pipeline(), gpu.Buffer(
        device, np.zeros(2, "u4"), usage="QUERY_RESOLVE"
    )
    with (
        pytest.raises(wgpu.GPUValidationError, match="(?i)scissor"),
        s.render_pass(occlusion_query_set=queries) as render_pass,
    ):
        render_pass.begin_occlusion_query(0)
        paint.draw(render_pass, s.group, vertices=[s.whole.corners])
        render_pass.end_occlusion_query()
        render_pass.set_scissor_rect(0, 0, 99, 99)
        paint.draw(render_pass, s.group, vertices=[s.whole.corners])
        assert s.whole.corners.raw
        s.whole.corners.write(HALF)
    with gpu.batch(device) as batch:
        batch.encoder.resolve_query_set(queries, 0, 1, counts.raw, 0)
    assert counts.read().any() and np.array_equal(s.whole.corners.read(), HALF)


@pytest.mark.parametrize("is_shared", [False, True])
def test_an_equal_draw_after_a_submit_sees_its_mesh_change(device, is_shared):
    target = gpu.Texture(device, size=(4, 1), format="r32uint")
    color = target.raw if is_shared else target
    mesh = gpu.Buffer(device, MESHES.V.from_columns(x=[0], v=[5]))
    paint = points(MESHES, device)
    with gpu.render_pass(device, color=color) as render_pass:
        for x in range(4):
            mesh.write(x=x, v=5 + x)
            paint.draw(render_pass, vertices=[mesh])
            gpu.wait(device)
            paint.draw(render_pass, vertices=[mesh])
    assert target.read()[0].tolist() == [5, 6, 7, 8]


def test_a_new_buffer_may_have_the_id_of_a_destroyed_one(device):
    target = gpu.Texture(device, size=(4, 1), format="r32uint")
    paint = points(MESHES, device)
    with gpu.render_pass(device, color=target) as render_pass:
        for turn in range(40):
            data = np.uint32([turn % 4, turn])
            raw = device.create_buffer_with_data(data=data, usage="VERTEX")
            paint.draw(render_pass, vertices=[raw])
            raw.destroy()
            del raw
    assert target.read()[0].tolist() == [36, 37, 38, 39]


@pytest.mark.parametrize("use", ["draw", "dispatch"])
def test_no_cache_keeps_a_destroyed_indirect_buffer(device, use):
    target = gpu.Texture(device, size=(4, 1), format="r32uint")
    mesh = gpu.Buffer(device, MESHES.V.zeros(1))
    paint = points(MESHES, device)
    group, add = adder(device)
    counts = gpu.Buffer(device, np.uint32([1, 1, 0, 0]))
    raw = weakref.ref(counts.raw)
    if use == "dispatch":
        add.run(group, indirect=counts)
    else:
        with gpu.render_pass(device, color=target) as render_pass:
            paint.draw(render_pass, vertices=[mesh], indirect=counts)
        del render_pass
    counts.destroy()
    gc.collect()
    assert raw() is None
