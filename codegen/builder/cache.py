"""Remember which files each shader gave, so that an unchanged one is not compiled.

An entry counts only while the files on disk still have its digests. So a missing,
damaged or outdated cache costs time and nothing else.

After a line that stamps the rest, each line is the key of a target or of the support
code, then pairs of a path and its digest. Generated paths have no spaces, and this
loads faster than `import json`.
"""

import functools
import os
from collections.abc import Iterator

from ..emit.support import RUNTIME_FOLDER, Support
from ..runtime.packages import INTERFACE, VERSION
from .targets import digest

CACHE = "__pycache__/wgsl-codegen.cache"
Entries = dict[str, dict[str, str]]


@functools.cache
def generator_version() -> str:
    """A digest of the generator's own files, which no one can forget to update.

    Like Python's bytecode, it goes by their sizes and times, which is quicker to ask.
    """
    generator = os.path.dirname(RUNTIME_FOLDER)
    return digest(VERSION, str(INTERFACE), *_file_facts(generator))


def key_of_support(support: Support) -> str:
    """The runtime's files count only for a package that has a copy of them."""
    copied = _file_facts(RUNTIME_FOLDER) if support.is_standalone else ()
    return digest(repr(support), *copied)


def _file_facts(folder: str) -> Iterator[str]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if not entry.is_dir():
            facts = entry.stat()
            yield f"{entry.path} {facts.st_size} {facts.st_mtime_ns}"
        elif entry.name != "__pycache__" and entry.path != RUNTIME_FOLDER:
            yield from _file_facts(entry.path)


def read_cache(output: str, settings: str) -> Entries:
    try:
        with open(os.path.join(output, CACHE), encoding="utf-8") as file:
            stamp, _, body = file.read().partition("\n")
    except (OSError, ValueError):
        return {}
    if stamp != _stamp(body, settings):
        return {}
    lines = map(str.split, body.splitlines())
    return {key: dict(zip(rest[::2], rest[1::2], strict=True)) for key, *rest in lines}


def cache_text(entries: Entries, settings: str) -> str:
    body = "".join(
        " ".join([key, *(word for pair in files.items() for word in pair)]) + "\n"
        for key, files in sorted(entries.items())
    )
    return f"{_stamp(body, settings)}\n{body}"


def _stamp(body: str, settings: str) -> str:
    return digest(generator_version(), settings, body)
