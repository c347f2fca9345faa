"""Const-expressions. naga confirms each expected value with a const_assert."""

import numpy as np
import pytest
from support import errors, naga_release, resolved

import codegen

VALUES = {
    "-7 / 2": -3,
    "-7 % 3": -1,
    "-7.5 % 2.0": -1.5,
    "7 / 2 * 2.0": 6.0,
    "0u - 1u": 4294967295,
    "2147483647i + 1i": -2147483648,
    "-8 >> 1": -4,
    "1 << 2 + 1": 8,
    "1 | 6 & 3 ^ 8": 11,
    "~5": -6,
    "~5u": 4294967290,
    "0x1f": 31,
    "0x1.8f": 1.55859375,
    "0x1p4f": 16.0,
    "1e1": 10.0,
    "16777216f + 1f": 16777216.0,
    "u32(-1.5f)": 0,
    "u32(1e20f)": 4294967040,
    "i32(4294967295u)": -1,
    "u32(-1i)": 4294967295,
    "round(2.5)": 2.0,
    "pow(2.0, 10)": 1024.0,
    "length(vec2(3.0, 4.0))": 5.0,
    "dot(vec3(1, 2, 3), vec3(4, 5, 6))": 32,
    "cross(vec3(1.0, 0, 0), vec3(0, 1.0, 0)).z": 1.0,
    "select(2, 3, 2 >= 1)": 3,
    "firstLeadingBit(-2i)": 0,
    "firstTrailingBit(0u)": 4294967295,
    "countLeadingZeros(1u)": 31,
    "reverseBits(1u)": 2147483648,
    "vec4(vec2(1, 2), 3, 4).wzyx[1]": 3,
    "array(1, 2.5)[0]": 1.0,
    "array<u32, 3>()[2]": 0,
    "mat2x2f(1, 2, 3, 4)[1].x": 3.0,
    "(mat2x2f(1, 2, 3, 4) * vec2f(1, 10)).x": 31.0,
    "(vec2f(1, 10) * mat2x2f(1, 2, 3, 4)).x": 21.0,
    "all(vec2(1, 2) < vec2(2, 3))": True,
    "false && 1 / 0 == 0": False,
    "true || false && false": True,
    "!true": False,
    "9223372036854775807": 2**63 - 1,
    "8589934592lu": 2**33,
}


@pytest.mark.parametrize(("expression", "expected"), VALUES.items())
def test_value(device, expression, expected):
    source = f"const X = {expression};"
    value = codegen.loads(source).X
    assert (value, type(value)) == (expected, type(expected))
    has_the_type = "lu" not in expression or "shader-int64" in device.features
    if has_the_type and naga_release() >= 29:  # older ones evaluate fewer expressions
        stated = f"{source} const_assert X == {str(expected).lower()};"
        device.create_shader_module(code=stated)


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("1u + 1i", "do not mix"),
        ("u32(-1)", "does not fit"),
        ("1i << 31", "does not fit"),
        ("3u << 31", "does not fit"),
        ("1 << 63", "does not fit"),
        ("1u << 32", "cannot shift"),
        ("1 << 4000000000", "cannot shift"),
        ("9223372036854775807 + 1", "does not fit"),
        ("9" * 5000, "too large"),
        ("u32(1e38f * 10f)", "too large"),
        ("4.0", "must be an integer"),
        ("1 % 0", "division by zero"),
        ("-1u", "cannot be negated"),
        ("vec2(1, 2)[2]", "outside"),
        ("vec2(1, 2).z", "no member"),
        ("u32(sqrt(-1.0))", "no finite result"),
        ("min(1)", "does not take"),
        ("f()", "cannot call"),
        ("pack4x8unorm(vec4f())", "cannot evaluate"),
    ],
)
def test_a_bad_constant_is_left_out_until_a_layout_needs_it(expression, cause):
    source = f"const X = {expression};\nfn f() -> u32 {{ return 1; }}"
    assert hasattr(codegen.loads(source), "X") == (expression == "4.0")
    (error,) = errors(source + "struct S { a: array<f32, X> }")
    assert cause in error.message


def test_length_keeps_an_abstract_floats_precision():
    """As the specification says. naga rounds to f32 first, and gets 16777216."""
    assert codegen.loads("const X = u32(length(16777217.0));").X == 16777217


def test_composite_constants():
    m = codegen.loads("""
        struct P { v: vec2f, n: u32 }
        const V = vec3u(1, 2, 3);
        const M = mat2x3f(1, 2, 3, 4, 5, 6);
        const A = array(vec2f(1, 2), vec2f(3, 4));
        const ONE = P(vec2f(1, 2), 3);
        const TWO = array(ONE, P());
        const THIRD = 1f / 3;
        const BITS = bitcast<u32>(1f);""")
    assert m.V == (1, 2, 3)
    assert m.M.tolist() == [[1, 4], [2, 5], [3, 6]]
    assert m.A.tolist() == [[1, 2], [3, 4]] and not m.A.flags.writeable
    assert m.P(v=(1, 2), n=3) == m.ONE and m.TWO.n.tolist() == [3, 0]
    assert (float(np.float32(1) / 3), 0x3F800000) == (m.THIRD, m.BITS)


def test_const_assert():
    assert (
        codegen.loads(
            "const_assert (N) == 2; const N = 2; const_assert frexp(1.0).exp == 1;"
        ).N
        == 2
    )
    assert "is false" in errors("const N = 2; const_assert N > 2;")[0].message


def test_attributes_take_expressions():
    m = codegen.loads("""const G = 1;
        @binding(G + 2) @group(G) var<uniform> u: f32;
        @workgroup_size(G << 3, 2u,) @compute fn go() { _ = u; }""")
    assert (m.Group1.u.binding, m.go.workgroup_size) == (3, (8, 2, 1))


def test_an_overrides_type_is_found_whatever_its_value(device):
    m = codegen.loads(
        "override w: f32; override inv = 1.0 / (w - 1.0); @compute @workgroup_size(1) fn go() { _ = inv; }"
    )
    assert m.go.pipeline(device, w=2, inv=0.5).raw


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        # Each is so near a tie between two floats that its nearest double is the tie.
        ("1.00000005960464477539062500001f", 1 + 2**-23),
        ("1.00000017881393432617187499999f", 1 + 2**-23),
        ("7.038531e-26f", float.fromhex("0x1.5c87fap-84")),
        ("0x1.0000010000000000001p0f", 1 + 2**-23),
        ("9007199791611905f", 2**53 + 2**30),
        ("f32(9007199791611905)", 2**53 + 2**30),
        ("f32(9007199791611905lu)", 2**53 + 2**30),
        ("340282356779733661637539395458142568447f", (2 - 2**-23) * 2**127),
        ("1.00048828125000000000001h", 1 + 2**-10),
        ("0x1.0020000000000000001p0h", 1 + 2**-10),
        ("2.98023223876953125000001e-8h", 2**-24),
        ("65519.99999999999999999h", 65504),
        # Real ties go to even, and a literal without a suffix is a double first.
        ("1.000000059604644775390625f", 1),
        ("f32(1.00000005960464477539062500001)", 1),
        ("1e-999999999999f", 0),
    ],
)
def test_a_number_is_rounded_once(expression, expected):
    assert expected == codegen.loads(f"enable f16; const X = {expression};").X


@pytest.mark.parametrize(
    ("initializer", "expected"),
    [
        ("sqrt(r - 16.0)", "f32"),
        ("1 / (n - 1) / (n - 11)", "u32"),
        ("log(-r) + acos(r * 9)", "f32"),
        ("n << 40 - n", "u32"),
        ("1 << n", "i32"),
        ("1 << n + 1 | 2u", "u32"),
        ("!(n > 1) && on", "bool"),
        ("select(1, 2.5, on)", "f32"),
        ("select(n, 2, on)", "u32"),
        ("array(1, 2)[n + 7]", "i32"),
        ("vec2(r, 1).y", "f32"),
        ("vec3<Whole>(n).x", "u32"),
        ("clamp(1, n + 5, 2)", "u32"),
        ("all(vec2(on))", "bool"),
        ("bitcast<i32>(r)", "i32"),
        ("pack2x16float(vec2(r))", "u32"),
        ("unpack4x8unorm(n).x", "f32"),
        ("extractBits(-1i, n, n)", "i32"),
        ("ldexp(1, i32(n))", "f32"),
        ("frexp(r).exp", "i32"),
        ("modf(r).whole", "f32"),
        ("determinant(mat2x2(r, 0, 0, 1))", "f32"),
        ("Pair(r, n).b", "u32"),
        ("PAIRS[n].a", "f32"),
        ("UNEVALUATED + 1", "u32"),
    ],
)
def test_an_overrides_type_needs_no_value(initializer, expected):
    model = resolved(
        f"""override r: f32; override n: u32; override on = true; alias Whole = u32;
        struct Pair {{ a: f32, b: u32 }} const PAIRS = array<Pair, 2>();
        const BITS = extractBits(6u, 1, 1); const UNEVALUATED = BITS * 2;
        override x = {initializer};"""
    )
    last = model.overrides[-1]
    assert (last.name, last.type.name, last.default) == ("x", expected, None)
