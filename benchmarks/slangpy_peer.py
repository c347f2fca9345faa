"""The plain loop of `commands.py` in slangpy, on a Vulkan device of its own."""

import slangpy

SOURCE = """struct Params { uint k; float gain; float3 shift; };
ConstantBuffer<Params> params;
RWStructuredBuffer<float> xs;
[shader("compute")] [numthreads(64, 1, 1)]
void add(uint3 i: SV_DispatchThreadID) { xs[i.x] += float(params.k); }
"""


def steps(count):
    """Two functions that each make `count` steps, and wait for the device."""
    device = slangpy.Device(type=slangpy.DeviceType.vulkan, enable_debug_layers=False)
    module = device.load_module_from_source("steps", SOURCE)
    program = device.link_program([module], [module.entry_point("add")])
    kernel = device.create_compute_kernel(program)
    xs = device.create_buffer(size=4096, usage=slangpy.BufferUsage.unordered_access)

    def loop(encoder):
        for k in range(count):
            values = {"params": {"k": k}, "xs": xs}
            kernel.dispatch([64, 1, 1], vars=values, command_encoder=encoder)

    def plain():
        loop(None)
        device.wait()

    def one_encoder():
        encoder = device.create_command_encoder()
        loop(encoder)
        device.submit_command_buffer(encoder.finish())
        device.wait()

    return {"plain": plain, "one_encoder": one_encoder}
