"""Jinja, with its bytecode cache and the filters and tests that our templates use."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable

import jinja2
from jinja2.bccache import Bucket

from .. import model
from ..seal import checksum
from ..startup_cache import cache_folder
from . import code


class _BytecodeCache(jinja2.FileSystemBytecodeCache):
    """A cache that is damaged or cannot be written only costs time."""

    def load_bytecode(self, bucket: Bucket) -> None:
        try:
            super().load_bytecode(bucket)
        except Exception:  # noqa: BLE001 - a damaged pickle can raise anything
            bucket.reset()

    def dump_bytecode(self, bucket: Bucket) -> None:
        with contextlib.suppress(OSError):
            super().dump_bytecode(bucket)


def _is_instance(cls: type) -> Callable[[object], bool]:
    return lambda value: isinstance(value, cls)


@functools.cache
def _environment() -> jinja2.Environment:
    pattern = f"%s.{sys.implementation.cache_tag}.jinja-{jinja2.__version__}"
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("codegen.templates", ""),
        bytecode_cache=_BytecodeCache(cache_folder(), pattern),
        auto_reload=False,
        autoescape=jinja2.select_autoescape(["html.jinja"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        quoted=code.string,
        number=code.number,
        docstring=code.docstring,
        comment=code.comment,
        checksum=checksum,
    )
    # As in `{% if member.type is Struct %}`.
    for name, cls in vars(model).items():
        if isinstance(cls, type) and issubclass(cls, model.Type):
            environment.tests[name] = _is_instance(cls)
    return environment


def template(name: str) -> jinja2.Template:
    return _environment().get_template(name)
