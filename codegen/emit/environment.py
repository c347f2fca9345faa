"""Jinja, with templates compiled once and kept."""

from __future__ import annotations

import functools
from collections.abc import MutableMapping
from typing import Any

import jinja2

from ..precompiled import precompiled
from . import code


class _PrecompiledLoader(jinja2.PackageLoader):
    def load(
        self,
        environment: jinja2.Environment,
        name: str,
        globals: MutableMapping[str, Any] | None = None,
    ) -> jinja2.Template:
        source, _, _ = self.get_source(environment, name)
        recipe = jinja2.__version__ + source
        compiled = precompiled(
            name, recipe, lambda: environment.compile(source, name, name)
        )
        return environment.template_class.from_code(
            environment, compiled, globals or {}
        )


@functools.cache
def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=_PrecompiledLoader("codegen.templates", ""),
        autoescape=name.endswith(".html.jinja"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        code=code.lines, docstring=code.docstring, comment=code.comment
    )
    return environment.get_template(name)
