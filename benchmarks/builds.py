"""Whole-process build times, against two tools that only reflect and write nothing."""

import importlib.util
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from .timing import duration, heading, row

HERE = Path(__file__).resolve().parent
REFLECT = HERE / "node_modules" / "wgsl_reflect"


def run(command):
    """Seconds, and the peak memory in MiB of the process or its largest worker."""
    start = time.perf_counter()
    process = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, cwd=tempfile.gettempdir()
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    if status:
        raise SystemExit(f"failed: {command}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def generate(shaders, output):
    return [sys.executable, "-m", "codegen", shaders, "-o", output]


def medians(commands, turns=11):
    """Of each of `commands(turn)`, by name. They run in turns, and in order."""
    times = {}
    for turn in range(turns):
        for name, command in commands(turn).items():
            times.setdefault(name, []).append(run(command)[0])
    return {name: statistics.median(found) for name, found in times.items()}


def against_peers(shaders, scratch):
    peers = {}
    if REFLECT.exists() and shutil.which("node"):
        peers["wgsl_reflect"] = ["node", HERE / "wgsl_reflect.mjs", REFLECT, shaders]
    else:
        print(
            "wgsl_reflect is left out: it needs node, and `npm install` in benchmarks/"
        )
    if importlib.util.find_spec("wesl"):
        peers["wesl-py"] = [sys.executable, HERE / "wesl_peer.py", shaders]
    else:
        print("wesl-py is left out: it needs Python 3.12")

    def commands(turn):
        ours = generate(shaders, scratch / f"out{turn}")
        return {"full": ours, "again": ours, **peers}

    median = medians(commands)
    for work, ours, peer, target in (
        ("full build", "full", "wgsl_reflect", 1.1),
        ("full build", "full", "wesl-py", 2),
        ("nothing changed", "again", "wesl-py", 3.3),
    ):
        rival = {peer: median[peer]} if peer in peers else {}
        row(work, median[ours], rival, rival and target)


def wesl_against_wgsl(scratch):
    """One project in both languages: 100 shaders that each import 3 of 10 files."""
    body = (HERE.parent / "samples" / "shaders" / "particles.wgsl").read_text()
    imports = {
        "wgsl": "#import lib/l{0}\n",
        "wesl": "import package::lib::l{0}::L{0};\n",
    }
    for language, line in imports.items():
        folder = scratch / language
        (folder / "lib").mkdir(parents=True)
        for n in range(10):
            text = f"struct L{n} {{ a: vec3f, b: mat4x4f }}\n"
            (folder / "lib" / f"l{n}.{language}").write_text(text)
        for n in range(100):
            used = [(n + step) % 10 for step in range(3)]
            members = ", ".join(f"m{each}: L{each}" for each in used)
            text = f"{''.join(map(line.format, used))}struct S {{ {members} }}\n{body}"
            (folder / f"s{n}.{language}").write_text(text)
    (scratch / "wesl" / "wesl.toml").write_text('edition = "2026_pre"\nroot = "."\n')
    median = medians(
        lambda turn: {
            (state, language): generate(
                scratch / language, scratch / f"{language}{turn}"
            )
            for state in ("full", "again")
            for language in imports
        }
    )
    for work, state, target in (
        ("WESL, full build", "full", None),
        ("WESL, nothing changed", "again", 1 / 1.5),
    ):
        row(work, median[state, "wesl"], {"as WGSL": median[state, "wgsl"]}, target)


def wesl_chains(scratch):
    for count in (100, 1000):
        calls = (f"fn f{n + 1}() -> u32 {{ return f{n}(); }}\n" for n in range(count))
        text = "fn f0() -> u32 { return 1; }\n" + "".join(calls)
        (scratch / f"chain{count}.wesl").write_text(text)
    median = medians(
        lambda turn: {
            count: generate(
                scratch / f"chain{count}.wesl", scratch / f"c{count}_{turn}"
            )
            for count in (100, 1000)
        },
        turns=5,
    )
    row("WESL, a chain of 1,000 functions", median[1000], {"one of 100": median[100]})


def watching(shaders, scratch):
    edited = min(shaders.rglob("*.wgsl"))
    original, delays = edited.read_bytes(), []
    command = [*generate(shaders, scratch / "watched"), "--watch"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, cwd=scratch
    ) as process:
        while "watching" not in process.stdout.readline():
            pass
        for turn in range(21):
            time.sleep(0.2)
            start = time.perf_counter()
            edited.write_bytes(original + b"\nstruct Edit%d { x: f32 }\n" % turn)
            process.stdout.readline()
            delays.append(time.perf_counter() - start)
        process.terminate()
    edited.write_bytes(original)
    print(
        f"--watch, from saving a file to its new module: {duration(statistics.median(delays))}"
    )


def scaling(shaders, scratch):
    for copy in range(10):
        shutil.copytree(shaders, scratch / "tenfold" / f"copy{copy}")
    cases = {"the folder": shaders, "ten copies": scratch / "tenfold"}
    for count in (500, 5000):
        path = cases[f"{count} structs in one file"] = scratch / f"structs{count}.wgsl"
        members = "{ a: vec3f, b: f32, m: mat4x4f, n: array<u32, 4> }"
        path.write_text("".join(f"struct S{i} {members}\n" for i in range(count)))
    for number, (name, source) in enumerate(cases.items()):
        seconds, memory = min(
            run(generate(source, scratch / f"s{number}_{i}")) for i in range(3)
        )
        print(f"{name}: {duration(seconds)}, {memory:.0f} MiB")


def main(arguments):
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        shaders = scratch / "shaders"
        if arguments.shaders:
            shutil.copytree(arguments.shaders, shaders, copy_function=shutil.copyfile)
            for path in (shaders, *shaders.rglob("*")):
                path.chmod(0o755)
        else:
            for copy in range(50):
                shutil.copytree(
                    HERE.parent / "samples" / "shaders", shaders / f"part{copy}"
                )
        heading(
            f"Builds ({len([*shaders.rglob('*.wgsl')])} files, {os.cpu_count()} cores)"
        )
        against_peers(shaders, scratch)
        if importlib.util.find_spec("wesl"):
            wesl_against_wgsl(scratch)
            wesl_chains(scratch)
        watching(shaders, scratch)
        scaling(shaders, scratch)
