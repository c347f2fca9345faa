"""What a debug build writes, and where its findings point."""

from pathlib import Path

import pytest
from debugging import MAIN, X, findings
from support import SAMPLES, cli, native, python, succeeds, tree, write_files

import codegen
from codegen.runtime import gpu

WRONG = f"{X}\n{MAIN} {{\n    _ = x[id.x + 4];\n}}\n"
HELPER = f"// Shared.\n{X}\nfn fetch(i: u32) -> f32 {{\n    return x[i];\n}}\n"


def places(device, m):
    pipeline = m.main.pipeline(device)
    found = findings(lambda: pipeline.run(m.Group0(device, x=gpu.zeros(4)), threads=1))
    assert all(text.startswith("x[4] is out of bounds") for *_, text in found)
    return [(Path(file).as_posix(), line) for file, line, _ in found]


@pytest.mark.parametrize("standalone", [False, True])
def test_a_normal_build_has_none_of_it(here, standalone):
    codegen.generate(SAMPLES, "normal", standalone=standalone)
    codegen.generate(SAMPLES, "generated", standalone=standalone, debug=True)
    normal = tree("normal")
    added = tree("generated").keys() - normal.keys()
    assert bool(added) == standalone
    assert all(path.startswith("_runtime/debug/") for path in added)
    assert b"debug" not in normal["particles.py"] + normal.get("_runtime.py", b"")
    codegen.generate(SAMPLES, "generated", standalone=standalone)
    assert tree("generated") == normal


def test_source_and_public_classes_stay():
    m = codegen.loads(WRONG, debug=True)
    assert m.SOURCE == codegen.loads(WRONG).SOURCE and isinstance(m.main, gpu.Compute)


def test_check_tells_the_builds_apart(here):
    write_files(here, {"shaders/a.wgsl": WRONG})
    for built, other in (([], ["--debug"]), (["--debug"], [])):
        succeeds(cli("shaders", "-o", "generated", *built))
        succeeds(cli("shaders", "-o", "generated", "--check", *built))
        result = cli("shaders", "-o", "generated", "--check", *other)
        assert result.returncode == 1 and "a.py: stale" in result.stdout


def test_pyproject_sets_it_for_all_shaders_or_some(here):
    config = '[tool.wgsl-codegen]\ninputs = ["shaders"]\noutput = "generated"\ndebug = true\n'
    config += 'shaders = [{files = ["b.wgsl"], debug = false}, {files = ["c.wgsl"], types_only = true}]'
    write_files(
        here, {"pyproject.toml": config} | {f"shaders/{n}.wgsl": WRONG for n in "abc"}
    )
    succeeds(cli())
    assert [b"debug" in tree("generated")[f"{n}.py"] for n in "abc"] == [
        True,
        False,
        False,
    ]
    with pytest.raises(codegen.UsageError, match="debug must be true or false"):
        codegen.loads(WRONG, debug="yes")


def test_the_bytes_do_not_depend_on_where_the_project_is(here, monkeypatch):
    for folder in ("one", "deeper/two"):
        write_files(here / folder, {"shaders/a.wgsl": WRONG})
    codegen.generate(here / "one/shaders", here / "one/generated", debug=True)
    monkeypatch.chdir("deeper/two")
    codegen.generate("shaders", "generated", debug=True)
    assert tree("generated") == tree(here / "one/generated")


def test_moving_the_shaders_makes_it_stale(here):
    write_files(here, {"old/a.wgsl": WRONG, "new/a.wgsl": WRONG})
    codegen.generate("old", "generated", debug=True)
    assert [*codegen.generate("new", "generated", debug=True).changes] == ["a.py"]


def test_a_program_shows_the_line_and_can_fail_on_it(here, device):
    program = """import wgpu
from generated import gpu
from generated.fx import a
device = wgpu.gpu.request_adapter_sync().request_device_sync()
group, pipeline = a.Group0(device, x=gpu.zeros(4)), a.main.pipeline(device)
for _ in range(3):
    pipeline.run(group, threads=1)
"""
    write_files(here, {"shaders/fx/a.wgsl": WRONG, "app.py": program})
    succeeds(cli("shaders", "-o", "generated", "--debug"))
    shown = "a.wgsl:3: ShaderWarning: x[4] is out of bounds (length 4), in `main`, thread (0, 0, 0); 1 time\n  _ = x[id.x + 4];\n"
    assert python("app.py").stderr.count(native(f"shaders/fx/{shown}")) == 1
    assert (
        native(f"{here}/shaders/fx/{shown}")
        in python(here / "app.py", cwd="generated").stderr
    )
    assert python("-W", "error", "app.py").returncode == 1


def test_through_imports_a_prelude_and_flags(package, here, device):
    main = f'#import "lib/helper.wgsl"\n#ifdef NO\n\n#endif\n{MAIN} {{\n _ = fetch(LAST + 1);\n _ = x[LAST + 1];\n}}'
    write_files(here, {"prelude.wgsl": "\n\nconst LAST = 3u;\n"})
    files = {"main.wgsl": main, "lib/helper.wgsl": HELPER}
    m = package(files, prelude="prelude.wgsl", debug=True)("main")
    assert places(device, m) == [
        ("shaders/lib/helper.wgsl", 4),
        ("shaders/main.wgsl", 7),
    ]


def test_through_preprocess(here, device):
    write_files(here, {"a.wgsl": WRONG.replace(X, "BINDINGS").replace("4", "COUNT")})

    def fill(text, path):
        return text.replace("BINDINGS", f"\n\n{X}\n").replace("COUNT", "4")

    assert places(device, codegen.load("a.wgsl", preprocess=fill, debug=True)) == [
        ("a.wgsl", 3)
    ]


def test_in_an_inline_shader(package, here, device):
    write_files(here, {"app.py": f'import os\n\nshader = """\n{WRONG}"""\n'})
    assert places(device, codegen.load("app.py", debug=True).shader) == [("app.py", 6)]


@pytest.mark.parametrize("name", ["debug", "_CHECKED", "gpu"])
def test_the_shader_may_have_our_names(package, device, name):
    m = package({"debug.wgsl": f"{WRONG}const {name} = 5;"}, debug=True)("debug")
    assert getattr(m, name) == 5
    assert places(device, m) == [("shaders/debug.wgsl", 3)]


def test_the_output_passes_black_ruff_and_mypy(here):
    printing = "fn trace(m: mat4x4f, last_one: vec4f) {} // codegen: print\n"
    printing += f"{X} {MAIN} {{ trace(mat4x4f(), vec4(x[0])); }}"
    write_files(here, {"more/printing.wgsl": printing, "more/lone.wgsl": "fn f() {}"})
    codegen.generate([SAMPLES, "more"], "generated", debug=True)
    succeeds(python("-m", "black", "--check", "generated"))
    succeeds(python("-m", "ruff", "check", "generated"))
    succeeds(python("-m", "mypy", "--strict", "generated"))
