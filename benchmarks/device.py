"""What the GPU benchmarks share."""

import functools
import resource
from pathlib import Path

import wgpu

from codegen.runtime import gpu

SHADERS = Path(__file__).parent.parent / "samples" / "shaders"
MIB = 1 << 20
BEGIN = "e = device.create_command_encoder(); c = e.begin_compute_pass()"
END = "c.end(); queue.submit([e.finish()])"


@functools.cache
def open_device():
    """The device, its name, and a function that waits for it, so that queued work counts."""
    adapter = wgpu.gpu.request_adapter_sync(power_preference="high-performance")
    device = adapter.request_device_sync(
        required_limits={"min-uniform-buffer-offset-alignment": 256}
    )
    name = f"{adapter.info['device']}, {adapter.info['backend_type']}, wgpu-py {wgpu.__version__}"
    return device, name, lambda: gpu.wait(device)


def target(device, hardware, software=None):
    return software if device.adapter.info["adapter_type"] == "CPU" else hardware


def plain_group(device, pipeline, index, *buffers):
    entries = [{"binding": i, "resource": {"buffer": b}} for i, b in enumerate(buffers)]
    return device.create_bind_group(
        layout=pipeline.get_bind_group_layout(index), entries=entries
    )


def resident_mib():
    statm = Path("/proc/self/statm")
    if statm.exists():
        return int(statm.read_text().split()[1]) * resource.getpagesize() / MIB
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / MIB  # macOS: the peak
