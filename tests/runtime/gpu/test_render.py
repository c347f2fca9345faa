"""Vertex layouts and render pipelines, judged by the pixels that come out."""

import numpy as np
import pytest
from support import compute, needs, render, since

import codegen
from codegen.layout.types import VERTEX_FORMATS
from codegen.runtime import gpu

TAIL = """
struct Out { @builtin(position) at: vec4f, @location(0) @interpolate(flat) c: vec4f }
fn point(i: u32, c: vec4f) -> Out { return Out(vec4f(f32(i) * 0.5 - 0.75, 0, 0, 1), c); }
@fragment fn fs(o: Out) -> @location(0) vec4f { return o.c; }
"""
POINTS = {"targets": ["rgba32float"], "primitive": {"topology": "point-list"}}


def pixels(device, pipeline, buffers, *groups, draw=(2,), **named):
    def commands(render_pass):
        pipeline.set(render_pass, *groups, **named)
        pipeline.set_vertex_buffers(
            render_pass, *(gpu.Buffer(device, b) for b in buffers)
        )
        render_pass.draw(*draw)

    return gpu.read_texture(device, render(device, commands, (4, 1)))[0]


@pytest.mark.parametrize("format", VERTEX_FORMATS)
@since(31, lambda format, **_: format.endswith(("8", "16")))
def test_every_vertex_format(device, format):
    scalar = {"uint": "u32", "sint": "i32"}.get(format[:4], "f32")
    m = codegen.loads(f"""struct V {{
            @location(1) before: f32,
            @location(0) a: vec4<{scalar}>, // codegen: format={format}
            @builtin(vertex_index) i: u32,
        }}
        @vertex fn vs(v: V) -> Out {{ return point(v.i, vec4f(v.a)); }} {TAIL}""")
    count = np.size(m.V().a)
    values = np.array([1, 0.2, 0.6, 1 / 3] if "norm" in format else [1, 2, 3, 4])[
        :count
    ]
    values = values * (-1 if format[0] == "s" else 1)
    vertices = m.V.from_columns(before=[9, 9], a=values.squeeze())
    seen = pixels(device, m.render_pipeline(device, **POINTS), [vertices])
    assert seen[1, :count] == pytest.approx(values, abs=0.005)
    assert np.ravel(vertices.a[1]) == pytest.approx(seen[1, :count], abs=1e-6)
    assert "i" not in m.V.layout.offsets


@since(31)
@needs("shader-f16")
def test_structs_loose_parameters_and_instances(device):
    m = codegen.loads("""enable f16;
        struct V { @location(0) a: f32, @builtin(vertex_index) i: u32, @location(1) b: vec3f }
        struct Each { @location(2) c: vec3h, @location(3) d: f16 } // codegen: instance, packed
        @vertex fn vs(
            v: V,
            @location(4) e: f32,
            each: Each,
            @location(5) f: vec2f, // codegen: format=unorm8x2
            @location(6) g: u32, // codegen: instance
        ) -> Out {
            return point(v.i + 2 * g, vec4f(v.a + v.b.z, f32(each.c.z + each.d), e, f.y));
        }""" + TAIL)
    assert (m.V.layout.size, m.Each.layout.size, m.VsInput.layout.size) == (32, 12, 8)
    buffers = [
        m.V.from_columns(a=[1, 2], b=(0, 0, 10)),
        m.VsInput.from_columns(e=[5, 6], f=[(0, 1), (1, 0)]),
        m.Each.from_columns(c=(0, 0, 100), d=[3, 4]),
        m.VsInstance.from_columns(g=[0, 1]),
    ]
    pipeline = m.render_pipeline(device, **POINTS)
    expected = [[11, 103, 5, 1], [12, 103, 6, 0], [11, 104, 5, 1], [12, 104, 6, 0]]
    assert pixels(device, pipeline, buffers, draw=(2, 2)).tolist() == expected
    with pytest.raises(TypeError, match="vertex buffer 0: expected items of V"):
        pixels(device, pipeline, buffers[::-1])


def test_one_buffer_serves_a_compute_pass_and_a_draw(device):
    m = codegen.loads(
        """struct P { @location(0) a: f32, @location(1) v: vec3f }
        struct All { n: u32, items: array<P> }
        @group(0) @binding(0) var<storage, read_write> every: All;
        @group(0) @binding(1) var<uniform> k: f32; // codegen: dynamic
        @compute @workgroup_size(1) fn go() { every.items[1].v.z = k; }
        @vertex fn vs(p: P, @builtin(vertex_index) i: u32) -> Out { return point(i, vec4f(p.v, p.a * k)); }"""
        + TAIL
    )
    group = m.Group0(device, every=m.All(items=m.P.from_columns(a=[1, 2])), k=[7, 3])
    go = m.go.pipeline(device)
    compute(device, lambda p: (group.set(p, k=0), go.record(p, threads=1)))
    assert group.raw is not group.render_raw
    pipeline = m.render_pipeline(device, **POINTS)

    def commands(render_pass):
        pipeline.set(render_pass)
        group.set(render_pass, k=1)
        pipeline.set_vertex_buffers(render_pass, group.every)
        render_pass.draw(2)

    assert gpu.read_texture(device, render(device, commands, (4, 1)))[
        0, 1
    ].tolist() == [0, 0, 7, 6]


@since(32)
def test_stages_from_two_files_with_overrides_and_immediates(device):
    vertex = codegen.loads("""override shift = 0u;
        @group(0) @binding(0) var<uniform> both: f32;
        @group(0) @binding(1) var<uniform> mine: f32;
        @vertex fn a(@builtin(vertex_index) i: u32) -> Out { return point(i + shift, vec4f(both, mine, 0, 0)); }
        @vertex fn b() -> Out { return point(0, vec4f()); }""" + TAIL)
    fragment = codegen.loads(
        """override gain: f32; struct Push { by: f32 } var<immediate> push: Push;
        @group(0) @binding(0) var<uniform> both: f32;
        @group(0) @binding(2) var<uniform> theirs: f32;
        @fragment fn main(@location(0) @interpolate(flat) c: vec4f) -> @location(0) vec4f {
            return c + vec4f(0, 0, both + theirs, gain * push.by);
        }"""
    )
    pipeline = vertex.render_pipeline(
        device, vertex=vertex.a, fragment=fragment.main, shift=2, gain=3, **POINTS
    )
    first = vertex.Group0(device, both=1, mine=2)
    second = fragment.Group0(device, both=first.both, theirs=10)
    assert pixels(device, pipeline, [], first, second, push=fragment.Push(by=4))[
        3
    ].tolist() == [
        1,
        2,
        11,
        12,
    ]
    with pytest.raises(TypeError, match="vertex"):
        vertex.render_pipeline(device, **POINTS)
    with pytest.raises(TypeError, match="expected a @vertex function"):
        vertex.render_pipeline(device, vertex=fragment.main, **POINTS)


@since(32)
def test_two_immediates_cannot_share_a_pipeline(device):
    m = codegen.loads(
        """struct S { x: f32 } var<immediate> z: S; var<immediate> tint: S;
        @vertex fn vs() -> @builtin(position) vec4f { return vec4f(z.x); }
        @fragment fn fs() -> @location(0) vec4f { return vec4f(tint.x); }"""
    )
    with pytest.raises(TypeError, match="z and tint would share"):
        m.render_pipeline(device, **POINTS)
    with pytest.raises(ValueError, match="expected a texture format, got 'rgba8'"):
        m.render_pipeline(device, targets=["rgba8"])


def test_a_stride_that_no_vertex_buffer_can_have(device):
    m = codegen.loads(
        "enable f16; struct V { @location(0) h: f16 } @vertex fn vs(v: V) -> Out { return point(0, vec4f()); }"
        + TAIL
    )
    with pytest.raises(ValueError, match="V: .*codegen: packed"):
        m.render_pipeline(device, **POINTS)
