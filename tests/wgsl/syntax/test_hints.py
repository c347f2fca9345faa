import pytest
from support import errors, resolved

import codegen


def test_commented_out_code_keeps_its_hint_to_itself():
    assert (
        codegen.loads("// var<uniform> u: f32; // codegen: dynamic\nconst N = 1;").N
        == 1
    )


@pytest.mark.parametrize(
    "comment",
    ["per object, codegen: dynamic", "wgsl-codegen: dynamic", "Codegen dynamic"],
)
def test_a_hint_that_is_nearly_right_still_counts(comment):
    source = f"// Codegen: see build.py\n@group(0) @binding(0) var<uniform> u: f32; // {comment}"
    assert codegen.loads(source).Group0.u.dynamic


A, B = "@location(0) a: vec2f", "@location(1) b: vec2f"
VS = "-> @builtin(position) vec4f { return vec4f(); }"
UNIFORM = "@group(0) @binding(0) var<uniform> u: f32;"


@pytest.mark.parametrize(
    "source",
    [
        f"struct V {{ HINT\n {A},\n {B} }}",
        f"struct V HINT\n{{\n {A},\n {B} }}",
        f"struct V {{\n {A},\n {B},\n}} HINT",
        f"struct V {{ {A}, {B} }} HINT",
        f"struct Before {{ x: f32 }} struct V {{ {A} }} HINT",
    ],
)
def test_a_structs_hint_stands_at_its_head_or_its_end(source):
    model = resolved(source.replace("HINT", "// codegen: instance"))
    assert model.structs[-1].step_mode == "instance"


@pytest.mark.parametrize("hint", ["instance", "packed"])
@pytest.mark.parametrize(
    "source",
    [
        f"struct V {{\n {A}, HINT\n {B} }}",
        f"struct V {{\n {A},\n {B}, HINT\n}}",
        f"struct V {{ {A}, HINT\n {B} }}",
        f"struct V {{\n HINT\n {A},\n {B} }}",
    ],
)
def test_a_hint_on_a_member_is_not_taken_for_its_struct(source, hint):
    (error,) = errors(source.replace("HINT", f"// codegen: {hint}"))
    assert f"`{hint}` is misplaced" in error.message


@pytest.mark.parametrize(
    "source",
    [
        f"{UNIFORM} @group(0) @binding(1) var<storage> s: array<f32>; // codegen: dynamic",
        f"{UNIFORM} var<private> p: f32; // codegen: dynamic",
        "@group(0) @binding(0) var s: sampler; @group(0) @binding(1) var t: texture_2d<u32>; // codegen: unfilterable",
        f"struct V {{ {A} }} struct W {{ x: f32 }} // codegen: packed",
        f"struct V {{ {B} }}\n@vertex fn vs({A}, v: V) {VS} // codegen: instance",
    ],
)
def test_a_hint_is_not_taken_for_an_earlier_declaration_on_its_line(source):
    assert any("is ambiguous" in error.message for error in errors(source))


def test_a_builtin_is_no_rival_for_a_hint():
    source = (
        f"@vertex fn vs({A}, @builtin(vertex_index) i: u32) {VS} // codegen: instance"
    )
    assert resolved(source).loose_inputs[0].step_mode == "instance"
