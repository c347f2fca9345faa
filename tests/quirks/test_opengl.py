from support import only_in_ci, python, succeeds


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
    result = python("-c", script, env={"WGPU_BACKEND_TYPE": "OpenGL"})
    if "No suitable" in result.stderr:
        only_in_ci("needs an OpenGL driver")
    size, matrix, *others = succeeds(result).splitlines()
    assert (
        "puts S.b at 4, not 32" in size
        and "16 bytes apart, not 8" in matrix
        and others == ["accepted"] * 2
    )
