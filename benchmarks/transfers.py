"""Uploads and readbacks, against plain wgpu-py on the default adapter."""

import gc

import numpy as np

import codegen
from codegen.runtime import gpu

from .device import MIB, SHADERS, open_device, resident_mib, target
from .timing import compare, heading
from .values import plain_dtype


def columns(device, sim, common):
    items = sim.Particle.zeros(1_000_000)
    buffer = gpu.Buffer(device, items)
    names = {
        **common,
        "buffer": buffer,
        "raw": buffer.raw,
        "life": np.ones(len(items), "f4"),
    }
    names |= {"host": np.zeros(len(items), plain_dtype(sim.Particle))}
    compare(
        "read a column of a million items",
        names,
        "buffer.at.life",
        target(device, 10, 2),
        read_buffer="np.frombuffer(queue.read_buffer(raw), host.dtype)['life'].copy()",
    )
    compare(
        "write a column of a million items",
        names,
        "buffer.at.life = life; wait()",
        target(device, 2),
        write_buffer="host['life'] = life; queue.write_buffer(raw, 0, host); wait()",
    )


def sizes(device, common):
    for size, label, count in (
        (1 << 10, "1 KiB", 200),
        (64 << 10, "64 KiB", 50),
        (MIB, "1 MiB", 8),
        (16 * MIB, "16 MiB", 3),
        (64 * MIB, "64 MiB", 3),
    ):
        data = np.ones(size // 4, "f4")
        buffer = gpu.Buffer(device, data)
        names = {**common, "buffer": buffer, "raw": buffer.raw, "data": data}
        each = f"for _ in range({count}): {{}}\nwait()".format
        submit = "; queue.submit([])" if size > MIB else ""
        plain = each(f"queue.write_buffer(raw, 0, data){submit}")
        compare(
            f"write {count} x {label}",
            names,
            each(f"buffer.write(data){submit}"),
            0.95,
            write_buffer=plain,
        )
        plain = "np.frombuffer(queue.read_buffer(raw), 'f4')"
        compare(f"read {label}", names, "buffer.read()", 0.95, read_buffer=plain)
    compare("read(out=) 64 MiB", names, "buffer.read(out=data)", 2, read_buffer=plain)
    compare(
        "create 64 MiB with data",
        names,
        "b = gpu.Buffer(device, data); wait()",
        1,
        wgpu="b = device.create_buffer_with_data(data=data, usage='STORAGE'); wait()",
    )


def members(device, sim, common):
    state = sim.State(count=64, particles=sim.Particle.zeros(64))
    group = sim.Group0(device, params=sim.Params(), state=state)
    names = {**common, "params": group.params, "state": group.state, "p": sim.Params()}
    names |= {"r": np.zeros((), plain_dtype(sim.Params)), "raw": group.state.raw}
    each = "for i in range(200): {}\nwait()".format
    compare(
        "200 small writes, packing included",
        names,
        each("p.dt = 0.1; p.gravity = (0.0, -9.8, 0.0); params.write(p)"),
        1,
        wgpu=each(
            "r['dt'] = 0.1; r['gravity'] = (0.0, -9.8, 0.0); queue.write_buffer(raw, 0, r)"
        ),
    )
    compare(
        "200 at, one member",
        names,
        each("state.at.alive = i"),
        0.95,
        wgpu=each("queue.write_buffer(raw, 0, np.array(i, 'u4'))"),
    )
    compare(
        "200 at, one member of one item",
        names,
        each("state.at.particles[i % 64].vel = (0, 1, 0)"),
        0.95,
        wgpu=each(
            "queue.write_buffer(raw, 32 + i % 64 * 48, np.array((0, 1, 0), 'f4'))"
        ),
    )
    compare(
        "read one member",
        names,
        "state.at.alive",
        0.95,
        wgpu="queue.read_buffer(raw, 0, 4).cast('I')[0]",
    )

    advance, resident = sim.advance.pipeline(device), []
    for frame in range(11_001):
        group.params.write(sim.Params(dt=0.01))
        advance.run(group, threads=64)
        group.state.read()
        if frame in (1000, 11_000):
            gc.collect()
            resident.append(resident_mib())
    print(
        f"10,000 frames of write, run, read: {resident[0]:.1f} MiB before, {resident[1]:.1f} after"
    )


def main(_):
    device, name, wait = open_device()
    heading(f"Transfers ({name})")
    common = {
        "device": device,
        "queue": device.queue,
        "wait": wait,
        "gpu": gpu,
        "np": np,
    }
    sim = codegen.load(SHADERS / "particles.wgsl")
    members(device, sim, common)
    columns(device, sim, common)
    sizes(device, common)
