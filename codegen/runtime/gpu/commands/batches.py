"""`gpu.batch`: many calls in order, in one submit."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from ..device import native
from ..device.hooks import Hooks, by_name
from ..device.native import Device, RawEncoder, RawRenderPass
from ..device.state import state_of
from ..device.trackers import adopt
from .timeline import Timeline

_ENCODER_CALLS = (
    *("begin_compute_pass", "begin_render_pass", "clear_buffer", "resolve_query_set"),
    *("copy_buffer_to_buffer", "copy_buffer_to_texture", "copy_texture_to_buffer"),
    *("copy_texture_to_texture", "finish"),
    *("insert_debug_marker", "push_debug_group", "pop_debug_group"),
)


def _resources(arguments: Any) -> Iterator[Any]:
    """The buffers and textures that a command names, at any depth."""
    wgpu = native.api()
    if isinstance(arguments, wgpu.GPUBuffer | wgpu.GPUTexture):
        yield arguments
    elif isinstance(arguments, wgpu.GPUTextureView):
        yield arguments.texture
    elif isinstance(arguments, Mapping | list | tuple):
        for each in arguments.values() if isinstance(arguments, Mapping) else arguments:
            yield from _resources(each)


class Batch:
    """What `gpu.batch` gives, for commands that are not calls of ours."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._encoder: Any = None

    @property
    def encoder(self) -> RawEncoder:
        """A command encoder. Each command takes its turn at the time of its call."""
        if self._encoder is None:
            self._encoder = self._timeline.state.device.create_command_encoder()
            Hooks(self._encoder, by_name(Batch._command, *_ENCODER_CALLS), self)
        encoder: RawEncoder = self._encoder
        return encoder

    def _command(self, name: str, /, *args: Any, **keywords: Any) -> Any:
        timeline = self._timeline
        if timeline.thread is None:
            raise RuntimeError("this batch has ended")
        if name == "finish":
            raise RuntimeError("the batch finishes and submits its encoder itself")
        resources = list(_resources((args, keywords)))
        for resource in resources:
            adopt(timeline.state, resource, resource.label or name).escape()
        if name.startswith("begin_"):
            return timeline.begin_pass(
                lambda encoder: getattr(encoder, name)(*args, **keywords), resources
            )
        # The commands of a batch lie in several encoders, which no group can span.
        if name == "push_debug_group":
            return timeline.users_encoder().insert_debug_marker(
                *args, *keywords.values()
            )
        if name == "pop_debug_group":
            return None
        return getattr(timeline.users_encoder(), name)(*args, **keywords)

    @contextlib.contextmanager
    def render_pass(self, **descriptor: Any) -> Iterator[RawRenderPass]:
        """A plain render pass, from wgpu's keywords, in which uniforms may change."""
        render_pass = self._command("begin_render_pass", **descriptor)
        opened = self._timeline.open_pass
        try:
            yield render_pass
        finally:
            if self._timeline.open_pass is opened:
                render_pass.end()


@contextlib.contextmanager
def batch(device: Device) -> Iterator[Batch]:
    """Collect the calls on `device` into one submit, with the same results."""
    state = state_of(device)
    if outer := state.batch():
        yield Batch(outer)
        return
    timeline = Timeline(state)
    token = state.block.set(timeline)
    state.open_block(timeline)
    try:
        yield Batch(timeline)
    finally:
        try:
            timeline.close()
        finally:
            state.close_block(timeline)
            state.block.reset(token)
