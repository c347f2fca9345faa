import functools
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import wgpu

import codegen
from codegen.builder.compiler import Compiler
from codegen.builder.project import Project
from codegen.diagnostics import File, Source
from codegen.options import parse_options
from codegen.wgsl.declarations.resolve import resolve

ROOT = Path(__file__).resolve().parent.parent
SAMPLES = ROOT / "samples" / "shaders"
CASES = ROOT / "tests" / "cases"


def write_files(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def tree(folder):
    """Every file's bytes, apart from caches."""
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in Path(folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }


def errors(source, **options):
    with pytest.raises(codegen.ShaderError) as caught:
        codegen.loads(source, **options)
    return caught.value.diagnostics


def run(*command, env=None, **options):
    environment = {**os.environ, **(env or {})}
    options = {"capture_output": True, "encoding": "utf-8", "timeout": 600, **options}
    return subprocess.run([*map(str, command)], env=environment, check=False, **options)


def python(*arguments, **options):
    return run(sys.executable, *arguments, **options)


def with_slashes(text):
    """Messages have Windows's own paths there."""
    return text.replace(os.sep, "/")


def cli(*arguments, **options):
    result = python("-m", "codegen", *arguments, **options)
    assert "Traceback" not in result.stderr
    result.stdout = with_slashes(result.stdout)
    result.stderr = with_slashes(result.stderr)
    return result


def succeeds(result):
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def render(device, commands, size=(4, 4), format="rgba32float"):
    """A cleared texture after `commands(render_pass)`."""
    usage = "RENDER_ATTACHMENT|COPY_SRC"
    target = device.create_texture(size=(*size, 1), format=format, usage=usage)
    encoder = device.create_command_encoder()
    attachment = {"view": target.create_view(), "load_op": "clear", "store_op": "store"}
    render_pass = encoder.begin_render_pass(color_attachments=[attachment])
    commands(render_pass)
    render_pass.end()
    device.queue.submit([encoder.finish()])
    return target


def compute(device, commands):
    encoder = device.create_command_encoder()
    compute_pass = encoder.begin_compute_pass()
    commands(compute_pass)
    compute_pass.end()
    device.queue.submit([encoder.finish()])


def seen_in(device, view, declared, expression):
    """With plain wgpu-py: a u32 that a shader works out from the texture `t`."""
    code = f"""@group(0) @binding(0) var t: {declared};
    @group(0) @binding(1) var<storage, read_write> out: u32;
    @compute @workgroup_size(1) fn main() {{ out = {expression}; }}"""
    stage = {"module": device.create_shader_module(code=code)}
    pipeline = device.create_compute_pipeline(layout="auto", compute=stage)
    out = device.create_buffer(size=4, usage="STORAGE|COPY_SRC")
    entries = [{"binding": 0, "resource": view}, {"binding": 1, "resource": out}]
    group = device.create_bind_group(
        layout=pipeline.get_bind_group_layout(0), entries=entries
    )

    def commands(compute_pass):
        compute_pass.set_pipeline(pipeline)
        compute_pass.set_bind_group(0, group)
        compute_pass.dispatch_workgroups(1)

    compute(device, commands)
    return device.queue.read_buffer(out).cast("I")[0]


def backend(device):
    return device.adapter.info["backend_type"]


def compile_with_f16(device, source):
    """Where the device lacks f16, as under FXC, compile the same text with f32."""
    if "shader-f16" not in device.features:
        source = source.replace("enable f16;", "").replace("f16", "f32")
    device.create_shader_module(code=source)


def _refused_if(is_refused, words):
    """A test for which `is_refused(**its arguments)` holds must end in that refusal."""

    def decorate(test):
        @functools.wraps(test)
        def checked(**arguments):
            if not is_refused(**arguments):
                return test(**arguments)
            with pytest.raises(ValueError, match=words):
                test(**arguments)

        return checked

    return decorate


def needs(feature, applies=lambda **arguments: True):
    """For a test of what a device may lack, as FXC lacks f16. We must then say so."""
    return _refused_if(
        lambda **given: feature not in given["device"].features and applies(**given),
        f"needs the device feature .*{feature}",
    )


def except_on_d3d12(words, applies=lambda **arguments: True):
    """For a test of a shader that naga or FXC cannot compile for D3D12."""
    return _refused_if(
        lambda **given: backend(given["device"]) == "D3D12" and applies(**given), words
    )


def native(path):
    """As this system shows the path."""
    return path.replace("/", os.sep)


def since(minor, applies=lambda **arguments: True):
    """For a test of what came with wgpu-py 0.`minor`. An older release must say so."""

    return _refused_if(
        lambda **given: wgpu.version_info[:2] < (0, minor) and applies(**given),
        rf"wgpu-py 0\.{minor} or later",
    )


def code_blocks(page):
    """The language and text of each fenced block of a Markdown file."""
    return re.findall(
        r"^```(\w*)\n(.*?)^```$", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


def only_in_ci(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def naga_release():
    import wgpu.backends.wgpu_native

    return wgpu.backends.wgpu_native.lib_version_info[0]


def resolved(source):
    """The model of a shader."""
    return resolve(Source.of(File("a.wgsl", "a.wgsl", source)))


def origins(label, **options):
    """Each line of a shader's SOURCE, with the file, line and exactness of its origin."""
    project = Project(parse_options(options))
    source = Compiler(project, {}).compile_all()[native(label)].model.source
    runs, found = source.line_map(), []
    for number, text in enumerate(source.text.splitlines(), 1):
        start, name, line, exact = max(run for run in runs if run.start <= number)
        found.append((text, name, line + number - start if exact else line, exact))
    return found
