"""Packing and typed arrays, with checks on, against unchecked numpy and ctypes."""

import os
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np

import codegen

from .timing import compare, duration, heading

SHADER = """
struct Particle { pos: vec3f, life: f32, vel: vec3f, id: u32, uv: vec2f }
struct Frame { time: f32, dt: f32, count: u32, seed: u32, size: vec2f, gain: f32 }
struct Light { color: vec4f, dir: vec3f, power: f32 }
struct Camera { view: mat4x4f, proj: mat4x4f, normal: mat3x3f, eye: vec3f, near: f32 }
struct Object { model: mat4x4f, normal: mat3x3f, color: vec3f }
struct Lamp { pos: vec3f, light: Light }
"""
SMALL = {
    "Particle": {"pos": (1.0, 2.0, 3.0), "life": 0.5, "vel": (0.0, -9.8, 0.0), "id": 7},
    "Frame": {"time": 1.5, "dt": 0.01, "count": 9, "seed": 3, "size": (640.0, 480.0)},
    "Light": {"color": (1.0, 0.5, 0.2, 1.0), "dir": (0.0, 0.0, 1.0), "power": 2.0},
}
NO_SLOWER = 1 / 1.5


def plain_dtype(cls):
    """As written by hand: gaps without names, matrices as arrays of columns."""
    fields = {n: f for n, f in cls.dtype.fields.items() if not n.startswith("_pad")}
    formats = [d["cols"] if d.names == ("cols",) else d for d, _ in fields.values()]
    offsets = [offset for _, offset in fields.values()]
    return np.dtype(
        {
            "names": [*fields],
            "formats": formats,
            "offsets": offsets,
            "itemsize": cls.layout.size,
        }
    )


def each(template, names):
    return "; ".join(template.format(name) for name in names)


def small_structs(m):
    for name, values in SMALL.items():
        cls = m.STRUCTS[name]
        dtype, value = plain_dtype(cls), cls(**values)
        names = {
            **values,
            "cls": cls,
            "x": value,
            "data": value.pack(),
            "np": np,
            "dtype": dtype,
            "record": np.zeros((), dtype),
            "C": cls.ctype,
            "c": cls.ctype(),
        }
        compare(
            f"set members and pack, {name}",
            names,
            each("x.{0} = {0}", values) + "; x.pack()",
            2,
            numpy=each("record['{0}'] = {0}", values) + "; record.tobytes()",
            ctypes=each("c.{0} = {0}", values) + "; bytes(c)",
        )
        keywords = ", ".join(f"{key}={key}" for key in values)
        compare(
            f"construct and pack, {name}",
            names,
            f"cls({keywords}).pack()",
            1.7,
            numpy=f"r = np.zeros((), dtype); {each('r[{0!r}] = {0}', values)}; r.tobytes()",
            ctypes=f"bytes(C({keywords}))",
        )
        members = [f"c.{n}[:]" if dtype[n].shape else f"c.{n}" for n in dtype.names]
        parts = [
            f"r[{i}].tolist()" if dtype[i].shape else f"r[{i}]"
            for i in range(len(dtype))
        ]
        compare(
            f"unpack, {name}",
            names,
            "cls.unpack(data)",
            1.5,
            numpy=f"r = np.frombuffer(data, dtype).item(); {', '.join(parts)}",
            ctypes=f"c = C.from_buffer_copy(data); {', '.join(members)}",
        )


def camera(m, rng):
    for dtype in ("float32", "float64"):
        view, proj = rng.random((2, 4, 4)).astype(dtype)
        names = {"view": view, "proj": proj, "normal": rng.random((3, 3)).astype(dtype)}
        names |= {"eye": (1.0, 2.0, 3.0), "near": 0.1}
        ours = each("x.{0} = {0}", names) + "; x.pack()"
        names |= {"x": m.Camera(), "r": np.zeros((), plain_dtype(m.Camera))}
        compare(
            f"camera with three matrices, {dtype}",
            names,
            ours,
            1.2 if dtype == "float32" else NO_SLOWER,
            numpy="r['view'] = view.T; r['proj'] = proj.T; r['normal'][:, :3] = normal.T;"
            "r['eye'] = eye; r['near'] = near; r.tobytes()",
        )


def columns(m, rng):
    start = "a = np.zeros(n, dtype); "
    for n in (10, 1000, 1_000_000):
        shapes = {"pos": (3,), "life": (), "vel": (3,), "uv": (2,), "color": (3,)}
        shapes |= {"model": (4, 4), "normal": (3, 3), "dir": (3,)}
        wide = {name: rng.random((n, *shape)) for name, shape in shapes.items()}
        narrow = {name: column.astype("f4") for name, column in wide.items()}
        common = {"np": np, "n": n, "m": m, "ids": np.arange(n)}
        four = ("pos", "life", "vel", "uv")
        ours = "m.Particle.from_columns(pos=pos, life=life, vel=vel, uv=uv)"
        plain = start + each("a['{0}'] = {0}", four)
        particle = {**common, "dtype": plain_dtype(m.Particle)}
        target, no_slower = (2, NO_SLOWER) if n > 1000 else (None, None)
        compare(f"from_columns, {n:,}", particle | narrow, ours, target, numpy=plain)
        if n > 1000:
            block = {"block": np.ones(48 * n, "u1")}
            compare(
                "  against a memory copy",
                particle | narrow | block,
                ours,
                copy="block.copy()",
            )
        compare("  float64", particle | wide, ours, no_slower, numpy=plain)
        compare(
            "  int64 and single values",
            particle | narrow,
            "m.Particle.from_columns(pos=pos, id=ids, life=1.0, vel=(0, 0, 1))",
            no_slower,
            numpy=start
            + "a['pos'] = pos; a['id'] = ids; a['life'] = 1.0; a['vel'] = (0, 0, 1)",
        )
        compare(
            "  matrices",
            {**common, **narrow, "dtype": plain_dtype(m.Object)},
            "m.Object.from_columns(model=model, normal=normal, color=color)",
            no_slower,
            numpy=start + "a['model'] = model.swapaxes(1, 2); a['color'] = color;"
            "a['normal'][..., :3] = normal.swapaxes(1, 2)",
        )
        compare(
            "  nested structs",
            {**common, **narrow, "dtype": plain_dtype(m.Lamp)},
            "m.Lamp.from_columns(pos=pos, light=m.Light.from_columns(dir=dir, power=life))",
            no_slower,
            numpy=start
            + "a['pos'] = pos; b = a['light']; b['dir'] = dir; b['power'] = life",
        )
        array = m.Particle.zeros(n)
        names = {**common, **narrow, "a": array, "raw": array.raw, "data": array.pack()}
        compare(
            "  assign a column",
            names,
            "a.pos = pos",
            no_slower,
            numpy="raw['pos'] = pos",
        )
        compare("  view a column", names, "a.pos", numpy="raw['pos']")
        compare(
            "  from_buffer",
            names,
            "m.Particle.from_buffer(data)",
            numpy="np.frombuffer(data, raw.dtype)",
        )
    for label, given in (("float32", narrow), ("float64", wide)):
        tracemalloc.start()
        size = m.Particle.from_columns(
            **{name: given[name] for name in four}
        ).raw.nbytes
        print(
            f"from_columns from {label} peaks at {tracemalloc.get_traced_memory()[1] / size:.3f}x its result"
        )
        tracemalloc.stop()


def items(m):
    for n in (10, 1000, 100_000):
        objects = [m.Particle(**{**SMALL["Particle"], "id": i}) for i in range(n)]
        names = {"m": m, "np": np, "objects": objects, "dtype": plain_dtype(m.Particle)}
        compare(
            f"from_items, {n:,}",
            names,
            "m.Particle.from_items(objects)",
            2 if n > 1000 else NO_SLOWER,
            numpy="np.array([(o.pos, o.life, o.vel, o.id, o.uv) for o in objects], dtype)",
        )


def imports():
    member = "{ a: vec3f, b: f32, m: mat4x4f, n: u32, big: array<f32, 100000000> }"
    timer = "import numpy, time; t = time.perf_counter(); import gen.many; print(time.perf_counter() - t)"
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
    for count in (1, 500):
        with tempfile.TemporaryDirectory() as folder:
            shader = Path(folder, "many.wgsl")
            shader.write_text("".join(f"struct S{i} {member}\n" for i in range(count)))
            codegen.generate(shader, Path(folder, "gen"))
            command = [sys.executable, "-c", timer]
            first, *later = (
                float(subprocess.check_output(command, cwd=folder, env=environment))
                for _ in range(4)
            )
        print(
            f"import {count} structs: {duration(min(later))}; the first time, {duration(first)}"
        )


def main(_):
    m, rng = codegen.loads(SHADER), np.random.default_rng(0)
    heading(f"Values (numpy {np.__version__}, Python {sys.version.split()[0]})")
    small_structs(m)
    camera(m, rng)
    columns(m, rng)
    items(m)
    imports()
