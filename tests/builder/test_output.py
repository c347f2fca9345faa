"""The output folder: only our files change, and never by halves."""

import errno
import gc
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, SAMPLES, cli, python, succeeds, tree, write_files

import codegen
from codegen import watch
from codegen.builder.cache import CACHE
from codegen.cli import main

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
    kept = {name for name in tree("out") if not name.startswith(("_r", "_s"))}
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
    with pytest.raises(codegen.UsageError, match="will not overwrite out.a.py"):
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
    Path("out/edited.py").write_text(Path("out/edited.py").read_text() + "x = 1\n")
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
        "edited.py was edited by hand; its text is kept in out/edited.py.edited\n"
    )


def test_only_changed_content_is_compiled(here, compiled):
    build({"a.wgsl": "#import lib", "b.wgsl": B, "lib.wgsl": A})
    compiled.clear()
    os.utime("in/b.wgsl", (0, 0))
    assert build() == {} and compiled == []
    stamp = os.stat("in/lib.wgsl")
    write_files("in", {"lib.wgsl": A.replace("f32", "u32")})
    os.utime("in/lib.wgsl", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert build() == {"a.py": "stale", "lib.py": "stale"} and compiled == [
        "in/lib.wgsl",
        "in/a.wgsl",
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
    assert not [*Path("out").rglob("*partial*")]


def test_the_run_after_a_killed_one_puts_all_right(here):
    build({"a.wgsl": A, "b.wgsl": A})
    old = tree("out")
    build({"a.wgsl": B, "b.wgsl": B}, output="clean")
    die = "import os, codegen; move = os.replace; os.replace = lambda *a: (move(*a), os._exit(9)); codegen.generate('in', 'out')"
    assert python("-c", die).returncode == 9
    assert tree("out") == {**old, "a.py": tree("clean")["a.py"]}
    build()
    assert tree("out") == tree("clean") and not [*Path("out").rglob("*partial*")]


def test_runs_at_once(here):
    codegen.generate(SAMPLES, "clean")
    command = [sys.executable, "-m", "codegen", SAMPLES, "-o", "out"]
    runs = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(4)]
    assert [each.wait() for each in runs] == [0] * 4 and tree("out") == tree("clean")


def test_a_hand_edit_is_kept_beside_the_file(here):
    build({"a.wgsl": A})
    clean = tree("out")
    names = ["__init__.py", "_runtime.py", "a.py", "gpu.py"]
    first = {name: clean[name] + b"mine = 1\r\n" for name in names}
    copy = {"mine.py": clean["_runtime.py"]}
    write_files("out", first | copy)
    assert build(check=True) == dict.fromkeys(names, "hand-edited")
    said = succeeds(cli("in", "-o", "out"))
    assert "a.py was edited by hand; its text is kept in out/a.py.edited\n" in said
    kept = {f"{name}.edited": data for name, data in first.items()}
    assert tree("out") == clean | copy | kept

    second = clean["a.py"].replace(b"Bindings", b"\xe9")
    write_files("out", {"a.py": second, "gpu.py": first["gpu.py"]})
    backups = codegen.generate("in", "out").backups
    assert backups == {"a.py": "a.py.edited2", "gpu.py": "gpu.py.edited"}
    assert tree("out") == clean | copy | kept | {"a.py.edited2": second}


def test_the_first_releases_runtime_is_replaced(here):
    build({"a.wgsl": A}, output="clean")
    header = "# wgsl-codegen's runtime/{}. Edits to a generated copy are lost.\nx = 1\n"
    names = ("__init__.py", "arrays.py", "gpu/__init__.py", "gpu/gone.py")
    write_files("out/_runtime", {name: header.format(name) for name in names})
    build()
    assert tree("out") == tree("clean")


@pytest.mark.parametrize(
    ("mine", "shader", "names"),
    [
        ("out/util.py", "util/x.wgsl", "out/util.py and out/util/"),
        ("out/util/__init__.py", "util.wgsl", "out/util.py and out/util/"),
        ("out/a/util/deep/x.py", "a/util.wgsl", "out/a/util.py and out/a/util/"),
        ("out/gpu/__init__.py", "a.wgsl", "out/gpu.py and out/gpu/"),
        ("out/_runtime/x.py", "a.wgsl", "out/_runtime.py and out/_runtime/"),
        ("out.py", "a.wgsl", "out.py and out/"),
    ],
)
@pytest.mark.parametrize("check", [False, True])
def test_a_module_and_a_package_never_hide_each_other(here, mine, shader, names, check):
    write_files(here, {mine: "x = 1"})
    with pytest.raises(codegen.UsageError, match=names.replace("/", ".")):
        build({shader: A}, check=check)
    assert set(tree(here)) == {mine, f"in/{shader}"}


@pytest.mark.parametrize(
    ("first", "then"), [("x.wgsl", "x/y.wgsl"), ("x/y.wgsl", "x.wgsl")]
)
def test_a_kept_leftover_hides_nothing(here, first, then):
    build({first: A})
    module = Path("out", first).with_suffix(".py")
    clean = module.read_text()
    module.write_text(clean + "mine = 1\n")
    os.remove(f"in/{first}")
    with pytest.raises(codegen.UsageError, match="out.x.py and out.x"):
        build({then: A})
    module.write_text(clean)
    build()
    assert not module.exists()


def test_a_folder_of_data_hides_nothing(here):
    write_files("out", {"a/picture.png": ""})
    assert build({"a.wgsl": A})["a.py"] == "missing"


@pytest.mark.parametrize("builder", [{}, {"PYTHONPYCACHEPREFIX": "cache"}])
def test_no_stale_bytecode_under_a_cache_prefix(here, builder):
    script = """
import codegen, os, pathlib, subprocess, sys
env = {**os.environ, "PYTHONPYCACHEPREFIX": "cache", "PYTHONDONTWRITEBYTECODE": ""}
for n in range(1, 7):
    pathlib.Path("a.wgsl").write_text(f"const N = {n};")
    codegen.generate("a.wgsl", "out")
    subprocess.run([sys.executable, "-Sc", "from out import a; print(a.N, end='')"], env=env)
"""
    assert succeeds(python("-c", script, env=builder)) == "123456"


@pytest.mark.parametrize(
    "lib", ["struct U { b: f32, a: f32 }", "struct U { a: V } struct V { v: f32 }"]
)
def test_a_module_refuses_a_class_of_another_build(here, lib):
    main = "#import lib\n@group(0) @binding(0) var<uniform> u: U;"
    build({"main.wgsl": main, "lib.wgsl": "struct U { a: f32, b: f32 }"})
    old = tree("out")
    script = f"""
import codegen, importlib, pathlib, out.main
pathlib.Path("in/lib.wgsl").write_text({lib!r})
codegen.generate("in", "out")
try:
    importlib.reload(out.main)
except ImportError as error:
    print(error)
assert {lib!r} not in out.main.SOURCE
importlib.reload(out.lib)
assert importlib.reload(out.main).U is out.lib.U and {lib!r} in out.main.SOURCE
"""
    assert "reload out.lib first" in succeeds(python("-c", script))
    new = tree("out")
    for name in ("lib.py", "main.py"):  # as a killed build leaves them
        write_files("out", new | {name: old[name]})
        failed = python(
            "-B", "-c", "import out.main", env={"PYTHONPYCACHEPREFIX": "no"}
        )
        assert "ImportError: out.lib comes from another build" in failed.stderr


def test_any_file_of_the_generator_counts(here):
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "codegen", "codegen", ignore=ignore)
    script = "from codegen.builder.cache import *; print(generator_version())"
    versions = {succeeds(python("-c", script))}
    for name in ("new/deep/x.py", "new/deep/table.txt"):
        write_files("codegen", {name: "x = 1"})
        versions.add(succeeds(python("-c", script)))
    os.rename("codegen/new", "codegen/newer")
    assert len(versions | {succeeds(python("-c", script))}) == 4


def test_a_standalone_copy_follows_the_installed_runtime(here):
    shutil.copytree(ROOT / "codegen", "codegen")
    write_files("in", {"a.wgsl": A})
    succeeds(cli("in", "-o", "out", "--standalone"))
    write_files("codegen", {"runtime/codecs/new.py": "x = 1"})
    assert "wrote _runtime/codecs/new.py" in succeeds(
        cli("in", "-o", "out", "--standalone")
    )


def test_a_missing_drive_is_an_error(here, monkeypatch):
    """Like `Z:\\` on Windows, this root is its own parent and cannot be made."""

    def refuse(path, **_):
        raise FileNotFoundError(errno.ENOENT, "No such drive", path)

    write_files("in", {"a.wgsl": A})
    is_folder = os.path.isdir
    monkeypatch.setattr(os.path, "isdir", lambda p: p != "/" and is_folder(p))
    monkeypatch.setattr(os, "makedirs", refuse)
    with pytest.raises(FileNotFoundError, match="No such drive"):
        build(output="/no-such-drive/out")
    assert watch._existing("/no-such-drive/in") == "/"


HAS_HELPERS = sys.platform == "linux"


def large_build(in_helper):
    """Run the command on three cores. A helper runs `in_helper` before each shader."""
    text = "".join(f"struct S{n} {{ a: vec3f }} // {'.' * 500}\n" for n in range(5))
    write_files("in", {f"s{n}.wgsl": f"const N = {n};{text}" for n in range(300)})
    script = f"""
import os, sys, time, codegen.cli
from codegen.builder import compiler
parent, real = os.getpid(), compiler.compile_target
def compile_target(*arguments):
    if os.getpid() != parent:
        open("helped", "w").close()
        {in_helper}
    return real(*arguments)
compiler.compile_target, os.sched_getaffinity = compile_target, lambda _: [0, 1, 2]
sys.exit(codegen.cli.main(["in", "-o", "out"]))
"""
    return python("-c", script, timeout=60)


def test_helpers_end_with_a_killed_build(here):
    """All 300 shaders would take them longer than the time-out."""
    result = large_build("os.kill(parent, 9); time.sleep(1)")
    assert result.returncode == (-9 if HAS_HELPERS else 0)


@pytest.mark.parametrize("in_helper", ["pass", "1 / 0", "os.kill(os.getpid(), 9)"])
def test_the_output_is_the_same_whatever_becomes_of_the_helpers(here, in_helper):
    succeeds(large_build(in_helper))
    codegen.generate("in", "clean")
    assert os.path.exists("helped") == HAS_HELPERS and tree("out") == tree("clean")


@pytest.mark.parametrize("options", [[], ["-D", "N=4"]])
def test_a_build_with_nothing_to_do_imports_no_compiler(here, options):
    write_files("in", {"a.wgsl": "const N = 1;"})
    succeeds(cli("in", "-o", "out", *options))
    again = python("-X", "importtime", "-m", "codegen", "in", "-o", "out", *options)
    imported = {line.rpartition("|")[2].strip() for line in again.stderr.splitlines()}
    assert "codegen.cli" in imported
    assert not imported & {"lark", "jinja2", "numpy", "filelock", "codegen.model"}


def test_a_report_compiles_nothing_again(here, compiled, capsys):
    write_files("in", {"a.wgsl": "#import lib", "b.wgsl": B, "lib.wgsl": A})
    assert main(["in", "-o", "out", "--explain", "--html", "page.html"]) == 0
    gc.unfreeze()
    assert sorted(compiled) == ["in/a.wgsl", "in/b.wgsl", "in/lib.wgsl"]
    assert "y" in capsys.readouterr().out and build(check=True) == {}


def test_deleting_the_last_shader_removes_its_module(here):
    build({"a.wgsl": A})
    os.remove("in/a.wgsl")
    assert build() == {"a.py": "left over"}


def test_fragments_are_named(here):
    write_files(
        "in", {"a.wgsl": "#ifdef X\n#import b\n#endif", "b.wgsl": "struct B { a: Own }"}
    )
    assert "no module for in/b.wgsl" in succeeds(cli("in", "-o", "out"))


def test_a_large_build_needs_no_further_process(here):
    text = "".join(f"struct S{n} {{ a: vec3f }} // {'.' * 500}\n" for n in range(50))
    write_files("in", {f"s{n}.wgsl": text for n in range(4)})
    script = """
import os, random, runpy, sys
def refuse(*_): raise OSError(38, "Function not implemented")
os.fork, os.sched_getaffinity = refuse, lambda _: [0, 1]
sys.argv[1:] = ["in", "-o", "out"]
runpy.run_module("codegen", run_name="__main__")"""
    succeeds(python("-c", script))
    assert codegen.generate("in", "out", check=True).changes == {}


def test_an_input_on_another_drive(here, monkeypatch):
    def relpath(path, start=".", real=os.path.relpath):
        if ("D_" in os.path.abspath(path)) != ("D_" in os.path.abspath(start)):
            raise ValueError("path is on mount 'D:', start on mount 'C:'")
        return real(path, start)

    manifest = 'edition = "2026_pre"\ninclude = ["shaders/*.wgsl"]'
    write_files(here, {"D_/a.wgsl": "const A = 1;", "wesl.toml": manifest})
    monkeypatch.setattr(os.path, "relpath", relpath)
    assert codegen.generate(here / "D_", "out", exclude="old/**").shaders == 1
