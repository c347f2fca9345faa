"""Each sort of source into each sort of target, against a model on the host."""

import contextlib
import copy
import functools
import threading
import zlib

import numpy as np
import pytest

import codegen
from codegen.runtime import gpu
from codegen.runtime.gpu.buffers.places import Place
from codegen.runtime.structs.arrays import TypedArray
from codegen.runtime.structs.values import StructValue

TYPES = {
    "scalar": "f32",
    "matrix": "mat2x3f",
    "fixed": "array<f32, 4>",
    "floats": "array<f32>",
    "halves": "array<f16>",
    "points": "array<vec3f>",
    "grid": "array<f32>",
    "one": "Item",
    "items": "array<Item>",
    "state": "State",
    "board": "Board",
}
m = codegen.loads(
    """enable f16;
struct Light { color: vec3f, on: u32 }
struct Item { id: u32, h: f16, turn: mat2x2f, w: array<f32, 4>, main: Light, lights: array<Light, 2> }
struct State { time: f32, sun: Light, items: array<Item> }
struct Board { turn: u32, cells: array<f32> }
@group(11) @binding(0) var<uniform> uniform_: Light;
@group(12) @binding(0) var<uniform> slots: Light; // codegen: dynamic
"""
    + "".join(
        f"@group({index}) @binding(0) var<storage, read_write> {name}: {declared};"
        for index, (name, declared) in enumerate(TYPES.items())
    )
)
GROUPS = {
    name: getattr(m, f"Group{index}")
    for index, name in enumerate([*TYPES, "uniform_", "slots"])
}
ZEROS = {
    "scalar": lambda n: 0.0,
    "matrix": lambda n: np.zeros((3, 2), "f4"),
    "fixed": lambda n: np.zeros(4, "f4"),
    "floats": lambda n: np.zeros(n, "f4"),
    "halves": lambda n: np.zeros(n, "f2"),
    "points": lambda n: np.zeros((n, 3), "f4"),
    "grid": lambda n: np.zeros((n, 5), "f4"),
    "one": lambda n: m.Item.unpack(bytes(m.Item.layout.size)),
    "items": m.Item.zeros,
    "state": lambda n: m.State(items=m.Item.zeros(n)),
    "board": lambda n: m.Board(cells=np.zeros(n, "f4")),
    "uniform_": lambda n: m.Light(),
    "slots": m.Light.zeros,
}
ARRAYS = "floats", "halves", "points", "items", "slots"

# The type, the statement that stores `v` in the buffer `b`, and the part that it changes.
WRITES = [
    *((name, "b.write(v)", "") for name in ZEROS),
    *((name, "b = group(v)", "") for name in ZEROS),
    *((name, "b[1:4].write(v)", "[1:4]") for name in ARRAYS),
    *((name, "b.write(v, start=3)", "[3:5]") for name in ARRAYS),
    ("fixed", "b.write(v, start=1)", "[1:4]"),
    ("grid", "b.flat[5:10].write(v)", "[1]"),
    ("grid", "b.flat.write(v, start=10)", "[2]"),
    ("one", "b.write(w=v)", ".w"),
    ("one", "b.write(main=v)", ".main"),
    ("one", "b.write(lights=v)", ".lights"),
    ("items", "b.write(id=v)", ".id"),
    ("items", "b.write(h=v, start=1)", "[1:4].h"),
    ("items", "b[2:].write(main=v)", "[2:].main"),
    ("state", "b.write(items=v)", ".items"),
    ("state", "b.write(sun=v)", ".sun"),
    ("state", "b.write(v, start=1)", ".items[1:3]"),
    ("state", "b[2:].write(v)", ".items[2:]"),
    ("board", "b.write(cells=v)", ".cells"),
]
PATHS = {
    "fixed": ["[1:3]"],
    "floats": ["[:]", "[2]", "[::-2]"],
    "halves": ["[1:4]", "[3]"],
    "points": ["[2]", "[:, 1]", "[1:3]"],
    "grid": ["[2]", "[:, 1]", "[1:3, ::2]", "[-1, -1]", "[...]"],
    "one": [".id", ".h", ".turn", ".w", ".main", ".lights", ".lights[1].color"],
    "items": ["[:]", "[2]", "[1::2]", ".id", ".main", "[3].w", "[1].lights", ".turn"],
    "state": [".time", ".sun", ".items", ".items[1].main", ".items[:2].lights.on"],
    "board": [".turn", ".cells"],
    "uniform_": [".color"],
    "slots": ["[1]", ".on"],
}
ASSIGNMENTS = [
    (name, f"b.at{path} = v", path)
    for name in ZEROS
    for path in ["", *PATHS.get(name, [])]
]


def scrambled(value, rng):
    """A value of the same type and shape, with random small numbers."""
    if isinstance(value, StructValue | TypedArray):
        value = copy.copy(value)
        for name in value.layout.by_attribute:
            setattr(value, name, scrambled(getattr(value, name), rng))
        return value
    dtype = "f4" if isinstance(value, tuple) else np.asarray(value).dtype
    numbers = rng.integers(0, 2000, np.shape(value)).astype(dtype)
    return numbers if numbers.ndim else numbers.item()


def part_of(value, path):
    return eval(f"value{path}")


def with_part(value, path, part):
    names = {"value": copy.deepcopy(value), "part": copy.deepcopy(part)}
    exec(f"value{path} = part", names)  # noqa: S102
    return names["value"]


def same(one, other):
    if isinstance(one, StructValue | TypedArray):
        return one == other
    return np.array_equal(one, other)


class Cell:
    """One target. Each source gives the value `new`, or None if no such source can."""

    def __init__(self, device, name, path, rng):
        self.device = device
        self.name = name
        self.path = path
        self.rng = rng
        self.model = scrambled(ZEROS[name](rng.choice([6, 7, 900])), rng)
        self.buffer = self.group(self.model)
        if rng.random() < 0.4:
            assert self.buffer.raw  # shared buffers take other ways than private ones

    def group(self, value):
        return getattr(GROUPS[self.name](self.device, **{self.name: value}), self.name)

    def padded(self, new):
        """An array with an item more at each end."""
        if isinstance(new, TypedArray | np.ndarray) and np.asarray(new).ndim:
            return np.concatenate([new[:1], new, new[:1]])
        return None

    def host_value(self, new):
        return copy.deepcopy(new)

    def element(self, new):
        if isinstance(new, StructValue) and new.layout.size:
            return new.from_items([new, new])[1]
        return None

    def view(self, new):
        longer = self.padded(new)
        return None if longer is None else longer[1:-1]

    def ndarray(self, new):
        return np.array(new)

    def listed(self, new):
        return list(new) if isinstance(new, TypedArray | np.ndarray) else None

    def fresh_place(self, new):
        self.other = self.group(with_part(self.model, self.path, new))
        place = part_of(self.other.at, self.path)
        return place if isinstance(place, Place) else None

    def listed_places(self, new):
        place = self.fresh_place(new)
        is_listable = place is not None and isinstance(new, TypedArray)
        return list(place) if is_listable else None

    def stale_place(self, new):
        place = self.fresh_place(new)
        self.other.write(scrambled(self.model, self.rng))
        return place

    def listed_stale_places(self, new):
        place = self.stale_place(new)
        is_listable = place is not None and isinstance(new, TypedArray)
        return list(place) if is_listable else None

    def whole_buffer(self, new):
        if not self.path:
            return self.group(new)
        return None if np.isscalar(new) else gpu.Buffer(self.device, new)

    def buffer_range(self, new):
        longer = self.padded(new)
        if longer is None or self.name == "matrix":
            return None
        if not self.path and self.name in ARRAYS:
            return self.group(longer)[1:-1]
        flat = gpu.Buffer(self.device, longer).flat
        row = len(flat) // len(longer)
        return flat[row:-row]

    def texture(self, new):
        if isinstance(new, np.ndarray) and new.ndim < 3:
            return gpu.Texture(self.device, new)
        return None


HOST = "host_value", "element", "view", "ndarray", "listed"
FRESH = "fresh_place", "listed_places"
STALE = "stale_place", "listed_stale_places"
ON_GPU = "whole_buffer", "buffer_range", "texture"


@pytest.mark.parametrize(("name", "statement", "path"), WRITES + ASSIGNMENTS)
def test_each_source_is_stored_rightly_or_refused(device, name, statement, path):
    rng = np.random.default_rng(zlib.crc32(f"{name}{statement}".encode()))
    tried = 0
    for source in HOST + FRESH + STALE + ON_GPU:
        cell = Cell(device, name, path, rng)
        is_refused = source in STALE or (source in ON_GPU and ".at" in statement)
        if source == "buffer_range" and "group" in statement:
            continue  # that binds the range itself, at an offset that the device allows
        for _ in range(2):  # the second time, caches are warm
            new = scrambled(part_of(cell.model, path), rng)
            value = getattr(cell, source)(new)
            if value is None:
                break
            names = {"b": cell.buffer, "v": value, "group": cell.group}
            refusal = pytest.raises((TypeError, ValueError), match=r"\.(copy|read)\(\)")
            with refusal if is_refused else contextlib.nullcontext():
                exec(statement, names)  # noqa: S102
            if not is_refused:
                cell.model = with_part(cell.model, path, new)
            cell.buffer = names["b"]
            got = cell.buffer.read()
            if name == "grid":
                got = got.reshape(cell.model.shape)
            assert same(got, cell.model), source
            tried += 1
    assert tried >= 4


@pytest.mark.parametrize(
    "change",
    [
        "b.write(b.read())",
        "b.write(m.Item(), start=3)",
        "b.write(sun=m.Light())",
        "b.write(items=b[:].read())",
        "b[3:].clear()",
        "b.at.items[3].main = m.Light()",
    ],
)
@pytest.mark.parametrize(
    "use",
    [
        "old.copy()",
        "copy.deepcopy(old)",
        "old.pack()",
        "old == m.Item()",
        "gpu.Buffer(device, old)",
        "b.write([m.Item(), old], start=0)",
    ],
)
def test_a_stale_place_is_no_value_anywhere(device, change, use):
    b = gpu.Buffer(device, m.State(items=m.Item.zeros(4)))
    old = b.at.items[0]
    names = {"b": b, "old": old, "m": m, "gpu": gpu, "copy": copy, "device": device}
    exec(change, names)  # noqa: S102
    with pytest.raises(ValueError, match=r"replaced its items.*\.copy\(\)"):
        eval(use, names)
    old.id = 7  # it is still a place
    assert old.id == b.read().items[0].id == 7 and "id=7" in repr(old)


def test_a_change_to_numbers_in_structs_leaves_places_fresh(device):
    b = gpu.Buffer(device, m.Item.zeros(3))
    first = b.at[0]
    first.id = 4
    b.write(h=2)
    b.at.main.on = 9
    b.at[2] = first
    assert b.read()[2] == m.Item(id=4, h=2, main=m.Light(on=9))


def test_write_takes_a_host_view_as_it_is_now(device):
    host = m.Item.from_columns(id=[1, 2])
    view = host[:]
    host[:] = m.Item.from_columns(id=[3, 4])
    b = gpu.Buffer(device, m.Item.zeros(2))
    b.write(view)
    with pytest.raises(ValueError, match="replaced its items"):
        b.at = view
    assert b.read().id.tolist() == [3, 4]


def test_members_take_their_sources_as_they_were_at_the_call(device):
    s = codegen.loads(
        "struct A { a: u32 } struct S { two: array<A, 2>, all: array<A> }"
    )
    b = gpu.Buffer(device, s.S(all=s.A.from_columns(a=[1, 2])))
    b.write(all=s.A.from_columns(a=[3, 4]), two=b[:])
    assert (b.read().two.a.tolist(), b.read().all.a.tolist()) == ([1, 2], [3, 4])


def test_a_source_that_cannot_be_read_changes_no_member(device, bare_device):
    b = gpu.Buffer(device, m.Item())
    destroyed = gpu.Buffer(device, m.Light())
    destroyed.destroy()
    foreign = gpu.Buffer(bare_device, m.Light())
    for source in destroyed, foreign, foreign.at:
        with pytest.raises(ValueError, match="destroyed|another device"):
            b.write(id=1, main=source)
    assert b.read() == m.Item()


def test_an_index_alone_is_refused_on_a_grid(device):
    grid = gpu.Buffer(device, np.zeros((3, 5), "f4"))
    board = gpu.Buffer(device, m.Board(turn=1, cells=np.zeros((3, 5))))
    for b in grid, board:
        for attempt in "b[1:]", "b.write(np.ones(5), start=2)":
            with pytest.raises(ValueError, match=r"\.at\[.*\.flat"):
                eval(attempt)
        with pytest.raises(ValueError, match=r"\.flat"):
            b.resized(4)
        b.flat[5:10].write(np.ones(5))
    assert grid.read().sum(axis=1).tolist() == [0, 5, 0]
    assert np.array_equal(board.read().cells, grid.read())
    assert board.flat.read() == m.Board(turn=1, cells=grid.flat.read())
    assert grid.flat.resized(6).read().tolist() == [0, 0, 0, 0, 0, 1]


@contextlib.contextmanager
def meanwhile(action):
    """Another thread repeats `action` for as long as the block runs."""
    stop = threading.Event()

    def repeat():
        while not stop.wait(0.0005):
            action()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


ENDS = codegen.loads("""@group(0) @binding(0) var<storage, read_write> x: array<u32>;
@group(1) @binding(0) var t: texture_storage_2d<r32uint, read_write>;
@compute @workgroup_size(1) fn in_buffer() { x[0] += 1; x[arrayLength(&x) - 1] += 1; }
@compute @workgroup_size(1) fn in_texture() {
    let next = textureLoad(t, vec2(0)) + 1;
    textureStore(t, vec2(0), next);
    textureStore(t, textureDimensions(t) - 1, next);
}""")


@pytest.mark.parametrize(
    "transfer", ["x.read()", "x.at[:]", "x.write(zeros) or x.copy().read()", "t.read()"]
)
def test_a_large_transfer_is_one_step_for_other_threads(device, transfer):
    buffers = ENDS.Group0(device, x=gpu.zeros(9 << 20))
    textures = ENDS.Group1(device, t=gpu.zeros((3072, 3072)))
    entry_point, group = ENDS.in_buffer, buffers
    if transfer.startswith("t"):
        entry_point, group = ENDS.in_texture, textures
    step = functools.partial(entry_point.pipeline(device).run, group, threads=1)
    names = {"x": buffers.x, "t": textures.t, "zeros": np.zeros(9 << 20, "u4")}
    with meanwhile(step):
        for _ in range(4):
            numbers = eval(transfer, names).ravel()
            assert numbers[0] == numbers[-1]


def test_an_assignment_from_a_place_is_one_step_for_other_threads(device):
    group = ENDS.Group0(device, x=gpu.zeros(2))
    pipeline = ENDS.in_buffer.pipeline(device)
    steps = []
    with meanwhile(lambda: steps.append(pipeline.run(group, threads=1))):
        for _ in range(200):
            group.x.write(group.x.at)
    assert group.x.read().tolist() == [len(steps)] * 2
