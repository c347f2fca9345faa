"""A shader's names keep their spelling, except where the real classes have them."""

import inspect

import pytest
import wgpu

import codegen
from codegen.emit import reserved
from codegen.model import Stage
from codegen.quirks.wgpu_py import RENDER_PIPELINE_KEYWORDS
from codegen.runtime import gpu
from codegen.wgsl.syntax.keywords import KEYWORDS, RESERVED

VERTEX = "@vertex fn vs() -> @builtin(position) vec4f { %s return vec4f(); }"
COMPUTE = "@compute @workgroup_size(1) fn main() { %s }"


def legal(names):
    """Those that WGSL allows."""
    return {name for name in names if not name.startswith("__")} - KEYWORDS - RESERVED


def test_members_avoid_just_what_the_classes_have():
    S = codegen.loads("struct S { a: f32 }").S
    array = S.zeros(1)
    real = {*dir(S), *vars(type(S)), *dir(S()), *dir(array), *dir(array[0])} - {"a"}
    of_others = set(reserved._OF_CTYPES_AND_DATACLASSES.split())
    assert legal(reserved.on_structs()) - of_others == legal(real)


def test_a_member_may_have_any_name():
    S = codegen.loads("struct S { a: f32 }").S
    taken = {*dir(S), *dir(type(S)), *dir(S.zeros(1)), *dir(S.ctype)}
    names = sorted(legal(taken | reserved.on_structs()))
    S = codegen.loads(f"struct S {{ {', '.join(f'{n}: u32' for n in names)} }}").S
    data = b"".join(n.to_bytes(4, "little") for n in range(len(names)))
    array = S.from_items([S(), S.unpack(data)])
    assert array[[1]].pack() == array[1].pack() == data
    assert bytes(S.ctype.from_buffer_copy(data)) == data
    assert list(S.dtype.names) == names


def test_variables_avoid_just_what_a_group_has(device):
    m = codegen.loads("@group(0) @binding(0) var<uniform> a: f32;")
    group = m.Group0(device, a=1)
    methods = m.Group0.__init__, m.Group0.set
    real = {*dir(group), *(p for f in methods for p in inspect.signature(f).parameters)}
    assert legal(reserved.on_groups()) == legal(real) - {"a"}


@pytest.mark.parametrize(
    ("stage", "cls"),
    [(Stage.COMPUTE, gpu.ComputePipeline), (Stage.VERTEX, gpu.RenderPipeline)],
)
def test_dynamic_variables_avoid_just_the_keywords_of_commands(stage, cls):
    real = set()
    for name, method in inspect.getmembers(cls, inspect.isfunction):
        parameters = inspect.signature(method).parameters.values()
        if name[0] != "_" and any(p.kind is p.VAR_KEYWORD for p in parameters):
            named = (
                inspect.Parameter.KEYWORD_ONLY,
                inspect.Parameter.POSITIONAL_OR_KEYWORD,
            )
            real |= {p.name for p in parameters if p.kind in named}
    assert reserved.in_commands(stage) == real


def test_overrides_avoid_the_keywords_of_pipelines():
    m = codegen.loads("override a = 1;" + VERTEX % "" + COMPUTE % "")
    functions = (
        m.render_pipeline,
        m.main.pipeline,
        wgpu.GPUDevice.create_render_pipeline,
    )
    real = {name for f in functions for name in inspect.signature(f).parameters}
    assert legal(real) - {"a"} == legal(reserved.on_pipelines()) - {"render_pipeline"}
    assert set(RENDER_PIPELINE_KEYWORDS) < real


@pytest.mark.parametrize(
    ("hint", "entry", "expected"),
    [
        ("", COMPUTE, "threads"),
        ("// codegen: dynamic", COMPUTE, "threads_"),
        ("// codegen: dynamic", VERTEX, "threads"),
    ],
)
def test_a_variable_gives_way_only_where_it_is_a_keyword(hint, entry, expected):
    variable = f"@group(0) @binding(0) var<uniform> threads: u32; {hint}\n"
    m = codegen.loads(variable + entry % "_ = threads;")
    assert list(inspect.signature(m.Group0).parameters) == ["device", expected]
