"""Pickles outlive changes to the shader, or say which member they would lose."""

import concurrent.futures
import gc
import itertools
import multiprocessing
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import python, succeeds, write_files

import codegen

FORMAT_1 = Path(__file__).parent / "format1"
_numbers = itertools.count()


@pytest.fixture
def reload(here):
    """Pickle what `make` makes of one version of a shader, and load it in the next."""

    def run(old, new, make):
        path = here / f"version{next(_numbers)}.wgsl"
        path.write_text(f"enable f16;\n{old}")
        data = pickle.dumps(make(codegen.load(path)))
        gc.collect()
        path.write_text(f"enable f16;\n{new}")
        module = codegen.load(path)
        return module, pickle.loads(data)

    gc.freeze()  # so that each collection is quick
    yield run
    gc.unfreeze()


def vertex(type_, format=None):
    hint = f"// codegen: format={format}" if format else ""
    return f"struct S {{\n@location(0) x: {type_}, {hint}\n}}"


def member(type_):
    return f"struct In {{ a: f32 }} struct S {{ x: {type_} }}"


@pytest.mark.parametrize(
    ("old", "new", "given", "kept"),
    [
        (member("f32"), "struct S { y: vec4u, @align(64) x: f32 }", 1.5, 1.5),
        (member("u32"), member("atomic<u32>"), 7, 7),
        (member("u32"), member("f32"), 7, 7),
        (member("f32"), member("f16"), 0.5, 0.5),
        (member("f16"), member("f32"), np.inf, np.inf),
        (member("vec3f"), member("vec4f"), (1, 2, 3), (1, 2, 3, 0)),
        (
            member("array<vec3f, 1>"),
            member("array<vec3f, 2>"),
            [(1, 2, 3)],
            [(1, 2, 3), (0, 0, 0)],
        ),
        (
            member("mat2x2f"),
            member("mat2x3f"),
            [(1, 2), (3, 4)],
            [(1, 2), (3, 4), (0, 0)],
        ),
        (vertex("vec4f", "unorm8x4"), vertex("vec4f"), (1, 0, 0.2, 1), (1, 0, 0.2, 1)),
        (vertex("vec4f"), vertex("vec4f", "unorm8x4"), (1, 0, 0.2, 1), (1, 0, 0.2, 1)),
        (vertex("vec2f", "unorm8x2"), vertex("vec2f", "unorm16x2"), (0.2, 1), (0.2, 1)),
        (vertex("vec2f", "snorm8x2"), vertex("vec2f", "float16x2"), (-1, 1), (-1, 1)),
        (vertex("vec4f", "unorm8x2"), vertex("vec4f"), (1, 0), (1, 0, 0, 1)),
        (vertex("vec4f"), vertex("vec4f", "unorm8"), (1, 0, 0, 1), 1),
        (vertex("vec2u", "uint8x2"), vertex("vec2u"), (3, 255), (3, 255)),
    ],
)
def test_values_are_kept(reload, old, new, given, kept):
    def make(m):
        return m.S(x=given), m.S.from_items([m.S(x=given)] * 2), m.S.zeros(0)

    m, (one, many, none) = reload(old, new, make)
    assert type(one) is m.S and type(many) is m.SArray and len(none) == 0
    assert [one, *many] == [m.S(x=kept)] * 3


@pytest.mark.parametrize(
    ("old", "new", "given"),
    [
        (member("f32"), "struct S { y: f32 }", 0),
        (member("f32"), member("u32"), 1.5),
        (member("f32"), member("i32"), np.nan),
        (member("f32"), member("f16"), 0.1),
        (member("i32"), member("u32"), -1),
        (member("u32"), member("f32"), 2**24 + 1),
        (member("u64"), member("f64"), 2**53 + 1),
        (member("f32"), member("In"), 1),
        (member("f32"), member("vec2f"), 1),
        (member("vec4f"), member("vec3f"), (1, 2, 3, 4)),
        (member("mat4x4f"), member("mat4x3f"), np.eye(4)),
        (member("mat2x2f"), member("array<vec2f, 2>"), [(1, 2), (3, 4)]),
        (member("array<f32, 2>"), member("array<f32, 1>"), (1, 2)),
        (vertex("vec2f"), vertex("vec2f", "unorm8x2"), (0.5, 0)),
        (vertex("vec2f", "snorm8x2"), vertex("vec2f", "unorm8x2"), (-1, 0)),
        (vertex("vec4f"), vertex("vec4f", "float32x2"), (1, 2, 3, 1)),
    ],
)
@pytest.mark.parametrize("as_array", [False, True])
def test_a_loss_names_the_member(reload, old, new, given, as_array):
    def make(m):
        return m.S.from_items([m.S(x=given)]) if as_array else m.S(x=given)

    with pytest.raises(ValueError, match="^S.x: .*would be lost"):
        reload(old, new, make)


def test_nested_structs_go_by_member_name_whatever_they_are_called(reload):
    old = "struct In { a: f32, b: u32 } struct S { one: In, many: array<In, 2> }"
    new = "struct Renamed { c: vec2f, b: u32, a: f32 } struct S { many: array<Renamed, 3>, one: Renamed }"

    def make(m):
        return m.S(one=m.In(a=1, b=2), many=[m.In(a=3), m.In(b=4)])

    m, value = reload(old, new, make)
    many = [m.Renamed(a=3), m.Renamed(b=4), m.Renamed()]
    assert value == m.S(one=m.Renamed(a=1, b=2), many=many)
    with pytest.raises(ValueError, match="^S.one.a: "):
        reload(old, new.replace(", a: f32", ""), make)


@pytest.mark.parametrize("count", [0, 1, 3])
def test_a_tail_keeps_its_length(reload, count):
    old = "struct S { n: vec4u, xs: array<f16> }"
    for new, expected in (
        ("// The same.\n" + old, [1] * count),
        ("struct S { k: u32, n: vec4u, xs: array<f32> }", [1] * count),
        (
            "struct S { xs: array<f32, 3>, n: vec4u, ys: array<u32> }",
            [1] * count + [0] * (3 - count),
        ),
    ):
        _, value = reload(old, new, lambda m: m.S(n=(1, 2, 3, 4), xs=np.ones(count)))
        assert value.n == (1, 2, 3, 4) and value.xs.tolist() == expected


def test_an_array_of_what_is_now_runtime_sized_is_refused(reload):
    with pytest.raises(ValueError, match="S.x: .*runtime-sized"):
        reload(member("array<f32, 1>"), member("array<f32>"), lambda m: m.S.zeros(1))


SAME = codegen.loads("""
struct Light { color: vec3f }
struct Rig { main: Light, lights: array<Light, 2>, turn: mat2x3f }
struct Crowd { rigs: array<Rig> }""")


class Named(SAME.Light):
    pass


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_a_round_trip(protocol):
    rigs = SAME.Rig.from_columns(turn=np.arange(12).reshape(2, 3, 2))
    rigs.lights.color = (1, 2, 3)
    values = [
        rigs,
        rigs[::-1],
        rigs[1],
        rigs.lights,
        SAME.Crowd(rigs=rigs),
        SAME.Rig,
        SAME.RigArray,
    ]
    loaded = pickle.loads(pickle.dumps(values, protocol))
    assert (
        loaded == values
        and type(loaded[2]) is SAME.Rig
        and loaded[0].raw.flags.writeable
    )


def test_a_subclass_keeps_its_class_and_state():
    sun = Named(color=(1, 2, 3))
    sun.name = "sun"
    rig = SAME.Rig(main=sun, lights=[SAME.Light(), sun])
    alone, crowd = pickle.loads(pickle.dumps([sun, SAME.Crowd(rigs=[rig])]))
    assert (type(alone), alone.name, alone.color) == (Named, "sun", (1, 2, 3))
    assert crowd.rigs[0].main is crowd.rigs[0].lights[1] is alone


def test_the_types_are_stored_once():
    values = [SAME.Light() for _ in range(1000)]
    assert len(pickle.dumps(values)) < 1000 * 32


def test_a_process_that_never_loaded_the_shader_can_take_and_return_values():
    rigs = SAME.Rig.from_columns(turn=np.arange(12).reshape(2, 3, 2))
    context = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(1, context) as pool:
        value = pool.submit(SAME.Crowd.unpack, rigs.pack()).result()
        both = pool.submit(np.concatenate, [rigs, rigs]).result()
    assert type(value) is SAME.Crowd and value.rigs == rigs
    assert type(both) is SAME.RigArray and both[2:] == rigs


def test_a_later_format_is_refused():
    function, (_, *fields) = SAME.Light.layout.stored.__reduce__()
    with pytest.raises(ValueError, match="format 3.*newer wgsl-codegen"):
        function(3, *fields)


STRUCT = "struct S { a: array<f32, N> }"
SHARED = {"a.wgsl": "#import lib\nconst N = 1;", "lib.wgsl": STRUCT}
OWN = {"a.wgsl": f"const N = 1; {STRUCT}"}
OTHER_IMPORTER = {"b.wgsl": "#import lib\nconst N = 2;"}


def load_after(here, before, after, check):
    scripts = (
        "from gen.a import S; pickle.dump([S(a=[3]), S.from_columns(a=[[3]])], open('p', 'wb'))",
        f"one, many = pickle.load(open('p', 'rb')); {check}",
    )
    for files, script in zip((before, after), scripts, strict=True):
        shutil.rmtree(here / "shaders", ignore_errors=True)
        write_files(here / "shaders", files)
        codegen.generate("shaders", "gen")
        result = python("-c", f"import pickle; {script}")
    return result


@pytest.mark.parametrize(
    ("before", "after", "home"),
    [
        (SHARED, SHARED | {"lib.wgsl": f"// Weights.\n{STRUCT}"} | OTHER_IMPORTER, "a"),
        (
            SHARED,
            SHARED | {"lib.wgsl": STRUCT.replace("{", "{ b: u32,")} | OTHER_IMPORTER,
            "a",
        ),
        (OWN, SHARED, "a"),
        (SHARED, OWN | {"b.wgsl": "struct S { other: u32 }"}, "a"),
        (OWN, {"deep/moved.wgsl": OWN["a.wgsl"]}, "deep.moved"),
        (
            OWN,
            {"a.wgsl": "", "moved.wgsl": "struct S { b: u32, a: array<f32, 1> }"},
            "moved",
        ),
    ],
)
def test_a_struct_is_found_where_it_has_moved(here, before, after, home):
    mine = "raise SystemExit('never run')\nclass S(object): pass"
    write_files(here / "gen", {"__init__.py": "", "mine.py": mine})
    check = f"from gen.{home} import S; assert type(one) is S and one == many[0] == S(a=[3])"
    succeeds(load_after(here, before, after, check))


@pytest.mark.parametrize(
    ("after", "cause"),
    [
        ({"a.wgsl": ""}, "S: the pickle has this struct, but no module of gen does"),
        (
            {f"m{n}.wgsl": f"const N = {n}; {STRUCT}" for n in (2, 3)},
            "fits different structs of that name, in gen.m2, gen.m3",
        ),
    ],
)
def test_a_missing_or_ambiguous_struct_is_refused(here, after, cause):
    assert cause in load_after(here, OWN, after, "").stderr


SAVED = """
import pickle, sys
from write import values
{setup}
loaded = pickle.load(open(sys.argv[1], "rb"))
expected = values(a, b)
assert loaded == expected, loaded
assert [type(x).__name__ for x in loaded] == [type(x).__name__ for x in expected]
assert type(loaded[0]) is a.Bone and type(loaded[6]) is b.Weights
"""


@pytest.mark.parametrize("format", [1, 2])
@pytest.mark.parametrize(
    ("name", "standalone"), [("package", False), ("package", True), ("memory", False)]
)
def test_saved_pickles_load(here, name, standalone, format):
    shutil.copytree(FORMAT_1, here, dirs_exist_ok=True)
    setup = (
        "import codegen; a, b = map(codegen.load, ['shaders/a.wgsl', 'shaders/b.wgsl'])"
    )
    if name == "package":
        write_files(here / "gen", {"__init__.py": ""})
        codegen.generate("shaders", "gen", standalone=standalone)
        setup = "pickle.load(open(sys.argv[1], 'rb')); from gen import a, b"
    path = FORMAT_1.with_name(f"format{format}") / f"{name}.pickle"
    succeeds(python("-c", SAVED.format(setup=setup), path))


@pytest.mark.parametrize("dumped_standalone", [False, True])
def test_a_pickle_loads_in_the_other_form(here, dumped_standalone):
    write_files("shaders", SHARED)
    dump = "pickle.dump([S(a=[3]), S.zeros(2), S], open('p', 'wb'))"
    load = "assert pickle.load(open('p', 'rb')) == [S(a=[3]), S.zeros(2), S]"
    for standalone, script in (dumped_standalone, dump), (not dumped_standalone, load):
        codegen.generate("shaders", "app/gen", standalone=standalone)
        start = "import sys; sys.modules['codegen'] = None; " if standalone else ""
        succeeds(
            python("-c", f"{start}import pickle; from app.gen.a import S; {script}")
        )


def test_packages_on_one_runtime_each_find_their_own_structs(package):
    first, second = (package(OWN)("a") for _ in range(2))
    loaded = codegen.loads(OWN["a.wgsl"])
    classes = [first.S, second.S, loaded.S]
    values = pickle.loads(pickle.dumps([cls() for cls in classes]))
    assert [type(value) for value in values] == classes


@pytest.fixture
def namesakes(here):
    """Run a script beside old pickles of different structs that have one name."""
    shutil.copytree(FORMAT_1 / "namesakes", here, dirs_exist_ok=True)
    start = """
import copy, dataclasses, pathlib, pickle, re, sys, pytest, write
def load(name): return pickle.loads(pathlib.Path(f"{name}.pickle").read_bytes())
"""
    return lambda script: succeeds(python("-c", start + script))


def test_a_shared_module_states_the_name_that_the_first_release_gave_it(here):
    lib = """// "Quoted", and with a backslash: \\
struct class_ { np: T, float: f32, l: i32, copy: u32, copy_: u32, _taken: u32,
  a_name_so_long_that_black_has_to_put_its_column_in_brackets: T }"""
    write_files("shaders", {"lib.wgsl": lib, "a.wgsl": "alias T = u32;\n#import lib"})
    codegen.generate("shaders", "gen")
    (shared,) = here.glob("gen/_shared/lib_*.py")
    assert '"lib_6d4c2af273"' in shared.read_text()


@pytest.mark.parametrize("standalone", [False, True])
@pytest.mark.parametrize("format", [1, 2])
def test_old_pickles_of_shared_namesakes_get_their_own_classes(
    namesakes, format, standalone
):
    if format == 2:
        shutil.copy(
            FORMAT_1.with_name("format2") / "namesakes.pickle", "package.pickle"
        )
    codegen.generate("shaders", "gen", standalone=standalone)
    namesakes("""
for got, wanted in zip(load("package"), write.shared(), strict=True):
    assert got == wanted and type(got) is type(wanted), wanted
""")


def test_old_pickles_of_loaded_namesakes_go_by_their_data(namesakes):
    namesakes("""
modules = write.modules()
with pytest.warns(UserWarning, match="sys.modules") as warned:
    values = load("memory")
assert len(warned) == 1  # only x=1 fits two structs, with different bytes
for got, wanted in zip(values, write.loaded(*modules), strict=True):
    assert got == wanted == got and isinstance(got, type(wanted)), wanted
    assert got.pack() == wanted.pack() and repr(got) == repr(wanted)
    copies = [copy.copy(got), pickle.loads(pickle.dumps(got))]
    if not hasattr(got, "raw"):
        copies.append(dataclasses.replace(got))
    assert all(each == wanted and type(each) is type(wanted) for each in copies)
assert modules[2].P.from_items(values[2:3]).y.tolist() == [[1, 2]]
""")


def test_old_arrays_pass_over_a_namesake_that_is_runtime_sized(here):
    shaders = {
        "a.wgsl": "struct P { xs: array<f32> }",
        "b.wgsl": "struct P { x: f32, y: f32 }",
    }
    write_files("shaders", shaders)
    codegen.generate("shaders", "gen")
    script = """
import numpy as np
from gen import a, b
from codegen.runtime.pickles.old_classes import find_class
records = np.array([(1, 2)], [("x", "f8"), ("y", "f8")])
found = find_class("gen.gone", "P").from_items(records)
assert found == b.P.from_items([b.P(x=1, y=2)])
"""
    succeeds(python("-c", script))


def test_an_unclear_old_pickle_says_how_to_load_it(namesakes):
    namesakes(r"""
modules = write.modules()
for use, module in (lambda: load("unclear"), modules[-1]), (lambda: load("class")(x=1), modules[0]):
    with pytest.raises(ValueError, match="does not tell which") as error:
        use()
    sys.modules[re.search(r"sys.modules\['(.*)'\]", str(error.value))[1]] = module
    assert type(use()) is module.P
""")
