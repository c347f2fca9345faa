"""Hold pipelines against wgpu's `layout="auto"`: what that accepts must work.

`python tests/automatic.py FOLDER` does it for every shader in a folder.
"""

import sys
from pathlib import Path

import wgpu

import codegen
from codegen.runtime import gpu

DEPTH = {
    "format": "depth32float",
    "depth_write_enabled": True,
    "depth_compare": "always",
}
FORMATS = {
    "float": "rgba8unorm",
    "unfilterable-float": "r32float",
    "sint": "r32sint",
    "uint": "r32uint",
    "depth": "depth32float",
}


def resource(device, variable):
    """The least that the variable takes: unfilterable wherever that is said to do."""
    ((sort, entry),) = variable.layout.items()
    if sort == "buffer":
        return gpu.zeros(None if variable.type.size and not variable.dynamic else 16)
    if sort == "sampler":
        return device.create_sampler(
            compare="less" if entry["type"] == "comparison" else None
        )
    dimension, samples = entry["view_dimension"], 4 if entry.get("multisampled") else 1
    format = entry.get("format") or FORMATS[entry["sample_type"]]
    usage = "TEXTURE_BINDING" if sort == "texture" else "STORAGE_BINDING"
    return device.create_texture(
        size=(1, 1, 6 if "cube" in dimension else 1),
        dimension=dimension if dimension in ("1d", "3d") else "2d",
        format=(
            format.replace("r32float", "r8unorm").replace("r32", "r8")
            if samples > 1
            else format
        ),
        sample_count=samples,
        usage=f"{usage}|RENDER_ATTACHMENT" if samples > 1 else usage,
    )


def groups_for(device, stages):
    used = {variable for stage in stages for variable in stage.uses}
    return [
        cls(
            device,
            **{
                v.name: resource(device, v)
                for v in cls._variables
                if v in used or v.name in cls._required
            },
        )
        for cls in stages[0].shader.groups.values()
        if used.intersection(cls._variables)
    ]


def attempts(device, m):
    """For each pipeline: its name, and functions that make it with wgpu and use ours."""
    stages = [
        each
        for each in vars(m).values()
        if isinstance(each, gpu.ComputeEntry | gpu.Vertex | gpu.Fragment)
    ]

    def descriptor(stage, **more):
        module = device.create_shader_module(code=m.SOURCE)
        return {"module": module, "entry_point": stage.name, **more}

    def keywords(*stages):
        named = {v.name: 0 for stage in stages for v in stage.uses if v.dynamic}
        return named | {
            s.immediate.name: s.immediate.type.zero() for s in stages if s.immediate
        }

    def run(stage):
        stage.pipeline(device).run(
            *groups_for(device, [stage]), workgroups=0, **keywords(stage)
        )

    def draw(vertex, fragment):
        chosen = [vertex, fragment] if fragment else [vertex]
        targets = ["rgba8unorm"] if fragment else []
        pipeline = m.render_pipeline(
            device,
            vertex=vertex,
            fragment=fragment,
            targets=targets,
            depth_stencil=DEPTH,
        )
        encoder = device.create_render_bundle_encoder(
            color_formats=targets, depth_stencil_format="depth32float"
        )
        buffers = [
            device.create_buffer(size=each["array_stride"], usage="VERTEX")
            for each in vertex.buffers
        ]
        pipeline.draw(
            encoder,
            *groups_for(device, chosen),
            vertices=buffers,
            count=1,
            **keywords(*chosen),
        )
        encoder.finish()

    for stage in stages:
        if stage.stage == "COMPUTE":
            yield (
                stage.name,
                lambda s=stage: device.create_compute_pipeline(
                    layout="auto", compute=descriptor(s)
                ),
                lambda s=stage: run(s),
            )
        elif stage.stage == "VERTEX":
            for fragment in [
                None,
                *(each for each in stages if each.stage == "FRAGMENT"),
            ]:
                yield (
                    f"{stage.name} with {fragment}",
                    lambda v=stage, f=fragment: device.create_render_pipeline(
                        layout="auto",
                        vertex=descriptor(v, buffers=v.buffers),
                        fragment=f
                        and descriptor(f, targets=[{"format": "rgba8unorm"}]),
                        depth_stencil=DEPTH,
                    ),
                    lambda v=stage, f=fragment: draw(v, f),
                )


def disagreements(device, m):
    """How many pipelines wgpu accepts, and why we refuse any of those."""
    tried, refused = 0, []
    for name, plain, ours in attempts(device, m):
        try:
            plain()
        except wgpu.GPUError:
            continue
        tried += 1
        try:
            ours()
        except (TypeError, ValueError, wgpu.GPUError) as error:
            refused.append(f"{name}: {error}")
    return tried, refused


if __name__ == "__main__":
    adapter, total, failures = wgpu.gpu.request_adapter_sync(), 0, 0
    for path in sorted(Path(sys.argv[1]).rglob("*.wgsl")):
        module = codegen.load(path)
        features = sorted(adapter.features.intersection(module.FEATURES))
        count, reasons = disagreements(
            adapter.request_device_sync(required_features=features), module
        )
        total, failures = total + count, failures + len(reasons)
        for reason in reasons:
            print(f"{path}: {reason}", flush=True)
    print(f"automatic: {total - failures} passed, {failures} failed")
    sys.exit(bool(failures or not total))
