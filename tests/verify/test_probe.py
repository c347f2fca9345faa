"""Real shaders judge every offset, through the dataclass, the dtype and the ctype."""

import hypothesis
import numpy as np
import pytest
import trees
from probing import load, mismatches
from support import CASES, SAMPLES, backend, naga_release, needs

import codegen
from codegen.verify.probe import probe

BATCHES, SHADERS, TREES = 4, 26, 6
BEYOND_NAGA = {"uniform_standard_layout"}
"""Valid cases that it refuses or misreads."""
if naga_release() < 29:
    BEYOND_NAGA |= {
        "attribute_spacing_and_commas",
        "count_u32_wraps",
        "members_named_like_wgsl_types",
        "shadowed_type_by_alias",
        "shadowed_type_by_struct",
        "unrelated_consts_need_no_evaluation",
    }


@pytest.mark.parametrize(
    "path",
    [
        p
        for p in sorted([*SAMPLES.iterdir(), *CASES.glob("tricky/*.wgsl")])
        if p.stem not in BEYOND_NAGA
    ],
    ids=lambda path: path.stem,
)
def test_samples_and_tricky_cases(device, path):
    module = codegen.load(path)
    if {*module.FEATURES} <= device.features:
        assert mismatches(device, module.SOURCE) == []  # with its imports
    else:
        assert backend(device) == "D3D12"  # FXC has only 32-bit numbers


def test_a_local_may_hide_a_name_that_the_probe_needs(device):
    assert (
        mismatches(device, "fn f() { const arrayLength = 7; } struct S { a: u32 }")
        == []
    )


@pytest.mark.parametrize("batch", range(BATCHES))
def test_random_struct_trees(device, batch):
    seen = set()

    @hypothesis.seed(batch)
    @hypothesis.settings(max_examples=SHADERS, phases=["generate"])
    @hypothesis.given(trees.shaders(TREES))
    def round_trip(source):
        source = trees.within(device.features, source)
        if backend(device) == "D3D12":
            hypothesis.assume(not trees.has_two_rows_before_a_tail(source))
        seen.add(source)
        assert mismatches(device, source) == []

    round_trip()
    assert BATCHES * len(seen) * TREES >= 500


@pytest.mark.parametrize("uniform", [False, True])
def test_one_moved_offset_is_caught_by_every_route(device, uniform):
    source = "struct S { a: f32, b: f32, c: vec4f }"
    (struct,) = load(source).model.structs
    moved = codegen.loads(source.replace("b:", "@align(8) b:")).S
    found = probe(device, source, struct, moved, uniform)
    assert {(m.member, m.python, m.gpu) for m in found} == {(".b", 8, 4)}
    assert len(found) == 3 * (2 + uniform)


@pytest.mark.parametrize(
    ("source", "other", "expected"),
    [
        ("struct S { a: f32 }", "struct S { @size(8) a: f32 }", ("", 8, 4)),
        ("struct S { a: f32, b: f32 }", "struct S { b: f32, a: f32 }", (".a", 4, 0)),
        (
            "struct I { x: u32 } struct S { t: array<I> }",
            "struct I { @size(8) x: u32 } struct S { t: array<I> }",
            (".t[1].x", 8, 4),
        ),
    ],
)
def test_a_wrong_size_order_or_stride_is_caught(device, source, other, expected):
    first = probe(
        device, source, load(source).model.structs[-1], codegen.loads(other).S, False
    )[0]
    assert (first.member, first.python, first.gpu) == expected


@pytest.mark.parametrize("suffix", "fh")
@pytest.mark.parametrize("rows", [2, 3, 4])
@pytest.mark.parametrize("columns", [2, 3, 4])
@needs("shader-f16", lambda suffix, **_: suffix == "h")
def test_the_shader_multiplies_as_numpy_does(device, columns, rows, suffix):
    m = codegen.loads(f"""{"enable f16;" if suffix == "h" else ""}
        struct S {{ m: mat{columns}x{rows}{suffix}, v: vec{columns}{suffix}, out: vec{rows}{suffix} }}
        @group(0) @binding(0) var<storage, read_write> items: array<S>;
        @compute @workgroup_size(1) fn go(@builtin(global_invocation_id) id: vec3u) {{
            items[id.x].out = items[id.x].m * items[id.x].v;
        }}""")
    matrix = np.arange(1.0, rows * columns + 1).reshape(rows, columns)
    vector = np.array([1.0, 3, -7, 13][:columns])
    assigned = m.S.zeros(1)
    assigned.m, assigned.v = matrix, vector
    ways = [
        m.S.from_items([m.S(m=matrix, v=vector)]),
        m.S.from_columns(m=[matrix], v=vector),
        assigned,
    ]
    group = m.Group0(device, items=np.concatenate(ways))
    m.go.pipeline(device).run(group, threads=3)
    result = group.items.read()
    assert result.out.tolist() == [(matrix @ vector).tolist()] * 3
    assert result.m.tolist() == [matrix.tolist()] * 3
