"""Frames of draws, against plain wgpu-py."""

import numpy as np

import codegen
from codegen.runtime import gpu

from .device import BEGIN, END, SHADERS, open_device, plain_group, target
from .timing import compare, heading

FRAME = """struct Object { model: mat4x4f, color: vec4f }
@group(0) @binding(0) var<uniform> camera: mat4x4f;
@group(1) @binding(0) var<uniform> obj: Object;
@vertex fn vs(@location(0) at: vec3f) -> @builtin(position) vec4f { return camera * obj.model * vec4f(at, 1); }
@fragment fn fs() -> @location(0) vec4f { return obj.color; }
"""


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
        "meshes": [gpu.Buffer(device, corners) for _ in models],
        "models": list(models),
        "image": gpu.Texture(device, size=(64, 64), format="rgba8unorm"),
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
        "1,000 objects: write and draw on our pass",
        names,
        "with gpu.batch(device) as batch, batch.render_pass(color_attachments=colors) as p:\n"
        " for model in models: each.obj.write(model=model); pipeline.draw(p, frame, each, vertices=[mesh])\nwait()",
        target(device, 1.5),
        wgpu=f"{begin}{shared}\nfor u, g, model in objects: queue.write_buffer(u, 0, model.T.tobytes()); p.set_bind_group(1, g); p.draw(3){end}",
    )
    compare(
        "  the same into a gpu.Texture",
        names,
        "with gpu.render_pass(device, color=image) as p:\n"
        " for model in models: each.obj.write(model=model); pipeline.draw(p, frame, each, vertices=[mesh])\nwait()",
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
    compare(
        "  each with its own mesh, the camera set once",
        names,
        f"{begin}frame.set(p)\nfor g, m in zip(groups, meshes): pipeline.draw(p, g, vertices=[m]){end}",
        wgpu=f"{begin}for _, g, _ in objects: {shared}; p.set_bind_group(1, g); p.draw(3){end}",
    )
    only_changes = f"{begin}{shared}\nfor _, g, _ in objects: p.set_bind_group(1, g); p.draw(3){end}"
    compare(
        "  against only the calls that change state",
        names,
        f"{begin}for g in groups: pipeline.draw(p, frame, g, vertices=[mesh]){end}",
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
        wgpu=each("c.set_bind_group(1, plain, [i * stride])"),
    )


def main(_):
    device, name, wait = open_device()
    heading(f"Draws ({name})")
    common = {"device": device, "queue": device.queue, "wait": wait, "gpu": gpu}
    frames(device, common)
    dynamic_slots(device, common)
