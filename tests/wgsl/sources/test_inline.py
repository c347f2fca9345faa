"""Shaders in the strings of Python files."""

import importlib
from pathlib import Path

import pytest
from support import cli, succeeds, tree, write_files

import codegen

APP = '''"""Use @vertex fn main() here, and struct Doc { a: f32 }."""
raise SystemExit("this file must not run")
PROSE = "a struct {or two}, with @compute shaders"
GLSL = """#version 450
struct Light { vec3 color; float watts; };"""
COMMON = r"""
struct Params { gain: f32 } // \\d
"""
_body: str = f"""
@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage, read_write> out: array<{scalar}>;
const n = {n}u * 2;
@compute @workgroup_size({n}) fn main(@builtin(local_invocation_index) i: u32) {{
    out[i] = p.gain * f32(n);
}}"""
shader = COMMON + "\\n" + _body
if __name__ == "__main__":
    guarded = ("struct G {\\n"
               "  a: u32 }")
def function():
    local = "struct L { a: u32 }"
class Class:
    member = "struct M { a: u32 }"
'''
VALUES = {"n": 2, "scalar": "f32"}


def test_each_shader_string_is_a_module(here, device):
    write_files(here, {"app.py": APP})
    said = succeeds(cli("app.py", "-o", "inline", "-Dn=2", "-Dscalar=f32"))
    assert "no module for app.py:_body" in said
    names = {"__init__.py", "COMMON.py", "shader.py", "guarded.py"}
    assert set(tree("inline/app")) == names
    importlib.invalidate_caches()
    shader = importlib.import_module("inline.app.shader")
    group = shader.Group0(device, p=shader.Params(gain=0.5), out=[0, 0, 0])
    shader.main.pipeline(device).run(group, workgroups=1)
    assert list(group.out.read()) == [2, 2, 0]
    assert shader.SOURCE == codegen.load("app.py", define=VALUES).shader.SOURCE


def test_a_field_is_also_a_value_for_imported_files(here):
    text = 's = f"#import lib\\nstruct S {{ a: array<f32, {n}>, b: array<f32, n> }}"'
    write_files(here, {"app.py": text, "lib.wgsl": "const n = 1;"})
    assert codegen.load("app.py", define={"n": 3}).s.S.layout.size == 24


def test_a_field_keeps_its_value_whole(here):
    text = 's = f"const A = {n} * 2; const B = {k}u; struct S {{ a: {t} }}"'
    write_files(here, {"app.py": text})
    s = codegen.load("app.py", define={"n": "1 + 2", "k": 4, "t": "vec2<f32>"}).s
    assert (s.A, s.B, s.S.layout.size) == (6, 4, 8)


def test_folders_are_not_searched_for_python(here):
    write_files("in", {"app.py": APP, "a.wgsl": "", "plain.py": "x = 1"})
    assert codegen.generate(["in", "in/plain.py"], "out").shaders == 1
    with pytest.raises(codegen.UsageError, match="no shader, as a file or as a string"):
        codegen.generate("in/plain.py", "other")


def test_options_for_one_string(here):
    text = 'a = "#import lib\\nstruct A { l: L, b: array<f32, @N@> }"\nb = f"struct B {{ b: {x.y} }}"'
    write_files(here, {"app.py": text, "lib.wgsl": "struct L { a: f32 }"})
    options = {
        "files": "app.py:a",
        "preprocess": lambda text, _: text.replace("@N@", "2"),
    }
    codegen.generate("app.py", "out", exclude="app.py:b", shaders=[options])
    assert set(tree("out/app")) == {"__init__.py", "a.py"}
    assert "array<f32, 2>" in Path("out/app/a.py").read_text()


@pytest.mark.parametrize(
    ("text", "line", "column", "words"),
    [
        ('é = 1; s = """struct S { é: oops }"""', 1, 29, "unknown type"),
        (
            '\ns = """\\\nstruct S {\n  a: f32, // \\t\n  b: oops }"""',
            5,
            6,
            "unknown type",
        ),
        (
            's = f"""\nstruct S {{\n  a: array<f32, {n}>,\n  b: oops,\n}}"""',
            4,
            6,
            "unknown type",
        ),
        ('s = (\n  "struct S {\\n"\n  "  b: oops,\\n"\n  "}"\n)', 3, 9, "unknown type"),
        (
            'a = "struct A { a: f32 }"\n\nb = a + " struct B { b: oops }"',
            3,
            25,
            "unknown type",
        ),
        ('s = f"""\nstruct S {{ a: {t} }}"""', 2, 16, "give one with -D t=VALUE"),
        ('s = f"""\nstruct S {{ a: {n}, b: {t[0]} }}"""', 2, 24, "never run"),
        ('s = f"struct S {{ a: array<f32, {n:d}> }}"', 1, 33, "never run"),
        ('s = "struct A { a: f32 }"\ns = "struct B { a: f32 }"', 2, 1, "second shader"),
        ('s = "struct A { a: f32 }"\nif x:\n    s += more()', 3, 5, "extended later"),
        ('s = "struct A { a: f32 }"\ns = s.replace("f", "u")', 2, 1, "assigned again"),
        ('s = "struct A { a: f32 }"\ns = s + "const N = 1;"', 2, 1, "assigned again"),
        ('s = "struct A { a: f32 }"\ndef (', 2, 5, "Python cannot read"),
    ],
)
def test_errors_point_into_the_python_file(here, text, line, column, words):
    write_files(here, {"app.py": text})
    with pytest.raises(codegen.ShaderError) as caught:
        codegen.load("app.py", define={"n": 2} if "{n}" in text else {})
    (error,) = caught.value.diagnostics
    assert (error.path, error.line, error.column) == ("app.py", line, column)
    assert words in error.message


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("# a comment", "# coding: cp1252").encode("cp1252"),
    ],
)
def test_python_files_as_they_are_saved(here, save):
    text = '# a comment\npattern = "\\d"\ns = """\nstruct Größe { a: f32 }\n"""\n'
    write_files(here, {"clean/app.py": text, "saved/app.py": save(text)})
    codegen.generate("clean/app.py", "one")
    codegen.generate("saved/app.py", "two")
    assert tree("one") == tree("two")


def test_preprocess_repeats_a_later_assignment(here):
    write_files(
        here, {"app.py": 's = "struct A { a: T }"\ns = s.replace("T", "vec2f")'}
    )
    app = codegen.load("app.py", preprocess=lambda text, _: text.replace("T", "vec2f"))
    assert app.s.A.layout.size == 8


SHADER = "s = 'struct A { x: f32 }'\n"


@pytest.mark.parametrize(
    "code",
    [
        SHADER + "s, n = s.upper(), 1",
        SHADER + "[a, *s] = 'ab'",
        SHADER + "for s in ['']: pass",
        SHADER + "with open('f') as s: pass",
        SHADER + "print([(s := x) for x in 'a'])",
        SHADER + "from other import s",
        SHADER + "import other as s",
        SHADER + "def s(): pass",
        SHADER + "try: pass\nexcept OSError as s: pass",
        SHADER + "match 1:\n case [*s]: pass",
        SHADER + "match 1:\n case {**s}: pass",
        SHADER + "class C:\n def f(self):\n  global s\n  s += ''",
        "try: from custom import s\nexcept ImportError: " + SHADER,
        "s = 'const N = 1;'\nt = s + 'struct B { x: f32 }'\nfor s in 'a': pass",
        "def setup():\n global s\n s = ''\n" + SHADER,
    ],
)
def test_any_later_assignment_is_noticed(here, code):
    write_files(here, {"app.py": code})
    with pytest.raises(codegen.ShaderError, match="`s` is assigned again"):
        codegen.load("app.py")


@pytest.mark.parametrize(
    "code",
    [
        "s = None\n" + SHADER,
        "s: str\n" + SHADER + "s: str",
        SHADER + "print([s for s in 'ab'], lambda s: (s := 1))",
        SHADER + "def f(s):\n s = 1\nclass C:\n s = 2",
        SHADER + "def f():\n global s\n print(s)",
    ],
)
def test_a_namesake_in_another_scope_is_no_assignment(here, code):
    write_files(here, {"app.py": code})
    assert codegen.load("app.py").s.A.layout.size == 4


def test_the_build_names_the_strings_that_it_does_not_read(here):
    hidden = '''class Blur:
    """Like `struct Doc { a: f32 }`."""
    code = "struct A { a: f32 }"
    def make(self, n):
        return compile(f"struct B {{ b: array<f32, {n}> }}", "no shader")
'''
    for top, stream in ("", "stderr"), ('top = "struct C { c: f32 }"', "stdout"):
        write_files(here, {"app.py": hidden + top})
        said = getattr(cli("app.py", "-o", "out"), stream)
        assert "(app.py:3, app.py:5)" in said and "codegen.loads" in said
