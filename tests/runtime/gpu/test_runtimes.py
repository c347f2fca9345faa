"""Two runtimes in one process refuse each other's objects, and keep program order."""

import contextlib
import copy
import importlib
import random
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from programs import POINTS, STEP, canvas, points
from support import write_files

import codegen

SOURCE = """
struct V { @location(0) at: vec4f }
struct Holder { v: V, numbers: array<u32, 4>, columns: u32 }
@group(0) @binding(0) var<storage, read_write> numbers: array<u32>;
@group(0) @binding(1) var<storage> items: array<V>;
@group(0) @binding(2) var image: texture_2d<f32>;
@compute @workgroup_size(1) fn main() { numbers[0] = 1; _ = items[0]; _ = image; }
@vertex fn vs(v: V) -> @builtin(position) vec4f { return v.at; }
@fragment fn fs() -> @location(0) vec4f { return vec4f(); }
fn twice(x: u32) -> u32 { return 2 * x; }
"""
FILES = {"m.wgsl": SOURCE, "step.wgsl": STEP, "dots.wgsl": POINTS}


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runtimes")
    write_files(folder / "shaders", FILES)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        for name in "lib_plain", "lib_left", "lib_right":
            codegen.generate(
                folder / "shaders", folder / name, standalone=name != "lib_plain"
            )
        yield


def modules_of(name):
    names = "gpu", "m", "step", "dots"
    return SimpleNamespace(**{n: importlib.import_module(f"{name}.{n}") for n in names})


def objects_of(name, device):
    """One object of each sort."""
    own = modules_of(name)
    own.numbers = own.gpu.Buffer(device, np.ones(4, "u4"), usage="INDEX")
    own.items = own.gpu.Buffer(device, own.m.V.zeros(3))
    own.image = own.gpu.Texture(device, np.zeros((2, 2, 4), "u1"))
    own.target = own.gpu.Texture(device, size=(2, 2), format="rgba8unorm")
    own.group = own.m.Group0(
        device, numbers=own.numbers, items=own.items, image=own.image
    )
    own.compute = own.m.main.pipeline(device)
    own.render = own.m.render_pipeline(device, targets=[own.target])
    own.device = device
    return own


def draw(own, owner_of_pass=None, **keywords):
    owner = owner_of_pass or own
    with owner.gpu.render_pass(own.device, color=owner.target) as render_pass:
        own.render.draw(render_pass, **{"vertices": [own.items], **keywords})


def pipeline(own, **keywords):
    own.m.render_pipeline(own.device, **{"targets": ["rgba8unorm"], **keywords})


def in_pass(own, **keywords):
    with own.gpu.render_pass(own.device, **keywords):
        pass


def clear_by_encoder(own, buffer):
    with own.gpu.batch(own.device) as batch:
        batch.encoder.clear_buffer(buffer)


MIXTURES = {
    "buffer for a variable": lambda a, b: a.group.replace(numbers=b.numbers),
    "buffer of structs": lambda a, b: a.group.replace(items=b.items),
    "range as a dict": lambda a, b: a.group.replace(numbers={"buffer": b.numbers}),
    "zeros": lambda a, b: a.group.replace(numbers=b.gpu.zeros(4)),
    "zeros of structs": lambda a, b: a.group.replace(items=b.gpu.zeros(4)),
    "texture for a variable": lambda a, b: a.group.replace(image=b.image),
    "new buffer": lambda a, b: a.gpu.Buffer(a.device, b.m.V()),
    "new texture": lambda a, b: a.gpu.Texture(a.device, b.image),
    "write": lambda a, b: a.numbers.write(b.numbers),
    "write from start": lambda a, b: a.numbers.write(b.numbers, start=0),
    "write a member": lambda a, b: a.items.write(at=b.numbers),
    "write a place": lambda a, b: a.items.write(b.items.at),
    "write an array": lambda a, b: a.items.write(b.m.V.zeros(3)),
    "assign a place": lambda a, b: a.items.at.__setitem__(0, b.items.at[0]),
    "read into": lambda a, b: a.items.read(out=b.m.V.zeros(3)),
    "write a texture": lambda a, b: a.image.write(b.image),
    "read_texture": lambda a, b: a.gpu.read_texture(a.device, b.image),
    "TextureCopy": lambda a, b: a.gpu.TextureCopy(b.image),
    "group": lambda a, b: a.compute.run(b.group, threads=1),
    "indirect": lambda a, b: a.compute.run(a.group, indirect=b.numbers),
    "vertices": lambda a, b: draw(a, vertices=[b.items]),
    "indices": lambda a, b: draw(a, indices=b.numbers),
    "pass": lambda a, b: draw(a, b),
    "attachment": lambda a, b: in_pass(a, color=b.target),
    "encoder": lambda a, b: clear_by_encoder(a, b.numbers),
    "targets": lambda a, b: pipeline(a, targets=[b.target]),
    "stage": lambda a, b: pipeline(a, fragment=b.m.fs),
    "group class": lambda a, b: pipeline(a, groups=[b.m.Group0]),
    "struct class": lambda a, b: pipeline(a, buffers=[b.m.V]),
    "vertex source": lambda a, b: pipeline(a, buffers=[b.gpu.vertices(b.m.V)]),
    "member": lambda a, b: a.m.Holder(v=b.m.V()).pack(),
    "buffer as numbers": lambda a, b: a.m.Holder(numbers=b.numbers).pack(),
    "item": lambda a, b: a.m.V.zeros(1).__setitem__(0, b.m.V()),
    "from_items": lambda a, b: a.m.Holder.from_items(b.m.Holder.zeros(0)),
    "from_buffer": lambda a, b: a.m.V.from_buffer(b.m.V.zeros(1)),
    "pack_into": lambda a, b: a.m.V().pack_into(b.m.V.zeros(1)),
    "concatenate": lambda a, b: np.concatenate([a.m.V.zeros(1), b.m.V.zeros(1)]),
    "copyto": lambda a, b: np.copyto(a.m.V.zeros(1), b.m.V.zeros(1)),
    "equal values": lambda a, b: a.m.V() == b.m.V(),
    "equal arrays": lambda a, b: a.m.V.zeros(1) == b.m.V.zeros(1),
}
PAIRS = [
    ("lib_left", "lib_right"),
    ("lib_plain", "lib_left"),
    ("lib_left", "lib_plain"),
]


@pytest.mark.parametrize("names", PAIRS, ids="-".join)
def test_foreign_objects_are_refused_naming_both_packages(device, packages, names):
    ours, theirs = (objects_of(name, device) for name in names)
    words = [name.replace("lib_plain", "codegen.runtime") for name in names]
    for case, mix in MIXTURES.items():
        with pytest.raises(TypeError) as caught:
            mix(ours, theirs)
        message = str(caught.value)
        assert all(word in message for word in (*words, ".raw")), (case, message)
    assert ours.numbers.read().tolist() == [1] * 4


def test_a_second_import_of_a_package_is_another_runtime(device, packages, monkeypatch):
    first = objects_of("lib_left", device)
    for name in [name for name in sys.modules if name.startswith("lib_left")]:
        monkeypatch.delitem(sys.modules, name)
    second = objects_of("lib_left", device)
    for a, b in (first, second), (second, first):
        with pytest.raises(TypeError, match=r"\.raw"):
            a.group.replace(numbers=b.numbers)


def test_values_cross_as_raw_and_bytes(packages):
    a, b = modules_of("lib_left").m, modules_of("lib_plain").m
    theirs = b.V.from_columns(at=[(1, 2, 3, 4)])
    assert a.V.from_items(theirs.raw)[0] == a.V.unpack(theirs[0].pack())
    assert a.V.from_buffer(theirs.raw).at.tolist() == [[1, 2, 3, 4]]
    assert copy.deepcopy([a.V(), b.V()])[1] == b.V()


def test_a_function_of_a_standalone_module_names_load(packages):
    with pytest.raises(TypeError, match="lib_left.m is part of .* codegen.load"):
        codegen.function(modules_of("lib_left").m, "twice")


def test_a_profile_names_the_runtime_that_it_cannot_time(adapter, packages):
    device = adapter.request_device_sync()
    ours, theirs = (objects_of(name, device) for name in ("lib_plain", "lib_left"))
    with ours.gpu.profile(device) as profile:
        theirs.compute.run(theirs.group, threads=1)
    assert "Not timed: any calls of the standalone package lib_left\n" in str(profile)


class Side:
    """One runtime's hold on a uniform, an output and a target that both runtimes use."""

    def __init__(self, name, device, uniform, out, target):
        own = modules_of(name)
        self.gpu, self.device, self.target = own.gpu, device, target
        self.group = own.step.Group0(device, p=uniform, out=out)
        self.step = own.step.main.pipeline(device)
        self.dots = points(own.dots, device)
        self.render_pass = None


def sides_of(names, device):
    first = modules_of(names[0])
    group = first.step.Group0(device, p=first.gpu.zeros(), out=first.gpu.zeros(4))
    target, _ = canvas(device)
    return [Side(name, device, group.p.raw, group.out.raw, target) for name in names]


@pytest.mark.parametrize("names", PAIRS, ids="-".join)
def test_random_programs_keep_their_order_through_raw(device, packages, names):
    for seed in range(15):
        rng = random.Random(seed)
        sides = sides_of(names, device)
        k, v, out, pixels = 0, 0, [0] * 4, [0] * 4
        with contextlib.ExitStack() as passes:
            for _ in range(60):
                side = rng.choice(sides)
                match rng.choice(["write", "write", "run", "draw", "draw", "read"]):
                    case "write":
                        k, v = rng.randrange(4), rng.randrange(1000)
                        side.group.p.write(k=k, v=v)
                    case "run":
                        side.step.run(side.group, threads=1)
                        out[k] = v
                    case "draw":
                        if side.render_pass is None:
                            block = side.gpu.render_pass(
                                device, color=side.target, clear=None
                            )
                            side.render_pass = passes.enter_context(block)
                        side.dots.draw(side.render_pass, side.group, count=1)
                        pixels[k] = v
                    case "read":
                        seen = side.gpu.read_texture(device, side.target)
                        assert seen[0].tolist() == pixels, seed
                        assert side.group.out.read().tolist() == out, seed


def test_two_runtimes_in_two_threads_never_wait_for_each_other(device, packages):
    def work(side):
        for v in range(200):
            with side.gpu.render_pass(device, color=side.target) as render_pass:
                side.dots.draw(render_pass, side.group, count=1)
                side.group.p.write(k=0, v=v)

    sides = sides_of(PAIRS[0], device)
    threads = [threading.Thread(target=work, args=[s], daemon=True) for s in sides]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(60)
    assert not any(thread.is_alive() for thread in threads)
    assert sides[0].group.p.read().v == 199
