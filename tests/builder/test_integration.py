"""Installing the package, and the build tools that run it."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest
from support import (
    ROOT,
    SAMPLES,
    code_blocks,
    python,
    run,
    succeeds,
    tree,
    with_slashes,
    write_files,
)

import codegen
from codegen.runtime import gpu

ON_PATH = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
WITHOUT_US = "import sys; sys.modules['codegen'] = None; "
IDENTITY = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")


def commit_all(folder):
    for command in (["init", "-q"], ["add", "-A"], [*IDENTITY, "commit", "-qm", "all"]):
        succeeds(run("git", *command, cwd=folder))


@pytest.fixture
def repository(tmp_path_factory):
    """A copy of what a clone needs for an install."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("codegen", "templates"):
        shutil.copytree(
            ROOT / name,
            folder / name,
            symlinks=True,
            ignore=shutil.ignore_patterns("__pycache__"),
        )
    for name in ("pyproject.toml", "README.md", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, folder)
    return folder


@pytest.mark.parametrize("form", ["wheel", "sdist", "git"])
def test_the_installed_command_works(repository, here, form):
    if form == "git":
        commit_all(repository)
        source = f"git+{repository.as_uri()}"
    else:
        succeeds(
            python(
                "-m",
                "build",
                "--no-isolation",
                f"--{form}",
                "-o",
                here / "dist",
                repository,
            )
        )
        (source,) = (here / "dist").iterdir()
    succeeds(
        python(
            "-m",
            "pip",
            "install",
            "-q",
            "--no-deps",
            "--no-build-isolation",
            "--target",
            "site",
            source,
        )
    )
    path = {"PYTHONPATH": str(here / "site")}
    located = python("-c", "import codegen.templates as t; print(t.__file__)", env=path)
    assert succeeds(located).startswith(str(here / "site"))
    succeeds(
        python(
            next(here.glob("site/bin/wgsl-codegen*")),
            SAMPLES,
            "-o",
            "out",
            "--html",
            "page.html",
            env=path,
        )
    )
    codegen.generate(SAMPLES, "expected")
    assert tree("out") == tree("expected")


def recipe(marker):
    (block,) = (
        code for _, code in code_blocks(ROOT / "docs" / "builds.md") if marker in code
    )
    return block


@pytest.fixture
def project(here):
    write_files(
        here,
        {
            "shaders/a.wgsl": "struct A { x: f32 }",
            "app/__init__.py": "",
            ".gitignore": "/app/generated/\n",
        },
    )
    return '[project]\nname = "app"\nversion = "1"\n' + recipe("app/generated")


@pytest.mark.parametrize("tool", ["hatch", "setuptools"])
def test_the_bindings_reach_the_wheel_though_git_ignores_them(here, project, tool):
    write_files(
        here,
        {
            "pyproject.toml": project
            + recipe(f'"{"hatchling" if tool == "hatch" else tool}"')
        },
    )
    if tool == "setuptools":
        write_files(
            here, {"setup.py": recipe("# setup.py"), "MANIFEST.in": recipe("graft")}
        )
    # By way of an sdist. The dependency check cannot see an editable install's extras.
    succeeds(python("-m", "build", "--no-isolation", "--skip-dependency-check"))
    with zipfile.ZipFile(next(here.glob("dist/*.whl"))) as wheel:
        assert not any("__pycache__" in name for name in wheel.namelist())
        wheel.extractall("unpacked")
    assert (
        succeeds(
            python(
                "-c",
                WITHOUT_US + "from app.generated.a import A; print(A.layout.size)",
                cwd="unpacked",
            )
        )
        == "4\n"
    )


@pytest.mark.parametrize(
    ("top", "output", "place"),
    [
        ("", "generated", "generated"),
        ("src/", "src/generated", "generated"),
        ("src/", "src/app/g", "app/g"),
    ],
)
def test_the_hatch_wheel_has_the_bindings_wherever_they_lie(here, top, output, place):
    table = f"""[project]\nname = "app"\nversion = "1"\n[tool.hatch.build.hooks.wgsl-codegen]
[tool.wgsl-codegen]\ninputs = ["inline.py"]\noutput = "{output}"\ndefine = {{ n = 3 }}"""
    inline = 's = f"struct S {{ a: array<f32, {n}> }}"'
    write_files(
        here,
        {"pyproject.toml": table, "inline.py": inline, f"{top}app/__init__.py": ""},
    )
    succeeds(python("-m", "hatchling", "build", "-t", "wheel"))
    with zipfile.ZipFile(next(here.glob("dist/*.whl"))) as wheel:
        assert len(wheel.namelist()) == len(set(wheel.namelist()))
        wheel.extractall("unpacked")
    assert tree(f"unpacked/{place}") == tree(output) and "inline/s.py" in tree(output)


@pytest.mark.parametrize("target", ["wheel", "wheel:editable"])
@pytest.mark.parametrize("line", ["", "standalone = false"])
def test_the_hatch_hook_copies_the_runtime_unless_told(here, project, target, line):
    write_files(here, {"pyproject.toml": f"{project}{line}\n{recipe('hatchling')}"})
    succeeds(python("-m", "hatchling", "build", "-t", target))
    assert (here / "app/generated/_runtime.py").exists() == bool(line)
    assert (here / "app/generated/_runtime").exists() == (not line)


def test_the_hatch_hook_leaves_the_output_in_the_form_that_it_found(here, project):
    write_files(here, {"pyproject.toml": project + recipe("hatchling")})
    succeeds(python("-m", "codegen"))
    before = tree("app")
    succeeds(python("-m", "hatchling", "build"))
    assert tree("app") == before
    with zipfile.ZipFile(next(here.glob("dist/*.whl"))) as wheel:
        assert "app/generated/_runtime/interface.py" in wheel.namelist()
        assert "app/generated/_runtime.py" not in wheel.namelist()


def test_make(here, project):
    write_files(
        here,
        {
            "pyproject.toml": project,
            "Makefile": recipe(".PHONY"),
            "app/__main__.py": "import app.generated.a",
        },
    )
    assert "wrote" in succeeds(run("make", "run", env=ON_PATH))
    assert "up to date" in succeeds(run("make", "run", env=ON_PATH))


def test_pre_commit(here, project, repository):
    commit_all(repository)
    revision = succeeds(run("git", "rev-parse", "HEAD", cwd=repository)).strip()
    config = (
        recipe("repos:")
        .replace("../wgsl-codegen", str(repository))
        .replace("<commit>", revision)
    )
    write_files(here, {"pyproject.toml": project, ".pre-commit-config.yaml": config})
    commit_all(here)
    command = ("-m", "pre_commit", "run", "--all-files")
    home = {"PRE_COMMIT_HOME": str(here / ".cache")}
    stale = python(*command, env=home)
    assert (
        stale.returncode == 1 and "app/generated/a.py: missing" in stale.stdout
    ), stale.stdout
    succeeds(python("-m", "codegen"))
    succeeds(python(*command, env=home))


def eventually(path, words):
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline:
        # Windows refuses to open a file while another process replaces it.
        with contextlib.suppress(FileNotFoundError, PermissionError):
            if words in with_slashes(Path(path).read_text()):
                return
        time.sleep(0.02)
    pytest.fail(f"{words!r} never appeared in {path}")


def once_free(change, *paths):
    """Windows refuses to replace or remove a file while the watcher reads it."""
    for _ in range(100):
        with contextlib.suppress(PermissionError):
            return change(*paths)
        time.sleep(0.02)
    return change(*paths)


@contextlib.contextmanager
def watching(*arguments):
    command = [sys.executable, "-m", "codegen", *arguments, "--watch"]
    # A background job ignores Ctrl-C, and its children would too.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with (
        open("log", "w") as log,
        subprocess.Popen(command, stdout=log, stderr=log) as process,
    ):
        try:
            eventually("log", "watching")
            yield
            if os.name != "nt":  # there, only a console can send Ctrl-C
                process.send_signal(signal.SIGINT)
                assert process.wait(30) == 130
        finally:
            process.kill()
    assert "Traceback" not in Path("log").read_text()


def test_watch(here):
    write_files(
        here, {"in/a.wgsl": '#include "../lib/n.wgsl"', "lib/n.wgsl": "const N = 1;"}
    )
    with watching("in", "-o", "in"):
        for number in (2, 3):
            # As editors save: a new file takes the old one's place.
            write_files(here, {"lib/.n.swp": f"const N = {number};"})
            once_free(os.replace, "lib/.n.swp", "lib/n.wgsl")
            eventually("in/a.py", f"N: Final = {number}")
        write_files(here, {"lib/n.wgsl": "const N = ;"})
        eventually("log", "lib/n.wgsl:1:11: error")
        once_free(shutil.rmtree, "lib")
        eventually("log", "cannot find")
        write_files(here, {"lib/n.wgsl": "const N = 4;"})
        eventually("in/a.py", "N: Final = 4")
        for number in (5, 6):
            write_files(here, {"in/new/deep/b.wgsl": f"const B = {number};"})
            eventually("in/new/deep/b.py", f"B: Final = {number}")


def test_watch_follows_python_files_and_options(here):
    table = '[tool.wgsl-codegen]\ninputs = ["src/app.py"]\noutput = "out"\npreprocess = "tools/t.py:render"\n'
    app = 's = "struct S { a: f32 } const N = @N@ + D + %d;"'
    tool = "def render(text, path):\n    from lib.n import N\n    return text.replace('@N@', N * %d)"
    files = {"src/app.py": app % 0, "tools/t.py": tool % 1, "lib/n.py": "N = '1'"}
    write_files(here, files | {"pyproject.toml": table + "define = { D = 0 }"})
    with watching():
        for edit, number in (
            ({"src/app.py": app % 100}, 101),
            ({"tools/t.py": tool % 2}, 111),
            ({"lib/n.py": "N = '2'"}, 122),
            ({"lib/n.py": "N = '3'"}, 133),
            ({"pyproject.toml": table + "define = { D = 1000 }"}, 1133),
        ):
            write_files(here, edit)
            eventually("out/app/s.py", f"N: Final = {number}\n")


@pytest.mark.skipif(sys.version_info < (3, 12), reason="wesl-py needs Python 3.12")
def test_watch_sees_a_wesl_toml_above_the_inputs(here):
    files = {"p/s/app/a.wesl": "const A = package::n::N;"}
    write_files(
        here, files | {"p/s/app/n.wesl": "const N = 1;", "p/s/n.wesl": "const N = 2;"}
    )
    with watching("p/s/app", "-o", "out"):
        write_files(here, {"p/wesl.toml": "root = "})
        eventually("log", "p/wesl.toml:1:1: error")
        write_files(here, {"p/wesl.toml": 'edition = "2026_pre"\nroot = "s"'})
        eventually("out/a.py", "A: Final = 2")
        once_free(os.remove, "p/wesl.toml")
        eventually("out/a.py", "A: Final = 1")


def test_watch_follows_a_helper_that_is_broken_and_in_no_package(here):
    tool = "from conf import c\ndef r(text, path): return text.replace('@N@', str(c.N))"
    files = {"in/m.wgsl": "const N = @N@;", "tools/t.py": tool, "conf/c.py": "N = ("}
    write_files(here, files)
    with watching("in", "-o", "out", "--preprocess", "tools/t.py:r"):
        eventually("log", "SyntaxError")
        Path("log").write_text("")
        for number in (1, 22):
            write_files(here, {"conf/c.py": f"N = {number}"})
            eventually("out/m.py", f"N: Final = {number}\n")


MORE = "@group(1) @binding(0) var<uniform> more: u32;"


def test_the_trial_frame_finds_a_pipeline_that_no_longer_fits(device):
    text = """@group(0) @binding(0) var<uniform> color: vec4f;
    @vertex fn vs(%s) -> @builtin(position) vec4f { return color; }
    @fragment fn fs() -> @location(0) vec4f { return color; }"""

    def try_frame(parameter):
        shader = codegen.loads(text % parameter)
        names = {"gpu": gpu, "device": device, "window_format": "bgra8unorm"}
        names["pipeline"] = shader.render_pipeline(device, targets=["bgra8unorm"])
        names["group"] = shader.Group0(device, color=(0, 0, 0, 1))
        exec(recipe("trial = "), names)  # noqa: S102

    try_frame("")
    with pytest.raises(TypeError, match="vertex buffers"):
        try_frame("@location(0) corner: vec2f")


def test_the_hot_reload_recipe(here, device):
    shader = """#import lib
    @group(0) @binding(0) var<storage, read_write> state: State;
    @compute @workgroup_size(1) fn step() { state.total += GAIN; }"""
    lib = "struct State { total: u32 } const GAIN = %s;"
    write_files("shaders", {"sim.wgsl": shader, "lib.wgsl": lib % 1})
    names = {}
    exec(recipe("class Simulation"), names)  # noqa: S102
    simulation = names["Simulation"](device)

    def frame():
        simulation.frame()
        return simulation.state.read().total

    def until_a_frame_adds(gain):
        deadline = time.monotonic() + 30
        while -frame() + frame() != gain:
            assert time.monotonic() < deadline

    assert (frame(), frame()) == (1, 2)
    write_files("shaders", {"lib.wgsl": lib % 100})
    until_a_frame_adds(100)
    total = frame()
    for name, broken in (
        ("lib.wgsl", lib % "="),
        ("lib.wgsl", lib.replace("total", "other: f32, total") % 7),
        ("sim.wgsl", shader.replace("GAIN", "oops")),
        ("sim.wgsl", shader.replace("+= GAIN", "+= +")),
        ("sim.wgsl", shader.replace("step", "walk")),
        ("sim.wgsl", shader.replace("size(1)", "size(100000)")),
        ("sim.wgsl", shader.replace("GAIN", "more") + MORE),
        ("sim.wgsl", ""),
        ("lib.wgsl", ""),
    ):
        write_files(
            "shaders", {"sim.wgsl": shader, "lib.wgsl": lib % 100} | {name: broken}
        )
        simulation.reload()
        assert frame() == (total := total + 100)
    write_files("shaders", {"sim.wgsl": shader, "lib.wgsl": lib % 5})
    until_a_frame_adds(5)
    assert frame() > total
