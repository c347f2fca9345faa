"""How the pickles here were made, with the code of 919c261, and those in ../format2."""

import pickle
from pathlib import Path

import codegen


def values(a, b):
    turn = [[1, 2], [3, 4], [5, 6]]
    bone = a.Bone(turn=turn, weights=a.Weights(w=[0.5, 0.25], id=7))
    bones = a.Bone.from_items([bone, a.Bone()])
    return [
        bone,
        bones,
        bones[0],
        a.Rig(count=2, bones=bones),
        a.Odd.unpack(b"\0\0\x80?\2\0\0\0\3\0\0\0"),
        a.Vertex.from_columns(tint=[(1, 0, 0, 1)]),
        b.Weights(w=[1, 2, 3]),
        b.Weights.from_columns(w=[[4, 5, 6]]),
    ]


if __name__ == "__main__":
    codegen.generate("shaders", "gen")
    from gen import a, b

    Path("package.pickle").write_bytes(pickle.dumps(values(a, b)))
    a, b = codegen.load("shaders/a.wgsl"), codegen.load("shaders/b.wgsl")
    Path("memory.pickle").write_bytes(pickle.dumps(values(a, b)))
