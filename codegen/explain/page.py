"""`--html`: one self-contained page of memory maps."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from ..builder.loading import Loaded
from ..diagnostics import UsageError, printable
from ..emit.environment import template
from ..model import inner_structs
from ..runtime.codecs.table import waste
from . import maps, summary

_MARK = '<meta name="generator" content="wgsl-codegen">'


def _shader(number: int, loaded: Loaded) -> dict[str, Any]:
    model, module = loaded
    anchors = {
        struct: f"s{number}-{index}" for index, struct in enumerate(model.structs)
    }
    rows = {struct: maps.rows_of(struct) for struct in model.structs}
    structs, advice = [], summary.reorderings(model)
    for struct, cls in zip(model.structs, module.STRUCTS.values(), strict=True):
        search_terms = [
            struct.title,
            *(f"{m.name} {m.type.name}" for m in struct.members),
        ]
        structs.append(
            {
                "type": struct,
                "rows": rows[struct],
                "padding": waste(cls.layout.rows()),
                "advice": advice.get(struct),
                "nested": [(leaf, rows[leaf]) for leaf in inner_structs(struct)],
                "search_terms": " ".join(search_terms),
            }
        )
    return {
        "name": printable(model.source.root.name),
        "anchors": anchors,
        "structs": structs,
        "slots": [(v, maps.slot_stride(v.type)) for v in model.variables if v.dynamic],
        "tables": [
            ("Bindings", summary.bindings(model)),
            ("Entry points", summary.entry_points(model)),
            ("Left out", summary.left_out(model)),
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
