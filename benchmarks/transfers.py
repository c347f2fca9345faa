"""Uploads, readbacks and calls, against plain wgpu-py on the default adapter."""

import gc
import resource
from pathlib import Path

import numpy as np
import wgpu

import codegen
from codegen.runtime import gpu
from codegen.runtime.gpu.device.native import MIB
from codegen.runtime.gpu.device.quirks import RING_THRESHOLD
from codegen.runtime.gpu.device.staging import Staging

from .timing import compare, heading
from .values import plain_dtype

SHADERS = Path(__file__).parent.parent / "samples" / "shaders"


def dynamic_slots(device, scene, flush):
    objects = scene.Object.from_columns(ambient=np.ones(1000, "f4"))
    group = scene.Group1(device, obj=objects)
    stride = group.obj.raw.size // 1000
    names = {"queue": device.queue, "group": group, "objects": objects, "flush": flush}
    names |= {
        "raw": group.obj.raw,
        "rows": [o.pack() for o in objects],
        "stride": stride,
    }
    compare(
        "update 1,000 dynamic slots",
        names,
        "group.obj.write(objects); flush()",
        20,
        each="for i, row in enumerate(rows): queue.write_buffer(raw, i * stride, row)\nflush()",
    )
    frame = scene.Group0(device, camera=scene.Camera())
    begin = "p = device.create_command_encoder().begin_compute_pass()\nfor i in range(1000): "
    names |= {"device": device, "frame": frame, "g0": frame.raw, "g1": group.raw}
    compare(
        "1,000 set, plain group",
        names,
        begin + "frame.set(p)",
        0.8,
        wgpu=begin + "p.set_bind_group(0, g0)",
    )
    compare(
        "1,000 set, dynamic group",
        names,
        begin + "group.set(p, obj=i)",
        0.8,
        wgpu=begin + "p.set_bind_group(1, g1, [i * stride])",
    )


def large(device, flush):
    for size in (1, 4, 8, 16, 32, 64):
        data = np.ones(size * MIB // 4, "f4")
        buffer = gpu.Buffer(device, data)
        names = {"queue": device.queue, "buffer": buffer, "data": data, "flush": flush}
        names |= {"ring": Staging(device), "bytes_": data.view("u1")}
        plain = "for _ in range(3): queue.write_buffer(buffer.raw, 0, data); queue.submit([])\nflush()"
        if size < 64:
            ring = "for _ in range(3): ring.upload(buffer.raw, 0, bytes_)\nflush()"
            used = "used" if size * MIB >= RING_THRESHOLD else "not used"
            compare(
                f"staging ring ({used}), 3 x {size} MiB",
                names,
                ring,
                write_buffer=plain,
            )
    ours = "for _ in range(3): buffer.write(data)\nflush()"
    compare("upload 3 x 64 MiB", names, ours, 1.3, write_buffer=plain)
    compare(
        "read(out=) 64 MiB",
        names,
        "buffer.read(out=data)",
        2,
        read_buffer="queue.read_buffer(buffer.raw)",
    )
    compare(
        "read() 64 MiB",
        names,
        "buffer.read()",
        read_buffer="queue.read_buffer(buffer.raw)",
    )


def frames(device, sim, flush):
    state = sim.State(count=64, particles=sim.Particle.zeros(64))
    group = sim.Group0(device, params=sim.Params(), state=state)
    advance = sim.advance.pipeline(device)
    names = {
        "device": device,
        "queue": device.queue,
        "group": group,
        "advance": advance,
    }
    names |= {
        "p": sim.Params(),
        "r": np.zeros((), plain_dtype(sim.Params)),
        "flush": flush,
    }
    names |= {"raw": group.params.raw, "pipeline": advance.raw, "g0": group.raw}
    compare(
        "100 small writes, packing included",
        names,
        "for _ in range(100): p.dt = 0.1; p.gravity = (0.0, -9.8, 0.0); group.params.write(p)\nflush()",
        1,
        wgpu="for _ in range(100): r['dt'] = 0.1; r['gravity'] = (0.0, -9.8, 0.0); queue.write_buffer(raw, 0, r)\nflush()",
    )
    compare(
        "100 run",
        names,
        "for _ in range(100): advance.run(group, threads=64)\nflush()",
        0.8,
        wgpu="for _ in range(100):\n e = device.create_command_encoder()\n"
        " c = e.begin_compute_pass(); c.set_pipeline(pipeline); c.set_bind_group(0, g0)\n"
        " c.dispatch_workgroups(1); c.end(); queue.submit([e.finish()])\nflush()",
    )
    resident = []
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


def resident_mib():
    statm = Path("/proc/self/statm")
    if statm.exists():
        return int(statm.read_text().split()[1]) * resource.getpagesize() / MIB
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / MIB  # macOS: the peak


def main(_):
    adapter = wgpu.gpu.request_adapter_sync(power_preference="high-performance")
    device = adapter.request_device_sync(
        required_limits={"min-uniform-buffer-offset-alignment": 256}
    )
    heading(f"Transfers ({adapter.info['device']}, {adapter.info['backend_type']})")
    fence = device.create_buffer(size=4, usage="COPY_SRC")

    def flush():
        """Wait for the device, so that queued work is counted."""
        device.queue.read_buffer(fence)

    frames(device, codegen.load(SHADERS / "particles.wgsl"), flush)
    dynamic_slots(device, codegen.load(SHADERS / "scene.wgsl"), flush)
    large(device, flush)
