"""Draw tiled, lit cubes and their shadows: `python samples/lit_scene.py out.png`.

It needs pillow, and the bindings from `make demo`.
"""

import sys

import numpy as np
import wgpu
from generated import gpu, shadows, tone
from PIL import Image

WIDTH, HEIGHT = 750, 300  # rows of 3,000 bytes, which a copy must pad to 3,072
SHADOW_SIZE = 2048
LIGHT = np.array([0.35, 0.6, 0.72])
AMBIENT = 0.06
EXPOSURE = 1.8


def cube():
    """Positions and normals of 36 vertices, counter-clockwise from outside."""
    square = np.array([(-1, -1), (1, -1), (1, 1), (-1, -1), (1, 1), (-1, 1)])
    positions, normals = [], []
    for axis in range(3):
        for sign in (1, -1):
            normal, u, v = np.roll(np.eye(3), -axis, 0) * [[sign], [sign], [1]]
            positions += [normal + a * u + b * v for a, b in square]
            normals += [normal] * 6
    return np.array(positions), np.array(normals)


def tiles(side=250):
    """Two light squares and two darker ones."""
    y, x = np.mgrid[:side, :side] * 2 // side
    texels = np.full((side, side, 4), 255, np.uint8)
    texels[x != y, :3] = 205
    return texels


def rotation(yaw, pitch):
    (cy, cp), (sy, sp) = np.cos([yaw, pitch]), np.sin([yaw, pitch])
    about_x = np.array([[1, 0, 0], [0, cp, -sp], [0, sp, cp]])
    return about_x @ np.array([[cy, 0, sy], [0, 1, 0], [-sy, 0, cy]])


def arrange(columns=7, rows=3):
    """Model matrices, their rotations and colours for a grid of cubes and a wall."""
    x, y = (grid.ravel() for grid in np.mgrid[:columns, :rows])
    turns = np.array(
        [rotation(0.3 + 0.2 * a, 0.35 + 0.25 * b) for a, b in zip(x, y, strict=True)]
    )
    models = np.tile(np.eye(4), (len(x), 1, 1))
    models[:, :3, :3] = 0.27 * turns
    models[:, :3, 3] = np.stack([1.1 * (x - columns // 2), y - rows // 2, 0 * x - 9], 1)
    colors = (0.55 + 0.4 * np.cos((0.75 * x + 0.3 * y)[:, None] + [0, 2.1, 4.2])) ** 2
    wall = np.diag([6, 3, 0.1, 1.0])
    wall[2, 3] = -9.7
    return (
        np.r_[models, [wall]],
        np.r_[turns, [np.eye(3)]],
        np.r_[colors, [(0.08, 0.1, 0.16)]],
    )


def projection(focal=5.4, near=1.0, far=20.0):
    depth = far / (near - far)
    return np.array(
        [
            [focal * HEIGHT / WIDTH, 0, 0, 0],
            [0, focal, 0, 0],
            [0, 0, depth, near * depth],
            [0, 0, -1, 0],
        ]
    )


def light_projection(reach=6.0):
    """A box around the scene, seen along the light."""
    ahead = -LIGHT / np.linalg.norm(LIGHT)
    right = np.cross(ahead, (0, 1, 0)) / np.hypot(ahead[0], ahead[2])
    matrix = np.eye(4)
    matrix[:3, :3] = np.array([right, np.cross(right, ahead), ahead / 2]) / reach
    matrix[:3, 3] = (0, 0, 0.5) - matrix[:3, :3] @ (0, 0, -9)
    return matrix


def draw(device):
    (positions, normals), (models, turns, colors) = cube(), arrange()
    corners = shadows.Vertex.from_columns(
        position=positions, normal=normals, tint=(1, 1, 1, 1)
    )
    objects = shadows.Object.from_columns(
        model=models, normal=turns, color=colors, ambient=AMBIENT
    )
    mesh = gpu.Buffer(device, corners)

    size = WIDTH, HEIGHT
    shadow_map = gpu.Texture(device, size=(SHADOW_SIZE,) * 2, format="depth32float")
    scene = gpu.Texture(device, size=size, format="rgba16float", samples=4)
    z = gpu.Texture(device, size=size, format="depth24plus", samples=4)
    hdr = gpu.Texture(device, size=size, format="rgba16float")
    picture = gpu.Texture(device, size=size, format="rgba8unorm-srgb")

    filters = dict.fromkeys(("mag_filter", "min_filter", "mipmap_filter"), "linear")
    # One group serves two passes, though the first draws into its shadow map.
    frame = shadows.Group0(
        device,
        camera=shadows.Camera(view_proj=projection(), light_dir=LIGHT),
        light_proj=light_projection(),
        shadow_map=shadow_map,
        compare=device.create_sampler(compare="less"),
        tiles=gpu.Texture(device, tiles(), format="rgba8unorm-srgb", mipmaps=True),
        repeat=device.create_sampler(
            address_mode_u="repeat", address_mode_v="repeat", **filters
        ),
    )
    each = shadows.Group1(device, obj=objects)
    exposed = tone.Group0(device, hdr=hdr, exposure=EXPOSURE)

    # The shadow pass reads only the positions, from the same mesh.
    casting = shadows.render_pipeline(
        device,
        vertex=shadows.from_light,
        fragment=None,
        buffers=[shadows.Vertex],
        depth=shadow_map,
    )
    shading = shadows.render_pipeline(
        device,
        vertex=shadows.from_camera,
        fragment=shadows.shade,
        targets=[scene],
        depth=z,
        primitive={"cull_mode": "back"},
    )
    mapping = tone.render_pipeline(device, targets=[picture])

    with gpu.render_pass(device, depth=shadow_map) as render_pass:
        for i in range(len(objects)):
            casting.draw(render_pass, frame, each, obj=i, vertices=[mesh])
    with gpu.render_pass(device, color=scene, resolve=hdr, depth=z) as render_pass:
        for i in range(len(objects)):
            shading.draw(render_pass, frame, each, obj=i, vertices=[mesh])
    with gpu.render_pass(device, color=picture) as render_pass:
        mapping.draw(render_pass, exposed, count=3)
    return picture.read()


if __name__ == "__main__":
    image = draw(wgpu.gpu.request_adapter_sync().request_device_sync())
    Image.fromarray(image).save(sys.argv[1] if sys.argv[1:] else "lit_scene.png")
