"""The command line, and input as people really save it."""

import os
import threading
from pathlib import Path

import pytest
from support import SAMPLES, cli, python, succeeds, tree, write_files

import codegen

SCENE = (SAMPLES / "scene.wgsl").read_text() + "// Größe\n"
A = "struct A { x: f32 }"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "no input"),
        (["in"], "no output"),
        (["nowhere", "-o", "out"], "nowhere does not exist"),
        (["empty", "-o", "out"], "no .wgsl or .wesl file in empty"),
        (["in", "-o", "in/a.wgsl"], "is a file"),
        (["in", "-o", "out", "-I", "nowhere"], "nowhere does not exist"),
        (["in", "-o", "out", "--prelude", "nowhere"], "nowhere does not exist"),
        (["in", "-o", "out", "-D", "N=4"], "no input uses it"),
        (["in", "-o", "out", "--check", "--watch"], "not allowed"),
        (["in", "-o", "out", "--html", "in/a.wgsl"], "will not overwrite"),
        (["in", "--html", "in"], "is a folder"),
        (["in", "-o", "in/a.wgsl/out"], "is a file"),
        (["in", "--frobnicate"], "unrecognized"),
    ],
)
def test_wrong_usage_exits_2(here, arguments, words):
    write_files(here, {"in/a.wgsl": A, "empty/notes.txt": ""})
    result = cli(*arguments)
    assert (
        result.returncode == 2 and words in result.stderr and not Path("out").exists()
    )


def test_shader_errors_exit_1(here):
    write_files("in", {"a.wgsl": "struct A { x: flot }", "b.wgsl": "struct B {}"})
    result = cli("in", "-o", "out")
    assert result.returncode == 1 and result.stderr.startswith(
        "in/a.wgsl:1:15: error: unknown type"
    )
    assert result.stderr.endswith("2 errors; nothing was written\n")


def test_pyproject(here):
    table = 'inputs = ["in"]\noutput = "app/gen"\ninclude = ["lib"]\ndefine = ["X"]\nprelude = ["pre.wgsl"]'
    shader = "#import l\n#ifdef X\n#ifdef Y\nconst N = L + P;\n#endif\n#endif"
    write_files(
        here,
        {
            "pyproject.toml": f"[tool.wgsl-codegen]\n{table}",
            "in/a.wgsl": shader,
            "lib/l.wgsl": "const L = 1;",
            "pre.wgsl": "const P = 2;",
        },
    )
    succeeds(cli("--explain"))
    assert cli("in/a.wgsl").returncode == 2
    assert not Path("app").exists()
    succeeds(cli("-DY", cwd="lib"))
    assert succeeds(python("-c", "from app.gen.a import N; print(N)")) == "3\n"


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ('ouput = "x"', "unknown key `ouput`; did you mean `output`?"),
        ("inputs = 3", "list of strings"),
        ("output = []", "must be a path"),
        ("inputs = [", "cannot read"),
    ],
)
def test_bad_pyproject(here, table, words):
    write_files(here, {"pyproject.toml": f"[tool.wgsl-codegen]\n{table}"})
    result = cli()
    assert result.returncode == 2 and words in result.stderr


@pytest.mark.parametrize(
    "saved",
    [
        SCENE.encode("utf-8-sig"),
        SCENE.replace("\n", "\r\n").encode(),
        SCENE.replace("\n", "\r").encode(),
    ],
    ids=["bom", "crlf", "cr"],
)
def test_saved_forms_give_the_clean_bytes(here, saved):
    write_files(here, {"clean/a.wgsl": SCENE, "saved/a.wgsl": saved})
    codegen.generate("clean", "one")
    codegen.generate("saved", "two")
    assert tree("one") == tree("two") and codegen.loads(saved.decode()).SOURCE == SCENE


def test_tabs_change_nothing():
    assert (
        codegen.loads(SCENE.replace(" ", "\t")).Vertex.dtype
        == codegen.loads(SCENE).Vertex.dtype
    )


@pytest.mark.parametrize(
    ("encoding", "line"),
    [("cp1252", SCENE.count("\n")), ("utf-16", 1), ("utf-16-le", SCENE.count("\n"))],
)
def test_other_encodings_are_named(here, encoding, line):
    write_files(here, {"a.wgsl": SCENE.encode(encoding)})
    with pytest.raises(codegen.ShaderError, match=f"a.wgsl:{line}:.* not UTF-8"):
        codegen.load("a.wgsl")


def test_file_names(package):
    names = {
        "class": "class_",
        "2d": "_2d",
        "gpu": "gpu_",
        "numpy": "numpy",
        "a/b-c.vert": "a.b_c_vert",
        "my dir/é t": "my_dir.é_t",
        "__init__": "__init___",
        "_runtime/x": "_runtime_.x",
        "a/gpu": "a.gpu",
    }
    load = package(
        {f"{name}.wgsl": A for name in names} | {"LOUD.WGSL": A, "empty.wgsl": ""}
    )
    assert all(
        load(module).A(x=1).pack() == b"\0\0\x80?"
        for module in [*names.values(), "LOUD"]
    )
    assert load("empty").STRUCTS == {} and load("gpu").Buffer


def test_two_files_for_one_module(package):
    with pytest.raises(
        codegen.ShaderError,
        match="shaders.a-b.wgsl and shaders.a_b.wgsl would both become",
    ):
        package({"a-b.wgsl": A, "a_b.wgsl": A})


def test_what_is_searched(here):
    junk = {f"{folder}/x.wgsl": "junk" for folder in (".git", "node_modules", "env")}
    write_files(
        "in", {"z/a.wgsl": A, "env/pyvenv.cfg": "", "._a.wgsl": b"\xff", **junk}
    )
    os.symlink("..", "in/z/loop")
    os.symlink("z", "in/alias")
    os.symlink("self", "in/self")
    for _ in range(2):
        assert codegen.generate(["in", "in/z/a.wgsl"], "in/generated").shaders == 1
    assert Path("in/generated/z/a.py").exists()


def test_any_locale(here):
    write_files(here, {"ïn/é.wgsl": "struct Größe { ü: f32 }"})
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    arguments = "ïn", "-o", "one", "--explain", "--html", "p.html"
    succeeds(cli(*arguments, env=ascii_only, errors="replace"))
    succeeds(cli("ïn", "-o", "two"))
    assert tree("one") == tree("two") and "é.py" in tree("one")


def test_wesl_without_its_package(here):
    """In a process of its own, as the generator remembers where the package is."""
    write_files(here, {"a.wesl": A})
    script = "import sys, codegen; sys.modules['wesl'] = None; codegen.load('a.wesl')"
    said = python("-c", script).stderr
    assert "ShaderError: a.wesl" in said
    assert "Python 3.12 or later, install wgsl-codegen with its [wesl] extra" in said


def on_a_terminal(*arguments, before="", **env):
    """All that the command prints, if its two streams say that they are terminals."""
    script = f"""import io, sys, codegen.cli
class Terminal(io.TextIOWrapper):
    def isatty(self): return True
sys.stdout = sys.stderr = Terminal(sys.stdout.detach(), "utf-8", write_through=True)
{before}
codegen.cli.main()"""
    return succeeds(
        python("-c", script, *arguments, env={"TERM": "xterm", "NO_COLOR": "", **env})
    )


def test_colour_only_on_a_terminal(here):
    explain = (SAMPLES, "--explain")
    assert "\x1b[1m" in on_a_terminal(*explain)
    assert "\x1b" not in on_a_terminal(*explain, NO_COLOR="1") + succeeds(cli(*explain))


def test_a_long_build_shows_progress_on_a_terminal(here):
    slow_clock = "import time, itertools; time.monotonic = itertools.count().__next__"
    assert "compiling 1/5" in on_a_terminal(SAMPLES, "-o", "out", before=slow_clock)


def test_a_reader_of_the_output_only_delays_a_build(here):
    """On Windows, an open file cannot be replaced."""
    write_files(here, {"in/a.wgsl": "const N = 1;"})
    codegen.generate("in", "out")
    write_files(here, {"in/a.wgsl": "const N = 2;"})
    with open("out/a.py") as reader:
        threading.Timer(0.3, reader.close).start()
        codegen.generate("in", "out")
    assert "N: Final = 2" in Path("out/a.py").read_text()
