"""Copies share no memory with their source, and constants cannot be changed."""

import copy
import dataclasses
import inspect
import pickle

import numpy as np
import pytest

import codegen

m = codegen.loads("""
struct Light { color: vec3f }
struct P { id: u32, pos: vec3f, turn: mat2x2f, main: Light, lights: array<Light, 2> }
struct Tail { id: u32, items: array<Light> }
const LAMP = Light(vec3f(1));
const ONE = P(1, vec3f(1), mat2x2f(1, 1, 1, 1), LAMP, array(LAMP, LAMP));
const ALL = array(ONE, ONE);
const TURN = mat2x2f(1, 1, 1, 1);
""")
COPIES = [
    copy.copy,
    copy.deepcopy,
    dataclasses.replace,
    lambda value: dataclasses.replace(value, id=1),
    lambda value: pickle.loads(pickle.dumps(value)),
]


def ones():
    lights = [m.Light(color=[1, 1, 1]) for _ in range(3)]
    return m.P(
        id=1, pos=np.ones(3), turn=np.ones((2, 2)), main=lights[0], lights=lights[1:]
    )


def overwrite(value):
    if not isinstance(value.pos, tuple):
        value.pos[0] = 9
    value.id = value.turn[0, 0] = 9
    value.main.color = value.lights[1].color = (9, 9, 9)


@pytest.mark.parametrize("make_copy", COPIES)
@pytest.mark.parametrize("make", [ones, lambda: m.P.from_items([ones()])[0]])
def test_a_copy_and_its_source_change_apart(make, make_copy):
    source = make()
    first, second = make_copy(source), make_copy(source)
    overwrite(first)
    assert source == ones() and type(first) is m.P
    overwrite(source)
    assert second == ones()


@pytest.mark.parametrize("make_copy", COPIES)
def test_a_copy_has_a_tail_of_its_own(make_copy):
    source = m.Tail(id=1, items=m.Light.zeros(2))
    make_copy(source).items.color = (1, 1, 1)
    assert not source.items.color.any()


def test_the_constructor_keeps_what_it_is_given():
    items = m.Light.zeros(2)
    assert m.Tail(items=items).items is items
    assert list(inspect.signature(m.Tail).parameters) == ["id", "items"]
    assert [field.name for field in dataclasses.fields(m.Tail())] == ["id", "items"]
    for first in (None, 0, m.Tail()):
        with pytest.raises(TypeError, match="Tail takes its members by keyword only"):
            m.Tail(first)


def test_subclasses_keep_their_class_and_their_own_state():
    @dataclasses.dataclass(kw_only=True, eq=False)
    class Named(m.Light):
        name: str = ""

        def __post_init__(self):
            self.name = self.name.title()

    class Tinted(m.Light):
        def __init__(self, *, color):
            super().__init__(color=color)

    for make_copy in COPIES[:3]:
        twin = make_copy(Named(color=(1, 2, 3), name="sun"))
        assert (type(twin), twin.name, twin.color) == (Named, "Sun", (1, 2, 3))
        assert type(make_copy(Tinted(color=(1, 2, 3)))) is Tinted


@pytest.mark.parametrize(
    "change",
    [
        "ONE.id = 9",
        "del ONE.id",
        "ONE.turn[0, 0] = 9",
        "ONE.turn.flags.writeable = True",
        "ONE.main.color = (9, 9, 9)",
        "ONE.lights[0].color[0] = 9",
        "ONE.lights[0] = Light()",
        "ALL.id *= 2",
        "ALL[0].main.color = (9, 9, 9)",
        "ALL.raw['id'] = 9",
        "ALL.raw.setflags(write=True)",
        "np.copyto(ALL, P())",
        "P().pack_into(ALL)",
        "P.from_buffer(ALL).id = 9",
        "P(main=LAMP).main.color = (9, 9, 9)",
        "TURN[0] = 9",
        "TURN.setflags(write=True)",
    ],
)
def test_constants_cannot_change(change):
    with pytest.raises((AttributeError, ValueError), match="read-only|WRITEABLE"):
        exec(change, {**vars(m)})  # noqa: S102
    assert (
        ones() == m.ONE == m.ALL[0] and m.LAMP.color == (1, 1, 1) and m.TURN.sum() == 4
    )


@pytest.mark.parametrize("make_copy", COPIES)
def test_a_copy_of_a_constant_can_change(make_copy):
    twin = make_copy(m.ONE)
    overwrite(twin)
    assert type(twin) is m.P and twin.id == 9 and ones() == m.ONE
