"""Arrays into and out of textures."""

from __future__ import annotations

import functools
from collections.abc import Coroutine, Iterator
from typing import NamedTuple

import numpy as np

from ...codecs.ndarrays import NDArray, Shape
from ..commands.ordering import CommandList
from ..commands.records import EncoderMethod
from ..device import native
from ..device.quirks import RING_THRESHOLD
from ..device.resources import EVERYTHING, Mode, TrackedResource, Use
from ..device.staging import READ_CHUNK, Consumer, Readback, Staging
from . import opengl
from .formats import is_depth_stencil
from .texels import TextureCopy

_UPLOAD_CHUNK = 8 * native.MIB


class _Chunk(NamedTuple):
    """A part of a large copy."""

    copy: TextureCopy
    place: tuple[slice, ...]
    """Where the part lies in the grid of the large copy."""


class _Detour(NamedTuple):
    """A copy of whole images that stands in for a copy of a region."""

    whole: TextureCopy
    region: tuple[slice, ...]
    """Where the region lies in the grid of `whole`."""


def require_usage(
    commands: CommandList, resource: TrackedResource, usage: str, where: str
) -> None:
    resource.require(where)
    if usage == "COPY_SRC":
        opengl.require_copyable(commands.device, resource.texture, where)
    if not resource.usage & native.TEXTURE_USAGE[usage]:
        raise ValueError(f"{where}: it was created without usage {usage}")


def _prepare(
    commands: CommandList, resource: TrackedResource, copy: TextureCopy, usage: str
) -> Staging:
    """Check the texture, and give staging memory that lives as long as the texture."""
    require_usage(commands, resource, usage, copy.where)
    if resource.is_shared:
        commands.take_turn()
    staging: Staging = resource.mark.staging or commands.staging()
    resource.mark.staging = staging
    return staging


def _whole_images(copy: TextureCopy) -> _Detour | None:
    """WebGPU copies only whole images of depth and stencil formats."""
    if not (copy.is_partial and is_depth_stencil(copy.format)):
        return None
    x, y, z = copy.texture_info["origin"]
    width, height, images = copy.size
    level_width, level_height, _ = copy.other((0, 0), None).size
    whole = copy.other((0, 0, z), (level_width, level_height, images))
    return _Detour(whole, np.s_[:, y : y + height, x : x + width])


def _chunks(copy: TextureCopy, limit: int) -> Iterator[_Chunk]:
    """Split a copy into parts of about `limit` bytes."""
    if copy.buffer_size <= limit:
        yield _Chunk(copy, place=())
        return
    x, y, z = copy.texture_info["origin"]
    width, _, images = copy.size
    rows = copy.rows_per_image
    chunk_rows = rows if is_depth_stencil(copy.format) else limit // copy.bytes_per_row
    chunk_images = max(1, chunk_rows // rows)
    for image in range(0, images, chunk_images):
        for row in range(0, rows, chunk_rows):
            origin = (x, y + row * copy.block.height, z + image)
            height = min(chunk_rows, rows - row) * copy.block.height
            depth = min(chunk_images, images - image)
            place = np.s_[image : image + chunk_images, row : row + chunk_rows]
            yield _Chunk(copy.other(origin, (width, height, depth)), place)


def download(
    commands: CommandList, resource: TrackedResource, copy: TextureCopy
) -> NDArray:
    """Wait for the work so far, and give the texels in the shape of the grid."""
    if detour := _whole_images(copy):
        images = download(commands, resource, detour.whole)
        return images[detour.region].copy()
    texels = np.empty(copy.grid, copy.dtype)
    if not texels.size:
        return texels
    waiting = []
    with commands.lock:  # so that no other thread's work comes between two chunks
        staging = _prepare(commands, resource, copy, "COPY_SRC")
        for part, place in _chunks(copy, READ_CHUNK):
            waiting.append(_start_download(commands, staging, part, texels[place]))
            if len(waiting) > 1:  # the device copies one chunk while we copy another
                waiting.pop(0).wait()
    for chunk in waiting:
        chunk.wait()
    return texels


def download_async(
    commands: CommandList, resource: TrackedResource, copy: TextureCopy, shape: Shape
) -> Coroutine[object, object, NDArray]:
    """The texels as they are at this call, in `shape`."""
    whole, region = _whole_images(copy) or _Detour(copy, region=())
    texels = np.empty(whole.grid, whole.dtype)
    with commands.lock:
        staging = _prepare(commands, resource, copy, "COPY_SRC")
        chunks = list(_chunks(whole, READ_CHUNK)) if texels.size else []
        waiting = [
            _start_download(commands, staging, part, texels[place])
            for part, place in chunks
        ]

    async def finish() -> NDArray:
        for readback, consume in waiting:
            await readback.wait_async(consume)
        return np.ascontiguousarray(texels[region]).reshape(shape)

    return finish()


class _Download(NamedTuple):
    """A chunk on its way to the host, and what puts the chunk in its place there."""

    readback: Readback
    consume: Consumer[None]

    def wait(self) -> None:
        self.readback.wait(self.consume)


def _start_download(
    commands: CommandList, staging: Staging, part: TextureCopy, target: NDArray
) -> _Download:
    readback = Readback(staging, part.buffer_size)
    arguments = part.texture_info, part.buffer_info(readback.raw), part.size
    commands.submit(EncoderMethod("copy_texture_to_buffer", arguments))
    return _Download(readback, functools.partial(_copy_out, part, target))


def _copy_out(copy: TextureCopy, target: NDArray, data: memoryview) -> None:
    target[...] = copy.rows_in(data)


def upload(
    commands: CommandList, resource: TrackedResource, copy: TextureCopy, texels: NDArray
) -> None:
    """`texels` are checked and contiguous. The caller holds the list's lock."""
    if copy.format == "depth32float":
        raise ValueError(f"{copy.where}: WebGPU can only render to depth32float")
    if not texels.size:
        return
    if detour := _whole_images(copy):
        images = download(commands, resource, detour.whole)
        images[detour.region] = texels.reshape(copy.grid)
        copy = detour.whole
        texels = images
    staging = _prepare(commands, resource, copy, "COPY_DST")
    commands.submit_if_used(resource)
    if resource.mark.is_recorded:
        commands.guard.note_write(Use(resource, 0, EVERYTHING, Mode.WRITE, copy.where))
    if texels.nbytes >= RING_THRESHOLD:
        _upload_in_chunks(commands, staging, copy, texels.reshape(copy.grid))
        return
    rows = {"bytes_per_row": copy.row_size, "rows_per_image": copy.rows_per_image}
    timer = commands.submitter.timer
    if timer:
        timer.before_queue_write(texels.nbytes)
    commands.queue.write_texture(copy.texture_info, texels.data, rows, copy.size)
    if timer:
        timer.after_queue_write(texels.nbytes)
    commands.submitter.note_queue_write(texels.nbytes)


def _upload_in_chunks(
    commands: CommandList, staging: Staging, copy: TextureCopy, grid: NDArray
) -> None:
    """Send the texels through the staging ring."""
    chunks = list(_chunks(copy, _UPLOAD_CHUNK))
    largest = chunks[0].copy
    padded = (chunk.copy.padded(grid[chunk.place]) for chunk in chunks)
    sources = staging.ring(largest.buffer_size, padded)
    for source, chunk in zip(sources, chunks, strict=True):
        part = chunk.copy
        arguments = part.buffer_info(source), part.texture_info, part.size
        commands.submit(EncoderMethod("copy_buffer_to_texture", arguments))
