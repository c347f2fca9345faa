"""docs/reference.md has every public name, with the signature that the code has."""

import inspect
import re

import pytest
from support import ROOT

import codegen
from codegen.runtime import gpu

PAGE = (ROOT / "docs" / "reference.md").read_text("utf-8")
FIRST_CELLS = re.findall(r"^\| (`.*?`) \|", PAGE, re.MULTILINE)
ROWS = re.findall(r"`([\w.]+)(\([^`]*\))?`", " ".join(FIRST_CELLS))
m = codegen.loads("""struct S { member: f32 }
override NAME = 1.0;
@group(0) @binding(0) var<uniform> name: S;
@compute @workgroup_size(1) fn cs() { _ = name; }
@vertex fn vs() -> @builtin(position) vec4f { return vec4f(NAME); }
@fragment fn fs() {}""")


@pytest.fixture(scope="module")
def owners(device):
    group = m.Group0(device, name=m.S())
    depth = {
        "format": "depth32float",
        "depth_write_enabled": True,
        "depth_compare": "less",
    }
    texture = device.create_texture(size=(1, 1, 1), format="r8unorm", usage="COPY_SRC")
    with gpu.batch(device) as batch, gpu.profile(device) as profile:
        pass
    return {
        "codegen": codegen,
        "gpu": gpu,
        "module": m,
        "S": m.S,
        "value": m.S(),
        "array": m.S.zeros(1),
        "Group0": m.Group0,
        "group": group,
        "buffer": group.name,
        "batch": batch,
        "profile": profile,
        "compute": m.cs.pipeline(device),
        "render": m.render_pipeline(device, fragment=None, depth_stencil=depth),
        "texture": gpu.Texture(device, [[0.0]]),
        "copy": gpu.TextureCopy(texture),
    }


def plain(signature):
    """Without annotations, and with each default that has no literal as `...`."""

    class Elided:
        def __repr__(self):
            return "..."

    def parameter(p):
        is_literal = p.default is p.empty or isinstance(
            p.default, int | str | tuple | None
        )
        return p.replace(
            annotation=p.empty, default=p.default if is_literal else Elided()
        )

    return str(
        inspect.Signature(map(parameter, signature.parameters.values()))
    ).replace("'", '"')


def test_each_row_matches_the_code(owners):
    wrong = {}
    for path, written in ROWS:
        first, *rest = path.split(".")
        found = owners[first]
        for name in rest:
            found = getattr(found, name)
        is_function = inspect.isroutine(found)
        if (written or is_function) and (
            actual := plain(inspect.signature(found))
        ) != written:
            wrong[path] = actual
    assert len(ROWS) > 60 and wrong == {}


def test_no_public_name_is_missing(owners):
    def public(name, *holders):
        return {
            f"{name}.{n}" for holder in holders for n in vars(holder) if n[0] != "_"
        }

    names = {f"codegen.{name}" for name in codegen.__all__}
    names |= {f"gpu.{name}" for name in gpu.__all__}
    for name in ("buffer", "batch", "compute", "render", "texture"):
        names |= public(name, type(owners[name]))
    names |= public("group", gpu.Group, m.Group0) - {"group.name"}
    names |= {f"array.{n}" for n in dir(owners["array"]) if n[0] != "_"}
    listed = {path for path, _ in ROWS} | set(
        re.findall(r"`((?:gpu|batch)\.\w+)`", PAGE)
    )
    names |= {f"S.{n}" for n in dir(m.S) if n[0] != "_" and f"value.{n}" not in listed}
    assert names - listed - {"buffer.wgsl_buffer", "texture.wgsl_texture"} == set()
