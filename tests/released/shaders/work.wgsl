#import light
#import cells
const COUNT = 2;
struct Rig { turn: mat2x2f, lights: array<Light, 2> }
struct Point { @location(0) tint: vec4f } // codegen: packed
struct Paint {
    @location(1) color: vec4f, // codegen: format=unorm8x4
}
@id(3) override WIDTH = 1u;
override gain: f32;
@group(0) @binding(0) var<uniform> rig: Rig;
@group(0) @binding(1) var<storage, read_write> cells: Cells;
@group(0) @binding(2) var stored: texture_storage_2d<r32uint, write>;
@group(1) @binding(0) var<uniform> slot: u32; // codegen: dynamic
@group(2) @binding(0) var image: texture_2d<f32>;
@group(2) @binding(1) var nearest: sampler;
var<workgroup> scratch: array<u32, WIDTH>;

fn trace(n: u32) {} // codegen: print

@compute @workgroup_size(WIDTH) fn add() {
    scratch[0] = slot;
    trace(arrayLength(&cells.rest));
    atomicAdd(&cells.total, scratch[0]);
    cells.rest[slot] = gain * rig.lights[1].watts * (rig.turn * vec2f(1, 0)).y;
    textureStore(stored, vec2(0, 0), vec4(slot));
}

struct Varying { @builtin(position) at: vec4f, @location(0) color: vec4f }

@vertex fn vs(point: Point, paint: Paint) -> Varying {
    return Varying(vec4f(0, 0, 0, 1), point.tint * paint.color);
}

@fragment fn fs(given: Varying) -> @location(0) vec4f {
    return gain * given.color * textureSample(image, nearest, vec2f());
}
