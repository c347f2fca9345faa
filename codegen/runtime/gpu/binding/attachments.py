"""Check the textures that a render pass draws into, and describe them to wgpu."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeGuard

import numpy as np

from ...codecs.scalars import f64
from ..commands import ownership
from ..commands.ordering import CommandList
from ..commands.targets import DEFAULT_DEPTH, Descriptor, Formats, ListedPass, Target
from ..device import native
from ..device.native import wgpu
from ..device.resources import EVERYTHING, Mode, Use
from ..textures import clear_values, formats, opengl
from ..textures.texture import Texture, as_texture

AnyTexture: TypeAlias = Texture | native.PlainTexture
_Color: TypeAlias = Sequence[float] | None
"""What an attachment starts from. None keeps its contents."""


class _AsClear:
    """The default of `clear_depth=`: 1 if the colours are cleared, and else None."""

    def __repr__(self) -> str:
        return "..."


AS_CLEAR: Any = _AsClear()
_DEPTH_CHOICES = {"depth_clear_value", "depth_load_op"}


class _Attachment(NamedTuple):
    view: wgpu.GPUTextureView
    use: Use
    format: str
    samples: int
    size: tuple[int, ...] | None
    """Unknown for a GPUTextureView, as is whether its format is sRGB."""

    def __str__(self) -> str:
        size = f" of {self.size[0]} x {self.size[1]}" if self.size else ""
        noun = "sample" if self.samples == 1 else "samples"
        return f"{self.format}{size} with {self.samples} {noun}"


def _attachment(commands: CommandList, value: object, where: str) -> _Attachment:
    if isinstance(value, wgpu.GPUTextureView):
        raw = value.texture
        opengl.require_drawable(commands.device, raw, where)
        # We cannot tell which part it writes, so only wgpu can find a conflict.
        use = Use(
            ownership.adopt(commands, raw, where),
            0,
            EVERYTHING,
            Mode.READ,
            where,
            value,
        )
        return _Attachment(value, use, raw.format, raw.sample_count, None)
    texture = as_texture(commands, value, where)
    if not texture._raw.usage & native.TEXTURE_USAGE["RENDER_ATTACHMENT"]:
        raise ValueError(
            f"{where}: cannot draw into {texture}, which has no usage "
            "RENDER_ATTACHMENT. A texture has that only in 2D, and for some formats"
        )
    if "2d" not in texture._dimensions():
        raise ValueError(f"{where}: {texture} has layers. Pass its .view(layer=)")
    opengl.require_drawable(commands.device, texture._raw, where)
    view = texture._view("2d", 1)
    use = texture._use(Mode.WRITE, where, 1)
    return _Attachment(view, use, texture.format, texture.samples, texture.size)


class _Textures(NamedTuple):
    """The attachments as the user gave them. An entry of `resolves` may be None."""

    colors: Sequence[object]
    resolves: Sequence[object]
    depth: object


class _Described(NamedTuple):
    clear: object
    clear_depth: object
    label: str
    descriptor: Descriptor


class RenderTarget(Target):
    """`name` is the keyword that gave the colour attachments."""

    def __init__(
        self,
        commands: CommandList,
        given: _Textures,
        name: str = "color=",
        is_depth_read_only: bool = False,
    ) -> None:
        self._device = commands.device
        self._colors = [
            _attachment(commands, each, f"{name}[{n}]" if given.colors[1:] else name)
            for n, each in enumerate(given.colors)
        ]
        self._resolves = {
            index: _attachment(commands, each, "resolve=")
            for index, each in enumerate(given.resolves)
            if each is not None
        }
        self._depth = None
        if given.depth is not None:
            self._depth = _attachment(commands, given.depth, "depth=")
        _require_agreement(self._colors, self._depth, self._resolves)

        uses = [each.use for each in (*self._colors, *self._resolves.values())]
        writes = [use._replace(mode=Mode.WRITE) for use in uses]
        if self._depth and is_depth_read_only:
            uses.append(self._depth.use._replace(mode=Mode.READ))
        elif self._depth:
            uses.append(self._depth.use)
            writes.append(self._depth.use._replace(mode=Mode.WRITE))
        first = self._colors[0] if self._colors else self._depth
        assert first
        all_formats = Formats(
            tuple(each.format for each in self._colors),
            self._depth.format if self._depth else None,
            first.samples,
        )
        depth = None
        if self._depth and "depth" in self._depth.format:
            depth = self._depth.use
        super().__init__(uses, all_formats, writes, depth)
        self.knows_srgb = all(each.size for each in self._colors)
        self._latest: _Described | None = None

    def plain_descriptor(
        self, clear: object, clear_depth: object, label: str
    ) -> Descriptor:
        """`descriptor`, for a caller that will not change it. The latest is kept."""
        latest = self._latest
        if (
            latest
            and clear is latest.clear
            and clear_depth is latest.clear_depth
            and label == latest.label
        ):
            return latest.descriptor
        descriptor = self.descriptor(clear, clear_depth, label)
        self.require_clear_colors(descriptor, "clear=")
        cannot_change = clear is None or _is_plain_color(clear)
        if cannot_change and not isinstance(clear_depth, np.ndarray):
            self._latest = _Described(clear, clear_depth, label, descriptor)
        return descriptor

    def descriptor(
        self, clear: object, clear_depth: object, label: str
    ) -> dict[str, Any]:
        """The keywords of wgpu's `begin_render_pass`."""
        colors = []
        starts = _clear_values(clear, len(self._colors))
        for each, start in zip(self._colors, starts, strict=True):
            colors.append(formats.color_attachment(each.view, start))
        for index, each in self._resolves.items():
            colors[index]["resolve_target"] = each.view
        descriptor: dict[str, Any] = {"label": label, "color_attachments": colors}
        depth = self._depth_to_start_from(clear, clear_depth)
        if self._depth:
            descriptor["depth_stencil_attachment"] = formats.depth_attachment(
                self._depth.view, self._depth.format, depth, clear is not None
            )
        return descriptor

    def _depth_to_start_from(self, clear: object, clear_depth: object) -> float | None:
        if clear_depth is AS_CLEAR:
            return None if clear is None else DEFAULT_DEPTH
        if clear_depth is None:
            return None
        if not self.depth:
            raise ValueError(
                "clear_depth=: the pass has no depth= with a depth to clear"
            )
        depth: float = f64.check(clear_depth, "clear_depth=").item()
        clear_values.require_depth(depth, "clear_depth=")
        return depth

    def require_clear_colors(self, descriptor: Descriptor, where: str) -> None:
        attachments = descriptor["color_attachments"]
        for each, attachment in zip(self._colors, attachments, strict=True):
            color = attachment.get("clear_value", ())
            if isinstance(color, Mapping):
                color = [color.get(channel, 0) for channel in "rgba"]
            if attachment["load_op"] == "clear" and any(color):
                clear_values.require_color(self._device, each.format, color, where)


def _is_plain_color(clear: object) -> TypeGuard[tuple[float, ...]]:
    """Such a colour needs no conversion, and cannot change."""
    if type(clear) is not tuple or len(clear) != 4:
        return False
    return {*map(type, clear)} <= {int, float}


def _clear_values(clear: object, count: int) -> Sequence[_Color]:
    if clear is None:
        return [None] * count
    if _is_plain_color(clear):
        return [clear] * count
    values = f64.gather(clear, "clear=")
    if values.shape not in ((4,), (count, 4)):
        raise ValueError(
            "clear=: expected (r, g, b, a), one of those for each colour, or None; got "
            f"shape {values.shape}"
        )
    colors: list[_Color] = np.broadcast_to(values, (count, 4)).tolist()
    return colors


def _require_agreement(
    colors: Sequence[_Attachment],
    depth: _Attachment | None,
    resolves: Mapping[int, _Attachment],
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
        _require_resolvable(colors[index], target)


def _require_resolvable(source: _Attachment, target: _Attachment) -> None:
    formats_differ = source.size and target.size and source.format != target.format
    is_filterable = not source.format.endswith(("int", "32float"))
    if source.samples == 1 or target.samples > 1 or formats_differ or not is_filterable:
        raise ValueError(
            f"{target.use.where}: cannot resolve {source} into {target}. That "
            "takes several samples to one, in one format that can be filtered"
        )


def _listed(given: object) -> Sequence[object]:
    if given is None:
        return ()
    return given if isinstance(given, list | tuple) else (given,)


def _textures(color: object, resolve: object, depth: object) -> _Textures:
    given = _Textures(_listed(color), _listed(resolve), depth)
    if given.resolves and len(given.resolves) != len(given.colors):
        count = len(given.colors)
        raise ValueError(f"resolve=: expected {count} textures, one for each color=")
    return given


def _ids(given: object) -> tuple[int, ...]:
    return tuple(map(id, _listed(given)))


def plain_pass(
    commands: CommandList,
    color: object,
    resolve: object,
    depth: object,
    clear: object,
    clear_depth: object,
    label: str,
) -> ListedPass:
    """A pass from our keywords alone. Our own textures are checked only once."""
    texture_ids: Hashable
    if type(color) is Texture and resolve is None:
        texture_ids = id(color), id(depth)
    else:
        texture_ids = _ids(color), _ids(resolve), id(depth)
    target = commands.targets.get(texture_ids)
    if not isinstance(target, RenderTarget):
        given = _textures(color, resolve, depth)
        target = RenderTarget(commands, given)
        textures = [*given.colors, *given.resolves, depth]
        textures = [each for each in textures if each is not None]
        # The target would keep wgpu's own textures alive, and so itself.
        if all(isinstance(each, Texture) for each in textures):
            commands.targets.keep(texture_ids, target, textures)
    return ListedPass(target, target.plain_descriptor(clear, clear_depth, label))


def pass_with_wgpus_keywords(
    commands: CommandList,
    color: object,
    resolve: object,
    depth: object,
    clear: object,
    clear_depth: object,
    keywords: Descriptor,
) -> ListedPass:
    """In `keywords`, a texture may stand for each view. What they leave out is as in
    a plain pass."""
    own_colors = keywords.get("color_attachments", ())
    own_depth = keywords.get("depth_stencil_attachment", {})
    if (own_colors and _listed(color)) or (own_depth and depth is not None):
        raise TypeError("render_pass: pass a texture or wgpu's attachment, not both")
    given = _textures(color, resolve, own_depth.get("view", depth))
    if own_colors:
        given = _Textures(
            [each.get("view") for each in own_colors],
            [each.get("resolve_target") for each in own_colors],
            given.depth,
        )
    read_only = [a for a in ("depth", "stencil") if own_depth.get(f"{a}_read_only")]
    name = "color_attachments" if own_colors else "color="
    target = RenderTarget(commands, given, name, is_depth_read_only=bool(read_only))

    chooses_depth = "depth" in read_only or own_depth.keys() & _DEPTH_CHOICES
    if chooses_depth and clear_depth is not AS_CLEAR:
        raise TypeError(
            "render_pass: pass clear_depth= or wgpu's keys for it, not both"
        )
    label = keywords.get("label", "")
    descriptor = {**keywords, **target.descriptor(clear, clear_depth, label)}
    colors = descriptor["color_attachments"]
    for usual, own in zip(colors, own_colors, strict=False):
        _override(usual, _without(own, ("view", "resolve_target")))
    target.require_clear_colors(descriptor, "clear= or clear_value")
    attachments = [*colors]
    if usual_depth := descriptor.get("depth_stencil_attachment"):
        merged = _merged_depth(_without(usual_depth, tuple(read_only)), own_depth)
        descriptor["depth_stencil_attachment"] = merged
        attachments.append(merged)
    listed_pass = ListedPass(target, descriptor)
    listed_pass.discards = any("discard" in each.values() for each in attachments)
    listed_pass.is_urgent = True
    return listed_pass


def _merged_depth(usual: Descriptor, own: Descriptor) -> Descriptor:
    merged = {**usual}
    _override(merged, _without(own, ("view",)))
    if merged.get("depth_load_op") == "clear":
        clear_values.require_depth(merged["depth_clear_value"], "depth_clear_value")
    stencil = merged.get("stencil_clear_value", 0)
    clear_values.require_stencil(stencil, "stencil_clear_value")
    return merged


def _override(usual: dict[str, Any], own: Mapping[str, object]) -> None:
    """A clear value of the user's is used, unless the user also says to load."""
    for key in own:
        operation = key.replace("clear_value", "load_op")
        if operation != key and operation in usual:
            usual[operation] = "clear"
    usual |= own


def _without(
    attachment: Mapping[str, object], prefixes: tuple[str, ...]
) -> dict[str, Any]:
    return {k: value for k, value in attachment.items() if not k.startswith(prefixes)}
