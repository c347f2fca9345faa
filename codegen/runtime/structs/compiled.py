"""Compile straight-line methods for one struct, as dataclasses do for `__init__`.

Compiled code only handles values that are plainly right. Anything else, and so every
error, goes to the general code, which alone decides what is allowed.

Names in the text start with two underscores, as no WGSL name can.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from ..codecs.base import Codec
from ..codecs.scalars import ScalarCodec

# `struct` takes the real part of a numpy complex, and older numpy lets it take the
# number out of an array, each with only a warning. Testing every component's type would
# cost half as much again as packing, so in the compiled code alone warnings are errors.
_MODULE = "wgsl_codegen_compiled"
warnings.filterwarnings("error", module=_MODULE)


class Function:
    """Lines of source text, and the objects that they refer to."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._scope: dict[str, Any] = {
            "__name__": _MODULE,
            "__type": type,
            "__len": len,
            "__ndarray": np.ndarray,
            "__Exception": Exception,
        }

    def name(self, value: object) -> str:
        name = f"__k{len(self._scope)}"
        self._scope[name] = value
        return name

    def compile(self, owner: Codec, name: str, template: str, depth: int) -> Any:
        """The lines go where `template` says `<body>`, indented `depth` levels."""
        body = ("\n" + "    " * depth).join(self.lines) or "pass"
        code = compile(
            template.replace("<body>", body), f"<{owner.name}.{name}>", "exec"
        )
        exec(code, self._scope)  # noqa: S102
        return self._scope[name]


def scalar_of(codec: Codec) -> ScalarCodec:
    assert isinstance(codec.leaf, ScalarCodec)
    return codec.leaf


class OnFirstUse:
    """A method that is compiled when it is first looked up, and then replaces this."""

    def __init__(self, owner: Any, name: str, build: Callable[[], Any]) -> None:
        self._owner, self._name, self._build = owner, name, build
        setattr(owner, name, self)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        method = self._build()
        setattr(self._owner, self._name, method)
        return method.__get__(instance, owner)
