"""Loops of dispatches and frames of draws, against plain wgpu-py."""

import gc
import struct

import numpy as np

import codegen
from codegen.runtime import gpu

from .device import SHADERS, open_device, plain_group, resident_mib, target
from .timing import compare, heading

STEPS = """struct Params { k: u32, gain: f32, shift: vec3f }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> xs: array<f32>;
@compute @workgroup_size(64) fn add(@builtin(global_invocation_id) i: vec3u) { xs[i.x] += f32(params.k); }
@compute @workgroup_size(64) fn scale(@builtin(global_invocation_id) i: vec3u) { xs[i.x] *= params.gain; }
"""
FRAME = """struct Object { model: mat4x4f, color: vec4f }
@group(0) @binding(0) var<uniform> camera: mat4x4f;
@group(1) @binding(0) var<uniform> obj: Object;
@vertex fn vs(@location(0) at: vec3f) -> @builtin(position) vec4f { return camera * obj.model * vec4f(at, 1); }
@fragment fn fs() -> @location(0) vec4f { return obj.color; }
"""
DISPATCH = "c.set_pipeline({0}); c.set_bind_group(0, {1}); c.dispatch_workgroups(1)"
BEGIN = "e = device.create_command_encoder(); c = e.begin_compute_pass()"
END = "c.end(); queue.submit([e.finish()])"


def steps(device, common):
    m = codegen.loads(STEPS)
    module = device.create_shader_module(code=STEPS)
    names = {**common, "pack": struct.Struct("<I").pack, "m": m}
    for letter, entry in ("a", "add"), ("b", "scale"):
        uniform = device.create_buffer(size=32, usage="UNIFORM|COPY_DST")
        xs = device.create_buffer(size=256, usage="STORAGE")
        plain = device.create_compute_pipeline(
            layout="auto", compute={"module": module, "entry_point": entry}
        )
        names |= {
            letter: getattr(m, entry).pipeline(device),
            f"g{letter}": m.Group0(device, params=m.Params(), xs=gpu.zeros(64)),
            f"p{letter}": plain,
            f"u{letter}": uniform,
            f"x{letter}": xs,
            f"b{letter}": plain_group(device, plain, 0, uniform, xs),
        }
    names["layout"] = names["pa"].get_bind_group_layout(0)
    ours = "g{0}.params.write(k=k); {0}.run(g{0}, threads=64)".format
    submit = {x: f"{BEGIN}; {DISPATCH.format(f'p{x}', f'b{x}')}; {END}" for x in "ab"}
    plain = {x: f"queue.write_buffer(u{x}, 0, pack(k)); {submit[x]}" for x in "ab"}
    block = "with gpu.batch(device):\n for k in range({}): {}\nwait()".format
    loop = "for k in range({}): {}\nwait()".format
    compare(
        "1,000 steps in a batch",
        names,
        block(1000, ours("a")),
        target(device, 5, 2),
        wgpu=loop(1000, plain["a"]),
    )
    compare(
        "  two pipelines and groups in turn",
        names,
        block(500, f"{ours('a')}; {ours('b')}"),
        target(device, 4),
        wgpu=loop(500, f"{plain['a']}; {plain['b']}"),
    )
    compare(
        "200 steps with no batch",
        names,
        loop(200, ours("a")),
        0.95,
        wgpu=loop(200, plain["a"]),
    )
    compare(
        "200 run",
        names,
        loop(200, "a.run(ga, threads=64)"),
        0.95,
        wgpu=loop(200, submit["a"]),
    )
    one_pass = f"{BEGIN}\nfor k in range({{}}): {{}}\n{END}; wait()".format
    record, calls = "{0}.record(c, g{0}, threads=64)".format, DISPATCH.format
    compare(
        "1,000 record on one pass",
        names,
        one_pass(1000, record("a")),
        0.95,
        wgpu=one_pass(1000, calls("pa", "ba")),
    )
    compare(
        "  two pipelines and groups in turn",
        names,
        one_pass(500, f"{record('a')}; {record('b')}"),
        0.95,
        wgpu=one_pass(500, f"{calls('pa', 'ba')}; {calls('pb', 'bb')}"),
    )
    compare(
        "  a pass for each, 200",
        names,
        loop(200, f"{BEGIN}; {record('a')}; {END}"),
        0.95,
        wgpu=loop(200, submit["a"]),
    )
    make = "m.Group0(device, params=ga.params, xs=ga.xs)"
    create = "device.create_bind_group(layout=layout, entries=[{'binding': 0, 'resource': {'buffer': ua}}, {'binding': 1, 'resource': {'buffer': xa}}])"
    compare("make a group", names, make, 0.5, wgpu=create)
    compare("  and its GPUBindGroup", names, f"{make}.raw", 0.5, wgpu=create)

    group, add, before = names["ga"], names["a"], None
    with gpu.batch(device):
        for k in range(300_000):
            group.params.write(k=k)
            add.run(group, threads=64)
            if k == 50_000:
                gc.collect()
                before = resident_mib()
        print(
            f"a block of 300,000 steps: {before:.0f} MiB at 50,000, {resident_mib():.0f} at its end"
        )


def frames(device, common):
    m = codegen.loads(FRAME)
    module = device.create_shader_module(code=FRAME)
    layouts = [
        {
            "array_stride": 16,
            "attributes": [{"format": "float32x3", "offset": 0, "shader_location": 0}],
        }
    ]
    plain = device.create_render_pipeline(
        layout="auto",
        vertex={"module": module, "buffers": layouts},
        fragment={"module": module, "targets": [{"format": "rgba8unorm"}]},
    )
    corners = np.float32([(0, 0, 0), (0.05, 0, 0), (0, 0.05, 0)])
    models = np.tile(np.eye(4, dtype="f4"), (1000, 1, 1))
    models[:, :2, 3] = np.random.default_rng(0).uniform(-1, 1, (1000, 2))
    uniforms = [device.create_buffer(size=80, usage="UNIFORM|COPY_DST") for _ in models]
    camera = device.create_buffer_with_data(data=np.eye(4, dtype="f4"), usage="UNIFORM")
    view = device.create_texture(
        size=(64, 64, 1), format="rgba8unorm", usage="RENDER_ATTACHMENT"
    ).create_view()
    names = {
        **common,
        "pipeline": m.render_pipeline(
            device, targets=["rgba8unorm"], buffers=[gpu.attribute("at")]
        ),
        "frame": m.Group0(device, camera=np.eye(4)),
        "each": m.Group1(device, obj=m.Object()),
        "groups": [m.Group1(device, obj=m.Object(model=model)) for model in models],
        "mesh": gpu.Buffer(device, corners),
        "models": list(models),
        "plain": plain,
        "camera": plain_group(device, plain, 0, camera),
        "objects": [
            (u, plain_group(device, plain, 1, u), model)
            for u, model in zip(uniforms, models, strict=True)
        ],
        "vertices": device.create_buffer_with_data(
            data=np.pad(corners, ((0, 0), (0, 1))), usage="VERTEX"
        ),
        "colors": [{"view": view, "load_op": "clear", "store_op": "store"}],
    }
    begin = "e = device.create_command_encoder(); p = e.begin_render_pass(color_attachments=colors)\n"
    end = "\np.end(); queue.submit([e.finish()]); wait()"
    shared = "p.set_pipeline(plain); p.set_bind_group(0, camera); p.set_vertex_buffer(0, vertices)"
    compare(
        "1,000 objects: write and draw in a batch",
        names,
        "with gpu.batch(device) as batch, batch.render_pass(color_attachments=colors) as p:\n"
        " for model in models: each.obj.write(model=model); pipeline.draw(p, frame, each, vertices=[mesh])\nwait()",
        1.3,
        wgpu=f"{begin}{shared}\nfor u, g, model in objects: queue.write_buffer(u, 0, model.T.tobytes()); p.set_bind_group(1, g); p.draw(3){end}",
    )
    compare(
        "1,000 draw on the user's pass",
        names,
        f"{begin}for g in groups: pipeline.draw(p, frame, g, vertices=[mesh]){end}",
        0.8,
        **{
            "all five calls": f"{begin}for _, g, _ in objects: {shared}; p.set_bind_group(1, g); p.draw(3){end}"
        },
    )
    only_changes = f"{begin}{shared}\nfor _, g, _ in objects: p.set_bind_group(1, g); p.draw(3){end}"
    compare(
        "  against only the calls that change state",
        names,
        f"{begin}for g in groups: pipeline.draw(p, frame, g, vertices=[mesh]){end}",
        0.8,
        wgpu=only_changes,
    )
    setup = "pipeline.set(p, frame); pipeline.set_vertex_buffers(p, mesh)"
    compare(
        "1,000 group.set and wgpu's draw",
        names,
        f"{begin}{setup}\nfor g in groups: g.set(p); p.draw(3){end}",
        wgpu=only_changes,
    )


def dynamic_slots(device, common):
    scene = codegen.load(SHADERS / "scene.wgsl")
    objects = scene.Object.from_columns(ambient=np.ones(1000, "f4"))
    group = scene.Group1(device, obj=objects)
    names = {
        **common,
        "group": group,
        "objects": objects,
        "raw": group.obj.raw,
        "plain": group.raw,
    }
    names |= {"rows": [o.pack() for o in objects], "stride": group.obj.raw.size // 1000}
    compare(
        "update 1,000 dynamic slots",
        names,
        "group.obj.write(objects); wait()",
        20,
        each="for i, row in enumerate(rows): queue.write_buffer(raw, i * stride, row)\nwait()",
    )
    each = f"{BEGIN}\nfor i in range(1000): {{}}\n{END}".format
    compare(
        "1,000 group.set with an index",
        names,
        each("group.set(c, obj=i)"),
        0.8,
        wgpu=each("c.set_bind_group(1, plain, [i * stride])"),
    )


def main(_):
    device, name, wait = open_device()
    heading(f"Commands ({name})")
    common = {"device": device, "queue": device.queue, "wait": wait, "gpu": gpu}
    steps(device, common)
    frames(device, common)
    dynamic_slots(device, common)
