"""Random struct trees as WGSL text. Nothing here knows a size or an offset."""

import re

from hypothesis import strategies as st

FLOATS = ["f32", "f32", "f16", "f64"]
SCALARS = [*FLOATS, "i32", "u32", "i64", "u64"]
SIZES = st.sampled_from([2, 3, 4])


def within(features, source):
    """For a device that has only 32-bit numbers, those take the place of the others."""
    if "shader-f16" in features:
        return source
    source = source.replace("enable f16;", "").replace("vec2<f64>", "vec4f")
    return re.sub(r"\b([fiu])(16|64)\b", r"\g<1>32", source)


def has_two_rows_before_a_tail(source):
    """naga writes no valid HLSL for a store to such a matrix. See test_backends.py."""
    for body in re.findall(r"\{([^}]*)\}", source):
        last_member = body.strip().splitlines()[-1]
        has_tail = ": array<" in last_member and not re.search(r", \w+>,$", last_member)
        if has_tail and re.search(r": mat\dx2", body):
            return True
    return False


@st.composite
def numeric(draw, scalars=SCALARS, floats=FLOATS):
    form = draw(st.sampled_from(["scalar", "vector", "vector", "matrix"]))
    if form == "matrix":
        return f"mat{draw(SIZES)}x{draw(SIZES)}<{draw(st.sampled_from(floats))}>"
    scalar = draw(st.sampled_from(scalars))
    return scalar if form == "scalar" else f"vec{draw(SIZES)}<{scalar}>"


@st.composite
def tree(draw, name, uniform=False, careful=True, depth=2, tail=False):
    """Declarations, ending with struct `name`, and the largest @align among them.

    With `careful`, an inner @align is repeated outside, and for `uniform` the 16-byte
    rules are kept. Alignments of 32 and more suit every type.
    """
    lines, members, largest, after_struct = [], [], 0, False
    count = draw(st.integers(1, 4))
    for i in range(count):
        nested = depth > 0 and draw(st.integers(0, 3)) == 0
        align = draw(st.sampled_from([0] * 8 + [32, 64]))
        counts = (
            draw(st.lists(st.integers(1, 3), max_size=2)) if draw(st.booleans()) else []
        )
        size = ""
        if nested:
            kind = f"{name}_{i}"
            inner, inner_align = draw(tree(kind, uniform, careful, depth - 1))
            lines += inner
            align = (
                max(align, inner_align) if careful else align * (align >= inner_align)
            )
            largest = max(largest, inner_align)
        elif not uniform and draw(st.integers(0, 9)) == 0:
            kind = draw(st.sampled_from(["atomic<u32>", "atomic<i32>"]))
        else:
            kind = draw(numeric())
            if not counts and draw(st.integers(0, 7)) == 0:
                size = f"@size({draw(st.integers(128, 140))}) "
        if uniform and careful:
            if counts and not nested:
                kind = draw(
                    st.sampled_from(
                        ["vec3f", "vec4u", "mat2x2f", "mat3x3f", "vec2<f64>"]
                    )
                )
            align = max(align, 32 * (nested or after_struct or kind == "mat2x2f"))
        for length in counts:
            kind = f"array<{kind}, {length}>"
        if tail and i == count - 1:
            kind, size = f"array<{kind}>", ""
        largest, after_struct = max(largest, align), nested
        members.append(f"{f'@align({align}) ' * bool(align)}{size}m{i}: {kind}")
    if uniform and careful and "_" in name:  # so that arrays of it have a legal stride
        members.append(f"{'@align(32) ' * after_struct}last: vec4f")
        largest = max(largest, 32 * after_struct)
    body = "".join(f"  {member},\n" for member in members)
    return [*lines, f"struct {name} {{\n{body}}}"], largest


@st.composite
def shaders(draw, count):
    """`count` trees, named T0 and so on, each bound as a uniform or as storage."""
    lines = ["enable f16;"]
    for i in range(count):
        uniform = i % 2 == 1
        tail = not uniform and draw(st.integers(0, 2)) == 0
        lines += draw(tree(f"T{i}", uniform, tail=tail))[0]
        space = "uniform" if uniform else "storage, read_write"
        lines.append(f"@group(0) @binding({i}) var<{space}> v{i}: T{i};")
    return "\n".join(lines)
