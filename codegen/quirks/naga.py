"""Where naga 29, wgpu's compiler, departs from the specification."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..diagnostics import Problem
from ..layout.types import place, slot
from ..model import Struct

_LIMITATION = re.compile(
    r"[Cc]apabilit|not (yet )?(supported|implemented)|unknown language extension"
)

NOT_EVALUATED = ("bitcast", "extractBits", "insertBits", "mix")
"""Built-in functions that it leaves to run time, even with constant arguments."""


def is_limitation(message: str) -> bool:
    """Whether an error means that valid WGSL asks for more than naga or the device has.

    wgpu-py hands on only the text of naga's errors.
    """
    return bool(_LIMITATION.search(message))


def layout_disputes(struct: Struct) -> Iterator[Problem]:
    """naga forgets an `@align` inside a struct once that struct is a member."""
    forgotten = [member for member in struct.members if member.hides_align]
    if not forgotten:
        return
    offsets, size, _ = place(
        (m.align_attribute or m.type.natural_align, slot(m)[1]) for m in struct.members
    )
    differences = [
        f"`{m.name}` is at offset {m.offset} by the specification and at {at} in naga"
        for m, at in zip(struct.members, offsets, strict=True)
        if at != m.offset
    ]
    if size != struct.size and not struct.runtime_sized:
        differences.append(
            f"its size is {struct.size} by the specification and {size} in naga"
        )
    if differences:
        mended = [m._replace(align_attribute=m.align) for m in forgotten]
        yield Problem(
            forgotten[0].span,
            f"`{struct.name}` has two layouts: {differences[0]} (wgpu-py's compiler), "
            f"which overlooks the @align inside `{forgotten[0].type.name}`",
            *(f"in `{struct.name}`, write `{member.wgsl}`" for member in mended),
        )
