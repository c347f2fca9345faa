"""Loops of dispatches, against plain wgpu-py."""

import gc
import importlib.util
import struct

import codegen
from codegen.runtime import gpu

from .device import BEGIN, END, open_device, plain_group, resident_mib, target
from .timing import compare, heading

STEPS = """struct Params { k: u32, gain: f32, shift: vec3f }
struct State { count: atomic<u32>, xs: array<f32> }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> state: State;
@compute @workgroup_size(64) fn add(@builtin(global_invocation_id) i: vec3u) { state.xs[i.x] += f32(params.k); }
@compute @workgroup_size(64) fn scale(@builtin(global_invocation_id) i: vec3u) { state.xs[i.x] *= params.gain; }
"""
DISPATCH = "c.set_pipeline(p{0}); c.set_bind_group(0, b{0}); c.dispatch_workgroups(1)"
loop = "for k in range({}): {}\nwait()".format


def programs(device):
    """Two of each, `a` and `b`: ours, ours on shared buffers, and plain wgpu-py's."""
    m = codegen.loads(STEPS)
    module = device.create_shader_module(code=STEPS)
    names = {"pack": struct.Struct("<I").pack, "m": m}
    for letter, entry in ("a", "add"), ("b", "scale"):
        uniform = device.create_buffer(size=32, usage="UNIFORM|COPY_DST")
        state = device.create_buffer(size=4100, usage="STORAGE|COPY_SRC|COPY_DST")
        plain = device.create_compute_pipeline(
            layout="auto", compute={"module": module, "entry_point": entry}
        )
        names |= {
            letter: getattr(m, entry).pipeline(device),
            f"g{letter}": m.Group0(device, params=m.Params(), state=gpu.zeros(1024)),
            f"s{letter}": m.Group0(device, params=uniform, state=state),
            f"p{letter}": plain,
            f"u{letter}": uniform,
            f"x{letter}": state,
            f"b{letter}": plain_group(device, plain, 0, uniform, state),
        }
    return names


def steps(device, names):
    ours = "g{0}.params.write(k=k); {0}.run(g{0}, threads={1})".format
    submit = {x: f"{BEGIN}; {DISPATCH.format(x)}; {END}" for x in "ab"}
    plain = {x: f"queue.write_buffer(u{x}, 0, pack(k)); {submit[x]}" for x in "ab"}
    run, stepping = "a.run(ga, threads=64)", target(device, 7, 1.7)
    clearing = submit["a"].replace("; c = ", "; e.clear_buffer(xa); c = ")
    for work, count, mine, theirs, floor in [
        ("each changes a uniform", 1000, ours("a", 64), plain["a"], stepping),
        ("2D threads", 1000, ours("a", (64, 1)), plain["a"], stepping),
        (
            "two pipelines in turn",
            500,
            f"{ours('a', 64)}; {ours('b', 64)}",
            f"{plain['a']}; {plain['b']}",
            stepping,
        ),
        (
            "clear first",
            1000,
            f"ga.state.clear(); {run}",
            clearing,
            target(device, 5, 1),
        ),
        (
            "reset a counter first",
            1000,
            f"ga.state.at.count = 0; {run}",
            f"queue.write_buffer(xa, 0, pack(0)); {submit['a']}",
            target(device, 5, 1),
        ),
        (
            "then a small read",
            100,
            f"{ours('a', 64)}; ga.state.at.count",
            f"{plain['a']}; queue.read_buffer(xa, 0, 4).cast('I')[0]",
            target(device, 1.1, 1),
        ),
        ("run on shared buffers", 200, "a.run(sa, threads=64)", submit["a"], 0.8),
    ]:
        title = f"{count:,} steps, {work}"
        compare(title, names, loop(count, mine), floor, wgpu=loop(count, theirs))


def beside_slangpy(device, names):
    if not target(device, hardware=True) or not importlib.util.find_spec("slangpy"):
        print("slangpy is left out: it needs `pip install slangpy`, and a GPU")
        return
    from . import slangpy_peer

    names = names | slangpy_peer.steps(2000)
    ours = loop(2000, "ga.params.write(k=k); a.run(ga, threads=64)")
    compare("2,000 steps", names, ours, 2, slangpy="plain()")
    compare("  slangpy with one encoder", names, ours, slangpy="one_encoder()")


def own_pass(names):
    one_pass = f"{BEGIN}\nfor k in range({{}}): {{}}\n{END}; wait()".format
    record, calls = "{0}.record(c, s{0}, threads=64)".format, DISPATCH.format
    compare(
        "1,000 record on one pass",
        names,
        one_pass(1000, record("a")),
        0.8,
        wgpu=one_pass(1000, calls("a")),
    )
    compare(
        "  two pipelines and groups in turn",
        names,
        one_pass(500, f"{record('a')}; {record('b')}"),
        0.8,
        wgpu=one_pass(500, f"{calls('a')}; {calls('b')}"),
    )
    compare(
        "  a pass and a submit for each, 200",
        names,
        loop(200, f"{BEGIN}; {record('a')}; {END}"),
        wgpu=loop(200, f"{BEGIN}; {calls('a')}; {END}"),
    )


def groups(names):
    names = {**names, "layout": names["pa"].get_bind_group_layout(0)}
    make = "m.Group0(device, params=sa.params, state=sa.state)"
    create = "device.create_bind_group(layout=layout, entries=[{'binding': 0, 'resource': {'buffer': ua}}, {'binding': 1, 'resource': {'buffer': xa}}])"
    compare("make a group", names, make, wgpu=create)
    compare("  and its GPUBindGroup", names, f"{make}.raw", wgpu=create)


def memory(group, add):
    for k in range(1_000_000):
        group.params.write(k=k)
        add.run(group, threads=64)
        if k == 100_000:
            gc.collect()
            before = resident_mib()
    print(
        f"a million steps: {before:.0f} MiB at 100,000, {resident_mib():.0f} at the end"
    )


def main(_):
    device, name, wait = open_device()
    heading(f"Dispatches ({name})")
    names = {"device": device, "queue": device.queue, "wait": wait}
    names |= programs(device)
    steps(device, names)
    beside_slangpy(device, names)
    own_pass(names)
    groups(names)
    memory(names["ga"], names["a"])
