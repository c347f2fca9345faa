"""Workgroup memory starts at zero, although wgpu-native leaves it as it was."""

import numpy as np
import pytest
from support import compute, errors, since

import codegen
from codegen.runtime import gpu

OUT = "@group(0) @binding(0) var<storage, read_write> dirty: atomic<u32>;"
LANE = "@builtin(local_invocation_index) lane: u32"
GROUPS = 300

# The declarations, and for each thread `i` of 8: a test for its part, and a store to it.
MEMORIES = {
    "scalars": (
        "var<workgroup> a: f32; var<workgroup> b: bool;",
        "a != 0 || b",
        "if i == 0 { a = 1; b = true; }",
    ),
    "a matrix": (
        "var<workgroup> m: mat2x3f;",
        "m[1].z != 0",
        "if i == 0 { m[1].z = 1; }",
    ),
    "a short array": (
        "var<workgroup> a: array<vec2i, 8>;",
        "a[i].y != 0",
        "a[i].y = 1;",
    ),
    "an odd array": (
        "var<workgroup> a: array<u32, 61>;",
        "a[60 - i] != 0 || a[i * 7] != 0",
        "a[60 - i] = 1; a[i * 7] = 1;",
    ),
    "a tile": (
        "alias Row = array<f32, 5>; var<workgroup> a: array<array<Row, 8>, 3>;",
        "a[2][i][4] != 0 || a[i % 3][7 - i][i % 5] != 0",
        "a[2][i][4] = 1; a[i % 3][7 - i][i % 5] = 1;",
    ),
    "atomics in structs": (
        """struct Bin { n: atomic<i32>, w: vec3f } struct Small { x: u32, y: array<u32, 2> }
        struct All { bins: array<Bin, 8>, small: array<Small, 8>, n: atomic<u32> }
        var<workgroup> s: All;""",
        "atomicLoad(&s.bins[i].n) != 0 || s.bins[i].w.z != 0 || s.small[i].y[1] != 0 || atomicLoad(&s.n) != 0",
        "atomicAdd(&s.bins[i].n, 1); s.bins[i].w.z = 1; s.small[i].y[1] = 1; atomicAdd(&s.n, 1u);",
    ),
    "a length from overrides": (
        "override N = 20; var<workgroup> a: array<atomic<u32>, N + 1>;",
        "atomicLoad(&a[u32(N) - i]) != 0",
        "atomicStore(&a[u32(N) - i], 1u);",
    ),
    "hidden names": (
        "fn atomicStore() {} alias f32 = vec2u; var<workgroup> a: array<atomic<i32>, 8>; var<workgroup> f: f32;",
        "atomicLoad(&a[i]) != 0 || f.y != 0",
        "atomicAdd(&a[i], 1); atomicStore(); if i == 0 { f.y = 1; }",
    ),
}
# The size, the parameters, and the thread's number.
ENTRIES = {
    "an index": ("8", LANE, "lane"),
    "another built-in": (
        "2, 2, 2",
        "@builtin(local_invocation_id) id: vec3u,",
        "id.x + 2 * id.y + 4 * id.z",
    ),
    "a struct": ("WIDE, 2", "inputs: Inputs", "inputs.lane"),
}


def shader(memory, entry):
    declarations, is_dirty, store = MEMORIES[memory]
    size, parameters, number = ENTRIES[entry]
    return f"""{OUT} override WIDE = 4u; {declarations} struct Inputs {{ {LANE} }}
    fn look(i: u32) {{ if {is_dirty} {{ atomicAdd(&dirty, 1u); }} }}
    @compute @workgroup_size({size}) fn main /* ( */ ({parameters}) {{
        let i = {number};
        look(i);
        workgroupBarrier();
        {store}
        workgroupBarrier();
        look(i);
    }}"""


def count_dirty(device, module, how="run"):
    """How many threads saw stale memory. Each sees its own store afterwards."""
    group = module.Group0(device, dirty=0)
    pipeline = module.main.pipeline(device)

    def by_hand(compute_pass):
        compute_pass.set_pipeline(pipeline.raw)
        compute_pass.set_bind_group(0, group.raw)
        compute_pass.dispatch_workgroups(GROUPS)

    if how == "run":
        pipeline.run(group, workgroups=GROUPS)
    elif how == "record":
        compute(device, lambda each: pipeline.record(each, group, workgroups=GROUPS))
    else:
        compute(device, by_hand)
    return group.dirty.read() - 8 * GROUPS


@pytest.mark.parametrize("entry", ENTRIES)
@pytest.mark.parametrize("memory", MEMORIES)
@since(32, lambda memory, **_: memory == "hidden names")
def test_every_type_starts_at_zero(device, memory, entry):
    source = shader(memory, entry)
    module = codegen.loads(source)
    assert count_dirty(device, module) == 0 and source == module.SOURCE


@pytest.mark.parametrize("how", ["record", "raw"])
def test_on_the_users_pass(device, how):
    assert count_dirty(device, codegen.loads(shader("a tile", "a struct")), how) == 0


@pytest.mark.parametrize("memory", ["a tile", "hidden names"])
@pytest.mark.parametrize("entry", ENTRIES)
@since(32, lambda memory, **_: memory == "hidden names")
def test_in_a_debug_build(device, memory, entry):
    source = shader(memory, entry).replace("||", "|").replace("!= 0", "!= 0)")
    source = source.replace("| ", "| (").replace("if a", "if (a")
    assert count_dirty(device, codegen.loads(source, debug=True)) == 0


def test_an_entry_point_with_no_inputs_and_a_hidden_u32(device):
    module = codegen.loads(
        """struct u32 { x: i32 } var<workgroup> n: array<u32, 3>;
        @group(0) @binding(0) var<storage, read_write> total: atomic<i32>;
        @compute @workgroup_size(1) fn main() { n[2].x += 1; atomicAdd(&total, n[2].x); }"""
    )
    group = module.Group0(device, total=0)
    try:
        module.main.pipeline(device).run(group, workgroups=GROUPS)
    except ValueError as error:
        assert "named u32 needs wgpu-py 0.32" in str(error)
    else:
        assert group.total.read() == GROUPS


def test_a_functions_items_each_start_at_zero(device):
    module = codegen.loads("""var<workgroup> n: array<u32, 2>;
        fn next(k: u32) -> u32 { n[1] += k; workgroupBarrier(); return n[1]; }""")
    numbers = np.arange(200)
    assert np.array_equal(codegen.function(module, "next")(device, numbers), numbers)


def test_the_hint_leaves_a_variable_out():
    module = codegen.loads("""var<workgroup> kept: u32;
        var<workgroup> spared: u32; // codegen: uninitialized
        @compute @workgroup_size(1) fn both() { kept = spared; }
        @compute @workgroup_size(1) fn one() { spared = 1; }""")
    added = "".join(text for _, text in module.both.zeroing)
    assert "kept" in added and "spared" not in added and not module.one.zeroing
    [error] = errors("var<private> x: u32; // codegen: uninitialized")
    assert "misplaced" in str(error)


def test_an_error_keeps_its_line_and_column(device):
    line = "@compute @workgroup_size(1) fn main() { n = missing; }"
    module = codegen.loads(f"var<workgroup> n: u32;\n{line}")
    with pytest.raises(gpu.ShaderError, match=":2: ") as caught:
        module.main.pipeline(device)
    _, shown, marks, *_ = str(caught.value).splitlines()
    assert shown.index("missing") == marks.index("^")
