"""Keep program order among the runtimes that use one device.

A runtime submits work on a shared resource at once, except within its own open pass.
So before a runtime uses a shared resource, it submits the work of the one before it.

Runtimes of all releases meet here. The attribute and its fields must never change.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from types import SimpleNamespace

from ...foreign import own_title
from .native import Device

_ATTRIBUTE = "wgsl-codegen turns"


class Turns:
    def __init__(self, device: Device) -> None:
        first = SimpleNamespace(lock=threading.RLock(), submit=None, titles=set())
        self._common = device.__dict__.setdefault(_ATTRIBUTE, first)
        self._common.titles.add(own_title())
        self.lock: threading.RLock = self._common.lock
        """One for all, or two runtimes that submit each other's work could deadlock."""

    def others(self) -> list[str]:
        """The title of each other runtime that has used the device."""
        return sorted(self._common.titles - {own_title()})

    def take(self, submit: Callable[[], None]) -> None:
        """The caller holds the lock. `submit` submits the caller's waiting work."""
        earlier = self._common.submit
        if earlier != submit:
            if earlier is not None:
                earlier()
            self._common.submit = submit
