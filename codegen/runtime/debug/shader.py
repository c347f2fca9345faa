"""A shader with its rewritten text, and the places that its findings point at."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..errors import ShaderWarning
from ..gpu.pipelines import shader
from ..gpu.pipelines.origins import origin_of


class Shader(shader.Shader):
    """`checked` is the rewritten text. It refers to these lists by position:

    - `indices` has the line of `SOURCE` and the array's name, for each checked index.
    - `calls` has the line and the format, for each call that prints.
    - `printed` has the WGSL type of each number in those formats.
    - `arrays` has the group and binding of each runtime-sized variable.
    """

    def __init__(
        self,
        *arguments: Any,
        checked: str,
        indices: Sequence[tuple[int, str]] = (),
        calls: Sequence[tuple[int, str]] = (),
        printed: Sequence[str] = (),
        arrays: Sequence[tuple[int, int]] = (),
        **keywords: Any,
    ) -> None:
        super().__init__(*arguments, **keywords)
        self.checked, self.indices, self.arrays = checked, indices, arrays
        self.calls, self.printed = calls, printed
        self.origins = [o._replace(file=self._path(o.file)) for o in self.origins]
        self._shown: dict[Any, Any] = {}

    def _path(self, file: str) -> str:
        """A generated file has paths from its own folder, as on any machine."""
        if "__file__" not in self.module:
            return file
        path = (Path(str(self.module["__file__"])).resolve().parent / file).resolve()
        here = Path.cwd()
        return str(path.relative_to(here) if path.is_relative_to(here) else path)

    def print(self, line: int, text: str) -> None:
        file, line, _ = origin_of(line, self.origins)
        print(f"{file}:{line}: {text}")

    def warn(self, line: int, text: str, is_index: bool = False) -> None:
        file, line, exact = origin_of(line, self.origins)
        if not exact and is_index:
            text += ". The line is approximate"
        module = str(self.module["__name__"])
        warnings.warn_explicit(text, ShaderWarning, file, line, module, self._shown)
