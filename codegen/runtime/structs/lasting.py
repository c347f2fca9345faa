"""Keep old classes, and their objects, as they are when their module is reloaded.

IPython's autoreload gives an old class the attributes of its successor, and moves its
instances there. Old bytes would then be read with the new layout.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any


class LastingClass(type):
    def __setattr__(cls, name: str, value: object) -> None:
        _require_changeable(cls, name)
        super().__setattr__(name, value)

    def __delattr__(cls, name: str) -> None:
        _require_changeable(cls, name)
        super().__delattr__(name)


def fix_attributes(cls: Any) -> None:
    """Call this when a generated class is complete."""
    cls.__fixed__ = {*vars(cls), "__fixed__"}


def _require_changeable(cls: type, name: str) -> None:
    if name in vars(cls).get("__fixed__", ()):
        raise AttributeError(
            f"{cls.__name__}.{name} comes from the shader, and is fixed"
        )


def _move(instance: object, new: type) -> None:
    old = type(instance)
    if (new.__module__, new.__qualname__) != (old.__module__, old.__qualname__):
        vars(object)["__class__"].__set__(instance, new)


class Lasting(metaclass=LastingClass):
    __slots__ = ()
    if not TYPE_CHECKING:
        __class__ = property(type, _move)
