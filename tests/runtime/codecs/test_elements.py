"""An element is live until its item is replaced, and then keeps its old value."""

# ruff: noqa: S102 - each statement runs on arrays and on lists

import copy
import random
import sys
import threading
import tracemalloc

import numpy as np
import pytest

import codegen
from codegen.runtime.structs.arrays import release_elements

m = codegen.loads("""
struct Light { id: u32 }
struct P { main: Light, id: u32, lights: array<Light, 2>, pos: vec3f }
struct Box { only: Light }
struct Trio { x: Light, y: Light, z: Light }
""")


def numbered(count=6):
    return m.P.from_columns(id=np.arange(count))


class Pair:
    """A typed array and a list of dataclasses, under the same random operations.

    The list stores copies, since an array cannot hold one item in two places.
    """

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.array, self.items = numbered(), [
            m.P(id=i, lights=[m.Light(), m.Light()]) for i in range(6)
        ]
        self.held = []

    def index(self):
        return self.random.randrange(6)

    def number(self):
        return self.random.randrange(1000)

    def new(self, cls):
        value = cls(id=self.number())
        if cls is m.P:
            value.lights = [m.Light(id=self.number()), m.Light()]
        return value, value

    def source(self, cls):
        """Something to store, for the array and for the list."""
        held = [pair for pair in self.held if isinstance(pair[1], cls)]
        return self.random.choice([*held[-3:], self.new(cls)])

    def take(self):
        a, i, j = self.array, self.index(), self.random.randrange(2)
        item = self.items[i]
        self.held.append(
            self.random.choice(
                [
                    (a[i], item),
                    (a[::-1][5 - i], item),
                    (list(a)[i], item),
                    (a[np.int64(i)].main, item.main),
                    (a.main[i], item.main),
                    (a[i].lights, item.lights),
                    (a.lights[i], item.lights),
                    (a[i].lights[j], item.lights[j]),
                    (a.lights[i, j], item.lights[j]),
                ]
            )
        )

    def take_from_held(self):
        for ours, theirs in self.held[-1:]:
            if isinstance(theirs, m.P):
                self.held.append((ours.main, theirs.main))

    def write_through(self):
        if self.held:
            number = self.number()
            for value in self.random.choice(self.held):
                (
                    value
                    if hasattr(value, "dtype") and not hasattr(value, "raw")
                    else value[0]
                ).id = number

    def write_column(self):
        self.array.id = number = self.number()
        for item in self.items:
            item.id = number

    def store_item(self):
        i, (ours, theirs) = self.index(), self.source(m.P)
        self.array[i] = ours
        if self.items[i] is not theirs:
            self.items[i] = copy.deepcopy(theirs)

    def store_many(self):
        i, j, (ours, theirs) = self.index(), self.index(), self.source(m.P)
        key = self.random.choice(
            [slice(i, j), slice(i, None, -2), [i, j], np.arange(6) > i]
        )
        self.array[key] = ours
        value = copy.deepcopy(theirs)
        for index in np.arange(6)[key]:
            self.items[index] = copy.deepcopy(value)

    def shift(self):
        self.array[:-1] = self.array[1:]
        self.items[:-1] = copy.deepcopy(self.items[1:])

    def swap(self):
        a, items, i, j = self.array, self.items, self.index(), self.index()
        a[i], a[j] = a[j], a[i]
        if i != j:
            items[i], items[j] = copy.deepcopy(items[j]), copy.deepcopy(items[i])

    def store_member(self):
        i, (ours, theirs) = self.index(), self.source(m.Light)
        self.array[i].main = ours
        if self.items[i].main is not theirs:
            self.items[i].main = copy.deepcopy(theirs)

    def store_inner_item(self):
        i, (ours, theirs) = self.index(), self.new(m.Light)
        self.array.lights[i, 1] = ours
        self.items[i].lights[1] = theirs

    def store_columns(self):
        i, (light, _) = self.index(), self.new(m.Light)
        self.array[i:].main, self.array[:i].lights = light, [light, light]
        for item in self.items[i:]:
            item.main = copy.copy(light)
        for item in self.items[:i]:
            item.lights = [copy.copy(light), copy.copy(light)]

    STEPS = (
        take,
        take,
        take,
        take_from_held,
        write_through,
        write_through,
        write_column,
    )
    STEPS += (
        store_item,
        store_many,
        shift,
        swap,
        store_member,
        store_inner_item,
        store_columns,
    )


@pytest.mark.parametrize("seed", range(40))
def test_random_operations_match_a_list(seed):
    pair = Pair(seed)
    for _ in range(60):
        step = pair.random.choice(Pair.STEPS)
        step(pair)
        assert list(pair.array) == pair.items, step
        for ours, theirs in pair.held:
            assert (list(ours) if isinstance(theirs, list) else ours) == theirs, step


NEW = m.P(id=9)
SECOND = np.arange(3) == 1


@pytest.mark.parametrize(
    "store",
    [
        lambda a: np.copyto(a, NEW, where=SECOND),
        lambda a: np.copyto(dst=a[1:2], src=NEW),
        lambda a: np.put(a, [1], NEW),
        lambda a: np.putmask(a, SECOND, NEW),
        lambda a: np.place(a, SECOND, [NEW]),
        lambda a: np.take(m.P.from_items([NEW]), [0], out=a[1:2]),
        lambda a: np.concatenate([a[:0], [NEW]], out=a[1:2]),
        lambda a: np.take(m.P.from_items([NEW]), [0], 0, a[1:2]),
        lambda a: np.concatenate([a[:0], [NEW]], 0, a[1:2]),
        lambda a: NEW.pack_into(a, m.P.layout.size),
        lambda a: m.P.from_buffer(a).__setitem__(1, NEW),
        lambda a: (release_elements(a[1:2]), a.raw["id"].put(1, 9)),
    ],
)
def test_any_store_replaces_its_items_and_no_others(store):
    a = numbered(3)
    held = list(a)
    store(a)
    assert a.id.tolist() == [0, 9, 2]
    a.id += 10
    assert [item.id for item in held] == [10, 1, 12]


def test_a_refused_store_replaces_nothing():
    a = numbered()
    first = a[0]
    for bad in (m.P(id=-1), m.Light(), [NEW, NEW]):
        with pytest.raises((TypeError, ValueError)):
            a[0] = bad
    first.id = 7
    assert a.id[0] == 7


def test_a_struct_outlives_a_store_to_its_only_member():
    boxes = m.Box.zeros(1)
    box, light = boxes[0], boxes[0].only
    box.only = m.Light(id=1)
    box.only.id += 1
    assert (boxes.only.id[0], light.id) == (2, 0)


def test_swaps_between_arrays_and_members():
    a, b = numbered(), numbered()
    a[1], b[2] = b[2], a[1]
    assert (a.id[1], b.id[2]) == (2, 1)
    a[0].lights.id = 5
    a[0].lights, a[1].lights = a[1].lights, a[0].lights
    assert a.lights.id[:2].tolist() == [[0, 0], [5, 5]]


def test_shuffling_and_sorting_work_as_on_a_list():
    a, ids = numbered(50), list(range(50))
    random.Random(0).shuffle(a)
    random.Random(0).shuffle(ids)
    assert a.id.tolist() == ids
    for i, item in enumerate(sorted(a, key=lambda item: item.id)):
        a[i] = item
    assert a == numbered(50)


@pytest.mark.parametrize(
    "statement",
    [
        "a[0], a[1] = a[3], a[0]",
        "rows = list(a)\nfor i in range(20): a[i] = rows[19 - i]",
        "random.Random(0).shuffle(a)",
        "first = a[0]; a[:-1] = a[1:]; a[-1] = first",
        "row = a[0]; item = row[1]; a[0] = a[1]; item.id = 99; a[2] = row",
        "row = a[0]; a[0][1] = a[1][0]; a[2] = row",
    ],
)
@pytest.mark.parametrize("owns_memory", [False, True])
def test_rows_are_elements_as_in_a_list_of_lists(statement, owns_memory):
    array = m.P.zeros(20).lights
    array.id = np.arange(40).reshape(20, 2)
    array = array.copy() if owns_memory else array
    rows = [[copy.copy(light) for light in row] for row in array]
    for a in array, rows:
        exec(statement, {"a": a, "random": random})
    assert array.id.tolist() == [[light.id for light in row] for row in rows]


def test_a_store_to_part_of_a_row_leaves_the_row_live():
    lights = m.P.zeros(2).lights
    row = lights[0]
    lights[:, :1][0] = m.Light(id=1)
    lights[0, 1] = m.Light(id=2)
    assert row.id.tolist() == [1, 2]


def test_threads_lose_no_items():
    shared, own = numbered(80), [numbered(40), numbered(40)]
    parts = [shared[:40], shared[40:], *own]

    def shuffle(part):
        for _ in range(20):
            random.Random(0).shuffle(part)

    threads = [threading.Thread(target=shuffle, args=(part,)) for part in parts]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
    finally:
        sys.setswitchinterval(interval)
    assert [len(set(part.id.tolist())) for part in parts] == [40] * 4


def test_any_number_of_arrays_over_one_buffer_meet():
    data = bytearray(numbered(40).pack())
    held = [m.P.from_buffer(data)[i] for i in range(40)]
    thread = threading.Thread(
        target=m.P.from_buffer(data).__setitem__, args=(slice(None), NEW)
    )
    thread.start()
    thread.join()
    assert [item.id for item in held] == list(range(40))


def test_moved_elements_leave_nothing_behind():
    a = numbered(2000)
    kept = a[0]
    a[1] = kept
    tracemalloc.start()
    for i in range(1, len(a)):
        a[i], a[i - 1] = a[i - 1], a[i]
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 20_000


@pytest.mark.parametrize("owns_memory", [False, True])
@pytest.mark.parametrize(
    ("statement", "ids"),
    [
        ("x[0], y[1] = x[1], y[0]", [1, 0, 2, 3]),
        ("y[0], x[1] = y[1], x[0]", [1, 0, 2, 3]),
        ("x[0], y[1] = y[1], x[0]", [1, 0, 2, 3]),
        ("x[0], y[1], tail[0] = y[1], tail[0], y[0]", [1, 2, 0, 3]),
        ("first = y[0]; x.id += 10; x[0] = x[1]; y[1] = first", [11, 10, 12, 13]),
    ],
)
def test_arrays_over_one_buffer_can_swap(statement, ids, owns_memory):
    x = numbered(4)
    data = x.raw.view(np.uint8) if owns_memory else bytearray(x.pack())
    x = x if owns_memory else m.P.from_buffer(data)
    tail = m.P.from_buffer(memoryview(data)[2 * m.P.layout.size :])
    exec(statement, {"x": x, "y": m.P.from_buffer(data), "tail": tail})
    assert x.id.tolist() == ids
