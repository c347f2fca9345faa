import pytest
from support import errors


def test_whole_report():
    (error,) = errors("fn f() { /* } */ let x = 1; }\nstruct S {\n\tcolour: vec3ff,\n}")
    assert str(error) == (
        "<string>:3:10: error: unknown type `vec3ff`\n"
        "  3 |     colour: vec3ff,\n"
        "    |             ^^^^^^\n"
        "  fix: did you mean `vec3f`?"
    )


def test_independent_errors_come_together_and_consequences_do_not():
    found = errors("""struct A { a: flot, b: vec5f }
        struct B { x: f32 y: f32 }
        struct C { a: A, b: B }
        @group(0) var<uniform> u: f32;
        @group(0) @binding(1) var<uniform> c: C;""")
    assert [error.line for error in found] == [1, 1, 2, 4]


@pytest.mark.parametrize(
    ("source", "at", "words"),
    [
        ("struct S { a: f32; b: f32 }", ";", "separate members with `,`"),
        ("struct S { a: f32 b: f32 }", "b:", "expected `,` or `}`"),
        ("struct S { a: vec3<f32, b: f32 }", "<", "`>`"),
        ("strcut S { a: f32 }", "strcut", "did you mean `struct`"),
        ("let N = 4;", "let", "write `const`"),
        ("const N = 4\nconst M = 5;", "const M", "expected `;`"),
        ("const N = 010;", "010", "not a number"),
        ("const N = +1;", "+", "expected a value"),
        ("struct S { a: float3 }", "float3", "did you mean `vec3f`"),
        (
            "struct Light { a: f32 } struct S { l: Ligth }",
            "Ligth",
            "did you mean `Light`",
        ),
        (
            "const COUNT = 1; struct S { a: array<f32, CUONT> }",
            "CUONT",
            "did you mean `COUNT`",
        ),
        ("struct S { @algin(16) a: f32 }", "@algin", "did you mean `align`"),
        ("@align(16) struct S { a: f32 }", "@align", "cannot stand on `struct`"),
        ("struct S { @align(24) a: f32 }", "@align", "write `@align(32)`"),
        ("struct S { type: u32 }", "type", "reserved word"),
        ("struct S { loop: u32 }", "loop", "reserved word"),
        ("struct S { __a: u32 }", "__a", "not a valid name"),
        ("struct S { a: u32, a : f32 }", "a :", "the first is at <string>:1:12"),
        ("struct S { a:\u00a0f32 }", "\u00a0", "U+00A0"),
        ("struct S { a: array<f32, 16>>2> }", ">2", "expected"),
        ("struct A { b: B } struct B { a: A }", "A {", "A -> B -> A"),
        ("const N = 1; enable f16;", "enable", "before all declarations"),
        ("fn f() { if true { }", "{ if", "never ends"),
        ("var<unifrom> u: f32;", "unifrom", "did you mean `uniform`"),
        ("var<push_constant> u: f32;", "push", "var<immediate>"),
        ("var<private> p: Nope;", "Nope", "unknown type"),
        ("@group(0) @binding(0) var x: f32;", "x:", "needs an address space"),
        ("@group(0) @binding(0) var<uniform> x: atomic<u32>;", "x:", "has an atomic"),
        ("@compute fn go() {}", "go", "@workgroup_size"),
        ("override o: vec2f;", "o:", "scalar"),
        ("struct S { a: array<f32, {{ n }}> }", "{{", "template"),
        ("fn f() { let a = ${x}; }", "$", "template"),
        ("struct S { a: array<f32, @SIZE@> }", "@SIZE", "`preprocess`"),
        ("@CODE@\nconst A = 1;", "@CODE", "`preprocess`"),
        ("@must_use@vertex fn f( -> f32 {}", "->", "expected"),
        ("@fragment fn f(v: Missing) {}", "Missing", "unknown type"),
        ("@fragment fn f() -> Missing {}", "Missing", "unknown type"),
        (
            "@compute @workgroup_size(1) fn f(@builtin(workgroup_id) i: vec3uu) {}",
            "vec3uu",
            "`vec3u`",
        ),
        (
            "fn g(p: ptr<function, array<Missing, 2>>) {} @fragment fn f() {}",
            "Missing",
            "unknown type",
        ),
        ("import package::a;", "import", "WESL"),
        ("@if(x) const a = 1;", "@if", "WESL"),
        ("struct S { a: f32 } // codegen: packd", "//", "did you mean `packed`"),
        ("struct S { a: f32 } // codegen: packed", "//", "misplaced"),
        (
            "// codegen: dynamic\n@group(0) @binding(0) var<uniform> u: f32;",
            "//",
            "misplaced",
        ),
        (
            "@group(0) @binding(0) var<storage> u: array<f32>; // codegen: dynamic",
            "//",
            "fixed size",
        ),
        (
            "@group(0) @binding(0) var t: texture_2d<u32>; // codegen: unfilterable",
            "//",
            "misplaced",
        ),
        (
            "struct V { @location(0) a: vec4f } // codegen: format=unorm8x3",
            "//",
            "no vertex format",
        ),
        (
            "struct V { @location(0) a: vec4u } // codegen: format=unorm8x4",
            "//",
            "cannot feed",
        ),
        (
            "struct V { @location(0) a: f32, @location(1) b: f32 } // codegen: format=unorm8",
            "//",
            "ambiguous",
        ),
        (
            "struct V { @location(0) a: f32 } // codegen: packed\n@group(0) @binding(0) var<storage> v: array<V>;",
            "v:",
            "packed for a vertex buffer",
        ),
        (
            "@group(0) @binding(0) var<uniform> a: f32; @group(0) @binding(0) var<uniform> b: f32;\n@compute @workgroup_size(1) fn go() { _ = a + b; }",
            "b:",
            "both at @group(0) @binding(0)",
        ),
    ],
)
def test_cause_and_position(source, at, words):
    error = errors(source)[0]
    assert words in error.message
    assert source.split("\n")[error.line - 1][error.column - 1 :].startswith(at)
