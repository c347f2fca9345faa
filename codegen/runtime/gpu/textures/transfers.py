"""Arrays into and out of textures."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...codecs.ndarrays import NDArray
from ..commands.ordering import CommandList
from ..commands.records import EncoderMethod
from ..device import native
from ..device.quirks import RING_THRESHOLD
from ..device.resources import EVERYTHING, Mode, TrackedResource, Use
from ..device.staging import READ_CHUNK, Readback, Staging
from .formats import is_depth_stencil
from .texels import TextureCopy

_UPLOAD_CHUNK = 8 * native.MIB


def _prepare(
    commands: CommandList, resource: TrackedResource, copy: TextureCopy, usage: str
) -> Staging:
    """The staging memory stays for as long as the texture does."""
    resource.require(copy.where)
    if resource.is_shared:
        commands.take_turn()
    if not resource.usage & native.TEXTURE_USAGE[usage]:
        raise ValueError(f"{copy.where}: it was created without usage {usage}")
    staging: Staging = resource.mark.staging or commands.staging()
    resource.mark.staging = staging
    return staging


def _whole_images(copy: TextureCopy) -> tuple[TextureCopy, Any] | None:
    """WebGPU copies depth and stencil only whole. Gives that, and the region in it."""
    if not (copy.is_partial and is_depth_stencil(copy.format)):
        return None
    (x, y, z), (width, height, images) = copy.texture_info["origin"], copy.size
    extent = copy.other((0, 0), None).size[:2]
    whole = copy.other((0, 0, z), (*extent, images))
    return whole, np.s_[:, y : y + height, x : x + width]


def _chunks(copy: TextureCopy, limit: int) -> Iterator[tuple[TextureCopy, Any]]:
    """Parts of about `limit` bytes, each with its place in the grid."""
    if copy.buffer_size <= limit:
        yield copy, ...
        return
    (x, y, z), (images, rows, _, _) = copy.texture_info["origin"], copy.grid
    down = rows if is_depth_stencil(copy.format) else limit // copy.bytes_per_row
    deep, step = max(1, down // rows), copy.block.height
    for image in range(0, images, deep):
        for row in range(0, rows, down):
            size = copy.size[0], min(down, rows - row) * step, min(deep, images - image)
            part = copy.other((x, y + row * step, z + image), size)
            yield part, np.s_[image : image + deep, row : row + down]


def download(
    commands: CommandList, resource: TrackedResource, copy: TextureCopy
) -> NDArray:
    """Wait for the work so far, and give the texels in the shape of the grid."""
    if detour := _whole_images(copy):
        region: NDArray = download(commands, resource, detour[0])[detour[1]]
        return region.copy()
    texels, waiting = np.empty(copy.grid, copy.dtype), []
    for part, place in _chunks(copy, READ_CHUNK) if texels.size else ():
        with commands.lock:
            staging = _prepare(commands, resource, copy, "COPY_SRC")
            readback = Readback(staging, part.buffer_size)
            arguments = part.texture_info, part.buffer_info(readback.raw), part.size
            commands.submit(EncoderMethod("copy_texture_to_buffer", arguments))
        consume = functools.partial(_copy_out, part, texels[place])
        waiting.append(functools.partial(readback.wait, consume))
        if len(waiting) > 1:  # the device copies one chunk while we copy another
            waiting.pop(0)()
    for finish in waiting:
        finish()
    return texels


def _copy_out(copy: TextureCopy, target: NDArray, data: memoryview) -> None:
    target[...] = copy.rows_in(data)


def upload(
    commands: CommandList, resource: TrackedResource, copy: TextureCopy, texels: NDArray
) -> None:
    """`texels` are checked and contiguous."""
    if copy.format == "depth32float":
        raise ValueError(f"{copy.where}: WebGPU can only render to depth32float")
    if not texels.size:
        return
    if detour := _whole_images(copy):
        images = download(commands, resource, detour[0])
        images[detour[1]] = texels.reshape(copy.grid)
        copy, texels = detour[0], images
    with commands.lock:
        staging = _prepare(commands, resource, copy, "COPY_DST")
        commands.submit_if_used(resource)
        if resource.mark.is_recorded:
            commands.guard.note_write(
                Use(resource, 0, EVERYTHING, Mode.WRITE, copy.where)
            )
        if texels.nbytes >= RING_THRESHOLD:
            parts, places = zip(*_chunks(copy, _UPLOAD_CHUNK), strict=True)
            chunks = map(texels.reshape(copy.grid).__getitem__, places)
            sources = staging.ring(
                parts[0].buffer_size, map(TextureCopy.padded, parts, chunks)
            )
            for source, part in zip(sources, parts, strict=True):
                arguments = part.buffer_info(source), part.texture_info, part.size
                commands.submit(EncoderMethod("copy_buffer_to_texture", arguments))
            return
        rows = {"bytes_per_row": copy.row_size, "rows_per_image": copy.rows_per_image}
        timer = commands.submitter.timer
        if timer:
            timer.before_queue_write(texels.nbytes)
        commands.queue.write_texture(copy.texture_info, texels.data, rows, copy.size)
        if timer:
            timer.after_queue_write(texels.nbytes)
        commands.submitter.note_queue_write(texels.nbytes)
