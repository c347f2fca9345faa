"""Typed, fast Python bindings for WGSL shaders."""

from .api import generate, load, loads
from .builder.incremental import Report
from .diagnostics import Diagnostic, ShaderError, UsageError

__all__ = [
    "Diagnostic",
    "Report",
    "ShaderError",
    "UsageError",
    "generate",
    "load",
    "loads",
]
