"""The two forms of output: on the installed runtime, and standalone."""

import tomllib
from pathlib import Path

import pytest
from checkers import mypy_errors, pyright_errors
from support import ROOT, SAMPLES, cli, python, succeeds, tree, write_files

import codegen
from codegen.runtime import packages
from codegen.seal import seal

A = {"in/a.wgsl": "struct A { x: f32 }"}
FLAGS = {"installed": [], "standalone": ["--standalone"]}
SWITCHES = [("installed", "standalone"), ("standalone", "installed")]


def build(form, output="out", *more):
    return cli("in", "-o", output, *FLAGS[form], *more)


def entries(folder):
    """With the folders, which `tree` leaves out."""
    paths = (path.relative_to(folder) for path in Path(folder).rglob("*"))
    return {path for path in paths if path.parts[0] != "__pycache__"}


def test_the_output_is_little_more_than_the_bindings(here):
    codegen.generate(SAMPLES, "out")
    files = tree("out")
    assert len(files) <= 10
    assert sum(data.count(b"\n") for data in files.values()) <= 1300


@pytest.mark.parametrize("debug", [False, True])
def test_importing_loads_nothing_of_the_generator(here, debug):
    codegen.generate(SAMPLES, "out", debug=debug)
    script = "import sys, out.particles, out.scene; print(*sys.modules)"
    loaded = succeeds(python("-c", script)).split()
    parts = {name.split(".")[1] for name in loaded if name.startswith("codegen.")}
    assert parts == {"runtime"}
    assert not {"lark", "jinja2", "black", "wgpu"} & {*loaded}


def test_importing_leaves_out_what_only_a_device_needs(here):
    codegen.generate(SAMPLES, "out")
    script = "import sys, out.particles, out.shadows; print(*sys.modules)"
    loaded = {name.split(".")[-1] for name in succeeds(python("-c", script)).split()}
    assert {"compute", "render", "handles"} <= loaded
    assert not {"texture", "attachments", "planner", "guard", "submitter"} & loaded


def test_a_build_loads_no_numpy(here):
    script = f"""import sys, codegen
codegen.generate({str(SAMPLES)!r}, "out")
print("numpy" in sys.modules)"""
    assert succeeds(python("-c", script)) == "False\n"


def test_packages_have_one_class_of_each_sort(package):
    first, second = (package(A)("gpu") for _ in range(2))
    assert first is not second and first.Buffer is second.Buffer
    assert first.ShaderWarning is codegen.ShaderWarning
    assert first.ShaderError is codegen.ShaderError


MIXING = """
import codegen.runtime.gpu
from one import gpu, particles
from two import gpu as other, particles as sim

def use(group: particles.Group0) -> None:
    ours: gpu.Buffer[particles.Params] = group.params
    theirs: other.Buffer[particles.Params] = ours
    installed: codegen.runtime.gpu.Buffer[particles.Params] = theirs
    wrong: other.Buffer[sim.State] = installed
"""


@pytest.mark.parametrize("errors_in", [mypy_errors, pyright_errors])
def test_checkers_see_one_buffer_type(here, errors_in):
    for name in "one", "two":
        codegen.generate(SAMPLES / "particles.wgsl", name)
    write_files(here, {"user.py": MIXING})
    found = errors_in(here, "user.py", "one")
    assert [(Path(file).name, int(line)) for file, line, _ in found] == [
        ("user.py", 10)
    ]


@pytest.mark.parametrize(("first", "then"), SWITCHES)
def test_a_build_over_the_other_form_leaves_nothing_behind(here, first, then):
    write_files(here, A)
    succeeds(build(first))
    succeeds(python("-c", "import out.a, out.gpu"))  # for its bytecode
    before = tree("out")
    assert build(then, "out", "--check").returncode == 1 and tree("out") == before
    succeeds(build(then))
    succeeds(build(then, "out", "--check"))
    succeeds(build(then, "clean"))
    assert tree("out") == tree("clean") and entries("out") == entries("clean")


@pytest.mark.parametrize("form", FLAGS)
def test_a_build_over_release_0_3_leaves_nothing_behind(here, form):
    write_files(here, A)
    paths = "_runtime_errors.py", "_runtime/__init__.py", "_runtime/gpu/old.py", "a.py"
    write_files("out", {path: seal(path, "x = 1\n") for path in paths})
    succeeds(build(form))
    succeeds(build(form, "clean"))
    assert tree("out") == tree("clean") and entries("out") == entries("clean")


@pytest.mark.parametrize(
    ("first", "then", "path"),
    [
        ("installed", "standalone", "_runtime.py"),
        ("standalone", "installed", "_runtime/__init__.py"),
        ("standalone", "installed", "_runtime/codecs/base.py"),
    ],
)
def test_an_edit_of_the_other_forms_runtime_is_kept(here, first, then, path):
    write_files(here, A)
    succeeds(build(first))
    edited = tree("out")[path] + b"raise SystemExit('mine')\n"
    write_files("out", {path: edited})
    assert f"its text is kept in out/{path}.edited" in succeeds(build(then))
    succeeds(build(then, "clean"))
    assert tree("out") == tree("clean") | {f"{path}.edited": edited}
    succeeds(python("-c", "import out.a"))
    succeeds(build(then, "out", "--check"))


def test_each_way_of_asking_gives_the_same_standalone_package(here):
    table = '[tool.wgsl-codegen]\ninputs = ["in"]\noutput = "stored"\nstandalone = true'
    write_files(here, A)
    succeeds(build("standalone"))
    codegen.generate("in", "called", standalone=True)
    write_files(here, {"pyproject.toml": table})
    succeeds(cli())
    assert tree("out") == tree("called") == tree("stored")
    assert "_runtime/interface.py" in tree("out")


def test_single_shaders_cannot_be_standalone(here):
    write_files(here, A)
    with pytest.raises(codegen.UsageError, match="unknown key `standalone`"):
        codegen.generate("in", "out", shaders=[{"files": "a.wgsl", "standalone": True}])


@pytest.mark.parametrize("module", ["a", "gpu"])
@pytest.mark.parametrize("interface", [0, packages.INTERFACE + 1])
def test_an_interface_that_is_not_served_is_refused(here, module, interface):
    write_files(here, A)
    succeeds(build("installed"))
    stated = f'interface={packages.INTERFACE}, version="{packages.VERSION}"'
    text = Path("out/_runtime.py").read_text()
    other = text.replace(stated, f'interface={interface}, version="7.7.7"')
    write_files("out", {"_runtime.py": other})
    error = python("-c", f"import out.{module}").stderr.splitlines()[-1]
    assert error.startswith("ImportError: out was generated by wgsl-codegen 7.7.7")
    assert f"installed wgsl-codegen {packages.VERSION}" in error
    assert error.endswith(f"python -m codegen SHADERS -o {here / 'out'}")


@pytest.mark.parametrize("module", ["a", "gpu"])
def test_a_missing_runtime_is_named_with_both_ways_out(here, module):
    write_files(here, A)
    succeeds(build("installed"))
    write_files(here, {"codegen.py": "# Another project's."})
    error = python("-c", f"import out.{module}").stderr.splitlines()[-1]
    assert error.startswith("ImportError: out needs wgsl-codegen")
    assert "--standalone" in error


def test_the_version_is_the_projects():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert codegen.__version__ == project["version"]
    assert succeeds(cli("--version")) == f"wgsl-codegen {project['version']}\n"
