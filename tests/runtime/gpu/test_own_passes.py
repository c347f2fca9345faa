"""Our calls on the user's own pass: made at once, with one guard."""

import contextlib
import functools
import gc
import sys

import numpy as np
import pytest
from programs import SUMS as m
from programs import adder
from support import compute

import codegen
from codegen.runtime import gpu

CHANGES = [
    lambda g, add: g.p.write(k=2),
    lambda g, add: g.p.write(m.P()),
    lambda g, add: g.p.clear(),
    lambda g, add: g.p.write(gpu.Buffer(add.device, m.P(k=3))),
    lambda g, add: g.total.write(0),  # the same bytes, but the shader has changed them
    lambda g, add: add.run(g, threads=1),
    lambda g, add: (g.args.read(), g.p.write(k=2), g.args.read()),
]
SPOILT = r"Group0\..*gpu\.batch"


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("later", ["same pass", "next pass", "next encoder"])
def test_a_change_between_commands_of_one_submit_is_refused(device, change, later):
    (group, add), encoder = adder(device), device.create_command_encoder()
    add.record(compute_pass := encoder.begin_compute_pass(), group, threads=1)
    if later != "same pass":
        compute_pass.end()
        encoder = encoder if later == "next pass" else device.create_command_encoder()
        compute_pass = encoder.begin_compute_pass()
    change(group, add)
    with pytest.raises(RuntimeError, match=SPOILT):
        add.record(compute_pass, group, threads=1)
    compute(device, lambda p: add.record(p, group, threads=1))  # a new start is fine


def test_another_submit_does_not_hide_a_change_within_a_pass(device):
    group, add = adder(device)
    add.record(
        p := device.create_command_encoder().begin_compute_pass(), group, threads=1
    )
    device.queue.read_buffer(group.total.raw)
    group.p.write(k=2)
    with pytest.raises(RuntimeError, match=SPOILT):
        add.record(p, group, threads=1)


@pytest.mark.parametrize("route", ["hook", "bypass", "both"])
@pytest.mark.parametrize("reads", [False, True])
@pytest.mark.parametrize("writes_first", [False, True])
def test_a_write_for_each_submit_is_allowed(device, route, reads, writes_first):
    (group, add), queue = adder(device), device.queue
    bypass = functools.partial(type(queue).submit, queue)
    for k in range(1, 7):
        if writes_first:
            group.p.write(k=k)
        encoder = device.create_command_encoder()
        add.record(compute_pass := encoder.begin_compute_pass(), group, threads=1)
        compute_pass.end()
        if not writes_first:
            group.p.write(k=k)
        is_seen = route == "hook" or (route == "both" and k % 2)
        (queue.submit if is_seen else bypass)([encoder.finish()])
        assert not reads or group.total.read() == sum(range(k + 1))
    assert group.total.read() == 21


def test_writes_that_spoil_nothing_are_allowed(device):
    group, add = adder(device)

    def commands(compute_pass):
        for turn in range(3):
            group.p.write(k=1)  # the same write again
            group.args.write(x=turn)  # `add` does not use it
            add.record(compute_pass, group, threads=1)
        group.p.write(k=7)  # recorded once, written before the submit

    compute(device, commands)
    assert group.total.read() == 21


def test_a_write_to_another_slot_or_range_is_allowed(device):
    (group, _), slots = adder(device), m.Group1(device, slot=[0, 0, 0])
    xs = gpu.Buffer(device, np.zeros(192, "u4"))
    add_item, add_slot = m.add_item.pipeline(device), m.add_slot.pipeline(device)
    first = m.Group1(device, slot=[0])

    def each_slot(compute_pass, order):
        for turn, i in enumerate(order):
            slots.slot.write(10**turn, start=i)
            add_slot.record(compute_pass, group, slots, slot=i, threads=1)

    def each_range(compute_pass, order):
        for turn, i in enumerate(order):
            xs.write(10**turn, start=64 * i)
            part = m.Group2(device, xs=xs[64 * i : 64 * i + 64])
            add_item.record(compute_pass, group, first, part, slot=0, threads=1)

    for commands in each_slot, each_range:
        for order in [0, 1, 2], [2, 0, 1]:
            group.total.clear()
            compute(device, functools.partial(commands, order=order))
            assert group.total.read() == 111
        with pytest.raises(RuntimeError, match="gpu.batch"):
            compute(device, functools.partial(commands, order=[1, 0, 1]))


def test_an_item_that_an_earlier_command_had_bound_is_refused(device):
    (group, _), add = adder(device), m.add_item.pipeline(device)
    groups = group, m.Group1(device, slot=[0]), m.Group2(device, xs=gpu.zeros(2))

    def commands(compute_pass):
        for i in range(2):
            groups[2].xs.write([1], start=i)
            add.record(compute_pass, *groups, slot=0, threads=1)

    with pytest.raises(RuntimeError, match="Group2.xs"):
        compute(device, commands)


def test_the_users_calls_between_ours_are_never_undone(device):
    (group, _), add = adder(device), m.add_slot.pipeline(device)
    ours, theirs = m.Group1(device, slot=[1]), m.Group1(device, slot=[10])
    other = m.plan.pipeline(device)

    def commands(compute_pass):
        add.record(compute_pass, group, ours, slot=0, threads=1)
        compute_pass.set_pipeline(other.raw)
        compute_pass.set_bind_group(1, theirs.raw, [0])
        add.record(compute_pass, group, threads=1)
        compute_pass.set_bind_group(1, ours.raw, [0])
        compute_pass.dispatch_workgroups(100)
        add.record(compute_pass, group, theirs, slot=0, threads=100)

    compute(device, commands)
    assert group.total.read() == 1111


def test_a_group_of_one_call_serves_the_next_pipeline(device):
    (group, add), plan = adder(device), m.plan.pipeline(device)
    group.p.write(k=3)
    compute(
        device,
        lambda p: (group.set(p), plan.record(p, threads=1), add.record(p, threads=1)),
    )
    compute(
        device, lambda p: (plan.record(p, group, threads=1), add.record(p, threads=1))
    )
    assert (group.total.read(), group.args.read().x) == (6, 3)


def test_a_group_that_was_bound_in_part_must_be_given_again(device):
    s = codegen.loads("""@group(0) @binding(0) var<storage, read_write> a: u32;
        @group(0) @binding(1) var<storage, read_write> b: u32;
        @compute @workgroup_size(1) fn first() { a += 1; }
        @compute @workgroup_size(1) fn second() { b *= 5; }""")
    both = s.Group0.a.buffer(device, 1)  # so that the whole group would conflict
    group, first, second = (
        s.Group0(device, a=both, b=both),
        s.first.pipeline(device),
        s.second.pipeline(device),
    )

    def commands(compute_pass):
        first.record(compute_pass, group, threads=1)
        with pytest.raises(TypeError, match="Group0.b: .*Pass it to this call"):
            second.record(compute_pass, threads=1)
        second.record(compute_pass, group, threads=1)

    compute(device, commands)
    assert both.read() == 10


def test_set_binds_the_whole_group_whatever_came_before(device):
    (group, add), plan = adder(device), m.plan.pipeline(device)
    group.p.write(k=3)

    def commands(compute_pass):
        add.record(compute_pass, group, indirect=gpu.Buffer(device, np.ones(3, "u4")))
        compute_pass.set_pipeline(plan.raw)
        group.set(compute_pass)
        compute_pass.dispatch_workgroups(1)

    compute(device, commands)
    assert (group.total.read(), group.args.read().x) == (3, 3)


def recorded(device, add, group):
    compute_pass = device.create_command_encoder().begin_compute_pass()
    add.record(compute_pass, group, threads=1)
    return compute_pass


@pytest.mark.parametrize(
    "write",
    [
        lambda encoder, raw, other: encoder.clear_buffer(raw),
        lambda encoder, raw, other: encoder.copy_buffer_to_buffer(other, 0, raw, 0, 8),
    ],
    ids=["clear", "copy"],
)
def test_a_write_by_a_batchs_encoder_is_seen(device, write):
    group, add = adder(device)
    compute_pass = recorded(device, add, group)
    with gpu.batch(device) as batch:
        write(batch.encoder, group.p.raw, group.args.raw)
    with pytest.raises(RuntimeError, match=SPOILT):
        add.record(compute_pass, group, threads=1)


def test_a_dispatch_by_a_batchs_encoder_is_seen(device):
    group, add = adder(device)
    compute_pass = recorded(device, add, group)
    with gpu.batch(device) as batch:
        ours = batch.encoder.begin_compute_pass()
        ours.set_pipeline(add.raw)
        ours.set_bind_group(0, group.raw)
        ours.dispatch_workgroups(1)
    with pytest.raises(RuntimeError, match=SPOILT):
        add.record(compute_pass, group, threads=1)


def test_the_guard_refuses_where_its_fence_cannot_tell(adapter, monkeypatch):
    """From wgpu 30 on, mapping a buffer makes the writes to it land."""
    device = adapter.request_device_sync()
    group, add = adder(device)
    buffer_class = type(group.p.raw)
    map_sync = buffer_class.map_sync

    def map_after_writes(*arguments):
        type(device.queue).submit(device.queue, [])
        map_sync(*arguments)

    monkeypatch.setattr(buffer_class, "map_sync", map_after_writes)
    recorded(device, add, group).end()
    group.p.write(k=2)
    with pytest.raises(RuntimeError, match=SPOILT):
        recorded(device, add, group)


@contextlib.contextmanager
def calls_of_this_thread():
    """From Python 3.12 on, cProfile would also count wgpu-py's polling thread."""
    calls = []

    def note(frame, event, argument):
        if event in ("call", "c_call"):
            calls.append(event)

    sys.setprofile(note)
    try:
        yield calls
    finally:
        sys.setprofile(None)


@pytest.mark.parametrize("keeps_passes", [False, True])
def test_the_guards_work_grows_linearly_with_the_passes(device, keeps_passes):
    add_slot = m.add_slot.pipeline(device)

    def calls_for(count):
        group, _ = adder(device)
        slots = m.Group1(device, slot=gpu.zeros(count))
        encoder = device.create_command_encoder()
        kept = []
        gc.collect()  # the finalizers of earlier garbage would be counted
        with calls_of_this_thread() as calls:
            for index in range(count):
                slots.slot.write(1, start=index)
                compute_pass = encoder.begin_compute_pass()
                add_slot.record(compute_pass, group, slots, slot=index, threads=1)
                compute_pass.end()
                if keeps_passes:
                    kept.append(compute_pass)
        device.queue.submit([encoder.finish()])
        assert group.total.read() == count
        return len(calls)

    calls_for(1)  # takes the work that earlier tests have left on the device
    assert calls_for(1600) < 4.5 * calls_for(400)
