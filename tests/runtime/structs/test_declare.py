"""The printed dtype is what the runtime uses, and compiled methods read as code."""

import gc
import inspect
import linecache
import struct
import sys
import traceback
import typing
import weakref

import hypothesis
import pytest
import trees
from support import python, succeeds, write_files

import codegen


def test_the_runtime_follows_the_printed_dtype(here):
    write_files(here, {"a.wgsl": "struct S { a: f32, v: vec2u }"})
    codegen.generate("a.wgsl", "gen")
    path = here / "gen" / "a.py"
    assert '("_pad0", "V4"),  # offset 4\n' in path.read_text()
    path.write_text(path.read_text().replace('"V4"', '"V12"'))
    script = "from gen.a import S; print(S.layout.size, S.ctype.v.offset, S(v=(1, 2)).pack().hex())"
    expected = struct.pack("<16x2I", 1, 2).hex()
    assert succeeds(python("-c", script)).split() == ["24", "16", expected]


@hypothesis.settings(max_examples=40)
@hypothesis.given(trees.tree("T"))
def test_each_printed_field_is_what_its_type_reads(tree):
    for cls in codegen.loads("enable f16;\n" + "\n".join(tree[0])).STRUCTS.values():
        for member in cls.layout.header:
            assert cls.dtype[member.name] == member.type.dtype


def test_gaps_give_way_to_members():
    cls = codegen.loads("struct S { _pad0: f32, v: vec3f }").S
    assert cls.dtype.names == ("_pad0", "_pad1", "v", "_pad2")


def test_scalars_and_vectors_have_a_vertex_format():
    module = codegen.loads("""enable f16;
        struct S { a: f32, b: vec3i, c: vec3h, d: atomic<u32>, e: mat2x2f, f: f64 }
        struct V {
          @location(0) a: vec3f, // codegen: format=unorm8x4
          @location(1) b: vec3u, // codegen: format=uint16x4
        }""")
    formats = [m.format for cls in (module.S, module.V) for m in cls.layout.members]
    assert formats == [
        "float32",
        "sint32x3",
        "float16x4",
        "uint32",
        None,
        None,
        "unorm8x4",
        "uint16x4",
    ]
    assert module.V(a=(1, 0, 1), b=(1, 2, 3)).pack() == struct.pack(
        "<3Bx3H2x", 255, 0, 255, 1, 2, 3
    )


def test_members_may_have_the_names_that_compiled_code_uses():
    names = [
        "cls",
        "data",
        "offset",
        "tuple",
        "pool",
        "NAN",
        "pos",
        "x_pos",
        "given_pos",
        "fields",
    ]
    cls = codegen.loads(f"struct S {{ {', '.join(f'{n}: vec2f' for n in names)} }}").S
    value = cls(**{name: (i, 0) for i, name in enumerate(names)})
    assert struct.unpack("<20f", value.pack())[::2] == tuple(range(10))
    assert cls.unpack(value.pack()) == value


def test_a_struct_with_very_many_members_compiles():
    cls = codegen.loads(
        f"struct S {{ {' '.join(f'm{i}: vec4f,' for i in range(1023))} }}"
    ).S
    assert cls.unpack(cls(m1022=(1, 2, 3, 4)).pack()).m1022 == (1, 2, 3, 4)


def test_compiled_methods_show_their_source_and_hide_no_bug():
    class Broken:
        def __radd__(self, other):
            raise KeyError("a bug")

    cls = codegen.loads("struct Lamp { watts: f32 }").Lamp
    for name in ("__init__", "pack", "unpack"):
        method = getattr(cls, name)
        assert method.__qualname__ == f"Lamp.{name}" and "watts" in inspect.getsource(
            method
        )
    with pytest.raises(KeyError) as caught:
        cls(watts=Broken()).pack()
    assert "given_watts" in "".join(traceback.format_exception(caught.value))


FREED = """
struct Inner { a: f32 }
struct Freed { inner: Inner, items: array<Inner, 2> }
const ONE = Freed();
@group(0) @binding(0) var<storage> x: array<Freed>;
@compute @workgroup_size(1) fn main() { _ = x; }"""


def test_a_loaded_module_lives_as_long_as_one_of_its_classes():
    codegen.loads("struct WarmUp { a: f32 }")
    modules = set(sys.modules)
    module = codegen.loads(FREED)
    name, cls = module.__name__, module.Freed
    assert (
        cls.from_items([cls.unpack(cls().pack())])[0].items[1].a == cls.ctype().inner.a
    )
    assert typing.get_type_hints(cls)["inner"] is module.Inner
    watched = [
        weakref.ref(each) for each in (module, cls, module.Inner, module.InnerArray)
    ]
    del module
    gc.collect()
    assert codegen.loads(FREED).Freed is cls
    del cls
    gc.collect()
    assert [each() for each in watched] == [None] * 4
    assert not [each for each in set(sys.modules) - modules if "wgsl_" in each]
    stem = name.partition(".")[0]
    assert not [path for path in linecache.cache if stem in path or "Freed" in path]
