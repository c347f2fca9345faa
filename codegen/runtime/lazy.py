"""Import a module's public names only when a program asks for them."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable, Mapping


def import_on_first_use(
    module_name: str, homes: Mapping[str, str]
) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """The `__getattr__` and the `__dir__` for a module.

    `homes` has the module that defines each name, absolute or relative.
    """
    module = sys.modules[module_name]
    namespace = vars(module)

    def find(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {module_name!r} has no attribute {name!r}")
        home = importlib.import_module(homes[name], module.__package__)
        namespace[name] = getattr(home, name)
        return namespace[name]

    return find, lambda: sorted({*namespace, *homes})
