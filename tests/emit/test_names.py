"""A shader's names keep their spelling, except where the real classes have them."""

import inspect

import wgpu

import codegen
from codegen.emit import reserved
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
    of_others = set(reserved.OF_STANDARD_LIBRARY)
    assert legal(reserved.ON_STRUCTS) - of_others == legal(real) - of_others


def test_a_member_may_have_any_name():
    S = codegen.loads("struct S { a: f32 }").S
    taken = {*dir(S), *dir(type(S)), *dir(S.zeros(1)), *dir(S.ctype)}
    names = sorted(legal(taken | reserved.ON_STRUCTS))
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
    assert legal(reserved.ON_GROUPS) == legal(real) - {"a"} | {
        "threads",
        "workgroups",
    }


def test_overrides_avoid_the_keywords_of_pipelines():
    m = codegen.loads("override a = 1;" + VERTEX % "" + COMPUTE % "")
    functions = (
        m.render_pipeline,
        m.main.pipeline,
        wgpu.GPUDevice.create_render_pipeline,
    )
    real = {name for f in functions for name in inspect.signature(f).parameters}
    assert legal(real) - {"a"} == reserved.ON_RENDER_PIPELINES - {"render_pipeline"}


def test_keywords_of_variables_avoid_those_of_each_method():
    compute, render = gpu.ComputePipeline, gpu.RenderPipeline
    for method in compute.run, compute.record, render.set, render.draw:
        parameters = inspect.signature(method).parameters.values()
        real = {each.name for each in parameters if each.kind is each.KEYWORD_ONLY}
        assert {*reserved.KEYWORDS_OF[method.__name__]} == real - reserved.ON_GROUPS


def test_common_names_keep_their_spelling():
    names = ["count", "indices", "indirect", "instances", "vertices", "size", "data"]
    m = codegen.loads(
        "".join(
            f"@group(0) @binding({n}) var<uniform> {name}: u32;"
            for n, name in enumerate(names)
        )
    )
    assert list(inspect.signature(m.Group0).parameters) == ["device", *names]
