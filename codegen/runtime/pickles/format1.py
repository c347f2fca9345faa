"""Open pickles of format 1, whose modules were named after a hash of their text.

Such a pickle names a class, and then either calls it and sets each attribute, or passes
a structured ndarray to its `from_items`. A stand-in for the module finds the class.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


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


def _find_class(module: str, name: str) -> Any:
    from . import lookup  # only an old pickle should pay for importing it

    found = [] if name.startswith("__") else lookup.anywhere(module, name)
    if not found:
        raise AttributeError(f"no current module has the struct {name} of {module}")
    if len({each.signature for each in found}) == 1:
        return found[0].value_class

    def choose(*tests: Callable[[Any], bool]) -> Any:
        return lookup.only(lookup.best(found, *tests)).value_class

    return _Undecided(found[0].value_class, choose)


class _Undecided:
    """Stands for one of several structs of a name, until the data tells which."""

    def __init__(self, first: Any, choose: Callable[..., Any]) -> None:
        self._first, self._choose = first, choose

    def from_items(self, records: Any) -> Any:
        return self._choose(
            lambda layout: layout.dtype == records.dtype,
            lambda layout: _succeeds(layout.value_class.from_items, records),
        ).from_items(records)

    def __call__(self) -> Any:
        def set_state(value: Any, state: Any) -> None:
            def fill(layout: Any) -> None:
                trial = layout.value_class()
                trial.__setstate__(state)
                layout.content(trial)

            chosen = self._choose(
                lambda layout: len(layout.members) == len(state[1])
                and _succeeds(fill, layout),
                lambda layout: _succeeds(fill, layout),
            )
            # Pickle already holds `value`, whose class can only change to one with
            # the same slots.
            if set(chosen.__slots__) != set(self._first.__slots__):
                raise ValueError(
                    f"{chosen.__name__}: this old pickle cannot be loaded into "
                    f"{chosen.__module__} while {self._first.__module__} has another "
                    "struct of that name. Rename that one, load, and dump again"
                )
            value.__class__ = chosen
            value.__init__()
            value.__setstate__(state)

        body = {"__slots__": (), "__setstate__": set_state}
        return type(self._first)(self._first.__name__, (self._first,), body)()


def _succeeds(function: Callable[[Any], object], argument: Any) -> bool:
    try:
        function(argument)
    except (TypeError, ValueError, AttributeError):
        return False
    return True
