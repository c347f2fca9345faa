"""Recognise the objects of another runtime, such as a standalone package's.

They are no instances of our classes, so most calls refuse them anyway. This names the
cause, and keeps a foreign buffer from passing for an array of numbers.
"""

from __future__ import annotations

import functools
import operator
import re
import sys

_OUR_NAME = __name__.rpartition(".")[0]
_OUR_PACKAGE = sys.modules[_OUR_NAME]
_RUNTIME_MODULE = r"(codegen\.runtime|.+\._runtime)\.((?:gpu|structs)\..+)"


def describe_foreign(value: object) -> str:
    """A phrase for an object or a class of another runtime; empty for anything else."""
    cls = value if isinstance(value, type) else type(value)
    for base in cls.__mro__:
        found = _parse_module(base.__module__)
        if found and not _is_ours(base, inner_module=found[2]):
            name = cls.__name__ if cls is base else f"{cls.__module__}.{cls.__name__}"
            return (
                f"{name} of {_title(found[1])}, whose objects meet those of "
                f"{own_title()} only through .raw and bytes"
            )
    return ""


def refuse_foreign(value: object, where: str) -> None:
    if described := describe_foreign(value):
        raise TypeError(f"{where}: cannot take {described}")


def own_title() -> str:
    """What messages call this runtime."""
    return _title(_OUR_NAME)


@functools.lru_cache
def _parse_module(module: str) -> re.Match[str] | None:
    return re.fullmatch(_RUNTIME_MODULE, str(module))


def _is_ours(cls: type, inner_module: str) -> bool:
    """A package that is imported a second time has our name, but not our classes."""
    try:
        ours = operator.attrgetter(f"{inner_module}.{cls.__name__}")(_OUR_PACKAGE)
    except AttributeError:
        return False
    return ours is cls


def _title(runtime: str) -> str:
    if runtime == "codegen.runtime":
        return "the installed codegen.runtime"
    return f"the standalone package {runtime.removesuffix('._runtime')}"
