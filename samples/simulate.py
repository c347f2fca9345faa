"""Move particles on the GPU: `python samples/simulate.py`, after `make demo`."""

import numpy as np
import wgpu
from generated import particles as sim


def simulate(device, xyz, life, params, steps):
    particles = sim.Particle.from_columns(pos=xyz, life=life)
    state = sim.State(count=len(xyz), particles=particles)
    group = sim.Group0(device, params=params, state=state)
    advance = sim.advance.pipeline(device, WG=64)
    for _ in range(steps):
        group.state.at.alive = 0
        advance.run(group, threads=len(xyz))
    return group.state.read()


if __name__ == "__main__":
    device = wgpu.gpu.request_adapter_sync().request_device_sync()
    rng, n = np.random.default_rng(0), 100_000
    params = sim.Params(dt=0.01, gravity=(0, -9.8, 0), damping=0.99, n_attractors=1)
    params.attractors[0] = (0, 5, 0)
    out = simulate(device, rng.normal(size=(n, 3)), rng.uniform(0, 2, n), params, 100)
    print(f"{out.alive} of {out.count} alive, centred on {out.particles.pos.mean(0)}")
