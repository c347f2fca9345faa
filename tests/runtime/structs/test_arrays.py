import copy
import dataclasses
import pickle
import tracemalloc

import hypothesis
import numpy as np
import pytest
import trees
from hypothesis import strategies as st
from probing import load

import codegen
from codegen.verify.leaves import leaves_of
from codegen.verify.routes import routes

m = codegen.loads("""
struct Light { color: vec3f, spots: array<vec3f, 2> }
struct P { pos: vec3f, life: f32, id: u32, turn: mat2x3f, main: Light, lights: array<Light, 3> }
struct Dot { pos: vec3f, id: u32, uv: vec2f }
struct Vertex {
  @location(0) tint: vec4f, // codegen: format=unorm8x4
  @location(1) tilt: vec2f, // codegen: format=snorm16x2
}
""")


def numbered(count=6):
    return m.P.from_columns(id=np.arange(count), life=1.0)


def test_members_are_writable_views_of_the_logical_shape():
    a = m.P.zeros(5)
    views = {
        (5, 3): a.pos,
        (5,): a.life,
        (5, 3, 2): a.turn,
        (5, 2, 3): a.main.spots,
        (5, 3, 2, 3): a.lights.spots,
        (2, 3): a[1].lights[2].spots,
    }
    for shape, view in views.items():
        assert (
            view.shape == shape
            and np.shares_memory(view, a.raw)
            and view.flags.writeable
        )
    assert np.asarray(a) is a.raw and a.raw.dtype == m.P.dtype


def test_writes_go_through_elements_and_slices():
    a = numbered()
    a[0].life = 2
    a[np.int64(1)].pos[2] = 3
    a[2:4].life = [4, 5]
    a[::5].main.color = (6, 7, 8)
    a[-1].lights[1].spots[1] = 9
    a.lights[4, 2].color = (1, 1, 1)
    a.life *= 2
    for item in a[4:]:
        item.id += 10
    assert a.life.tolist() == [4, 2, 8, 10, 2, 2] and a.id.tolist() == [
        0,
        1,
        2,
        3,
        14,
        15,
    ]
    assert a.pos.sum() == 3 and a.main.color[[0, 5]].tolist() == [[6, 7, 8]] * 2
    assert (
        a.lights.spots[5, 1, 1].tolist() == [9] * 3 and a.lights.color[4, 2].sum() == 3
    )


@pytest.mark.parametrize("key", [np.arange(6) % 2 == 1, [1, 3, 5]])
def test_a_write_to_a_masked_copy_is_refused_not_lost(key):
    a = numbered()
    assert a[key].id.tolist() == [1, 3, 5]
    with pytest.raises(ValueError, match="P.life: this memory is read-only"):
        a[key].life = 0
    with pytest.raises(ValueError, match="read-only"):
        a[key][0].pos[0] = 1
    a[key].copy().life = 0
    a[key] = m.P(id=9)
    assert a.id.tolist() == [0, 9, 2, 9, 4, 9]


def test_assigning_items():
    a = numbered()
    a[1:] = a[:-1]
    a[0] = m.P(id=7)
    a[4:] = [m.P(id=8), a[0]]
    assert a.id.tolist() == [7, 0, 1, 2, 8, 7]
    for bad in ([m.P()], [m.P(), m.P(id=-1)], m.Dot.zeros(2)):
        with pytest.raises((TypeError, ValueError), match="P"):
            a[:2] = bad
    with pytest.raises(IndexError):
        a[6]
    assert a.id.tolist() == [7, 0, 1, 2, 8, 7]


def test_an_element_is_a_value_whose_copies_are_plain():
    a = numbered()
    assert isinstance(a[2], m.P) and a[2] == m.P(id=2, life=1)
    for twin in (
        copy.copy(a[2]),
        pickle.loads(pickle.dumps(a[2])),
        dataclasses.replace(a[2]),
    ):
        twin.id = 9
        assert type(twin) is m.P and a[2].id == 2


def test_from_buffer_shares_and_what_we_build_has_zero_padding():
    dirty = bytearray(b"\x01" * 64)
    a = m.Dot.from_buffer(dirty)
    a[1].id = 0x01010101 + 1
    assert dirty[44] == 2
    a[1].id -= 1
    clean = (b"\x01" * 24 + bytes(8)) * 2
    assigned = m.Dot.zeros(2)
    assigned[:] = a
    built = [
        a.copy(),
        a[[0, 1]],
        m.Dot.from_items(a),
        m.Dot.from_items(list(a)),
        assigned,
    ]
    built += [
        np.concatenate([a[:1], a[1:]]),
        pickle.loads(pickle.dumps(a)),
        copy.copy(a),
    ]
    assert [b.raw.tobytes() for b in built] == [clean] * 8
    assert a.pack() == clean and all(a == b for b in built)
    with pytest.raises(ValueError, match="multiple of 32 bytes, got 33"):
        m.Dot.from_buffer(bytes(33))
    with pytest.raises(ValueError, match="Dot.id: this memory is read-only"):
        m.Dot.from_buffer(clean).id = 1


def test_structured_data_goes_by_name():
    theirs = np.zeros(3, [("uv", "f8", 2), ("id", "i8"), ("pos", "f8", 3)])
    theirs["id"], theirs["pos"] = [1, 2, 3], (4, 5, 6)
    assert m.Dot.from_items(theirs) == m.Dot.from_columns(id=[1, 2, 3], pos=(4, 5, 6))
    with pytest.raises(ValueError, match="Dot.pos"):
        m.Dot.from_items(np.zeros(3, [("uv", "f4", 2), ("id", "u4"), ("pos", "f4")]))
    with pytest.raises(TypeError, match="by position"):
        np.asarray(m.Dot.zeros(1), theirs.dtype)
    with pytest.raises(TypeError, match="layout differs"):
        np.concatenate([m.Dot.zeros(1), m.P.zeros(1)])


def test_numpy_functions_never_match_by_position():
    two = codegen.loads("struct A { x: f32, y: f32 } struct B { y: f32, x: f32 }")
    a, b = two.A.zeros(2), two.B.from_columns(x=[1, 2])
    for other in (b, b.raw):
        with pytest.raises(TypeError, match="expected A"):
            np.copyto(a, other)
    np.copyto(a, two.A(x=3))
    assert np.flip(a)["x"].tolist() == [3, 3]


def test_lengths():
    assert (
        len(m.Dot.from_columns(pos=[]))
        == len(m.Dot.from_items([]))
        == len(m.Dot.zeros(0))
        == 0
    )
    assert m.Dot.from_items(m.Dot(id=i) for i in range(3)).id.tolist() == [0, 1, 2]
    for columns in (
        {"pos": np.ones((3, 3)), "id": [1, 2]},
        {"id": np.ones(3, "u4"), "uv": np.ones((1, 2))},
    ):
        with pytest.raises(ValueError, match=r"Dot\.(id|uv): expected shape \(3,"):
            m.Dot.from_columns(**columns)
    with pytest.raises(ValueError, match="only single values"):
        m.Dot.from_columns(id=1)
    with pytest.raises(ValueError, match=r"Dot\.uv: .*reshape\(-1, 2\)"):
        m.Dot.from_columns(uv=np.ones((4, 3, 2)))


def test_repr():
    assert repr(m.Dot.from_columns(id=[7])) == (
        "DotArray(1 item:\n    Dot(pos=[0., 0., 0.], id=7, uv=[0., 0.]),)"
    )
    assert repr(m.Dot.zeros(10**6)).count("\n") == 7


@pytest.mark.parametrize("count", [7, 5000, 600_000])
def test_long_columns_match_plain_numpy_and_are_checked_to_the_end(count):
    rng = np.random.default_rng(0)
    pos, uv = rng.random((3, count)).T, rng.random((count, 2), "f4")
    ids = np.arange(count)[::-1].copy()
    expected = np.zeros(count, m.Dot.dtype)
    expected["pos"], expected["id"], expected["uv"] = pos, ids, uv
    assert m.Dot.from_columns(pos=pos, id=ids, uv=uv).pack() == expected.tobytes()
    pos[-1, -1], ids[-1] = 1e39, -1
    with pytest.raises(ValueError, match=r"Dot.pos.*1e\+39"):
        m.Dot.from_columns(pos=pos)
    with pytest.raises(ValueError, match="Dot.id.*got -1"):
        m.Dot.from_columns(id=ids)


def test_memory():
    pos, ids = np.ones((200_000, 3)), np.arange(200_000)
    m.Dot.from_columns(id=ids[:1])
    tracemalloc.start()
    size = m.Dot.from_columns(pos=pos, id=ids).raw.nbytes
    huge = codegen.loads("struct H { a: array<f32, 100000000> }").H
    assert huge.dtype.itemsize == huge.ctype.a.size == 400_000_000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.1 * size


def test_normalized_members_take_the_shaders_values():
    a = m.Vertex.from_columns(tint=[(1, 0, 0.5, 1)], tilt=(-1, 0.5))
    assert (a.raw["tint"].tolist(), a.raw["tilt"].tolist()) == (
        [[255, 0, 128, 255]],
        [[-32767, 16384]],
    )
    assert (
        a.pack()
        == m.Vertex(tint=np.array([255, 0, 128, 255], "u1"), tilt=(-1, 0.5)).pack()
    )
    assert m.Vertex.unpack(a.pack()) == a[0] and a.tint[0, 0] == 1.0
    with pytest.raises(ValueError, match="Vertex.tint: expected values from 0 to 1"):
        a.tint = (255, 0, 0, 255)
    with pytest.raises(ValueError, match="read-only"):
        a.tint[0] = 0.5


def columns_of(items):
    """The members of equal dataclasses, as lists."""
    return {
        field.name: [getattr(item, field.name) for item in items]
        for field in dataclasses.fields(items[0])
    }


@hypothesis.settings(max_examples=80)
@hypothesis.given(
    trees.tree("T"), st.randoms(use_true_random=False), st.sampled_from([1, 3, 2100])
)
def test_every_way_gives_the_same_bytes(tree, random, count):
    model, module = load("enable f16;\n" + "\n".join(tree[0]))
    cls, leaves = module.T, leaves_of(model.structs[-1], 0)
    seeded = np.random.default_rng(random.getrandbits(32))
    numbers = [
        (
            seeded.normal()
            if leaf.scalar.category == "float"
            else int(seeded.integers(2**31))
        )
        for leaf in leaves
    ]
    by_dataclass, by_dtype, by_ctype = (
        r.encode(leaves, numbers) for r in routes(cls, cls.layout.size)
    )
    assert by_dataclass == by_dtype == by_ctype
    value = cls.unpack(by_ctype)
    array = cls.from_items([value] * count)
    views = {
        field.name: getattr(array, field.name) for field in dataclasses.fields(cls)
    }
    assert (
        array.raw.tobytes()
        == cls.from_columns(**views).raw.tobytes()
        == by_ctype * count
    )
    assert cls.from_columns(**columns_of([value] * 2)).raw.tobytes() == by_ctype * 2
    assert cls.layout.pack_header(value) == by_ctype


def test_a_square_matrix_in_the_users_dtype_is_refused():
    s = codegen.loads("""struct One { m: mat4x4f } struct Many { m: array<mat2x2f, 3> }
        struct Outer { inner: One } struct Oblong { m: mat2x4f }""")
    one = [("m", "f4", (4, 4))]
    fields = {s.One: one, s.Many: [("m", "f8", (3, 2, 2))], s.Outer: [("inner", one)]}
    for struct, dtype in fields.items():
        old = np.zeros(2, dtype)
        with pytest.raises(TypeError, match=r"\.m: .*from_buffer.*from_columns"):
            struct.from_items(old)
        with pytest.raises(TypeError, match="from_buffer"):
            struct.zeros(2)[0] = old[0]
    old = np.arange(16, dtype="f4").view(one)
    assert s.One.from_buffer(old.view("u1")).pack() == old.tobytes()
    oblong = np.arange(8, dtype="f4").view([("m", "f4", (4, 2))])
    assert np.array_equal(s.Oblong.from_items(oblong).m, oblong["m"])
