import asyncio
import gc
import weakref

import numpy as np
import pytest
from support import needs

import codegen
from codegen.runtime import gpu
from codegen.runtime.gpu.commands.ordering import commands_of
from codegen.runtime.gpu.device import staging

m = codegen.loads("""enable f16;
struct Item { pos: vec3f, id: u32, uv: vec2f }
struct State { count: u32, scale: f32, items: array<Item> }
struct Odd { n: u32, tail: array<u32> }
struct Half { a: f16, b: f16, c: f16 }
struct Span { start: u32, end: u32 }
@group(0) @binding(0) var<storage, read_write> points: array<vec3f>;
@group(0) @binding(1) var<storage, read_write> fixed: array<mat2x3f, 2>;
@group(0) @binding(2) var<storage, read_write> one: u32;
@group(1) @binding(0) var<storage, read_write> half: Half;
@compute @workgroup_size(1) fn bump() { half.a += 1; half.c += 1; }
""")


def items(count):
    return m.Item.from_columns(id=np.arange(count), pos=(1, 2, 3))


@pytest.mark.parametrize(
    "value",
    [
        m.Item(id=3),
        m.Half(a=1, b=2, c=3),
        items(5),
        items(6)[::-2],
        m.Half.from_columns(a=[1, 2, 3], c=4),
        m.State(count=2, items=items(2)),
        m.Odd(n=1, tail=[2]),
        m.Odd(n=1, tail=[2, 3, 4]),
    ],
    ids=repr,
)
def test_a_buffer_reads_back_its_own_type(device, value):
    buffer = gpu.Buffer(device, value)
    packed = value.pack()
    assert bytes(device.queue.read_buffer(buffer.raw))[: len(packed)] == packed
    buffer.write(value)
    for back in (buffer.read(), asyncio.run(buffer.read_async())):
        assert type(back) is type(value) and back == value


def test_plain_arrays_take_wgsls_layout(device):
    points = np.arange(6, dtype="f4").reshape(2, 3)
    for buffer in (
        gpu.Buffer(device, points),
        m.Group0.points.buffer(device, points.tolist()),
    ):
        assert device.queue.read_buffer(buffer.raw).cast("f").tolist() == [
            0,
            1,
            2,
            0,
            3,
            4,
            5,
            0,
        ]
        buffer.write((7, 8, 9), start=1)
        assert buffer.read().tolist() == [[0, 1, 2], [7, 8, 9]]
    matrices = np.arange(12).reshape(2, 3, 2)
    assert m.Group0.fixed.buffer(device, matrices).read().tolist() == matrices.tolist()
    assert m.Group0.one.buffer(device, 7).read() == 7
    with pytest.raises(TypeError, match="cannot tell the WGSL type of a float64"):
        gpu.Buffer(device, np.zeros(3))


def test_usage_follows_the_variable_and_can_be_added_to(device):
    assert m.Group0.one.buffer(device, 7).raw.usage == 128 | 8 | 4
    assert (
        m.Group0.one.buffer(device, 7, usage="INDIRECT").raw.usage == 256 | 128 | 8 | 4
    )
    assert gpu.Buffer(device, np.zeros(3, "u2"), usage="INDEX").raw.usage & 16


def test_partial_writes(device):
    buffer = gpu.Buffer(device, m.State(count=4, scale=2, items=items(4)))
    buffer.write(count=9)
    buffer.write(m.Item(id=50), start=0)
    buffer.write(m.Item.from_columns(id=[60, 70]), start=2)
    state = buffer.read()
    assert (state.count, state.scale, state.items.id.tolist()) == (
        9,
        2,
        [50, 1, 60, 70],
    )
    buffer.write(items=items(4), scale=3)
    assert buffer.read() == m.State(count=9, scale=3, items=items(4))


@pytest.mark.parametrize("count", [4, 100])
def test_a_member_of_every_item(device, count):
    buffer, expected = gpu.Buffer(device, items(count)), items(count)
    buffer.write(uv=(5, 6))
    buffer.write(id=[77, 88], start=1)
    buffer.write(pos=(0, 0, 9), start=3)
    expected.uv, expected[1:3].id, expected[3].pos = (5, 6), [77, 88], (0, 0, 9)
    assert buffer.read() == expected


def test_a_member_called_start(device):
    one, many = gpu.Buffer(device, m.Span()), gpu.Buffer(device, m.Span.zeros(2))
    one.write(start=4)
    many.write(m.Span(start=3, end=5), start=1)
    with pytest.raises(TypeError, match="could be an index or Span.start"):
        many.write(end=9, start=1)
    assert (one.read().start, many.read().end.tolist()) == (4, [0, 5])


def test_indices_are_never_padded(device):
    for dtype in "u2", "u4":
        rows = np.arange(15, dtype=dtype).reshape(5, 3)
        triangles = gpu.Buffer(device, rows, usage="INDEX")
        triangles.write(rows[:1], start=3)
        assert np.array_equal(triangles[1:].read(), rows[[1, 2, 0, 4]])
        assert bytes(device.queue.read_buffer(triangles.raw)).startswith(
            rows[:3].tobytes()
        )
    with pytest.raises(ValueError, match="ravel"):
        gpu.Buffer(device, np.zeros((2, 2, 3), "u4"), usage="INDEX")


@needs("shader-f16")
def test_an_odd_f16_spares_what_the_shader_wrote_beside_it(device):
    group = m.Group1(device, half=m.Half(a=1, b=2, c=3))
    m.bump.pipeline(device).run(group, threads=1)
    group.half.write(b=9)
    assert group.half.read() == m.Half(a=2, b=9, c=4)
    many = gpu.Buffer(device, m.Half.from_columns(a=[1, 2, 3], b=4, c=5))
    many.write(m.Half(), start=1)
    many.write(m.Half(a=7, b=7, c=7), start=0)
    assert many.read() == m.Half.from_columns(a=[7, 0, 3], b=[7, 0, 4], c=[7, 0, 5])


@pytest.mark.parametrize(
    ("arguments", "keywords", "error", "words"),
    [
        ([m.Item()], {}, TypeError, "expected State.*or start="),
        ([b"\0" * 80], {}, TypeError, "expected State"),
        ([m.State(count=1, items=items(1))], {}, ValueError, "expected 2 items, got 1"),
        ([items(2)], {"start": 1}, IndexError, "do not fit"),
        ([items(1)], {"start": -1}, IndexError, "do not fit"),
        ([m.Span.zeros(1)], {"start": 0}, TypeError, "layout differs"),
        ([], {"scale": 5, "count": -1}, ValueError, "State.count"),
        ([], {"scale": 5, "cuont": 1}, TypeError, "no member 'cuont'"),
        ([m.State(items=items(2))], {"count": 1}, TypeError, "not both"),
    ],
)
def test_a_refused_write_changes_nothing(device, arguments, keywords, error, words):
    state = m.State(count=2, items=items(2))
    buffer = gpu.Buffer(device, state)
    with pytest.raises(error, match=words):
        buffer.write(*arguments, **keywords)
    assert buffer.read() == state


def test_an_empty_array_makes_a_buffer_that_cannot_be_bound(device):
    for value in (m.State(), m.Item.zeros(0)):
        assert gpu.Buffer(device, value).read() == value
    with pytest.raises(ValueError, match="empty array cannot be bound"):
        m.Group0(device, points=np.zeros((0, 3)))


def test_reading_into_existing_values(device):
    buffer = gpu.Buffer(device, m.State(count=3, items=items(3)))
    state, wide = m.State(items=m.Item.zeros(3)), m.Item.zeros(6)
    tail = state.items
    assert buffer.read(out=state) is state and state.count == 3 and tail == items(3)
    assert buffer.read(out=wide[::2]).count == 3 and wide.id.tolist() == [
        0,
        0,
        1,
        0,
        2,
        0,
    ]
    points = np.zeros((2, 3), "f4")
    assert (
        m.Group0.points.buffer(device, np.ones((2, 3))).read(out=points) is points
        and points.all()
    )
    for bad in (
        m.Item.zeros(2),
        m.Span.zeros(3),
        np.zeros(96, "u1"),
        m.Item.from_buffer(bytes(96)),
    ):
        with pytest.raises((TypeError, ValueError), match="out="):
            buffer.read(out=bad)


# One word, the most that a read puts in a bytearray, and the most for one chunk.
@pytest.mark.parametrize("size", [4, 64 << 10, staging.READ_CHUNK])
@pytest.mark.parametrize("more", [-2, 0, 2])
def test_a_read_may_start_and_end_within_a_word(device, size, more):
    count = (size + more) // 2
    halves = np.random.default_rng(0).random(count + 3).astype("f2")
    buffer = gpu.Buffer(device, halves)
    first = buffer.at[1 : 1 + count]
    second = buffer.at[2 : 2 + count]  # through the same staging buffer
    assert np.array_equal(first, halves[1 : 1 + count])
    assert np.array_equal(second, halves[2 : 2 + count])


def test_reads_are_snapshots(device):
    buffer = gpu.Buffer(device, m.Item(id=0))

    async def three():
        pending = []
        for number in (1, 2, 3):
            buffer.write(id=number)
            pending.append(buffer.read_async())
        return await asyncio.gather(*reversed(pending))

    first = buffer.read()
    assert [item.id for item in [first, *asyncio.run(three()), buffer.read()]] == [
        0,
        3,
        2,
        1,
        3,
    ]


def test_a_cancelled_read_leaves_the_buffer_usable(device):
    buffer = gpu.Buffer(device, np.arange(1 << 20, dtype="u4"))

    async def cancel():
        task = asyncio.ensure_future(buffer.read_async())
        await asyncio.sleep(0)
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)

    asyncio.run(cancel())
    gc.collect()
    assert buffer.read()[-1] == (1 << 20) - 1


def test_large_transfers_keep_order_in_bounded_staging(adapter):
    device = adapter.request_device_sync()
    tail = np.arange(70 * staging.MIB // 4 + 1, dtype="u4")
    buffer = gpu.Buffer(device, m.Odd(n=1, tail=tail))
    for step in (1, 2):
        buffer.write([5], start=9)
        buffer.write(m.Odd(n=step, tail=tail + step))
        buffer.write([7], start=10)
    expected = tail + 2
    expected[10] = 7
    for back in (buffer.read(), asyncio.run(buffer.read_async())):
        assert back.n == 2 and np.array_equal(back.tail, expected)
    pools = commands_of(device).staging()
    for pool in pools.writable, pools.readable:
        assert 0 < sum(kept.size for kept in pool._idle) <= 64 * staging.MIB
    alive = weakref.ref(pools.writable._idle[0])
    del buffer, pool, pools
    gc.collect()
    assert alive() is None


def test_an_assignment_beside_at_names_the_way(device):
    buffer = gpu.Buffer(device, codegen.loads("struct S { k: u32 }").S.zeros(2))
    with pytest.raises(AttributeError, match=r"\.write\(k=...\) or assign to \.at\.k"):
        buffer.k = 1
    with pytest.raises(TypeError, match=r"assign to \.at\["):
        buffer[0] = buffer.read()[1]
