"""Remember which files each shader gave, so that an unchanged one is not compiled.

An entry counts only while the files on disk still have its digests. So a missing,
damaged or outdated cache costs time and nothing else.
"""

from __future__ import annotations

import functools
import hashlib
import json
import os

from .project import digest

CACHE = "__pycache__/wgsl-codegen.cache"
Entries = dict[str, dict[str, str]]
"""For each shader's key, the digest of each file that it gave."""


@functools.cache
def generator_version() -> str:
    """A digest of the generator's own files, which no one can forget to update."""

    package, checksum = os.path.dirname(os.path.dirname(__file__)), hashlib.sha256()
    for part in ("", "builder", "emit", "layout", "templates", "wgsl"):
        for name in sorted(os.listdir(os.path.join(package, part))):
            if name.endswith((".py", ".lark", ".jinja")):
                with open(os.path.join(package, part, name), "rb") as file:
                    checksum.update(file.read())
    return checksum.hexdigest()


def read_cache(output: str, settings: str) -> Entries:
    try:
        with open(os.path.join(output, CACHE), encoding="utf-8") as file:
            stamp, _, body = file.read().partition("\n")
    except (OSError, ValueError):
        return {}
    entries: Entries = json.loads(body) if stamp == _stamp(body, settings) else {}
    return entries


def cache_text(entries: Entries, settings: str) -> str:
    body = json.dumps(entries, sort_keys=True)
    return f"{_stamp(body, settings)}\n{body}"


def _stamp(body: str, settings: str) -> str:
    return digest(generator_version(), settings, body)
