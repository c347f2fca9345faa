"""Options that choose shaders, or that hold for only some of them."""

import random
import shutil
from pathlib import Path

import pytest
from support import SAMPLES, cli, python, succeeds, tree, write_files

import codegen

A = "struct A { x: f32 }"
PBR = "#import light\nstruct V { l: Light,\n#ifdef SKINNED\nj: array<u32, JOINTS>\n#endif\n}"
LIGHT = "struct Light { color: vec3f }"


def modules(output="out"):
    names = {name.removesuffix(".py") for name in tree(output)}
    return {name for name in names if "_" not in name and name != "gpu"}


@pytest.mark.parametrize(
    ("pattern", "gone"),
    [
        ("old/*", {"old/a", "old/deep/b"}),
        ("in/old", {"old/a", "old/deep/b"}),
        ("./in/old/*.wgsl", {"old/a"}),
        ("old", {"old/a", "old/deep/b", "new/old/c"}),
        ("a.wgsl", {"a", "old/a"}),
        ("**/deep/?.wgsl", {"old/deep/b"}),
        ("nothing/*", set()),
    ],
)
def test_exclude(here, pattern, gone):
    names = {"a", "old/a", "old/deep/b", "new/old/c"}
    write_files("in", {f"{name}.wgsl": "junk" if name in gone else A for name in names})
    codegen.generate("in", "out", exclude=pattern)
    assert modules() == names - gone


def test_an_excluded_file_is_imported_only_by_its_path(package):
    files = {"a.wgsl": "#import n", "b.wgsl": "#import old/n"}
    files |= {"old/n.wgsl": "const N = 1;", "new/n.wgsl": "const N = 2;"}
    load = package(files, exclude="old")
    assert (load("a").N, load("b").N) == (2, 1)


def test_tables_in_pyproject(here):
    write_files(
        here,
        {
            "pyproject.toml": """[tool.wgsl-codegen]
inputs = ["shaders"]
output = "out"
exclude = ["shaders/old/*"]
define = { JOINTS = 1 }
[[tool.wgsl-codegen.shaders]]
files = "shaders/cornell/*.wgsl"
prelude = ["shaders/cornell/common.wgsl"]
[[tool.wgsl-codegen.shaders]]
files = "shaders/pbr.wgsl"
module = "pbr_skinned"
define = { SKINNED = true, JOINTS = 64 }
""",
            "shaders/pbr.wgsl": PBR,
            "shaders/light.wgsl": LIGHT,
            "shaders/old/x.wgsl": "junk",
            "shaders/cornell/common.wgsl": "struct V { a: u32 }",
            "shaders/cornell/draw.wgsl": "struct D { v: V }",
        },
    )
    succeeds(cli(cwd="shaders/cornell"))
    succeeds(cli("--check"))
    program = """
from out import pbr, pbr_skinned, light
from out.cornell import common, draw
assert pbr.Light is pbr_skinned.Light is light.Light and draw.V is common.V
print(pbr.V.layout.size, pbr_skinned.V.layout.size)
"""
    assert succeeds(python("-c", program)) == "16 272\n"
    assert "pbr_skinned" not in succeeds(cli("shaders/light.wgsl", "--explain"))
    assert "272" in succeeds(cli("shaders/pbr.wgsl", "--explain"))


def test_variants_of_a_file_that_has_no_module(package):
    variants = [
        {"files": "list.wgsl", "module": f"lists.of{n}", "define": {"N": n}}
        for n in (2, 3)
    ]
    files = {"list.wgsl": "struct L { a: array<f32, N> }"}
    load = package(files, exclude="list.wgsl", shaders=variants)
    assert [load(f"lists.of{n}").L.layout.size for n in (2, 3)] == [8, 12]


def test_a_library_with_a_prelude_of_its_own_still_has_the_class(package, here):
    write_files(here, {"pre.wgsl": "const P = 1;"})
    own = [{"files": "light.wgsl", "prelude": "pre.wgsl"}]
    load = package({"pbr.wgsl": PBR, "light.wgsl": LIGHT}, shaders=own)
    assert load("pbr").Light is load("light").Light


def test_files_whose_own_options_make_them_import_each_other(package):
    files = {
        "a.wgsl": "#ifdef A\n#import b\n#endif\nstruct A { x: f32 }",
        "b.wgsl": "#ifdef B\n#import a\n#endif\nstruct B { y: u32 }",
    }
    load = package(
        files, shaders=[{"files": f"{n}.wgsl", "define": n.upper()} for n in "ab"]
    )
    assert (
        load("a").B.dtype == load("b").B.dtype
        and load("b").A.dtype == load("a").A.dtype
    )


@pytest.mark.parametrize(
    ("shaders", "words"),
    [
        ([{"files": "c.wgsl"}], "`c.wgsl` matches none"),
        ([{"define": "X"}], "needs `files`"),
        ([{"files": "*", "module": "m"}], "matches both in.a.wgsl and in.b.wgsl"),
        ([{"files": "a.wgsl", "module": "a-b"}], "module must be a module name"),
        ([{"files": "a.wgsl", "module": "b"}], "would both become the module b"),
        ([{"files": "a.wgsl", "module": "m"}] * 2, "two tables give the module m"),
        ([{"files": "a.wgsl", "defines": "X"}], "did you mean `define`"),
        ([{"files": "a.wgsl", "define": "N=2"}], "nothing in a.wgsl uses it"),
        ([{"files": "a.wgsl", "types_only": "no"}], "true or false"),
        ({"files": "a.wgsl"}, "a list of tables"),
    ],
)
def test_wrong_tables(here, shaders, words):
    write_files("in", {"a.wgsl": A, "b.wgsl": "const N = 1;"})
    with pytest.raises((codegen.UsageError, codegen.ShaderError), match=words):
        codegen.generate("in", "out", shaders=shaders)
    assert not Path("out").exists()


def test_named_libraries(package, here):
    write_files(
        here,
        {
            "vendor/x/src/light.wgsl": "#import color/rgb\n#import package::deep::w\nstruct Light { c: Rgb, w: W }",
            "vendor/x/src/deep/w.wgsl": "struct W { w: f32 }",
            "vendor/y/rgb.wgsl": "struct Rgb { v: vec3f }",
        },
    )
    files = {"a.wgsl": "#import lamps/light", "b.wgsl": "#import lamps::light"}
    include = ["lamps=vendor/x/src", "color=vendor/y"]
    load = package(
        files | {"lamps/light.wgsl": "struct Light { a: u32 }"}, include=include
    )
    assert load("a").Light is load("b").Light and load("a").Light.layout.size == 32
    with pytest.raises(codegen.ShaderError, match="cannot find `x` in vendor/y"):
        codegen.loads("#import color/x", include=include)
    with pytest.raises(codegen.ShaderError, match="-I colour=DIR"):
        codegen.loads("#import colour::rgb", include=include)


def test_types_only(here):
    codegen.generate(SAMPLES, "out")
    succeeds(cli(SAMPLES, "-o", "out", "--types-only"))
    codegen.generate(SAMPLES, "clean", types_only=True)
    assert tree("out") == tree("clean") and not any("gpu" in p for p in tree("out"))
    program = """
import pickle, out.particles as m
assert pickle.loads(pickle.dumps(m.Params(dt=1))).dt == 1 and "fn advance" in m.SOURCE
print(m.MAX_ATTRACTORS, hasattr(m, "Group0"), hasattr(m, "advance"))
"""
    assert succeeds(python("-c", program)) == "4 False False\n"
    assert not hasattr(codegen.load(SAMPLES / "scene.wgsl", types_only=True), "Group0")
    one = [{"files": "scene.wgsl", "types_only": False}]
    codegen.generate(SAMPLES, "out", types_only=True, shaders=one)
    succeeds(python("-c", "from out.scene import Group0"))


@pytest.mark.parametrize("seed", range(2))
def test_incremental_builds_equal_clean_ones_as_options_change(here, seed):
    rng = random.Random(seed)
    choices = {
        "in/pbr.wgsl": [PBR, f"\n{PBR}", f"#ifdef NO\n\n#endif\n{PBR}"],
        "in/light.wgsl": [LIGHT, "struct Light { c: array<f32, JOINTS>, d: f32 }"],
        "app.py": [f"{gap}s = '#import light\\n{A}'" for gap in ("", "\n")],
        "define": [{"JOINTS": 2}, {"JOINTS": 3}, {"JOINTS": 3, "SKINNED": True}],
        "preprocess": [None, lambda text, _: text.replace("f32", "u32")],
        "types_only": [False, True],
        "exclude": [(), "pbr.wgsl"],
        "shaders": [
            [{"files": "pbr.wgsl", "module": "v", "define": {"JOINTS": 5}}],
            [{"files": "pbr.wgsl", "module": "v", "define": "SKINNED"}],
            [
                {"files": "pbr.wgsl", "module": "w"},
                {"files": "light.wgsl", "define": "X"},
            ],
        ],
    }
    state = {key: options[0] for key, options in choices.items()}
    for _ in range(25):
        key = rng.choice([*choices])
        state[key] = rng.choice([each for each in choices[key] if each != state[key]])
        write_files(here, {key: text for key, text in state.items() if "." in key})
        options = {key: value for key, value in state.items() if "." not in key}
        shutil.rmtree("clean", ignore_errors=True)
        for output in ("out", "clean"):
            codegen.generate(["in", "app.py"], output, **options)
        assert tree("out") == tree("clean")
