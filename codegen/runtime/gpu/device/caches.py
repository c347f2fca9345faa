"""Keep the result of a check for as long as the checked objects live."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar


class Cached:
    """An entry of a `Cache`."""

    _evict: Callable[[object], object] | None = None
    _owners: list[weakref.ref[object]]

    def evict(self) -> None:
        if self._evict:
            self._evict(None)
            self._evict = None  # or it could evict its own successor
            self._owners = []


_Key = TypeVar("_Key", bound=Hashable)
_Entry = TypeVar("_Entry", bound=Cached)


class Cache(dict[_Key, _Entry]):
    """Its keys have the ids of objects, so that it keeps none of those alive."""

    def keep(self, key: _Key, entry: _Entry, owners: Iterable[object]) -> None:
        """The entry goes when one of `owners` dies, before that id can come again."""
        entry._evict = functools.partial(self.pop, key)
        entry._owners = [weakref.ref(owner, entry._evict) for owner in owners]
        self[key] = entry
