"""Input keeps its meaning on every route, or is refused with the cause."""

import array
import collections
import decimal
import enum
import fractions
import itertools
import struct
import warnings

import hypothesis
import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st
from pyglm import glm

import codegen
from codegen.runtime.codecs.plain import plain_array_codec
from codegen.runtime.structs.packing import packer

m = codegen.loads("""enable f16;
struct S { w: f32, id: u32, q: vec4f, m: mat2x2f, many: array<vec4f, 2> }
struct Dot { id: u32, lambda: f32, pos: vec3f }
struct Line { ends: array<Dot, 2>, turn: mat2x3f }
struct Tail { xs: array<f32> }
struct Vertex {
  @location(0) tint: vec4f, // codegen: format=unorm8x4
  @location(1) uv: vec2f, // codegen: format=unorm16x2
}
struct All {
  f: f32, h: f16, d: f64, u: u32, i: i32, big: u64, v: vec2f, n: vec2i, m: mat2x2f,
  a: array<f32, 2>, k: array<u32, 2>, wide: array<vec3u, 1>,
}
@group(0) @binding(0) var<storage> xs: array<f32>;
@group(0) @binding(1) var<storage> dots: array<Dot>;
""")


def routes(member, value):
    """Ways to give one member one value. Each gives the packed struct."""

    def assigned(target):
        setattr(target, member, value)
        return target.pack()

    def column(count):
        return m.S.from_columns(**{member: [value] * count})[-1].pack()

    return [
        lambda: m.S(**{member: value}).pack(),
        lambda: m.S.from_items([m.S(**{member: value})]).pack(),
        lambda: assigned(m.S.zeros(1)),
        lambda: assigned(m.S.zeros(1)[0]),
        lambda: column(1),
        lambda: column(3000),
    ]


MASKED = np.ma.masked_equal([1.0, 2.0, -9999.0, 4.0], -9999.0)
BYTES = bytes([1, 2, 3, 4])


@pytest.mark.parametrize(
    ("member", "value", "cause"),
    [
        ("w", np.ma.masked, "masked"),
        ("id", np.ma.array(3, mask=True), "masked"),
        ("q", MASKED, "masked"),
        ("q", tuple(MASKED), "masked"),
        ("m", MASKED.reshape(2, 2), "masked"),
        ("many", [np.ones(4), MASKED], "masked"),
        ("many", collections.deque([MASKED, MASKED]), "masked"),
        ("q", pd.Series([1, None, 3, 4], dtype="Float64"), "missing"),
        ("q", pd.array([1, None, 3, 4], dtype="Int64"), "missing"),
        ("q", pd.Series([1, None, 3, 4], dtype="category"), "missing"),
        ("q", pd.Categorical([1.5, None, 3, 4]), "missing"),
        ("m", pd.DataFrame({"a": [1, 2], "b": pd.Categorical([3, None])}), "missing"),
        ("q", memoryview(BYTES), "raw bytes"),
        ("q", bytearray(BYTES), "raw bytes"),
        ("many", [memoryview(BYTES)] * 2, "raw bytes"),
        ("q", collections.UserDict(enumerate("abcd")), "UserDict"),
        ("w", decimal.Decimal("1e400"), "magnitude"),
        ("w", np.longdouble("1e300"), "magnitude"),
        ("w", np.array("1.5"), "real numbers"),
        ("w", np.timedelta64(3, "ns"), "real numbers"),
        ("q", (np.timedelta64(3, "ns"), 2**70, 0, 0), "real numbers"),
    ],
)
@pytest.mark.parametrize("action", ["ignore", "error"])
def test_refusals_name_the_cause(member, value, cause, action):
    for route in routes(member, value):
        refusal = pytest.raises((TypeError, ValueError), match=f"S.{member}: .*{cause}")
        with warnings.catch_warnings(action=action), refusal:
            route()


QUATERNION = glm.quat(w=4, x=1, y=2, z=3)
Quaternion = collections.namedtuple("Quaternion", "w x y z")


@pytest.mark.parametrize(
    ("member", "value", "plain"),
    [
        ("q", QUATERNION, (1, 2, 3, 4)),
        ("q", glm.dquat(QUATERNION), (1, 2, 3, 4)),
        ("q", Quaternion(4, 1, 2, 3), (1, 2, 3, 4)),
        ("many", glm.array(QUATERNION, QUATERNION), [(1, 2, 3, 4)] * 2),
        ("many", [(0, 0, 0, 1), QUATERNION], [(0, 0, 0, 1), (1, 2, 3, 4)]),
        ("m", glm.mat2(1, 2, 3, 4), [[1, 3], [2, 4]]),
        ("q", np.ma.array([1, 2, 3, 4]), (1, 2, 3, 4)),
        ("q", memoryview(np.float32([1, 2, 3, 4])), (1, 2, 3, 4)),
        ("q", array.array("B", [1, 2, 3, 4]), (1, 2, 3, 4)),
        ("q", pd.Series([1, np.nan, 3, 4]), (1, np.nan, 3, 4)),
        ("w", fractions.Fraction(1, 4), 0.25),
    ],
)
def test_foreign_values_keep_their_meaning(member, value, plain):
    expected = m.S(**{member: plain}).pack()
    assert {route() for route in routes(member, value)} == {expected}


def test_a_column_of_quaternions_is_not_transposed():
    quats = codegen.loads("struct Quat { w: f32, x: f32, y: f32, z: f32 }").Quat
    column = quats.from_columns(x=[1, 2, 3, 4], w=9)
    assert m.S.from_columns(q=column).q.tolist() == [[x, 0, 0, 9] for x in (1, 2, 3, 4)]


def test_bindings_and_tails_convert_as_members_do():
    for pack in (m.Group0.xs.pack, lambda xs: m.Tail(xs=xs).pack()):
        assert pack(QUATERNION) == struct.pack("<4f", 1, 2, 3, 4)
        for value, cause in ((MASKED, "masked"), (memoryview(BYTES), "raw bytes")):
            with pytest.raises((TypeError, ValueError), match=f"xs: .*{cause}"):
                pack(value)


def test_masked_records_are_refused():
    records = np.ma.array(m.Dot.zeros(2).raw)
    assert m.Dot.from_items(records) == m.Dot.zeros(2)
    records["id"][1] = np.ma.masked
    for route in (
        m.Dot.from_items,
        m.Dot.from_buffer,
        m.Dot.unpack,
        m.Group0.dots.pack,
    ):
        with pytest.raises(ValueError, match="masked"):
            route(records)


def test_bytes_are_the_numbers_of_a_one_byte_format():
    assert m.Vertex(tint=bytearray(BYTES)).pack() == BYTES + bytes(4)


def test_a_list_that_holds_itself_is_refused():
    endless = []
    endless.append(endless)
    with pytest.raises(ValueError, match="S.q: expected a regular shape"):
        m.S(q=endless).pack()


def test_byte_order_changes_nothing():
    for order in "<>":
        uv = np.array([(1, 65535)], f"{order}u2")
        for given in (uv, list(uv)):
            assert m.Vertex.from_columns(uv=given).pack()[4:] == b"\1\0\xff\xff"
    ends = [m.Dot(id=1, pos=(2, 3, 4)), m.Dot(lambda_=5)]
    lines = m.Line.from_items([m.Line(ends=ends, turn=np.arange(6).reshape(3, 2))])
    swapped = lines.raw.astype(lines.dtype.newbyteorder(">"))
    assert m.Line.from_items(swapped) == lines
    with pytest.raises(TypeError, match="Dot: .*byte-swapped float32"):
        m.Dot.from_buffer(np.ones(8, ">f4"))


@pytest.mark.parametrize(
    "read", [m.Dot.from_buffer, m.Dot.unpack, m.Group0.dots.unpack]
)
def test_bytes_may_come_only_as_numbers_that_the_struct_holds(read):
    for dtype in ("u1", "f4", "u4"):
        assert read(np.zeros(32, dtype)).pack() in (bytes(32), bytes(128))
    others = [np.zeros(32, dtype) for dtype in ("f8", "i4", "i1", "?", "O")]
    for other in (*others, memoryview(others[0]), array.array("d", [0] * 4)):
        with pytest.raises(TypeError, match="whose type it does not hold"):
            read(other)


def test_a_data_frame_goes_by_column_name():
    frame = pd.DataFrame(
        {"pos": [(1, 2, 3), np.array([4, 5, 6])], "lambda": [0.5, 1.5], "id": [7, 8]},
        index=[9, 3],
    )
    expected = b"".join(
        struct.pack("<If8x3f4x", *row) for row in ((7, 0.5, 1, 2, 3), (8, 1.5, 4, 5, 6))
    )
    assert m.Dot.from_items(frame).pack() == m.Group0.dots.pack(frame) == expected
    assert (
        m.Dot.from_items(frame.rename(columns={"lambda": "lambda_"})).pack() == expected
    )
    assert len(m.Dot.from_items(frame[:0])) == 0
    for wrong, cause in (
        (frame.drop(columns="id"), "expected the fields of Dot"),
        (frame.assign(extra=1), "got pos, lambda_, id, extra"),
        (pd.concat([frame, frame["id"]], axis=1), "id, id"),
        (frame.assign(id=[1.5, 2]), "Dot.id: expected integers"),
        (
            frame.iloc[[0, 1, 0]].assign(pos=[1, 2, 3]),
            r"Dot.pos: expected shape \(3,\)",
        ),
    ):
        with pytest.raises((TypeError, ValueError), match=cause):
            m.Dot.from_items(wrong)


@pytest.mark.parametrize("count", [0, 2, 3])
@pytest.mark.parametrize("cls", [m.S, m.Dot, m.Line, m.Vertex])
def test_to_columns_is_the_inverse_of_from_columns(cls, count):
    data = np.random.default_rng(0).integers(64, size=count * cls.layout.size)
    items = cls.from_buffer(data.astype("u1"))
    columns = items.to_columns()
    assert cls.from_columns(**columns) == items
    assert not any(np.shares_memory(np.asarray(c), items.raw) for c in columns.values())


class Flag(enum.IntEnum):
    ON = 1


class Index:
    def __index__(self):
        return 3


class Real:
    def __float__(self):
        return 1.5

    def __radd__(self, other):
        return other + 1.5


ODD = [
    *(None, "1", b"1", 1j, True, Flag.ON, Index(), Real(), pd.NA, glm.vec1(1)),
    *(fractions.Fraction(1, 3), decimal.Decimal("0.1"), decimal.Decimal("sNaN")),
    *(np.True_, np.complex64(1j), np.finfo(np.longdouble).max, np.longdouble(1) / 3),
    *(np.float16(2), np.finfo("f4").max, np.float32("inf"), np.float32("-inf")),
    *(
        np.uint8(200),
        np.int64(-1),
        np.uint64(2**63),
        np.timedelta64(1, "s"),
        np.str_("1"),
    ),
    *(np.array(x) for x in (1, 1.5, "1", 1j, None, [1], [[1.0]], 2**70)),
    *(np.ma.masked, np.ma.array(1, mask=True), np.ma.array(1), np.ma.array(1.5)),
    *(2**60 + 2**36 + 1, 10**400, 1e39, 3.4028235677973366e38, 65520.0),
]
NUMBERS = st.sampled_from(ODD) | st.floats(allow_nan=False) | st.integers(-1, 2**65)
CONTAINERS = [
    tuple,
    list,
    iter,
    collections.deque,
    lambda items: dict(enumerate(items)),
]


@st.composite
def shaped(draw, shape):
    if not shape:
        return draw(NUMBERS)
    if draw(st.integers(0, 3)) == 0:
        dtype = draw(
            st.sampled_from(["f2", "f4", "f8", ">f4", "i8", "u4", "?", "c8", "O"])
        )
        return np.full(shape, draw(st.sampled_from([0, 1, 200]))).astype(dtype)
    parts = [
        draw(shaped(shape[1:])) for _ in range(shape[0] + draw(st.integers(0, 9)) // 9)
    ]
    return draw(st.sampled_from(CONTAINERS))(parts)


def outcome(pack, value):
    try:
        return pack(value)
    except (TypeError, ValueError) as error:
        return type(error), str(error)


def assert_paths_agree(member, value, action):
    codec, where = member.type, f"All.{member.attribute}"
    whole = m.All(**{member.attribute: value})
    with warnings.catch_warnings(action=action):
        assert outcome(m.All.pack, whole) == outcome(m.All.layout.pack_header, whole)
        general = outcome(lambda given: codec.pack(given, where), value)
        assert outcome(packer(codec, where), value) == general


@hypothesis.settings(max_examples=600)
@hypothesis.given(
    st.sampled_from(m.All.layout.members),
    st.sampled_from(["ignore", "error"]),
    st.data(),
)
def test_the_fast_pack_agrees_with_the_general_one(member, action, data):
    assert_paths_agree(member, data.draw(shaped(member.type.shape)), action)


@pytest.mark.parametrize("member", m.All.layout.members, ids=lambda member: member.name)
def test_the_paths_agree_on_each_odd_number(member):
    for value in ODD:
        for length in reversed(member.type.shape):
            value = (value,) * length
        assert_paths_agree(member, value, "ignore")


def test_long_lists_of_floats_are_read_as_short_ones_are():
    rows = [(i + 0.5, 1.0, 2.0, 3.0) for i in range(100)]
    assert m.S.from_columns(q=rows).q.tolist() == [list(row) for row in rows]
    with pytest.raises(ValueError, match="ragged"):
        m.S.from_columns(q=[*rows, (1.0,) * 3, (1.0,) * 5])
    with pytest.raises(ValueError, match="magnitude"):
        m.S.from_columns(q=[*rows, (1e39,) * 4])
    with pytest.raises(TypeError, match=r"integers.*the float 0\.5"):
        m.All.from_columns(u=[row[0] for row in rows])


def test_a_table_column_is_judged_by_its_numbers():
    Item = codegen.loads("struct Item { id: u32 }").Item
    assert len(Item.from_items(pd.DataFrame({"id": []}))) == 0
    with pytest.raises(TypeError, match=r"Item.id: expected integers.*float64"):
        Item.from_items(pd.DataFrame({"id": [1.5]}))


def test_packing_neither_warns_nor_sets_a_filter():
    largest, infinity = np.finfo("f4").max, np.float32("inf")
    with warnings.catch_warnings(record=True, action="always") as caught:
        m.S(w=largest, q=(largest, largest, infinity, -infinity)).pack()
        m.All(
            h=np.float16(1), f=np.float32(1e5), d=1e300, u=np.uint8(200), i=300
        ).pack()
    assert not caught
    assert not any("wgsl" in str(each) for each in warnings.filters)


@pytest.mark.parametrize("depth", [1, 23])
@pytest.mark.parametrize("holder", ["S{}", "array<S{}, 1>"])
def test_a_nested_value_is_looked_at_once(holder, depth):
    class Counted:
        looks = 0

        def __float__(self):
            self.looks += 1
            raise TypeError

    outer = (
        f"struct S{i + 1} {{ n: f32, a: {holder.format(i)} }}" for i in range(depth)
    )
    module = codegen.loads("struct S0 { a: f32 }" + "".join(outer))
    culprit = Counted()
    value = module.S0(a=culprit)
    for i in range(depth):
        value = module.STRUCTS[f"S{i + 1}"](a=[value] if "array" in holder else value)
    with pytest.raises(TypeError, match=f"^S{depth}.a.*S0.a: expected real numbers"):
        value.pack()
    assert culprit.looks == 1


def test_a_refused_item_is_named_by_its_index():
    with pytest.raises(ValueError, match=r"Dot\[1500\]: Dot.id"):
        m.Dot.from_items([m.Dot()] * 1500 + [m.Dot(id=-1), m.Dot()])


@pytest.mark.parametrize(
    ("scalar", "dtype"), [("f32", ">f4"), ("f16", "f2"), ("i32", "i4"), ("u32", "u4")]
)
def test_a_plain_ndarray_lies_as_the_generator_says(scalar, dtype):
    types = {(): scalar} | {(n,): f"vec{n}<{scalar}>" for n in (2, 3, 4)}
    if "f" in dtype:
        types |= {(r, c): f"mat{c}x{r}<{scalar}>" for r in (2, 3, 4) for c in (2, 3, 4)}
    variables = (
        f"@group(0) @binding({i}) var<storage> v{i}: array<{name}>;"
        for i, name in enumerate(types.values())
    )
    group = codegen.loads("enable f16;" + "".join(variables)).Group0
    for i, shape in enumerate(types):
        numbers = np.arange(2 * np.prod(shape)).reshape(2, *shape).astype(dtype)
        packed = plain_array_codec(numbers, "").pack(numbers, "")
        assert packed == getattr(group, f"v{i}").pack(numbers)
    for shape, other in (((2,), "f8"), ((2, 5), dtype), ((2, 2, 2), "i4"), ((), dtype)):
        assert plain_array_codec(np.zeros(shape, other), "") is None


def test_a_row_is_scaled_or_not_whatever_its_neighbours_are():
    dark = np.uint8([1, 0, 0, 1])
    tints = [
        dark,
        tuple(dark),
        glm.u8vec4(1, 0, 0, 1),
        (1, 0, 0, 1),
        dark / 2,
        dark > 0,
    ]
    uvs = [np.uint16([1, 0]), np.array([1, 0], ">u2"), np.uint8([1, 0]), (1, 0)]
    for member, rows in ("tint", tints), ("uv", uvs):
        for pair in itertools.product(rows, repeat=2):
            alone = [m.Vertex(**{member: row}) for row in pair]
            assert list(m.Vertex.from_columns(**{member: pair})) == alone


@pytest.mark.parametrize("read", [m.Dot.from_buffer, m.Dot.unpack])
def test_a_memoryview_is_judged_as_its_array_is(read):
    other = np.zeros(4, [("lambda", "f4"), ("id", "u4")])
    for view in other.data, memoryview(other)[:], np.zeros(32, np.int8).data:
        with pytest.raises(TypeError, match="whose type it does not hold"):
            read(view)
    for view in other.data.cast("B"), m.Dot.zeros(1).raw.data, m.Dot.ctype():
        read(view)
