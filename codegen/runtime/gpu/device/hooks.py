"""See calls on one plain wgpu-py object, without changing its class.

Order and safety depend on calls that users make themselves, such as `destroy` on a
buffer or `set_pipeline` on a pass. An attribute of the instance comes before the
method of its class, so a hook affects that object alone.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any


class Hooks:
    """Sends calls of `names` to `handler(name, method, *args, **keywords)`."""

    def __init__(
        self, target: Any, names: Iterable[str], handler: Callable[..., Any]
    ) -> None:
        self._attributes = attributes = vars(target)
        self.methods = {n: getattr(target, n) for n in names if hasattr(target, n)}
        """What each name meant before, to call without being seen."""
        self._hidden = {n: attributes[n] for n in self.methods if n in attributes}
        for name, method in self.methods.items():
            attributes[name] = functools.partial(handler, name, method)

    def remove(self) -> None:
        for name in self.methods:
            self._attributes.pop(name, None)
        self._attributes.update(self._hidden)
