"""Fill buffers by name, with no GPU. Run `make demo`."""

import numpy as np
from generated import particles as sim

params = sim.Params(dt=0.01, gravity=(0, -9.8, 0))
print(sim.Params.layout, end="\n\n")
print(f"{params!r}\npacks to {len(params.pack())} bytes\n")

xyz = np.random.default_rng(0).uniform(-1, 1, (1_000_000, 3))
particles = sim.Particle.from_columns(pos=xyz, life=1.0)
particles[3].life = 0
state = sim.State(count=len(particles), particles=particles)
print(f"a million particles pack to {len(state.pack()):,} bytes\n")

try:
    sim.Params(gravity=(0, -9.8)).pack()
except ValueError as error:
    print(f"a slip is an error, not a wrong result:\n  {error}")
