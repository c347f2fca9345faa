"""Typed, fast Python bindings for WGSL shaders."""

from ._runtime_errors import ShaderError, ShaderWarning
from .api import generate, load, loads
from .builder.incremental import Report
from .builder.output import Change
from .calls import function
from .diagnostics import Diagnostic, UsageError

__all__ = [
    "Change",
    "Diagnostic",
    "Report",
    "ShaderError",
    "ShaderWarning",
    "UsageError",
    "function",
    "generate",
    "load",
    "loads",
]
