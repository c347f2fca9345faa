"""The bytes of a private uniform, which stay on the host since no one else sees them.

A write changes the bytes and lists no command. A dispatch or a draw copies what it
binds of them to the arena, and reaches that copy by a dynamic offset.
"""

from __future__ import annotations


class HostBytes:
    __slots__ = ("data", "version")

    def __init__(self, size: int) -> None:
        self.data = memoryview(bytearray(size))
        self.version = 0
        """It goes up whenever the copies in the arena become out of date."""


_NEVER_CHANGING = HostBytes(0)


class Window:
    """The bytes of one binding, from `start` on, and the dynamic offset to bind them.

    The offset is into the arena for a uniform on the host, and else into its buffer.
    """

    __slots__ = ("data", "host", "offset", "start", "version")

    def __init__(self, start: int, offset: int) -> None:
        """For a buffer on the GPU, where the offset is always the same."""
        self.start = start
        self.offset = offset
        """The dynamic offset to bind."""
        self.host = _NEVER_CHANGING
        self.data = self.host.data
        """The bytes to copy to the arena, with padding up to the next slot."""
        self.version = self.host.version
        """The version of `host` that lies at `offset`."""

    @classmethod
    def on_host(cls, host: HostBytes, start: int, size: int) -> Window:
        window = cls(start, offset=0)
        window.host = host
        window.data = host.data[start : start + size]
        window.version = -1
        return window
