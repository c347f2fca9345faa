"""What all generated packages share about one device.

Each package has its own copy of this code, so the state lives on the device itself.
"""

from __future__ import annotations

import contextvars
import sys
import threading
import weakref
from typing import Any

from .bundles import rehearse_bundles
from .hooks import Hooks
from .native import MIB, Device

MAX_UNSUBMITTED = 32 * MIB
_SUBMITS_PER_FENCE = 4
_lock = threading.Lock()


def current_task() -> object:
    asyncio = sys.modules.get("asyncio")
    return asyncio.current_task() if asyncio and asyncio._get_running_loop() else None


class DeviceState:
    def __init__(self, device: Device) -> None:
        self.device: Any = device
        self.queue: Any = device.queue
        self.destroyed = 0
        """How many resources were destroyed. Until it changes, a check still holds."""
        self.passes: dict[int, weakref.ref[Any]] = {}
        """The users' own passes that we have recorded on, until they end."""
        self._layouts: dict[str, Any] = {}
        self.kernels: dict[object, Any] = {}
        self.idle_chunks: list[Any] = []
        self.blocks: tuple[Any, ...] = ()
        """The timelines of the open `gpu.batch` blocks, in all threads."""
        self.block: contextvars.ContextVar[Any]
        self.block = contextvars.ContextVar("batch", default=None)
        self.unsubmitted = 0
        """About how much memory the queue holds for writes since our last submit."""
        self._lock = threading.Lock()
        self._hooks: Hooks | None = None
        self._fence: Any = None
        self._unfenced = 0
        rehearse_bundles(device)

    def bind_group_layout(self, entries: list[dict[str, Any]], key: str = "") -> Any:
        """`key` stands for the entries, to save spelling them out."""
        key = key or repr(entries)
        if key not in self._layouts:
            self._layouts[key] = self.device.create_bind_group_layout(entries=entries)
        return self._layouts[key]

    def open_passes(self) -> list[Any]:
        return [each for ref in list(self.passes.values()) if (each := ref())]

    def batch(self) -> Any:
        """The open batch of this thread or task, if there is one.

        What the thread's other tasks have waiting came earlier, so it is submitted.
        """
        batch, thread = self.block.get(), threading.get_ident()
        if batch is not None and (
            batch.thread != thread
            or not (batch.task is None or batch.task is current_task())
        ):
            batch = None
        if batch is None or len(self.blocks) > 1:
            for other in self.blocks:
                if other is not batch and other.thread == thread:
                    other.submit()
        return batch

    def open_block(self, timeline: Any) -> None:
        """While a block is open, the user's own queue calls keep their order too."""
        with self._lock:
            self.blocks += (timeline,)
            self._hooks = self._hooks or Hooks(self.queue, _QUEUE_HANDLERS, self)

    def close_block(self, timeline: Any) -> None:
        with self._lock:
            self.blocks = tuple(each for each in self.blocks if each is not timeline)
            if self._hooks and not self.blocks:
                self._hooks.remove()
                self._hooks = None

    def submit_block(self) -> None:
        if batch := self.batch():
            batch.submit()

    def _on_submit(self, command_buffers: Any) -> None:
        self.submit_block()
        self.unordered("submit")(command_buffers)

    def _on_write_buffer(
        self,
        buffer: Any,
        buffer_offset: int,
        data: Any,
        data_offset: int = 0,
        size: int | None = None,
    ) -> None:
        if batch := self.batch():
            end = buffer_offset + (size or memoryview(data).nbytes - data_offset)
            batch.before_queue_write(buffer, (buffer_offset, end))
        self.unordered("write_buffer")(buffer, buffer_offset, data, data_offset, size)

    def _on_write_texture(self, destination: Any, *args: Any, **keywords: Any) -> None:
        if batch := self.batch():
            batch.before_queue_write(destination["texture"])
        self.unordered("write_texture")(destination, *args, **keywords)

    def unordered(self, name: str) -> Any:
        """A method of the queue that submits no batch first."""
        hooks = self._hooks
        return getattr(hooks.methods if hooks else self.queue, name)

    def note_unsubmitted(self, size: int) -> None:
        """Count what the queue now holds as well, and submit once that is much."""
        self.unsubmitted += size
        if self.unsubmitted > MAX_UNSUBMITTED:
            self.relieve()

    def relieve(self) -> None:
        """Submit, so that staging memory is freed. Now and then, wait for old work."""
        self.unsubmitted = 0
        self._unfenced += 1
        if self._unfenced < _SUBMITS_PER_FENCE:
            self.unordered("submit")([])
            return
        fence = self.device.create_buffer(size=4, usage="MAP_READ|COPY_DST")
        encoder = self.device.create_command_encoder()
        encoder.clear_buffer(fence)
        self.unordered("submit")([encoder.finish()])
        with self._lock:
            earlier, self._fence, self._unfenced = self._fence, fence, 0
        if earlier is not None:
            earlier.map_sync("READ")


_QUEUE_HANDLERS: dict[str, Any] = {
    "submit": DeviceState._on_submit,
    "write_buffer": DeviceState._on_write_buffer,
    "write_texture": DeviceState._on_write_texture,
}


def state_of(device: Any) -> DeviceState:
    try:
        state: DeviceState = device.wgsl_state
    except AttributeError:
        if not hasattr(device, "create_buffer"):
            raise TypeError(f"expected a GPUDevice, got {device!r}") from None
        with _lock:
            state = vars(device).get("wgsl_state") or DeviceState(device)
            device.wgsl_state = state
    return state
