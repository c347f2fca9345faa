"""The textures that a render pass draws into."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ...codecs.scalars import f64
from ..commands.data import Formats, Scope
from ..commands.ordering import CommandList
from ..device import native
from ..device.resources import EVERYTHING, Mode, Use
from ..textures import formats
from ..textures.texture import Texture, as_texture

AnyTexture: TypeAlias = Texture | native.PlainTexture
_ZEROS = (0, 0, 0, 0)
_ASPECTS = "depth", "stencil"


class _Target(NamedTuple):
    view: Any
    use: Use
    format: str
    samples: int
    size: tuple[int, ...] | None
    """Unknown for a GPUTextureView, as is whether its format is sRGB."""

    def __str__(self) -> str:
        size = f" of {self.size[0]} x {self.size[1]}" if self.size else ""
        return (
            f"{self.format}{size} with {self.samples} sample{'s' * (self.samples > 1)}"
        )


def _target(commands: CommandList, value: Any, where: str) -> _Target:
    if isinstance(value, native.api().GPUTextureView):
        raw = value.texture
        use = Use(commands.adopt(raw, where), 0, EVERYTHING, Mode.READ, where, value)
        return _Target(value, use, raw.format, raw.sample_count, None)
    texture = as_texture(commands, value, where)
    target: _Target | None = texture._kept.get(where)
    if target is None:
        if not texture._raw.usage & native.TEXTURE_USAGE["RENDER_ATTACHMENT"]:
            raise ValueError(
                f"{where}: cannot draw into {texture}, which has no usage "
                "RENDER_ATTACHMENT. A texture has that only in 2D, and for some formats"
            )
        if "2d" not in texture._dimensions():
            raise ValueError(f"{where}: {texture} has layers. Pass its .view(layer=)")
        view, use = texture._view("2d", 1), texture._use(Mode.WRITE, where, 1)
        target = _Target(view, use, texture.format, texture.samples, texture.size)
        texture._kept[where] = target
    return target


def _listed(given: Any) -> Sequence[Any]:
    return (
        given if isinstance(given, list | tuple) else () if given is None else [given]
    )


def _clear_values(clear: Any, count: int) -> Sequence[Any]:
    if clear is None or (
        type(clear) is tuple and len(clear) == 4 and {*map(type, clear)} <= {int, float}
    ):
        return [clear] * count
    values = f64.gather(clear, "clear=")
    if values.shape not in ((4,), (count, 4)):
        raise ValueError(
            "clear=: expected (r, g, b, a), one of those for each colour, or None; got "
            f"shape {values.shape}"
        )
    colors: list[Any] = np.broadcast_to(values, (count, 4)).tolist()
    return colors


def _require_agreement(
    colors: Sequence[_Target], depth: _Target | None, resolves: Mapping[int, _Target]
) -> None:
    drawn = [*colors, depth] if depth else colors
    if not drawn:
        raise TypeError("render_pass: pass color=, depth=, or both")
    everything = [*drawn, *resolves.values()]
    for at, each in enumerate(everything):
        where = each.use.where
        if formats.is_depth_stencil(each.format) != (each is depth):
            raise ValueError(f"{where}: it cannot have the format {each.format}")
        for other in everything[:at]:
            sizes_differ = each.size and other.size and each.size != other.size
            if sizes_differ or (at < len(drawn) and each.samples != other.samples):
                raise ValueError(
                    f"{where} is {each}, but {other.use.where} is {other}. They must "
                    "agree in " + ("size" if sizes_differ else "samples")
                )
            if each.use.meets(other.use):
                raise ValueError(f"{where} and {other.use.where} are the same texture")
    for index, target in resolves.items():
        source = colors[index]
        is_alike = source.format == target.format or not (source.size and target.size)
        is_alike &= not source.format.endswith(("int", "32float"))
        if source.samples == 1 or target.samples > 1 or not is_alike:
            raise ValueError(
                f"{target.use.where}: cannot resolve {source} into {target}. That "
                "takes several samples to one, in one format that can be filtered"
            )


def render_scope(
    commands: CommandList,
    color: Any,
    resolve: Any,
    depth: Any,
    clear: Any,
    descriptor: dict[str, Any],
) -> Scope:
    """`descriptor` has wgpu's keywords, where a texture may stand for each view."""
    given = [*descriptor.get("color_attachments", ())]
    given_depth = descriptor.get("depth_stencil_attachment", {})
    color, resolve = _listed(color), _listed(resolve)
    if (given and color) or (given_depth and depth is not None):
        raise TypeError("render_pass: pass a texture or wgpu's attachment, not both")
    if resolve and len(resolve) != len(color):
        raise ValueError(
            f"resolve=: expected {len(color)} textures, one for each color="
        )
    name = "color_attachments" if given else "color="
    color = color or [each.get("view") for each in given]
    resolve = resolve or [each.get("resolve_target") for each in given]
    names = [name] if len(color) == 1 else [f"{name}[{n}]" for n in range(len(color))]
    colors = [_target(commands, *pair) for pair in zip(color, names, strict=True)]
    resolves = {
        index: _target(commands, each, "resolve=")
        for index, each in enumerate(resolve)
        if each is not None
    }
    depth = given_depth.get("view") if given_depth else depth
    z = None if depth is None else _target(commands, depth, "depth=")
    _require_agreement(colors, z, resolves)

    values = _clear_values(clear, len(colors))
    attachments = descriptor["color_attachments"] = [
        formats.attachment(each.view, each.format, value, 1)
        for each, value in zip(colors, values, strict=True)
    ]
    for attachment, own in zip(attachments, given, strict=False):
        attachment |= own | {"view": attachment["view"]}
    for index, each in resolves.items():
        attachments[index]["resolve_target"] = each.view
    if z:
        usual = formats.attachment(
            z.view, z.format, None if clear is None else _ZEROS, 1
        )
        for aspect in _ASPECTS if given_depth else ():
            if given_depth.get(f"{aspect}_read_only"):
                usual = {k: v for k, v in usual.items() if not k.startswith(aspect)}
                z = z._replace(use=z.use._replace(mode=Mode.READ))
        descriptor["depth_stencil_attachment"] = usual | given_depth | {"view": z.view}
    targets = [*colors, *resolves.values(), *([z] if z else [])]
    scope = Scope("begin_render_pass", descriptor, [each.use for each in targets])
    scope.formats = Formats(
        tuple([each.format for each in colors]), z and z.format, targets[0].samples
    )
    scope.knows_srgb = all(each.size for each in colors)
    return scope
