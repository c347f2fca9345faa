"""A compute shader moves points that pygfx draws: `python samples/pygfx_points.py`."""

import numpy as np
import pygfx as gfx
import wgpu

import codegen

# pygfx packs positions tightly, 12 bytes apart. In an array<vec3f> they would take 16.
swirl = codegen.loads("""
@group(0) @binding(0) var<uniform> dt: f32;
@group(0) @binding(1) var<storage, read_write> positions: array<array<f32, 3>>;

@compute @workgroup_size(64) fn turn(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&positions) { return; }
    let old = vec2(positions[id.x][0], positions[id.x][1]);
    let angle = dt / (0.5 + length(old));  // inner points turn faster
    let moved = mat2x2(cos(angle), sin(angle), -sin(angle), cos(angle)) * old;
    positions[id.x] = array(moved.x, moved.y, 0);
}
""")


class Swirl:
    def __init__(self, canvas, points):
        self.renderer = gfx.WgpuRenderer(canvas)
        positions = gfx.Buffer(np.float32(points), usage=wgpu.BufferUsage.STORAGE)
        material = gfx.PointsMaterial(size=4, color="#fc6")
        self.scene = gfx.Scene()
        self.scene.add(gfx.Background.from_color("#000"))
        self.scene.add(gfx.Points(gfx.Geometry(positions=positions), material))
        self.camera = gfx.OrthographicCamera(2.2, 2.2)

        self.group = swirl.Group0(self.renderer.device, dt=0.02, positions=positions)
        self.turn = swirl.turn.pipeline(self.renderer.device)

    def draw(self):
        self.turn.run(self.group, threads=len(self.group.positions))
        self.renderer.render(self.scene, self.camera)


if __name__ == "__main__":
    from rendercanvas.auto import RenderCanvas, loop

    window = RenderCanvas(size=(600, 600), update_mode="continuous")
    line = np.linspace((-1, 0, 0), (1, 0, 0), 2000)
    window.request_draw(Swirl(window, line).draw)
    loop.run()
