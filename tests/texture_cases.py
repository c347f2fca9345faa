"""Uses of textures, each of which says whether it got the right texels.

As a program, it prints each outcome on the default adapter as JSON. With the argument
`unchecked`, the runtime's checks for OpenGL are off.
"""

import json
import sys
from functools import partial
from typing import NamedTuple

import numpy as np
import wgpu

import codegen
from codegen.runtime import gpu
from codegen.runtime.gpu.textures import opengl

SHADER = """@group(0) @binding(0) var t: %s;
@group(0) @binding(1) var s: sampler;
@group(0) @binding(2) var<storage, read_write> texel: vec4f;
@compute @workgroup_size(1) fn main() { texel = round(255 * %s); }"""
COVER = """@vertex fn vs(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4f(f32(i & 1) * 4 - 1, f32(i >> 1) * 4 - 1, 0, 1);
}
@fragment fn fs() -> @location(0) vec4f { return vec4f(1); }"""
STORAGE = "texture_storage_%s<rgba8unorm, read>"
UP = "vec3f(0.1, 1, 0.1)"  # texel (2, 2) of the third face


def filled(device, *shape, **keywords):
    texels = np.random.default_rng(0).integers(1, 255, (*shape, 4), np.uint8)
    return texels, gpu.Texture(device, texels, **keywords)


def seen(texture, type_, expression):
    m = codegen.loads(SHADER % (type_, expression))
    device = texture.device
    group = m.Group0(device, t=texture, s=device.create_sampler(), texel=(0, 0, 0, 0))
    m.main.pipeline(device).run(group, threads=1)
    return group.texel.read()


class Access(NamedTuple):
    """How a shader declares the texture `t`, and takes a texel from it."""

    type_: str
    expression: str


def bound(shape, access, expects, layer=None, **keywords):
    """The shader must see the texel at the index `expects` of the whole array."""

    def case(device):
        texels, texture = filled(device, *shape, **keywords)
        found = seen(texture.view(layer=layer), *access)
        return np.array_equal(found, texels[expects])

    return case


def read(shape, **keywords):
    def case(device):
        texels, texture = filled(device, *shape, **keywords)
        last = texture.view(layer=shape[0] - 1).read()
        return np.array_equal(last, texels[-1])

    return case


def copied(shape, **keywords):
    def case(device):
        texels, texture = filled(device, *shape, **keywords)
        return np.array_equal(texture.copy().read(), texels)

    return case


def read_back(format, texels):
    return lambda device: np.array_equal(
        gpu.Texture(device, texels, format=format).read(), texels
    )


def mipmaps(device, layers):
    texels = np.full((layers, 4, 4, 4), 9, np.uint8)
    texture = gpu.Texture(device, texels, mipmaps=True)
    if layers == 6:
        found = seen(texture, "texture_cube<f32>", f"textureSampleLevel(t,s,{UP},2)")
    else:
        found = seen(texture, "texture_2d_array<f32>", "textureLoad(t,vec2(0),1,2)")
    return (found == 9).all()


def level_as_storage(device):
    _, texture = filled(device, 4, 4, mipmaps=True)
    seen(texture.view(mip_level=0), "texture_2d<f32>", "textureLoad(t, vec2(0), 0)")
    level = texture.view(mip_level=1)
    found = seen(level, STORAGE % "2d", "textureLoad(t, vec2(0))")
    return np.array_equal(found, level.read()[0, 0])


def red_samples(device, **keywords):
    texture = partial(gpu.Texture, device, size=(2, 2), format="rgba8unorm")
    many, resolved = texture(samples=4, **keywords), texture()
    with gpu.render_pass(device, color=many, resolve=resolved, clear=(1, 0, 0, 1)):
        pass
    return many, resolved


def resolved(device, **keywords):
    return red_samples(device, **keywords)[1].read()[0, 0, 0] == 255


def resolved_past_the_scissor(device):
    many, resolved = red_samples(device)
    paint = codegen.loads(COVER).render_pipeline(device, targets=[many])
    with gpu.render_pass(device, color=many, resolve=resolved) as render_pass:
        for x in 0, 1:
            render_pass.set_scissor_rect(x, 0, 1, 2)
            paint.draw(render_pass, count=3)
    return (resolved.read() == 255).all()


def bound_samples(device):
    many, _ = red_samples(device)
    type_ = "texture_multisampled_2d<f32>"
    return seen(many, type_, "textureLoad(t, vec2(0), 3)")[0] == 255


def copied_samples(device):
    many, resolved = red_samples(device)
    resolved.clear()
    with gpu.render_pass(device, color=many.copy(), resolve=resolved, clear=None):
        pass
    return resolved.read()[0, 0, 0] == 255


def copied_depth(device):
    z = gpu.Texture(device, size=(2, 2), format="depth32float")
    with gpu.render_pass(device, depth=z, clear_depth=1):
        pass
    return seen(z.copy(), "texture_2d<f32>", "textureLoad(t, vec2(0), 0)")[0] == 255


ARRAY = Access("texture_2d_array<f32>", "textureLoad(t, vec2(3, 1), 1, 0)")
STORAGE_ARRAY = Access(STORAGE % "2d_array", "textureLoad(t, vec2(3, 1), 1)")
PLANE = Access("texture_2d<f32>", "textureLoad(t, vec2(3, 1), 0)")
CUBE = Access("texture_cube<f32>", f"textureSampleLevel(t, s, {UP}, 0)")
CUBES = Access("texture_cube_array<f32>", f"textureSampleLevel(t, s, {UP}, 0, 0)")
VOLUME = Access("texture_3d<f32>", "textureLoad(t, vec3(3, 1, 2), 0)")
STORAGE_VOLUME = Access(STORAGE % "3d", "textureLoad(t, vec3(3, 1, 2))")
FIRST_LAYER = Access("texture_2d_array<f32>", "textureLoad(t, vec2(3, 1), 0, 0)")
STORAGE_PLANE = Access(STORAGE % "2d", "textureLoad(t, vec2(3, 1))")
LINE = Access("texture_1d<f32>", "textureLoad(t, 3, 0)")
STORAGE_LINE = Access(STORAGE % "1d", "textureLoad(t, 3)")
RIGHT_ON_OPENGL = {
    "plane": bound((2, 4), PLANE, expects=(1, 3)),
    "array": bound((3, 2, 4), ARRAY, expects=(1, 1, 3)),
    "six oblong layers": bound((6, 2, 4), ARRAY, expects=(1, 1, 3)),
    "cube": bound((6, 4, 4), CUBE, expects=(2, 2, 2)),
    "cubes": bound((12, 4, 4), CUBES, expects=(2, 2, 2)),
    "volume": bound((3, 2, 4), VOLUME, expects=(2, 1, 3), dimension="3d"),
    "line as storage": bound((4,), STORAGE_LINE, expects=3, dimension="1d"),
    "layer as storage": bound((3, 2, 4), STORAGE_PLANE, expects=(0, 1, 3), layer=0),
    "cube as storage": bound((6, 4, 4), STORAGE_ARRAY, expects=(1, 1, 3)),
    "read a layer": read((3, 2, 4)),
    "copy a plane": copied((2, 4)),
    "copy an array": copied((3, 2, 4)),
    "mipmaps of an array": partial(mipmaps, layers=2),
}  # fmt: skip
MENDED_ON_OPENGL = {
    "resolve": resolved,
    "resolve past the scissor": resolved_past_the_scissor,
}
WRONG_ON_OPENGL = {
    "line": bound((4,), LINE, expects=3, dimension="1d"),
    "plane as array": bound((2, 4), FIRST_LAYER, expects=(1, 3)),
    "layer as plane": bound((3, 2, 4), PLANE, expects=(0, 1, 3), layer=0),
    "later layers": bound((3, 2, 4), ARRAY, expects=(2, 1, 3), layer=range(1, 3)),
    "later layers as storage": bound((3, 2, 4), STORAGE_ARRAY, expects=(2, 1, 3), layer=range(1, 3)),
    "cube as array": bound((6, 4, 4), ARRAY, expects=(1, 1, 3)),
    "cube as cubes": bound((6, 4, 4), CUBES, expects=(2, 2, 2)),
    "volume as storage": bound((3, 2, 4), STORAGE_VOLUME, expects=(2, 1, 3), dimension="3d"),
    "level as storage": level_as_storage,
    "read a cube": read((6, 4, 4)),
    "read cubes": read((12, 4, 4)),
    "read a slice": read((3, 2, 4), dimension="3d"),
    "copy a volume": copied((3, 2, 4), dimension="3d"),
    "copy depth": copied_depth,
    "mipmaps of a cube": partial(mipmaps, layers=6),
    "read blocks": read_back("bc1-rgba-unorm", np.full((1, 1, 8), 7, np.uint8)),
    "resolve with a usage": partial(resolved, usage="COPY_SRC"),
    "bind samples": bound_samples,
    "copy samples": copied_samples,
}  # fmt: skip
WRONG_BY_DRIVER = {
    "read snorm": read_back("r8snorm", np.full((2, 4), -7, np.int8)),
}
CASES = RIGHT_ON_OPENGL | MENDED_ON_OPENGL | WRONG_ON_OPENGL | WRONG_BY_DRIVER


def outcome(case, device):
    try:
        return "right" if case(device) else "wrong"
    except ValueError as error:
        return "refused" if "OpenGL backend" in str(error) else str(error)


if __name__ == "__main__":
    if "unchecked" in sys.argv:
        opengl.backend = lambda _: "another"
    adapter = wgpu.gpu.request_adapter_sync()
    device = adapter.request_device_sync(required_features=["texture-compression-bc"])
    print(json.dumps({name: outcome(case, device) for name, case in CASES.items()}))
