"""Run a kernel in both builds, and collect what the debug build says."""

import warnings

import numpy as np
import wgpu
from support import with_slashes

import codegen
from codegen.runtime import gpu

MAIN = "@compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u)"
X = "@group(0) @binding(0) var<storage, read_write> x: array<f32>;"
SHORT_CIRCUITS = wgpu.version_info[:2] >= (0, 31)


def findings(work):
    """The file, line and text of each warning."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        work()
    assert all(each.category.__name__ == "ShaderWarning" for each in caught)
    return [
        (with_slashes(each.filename), each.lineno, str(each.message)) for each in caught
    ]


def run(device, source, threads=1, overrides=None, **values):
    """The line and text of each finding. `x` starts as four zeros, unless it is given."""
    if X in source:
        values.setdefault("x", np.zeros(4))
    found, contents = [], []
    for debug in (False, True):
        m = codegen.loads(source, debug=debug)
        group = m.Group0(device, **values)
        pipeline = m.main.pipeline(device, **(overrides or {}))
        found.append(findings(lambda p=pipeline, g=group: p.run(g, threads=threads)))
        buffers = [getattr(group, name) for name in values]
        contents.append(
            [
                bytes(device.queue.read_buffer(each.raw))
                for each in buffers
                if isinstance(each, gpu.Buffer)
            ]
        )
    assert found[0] == [] and contents[0] == contents[1]
    return [each[1:] for each in found[1]]
