"""--verify."""

import re

import pytest
from support import CASES, SAMPLES, cli, only_in_ci, python, succeeds, write_files


def test_verify_names_the_adapter_and_what_it_could_not_check(adapter):
    printed = succeeds(
        cli(SAMPLES, CASES / "tricky" / "uniform_standard_layout.wgsl", "--verify")
    )
    assert printed.startswith(f"adapter: {adapter.info['device']}")
    assert "not verified: S: wgpu lacks a feature" in printed
    assert printed.endswith("11 structs verified, 0 wrong, 4 not verified\n")


def test_verify_catches_opengl(here):
    shaders = {
        "a.wgsl": "struct S { @size(32) a: f32, b: f32 } struct Fine { a: vec3f, b: f32 }",
        "h.wgsl": "enable f16; struct H { h: f16 }",
    }
    write_files("in", shaders)
    result = cli("in", "--verify", env={"WGPU_BACKEND_TYPE": "OpenGL"})
    if "no GPU adapter" in result.stdout:
        only_in_ci("needs an OpenGL driver")
    assert result.returncode == 1 and "(OpenGL)" in result.stdout
    assert (
        "in/a.wgsl: mismatch: S.b: offset 32 in Python, but 4 on the GPU"
        in result.stdout
    )
    assert (
        "H: the adapter lacks shader-f16" in result.stdout
        and "1 struct verified" in result.stdout
    )


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("let x = nope;", "nope"),
        ("var x = 1u; x = sin(x);", "sin"),
        ("if 1 {}", "condition"),
    ],
)
def test_verify_points_at_an_error_in_an_imported_function(here, statement, cause):
    library = f"// A library.\n\nfn f() {{\n  {statement}\n}}"
    main = "struct S { a: f32 }\nconst A = 1;\n#import lib\n"
    write_files(here, {"a.wgsl": main, "lib.wgsl": library})
    result = cli("a.wgsl", "--verify")
    assert result.returncode == 1 and cause in result.stdout.lower()
    found = re.search(
        r"a.wgsl: does not compile: lib.wgsl:(\d): error: .*\n  \1 \| (.*)",
        result.stdout,
    )
    assert found and found[2] == library.split("\n")[int(found[1]) - 1], result.stdout
    assert found[1] == "4" or cause == "condition"  # naga knows only its function
    assert result.stdout.endswith("1 not verified; 1 shader did not compile\n")


@pytest.mark.parametrize(
    ("sabotage", "advice"),
    [
        ("sys.modules['wgpu'] = None", "pip install wgpu"),
        (
            "os.environ['WGPU_BACKEND_TYPE'] = 'Metal' if sys.platform == 'win32' else 'D3D12'",
            "mesa-vulkan-drivers",
        ),
    ],
)
def test_verify_without_an_adapter_gives_advice(sabotage, advice):
    result = python(
        "-c",
        f"import os, sys, codegen.cli; {sabotage}; sys.exit(codegen.cli.main())",
        SAMPLES,
        "--verify",
    )
    assert (
        result.returncode == 1
        and advice in result.stdout
        and "Traceback" not in result.stderr
    )
