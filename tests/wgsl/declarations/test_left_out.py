"""What can have no binding is left out, and fails no shader."""

import pytest
from support import errors, resolved

import codegen


def test_a_struct_with_a_bool_is_left_out_with_the_reason(package):
    module = package(
        {"a.wgsl": "struct Hit { found: bool } struct Two { h: array<Hit, 2> }"}
    )("a")
    with open(module.__file__, encoding="utf-8") as file:
        assert (
            "# Two is left out: bool is not host-shareable (in Hit.found)."
            in file.read()
        )
    assert module.STRUCTS == {}


DISPUTED = "struct A { @align(16) x: f32 } struct B { y: f32, a: A } struct C { b: array<B, 2> }"


@pytest.mark.parametrize(
    "use",
    [
        "fn f() {}",
        "var<private> c: C;",
        "var<workgroup> b: B;",
        "const K = B(); fn f(c: C) {}",
    ],
)
def test_two_layouts_fail_no_shader_whose_buffers_lack_the_struct(use):
    model = resolved(DISPUTED + use)
    reasons = {each.name: each.reason for each in model.left_out}
    assert [struct.name for struct in model.structs] == ["A"] and not model.constants
    assert "write `@align(16) a: A`" in reasons["B"] and "C" in reasons


@pytest.mark.parametrize(
    "variable",
    [
        "@group(0) @binding(0) var<storage> v: array<C>;",
        "@group(0) @binding(0) var<uniform> v: B;",
        "var<immediate> v: B;",
        "",  # a file of types alone has them for buffers
    ],
)
def test_two_layouts_are_refused_in_a_buffer(variable):
    assert "`B` has two layouts" in errors(DISPUTED + variable)[0].message


def test_what_wgpu_py_cannot_bind_stays_in_the_model_with_the_reason():
    model = resolved(
        """@group(1) @binding(0) var all: binding_array<texture_2d<f32>, 4>;
        @fragment fn uses() { _ = all[0]; } @fragment fn other() {}"""
    )
    variable, entry = model.left_out
    assert variable.declared.group == 1 and entry.declared.uses == ("all",)
    assert "binding_array" in variable.reason and "binding_array" in entry.reason
    assert [entry.name for entry in model.entry_points] == ["other"]


def test_a_part_may_name_types_that_another_part_declares():
    assert codegen.loads("struct S { a: f32 } fn f(x: Elsewhere) {}").S.layout.size == 4


def test_a_vertex_input_of_f64_builds():
    source = "@vertex fn vs(@location(0) p: vec2<f64>) -> @builtin(position) vec4f { return vec4f(); }"
    assert codegen.loads(source).VsInput.layout.size == 16
