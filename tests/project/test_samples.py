"""The sample programs, against numpy."""

import runpy
import sys

import numpy as np
import pytest
from PIL import Image
from support import ROOT, SAMPLES

import codegen


@pytest.fixture
def sample(here):
    codegen.generate(SAMPLES, "generated")
    yield lambda name, **options: runpy.run_path(
        str(ROOT / "samples" / f"{name}.py"), **options
    )
    for name in [name for name in sys.modules if name.split(".")[0] == "generated"]:
        del sys.modules[name]


def test_demo(sample, capsys):
    sample("demo")
    assert "Params.gravity: expected shape (3,)" in capsys.readouterr().out


def test_simulation(sample, device):
    program, rng = sample("simulate"), np.random.default_rng(1)
    pos, life, attractors = (
        rng.normal(size=(1001, 3)),
        rng.uniform(0, 1, 1001),
        rng.normal(size=(4, 3)),
    )
    params = program["sim"].Params(
        dt=0.05,
        gravity=(0, -9.8, 0),
        damping=0.9,
        attractors=attractors,
        n_attractors=3,
    )
    out = program["simulate"](device, pos, life, params, 10)
    vel = np.zeros_like(pos)
    for _ in range(10):
        vel = (vel + ((0, -9.8, 0) + attractors[:3].sum(0) - 3 * pos) * 0.05) * 0.9
        pos = pos + vel * 0.05
    assert np.allclose(out.particles.pos, pos, atol=1e-4) and np.allclose(
        out.particles.vel, vel, atol=1e-4
    )
    assert (out.count, out.alive) == (1001, (life > 0.5).sum())


def test_lit_scene(sample, aligned_device):
    program = sample("lit_scene")
    image = program["draw"](aligned_device)
    height, width = image.shape[:2]
    assert image.shape == (300, 750, 4) and image.dtype == np.uint8 and width % 64

    # Cast a ray through each pixel at each cube, in the cube's own space.
    y, x = np.mgrid[:height, :width] + 0.5
    lens = program["projection"]()
    rays = np.stack(
        [
            (2 * x / width - 1) / lens[0, 0],
            (1 - 2 * y / height) / lens[1, 1],
            -1 + 0 * x,
        ],
        -1,
    )
    expected = np.broadcast_to(program["BACKGROUND"][:3], rays.shape).copy()
    for model, turn, color in zip(*program["arrange"](), strict=True):
        inverse = np.linalg.inv(model)
        origin, direction = inverse[:3, 3], rays @ inverse[:3, :3].T
        ends = (np.array([-1, 1]).reshape(2, 1, 1, 1) - origin) / direction
        near, far = ends.min(0), ends.max(0)
        normals = -np.sign(direction) * (near == near.max(-1, keepdims=True))
        light = np.maximum(normals @ turn.T @ program["LIGHT"], 0) + program["AMBIENT"]
        hit = near.max(-1) < far.min(-1)
        expected[hit] = (light[..., None] * color)[hit]
    wrong = np.abs(image[..., :3] - 255 * expected.clip(0, 1)).max(-1) > 1.5
    assert wrong.mean() < 0.001  # only edges may differ


def test_lit_scene_saves_a_png(sample, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["lit_scene.py", "out.png"])
    sample("lit_scene", run_name="__main__")
    with Image.open("out.png") as image:
        assert image.size == (750, 300)
