"""The blocks `gpu.batch` and `gpu.render_pass`."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Never, cast

from ...structs.annotations import Integer, NumbersLike, Real
from ..commands.ordering import commands_of
from ..device import native
from ..device.native import Device, wgpu
from .attachments import AS_CLEAR, AnyTexture, pass_with_wgpus_keywords, plain_pass
from .batch_encoder import BatchEncoder
from .passes import RenderPass, copied


@contextlib.contextmanager
def ending(end: Callable[[], None]) -> Iterator[None]:
    """Call `end` when the block ends, however that happens."""
    try:
        yield
    except BaseException as error:
        native.end_after(error, end)
        raise
    end()


def render_pass(
    device: Device | Batch,
    /,
    *,
    color: AnyTexture | Sequence[AnyTexture] | None = None,
    resolve: AnyTexture | Sequence[AnyTexture | None] | None = None,
    depth: AnyTexture | None = None,
    clear: NumbersLike | None = (0, 0, 0, 0),
    clear_depth: Real | None = AS_CLEAR,
    label: str = "",
    color_attachments: Sequence[Mapping[str, object]] = (),
    depth_stencil_attachment: Mapping[str, object] | None = None,
    occlusion_query_set: wgpu.GPUQuerySet | None = None,
    timestamp_writes: Mapping[str, object] | None = None,
    max_draw_count: Integer | None = None,
    **wrong: Never,
) -> contextlib.AbstractContextManager[RenderPass, None]:
    """A block for a render pass, in order with all our other calls.

    `clear` is the colour to start from, and `clear_depth` the depth; None keeps what is
    there. The depth is 1 by default, or kept if the colour is. The keywords after those
    are wgpu's.
    """
    for name in wrong:
        known = inspect.signature(render_pass).parameters.keys() - {"device", "wrong"}
        raise native.wrong_keyword("render_pass", name, known)
    if isinstance(device, Batch):
        commands = device._encoder._live()
    else:
        commands = commands_of(device)
    if (
        color_attachments
        or depth_stencil_attachment
        or occlusion_query_set
        or timestamp_writes
        or max_draw_count
    ):
        wgpus_keywords = {
            "color_attachments": color_attachments,
            "depth_stencil_attachment": depth_stencil_attachment,
            "occlusion_query_set": occlusion_query_set,
            "timestamp_writes": timestamp_writes,
            "max_draw_count": max_draw_count,
        }
        given = {name: copied(value) for name, value in wgpus_keywords.items() if value}
        given["label"] = label
        own_depth = given.get("depth_stencil_attachment", {})
        is_struct = not isinstance(depth_stencil_attachment, dict)
        if is_struct and own_depth.get("stencil_clear_value") == 0:
            del own_depth["stencil_clear_value"]  # wgpu's struct has that by default
        listed = pass_with_wgpus_keywords(
            commands, color, resolve, depth, clear, clear_depth, given
        )
    else:
        listed = plain_pass(commands, color, resolve, depth, clear, clear_depth, label)
    return RenderPass(commands, listed)


class Batch:
    """What `gpu.batch` gives, for commands that are not calls of ours."""

    def __init__(self, encoder: BatchEncoder) -> None:
        self._encoder = encoder

    @property
    def encoder(self) -> wgpu.GPUCommandEncoder:
        """A command encoder. Each command takes its turn at the time of its call."""
        return cast("wgpu.GPUCommandEncoder", self._encoder)

    render_pass = render_pass


@contextlib.contextmanager
def batch(device: Device) -> Iterator[Batch]:
    """Submit the work so far at the block's end, without waiting for it."""
    commands = commands_of(device)
    encoder = BatchEncoder(commands)
    with ending(encoder._close):
        commands.open_batches.add(encoder)
        yield Batch(encoder)
