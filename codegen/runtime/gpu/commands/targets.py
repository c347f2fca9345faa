"""What a pass draws into, and one of our passes as the command list knows it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from ..device.resources import Use, UseList

Descriptor: TypeAlias = Mapping[str, Any]
"""The keywords of wgpu's `begin_render_pass` or `begin_compute_pass`."""


class _DefaultDepth(float):
    """A class of its own keeps our default apart from a 1 that the user has chosen."""


DEFAULT_DEPTH = _DefaultDepth(1)


class Formats(NamedTuple):
    """What a render pipeline and its pass must agree on."""

    colors: tuple[str, ...]
    depth: str | None
    samples: int

    def __str__(self) -> str:
        colors = ", ".join(self.colors)
        return f"colour [{colors}], depth {self.depth} and sample count {self.samples}"

    def without_srgb(self) -> Formats:
        return self._replace(colors=tuple(c.removesuffix("-srgb") for c in self.colors))


class Target(UseList):
    """A set of attachments, checked once. A compute pass has an empty one."""

    knows_srgb = False
    """A GPUTextureView does not tell whether its format is sRGB."""

    def __init__(
        self,
        uses: Sequence[Use] = (),
        formats: Formats | None = None,
        writes: Sequence[Use] = (),
        depth: Use | None = None,
    ) -> None:
        super().__init__(uses)
        self.formats = formats
        """None for a compute pass."""
        self.writes = writes
        """The attachments that a pass changes."""
        self.depth = depth
        """The attachment with the depth, if there is one."""

    def has_default_depth(self) -> bool:
        """Whether the depth is `DEFAULT_DEPTH`, and nothing has changed it since."""
        return bool(
            self.depth and self.depth.part in self.depth.resource.default_depths
        )

    def forget_default_depth(self) -> None:
        if self.depth:
            self.depth.resource.default_depths.discard(self.depth.part)


class ListedPass:
    """One pass as the user sees it. It may be encoded in several parts, if other
    work must stand between its commands."""

    def __init__(self, target: Target, descriptor: Descriptor) -> None:
        self.target = target
        self.descriptor = descriptor
        self.is_split = False
        """Whether the pass is known to need several parts."""
        self.is_querying = False
        """Whether an occlusion query is open."""
        self.is_urgent = False
        """Whether its end submits: the user could see a wait, or only wgpu checks."""
        self.is_open = False
        """Whether its end is yet to come, and can raise its `errors`."""
        self.errors: tuple[Exception, ...] = ()
        """Why wgpu has refused some of its commands."""
        self.discards = False
        """Whether its end discards the contents of an attachment."""

    def note_starting_depth(self, depth: Use) -> None:
        """Call this as the pass begins."""
        default_depths = depth.resource.default_depths
        if depth.resource.is_shared:  # the user's own passes may have drawn into it
            default_depths.clear()
        attachment = self.descriptor["depth_stencil_attachment"]
        if attachment.get("depth_load_op") != "clear":
            return
        if attachment["depth_clear_value"] is DEFAULT_DEPTH:
            default_depths.add(depth.part)
        else:
            default_depths.discard(depth.part)

    @property
    def method(self) -> str:
        return "begin_render_pass" if self.target.formats else "begin_compute_pass"

    def part(self, is_first: bool, is_last: bool) -> Descriptor:
        """The descriptor of one part. The attachments carry over from part to part."""
        part = dict(self.descriptor)
        if colors := part.get("color_attachments"):
            part["color_attachments"] = [
                _carried_over(each, is_first, is_last) for each in colors
            ]
        if depth := part.get("depth_stencil_attachment"):
            part["depth_stencil_attachment"] = _carried_over(depth, is_first, is_last)
        if not is_first:
            timestamps = dict(part.pop("timestamp_writes", None) or {})
            timestamps.pop("beginning_of_pass_write_index", None)
            if "end_of_pass_write_index" in timestamps:
                part["timestamp_writes"] = timestamps
        return part


def _carried_over(
    attachment: Mapping[str, object], is_first: bool, is_last: bool
) -> dict[str, object]:
    """Each part but the first loads the attachment, and each but the last stores it."""
    changed = dict(attachment)
    for key, operation in attachment.items():
        if operation and key.endswith("load_op") and not is_first:
            changed[key] = "load"
        if operation and key.endswith("store_op") and not is_last:
            changed[key] = "store"
    return changed
