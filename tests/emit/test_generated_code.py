"""Generated code passes a reviewer's tools, whatever names and text a shader has."""

import os
import re

import black
import pytest
from support import CASES, ROOT, SAMPLES, python, resolved, succeeds, tree, write_files

import codegen
from codegen.emit.module import Home, render_module

LONG = "a_rather_long_name_that_some_bundler_made_up"
HOSTILE = '''// "quoted" \\N{dash} {0} {{ x }} """ <b>&amp;</b> \x1b[31m \u202e ends in a slash \\'''
ODD_NAME = 'odd "name\\ {x} coding: rot13.wgsl'
if os.name == "nt":  # which allows fewer characters
    ODD_NAME = "odd 'name {x} coding= rot13.wgsl"
AWKWARD = {
    "names.wgsl": """enable f16;
        const float = 1.0; const rt = 2; const Final = 3; const SOURCE = 4; const dict = 1e30;
        const gpu = mat2x2h(1, 2, 3, 4); const annotations = true; const str = Light(vec3f(1));
        struct Light { np: vec3f }
        struct LightArray { Light: Light, again: array<Light, 2>, int: u32, builtins: f32 }
        struct Group0 { pack: f32, pack_: f32, raw: u32, contents: u32, len: u32, size: u32 }
        override device: f32; override vertex = 1; override bool = true;
        @group(0) @binding(0) var<uniform> raw: Group0; // codegen: dynamic
        @group(0) @binding(1) var<storage> lambda: array<LightArray>;
        @group(0) @binding(1) var<uniform> threads: mat3x3h; // codegen: dynamic
        @compute @workgroup_size(vertex * 2) fn Any() { _ = raw; _ = lambda[0]; _ = device; }
        @vertex fn render_pipeline(@location(0) in: f32) -> @builtin(position) vec4f { _ = threads; return vec4f(); }
        @fragment fn object() {}""",
    "text.wgsl": f"{HOSTILE}\nstruct S {{\n  {HOSTILE}\n  a: f32, // \"\n  /** Doc\n   * more */ b: f32, // {'word ' * 40}{'x' * 99}\n}}\n// \"\nconst C = 1; // \"\"",
    "long.wgsl": f"""struct {LONG}_Type {{ {LONG}: f32, 变量变量变量变量变量变量变量变量变量变量变量变量: vec3f }}
        @group(0) @binding(0) var<storage> {LONG}_variable: array<{LONG}_Type>;""",
    "longish.wgsl": f"""struct {LONG} {{ @size(32) a: f32, b: f32 }}
        const TABLE = array({", ".join(["vec2(1.5, 2)"] * 30)});
        @group(0) @binding(0) var<uniform> {LONG}_v: {LONG};""",
    ODD_NAME: "",
    "lone.wgsl": "var<immediate> a: f32; struct I { l: f32 }\n// a\n// SOURCE = ...\n// b\nconst A = 1;",
    "mixedCase.wgsl": "#import light\nstruct Lamp { l: Shared }",
    "lib/light.wgsl": "struct Shared { a: f32 }",
}


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    folder = tmp_path_factory.mktemp("everything")
    write_files(folder / "awkward", AWKWARD)
    write_files(
        folder,
        {
            "outside/far.wgsl": "struct Far { a: f32 }",
            "awkward/near.wgsl": "#import far",
        },
    )
    inputs = [SAMPLES, CASES / "tricky", folder / "awkward"]
    codegen.generate(inputs, folder / "app" / "gen", include=[folder / "outside"])
    codegen.generate(
        inputs, folder / "app" / "alone", include=[folder / "outside"], standalone=True
    )
    (folder / "app" / "__init__.py").touch()
    return folder


def test_black_has_nothing_to_change(everything):
    for name, data in tree(everything / "app").items():
        assert black.format_str(data.decode(), mode=black.Mode()) == data.decode(), name


@pytest.mark.parametrize("rules", [[], ["--select", "E4,E7,E9,F"]])
def test_ruff_passes(everything, rules):
    succeeds(
        python(
            "-m",
            "ruff",
            "check",
            "--isolated",
            "--no-cache",
            *rules,
            "app",
            cwd=everything,
        )
    )


USER_PROGRAM = """
import numpy as np
from app.gen import gpu, particles as sim, scene

def main(device: gpu.Device, render_pass: gpu.Pass) -> float:
    a = sim.Particle.from_columns(pos=np.zeros((4, 3)), life=1.0)
    a.life = [1, 2, 3, 4]
    a[3].life = a.pos.sum() + a[1:].vel[0, 0]
    p = sim.Params(dt=0.1, gravity=np.zeros(3), attractors=[[0, 0, 0]] * 4)
    group = sim.Group0(device, params=p, state=sim.State(particles=a))
    sim.advance.pipeline(device, WG=32).run(group, threads=4)
    each = scene.Group1(device, obj=scene.Object.zeros(2))
    each.set(render_pass, obj=1)
    print(a.lfie)  # error
    a[0].lfie = 1  # error
    a[1:].lfie = 1  # error
    sim.Particle.from_columns(lfie=1)  # error
    sim.Params(dtt=1)  # error
    sim.Params(n_attractors=1.5)  # error
    sim.Params(gravity=1.5)  # error
    print(group.state.read().alvie)  # error
    print(group.state.read().particles.lfie)  # error
    print(each.obj.read().colour)  # error
    print(gpu.Buffer(device, p).read().dtt)  # error
    sim.advance.pipeline(device, WG=1.5)  # error
    each.set(render_pass)  # error
    return sim.Params.unpack(p.pack()).gravity[1]
"""


def test_mypy_passes_and_catches_a_users_slips(everything):
    write_files(everything, {"user.py": USER_PROGRAM})
    report = python("-m", "mypy", "--strict", "app", "user.py", cwd=everything).stdout
    expected = {
        f"user.py:{n}"
        for n, line in enumerate(USER_PROGRAM.split("\n"), 1)
        if "# error" in line
    }
    assert (
        set(re.findall(r"^(.*?:\d+): error", report, re.MULTILINE)) == expected
    ), report


def test_every_standalone_module_imports_and_works_with_only_numpy(everything):
    script = """
import pkgutil, sys
sys.modules.update(dict.fromkeys(["wgpu", "codegen", "lark", "jinja2"]))
import app.alone
count = 0
for found in pkgutil.walk_packages(app.alone.__path__, "app.alone."):
    for cls in getattr(__import__(found.name, fromlist="*"), "STRUCTS", {}).values():
        if cls.layout.size:
            assert cls.from_items([cls()])[0] == cls.unpack(bytes(cls.ctype()))
            count += 1
print(count)"""
    assert int(succeeds(python("-c", script, cwd=everything))) > 100


@pytest.mark.parametrize("name", ["particles.py", "scene.py"])
def test_golden(everything, name):
    """Set UPDATE_GOLDEN=1 to accept a change, and review the diff."""
    golden, made = (
        ROOT / "tests" / "golden" / name,
        (everything / "app" / "gen" / name).read_bytes(),
    )
    if os.environ.get("UPDATE_GOLDEN"):
        golden.write_bytes(made)
    assert made.decode() == golden.read_text("utf-8")


def test_text_stays_text():
    m = codegen.loads(AWKWARD["text.wgsl"])
    assert AWKWARD["text.wgsl"] == m.SOURCE and m.S.__doc__.strip() == HOSTILE[3:]


def test_names_keep_their_spelling_where_they_can():
    m = codegen.loads(AWKWARD["names.wgsl"])
    assert (m.float, m.rt, m.SOURCE_, m.str.np) == (1.0, 2, 4, (1, 1, 1))
    assert (
        m.STRUCTS["Group0"] is m.Group0_
        and m.Group0_(pack__=1, pack_=2).pack()[:8] == b"\0\0\x80?\0\0\0@"
    )
    assert m.Group0_.dtype.names[:3] == ("pack", "pack_", "raw")
    assert m.LightArray.from_columns(int=[1], Light=m.str).Light.np.tolist() == [
        [1, 1, 1]
    ]


def test_comments_become_documentation(package):
    module = package(
        {
            "a.wgsl": "// Licence\n\n/// A lamp.\nstruct L { // Small.\n  // Above.\n  a: f32, // Beside.\n  b: f32,\n}"
        }
    )("a")
    with open(module.__file__, encoding="utf-8") as file:
        text = file.read()
    assert module.L.__doc__.split() == ["A", "lamp.", "Small."]
    assert (
        'align=4)\n    """Above.\n    Beside.\n    """\n    b: rt.Float = rt.member(rt.f32, "float32", align=4)\n\n'
        in text
    )


def test_the_users_black_settings_apply(here):
    write_files(here, {"pyproject.toml": "[tool.black]\nline-length = 60"})
    codegen.generate(SAMPLES, "gen")
    text = (here / "gen" / "scene.py").read_text()
    assert black.format_str(text, mode=black.Mode(line_length=60)) == text
    (here / "pyproject.toml").unlink()
    assert codegen.generate(SAMPLES, "gen").changes == {
        "particles.py": "stale",
        "scan.py": "stale",
        "scene.py": "stale",
        "shadows.py": "stale",
        "tone.py": "stale",
    }


@pytest.mark.parametrize("length", range(10, 90, 6))
def test_black_has_nothing_to_change_however_long_the_names(length):
    S, T, m, v, o, f = (letter * length for letter in "STmvof")
    source = f"""struct {S} {{ @location(0) {m}: vec3f }}
        struct {T} {{ one: {S}, {m}: {S}, few: array<{S}, 2>, {m}s: array<{S}, 2> }}
        const {m} = array({S}(vec3f(1)), {S}(vec3f(2))); override {o} = 1u;
        @group(0) @binding(0) var<storage> {v}: array<{T}>;
        @group(0) @binding(1) var<uniform> {v}d: {S}; // codegen: dynamic
        @group(0) @binding(2) var<uniform> {v}u: {T};
        @group(1) @binding(0) var {v}t: texture_2d<f32>;
        @compute @workgroup_size({o}) fn {f}() {{ _ = {v}[0]; _ = {v}d; }}
        @vertex fn {f}v(s: {S}) -> @builtin(position) vec4f {{ return vec4f(); }}"""
    for half in source, source.partition("const")[0]:
        model = resolved(half)
        borrowed = {model.structs[0]: Home(("_shared", f), S, f"{S}Array", "stamp")}
        text = render_module(model, "a.py", [], {} if half is source else borrowed, {})
        assert black.format_str(text, mode=black.Mode()) == text
