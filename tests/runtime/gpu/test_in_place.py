"""Data that stays on the GPU: zeros, ranges, `at`, copies and shaped arrays."""

import asyncio
import contextlib
import copy
import gc
import pickle
import threading
import tracemalloc
import weakref

import numpy as np
import pytest
import wgpu
from programs import STEP, STEPS
from support import needs

import codegen
from codegen.runtime import gpu

COUNT = """@group(1) @binding(0) var<storage, read_write> xs: array<f32>;
@compute @workgroup_size(1) fn count() { xs[0] = f32(arrayLength(&xs)); }"""
m = codegen.loads("""enable f16;
struct Light { color: vec3f, on: u32 }
struct Item { pos: vec3f, id: u32, turn: mat2x3f, h: f16, main: Light, lights: array<Light, 2> }
struct State { alive: u32, sun: Light, weights: array<f32, 3>, items: array<Item> }
struct Pair { a: u32, b: u32 }
struct Half { a: f16, b: f16, c: f16 }
struct Grid { n: u32, cells: array<f32> }
@group(0) @binding(0) var<storage, read_write> state: State;
@group(3) @binding(0) var<storage, read_write> halves: array<f16>;
@compute @workgroup_size(1) fn ninth() { halves[0] = halves[8]; }
""" + COUNT)
kernels = codegen.loads(COUNT + """struct Pair { a: u32, b: u32 }
@group(2) @binding(0) var<storage, read_write> pairs: array<Pair>;
@compute @workgroup_size(1) fn bump() { pairs[0].a += 1; }""")
"""They need no f16, which D3D12 lacks."""


def items(count):
    return m.Item.from_columns(id=np.arange(count), pos=(1, 2, 3))


def perform(statement, s, n=0):
    exec(  # noqa: S102
        statement, {**m.STRUCTS, "np": np, "n": n, "copy": copy.copy, "s": s}
    )


def test_zeros_take_no_host_memory(device):
    m.Group0(device, state=gpu.zeros(1))
    tracemalloc.start()
    state = m.Group0(device, state=gpu.zeros(200_000)).state
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(state) == 200_000 and peak < 100_000
    assert state[-2:].read() == m.Item.zeros(2)
    fixed = codegen.loads("@group(0) @binding(0) var<storage> a: array<u32, 3>;").Group0
    assert fixed(device, a=gpu.zeros()).a.read().tolist() == [0, 0, 0]
    with pytest.raises(ValueError, match="expected 3 items, got 4"):
        fixed(device, a=gpu.zeros(4))
    with pytest.raises(TypeError, match="needs a count"):
        m.Group1(device, xs=gpu.zeros())


@pytest.mark.parametrize("count", [5, 300])
@pytest.mark.parametrize(
    "statement",
    [
        "s.alive += 7",
        "s.sun.color = (1, 2, 3)",
        "s.sun = Light(on=3)",
        "s.weights = [4, 5, 6]",
        "s.items[3].pos = (0, 1, 0)",
        "s.items[-1].lights[1].on = 9",
        "s.items[2] = Item(id=77)",
        "s.items.h = 1.5",
        "s.items.id = np.arange(n)[::-1]",
        "s.items[1::2].turn = [[1, 2], [3, 4], [5, 6]]",
        "s.items[::-1].main.on = np.arange(n)",
        "s.items.lights.color = np.arange(n * 6).reshape(n, 2, 3)",
        "s.items.lights = [Light(on=1), Light(on=2)]",
        "s.items[1:3] = Item(h=2)",
        "s.items[2:2].id = []",
        "s.items[0], s.items[4] = s.items[4], copy(s.items[0])",
        "s.items[1].main.on = 5; s.sun, s.items[1].main = copy(s.items[1].main), copy(s.sun)",
        "first = copy(s.items[0]); s.items[:-1] = s.items[1:]; s.items[-1] = first",
    ],
)
def test_at_acts_as_the_value_does(device, statement, count):
    value = m.State(alive=1, items=items(count))
    buffer = gpu.Buffer(device, value)
    perform(statement, value, count)
    perform(statement, buffer.at, count)
    assert buffer.read() == value


def test_reading_in_place(device):
    value = m.State(alive=4, weights=[1, 2, 3], items=items(40))
    value.items.turn, value.items.h = np.arange(240).reshape(40, 3, 2), np.arange(40)
    at = gpu.Buffer(device, value).at
    assert (at.alive, at.items[7].id, at.items[7].h, len(at.items)) == (4, 7, 7, 40)
    assert {"alive", "sun", "items"} < {*dir(at)} and "turn" in dir(at.items)
    for read in (
        lambda s: s.items.turn,
        lambda s: s.items[::-3].h,
        lambda s: s.items.lights.color,
    ):
        assert np.array_equal(read(at), read(value))
    assert at == value and at.items[3] == value.items[3] and at.pack() == value.pack()
    for twin in (copy.copy(at.items[3]), pickle.loads(pickle.dumps(at.items[3]))):
        assert type(twin) is m.Item and twin.id == 3
    with pytest.raises(ValueError, match="read-only"):
        at.weights[0] = 9
    with pytest.raises(ValueError, match="read-only"):
        at.items.pos[0] = 9


@pytest.mark.parametrize(
    ("statement", "error", "words"),
    [
        ("s.alvie = 1", AttributeError, "no member 'alvie'"),
        ("s.items.di", AttributeError, "no member 'di'"),
        ("s.alive = 1.5", TypeError, "State.alive: expected integers"),
        ("s.items.id = [1, 2]", ValueError, r"Item.id: expected shape \(3,\)"),
        ("s.items[3].id = 1", IndexError, "index 3"),
        ("s.items[[0, 1]].id = 1", TypeError, "an integer or a slice"),
        ("s.items[0] = Light()", TypeError, "layout differs"),
        ("s.items[0].lights = Light()", ValueError, r"shape \(2,\)"),
        (
            "s.items.h = np.ma.masked_equal([1, 2, 3], 2)",
            (TypeError, ValueError),
            "mask",
        ),
    ],
)
def test_a_refused_assignment_changes_nothing(device, statement, error, words):
    value = m.State(items=items(3))
    buffer = gpu.Buffer(device, value)
    with pytest.raises(error, match=words):
        perform(statement, buffer.at)
    assert buffer.read() == value


def test_a_buffer_of_numbers_in_place(device):
    points = np.arange(120, dtype="f4").reshape(40, 3)
    buffer = gpu.Buffer(device, points)
    for each in (buffer.at, points):
        each[3] = (7, 8, 9)
        each[:, 1] = 5
        each[..., 2] = np.arange(40)
        each[-1, 0] += 1
    assert np.array_equal(buffer, points) and buffer.at[3, 0] == 7
    assert np.array_equal(buffer.at[10:20:3], points[10:20:3])


def test_a_member_write_never_touches_its_neighbours(device):
    group, pipeline = kernels.Group2(
        device, pairs=gpu.zeros(100)
    ), kernels.bump.pipeline(device)
    has_written = threading.Event()

    def count():
        has_written.wait()  # or this thread may finish before the first write
        for _ in range(500):
            pipeline.run(group, threads=1)

    counter = threading.Thread(target=count)
    counter.start()
    while counter.is_alive():
        group.pairs.write(b=7)
        has_written.set()
    assert group.pairs.at[0] == m.Pair(a=500, b=7)


def test_a_member_write_reads_nothing_back(device, monkeypatch):
    halves = m.Half.from_columns(a=np.arange(101), b=1, c=2)
    uniform = codegen.loads(
        "enable f16; struct Half { a: f16, b: f16, c: f16 } @group(0) @binding(0) var<uniform> u: Half;"
    )
    buffer, one = gpu.Buffer(device, halves), uniform.Group0(device, u=halves[5]).u
    with monkeypatch.context() as patch:
        patch.delattr(type(buffer.raw), "read_mapped")
        buffer.write(b=7)
        buffer[1:4].clear()
        one.write(b=9)
    halves.b = 7
    halves[1:4] = m.Half()
    assert buffer.read() == halves and one.read() == m.Half(a=5, b=9, c=2)
    assert buffer[7:10].read() == asyncio.run(buffer[7:10].read_async()) == halves[7:10]


def test_a_column_beyond_one_binding(adapter):
    device = adapter.request_device_sync(
        required_limits={"max-storage-buffer-binding-size": 4096}
    )
    buffer = gpu.Buffer(device, m.Pair.from_columns(a=np.arange(5001)))
    buffer.at.b = np.arange(5001) * 2
    assert buffer.at.a.tolist() == list(range(5001))
    assert buffer.read().b.tolist() == list(range(0, 10002, 2))


def test_ranges(aligned_device):
    device = aligned_device
    m = codegen.loads(COUNT)
    xs = gpu.Buffer(device, np.arange(256, dtype="f4"))
    part, pipeline = xs[64:200][:100], m.count.pipeline(device)
    assert (len(part), part.offset, part.raw) == (100, 256, xs.raw)
    pipeline.run(m.Group1(device, xs=part), threads=1)
    part[1:3].write([-1, -2])
    part[98:].clear()
    assert xs[63:68].read().tolist() == [63, 100, -1, -2, 67]
    assert xs[161:165].read().tolist() == [161, 0, 0, 164]
    for resource in (
        wgpu.BufferBinding(buffer=xs.raw, offset=512, size=40),
        {"buffer": xs.raw, "offset": 512},
    ):
        pipeline.run(group := m.Group1(device, xs=resource), threads=1)
        assert xs.at[128] == len(group.xs) == resource.get("size", 512) // 4
    step = device.limits["min-storage-buffer-offset-alignment"] // 4
    with pytest.raises(ValueError, match=f"item 65 .* can bind are 64 and {64 + step}"):
        m.Group1(device, xs=part[1:])
    with pytest.raises(ValueError, match=f"can bind are 0 and {4 * step}"):
        m.Group1(device, xs={"buffer": xs.raw, "offset": 4})
    with pytest.raises(ValueError, match="empty array cannot be bound"):
        m.Group1(device, xs=xs[0:0])
    with pytest.raises(ValueError, match="do not fit"):
        m.Group1(device, xs={"buffer": xs.raw, "size": 2000})
    with pytest.raises(ValueError, match="no step"):
        xs[::2]


def test_copies(device):
    state, other = gpu.Buffer(device, m.State(alive=3, items=items(6))), gpu.Buffer(
        device, m.Item.zeros(6)
    )
    other.write(state[:])
    other[1:].write(other[:-1])
    state.write(other[:2], start=4)
    assert other.at.id.tolist() == [
        0,
        0,
        1,
        2,
        3,
        4,
    ] and state.at.items.id.tolist() == [0, 1, 2, 3, 0, 0]
    twin = m.Group0(device, state=gpu.zeros(6)).state
    twin.write(state)
    twin[:].write(id=gpu.Buffer(device, np.arange(6, dtype="u4") + 10))
    assert twin.at.alive == 3 and twin.at.items.id.tolist() == [10, 11, 12, 13, 14, 15]
    for wrong in (other[:5], gpu.Buffer(device, m.Light.zeros(6)), state):
        with pytest.raises(TypeError, match="expected a buffer of 6 Item"):
            other.write(wrong)
    state.clear()
    assert state.read() == m.State(items=m.Item.zeros(6))


def test_resized_and_replace(device):
    group = m.Group0(device, state=m.State(alive=2, items=items(3)))
    larger = group.replace(state=group.state.resized(5))
    assert (
        larger.state.at.items.id.tolist() == [0, 1, 2, 0, 0]
        and larger.state.at.alive == 2
    )
    assert len(group.state) == 3 and larger.state.resized(2).read() == m.State(
        alive=2, items=items(2)
    )
    with pytest.raises(TypeError, match="fixed size"):
        gpu.Buffer(device, m.Pair()).resized(2)
    with pytest.raises(TypeError, match="sate"):
        group.replace(sate=1)


def test_shaped_arrays(device):
    grid = np.arange(30, dtype="f4").reshape(5, 6)
    xs = m.Group1(device, xs=np.asfortranarray(grid)).xs
    assert device.queue.read_buffer(xs.raw).cast("f").tolist() == list(range(30))
    xs.at[1:3, 2] = grid[1:3, 2] = -1
    assert (
        xs.read().tolist() == grid.tolist() == gpu.Buffer(device, grid).read().tolist()
    )
    assert xs.resized((6, 6)).read()[:5].tolist() == grid.tolist()
    assert (
        m.Group1(device, xs=gpu.zeros((2, 3))).xs.read(out=np.ones((2, 3), "f4")).sum()
        == 0
    )
    assert gpu.Buffer(device, m.Grid(cells=grid)).read().cells.shape == (5, 6)
    with pytest.raises(ValueError, match=r"expected shape \(5, 6\), got \(6, 5\)"):
        xs.write(grid.T)


@needs("shader-f16")
def test_a_length_that_no_binding_has_is_padded_out_of_sight(device):
    group = m.Group3(device, halves=np.arange(9))
    m.ninth.pipeline(device).run(group, threads=1)
    assert group.halves.read().tolist() == [8, 1, 2, 3, 4, 5, 6, 7, 8]
    with pytest.raises(ValueError, match="length of 2, 4"):
        m.Group3(device, halves=group.halves[:3])  # the padding would be item 3
    measuring = codegen.loads(
        """enable f16;
        @group(3) @binding(0) var<storage, read_write> halves: array<f16>;
        @compute @workgroup_size(1) fn go() { halves[0] = f16(arrayLength(&halves)); }"""
    )
    with pytest.raises(ValueError, match="arrayLength would be 10"):
        measuring.go.pipeline(device).run(group, threads=1)


def test_reading_into_an_array_is_a_store(device):
    out = items(2)
    kept = out[1]
    gpu.Buffer(device, m.Item.zeros(2)).read(out=out)
    assert (kept.id, out[1].id) == (1, 0)


def test_every_route_converts_alike(device):
    xs = gpu.Buffer(device, np.array([1.5, 2.5], ">f4"))
    assert xs.read().tolist() == xs.read(out=np.zeros(2, ">f4")).tolist() == [1.5, 2.5]
    masked = np.ma.masked_equal(np.float32([1, 2]), 2)
    for route in (
        xs.write,
        lambda v: gpu.Buffer(device, v),
        lambda v: m.Group1(device, xs=v),
    ):
        with pytest.raises((TypeError, ValueError), match="mask"):
            route(masked)
    with pytest.raises((TypeError, ValueError), match="bytes"):
        m.Group1(device, xs=device.queue.read_buffer(xs.raw))


def test_buffers_are_freed_without_the_collector(device):
    gc.disable()
    try:
        group = kernels.Group2(device, pairs=gpu.zeros(4))
        with gpu.batch(device):
            kernels.bump.pipeline(device).run(group, threads=1)
            group.pairs.at[0].b = 1
        alive = weakref.ref(group.pairs.raw)
        del group
        assert alive() is None
    finally:
        gc.enable()


def test_swapping_two_struct_buffers_through_at(device):
    m = STEPS
    a, b = gpu.Buffer(device, m.P(v=1)), gpu.Buffer(device, m.P(v=2))
    a.at, b.at = b.at, a.at.copy()
    assert (a.read().v, b.read().v) == (2, 1)


@pytest.mark.parametrize("action", ["clear", "write"])
def test_dynamic_variable_stays_inside_its_buffer_binding(device, action):
    m = codegen.loads(
        STEP.replace("var<uniform> p: P;", "var<uniform> p: P; // codegen: dynamic")
    )
    stride = device.limits["min-uniform-buffer-offset-alignment"]
    raw = device.create_buffer_with_data(
        data=np.full(stride, 9, "u4"), usage="UNIFORM|COPY_DST|COPY_SRC"
    )
    g = m.Group0(
        device, p={"buffer": raw, "offset": 0, "size": stride + 8}, out=gpu.zeros(1)
    )
    g.p.clear() if action == "clear" else g.p.write(m.P.zeros(2))
    assert (np.frombuffer(device.queue.read_buffer(raw, stride + 8), "u4") == 9).all()


def test_copy_from_a_buffer_of_nested_arrays_is_refused(device):
    m = codegen.loads(
        "struct S { x: u32 } @group(0) @binding(0) var<storage> flat: array<S>;"
        "@group(0) @binding(1) var<storage> nested: array<array<S, 4>>;"
    )
    g = m.Group0(device, flat=gpu.zeros(2), nested=gpu.zeros(2))
    with pytest.raises((TypeError, ValueError)):
        g.flat.write(g.nested)


@pytest.mark.parametrize("form", ["tuple", "mixed_list"])
def test_structs_taken_through_at_are_values_in_any_sequence(device, form):
    m = STEPS
    b = gpu.Buffer(device, m.P.from_columns(v=[0, 1]))
    b.at[:2] = (b.at[1], b.at[0]) if form == "tuple" else [m.P(v=1), b.at[0]]
    assert b.read().v.tolist() == [1, 0]


@pytest.mark.parametrize(
    "use",
    [
        "at - at",
        "at *= 0",
        "np.abs(at)",
        "np.asarray(at)",
        "np.array_equal(at, at)",
        "at == 1",
        "bool(at)",
        "np.ones(2) - at",
        "at.max()",
    ],
)
def test_a_place_never_passes_for_an_ndarray(device, use):
    b = gpu.Buffer(device, np.ones(2, "f4"))
    with pytest.raises((TypeError, AttributeError)):
        exec(use, {"at": b.at, "np": np})  # noqa: S102
    assert repr(b.at).startswith("<place") and b.at.shape == (2,) and b.at[:].sum() == 2


@pytest.mark.parametrize(
    ("statement", "is_refused"),
    [
        ("s.items[:1], s.items[1:] = s.items[3:], s.items[:3]", True),
        ("s.items[0], s.items[1] = s.items[1], s.items[0]", True),
        ("s.sun, s.items[1].main = s.items[1].main, s.sun", True),
        ("old = s.items[::2]; s.items[2].main = Light(); s.items[1::2] = old", True),
        ("old = s.items[1]; b[1:2].clear(); s.items[:2] = [old, old]", True),
        ("old = s.items[1]; b.write(Item(), start=1); s.items[0] = old", True),
        ("old = s; b.write(sun=Light()); b.at = old", True),
        ("host = b.read().items; host[:2], s.items[:2] = Item(), host[:2]", True),
        ("old = s.items[1]; s.items[0] = Item(); s.items[2] = old", True),
        ("old = s.items[1]; s.items.id = 7; s.items[2] = old", False),
        ("s.items[0] = s.items[1]; s.items[1] = s.items[2]", False),
        ("s.sun = Light(); b.at = b.at", False),
    ],
)
def test_a_replacement_makes_older_places_stale(device, statement, is_refused):
    b = gpu.Buffer(device, m.State(items=items(4)))
    refused = pytest.raises(ValueError, match=r"replaced its items.*\.copy\(\)")
    with refused if is_refused else contextlib.nullcontext():
        exec(statement, {**m.STRUCTS, "b": b, "s": b.at})  # noqa: S102


def test_a_buffer_is_an_array_only_when_asked(device, monkeypatch):
    grid, records = np.ones((5, 6, 3), "f4"), items(3)
    values = [grid, records, m.Pair(a=1)]
    buffers = [gpu.Buffer(device, value) for value in values]
    expected = [grid, records.raw, np.array((1, 0), m.Pair.dtype)]
    for buffer, array in zip(buffers, expected, strict=True):
        assert np.array_equal(np.asarray(buffer), array)
    monkeypatch.delattr(type(buffers[0].raw), "read_mapped")
    for buffer, array in zip(buffers, expected, strict=True):
        assert (buffer.shape, buffer.dtype) == (array.shape, array.dtype)


def test_rows_of_two_or_four_numbers_bind_as_a_flat_array(device):
    for columns in 2, 4:
        xs = gpu.Buffer(device, np.zeros((3, columns), "f4"))
        kernels.count.pipeline(device).run(m.Group1(device, xs=xs), threads=1)
        assert xs.read()[0, 0] == 3 * columns
    for shape in (5, 3), (5, 4, 4):
        with pytest.raises(TypeError, match="Give the array to the group itself"):
            m.Group1(device, xs=gpu.Buffer(device, np.zeros(shape, "f4")))
    with pytest.raises(TypeError, match="layout differs"):
        m.Group1(device, xs=gpu.Buffer(device, np.zeros((3, 4), "u4")))


def test_odd_f16_range_does_not_expose_the_last_item(device):
    m = codegen.loads(
        "enable f16; @group(0) @binding(0) var<storage, read_write> a: array<f16>;"
        "@compute @workgroup_size(16) fn main(@builtin(local_invocation_index) i: u32) { a[i] = 1; }"
    )
    whole = m.Group0.a.buffer(device, gpu.zeros(10))
    with pytest.raises(ValueError, match="9"):
        m.Group0(device, a=whole[:9])


def test_a_stale_place_of_a_whole_array_is_refused(device):
    a, b = (gpu.Buffer(device, STEPS.P.from_columns(v=v)) for v in ([1, 2], [3, 4]))
    with pytest.raises(ValueError, match="copy"):
        a.at, b.at = b.at, a.at
    assert b.read().v.tolist() == [3, 4]


def test_arrays_swap_through_at(device):
    a, b = (gpu.Buffer(device, STEPS.P.from_columns(v=v)) for v in ([1, 2], [3, 4]))
    a.at, b.at = b.at, a.at.copy()
    a.at[:1], a.at[1:] = a.at[1:], a.at[:1].copy()
    part = b.at[1:]
    part[:] = [STEPS.P(v=7)]
    part.k = 8
    assert a.read().v.tolist() == [4, 3]
    assert list(b.read()) == [STEPS.P(v=1), STEPS.P(k=8, v=7)]


def test_arithmetic_and_comparisons_name_the_way_out(device):
    b = gpu.Buffer(device, np.float32([1, 2]))
    for code in "b.at *= 2", "1 - b.at", "b == np.float32([1, 2])", "0 != b":
        with pytest.raises(TypeError, match=r"\.read\(\)"):
            exec(code, {"b": b, "np": np})  # noqa: S102
