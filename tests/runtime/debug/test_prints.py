import pytest
from debugging import MAIN, X, run
from support import errors, needs

TRACE = "fn trace(i: u32, force: vec3f) {} // codegen: print"


def test_each_call_prints_at_its_line_by_thread_and_in_order(device, capsys):
    source = f"""{X} {TRACE}
    fn helper(i: u32) {{ trace(i + 10, vec3f()); }}
    {MAIN} {{ _ = x[0];
        if id.x >= 4 {{ trace(id.x, vec3f(0, -9.8, 0)); helper(id.x); }}
    }}"""
    assert run(device, source, 6) == []
    assert capsys.readouterr().out.splitlines() == [
        "<string>:4: thread (4, 0, 0): trace(i=4, force=(0.0, -9.8, 0.0))",
        "<string>:2: thread (4, 0, 0): trace(i=14, force=(0.0, 0.0, 0.0))",
        "<string>:4: thread (5, 0, 0): trace(i=5, force=(0.0, -9.8, 0.0))",
        "<string>:2: thread (5, 0, 0): trace(i=15, force=(0.0, 0.0, 0.0))",
    ]


@pytest.mark.parametrize(
    ("parameters", "arguments", "shown"),
    [
        ("", "", ""),
        (
            "a: i32, b: bool, c: vec2<bool>,",
            "-1, true, vec2(false, true),",
            "a=-1, b=True, c=(False, True)",
        ),
        (
            "h: f16, d: f64, n: i64",
            "0.1h, 0.1234567890123lf, -5000000000li",
            "h=0.1, d=0.1234567890123, n=-5000000000",
        ),
        (
            "m: mat3x2f",
            "mat3x2f(1, 2, 3, 4, 5, 6)",
            "m=((1.0, 3.0, 5.0), (2.0, 4.0, 6.0))",
        ),
        ("s: S", "S(true, array(1, 2))", "s=S(hit=True, ids=(1, 2))"),
        (
            "a: array<vec4u, 17>, i: u32",
            "array<vec4u, 17>(), 5u",
            f"a=({'(0, 0, 0, 0), ' * 16}...), i=5",
        ),
        ("p: ptr<private, u32>", "&seven", "p=7"),
        ("a: array<u32, 1000>", "array<u32, 1000>()", f"a=({'0, ' * 16}...)"),
    ],
)
@needs("shader-f16", lambda parameters, **_: "f16" in parameters)
def test_each_sort_of_argument(device, capsys, parameters, arguments, shown):
    enable = "enable f16;" if "f16" in parameters else ""
    source = f"""{enable} {X} struct S {{ hit: bool, ids: array<u32, 2> }}
    var<private> seven = 7u;
    fn show({parameters}) {{}} // codegen: print
    {MAIN} {{ x[0] = 1; show({arguments}); }}"""
    run(device, source)
    assert capsys.readouterr().out == f"<string>:4: thread (0, 0, 0): show({shown})\n"


def test_the_function_still_runs_and_a_local_may_hide_it(device, capsys):
    source = f"""{X}
    fn twice(v: f32) -> f32 {{ return 2 * v; }} // codegen: print
    {MAIN} {{ x[0] = twice(twice(1.5)); let twice = 1.0; x[1] = twice * (x[0]); }}"""
    run(device, source)
    lines = capsys.readouterr().out.splitlines()
    assert [line.rpartition(": ")[2] for line in lines] == [
        "twice(v=1.5)",
        "twice(v=3.0)",
    ]


def test_output_is_bounded_and_says_what_it_left_out(device, capsys):
    run(device, f"{X} {TRACE}\n{MAIN} {{ _ = x[0]; trace(id.x, vec3f()); }}", 10_256)
    *lines, last = capsys.readouterr().out.splitlines()
    assert len(set(lines)) == 256
    assert last == "<string>:2: left out 10,000 more calls; a dispatch prints 256"


@pytest.mark.parametrize("source", [f"{MAIN} {{}}", "const a = 1;"])
def test_the_hint_belongs_on_a_helper(source):
    (found,) = errors(f"{source} // codegen: print")
    assert "a function that is no entry point" in found.message
