"""See calls on one plain wgpu-py object, without changing its class.

Order and safety depend on calls that users make themselves, such as `destroy` on a
buffer or `set_pipeline` on a pass. An attribute of the instance comes before the
method of its class, so a hook affects that object alone.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from types import MethodType, SimpleNamespace
from typing import Any


class Hooks:
    """Sends each call to `handler(owner, ...)`, where `handlers` has its name."""

    def __init__(
        self, target: Any, handlers: Mapping[str, Callable[..., Any]], owner: object
    ) -> None:
        self._attributes = attributes = vars(target)
        self.methods = SimpleNamespace()
        """What each name meant before, to call without being seen."""
        self._methods = methods = vars(self.methods)
        self._hidden = {name: attributes[name] for name in attributes.keys() & handlers}
        for name, handler in handlers.items():
            if method := getattr(target, name, None):
                methods[name], attributes[name] = method, MethodType(handler, owner)

    def remove(self) -> None:
        for name in self._methods:
            self._attributes.pop(name, None)
        self._attributes.update(self._hidden)


def by_name(handler: Callable[..., Any], *names: str) -> dict[str, Callable[..., Any]]:
    """One handler for several calls. It gets the call's name after its owner."""

    def named(name: str) -> Callable[..., Any]:
        return lambda owner, *args, **keywords: handler(owner, name, *args, **keywords)

    return {name: named(name) for name in names}
