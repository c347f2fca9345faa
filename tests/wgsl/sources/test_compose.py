"""Imports, conditions, preludes, and the classes that importers share."""

import pytest
from support import compile_with_f16, with_slashes, write_files

import codegen

LIGHT = "struct Light { color: vec3f }\n"


def refusal(package, files, **options):
    with pytest.raises(codegen.ShaderError) as caught:
        package(files, **options)
    return caught.value


def test_a_shared_folder_needs_no_options(package, device):
    load = package(
        {
            "a.wgsl": '#import light\n#include "shared/more.wgsl"\nstruct A { l: Light, m: More }',
            "deep/b.wgsl": "enable f16;\n  # import shared/more // why\nstruct B { h: f16, l: array<Light, 2> }",
            "shared/light.wgsl": LIGHT + "// no line end",
            "shared/more.wgsl": "enable f16;\n#import light\nstruct More { l: Light, h: f16 }",
        }
    )
    a, b, light = load("a"), load("deep.b"), load("shared.light")
    assert (
        a.Light is b.STRUCTS["Light"] is light.Light
        and a.More is b.More is load("shared.more").More
    )
    assert type(a.A().l) is light.Light and a.LightArray is light.LightArray
    for module in (a, b):
        assert module.SOURCE.count("struct Light") == 1
        compile_with_f16(device, module.SOURCE)


def test_search_order(package, here):
    write_files(here, {"one/x.wgsl": "const X = 2;", "two/x.wgsl": "const X = 3;"})
    files = {
        "near/a.wgsl": "#import x",
        "near/x.wgsl": "const X = 1;",
        "b.wgsl": "#import x",
    }
    load = package(files, include=["one", "two"])
    assert (load("near.a").X, load("b").X, package({})("b").X) == (1, 2, 1)


def test_files_outside_the_inputs_are_shared_too(package, here):
    write_files(here, {"lib/light.wgsl": LIGHT + "struct Two { l: Light }"})
    load = package(
        {
            "a.wgsl": "// First pass\n#import light",
            "sub/b.wgsl": "#ifdef X\n#endif // X\n#import light",
        },
        include="lib",
    )
    assert (
        load("a").Two is load("sub.b").Two
        and type(load("a").Two().l) is load("sub.b").Light
    )


def test_context_decides_which_importers_share(package):
    load = package(
        {
            "list.wgsl": "struct List { items: array<f32, N> }\nstruct Holder { own: Own }\nstruct Fixed { a: f32 }",
            **{
                f"{name}.wgsl": f"const N = {n};\nstruct Own {{ a: f32 }}\n#import list"
                for name, n in (("a", 2), ("b", 2), ("c", 3))
            },
            "d.wgsl": "#import a",
        }
    )
    a, b, c = load("a"), load("b"), load("c")
    assert a.List is b.List is not c.List and (
        a.List.layout.size,
        c.List.layout.size,
    ) == (8, 12)
    assert (
        a.Fixed is c.Fixed
        and type(b.Holder().own) is b.Own
        and load("d").Holder is a.Holder
    )
    with pytest.raises(ModuleNotFoundError):
        load("list")


def test_a_shader_beside_a_folder_of_its_name(package):
    files = {
        "fx.wgsl": "#import c\nconst N = 1;",
        "c.wgsl": "#import fx/part\nstruct C { l: Light }",
        "fx/part.wgsl": LIGHT,
    }
    load = package(files)
    assert (
        load("c").Light is load("fx.part").Light is load("fx").Light
        and load("fx").N == 1
    )


CONDITIONS = """#ifdef A
#ifndef B
const X = 1;
#else
const X = 2;
#endif
#else
#ifdef B
#import missing_unless_b
#endif
const X = 3;
#endif
/*
#endif
*/"""


@pytest.mark.parametrize(("define", "expected"), [("A", 1), (["A", "B"], 2), ([], 3)])
def test_conditions(define, expected):
    assert expected == codegen.loads(CONDITIONS, define=define).X


def test_a_fragment_of_a_branch_not_taken_is_no_error(package):
    load = package(
        {
            "a.wgsl": "#ifdef X\n#import part\n#endif\nconst N = 1;",
            "part.wgsl": "struct P { a: Missing }",
        }
    )
    assert load("a").STRUCTS == {}


def test_preludes(package, device):
    files = {
        "first.wgsl": "#import light",
        "light.wgsl": LIGHT,
        "second.wgsl": "struct Two { l: Light }",
        "a.wgsl": "enable f16;\nstruct A { t: Two, h: f16 }",
    }
    load = package(files, prelude=["shaders/first.wgsl", "shaders/second.wgsl"])
    assert (
        load("a").Two is load("second").Two and load("a").Light is load("light").Light
    )
    compile_with_f16(device, load("a").SOURCE)


def test_errors_point_at_the_original_line_once(package):
    files = {
        "a.wgsl": "\n\n#import lib\nstruct A { a: Nope }",
        "b.wgsl": "#import lib",
        "lib.wgsl": "#ifdef X\n\n#endif\nstruct L {\n  a: vec9f }",
    }
    found = {
        (with_slashes(d.path), d.line, d.column)
        for d in refusal(package, files).diagnostics
    }
    assert found == {("shaders/lib.wgsl", 5, 6), ("shaders/a.wgsl", 4, 15)}


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (
            {"a.wgsl": "#import b", "b.wgsl": "#import lihgt", "light.wgsl": ""},
            "reached through shaders/a.wgsl -> shaders/b.wgsl\n  fix: did you mean `light`",
        ),
        (
            {"a.wgsl": "#import x", "p/x.wgsl": "", "q/x.wgsl": ""},
            "could be shaders/p/x.wgsl or shaders/q/x.wgsl",
        ),
        (
            {"a.wgsl": "#import b", "b.wgsl": "#import a"},
            "cycle: shaders/a.wgsl -> shaders/b.wgsl -> shaders/a.wgsl",
        ),
        (
            {"a.wgsl": "#import b\n*/", "b.wgsl": "/*"},
            "shaders/b.wgsl:1:1: error: this comment never ends",
        ),
        ({"a.wgsl": "#define N 4"}, "unknown directive `#define N 4`"),
        ({"a.wgsl": "#ifdef A\n#if B\n#endif\n#endif"}, "unknown directive `#if B`"),
        ({"a.wgsl": "#ifdef A\n#else ifdef B\n#endif"}, "unknown directive"),
        ({"a.wgsl": "#ifdef A\n#else\n#else\n#endif"}, "matches no #ifdef"),
        ({"a.wgsl": "#ifdef A"}, "never ends"),
        (
            {"a.wgsl": "#import bevy_pbr::mesh::{a, b}"},
            "not a syntax that wgsl-codegen knows",
        ),
        ({"a.wgsl": "const N = #{COUNT};"}, "template or macro syntax"),
    ],
)
def test_mistakes(package, files, words):
    assert words in with_slashes(str(refusal(package, files)))


def test_load_takes_the_same_options(here):
    write_files(
        here,
        {
            "lib/light.wgsl": LIGHT,
            "pre.wgsl": "const N = 2;",
            "a.wgsl": "#ifdef X\n#import light\n#endif\nstruct A { l: array<Light, N> }",
        },
    )
    options = {"include": ["lib"], "define": ["X"], "prelude": ["pre.wgsl"]}
    assert codegen.load("a.wgsl", **options).A.layout.size == 32
    assert codegen.loads((here / "a.wgsl").read_text(), **options).A.layout.size == 32
    assert codegen.load("a.wgsl", **options) is codegen.load("a.wgsl", **options)


def test_each_missing_import_is_reported(package):
    found = refusal(package, {"a.wgsl": "#import one\n#import two"}).diagnostics
    assert [error.line for error in found] == [1, 2]


def test_a_file_is_no_fragment_of_itself(package):
    assert "Nope" in str(
        refusal(
            package, {"a.wgsl": "#ifdef X\n#import a\n#endif\nstruct S { a: Nope }"}
        )
    )


@pytest.mark.parametrize("line", ["#import <./light.wgsl>", "#include <light>;"])
def test_a_path_in_angle_brackets(package, line):
    load = package({"a.wgsl": line + "\nstruct A { l: Light }", "light.wgsl": LIGHT})
    assert load("a").A.layout.size == 16
