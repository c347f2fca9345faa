"""Typed, fast Python bindings for WGSL shaders."""

from .api import generate, load, loads
from .builder.incremental import Report
from .builder.output import Change
from .diagnostics import Diagnostic, ShaderError, UsageError

__all__ = [
    "Change",
    "Diagnostic",
    "Report",
    "ShaderError",
    "UsageError",
    "generate",
    "load",
    "loads",
]
