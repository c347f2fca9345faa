import warnings

import numpy as np
import pytest
from debugging import MAIN, SHORT_CIRCUITS, X, findings, run
from support import compute, except_on_d3d12, render, since

import codegen
from codegen.runtime import gpu

WHERE = "in `main`, thread (0, 0, 0); 1 time"


def test_a_finding_has_the_index_the_length_the_thread_and_the_count(device):
    source = f"{X}\n{MAIN} {{\n if id.y == 2 {{ _ = x[id.x + 1]; }}\n}}"
    assert run(device, source, (4, 3)) == [
        (3, "x[4] is out of bounds (length 4), in `main`, thread (3, 2, 0); 1 time")
    ]
    ((_, text),) = run(device, source, (1004, 3))
    assert text.endswith("; 1,001 times")


@pytest.mark.parametrize("index", ["i32(id.x) - 1", "id.x - 1"])
def test_an_index_below_zero(device, index):
    assert run(device, f"{X} {MAIN} {{ _ = x[{index}]; }}") == [
        (1, f"x[-1] is out of bounds (length 4), {WHERE}. As a u32, -1 is 4294967295")
    ]


TYPES = """
struct Item { pos: vec3f, ring: array<f32, 3>, m: mat3x2f }
struct State { grid: array<array<u32, 5>, 2>, items: array<Item> }
alias Row = array<f32, WIDTH * 2>;
const WIDTH = 3;
const TABLE = array(vec2(1, 2), vec2(3, 4), vec2(5, 6));
override N = 2u;
@group(0) @binding(1) var<storage, read_write> state: State;
var<workgroup> tile: array<atomic<u32>, N + 1>;
var<workgroup> sums: Row;
var<private> row: Row;
var<private> inferred = array(1.0, 2.0);
fn by_pointer(p: ptr<private, Row>, i: u32) -> f32 { return (*p)[i]; }
fn by_value(a: Row, i: u32) -> f32 { return a[i]; }
fn copied() -> Row { return row; }
"""


@pytest.mark.parametrize(
    ("statements", "name", "length"),
    [
        ("_ = x[i];", "x", 4),
        ("_ = x[u32(x[i])];", "x", 4),
        ("_ = x [ /* ] */ (i) ];", "x", 4),
        ("_ = (x)[i];", "x", 4),
        ("_ = 2 * -x[i];", "x", 4),
        ("_ = select(0, 1, x[i] < x[0]);", "x", 4),
        ("let p = &x; _ = (*p)[i];", "x", 4),
        ("let p = &x; let x = 1; _ = p[i];", "x", 4),
        ("let p = &x; let q = &*p; _ = (*q)[i];", "x", 4),
        ("let p = &x; let q = p; _ = (*q)[i];", "q", 4),
        ("for (var k = x[i]; k < 0; k += 1) {}", "x", 4),
        ("switch u32(x[i]) { case 1, 2: {} default: {} }", "x", 4),
        ("loop { continuing { break if x[i] < 1; } }", "x", 4),
        ("_ = state.items[i].pos;", "state.items", 7),
        ("_ = state.items[id.x].ring[i];", "state.items[id.x].ring", 3),
        ("_ = state.grid[i][0];", "state.grid", 2),
        ("_ = state.grid[1][i];", "state.grid[1]", 5),
        ("let p = &state.items[1]; _ = (*p).ring[i];", "state.items[1].ring", 3),
        ("let item = state.items[1]; _ = item.ring[i];", "item.ring", 3),
        ("_ = state.items[0].m[i];", "state.items[0].m", 3),
        ("_ = state.items[0].m[0][i];", "state.items[0].m[0]", 2),
        ("_ = atomicLoad(&tile[i]);", "tile", 6),
        ("_ = row[i];", "row", 6),
        ("_ = inferred[i];", "inferred", 2),
        ("_ = TABLE[i];", "TABLE", 3),
        ("_ = by_pointer(&row, i);", "p", 6),
        ("_ = by_value(row, i);", "a", 6),
        ("_ = copied()[i];", "copied(...)", 6),
        ("_ = workgroupUniformLoad(&sums)[i];", "sums", 6),
        ("var x: array<vec2<f32>, 9>; _ = x[i];", "x", 9),
        ("var x=array<f32,1<<3>(); _ = x[i];", "x", 8),
        ("let x = array(1, 2, 3,); _ = x[i];", "x", 3),
        (
            "const K = 2; const L: u32 = K * WIDTH; var a: array<u32, L>; { let L = 99; _ = a[i]; }",
            "a",
            6,
        ),
    ],
)
def test_the_last_item_is_quiet_and_the_next_is_found(device, statements, name, length):
    for index in (length - 1, length):
        body = f"let i = id.x + {index}; _ = &x; _ = &state; {statements}"
        found = run(
            device, f"{X}{TYPES}{MAIN} {{ {body} }}", 1, {"N": 5}, state=gpu.zeros(7)
        )
        expected = f"{name}[{length}] is out of bounds (length {length}), {WHERE}"
        assert [text for _, text in found] == [expected] * (index == length)


@except_on_d3d12("array index out of bounds")
def test_a_constant_index_is_checked_where_the_compiler_cannot(device):
    source = f"{X} override N = 2; var<workgroup> w: array<f32, N>; {MAIN} {{\n_ = x[4];\n_ = w[2];\nvar a: array<u32, 2>; _ = a[bitcast<u32>(9i)]; }}"
    assert [line for line, _ in run(device, source)] == [2, 3, 4]


def test_padding_does_not_pass_for_items(device):
    """`arrayLength` would be 4."""
    source = f"""struct S {{ a: vec4f, b: array<f32> }}
    @group(0) @binding(0) var<storage, read_write> s: S;
    {MAIN} {{ s.a.x = s.b[id.x + 1]; }}"""
    assert run(device, source, s=gpu.zeros(1)) == [
        (3, f"s.b[1] is out of bounds (length 1), {WHERE}")
    ]


def test_rows_of_a_buffer_count_as_the_numbers_that_they_hold(device):
    rows = gpu.Buffer(device, np.zeros((4, 4), "f4"))
    ((_, text),) = run(device, f"{X} {MAIN} {{ _ = x[id.x]; }}", 17, x=rows)
    assert text.startswith("x[16] is out of bounds (length 16)")


def test_the_length_is_that_of_each_call(device):
    m = codegen.loads(f"{X} {MAIN} {{ _ = x[id.x]; }}", debug=True)
    pipeline, whole = m.main.pipeline(device), gpu.Buffer(device, np.zeros(128, "f4"))
    for buffer, count in ((whole, 0), (whole[64:70], 1), (whole, 0)):
        group = m.Group0(device, x=buffer)
        assert len(findings(lambda g=group: pipeline.run(g, threads=7))) == count


@pytest.mark.parametrize(
    "source",
    [
        "MAIN { var x = array<f32, 9>(); x[id.x + 8] = 1; }",
        "MAIN { { let x = array<f32, 1>(); } x[id.x + 3] = 1; }",
        "MAIN { for (var x = array(0u); x[0] < 1; x[0]++) {} x[id.x + 3] = 1; }",
        "fn f(x: array<f32, 9>, i: u32) -> f32 { return x[i]; } MAIN { x[0] = f(array<f32, 9>(), 8u); }",
        "struct S { x: array<f32, 9> } MAIN { var s: S; s.x[id.x + 8] = 1; }",
        "MAIN { let v = vec2f(1) * mat4x2f(); x[0] = v[id.x + 3]; }",
        "MAIN { let v = vec2f(1).xxyy; x[0] = v[id.x + 3]; }",
        "const T = array(1, 2); MAIN { const k = T[1]; var a: array<f32, T[k - 1]>; switch 1 { case T[0]: { x[0] = 1; } default: {} } }",
        "var<private> n: u32; fn next() -> u32 { n++; return n; } MAIN { x[next()] += 1; x[next()] += 2; }",
        "var<workgroup> w: array<u32, 2>; MAIN { w[0] = 3; if x[0] == 0 { workgroupBarrier(); x[1] = f32(workgroupUniformLoad(&w[u32(x[0])])); } }",
        "MAIN { let arrayLength = 1; let atomicAdd = 2; let site = 3; x[arrayLength] = 1; }",
        "fn atomicAdd() -> u32 { return 1u; } MAIN { x[atomicAdd()] = 1; }",
        "@compute @workgroup_size(1) fn main() { x[3] = 1; }",
        "struct In { @builtin(global_invocation_id) g: vec3u } alias I = In; @compute @workgroup_size(1) fn main(i: I) { x[i.g.x] = 1; }",
        "@compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3u,) { x[id.x] = 1; }",
    ],
)
@except_on_d3d12("varying", lambda source, **_: "workgroupBarrier" in source)
def test_right_code_is_quiet_and_gives_the_same_results(device, source):
    assert run(device, X + source.replace("MAIN", MAIN)) == []


def test_a_guard_in_the_same_condition_counts(device):
    found = run(
        device, f"{X} {MAIN} {{ if id.x < 4 && x[id.x] == 0 {{ x[id.x] = 1; }} }}", 8
    )
    if SHORT_CIRCUITS:
        assert found == []
    else:
        ((_, text),) = found
        assert "cannot check" in text and "needs wgpu-py 0.31 or later" in text


def test_a_vertex_stage_may_share_a_helper(device):
    m = codegen.loads(
        f"""@group(0) @binding(0) var<storage> x: array<f32>;
    fn get_x(i: u32) -> f32 {{ return x[i]; }}
    {MAIN} {{ _ = get_x(id.x); }}
    @vertex fn vs(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {{
        return vec4f(get_x(2 * i), get_x(2 * i + 1), 0, 1);
    }}
    @fragment fn fs() -> @location(0) vec4f {{ return vec4f(1); }}""",
        debug=True,
    )
    group = m.Group0(device, x=[-1, -1, 3, -1, -1, 3])
    with pytest.warns(gpu.ShaderWarning, match="cannot check `vs`"):
        pipeline = m.render_pipeline(device, targets=["rgba32float"])
    target = render(device, lambda own: pipeline.draw(own, group, count=3))
    assert (gpu.read_texture(device, target) == 1).all()
    ((_, line, text),) = findings(lambda: m.main.pipeline(device).run(group, threads=7))
    assert (line, text[:4]) == (2, "x[6]")


@since(32)
def test_all_sorts_of_argument_reach_the_checked_pipeline(device):
    m = codegen.loads(
        f"""{X}
    @group(2) @binding(0) var<uniform> first: u32; // codegen: dynamic
    struct More {{ n: u32 }} var<immediate> threads: More;
    {MAIN} {{ _ = x[first + threads.n + id.x]; }}""",
        debug=True,
    )
    groups = m.Group0(device, x=gpu.zeros(4)), m.Group2(device, first=[0, 2])
    pipeline, counts = m.main.pipeline(device), gpu.Buffer(
        device, np.array([2, 1, 1], "u4")
    )
    pipeline.run(*groups, indirect=counts, first=0, threads_=m.More(n=1))
    ((_, _, text),) = findings(
        lambda: pipeline.run(*groups, indirect=counts, first=1, threads_=m.More(n=1))
    )
    assert text.startswith("x[4]")
    with pytest.raises(TypeError, match=r"main needs Group0 \(x\)"):
        pipeline.run(groups[1], threads=1, first=0, threads_=m.More(n=1))


def test_a_finding_can_be_an_error_and_the_dispatch_has_happened(device):
    m = codegen.loads(f"{X} {MAIN} {{ x[0] = 7; _ = x[id.x + 4]; }}", debug=True)
    group = m.Group0(device, x=gpu.zeros(4))
    with warnings.catch_warnings(), pytest.raises(gpu.ShaderWarning), gpu.batch(device):
        warnings.simplefilter("error", codegen.ShaderWarning)
        m.main.pipeline(device).run(group, threads=1)
    assert group.x.read()[0] == 7


def test_your_own_pass_is_said_to_be_unchecked_once(device):
    m = codegen.loads(f"{X}\n{MAIN} {{ x[id.x] += 1; }}", debug=True)
    group, pipeline = m.Group0(device, x=gpu.zeros(4)), m.main.pipeline(device)

    def work():
        for _ in range(3):
            compute(device, lambda own: pipeline.record(own, group, threads=1))
            assert pipeline.raw

    assert [each[1:] for each in findings(work)] == [
        (2, "cannot check `main` on your own pass; only run() has checks"),
        (2, "cannot check `main` through its .raw; only run() has checks"),
    ]
    assert group.x.read()[0] == 3


def test_with_no_binding_left_it_says_so_once_and_still_finds_nans(adapter):
    limits = {"max-storage-buffers-per-shader-stage": 4, "max-bind-groups": 4}
    device = adapter.request_device_sync(required_limits=limits)
    for count, said in ((3, []), (4, ["cannot check the indices of `main`"])):
        names = "abcd"[:count]
        source = "".join(
            f"@group({3 - n}) @binding(0) var<storage, read_write> {name}: array<f32>;"
            for n, name in enumerate(names)
        )
        body = "".join(f"{name}[1] = 1 / {name}[0];" for name in names)
        m = codegen.loads(f"{source} {MAIN} {{ {body} }}", debug=True)
        groups = [
            getattr(m, f"Group{3 - n}")(device, **{name: [n, 0]})
            for n, name in enumerate(names)
        ]
        pipeline = m.main.pipeline(device)
        found = findings(
            lambda p=pipeline, g=groups: [p.run(*g, threads=1) for _ in "12"]
        )
        assert [text.split(",")[0] for *_, text in found] == [
            "`main` wrote infinity to a[1]",
            *said,
        ]
        assert groups[2].c.read()[1] == 0.5


def test_a_body_that_cannot_be_followed_is_named_and_the_rest_checked(device):
    deep = "(" * 70 + "x[9]" + ")" * 70
    found = run(device, f"{X}\nfn f() {{\n_ = {deep}; }}\n{MAIN} {{ f(); _ = x[4]; }}")
    assert found == [
        (4, f"x[4] is out of bounds (length 4), {WHERE}"),
        (3, "cannot check `f`, as brackets nest deeper than the limit of 64"),
    ]


def test_an_error_in_a_body_is_that_of_a_normal_build(device):
    texts = []
    for debug in (False, True):
        m = codegen.loads(f"{X}\n{MAIN} {{\n x[id.x] = x[1.5]]; }}", debug=debug)
        with pytest.raises(codegen.ShaderError) as caught:
            m.main.pipeline(device)
        texts.append(str(caught.value).partition(":3: error")[2])
    assert texts[0] == texts[1] != ""
