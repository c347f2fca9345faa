"""Rewrite a shader for a debug build. `runtime/debug` runs the result."""
