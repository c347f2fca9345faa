"""A Hatch build hook: generate the bindings, and put them into the wheel."""

from __future__ import annotations

import os
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.plugin import hookimpl

from . import console
from .builder.incremental import build
from .builder.project import Project
from .config import configured
from .diagnostics import ShaderError, UsageError


class WgslCodegenHook(BuildHookInterface):  # type: ignore[type-arg, unused-ignore]
    PLUGIN_NAME = "wgsl-codegen"

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        try:
            options = configured(self.root)
            if not (options.inputs and options.output):
                raise UsageError("[tool.wgsl-codegen] needs inputs and an output")
            report = build(Project(options))
        except (ShaderError, UsageError) as error:
            console.show_error(error)
            raise SystemExit(1) from None
        self.app.display_info(console.summary(report, options.output, check=False))
        # Artifacts are included even where git ignores them.
        folder = os.path.relpath(options.output, self.root).replace(os.sep, "/")
        build_data["artifacts"].append(f"/{folder}/**/*.py")


@hookimpl
def hatch_register_build_hook() -> type[WgslCodegenHook]:
    return WgslCodegenHook
