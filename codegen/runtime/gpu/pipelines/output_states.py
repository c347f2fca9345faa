"""What a render pipeline writes to: colour targets, a depth test and samples."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeAlias

from ...foreign import refuse_foreign
from ..binding.passes import copied
from ..device import native
from ..device.native import wgpu
from ..textures.formats import require_format
from ..textures.texture import Texture

Targets: TypeAlias = Sequence[object]
"""A texture, a format or a whole GPUColorTargetState for each colour attachment."""

_OVER = {"src_factor": "one", "dst_factor": "one-minus-src-alpha", "operation": "add"}
_SUM = {"src_factor": "one", "dst_factor": "one", "operation": "add"}
_BLENDS = {
    "alpha": {"color": {**_OVER, "src_factor": "src-alpha"}, "alpha": _OVER},
    "premultiplied": {"color": _OVER, "alpha": _OVER},
    "additive": {"color": _SUM, "alpha": _SUM},
}


def _require_keys(given: Mapping[str, object], known: Collection[str]) -> None:
    """wgpu-py overlooks a misspelt key in a colour target."""
    for key in given:
        if key not in known:
            raise native.wrong_keyword("targets=: a target", key, known)


def _color_target(given: object, counts: set[int]) -> dict[str, Any]:
    target: dict[str, Any] = (
        copied(given) if isinstance(given, Mapping) else {"format": given}
    )
    _require_keys(target, ("format", "blend", "write_mask"))
    target["format"] = _format_of(target.get("format"), counts, "targets=")
    blend = target.get("blend")
    if isinstance(blend, Mapping):
        _require_keys(blend, ("color", "alpha"))
        for component in blend.values():
            if isinstance(component, Mapping):
                _require_keys(component, ("src_factor", "dst_factor", "operation"))
    elif isinstance(blend, str) and blend in _BLENDS:
        target["blend"] = copied(_BLENDS[blend])
    elif blend is not None:
        raise ValueError(
            f"targets=: a blend is wgpu's dict, or one of {', '.join(_BLENDS)}; "
            f"got {blend!r}"
        )
    return target


def _format_of(given: object, counts: set[int], where: str) -> str:
    """Of a texture, whose sample count goes into `counts`; or else `given` itself."""
    if isinstance(given, wgpu.GPUTextureView):
        given = given.texture
    if isinstance(given, wgpu.GPUTexture):
        counts.add(given.sample_count)
        given = given.format
    elif isinstance(given, Texture):
        counts.add(given.samples)
        given = given.format
    refuse_foreign(given, where)
    return require_format(given, where)


def output_states(targets: Targets, options: Mapping[str, Any]) -> dict[str, Any]:
    """wgpu's `targets`, `depth_stencil` and `multisample`, with what textures say."""
    counts: set[int] = set()
    colors = [_color_target(each, counts) for each in targets]
    test = copied(options["depth_stencil"] or {})
    if "format" in test:
        test["format"] = _format_of(test["format"], counts, "depth_stencil=")
    if options["depth"] is not None:
        format = _format_of(options["depth"], counts, "depth=")
        has_depth = "depth" in format
        compare = "less" if has_depth else "always"
        usual = {"depth_write_enabled": has_depth, "depth_compare": compare}
        test = usual | test | {"format": format}
    multisample = copied(options["multisample"] or {})
    counts |= {multisample.get("count", 1)} - {1}  # wgpu's struct has 1 by default
    if len(counts) > 1:
        raise ValueError(
            f"targets=, depth= and multisample= differ in their sample counts: {counts}"
        )
    multisample["count"] = max(counts, default=1)
    return {
        "targets": colors,
        "depth_stencil": test or None,
        "multisample": multisample,
    }
