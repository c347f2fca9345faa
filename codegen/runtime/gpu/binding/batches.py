"""The blocks `gpu.batch` and `gpu.render_pass`."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Never, TypeVar, cast

from ...structs.annotations import Integer, NumbersLike
from ..commands.data import Scope
from ..commands.ordering import CommandList, commands_of
from ..device import native
from ..device.native import Device, RawEncoder
from .attachments import AnyTexture, render_scope
from .passes import ComputePass, OurPass, RenderPass, copied, named_in

_Pass = TypeVar("_Pass", bound=OurPass)
_COMMANDS = (
    *("clear_buffer", "copy_buffer_to_buffer", "copy_buffer_to_texture"),
    *("copy_texture_to_buffer", "copy_texture_to_texture", "resolve_query_set"),
    "insert_debug_marker",
)


@contextlib.contextmanager
def ending(end: Callable[[], None]) -> Iterator[None]:
    """Call `end` in any case. A refusal from it never hides the user's exception."""
    try:
        yield
    except BaseException as error:
        try:
            end()
        except native.refusals() as refusal:
            error.add_note(f"Also: {refusal}")
        raise
    end()


class _Encoder:
    """Has the commands of wgpu's command encoder, and submits each in its turn."""

    def __init__(self, commands: CommandList) -> None:
        self._commands, self._is_open = commands, True
        self._passes: list[OurPass] = []

    def __getattr__(self, name: str) -> Any:
        if name not in _COMMANDS:
            raise AttributeError(
                f"batch.encoder has no {name}. The batch submits each command itself; "
                "for other calls, use an encoder of your own"
            )
        return functools.partial(self._command, name)

    def _live(self) -> CommandList:
        if not self._is_open:
            raise RuntimeError("this batch has ended")
        return self._commands

    def _command(self, name: str, /, *arguments: Any, **keywords: Any) -> None:
        commands, arguments, keywords = (
            self._live(),
            copied(arguments),
            copied(keywords),
        )
        uses = [*named_in(commands, (arguments, keywords), name)]
        commands.add(("encoder", name, arguments, keywords), uses)

    # No debug group can span the submits of a batch.
    def push_debug_group(self, group_label: str) -> None:
        self._command("insert_debug_marker", group_label)

    def pop_debug_group(self) -> None:
        pass

    def begin_compute_pass(self, **descriptor: Any) -> ComputePass:
        scope = Scope("begin_compute_pass", copied(descriptor))
        return self._begin(ComputePass, scope)

    def begin_render_pass(self, **descriptor: Any) -> RenderPass:
        scope = render_scope(self._live(), None, None, None, None, copied(descriptor))
        return self._begin(RenderPass, scope)

    def _begin(self, cls: type[_Pass], scope: Scope) -> _Pass:
        scope.is_urgent = True
        opened = cls(self._live(), scope)
        self._passes = [each for each in self._passes if each._recording.is_open]
        self._passes.append(opened)
        return opened

    def _close(self) -> None:
        self._is_open = False
        with self._commands.lock:
            self._commands.blocks.discard(self)
            while self._passes:
                self._passes.pop().end()
            self._commands.submit()


@contextlib.contextmanager
def render_pass(
    device: Device | Batch,
    /,
    *,
    color: AnyTexture | Sequence[AnyTexture] | None = None,
    resolve: AnyTexture | Sequence[AnyTexture | None] | None = None,
    depth: AnyTexture | None = None,
    clear: NumbersLike | None = (0, 0, 0, 0),
    label: str = "",
    color_attachments: Sequence[Mapping[str, Any]] = (),
    depth_stencil_attachment: Mapping[str, Any] | None = None,
    occlusion_query_set: Any = None,
    timestamp_writes: Mapping[str, Any] | None = None,
    max_draw_count: Integer | None = None,
    **wrong: Never,
) -> Iterator[RenderPass]:
    """A block for a render pass, in order with all our other calls.

    `clear` is the colour to start from, with depth 1; None keeps what is there. The
    keywords after it are wgpu's.
    """
    for name in wrong:
        known = inspect.signature(render_pass).parameters.keys() - {"device", "wrong"}
        raise native.wrong_keyword("render_pass", name, known)
    commands = (
        device._encoder._live() if isinstance(device, Batch) else commands_of(device)
    )
    others = {
        "color_attachments": color_attachments,
        "depth_stencil_attachment": depth_stencil_attachment,
        "occlusion_query_set": occlusion_query_set,
        "timestamp_writes": timestamp_writes,
        "max_draw_count": max_draw_count,
    }
    descriptor = {name: copied(value) for name, value in others.items() if value}
    is_wgpus = bool(descriptor)
    scope = render_scope(
        commands, color, resolve, depth, clear, descriptor | {"label": label}
    )
    scope.is_urgent = is_wgpus
    opened = RenderPass(commands, scope)
    with ending(opened.end):
        yield opened


class Batch:
    """What `gpu.batch` gives, for commands that are not calls of ours."""

    def __init__(self, encoder: _Encoder) -> None:
        self._encoder = encoder

    @property
    def encoder(self) -> RawEncoder:
        """A command encoder. Each command takes its turn at the time of its call."""
        return cast("RawEncoder", self._encoder)

    render_pass = render_pass


@contextlib.contextmanager
def batch(device: Device) -> Iterator[Batch]:
    """Submit the work so far at the block's end, without waiting for it."""
    commands = commands_of(device)
    encoder = _Encoder(commands)
    with ending(encoder._close):
        commands.blocks.add(encoder)
        yield Batch(encoder)
