import numpy as np
import pytest
import wgpu
from debugging import MAIN, X, findings, run
from support import needs, since

import codegen
from codegen.runtime import gpu

NAN, INF = float("nan"), float("inf")
GIVEN = "@group(0) @binding(1) var<storage> given: array<f32>;"
COPY = f"{X} {GIVEN}\n{MAIN} {{ x[id.x] = given[id.x]; }}"


def test_a_finding_has_the_first_members_path_and_counts_the_others(device):
    source = f"""struct Particle {{ pos: vec3f, id: i32, vel: vec3f }}
    struct State {{ n: u32, particles: array<Particle> }}
    @group(0) @binding(0) var<storage, read_write> state: State; {GIVEN}
    {MAIN} {{
        state.particles[id.x].id = -1;
        if id.x >= 17 {{ state.particles[id.x].vel = vec3(0, given[0], given[0]); }}
    }}"""
    assert run(device, source, 21, state=gpu.zeros(21), given=[NAN]) == [
        (4, "`main` wrote NaN to state.particles[17].vel, and to 3 more")
    ]


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        ([0, 0, 0], [1, 3.4e38, -3.4e38], []),
        ([NAN, INF, 0], [NAN, -INF, 1], []),
        ([NAN, INF, 0], [0, 0, 0], []),
        ([NAN, 0, 0], [NAN, 0, NAN], ["NaN to x[2]"]),
        ([NAN, 0, 0], [0, NAN, 0], ["NaN to x[1]"]),
        (
            [INF, 0, 0],
            [NAN, -INF, INF],
            ["NaN to x[0]", "infinity to x[1], and to 1 more"],
        ),
    ],
)
def test_only_a_new_one_counts(device, before, after, said):
    found = run(device, COPY, 3, x=before, given=after)
    assert found == [(2, f"`main` wrote {text}") for text in said]


def test_the_first_dispatch_is_blamed_and_no_upload(device):
    m = codegen.loads(COPY, debug=True)
    group, pipeline = m.Group0(device, x=gpu.zeros(2), given=[NAN, 0]), m.main.pipeline(
        device
    )
    assert len(findings(lambda: [pipeline.run(group, threads=1) for _ in "12"])) == 1
    group.x.write([NAN, INF])
    pipeline.run(group, threads=1)
    group.x.clear()
    assert (
        findings(lambda: pipeline.run(group, threads=1)) == []
    )  # it only spread again


@pytest.mark.parametrize(
    ("held", "place", "value", "path"),
    [
        ("f32", "v", "given[0]", "v"),
        ("array<vec3f, 3>", "v[2].z", "given[0]", "v[2]"),
        ("array<array<f32, 3>>", "v[4][1]", "given[0]", "v[4][1]"),
        ("array<mat3x3f>", "v[1][2].y", "given[0]", "v[1][2]"),
        ("array<Mixed>", "v[2].b", "f16(given[0])", "v[2].b"),
        ("array<Mixed>", "v[2].c.x", "f16(given[0])", "v[2].c"),
        ("array<Mixed>", "v[3].d", "f64(given[0])", "v[3].d"),
        ("array<Mixed>", "v[4].inner[1].w", "given[0]", "v[4].inner[1].w"),
    ],
)
@pytest.mark.parametrize(("number", "word"), [(NAN, "NaN"), (-INF, "infinity")])
@needs("shader-f16", lambda held, **_: "Mixed" in held)
def test_each_sort_of_float(device, held, place, value, path, number, word):
    types = """enable f16; struct Inner { i: i32, w: f32 }
    struct Mixed { a: f16, b: f16, c: vec3h, inner: array<Inner, 2>, d: f64 }"""
    source = f"""{types if "Mixed" in held else chr(10)}
    @group(0) @binding(0) var<storage, read_write> v: {held}; {GIVEN}
    {MAIN} {{ {place} = {value}; }}"""
    is_sized = held == "f32" or held.endswith(", 3>") and "array<array" not in held
    found = run(device, source, v=gpu.zeros(None if is_sized else 5), given=[number])
    assert found == [(4, f"`main` wrote {word} to {path}")]


@needs("shader-f16")
def test_other_numbers_with_the_bits_of_a_nan_are_quiet(device):
    source = f"""enable f16;
    struct S {{ i: i32, u: u32, f: f32, a: f16, b: f16, d: f64, n: array<i32, 2> }}
    @group(0) @binding(0) var<storage, read_write> v: array<S>;
    {MAIN} {{
        let low_half = bitcast<f32>(0x3f807fffu + id.x);
        v[0] = S(-1, 0x7fc00000, low_half, 65504h, -65504h, 1.7976931348623157e308lf, array(-1, -2));
    }}"""
    assert run(device, source, v=gpu.zeros(1)) == []


@since(32)
@needs("shader-float32-atomic", lambda **_: wgpu.version_info >= (0, 32))
def test_an_atomic_float(device):
    source = f"""@group(0) @binding(0) var<storage, read_write> sum: atomic<f32>; {GIVEN}
    {MAIN} {{ atomicAdd(&sum, given[0]); }}"""
    found = run(device, source, sum=0.0, given=[INF])
    assert found == [(2, "`main` wrote infinity to sum")]


def test_a_range_a_slot_and_a_plain_buffer(aligned_device):
    device = aligned_device
    m = codegen.loads(
        f"""{X} {GIVEN}
    @group(0) @binding(2) var<storage, read_write> slot: vec2f; // codegen: dynamic
    {MAIN} {{ x[1] = given[0]; slot.y = given[0]; }}""",
        debug=True,
    )
    raw = device.create_buffer(size=1024, usage="STORAGE")
    x = {"buffer": raw, "offset": 256, "size": 8}
    group = m.Group0(device, x=x, given=[NAN], slot=gpu.zeros(3))
    found = findings(lambda: m.main.pipeline(device).run(group, threads=1, slot=2))
    assert [text for *_, text in found] == [
        "`main` wrote NaN to x[1]",
        "`main` wrote NaN to slot",
    ]


def test_a_device_with_the_least_workgroup_size(adapter):
    device = adapter.request_device_sync(
        required_limits={"max-compute-invocations-per-workgroup": 128}
    )
    assert run(device, COPY, given=[NAN]) == [(2, "`main` wrote NaN to x[0]")]


def test_the_end_of_a_large_buffer(device):
    n = 2_100_001
    source = f"{X} {GIVEN} {MAIN} {{ x[{n - 1}] = given[0]; }}"
    found = run(device, source, x=np.ones(n, "f4"), given=[NAN])
    assert found == [(1, f"`main` wrote NaN to x[{n - 1}]")]
