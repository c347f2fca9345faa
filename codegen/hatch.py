"""A Hatch build hook: generate the bindings, and put them into the wheel."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.plugin import hookimpl

from . import console
from .builder.incremental import build
from .builder.project import Project
from .config import configured
from .diagnostics import UsageError
from .options import Options
from .patterns import is_inside, relative
from .runtime.errors import ShaderError
from .seal import RUNTIME


class WgslCodegenHook(BuildHookInterface):  # type: ignore[type-arg, unused-ignore]
    PLUGIN_NAME = "wgsl-codegen"
    _to_restore: Options | None = None
    """Set if the output folder had the default form before the hook changed that."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        try:
            options = configured(self.root)
            if not (options.inputs and options.output):
                raise UsageError("[tool.wgsl-codegen] needs inputs and an output")
            folder = relative(options.output, self.root).replace(os.sep, "/")
            if folder == "." or not is_inside(options.output, self.root):
                raise UsageError("the output must be a folder inside the project")
            if options.standalone is None:  # the wheel's users have no generator
                if os.path.isfile(os.path.join(options.output, f"{RUNTIME}.py")):
                    self._to_restore = options
                options = options._replace(standalone=True)
            report = build(Project(options))
        except (ShaderError, UsageError) as error:
            console.show_error(error)
            raise SystemExit(1) from None
        self.app.display_info(console.summary(report, options.output, check=False))
        # Artifacts are included even where git ignores them.
        build_data["artifacts"].append(f"/{folder}/**/*.py")
        # A wheel has only the project's packages, which the output may lie outside of.
        # An editable one must not have a copy that would go stale.
        if self.target_name == "wheel" and version != "editable":
            for path in Path(options.output).rglob("*.py"):
                inner = os.path.relpath(path, self.root)
                place = self.build_config.get_distribution_path(inner)
                build_data["force_include"][os.path.abspath(path)] = place

    def finalize(
        self, version: str, build_data: dict[str, Any], artifact_path: str
    ) -> None:
        """An editable wheel runs on the output folder, so that stays standalone."""
        if self._to_restore and version != "editable":
            build(Project(self._to_restore))


@hookimpl
def hatch_register_build_hook() -> type[WgslCodegenHook]:
    return WgslCodegenHook
