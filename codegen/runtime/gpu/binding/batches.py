"""The blocks `gpu.batch` and `gpu.render_pass`."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Never, cast

from ...structs.annotations import Integer, NumbersLike
from ..commands.ordering import CommandList, commands_of
from ..commands.targets import ListedPass
from ..device import native
from ..device.native import Device, wgpu
from .attachments import AnyTexture, pass_with_wgpus_keywords, plain_pass
from .batch_encoder import BatchEncoder
from .passes import RenderPass, copied


def _end_block(end: Callable[[], None], error: BaseException | None) -> None:
    """A refusal from `end` never hides the exception that has left the block."""
    if error is None:
        end()
        return
    try:
        end()
    except native.refusals() as refusal:
        error.add_note(f"Also: {refusal}")


@contextlib.contextmanager
def ending(end: Callable[[], None]) -> Iterator[None]:
    """Call `end` when the block ends, however that happens."""
    try:
        yield
    except BaseException as error:
        _end_block(end, error)
        raise
    end()


class _RenderBlock:
    """It is a class, since `contextlib` would take a tenth of a small pass's time."""

    def __init__(self, commands: CommandList, listed_pass: ListedPass) -> None:
        self._commands = commands
        self._listed_pass: ListedPass | None = listed_pass

    def __enter__(self) -> RenderPass:
        if self._listed_pass is None:
            raise RuntimeError("call render_pass again for each `with` block")
        self._opened = RenderPass(self._commands, self._listed_pass)
        self._listed_pass = None
        return self._opened

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        _end_block(self._opened.end, error)


def render_pass(
    device: Device | Batch,
    /,
    *,
    color: AnyTexture | Sequence[AnyTexture] | None = None,
    resolve: AnyTexture | Sequence[AnyTexture | None] | None = None,
    depth: AnyTexture | None = None,
    clear: NumbersLike | None = (0, 0, 0, 0),
    label: str = "",
    color_attachments: Sequence[Mapping[str, object]] = (),
    depth_stencil_attachment: Mapping[str, object] | None = None,
    occlusion_query_set: wgpu.GPUQuerySet | None = None,
    timestamp_writes: Mapping[str, object] | None = None,
    max_draw_count: Integer | None = None,
    **wrong: Never,
) -> contextlib.AbstractContextManager[RenderPass, None]:
    """A block for a render pass, in order with all our other calls.

    `clear` is the colour to start from, with depth 1; None keeps what is there. The
    keywords after it are wgpu's.
    """
    for name in wrong:
        known = inspect.signature(render_pass).parameters.keys() - {"device", "wrong"}
        raise native.wrong_keyword("render_pass", name, known)
    if isinstance(device, Batch):
        commands = device._encoder._live()
    else:
        commands = commands_of(device)
    wgpus_keywords = {
        "color_attachments": color_attachments,
        "depth_stencil_attachment": depth_stencil_attachment,
        "occlusion_query_set": occlusion_query_set,
        "timestamp_writes": timestamp_writes,
        "max_draw_count": max_draw_count,
    }
    if any(wgpus_keywords.values()):
        given = {name: copied(value) for name, value in wgpus_keywords.items() if value}
        given["label"] = label
        listed = pass_with_wgpus_keywords(commands, color, resolve, depth, clear, given)
    else:
        listed = plain_pass(commands, color, resolve, depth, clear, label)
    return _RenderBlock(commands, listed)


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
