"""How the pickles here were made, with the code of 919c261."""

import pickle
from pathlib import Path

import codegen

TEXTS = ["x: u32", "x: f32", "y: vec2f", "y: vec2f, z: array<u32>", "i: u32", "i: i32"]


def shared():
    from gen import a, b, c
    from gen.x import main as x
    from gen.y import main as y

    values = [x.S(a=[1]), y.S(b=[2]), x.S, y.S, y.SArray]
    for m in a, b, c:
        values += [m.S(a=1), m.R(n=1), m.V(e=1), m.S.zeros(1), m.S, m.SArray, m.R]
    return values


def modules():
    return [codegen.loads(f"struct P {{ {text} }}") for text in TEXTS]


def loaded(a, b, c, d, *_):
    return [a.P(x=1), b.P(x=1.0), c.P(y=(1, 2)), d.P(z=[3, 4]), b.P.zeros(1)]


if __name__ == "__main__":
    codegen.generate("shaders", "gen")
    ms = modules()
    Path("package.pickle").write_bytes(pickle.dumps(shared()))
    Path("memory.pickle").write_bytes(pickle.dumps(loaded(*ms)))
    Path("unclear.pickle").write_bytes(pickle.dumps(ms[-1].P(i=1)))
    Path("class.pickle").write_bytes(pickle.dumps(ms[0].P))
