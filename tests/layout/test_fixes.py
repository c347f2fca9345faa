"""The edits that a refused layout suggests satisfy the GPU's compiler."""

import re

import hypothesis
import pytest
import trees
from probing import mismatches
from support import CASES, errors

import codegen


def apply_fixes(source):
    """Do just what the messages say, until they say no more."""
    for _ in range(2):  # naga's refusal and the uniform rules are reported together
        try:
            codegen.loads(source)
        except codegen.ShaderError as error:
            fixes = "\n".join(d.message for d in error.diagnostics)
            for struct, text, member in re.findall(
                r"fix: in `(\w+)`, write `([^`]*?(\w+): [^`]*)`", fixes
            ):
                old = rf"(struct {struct} {{[^}}]*?)(?:@\w+\(\d+\) )*\b{member}: \w+(?:<[^:@}}]*>)?"
                source = re.sub(old, rf"\g<1>{text}", source, count=1)
            source += "".join(
                f"\n{text}" for text in re.findall(r"fix: add `(.*)`", fixes)
            )
            for name, type_ in re.findall(
                r"declare the variable as `(\w+): (.*)`", fixes
            ):
                source = re.sub(rf"> {name}: .*;", f"> {name}: {type_};", source)
    return source


@pytest.mark.parametrize(
    "source",
    [
        path.read_text()
        for path in sorted(CASES.glob("disputed/*.wgsl"))
        if path.name.startswith(("align", "uniform"))
    ]
    + ["@group(0) @binding(0) var<uniform> u: array<f32, 4>;"],
)
def test_the_printed_fix_satisfies_naga(device, source):
    assert errors(source)
    fixed = apply_fixes(source)
    device.create_shader_module(code=fixed)
    assert mismatches(device, fixed) == []


@hypothesis.settings(max_examples=60)
@hypothesis.given(trees.tree("T", uniform=True, careful=False))
def test_fixes_mend_random_uniforms(device, tree):
    lines = ["enable f16;", *tree[0], "@group(0) @binding(0) var<uniform> u: T;"]
    fixed = apply_fixes(trees.within(device.features, "\n".join(lines)))
    device.create_shader_module(code=fixed)
    assert mismatches(device, fixed) == []
