"""`--html`: one self-contained page of memory maps."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from ..builder.memory import Loaded
from ..diagnostics import UsageError, printable
from ..emit.environment import template
from ..model import inner_structs
from ..runtime.codecs.table import waste
from . import facts, maps

_MARK = '<meta name="generator" content="wgsl-codegen">'


def _shader(number: int, loaded: Loaded) -> dict[str, Any]:
    model, module = loaded
    anchors = {kind: f"s{number}-{index}" for index, kind in enumerate(model.structs)}
    rows = {kind: maps.rows_of(kind) for kind in model.structs}
    structs, advice = [], facts.reorderings(model)
    for kind, cls in zip(model.structs, module.STRUCTS.values(), strict=True):
        words = [kind.title, *(f"{m.name} {m.type.name}" for m in kind.members)]
        structs.append(
            {
                "type": kind,
                "rows": rows[kind],
                "padding": waste(cls.layout.rows()),
                "advice": advice.get(kind),
                "nested": [(leaf, rows[leaf]) for leaf in inner_structs(kind)],
                "words": " ".join(words),
            }
        )
    return {
        "name": printable(model.source.root.name),
        "anchors": anchors,
        "structs": structs,
        "slots": [(v, maps.slot_stride(v.type)) for v in model.variables if v.dynamic],
        "tables": [
            ("Bindings", facts.bindings(model)),
            ("Entry points", facts.entry_points(model)),
            ("Left out", model.left_out),
        ],
    }


def require_replaceable(path: str) -> None:
    if os.path.isdir(path):
        raise UsageError(f"--html takes a file, but {path} is a folder")
    if os.path.isfile(path):
        with open(path, "rb") as file:
            start = file.read(1024)
        if start and _MARK.encode() not in start:
            raise UsageError(
                f"will not overwrite {path}, which wgsl-codegen did not write"
            )


def write_page(shaders: Sequence[Loaded], path: str) -> None:
    page = template("page.html.jinja").render(
        shaders=[_shader(number, loaded) for number, loaded in enumerate(shaders)],
        alignment=maps.PORTABLE_ALIGNMENT,
    )
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, "w", encoding="utf-8", newline="\n") as out:
        out.write(page)
