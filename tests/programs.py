"""Small programs whose results show the order in which their commands ran."""

import codegen

STEP = """
struct P { k: u32, v: u32 }
@group(0) @binding(0) var<uniform> p: P;
@group(0) @binding(1) var<storage, read_write> out: array<u32>;
@compute @workgroup_size(1) fn main() { out[p.k] = p.v; }
"""
# One point for each vertex, at pixel p.k + its index, of value p.v.
POINTS = """
struct P { k: u32, v: u32 }
@group(0) @binding(0) var<uniform> p: P;
@vertex fn vs(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4f((f32(p.k + i) + 0.5) / 2 - 1, 0, 0, 1);
}
@fragment fn fs() -> @location(0) u32 { return p.v; }
"""
MESH = """
struct V { @location(0) x: u32, @location(1) v: u32 }
struct O { @builtin(position) at: vec4f, @location(0) @interpolate(flat) v: u32 }
@vertex fn vs(i: V) -> O { return O(vec4f((f32(i.x) + 0.5) / 2 - 1, 0, 0, 1), i.v); }
@fragment fn fs(o: O) -> @location(0) u32 { return o.v; }
"""
STEPS, DOTS, MESHES = map(codegen.loads, (STEP, POINTS, MESH))


def canvas(device, width=4):
    texture = device.create_texture(
        size=(width, 1, 1), format="r32uint", usage="RENDER_ATTACHMENT|COPY_SRC"
    )
    return texture, [
        {"view": texture.create_view(), "load_op": "clear", "store_op": "store"}
    ]


def points(m, device, **more):
    return m.render_pipeline(
        device, targets=["r32uint"], primitive={"topology": "point-list"}, **more
    )
