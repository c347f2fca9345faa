"""`batch.encoder`: wgpu's command encoder, with each command submitted in its turn."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NoReturn, TypeAlias

from ..commands import ownership
from ..commands.ordering import CommandList
from ..commands.records import Arguments, EncoderMethod
from ..commands.targets import ListedPass, Target
from ..device.native import wgpu
from ..device.resources import EVERYTHING, Mode, Use
from .attachments import AS_CLEAR, pass_with_wgpus_keywords
from .passes import ComputePass, OurPass, RenderPass, copied, require_raw

_CopyInfo: TypeAlias = Mapping[str, object]
"""One side of a copy to or from a texture, as wgpu describes it."""
_Extent: TypeAlias = Sequence[int] | Mapping[str, int]


class BatchEncoder:
    """The methods and their parameters have wgpu's names."""

    def __init__(self, commands: CommandList) -> None:
        self._commands = commands
        self._is_open = True
        self._passes: list[OurPass] = []

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(
            f"batch.encoder has no {name}. The batch submits each command itself; "
            "for other calls, use an encoder of your own"
        )

    def _live(self) -> CommandList:
        if not self._is_open:
            raise RuntimeError("this batch has ended")
        return self._commands

    def _close(self) -> None:
        self._is_open = False
        with self._commands.lock:
            self._commands.open_batches.discard(self)
            while self._passes:
                self._passes.pop().end()
            self._commands.submit()

    def _add(self, method: str, arguments: Arguments, *uses: Use) -> None:
        self._live().add(EncoderMethod(method, copied(arguments)), uses)

    def _buffer(
        self, buffer: Any, mode: Mode, offset: int = 0, size: int | None = None
    ) -> Use:
        require_raw(buffer, wgpu.GPUBuffer)
        where = buffer.label or "a buffer"
        end = EVERYTHING if size is None else offset + size
        return Use(
            ownership.adopt(self._live(), buffer, where), offset, end, mode, where
        )

    def _texture(self, texture: Any, mode: Mode) -> Use:
        require_raw(texture, wgpu.GPUTexture)
        where = texture.label or "a texture"
        return Use(
            ownership.adopt(self._live(), texture, where), 0, EVERYTHING, mode, where
        )

    def clear_buffer(
        self, buffer: wgpu.GPUBuffer, offset: int = 0, size: int | None = None
    ) -> None:
        written = self._buffer(buffer, Mode.WRITE, offset, size)
        self._add("clear_buffer", (buffer, offset, size), written)

    def copy_buffer_to_buffer(
        self,
        source: wgpu.GPUBuffer,
        source_offset: int,
        destination: wgpu.GPUBuffer,
        destination_offset: int,
        size: int | None = None,
    ) -> None:
        self._add(
            "copy_buffer_to_buffer",
            (source, source_offset, destination, destination_offset, size),
            self._buffer(source, Mode.READ),
            self._buffer(destination, Mode.WRITE, destination_offset, size),
        )

    def copy_buffer_to_texture(
        self, source: _CopyInfo, destination: _CopyInfo, copy_size: _Extent
    ) -> None:
        self._add(
            "copy_buffer_to_texture",
            (source, destination, copy_size),
            self._buffer(source.get("buffer"), Mode.READ),
            self._texture(destination.get("texture"), Mode.WRITE),
        )

    def copy_texture_to_buffer(
        self, source: _CopyInfo, destination: Mapping[str, Any], copy_size: _Extent
    ) -> None:
        offset = destination.get("offset") or 0
        self._add(
            "copy_texture_to_buffer",
            (source, destination, copy_size),
            self._texture(source.get("texture"), Mode.READ),
            self._buffer(destination.get("buffer"), Mode.WRITE, offset),
        )

    def copy_texture_to_texture(
        self, source: _CopyInfo, destination: _CopyInfo, copy_size: _Extent
    ) -> None:
        self._add(
            "copy_texture_to_texture",
            (source, destination, copy_size),
            self._texture(source.get("texture"), Mode.READ),
            self._texture(destination.get("texture"), Mode.WRITE),
        )

    def resolve_query_set(
        self,
        query_set: wgpu.GPUQuerySet,
        first_query: int,
        query_count: int,
        destination: wgpu.GPUBuffer,
        destination_offset: int,
    ) -> None:
        self._add(
            "resolve_query_set",
            (query_set, first_query, query_count, destination, destination_offset),
            self._buffer(destination, Mode.WRITE, destination_offset, 8 * query_count),
        )

    def insert_debug_marker(self, marker_label: str) -> None:
        self._add("insert_debug_marker", (marker_label,))

    # No debug group can span the submits of a batch.
    def push_debug_group(self, group_label: str) -> None:
        self.insert_debug_marker(group_label)

    def pop_debug_group(self) -> None:
        pass

    def begin_compute_pass(self, **descriptor: object) -> ComputePass:
        listed_pass = ListedPass(Target(), copied(descriptor))
        listed_pass.is_urgent = True
        compute_pass = ComputePass(self._live(), listed_pass).__enter__()
        self._keep(compute_pass)
        return compute_pass

    def begin_render_pass(self, **descriptor: object) -> RenderPass:
        commands = self._live()
        listed_pass = pass_with_wgpus_keywords(
            commands,
            None,
            None,
            None,
            clear=None,
            clear_depth=AS_CLEAR,
            keywords=copied(descriptor),
        )
        render_pass = RenderPass(commands, listed_pass).__enter__()
        self._keep(render_pass)
        return render_pass

    def _keep(self, opened: OurPass) -> None:
        """The end of the batch ends the passes that are still open."""
        self._passes = [p for p in self._passes if p._recording.listed_pass.is_open]
        self._passes.append(opened)
