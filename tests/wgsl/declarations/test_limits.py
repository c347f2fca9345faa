"""Past a limit, a short refusal. Below it, nothing exponential.

Each run has 2 GiB of memory; work that exploded would also never finish.
"""

import pytest
from support import python, succeeds, write_files

CAPPED = """import sys, codegen.cli
if sys.platform != "win32":  # which has no such limit
    import resource
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
sys.exit(codegen.cli.main())"""


def capped(*arguments):
    result = python(
        "-c", CAPPED, *arguments, timeout=120, env={"OPENBLAS_NUM_THREADS": "1"}
    )
    assert "Traceback" not in result.stderr
    return result


def doubling(levels):
    lines = [
        "struct S0 { a: vec4f }",
        *(f"struct S{i + 1} {{ a: S{i}, b: S{i} }}" for i in range(levels)),
    ]
    return "\n".join([*lines, f"@group(0) @binding(0) var<uniform> u: S{levels};"])


BEYOND = {
    "file": {"a.wgsl": "// " + "x" * (9 << 20)},
    "imports together": {
        "a.wgsl": "#import b\n#import c",
        **dict.fromkeys(["b.wgsl", "c.wgsl"], " " * (5 << 20)),
    },
    "parentheses": {"a.wgsl": "const A = " + "(" * 1_000_000},
    "tokens": {"a.wgsl": "const A = " + "1+" * 4_000_000 + "1;"},
    "templates": {"a.wgsl": "alias A = " + "array<" * 100_000},
    "struct depth": {
        "a.wgsl": "struct S0 { a: f32 }"
        + "".join(f"struct S{i + 1} {{ a: S{i} }}" for i in range(3000))
    },
    "alias depth": {
        "a.wgsl": "alias A0 = f32;"
        + "".join(f"alias A{i + 1} = array<A{i}, 1>;" for i in range(3000))
    },
    "doubling": {"a.wgsl": doubling(200)},
    "size": {"a.wgsl": "struct S { a: array<array<vec4f, 2000000000>, 2000000000> }"},
    "members": {
        "a.wgsl": "struct S {" + "".join(f"m{i}: f32," for i in range(17_000)) + "}"
    },
    "import depth": {
        **{f"f{i}.wgsl": f"#import f{i + 1}" for i in range(70)},
        "f70.wgsl": "",
    },
}
WITHIN = {
    "doubling": {"a.wgsl": doubling(26)},
    "constants": {
        "a.wgsl": "struct S { a: array<f32, C0> }"
        + "".join(
            f"const C{i} = C{i + 1} + C{i + 1} - C{i + 1};\n" for i in range(5000)
        )
        + "const C5000 = 1;"
    },
    "doubling constants": {
        "a.wgsl": "const C0 = 1;"
        + "".join(f"const C{i + 1} = array(C{i}, C{i});" for i in range(100))
    },
    "long expressions": {
        "a.wgsl": f"const A = {'+'.join('1' * 20_000)}; const B = {'!' * 20_000}true; const C = vec2(1){'.xy' * 20_000};"
    },
    "deep expressions": {
        "a.wgsl": "const A = " + "1 | 1 + 2 * -abs(" * 60 + "1" + ")" * 60 + ";"
    },
    "deep types": {
        "a.wgsl": "struct S0 { a: mat2x2f }"
        + "".join(f"struct S{i + 1} {{ a: array<S{i}, 1> }}" for i in range(23))
    },
    "calls": {
        "a.wgsl": "".join(
            f"fn f{i}() {{ f{i + 1}(); f{i + 1}(); }}\n" for i in range(3000)
        )
        + "fn f3000() {} @compute @workgroup_size(1) fn go() { f0(); }"
    },
    "diamonds": {
        f"{side}{i}.wgsl": f"#import l{i + 1}\n#import r{i + 1}\n" * (i < 40)
        + f"struct {side}{i} {{ a: f32 }}"
        for i in range(41)
        for side in "lr"
    },
    "stars": {
        "a.wgsl": f"// x {'*' * 2_000_000}\nstruct S {{ a: f32 }} fn half() {{ {'1.+' * 500_000} }}"
    },
    "copied constants": {
        "a.wgsl": "const A = array<f32, 16384>();"
        + "".join(f"const B{i} = A;" for i in range(5000))
    },
    "huge member": {"a.wgsl": "struct S { a: array<f32, 100000000> }"},
}


@pytest.mark.parametrize("case", BEYOND)
def test_beyond(here, case):
    write_files("in", BEYOND[case])
    result = capped("in", "-o", "out")
    assert (
        result.returncode == 1
        and "the limit of" in result.stderr
        and len(result.stderr) < 4000
    )


@pytest.mark.parametrize("case", WITHIN)
def test_within(here, case):
    write_files("in", WITHIN[case])
    succeeds(capped("in", "-o", "out", "--explain", "--html", "page.html"))


def test_thousands_of_errors_give_a_short_report(here):
    write_files(
        here, {"a.wgsl": "".join(f"struct S{i} {{ a: T{i} }}" for i in range(5000))}
    )
    assert capped("a.wgsl", "--explain").stderr.endswith(
        "50 errors; nothing was written\n"
    )
