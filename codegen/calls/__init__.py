"""Call one WGSL function from Python."""

from collections.abc import Callable
from types import ModuleType
from typing import Any


def function(module: ModuleType, name: str) -> Callable[..., Any]:
    """A WGSL function of a generated or loaded module, to run once for each item.

    Call it with a device, and a column or one value for each parameter. Keywords give
    the variables and overrides that it reaches.
    """
    from .running import Function  # brings in lark and numpy

    return Function(module, name)
