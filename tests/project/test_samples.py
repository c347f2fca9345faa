"""The sample programs, against numpy."""

import runpy
import sys
import time

import numpy as np
import pytest
from PIL import Image
from rendercanvas.offscreen import RenderCanvas
from support import ROOT, SAMPLES

import codegen


@pytest.fixture(params=[False, True], ids=["installed", "standalone"])
def sample(here, request):
    codegen.generate(SAMPLES, "generated", standalone=request.param)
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


@pytest.mark.parametrize("count", [1, 64, 65, 300_001])
def test_prefix_sum(sample, device, count):
    numbers = np.random.default_rng(count).integers(1000, size=count)
    assert np.array_equal(
        sample("prefix_sum")["prefix_sum"](device, numbers), numbers.cumsum()
    )


def test_lit_scene(sample, aligned_device):
    program = sample("lit_scene")
    image = program["draw"](aligned_device)
    height, width = image.shape[:2]
    assert image.shape == (300, 750, 4) and image.dtype == np.uint8 and width % 64

    # Cast a ray through each pixel at each cube, and then one to the light.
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
    models, turns, colors = program["arrange"]()

    def cast(origins, directions, model):
        """The distance to a cube, and its normal there, in the cube's own space."""
        inverse = np.linalg.inv(model)
        origin = origins @ inverse[:3, :3].T + inverse[:3, 3]
        direction = directions @ inverse[:3, :3].T
        ends = (np.array([-1, 1]).reshape(2, 1, 1, 1) - origin) / direction
        near, far = ends.min(0), ends.max(0)
        normals = -np.sign(direction) * (near == near.max(-1, keepdims=True))
        hits = (near.max(-1) > 0) & (near.max(-1) < far.min(-1))
        return np.where(hits, near.max(-1), np.inf), normals

    distance, normal, color = np.full(x.shape, np.inf), 0 * rays, 0 * rays
    for model, turn, own in zip(models, turns, colors, strict=True):
        found, normals = cast(0 * rays, rays, model)
        nearer = found < distance
        distance[nearer], normal[nearer] = found[nearer], normals[nearer] @ turn.T
        at = (rays[nearer] * found[nearer, None] - model[:3, 3]) @ turn
        is_dark = (np.floor(at / 0.27) * (normals[nearer] == 0)).sum(-1) % 2
        color[nearer] = own * np.where(is_dark, 0.6105, 1)[:, None]  # sRGB 205
    points, light = rays * distance[..., None] + 0.01 * normal, program["LIGHT"]
    lit = np.all([np.isinf(cast(points, light, model)[0]) for model in models], 0)
    expected = (
        color * (lit * np.maximum(normal @ light, 0) + program["AMBIENT"])[..., None]
    )
    assert (~lit & (normal @ light > 0)).mean() > 0.1
    mapped = 1 - np.exp(-program["EXPOSURE"] * expected)
    curve = np.where(
        mapped < 0.0031308, 12.92 * mapped, 1.055 * mapped ** (1 / 2.4) - 0.055
    )
    errors = np.abs(image[..., :3] - 255 * curve).max(-1)
    windows = np.lib.stride_tricks.sliding_window_view(curve.sum(-1), (5, 5))
    is_flat = np.ptp(windows, axis=(2, 3)) < 1e-6
    assert is_flat.mean() > 0.5 and (errors[2:-2, 2:-2][is_flat] > 1.5).mean() < 0.005
    # Samples and mipmaps blend the edges, where one ray gives one side or the other.
    assert (errors[2:-2, 2:-2][~is_flat] > 1.5).mean() > 0.1


def test_lit_scene_saves_a_png(sample, monkeypatch, adapter):
    monkeypatch.setattr(sys, "argv", ["lit_scene.py", "out.png"])
    sample("lit_scene", run_name="__main__")
    with Image.open("out.png") as image:
        assert image.size == (750, 300)


def test_pygfx_points(sample, adapter):
    canvas = RenderCanvas(size=(110, 110), pixel_ratio=1)
    swirl = sample("pygfx_points")["Swirl"](canvas, [(0.5, 0, 0)])
    canvas.request_draw(swirl.draw)
    swirl.group.dt.write(np.pi / 2)  # a quarter of a turn in each frame
    for place in (55, 30), (30, 55), (55, 80):
        rows, columns = np.nonzero(np.asarray(canvas.draw())[..., 0] > 128)
        assert (columns.mean() + 0.5, rows.mean() + 0.5) == pytest.approx(place, abs=1)


def test_the_viewer_follows_its_window_and_outlives_bad_edits(here, device, capsys):
    text = (ROOT / "samples" / "viewer.wgsl").read_text()
    path = here / "viewer.wgsl"
    path.write_text(text)
    canvas = RenderCanvas(size=(60, 40), pixel_ratio=1)
    viewer = runpy.run_path(str(ROOT / "samples" / "viewer.py"))["Viewer"](
        canvas, device, path
    )
    canvas.request_draw(viewer.draw)

    def disc():
        """The width and height of what is not black."""
        is_lit = np.asarray(canvas.draw())[..., :3].any(axis=2)
        return is_lit.any(axis=0).sum(), is_lit.any(axis=1).sum()

    assert disc() == (36, 36)
    canvas.set_logical_size(80, 100)
    assert disc() == (72, 72)
    more = "@group(1) @binding(0) var<uniform> more: f32;"
    for broken in (
        "",
        None,
        text.replace("0.9", "0.9 +"),
        text.replace("0.9", "missing"),
        text.replace("seconds", "time"),
        text.replace("size: vec2f", "size: vec3f").replace(
            "- view.size", "- view.size.xy"
        ),
        text.replace("0.9", "more") + more,
        text.replace("i: u32)", "i: u32, @location(0) corner: vec2f)"),
        text.replace("@location(0) vec4f", "@location(0) vec4u").replace(
            "vec4f(color * step(radius, 0.9), 1.0)", "vec4u()"
        ),
        text.replace("var<uniform>", "// codegen: dynamic\nvar<uniform>"),
        text + "@fragment fn other() {}",
    ):
        path.unlink() if broken is None else path.write_text(broken)
        viewer.reload()
        assert capsys.readouterr().out and disc() == (72, 72), broken
    path.write_text(text.replace("0.9", "0.5"))
    deadline = time.monotonic() + 30
    while disc() != (40, 40):
        assert time.monotonic() < deadline
