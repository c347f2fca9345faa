"""The layouts and refusals that naga and Tint gave for tests/cases."""

import ctypes
import json

import pytest
from support import CASES

import codegen


def cases(*folders):
    return [
        pytest.param(CASES / folder / name, expected, id=name)
        for folder in folders
        for name, expected in json.loads(
            (CASES / folder / "expected.json").read_text("utf-8")
        ).items()
    ]


@pytest.mark.parametrize(("path", "expected"), cases("tricky"))
def test_layout(path, expected):
    structs = codegen.load(path).STRUCTS
    assert structs.keys() == expected.keys()
    for name, measured in expected.items():
        cls, size = structs[name], measured["size"]
        assert (cls.layout.size, cls.layout.offsets) == (size, measured["members"])
        assert cls.layout.tail_stride == measured.get("tail_stride")
        assert (
            sum(field[0].itemsize for field in cls.dtype.fields.values())
            == cls.dtype.itemsize
        )
        if size:
            assert cls.dtype.itemsize == ctypes.sizeof(cls.ctype) == size
            assert cls().pack() == bytes(size)


@pytest.mark.parametrize(("path", "expected"), cases("invalid", "disputed"))
def test_refusal(path, expected):
    with pytest.raises(codegen.ShaderError) as caught:
        codegen.load(path)
    diagnostics, lines = caught.value.diagnostics, expected["line"]
    assert all("\nfix: " in d.message and "^" in d.excerpt for d in diagnostics)
    if lines:
        assert {d.line for d in diagnostics} & set(
            lines if isinstance(lines, list) else [lines]
        )
