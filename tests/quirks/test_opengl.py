import json

import pytest
import texture_cases
from support import only_in_ci, python, succeeds


def on_opengl(*arguments):
    result = python(*arguments, env={"WGPU_BACKEND_TYPE": "OpenGL"})
    if "No suitable" in result.stderr:
        only_in_ci("needs an OpenGL driver")
    return succeeds(result)


def test_opengl_refuses_just_what_it_would_misread():
    script = """
import codegen, wgpu
device = wgpu.gpu.request_adapter_sync().request_device_sync()
for space, members in [
    ("storage", "@size(32) a: f32, b: f32"), ("uniform", "m: mat3x2f"),
    ("storage", "m: mat3x2f"), ("uniform", "@size(16) a: vec3f, @align(16) b: vec4f"),
]:
    m = codegen.loads(f"struct S {{ {members} }} @group(0) @binding(0) var<{space}> s: S;")
    try:
        print(m.Group0(device, s=m.S()) and "accepted")
    except ValueError as error:
        print(error)"""
    size, matrix, *others = on_opengl("-c", script).splitlines()
    assert (
        "puts S.b at 4, not 32" in size
        and "16 bytes apart, not 8" in matrix
        and others == ["accepted"] * 2
    )


def test_opengl_takes_float_images():
    script = """import numpy as np, wgpu
from codegen.runtime import gpu
device = wgpu.gpu.request_adapter_sync().request_device_sync()
print([gpu.Texture(device, np.ones((4, 4, n), 'f4')).read().sum().item() for n in (1, 2, 4)])"""
    assert on_opengl("-c", script).endswith("[16.0, 32.0, 64.0]\n")


@pytest.mark.parametrize("name", texture_cases.CASES)
def test_each_use_of_a_texture_is_right_elsewhere(device, name):
    assert texture_cases.CASES[name](device)


def outcomes(*arguments):
    return json.loads(on_opengl(texture_cases.__file__, *arguments).splitlines()[-1])


def test_opengl_gives_the_right_texels_or_refuses():
    right = texture_cases.RIGHT_ON_OPENGL | texture_cases.MENDED_ON_OPENGL
    assert outcomes() == {
        name: "right" if name in right else "refused" for name in texture_cases.CASES
    }


def test_what_opengl_refuses_would_be_wrong():
    found = outcomes("unchecked")
    assert [n for n in texture_cases.WRONG_ON_OPENGL if found[n] != "wrong"] == []
