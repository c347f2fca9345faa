"""Give a `preprocess` file its own copies of the user's modules that it imports.

In `sys.modules` they would serve another folder's file, and outlast an edit.
"""

import importlib
import os
import site
import sys
import threading
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any

LIBRARIES = (
    *site.getsitepackages(),
    site.getusersitepackages(),
    os.path.dirname(os.__file__),
)
_LOCK = threading.RLock()


def _place(name: str) -> str:
    """A loaded module's file, or the folder of a package that has no `__init__.py`."""
    attributes = getattr(sys.modules.get(name), "__dict__", {})
    return str(attributes.get("__file__") or [*attributes.get("__path__", ()), ""][0])


def _users_own(names: Iterable[str]) -> dict[str, str]:
    """With their places. A package with compiled parts cannot be loaded twice."""
    places = {name: _place(name) for name in names}
    foreign = {"codegen", "__main__"}
    for name, place in places.items():
        is_python = (
            place.endswith(".py") or os.path.isdir(place) if place else "." in name
        )
        if place.startswith(LIBRARIES) or not is_python:
            foreign.add(name.partition(".")[0])
    return {n: p for n, p in places.items() if p and n.partition(".")[0] not in foreign}


class Helpers:
    def __init__(self, folders: tuple[str, ...], watched: set[str]) -> None:
        self._folders, self._watched = folders, watched
        self._modules: dict[str, ModuleType] = {}
        offered = {n.removesuffix(".py") for each in folders for n in os.listdir(each)}
        names = [name for name in [*sys.modules] if name.partition(".")[0] in offered]
        self._namesakes = _users_own(names)
        """The program's own modules that would stand in the way."""
        importlib.invalidate_caches()

    def call(self, function: Callable[..., Any], *arguments: object) -> Any:
        with _LOCK:
            in_the_way = sys.modules.keys() & {*self._namesakes, *self._modules}
            hidden = {name: sys.modules.pop(name) for name in in_the_way}
            before = set(sys.modules)
            sys.modules.update(self._modules)
            sys.path[:0] = self._folders
            # Bytecode would hide a second edit within one second.
            setting, sys.dont_write_bytecode = sys.dont_write_bytecode, True
            try:
                return function(*arguments)
            finally:
                self._take(sys.modules.keys() - before)
                sys.modules.update(hidden)
                sys.dont_write_bytecode = setting
                for folder in filter(sys.path.__contains__, self._folders):
                    sys.path.remove(folder)

    def _take(self, names: set[str]) -> None:
        for name, place in _users_own(names).items():
            self._modules[name] = sys.modules.pop(name)
            self._watched.add(place)
