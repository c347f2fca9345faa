"""Bindings that a release wrote still run. Never edit them, or generate them again."""

import importlib
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from checkers import mypy_errors

from codegen.runtime import packages

HERE = Path(__file__).parent
SERVED = range(packages._OLDEST_INTERFACE, packages.INTERFACE + 1)


@pytest.fixture(params=[f"interface{number}" for number in SERVED])
def name(request, monkeypatch):
    monkeypatch.syspath_prepend(HERE)
    return request.param


def modules(name, *inner):
    return [importlib.import_module(f"{name}.{each}") for each in inner]


def test_structs(name):
    light, work = modules(name, "light", "work")
    assert work.Light is light.Light
    rig = work.Rig(turn=light.TURN, lights=[light.Light(), light.SUN])
    numbers = [0, 1, -1, 0] + [0, 0, 0, 0] + [1, 1, 0, 100]
    assert rig.pack() == np.float32(numbers).tobytes()
    values = [rig, work.Cells(lambda_=(1, 2), rest=[3, 4]), work.Paint.zeros(2)]
    assert pickle.loads(pickle.dumps(values)) == values


def add(name, module, device, slots):
    gpu, light, work = modules(name, "gpu", "light", module)
    rig = work.Rig(turn=light.TURN, lights=[light.Light(), light.SUN])
    group = work.Group0(device, rig=rig, cells=gpu.zeros(4), stored=gpu.zeros((1, 1)))
    each = work.Group1(device, slot=slots)
    work.add.pipeline(device, gain=2).run(group, each, slot=1, threads=1)
    return group


def test_a_dispatch(name, device):
    group = add(name, "work", device, [9, 3])
    cells = group.cells.read()
    assert (cells.total, cells.rest.tolist()) == (3, [0, 0, 0, 200])
    assert group.stored.read().tolist() == [[3]]


def test_a_debug_build(name, device, capsys):
    (gpu,) = modules(name, "gpu")
    with pytest.warns(gpu.ShaderWarning, match=r"cells.rest\[4\] is out of bounds"):
        add(name, "checked", device, [0, 4])
    assert capsys.readouterr().out.endswith(":23: thread (0, 0, 0): trace(n=4)\n")


def test_a_draw(name, device):
    gpu, work = modules(name, "gpu", "work")
    target = gpu.Texture(device, size=(1, 1), format="rgba8unorm")
    white = np.full((1, 1, 4), 255, "u1")
    group = work.Group2(device, image=white, nearest=device.create_sampler())
    pipeline = work.render_pipeline(
        device,
        targets=[target],
        fragment=work.fs.with_overrides(gain=2),
        primitive={"topology": "point-list"},
    )
    points = gpu.Buffer(device, work.Point.from_columns(tint=[(0.5, 0.5, 0, 0.1)]))
    paints = gpu.Buffer(device, work.Paint.from_columns(color=[(1, 0, 1, 1)]))
    with gpu.render_pass(device, color=target) as render_pass:
        pipeline.draw(render_pass, group, vertices=[points, paints])
    assert target.read().tolist() == [[[255, 0, 0, 51]]]


def test_a_checker_accepts_them(name, tmp_path):
    shutil.copytree(HERE / name, tmp_path / name)
    assert mypy_errors(tmp_path, name) == []
