"""Assigning from a view raises exactly if an assignment has replaced its items."""

# ruff: noqa: S102

import contextlib
import random
import threading
import tracemalloc

import numpy as np
import pytest

import codegen

m = codegen.loads("""
struct Light { id: u32 }
struct P { x: Light, id: u32, y: Light, lights: array<Light, 2> }
""")
NEW = m.P(id=99)


def refused():
    return pytest.raises(ValueError, match=r"replaced its items.*\.copy\(\)")


def numbered(start=0, count=6):
    return m.P.from_columns(id=np.arange(start, start + count))


def test_a_slice_is_a_view():
    a = numbered()
    front = a[:2]
    a[:] = a[::-1]
    assert front.id.tolist() == [5, 4] and front.copy() == a[:2]


@pytest.mark.parametrize(
    "statement",
    [
        "a[:3], a[3:] = a[3:], a[:3]",
        "a[:2], b[:2] = new, a[:2]",
        "a[:], b[:] = b[:], a[:]",
        "a[0], a[1:] = a[-1], a[:-1]",
        "a.x, a.y = a.y, a.x",
        "old = a[:2]; a[:2] = new; a[:2] = old",
        "old = a[:2]; a[1].x = Light(); b[:2] = old",
        "old = a.x; a[5] = new; b.y = old",
        "old = a[4:]; a[a.id > 4] = new; b[:2] = old",
        "old = a[4:]; np.put(a, [4], new); b[:2] = old",
        "old = a[:1]; new.pack_into(a); b[:1] = old",
        "old = a[:2]; P.from_buffer(a.raw.view('u1'))[0] = new; b[:2] = old",
        "rows = [a.x[:2], a.x[2:4]]; a[3] = new; b.lights[:2] = rows",
        "parts = [a[i % 6 :] for i in range(999)]; a[0] = new; b[:] = parts[0]",
    ],
)
def test_a_view_whose_items_were_replaced_is_refused(statement):
    with refused():
        exec(
            statement,
            {**m.STRUCTS, "a": numbered(), "b": numbered(), "new": NEW, "np": np},
        )


@pytest.mark.parametrize(
    "statement",
    [
        "old = a[:3].copy(); a[:3], b[:3] = a[3:], a[:3].copy()",
        "old = a[::2]; a[1::2] = new; b[:3] = old",
        "old = a[:3]; x = a.x; a.y[3:] = Light(); a.lights[3:, 0] = Light(); b.x = x; b[:3] = old",
        "old = a[:3]; a.id += 1; a[0].id = 5; a.x.id = 3; b[:3] = old",
        "old = a[:3]; a[[4, 5]] = new; a[a.id > 100] = new; a[:0] = new; b[:3] = old",
        "old = a[:3]; a[:] = new; b[:3] = old[:]",
        "old = a[:0]; a[:] = new; b[:0] = old",
        "old = a[:3]; b[3:] = old; a[:3] = old; b[:3] = old",
    ],
)
def test_any_other_view_is_taken(statement):
    names = {**m.STRUCTS, "a": numbered(), "b": numbered(10), "new": NEW}
    exec(statement, names)
    assert names["b"][: len(names["old"])] == names["old"]


@pytest.mark.parametrize("seed", range(200))
def test_random_assignments_follow_the_rule(seed):
    """Two arrays lie over one buffer, after a header. The model counts replacements."""
    rng, size = random.Random(seed), m.P.layout.size
    data = bytearray(4) + numbered(0, 12).pack()
    arrays = [m.P.from_buffer(memoryview(data)[4 + at * size :]) for at in (0, 3)]
    ids, versions, views = list(range(12)), [0] * 12, []

    def pick(count):
        which, step = rng.randrange(2), rng.choice([1, 1, 2, -1])
        start = rng.randrange(9 - abs(step) * (count - 1))
        chosen = range(9)[start :: abs(step)][:count][:: 1 if step > 0 else -1]
        key = slice(chosen.start, None if chosen.stop < 0 else chosen.stop, chosen.step)
        return arrays[which], key, [3 * which + i for i in chosen]

    for _ in range(15):
        array, key, places = pick(rng.randint(1, 3))
        views.append((array[key], places, [versions[i] for i in places]))
        view, source, seen = rng.choice(views[-4:])
        array, key, places = pick(len(source))
        if places == source:
            continue
        is_stale = seen != [versions[i] for i in source]
        with refused() if is_stale else contextlib.nullcontext():
            array[key] = view
        if not is_stale:
            for i, value in zip(places, [ids[i] for i in source], strict=True):
                ids[i], versions[i] = value, versions[i] + 1
        assert arrays[0].id.tolist() == ids


def test_an_assignment_from_another_thread_counts():
    a = numbered()
    old, thread = a[:2], threading.Thread(target=a.__setitem__, args=(1, NEW))
    thread.start()
    thread.join()
    with refused():
        a[2:4] = old


def test_numpy_functions_refuse_a_stale_source():
    a = codegen.loads("struct P { id: u32 }").P.from_columns(id=range(4))
    old, a[:2] = a[:2], a[2:]
    with pytest.raises(ValueError, match="copy"):
        np.copyto(a[2:], old)


def test_a_small_store_takes_little_memory_in_a_long_array():
    m = codegen.loads("struct I { id: u32 } struct O { x: I, y: I }")
    a = m.O.zeros(1_000_000)
    tracemalloc.start()
    view = a[5:7]
    a[5], a[6].x = m.O(), m.I()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < a.raw.nbytes / 10 and len(view) == 2
