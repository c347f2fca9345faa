"""The compiled `__init__`, which lets `dataclasses.replace` give an independent value.

`replace` passes the members of its source to the constructor, and has no hook. But it
also passes on each `InitVar` that has a default. So instances list one, by which the
constructor knows to copy what it is given.

Names in the text start with two underscores, as no member's can.
"""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Mapping
from types import FunctionType
from typing import Any

from .compiled import Function, OnFirstUse
from .values import StructValue, own_copy

_UNSET = object()
_REPLACING = object()


@dataclasses.dataclass(init=False, repr=False, eq=False)
class _Marked:
    """Without a docstring, `dataclass` would take 2 ms to make one up."""

    __replacing__: dataclasses.InitVar[object] = None


class _Fields:
    """Shows the `InitVar` to `replace`, unless a user's subclass would meet it."""

    def __init__(self, cls: Any) -> None:
        self._cls = cls
        self._plain: dict[str, object] = cls.__dataclass_fields__
        self._marked = {**self._plain, **_Marked.__dataclass_fields__}

    def __get__(self, instance: object, owner: type[object]) -> Mapping[str, object]:
        if instance is not None and owner.__init__ is self._cls.__init__:
            return self._marked
        return self._plain


def install(cls: Any, base: type) -> None:
    cls.__dataclass_fields__, cls.__replacing__ = _Fields(cls), _REPLACING
    OnFirstUse(base, "__init__", lambda: _compile(cls))


def _finish(value: StructValue, first_argument: object) -> None:
    if first_argument is not _REPLACING:
        raise TypeError(f"{value.layout.name} takes its members by keyword only")
    for name in value.layout.by_attribute:
        setattr(value, name, own_copy(getattr(value, name), {}))


def _compile(cls: type) -> FunctionType:
    code = Function(__unset=_UNSET, __finish=_finish)
    # Python fills in positional defaults faster than those of keyword-only parameters.
    # A positional argument lands in `__replacing__`, and is refused.
    parameters = ["__self", "/", "__replacing__=..."]
    shown = [inspect.Parameter("__self", inspect.Parameter.POSITIONAL_ONLY)]
    for field in dataclasses.fields(cls):
        name, default = field.name, field.default
        if default is dataclasses.MISSING:
            zero, default = code.refer(f"__zero_{name}", field.default_factory), ...
            parameters.append(f"{name}=__unset")
            code.lines.append(
                f"__self.{name} = {zero}() if {name} is __unset else {name}"
            )
        else:
            parameters.append(f"{name}={default!r}")
            code.lines.append(f"__self.{name} = {name}")
        keyword = inspect.Parameter.KEYWORD_ONLY
        shown.append(
            inspect.Parameter(name, keyword, default=default, annotation=field.type)
        )
    code.lines += [
        "if __replacing__ is not ...:",
        "    __finish(__self, __replacing__)",
    ]
    function = code.compile(cls.__name__, "__init__", ", ".join(parameters))
    vars(function)["__signature__"] = inspect.Signature(shown)
    return function
