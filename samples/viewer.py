"""Show a shader in a window, and reload it at each save: `python samples/viewer.py`.

It needs rendercanvas, and a window library such as glfw.
"""

import time
from pathlib import Path

import watchfiles
import wgpu

import codegen
from codegen.runtime import gpu


class Viewer:
    def __init__(self, canvas, device, path):
        self.device = device
        self.path = Path(path)
        self.context = canvas.get_context("wgpu")
        self.format = self.context.get_preferred_format(device.adapter)
        self.context.configure(device=device, format=self.format)
        self.start = time.perf_counter()
        self.edits = watchfiles.watch(
            self.path.parent, step=1, rust_timeout=1, yield_on_timeout=True
        )
        next(self.edits)  # starts watching
        self.load()

    def load(self):
        shader = codegen.load(self.path)
        group = shader.Group0(self.device, view=shader.View())
        pipeline = shader.render_pipeline(self.device, targets=[self.format])
        # A valid shader may still not fit this program. A trial frame finds that out.
        trial = gpu.Texture(self.device, size=(1, 1), format=self.format)
        self.paint(trial, group, pipeline)
        gpu.wait(self.device)
        self.group = group
        self.pipeline = pipeline

    def reload(self):
        try:
            self.load()
        except (ValueError, TypeError, AttributeError, codegen.UsageError) as error:
            print(error)  # the last good shader keeps running

    def paint(self, target, group, pipeline):
        seconds = time.perf_counter() - self.start
        group.view.write(size=target.size[:2], seconds=seconds)
        with gpu.render_pass(self.device, color=target) as render_pass:
            pipeline.draw(render_pass, group, count=3)

    def draw(self):
        if next(self.edits):
            self.reload()
        # After a resize, the canvas gives a texture of the new size.
        self.paint(self.context.get_current_texture(), self.group, self.pipeline)


if __name__ == "__main__":
    from rendercanvas.auto import RenderCanvas, loop

    window = RenderCanvas(size=(800, 500), update_mode="continuous")
    device = wgpu.gpu.request_adapter_sync().request_device_sync()
    viewer = Viewer(window, device, Path(__file__).with_suffix(".wgsl"))
    window.request_draw(viewer.draw)
    loop.run()
