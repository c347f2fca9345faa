"""WESL, which needs Python 3.12."""

import pytest
from support import write_files

import codegen

TYPES = """
// A lamp.
struct Light_Data {
    color: vec3f, // Linear.
    @if(shadows) bias: mat4x4f,
}
struct Spare { a: u32 }
const MAX_LIGHTS = 2;
override light_gain: f32 = 1.0;
@group(0) @binding(1) var<uniform> the_light: Light_Data; // codegen: dynamic
fn shine() -> f32 { return the_light.color.x * light_gain; }
"""
MAIN = """import package::lib::my_types::{Light_Data, shine, MAX_LIGHTS};
struct Scene { lights: array<Light_Data, MAX_LIGHTS> }
@group(0) @binding(0) var<storage, read_write> out: f32;
@compute @workgroup_size(1) fn go() { out = shine(); }
"""


def test_names_hints_and_classes_survive_linking(package, device):
    other = b"\xef\xbb\xbfimport super::lib::my_types::Light_Data as L;\r\nstruct B { l: L }"
    load = package({"main.wesl": MAIN, "b.wesl": other, "lib/my_types.wesl": TYPES})
    main, types = load("main"), load("lib.my_types")
    assert main.STRUCTS["Light_Data"] is load("b").Light_Data is types.Light_Data
    assert (main.MAX_LIGHTS, main.Light_Data.__doc__, types.Spare.layout.size) == (
        2,
        "A lamp.",
        4,
    )
    group = main.Group0(
        device,
        out=0,
        the_light=main.Light_Data.from_columns(color=[(1, 0, 0), (2, 0, 0)]),
    )
    main.go.pipeline(device, light_gain=3).run(group, threads=1, the_light=1)
    assert group.out.read() == 6


def test_flags(package):
    files = {"main.wesl": MAIN, "lib/my_types.wesl": TYPES}
    assert [
        package(files, define=d)("main").Scene.layout.size for d in ([], ["shadows"])
    ] == [32, 160]


def test_two_structs_of_one_name(package):
    main = (
        "import package::x::S as X; import package::y::S as Y; struct S { x: X, y: Y }"
    )
    load = package(
        {
            "main.wesl": main,
            "x.wgsl": "struct S { a: f32 }",
            "y.wesl": "struct S { a: vec2f }",
        }
    )
    value = load("main").STRUCTS["S"]()
    assert (type(value.x), type(value.y)) == (load("x").S, load("y").S)


def test_files_that_import_each_other(package):
    load = package(
        {
            "a.wesl": "import package::b::B; struct A { x: f32 } struct AB { b: B }",
            "b.wesl": "import package::a::A; struct B { a: A }",
        }
    )
    assert type(load("a").AB().b.a) is load("a").A is load("b").A


def test_vertex_hints(package):
    m = package({"a.wesl": """struct V { // codegen: instance
            @location(0) c: vec4f, // codegen: format=unorm8x4
        }
        @vertex fn vs(
            v: V,
            @location(1) a: vec2f, // codegen: format=float16x2
            @location(2) b: f32,
        ) -> @builtin(position) vec4f { return v.c; }"""})("a")
    assert [(b["array_stride"], b["step_mode"]) for b in m.vs.buffers] == [
        (4, "instance"),
        (8, "vertex"),
    ]


def test_a_library_and_a_project_root(package, here):
    write_files(here, {"colors/rgb.wesl": "struct Rgb { v: vec3f }"})
    files = {"a.wesl": "import colors::rgb::Rgb; struct A { c: Rgb }"}
    assert package(files, include=["colors"])("a").Rgb.layout.size == 16
    write_files(
        here,
        {
            "p/wesl.toml": 'edition = "2026_pre"\nroot = "src"',
            "p/src/t.wesl": "struct T { a: u32 }",
            "p/src/in/m.wesl": "import package::t::T; struct M { t: T }",
        },
    )
    assert codegen.load("p/src/in/m.wesl").T.layout.size == 4


@pytest.mark.parametrize(
    ("library", "line", "words"),
    [
        ("\nstruct L {\n a: f32\n b: f32 }", 4, "b"),
        ("\nstruct L {\n a: f32,\n @align(2) b: f32 }", 4, "power of two"),
        ("// codegen: packed\nstruct L { a: f32 }", 1, "misplaced"),
    ],
)
def test_errors_point_at_the_original(package, library, line, words):
    with pytest.raises(codegen.ShaderError) as caught:
        package(
            {"a.wesl": "import package::lib::L; struct A { l: L }", "lib.wesl": library}
        )
    assert {(d.path, d.line) for d in caught.value.diagnostics} == {
        ("shaders/lib.wesl", line)
    }
    assert words in str(caught.value)


def test_hex_floats_keep_their_values(package, here):
    write_files(here, {"lib/n.wesl": "const FAR = 0x1p-24f;"})
    main = "import lib::n::FAR; const A = 0x1p-3; const B = 0x1.8p1f * FAR; const C = 0x1.8f; const D = 0x1f;"
    m = package({"a.wesl": main}, include=["lib"])("a")
    assert (m.A, m.B, m.C, m.D) == (0.125, 3 * 2**-24, 1.55859375, 31)


def test_names_that_no_import_could_spell(package):
    load = package(
        {
            "my-fx/b.wesl": "import super::util::U; struct M { u: U }",
            "my-fx/util.wesl": "struct U { right: f32 }",
            "util.wesl": "struct U { wrong: vec4f }",
            "main.wesl": "struct Z { z: f32 }",
            "post-fx.wesl": "struct Z { a: vec4f } struct M { z: package::main::Z }",
        }
    )
    assert (load("my_fx.b").M.layout.size, load("post_fx").M.layout.size) == (4, 4)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (
            {"a.wesl": "import package::a::Z; struct M { z: Z }"},
            "cycle: package::a::Z -> package::a::Z",
        ),
        (
            {
                "a.wesl": "import super::{b::{Y as Z}}; struct M { z: Z }",
                "b.wesl": "import package::a::Z as Y;",
            },
            "cycle",
        ),
        (
            {"a.wesl": "struct Light { a: f32 }\nstruct M { l: Lihgt }"},
            "(?s)a.wesl:2:15: .*did you mean `Light`",
        ),
        (
            {"a.wesl": "struct S { a: f32 }\n\nconst_assert 1 > 2;"},
            "a.wesl:3:1: error: this const_assert is false",
        ),
        (
            {
                "a.wesl": "import package::b::L; struct M { l: L }",
                "b.wesl": "struct L { a: f32 }\nstruct Bad { @align(2) a: f32 }",
            },
            "b.wesl:2:",
        ),
    ],
)
def test_mistakes(package, files, words):
    with pytest.raises(codegen.ShaderError, match=words):
        package(files)
