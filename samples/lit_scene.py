"""Draw lit cubes from dynamic slots: `python samples/lit_scene.py out.png`."""

import sys

import numpy as np
import wgpu
from generated import gpu, scene
from PIL import Image

WIDTH, HEIGHT = 750, 300  # rows of 3,000 bytes, which a copy must pad to 3,072
BACKGROUND = (0.07, 0.08, 0.11, 1.0)
LIGHT = np.array([0.35, 0.6, 0.72])
AMBIENT = 0.18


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


def rotation(yaw, pitch):
    (cy, cp), (sy, sp) = np.cos([yaw, pitch]), np.sin([yaw, pitch])
    about_x = np.array([[1, 0, 0], [0, cp, -sp], [0, sp, cp]])
    return about_x @ np.array([[cy, 0, sy], [0, 1, 0], [-sy, 0, cy]])


def arrange(columns=7, rows=3):
    """Model matrices, their rotations and colours for a grid of cubes."""
    x, y = (grid.ravel() for grid in np.mgrid[:columns, :rows])
    turns = np.array(
        [rotation(0.3 + 0.2 * a, 0.35 + 0.25 * b) for a, b in zip(x, y, strict=True)]
    )
    models = np.tile(np.eye(4), (len(x), 1, 1))
    models[:, :3, :3] = 0.27 * turns
    models[:, :3, 3] = np.stack([1.1 * (x - columns // 2), y - rows // 2, 0 * x - 9], 1)
    colors = 0.55 + 0.4 * np.cos((0.75 * x + 0.3 * y)[:, None] + [0, 2.1, 4.2])
    return models, turns, colors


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


def draw(device):
    (positions, normals), (models, turns, colors) = cube(), arrange()
    corners = scene.Vertex.from_columns(
        position=positions, normal=normals, tint=(1, 1, 1, 1)
    )
    objects = scene.Object.from_columns(
        model=models, normal=turns, color=colors, ambient=AMBIENT
    )
    vertices = gpu.Buffer(device, corners)
    frame = scene.Group0(
        device, camera=scene.Camera(view_proj=projection(), light_dir=LIGHT)
    )
    each = scene.Group1(device, obj=objects)
    pipeline = scene.render_pipeline(
        device, targets=["rgba8unorm"], primitive={"cull_mode": "back"}
    )

    target = device.create_texture(
        size=(WIDTH, HEIGHT, 1), format="rgba8unorm", usage="RENDER_ATTACHMENT|COPY_SRC"
    )
    clear = {"load_op": "clear", "store_op": "store", "clear_value": BACKGROUND}
    encoder = device.create_command_encoder()
    render_pass = encoder.begin_render_pass(
        color_attachments=[{"view": target.create_view(), **clear}]
    )
    render_pass.set_pipeline(pipeline.raw)
    render_pass.set_vertex_buffer(0, vertices.raw)
    frame.set(render_pass)
    for i in range(len(objects)):
        each.set(render_pass, obj=i)
        render_pass.draw(len(corners))
    render_pass.end()
    device.queue.submit([encoder.finish()])
    return gpu.read_texture(device, target)


if __name__ == "__main__":
    image = draw(wgpu.gpu.request_adapter_sync().request_device_sync())
    Image.fromarray(image).save(sys.argv[1] if sys.argv[1:] else "lit_scene.png")
