"""The types that a backend would misread are refused there, and no others."""

import contextlib
import random

import numpy as np
import pytest
import wgpu
from support import backend, cli, resolved, seen_in, since, write_files

import codegen
from codegen.model import Indexable, Struct
from codegen.quirks.backends import misreadings
from codegen.runtime import gpu

LEAVES = ["f32", "u32", "vec2f", "vec3f", "vec3u", "vec4f"]
MATRICES = ["mat2x2f", "mat3x2f", "mat2x3f", "mat3x3f"]


def random_struct(rng, name, space, depth=1):
    """Declarations that end with `name`. A uniform's may break its rules."""
    lines = []
    members = []
    is_located = rng.random() < 0.6
    for number in range(rng.randint(1, 4)):
        attributes = rng.choice([""] * 7 + ["@align(16) ", "@align(32) "])
        sort = rng.random()
        if depth and sort < 0.25:
            type_ = f"{name}_{number}"
            lines += random_struct(rng, type_, space, depth - 1)
        elif sort > 0.88:
            type_ = rng.choice(MATRICES)
        else:
            type_ = rng.choice(LEAVES)
            if is_located and rng.random() < 0.7:
                attributes += f"@location({number}) "
        if "location" not in attributes and rng.random() < 0.25:
            type_ = f"array<{type_}, {rng.randint(1, 2)}>"
        members.append(f"{attributes}m{number}: {type_}")
    return [*lines, f"struct {name} {{ {', '.join(members)} }}"]


def scalars(type_, path):
    """The WGSL expression for each scalar."""
    if isinstance(type_, Struct):
        parts = [(each.type, f"{path}.{each.name}") for each in type_.members]
    elif isinstance(type_, Indexable):
        parts = [(type_.element, f"{path}[{n}]") for n in range(type_.count)]
    else:
        return [path]
    return [each for part in parts for each in scalars(*part)]


def words_seen(device, declarations, space, type_):
    """With plain wgpu-py: which word of its data the shader takes for each scalar."""
    paths = scalars(type_, "v")
    slot = "" if space == "immediate" else "@group(0) @binding(1)"
    copies = "".join(f"out[{n}] = bitcast<u32>({p});" for n, p in enumerate(paths))
    module = device.create_shader_module(
        code=f"""{declarations} {slot} var<{space}> v: T;
        @group(0) @binding(0) var<storage, read_write> out: array<u32>;
        @compute @workgroup_size(1) fn main() {{ {copies} }}"""
    )
    data = np.arange(1024, dtype="u4") + 0x4000_0000
    out = device.create_buffer(size=4 * len(paths), usage="STORAGE|COPY_SRC")
    buffers = {"storage": out}
    if slot:
        sort = "uniform" if space == "uniform" else "read-only-storage"
        buffers[sort] = device.create_buffer_with_data(
            data=data, usage="UNIFORM|STORAGE"
        )
    layout = device.create_bind_group_layout(
        entries=[
            {"binding": n, "visibility": "COMPUTE", "buffer": {"type": sort}}
            for n, sort in enumerate(buffers)
        ]
    )
    extra = {} if slot else {"immediate_size": type_.size}
    pipeline = device.create_compute_pipeline(
        layout=device.create_pipeline_layout(bind_group_layouts=[layout], **extra),
        compute={"module": module},
    )
    entries = [
        {"binding": n, "resource": {"buffer": b}}
        for n, b in enumerate(buffers.values())
    ]
    encoder = device.create_command_encoder()
    compute_pass = encoder.begin_compute_pass()
    compute_pass.set_pipeline(pipeline)
    compute_pass.set_bind_group(
        0, device.create_bind_group(layout=layout, entries=entries)
    )
    if not slot:
        compute_pass.set_immediates(0, data, 0, type_.size)
    compute_pass.dispatch_workgroups(1)
    compute_pass.end()
    device.queue.submit([encoder.finish()])
    return device.queue.read_buffer(out).cast("I").tolist()


def random_variables(space, count, seed=0):
    rng = random.Random(seed)
    slot = "" if space == "immediate" else "@group(0) @binding(0)"
    while count:
        declarations = "\n".join(random_struct(rng, "T", space))
        try:
            [variable] = resolved(f"{declarations} {slot} var<{space}> v: T;").variables
        except codegen.ShaderError:
            continue
        if variable.type.size <= (128 if space == "immediate" else 512):
            count -= 1
            yield declarations, variable


@pytest.mark.parametrize("space", ["uniform", "immediate"])
def test_the_rule_for_d3d12_is_that_of_the_compiler(device, space):
    """A storage buffer shows the right words. The other backends misread none of these."""
    if space == "immediate" and "immediates" not in device.features:
        assert "immediates" not in device.adapter.features
        return
    flagged = 0
    for declarations, variable in random_variables(space, 60):
        faults = misreadings(variable)
        flagged += "D3D12" in faults
        if backend(device) == "Vulkan" and space == "uniform" and "x2f" in declarations:
            continue  # naga crashes on some of those reads
        right = words_seen(device, declarations, "storage", variable.type)
        seen = words_seen(device, declarations, space, variable.type)
        assert (seen != right) == (backend(device) in faults), declarations
    assert 8 < flagged < 45


LOCATED = """struct U { @location(0) time: f32, @location(1) wind: vec3f }
@group(0) @binding(0) var<uniform> u: U;
@group(0) @binding(1) var<storage, read_write> out: vec3f;
@compute @workgroup_size(1) fn main() { out = u.wind; }"""


def wind_seen(device, source):
    m = codegen.loads(source)
    value = m.U(wind=(1, 2, 3))
    if "immediate" in source:
        group = m.Group0(device, out=(0, 0, 0))
        m.main.pipeline(device).run(group, u=value, threads=1)
    else:
        group = m.Group0(device, u=value, out=(0, 0, 0))
        m.main.pipeline(device).run(group, threads=1)
    return group.out.read().tolist()


@pytest.mark.parametrize("space", ["uniform", "immediate"])
@since(32, lambda space, **_: space == "immediate")
def test_d3d12_refuses_with_the_edit_that_mends(device, space):
    source = LOCATED
    if space == "immediate":
        source = source.replace("@group(0) @binding(0) var<uniform>", "var<immediate>")
    if backend(device) == "D3D12":
        with pytest.raises(ValueError, match="U.wind at 4, not 16; remove @location"):
            wind_seen(device, source)
        source = source.replace("@location(0)", "").replace("@location(1)", "")
    assert wind_seen(device, source) == [1, 2, 3]


@pytest.mark.parametrize(
    ("members", "fault"),
    [
        # Each offset is that of naga 30's output for Metal, with the sizes of its types.
        ("v: vec3f, w: f32", ""),
        ("v: vec3h, w: f16", ""),
        ("v: vec3f, w: vec2f", ""),
        ("w: i64, v: vec3<i64>", ""),
        ("v: vec3<i64>, w: i32", "S.w at 32, not 24; write `@size(32) v: vec3<i64>`"),
        (
            "@size(14) v: vec3f, w: f16",
            "S.w at 16, not 14; write `@size(16) v: vec3<f32>`",
        ),
    ],
)
def test_the_rule_for_metal(members, fault):
    source = f"enable f16; struct S {{ {members} }} @group(0) @binding(0) var<storage> s: array<S>;"
    found = misreadings(resolved(source).variables[0]).get("Metal", "")
    assert found.removeprefix("it puts ") == fault


def test_verify_names_what_other_backends_would_misread(adapter, here):
    sized = (
        "struct S { @size(32) a: f32, b: f32 } @group(0) @binding(0) var<storage> s: S;"
    )
    write_files(here, {"a.wgsl": LOCATED, "b.wgsl": sized})
    result = cli("a.wgsl", "b.wgsl", "--verify")
    assert "a.wgsl: not portable: D3D12 would misread `u: U`" in result.stdout
    assert "b.wgsl: not portable: OpenGL would misread `s: S`" in result.stdout
    assert result.returncode == (adapter.info["backend_type"] == "D3D12")


def test_counting_layers_is_refused_just_where_it_is_wrong(device):
    texture = gpu.Texture(device, size=(4, 4, 5), format="r32uint", mipmaps=2)
    view = texture.raw.create_view(dimension="2d-array")
    count = seen_in(device, view, "texture_2d_array<u32>", "textureNumLayers(t)")
    m = codegen.loads("""@group(0) @binding(0) var t: texture_2d_array<u32>;
        fn count() -> u32 { return textureNumLayers(t); }
        @compute @workgroup_size(1) fn counts() { _ = count(); }
        @compute @workgroup_size(1) fn other() { _ = textureDimensions(t); }""")
    refusal = pytest.raises(gpu.ShaderError, match="textureNumLayers.*uniform")
    with contextlib.nullcontext() if count == 5 else refusal:
        m.counts.pipeline(device)
    assert m.other.pipeline(device)


def test_plain_wgpu_cannot_store_two_rows_before_a_tail_on_d3d12(device):
    module = device.create_shader_module(
        code="""struct S { m: mat3x2f, tail: array<u32> }
        @group(0) @binding(0) var<storage, read_write> s: S;
        @compute @workgroup_size(1) fn main() { s.m[1].x = 1; }"""
    )
    try:
        device.create_compute_pipeline(layout="auto", compute={"module": module})
        compiles = True
    except wgpu.GPUValidationError:
        compiles = False
    assert compiles == (backend(device) != "D3D12")
