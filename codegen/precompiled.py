"""Keep parser tables and compiled templates between runs, as Python keeps bytecode.

They lie in the package's own `__pycache__`, so whoever could tamper with them could
as well edit the code. A missing, damaged or unwritable file only costs time.
"""

from __future__ import annotations

import contextlib
import marshal
import os
import zlib
from collections.abc import Callable
from importlib.util import cache_from_source
from typing import Any


def precompiled(name: str, recipe: str, build: Callable[[], Any]) -> Any:
    """What `build` gives, or gave when `recipe` was the same."""
    here = os.path.join(os.path.dirname(__file__), f"{name.replace('.', '-')}.py")
    path = cache_from_source(here).removesuffix(".pyc") + ".bin"

    def checksum(data: bytes) -> bytes:
        return zlib.crc32(data, zlib.crc32(recipe.encode())).to_bytes(4)

    with contextlib.suppress(OSError), open(path, "rb") as file:
        stamp, data = file.read(4), file.read()
        if stamp == checksum(data):
            return marshal.loads(data)
    value = build()
    data = marshal.dumps(value)
    with contextlib.suppress(OSError):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as out:
            out.write(checksum(data) + data)
    return value
