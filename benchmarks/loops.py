"""What one step of many sorts of loop costs the calling thread, beside the plainest."""

import time

import numpy as np

import codegen
from codegen.runtime import gpu

from .device import open_device
from .timing import duration

STEPS = 1000
SHADER = """struct Params { k: u32, wind: vec3f, model: mat4x4f }
struct Big { k: u32, rows: array<vec4f, 1023> }
struct State { count: atomic<u32>, xs: array<f32> }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> state: State;
@group(1) @binding(0) var<uniform> other: Params;
@group(1) @binding(1) var<uniform> big: Big;
@group(1) @binding(2) var image: texture_storage_2d<rgba8unorm, write>;
@group(2) @binding(0) var<uniform> slot: Params; // codegen: dynamic
@compute @workgroup_size(1) fn step() { state.xs[0] += f32(params.k); }
@compute @workgroup_size(1) fn both() { state.xs[0] += f32(params.k + other.k); }
@compute @workgroup_size(1) fn large() { state.xs[0] += f32(big.k); }
@compute @workgroup_size(1) fn slotted() { state.xs[0] += f32(slot.k); }
@compute @workgroup_size(1) fn paint() { textureStore(image, vec2(0), vec4(f32(params.k))); }
@vertex fn vs(@location(0) at: vec3f) -> @builtin(position) vec4f { return params.model * vec4f(at, 1); }
@fragment fn fs() -> @location(0) vec4f { return vec4f(1); }
"""
WRITE = "g.params.write(k=k)"
RUN = "step.run(g, threads=1)"
MODEL = "g.params.write(model=model)"
LOOPS = {
    "a member, and a dispatch": f"{WRITE}; {RUN}",
    "a whole struct": f"value.k = k; g.params.write(value); {RUN}",
    "a member through at": f"g.params.at.k = k; {RUN}",
    "dynamic slots": "slotted.run(g, slots, threads=1, slot=k)",
    "two uniforms in two groups": f"{WRITE}; h.other.write(k=k); both.run(g, h, threads=1)",
    "a member of a 16 KiB uniform": "h.big.write(k=k); large.run(g, h, threads=1)",
    "2D threads": f"{WRITE}; step.run(g, threads=(width, 1))",
    "a storage texture": f"{WRITE}; paint.run(g, h, threads=1)",
    "a counter reset through at": f"g.state.at.count = 0; {RUN}",
    "a counter set to a new value": f"g.state.at.count = k; {RUN}",
    "a matrix, and a mesh": f"{MODEL}; draw(p, g, vertices=[corners])",
    "a matrix, and an indexed mesh": f"{MODEL}; draw(p, g, vertices=[corners], indices=indices)",
    "a matrix, and one of 100 meshes": f"{MODEL}; draw(p, g, vertices=[meshes[k % 100]])",
    "a group for each of 100 objects": "draw(p, objects[k % 100], vertices=[corners])",
}


def programs(device):
    m = codegen.loads(SHADER)
    target = gpu.Texture(device, size=(8, 8), format="rgba8unorm")
    image = gpu.Texture(device, size=(8, 8), format="rgba8unorm")
    corners = np.float32([(0, 0, 0), (0.05, 0, 0), (0, 0.05, 0)])
    g = m.Group0(device, params=m.Params(), state=gpu.zeros(64))
    render = m.render_pipeline(device, targets=[target], buffers=[gpu.attribute("at")])
    entries = "step", "both", "large", "slotted", "paint"
    return {
        **{name: getattr(m, name).pipeline(device) for name in entries},
        "device": device,
        "gpu": gpu,
        "target": target,
        "g": g,
        "h": m.Group1(device, other=m.Params(), big=m.Big(), image=image),
        "slots": m.Group2(device, slot=m.Params.zeros(STEPS)),
        "objects": [
            m.Group0(device, params=m.Params(), state=g.state) for _ in range(100)
        ],
        "value": m.Params(),
        "width": 1,
        "model": np.eye(4, dtype="f4"),
        "draw": render.draw,
        "corners": gpu.Buffer(device, corners),
        "meshes": [gpu.Buffer(device, corners) for _ in range(100)],
        "indices": gpu.Buffer(device, np.uint32([0, 1, 2])),
    }


def compiled(body, names):
    block = (
        "gpu.render_pass(device, color=target)"
        if "draw" in body
        else "gpu.batch(device)"
    )
    text = f"def loop():\n with gpu.batch(device), {block} as p:\n  for k in range({STEPS}): {body}"
    exec(text, names)  # noqa: S102
    return names["loop"]


def main(_):
    device, name, wait = open_device()
    print(f"\nOne step, in the calling thread's time ({name})")
    names = programs(device)
    loops = {title: compiled(body, names) for title, body in LOOPS.items()}
    times = {title: [] for title in loops}
    for _round in range(25):
        for title, loop in loops.items():
            start = time.thread_time()
            loop()
            times[title].append((time.thread_time() - start) / STEPS)
            wait()
    plainest = np.median(next(iter(times.values())))
    for title, each in times.items():
        median = np.median(each)
        print(f"{title:46}{duration(median):>9}  {median / plainest:.1f} times as long")
