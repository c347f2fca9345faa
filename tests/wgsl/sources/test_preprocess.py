"""`preprocess`, and the way back from what it made to what was written."""

import sys
from pathlib import Path

import jinja2
import pytest
from support import cli, errors, python, succeeds, tree, with_slashes, write_files

import codegen


def test_it_sees_each_file_once_before_any_directive(package, here):
    seen = []

    def render(text, path):
        seen.append(with_slashes(path))
        return text.replace("#INSERT", "#import").replace("@N@", "3") + "\r\n"

    write_files(
        here, {"lib/l.wgsl": "\ufeffconst L = @N@;\r\n", "p.wgsl": "const P = @N@;"}
    )
    files = {
        "a.wgsl": "#INSERT l\n#INSERT b\nconst A = L + P + B;",
        "b.wgsl": "const B = @N@;",
    }
    a = package(files, preprocess=render, include="lib", prelude="p.wgsl")("a")
    assert a.A == 9 and "\r" not in a.SOURCE
    assert sorted(seen) == ["lib/l.wgsl", "p.wgsl", "shaders/a.wgsl", "shaders/b.wgsl"]
    assert codegen.loads("const A = @N@;", preprocess=render).A == 3
    assert codegen.load("p.wgsl", preprocess=render).P == 3


def test_a_file_with_a_neighbour_and_data_is_never_stale(here):
    tool = """import pathlib, neighbour
def render(text, path):
    return text.replace("@N@", pathlib.Path(__file__).with_name("n").read_text() + neighbour.ZERO)"""
    table = 'inputs = ["in"]\noutput = "out"\npreprocess = "tools/s.py:render"'
    write_files(
        here,
        {
            "pyproject.toml": f"[tool.wgsl-codegen]\n{table}",
            "tools/s.py": tool,
            "tools/neighbour.py": "ZERO = '0'",
            "tools/n": "1",
            "in/a.wgsl": "const N = @N@;",
        },
    )
    succeeds(cli(cwd="in"))
    succeeds(cli("--check"))
    write_files(here, {"tools/n": "2"})
    assert cli("--check").returncode == 1
    succeeds(cli())
    assert succeeds(python("-c", "from out.a import N; print(N)")) == "20\n"


@pytest.mark.parametrize("failure", ["{}['key']", "exit(0)"])
def test_one_that_raises_shows_its_own_traceback(here, failure):
    tool = f"def render(text, path):\n    return text if 'a' in path else {failure}"
    write_files(here, {"t.py": tool, "in/a.wgsl": "const A = 1;"})
    command = ("-m", "codegen", "in", "-o", "out", "--preprocess", "t.py:render")
    succeeds(python(*command))
    before = tree("out")
    write_files("in", {"a.wgsl": "const A = 2;", "b.wgsl": ""})
    result = python(*command)
    assert result.returncode == 1 and tree("out") == before
    assert with_slashes(result.stderr).startswith(
        "in/b.wgsl:1:1: error: preprocess raised"
    )
    assert 't.py", line 2, in render' in result.stderr
    assert "preprocess.py" not in result.stderr


def test_one_that_returns_nothing():
    (error,) = errors("", preprocess=lambda text, path: None)
    assert "returned NoneType, not str" in error.message


@pytest.mark.parametrize(
    ("given", "status", "words"),
    [
        ("t.py", 2, "FILE:FUNCTION"),
        ("none.py:render", 2, "none.py does not exist"),
        ("t.py:rendre", 2, "did you mean `render`"),
        ("broken.py:render", 1, "No module named 'nowhere'"),
    ],
)
def test_a_wrong_function(here, given, status, words):
    write_files(
        here, {"t.py": "def render(): ...", "broken.py": "import nowhere", "a.wgsl": ""}
    )
    result = python("-m", "codegen", "a.wgsl", "-o", "out", "--preprocess", given)
    assert result.returncode == status and words in result.stderr
    assert not Path("out").exists()


TEMPLATE = """{% if false %}
dropped
dropped
{% endif %}
struct S {
{% for name in "ab" %}
    {{ name }}_member: array<f32, 2>,
{% endfor %}
    last: array<{{ scalar }}, {{ 1 + 1 }}>, other: f32,
}
"""


@pytest.mark.parametrize(
    ("text", "scalar", "places"),
    [
        (TEMPLATE.replace("other: f32", "other: oops"), "f32", {(9, 52)}),
        (TEMPLATE.replace("array<f32", "array<oops"), "f32", {(7, 30)}),
        (TEMPLATE, "oops", {(9, 17)}),
    ],
)
def test_errors_point_into_the_template(text, scalar, places):
    def render(text, path):
        return jinja2.Template(text, trim_blocks=True).render(scalar=scalar)

    found = errors(text, preprocess=render)
    assert {(error.line, error.column) for error in found} == places
    assert all("this became" in e.message and "{{" in e.excerpt for e in found)


@pytest.mark.parametrize("where", ["import settings\n%s", "%s import settings;"])
def test_each_file_has_its_own_current_helpers(here, monkeypatch, where):
    tool = where % "def r(text, path):" + " return text.replace('@N@', settings.N)"
    files = {"m.wgsl": "const N = @N@;", "settings.py": "N = 'of the program'"}
    write_files(here, files | {"a/pre.py": tool, "b/pre.py": tool})
    monkeypatch.setitem(sys.modules, "settings", own := __import__("settings"))
    for folder, number in ("a", 1), ("b", 2), ("a", 3):
        write_files(folder, {"settings.py": f"N = '{number}'"})
        assert number == codegen.load("m.wgsl", preprocess=f"{folder}/pre.py:r").N
    assert sys.modules["settings"] is own


def test_a_helper_from_elsewhere_is_read_afresh(here, monkeypatch):
    monkeypatch.syspath_prepend(here / "elsewhere")
    tool = "import far, sys\nsys.path.pop(0)\ndef r(text, path): return far.TEXT"
    write_files(here, {"app/pre.py": tool})
    monkeypatch.chdir("app")
    for number in 1, 2:
        write_files(here, {"elsewhere/far.py": f"TEXT = 'const N = {number};'"})
        assert number == codegen.loads("", preprocess="pre.py:r").N
