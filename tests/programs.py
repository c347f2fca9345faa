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
SUM = """struct P { k: u32, scale: u32 }
struct Args { x: u32, y: u32, z: u32 }
@group(0) @binding(0) var<uniform> p: P;
@group(0) @binding(1) var<storage, read_write> total: atomic<u32>;
@group(0) @binding(2) var<storage, read_write> args: Args;
@group(1) @binding(0) var<uniform> slot: u32; // codegen: dynamic
@group(2) @binding(0) var<storage> xs: array<u32>;
@compute @workgroup_size(1) fn add() { atomicAdd(&total, p.k * p.scale); }
@compute @workgroup_size(1) fn plan() { args = Args(p.k, 2, 1); }
@compute @workgroup_size(1) fn add_slot() { atomicAdd(&total, slot); }
@compute @workgroup_size(1) fn add_item() { atomicAdd(&total, xs[slot]); }
"""
STEPS, DOTS, MESHES, SUMS = map(codegen.loads, (STEP, POINTS, MESH, SUM))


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


def adder(device, m=SUMS):
    """A group, and the pipeline that adds its `p.k * p.scale` to its `total`."""
    return m.Group0(device, p=m.P(scale=1), total=0, args=m.Args()), m.add.pipeline(
        device
    )


def count_calls(monkeypatch, cls, name):
    calls, method = [], getattr(cls, name)
    monkeypatch.setattr(
        cls, name, lambda *a, **k: (calls.append(a), method(*a, **k))[1]
    )
    return calls
