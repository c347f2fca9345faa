"""One struct value: what it takes, what it refuses, and the bytes that it gives."""

import copy
import ctypes
import dataclasses
import pickle
import struct
import threading

import numpy as np
import pylinalg
import pytest
from pyglm import glm

import codegen

SOURCE = """enable f16;
struct Inner { x: f32, v: vec2i }
struct S {
    f: f32, u: u32, i: i32, h: f16, v: vec3f, n: vec2u, m: mat4x4f, r: mat2x3f,
    a: array<vec3f, 2>, k: array<u32, 3>, inner: Inner, many: array<Inner, 2>, big: u64,
}
struct Other { x: f32, v: vec2u }
struct Small { dt: f32, gravity: vec3f, n: u32 }
struct Tail { count: u32, items: array<Small> }
struct Late { a: vec4f, b: array<f32> }
struct Halves { b: array<f16> }
"""
m = codegen.loads(SOURCE)
REFUSED = [
    ("f", "1.5", "real numbers"),
    ("f", None, "got None"),
    ("f", 1j, "real numbers"),
    ("f", np.complex64(1j), "real numbers"),
    ("f", np.ones((1, 1)), "one value"),
    ("f", 1e39, "1e+39"),
    ("f", 10**400, "magnitude"),
    ("h", 70000.0, "65504"),
    ("u", 1.0, "integers"),
    ("u", np.float32(1), "integers"),
    ("u", -1, "from 0 to 4294967295, got -1"),
    ("u", np.int64(2**32), "got 4294967296"),
    ("i", 2**31, "got 2147483648"),
    ("big", 2**64, "got 18446744073709551616"),
    ("v", 1.0, "shape (3,)"),
    ("v", (1, 2), "got shape (2,)"),
    ("v", (1, 2, 3, 4), "got shape (4,)"),
    ("v", np.ones((3, 1)), "got shape (3, 1)"),
    ("v", {1, 2, 3}, "set"),
    ("v", {0: 1, 1: 2, 2: 3}, "dict"),
    ("v", b"abc", "bytes"),
    ("v", ("1", "2", "3"), "real numbers"),
    ("v", (1, (2, 3), 4), "ragged"),
    ("v", np.array([1, 2, 1e300]), "1e+300"),
    ("v", np.ones(3, complex), "complex"),
    ("v", (1, np.complex64(1j), 3), "real numbers"),
    ("n", (1, 2.5), "integers"),
    ("n", np.array([1, -1]), "got -1"),
    ("m", 1.0, "shape (4, 4)"),
    ("m", (1, 2, 3, 4), "shape (4, 4)"),
    ("m", list(range(16)), "got shape (16,)"),
    ("m", np.full((4, 4), 1e39), "1e+39"),
    ("r", np.ones((2, 3), "f4"), "shape (3, 2)"),
    ("a", np.ones((2, 4), "f4"), "shape (2, 3)"),
    ("k", [1, 2], "shape (3,)"),
    ("k", np.ones(3), "integers"),
    ("inner", m.Other(), "layout differs"),
    ("inner", (1.0, (1, 2)), "expected Inner"),
    ("inner", m.Inner(v=(1, 2, 3)), "Inner.v"),
    ("inner", np.zeros((), [("x", "f4"), ("w", "i4", 2)]), "got x, w"),
    ("many", [m.Inner()], "shape (2,)"),
    ("many", m.Inner(), "shape (2,)"),
    ("many", m.Other.zeros(2), "layout differs"),
]


@pytest.mark.parametrize(("member", "value", "words"), REFUSED)
def test_refusals_are_the_same_everywhere(member, value, words):
    array = m.S.zeros(5)
    buffer = bytearray(m.S.layout.size)
    ways = [
        lambda: m.S(**{member: value}).pack(),
        lambda: m.S(**{member: value}).pack_into(buffer),
        lambda: m.S.from_items([m.S(), m.S(**{member: value})]),
        lambda: m.S.from_columns(
            **{"i" if member == "u" else "u": np.ones(5, int), member: value}
        ),
        lambda: m.S.from_columns(
            **{"i" if member == "u" else "u": np.ones(5000, int), member: value}
        ),
        lambda: setattr(array, member, value),
        lambda: setattr(array[1], member, value),
        lambda: array.__setitem__(slice(None), m.S(**{member: value})),
    ]
    for way in ways:
        with pytest.raises((TypeError, ValueError)) as caught:
            way()
        assert f"S.{member}" in str(caught.value) and words in str(caught.value)
    assert not any(array.pack()) and not any(buffer)


def test_unknown_members_are_refused():
    for way in (
        lambda: m.Small(dtt=1),
        lambda: setattr(m.Small(), "dtt", 1),
        lambda: m.Small.from_columns(dt=np.ones(2), dtt=1),
        lambda: setattr(m.Small.zeros(1), "dtt", 1),
        lambda: setattr(m.Small.zeros(1)[0], "dtt", 1),
        lambda: setattr(m.Small.ctype(), "dtt", 1),
    ):
        with pytest.raises((TypeError, AttributeError), match="Small.*dtt"):
            way()
    with pytest.raises(TypeError):
        m.Small(0.5)


@pytest.mark.parametrize(
    "vector",
    [
        (1, 2, 3),
        [1.0, 2, np.float16(3)],
        range(1, 4),
        np.array([1, 2, 3], ">f8"),
        np.array([1, 2, 3], "u1"),
        np.array([3, 0, 2, 0, 1], np.longdouble)[::-2],
        glm.vec3(1, 2, 3),
        glm.dvec3(1, 2, 3),
    ],
)
def test_vectors_of_any_kind(vector):
    expected = struct.pack("<f12x3fI", 0.5, 1, 2, 3, 1)
    assert m.Small(dt=np.float64(0.5), gravity=vector, n=np.True_).pack() == expected
    assert (
        m.Small.from_columns(dt=np.array([0.5]), gravity=vector, n=np.int8(1)).pack()
        == expected
    )


TRANSLATION = np.array([[1, 0, 0, 5], [0, 1, 0, 6], [0, 0, 1, 7], [0, 0, 0, 1]])


@pytest.mark.parametrize(
    "matrix",
    [
        TRANSLATION,
        TRANSLATION.tolist(),
        TRANSLATION.astype("f4"),
        np.asfortranarray(TRANSLATION, "f4"),
        TRANSLATION.astype(">f4"),
        glm.translate(glm.vec3(5, 6, 7)),
        pylinalg.mat_from_translation((5, 6, 7)),
    ],
)
def test_a_translation_lands_in_the_last_column(matrix):
    one = codegen.loads("struct M { m: mat4x4f }").M
    expected = struct.pack("<16f", 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 5, 6, 7, 1)
    assert one(m=matrix).pack() == one.from_columns(m=[matrix]).pack() == expected
    assert one.unpack(expected).m.tolist() == TRANSLATION.tolist()


def test_raw_matrices_cannot_be_transposed_by_accident():
    raw = m.S.zeros(1).raw
    assert raw.dtype["m"].names == ("cols",) and m.S.ctype().m.cols[3][3] == 0
    with pytest.raises(ValueError, match="broadcast"):
        raw["m"] = TRANSLATION


def test_extremes_that_fit():
    value = m.S(f=float("inf"), h=float("nan"), u=2**32 - 1, i=-(2**31), big=2**64 - 1)
    back = m.S.unpack(value.pack())
    assert (back.f, back.u, back.i, back.big) == (value.f, value.u, value.i, value.big)
    assert np.isnan(back.h) and back == value
    assert m.S.from_columns(big=[2**64 - 1, 1]).big.tolist() == [2**64 - 1, 1]


def test_it_is_a_slotted_dataclass_with_fresh_zero_defaults():
    assert [field.name for field in dataclasses.fields(m.Small)] == [
        "dt",
        "gravity",
        "n",
    ]
    assert dataclasses.replace(m.Small(n=1), dt=2.0) == m.Small(dt=2, n=1)
    first = m.S()
    first.m[0, 0] = first.inner.x = first.many[0].x = 1
    assert not any(m.S().pack()) and not hasattr(first, "__dict__")
    assert repr(m.Small(n=3)) == "Small(dt=0.0, gravity=(0.0, 0.0, 0.0), n=3)"


def test_unpack_gives_python_values_that_share_nothing():
    data = (
        bytearray(8)
        + m.S(f=1.5, v=(1, 2, 3), k=[4, 5, 6], many=[m.Inner(x=2), m.Inner()]).pack()
    )
    value = m.S.unpack(data, 8)
    data[:] = bytes(len(data))
    assert (value.f, value.v, value.k.tolist(), value.many[0].x) == (
        1.5,
        (1, 2, 3),
        [4, 5, 6],
        2,
    )
    assert (type(value.f), type(value.u), type(value.inner)) == (float, int, m.Inner)


@pytest.mark.parametrize(
    "make",
    [bytes, bytearray, lambda n: np.zeros(n, "u1"), lambda n: memoryview(bytes(n))],
)
@pytest.mark.parametrize(("size", "offset"), [(31, 0), (32, 1), (64, -32)])
def test_too_few_bytes(make, size, offset):
    with pytest.raises(ValueError, match="Small: expected"):
        m.Small.unpack(make(size), offset)
    with pytest.raises(ValueError, match="Small: expected"):
        m.Small().pack_into(make(size), offset)


def test_pack_into_touches_only_its_own_bytes():
    for buffer in (
        bytearray(b"\xff" * 40),
        np.full(10, -1, "i4"),
        (ctypes.c_int8 * 40)(*[-1] * 40),
    ):
        m.Small(n=1).pack_into(buffer, 4)
        assert bytes(buffer) == b"\xff" * 4 + bytes(28) + b"\1\0\0\0" + b"\xff" * 4


def test_records_of_another_layout_are_not_bytes():
    for way in (m.Inner.unpack, m.Inner.from_buffer):
        with pytest.raises(TypeError, match="Inner"):
            way(m.Other.zeros(2).raw)


def test_equality_is_by_bytes():
    assert m.Small(dt=0.1) == m.Small(dt=np.float32(0.1), gravity=np.zeros(3))
    assert m.Small(dt=0.0) != m.Small(dt=-0.0) and m.Inner() != m.Other()
    assert m.Tail() == m.Tail() != m.Tail(items=[m.Small()])


def test_equal_types_are_interchangeable_between_packages(package):
    theirs = package({"a.wgsl": "struct Inner { x: f32, v: vec2i }"})("a")
    assert theirs.Inner is not m.Inner
    assert theirs.Inner(x=1) == m.Inner(x=1)
    mixed = m.S(inner=theirs.Inner(x=1), many=theirs.Inner.from_columns(x=[2, 3]))
    assert mixed == m.S(inner=m.Inner(x=1), many=[m.Inner(x=2), m.Inner(x=3)])


def test_pickle_and_copy():
    value = m.Tail(count=1, items=m.Small.from_columns(dt=[1, 2]))
    for twin in (pickle.loads(pickle.dumps(value)), copy.deepcopy(value)):
        assert twin == value and twin.items is not value.items


def test_a_tail_packs_to_exactly_its_length():
    assert (m.Tail.layout.size, m.Tail.layout.tail_stride, m.Tail.dtype.itemsize) == (
        None,
        32,
        16,
    )
    data = m.Tail(count=2, items=[m.Small(n=7), m.Small(n=8)]).pack()
    assert len(data) == 80 and m.Tail.unpack(data).items.n.tolist() == [7, 8]
    assert len(m.Late(b=np.ones(5)).pack()) == 36


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (m.Tail(), "Tail.items: expected a length of 1, 2, 3, ..., got 0"),
        (
            m.Late(b=[1, 2]),
            "of 4, 5, 6, ..., got 2 .with 2, the shader's arrayLength would be 4",
        ),
        (m.Halves(b=[1, 2, 3]), "of 2, 4, 6, ..., got 3"),
        (m.Late(b=1.0), "Late.b: expected shape"),
    ],
)
def test_a_length_that_no_size_can_express(value, words):
    with pytest.raises(ValueError, match=words):
        value.pack()


def test_bare_bindings():
    group = codegen.loads("""
        @group(0) @binding(0) var<storage> xs: array<vec3f>;
        @group(0) @binding(1) var<uniform> m: mat2x2f;
        @group(0) @binding(2) var<uniform> n: u32;""").Group0
    data = group.xs.pack([[1, 2, 3], [4, 5, 6]])
    assert data == struct.pack("<3f4x3f4x", 1, 2, 3, 4, 5, 6)
    assert group.xs.unpack(data).tolist() == [[1, 2, 3], [4, 5, 6]]
    assert group.m.pack([[1, 2], [3, 4]]) == struct.pack("<4f", 1, 3, 2, 4)
    assert group.n.unpack(group.n.pack(7)) == 7
    with pytest.raises(ValueError, match=r"Group0.xs: expected shape \(n, 3\)"):
        group.xs.pack(np.zeros((2, 4)))


def test_threads_can_pack_at_once():
    results = {}

    def work(number):
        value = m.S(m=np.full((4, 4), number, "f4"), r=np.full((3, 2), number))
        results[number] = {value.pack() for _ in range(20_000)}

    threads = [threading.Thread(target=work, args=(n,)) for n in range(4)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert [len(found) for found in results.values()] == [1] * 4
