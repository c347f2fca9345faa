"""What the generator and the runtime both raise."""

from collections.abc import Iterable
from typing import Any


class ShaderError(ValueError):
    """A shader has errors. It takes a build's diagnostics, or a message."""

    diagnostics: tuple[Any, ...]

    def __init__(self, found: Iterable[Any] | str) -> None:
        # A file that several shaders import would repeat its errors.
        self.diagnostics = () if isinstance(found, str) else tuple(dict.fromkeys(found))
        super().__init__(self.diagnostics or found)

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.diagnostics or self.args))


class ShaderWarning(RuntimeWarning):
    """What a debug build has found in a dispatch, or could not check."""
