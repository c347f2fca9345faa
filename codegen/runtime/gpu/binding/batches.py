"""`gpu.batch`: a block whose work is submitted by its end."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any, cast

from ..commands.ordering import CommandList, commands_of
from ..device import native
from ..device.native import Device, RawEncoder
from .passes import ComputePass, OurPass, RenderPass, copied, named_in

_COMMANDS = (
    *("clear_buffer", "copy_buffer_to_buffer", "copy_buffer_to_texture"),
    *("copy_texture_to_buffer", "copy_texture_to_texture", "resolve_query_set"),
    "insert_debug_marker",
)


@contextlib.contextmanager
def _ending(end: Callable[[], None]) -> Iterator[None]:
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
        self._passes: set[OurPass] = set()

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
        return ComputePass(self._live(), "begin_compute_pass", descriptor, self._passes)

    def begin_render_pass(self, **descriptor: Any) -> RenderPass:
        return RenderPass(self._live(), "begin_render_pass", descriptor, self._passes)

    def _close(self) -> None:
        self._is_open = False
        with self._commands.lock:
            self._commands.blocks.discard(self)
            while self._passes:
                self._passes.pop().end()
            self._commands.submit()


class Batch:
    """What `gpu.batch` gives, for commands that are not calls of ours."""

    def __init__(self, encoder: _Encoder) -> None:
        self._encoder = encoder

    @property
    def encoder(self) -> RawEncoder:
        """A command encoder. Each command takes its turn at the time of its call."""
        return cast("RawEncoder", self._encoder)

    @contextlib.contextmanager
    def render_pass(self, **descriptor: Any) -> Iterator[RenderPass]:
        """A render pass, from wgpu's keywords, in order with all our other calls."""
        render_pass = self._encoder.begin_render_pass(**descriptor)
        with _ending(render_pass.end):
            yield render_pass


@contextlib.contextmanager
def batch(device: Device) -> Iterator[Batch]:
    """Submit the work so far at the block's end, without waiting for it."""
    commands = commands_of(device)
    encoder = _Encoder(commands)
    with _ending(encoder._close):
        commands.blocks.add(encoder)
        yield Batch(encoder)
