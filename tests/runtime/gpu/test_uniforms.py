"""A private uniform lives on the host, and stays right on each way of leaving it."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import wgpu
from programs import DOTS, SUMS, adder, count_calls, points
from support import compute

import codegen
from codegen.runtime import gpu
from codegen.runtime.gpu.commands import ordering

m = codegen.loads("""struct P { k: u32, scale: u32 }
@group(0) @binding(0) var<uniform> p: P;
@group(0) @binding(1) var<storage, read_write> seen: array<u32>;
@group(1) @binding(0) var<storage, read_write> as_storage: P;
@group(2) @binding(0) var<uniform> row: array<vec4u, 16>;
@compute @workgroup_size(1) fn note() { seen[0]++; seen[seen[0]] = p.k * p.scale; }
@compute @workgroup_size(1) fn note_row() { seen[0]++; seen[seen[0]] = row[0].x; }
@compute @workgroup_size(1) fn double() { as_storage.scale *= 2; }
@compute @workgroup_size(1) fn nothing() {}""")


def seen(group):
    values = group.seen.read().tolist()
    return values[1 : values[0] + 1]


@pytest.fixture(autouse=True)
def unhurried(monkeypatch, device):
    """Commands must still be waiting when the uniform leaves."""
    monkeypatch.setattr(ordering, "_MAX_DELAY", 1e6)
    gpu.wait(device)
    yield
    monkeypatch.undo()
    gpu.wait(device)


def take_raw(device, p):
    assert np.frombuffer(device.queue.read_buffer(p.raw), "u4").tolist() == [2, 10]
    device.queue.write_buffer(p.raw, 4, np.uint32([20]))


def copy_in(device, p):
    source = gpu.Buffer(device, m.P(k=2, scale=10))
    m.double.pipeline(device).run(m.Group1(device, as_storage=source), threads=1)
    p.write(source)


def copy_out_and_back(device, p):
    other = m.Group1(device, as_storage=m.P())
    other.as_storage.write(p)
    m.double.pipeline(device).run(other, threads=1)
    p.write(other.as_storage)


def bind_as_storage(device, p):
    m.double.pipeline(device).run(m.Group1(device, as_storage=p), threads=1)


def record_on_own_pass(device, p):
    group = m.Group0(device, p=p, seen=gpu.zeros(2))
    compute(device, lambda on: m.note.pipeline(device).record(on, group, threads=1))
    assert seen(group) == [20]
    p.write(scale=20)


@pytest.mark.parametrize("in_thread", [False, True])
@pytest.mark.parametrize(
    "leave", [take_raw, copy_in, copy_out_and_back, bind_as_storage, record_on_own_pass]
)
def test_commands_before_and_after_see_their_own_values(device, leave, in_thread):
    p = gpu.Buffer(device, m.P(k=1, scale=10))
    group = m.Group0(device, p=p, seen=gpu.zeros(8))
    note = m.note.pipeline(device)
    note.run(group, threads=1)
    note.run(group, threads=1)
    p.write(k=2)  # no command has seen this value yet
    if in_thread:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(leave, device, p).result()
    else:
        leave(device, p)
    note.run(group, threads=1)
    p.write(k=3)
    note.run(group, threads=1)
    assert seen(group) == [10, 10, 40, 60]
    assert p.read() == m.P(k=3, scale=20)


@pytest.mark.parametrize("leave", [take_raw, copy_in, bind_as_storage])
def test_a_uniform_may_leave_between_two_equal_draws(device, leave):
    p = gpu.Buffer(device, m.P(k=1, scale=10))
    group = DOTS.Group0(device, p=gpu.Buffer(device, DOTS.P()))
    target = gpu.Texture(device, size=(4, 1), format="r32uint")
    paint = points(DOTS, device)
    with gpu.render_pass(device, color=target) as render_pass:
        group.p.write(k=0, v=5)
        paint.draw(render_pass, group, count=1)
        group.p.write(k=1, v=6)
        paint.draw(render_pass, group, count=1)
        p.write(k=2)
        leave(device, p)
        group.p.at.v = p.at.scale
        assert group.p.raw.size == 8
        for k in 2, 3:
            group.p.write(k=k)
            paint.draw(render_pass, group, count=1)
    assert target.read()[0].tolist() == [5, 6, 20, 20]


@pytest.mark.parametrize("leaves", [False, True])
def test_ranges_see_the_writes_to_their_buffer(device, leaves):
    rows = gpu.Buffer(device, np.zeros((32, 4), "u4"))
    group = m.Group0(device, p=m.P(), seen=gpu.zeros(8))
    halves = [m.Group2(device, row=rows[start : start + 16]) for start in (0, 16)]
    note_row = m.note_row.pipeline(device)
    for turn in 1, 2:
        rows.at[16, 0] = turn
        rows[:16].write(np.full((16, 4), 10 * turn, "u4"))
        for half in halves:
            note_row.run(group, half, threads=1)
        if leaves:
            assert rows[16:].raw.size == 512
    assert seen(group) == [10, 1, 20, 2]


def test_waiting_commands_outlive_a_destroy(device):
    group = m.Group0(device, p=m.P(scale=1), seen=gpu.zeros(8))
    note = m.note.pipeline(device)
    for k in 1, 2:
        group.p.write(k=k)
        note.run(group, threads=1)
    group.p.destroy()
    uses = lambda: note.run(group, threads=1), group.p.read, lambda: group.p.write(k=1)
    for use in uses:
        with pytest.raises(ValueError, match="destroyed"):
            use()
    assert seen(group) == [1, 2]


def test_a_refused_command_leaves_the_others_their_values(device):
    group = m.Group0(device, p=m.P(scale=1), seen=gpu.zeros(8))
    note = m.note.pipeline(device)
    with pytest.raises(wgpu.GPUValidationError), gpu.batch(device) as batch:
        compute_pass = batch.encoder.begin_compute_pass()
        for k in 1, 2, 3:
            group.p.write(k=k)
            note.record(compute_pass, group, threads=1)
            compute_pass.dispatch_workgroups(1 << 31 if k == 2 else 0)
    note.run(group, threads=1)
    assert seen(group) == [1, 2, 3, 3]


def test_threads_that_write_while_it_leaves_lose_nothing(device):
    with ThreadPoolExecutor(2) as pool:
        for _ in range(30):
            rows = gpu.Buffer(device, np.zeros(64, "u4"))

            def write(rows=rows):
                for index in range(64):
                    rows.at[index] = index

            writing = pool.submit(write)
            raw = pool.submit(getattr, rows, "raw").result()
            writing.result()
            got = np.frombuffer(device.queue.read_buffer(raw), "u4")
            assert got.tolist() == list(range(64))


def test_a_write_and_a_read_need_no_gpu(device, monkeypatch):
    group, add = adder(device)
    add.run(group, threads=1)
    queue = type(device.queue)
    calls = [count_calls(monkeypatch, queue, n) for n in ("submit", "write_buffer")]
    group.p.write(k=4)
    assert group.p.read() == SUMS.P(k=4, scale=1)
    assert calls == [[], []]


def test_a_dispatch_may_bind_nothing(device, monkeypatch):
    encoder = device.create_command_encoder().begin_compute_pass()
    calls = count_calls(monkeypatch, type(encoder), "dispatch_workgroups")
    nothing = m.nothing.pipeline(device)
    for _ in range(3):
        nothing.run(threads=1)
    gpu.wait(device)
    assert len(calls) == 3


def test_a_later_group_of_the_same_call_may_take_it_as_storage(device):
    text = """struct P { k: u32 }
@group(0) @binding(0) var<uniform> a: P;
@group(1) @binding(0) var<%s> b: P;
@group(1) @binding(1) var<storage, read_write> out: array<u32>;
@compute @workgroup_size(1) fn main() { out[0] = a.k; out[1] = b.k; }"""
    as_uniform = codegen.loads(text % "uniform")
    as_storage = codegen.loads(text % "storage")
    p = gpu.Buffer(device, as_uniform.P())
    first = as_storage.Group0(device, a=p)
    second = as_uniform.Group1(device, b=p, out=gpu.zeros(2))
    main = as_storage.main.pipeline(device)
    for k in 1, 2, 3:
        p.write(k=k)
        main.run(first, second, threads=1)
        assert second.out.read().tolist() == [k, k]
