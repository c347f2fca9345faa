"""WESL, which needs Python 3.12."""

import re
import shutil

import pytest
from support import (
    CASES,
    cli,
    origins,
    python,
    succeeds,
    tree,
    with_slashes,
    write_files,
)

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
            v: V, @location(1) a: vec2f, // codegen: format=float16x2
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
    assert {(with_slashes(d.path), d.line) for d in caught.value.diagnostics} == {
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


def test_the_same_bytes_on_every_run_and_from_any_place(here):
    files = {
        f"{n}.wesl": f"enable f16; const_assert {n}N > 0; const {n}N = 1; struct S{n} {{ a: f16 }} fn {n}() -> S{n} {{ return S{n}(); }}"
        for n in "abcdef"
    }
    calls = "".join(f"_ = package::{n}::{n}();" for n in "abcdef")
    write_files("in", files | {"main.wesl": f"fn main() {{ {calls} }}"})
    shutil.copytree("in", "far/away")
    codegen.generate("in", "first")
    for turn in range(4):
        codegen.generate(here / "far/away" if turn else "in", f"out{turn}")
        assert tree(f"out{turn}") == tree("first")


def test_only_shaders_that_reach_a_change_are_linked(here, compiled):
    files = {
        "in/a.wesl": "import lib::x as y; const A = y::X;",
        "in/b.wesl": "@if(F) const B = package::new::N;",
        "lib/x.wesl": "const X = super::z::Z;",
        "lib/z.wgsl": "const Z = 1;",
    }
    steps = [
        (files, ["in/a.wesl", "in/b.wesl"]),
        ({"lib/unused.wesl": "junk"}, []),
        ({"lib/z.wgsl": "const Z = 2;"}, ["in/a.wesl"]),
        ({"lib/z.wesl": "const Z = 3;"}, ["in/a.wesl"]),
        ({"in/new.wesl": "const N = 1;"}, ["in/b.wesl", "in/new.wesl"]),
    ]
    for number, (edits, expected) in enumerate(steps):
        write_files(here, edits)
        compiled.clear()
        codegen.generate("in", "out", include="lib")
        assert compiled == expected
        codegen.generate("in", f"clean{number}", include="lib")
        assert tree("out") == tree(f"clean{number}")
    script = "import sys, codegen; codegen.generate('in', 'out', include='lib'); print('wesl' in sys.modules)"
    succeeds(python("-c", script))  # which may import another copy of the generator
    assert succeeds(python("-c", script)) == "False\n"


def test_libraries_import_each_other_and_share_their_types(here, device):
    write_files(
        here,
        {
            "crates/render/src/view.wesl": "import package::maths::Id; struct View { id: Id }",
            "crates/render/src/maths.wesl": "alias Id = u32; fn f() { _ = pbr::ONE; }",
            "crates/pbr/src/package.wesl": "const ONE = 1;",
            "crates/pbr/src/a/mesh.wesl": "import {render::view::View}; fn id(v: View) -> u32 { return v.id + package::ONE; }",
            "app.wesl": "import render; import pbr::a::mesh; fn f() { _ = mesh::id(render::view::View()); }",
        },
    )
    include = [f"{name}=crates/{name}/src" for name in ("render", "pbr")]
    assert codegen.generate("crates", "out", include=include).shaders == 4
    app = codegen.load("app.wesl", include=include)
    assert list(app.STRUCTS) == ["View"] and "struct render_view_View" in app.SOURCE
    device.create_shader_module(code=app.SOURCE)


EDITION = 'edition = "2026_pre"\n'


def test_dependencies_and_patterns_of_wesl_toml(package, here):
    manifest = f"""[package]\n{EDITION}include = ["shaders/**/*.wesl"]
exclude = ["**/test"]\n[dependencies]\nlib = {{ path = "one" }}\nnpm = {{}}"""
    write_files(
        here,
        {
            "wesl.toml": manifest,
            "one/wesl.toml": EDITION + '[dependencies]\nlib = { path = "../two" }',
            "one/shaders/n.wesl": "const N = lib::n::N + 1;",
            "two/wesl.toml": EDITION
            + 'root = "."\n[dependencies]\nback = { path = "../one" }',
            "two/n.wesl": "const N = 10;",
        },
    )
    junk = {"deep/test/x.wesl": "junk", "y.wgsl": "junk"}
    assert package({"a.wesl": "const A = lib::n::N;", **junk})("a").A == 11


@pytest.mark.parametrize(
    ("manifest", "words"),
    [
        (EDITION + "root = ", "wesl.toml:.*cannot use this file"),
        ('root = "shaders"', "it needs `edition"),
        (EDITION + "exclude = 'test'", "`exclude` must be a list"),
        (
            EDITION + "[dependencies]\nlib = { path = 'v' }",
            "`lib` is in v, which has no",
        ),
        (b"# \xe9\n" + EDITION.encode(), "not UTF-8"),
    ],
)
def test_a_broken_wesl_toml(package, here, manifest, words):
    write_files(here, {"wesl.toml": manifest})
    with pytest.raises(codegen.ShaderError, match=words):
        package({"a.wesl": "const A = 1;"})


def test_values_and_preprocess(package, here, device):
    write_files(here, {"lib/n.wesl": "const N = 1.0; const P = @P@; const BARE = G;"})
    main = """import constants::{G as GROUP}; import lib::n;
    const HALF = n::N / 2 + n::P + n::BARE;
    @if(G) @group(GROUP) @binding(B) var<uniform> u: array<vec4f, constants::COUNT>;
    const IS_FAST = constants::FAST;"""
    a = package(
        {"a.wesl": main},
        include="lib",
        define={"N": 5, "G": 2, "B": 0, "COUNT": "G + 1", "FAST": False},
        preprocess=lambda text, _: text.replace("@P@", "10"),
    )("a")
    assert (a.HALF, a.COUNT, a.IS_FAST) == (14.5, 3, False) and a.Group2
    device.create_shader_module(code=a.SOURCE)


def test_a_value_never_takes_the_importers_name_for_the_librarys(package):
    files = {
        "l.wesl": "const K = 2; const N = 1; struct S { a: array<f32, N> }",
        "m.wesl": "import package::l::S; const K = 7; var<private> s: S;",
    }
    with pytest.raises(codegen.ShaderError, match="uses `K` of this file"):
        package(files, define={"N": "K * 2"})
    load = package(files, define={"N": "K * 2", "K": 3})
    assert load("l").S.layout.size == load("m").S.layout.size == 24


def test_a_library_with_a_hyphen(package, here):
    write_files(here, {"lib/x.wesl": "const X = 1;"})
    assert (
        package({"m.wesl": "const Y = my_lib::x::X;"}, include="my-lib=lib")("m").Y == 1
    )


def test_minus_signs_stay_apart(package, device):
    body = "var x = - - -1; x = - -x; x--; for (; x > 0; x--) {}"
    m = package({"m.wesl": f"const A = - -2; fn f() {{ {body} }}"})("m")
    device.create_shader_module(code=m.SOURCE)
    assert m.A == 2


def test_a_wesl_toml_that_is_a_broken_link(package, here):
    (here / "wesl.toml").symlink_to("gone.toml")
    with pytest.raises(codegen.ShaderError, match=r"wesl\.toml"):
        package({"a.wesl": "const A = 1;"})


NAGA = """
@group(0) @binding(0) var image: texture_storage_2d<r16float, write>;
@group(0) @binding(1) var many: binding_array<texture_2d<f32>, 4>;
@group(0) @binding(2) var scene: acceleration_structure;
struct Wide { a: f64, b: vec2<u64>, c: atomic<i64> }
const A = 1.0lf; const B = 0x10lu; const C = -3li; const D = 1e-3lf;
const storage = 1.00000005960464477539062500001f;
@fragment @early_depth_test(force)
fn fs(@builtin(view_index) v: u32, @location(0) @interpolate(flat) i: u32) {
    _ = vec2(0.5f < storage, storage > 1f);
    var q: ray_query;
    rayQueryInitialize(&q, scene, RayDesc(RAY_FLAG_NONE, 0u, 0., 1., vec3f(), vec3f()));
    let p: ptr<function, ray_query> = &q;
    textureStore(image, vec2(0), vec4f(f32(f64(1))));
}"""


def test_what_works_in_wgsl_works_in_wesl(package):
    load = package({"g.wgsl": NAGA, "e.wesl": NAGA})
    for module in (load("g"), load("e")):
        assert (module.A, module.B, module.C, module.D) == (1, 16, -3, 1e-3)
        assert module.storage == 1 + 2**-23 and module.Wide.layout.size == 48
        assert "binding_array<texture_2d<f32>, 4>" in module.SOURCE
    assert load("e").FEATURES == load("g").FEATURES


@pytest.mark.parametrize(
    "path", sorted((CASES / "tricky").glob("*.wgsl")), ids=lambda p: p.stem
)
def test_tricky_files_mean_the_same_as_wesl(here, path):
    shutil.copy(path, "a.wesl")
    found, expected = codegen.load("a.wesl"), codegen.load(path)
    assert {name: cls.dtype for name, cls in found.STRUCTS.items()} == {
        name: cls.dtype for name, cls in expected.STRUCTS.items()
    }


def test_each_variant_of_a_name_has_its_own_comment_and_hints(package):
    text = """@if(A) {
    // One.
    struct V { @location(0) c: vec4f, // codegen: format=unorm8x4
    }
    }
    @if(!A)
    // Two.
    struct Unused { a: f32 }
    // Three.
    @if(!A) struct V { @location(0) c: vec4f }"""
    found = [package({"a.wesl": text}, define=d)("a").V for d in ("A", [])]
    assert [(v.__doc__, v.layout.size) for v in found] == [("One.", 4), ("Three.", 16)]


def test_a_name_of_the_main_module_captures_nothing(package, device):
    files = {
        "a.wesl": "fn max() -> u32 { return package::lib::larger(); }",
        "lib.wesl": "fn larger() -> u32 { return max(1u, 2u); }",
    }
    device.create_shader_module(code=package(files)("a").SOURCE)


@pytest.mark.parametrize(
    ("main", "words"),
    [
        (
            "\nfn f() { let a = 1; _ = a + nope; }",
            "a.wesl:2:29: .*declaration of `nope`",
        ),
        ("@if(X) const N = 1;\nfn f() { _ = N; }", "(?s)a.wesl:2:14: .*set its flag"),
        ("const N = 1; struct S { l: lib::b::L }", "b.wesl:2:26: .*declaration of `N`"),
        (
            "\nimport lib::b::Hidden; alias A = Hidden;",
            "(?s)a.wesl:2:8: .*set its flag",
        ),
        ("\nalias A = lib::b::Hiden;", "(?s)a.wesl:2:11: .*did you mean `Hidden`"),
        (
            "\nalias A = lib::c::C;",
            "a.wesl:2:11: error: cannot find the module `lib::c`",
        ),
        ("\nimport other::c::C; alias A = C;", "(?s)a.wesl:2:8: .*-I other=DIR"),
        ("\nconst A = constants::N;", "(?s)a.wesl:2:11: .*-D N=VALUE"),
        ("import lib::b::L;\nstruct L { a: f32 }", "a.wesl:2:8: .*declared twice"),
        ("import lib::b::L;\nimport lib::c::L;", "a.wesl:2:8: .*declared twice"),
        (
            "const é = 1lf; const B = lib::b::L(;",
            "a.wesl:1:36: error: unexpected token `;`",
        ),
        ("struct S { s: S }", "depends on itself"),
        ("/* open", "never ends"),
    ],
)
def test_errors_that_the_linker_would_not_place(here, main, words):
    library = "@if(X) struct Hidden { a: f32 }\nstruct L { a: array<f32, N> }"
    write_files(here, {"a.wesl": main, "lib/b.wesl": library})
    with pytest.raises(codegen.ShaderError, match=words):
        codegen.load("a.wesl", include="lib")


@pytest.mark.parametrize(
    "body",
    [
        lambda n: "{" * (255 * n) + "}" * (255 * n),
        lambda n: "_ = 1" + " + 1" * (5000 * n) + ";",
        lambda n: "var a: " + "array<" * (16 * n) + "f32" + ", 1>" * (16 * n) + ";",
    ],
)
def test_nesting_that_would_crash_the_linker(here, body):
    write_files(here, {f"{n}.wesl": f"fn f() {{ {body(n)} }}" for n in (1, 100)})
    succeeds(cli("1.wesl", "-o", "out"))
    assert "WESL's limit" in cli("100.wesl", "-o", "out").stderr


def test_statements_lead_back_to_their_lines(here):
    library = """// Line 1.
fn f(p: ptr<function, vec2u>) {
    @if(A) { _ = 3; } @else {
        _ = 4; }

    (*p).x = 6; _ = 6;
    for (var i = 0; i < 7; i++) {
        if i == 8 {
        } // a comment
        else if i == 10 { _ = 10; }
    }
    @if(!A)
    _ = 13;
    _ = max(14,
            14);
}"""
    main = "\n\nfn main() { var v = vec2u(3); package::deep::l::f(&v); }"
    write_files("in", {"main.wesl": main, "deep/l.wesl": library})
    found = origins("in/main.wesl", inputs="in")
    told = [
        (int(number[1]), name, line, exact)
        for text, name, line, exact in found
        if (number := re.search(r"\b([3-9]|1\d)\b", text))
    ]
    lines = (4, 6, 6, 7, 8, 10, 10, 13, 14)
    assert told == [(3, "main.wesl", 3, True)] + [
        (n, "deep/l.wesl", n, n != 14) for n in lines
    ]


@pytest.mark.parametrize(
    ("root", "holder"),
    [
        ('root = "s/lib.wesl"', "s/lib.wesl"),
        ('root = "s"', "s.wesl"),
        ('root = "s"', "s/package.wesl"),
    ],
)
def test_the_root_module(here, root, holder):
    files = {
        "wesl.toml": f'[package]\nedition = "2026_pre"\n{root}',
        holder: "const x = 1; const z = package::deep::a::Y;",
        "s/deep/a.wesl": "import package::x;\nconst Y = x + super::super::x;",
    }
    write_files(here, files)
    assert codegen.load("s/deep/a.wesl").Y == codegen.load(holder).z == 2
