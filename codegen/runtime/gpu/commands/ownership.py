"""A resource is on the host, private or shared. It only ever moves in that order."""

from __future__ import annotations

import weakref

from ..device import quirks
from ..device.native import OUR_DATA, wgpu
from ..device.resources import Mark, TrackedResource, UseList
from .ordering import MAX_LISTED, CommandList


def own(
    commands: CommandList, raw: wgpu.GPUBuffer | wgpu.GPUTexture
) -> TrackedResource:
    """A new, private resource."""
    mark = Mark(commands)
    setattr(raw, OUR_DATA, mark)
    return TrackedResource(raw, mark, is_shared=False)


def adopt(
    commands: CommandList, raw: wgpu.GPUBuffer | wgpu.GPUTexture, where: str
) -> TrackedResource:
    """A buffer or texture that came from the user."""
    with commands.lock:
        mark: Mark | None = getattr(raw, OUR_DATA, None)
        if mark is None:
            quirks.require_alive(commands.device, raw, where)
            resource = own(commands, raw)
            share(commands, resource)
        elif mark.owner is not commands:
            raise ValueError(f"{where}: it belongs to another device")
        else:
            resource = mark.resource() or TrackedResource(raw, mark, is_shared=True)
    resource.require(where)
    return resource


def leave_host(commands: CommandList, resource: TrackedResource) -> None:
    """Make a uniform on the host an ordinary buffer, for good.

    The waiting commands have their own copies of it, so the upload may come first.
    """
    with commands.lock:
        if resource.host:
            buffer = resource.buffer
            contents = resource.host.data[: buffer.size].tobytes()
            commands.queue.write_buffer(buffer, 0, contents)
            if buffer.size <= MAX_LISTED:
                resource.last_write = {0: contents}
            commands.empty_caches()
            resource.drop_host()
            commands.submitter.note_queue_write(buffer.size)


def share(commands: CommandList, resource: TrackedResource) -> None:
    """wgpu's own calls can reach the resource from now on."""
    with commands.lock:
        if not resource.is_shared:
            commands.submit_if_used(resource)
            leave_host(commands, resource)
            _hook_destroy(commands, resource.raw, resource.mark)
            resource.is_shared = True


def _hook_destroy(
    commands: CommandList, raw: wgpu.GPUBuffer | wgpu.GPUTexture, mark: Mark
) -> None:
    """Learn when the user destroys `raw`, since a later use would abort."""
    reference = weakref.ref(raw)
    earlier_hook = vars(raw).get("destroy")  # another runtime's

    def destroy() -> None:
        raw = reference()
        if raw is None:
            return
        with commands.lock:
            commands.destroy(mark.resource() or TrackedResource(raw, mark, True))
            if mark.is_recorded or commands.is_submitting:
                return  # a command may still need the memory
            if earlier_hook:
                earlier_hook()
            else:
                type(raw).destroy(raw)  # type: ignore[arg-type, unused-ignore]

    raw.destroy = destroy  # type: ignore[method-assign, unused-ignore]


def share_recorded(commands: CommandList, recorded: UseList) -> None:
    """For what goes into commands that the user submits."""
    for use in recorded.uses:
        use.resource.require(use.where)
        share(commands, use.resource)
        use.resource.mark.is_recorded = True
    recorded.is_recorded = True
