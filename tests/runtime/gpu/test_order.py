"""The one list: when it is submitted, and what survives threads, failures and Ctrl-C."""

import asyncio
import gc
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import wgpu
from programs import SUM, SUMS, adder, count_calls
from support import compute, needs, python, succeeds

import codegen
from codegen.runtime import gpu
from codegen.runtime.gpu.commands import ordering
from codegen.runtime.gpu.device import quirks

START = f"""import contextlib, random, signal, codegen, numpy as np, wgpu
from codegen.runtime import gpu
d = wgpu.gpu.request_adapter_sync().request_device_sync()
m = codegen.loads({SUM!r})
g, add = m.Group0(d, p=m.P(k=1, scale=1), total=0, args=m.Args()), m.add.pipeline(d)
resident = lambda: int(open("/proc/self/statm").read().split()[1]) >> 8  # MiB
"""


def printed(code):
    return int(succeeds(python("-c", START + code)))


@pytest.fixture
def unhurried(monkeypatch):
    """No pause between two calls counts as one, however busy the machine is."""
    monkeypatch.setattr(ordering, "_MAX_DELAY", 1e6)
    yield
    monkeypatch.undo()


@pytest.fixture
def fresh(adapter):
    return adapter.request_device_sync()


@pytest.mark.parametrize(
    "change",
    [
        lambda g, k: g.p.write(SUMS.P(k=k, scale=1)),
        lambda g, k: (g.total.clear(), g.p.write(SUMS.P(k=k, scale=1))),
        lambda g, k: (g.total.write(k), g.p.clear()),
    ],
    ids=["uniform", "clear", "storage"],
)
def test_a_plain_loop_is_one_pass_in_one_submit(fresh, unhurried, monkeypatch, change):
    group, add = adder(fresh)
    gpu.wait(fresh)
    submits = count_calls(monkeypatch, type(fresh.queue), "submit")
    passes = count_calls(
        monkeypatch, type(fresh.create_command_encoder()), "begin_compute_pass"
    )
    for k in range(200):
        change(group, k)
        add.run(group, threads=1)
    assert group.total.read() in (199, sum(range(200)))
    assert (len(submits), len(passes)) == (1, 1)


def test_a_member_write_keeps_the_rest_with_no_readback(fresh, monkeypatch):
    group, add = adder(fresh)
    group.p.write(scale=3)
    with monkeypatch.context() as patch:
        patch.delattr(type(fresh.create_buffer(size=4, usage=1)), "read_mapped")
        for k in range(3000):
            group.p.write(k=k)
            add.run(group, threads=1)
    assert group.total.read() == 3 * sum(range(3000))
    assert group.p.read() == SUMS.P(k=2999, scale=3)


def test_a_long_loop_submits_as_it_goes(aligned_device, monkeypatch):
    group, add = adder(aligned_device)
    submits = count_calls(monkeypatch, type(aligned_device.queue), "submit")
    with gpu.batch(aligned_device):
        for k in range(10_000):
            group.p.write(k=k)
            add.run(group, threads=1)
        assert 2 <= len(submits) < 200
    assert group.total.read() == sum(range(10_000))


def test_a_lone_call_after_a_pause_is_submitted_at_once(fresh, monkeypatch):
    group, add = adder(fresh)
    group.total.read()
    submits = count_calls(monkeypatch, type(fresh.queue), "submit")
    time.sleep(0.02)
    add.run(group, threads=1)
    assert len(submits) == 1


@pytest.mark.parametrize(
    "share",
    [
        lambda g, add: g.total.raw,
        lambda g, add: g.raw,
        lambda g, add: compute(add.device, g.set),
        lambda g, add: compute(add.device, lambda p: add.record(p, g, threads=0)),
    ],
)
def test_nothing_waits_on_a_shared_buffer(fresh, unhurried, share):
    group, add = adder(fresh)
    raw = (
        group.total._stored.allocation.resource.buffer
    )  # what a user could not have yet
    group.p.write(k=1)
    for expected, action in (1, share), (2, lambda *_: None):
        gpu.wait(fresh)
        add.run(group, threads=1)
        action(group, add)
        assert fresh.queue.read_buffer(raw).cast("I")[0] == expected


def test_wait_returns_when_the_work_is_done(fresh):
    group, add = adder(fresh)
    add.run(group, threads=60_000)
    target = fresh.create_buffer(size=4, usage="MAP_READ|COPY_DST")
    fresh.queue.write_buffer(target, 0, np.uint32([7]))
    gpu.wait(fresh)
    target.map_sync(quirks.READ_MODE)
    assert target.read_mapped().cast("I")[0] == 7


def test_a_probe_lands_only_with_a_submit(fresh):
    """This holds wgpu-py to its internal mode of mapping."""
    probe = quirks.Fence(fresh)
    for _ in range(2):
        probe.start()
        assert not probe.wait() and not probe.wait()
        fresh.queue.submit([])
        assert probe.wait()


def test_a_queue_method_that_was_bound_early(fresh):
    write = fresh.queue.write_buffer
    group, add = adder(fresh)
    with gpu.batch(fresh):
        for k in 1, 10, 100:
            write(group.p.raw, 0, np.uint32([k]))
            add.run(group, threads=1)
    assert group.total.read() == 111


def test_calls_from_a_worker_thread(device):
    group, add = adder(device)
    with ThreadPoolExecutor(1) as pool, gpu.batch(device):
        group.p.write(k=1)
        add.run(group, threads=1)
        assert pool.submit(group.total.read).result() == 1
        pool.submit(group.p.write, k=50).result()
        add.run(group, threads=1)
    assert group.total.read() == 51


def test_threads_at_once_lose_nothing(device):
    (common, add), results = adder(device), []

    def work(scale):
        group = common.replace(p=SUMS.P(scale=scale))
        for k in range(1000):
            group.p.write(k=k)
            add.run(group, threads=1)
            if k % 300 == 0:
                results.append(group.p.read() == SUMS.P(k=k, scale=scale))
        group.p.destroy()

    threads = [threading.Thread(target=work, args=[n]) for n in (1, 10, 100)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert results == [True] * 12 and common.total.read() == 111 * sum(range(1000))


def test_calls_from_two_tasks(device):
    (group, add), log = adder(device), gpu.Buffer(device, np.zeros(1, "u4"))
    group.p.write(k=1)

    async def main():
        ran, copied = asyncio.Event(), asyncio.Event()

        async def copy():
            with gpu.batch(device) as batch:
                await ran.wait()
                batch.encoder.copy_buffer_to_buffer(group.total.raw, 0, log.raw, 0, 4)
            copied.set()

        async def run():
            with gpu.batch(device):
                add.run(group, threads=1)
                ran.set()
                await copied.wait()

        await asyncio.gather(copy(), run())

    asyncio.run(main())
    assert log.read()[0] == 1


def test_a_refused_command_loses_only_itself(device):
    group, add = adder(device)
    with (
        pytest.raises(
            wgpu.GPUValidationError, match="add: dispatch_workgroups was refused"
        ),
        gpu.batch(device) as batch,
    ):
        compute_pass = batch.encoder.begin_compute_pass()
        for k in 1, 10, 100:
            group.p.write(k=k)
            add.record(compute_pass, group, threads=1)
            compute_pass.dispatch_workgroups(1 << 31 if k == 10 else 1)
    assert (group.total.read(), group.p.read().k) == (212, 100)


INTERRUPTED = """import sys, threading, time
def interrupt(_, frame):
    # Ctrl-C within `threading` can leave a lock held, and hangs plain wgpu-py too.
    global is_armed, interrupts
    if is_armed and frame.f_code.co_filename != threading.__file__:
        is_armed = False
        interrupts += 1
        raise KeyboardInterrupt
def press(delay):
    time.sleep(delay)
    while is_armed:
        signal.raise_signal(signal.SIGINT)
        time.sleep(0.0001)
signal.signal(signal.SIGINT, interrupt)
sys.setswitchinterval(0.0001)  # so that the other thread is on time
rng, wrong, interrupts = random.Random(1), 0, 0
while interrupts < 200:
    g.total.clear()
    done = 0
    presser = threading.Thread(target=press, args=[rng.uniform(0.001, 0.008)])
    with contextlib.suppress(KeyboardInterrupt), %s:
        is_armed = True
        presser.start()
        while is_armed:
            g.p.write(k=1)
            add.run(g, threads=1)
            done += 1
            %s
    presser.join()
    wrong += g.total.read() - done not in (0, 1)
print(wrong)"""


@pytest.mark.parametrize(
    ("block", "then"),
    [
        ("gpu.batch(d)", "pass"),
        ("contextlib.nullcontext()", "g.total.read()"),
        ("gpu.batch(d)", "g.total.raw"),
    ],
    ids=["loop", "reads", "shared"],
)
def test_ctrl_c_loses_no_call_and_repeats_none(adapter, block, then):
    assert printed(INTERRUPTED % (block, then)) == 0


@pytest.mark.parametrize("has_gone", [False, True])
def test_ctrl_c_within_the_submit_itself(fresh, unhurried, monkeypatch, has_gone):
    group, add = adder(fresh)
    submit = type(fresh.queue).submit

    def interrupted(queue, buffers):
        if has_gone:
            submit(queue, buffers)
        raise KeyboardInterrupt

    gpu.wait(fresh)
    for k in 1, 10, 100:
        group.p.write(k=k)
        add.run(group, threads=1)
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(type(fresh.queue), "submit", interrupted)
            gpu.wait(fresh)
        group.p.write(k=1000)
        add.run(group, threads=1)
        gpu.wait(fresh)
    assert group.total.read() == 3111


def test_a_handler_that_c_code_installed_survives(adapter):
    """C's own `signal` installs one behind Python's back, as `faulthandler` does."""
    code = """import ctypes, sys
libc = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)
caught = []
handler = ctypes.CFUNCTYPE(None, ctypes.c_int)(caught.append)
libc.signal(signal.SIGINT.value, handler)
add.run(g, threads=1)
g.total.read()
getattr(libc, "raise")(signal.SIGINT.value)
print(len(caught))"""
    assert printed(code) == 1


def test_a_finalizer_may_destroy_a_buffer_at_any_moment(device):
    group, add = adder(device)

    class Owner:
        def __init__(self):
            self.cycle, self.group = self, group.replace(p=SUMS.P(scale=1))

        def __del__(self):
            self.group.p.destroy()

    thresholds = gc.get_threshold()
    gc.set_threshold(20)
    try:
        for _ in range(500):
            owner = Owner()
            for k in 1, 2:
                owner.group.p.write(k=k)
                add.run(owner.group, threads=1)
    finally:
        gc.set_threshold(*thresholds)
    assert group.total.read() == 1500


@pytest.mark.parametrize(
    ("count", "step"),
    [
        (500_000, "g.p.write(k=k); add.run(g, threads=0)"),
        (20_000, "g.p.write(k=k)"),
        (
            100,
            "items.run(g, slot, m.Group2(d, xs=gpu.zeros(4 << 20)), slot=0, threads=1)",
        ),
    ],
    ids=["a million calls", "writes", "new buffers"],
)
def test_memory_stays_flat_with_no_read(adapter, count, step):
    code = f"""items, slot, peak = m.add_item.pipeline(d), m.Group1(d, slot=[0]), 0
for k in range({count}):
    {step}
    if k == {count // 5}: before = resident()
print(resident() - before)"""
    assert printed(code) < (60 if count > 100 else 300)


@pytest.mark.parametrize(
    "use",
    [
        "items.run(g, slot, big, slot=0, threads=1)",
        "big.raw; items.run(g, slot, big, slot=0, threads=1)",
        "e = d.create_command_encoder(); p = e.begin_compute_pass(); items.record(p, g, slot, big, slot=0, threads=1); p.end(); big.xs.destroy(); d.queue.submit([e.finish()])",
    ],
    ids=["private", "shared", "own pass"],
)
def test_destroy_frees_memory(adapter, use):
    code = f"""items, slot = m.add_item.pipeline(d), m.Group1(d, slot=[0])
kept, before = [], resident()
for _ in range(25):
    kept.append(big := m.Group2(d, xs=gpu.zeros(4 << 20)))
    big.xs.clear()
    big.xs.write([1], start=0)
    {use}
    big.xs.destroy()
    gpu.wait(d)
assert g.total.read() == 25
print(resident() - before)"""
    assert printed(code) < 150  # of 400


def test_destroying_your_own_buffer_after_a_call_is_safe(adapter):
    code = """mine = d.create_buffer_with_data(data=np.uint32([2, 3]), usage="UNIFORM")
destroy = mine.destroy
with gpu.batch(d):
    add.run(g.replace(p=mine), threads=1)
    destroy()
print(g.total.read())"""
    assert printed(code) == 6


def test_plain_wgpu_code_is_left_alone(fresh):
    group, add = adder(fresh)
    gc.disable()
    try:
        buffer = fresh.create_buffer(size=16, usage="UNIFORM")
        with gpu.batch(fresh):
            add.run(group.replace(p=buffer), threads=1)
        mine = [group.replace(p=buffer)]
        compute(fresh, lambda p: add.record(p, mine.pop(), threads=1))
        hooks = [
            {name for name in vars(each) if hasattr(type(each), name)} - {"_nbytes"}
            for each in (fresh, fresh.queue, buffer)
        ]
        assert hooks == [set(), {"submit"}, {"destroy"}]
        alive = weakref.ref(buffer)
        del buffer
        assert alive() is None
    finally:
        gc.enable()


def test_writable_bindings_cannot_overlap(aligned_device):
    device, m = aligned_device, codegen.loads(
        """
        @group(0) @binding(0) var<storage, read_write> a: array<u32>;
        @group(0) @binding(1) var<storage, read_write> b: array<u32>;
        @group(1) @binding(0) var<storage, read_write> c: u32; // codegen: dynamic
        @group(1) @binding(1) var<storage, read_write> d: u32; // codegen: dynamic
        @compute @workgroup_size(1) fn whole() { b[0] = a[0] + 1; }
        @compute @workgroup_size(1) fn slots() { d = c + 1; }"""
    )
    both, whole = gpu.Buffer(device, np.zeros(128, "u4")), m.whole.pipeline(device)
    whole.run(m.Group0(device, a=both[:64], b=both[64:]), threads=1)
    assert both.at[64] == 1
    overlapping = m.Group0(device, a=both[:65], b=both[64:])
    with pytest.raises(ValueError, match="Group0.a and Group0.b .*overlap"):
        whole.run(overlapping, threads=1)
    with pytest.raises(ValueError, match="Group0.a and Group0.b .*overlap"):
        compute(device, lambda p: whole.record(p, overlapping, threads=1))
    items, slots = m.Group1.c.buffer(device, [5, 0]), m.slots.pipeline(device)
    group = m.Group1(device, c=items, d=items)
    slots.run(group, c=0, d=1, threads=1)
    with pytest.raises(ValueError, match="Group1.c and Group1.d .*overlap"):
        slots.run(group, c=1, d=1, threads=1)
    assert items.read().tolist() == [5, 6]


@pytest.mark.parametrize("ours", [False, True])
def test_our_offsets_leave_room_for_the_users(adapter, ours):
    limit = {"max-dynamic-uniform-buffers-per-pipeline-layout": 2}
    device, m = adapter.request_device_sync(required_limits=limit), codegen.loads(
        """
        @group(0) @binding(0) var<uniform> a: f32;
        @group(0) @binding(1) var<uniform> b: f32;
        @group(1) @binding(0) var<storage, read_write> total: f32;
        @group(1) @binding(1) var<uniform> each: f32; // codegen: dynamic
        @compute @workgroup_size(1) fn add() { total = a + b; }
        @compute @workgroup_size(1) fn other() { total = each; }"""
    )
    second = m.Group1(device, total=0, each=[1])

    def commands(compute_pass):
        compute_pass.set_bind_group(1, second.raw, [0])
        m.add.pipeline(device).record(
            compute_pass, m.Group0(device, a=1, b=2), threads=1
        )

    with gpu.batch(device) as batch:
        (
            commands(batch.encoder.begin_compute_pass())
            if ours
            else compute(device, commands)
        )
    assert second.total.read() == 3


def test_your_command_outlives_our_destroy(adapter):
    code = """e, log = d.create_command_encoder(), gpu.Buffer(d, np.zeros(1, "u4"))
e.copy_buffer_to_buffer(g.p.raw, 0, log.raw, 0, 4)
g.p.destroy()
d.queue.submit([e.finish()])
print(log.read()[0])"""
    assert printed(code) == 1


@needs("shader-f16")
def test_large_writes_stay_out_of_the_list(device):
    m = codegen.loads(
        """enable f16; struct S { k: u32, odd: f16, table: array<f16, 300001> }
        @group(0) @binding(0) var<storage, read_write> s: S;
        @compute @workgroup_size(1) fn go() { s.table[s.k] += 1; }"""
    )
    group, go = m.Group0(device, s=gpu.zeros()), m.go.pipeline(device)
    with gpu.batch(device):
        for k in range(20):
            group.s.write(k=k, table=np.full(300001, k, "f2"))
            go.run(group, threads=1)
    assert group.s.read().table[[0, 19, -1]].tolist() == [19, 20, 19]
    assert ordering.commands_of(device).uniforms.raw.size <= 4 << 20
