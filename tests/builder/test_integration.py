"""Installing the package, and the build tools that run it."""

import contextlib
import os
import shutil
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest
from support import ROOT, SAMPLES, code_blocks, python, run, succeeds, tree, write_files

import codegen

ON_PATH = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
IDENTITY = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")


def commit_all(folder):
    for command in (["init", "-q"], ["add", "-A"], [*IDENTITY, "commit", "-qm", "all"]):
        succeeds(run("git", *command, cwd=folder))


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, as a git repository of its own."""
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
    commit_all(folder)
    return folder


@pytest.mark.parametrize("form", ["wheel", "sdist", "git"])
def test_the_installed_command_works(repository, here, form):
    source = f"git+{repository.as_uri()}"
    if form != "git":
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
            "site/bin/wgsl-codegen",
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
    return '[project]\nname = "app"\nversion = "1"\n' + recipe("[tool.wgsl-codegen]")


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
    commit_all(here)
    # By way of an sdist. The dependency check cannot see an editable install's extras.
    succeeds(python("-m", "build", "--no-isolation", "--skip-dependency-check"))
    with zipfile.ZipFile(next(here.glob("dist/*.whl"))) as wheel:
        assert not any("__pycache__" in name for name in wheel.namelist())
        wheel.extractall("unpacked")
    assert (
        succeeds(
            python(
                "-c",
                "from app.generated.a import A; print(A.layout.size)",
                cwd="unpacked",
            )
        )
        == "4\n"
    )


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
        with contextlib.suppress(FileNotFoundError):
            if words in Path(path).read_text():
                return
        time.sleep(0.02)
    pytest.fail(f"{words!r} never appeared in {path}")


def test_watch(here):
    write_files(
        here, {"in/a.wgsl": '#include "../lib/n.wgsl"', "lib/n.wgsl": "const N = 1;"}
    )
    command = [sys.executable, "-m", "codegen", "in", "-o", "in", "--watch"]
    with (
        open("log", "w") as log,
        subprocess.Popen(command, stdout=log, stderr=log) as process,
    ):
        try:
            eventually("log", "watching")
            for number in (
                2,
                3,
            ):  # as editors save: a new file takes the old one's place
                write_files(here, {"lib/.n.swp": f"const N = {number};"})
                os.replace("lib/.n.swp", "lib/n.wgsl")
                eventually("in/a.py", f"N: Final = {number}")
            write_files(here, {"lib/n.wgsl": "const N = ;"})
            eventually("log", "lib/n.wgsl:1:11: error")
            shutil.rmtree("lib")
            eventually("log", "cannot find")
            write_files(here, {"lib/n.wgsl": "const N = 4;"})
            eventually("in/a.py", "N: Final = 4")
            for number in (5, 6):
                write_files(here, {"in/new/deep/b.wgsl": f"const B = {number};"})
                eventually("in/new/deep/b.py", f"B: Final = {number}")
            process.send_signal(2)
            assert process.wait(30) == 130
        finally:
            process.kill()
    assert "Traceback" not in Path("log").read_text()
