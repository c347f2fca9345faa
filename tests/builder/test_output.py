"""The output folder: only our files change, and never by halves."""

import errno
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import SAMPLES, cli, python, succeeds, tree, write_files

import codegen
from codegen.builder import compiler
from codegen.builder.cache import CACHE

A, B = "struct A { x: f32 }", "struct B { y: u32 }"


def build(files=(), output="out", **options):
    write_files("in", dict(files))
    return codegen.generate("in", output, **options).changes


def test_only_what_differs_is_written_and_only_ours_removed(here):
    build({"a.wgsl": A, "sub/b.wgsl": B, "c.wgsl": A, "d.wgsl": A})
    write_files(
        "out",
        {
            "mine.py": "x = 1",
            "sub/notes.txt": "",
            "copy.py": Path("out/c.py").read_bytes(),
        },
    )
    Path("out/d.py").write_text(Path("out/d.py").read_text() + "precious = 1\n")
    inode = os.stat("out/a.py").st_ino
    for name in ("sub/b", "c", "d"):
        os.remove(f"in/{name}.wgsl")
    assert build() == {
        "c.py": "left over",
        "sub/__init__.py": "left over",
        "sub/b.py": "left over",
        "d.py": "left over, but hand-edited",
    }
    kept = {name for name in tree("out") if not name.startswith("_runtime")}
    assert kept == {
        "__init__.py",
        "gpu.py",
        "a.py",
        "d.py",
        "mine.py",
        "copy.py",
        "sub/notes.txt",
    }
    assert os.stat("out/a.py").st_ino == inode


def test_a_submodule_never_hides_a_name_of_its_package(here):
    build({"fx.wgsl": "const blur = 3; struct S { a: f32 }", "fx/other.wgsl": A})
    build({f"fx/{name}.wgsl": A for name in ("blur", "rt", "float")})
    program = """
from out.fx import S, blur, blur_, float, rt
print(blur.__name__, rt.__name__, blur_, S(a=1).pack().hex())
"""
    printed = succeeds(python("-c", program)).split()
    assert printed == ["out.fx.blur", "out.fx.rt", "3", "0000803f"]
    with pytest.raises(codegen.ShaderError, match="fx.render_pipeline would hide"):
        build({"fx/render_pipeline.wgsl": A})


def test_a_users_file_is_never_overwritten(here):
    write_files("out", {"a.py": "mine", "__init__.py": "also mine"})
    with pytest.raises(codegen.UsageError, match="will not overwrite out/a.py"):
        build({"a.wgsl": A})
    assert tree("out") == {"a.py": b"mine", "__init__.py": b"also mine"}
    os.remove("out/a.py")
    build()
    assert tree("out")["__init__.py"] == b"also mine" and build(check=True) == {}


def test_after_an_error_nothing_has_changed(here):
    with pytest.raises(codegen.ShaderError):
        build({"a.wgsl": A, "b.wgsl": "struct"})
    assert not Path("out").exists()
    build({"b.wgsl": B})
    before = tree("out")
    with pytest.raises(codegen.ShaderError):
        build({"a.wgsl": B, "b.wgsl": "struct"})
    assert tree("out") == before


def test_check_names_each_kind_and_writes_nothing(here):
    build(
        {
            "stale.wgsl": A,
            "missing.wgsl": A,
            "edited.wgsl": A,
            "gone.wgsl": A,
            "crlf.wgsl": A,
        }
    )
    Path("out/crlf.py").write_bytes(
        Path("out/crlf.py").read_bytes().replace(b"\n", b"\r\n")
    )
    assert (
        succeeds(cli("in", "-o", "out", "--check")) == "5 shaders: out is up to date\n"
    )
    write_files("in", {"stale.wgsl": B})
    for path in ("out/missing.py", "in/gone.wgsl", f"out/{CACHE}"):
        os.remove(path)
    Path("out/edited.py").write_text(
        Path("out/edited.py").read_text().replace("offset=0", "offset=4")
    )
    before, result = tree("out"), cli("in", "-o", "out", "--check")
    assert (
        result.returncode == 1
        and tree("out") == before
        and not Path("out", CACHE).exists()
    )
    assert result.stdout.splitlines()[:-1] == [
        "out/edited.py: hand-edited",
        "out/gone.py: left over",
        "out/missing.py: missing",
        "out/stale.py: stale",
    ]
    assert (
        succeeds(cli("in", "-o", "out"))
        == "4 shaders: wrote edited.py, missing.py, stale.py; removed gone.py in out\n"
    )


def test_only_changed_content_is_compiled(here, monkeypatch):
    build({"a.wgsl": "#import lib", "b.wgsl": B, "lib.wgsl": A})
    compiled, real = [], compiler.Compiler.files
    monkeypatch.setattr(
        compiler.Compiler,
        "files",
        lambda self, path: compiled.append(path) or real(self, path),
    )
    os.utime("in/b.wgsl", (0, 0))
    assert build() == {} and compiled == []
    stamp = os.stat("in/lib.wgsl")
    write_files("in", {"lib.wgsl": A.replace("f32", "u32")})
    os.utime("in/lib.wgsl", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert build() == {"a.py": "stale", "lib.py": "stale"} and compiled == [
        "in/a.wgsl",
        "in/lib.wgsl",
    ]


@pytest.mark.parametrize(
    "damage",
    [
        lambda d: b"",
        lambda d: d[:-20],
        lambda d: b"\xff" + d,
        lambda d: d.replace(b"a.py", b"b.py"),
    ],
)
def test_a_damaged_cache_only_costs_time(here, damage):
    build({"a.wgsl": A, "b.wgsl": B})
    before, cache = tree("out"), Path("out", CACHE)
    cache.write_bytes(damage(cache.read_bytes()))
    assert build() == {} and tree("out") == before


@pytest.mark.parametrize("seed", range(4))
def test_incremental_builds_equal_clean_ones(here, seed):
    rng, stems, successes = random.Random(seed), "abcde", 0

    def text(stem):
        later = [
            s
            for s in stems
            if s > stem and rng.random() < 0.3 and [*Path("in").rglob(f"{s}.wgsl")]
        ]
        members = "".join(f"{s}: S{s}, " for s in later)
        count = rng.choice(["2", "3", "N"] if stem == "e" else ["2", "3"])
        lines = [f"#import {s}" for s in later] + ["const N = 4;"] * (stem == "d")
        return "\n".join(
            [
                *lines,
                f"struct S{stem} {{ {members}\n#ifdef X\nx: u32,\n#endif\nv: array<f32, {count}> }}",
            ]
        )

    write_files("in", {"keep.wgsl": A})
    for _ in range(40):
        stem = rng.choice(stems)
        target = Path("in", rng.choice(["", "sub", "keep"]), f"{stem}.wgsl")
        existing, action = next(Path("in").rglob(f"{stem}.wgsl"), None), rng.random()
        if existing and action < 0.15:
            existing.unlink()
        elif existing and action < 0.4:
            target.parent.mkdir(exist_ok=True)
            existing.rename(target)
        else:
            write_files(".", {existing or target: text(stem)})
        options = {"define": ["X"] * (rng.random() < 0.2)}
        shutil.rmtree("clean", ignore_errors=True)
        try:
            build(output="clean", **options)
        except codegen.ShaderError:
            with pytest.raises(codegen.ShaderError):
                build(**options)
        else:
            build(**options)
            assert tree("out") == tree("clean")
            successes += 1
    assert successes > 10


def test_the_same_bytes_from_any_place_and_any_number_of_cores(here):
    padding = "// " + "x" * 30_000 + "\n"
    files = {
        f"s{i}.wgsl": f"{padding}#import lib\nstruct S{i} {{ a: A }}" for i in range(20)
    }
    write_files("in", {**files, "lib.wgsl": A})
    shutil.copytree("in", "far/away")
    build()
    succeeds(
        cli(
            here / "far" / "away",
            "-o",
            here / "other",
            env={"PYTHONHASHSEED": "7"},
            cwd="/",
        )
    )
    assert tree("out") == tree("other")


def test_python_never_runs_stale_bytecode(here):
    for kind in ("u32", "i32"):
        build({"a.wgsl": f"struct A {{ x: {kind} }}"})
        os.utime("out/a.py", (1000, 1000))
        shown = python(
            "-c",
            "import out.a; print(out.a.A.dtype)",
            env={"PYTHONDONTWRITEBYTECODE": ""},
        )
        assert f"<{kind[0]}4" in succeeds(shown)


def test_a_full_disk_changes_nothing(here, monkeypatch):
    build({"a.wgsl": A, "b.wgsl": A})
    before, real = tree("out"), open

    def fill_up(path, mode="r", **options):
        if "w" in mode and str(path).endswith("-2"):
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(path, mode, **options)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr("builtins.open", fill_up)
        build({"a.wgsl": B, "b.wgsl": B, "new/c.wgsl": B})
    assert tree("out") == before and not Path("out/new").exists()
    assert os.listdir("out/__pycache__") == [os.path.basename(CACHE)]


def test_the_run_after_a_killed_one_puts_all_right(here):
    build({"a.wgsl": A, "b.wgsl": A})
    old = tree("out")
    build({"a.wgsl": B, "b.wgsl": B}, output="clean")
    die = "import os, codegen; move = os.replace; os.replace = lambda *a: (move(*a), os._exit(9)); codegen.generate('in', 'out')"
    assert python("-c", die).returncode == 9
    assert tree("out") == {**old, "a.py": tree("clean")["a.py"]}
    build()
    assert tree("out") == tree("clean") and os.listdir("out/__pycache__") == [
        os.path.basename(CACHE)
    ]


def test_runs_at_once(here):
    codegen.generate(SAMPLES, "clean")
    command = [sys.executable, "-m", "codegen", SAMPLES, "-o", "out"]
    runs = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(4)]
    assert [each.wait() for each in runs] == [0] * 4 and tree("out") == tree("clean")


def test_runtime_files_are_known_by_their_own_names(here):
    build({"a.wgsl": A})
    clean = tree("out")
    copy = {"_runtime/mine.py": clean["_runtime/structs/arrays.py"]}
    write_files(
        "out",
        {
            name: data + b"# older\n"
            for name, data in clean.items()
            if name.startswith("_runtime")
        }
        | copy,
    )
    build()
    assert tree("out") == clean | copy


def test_deleting_the_last_shader_removes_its_module(here):
    build({"a.wgsl": A})
    os.remove("in/a.wgsl")
    assert build() == {"a.py": "left over"}


def test_fragments_are_named(here):
    write_files(
        "in", {"a.wgsl": "#ifdef X\n#import b\n#endif", "b.wgsl": "struct B { a: Own }"}
    )
    assert "no module for in/b.wgsl" in succeeds(cli("in", "-o", "out"))
