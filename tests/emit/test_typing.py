"""mypy and pyright accept the documented calls, and reject exactly the wrong lines."""

import pytest
from checkers import mypy_errors, pyright_errors
from support import ROOT, SAMPLES, code_blocks, write_files

import codegen

SHADER = """
struct Light { color: vec3f }
struct Rig { main: Light, lights: array<Light, 2>, grid: array<array<Light, 2>, 2>, bones: array<mat4x4f, 2>, ids: array<u32, 2> }
const SUN = Light(vec3f(1));
const GRID = array(array(SUN, SUN), array(SUN, SUN));
const TURN = mat2x2f(0, 1, -1, 0);
"""
PROGRAM = """
import copy
import dataclasses
from typing import Any, assert_type

import numpy as np
from pyglm import glm

from generated import particles as sim, rig, scene

camera = scene.Camera(view_proj=np.eye(4), light_dir=(0, 0, 1))
camera = scene.Camera(view_proj=glm.mat4(), light_dir=glm.vec3())
camera.view_proj = [[1, 0, 0, 0.5]] * 4
camera.view_proj = [np.zeros(4)] * 4
camera.view_proj[0, 3] = 2
camera.light_dir = np.zeros(3)
assert_type(camera.view_proj, np.ndarray[Any, Any])
assert_type(dataclasses.replace(camera, light_dir=[1, 0, 0]), scene.Camera)
assert_type(scene.Camera.unpack(camera.pack()).light_dir[0], float)
scene.Camera(view_proj="text")  # error
scene.Camera(view_proj=1.0)  # error
scene.Camera(view_proj=[1.0] * 16)  # error
scene.Camera(view_proj=None)  # error
scene.Camera(light_dir="xyz")  # error
scene.Camera(np.eye(4))  # error
camera.view_proj = "text"  # error
print(camera.view_proj.transposed)  # error

p = sim.Params(dt=0.1, gravity=np.zeros(3), attractors=[(0, 0, 0)] * 4)
p.attractors[0] = (1, 2, 3)
p.attractors = [glm.vec3()] * 4
p.pack_into(bytearray(256), 16)
print(sim.Params.layout.offsets["dt"], sim.Params.dtype.names, sim.Params.ctype())
p = sim.Params(dt=np.float32(1), n_attractors=np.int64(1), gravity=(np.float32(1), 0, np.uint8(1)))
p.dt = np.float16(1)
p.dt += 1
p.pack_into(bytearray(256), np.int64(16))
assert_type((p.dt, p.n_attractors), tuple[float, int])
print(sim.Particle.zeros(np.uint32(4)), dataclasses.replace(p, dt=np.float32(2)))
sim.Particle.from_columns(pos=np.concatenate([np.zeros((2, 3)), np.ones((2, 3))]))
sim.Params(n_attractors=np.float32(1))  # error
sim.Params(dtt=1)  # error
sim.Params(n_attractors=1.5)  # error
sim.Params(gravity=1.5)  # error
sim.Params(attractors="text")  # error
sim.Params(attractors=[["a"]])  # error

a = sim.Particle.from_columns(pos=np.zeros((4, 3)), life=1.0, vel=(0, 0, 1), id=range(4))
a = sim.Particle.from_items(sim.Particle(id=i) for i in range(4))
a = sim.Particle.from_items(a.raw)
a = sim.Particle.from_columns(**a.to_columns())
a = sim.Particle.from_buffer(bytearray(48))
a.life = [1, 2, 3, 4]
a.life = np.float32(1)
a.life *= 2
a.pos[:, 1] += 2
a.vel[a.life > 0.5] = 0
a[3].vel = (0, 1, 0)
a[3].life = a.pos.sum() + a[1:].vel[0, 0]
a[1:] = sim.Particle(id=7)
a[:2] = [a[1], copy.copy(a[0])]
a[:] = a[np.argsort(a.life)]
assert_type(a[a.life > 0].copy(), sim.ParticleArray)
assert_type(next(iter(a)), sim.Particle)
print(np.concatenate([a, a]), np.asarray(a))
print(a.lfie)  # error
a[0].lfie = 1  # error
a[1:].lfie = 1  # error
a.life = "text"  # error
a.life = a  # error
a[0] = camera  # error
a[:] = scene.Object.zeros(4)  # error
sim.Particle.from_columns(lfie=1)  # error
sim.Particle.from_columns(life="text")  # error
sim.Particle.from_items([camera])  # error

state = sim.State(count=len(a), particles=a)
state.particles = [sim.Particle(), a[0]]
state.particles.life = 1.0
state.particles[3].vel = (0, 1, 0)
assert_type(state.particles, sim.ParticleArray)
sim.State(particles=scene.Object.zeros(1))  # error
sim.State(particles=[camera])  # error
sim.State(particles=sim.Particle())  # error
sim.State(particles="text")  # error

r = rig.Rig(main=rig.SUN, grid=[[rig.SUN] * 2] * 2, bones=[glm.mat4()] * 2, ids=(1, 2))
r.lights = rig.GRID
rigs = rig.Rig.from_columns(main=rig.Light.zeros(3), lights=[rig.SUN] * 2)
rigs.main = rig.SUN
rigs.main.color = (1, 1, 1)
print(rig.TURN.T)
rig.Rig(main=camera)  # error
rigs.main = camera  # error
rigs.main.colour = (1, 1, 1)  # error
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("typing")
    blocks = code_blocks(ROOT / "docs" / "types.md")
    examples = (code for language, code in blocks if language == "python")
    documented = "".join(code for code in examples if "import codegen" not in code)
    files = {"rig.wgsl": SHADER, "user.py": PROGRAM, "documented.py": documented}
    write_files(folder, files)
    codegen.generate([SAMPLES, folder / "rig.wgsl"], folder / "generated")
    return folder


@pytest.mark.parametrize("errors_in", [mypy_errors, pyright_errors])
def test_exactly_the_wrong_lines_are_rejected(folder, errors_in):
    errors = errors_in(
        folder, "user.py", "documented.py", "generated/particles.py", "generated/rig.py"
    )
    assert [error for error in errors if not error[0].endswith("user.py")] == []
    lines = PROGRAM.split("\n")
    rejected = {lines[int(number) - 1] for _, number, _ in errors}
    assert rejected == {line for line in lines if line.endswith("# error")}, errors
