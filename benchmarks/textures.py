"""Dispatches, passes and transfers on textures, against plain wgpu-py."""

from itertools import pairwise

import numpy as np

import codegen
from codegen.runtime import gpu

from .device import BEGIN, END, open_device, target
from .timing import compare, heading

BLUR = """@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var result: texture_storage_2d<r32float, write>;
@group(0) @binding(2) var<uniform> k: f32;
@compute @workgroup_size(8, 8) fn step(@builtin(global_invocation_id) id: vec3u) {
    textureStore(result, id.xy, textureLoad(source, id.xy, 0) * 0.5 + k);
}"""
FILTER = """@group(0) @binding(0) var source: texture_2d<f32>;
@vertex fn vs(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4f(f32(i & 1) * 4 - 1, f32(i >> 1) * 4 - 1, 0, 1);
}
@fragment fn fs(@builtin(position) at: vec4f) -> @location(0) vec4f {
    return textureLoad(source, vec2u(at.xy), 0) + 0.1;
}"""


def plain_texture(device, side, format, usage):
    usage = f"TEXTURE_BINDING|COPY_SRC|COPY_DST|{usage}"
    return device.create_texture(size=(side, side, 1), format=format, usage=usage)


def bind(device, pipeline, *resources):
    entries = [{"binding": n, "resource": each} for n, each in enumerate(resources)]
    layout = pipeline.get_bind_group_layout(0)
    return device.create_bind_group(layout=layout, entries=entries)


def dispatches(device, common):
    m = codegen.loads(BLUR)
    module = device.create_shader_module(code=BLUR)
    plain = device.create_compute_pipeline(layout="auto", compute={"module": module})
    a, b = (
        plain_texture(device, 64, "r32float", "STORAGE_BINDING").create_view()
        for _ in range(2)
    )
    uniform = device.create_buffer(size=4, usage="UNIFORM|COPY_DST")
    there = m.Group0(device, source=np.zeros((64, 64)), result=gpu.zeros((64, 64)), k=0)
    names = {
        **common,
        "step": m.step.pipeline(device),
        "k": there.k,
        "groups": [there, there.replace(source=there.result, result=there.source)] * 30,
        "plain": plain,
        "uniform": uniform,
        "value": np.zeros(1, "f4"),
        "bound": [
            bind(device, plain, *p, {"buffer": uniform}) for p in ((a, b), (b, a))
        ]
        * 30,
    }
    compare(
        "60 dispatches on storage textures",
        names,
        "for i, g in enumerate(groups): k.write(i); step.run(g, threads=(64, 64))\nwait()",
        target(device, 5),
        wgpu="for i, g in enumerate(bound): value[0] = i; "
        f"queue.write_buffer(uniform, 0, value); {BEGIN}; c.set_pipeline(plain); "
        f"c.set_bind_group(0, g); c.dispatch_workgroups(8, 8); {END}\nwait()",
    )


def passes(device, common):
    m = codegen.loads(FILTER)
    module = device.create_shader_module(code=FILTER)
    plain = device.create_render_pipeline(
        layout="auto",
        vertex={"module": module},
        fragment={"module": module, "targets": [{"format": "rgba16float"}]},
    )
    views = [
        plain_texture(device, 64, "rgba16float", "RENDER_ATTACHMENT").create_view()
        for _ in range(11)
    ]
    ours = [gpu.Texture(device, size=(64, 64), format="rgba16float") for _ in views]
    names = {
        **common,
        "paint": m.render_pipeline(device, targets=ours[:1]),
        "chain": [(m.Group0(device, source=a), b) for a, b in pairwise(ours)],
        "plain": plain,
        "by_hand": [(bind(device, plain, a), b) for a, b in pairwise(views)],
    }
    compare(
        "a frame of ten passes",
        names,
        "for g, t in chain:\n"
        " with gpu.render_pass(device, color=t) as p: paint.draw(p, g, count=3)\nwait()",
        target(device, 1),
        wgpu="e = device.create_command_encoder()\n"
        "for g, v in by_hand: p = e.begin_render_pass(color_attachments=[{'view': v, "
        "'load_op': 'clear', 'store_op': 'store'}]); p.set_pipeline(plain); "
        "p.set_bind_group(0, g); p.draw(3); p.end()\nqueue.submit([e.finish()]); wait()",
    )


def transfers(device, common):
    for side, label in (
        (16, "1 KiB"),
        (128, "64 KiB"),
        (1024, "4 MiB"),
        (4096, "64 MiB"),
    ):
        texels = np.ones((side, side, 4), "u1")
        names = {
            **common,
            "np": np,
            "texels": texels,
            "ours": gpu.Texture(device, texels),
            "info": {
                "texture": plain_texture(
                    device, side, "rgba8unorm", "RENDER_ATTACHMENT"
                )
            },
            "rows": {"bytes_per_row": 4 * side},
            "size": (side, side, 1),
        }
        floor = target(device, 1.5 if side == 4096 else 0.95)
        compare(
            f"write a texture, {label}",
            names,
            "ours.write(texels); wait()",
            floor,
            wgpu="queue.write_texture(info, texels, rows, size); wait()",
        )
        compare(
            f"read a texture, {label}",
            names,
            "ours.read()",
            floor,
            wgpu="np.frombuffer(queue.read_texture(info, rows, size), 'u1')",
        )
    names["texels"] = texels[:2048, :2048].copy()
    for name, mipmaps in ("chain", True), ("plain", False):
        names[name] = gpu.Texture(
            device, size=(2048, 2048), format="rgba8unorm-srgb", mipmaps=mipmaps
        )
    names["big"] = gpu.Texture(
        device, size=(4096, 4096), format="rgba8unorm-srgb", mipmaps=True
    )
    compare(
        "write 2,048 x 2,048 sRGB with mipmaps",
        names,
        "chain.write(texels); wait()",
        upload_alone="plain.write(texels); wait()",
    )
    compare("generate_mipmaps for those", names, "chain.generate_mipmaps(); wait()")
    compare(
        "one texel of 4,096 x 4,096 with mipmaps",
        names,
        "big.write(texels[:1, :1], origin=(99, 99)); wait()",
    )
    compare(
        "32 tiles of 64 x 64 with mipmaps",
        names,
        "[chain.write(texels[:64, :64], origin=(64 * n, 64)) for n in range(32)]; wait()",
    )


def main(_):
    device, name, wait = open_device()
    heading(f"Textures ({name})")
    common = {"device": device, "queue": device.queue, "gpu": gpu, "wait": wait}
    for part in dispatches, passes, transfers:
        part(device, common)
