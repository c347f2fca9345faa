"""Let an invalid render bundle raise, where wgpu would abort the process.

A render pass reports the same mistakes as errors. So before a bundle that holds
commands of ours is finished, its commands are tried on a pass that is never submitted.
"""

from __future__ import annotations

from typing import Any

from .hooks import Hooks, by_name
from .native import Device, blaming

_COMMANDS = (
    "set_pipeline",
    "set_bind_group",
    "set_immediates",
    "set_vertex_buffer",
    "set_index_buffer",
    "draw",
    "draw_indexed",
    "draw_indirect",
    "draw_indexed_indirect",
)


def rehearse_bundles(device: Device) -> None:
    """From its creation on, as a bundle's first commands may be the user's own."""

    def create(device: Any, **descriptor: Any) -> Any:
        encoder = hooks.methods.create_render_bundle_encoder(**descriptor)
        encoder.wgsl_rehearsal = Rehearsal(device, encoder, descriptor)
        return encoder

    hooks = Hooks(device, {"create_render_bundle_encoder": create}, device)


class Rehearsal:
    def __init__(self, device: Any, encoder: Any, descriptor: dict[str, Any]) -> None:
        self._device, self._descriptor = device, descriptor
        self._commands: list[tuple[str, Any, Any]] = []
        self.is_watched = False
        """Whether a call of ours has been made on it, so that its uses are logged."""
        self._unwatched: dict[int, Any] = {}
        handlers = {**by_name(Rehearsal._note, *_COMMANDS), "finish": Rehearsal._finish}
        self._hooks = Hooks(encoder, handlers, self)

    def _note(self, name: str, /, *args: Any, **keywords: Any) -> None:
        getattr(self._hooks.methods, name)(*args, **keywords)
        # The caller may use a list of offsets again.
        kept = [list(each) if isinstance(each, list) else each for each in args]
        self._commands.append((name, kept, keywords))
        if not self.is_watched:
            self._unwatched.update((id(a), a) for a in (*args, *keywords.values()))

    def _finish(self, **keywords: Any) -> Any:
        """The bundle keeps what its earlier commands named, for a pass to look at."""
        if self.is_watched:
            self._require_valid()
        self._commands.clear()
        bundle = self._hooks.methods.finish(**keywords)
        bundle.wgsl_arguments = [
            a for a in self._unwatched.values() if hasattr(a, "label")
        ]
        return bundle

    def _view(self, format: str) -> Any:
        return self._device.create_texture(
            size=(1, 1, 1),
            format=format,
            sample_count=self._descriptor.get("sample_count", 1),
            usage="RENDER_ATTACHMENT",
        ).create_view()

    def _depth_stencil(self) -> dict[str, Any] | None:
        format = self._descriptor.get("depth_stencil_format")
        if not format:
            return None
        attachment: dict[str, Any] = {"view": self._view(format)}
        for aspect in ("depth", "stencil"):
            if self._descriptor.get(f"{aspect}_read_only"):
                attachment[f"{aspect}_read_only"] = True
            elif aspect in format:
                attachment[f"{aspect}_load_op"] = "load"
                attachment[f"{aspect}_store_op"] = "store"
        return attachment

    def _require_valid(self) -> None:
        with blaming("this render bundle is invalid"):
            encoder = self._device.create_command_encoder()
            render_pass = encoder.begin_render_pass(
                color_attachments=[
                    {"view": self._view(each), "load_op": "load", "store_op": "store"}
                    for each in self._descriptor["color_formats"]
                ],
                depth_stencil_attachment=self._depth_stencil(),
            )
            render_pass.set_blend_constant((0, 0, 0, 0))  # a bundle cannot set it
            for name, args, keywords in self._commands:
                getattr(render_pass, name)(*args, **keywords)
            render_pass.end()
            encoder.finish()
