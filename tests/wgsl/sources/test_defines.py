"""Flags and values."""

import numpy as np
import pytest
from support import cli, errors, needs, python, succeeds, write_files

import codegen

FLAGGED = "#ifdef BIG\nconst N = 2;\n#else BIG\nconst N = 1;\n#endif BIG"


@pytest.mark.parametrize(
    ("define", "expected"),
    [
        *(
            (off, 1)
            for off in (
                {"BIG": False},
                {"BIG": np.False_},
                "BIG=False",
                "BIG=false",
                ["BIG", "BIG=false"],
            )
        ),
        *((on, 2) for on in ({"BIG": True}, "BIG", {"BIG"}, {"BIG": 0}, "BIG=true")),
    ],
)
def test_what_counts_as_set(define, expected):
    assert expected == codegen.loads(FLAGGED, define=define).N


def test_a_repeated_flag_must_be_the_open_one():
    (error,) = errors("#ifdef A\n#ifndef B\n#endif A\n#endif B")
    assert error.line == 3 and "the open flag is `B`" in error.message


@pytest.mark.parametrize(
    ("declaration", "value", "half"),
    [
        ("const N = 1;", 5, 2),
        ("const N = 1;", "5u", 2),
        ("const N = 1;", np.int32(-5), -2),
        ("const N = 1.0;", 5, 2.5),
        ("const N = 1.0;", "2 + 3", 2.5),
        ("const N = 1.0;", 1e-7, 5e-8),
        ("const N = 1f;", 5, 2.5),
        ("const N: f32 = 1;", 5, 2.5),
        ("alias T = f32; const A = T(2); const N = A * 2;", 5, 2.5),
        ("const N = /* old */ 1 +\n 2; const M = 4;", "M * 2", 4),
        ("const N: u32 = TO_BE_GIVEN;", 5, 2),
        ("", "2 + 3", 2),
        ("", np.float32(0.5), 0.25),
    ],
)
def test_a_value_takes_the_constants_type(device, declaration, value, half):
    module = codegen.loads(f"const HALF = N / 2; {declaration}", define={"N": value})
    assert (module.HALF, type(module.HALF)) == (half, type(half))
    device.create_shader_module(code=module.SOURCE)


def test_vectors_and_wrapping_show_the_kept_type():
    text = "const N = 1u; const W = N - 3; const V = vec2(1.0, 2.0); const H = V / 2;"
    module = codegen.loads(text, define={"N": 2, "V": "vec2(1, 3)"})
    assert (module.W, tuple(module.H)) == (2**32 - 1, (0.5, 1.5))


@needs("shader-f16")
def test_values_reach_layouts_and_the_gpu(device):
    text = """enable f16;
    // How many.
    const COUNT = 0u;
    struct S { a: array<f32, COUNT>, GAIN: f32 }
    const FAST = false;
    @group(0) @binding(0) var<storage, read_write> s: S;
    @compute @workgroup_size(WIDTH) fn main(@builtin(local_invocation_index) i: u32) {
        if FAST { s.a[i] = GAIN; }
    } // no line end"""
    define = {"COUNT": 3, "WIDTH": "COUNT - ONE", "ONE": 1, "GAIN": 0.5, "FAST": True}
    module = codegen.loads(text, define=define)
    group = module.Group0(device, s=module.S())
    module.main.pipeline(device).run(group, workgroups=1)
    assert list(group.s.read().a) == [0.5, 0.5, 0]


def test_only_shaders_that_use_a_name_declare_it(package):
    files = {
        "a.wgsl": "#import lib",
        "lib.wgsl": "struct L { a: array<u32, N> }",
        "b.wgsl": "// N\nstruct B { N: u32 }\nfn f(b: B) { let N = b.N; _ = N; }",
        "c.wgsl": "fn f(x: u32) { switch x { case 0, N: {} default: {} } }",
    }
    load = package(files, define={"N": 3})
    assert load("a").L is load("lib").L and load("a").L.layout.size == 12
    assert files["b.wgsl"] == load("b").SOURCE and load("c").N == 3


def test_a_flag_declares_nothing():
    text = "enable f16; const N = 4; fn f() { _ = mix(1., 2., .5); }"
    assert text == codegen.loads(text, define=["f16", "mix", "N", "UNUSED"]).SOURCE


@pytest.mark.parametrize(
    "value",
    [
        *(
            "1; const X = 2",
            "1 // c",
            "1 /* c */",
            "1) + (2",
            "1, 2",
            "1\n+ 2",
            "",
            "a b",
        ),
        *("010", "1.5u", "#{N}", "{", "1\u2028+1", "fn", "@align(4)", "x = 1"),
        *(None, [1], float("nan"), float("inf"), np.zeros(2), b"1"),
    ],
)
def test_a_value_is_one_expression(value):
    with pytest.raises(codegen.UsageError, match="the value of N"):
        codegen.loads("const N = 1;", define={"N": value})


@pytest.mark.parametrize(
    ("text", "value", "words"),
    [
        ("override N: u32 = 1;", 2, "pass `N=` when you create the pipeline"),
        ("var<private> N: u32;", 2, "declared with `var`"),
        ("const N: u32 = 1;", -1, "`N` cannot be `-1`"),
        ("const N = 1u;", 2.5, "`N` cannot be `2.5`"),
        ("const N = 1;", 2.5, "its type is AbstractInt"),
        ("const N = true;", 1, "its type is bool"),
        ("const N = 1.0;", "vec2(1.0)", "`N` cannot be"),
        ("const N = 1;", "MISSING", "unknown constant `MISSING`"),
        ("const M = N;", 2**70, "`N` cannot be"),
    ],
)
def test_a_value_that_does_not_fit(text, value, words):
    (error,) = errors(text, define={"N": value})
    assert words in error.message and error.line == 1


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("const RADIUS = 1;", "did you mean `RADIUS`"),
        ("// RADUIS", "a comment"),
        ("struct S { RADUIS: u32 } fn f(s: S) { _ = s.RADUIS; }", "a member"),
        ("fn f() { const RADUIS = 1; _ = RADUIS; }", "local to a function"),
        ("fn f(RADUIS: u32) { _ = RADUIS; }", "local to a function"),
    ],
)
def test_a_value_that_nothing_uses(text, words):
    with pytest.raises(codegen.UsageError, match=f"RADUIS is given a value.*{words}"):
        codegen.loads(text, define={"RADUIS": 2})


def test_a_branch_not_taken_counts_as_a_use():
    text = "#ifdef X\nconst M = N;\n#endif\n"
    assert codegen.loads(text, define={"N": 2}).SOURCE == ""


def test_the_command_overrides_pyproject(here):
    table = 'inputs = ["in"]\noutput = "out"\ndefine = { N = 2, M = "3u", BIG = true }'
    write_files(
        here,
        {
            "pyproject.toml": f"[tool.wgsl-codegen]\n{table}",
            "in/a.wgsl": "#ifndef BIG\nconst P = N * M;\n#endif",
            "other.wgsl": "const Q = 1;",
        },
    )
    succeeds(cli("-D", "N=5", "-DBIG=False"))
    assert succeeds(python("-c", "from out.a import P; print(P)")) == "15\n"
    assert cli("--check", "-DBIG=False").stdout.startswith("out/a.py: stale")
    succeeds(cli("other.wgsl", "--explain"))
    assert cli("other.wgsl", "--explain", "-DN=1").returncode == 2


@pytest.mark.parametrize("value", ["Q > 2", "!(Q < 2)"])
def test_a_flag_sets_a_computed_bool(value):
    text = f"const Q = 3; const FAST = {value};"
    assert codegen.loads(text, define={"FAST": False}).FAST is False


def test_a_flag_cannot_pass_for_an_override():
    text = "override FAST = false;"
    assert codegen.loads(text, define={"FAST": False}).SOURCE.strip() == text
    with pytest.raises(codegen.ShaderError, match="when you create the pipeline"):
        codegen.loads(text, define={"FAST": True})


@pytest.mark.parametrize(
    ("old", "value", "expected"),
    [
        ("array(0.25, 0.75)", "array(0.5, 0.5)", [0.5, 0.5]),
        ("array(0.25, 0.75)", "array(1 / 2, 3)", [0, 3]),
        ("array(0.25, 0.75)", "array<f32, 2>(1, 2)", [1, 2]),
        ("array(vec2(0.5))", "array(vec2(1, 2))", [[1, 2]]),
        ("array(array(0.5, 1))", "array(array(1, 2))", [[1, 2]]),
    ],
)
def test_an_array_of_floats_keeps_its_type(old, value, expected):
    found = codegen.loads(f"const W = {old};", define={"W": value}).W
    assert found.tolist() == expected and found.dtype.kind == "f"


def test_an_unknown_constant_suggests_a_value(device):
    assert "-D N=VALUE" in errors("struct A { x: array<f32, N> }")[0].message
    m = codegen.loads("@compute @workgroup_size(1) fn f() { let a = STEPS; }")
    with pytest.raises(codegen.ShaderError, match="-D STEPS=VALUE"):
        m.f.pipeline(device)
