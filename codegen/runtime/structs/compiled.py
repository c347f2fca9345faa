"""Compile straight-line methods for one struct, as dataclasses do for `__init__`."""

from __future__ import annotations

import itertools
import linecache
import weakref
from collections.abc import Callable
from types import FunctionType
from typing import Protocol

_numbers = itertools.count(1)


class Function:
    """The lines of one function's body, and the objects that they refer to."""

    def __init__(self, **names: object) -> None:
        self.lines: list[str] = []
        self._names = names

    def refer(self, name: str, value: object) -> str:
        self._names[name] = value
        return name

    def compile(self, owner: str, name: str, parameters: str) -> FunctionType:
        """Tracebacks and `inspect` show its source, for as long as it lives."""
        lines = [f"def {name}({parameters}):\n", *(f"    {x}\n" for x in self.lines)]
        path, text = f"<compiled {owner}.{name} #{next(_numbers)}>", "".join(lines)
        exec(compile(text, path, "exec"), self._names)  # noqa: S102
        function = self._names[name]
        assert isinstance(function, FunctionType)
        function.__qualname__ = f"{owner}.{name}"
        publish_source(path, text, function)
        return function


def publish_source(path: str, text: str, owner: object) -> None:
    """Show `text` to tracebacks and `inspect` as `path`, while `owner` lives."""
    linecache.cache[path] = len(text), None, text.splitlines(keepends=True), path
    weakref.finalize(owner, linecache.cache.pop, path, None).atexit = False


class _Method(Protocol):
    """A function or a classmethod."""

    def __get__(self, instance: object, owner: type | None = None, /) -> object: ...


class OnFirstUse:
    """A method that is compiled when it is first looked up, and then replaces this."""

    def __init__(self, owner: type, name: str, build: Callable[[], _Method]) -> None:
        self._owner = owner
        self._name = name
        self._build = build
        setattr(owner, name, self)

    def __get__(self, instance: object, owner: type | None = None) -> object:
        method = self._build()
        getattr(method, "__func__", method).__module__ = self._owner.__module__
        setattr(self._owner, self._name, method)
        return method.__get__(instance, owner)
