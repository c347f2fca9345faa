"""Typed, fast Python bindings for WGSL shaders."""

from typing import TYPE_CHECKING

from .runtime.errors import ShaderError, ShaderWarning
from .runtime.lazy import import_on_first_use
from .runtime.packages import VERSION as __version__

__all__ = [
    "Change",
    "Diagnostic",
    "Report",
    "ShaderError",
    "ShaderWarning",
    "UsageError",
    "__version__",
    "function",
    "generate",
    "load",
    "loads",
]

if TYPE_CHECKING:
    from .api import generate, load, loads
    from .builder.incremental import Report
    from .builder.output import Change
    from .calls import function
    from .diagnostics import Diagnostic, UsageError
else:
    # Generated modules import `codegen.runtime`, which runs this file. So the
    # generator is imported only when a program asks for one of its names.
    _HOMES = {
        "Change": ".builder.output",
        "Diagnostic": ".diagnostics",
        "Report": ".builder.incremental",
        "UsageError": ".diagnostics",
        "function": ".calls",
        "generate": ".api",
        "load": ".api",
        "loads": ".api",
    }
    __getattr__, __dir__ = import_on_first_use(__name__, _HOMES)
