"""A shader with its rewritten text, and the places that its findings point at."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..errors import ShaderWarning
from ..gpu.pipelines import shader
from ..gpu.pipelines.origins import origin_of


class Shader(shader.Shader):
    """`checked` is the rewritten text. It refers to these lists by position:

    - `indices` has the line of `SOURCE` and the array's name, for each checked index.
    - `texels` has the line and the format, for each checked access to a texture.
    - `calls` has the line and the format, for each call that prints.
    - `printed` has the WGSL type of each number in those formats.
    - `arrays` has the group and binding of each runtime-sized variable.

    `lines` has the line of each entry point.
    """

    def __init__(
        self,
        *arguments: Any,
        checked: str,
        indices: Sequence[tuple[int, str]] = (),
        lines: Mapping[str, int],
        texels: Sequence[tuple[int, str]] = (),
        calls: Sequence[tuple[int, str]] = (),
        printed: Sequence[str] = (),
        arrays: Sequence[tuple[int, int]] = (),
        **keywords: Any,
    ) -> None:
        super().__init__(*arguments, **keywords)
        self.checked = checked
        self.indices = indices
        self.lines = lines
        self.texels = texels
        self.arrays = arrays
        self.calls = calls
        self.printed = printed
        self.origins = [
            origin._replace(file=self._path(origin.file)) for origin in self.origins
        ]
        self._shown: dict[str | tuple[str, type[Warning], int], int] = {}
        """The registry in which `warnings` notes what it has shown."""

    def _path(self, file: str) -> str:
        """The path to show for `file`, which is relative to the generated module."""
        if "__file__" not in self.module:
            return file
        path = (Path(str(self.module["__file__"])).resolve().parent / file).resolve()
        here = Path.cwd()
        return str(path.relative_to(here) if path.is_relative_to(here) else path)

    def print(self, line: int, text: str) -> None:
        origin = origin_of(line, self.origins)
        print(f"{origin.file}:{origin.line}: {text}")

    def warn(self, line: int, text: str, is_index: bool = False) -> None:
        origin = origin_of(line, self.origins)
        if is_index and not origin.exact:
            text += ". The line is approximate"
        module = str(self.module["__name__"])
        warnings.warn_explicit(
            text, ShaderWarning, origin.file, origin.line, module, self._shown
        )
