"""mypy and pyright accept the GPU pages' programs, and reject the lines marked so."""

import pytest
from checkers import mypy_errors, pyright_errors
from support import ROOT, SAMPLES, code_blocks, write_files

import codegen

SHADER = """@group(0) @binding(0) var<uniform> k: f32;
@group(0) @binding(1) var<uniform> turn: mat2x2f;
@group(0) @binding(2) var<storage> xs: array<vec3f>;
@group(0) @binding(3) var<storage> cells: array<Cell>;
struct Cell { v: u32 }
override gain = 1.0;
@group(0) @binding(4) var picture: texture_2d<f32>;
@group(1) @binding(0) var<uniform> slot: f32; // codegen: dynamic
var<immediate> step: f32;
@compute @workgroup_size(1) fn cs() { _ = slot + step; }
@fragment fn fs() { _ = k + turn[0].x + xs[0].x + f32(cells[0].v); }"""
PROGRAM = """
import numpy as np
import wgpu
from generated import bare, gpu, particles as sim, scene

device = wgpu.gpu.request_adapter_sync().request_device_sync()
camera, items = scene.Camera(), sim.Particle.zeros(4)
group = sim.Group0(device, params=sim.Params(), state=gpu.zeros(4))
group = group.replace(params=device.create_buffer(size=112, usage="UNIFORM"))
sim.Group0(device, params={"buffer": group.params.raw}, state=group.state.resized(8))
sim.Group0(device, params=camera, state=group.state)  # error
sim.Group0(device, params=gpu.Buffer(device, camera), state=group.state)  # error
group.replace(state=group.params)  # error
group.replace(sate=group.state)  # error

group.params.write(sim.Params())
group.params.write(dt=0.5)
group.state.write(items, start=0)
group.params.write(camera)  # error
group.params.write(group.state)  # error
buffer = gpu.Buffer(device, items)
buffer.write([sim.Particle()], start=1)
buffer.write(sim.Particle(), start=1)
buffer[:2].write(buffer[2:])
buffer.write(scene.Camera.zeros(4))  # error
buffer.write(camera, start=1)  # error
print(buffer[1:].read().lfie)  # error

group.state.at.alive = 0
group.state.at.particles[3].vel = (0, 1, 0)
group.state.at.particles.life = 1.0
print(group.state.at.particles.pos.mean())
group.state.at.alvie = 0  # error
group.state.at.alive = 0.5  # error
group.state.at.particles[3].vel = 1.0  # error
group.state.at.particles[3] = camera  # error
group.state.at.particles.lfie = 1.0  # error

plain = bare.Group0(device, k=1, turn=[[1, 0], [0, 1]], xs=np.zeros((2, 3)), cells=[bare.Cell()])
plain.k.write(plain.k.read() + 1)
plain.xs.write([(1, 2, 3)], start=1)
plain.xs.at[0] = plain.turn.read().sum()
bare.Group0(device, k=1, turn=np.eye(2), xs=gpu.Buffer(device, np.zeros((2, 3), "f4")), cells=plain.cells)
print(plain.xs.at - 1, plain.xs.at[0] - 1)  # error
print(np.asarray(plain.xs).sum(), plain.xs.shape, plain.xs.at.shape)
bare.Group0(device, k=np.float32(1), turn=np.eye(2), xs=gpu.zeros(np.int64(2)), cells=plain.cells.resized(np.int32(2)))
plain.xs.write([(1, 2, 3)], start=np.int64(1))
sim.advance.pipeline(device, WG=np.uint32(8)).run(group, threads=np.int64(1))
bare.fs.with_overrides(gain=np.float32(2))
plain.replace(cells=items)  # error
plain.replace(xs="text")  # error
plain.k.write(camera)  # error
scene.Group1(device, obj=scene.Object())
scene.Group1(device, obj=items)  # error

scene.render_pipeline(device, fragment=bare.fs.with_overrides(gain=2), groups=[scene.Group0])
scene.render_pipeline(device, buffers=[scene.Vertex, gpu.instances(sim.State, position="pos")])
scene.render_pipeline(device, buffers=[items])  # error
bare.fs.with_overrides(gian=2)  # error
bare.fs.with_overrides(gain="2")  # error
sim.advance.pipeline(device).run(group, indirect=group.state.at)
sim.advance.pipeline(device).run(group, thread=1)  # error
sim.advance.pipeline(device, WGG=1)  # error
bare.cs.pipeline(device).run(slot=1, step=0.5, threads=1)
bare.cs.pipeline(device).run(solt=1, threads=1)  # error
bare.cs.pipeline(device).run(slot=0.5, threads=1)  # error

image = gpu.Texture(device, np.zeros((2, 2, 4), "u1"), mipmaps=True).view(mip_level=1)
plain.replace(picture=image).replace(picture=np.eye(2)).replace(picture=gpu.zeros((2, 2)))
plain.replace(picture="a.png")  # error
gpu.Texture(device, size=(2, 2), fromat="r8unorm")  # error
lit = scene.render_pipeline(device, targets=[image], depth="depth32float", primitive={})
scene.render_pipeline(device, primitve={})  # error
scene.render_pipeline(device, gain=2)  # error
with gpu.render_pass(device, color=[image], clear=None) as ours, gpu.batch(device) as batch:
    lit.draw(ours, vertices=[buffer], obj=np.int64(1), base_vertex=3, count=range(3))
    ours.set_scissor_rect(0, 0, 1, 1)
    lit.draw(ours, instance_count=2)  # error
    lit.set(ours, ojb=1)  # error
    ours.set_scisor_rect(0, 0, 1, 1)  # error
    gpu.render_pass(device, colour=image)  # error
    batch.render_pass(color=image, clear=(0, 0, 0, 1))
    batch.render_pass(colour=image)  # error
"""
# Only pyright reads wgpu's annotations.
OF_WGPU = "print(group.params.raw.szie, group.raw.lable)  # error\n"


@pytest.mark.parametrize("errors_in", [mypy_errors, pyright_errors])
def test_exactly_the_wrong_lines_are_rejected(tmp_path, errors_in):
    files = {
        "bare.wgsl": SHADER,
        "user.py": PROGRAM + (OF_WGPU if errors_in is pyright_errors else ""),
    }
    for page in ("gpu", "rendering", "raw-wgpu"):
        blocks = code_blocks(ROOT / "docs" / f"{page}.md")
        files[f"{page.replace('-', '_')}_page.py"] = "".join(
            code for language, code in blocks if language == "python"
        )
    files["mypy.ini"] = "[mypy]\n[mypy-wgpu.*]\nignore_missing_imports = true"
    write_files(tmp_path, files)
    codegen.generate([SAMPLES, tmp_path / "bare.wgsl"], tmp_path / "generated")
    pages = [name for name in files if name.endswith("_page.py")]
    errors = errors_in(tmp_path, "user.py", *pages, "generated/bare.py")
    assert [error for error in errors if not error[0].endswith("user.py")] == []
    lines = files["user.py"].split("\n")
    rejected = {lines[int(number) - 1] for _, number, _ in errors}
    assert rejected == {line for line in lines if line.endswith("# error")}, errors
