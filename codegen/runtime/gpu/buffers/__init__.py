"""Buffers that know their WGSL type."""
