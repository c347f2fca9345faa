"""Open pickles of format 1, whose modules were named after a hash of their text.

Such a pickle names a class, and then either calls it and sets each attribute, or passes
a structured ndarray to its `from_items`. A stand-in for the module finds the class.
"""

from __future__ import annotations

import re
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType


def stand_in_for_old_modules(shared: str = "") -> None:
    """For those in the package `shared`, or else for those from `load` and `loads`."""
    pattern = r"_wgsl_[0-9a-f]{16}(\..+)?"
    if shared:
        pattern = rf"{re.escape(shared)}\.[^.]*_[0-9a-f]{{10}}"
    sys.meta_path.append(_StandIns(pattern))


class _StandIns:
    """An importer. It comes last, so a module that still exists is found first."""

    def __init__(self, pattern: str) -> None:
        self._pattern = pattern

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if not re.fullmatch(self._pattern, name):
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, _: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = lambda name: _find_class(module.__name__, name)


def _find_class(module: str, name: str) -> type:
    if name.startswith("__"):
        raise AttributeError(name)
    from .old_classes import find_class  # only an old pickle should pay for this

    return find_class(module, name)
