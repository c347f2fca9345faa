"""Mutate shaders, and hold the front end against naga: `python tests/fuzz.py MINUTES`.

Any input must give a module or a ShaderError. Where naga also accepts it, the layouts
and the integer constants must agree.
"""

import logging
import re
import sys
import time
from collections import Counter

import hypothesis
import wgpu
from hypothesis import strategies as st
from probing import load
from support import CASES, SAMPLES

import codegen
from codegen.verify.probe import probe, probe_size
from codegen.verify.report import open_device

SEEDS = [
    path.read_text("utf-8")
    for path in sorted([*CASES.glob("*/*.wgsl"), *SAMPLES.iterdir()])
]
SEEDS = [re.findall(r"\w+|\s+|.", text) for text in SEEDS]
TYPES = "f32 u32 i32 f16 bool vec2f vec3f vec4u vec3<f64> mat2x3f mat4x2f array<f32,3> array<vec3f> atomic<u32>"
PIECES = [
    *TYPES.split(),
    *[
        "(",
        ")",
        "[",
        "]",
        "{",
        "}",
        "<",
        ">",
        "<<",
        ">>",
        ">=",
        ",",
        ";",
        ":",
        "=",
        ".",
        "@",
        "-",
        "+",
        "*",
        "/",
        "%",
        "!",
        "~",
        "&",
        "|",
        "^",
        "&&",
        "||",
        "==",
        "->",
        "/*",
        "*/",
        "//",
        '"',
        "\\",
        "#",
        "$",
        "_",
    ],
    *[
        "struct",
        "const",
        "alias",
        "override",
        "fn",
        "var",
        "var<uniform>",
        "enable",
        "const_assert",
        "for",
        "let",
        "array",
        "vec2",
        "mat2x2",
    ],
    *[
        "0",
        "1",
        "3",
        "16",
        "1u",
        "2i",
        "1.5",
        "1e40",
        "0x1p3",
        "1h",
        "4294967295",
        "@align(16)",
        "@align(64)",
        "@size(20)",
        "@size(64)",
        "@location(0)",
    ],
    *(f"\n#{line}\n" for line in ("ifdef A", "ifndef A", "else", "endif", "import x")),
    *(
        f" // codegen: {hint}\n"
        for hint in ("packed", "dynamic", "instance", "format=unorm8x4")
    ),
    *"\n\u2028\x85\u200e\u00a0\u0301\0é",
]


@st.composite
def mutants(draw):
    tokens = list(draw(st.sampled_from(SEEDS)))
    for _ in range(draw(st.integers(1, 3))):
        at, action = draw(st.integers(0, len(tokens) - 1)), draw(st.integers(0, 5))
        if action < 3:
            tokens[at : at + action] = [draw(st.sampled_from(PIECES))]
        else:  # edits that tend to stay valid
            pattern, choices = [
                (r"[fiu]32|vec\d[fiu]|mat\dx\df", TYPES.split()),
                (r"\d+", ["1", "2", "5", "16", "32", "64"]),
                (
                    "[,{]",
                    [
                        f"{{}} {a}"
                        for a in (
                            "@align(32)",
                            "@size(68)",
                            "extra: vec3f,",
                            "extra: f32,",
                        )
                    ],
                ),
            ][action - 3]
            if spots := [
                i for i, token in enumerate(tokens) if re.fullmatch(pattern, token)
            ]:
                at = draw(st.sampled_from(spots))
                tokens[at] = draw(st.sampled_from(choices)).format(tokens[at])
    return "".join(tokens)


def _grow(inner):
    operators = st.sampled_from(
        ["+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^", "<", "==", "&&", "||"]
    )
    functions = "abs sign u32 i32 f32 bool ceil round sqrt countOneBits firstLeadingBit reverseBits vec2 - ~ !"
    return st.one_of(
        st.builds("({} {} {})".format, inner, operators, inner),
        st.builds("{}({})".format, st.sampled_from(functions.split()), inner),
        st.builds(
            "{}({}, {})".format,
            st.sampled_from(["min", "max", "pow", "dot", "vec2", "array", "step"]),
            inner,
            inner,
        ),
        st.builds(
            "{}({}, {}, {})".format,
            st.sampled_from(["clamp", "select"]),
            inner,
            inner,
            inner,
        ),
        # naga rounds an abstract argument of `length` to f32; the specification does not.
        st.builds("length(f32({}))".format, inner),
        st.builds("({}){}".format, inner, st.sampled_from([".y", "[1]"])),
    )


LITERALS = (
    "0 1 2 7 31 3u 31u 5i 2.5 0.5f 1e10 true false 2147483647i 4294967295u 4294967296"
)
expressions = st.recursive(st.sampled_from(LITERALS.split()), _grow, max_leaves=6)
shaders = mutants() | expressions.map("const X = {};".format)


def naga_accepts(device, source):
    try:
        device.create_shader_module(code=source)
    except wgpu.GPUError:
        return False
    return True


def check(device, source):
    """Gives how far the comparison went."""
    try:
        model, module = load(source)
    except codegen.ShaderError as error:
        assert str(error)
        return "refused"
    if not naga_accepts(device, module.SOURCE):
        return "refused by naga alone"
    if isinstance(value := getattr(module, "X", None), int):
        stated = f"{module.SOURCE} const_assert X {{}} {str(value).lower()};"
        assert not naga_accepts(device, stated.format("!="))
    for struct, cls in zip(model.structs, module.STRUCTS.values(), strict=True):
        if not struct.packed and probe_size(cls)[0] < 1 << 20:
            assert probe(device, module.SOURCE, struct, cls, uniform=False) == []
    return "compared"


def main(minutes):
    logging.getLogger("wgpu").setLevel(logging.CRITICAL)
    device, totals = (
        open_device(["shader-f16", "shader-f64", "shader-int64"]),
        Counter(),
    )
    end, seed = time.monotonic() + 60 * minutes, int(time.time())
    while time.monotonic() < end:
        seed += 1

        @hypothesis.seed(seed)
        @hypothesis.settings(
            max_examples=500,
            deadline=None,
            database=None,
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        @hypothesis.given(shaders)
        def fuzz(source):
            totals[check(device, source)] += 1

        fuzz()
    print(dict(totals))


if __name__ == "__main__":
    main(float(sys.argv[1]))
