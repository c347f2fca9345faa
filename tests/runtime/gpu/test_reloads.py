"""After a reload, new objects have the new text, and old ones are right or refused."""

import pytest
from support import python, succeeds

START = '''
import importlib, os, pathlib, pytest, wgpu, codegen
TEXT = """struct P { dt: f32, mass: f32 }
@group(0) @binding(0) var<uniform> p: P;
@group(0) @binding(1) var<storage, read_write> out: f32;
@compute @workgroup_size(1) fn main() { out = p.dt * 1.0; }"""
builds = 0
def build(old, new):
    global builds
    pathlib.Path("k.wgsl").write_text(TEXT.replace(old, new))
    codegen.generate("k.wgsl", "gen")
    os.utime("gen/k.py", (builds := builds + 10,) * 2)
def run(pipeline, group):
    pipeline.run(group, threads=1)
    return group.out.read()
build("", "")
d = wgpu.utils.get_default_device()
'''
OLD = """
from gen import k
from gen.k import P, main
value, items = P(dt=2, mass=500), P.from_columns(dt=[2], mass=500)
element, group, pipeline = items[0], k.Group0(d, p=value, out=0), main.pipeline(d)
packed = value.pack()
"""
STILL_RIGHT = """
assert value.pack() == items.pack() == element.pack() == packed == P(dt=2, mass=500).pack()
assert items.dt[0] == element.dt == group.p.read().dt == P.unpack(packed).dt == 2
assert run(pipeline, group) == 2
with pytest.raises(ValueError, match="Take it from gen.k again"):
    main.pipeline(d)
"""
NEW_BODY = "assert run(k.main.pipeline(d), group) == 20"
NEW_LAYOUT = """
assert run(k.main.pipeline(d), k.Group0(d, p=k.P(dt=3), out=0)) == 3
for use in lambda: run(k.main.pipeline(d), group), lambda: k.P.from_items(items):
    with pytest.raises(TypeError, match="layout differs"):
        use()
"""
EDITS = [
    ("1.0", "10.0", NEW_BODY),
    ("dt: f32, mass: f32", "mass: f32, dt: f32", NEW_LAYOUT),
    ("dt: f32", "drag: vec2f, dt: f32", NEW_LAYOUT),
    ("1.0", "5.0 * 2", NEW_BODY),
]
SHELLS = {
    "importlib": "def cell(code): exec(code, globals())\ndef reload(): importlib.reload(k)",
    "autoreload": """
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance(user_ns=dict(globals()))
def cell(code): shell.run_cell(code).raise_error()
def reload(): pass
cell("%load_ext autoreload\\n%autoreload 2")""",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_a_series_of_edits(here, adapter, shell):
    script = f"""{START}\n{SHELLS[shell]}
cell({OLD!r})
for old, new, check in {EDITS!r}:
    build(old, new), reload(), cell(check), cell({STILL_RIGHT!r})
"""
    result = python("-c", script, env={"IPYTHONDIR": str(here / "ipython")})
    assert "autoreload of" not in succeeds(result) + result.stderr
